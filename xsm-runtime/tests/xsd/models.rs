//! Generated expressions, as patterns and as content models, against a naive matcher.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{faults, pattern, root, schema};

#[derive(Clone, Debug)]
enum Term {
    Letter(char),
    Sequence(Vec<Particle>),
    Choice(Vec<Particle>),
}

#[derive(Clone, Debug)]
struct Particle {
    term: Term,
    min: usize,
    max: Option<usize>,
}

type Offsets = BTreeSet<usize>;

impl Particle {
    /// Where in a word it can end, if it starts at one of these offsets.
    fn ends(&self, word: &[char], mut starts: Offsets) -> Offsets {
        let mut ends = Offsets::new();
        for count in 0..=self.max.unwrap_or(self.min + word.len()) {
            ends.extend(starts.iter().filter(|_| count >= self.min));
            starts = match &self.term {
                _ if starts.is_empty() => break,
                Term::Letter(letter) => {
                    let matching = starts.iter().filter(|&&at| word.get(at) == Some(letter));
                    matching.map(|at| at + 1).collect()
                }
                Term::Sequence(members) => members.iter().fold(starts, |at, it| it.ends(word, at)),
                Term::Choice(members) => members
                    .iter()
                    .flat_map(|it| it.ends(word, starts.clone()))
                    .collect(),
            };
        }
        ends
    }

    fn pattern(&self) -> String {
        let join =
            |members: &[Self], mark| Vec::from_iter(members.iter().map(Self::pattern)).join(mark);
        let term = match &self.term {
            Term::Letter(letter) => letter.to_string(),
            Term::Sequence(members) => join(members, ""),
            Term::Choice(members) => join(members, "|"),
        };
        let max = self.max.map(|it| it.to_string()).unwrap_or_default();
        format!("({term}){{{},{max}}}", self.min)
    }

    fn markup(&self) -> String {
        let max = self.max.map_or("unbounded".to_owned(), |it| it.to_string());
        let occurs = format!("minOccurs='{}' maxOccurs='{max}'", self.min);
        let (tag, members) = match &self.term {
            Term::Letter(letter) => return format!("<x:element name='{letter}' {occurs}/>"),
            Term::Sequence(members) => ("sequence", members),
            Term::Choice(members) => ("choice", members),
        };
        let members = String::from_iter(members.iter().map(Self::markup));
        format!("<x:{tag} {occurs}>{members}</x:{tag}>")
    }
}

fn repeated(term: impl Strategy<Value = Term>) -> impl Strategy<Value = Particle> {
    let bounds = [
        (1, Some(1)),
        (1, Some(1)),
        (0, Some(1)),
        (0, None),
        (1, None),
        (2, Some(2)),
        (1, Some(2)),
        (0, Some(3)),
        (2, Some(3)),
        (2, None),
    ];
    (term, prop::sample::select(bounds.to_vec())).prop_map(|(term, (min, max))| Particle {
        term,
        min,
        max,
    })
}

fn particle() -> impl Strategy<Value = Particle> {
    repeated(prop::char::range('a', 'c').prop_map(Term::Letter)).prop_recursive(3, 8, 3, |inner| {
        let members = || prop::collection::vec(inner.clone(), 1..4);
        repeated(prop_oneof![
            members().prop_map(Term::Sequence),
            members().prop_map(Term::Choice)
        ])
    })
}

/// Words that match, and each with one letter more, so that few are trivially wrong.
fn words(particle: &Particle) -> Vec<(String, bool)> {
    let (mut all, mut pending) = (Vec::new(), vec![Vec::new()]);
    while let Some(word) = pending.pop().filter(|_| all.len() < 60) {
        let matches = particle.ends(&word, [0].into()).contains(&word.len());
        if word.len() < 3 || matches && word.len() < 8 {
            pending.splice(0..0, ['a', 'b', 'c'].map(|it| [&word[..], &[it]].concat()));
        }
        all.push((String::from_iter(word), matches));
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn automata_agree_with_a_naive_matcher(particle in particle()) {
        let by_pattern = pattern(&particle.pattern());
        let by_model = schema(&root(&format!("<x:sequence>{}</x:sequence>", particle.markup())));
        let refusal = by_model.prepare().err();
        prop_assert!(refusal.iter().all(|it| it.message().contains("Attribution")));
        for (word, matches) in words(&particle) {
            let found = faults(&by_pattern, &format!("<r>{word}</r>"));
            prop_assert_eq!(found.is_empty(), matches, "{}", word);
            if refusal.is_none() {
                let children = String::from_iter(word.chars().map(|it| format!("<{it}/>")));
                let found = faults(&by_model, &format!("<r>{children}</r>"));
                prop_assert_eq!(found.is_empty(), matches, "{}", children);
            }
        }
    }
}
