//! Children that are picked by name, or by an attribute as in `field[@tag = 245]`, with no item made
//! for the others.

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
    children_with(input, test, key, |text| {
        try_parse_double(text).is_some_and(|it| values.contains(&it))
    })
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

/// Steps that make no list, and no node that is not wanted.
impl Node {
    /// The children that pass `test`.
    #[inline]
    pub fn children_passing(&self, test: &NodeTest) -> impl Iterator<Item = Self> {
        let children = self.tree.children(self.index);
        (children.filter(|at| self.tree.matches(*at, test))).map(|at| self.at(at))
    }

    /// The string value of the first of those, or `""`.
    #[inline]
    #[must_use]
    pub fn child_value(&self, test: &NodeTest) -> &str {
        self.first_value(self.tree.children(self.index), test)
    }

    /// The same for its attributes.
    #[inline]
    #[must_use]
    pub fn attribute_value(&self, test: &NodeTest) -> &str {
        self.first_value(self.tree.attributes(self.index), test)
    }

    #[inline]
    fn first_value(&self, mut places: impl Iterator<Item = usize>, test: &NodeTest) -> &str {
        let found = places.find(|at| self.tree.matches(*at, test));
        found.map_or("", |at| self.tree.value(at))
    }
}
