//! What the compiler knows of a built-in beyond its signature.
//!
//! A line of the table states each fact as a flag, which is a method of [`Facts`]. One that it does
//! not state has the value that is safe for a pure function of its arguments, and their content.

use crate::syntax::ast::Comparison;

/// Declares [`Facts`]. A switch is off until its flag is given; the others have a default.
macro_rules! facts {
    (
        switches { $($(#[$switch_doc:meta])* $switch:ident,)* }
        values { $($(#[$doc:meta])* $field:ident: $kind:ty = $default:expr,)* }
    ) => {
        /// What the analyses may assume of a call.
        #[derive(Clone, Copy, Debug)]
        pub struct Facts {
            $($(#[$switch_doc])* pub $switch: bool,)*
            $($(#[$doc])* pub $field: $kind,)*
            /// What it compares and how, if it is a comparison.
            pub comparison: Option<(Operands, Comparison)>,
            /// The runtime feature that it needs.
            pub feature: Option<&'static str>,
        }

        impl Facts {
            pub(super) const DEFAULT: Self = Self {
                $($switch: false,)*
                $($field: $default,)*
                comparison: None,
                feature: None,
            };

            $(pub(super) const fn $switch(mut self) -> Self {
                self.$switch = true;
                self
            })*

            $(pub(super) const fn $field(mut self, value: $kind) -> Self {
                self.$field = value;
                self
            })*
        }
    };
}

facts! {
    switches {
        /// A call may not be moved, repeated, merged or dropped.
        impure,
        /// It gives a new state, which other impure calls take as their first argument.
        makes_state,
        /// It gives a new node at each call.
        constructs,
        /// Its value tells one node from an equal one, and depends on the order of calls.
        shows_identity,
        /// It keeps something with a node's tree, so all such calls of a function must be given that one tree.
        remembers,
        /// It writes something besides the result. Its type has a node, so that no call stands for another.
        writes,
        /// It puts the nodes of a loop into a state, so that loop runs where the state is.
        feeds_state,
        /// A call on literals is cheap, and is made at build time.
        folds,
        /// Its result is some of the items of its first argument.
        filters,
        /// It looks at no text or attribute value of the nodes that it is given.
        ignores_values,
        /// It reads an untyped operand as a double.
        computes,
        /// Its first argument is the address of a file, relative to the static base URI.
        opens_file,
        /// It says where in the input a node is, which the scanner must then find out.
        reads_tag_start,
        /// It needs the positions of input nodes among their siblings.
        ranks,
        /// A query may leave out its last argument, which is then the context item.
        of_context_item,
        /// A query may give a collation after its last argument.
        collates,
    }
    values {
        /// When it may raise an error.
        fails: Fails = Fails::Maybe,
        /// What is gained by moving it out of a loop.
        cost: Cost = Cost::Ordinary,
        /// What it needs of the nodes that it is given.
        reads: Reads = Reads::Whole,
        /// What it needs of their ancestors.
        climbs: Above = Above::Nothing,
        /// How the type of its result follows from those of its arguments.
        typing: Typing = Typing::Declared,
    }
}

impl Facts {
    pub(super) const fn compares(mut self, operands: Operands, relation: Comparison) -> Self {
        self.comparison = Some((operands, relation));
        if matches!(operands, Operands::General | Operands::Value) {
            self.fails = Fails::UnlessComparable;
        }
        if matches!(operands, Operands::Value) {
            self.typing = Typing::Compared;
        }
        self.folds()
    }

    pub(super) const fn dates(self) -> Self {
        self.needs("dates")
    }

    pub(super) const fn regex(self) -> Self {
        self.needs("regex")
    }

    pub(super) const fn unicode(self) -> Self {
        self.needs("unicode")
    }

    pub(super) const fn xslt(self) -> Self {
        self.needs("xslt")
    }

    const fn needs(mut self, feature: &'static str) -> Self {
        self.feature = Some(feature);
        self
    }
}

/// What a comparison takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// Any sequences, as `=` does.
    General,
    /// At most one value each, as `eq` does.
    Value,
    /// Two integers.
    Integer,
    /// Two doubles.
    Double,
    /// Two strings.
    String,
}

/// When a call may raise an error, given arguments of its parameters' types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fails {
    /// Nothing is known.
    Maybe,
    /// It cannot.
    Never,
    /// Not if it is given only nodes.
    UnlessNodes,
    /// Not if it is given at most one node or atomic value.
    UnlessOneValue,
    /// Not if its operands are all text, or all numbers.
    UnlessComparable,
}

/// What a call costs in a loop that repeats it needlessly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Its result is not worth holding, so it stays where it is.
    Nothing,
    /// It is moved only if it can become a global.
    Ordinary,
    /// It goes through a whole sequence, to build something to look in.
    Builds,
    /// It turns a pattern or a picture into the form in which that is used.
    Prepares,
}

/// What a call needs of the nodes that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// All that is within them, and whatever is asked of its result.
    Whole,
    /// Their typed values.
    Value,
    /// Their open tags. It returns no node.
    Tag,
    /// Their open tags, and that they have closed. It returns no node.
    Ends,
    /// Which nodes they are, to choose those that it returns.
    Identity,
    /// Nothing: it returns items of its first argument, chosen by the values of the others.
    Position,
    /// An address. What is asked of its result is asked of every document that is opened.
    Document,
    /// All that is within them, and whatever a `catch` asks of an error's value.
    Thrown,
    /// Nothing of the items in the state of a window clause, which is its first argument.
    Window,
    /// It puts its second argument into that state.
    IntoWindow,
    /// It returns items from that state.
    FromWindow,
    /// It puts its second argument into a state, to come out as this field of the tuples that a call
    /// on that state returns.
    IntoField(usize),
    /// The open tag of its second argument, and all of its third.
    Target,
    /// The open tags of the nodes in its second argument. It returns nodes of its first.
    Among,
    /// It makes an index of the tuples of keys and a node in its first argument, for the node in its second.
    Indexes,
    /// It returns nodes that belong to the tag of its argument, as attributes do.
    Namespaces,
    /// Its first argument's open tag, and all that is in its second.
    TagAndUpdates,
}

/// What a call needs of the ancestors of the nodes that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Above {
    /// It stays within them.
    Nothing,
    /// Their open tags.
    Tags,
    /// It returns one of them.
    Root,
    /// Anything in the document.
    Anything,
}

/// The type of a result, where the arguments say more than the signature does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// As in the signature.
    Declared,
    /// It does not return.
    Never,
    /// The first argument's.
    Same,
    /// The first argument's, atomized.
    Atomized,
    /// The items of the first argument, in another order.
    Reordered,
    /// Copies of them.
    Copied,
    /// Tuples like those of the first argument, with any number of items in each field.
    Runs,
    /// Some of them, in their order.
    Fewer,
    /// The same, but at most one if the second argument is a number.
    Selected,
    /// Those items, in document order if they are nodes.
    Sorted,
    /// Some of those nodes, in document order.
    SortedSubset,
    /// The nodes of both arguments, in document order.
    Union,
    /// The root of a node.
    Root,
    /// Values of an index.
    Probed,
    /// The type whose code is the second argument.
    Cast,
    /// The type to which two operands are promoted.
    Arithmetic,
    /// The numeric type of the first argument.
    Number,
    /// A boolean, or nothing if an operand is empty.
    Compared,
}
