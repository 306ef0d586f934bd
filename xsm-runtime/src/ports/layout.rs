//! Markup that is not plain XML: indented, HTML, text alone, or with other characters.
//!
//! The writer always makes plain XML. This filter scans it again, each item inside a wrapper
//! element, and writes it anew. It indents as it reads, so an element's children are indented
//! until the first text that is not blank.

use std::mem;

use super::json::indent;
use super::{Method, Serialization, escape, html};
use crate::scan::{Attribute, Kind, Limit, Options, Scanner, Tape};
use crate::value::{QName, Text, is_space};
use crate::xml::{RAW_TARGET, RAW_TEXT, XML_NAMESPACE};
use crate::{Error, Result};

/// Longer runs of blanks are text to keep, and not old indentation to replace.
const LONGEST_INDENTATION: usize = 4096;

/// The depth on the tape of the element that wraps an item.
const WRAPPER_DEPTH: u32 = 1;

pub(super) struct Layout {
    scanner: Option<Box<Scanner>>,
    is_in_item: bool,
    printer: Printer,
}

impl Layout {
    /// A filter, if these options need one.
    pub fn new(options: &Serialization) -> Option<Self> {
        let is_needed = options.method != Method::Xml
            || options.has_raw_text
            || options.indent
            || options.changes_characters()
            || options.needs_one_root()
            || !options.cdata_elements.is_empty();
        is_needed.then(|| Self {
            scanner: None,
            is_in_item: false,
            printer: Printer::new(options.clone()),
        })
    }

    pub fn fork(&self) -> Option<Self> {
        let scanner = match &self.scanner {
            Some(scanner) => Some(Box::new(scanner.fork()?)),
            None => None,
        };
        Some(Self {
            scanner,
            is_in_item: self.is_in_item,
            printer: self.printer.clone(),
        })
    }

    /// Whether a fork has come back to this state.
    pub fn is_matched_by(&self, fork: &Self) -> bool {
        let scans_alike = match (&self.scanner, &fork.scanner) {
            (Some(own), Some(forked)) => own.is_matched_by(forked),
            (own, forked) => own.is_none() && forked.is_none(),
        };
        let flags = |it: &Printer| (it.is_tag_open, it.has_root, it.dropped);
        let (own, forked) = (&self.printer, &fork.printer);
        scans_alike
            && self.is_in_item == fork.is_in_item
            && flags(own) == flags(forked)
            && (&own.frame, &own.outer_frames, &own.text)
                == (&forked.frame, &forked.outer_frames, &forked.text)
    }

    /// Takes more of an item's XML.
    pub fn feed(&mut self, xml: &[u8], is_end: bool, out: &mut Vec<u8>) -> Result<()> {
        let scanner = self.scanner.get_or_insert_with(|| {
            let unlimited = |options: Options, &limit| options.limit(limit, u64::MAX);
            let mut options = Limit::ALL
                .iter()
                .fold(Options::new().fragment(true), unlimited);
            options.allows_raw_text = true;
            Box::new(Scanner::new(&options))
        });
        let start = if mem::replace(&mut self.is_in_item, !is_end) {
            ""
        } else {
            "<item>"
        };
        let end = if is_end { "</item>" } else { "" };
        let written = out.len();
        for part in [start.as_bytes(), xml, end.as_bytes()] {
            scanner.feed(part, |tape| {
                (0..tape.pause()).try_for_each(|at| self.printer.token(tape, at, out))
            })?;
        }
        match &self.printer.options {
            Serialization {
                encoding: Some(name),
                transcodes: true,
                ..
            } => transcode(name, written, out),
            _ => Ok(()),
        }
    }

    /// Has the next item start a new document.
    pub fn end_document(&mut self) {
        self.printer.frame = Frame::outermost(&self.printer.options);
        self.printer.has_root = false;
    }
}

/// An open element.
#[derive(Clone, Default, PartialEq)]
struct Frame {
    name: Text,
    role: html::Treatment,
    is_html: bool,
    is_cdata: bool,
    indents: bool,
    has_children: bool,
}

impl Frame {
    fn outermost(options: &Serialization) -> Self {
        Self {
            indents: options.indent && options.method != Method::Text,
            ..Self::default()
        }
    }
}

#[derive(Clone)]
struct Printer {
    options: Serialization,
    frame: Frame,
    outer_frames: Vec<Frame>,
    /// Whether the last start tag still lacks its `>`.
    is_tag_open: bool,
    has_root: bool,
    /// Text that is held back: blanks that may be indentation, or a node that is needed whole.
    text: String,
    /// The depth of an element that is left out.
    dropped: Option<u32>,
}

impl Printer {
    fn new(options: Serialization) -> Self {
        Self {
            frame: Frame::outermost(&options),
            options,
            outer_frames: Vec::new(),
            is_tag_open: false,
            has_root: false,
            text: String::new(),
            dropped: None,
        }
    }

    fn token(&mut self, tape: &Tape, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let (kind, depth) = (tape.kind(at), tape.depth(at));
        match kind {
            _ if self.dropped.is_some() => {
                self.dropped = self.dropped.filter(|&dropped| depth > dropped)
            }
            Kind::Text => self.more_text(tape, at, out)?,
            _ if depth <= WRAPPER_DEPTH => self.write_text(out)?,
            Kind::Instruction if tape.qualified_name(at) == RAW_TARGET => {
                self.raw_text(&tape.text(at), out)?
            }
            _ if self.options.method == Method::Text => {}
            Kind::Open => self.open(tape, at, out)?,
            Kind::Close => self.close(out)?,
            _ => self.leaf(tape, at, out)?,
        }
        Ok(())
    }

    fn close_tag(&mut self, out: &mut Vec<u8>) {
        out.extend(mem::take(&mut self.is_tag_open).then_some(b'>'));
    }

    fn more_text(&mut self, tape: &Tape, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let held = self.text.len();
        tape.append_text(at, &mut self.text);
        self.frame.indents &=
            self.text.len() <= LONGEST_INDENTATION && self.text[held..].chars().all(is_space);
        let is_needed_whole =
            self.frame.is_cdata || self.is_raw() || self.options.normalize.is_some();
        if self.frame.indents || is_needed_whole {
            Ok(())
        } else {
            self.write_text(out)
        }
    }

    /// Takes the content of what [`write_raw_instruction`] wrote.
    fn raw_text(&mut self, content: &str, out: &mut Vec<u8>) -> Result<()> {
        self.frame.indents = false;
        self.write_text(out)?;
        self.close_tag(out);
        let text = quick_xml::escape::unescape(&content[1..]).unwrap_or_default();
        let write = |out: &mut Vec<u8>, run: &[u8]| out.extend_from_slice(run);
        with_references(
            &text,
            |character| self.is_unencodable(character),
            write,
            out,
        );
        Ok(())
    }

    fn is_raw(&self) -> bool {
        self.frame.role == html::Treatment::Raw && self.options.method == Method::Html
    }

    fn write_text(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        self.close_tag(out);
        if self.outer_frames.is_empty() && self.options.needs_one_root() {
            return Err(not_one_root());
        }
        if self.options.method == Method::Text {
            let start = out.len();
            self.options.write_mapped(&self.text, out, |run, out| {
                out.extend_from_slice(run.as_bytes())
            });
            self.check_encodable(&out[start..])?;
        } else if self.is_raw() {
            self.check_encodable(self.text.as_bytes())?;
            html::raw_text(&self.text, &self.frame.name, out);
        } else if self.frame.is_cdata {
            self.cdata(out);
        } else {
            self.characters(&self.text, escape::text, out);
        }
        self.text.clear();
        Ok(())
    }

    /// Writes text where character references are allowed.
    fn characters(&self, text: &str, escape: fn(&mut Vec<u8>, &[u8]), out: &mut Vec<u8>) {
        if !self.options.changes_characters() {
            return escape(out, text.as_bytes());
        }
        self.options.write_mapped(text, out, |run, out| {
            with_references(run, |character| self.is_unencodable(character), escape, out);
        });
    }

    fn cdata(&self, out: &mut Vec<u8>) {
        let text = self
            .options
            .normalize
            .map_or_else(|| self.text.clone(), |normalize| normalize(&self.text));
        let section = |out: &mut Vec<u8>, run: &[u8]| {
            let content = String::from_utf8_lossy(run).replace("]]>", "]]]]><![CDATA[>");
            escape::append(out, format_args!("<![CDATA[{content}]]>"));
        };
        with_references(
            &text,
            |character| character == '\r' || self.is_unencodable(character),
            section,
            out,
        );
    }

    fn is_unencodable(&self, character: char) -> bool {
        self.options.encoding.is_some() && !character.is_ascii()
    }

    /// Checks text that stands where character references are not allowed.
    fn check_encodable(&self, text: &[u8]) -> Result<()> {
        if self.options.encoding.is_none() || self.options.transcodes || text.is_ascii() {
            return Ok(());
        }
        let message = "only ASCII can be written here in an encoding other than UTF-8";
        Err(Error::dynamic("SERE0008", message).with_value(String::from_utf8_lossy(text)))
    }

    /// Writes what comes before an element, comment or instruction.
    fn start_child(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.frame.indents {
            self.text.clear();
        }
        self.write_text(out)?;
        self.close_tag(out);
        let is_first =
            !mem::replace(&mut self.frame.has_children, true) && self.outer_frames.is_empty();
        if self.frame.indents && !is_first {
            indent(self.outer_frames.len(), out);
        }
        Ok(())
    }

    fn leaf(&mut self, tape: &Tape, at: usize, out: &mut Vec<u8>) -> Result<()> {
        self.start_child(out)?;
        let start = out.len();
        if self.options.method == Method::Html {
            html::leaf(tape, at, out)?;
        } else {
            tape.raw(at..at + 1, |markup| out.extend_from_slice(markup));
        }
        self.check_encodable(&out[start..])
    }

    fn open(&mut self, tape: &Tape, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let (namespace, local) = (tape.namespace(at), tape.split_name(at).1);
        let is_html = html::is_html(&self.options, namespace);
        let role = if is_html {
            html::Treatment::of(local)
        } else {
            html::Treatment::default()
        };
        let adds_content_type = !self.options.omits_content_type;
        if adds_content_type
            && self.frame.role == html::Treatment::Head
            && is_html
            && html::is_content_type(tape, at)
        {
            self.dropped = Some(tape.depth(at));
            return Ok(());
        }
        self.frame.indents &= !(is_html && html::is_inline(local));
        self.start_child(out)?;
        let name = Text::new(str::from_utf8(tape.name(at)).unwrap_or_default());
        if self.outer_frames.is_empty() {
            self.doctype(&name, is_html, out)?;
        }
        self.start_tag(tape, at, is_html, out)?;
        let is_in = |names: &[QName]| {
            names
                .iter()
                .any(|name| name.local == local && name.namespace == namespace)
        };
        let preserves = tape
            .attribute(at, XML_NAMESPACE, "space")
            .is_some_and(|value| value == "preserve");
        let frame = Frame {
            name,
            role,
            is_html,
            is_cdata: is_in(&self.options.cdata_elements)
                && !(is_html && self.options.method == Method::Html),
            indents: self.frame.indents
                && !preserves
                && !matches!(role, html::Treatment::Raw | html::Treatment::Formatted)
                && !is_in(&self.options.unindented_elements),
            has_children: false,
        };
        self.outer_frames.push(mem::replace(&mut self.frame, frame));
        if adds_content_type && role == html::Treatment::Head {
            self.start_child(out)?;
            html::content_type(&self.options, tape.split_name(at).0, out);
        }
        Ok(())
    }

    fn doctype(&mut self, root: &str, is_html: bool, out: &mut Vec<u8>) -> Result<()> {
        if mem::replace(&mut self.has_root, true) {
            return if self.options.needs_one_root() {
                Err(not_one_root())
            } else {
                Ok(())
            };
        }
        let is_html_method = self.options.method == Method::Html;
        let quoted = |id: &String| {
            if id.contains('"') {
                format!(" '{id}'")
            } else {
                format!(" \"{id}\"")
            }
        };
        let system = self.options.doctype_system.as_ref().map(quoted);
        let identifiers = match (self.options.doctype_public.as_ref().map(quoted), system) {
            (Some(public), Some(system)) => format!(" PUBLIC{public}{system}"),
            (Some(public), None) if is_html_method => format!(" PUBLIC{public}"),
            (None, Some(system)) => format!(" SYSTEM{system}"),
            _ if is_html
                && html::is_version_5(&self.options)
                && root.eq_ignore_ascii_case("html") =>
            {
                String::new()
            }
            _ => return Ok(()),
        };
        let root = if is_html_method { "html" } else { root };
        escape::append(out, format_args!("<!DOCTYPE {root}{identifiers}>\n"));
        Ok(())
    }

    fn start_tag(
        &mut self,
        tape: &Tape,
        at: usize,
        is_html: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.check_encodable(tape.name(at))?;
        out.push(b'<');
        out.extend_from_slice(tape.name(at));
        for (prefix, uri) in tape.declared_namespaces(at) {
            let colon = if prefix.is_empty() { "" } else { ":" };
            self.check_encodable(prefix.as_bytes())?;
            escape::append(out, format_args!(" xmlns{colon}{prefix}=\""));
            with_references(
                uri,
                |character| self.is_unencodable(character),
                escape::attribute,
                out,
            );
            out.push(b'"');
        }
        self.is_tag_open = true;
        tape.attributes(at)
            .try_for_each(|attribute| self.attribute(&attribute, is_html, out))
    }

    fn attribute(&self, attribute: &Attribute, is_html: bool, out: &mut Vec<u8>) -> Result<()> {
        let Attribute {
            prefix,
            local,
            value,
            ..
        } = attribute;
        self.check_encodable(local.as_bytes())?;
        let colon = if prefix.is_empty() { "" } else { ":" };
        append_all(&[" ", prefix, colon, local], out);
        let is_html = is_html && prefix.is_empty();
        let is_html_syntax = is_html && self.options.method == Method::Html;
        if is_html_syntax && html::is_set_flag(local, value) {
            return Ok(());
        }
        out.extend_from_slice(b"=\"");
        let escape = if is_html_syntax {
            html::attribute
        } else {
            escape::attribute
        };
        if is_html && !self.options.keeps_uri_attributes && html::holds_uri(local) {
            escape(out, &html::percent_encoded(value));
        } else {
            self.characters(value, escape, out);
        }
        out.push(b'"');
        Ok(())
    }

    fn close(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.frame.indents && self.frame.has_children {
            self.text.clear();
            indent(self.outer_frames.len().saturating_sub(1), out);
        }
        self.write_text(out)?;
        let frame = mem::replace(&mut self.frame, self.outer_frames.pop().unwrap_or_default());
        let is_void = frame.role == html::Treatment::Void;
        if is_void && self.options.method == Method::Html {
            self.close_tag(out);
        } else if self.is_tag_open && (is_void || !frame.is_html) {
            self.is_tag_open = false;
            out.extend_from_slice(if is_void { b" />" } else { b"/>" });
        } else {
            self.close_tag(out);
            append_all(&["</", &frame.name, ">"], out);
        }
        Ok(())
    }
}

#[inline]
fn append_all(parts: &[&str], out: &mut Vec<u8>) {
    parts
        .iter()
        .for_each(|it| out.extend_from_slice(it.as_bytes()));
}

/// Writes text for a layout that is not to escape it. A mark keeps any blanks at its start.
pub(super) fn write_raw_instruction(text: &str, out: &mut Vec<u8>) {
    let escaped = quick_xml::escape::partial_escape(text).replace('\r', "&#13;");
    escape::append(out, format_args!("{RAW_TEXT}.{escaped}?>"));
}

/// Converts the bytes from `start` on, in which only what could not be a reference is beyond ASCII.
fn transcode(encoding: &str, start: usize, out: &mut Vec<u8>) -> Result<()> {
    if out[start..].is_ascii() {
        return Ok(());
    }
    for character in String::from_utf8_lossy(&out.split_off(start)).chars() {
        let refusal = || {
            Error::dynamic(
                "SERE0008",
                format!("{encoding} cannot hold this character here"),
            )
            .with_value(character.to_string())
        };
        out.push(byte_for(character, encoding).ok_or_else(refusal)?);
    }
    Ok(())
}

fn byte_for(character: char, encoding: &str) -> Option<u8> {
    if character.is_ascii() || encoding.eq_ignore_ascii_case("iso-8859-1") {
        return character.try_into().ok();
    }
    // The library takes some labels for wider encodings, as browsers do.
    #[cfg(feature = "encodings")]
    if let Some(known) = encoding_rs::Encoding::for_label(encoding.as_bytes())
        && known.name().eq_ignore_ascii_case(encoding)
        && let [byte] = *known.encode(character.encode_utf8(&mut [0; 4])).0
    {
        return Some(byte);
    }
    None
}

/// Writes some characters as references, and has `write` write the runs between.
fn with_references(
    text: &str,
    needs_reference: impl Fn(char) -> bool,
    write: fn(&mut Vec<u8>, &[u8]),
    out: &mut Vec<u8>,
) {
    for part in text.split_inclusive(&needs_reference) {
        let run = part.strip_suffix(&needs_reference).unwrap_or(part);
        if !run.is_empty() {
            write(out, run.as_bytes());
        }
        part[run.len()..]
            .chars()
            .for_each(|character| escape::reference(out, character.into()));
    }
}

fn not_one_root() -> Error {
    Error::dynamic(
        "SEPM0004",
        "doctype-system and standalone need a result with one root element and no text",
    )
}
