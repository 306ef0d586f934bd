//! OASIS XML catalogs, which say what local file a remote address stands for.

use std::path::{Path, PathBuf};

use crate::scan::{Kind, Options, Scanner, Tape, Tier, local_path};
use crate::xml::XML_NAMESPACE;
use crate::{Error, ErrorKind, Result};

const NAMESPACE: &str = "urn:oasis:names:tc:entity:xmlns:xml:catalog";

/// How an entry matches, from the way that counts least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Public,
    Suffix,
    Prefix,
    Whole,
}

#[derive(Debug, PartialEq, Eq)]
struct Entry {
    way: Match,
    key: String,
    /// The address that it gives, and the folder that this starts from.
    target: String,
    folder: PathBuf,
}

/// Some catalog files, with those that they lead to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// The entries of each file. An earlier file counts more.
    files: Vec<Vec<Entry>>,
}

impl Catalog {
    /// Reads local files only. One that a catalog names is passed over if it is not there.
    ///
    /// # Errors
    /// If a file cannot be read, or is no catalog.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut catalog, mut seen) = (Self::default(), Vec::new());
        let mut pending = Vec::from_iter(paths.iter().rev().cloned());
        while let Some(path) = pending.pop() {
            let mut reader = Reader::default();
            let read = path
                .canonicalize()
                .map_err(Error::from)
                .and_then(|true_path| {
                    if !seen.contains(&true_path) {
                        reader.read(&true_path)?;
                        seen.push(true_path);
                    }
                    Ok(())
                });
            read.map_err(|error| {
                let message = format!("cannot read the catalog {}: {error}", path.display());
                Error::new(ErrorKind::Query, message)
            })?;
            catalog.files.push(reader.entries);
            pending.extend(reader.next.into_iter().rev().filter(|it| it.is_file()));
        }
        Ok(catalog)
    }

    /// The file for an address or a namespace, or else for a public identifier.
    #[must_use]
    pub fn find(&self, address: &str, public: Option<&str>) -> Option<PathBuf> {
        let matches = |entry: &&Entry| match entry.way {
            Match::Public => public.is_some_and(|it| {
                it.split_ascii_whitespace()
                    .eq(entry.key.split_ascii_whitespace())
            }),
            Match::Suffix => address.ends_with(&entry.key),
            Match::Prefix => address.starts_with(&entry.key),
            Match::Whole => address == entry.key,
        };
        let entry = self.files.iter().find_map(|entries| {
            let found = entries.iter().rev().filter(matches);
            found.max_by_key(|entry| (entry.way, entry.key.len()))
        })?;
        let rest = if entry.way == Match::Prefix {
            &address[entry.key.len()..]
        } else {
            ""
        };
        local_path(&format!("{}{rest}", entry.target), &entry.folder).ok()
    }
}

#[derive(Default)]
struct Reader {
    entries: Vec<Entry>,
    next: Vec<PathBuf>,
    /// The folder that addresses start from, in the file and then in each open element.
    folders: Vec<PathBuf>,
}

impl Reader {
    fn read(&mut self, path: &Path) -> Result<()> {
        if !path.is_file() {
            return Err(Error::new(ErrorKind::Input, "it is not a regular file"));
        }
        self.folders.push(path.parent().unwrap_or(path).to_owned());
        let mut each = |tape: &Tape| {
            let mut tags = (0..tape.pause()).filter(|&at| tape.kind(at) == Kind::Open);
            tags.try_for_each(|at| self.open(tape, at))
        };
        let mut scanner = Scanner::new(&Options::new()).tier(Tier::GENERAL);
        scanner.feed(&std::fs::read(path)?, &mut each)?;
        scanner.finish(each)
    }

    fn open(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let depth = tape.depth(at) as usize;
        if depth == 1 && tape.namespace(at) != NAMESPACE {
            let message = format!("its root is not `catalog` in {NAMESPACE}");
            return Err(Error::new(ErrorKind::Input, message));
        }
        self.folders.truncate(depth);
        let mut folder = self.folders[depth - 1].clone();
        if let Some(base) = tape.attribute(at, XML_NAMESPACE, "base") {
            let base = &base[..base.rfind('/').map_or(0, |slash| slash + 1)];
            folder = local_path(base, &folder).unwrap_or(folder);
        }
        self.folders.push(folder.clone());
        let get = |name| {
            tape.attribute(at, "", name)
                .map(|it| it.trim_ascii().to_owned())
        };
        let (way, key, target) = match tape.split_name(at).1 {
            _ if tape.namespace(at) != NAMESPACE => return Ok(()),
            "public" => (Match::Public, "publicId", "uri"),
            "system" => (Match::Whole, "systemId", "uri"),
            "uri" => (Match::Whole, "name", "uri"),
            "rewriteSystem" => (Match::Prefix, "systemIdStartString", "rewritePrefix"),
            "rewriteURI" => (Match::Prefix, "uriStartString", "rewritePrefix"),
            "systemSuffix" => (Match::Suffix, "systemIdSuffix", "uri"),
            "uriSuffix" => (Match::Suffix, "uriSuffix", "uri"),
            // `nextCatalog`, and the entries that delegate.
            _ => {
                self.next
                    .extend(get("catalog").and_then(|it| local_path(&it, &folder).ok()));
                return Ok(());
            }
        };
        if let Some((key, target)) = get(key).zip(get(target)) {
            self.entries.push(Entry {
                way,
                key,
                target,
                folder,
            });
        }
        Ok(())
    }
}
