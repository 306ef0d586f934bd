//! The fixed-size records that a tape is made of.

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    /// Before everything in a document.
    DocumentStart,
    /// A start tag or an empty-element tag.
    Open,
    /// An end tag. After an empty-element tag it has no bytes.
    Close,
    /// After everything in a document, once all of it has been checked. It is next to Close so that
    /// one comparison finds either.
    DocumentEnd,
    /// A piece of a text node.
    Text,
    /// A comment.
    Comment,
    /// A processing instruction.
    Instruction,
    /// The end of the tape.
    Pause,
}

/// The depth of the DocumentStart and DocumentEnd around all the documents of `collection()`. No
/// element lies so deep.
pub const COLLECTION_DEPTH: u32 = u32::MAX - 1;

/// Where a start tag is in its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TagStart {
    /// Counted from 1.
    pub line: u64,
    /// The bytes before it, after any unpacking and before decoding.
    pub offset: u64,
    /// The bytes up to the end of its element, once that has closed. On a tape, only a Close has it.
    pub end: Option<std::num::NonZeroU64>,
}

/// Set in an offset that points into the rewritten markup instead of the window.
pub(super) const REWRITTEN: u32 = 1 << 31;

/// The `parent` of a token whose innermost open element began on an earlier tape, or is absent.
pub(super) const NO_PARENT: u32 = u32::MAX;

/// The binding of a name in no namespace.
pub(super) const NO_NAMESPACE: u32 = 0;

/// The binding of the `xml` prefix, which is the last of the two that always exist.
pub(super) const XML_BINDING: u32 = 1;

/// Bits of [`Token::flags`] and [`AttributeSpan::flags`].
pub(super) mod flag {
    /// The first piece of a text node.
    pub const STARTS: u8 = 1;
    /// The last piece of a text node.
    pub const ENDS: u8 = 1 << 1;
    /// The bytes hold references, or an attribute's tabs and line ends, and are not yet the value.
    pub const ESCAPED: u8 = 1 << 2;
    /// The bytes are the value, and need escaping to be markup.
    pub const LITERAL: u8 = 1 << 3;
    /// The name has a prefix.
    pub const PREFIXED: u8 = 1 << 4;
    /// The tag declares namespaces.
    pub const DECLARES: u8 = 1 << 5;
    /// The DTD gives the attribute the type ID.
    pub const ID: u8 = 1 << 6;
    /// The DTD gives the attribute the type IDREF or IDREFS.
    pub const IDREF: u8 = 1 << 7;
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Token {
    pub start: u32,
    pub end: u32,
    pub depth: u32,
    /// The innermost Open that was not yet closed before this token.
    pub parent: u32,
    /// The first of its attributes. They end where those of the next token begin.
    pub attributes: u32,
    pub binding: u32,
    /// Of an Open or DocumentStart: its Close or DocumentEnd, else the Pause.
    pub close: u32,
    /// `u16::MAX` stands for any longer name too.
    pub name_length: u16,
    pub kind: Kind,
    pub flags: u8,
}

/// Where an attribute lies. Namespace declarations are not attributes.
#[derive(Clone, Copy, Debug)]
pub(super) struct AttributeSpan {
    /// The start of the local name. Any prefix is that of the binding.
    pub local: u32,
    pub name_end: u32,
    pub value: u32,
    pub value_end: u32,
    pub binding: u32,
    /// With its colon. Only the vector tier fills this in, for its own use.
    pub prefix_length: u16,
    pub flags: u8,
}

impl AttributeSpan {
    #[inline(always)]
    pub fn name_start(&self) -> u32 {
        self.local - u32::from(self.prefix_length)
    }
}

/// A change that a DTD makes to a start tag in the window.
#[derive(Clone, Copy, Debug)]
pub(super) struct Patch {
    pub token: u32,
    /// The start and end of what it replaces.
    pub replaced: (u32, u32),
    /// The same of what takes its place, in the rewritten markup.
    pub markup: (u32, u32),
}

/// One namespace declaration.
#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    /// Where in the tape's `declared` text its prefix starts, its namespace starts, and that ends.
    pub prefix: usize,
    pub namespace: usize,
    pub end: usize,
    /// The declaration that was innermost before this one.
    pub outer: u32,
}

/// From `token` on, `innermost` is the latest declaration in scope.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScopeChange {
    pub token: u32,
    pub innermost: u32,
    /// How many declarations the token itself makes. They end with `innermost`.
    pub declared: u32,
}

/// A token whose markup is not simply the bytes that follow those of the token before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Splice {
    pub token: u32,
    /// Where in the window it came from.
    pub origin: u32,
}

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub line: u64,
    pub column: u64,
}

impl Default for Position {
    fn default() -> Self {
        Self { line: 1, column: 1 }
    }
}

impl Position {
    /// Where a position is that was counted from here.
    pub fn then(self, later: Self) -> Self {
        Self {
            line: self.line + later.line - 1,
            column: match later.line {
                1 => self.column + later.column - 1,
                _ => later.column,
            },
        }
    }

    /// Where `text`, which starts here and has normalized line ends, stops.
    pub fn after(self, text: &[u8]) -> Self {
        self.after_lines(text, count_lines(text))
    }

    /// The same, when it is known how many line ends `text` has.
    pub fn after_lines(self, text: &[u8], lines: usize) -> Self {
        let characters = |line: &[u8]| -> u64 {
            // Byte-wide sums of short runs vectorize.
            let starts = |run: &[u8]| {
                run.iter()
                    .map(|&byte| u8::from(byte as i8 >= -0x40))
                    .sum::<u8>()
            };
            line.chunks(128).map(|run| u64::from(starts(run))).sum()
        };
        match memchr::memrchr(b'\n', text) {
            Some(last) => Self {
                line: self.line + lines as u64,
                column: 1 + characters(&text[last + 1..]),
            },
            None => Self {
                line: self.line,
                column: self.column + characters(text),
            },
        }
    }
}

pub(super) fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

impl From<Position> for crate::Place {
    fn from(position: Position) -> Self {
        Self::new(position.line, position.column)
    }
}
