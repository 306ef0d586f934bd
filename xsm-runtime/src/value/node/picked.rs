//! Children that are picked by an attribute, as in `field[@tag = 245]`, with no item made for the others.

use super::{Axis, NONE, Node, NodeTest, Tree, step};
use crate::Result;

use crate::value::{Item, Sequence, try_parse_double};

/// The children that pass `test`, and have an attribute that passes `key` with one of these values.
pub fn children_with_text(
    input: &Sequence,
    test: &NodeTest,
    key: &NodeTest,
    values: &[impl AsRef<str>],
) -> Result<Sequence> {
    children_with(input, test, key, |text| {
        values.iter().any(|it| it.as_ref() == text)
    })
}

/// The same, where the attribute is read as `fn:number` does.
pub fn children_with_number(
    input: &Sequence,
    test: &NodeTest,
    key: &NodeTest,
    values: &[f64],
) -> Result<Sequence> {
    children_with(input, test, key, |text| values.contains(&number(text)))
}

/// A test of attributes of one tree, which mostly share the entry for their name.
struct Tester<'a> {
    test: &'a NodeTest,
    passed: usize,
}

impl<'a> Tester<'a> {
    fn new(test: &'a NodeTest) -> Self {
        Self { test, passed: NONE }
    }

    #[inline]
    fn passes(&mut self, tree: &Tree, attribute: usize) -> bool {
        let name = tree.records[attribute].name;
        if name != self.passed && tree.matches(attribute, self.test) {
            self.passed = name;
        }
        name == self.passed
    }
}

#[inline]
fn number(text: &str) -> f64 {
    let add = |sum: u32, digit: u8| {
        digit
            .is_ascii_digit()
            .then(|| sum * 10 + u32::from(digit - b'0'))
    };
    let whole = (1..10)
        .contains(&text.len())
        .then(|| text.bytes().try_fold(0, add));
    whole
        .flatten()
        .map_or_else(|| try_parse_double(text).unwrap_or(f64::NAN), f64::from)
}

#[inline]
fn children_with(
    input: &Sequence,
    test: &NodeTest,
    key: &NodeTest,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Sequence> {
    let has_value = |tree: &Tree, index: usize, key: &mut Tester<'_>| {
        let mut attributes =
            (index + 1..tree.records[index].end).take_while(|at| tree.is_attribute(*at));
        attributes
            .find(|at| key.passes(tree, *at))
            .is_some_and(|at| is_wanted(tree.value(at)))
    };
    match input.stored() {
        [Item::Node(parent @ Node { tree, index })] if parent.owner().is_none() => {
            let mut key = Tester::new(key);
            let found = tree
                .children(*index)
                .filter(|at| has_value(tree, *at, &mut key) && tree.matches(*at, test));
            Ok(found.map(|at| Item::Node(parent.at(at))).collect())
        }
        _ => {
            let children = step(input, Axis::Child, test)?.into_iter();
            Ok(children
                .filter(|it| matches!(it, Item::Node(child) if has_value(&child.tree, child.index, &mut Tester::new(key))))
                .collect())
        }
    }
}
