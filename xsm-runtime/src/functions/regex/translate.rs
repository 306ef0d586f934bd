//! Checks an XPath regular expression and rewrites it in the syntax of the Rust engines.
//!
//! Every character class is worked out here and written as plain ranges. The engines' own classes
//! and flags differ from XPath's in small ways: their `\w` has `_`, and their `i` changes `\p{Lu}`.

use std::fmt::Write;

use regex_syntax::hir::ClassUnicode;

use crate::char_class::{Cursor, Escape, NESTING_LIMIT, invalid, too_complex};
use crate::{Error, Result};

/// Bytes of a translation. A class such as `\w` takes thousands.
const LENGTH_LIMIT: usize = 16 << 20;

/// The flags of Functions and Operators 5.6.2.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    dot_matches_all: bool,
    multi_line: bool,
    ignore_case: bool,
    ignore_blanks: bool,
    pub(super) literal: bool,
}

impl Flags {
    pub(super) fn parse(letters: &str) -> Result<Self> {
        let mut flags = Self::default();
        for letter in letters.chars() {
            *match letter {
                's' => &mut flags.dot_matches_all,
                'm' => &mut flags.multi_line,
                'i' => &mut flags.ignore_case,
                'x' => &mut flags.ignore_blanks,
                'q' => &mut flags.literal,
                _ => {
                    let message = "the flags of a regular expression are s, m, i, x and q";
                    return Err(Error::dynamic("FORX0001", message).with_value(letters));
                }
            } = true;
        }
        Ok(flags)
    }
}

/// The engine to write for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// `regex`. Its line anchors also match after a newline that ends the input.
    Linear,
    /// `fancy-regex`, which can say everything exactly.
    Backtracking,
}

/// A pattern in an engine's syntax, and what was learnt about it.
#[derive(Default)]
pub(super) struct Translation {
    pub(super) text: String,
    /// For each capturing group from 1, the number of the one around it, or 0.
    pub(super) parents: Vec<usize>,
    pub(super) has_back_reference: bool,
    pub(super) has_line_anchor: bool,
}

pub(super) fn translate(pattern: &str, flags: Flags, dialect: Dialect) -> Result<Translation> {
    let stripped = (flags.ignore_blanks && !flags.literal).then(|| without_blanks(pattern));
    let mut translator = Translator {
        cursor: Cursor {
            rest: stripped.as_deref().unwrap_or(pattern),
            ignore_case: flags.ignore_case,
            escapes_any_mark: false,
        },
        flags,
        dialect,
        open_groups: Vec::new(),
        last_atom: None,
        output: Translation::default(),
    };
    translator
        .run()
        .map_err(|error| error.with_value(pattern))?;
    Ok(translator.output)
}

/// Applies the `x` flag, which leaves character classes alone.
fn without_blanks(pattern: &str) -> String {
    let mut class_depth = 0usize;
    let mut escaped = false;
    let is_kept = |&character: &char| {
        match character {
            ' ' | '\t' | '\n' | '\r' if class_depth == 0 => return false,
            '[' if !escaped => class_depth += 1,
            ']' if !escaped => class_depth = class_depth.saturating_sub(1),
            _ => {}
        }
        escaped = character == '\\' && !escaped;
        true
    };
    pattern.chars().filter(is_kept).collect()
}

struct OpenGroup {
    number: Option<usize>,
    /// Where it starts in the output.
    start: usize,
}

struct Translator<'a> {
    cursor: Cursor<'a>,
    flags: Flags,
    dialect: Dialect,
    open_groups: Vec<OpenGroup>,
    /// Where the atom that a quantifier would repeat starts in the output.
    last_atom: Option<usize>,
    output: Translation,
}

impl Translator<'_> {
    fn run(&mut self) -> Result<()> {
        while let Some(character) = self.cursor.next() {
            if self.flags.literal {
                self.write_character(character);
            } else {
                self.token(character)?;
            }
            if self.output.text.len() > LENGTH_LIMIT || self.open_groups.len() > NESTING_LIMIT {
                return Err(too_complex());
            }
        }
        if self.open_groups.is_empty() {
            Ok(())
        } else {
            Err(invalid("a `(` is not closed"))
        }
    }

    fn token(&mut self, first: char) -> Result<()> {
        let repeatable = self.last_atom.replace(self.output.text.len());
        match first {
            '|' => {
                self.output.text.push('|');
                self.last_atom = None;
            }
            '(' => self.open_group(),
            ')' => {
                let group = self
                    .open_groups
                    .pop()
                    .ok_or_else(|| invalid("a `)` has no `(`"))?;
                self.output.text.push(')');
                self.last_atom = Some(group.start);
            }
            '?' | '*' | '+' | '{' => {
                let atom = repeatable.ok_or_else(|| invalid("a quantifier repeats nothing"))?;
                self.quantifier(first, atom)?;
                self.last_atom = None;
            }
            '^' | '$' => self.anchor(first),
            '.' if self.flags.dot_matches_all => self.output.text.push_str("(?s:.)"),
            '.' => self.output.text.push_str(r"[^\n\r]"),
            '[' => {
                let class = self.cursor.class()?;
                self.write_class(&class);
            }
            ']' | '}' => return Err(invalid("a lone `]` or `}` needs a backslash")),
            '\\' if self
                .cursor
                .rest
                .starts_with(|next| matches!(next, '1'..='9')) =>
            {
                self.back_reference()?;
            }
            '\\' => match self.cursor.escape()? {
                Escape::Character(character) => self.write_character(character),
                Escape::Class(class) => self.write_class(&class),
            },
            _ => self.write_character(first),
        }
        Ok(())
    }

    fn open_group(&mut self) {
        let start = self.output.text.len();
        let number = if self.cursor.eat("?:") {
            self.output.text.push_str("(?:");
            None
        } else {
            let parent = self.open_groups.iter().rev().find_map(|group| group.number);
            self.output.parents.push(parent.unwrap_or(0));
            self.output.text.push('(');
            Some(self.output.parents.len())
        };
        self.open_groups.push(OpenGroup { number, start });
        self.last_atom = None;
    }

    fn anchor(&mut self, anchor: char) {
        self.output.has_line_anchor |= self.flags.multi_line;
        self.output
            .text
            .push_str(match (anchor, self.flags.multi_line, self.dialect) {
                ('^', false, _) => "(?:^)",
                (_, false, _) => "(?:$)",
                ('^', true, Dialect::Linear) => "(?m:^)",
                (_, true, Dialect::Linear) => "(?m:$)",
                ('^', true, Dialect::Backtracking) => r"(?:^|(?<=\n)(?!$))",
                (_, true, Dialect::Backtracking) => r"(?:(?=\n)|(?<!\n)$)",
            });
    }

    fn quantifier(&mut self, first: char, atom: usize) -> Result<()> {
        let quantifier = if first == '{' {
            match self.cursor.counts()? {
                (least, Some(most)) => format!("{{{least},{most}}}"),
                (least, None) => format!("{{{least},}}"),
            }
        } else {
            first.to_string()
        };
        if self.dialect == Dialect::Backtracking {
            // The empty look-ahead makes the engine count repeats, where it would otherwise copy
            // the atom that many times. It also lets an anchor or an empty group be repeated.
            self.output.text.insert_str(atom, "(?:");
            self.output.text.push_str("(?=))");
        }
        self.output.text.push_str(&quantifier);
        if self.cursor.eat("?") {
            self.output.text.push('?');
        }
        Ok(())
    }

    fn back_reference(&mut self) -> Result<()> {
        let groups = self.output.parents.len();
        let mut number = 0;
        while let Some(digit @ b'0'..=b'9') = self.cursor.rest.bytes().next() {
            let longer = number * 10 + usize::from(digit - b'0');
            if number != 0 && longer > groups {
                break;
            }
            number = longer;
            self.cursor.next();
        }
        if number > groups
            || self
                .open_groups
                .iter()
                .any(|group| group.number == Some(number))
        {
            return Err(invalid("a back-reference must follow the end of its group"));
        }
        self.output.has_back_reference = true;
        // A reference to a group that took no part matches the empty string.
        let case = if self.flags.ignore_case { "i" } else { "" };
        let _ = write!(self.output.text, r"(?{case}:(?({number})\k<{number}>|))");
        Ok(())
    }

    fn write_character(&mut self, character: char) {
        if self.flags.ignore_case {
            self.write_class(&self.cursor.range(character, character));
        } else {
            self.write_quoted(character);
        }
    }

    fn write_quoted(&mut self, character: char) {
        if character.is_ascii_alphanumeric() || !character.is_ascii() {
            self.output.text.push(character);
        } else {
            let _ = write!(self.output.text, r"\x{:02X}", u32::from(character));
        }
    }

    fn write_class(&mut self, class: &ClassUnicode) {
        if class.ranges().is_empty() {
            self.output.text.push_str(r"[^\x00-\x{10FFFF}]");
            return;
        }
        self.output.text.push('[');
        for range in class.ranges() {
            self.write_quoted(range.start());
            if range.end() != range.start() {
                self.output.text.push('-');
                self.write_quoted(range.end());
            }
        }
        self.output.text.push(']');
    }
}
