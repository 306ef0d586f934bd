//! The progress bar.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use crate::say;

/// Counts bytes as they are on disk, since the unpacked size is not known ahead.
pub fn progress_bar(paths: &[PathBuf], is_quiet: bool) -> ProgressBar {
    if is_quiet || !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    if paths.is_empty() && io::stdin().is_terminal() {
        say("reading XML from the terminal; name an input file, or use --no-input");
        return ProgressBar::hidden();
    }
    let size = |path: &PathBuf| {
        path.metadata()
            .ok()
            .filter(|about| about.is_file())
            .map(|about| about.len())
    };
    let (bar, template) = match paths.iter().map(size).sum() {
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
