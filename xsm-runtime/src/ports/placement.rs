//! What the compiler tells the ports of where a result stands.

/// Where a fragment will be appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Anywhere. Its items are kept apart.
    TopLevel,
    /// In an open element, or in another such fragment. This is smaller and faster.
    Inside,
    /// As `TopLevel`, but where no default namespace is in scope, which saves logging each tag.
    PlainTopLevel,
    /// As `Inside`, but where no default namespace is in scope.
    PlainInside,
}

impl Placement {
    #[inline]
    pub(super) fn is_inside(self) -> bool {
        matches!(self, Self::Inside | Self::PlainInside)
    }

    /// The depth of a fragment's writer outside its own elements.
    #[inline]
    pub(super) fn floor(self) -> usize {
        usize::from(self.is_inside())
    }
}

/// Which namespaces the copy of a tag has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespaces {
    /// All that are in scope, as in any copy.
    All,
    /// Those that its names use, as in a constructor.
    Used,
}

/// Starts the first field of a tuple that stands for a map, or for a list, in a nested row. No string
/// of a query has this character. The number of a map's list of keys follows.
pub const NESTED_MARK: char = '\0';
/// The mark of a tuple whose second field is the members of an array.
pub const ARRAY_MARK: &str = "\0[";
/// The mark of a tuple whose second field is arrays, and so a list of lists even if there is one.
pub const ARRAYS_MARK: &str = "\0*";
