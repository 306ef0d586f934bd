//! Finds the documents of an XSD among local files: the main ones, and all that they include and import.

use std::collections::{HashMap, HashSet};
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
    /// For each namespace that has no file, an import whose address leads nowhere.
    pub unmet: Vec<Import>,
    catalog: &'a Catalog,
    tier: Tier,
    /// The index of each file by its true path.
    known: HashMap<PathBuf, usize>,
    /// The schemas of each folder that has been searched, and their namespaces.
    searched: HashMap<PathBuf, Vec<(PathBuf, String)>>,
}

/// Whether an address is of a site, or a path that holds only on its author's machine.
fn is_absolute(address: &str) -> bool {
    address.starts_with(['/', '\\']) || address.contains(':')
}

/// The local file that an address in a file of `folder` stands for.
///
/// An absolute one may be in the catalog, or in a mirror that holds that file too. Failing those it is
/// the file of the same name in `folder`. That is only a guess, so it must be one that `fits`.
pub fn locate(
    address: &str,
    folder: &Path,
    catalog: &Catalog,
    fits: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    let in_mirror = || {
        let (_, host_and_path) = address.split_once("://")?;
        let folder = std::path::absolute(folder.join(".")).ok()?;
        let mut copies = folder
            .ancestors()
            .filter_map(|it| local_path(host_and_path, it).ok());
        copies.find(|copy| !host_and_path.starts_with('/') && copy.is_file())
    };
    let namesake = namesake(address, folder);
    let exactly = |address: &str| {
        let path = local_path(address, folder).ok();
        path.filter(|it| it.is_file() && Some(it) != namesake.as_ref())
    };
    (catalog.find(address, None).filter(|it| it.is_file()))
        .or_else(|| exactly(address))
        .or_else(|| exactly(&address.replace('\\', "/")))
        .or_else(in_mirror)
        .or_else(|| namesake.filter(|it| fits(it)))
}

/// The file in `folder` that has the name in an absolute address.
fn namesake(address: &str, folder: &Path) -> Option<PathBuf> {
    let path = folder.join(address.rsplit(['/', '\\', ':']).next()?);
    (is_absolute(address) && path.is_file()).then_some(path)
}

fn true_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl<'a> Files<'a> {
    pub fn read(mains: &[PathBuf], catalog: &'a Catalog, tier: Tier) -> Result<Self, QueryError> {
        let mut all = Self {
            files: Vec::new(),
            paths: Vec::new(),
            mains: 0,
            unmet: Vec::new(),
            catalog,
            tier,
            known: HashMap::new(),
            searched: HashMap::new(),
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
                None => break,
            }
        }
        let mut seen: HashSet<_> = all
            .files
            .iter()
            .map(|it| it.namespace().to_owned())
            .collect();
        all.unmet.reverse();
        all.unmet.retain(|it| seen.insert(it.namespace.clone()));
        Ok(all)
    }

    fn folder(&self, index: usize) -> &Path {
        self.paths[index].parent().unwrap_or(Path::new(""))
    }

    /// Reads the files that one names, and gives the imports that were not found.
    fn follow(&mut self, index: usize) -> Result<Vec<Import>, QueryError> {
        let (mut found, mut waiting) = (Vec::new(), Vec::new());
        for reference in self.files[index].references() {
            let fits = |path: &Path| self.fits(index, reference, path);
            let by_address = reference
                .address
                .and_then(|it| locate(it, self.folder(index), self.catalog, fits));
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

    /// Whether a file can be the one that a reference means. One that cannot be read is, to show why.
    fn fits(&self, index: usize, reference: Reference<'_>, path: &Path) -> bool {
        let has_namespace = |file: &File| match reference.namespace {
            Some(imported) => file.namespace() == imported,
            None => ["", self.files[index].namespace()].contains(&file.namespace()),
        };
        match self.known.get(&true_path(path)) {
            Some(&known) => known != index && has_namespace(&self.files[known]),
            None => self.parse(path).map_or(true, |it| has_namespace(&it)),
        }
    }

    fn missing(&self, index: usize, reference: Reference<'_>, address: &str) -> QueryError {
        let folder = self.folder(index);
        let message = match (namesake(address, folder), local_path(address, folder)) {
            (Some(other), _) => format!(
                "{address} is not a local file, and {} is another schema; map it with --catalog",
                other.display()
            ),
            (None, Ok(path)) if !is_absolute(address) => {
                format!("cannot find the file {}", path.display())
            }
            _ => format!(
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
        if (self.files.iter()).any(|it| it.namespace() == import.namespace) {
            return Ok(());
        }
        let mut candidates = Vec::new();
        if is_absolute(&import.address) && !import.namespace.is_empty() {
            let folder = self.folder(import.file).to_owned();
            if !self.searched.contains_key(&folder) {
                self.searched.insert(folder.clone(), self.search(&folder));
            }
            let beside = self.searched[&folder].iter();
            candidates.extend(beside.filter(|it| it.1 == import.namespace).cloned());
        }
        if let [(only, _)] = &candidates[..] {
            let target = self.add(only)?;
            self.files[import.file].links.push((import.address, target));
        } else {
            self.unmet.push(import);
        }
        Ok(())
    }

    /// The schemas in a folder and their namespaces, unless there are too many.
    fn search(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let entries = folder.join(".").read_dir().into_iter().flatten().flatten();
        let paths = entries.map(|entry| folder.join(entry.file_name()));
        let is_xsd =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "xsd") && path.is_file();
        let paths = Vec::from_iter(paths.filter(is_xsd).take(MOST_CANDIDATES + 1));
        if paths.len() > MOST_CANDIDATES {
            return Vec::new();
        }
        let with_namespace = |path: PathBuf| {
            let namespace = self.parse(&path).ok()?.namespace().to_owned();
            Some((path, namespace))
        };
        paths.into_iter().filter_map(with_namespace).collect()
    }

    /// Reads a file unless that has been done, and gives its index.
    fn add(&mut self, path: &Path) -> Result<usize, QueryError> {
        let index = *self
            .known
            .entry(true_path(path))
            .or_insert(self.files.len());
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
pub(super) struct Import {
    file: usize,
    address: String,
    pub namespace: String,
    pub error: QueryError,
}
