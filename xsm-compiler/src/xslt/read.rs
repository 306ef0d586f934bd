//! A file to a tree.
//!
//! Messages quote a text that is put together again from the tokens, each on its own line and column.
//! So spans are right in any encoding, and what an entity stands for can be shown.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xsm_runtime::Place;
use xsm_runtime::scan::{Kind, Limit, Options, Scanner, Tape, file_uri};
use xsm_runtime::value::QName;

use super::{Attribute, Child, Element, Loader, Result, Settings};
use crate::{ModuleFile, QueryError, Span};

const DEEPEST: u64 = 1000;
const LARGEST_FILE: u64 = 1 << 28;

struct Reader {
    text: String,
    /// That of the text among all files.
    offset: u32,
    /// Where the text ends.
    place: (u64, u64),
    /// The first stands for the document.
    open: Vec<Element>,
}

impl Reader {
    fn span(&self, start: usize, end: usize) -> Span {
        Span {
            start: self.offset.saturating_add(start as u32),
            end: self.offset.saturating_add(end as u32),
        }
    }

    fn pad_to(&mut self, place: &Place) {
        let (line, column) = &mut self.place;
        while *line < place.line {
            self.text.push('\n');
            (*line, *column) = (*line + 1, 1);
        }
        while *line == place.line && *column < place.column {
            self.text.push(' ');
            *column += 1;
        }
    }

    fn read(&mut self, tape: &Tape) {
        let mut place_of = tape.places();
        for at in 0..tape.pause() {
            self.pad_to(&place_of(at));
            let start = self.text.len();
            tape.raw(at..at + 1, |markup| {
                self.text.push_str(&String::from_utf8_lossy(markup))
            });
            for character in self.text[start..].chars() {
                self.place = if character == '\n' {
                    (self.place.0 + 1, 1)
                } else {
                    (self.place.0, self.place.1 + 1)
                };
            }
            match tape.kind(at) {
                Kind::Open => self.open(tape, at, start),
                Kind::Close => {
                    let closed = self.open.pop().map(Child::Element);
                    self.open
                        .last_mut()
                        .into_iter()
                        .zip(closed)
                        .for_each(|(it, closed)| it.children.push(closed));
                }
                Kind::Text => self.add_text(&tape.text(at), start),
                _ => {}
            }
        }
    }

    fn add_text(&mut self, more: &str, start: usize) {
        let added = self.span(start, self.text.len());
        let Some(Element { children, .. }) = self.open.last_mut() else {
            return;
        };
        match children.last_mut() {
            Some(Child::Text(text, span)) => {
                text.push_str(more);
                span.end = added.end;
            }
            _ => children.push(Child::Text(more.to_owned(), added)),
        }
    }

    fn open(&mut self, tape: &Tape, at: usize, start: usize) {
        let mut settings = self
            .open
            .last()
            .map(|it| it.settings.clone())
            .unwrap_or_default();
        for (prefix, uri) in tape.declared_namespaces(at).filter(|it| it.0 != "xml") {
            let namespaces = Arc::make_mut(&mut Arc::make_mut(&mut settings).namespaces);
            namespaces.retain(|it| it.0 != prefix);
            namespaces.extend((!uri.is_empty()).then(|| (prefix.to_owned(), uri.to_owned())));
        }
        let (prefix, local) = tape.split_name(at);
        let span = self.span(start + 1, start + 1 + tape.name(at).len());
        let mut written = self.value_spans(start);
        let attributes = tape.attributes(at).map(|it| Attribute {
            name: QName::new(it.namespace, it.prefix, it.local),
            value: it.value.into_owned(),
            span: written.next().unwrap_or(span),
        });
        let element = Element {
            name: QName::new(tape.namespace(at), prefix, local),
            attributes: attributes.collect(),
            children: Vec::new(),
            span,
            settings,
        };
        drop(written);
        self.open.push(element);
    }

    /// Where the value of each attribute is, in the tag that starts at `from` and ends the text.
    fn value_spans(&self, mut from: usize) -> impl Iterator<Item = Span> {
        let all = std::iter::from_fn(move || {
            let quote = from + self.text[from..].find(['"', '\''])?;
            let end = quote + 1 + self.text[quote + 1..].find(&self.text[quote..=quote])?;
            let name = self.text[from..quote]
                .split('=')
                .next()?
                .split_ascii_whitespace()
                .next_back()?;
            from = end + 1;
            Some((name, self.span(quote + 1, end)))
        });
        all.filter(|it| it.0 != "xmlns" && !it.0.starts_with("xmlns:"))
            .map(|it| it.1)
    }
}

impl Loader<'_> {
    /// `span` is where the file is asked for.
    pub(super) fn read_file(&mut self, path: &Path, span: Span) -> Result<Element> {
        let name = self.name_of(path);
        let read = || {
            let whole = path.canonicalize()?;
            match whole.metadata()? {
                // A pipe or a device might never end.
                it if !it.is_file() => Err(std::io::Error::other("it is not a plain file")),
                it if it.len() > LARGEST_FILE => {
                    Err(std::io::Error::other("it is past the limit of 256 MiB"))
                }
                _ => Ok((std::fs::read(&whole)?, whole)),
            }
        };
        let (bytes, whole) = read().map_err(|cause| {
            QueryError::new("XTSE0165", span, format!("cannot read {name}: {cause}"))
        })?;
        self.open.push(whole.clone());
        let mut options = Options::new().at(Some(&whole));
        if let Some(catalog) = &self.sheet.options.catalog {
            options = options.catalog(catalog.clone());
        }
        let base_uri = file_uri(&std::path::absolute(path).unwrap_or_else(|_| whole.clone()));
        // A DOCTYPE may name a remote DTD that nothing needs.
        let known = self.sheet.files.len();
        self.read(
            &bytes,
            &options.clone().load_dtd(true),
            (&name, &whole),
            Some(&base_uri),
        )
        .or_else(|error| {
            let failed = self.sheet.files.split_off(known);
            self.read(&bytes, &options, (&name, &whole), Some(&base_uri))
                .map_err(|_| {
                    self.sheet.files.splice(known.., failed);
                    error
                })
        })
    }

    pub(super) fn read_text(&mut self, text: &str, name: &str) -> Result<Element> {
        let base_uri = self.options.base_uri.clone();
        self.read(
            text.as_bytes(),
            &Options::new().decoded(),
            (name, &PathBuf::new()),
            base_uri.as_deref(),
        )
    }

    fn read(
        &mut self,
        bytes: &[u8],
        options: &Options,
        (name, path): (&str, &Path),
        base_uri: Option<&str>,
    ) -> Result<Element> {
        let settings = Settings {
            base_uri: base_uri.map(String::from),
            version: 3.0,
            ..Settings::default()
        };
        let mut reader = Reader {
            text: String::new(),
            offset: ModuleFile::next_offset(&self.sheet.files),
            place: (1, 1),
            open: vec![Element {
                settings: settings.into(),
                ..Element::default()
            }],
        };
        let mut scanner = Scanner::new(&options.clone().limit(Limit::Depth, DEEPEST));
        let mut each = |tape: &Tape| {
            reader.read(tape);
            Ok(())
        };
        let outcome = scanner
            .feed(bytes, &mut each)
            .and_then(|()| scanner.finish(&mut each));
        let outcome = outcome.map_err(|error| {
            (error.input_place().filter(|it| it.source.is_none()))
                .inspect(|place| reader.pad_to(place));
            let value = error
                .value()
                .map(|it| format!(": {it:?}"))
                .unwrap_or_default();
            let end = reader.span(reader.text.len(), reader.text.len());
            QueryError::new(
                "XTSE0165",
                end,
                format!(
                    "the stylesheet is not well-formed XML: {}{value}",
                    error.message()
                ),
            )
        });
        if reader
            .offset
            .checked_add(reader.text.len() as u32 + 1)
            .is_none()
        {
            return Err(QueryError::new(
                "XPDY0130",
                Span::default(),
                "the modules are past the limit of 2 GiB",
            ));
        }
        let file = ModuleFile::new(name.to_owned(), path.to_owned(), reader.text, reader.offset);
        self.sheet.files.push(file.into());
        outcome?;
        let mut children = reader
            .open
            .into_iter()
            .flat_map(|document| document.children);
        let root = children.find_map(|child| match child {
            Child::Element(root) => Some(root),
            Child::Text(..) => None,
        });
        Ok(root.unwrap_or_default())
    }
}
