//! JSON text as the XML of Functions and Operators 17.4.2.

use std::borrow::Cow;
use std::collections::HashSet;

use super::FUNCTIONS_NAMESPACE;
use super::reader::{Container, Event, Specials, read};
use crate::functions::options::{Duplicates, FunctionOptions};
use crate::ports::{Content, TreeBuilder};
use crate::value::{QName, Sequence, Sink};
use crate::{Error, Result};

pub(super) fn parse(text: &str, options: FunctionOptions) -> Result<Sequence> {
    if options.flag("validate")? {
        return Err(Error::dynamic(
            "FOJS0004",
            "json-to-xml cannot validate its result",
        ));
    }
    let allowed = [Duplicates::Retain, Duplicates::UseFirst, Duplicates::Reject];
    let mut converter = Converter {
        duplicates: options.duplicates(&allowed)?,
        specials: super::specials(options)?,
        tree: TreeBuilder::new(),
        key: None,
        open: Vec::new(),
        skipping: None,
    };
    read(text, converter.specials, |event| converter.take(event))?;
    crate::functions::constructors::document(&converter.tree.finish()?)
}

struct Converter<'a> {
    duplicates: Duplicates,
    specials: Specials<'a>,
    tree: TreeBuilder,
    /// The key of the next value.
    key: Option<Cow<'a, str>>,
    /// The keys seen in each open container.
    open: Vec<HashSet<Cow<'a, str>>>,
    /// How many containers are open in the value of a repeated key that is left out.
    skipping: Option<usize>,
}

impl<'a> Converter<'a> {
    fn take(&mut self, event: Event<'a>) -> Result<()> {
        if let Some(depth) = self.skipping {
            let depth = match event {
                Event::Start(_) => depth + 1,
                Event::End => depth - 1,
                _ => depth,
            };
            self.skipping = (depth > 0).then_some(depth);
            return Ok(());
        }
        match event {
            Event::Key(key) => {
                let is_repeated = self.duplicates != Duplicates::Retain
                    && self
                        .open
                        .last_mut()
                        .is_some_and(|seen| !seen.insert(key.clone()));
                if is_repeated && !self.duplicates.admits(&key)? {
                    self.skipping = Some(0);
                } else {
                    self.key = Some(key);
                }
                Ok(())
            }
            Event::Start(container) => {
                self.open.push(HashSet::new());
                self.start(if container == Container::Object {
                    "map"
                } else {
                    "array"
                })
            }
            Event::End => {
                self.open.pop();
                self.tree.end_element()
            }
            Event::String(text) => self.leaf("string", &text),
            Event::Number(number) => self.leaf("number", number),
            Event::Boolean(value) => self.leaf("boolean", if value { "true" } else { "false" }),
            Event::Null => self.leaf("null", ""),
        }
    }

    fn start(&mut self, name: &str) -> Result<()> {
        self.tree
            .start_element(&QName::new(FUNCTIONS_NAMESPACE, "", name), &[])?;
        if let Some(key) = self.key.take() {
            self.tree.attribute(&QName::new("", "", "key"), &key)?;
            self.mark_escapes("escaped-key", &key)?;
        }
        Ok(())
    }

    fn mark_escapes(&mut self, attribute: &str, text: &str) -> Result<()> {
        if matches!(self.specials, Specials::Escaped) && text.contains('\\') {
            self.tree
                .attribute(&QName::new("", "", attribute), "true")?;
        }
        Ok(())
    }

    fn leaf(&mut self, name: &str, text: &str) -> Result<()> {
        self.start(name)?;
        self.mark_escapes("escaped", text)?;
        self.tree.string(text)?;
        self.tree.end_element()
    }
}
