//! All the inputs of one command, and how they are to be opened.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use encoding_rs::Encoding;
use glob::Pattern;
use indicatif::ProgressBar;
use xsm_runtime::scan::Options;
use xsm_runtime::{Error, ErrorKind, Result};

use super::choose::Choice;
use super::entry::{Content, Label};
use super::fault::Named;
use super::find::{self, Finder, Found};
use super::{Entry, Input, OnFault, Opener, Stored, Visit, Visitor};
use crate::host::HostInput;
use crate::{Given, Host, Notice, Teller, usage_error};

/// Files, folders, globs and archives. With no path at all, it is standard input.
#[derive(Clone)]
pub struct Inputs {
    paths: Vec<PathBuf>,
    /// More paths, a line each.
    list: Option<Vec<u8>>,
    /// Copies of the streams among them, by position.
    kept: BTreeMap<usize, Stored>,
    pub(crate) opener: Opener,
    pub(crate) host: Option<Arc<dyn Host>>,
}

impl Inputs {
    /// These paths. The options say how many threads unpack, and whether to be lenient.
    #[must_use]
    pub fn new(paths: &[PathBuf], options: &Options) -> Self {
        Self {
            paths: paths.to_vec(),
            list: None,
            kept: BTreeMap::new(),
            opener: Opener::new(options),
            host: None,
        }
    }

    /// Adds the paths in a file, a line each.
    pub fn listed_in(mut self, list: &Path) -> Result<Self> {
        let (label, mut text) = (find::named(list), Vec::new());
        Named(&label.name, find::open_stream(&label)?).read_to_end(&mut text)?;
        if let Some((encoding, _)) = Encoding::for_bom(&text) {
            text = encoding.decode(&text).0.into_owned().into();
        }
        self.list = Some(text);
        if self.paths().next().is_none() {
            let message = format!("{} lists no file", label.name);
            return Err(Error::new(ErrorKind::Input, message));
        }
        Ok(self)
    }

    /// Reads only those files of a folder or an archive that match this glob, or another.
    pub fn include(mut self, glob: &str) -> Result<Self> {
        let pattern = Pattern::new(glob.trim_start_matches("./"))
            .map_err(|error| usage_error(format!("{glob:?} is not a glob: {}", error.msg)))?;
        Arc::make_mut(&mut self.opener.chooser)
            .patterns
            .push(pattern);
        Ok(self)
    }

    /// Whether inputs may be other text than XML, such as CSV.
    #[must_use]
    pub fn taking_text(mut self, yes: bool) -> Self {
        Arc::make_mut(&mut self.opener.chooser).takes_text = yes;
        self
    }

    /// Sets what follows when an input fails.
    #[must_use]
    pub fn on_fault(mut self, action: OnFault) -> Self {
        self.opener.on_fault = action;
        self
    }

    /// Keeps a copy of each pipe, so that all can be visited more than once.
    pub fn kept(mut self) -> Result<Self> {
        let mut kept = BTreeMap::new();
        for (index, path) in self.paths().enumerate() {
            if let Some((label, input, given)) = self.given(index, path) {
                if let Given::Stream = given {
                    let mut stream = Named(&label.name, input.into_stream());
                    kept.insert(index, self.opener.keep(&mut stream)?);
                }
                continue;
            }
            let label = find::named(path);
            let is_stream = |about: std::fs::Metadata| !about.is_file() && !about.is_dir();
            if label.file.is_none() || path.metadata().is_ok_and(is_stream) {
                let mut stream = Named(&label.name, find::open_stream(&label)?);
                kept.insert(index, self.opener.keep(&mut stream)?);
            }
        }
        self.kept = kept;
        Ok(self)
    }

    /// The input at this position, if the host gives it.
    fn given(&self, position: usize, name: &Path) -> Option<(Label, HostInput, Given)> {
        let host = self.host.clone()?;
        let label = |name: &Path| Label::new(name.display().to_string(), None, Choice::Named);
        let given = host.given(position)?;
        Some((label(name), HostInput { host, position }, given))
    }

    pub(crate) fn names_nothing(&self) -> bool {
        self.paths.is_empty() && self.list.is_none() && self.kept.is_empty()
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        let lines = (self.list.iter()).flat_map(|it| it.split(|byte| b"\r\n".contains(byte)));
        let listed = (lines.filter(|line| !line.trim_ascii().is_empty())).map(listed_path);
        let default = (self.paths.is_empty() && self.list.is_none()).then_some(Path::new("-"));
        self.paths
            .iter()
            .map(PathBuf::as_path)
            .chain(listed)
            .chain(default)
    }

    fn find(&self, bar: &ProgressBar, each: &mut dyn FnMut(Found) -> Result<()>) -> Result<()> {
        let mut finder = Finder {
            chooser: &self.opener.chooser,
            bar,
            each,
            last_folder: None,
        };
        let is_alone = self.paths().nth(1).is_none();
        for (index, path) in self.paths().enumerate() {
            let (mut label, stored) = match (self.given(index, path), self.kept.get(&index)) {
                (None, None) => {
                    finder.find(path, is_alone)?;
                    continue;
                }
                (None, Some(copy)) => (find::named(path), copy.clone()),
                (Some((label, ..)), Some(copy)) => (label, copy.clone()),
                (Some((label, input, Given::Stored(length))), None) => {
                    (label, Stored::with_host(input, length))
                }
                (Some((label, input, Given::Stream)), None) => {
                    (finder.each)(Found::Given(Label { is_alone, ..label }, input))?;
                    continue;
                }
            };
            label.is_alone = is_alone;
            let (length, content) = (stored.length(), Content::Stored(stored));
            (finder.each)(Found::Entry(Entry { label, content }))?;
            bar.inc(length);
        }
        Ok(())
    }

    /// The size of all the files on disk, unless one is a pipe.
    pub(crate) fn total_bytes(&self) -> Option<u64> {
        let mut total = Some(0);
        let add = &mut |found| {
            match found {
                Found::Entry(entry) => total = total.map(|it| it + entry.length()),
                Found::Stream(_) | Found::Given(..) => total = None,
                Found::Other(_) | Found::Unreadable(..) => {}
            }
            Ok(())
        };
        self.find(&ProgressBar::hidden(), add).ok().and(total)
    }

    /// Gives each input to a visitor, in order. `bar` is that of a [`Teller`].
    pub(crate) fn visit_under(&self, bar: &ProgressBar, visitor: &mut dyn Visitor) -> Result<()> {
        let opener = &self.opener;
        let found = self.find(bar, &mut |found| match found {
            Found::Entry(entry) => {
                if entry.label.file.is_none() && self.host.is_none() {
                    find::pass_standard_input();
                }
                opener.offer(entry, visitor)
            }
            Found::Stream(label) => {
                let open = |label: &Label| Ok(Box::new(find::open_stream(label)?) as _);
                opener.open_stream(label, open, bar, visitor)
            }
            Found::Given(label, input) => {
                opener.open_stream(label, |_| Ok(input.into_stream()), bar, visitor)
            }
            Found::Other(name) => opener.tell(Notice::Skipped(name), visitor),
            Found::Unreadable(_, cause) if opener.on_fault == OnFault::TryAmongSeveral => {
                Err(cause.into())
            }
            Found::Unreadable(label, cause) => opener.settle(&label, Err(cause.into()), visitor),
        });
        // What was put off comes first, and so does its error.
        visitor.catch_up().and(found)?;
        if opener.has_found.load(Ordering::Relaxed) {
            return Ok(());
        }
        let reason = match opener.chooser.patterns.is_empty() {
            true => "none of the files is a document",
            false => "none of the files matches --include",
        };
        Err(io::Error::new(
            io::ErrorKind::NotFound,
            format!("there is no input: {reason}"),
        )
        .into())
    }

    /// Gives each input to the visitor that `with` makes of a teller.
    pub fn visit<'t, V: Visitor>(
        &self,
        teller: &'t mut Teller,
        with: impl FnOnce(&'t mut Teller) -> V,
    ) -> Result<V> {
        let bar = teller.bar.clone();
        let mut visitor = with(teller);
        self.visit_under(&bar, &mut visitor).map(|()| visitor)
    }

    /// Gives each input to `read`, after `try_out` if the visit goes on past faults.
    pub fn for_each(
        &self,
        teller: &mut Teller,
        try_out: &mut Visit,
        read: &mut Visit,
    ) -> Result<()> {
        self.visit(teller, |teller| Closures {
            teller,
            try_out,
            read,
        })
        .map(drop)
    }
}

/// Blanks around a path count only if a file has them in its name.
fn listed_path(line: &[u8]) -> &Path {
    let [whole, trimmed] = [line, line.trim_ascii()].map(|it| Path::new(find::os_text(it)));
    match line != line.trim_ascii() && whole.exists() {
        true => whole,
        false => trimmed,
    }
}

struct Closures<'a, 't, 'r> {
    teller: &'a mut Teller,
    try_out: &'a mut Visit<'t>,
    read: &'a mut Visit<'r>,
}

impl Visitor for Closures<'_, '_, '_> {
    fn read(&mut self, input: Input<'_>) -> Result<()> {
        (self.read)(input)
    }

    fn try_out(&mut self, input: Input<'_>) -> Result<()> {
        (self.try_out)(input)
    }

    fn hear(&mut self, notice: Notice) -> Result<()> {
        self.teller.tell(notice);
        Ok(())
    }
}
