//! Character classes and escapes, which the regular expressions of XPath and XML Schema share.

mod named;

use regex_syntax::hir::ClassUnicode;

use crate::{Error, ErrorKind, Result};

/// Groups inside groups, or classes inside classes.
pub(crate) const NESTING_LIMIT: usize = 50;

pub(crate) fn invalid(reason: &str) -> Error {
    Error::dynamic("FORX0002", format!("invalid regular expression ({reason})"))
}

/// Whether `\d` matches it.
#[must_use]
#[cfg(any(feature = "regex", feature = "checks"))]
pub fn is_digit(character: char) -> bool {
    named::escape('d').is_some_and(|digits| {
        (digits.iter()).any(|range| (range.start()..=range.end()).contains(&character))
    })
}

pub(crate) fn too_complex() -> Error {
    let message = "a regular expression passes the limit on size or nesting; split it up";
    Error::new(ErrorKind::Limit, message)
}

pub(crate) enum Escape {
    Character(char),
    Class(ClassUnicode),
}

/// What is left of a regular expression.
#[derive(Default)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a str,
    pub ignore_case: bool,
    /// Whether a backslash may stand before any punctuation, as it does in many published schemas.
    pub escapes_any_mark: bool,
}

impl Cursor<'_> {
    pub fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        self.rest
            .strip_prefix(expected)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Reads what follows a `{`: the least count, and the most if there is one.
    pub fn counts(&mut self) -> Result<(u32, Option<u32>)> {
        let malformed = || invalid("a count is written {n}, {n,} or {n,m}");
        let count = |digits: &str| match digits.parse::<u32>() {
            _ if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(malformed())
            }
            parsed => parsed.map_err(|_| too_complex()),
        };
        let (counts, rest) = self.rest.split_once('}').ok_or_else(malformed)?;
        self.rest = rest;
        match counts.split_once(',').unwrap_or((counts, counts)) {
            (least, "") => Ok((count(least)?, None)),
            (least, most) => match (count(least)?, count(most)?) {
                (least, most) if least <= most => Ok((least, Some(most))),
                _ => Err(invalid("the counts are out of order")),
            },
        }
    }

    /// Reads what follows a backslash.
    pub fn escape(&mut self) -> Result<Escape> {
        let letter = self
            .next()
            .ok_or_else(|| invalid("it ends in a backslash"))?;
        let is_mark = self.escapes_any_mark && letter.is_ascii_punctuation();
        let mut class = match letter {
            'n' => return Ok(Escape::Character('\n')),
            'r' => return Ok(Escape::Character('\r')),
            't' => return Ok(Escape::Character('\t')),
            _ if is_mark || r"\|.?*+(){}-[]^$".contains(letter) => {
                return Ok(Escape::Character(letter));
            }
            'p' | 'P' => {
                let braced = self
                    .rest
                    .strip_prefix('{')
                    .and_then(|rest| rest.split_once('}'));
                let (name, rest) = braced.ok_or_else(|| invalid(r"`\p` needs a name in braces"))?;
                self.rest = rest;
                named::property(name)
                    .ok_or_else(|| invalid(&format!("no category or block is named {name:?}")))?
            }
            _ => named::escape(letter.to_ascii_lowercase())
                .ok_or_else(|| invalid(&format!(r"there is no escape `\{letter}`")))?,
        };
        if letter.is_ascii_uppercase() {
            class.negate();
        }
        Ok(Escape::Class(class))
    }

    /// Reads what follows a `[`. In `[a-[b-[c]]]`, each group is taken from the one before it.
    pub fn class(&mut self) -> Result<ClassUnicode> {
        let mut outer_groups = Vec::new();
        let mut class = self.class_group()?;
        while self.eat("-[") {
            if outer_groups.len() == NESTING_LIMIT {
                return Err(too_complex());
            }
            outer_groups.push(std::mem::replace(&mut class, self.class_group()?));
        }
        loop {
            if !self.eat("]") {
                return Err(invalid("a subtraction must end its class"));
            }
            let Some(mut outer) = outer_groups.pop() else {
                return Ok(class);
            };
            outer.difference(&class);
            class = outer;
        }
    }

    fn class_group(&mut self) -> Result<ClassUnicode> {
        /// A class such as `\w` has hundreds.
        const MOST_RANGES: usize = 1 << 18;
        let negated = self.eat("^");
        let mut ranges = self.class_part()?.ranges().to_vec();
        while !self.is_at_group_end() {
            ranges.extend(self.class_part()?.ranges());
            if ranges.len() > MOST_RANGES {
                return Err(too_complex());
            }
        }
        let mut group = ClassUnicode::new(ranges);
        if negated {
            group.negate();
        }
        Ok(group)
    }

    fn is_at_group_end(&self) -> bool {
        self.rest.starts_with(']') || self.rest.starts_with("-[")
    }

    fn class_part(&mut self) -> Result<ClassUnicode> {
        let starts_with_hyphen = self.rest.starts_with('-');
        let first = match self.class_member()? {
            Escape::Class(class) => return Ok(class),
            Escape::Character(first) => first,
        };
        let hyphen_is_last = self.rest.starts_with("-]") || self.rest.starts_with("--[");
        if self.is_at_group_end() || hyphen_is_last || !self.eat("-") {
            return Ok(self.range(first, first));
        }
        if starts_with_hyphen || self.rest.starts_with('-') {
            return Err(invalid("a `-` that bounds a range needs a backslash"));
        }
        match self.class_member()? {
            Escape::Character(last) if first <= last => Ok(self.range(first, last)),
            _ => Err(invalid("a range must run from one character up to another")),
        }
    }

    fn class_member(&mut self) -> Result<Escape> {
        match self.next() {
            None => Err(invalid("a `[` is not closed")),
            Some('[' | ']') => Err(invalid(
                "a class is empty, or has a bracket with no backslash",
            )),
            Some('\\') => self.escape(),
            Some(character) => Ok(Escape::Character(character)),
        }
    }

    pub fn range(&self, first: char, last: char) -> ClassUnicode {
        let mut class = named::range(first, last);
        if self.ignore_case {
            class.case_fold_simple();
        }
        class
    }
}
