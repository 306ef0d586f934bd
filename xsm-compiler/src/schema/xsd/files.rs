//! Reads the documents of an XSD: the main one, and all that it includes and imports.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use xsm_runtime::scan::validate::XsdFile;
use xsm_runtime::scan::{Kind, Options, Scanner, Tape, Tier, local_path};
use xsm_runtime::xml::XML_NAMESPACE;

use crate::QueryError;
use crate::schema::model::Name;
use crate::schema::{bad_schema, unreadable};

pub(super) const XSD_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema";

/// The attributes whose values are qualified names.
const REFERENCES: [&str; 4] = ["ref", "type", "base", "substitutionGroup"];

/// An index into [`Documents::tags`].
pub(super) type TagId = usize;

/// An element in the XSD namespace, outside any annotation.
pub(super) struct Tag {
    pub name: String,
    pub children: Vec<TagId>,
    pub document: usize,
    attributes: Vec<(String, String)>,
    /// The names in each of [`REFERENCES`]. A prefix that is not declared gives no namespace.
    references: Vec<(&'static str, Name)>,
    /// Its place among the tokens of its file.
    ordinal: u64,
}

impl Tag {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| name == attribute);
        found.map(|(_, value)| value.trim_ascii())
    }
}

pub(super) struct Document {
    pub path: PathBuf,
    pub root: TagId,
    /// Its target namespace, or else that of the document that includes it.
    pub namespace: String,
    pub file: XsdFile,
}

#[derive(Default)]
pub(super) struct Documents {
    pub documents: Vec<Document>,
    pub tags: Vec<Tag>,
    /// The namespaces that are imported with no file.
    pub unread: HashSet<String>,
    /// Each file by its true path and the namespace that it takes.
    known: HashMap<(PathBuf, String), usize>,
}

impl Documents {
    pub fn read(path: &Path) -> Result<Self, QueryError> {
        let mut all = Self::default();
        all.add(path, "")?;
        let mut next = 0;
        while let Some(document) = all.documents.get(next) {
            for tag in all.tags[document.root].children.clone() {
                all.follow(tag)?;
            }
            next += 1;
        }
        Ok(all)
    }

    /// Reads the file that this tag names, if it names one.
    fn follow(&mut self, id: TagId) -> Result<(), QueryError> {
        let tag = &self.tags[id];
        let document = &self.documents[tag.document];
        let namespace = match &*tag.name {
            "import" => tag.get("namespace").unwrap_or_default(),
            "include" | "redefine" | "override" => &document.namespace,
            _ => return Ok(()),
        }
        .to_owned();
        let directory = document.path.parent().unwrap_or(Path::new(""));
        let address = tag.get("schemaLocation");
        match address.map(|address| (address, local_path(address, directory))) {
            Some((address, Ok(path))) if path.is_file() => {
                let (from, address) = (tag.document, address.to_owned());
                let to = self.add(&path, &namespace)?;
                self.documents[from].file.links.push((address, to));
                Ok(())
            }
            Some((address, path)) if namespace != XML_NAMESPACE => Err(self.error(
                id,
                &match path {
                    Ok(path) => format!("cannot find the file {}", path.display()),
                    Err(_) => format!(
                        "{address} is not a local file; save a copy of it beside this schema"
                    ),
                },
            )),
            _ => {
                self.unread.insert(namespace);
                Ok(())
            }
        }
    }

    /// Reads a file unless that has been done, and gives its index.
    fn add(&mut self, path: &Path, inherited: &str) -> Result<usize, QueryError> {
        let true_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(&index) = self.known.get(&(true_path.clone(), inherited.to_owned())) {
            return Ok(index);
        }
        let root = self.tags.len();
        let mut open = Vec::new();
        let mut markup = Vec::new();
        scan(path, |tape, at| {
            let kind = tape.kind(at);
            if kind == Kind::Open {
                if open.is_empty() {
                    // The prolog is left out, and the lines keep their numbers.
                    markup.resize(tape.place(at).line as usize - 1, b'\n');
                }
                open.push(self.add_tag(tape, at, open.last().copied()));
            }
            if !open.is_empty() {
                tape.raw(at..at + 1, |bytes| markup.extend_from_slice(bytes));
            }
            if kind == Kind::Close {
                open.pop();
            }
        })?;
        let Some(schema) = self.tags.get(root).filter(|tag| tag.name == "schema") else {
            return Err(bad_schema(format!(
                "{} is neither a DTD nor an XSD: its root is not `schema` in {XSD_NAMESPACE}",
                path.display()
            )));
        };
        let namespace = schema
            .get("targetNamespace")
            .unwrap_or(inherited)
            .to_owned();
        for namespace in [inherited, &namespace] {
            let key = (true_path.clone(), namespace.to_owned());
            self.known.insert(key, self.documents.len());
        }
        self.documents.push(Document {
            path: path.to_owned(),
            root,
            namespace,
            file: XsdFile {
                name: path.file_name().unwrap_or_default().display().to_string(),
                text: String::from_utf8_lossy(&markup).into_owned(),
                links: Vec::new(),
            },
        });
        Ok(self.documents.len() - 1)
    }

    /// `parent` is `None` for the root, and `Some(None)` inside an element that was left out.
    fn add_tag(&mut self, tape: &Tape, at: usize, parent: Option<Option<TagId>>) -> Option<TagId> {
        let (_, name) = tape.split_name(at);
        if parent == Some(None) || tape.namespace(at) != XSD_NAMESPACE || name == "annotation" {
            return None;
        }
        let attributes = tape.attributes(at).filter(|it| it.namespace.is_empty());
        let mut tag = Tag {
            name: name.to_owned(),
            children: Vec::new(),
            document: self.documents.len(),
            attributes: attributes
                .map(|it| (it.local.to_owned(), it.value.into_owned()))
                .collect(),
            references: Vec::new(),
            ordinal: tape.ordinal(at),
        };
        let written = REFERENCES.into_iter().flat_map(|attribute| {
            let names = tag
                .get(attribute)
                .unwrap_or_default()
                .split_ascii_whitespace();
            names.map(move |name| (attribute, resolve(tape, at, name)))
        });
        tag.references = written.collect();
        let id = self.tags.len();
        self.tags.push(tag);
        if let Some(parent) = parent.flatten() {
            self.tags[parent].children.push(id);
        }
        Some(id)
    }

    /// The components that an attribute of this tag names.
    pub fn references(&self, id: TagId, attribute: &str) -> Result<Vec<Name>, QueryError> {
        let tag = &self.tags[id];
        let document = &self.documents[tag.document];
        let is_chameleon = self.tags[document.root].get("targetNamespace").is_none();
        let names = tag.references.iter().filter(|(it, _)| *it == attribute);
        names
            .map(|(_, name)| match name.namespace.as_deref() {
                None => Err(self.error(
                    id,
                    &format!("the prefix of `{}` is not declared", name.local),
                )),
                Some("") if is_chameleon => Ok(Name::new(Some(&document.namespace), &name.local)),
                Some(_) => Ok(name.clone()),
            })
            .collect()
    }

    /// An error at a tag. Its line is found only now, by reading the file again.
    pub fn error(&self, id: TagId, message: &str) -> QueryError {
        let tag = &self.tags[id];
        let path = &self.documents[tag.document].path;
        let mut place = String::new();
        let scanned = scan(path, |tape, at| {
            if tape.ordinal(at) == tag.ordinal {
                let found = tape.place(at);
                place = format!(":{}:{}", found.line, found.column);
            }
        });
        let located = || bad_schema(format!("{}{place}: {message}", path.display()));
        scanned.err().unwrap_or_else(located)
    }
}

fn resolve(tape: &Tape, at: usize, written: &str) -> Name {
    let (prefix, local) = written.split_once(':').unwrap_or(("", written));
    let bound = tape.namespaces_in_scope(at).find(|(it, _)| *it == prefix);
    match (prefix, bound) {
        (_, Some((_, namespace))) => Name::new(Some(namespace), local),
        ("xml", None) => Name::new(Some(XML_NAMESPACE), local),
        ("", None) => Name::new(Some(""), local),
        (_, None) => Name::new(None, written),
    }
}

/// Calls `each` for every token of a file.
fn scan(path: &Path, mut each: impl FnMut(&Tape, usize)) -> Result<(), QueryError> {
    let mut visit = |tape: &Tape| {
        (0..tape.pause()).for_each(|at| each(tape, at));
        Ok(())
    };
    // Vector code is slow in an unoptimized macro.
    let mut scanner = Scanner::new(&Options::new()).tier(Tier::GENERAL);
    std::fs::read(path)
        .map_err(xsm_runtime::Error::from)
        .and_then(|bytes| scanner.feed(&bytes, &mut visit))
        .and_then(|()| scanner.finish(&mut visit))
        .map_err(|error| unreadable(error, path))
}
