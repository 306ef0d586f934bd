//! Matches patterns by a deterministic automaton that is built as values need it.
//!
//! A state is a set of rows of the pattern's automaton. A *letter* stands for all the characters that
//! the same leaves match. So a value costs one look-up for each character, and a count in a pattern
//! costs states only for the lengths that occur.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Engine, Pattern, holds};
use crate::scan::xsd::automaton::{Automaton, Position, START, TooAmbiguous};

/// What the states of all patterns may take. Past it they are forgotten.
const MOST_BYTES: usize = 32 << 20;
/// About what a table spends on an entry, besides its contents.
const ENTRY_BYTES: usize = 48;

/// The state with no rows.
const DEAD: u32 = 0;
const FIRST: u32 = 1;
const UNKNOWN: u32 = u32::MAX;

/// What one thread has learnt of each pattern.
#[derive(Default)]
pub(in crate::scan::xsd) struct Matchers {
    all: Vec<Option<Box<Matcher>>>,
    bytes: usize,
}

impl Matchers {
    #[inline]
    pub fn matches(
        &mut self,
        id: usize,
        pattern: &Pattern,
        text: &str,
    ) -> Result<bool, TooAmbiguous> {
        let automaton = match &pattern.engine {
            Engine::Automaton(automaton) => automaton,
            Engine::Run(occurs, ascii) => {
                let fits = |length: usize| (occurs.min..=occurs.max).contains(&(length as u64));
                if text.bytes().all(|byte| ascii[usize::from(byte)]) {
                    return Ok(fits(text.len()));
                }
                let is_member = |character: char| match character.is_ascii() {
                    true => ascii[character as usize],
                    false => holds(&pattern.classes[0], character),
                };
                return Ok(text.chars().all(is_member) && fits(text.chars().count()));
            }
        };
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        if self.all.len() <= id {
            self.all.resize_with(id + 1, || None);
        }
        let matcher = self.all[id].get_or_insert_with(|| Matcher::new(pattern, automaton));
        let outcome = matcher.run(pattern, automaton, text);
        self.bytes += matcher.bytes.saturating_sub(matcher.counted);
        matcher.counted = matcher.bytes;
        outcome
    }
}

struct Matcher {
    /// The leaves that match each letter. The letters of ASCII come first.
    letters: IndexSet<Vec<Position>, RandomState>,
    ascii_letters: [u8; 128],
    other_letters: HashMap<char, usize>,
    states: IndexSet<Vec<u64>, RandomState>,
    may_end: Vec<bool>,
    /// The next state by each letter of ASCII, for each state.
    table: Vec<u32>,
    /// A row of the table has 2 to this power entries.
    shift: u32,
    other_steps: HashMap<(u32, usize), u32>,
    bytes: usize,
    /// How many of them [`Matchers`] knows of.
    counted: usize,
}

impl Matcher {
    #[cold]
    fn new(pattern: &Pattern, automaton: &Automaton) -> Box<Self> {
        let mut matcher = Box::new(Self {
            letters: IndexSet::default(),
            ascii_letters: [0; 128],
            other_letters: HashMap::default(),
            states: IndexSet::default(),
            may_end: Vec::new(),
            table: Vec::new(),
            shift: 0,
            other_steps: HashMap::default(),
            bytes: 0,
            counted: 0,
        });
        matcher.ascii_letters = std::array::from_fn(|byte| {
            matcher.letter(pattern, automaton, byte as u8 as char) as u8
        });
        matcher.shift = matcher.letters.len().next_power_of_two().ilog2();
        matcher.forget_states(automaton);
        matcher
    }

    fn forget_states(&mut self, automaton: &Automaton) {
        self.states.clear();
        self.may_end.clear();
        self.table.clear();
        self.other_steps.clear();
        self.bytes = 0;
        let mut first = Vec::new();
        automaton.push_row(START, &mut first);
        self.state(automaton, Vec::new());
        self.state(automaton, first);
    }

    fn letter(&mut self, pattern: &Pattern, automaton: &Automaton, character: char) -> usize {
        let is_in = Vec::from_iter(pattern.classes.iter().map(|class| holds(class, character)));
        let leaves = automaton.leaves().filter(|leaf| is_in[leaf.1]);
        let leaves = leaves.map(|leaf| leaf.0).collect();
        self.letters.insert_full(leaves).0
    }

    fn state(&mut self, automaton: &Automaton, rows: Vec<u64>) -> u32 {
        let (index, is_new) = self.states.insert_full(rows);
        if is_new {
            let rows = &self.states[index];
            self.may_end.push(automaton.may_end(rows));
            self.table.resize((index + 1) << self.shift, UNKNOWN);
            self.bytes += ENTRY_BYTES + size_of_val(&rows[..]) + (size_of::<u32>() << self.shift);
        }
        index as u32
    }

    #[inline]
    fn run(
        &mut self,
        pattern: &Pattern,
        automaton: &Automaton,
        text: &str,
    ) -> Result<bool, TooAmbiguous> {
        let mut state = FIRST;
        for character in text.chars() {
            let known = self
                .ascii_letters
                .get(character as usize)
                .map(|&letter| self.table[(state as usize) << self.shift | usize::from(letter)]);
            state = match known {
                Some(DEAD) => return Ok(false),
                None | Some(UNKNOWN) => self.step(pattern, automaton, state, character)?,
                Some(next) => next,
            };
        }
        Ok(self.may_end[state as usize])
    }

    #[inline(never)]
    fn step(
        &mut self,
        pattern: &Pattern,
        automaton: &Automaton,
        state: u32,
        character: char,
    ) -> Result<u32, TooAmbiguous> {
        let ascii = self.ascii_letters.get(character as usize);
        let known = ascii.map(|&letter| usize::from(letter));
        let letter = match known.or_else(|| self.other_letters.get(&character).copied()) {
            Some(letter) => letter,
            None => {
                let letter = self.letter(pattern, automaton, character);
                self.other_letters.insert(character, letter);
                self.bytes += ENTRY_BYTES;
                letter
            }
        };
        if known.is_none()
            && let Some(&next) = self.other_steps.get(&(state, letter))
        {
            return Ok(next);
        }
        let rows = automaton.advance(&self.states[state as usize], &self.letters[letter])?;
        if self.bytes > MOST_BYTES {
            self.forget_states(automaton);
            return Ok(self.state(automaton, rows));
        }
        let next = self.state(automaton, rows);
        if known.is_some() {
            self.table[(state as usize) << self.shift | letter] = next;
        } else {
            self.other_steps.insert((state, letter), next);
            self.bytes += ENTRY_BYTES;
        }
        Ok(next)
    }
}
