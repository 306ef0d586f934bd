//! Reads the words and literals of a DTD, through its parameter entities.
//!
//! A reference to a parameter entity counts as white space on both sides, so skipping space is the
//! only place where one is entered or left, and no word or literal spans two. Entity values are the
//! exception, and are read here too.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::{EntityValue, entity_loop, repair_reference};
use crate::scan::declaration::split_quoted;
use crate::scan::external::External;
use crate::scan::names::{self, excerpt, leading_space, malformed};
use crate::scan::options::Limit;
use crate::scan::reference::{self, Reference};
use crate::scan::rules::{Fault, Rules};
use crate::{Error, Result};

/// A subset, or a parameter entity that is being read.
struct Frame {
    text: Arc<str>,
    at: usize,
    /// Empty for a subset.
    entity: SmolStr,
    file: Option<External>,
    directory: Arc<Path>,
    /// Whether references may occur inside declarations, as they may outside the internal subset.
    is_external: bool,
    /// For text that must hold whole declarations: how many sections were open when it began.
    sections: Option<usize>,
    /// Tells one use of an entity from every other. 0 for a subset.
    serial: u64,
}

pub(super) struct Cursor<'a> {
    pub rules: &'a mut Rules,
    pub parameters: HashMap<SmolStr, EntityValue>,
    /// How many `<![INCLUDE[` sections are open.
    pub sections: usize,
    /// Whether a reference went unread, so that it may have overridden what follows.
    pub has_gap: bool,
    pub is_standalone: bool,
    /// How many references have been read.
    references: u64,
    frame: Frame,
    suspended: Vec<Frame>,
    active: HashSet<SmolStr>,
    loaded: HashMap<SmolStr, External>,
}

impl Frame {
    fn in_file(file: External) -> Self {
        Self {
            text: file.text.clone(),
            at: 0,
            entity: SmolStr::default(),
            directory: file.path.parent().unwrap_or(Path::new("")).into(),
            file: Some(file),
            is_external: true,
            sections: Some(0),
            serial: 0,
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &str, is_external: bool, rules: &'a mut Rules) -> Self {
        let frame = Frame {
            text: text.into(),
            at: 0,
            entity: SmolStr::default(),
            file: None,
            directory: rules.options.get_base_directory().into(),
            is_external,
            sections: Some(0),
            serial: 0,
        };
        Self {
            rules,
            parameters: HashMap::default(),
            sections: 0,
            has_gap: false,
            is_standalone: false,
            references: 0,
            frame,
            suspended: Vec::new(),
            active: HashSet::default(),
            loaded: HashMap::default(),
        }
    }

    /// Goes on to an external subset.
    pub fn switch_to(&mut self, file: External) {
        self.abandon_entities();
        self.frame = Frame::in_file(file);
    }

    /// Goes on to the next thing that looks like a declaration, a reference between two, or the end
    /// of the internal subset. Says whether there is one.
    pub fn skip_fault(&mut self) -> bool {
        loop {
            let rest = self.rest();
            let next = rest.match_indices(['<', '>']).find_map(|(at, _)| {
                let after = &rest[at + 1..];
                match &rest[at..=at] {
                    "<" => after.starts_with('!').then_some(at),
                    _ => after.trim_ascii_start().starts_with('%').then_some(at + 1),
                }
            });
            let next = next.or_else(|| rest.rfind(']').filter(|_| self.is_in_internal_subset()));
            self.advance(next.unwrap_or(rest.len()));
            if next.is_some() || self.suspended.is_empty() {
                return next.is_some();
            }
            self.leave();
        }
    }

    /// Returns to the subset, just after the outermost reference.
    fn abandon_entities(&mut self) {
        while !self.suspended.is_empty() {
            self.leave();
        }
    }

    /// The files of the parameter entities that were read.
    pub fn files(&self) -> BTreeSet<Arc<Path>> {
        self.loaded.values().map(|file| file.path.clone()).collect()
    }

    pub fn rest(&self) -> &str {
        &self.frame.text[self.frame.at..]
    }

    pub fn advance(&mut self, length: usize) {
        self.frame.at += length;
    }

    pub fn directory(&self) -> Arc<Path> {
        self.frame.directory.clone()
    }

    /// Whether this is the document's own text, and not a file or an entity.
    pub fn is_in_internal_subset(&self) -> bool {
        !self.frame.is_external && self.suspended.is_empty()
    }

    /// Which use of an entity is being read.
    pub fn serial(&self) -> u64 {
        self.frame.serial
    }

    /// Checks that `what`, which began at `serial`, ends in the same entity.
    pub fn check_nesting(&self, serial: u64, what: &str) -> Result<()> {
        if serial == self.frame.serial {
            return Ok(());
        }
        self.rules.breach(
            &format!("Proper {what}/PE Nesting"),
            "markup must start and end in the same parameter entity",
        )
    }

    /// Places an error in the innermost file, or else in the subset.
    pub fn locate(&self, mut error: Error) -> Fault {
        let mut frames = self.suspended.iter().chain([&self.frame]).rev();
        if let Some(place) = frames.find_map(|frame| Some(frame.file.as_ref()?.place(frame.at))) {
            error = error.in_input(place);
        }
        let subset = self.suspended.first().unwrap_or(&self.frame);
        Fault {
            offset: if subset.file.is_some() { 0 } else { subset.at },
            error,
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        match excerpt(self.rest()) {
            "" => malformed(format!("expected {what}")),
            found => malformed(format!("expected {what}, found {found:?}")),
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let is_next = self.rest().starts_with(word);
        if is_next {
            self.advance(word.len());
        }
        is_next
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.expected(word))
        }
    }

    /// Reads what `leading` finds, which must not be empty.
    pub fn word(&mut self, leading: fn(&str) -> &str, what: &str) -> Result<SmolStr> {
        let word = SmolStr::new(leading(self.rest()));
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.advance(word.len());
        Ok(word)
    }

    /// The name of an element or attribute.
    pub fn qualified_name(&mut self) -> Result<SmolStr> {
        let name = self.word(names::leading_name, "a name")?;
        names::split_qualified(&name)?;
        Ok(name)
    }

    /// The name of an entity or notation.
    pub fn simple_name(&mut self) -> Result<SmolStr> {
        let name = self.word(names::leading_name, "a name")?;
        names::require_no_colon(&name)?;
        Ok(name)
    }

    pub fn is_at_literal(&self) -> bool {
        self.rest().starts_with(['"', '\''])
    }

    /// What is between the next quotes.
    pub fn literal(&mut self) -> Result<String> {
        let (value, _) =
            split_quoted(self.rest()).ok_or_else(|| self.expected("text between quotes"))?;
        let value = value.to_owned();
        self.advance(value.len() + 2);
        Ok(value)
    }

    /// Skips white space inside a declaration, and says whether there was any.
    pub fn skip_space(&mut self) -> Result<bool> {
        let mut has_skipped = false;
        loop {
            let blanks = leading_space(self.rest());
            self.advance(blanks);
            if self.rest().is_empty() && self.frame.sections.is_none() {
                self.leave();
            } else if self.is_at_reference() {
                self.require_external()?;
                self.enter(None)?;
            } else {
                return Ok(has_skipped || blanks > 0);
            }
            has_skipped = true;
        }
    }

    pub fn require_space(&mut self) -> Result<()> {
        if self.skip_space()? {
            Ok(())
        } else {
            Err(self.expected("a space"))
        }
    }

    /// Skips to the next declaration, or the end of the subset.
    pub fn skip_separators(&mut self) -> Result<()> {
        loop {
            self.advance(leading_space(self.rest()));
            if self.is_at_reference() {
                self.enter(Some(self.sections))?;
            } else if !self.rest().is_empty() {
                return Ok(());
            } else if self
                .frame
                .sections
                .is_some_and(|before| before != self.sections)
            {
                self.sections = self.frame.sections.unwrap_or_default();
                return Err(malformed(
                    "a conditional section must end with ]]> in the entity where it starts",
                ));
            } else if self.suspended.is_empty() {
                return Ok(());
            } else {
                self.leave();
            }
        }
    }

    fn is_at_reference(&self) -> bool {
        self.rest()
            .strip_prefix('%')
            .is_some_and(|after| !names::leading_name(after).is_empty())
    }

    fn require_external(&self) -> Result<()> {
        if self.frame.is_external {
            return Ok(());
        }
        Err(malformed(
            "in the internal subset, a parameter entity may be used only between declarations",
        ))
    }

    /// Reads `%name;` and goes on in its text, if that can be had.
    fn enter(&mut self, sections: Option<usize>) -> Result<()> {
        self.advance(1);
        let name = self.simple_name()?;
        self.expect(";")?;
        self.references += 1;
        let serial = self.references;
        let frame = match self.parameters.get(&name) {
            Some(EntityValue::Internal(text)) => Frame {
                text: text.clone(),
                at: 0,
                entity: name.clone(),
                file: None,
                directory: self.directory(),
                is_external: self.frame.is_external,
                sections,
                serial,
            },
            Some(EntityValue::External { address, directory }) if self.rules.options.load_dtd => {
                let file = match self.loaded.get(&name) {
                    Some(file) => file.clone(),
                    None => External::at_address(address, directory, self.rules)?,
                };
                self.loaded.insert(name.clone(), file.clone());
                Frame {
                    entity: name.clone(),
                    sections,
                    serial,
                    ..Frame::in_file(file)
                }
            }
            None if self.is_standalone && !self.frame.is_external => {
                return Err(malformed(format!(
                    "the parameter entity %{name}; is not declared"
                )));
            }
            None => {
                let detail = format_args!("the parameter entity %{name}; is not declared");
                return self.rules.breach("Entity Declared", detail);
            }
            Some(_) => {
                self.has_gap = true;
                return Ok(());
            }
        };
        self.rules.check(Limit::Depth, self.suspended.len() + 1)?;
        self.rules.expand(frame.text.len())?;
        if !self.active.insert(name.clone()) {
            return Err(entity_loop(&name));
        }
        self.suspended
            .push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    fn leave(&mut self) {
        if let Some(outer) = self.suspended.pop() {
            self.active
                .remove(&std::mem::replace(&mut self.frame, outer).entity);
        }
    }

    /// Reads an entity's literal and gives its replacement text (XML 1.0, 4.5).
    pub fn entity_value(&mut self) -> Result<String> {
        let quote = self.rest().as_bytes()[0];
        self.advance(1);
        let level = self.suspended.len();
        let mut value = String::new();
        loop {
            let is_nested = self.suspended.len() > level;
            let rest = self.rest();
            let plain = rest
                .bytes()
                .take_while(|&byte| byte != b'%' && byte != b'&' && (is_nested || byte != quote))
                .count();
            value.push_str(&rest[..plain]);
            self.advance(plain);
            self.rules.check(Limit::Tag, value.len())?;
            match self.rest().as_bytes().first() {
                None if is_nested => self.leave(),
                None => return Err(self.expected("a closing quote")),
                Some(b'%') => {
                    self.require_external()?;
                    self.enter(None)?;
                }
                Some(b'&') => self.reference_in_value(&mut value)?,
                Some(_) => {
                    self.advance(1);
                    return Ok(value);
                }
            }
        }
    }

    /// Character references are resolved now. Entities wait until the value is used.
    fn reference_in_value(&mut self, value: &mut String) -> Result<()> {
        let rest = &self.frame.text[self.frame.at..];
        let (reference, length) = reference::read(rest);
        match reference {
            Reference::Entity(_) | Reference::Predefined(_) => value.push_str(&rest[..length]),
            _ => {
                let (text, _) = repair_reference(reference, &rest[..length], self.rules)?;
                value.push_str(&text);
                if reference == Reference::Bare {
                    value.push_str("amp;");
                }
            }
        }
        self.advance(length);
        Ok(())
    }
}
