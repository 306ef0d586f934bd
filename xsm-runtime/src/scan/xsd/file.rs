//! The tags of one schema document.

use smol_str::SmolStr;

use super::simple::{is_blank, trimmed};
use crate::Result;
use crate::scan::{Kind, Options, Scanner, Tape, Tier};
use crate::xml::{XML_NAMESPACE, XSD_NAMESPACE};

/// The namespace of the attributes that say for which versions of XSD a tag is meant.
const VERSIONING_NAMESPACE: &str = "http://www.w3.org/2007/XMLSchema-versioning";

/// An element in the XSD namespace.
#[derive(Debug)]
pub(super) struct Tag {
    pub name: SmolStr,
    /// Those in no namespace, and `xml:lang`.
    pub attributes: Vec<(SmolStr, SmolStr)>,
    pub children: Vec<usize>,
    pub line: u64,
    pub column: u64,
    /// The innermost namespace declaration in scope.
    binding: Option<usize>,
}

impl Tag {
    /// The value of an attribute, with any blanks around it.
    pub fn raw(&self, attribute: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| name == attribute);
        found.map(|(_, value)| &**value)
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.raw(attribute).map(trimmed)
    }
}

#[derive(Debug)]
struct Binding {
    prefix: SmolStr,
    namespace: SmolStr,
    outer: Option<usize>,
}

/// One schema document.
#[derive(Debug, Default)]
pub struct File {
    /// What messages call it.
    pub name: String,
    /// Its root element, without documentation. The lines keep their numbers.
    pub markup: String,
    /// The [`key`](Reference::key) of each reference that was found, and the index of that file.
    pub links: Vec<(String, usize)>,
    /// The root comes first.
    pub(super) tags: Vec<Tag>,
    /// The first tag that holds what no schema may, and what that is.
    pub(super) stray: Option<(usize, String)>,
    /// Whether its root says that it is for XSD 1.1.
    pub(super) is_for_later_version: bool,
    bindings: Vec<Binding>,
}

/// An `include`, `import` or `redefine`.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// Its `schemaLocation`.
    pub address: Option<&'a str>,
    /// For an import, its namespace, which is empty for none.
    pub namespace: Option<&'a str>,
    /// Its line and column.
    pub place: (u64, u64),
}

impl<'a> Reference<'a> {
    pub(super) fn of(tag: &'a Tag) -> Option<Self> {
        let namespace = match &*tag.name {
            "import" => Some(tag.get("namespace").unwrap_or_default()),
            "include" | "redefine" | "override" => None,
            _ => return None,
        };
        Some(Self {
            address: tag.get("schemaLocation"),
            namespace,
            place: (tag.line, tag.column),
        })
    }

    /// What tells it from the others in its file.
    #[must_use]
    pub fn key(&self) -> &'a str {
        self.address.or(self.namespace).unwrap_or_default()
    }
}

impl File {
    /// Reads a document. Gives `None` if it is XML but no schema.
    ///
    /// # Errors
    /// If it is not well-formed.
    pub fn parse(name: String, bytes: &[u8], tier: Tier) -> Result<Option<Self>> {
        let mut parser = Parser::default();
        parser.file.name = name;
        let mut scanner = Scanner::new(&Options::new()).tier(tier);
        let mut read = |tape: &Tape| {
            parser.read(tape);
            Ok(())
        };
        scanner.feed(bytes, &mut read)?;
        scanner.finish(&mut read)?;
        let mut file = parser.file;
        file.markup = String::from_utf8_lossy(&parser.markup).into_owned();
        let is_schema = file.tags.first().is_some_and(|root| root.name == "schema");
        Ok(is_schema.then_some(file))
    }

    /// Its `targetNamespace`, which is empty for none.
    #[must_use]
    pub fn namespace(&self) -> &str {
        self.tags[0].get("targetNamespace").unwrap_or_default()
    }

    /// The other documents that it asks for.
    pub fn references(&self) -> impl Iterator<Item = Reference<'_>> {
        let top_level = self.tags[0].children.iter();
        top_level.filter_map(|&child| Reference::of(&self.tags[child]))
    }

    /// What a prefix means at a tag.
    pub(super) fn resolve(&self, tag: &Tag, prefix: &str) -> Option<&str> {
        let binding = |index: Option<usize>| index.map(|index| &self.bindings[index]);
        let mut in_scope = std::iter::successors(binding(tag.binding), |it| binding(it.outer));
        match (in_scope.find(|it| it.prefix == prefix), prefix) {
            (Some(binding), _) => Some(&binding.namespace),
            (None, "") => Some(""),
            (None, "xml") => Some(XML_NAMESPACE),
            (None, _) => None,
        }
    }
}

#[derive(Default)]
struct Parser {
    file: File,
    markup: Vec<u8>,
    /// The line that the markup has come to, from 0.
    line: u64,
    open: Vec<usize>,
    /// The depth of the element whose content is being passed over.
    skipped: Option<u32>,
}

impl Parser {
    fn read(&mut self, tape: &Tape) {
        let mut place_of = tape.places();
        let mut at = 0;
        while at < tape.pause() {
            let (kind, depth) = (tape.kind(at), tape.depth(at));
            let mut next = at + 1;
            match kind {
                _ if self.skipped.is_some_and(|skipped| depth > skipped) => {}
                Kind::Open => {
                    let place = place_of(at);
                    while self.line + 1 < place.line {
                        self.markup.push(b'\n');
                        self.line += 1;
                    }
                    self.copy(tape, at);
                    if !self.open(tape, at, (place.line, place.column)) {
                        (self.skipped, next) = (Some(depth), tape.close_of(at));
                    }
                }
                Kind::Close => {
                    self.copy(tape, at);
                    if self.skipped.take().is_none() {
                        self.open.pop();
                    }
                }
                Kind::Text if !is_blank(tape.text(at).as_bytes()) => {
                    self.copy(tape, at);
                    self.note_stray(|| "text".to_owned());
                }
                _ => {}
            }
            at = next;
        }
    }

    fn copy(&mut self, tape: &Tape, at: usize) {
        tape.raw(at..at + 1, |bytes| {
            self.markup.extend_from_slice(bytes);
            self.line += memchr::memchr_iter(b'\n', bytes).count() as u64;
        });
    }

    fn note_stray(&mut self, what: impl FnOnce() -> String) {
        if let (None, Some(&holder)) = (&self.file.stray, self.open.last()) {
            self.file.stray = Some((holder, what()));
        }
    }

    /// Says whether the element's content is part of the schema.
    fn open(&mut self, tape: &Tape, at: usize, (line, column): (u64, u64)) -> bool {
        if tape.namespace(at) != XSD_NAMESPACE {
            self.note_stray(|| format!("<{}> of another namespace", tape.qualified_name(at)));
            return false;
        }
        let parent = self.open.last().copied();
        let mut tag = Tag {
            name: tape.split_name(at).1.into(),
            attributes: Vec::new(),
            children: Vec::new(),
            line,
            column,
            binding: parent.and_then(|parent| self.file.tags[parent].binding),
        };
        let mut is_for_other_version = false;
        for attribute in tape.attributes(at) {
            let version = || trimmed(&attribute.value).parse().unwrap_or(f64::NAN);
            let name = match (attribute.namespace, attribute.local) {
                ("", local) => local.into(),
                (XML_NAMESPACE, "lang") => "xml:lang".into(),
                (XSD_NAMESPACE, local) => format!("{}:{local}", attribute.prefix).into(),
                (namespace, local) => {
                    is_for_other_version |= namespace == VERSIONING_NAMESPACE
                        && (local == "minVersion" && version() > 1.0
                            || local == "maxVersion" && version() <= 1.0 && parent.is_some());
                    continue;
                }
            };
            tag.attributes.push((name, (&*attribute.value).into()));
        }
        let index = self.file.tags.len();
        match parent {
            Some(_) if is_for_other_version => return false,
            Some(parent) => self.file.tags[parent].children.push(index),
            None => self.file.is_for_later_version = is_for_other_version,
        }
        for (prefix, namespace) in tape.declared_namespaces(at) {
            self.file.bindings.push(Binding {
                prefix: prefix.into(),
                namespace: namespace.into(),
                outer: tag.binding.replace(self.file.bindings.len()),
            });
        }
        let is_entered = !matches!(&*tag.name, "documentation" | "appinfo");
        self.file.tags.push(tag);
        self.open.extend(is_entered.then_some(index));
        is_entered
    }
}
