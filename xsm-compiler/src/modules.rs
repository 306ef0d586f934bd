//! Finds, reads and parses the library modules that a query imports.
//!
//! Each file gets a range of offsets of its own, so that a span alone says which file it lies in.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use xsm_runtime::scan::{file_uri, local_path};

use xsm_runtime::functions::uris::resolve_uri;

use crate::syntax::ast::{DeclarationKind, Module, ModuleKind, Uri};
use crate::{QueryError, Span, syntax};

type Result<T> = std::result::Result<T, QueryError>;

/// Spans below this lie in the query itself.
pub(crate) const FIRST_MODULE_OFFSET: u32 = 1 << 31;

/// Where the files of library modules are.
#[derive(Clone, Debug, Default)]
pub struct ModuleSearch {
    /// What the locations in the query itself are relative to.
    pub folder: PathBuf,
    /// Each namespace and a file of it, for an import that names no local file.
    pub by_namespace: Vec<(String, PathBuf)>,
    /// What messages leave out from the start of a path.
    pub hidden_root: PathBuf,
    /// Whether a module's address is its base URI, which suits only a query that runs in place.
    pub gives_base_uris: bool,
}

/// The file of a library module.
#[derive(Debug, PartialEq, Eq)]
pub struct ModuleFile {
    /// What messages call it.
    pub name: String,
    /// Its whole path.
    pub path: PathBuf,
    pub(crate) text: String,
    offset: u32,
}

impl ModuleFile {
    /// The first offset of the file that comes after these.
    pub(crate) fn next_offset(earlier: &[Arc<Self>]) -> u32 {
        earlier
            .last()
            .map_or(FIRST_MODULE_OFFSET, |last| last.end() + 1)
    }

    #[cfg(feature = "xslt")]
    pub(crate) fn new(name: String, path: PathBuf, text: String, offset: u32) -> Self {
        Self {
            name,
            path,
            text,
            offset,
        }
    }

    pub(crate) fn holds(&self, span: Span) -> bool {
        (self.offset..=self.end()).contains(&span.start)
    }

    /// The span as a range of this file's text.
    pub(crate) fn local(&self, span: Span) -> Span {
        Span {
            start: span.start.saturating_sub(self.offset),
            end: span.end.saturating_sub(self.offset),
        }
    }

    fn end(&self) -> u32 {
        self.offset + self.text.len() as u32
    }
}

/// A library module, parsed.
pub(crate) struct Library {
    pub namespace: String,
    pub base_uri: Option<String>,
    pub syntax: Module,
    /// What its own locations are relative to.
    folder: PathBuf,
}

/// The modules that a query imports, directly or not, and their files in the same order.
#[derive(Default)]
pub(crate) struct Libraries {
    pub modules: Vec<Library>,
    pub files: Vec<Arc<ModuleFile>>,
}

struct Import {
    namespace: Uri,
    locations: Vec<Uri>,
}

impl Libraries {
    /// Reads what `main` imports. With no `search`, an import is an error, and no file is read.
    pub fn of(main: &Module, search: Option<&ModuleSearch>, nesting: usize) -> Result<Self> {
        let mut libraries = Self::default();
        match libraries.read_all(main, search, nesting) {
            Ok(()) => Ok(libraries),
            Err(error) => Err(error.among(&libraries.files)),
        }
    }

    /// The namespace of the module at a location.
    pub fn namespace_at(location: &Uri, search: &ModuleSearch) -> Result<String> {
        let mut alone = Self::default();
        let path = local(location, &search.folder)?;
        match alone.read(&path, location.span, search, syntax::DEFAULT_NESTING_LIMIT) {
            Ok(library) => Ok(library.namespace.clone()),
            Err(error) => Err(error.among(&alone.files)),
        }
    }

    fn read_all(
        &mut self,
        main: &Module,
        search: Option<&ModuleSearch>,
        nesting: usize,
    ) -> Result<()> {
        let mut pending = imports(main)?;
        let Some(search) = search else {
            return pending.first().map_or(Ok(()), |import| {
                let message = "this query may not read files, so it cannot import a module";
                Err(not_found(import.namespace.span, message)
                    .with_help("declare the functions in the query itself"))
            });
        };
        let (mut folder, mut wanted) = (search.folder.clone(), Vec::new());
        for next in 0.. {
            for import in pending {
                self.read_import(&import, &folder, search, nesting)?;
                wanted.push(import.namespace);
            }
            let Some(library) = self.modules.get(next) else {
                break;
            };
            (pending, folder) = (imports(&library.syntax)?, library.folder.clone());
        }
        // An import with no location is also served by a file that another one names.
        let is_missing = |uri: &&Uri| self.modules.iter().all(|it| it.namespace != uri.text);
        wanted.iter().find(is_missing).map_or(Ok(()), |uri| {
            let message = format!("no file is known for the module `{}`", uri.text);
            Err(not_found(uri.span, message).with_help("name its file with `at \"FILE\"`"))
        })
    }

    fn read_import(
        &mut self,
        import: &Import,
        folder: &Path,
        search: &ModuleSearch,
        nesting: usize,
    ) -> Result<()> {
        let namespace = &import.namespace;
        let given = search.by_namespace.iter();
        let given =
            given.filter(|(uri, _)| uri.split_ascii_whitespace().eq(namespace.text.split(' ')));
        let given = Vec::from_iter(given.map(|(_, path)| (path.clone(), namespace.span)));
        let located = import.locations.iter();
        let located: Result<Vec<_>> = located
            .map(|it| Ok((local(it, folder)?, it.span)))
            .collect();
        let paths = match located {
            Ok(paths) if !paths.is_empty() && paths.iter().all(|it| it.0.exists()) => paths,
            _ if !given.is_empty() => given,
            located => located?,
        };
        for (path, span) in paths {
            let found = &self.read(&path, span, search, nesting)?.namespace;
            if *found != namespace.text {
                let message = format!(
                    "{} is the module `{found}`, not `{}`",
                    shown(&path, search),
                    namespace.text
                );
                return Err(not_found(span, message));
            }
        }
        Ok(())
    }

    /// Reads a file once, however many imports name it. `span` is where this one does.
    fn read(
        &mut self,
        written: &Path,
        span: Span,
        search: &ModuleSearch,
        nesting: usize,
    ) -> Result<&Library> {
        let name = shown(written, search);
        let unreadable = |cause: io::Error| {
            let reason = match cause.kind() {
                io::ErrorKind::NotFound => "there is no such file".to_owned(),
                io::ErrorKind::InvalidData => "it is not UTF-8; save it as UTF-8".to_owned(),
                _ => cause.to_string(),
            };
            not_found(span, format!("cannot read the module {name}: {reason}"))
        };
        let path = written.canonicalize().map_err(unreadable)?;
        if let Some(known) = self.files.iter().position(|file| file.path == path) {
            return Ok(&self.modules[known]);
        }
        let offset = ModuleFile::next_offset(&self.files);
        let text = read_text(&path, u32::MAX - offset).map_err(unreadable)?;
        let parsed = syntax::parse_at(&text, offset, nesting);
        let base_uri = search.gives_base_uris.then(|| file_uri(&path));
        let not_library = not_found(span, format!("{name} is a query, not a library module"))
            .with_help("a library starts with `module namespace PREFIX = \"URI\";`");
        self.files.push(Arc::new(ModuleFile {
            name,
            path,
            text,
            offset,
        }));
        let syntax = parsed?;
        let ModuleKind::Library(_, namespace) = &syntax.kind else {
            return Err(not_library);
        };
        self.modules.push(Library {
            namespace: not_empty(namespace)?.text.clone(),
            base_uri,
            syntax,
            folder: written.parent().map(Path::to_owned).unwrap_or_default(),
        });
        Ok(&self.modules[self.modules.len() - 1])
    }
}

/// Refuses a pipe or a device, which might never end.
fn read_text(path: &Path, room: u32) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let fits = |length: u64| length < u64::from(room);
    let text = fits(metadata.len()).then(|| fs::read_to_string(path));
    (text.transpose()?.filter(|text| fits(text.len() as u64)))
        .ok_or_else(|| io::Error::other("the modules are past the limit of 2 GiB"))
}

fn imports(module: &Module) -> Result<Vec<Import>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for declaration in &module.prolog {
        let DeclarationKind::ImportModule {
            prefix,
            uri,
            locations,
        } = &declaration.kind
        else {
            continue;
        };
        check_prefix(prefix.as_deref().unwrap_or_default(), declaration.span)?;
        if !seen.insert(&not_empty(uri)?.text) {
            let message = format!("the module `{}` is imported twice", uri.text);
            return Err(QueryError::new("XQST0047", uri.span, message)
                .with_help("list all of its files after one `at`"));
        }
        found.push(Import {
            namespace: uri.clone(),
            locations: locations.clone(),
        });
    }
    Ok(found)
}

/// Refuses the prefixes that a prolog may not bind.
pub(crate) fn check_prefix(prefix: &str, span: Span) -> Result<()> {
    if !matches!(prefix, "xml" | "xmlns") {
        return Ok(());
    }
    let message = format!("the prefix `{prefix}` is reserved");
    Err(QueryError::new("XQST0070", span, message))
}

fn not_empty(namespace: &Uri) -> Result<&Uri> {
    if namespace.text.is_empty() {
        let message = "the namespace of a module cannot be empty";
        return Err(QueryError::new("XQST0088", namespace.span, message));
    }
    Ok(namespace)
}

fn not_found(span: Span, message: impl Into<String>) -> QueryError {
    QueryError::new("XQST0059", span, message)
}

fn local(location: &Uri, folder: &Path) -> Result<PathBuf> {
    local_path(&location.text, folder).map_err(|_| {
        let message = format!("`{}` is not the address of a local file", location.text);
        not_found(location.span, message).with_help("download the module, and name that file")
    })
}

/// A path as messages give it.
pub(crate) fn shown(path: &Path, search: &ModuleSearch) -> String {
    let mut short = PathBuf::new();
    for part in path
        .strip_prefix(&search.hidden_root)
        .unwrap_or(path)
        .components()
    {
        match part {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() => _ = short.pop(),
            _ => short.push(part),
        }
    }
    short.display().to_string()
}

/// `address` resolved against a base URI, where that is possible.
pub(crate) fn resolved(address: &str, base: Option<&str>) -> String {
    let absolute = base.and_then(|base| resolve_uri(&address.into(), base).ok());
    let absolute = absolute.as_ref().and_then(|it| it.as_str().ok());
    absolute.unwrap_or(address).to_owned()
}
