//! `any` and `anyAttribute`: sets of namespaces.

use std::collections::BTreeSet;

use super::names::{NO_NAMESPACE, Symbol, Symbols};

/// How what a wildcard admits is checked, from the weakest way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::scan) enum Process {
    Skip,
    Lax,
    Strict,
}

/// Admits any name in some namespaces.
#[derive(Clone, Debug)]
pub struct Wildcard {
    /// Whether it admits all but those that are listed.
    pub(super) is_negated: bool,
    pub(super) listed: BTreeSet<Symbol>,
    pub(in crate::scan) process: Process,
}

impl Wildcard {
    /// That of `xs:anyType`.
    pub(super) const ANY: Self = Self {
        is_negated: true,
        listed: BTreeSet::new(),
        process: Process::Lax,
    };

    pub(in crate::scan) fn admits(&self, namespace: Symbol) -> bool {
        self.listed.contains(&namespace) != self.is_negated
    }

    /// Joins two sets by a Boolean operator. The result is processed as `self` is.
    fn combine(&self, other: &Self, join: fn(bool, bool) -> bool) -> Self {
        let is_negated = join(self.is_negated, other.is_negated);
        let is_exception = |&it: &Symbol| join(self.admits(it), other.admits(it)) != is_negated;
        let mentioned = self.listed.union(&other.listed).copied();
        Self {
            is_negated,
            listed: mentioned.filter(is_exception).collect(),
            process: self.process,
        }
    }

    fn is_empty(&self) -> bool {
        !self.is_negated && self.listed.is_empty()
    }

    pub(super) fn union(&self, other: &Self) -> Self {
        self.combine(other, |one, other| one || other)
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |one, other| one && other)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.combine(other, |one, other| one && !other).is_empty()
    }

    /// XSD 1.0 can leave out only one namespace, and then also the names that have none.
    pub(super) fn is_expressible(&self) -> bool {
        let listed = &self.listed;
        !self.is_negated || listed.is_empty() || listed.len() <= 2 && listed.contains(&NO_NAMESPACE)
    }

    /// Completes "an element …".
    pub(in crate::scan) fn describe(&self, symbols: &Symbols) -> String {
        match (self.is_negated, self.listed.last()) {
            (true, None) => "of any name".to_owned(),
            (true, Some(&NO_NAMESPACE)) => "in any namespace".to_owned(),
            (true, Some(&other)) => format!("in a namespace other than {:?}", symbols.text(other)),
            (false, None) => "of an empty list of namespaces".to_owned(),
            (false, _) => {
                let places = Vec::from_iter(self.listed.iter().map(|&it| symbols.place(it)));
                format!("in {}", places.join(" or "))
            }
        }
    }
}
