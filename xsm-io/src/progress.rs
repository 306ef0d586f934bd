//! The progress bar, which counts bytes as they are on disk, since the unpacked size is not known.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Inputs, say};

pub(crate) fn progress_bar(inputs: &Inputs) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    if inputs.names_nothing() && io::stdin().is_terminal() {
        say("reading XML from the terminal; name an input file, or use --no-input");
        return ProgressBar::hidden();
    }
    let (bar, template) = match inputs.total_bytes() {
        None | Some(0) => (
            ProgressBar::no_length(),
            "{spinner} {bytes}, {bytes_per_sec}",
        ),
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
        ),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style)
}

/// One file's part of the bar. It comes to the file's length, however often or little that is read.
#[derive(Clone, Default)]
pub(crate) struct Progress(Option<Arc<Share>>);

struct Share {
    bar: ProgressBar,
    length: u64,
    read: AtomicU64,
}

impl Progress {
    pub fn new(bar: &ProgressBar, length: u64) -> Self {
        let share = || Share {
            bar: bar.clone(),
            length,
            read: AtomicU64::new(0),
        };
        Self((!bar.is_hidden()).then(|| Arc::new(share())))
    }

    pub fn add(&self, bytes: u64) {
        if let Some(share) = &self.0 {
            let before = share.read.fetch_add(bytes, Ordering::Relaxed);
            share
                .bar
                .inc(bytes.min(share.length.saturating_sub(before)));
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        (self.bar).inc(self.length.saturating_sub(*self.read.get_mut()));
    }
}
