//! Finds where a piece of markup ends, looking at each byte once however it arrives.

use quick_xml::parser::{CommentParser, ElementParser, Parser, PiParser};

use crate::scan::names::is_space;
use crate::scan::reference;

/// Markup that is held until all of it has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Markup {
    StartTag,
    EndTag,
    Comment,
    Instruction,
    Doctype,
    Reference,
}

impl Markup {
    pub const fn description(self) -> &'static str {
        match self {
            Self::StartTag => "a start tag",
            Self::EndTag => "an end tag",
            Self::Comment => "a comment",
            Self::Instruction => "a processing instruction",
            Self::Doctype => "the DOCTYPE",
            Self::Reference => "a reference",
        }
    }
}

/// An unfinished search for the end of some markup.
#[derive(Debug)]
pub(super) struct Extent {
    searched: usize,
    search: Search,
}

#[derive(Debug)]
enum Search {
    Tag(ElementParser),
    Comment(CommentParser),
    Instruction(PiParser),
    Doctype(Doctype),
    Reference,
}

impl Extent {
    pub fn new(markup: Markup) -> Self {
        let (opening, search) = match markup {
            Markup::StartTag | Markup::EndTag => ("<", Search::Tag(ElementParser::Outside)),
            Markup::Comment => ("<!--", Search::Comment(CommentParser::Seen0)),
            Markup::Instruction => ("<?", Search::Instruction(PiParser::default())),
            Markup::Doctype => ("<!DOCTYPE", Search::Doctype(Doctype::Head)),
            Markup::Reference => ("&", Search::Reference),
        };
        Self {
            searched: opening.len(),
            search,
        }
    }

    /// Whether a search of so many bytes from the start would cost at most twice the new ones.
    pub fn is_cheap_to_repeat(&self, length: usize) -> bool {
        length >= 2 * self.searched
    }

    /// The length of the markup that `text` starts with, once it is known.
    ///
    /// A tag also ends at a `<`, so that a missing quote is found at once.
    pub fn find(&mut self, text: &[u8]) -> Option<usize> {
        let from = std::mem::replace(&mut self.searched, text.len());
        let new = &text[from..];
        if new.is_empty() {
            return None;
        }
        let length = match &mut self.search {
            Search::Tag(parser) => {
                let stray = memchr::memchr(b'<', new);
                parser.feed(&new[..stray.unwrap_or(new.len())]).or(stray)? + 1
            }
            Search::Comment(parser) => parser.feed(new)?,
            Search::Instruction(parser) => parser.feed(new)? + 1,
            Search::Doctype(state) => new.iter().position(|&byte| state.ends_at(byte))? + 1,
            Search::Reference => {
                new.iter()
                    .position(|&byte| !reference::is_inner_byte(byte))?
                    + 1
            }
        };
        Some(from + length)
    }
}

/// Just enough of a DOCTYPE's syntax to know which `>` ends it.
#[derive(Clone, Copy, Debug)]
enum Doctype {
    Head,
    HeadLiteral(u8),
    Subset,
    /// After this many bytes of `<!--`.
    Opening(u8),
    Declaration,
    Literal(u8),
    /// After this many dashes.
    Comment(u8),
    Instruction {
        after_question: bool,
    },
    AfterSubset,
}

impl Doctype {
    fn ends_at(&mut self, byte: u8) -> bool {
        *self = match (*self, byte) {
            (Self::Head | Self::AfterSubset, b'>') | (Self::Head, b'<') => return true,
            (Self::Head, b'"' | b'\'') => Self::HeadLiteral(byte),
            (Self::Head, b'[') => Self::Subset,
            (Self::HeadLiteral(quote), _) if byte == quote => Self::Head,
            (Self::Literal(quote), _) if byte == quote => Self::Declaration,
            (Self::Comment(2), b'>')
            | (
                Self::Instruction {
                    after_question: true,
                },
                b'>',
            ) => Self::Subset,
            (Self::Comment(dashes), _) => {
                Self::Comment(if byte == b'-' { 2.min(dashes + 1) } else { 0 })
            }
            (Self::Instruction { .. }, _) => Self::Instruction {
                after_question: byte == b'?',
            },
            (state @ (Self::Head | Self::HeadLiteral(_) | Self::Literal(_)), _) => state,
            (Self::Opening(1), b'?') => Self::Instruction {
                after_question: false,
            },
            (Self::Opening(1), b'!') => Self::Opening(2),
            (Self::Opening(2), b'-') => Self::Opening(3),
            (Self::Opening(3), b'-') => Self::Comment(0),
            (_, b'<') => Self::Opening(1),
            (_, b']') => Self::AfterSubset,
            (Self::AfterSubset, _) if is_space(byte) => Self::AfterSubset,
            (Self::Subset | Self::AfterSubset, _) | (_, b'>') => Self::Subset,
            (_, b'"' | b'\'') => Self::Literal(byte),
            _ => Self::Declaration,
        };
        false
    }
}
