//! Short names for tables and columns, which differ by more than letter case and last across loads.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::load::Names;

/// Something to be named.
pub struct Wanted<'a> {
    /// The names on its path. It is called by the last ones.
    pub words: Vec<&'a str>,
    /// The fewest words that say what it is.
    pub least: usize,
}

/// For each, the end of its path, after those earlier words that tell it from its namesakes.
pub fn suggestions(wanted: &[Wanted<'_>]) -> Vec<String> {
    let split = |it: &Wanted<'_>| it.words.len().saturating_sub(it.least);
    let mut names = Vec::from_iter(wanted.iter().map(|it| it.words[split(it)..].join("_")));
    for back in 1..=wanted.iter().map(split).max().unwrap_or(0) {
        let word = |at: usize| Some(wanted[at].words[split(&wanted[at]).checked_sub(back)?]);
        let mut namesakes: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            namesakes.entry(name.clone()).or_default().push(at);
        }
        for group in namesakes.into_values() {
            if group.iter().any(|&at| word(at) != word(group[0])) {
                for (at, word) in group.into_iter().filter_map(|at| Some((at, word(at)?))) {
                    names[at] = format!("{word}_{}", names[at]);
                }
            }
        }
    }
    names
}

/// The names of all tables, or of the columns of one.
pub struct Register<'a> {
    given: &'a mut BTreeMap<String, String>,
    taken: Names,
}

impl<'a> Register<'a> {
    /// `given` has the names of earlier loads, by their keys, and gets the new ones.
    pub fn new(given: &'a mut BTreeMap<String, String>, reserved: &[&str]) -> Self {
        let names = given
            .values()
            .map(String::as_str)
            .chain(reserved.iter().copied());
        let mut taken = Names::default();
        HashSet::<&str>::from_iter(names)
            .into_iter()
            .for_each(|name| _ = taken.take(name));
        Self { given, taken }
    }

    /// The same for what is known by either of two keys, and from now on by both.
    pub fn name_by_either(&mut self, [first, second]: [String; 2], suggestion: &str) -> String {
        let known = self.given.get(&first).cloned();
        let name = known.unwrap_or_else(|| self.name(second, suggestion));
        self.given.insert(first, name.clone());
        name
    }

    /// `key` is all that a later load must agree on to get the same name.
    pub fn name(&mut self, key: String, suggestion: &str) -> String {
        let name = self.given.entry(key);
        name.or_insert_with(|| self.taken.take(suggestion)).clone()
    }
}
