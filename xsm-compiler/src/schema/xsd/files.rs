//! Finds the documents of an XSD among local files: the main ones, and all that they include and import.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xsm_runtime::scan::validate::Catalog;
use xsm_runtime::scan::xsd::{File, Reference};
use xsm_runtime::scan::{Tier, local_path};
use xsm_runtime::xml::{XML_NAMESPACE, XSD_NAMESPACE};

use crate::QueryError;
use crate::schema::{bad_schema, unreadable};

/// How many files of a folder are opened to find a namespace.
const MOST_CANDIDATES: usize = 200;

pub(super) struct Files<'a> {
    pub files: Vec<File>,
    pub paths: Vec<PathBuf>,
    /// How many of the first are main ones.
    pub mains: usize,
    catalog: &'a Catalog,
    tier: Tier,
    /// The index of each file by its true path.
    known: HashMap<PathBuf, usize>,
}

/// The local file that an address in a file of `folder` stands for.
///
/// A remote one may be in the catalog, beside that file, or in a mirror that holds that file too.
pub fn locate(address: &str, folder: &Path, catalog: &Catalog) -> Option<PathBuf> {
    let in_mirror = || {
        let (_, host_and_path) = address.split_once("://")?;
        let folder = std::path::absolute(folder.join(".")).ok()?;
        let mut copies = folder
            .ancestors()
            .filter_map(|it| local_path(host_and_path, it).ok());
        copies.find(|copy| !host_and_path.starts_with('/') && copy.is_file())
    };
    let exists = |path: &PathBuf| path.is_file();
    (catalog.find(address, None).filter(exists))
        .or_else(|| local_path(address, folder).ok().filter(exists))
        .or_else(|| {
            local_path(&address.replace('\\', "/"), folder)
                .ok()
                .filter(exists)
        })
        .or_else(in_mirror)
}

impl<'a> Files<'a> {
    pub fn read(mains: &[PathBuf], catalog: &'a Catalog, tier: Tier) -> Result<Self, QueryError> {
        let mut all = Self {
            files: Vec::new(),
            paths: Vec::new(),
            mains: 0,
            catalog,
            tier,
            known: HashMap::new(),
        };
        for path in mains {
            all.add(path)?;
        }
        all.mains = all.files.len();
        // An import that is not found waits, since another file may lead to its namespace.
        let (mut next, mut waiting) = (0, Vec::new());
        loop {
            while next < all.files.len() {
                waiting.extend(all.follow(next)?);
                next += 1;
            }
            match waiting.pop() {
                Some(import) => all.find_namespace(import)?,
                None => return Ok(all),
            }
        }
    }

    fn folder(&self, index: usize) -> &Path {
        self.paths[index].parent().unwrap_or(Path::new(""))
    }

    /// Reads the files that one names, and gives the imports that were not found.
    fn follow(&mut self, index: usize) -> Result<Vec<Import>, QueryError> {
        let (mut found, mut waiting) = (Vec::new(), Vec::new());
        for reference in self.files[index].references() {
            let by_address = reference
                .address
                .and_then(|it| locate(it, self.folder(index), self.catalog));
            let by_namespace = || self.catalog.find(reference.namespace?, reference.namespace);
            let path = by_address.or_else(|| by_namespace().filter(|it| it.is_file()));
            match (path, reference.address, reference.namespace) {
                (Some(path), ..) => found.push((reference.key().to_owned(), path)),
                (None, None, _) | (None, _, Some(XML_NAMESPACE)) => {}
                (None, Some(address), None) => return Err(self.missing(index, reference, address)),
                (None, Some(address), Some(namespace)) => waiting.push(Import {
                    file: index,
                    address: address.to_owned(),
                    namespace: namespace.to_owned(),
                    error: self.missing(index, reference, address),
                }),
            }
        }
        for (key, path) in found {
            let target = self.add(&path)?;
            self.files[index].links.push((key, target));
        }
        Ok(waiting)
    }

    fn missing(&self, index: usize, reference: Reference<'_>, address: &str) -> QueryError {
        let message = match local_path(address, self.folder(index)) {
            Ok(path) => format!("cannot find the file {}", path.display()),
            Err(_) => format!(
                "{address} is not a local file; save a copy of it beside this schema, or map it with --catalog"
            ),
        };
        let (line, column) = reference.place;
        bad_schema(format!(
            "{}:{line}:{column}: {message}",
            self.files[index].name
        ))
    }

    /// Settles an import by a file that has been read, or by the only one beside it with its namespace.
    fn find_namespace(&mut self, import: Import) -> Result<(), QueryError> {
        let has_namespace = |file: &File| file.namespace() == import.namespace;
        if self.files.iter().any(has_namespace) {
            return Ok(());
        }
        let folder = self.folder(import.file);
        let is_remote = local_path(&import.address, folder).is_err();
        let entries = folder.join(".").read_dir().into_iter().flatten().flatten();
        let paths = entries.map(|entry| folder.join(entry.file_name()));
        let is_xsd =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "xsd") && path.is_file();
        let mut candidates = Vec::from_iter(paths.filter(is_xsd).take(MOST_CANDIDATES + 1));
        let is_wanted =
            is_remote && !import.namespace.is_empty() && candidates.len() <= MOST_CANDIDATES;
        candidates.retain(|path| is_wanted && self.parse(path).is_ok_and(|it| has_namespace(&it)));
        let [only] = &candidates[..] else {
            return Err(import.error);
        };
        let target = self.add(only)?;
        self.files[import.file].links.push((import.address, target));
        Ok(())
    }

    /// Reads a file unless that has been done, and gives its index.
    fn add(&mut self, path: &Path) -> Result<usize, QueryError> {
        let true_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let index = *self.known.entry(true_path).or_insert(self.files.len());
        if index == self.files.len() {
            self.files.push(self.parse(path)?);
            self.paths.push(path.to_owned());
        }
        Ok(index)
    }

    fn parse(&self, path: &Path) -> Result<File, QueryError> {
        let name = path.display();
        let bytes = std::fs::read(path).map_err(xsm_runtime::Error::from);
        let parsed = bytes.and_then(|bytes| File::parse(name.to_string(), &bytes, self.tier));
        parsed.map_err(|error| unreadable(error, path))?.ok_or_else(|| {
            bad_schema(format!(
                "{name} is neither a DTD nor an XSD: its root is not `schema` in {XSD_NAMESPACE}"
            ))
        })
    }
}

/// An import whose address leads to no file.
struct Import {
    file: usize,
    address: String,
    namespace: String,
    error: QueryError,
}
