//! Turns the paths that a user names into files: those of a folder, and those that a glob matches.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, File, FileType};
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use glob::Pattern;
use indicatif::ProgressBar;
use xsm_runtime::Result;
use xsm_runtime::scan::{extend_uri, file_uri};

use super::choose::{Choice, Chooser};
use super::entry::{Content, Label};
use super::fault::unreadable;
use super::{Entry, Stored};
use crate::host::HostInput;
use crate::progress::Progress;
use crate::usage_error;

const STDIN: &str = "<stdin>";
const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) enum Found {
    Entry(Entry),
    /// A pipe or a device, which opening may wait for.
    Stream(Label),
    /// A stream that a host gives.
    Given(Label, HostInput),
    /// Something in a folder that is neither a file nor a folder.
    Other(String),
    Unreadable(Label, io::Error),
}

pub(super) struct Finder<'a> {
    pub chooser: &'a Chooser,
    pub bar: &'a ProgressBar,
    pub each: &'a mut dyn FnMut(Found) -> Result<()>,
    /// The last folder of a named file and its URI, since finding that costs more than a small file.
    pub last_folder: Option<(PathBuf, Option<String>)>,
}

impl Finder<'_> {
    pub fn find(&mut self, path: &Path, is_alone: bool) -> Result<()> {
        let mut label = named(path);
        label.is_alone = is_alone;
        let Some(file) = label.file.clone() else {
            let found = self.standard_input_found(label);
            return (self.each)(found);
        };
        let own = path.symlink_metadata();
        let is_link = own.as_ref().is_ok_and(fs::Metadata::is_symlink);
        match if is_link { path.metadata() } else { own } {
            Ok(about) if about.is_dir() => self.walk_from(path, &Glob::default(), label),
            Ok(about) if about.is_file() => {
                label.uri = if is_link {
                    uri_of(path)
                } else {
                    self.uri_in_folder(path)
                };
                let content = self.content(file, &about);
                (self.each)(Found::Entry(Entry { label, content }))
            }
            Ok(_) => (self.each)(Found::Stream(label)),
            Err(_) if label.name.contains(WILDCARDS) && !label.name.contains("://") => {
                let (folder, glob) = Glob::parse(path)?;
                self.walk_from(&folder, &glob, label)
            }
            Err(cause) => self.fail(label, cause),
        }
    }

    fn content(&self, path: Arc<Path>, about: &fs::Metadata) -> Content {
        let progress = Progress::new(self.bar, about.len());
        Content::File(path, about.len().into(), progress)
    }

    /// Standard input is often a file, which threads can then share.
    fn standard_input_found(&self, label: Label) -> Found {
        let whole = standard_input().ok().and_then(|mut file| {
            let length = file.metadata().ok().filter(fs::Metadata::is_file)?.len();
            (file.stream_position().ok()? == 0).then_some((file, length))
        });
        let Some((file, length)) = whole else {
            return Found::Stream(label);
        };
        let stored = Stored::in_file(file, length, Progress::new(self.bar, length));
        let content = Content::Stored(stored);
        Found::Entry(Entry { label, content })
    }

    fn uri_in_folder(&mut self, path: &Path) -> Option<String> {
        let folder = path.parent()?;
        let known = self.last_folder.take().filter(|it| it.0 == folder);
        let known = known.unwrap_or_else(|| (folder.to_owned(), uri_of(folder)));
        let uri = self.last_folder.insert(known).1.as_deref()?;
        Some(uri_below(uri, path.file_name()?))
    }

    fn fail(&mut self, label: Label, cause: io::Error) -> Result<()> {
        let cause = unreadable("open", &label.name, cause);
        (self.each)(Found::Unreadable(label, cause))
    }

    fn walk_from(&mut self, folder: &Path, glob: &Glob, label: Label) -> Result<()> {
        let uri = uri_of(folder);
        let level = |uri| Level {
            path: folder,
            inner: "",
            uri,
            reached: glob.closed(1),
        };
        if uri
            .as_deref()
            .map_or(Ok(0), |uri| self.walk(&level(uri), glob))?
            > 0
        {
            return Ok(());
        }
        let reason = match glob.0.is_empty() {
            true => "the folder holds no file",
            false => "no file has this name or matches it",
        };
        self.fail(label, io::Error::new(io::ErrorKind::NotFound, reason))
    }

    /// Gives how many files the glob has matched.
    fn walk(&mut self, level: &Level<'_>, glob: &Glob) -> Result<u64> {
        let listing = match Listing::of(or_current(level.path)) {
            Ok(listing) => listing,
            Err(cause) => return self.fail(named(level.path), cause).map(|()| 1),
        };
        let mut count = 0;
        for (name, kind) in listing.iter() {
            let shown = text_of(name);
            let mut reached = glob.after(level.reached, &shown);
            let mut is_folder = kind.is_dir();
            // As in a shell, a step with a name follows a link. Those are few, so no circle is endless.
            if kind.is_symlink()
                && let by_name @ 1.. = glob.after_name(level.reached, &shown)
                && level.path.join(name).is_dir()
            {
                (reached, is_folder) = (by_name, true);
            }
            if reached == 0 || !is_folder && !glob.is_matched(reached) {
                continue;
            }
            let (path, uri) = (level.path.join(name), uri_below(level.uri, name));
            let inner = [level.inner, &shown, if is_folder { "/" } else { "" }].concat();
            if is_folder {
                let (path, inner, uri) = (&*path, &*inner, &*uri);
                count += self.walk(
                    &Level {
                        path,
                        inner,
                        uri,
                        reached,
                    },
                    glob,
                )?;
            } else {
                count += 1;
                self.file(path.into(), kind, &inner, uri)?;
            }
        }
        Ok(count)
    }

    fn file(&mut self, path: Arc<Path>, kind: FileType, inner: &str, uri: String) -> Result<()> {
        let name = text_of(path.as_os_str()).into_owned();
        let Some(choice) = self.chooser.choose(&name, inner, Choice::Named) else {
            return Ok(());
        };
        let mut label = Label::new(name, Some(path.clone()), choice);
        label.uri = Some(uri);
        if kind.is_file() && self.bar.is_hidden() {
            let content = Content::File(path, OnceLock::new(), Progress::default());
            return (self.each)(Found::Entry(Entry { label, content }));
        }
        match path.metadata() {
            Ok(about) if about.is_file() => {
                let content = self.content(path, &about);
                (self.each)(Found::Entry(Entry { label, content }))
            }
            // A link to a folder could lead in a circle, or to files that are read anyway.
            Ok(_) if choice == Choice::Excluded => Ok(()),
            Ok(_) => (self.each)(Found::Other(label.name)),
            Err(cause) => self.fail(label, cause),
        }
    }
}

/// A folder on the way down.
struct Level<'a> {
    path: &'a Path,
    /// Its path from where the walk began, with a `/` after each name.
    inner: &'a str,
    uri: &'a str,
    reached: Steps,
}

/// A bit for each number of a glob's steps that a path can have matched.
type Steps = u64;

/// A pattern for each name in a path, or none for `**`. All below a matching folder matches too.
#[derive(Default)]
struct Glob(Vec<Option<Pattern>>);

impl Glob {
    /// Gives the folder that the path starts with, and the rest.
    fn parse(path: &Path) -> Result<(PathBuf, Self)> {
        let is_plain = |name: &&OsStr| !name.to_string_lossy().contains(WILDCARDS);
        let step = |name: &OsStr| (name != "**").then(|| Pattern::new(&name.to_string_lossy()));
        let steps = path
            .iter()
            .skip_while(is_plain)
            .map(|name| step(name).transpose());
        let reason = match steps.collect::<Result<Vec<_>, _>>() {
            Ok(steps) if steps.len() < Steps::BITS as usize => {
                return Ok((path.iter().take_while(is_plain).collect(), Self(steps)));
            }
            Ok(_) => "it has too many steps",
            Err(error) => error.msg,
        };
        Err(usage_error(format!(
            "{} is neither a file nor a glob: {reason}",
            path.display()
        )))
    }

    /// Adds the steps after each `**`, which may stand for no folder at all.
    fn closed(&self, mut reached: Steps) -> Steps {
        for (index, _) in self.0.iter().enumerate().filter(|it| it.1.is_none()) {
            reached |= (reached & 1 << index) << 1;
        }
        reached
    }

    fn after(&self, reached: Steps, name: &str) -> Steps {
        let takes_any = |index: usize| self.0.get(index).is_none_or(Option::is_none);
        let staying = (0..=self.0.len()).filter(|&index| takes_any(index));
        let staying = staying.fold(0, |steps: Steps, index| steps | 1 << index);
        self.closed(reached & staying) | self.after_name(reached, name)
    }

    /// The same, by the steps that are patterns alone.
    fn after_name(&self, reached: Steps, name: &str) -> Steps {
        let matching = (self.0.iter().enumerate()).filter(|(index, step)| {
            reached & 1 << index != 0 && step.as_ref().is_some_and(|it| it.matches(name))
        });
        self.closed(matching.fold(0, |steps, (index, _)| steps | 2 << index))
    }

    fn is_matched(&self, reached: Steps) -> bool {
        reached & 1 << self.0.len() != 0
    }
}

/// The sorted names in a folder, end to end, since there may be millions.
struct Listing {
    names: Vec<u8>,
    /// Where each name is, and what it names.
    entries: Vec<(Range<u32>, FileType)>,
}

impl Listing {
    fn of(folder: &Path) -> io::Result<Self> {
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(folder)? {
            let (entry, start) = (entry?, names.len() as u32);
            let name = entry.file_name();
            if !name.as_encoded_bytes().starts_with(b".") && !is_standard_output(&entry) {
                names.extend_from_slice(name.as_encoded_bytes());
                let end = u32::try_from(names.len()).map_err(io::Error::other)?;
                entries.push((start..end, entry.file_type()?));
            }
        }
        entries.sort_unstable_by_key(|it| &names[it.0.start as usize..it.0.end as usize]);
        Ok(Self { names, entries })
    }

    fn iter(&self) -> impl Iterator<Item = (&OsStr, FileType)> {
        let name =
            |range: &Range<u32>| os_text(&self.names[range.start as usize..range.end as usize]);
        self.entries.iter().map(move |it| (name(&it.0), it.1))
    }
}

/// With `> FILE` in a folder that is read, a query would be fed its own result, perhaps for ever.
#[cfg(unix)]
fn is_standard_output(entry: &fs::DirEntry) -> bool {
    use std::os::unix::fs::{DirEntryExt, MetadataExt};

    static OUTPUT: OnceLock<Option<fs::Metadata>> = OnceLock::new();
    let output = OUTPUT.get_or_init(|| crate::output::standard_output().ok()?.metadata().ok());
    output.as_ref().is_some_and(|output| {
        entry.ino() == output.ino() && entry.metadata().is_ok_and(|it| it.dev() == output.dev())
    })
}

#[cfg(not(unix))]
fn is_standard_output(_entry: &fs::DirEntry) -> bool {
    false
}

/// Checking a name is several times as fast as mending it.
fn text_of(name: &OsStr) -> Cow<'_, str> {
    (name.to_str()).map_or_else(|| name.to_string_lossy(), Cow::Borrowed)
}

/// Outside Unix, a name that is not Unicode becomes one that cannot be opened.
pub(super) fn os_text(bytes: &[u8]) -> &OsStr {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStrExt::from_bytes(bytes);
    #[cfg(not(unix))]
    OsStr::new(str::from_utf8(bytes).unwrap_or("\u{FFFD}"))
}

/// The label of a path that the user has named.
pub(super) fn named(path: &Path) -> Label {
    match path == Path::new("-") {
        true => Label::new(STDIN.to_owned(), None, Choice::Named),
        false => Label::new(path.display().to_string(), Some(path.into()), Choice::Named),
    }
}

/// Opens a pipe, a device or standard input.
pub(super) fn open_stream(label: &Label) -> io::Result<File> {
    let file = label.file.as_ref().map_or_else(standard_input, File::open);
    file.map_err(|cause| unreadable("open", &label.name, cause))
}

/// Leaves standard input where reading it in order would have, if it is a file.
pub(super) fn pass_standard_input() {
    _ = standard_input().and_then(|mut file| file.seek(SeekFrom::End(0)));
}

fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    }
}

fn uri_of(path: &Path) -> Option<String> {
    Some(file_uri(&or_current(path).canonicalize().ok()?))
}

fn uri_below(folder: &str, name: &OsStr) -> String {
    let mut uri = String::with_capacity(folder.len() + 1 + name.len());
    uri.extend([folder.strip_suffix('/').unwrap_or(folder), "/"]);
    extend_uri(&mut uri, name.as_encoded_bytes());
    uri
}
