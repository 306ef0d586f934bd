//! What all folds can do, and their names.

use crate::Result;
use crate::value::{Carry, NodeTest, Part, Role, Sequence, Sink};

/// A sink that reduces what it takes to a value.
pub trait Fold: Sink + Part + Sync {
    /// Gives the result. The fold is then as new.
    fn finish(&mut self) -> Result<Sequence>;

    /// The same, but a kind that [has rows](FoldKind::has_rows) gives one item, its [`Rows`](super::Rows).
    #[inline]
    fn close(&mut self) -> Result<Sequence> {
        self.finish()
    }

    /// Forgets what was taken.
    fn reset(&mut self);

    /// Gives all that a new fold needs to carry on from here. This one is then as new.
    fn suspend(&mut self) -> Result<Sequence> {
        self.finish()
    }

    /// Has a new fold carry on from where another was suspended.
    fn resume(&mut self, state: &Sequence) -> Result<()> {
        self.items(state)
    }
}

impl Carry for dyn Fold + Send {
    fn copy_from(&mut self, first: &Self) -> bool {
        self.fork(first, Role::Compared)
    }

    fn is_same(&self, copy: &Self) -> bool {
        self.can_join(copy, Role::Compared)
    }

    fn catch_up(&mut self) -> Result<()> {
        self.prepare()
    }

    fn follow(&mut self, first: &Self) -> bool {
        self.fork(first, Role::Accumulated)
    }

    fn accepts(&self, later: &Self) -> bool {
        self.can_join(later, Role::Accumulated)
    }

    fn absorb(&mut self, later: &mut Self) -> Result<()> {
        self.join(later)
    }
}

/// How one key of an `order by` sorts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SortKey {
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether the empty sequence is greater than any value, rather than less.
    pub empty_greatest: bool,
}

/// Names a fold. A tuple is an array with a member for each field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FoldKind {
    /// Keeps every item.
    Items,
    /// `fn:count`
    Count,
    /// `fn:exists`
    Exists,
    /// `[1]`
    First,
    /// `[last()]`
    Last,
    /// `fn:sum` of atomic values.
    Sum,
    /// `fn:avg` of atomic values.
    Average,
    /// `fn:min` of atomic values.
    Min,
    /// `fn:max` of atomic values.
    Max,
    /// `fn:string-join` of atomic values, with this separator.
    Join(String),
    /// `fn:distinct-values` of atomic values.
    Distinct,
    /// Takes tuples `(key.., value)` and gives the values in stable order.
    Sort(Vec<SortKey>),
    /// As `Sort`, but may leave out what comes after this many items. With no number, a further
    /// field of each tuple has it.
    Top(Vec<SortKey>, Option<usize>),
    /// Takes what `Top` does, and gives the tuples that it can want.
    Shortlist(Vec<SortKey>, Option<usize>),
    /// Keeps this many items, the last.
    Tail(usize),
    /// Takes tuples `(double, value)` and gives those whose double is the greatest.
    Leaders,
    /// Takes tuples `(place, value)` from a loop over nodes that may nest, and gives a value for each
    /// place, in their order. No place of a round is before the first node that these child steps reach.
    Merge(Vec<NodeTest>),
    /// Takes tuples `(key.., member..)` and gives `(key.., folded member..)` for each distinct key.
    Group {
        /// How many fields are keys.
        keys: usize,
        /// How each further field is folded.
        members: Vec<FoldKind>,
    },
    /// A member of a group that gives its error, caught, in place of its result.
    Guarded(Box<FoldKind>),
    /// Takes tuples `(keys, value)` and gives what `op:probe` looks values up in.
    Index,
}

impl FoldKind {
    /// Whether its result can be read row by row, without a sequence of all of it.
    #[must_use]
    pub fn has_rows(&self) -> bool {
        matches!(
            self,
            Self::Distinct | Self::Sort(_) | Self::Top(..) | Self::Group { .. }
        )
    }
}

/// The folds that can be read while they run, by their codes. Any greater code is a `Tail`.
pub(crate) const RUNNING: [FoldKind; 8] = [
    FoldKind::Exists,
    FoldKind::Count,
    FoldKind::First,
    FoldKind::Last,
    FoldKind::Sum,
    FoldKind::Average,
    FoldKind::Min,
    FoldKind::Max,
];

/// The argument of `op:running` for a fold, if there is one.
#[must_use]
pub fn running_code(kind: &FoldKind) -> Option<i64> {
    let code = match kind {
        FoldKind::Tail(wanted) => RUNNING.len().checked_add(*wanted),
        _ => RUNNING.iter().position(|it| it == kind),
    };
    code?.try_into().ok()
}
