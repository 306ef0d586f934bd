//! What the user hears about the inputs while they are read.

use std::cell::Cell;
use std::sync::Arc;

use indicatif::ProgressBar;
use xsm_runtime::Error;

use crate::progress::progress_bar;
use crate::{Host, Inputs, say};

/// Names that the warning about skipped files lists.
const MOST_NAMES: usize = 20;

thread_local! {
    /// Whether the command that this thread carries out has left an input out, for its exit status.
    pub(crate) static HAS_LEFT_OUT: Cell<bool> = const { Cell::new(false) };
}

/// Something to tell, in its turn among the inputs.
pub enum Notice {
    /// The whole text of a warning.
    Warning(String),
    /// The name of a file in a folder or an archive that is no input.
    Skipped(String),
    /// An input has failed, and reading goes on.
    Fault {
        /// What messages call it.
        name: String,
        /// Why.
        error: Error,
        /// Whether it is an archive whose earlier members count.
        is_partial: bool,
    },
}

/// Shows progress, and tells notices on standard error or keeps them for a library's caller.
pub struct Teller {
    pub(crate) bar: ProgressBar,
    is_quiet: bool,
    pub(crate) host: Option<Arc<dyn Host>>,
    kept: Option<Vec<String>>,
    skipped: usize,
    first_skipped: Vec<String>,
}

impl Teller {
    /// One that writes to standard error, or to the host of the inputs. If it `is_quiet`, it tells only of faults.
    #[must_use]
    pub fn new(inputs: &Inputs, is_quiet: bool) -> Self {
        let mut teller = Self::without_progress(is_quiet);
        teller.host.clone_from(&inputs.host);
        if !is_quiet && teller.host.is_none() {
            teller.bar = progress_bar(inputs);
        }
        teller
    }

    /// One that only shows progress, for a pass whose notices a later one gives again.
    #[must_use]
    pub fn muted(mut self) -> Self {
        (self.is_quiet, self.kept) = (true, Some(Vec::new()));
        self
    }

    pub(crate) fn without_progress(is_quiet: bool) -> Self {
        Self {
            bar: ProgressBar::hidden(),
            is_quiet,
            host: None,
            kept: None,
            skipped: 0,
            first_skipped: Vec::new(),
        }
    }

    /// One that writes nothing, and gives all from [`finish`](Self::finish).
    #[must_use]
    pub fn keeping() -> Self {
        let mut teller = Self::without_progress(false);
        teller.kept = Some(Vec::new());
        teller
    }

    /// Tells it, or counts it for later.
    pub fn tell(&mut self, notice: Notice) {
        let (heading, text) = match notice {
            Notice::Warning(_) if self.is_quiet => return,
            Notice::Warning(text) => ("warning", text),
            Notice::Skipped(name) => {
                self.skipped += 1;
                return (self.first_skipped).extend((self.skipped <= MOST_NAMES).then_some(name));
            }
            Notice::Fault {
                name,
                error,
                is_partial,
            } => {
                HAS_LEFT_OUT.set(HAS_LEFT_OUT.get() || self.kept.is_none());
                let part = if is_partial { "the rest of " } else { "" };
                ("error", format!("{part}{name} is left out: {error}"))
            }
        };
        match (&mut self.kept, &self.host) {
            (Some(kept), _) => kept.push(text),
            (_, Some(host)) => host.warn(&text),
            _ => self.bar.suspend(|| say(format_args!("{heading}: {text}"))),
        }
    }

    /// Tells of the skipped files, and gives what has been kept.
    pub fn finish(&mut self) -> Vec<String> {
        self.bar.finish_and_clear();
        let count = std::mem::take(&mut self.skipped);
        let mut names = std::mem::take(&mut self.first_skipped).join(", ");
        if count > MOST_NAMES {
            names += &format!(" and {} more", count - MOST_NAMES);
        }
        if count > 0 {
            let files = match count {
                1 => "file that is not a document",
                _ => "files that are not documents",
            };
            self.tell(Notice::Warning(format!(
                "skipped {count} {files}: {names}; --include GLOB chooses files by name"
            )));
        }
        self.kept.take().unwrap_or_default()
    }
}

impl Drop for Teller {
    fn drop(&mut self) {
        self.finish();
    }
}
