//! Start and end tags: their syntax, their namespaces, and what a DTD adds to them.
//!
//! A tag whose meaning depends on the DTD or on a repair is written anew, and then read like any other.

mod prefixes;

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use quick_xml::events::attributes::{AttrError, Attributes};

use super::{General, Source};
use crate::scan::dtd::{self, AttributeList};
use crate::scan::names::{self, excerpt, leading_space, malformed};
use crate::scan::options::Limit;
use crate::scan::recorder::Span;
use crate::scan::reference;
use crate::scan::rules::{Fault, Rules};
use crate::scan::state::Phase;
use crate::scan::token::{AttributeSpan, Kind, NO_NAMESPACE, flag};
use crate::xml::{XML_NAMESPACE, XMLNS_NAMESPACE};
use crate::{Error, Result};

/// An attribute or namespace declaration, by offsets in its tag.
#[derive(Clone, Debug)]
pub(super) struct WrittenAttribute {
    name: Range<usize>,
    /// Where the name's local part starts.
    local: usize,
    value: Range<usize>,
    flags: u8,
    /// Where on the stack of declarations its prefix is. 0 if it has none.
    declaration: usize,
    declares: bool,
}

impl General {
    pub(super) fn start_tag(&mut self, source: Source, tag: &str) -> Result<(), Fault> {
        let name = names::leading_name(&tag[1..]);
        if name.is_empty() {
            let error = malformed("a name must follow <; write &lt; for the character")
                .with_value(excerpt(tag));
            return Err(error.into());
        }
        if self.recorder.state.phase == Phase::Epilog {
            let message = format!(
                "<{name}> is a second root element; --fragment reads content with no single root, and --documents several documents in a row"
            );
            return Err(malformed(message).into());
        }
        self.rules
            .check(Limit::Depth, self.recorder.depth as usize + 1)?;
        let needs_resolving = self.split_attributes(tag, name)?;
        let dtd = self.recorder.state.dtd.clone();
        let list = dtd
            .as_deref()
            .and_then(|dtd| dtd.effective_attributes(name));
        let mut rewritten = if needs_resolving || list.is_some() {
            self.rewrite_tag(tag, name, list)?
        } else {
            None
        };
        if self.rules.options.lenient || self.rules.is_version_1_1 {
            if let Some(rewritten) = &rewritten {
                (self.split_attributes(rewritten, name)).map_err(|fault| fault.error)?;
            }
            let mended = self.mend_prefixes(rewritten.as_deref().unwrap_or(tag), name)?;
            rewritten = mended.or(rewritten);
        }
        let Some(rewritten) = rewritten else {
            let span = self.span(source, tag);
            return self.open(tag, name, span, list);
        };
        let span = self.recorder.rewrite(&rewritten, source.origin);
        // Offsets in the new tag mean nothing in the input.
        let reread = self
            .split_attributes(&rewritten, name)
            .and_then(|_| self.open(&rewritten, name, span, list));
        reread.map_err(|fault| fault.error.into())
    }

    /// Checks the syntax of the attributes and lists them. Says whether a value has a reference
    /// that takes a DTD or a repair.
    fn split_attributes(&mut self, tag: &str, element: &str) -> Result<bool, Fault> {
        self.written.clear();
        let is_cut = tag.ends_with('<');
        let inside = tag.strip_suffix("/>").unwrap_or(&tag[..tag.len() - 1]);
        let mut at = 1 + element.len();
        let mut attributes = Attributes::new(inside, at);
        attributes.with_checks(false);
        let mut needs_resolving = false;
        loop {
            let start = at + leading_space(&inside[at..]);
            if start == inside.len() {
                break;
            }
            let fail = |message: &str| {
                Fault::at(start)(
                    malformed(format!("{message} in <{element}>"))
                        .with_value(excerpt(&tag[start..])),
                )
            };
            let name = names::leading_name(&inside[start..]);
            if name.is_empty() {
                return Err(fail("expected an attribute's name, > or />"));
            } else if start == at {
                return Err(fail("a space must come between attributes"));
            }
            let value = match attributes.next() {
                Some(Ok(attribute)) if attribute.key.as_ref().len() == name.len() => {
                    attribute.value
                }
                Some(Err(AttrError::ExpectedQuote(..))) if is_cut => {
                    return Err(fail(
                        "a closing quote is missing, or a < should be &lt;, in an attribute's value",
                    ));
                }
                Some(Err(
                    AttrError::UnquotedValue(_)
                    | AttrError::ExpectedValue(_)
                    | AttrError::ExpectedQuote(..),
                )) => {
                    return Err(fail("an attribute's value must be in quotes"));
                }
                _ => return Err(fail("= and a value must follow an attribute's name")),
            };
            let name_end = start + name.len();
            let value_start = name_end
                + inside[name_end..]
                    .bytes()
                    .take_while(|byte| !b"\"'".contains(byte))
                    .count()
                + 1;
            let (prefix, local) = names::split_qualified(name).map_err(Fault::at(start))?;
            let is_escaped = value
                .bytes()
                .fold(false, |any, byte| any | (byte == b'&') | (byte < b' '));
            needs_resolving |= is_escaped && !reference::are_builtin(&value);
            self.written.push(WrittenAttribute {
                name: start..name_end,
                local: name_end - local.len(),
                value: value_start..value_start + value.len(),
                flags: if is_escaped { flag::ESCAPED } else { 0 },
                declaration: 0,
                declares: prefix == "xmlns" || name == "xmlns",
            });
            self.rules
                .check(Limit::Attributes, self.written.len())
                .map_err(Fault::at(start))?;
            at = value_start + value.len() + 1;
        }
        if is_cut {
            return Err(Fault::at(tag.len() - 1)(malformed(format!(
                "the start tag <{element} lacks its >"
            ))));
        }
        Ok(needs_resolving)
    }

    /// The tag with its references resolved and the DTD applied, if that changes it. Only the values
    /// that change are written anew.
    fn rewrite_tag(
        &mut self,
        tag: &str,
        element: &str,
        list: Option<&AttributeList>,
    ) -> Result<Option<String>, Fault> {
        let mut rewritten = String::new();
        let add = |before: &[&str], value: &str, rewritten: &mut String, rules: &Rules| {
            rewritten.extend(before.iter().copied());
            rules.check(
                Limit::Tag,
                rewritten.len() + reference::escaped_length(value),
            )?;
            rewritten.push('"');
            reference::escape_attribute(value, rewritten);
            rewritten.push('"');
            Result::<()>::Ok(())
        };
        let mut copied = 0;
        for attribute in &self.written {
            let (name, written) = (&tag[attribute.name.clone()], &tag[attribute.value.clone()]);
            let (mut value, mut is_changed) = (Cow::Borrowed(written), false);
            if attribute.flags & flag::ESCAPED != 0 {
                is_changed = !reference::are_builtin(written);
                value = dtd::expand_attribute(
                    written,
                    self.recorder.state.dtd.as_deref(),
                    &mut self.rules,
                )
                .map_err(|fault| Fault::at(attribute.value.start + fault.offset)(fault.error))?
                .into();
            }
            if let Some(collapsed) = list.and_then(|list| list.get(name)?.kind.collapse(&value)) {
                self.check_standalone(list, name)?;
                (value, is_changed) = (collapsed.into(), true);
            }
            if is_changed {
                let before = &tag[copied..attribute.value.start - 1];
                add(&[before], &value, &mut rewritten, &self.rules)?;
                copied = attribute.value.end + 1;
            }
        }
        if let Some(list) = list.filter(|list| list.defaults().len() > 0) {
            let present: HashSet<&str> = self
                .written
                .iter()
                .map(|attribute| &tag[attribute.name.clone()])
                .collect();
            let written_end =
                (self.written.last()).map_or(element.len(), |last| last.value.end) + 1;
            for (name, value) in list.defaults().filter(|(name, _)| !present.contains(name)) {
                self.check_standalone(Some(list), name)?;
                self.rules.expand(name.len() + value.len())?;
                let before = tag.get(copied..written_end).unwrap_or_default();
                add(
                    &[before, " ", name, "="],
                    value,
                    &mut rewritten,
                    &self.rules,
                )?;
                copied = tag.len() - if tag.ends_with("/>") { 2 } else { 1 };
            }
        }
        Ok((copied > 0).then(|| rewritten + &tag[copied..]))
    }

    /// A standalone document may not leave it to an outside declaration to change an attribute.
    fn check_standalone(&self, list: Option<&AttributeList>, name: &str) -> Result<()> {
        let is_outside = || {
            list.and_then(|list| list.get(name))
                .is_some_and(|it| it.is_external)
        };
        if !(self.recorder.state.is_standalone && is_outside()) {
            return Ok(());
        }
        self.rules.breach(
            "Standalone Document Declaration",
            format_args!("a declaration outside the document sets or changes the attribute {name}"),
        )
    }

    /// Resolves the names of a tag whose attributes have been listed, and records it.
    fn open(
        &mut self,
        tag: &str,
        name: &str,
        span: Span,
        list: Option<&AttributeList>,
    ) -> Result<(), Fault> {
        let (prefix, _) = names::split_qualified(name)?;
        let mut flags = if self.declare_namespaces(tag)? {
            flag::DECLARES
        } else {
            0
        };
        let namespaces = &self.recorder.state.namespaces;
        let find = |prefix: &str| {
            namespaces.find(prefix).ok_or_else(|| {
                malformed(format!(
                    "the prefix {prefix} is not declared; it needs xmlns:{prefix}=\"…\" \
                     (--lenient gives it a namespace of its own)"
                ))
            })
        };
        let mut binding = self.recorder.default_binding;
        if !prefix.is_empty() {
            flags |= flag::PREFIXED;
            binding = self.recorder.binding_id(find(prefix)?);
        }
        for attribute in &mut self.written {
            if attribute.local > attribute.name.start && !attribute.declares {
                let prefix = &tag[attribute.name.start..attribute.local - 1];
                attribute.declaration = find(prefix).map_err(Fault::at(attribute.name.start))?;
            }
        }
        self.check_duplicates(tag)?;

        self.recorder
            .push(Kind::Open, span, flags, name.len())
            .binding = binding;
        for attribute in self.written.iter().filter(|attribute| !attribute.declares) {
            let declared = list.and_then(|list| list.get(&tag[attribute.name.clone()]));
            let identity = declared.map_or(0, |declared| declared.kind.identity_flag());
            let binding = match attribute.declaration {
                0 => NO_NAMESPACE,
                declaration => self.recorder.binding_id(declaration),
            };
            self.recorder.tape.attributes.push(AttributeSpan {
                local: span.start + attribute.local as u32,
                name_end: span.start + attribute.name.end as u32,
                value: span.start + attribute.value.start as u32,
                value_end: span.start + attribute.value.end as u32,
                binding,
                prefix_length: 0,
                flags: attribute.flags | identity,
            });
        }
        self.recorder.descend();
        self.recorder.state.phase = Phase::Content;
        if tag.ends_with("/>") {
            self.close(span.after());
        }
        Ok(())
    }

    /// Brings the tag's declarations into scope, and says whether there were any.
    fn declare_namespaces(&mut self, tag: &str) -> Result<bool, Fault> {
        let mut declared = 0;
        for attribute in self.written.iter().filter(|attribute| attribute.declares) {
            let has_prefix = attribute.local > attribute.name.start;
            let prefix = if has_prefix {
                &tag[attribute.local..attribute.name.end]
            } else {
                ""
            };
            let mut namespace = Cow::Borrowed(&tag[attribute.value.clone()]);
            if attribute.flags & flag::ESCAPED != 0 {
                namespace = reference::attribute_value(&namespace).into();
            }
            let fault = match (prefix, &*namespace) {
                ("xml", XML_NAMESPACE) => continue,
                ("xml", _) | (_, XML_NAMESPACE) => {
                    "the prefix xml and its namespace may be bound only to each other"
                }
                ("xmlns", _) | (_, XMLNS_NAMESPACE) => {
                    "the prefix xmlns and its namespace may not be declared"
                }
                (_, "") if has_prefix => "a prefix may not be bound to an empty namespace",
                _ => {
                    if declared == 0 {
                        self.recorder.state.namespaces.enter();
                    }
                    self.recorder.state.namespaces.declare(prefix, &*namespace);
                    declared += 1;
                    continue;
                }
            };
            let written = &tag[attribute.name.start..=attribute.value.end];
            return Err(Fault::at(attribute.name.start)(
                malformed(fault).with_value(written),
            ));
        }
        if declared > 0 {
            self.recorder.change_scope(declared);
        }
        Ok(declared > 0)
    }

    /// Refuses two attributes with one expanded name.
    fn check_duplicates(&self, tag: &str) -> Result<(), Fault> {
        /// Up to this many, comparing all pairs beats sorting.
        const FEW: usize = 12;
        let stack = &self.recorder.state.namespaces.stack;
        let key = |attribute: &WrittenAttribute| {
            let start = if attribute.declares {
                attribute.name.start
            } else {
                attribute.local
            };
            let declaration = &stack[attribute.declaration];
            (
                &tag.as_bytes()[start..attribute.name.end],
                declaration.fingerprint,
                &*declaration.namespace,
            )
        };
        let written = &self.written;
        let repeated = if written.len() <= FEW {
            (1..written.len())
                .find(|&at| {
                    written[..at]
                        .iter()
                        .any(|earlier| key(earlier) == key(&written[at]))
                })
                .map(|at| &written[at])
        } else {
            let mut sorted: Vec<_> = written.iter().collect();
            sorted.sort_by_key(|attribute| key(attribute));
            sorted
                .windows(2)
                .find(|pair| key(pair[0]) == key(pair[1]))
                .map(|pair| pair[1])
        };
        match repeated {
            Some(attribute) => {
                let error =
                    malformed("duplicate attribute").with_value(&tag[attribute.name.clone()]);
                Err(Fault::at(attribute.name.start)(error))
            }
            None => Ok(()),
        }
    }

    pub(super) fn end_tag(&mut self, source: Source, tag: &str) -> Result<()> {
        let name = names::leading_name(&tag[2..]);
        if name.is_empty() || tag[2 + name.len()..].trim_ascii_start() != ">" {
            return Err(malformed("an end tag must be </, a name and >").with_value(excerpt(tag)));
        }
        if self
            .frames
            .last()
            .is_some_and(|frame| frame.depth == self.recorder.depth)
        {
            return Err(malformed(format!(
                "</{name}> ends an element that did not start in this entity"
            )));
        }
        match self.recorder.open_name(source.window) {
            Some(open) if open == name => {}
            open => return Err(mismatch(name, open)),
        }
        let span = self.span(source, tag);
        self.close(span);
        Ok(())
    }
}

fn mismatch(name: &str, open: Option<&str>) -> Error {
    malformed(match open {
        Some(open) => format!("mismatched end tag: expected </{open}>, found </{name}>"),
        None => format!("the end tag </{name}> has no start tag"),
    })
}
