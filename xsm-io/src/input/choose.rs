//! Which files of a folder or an archive are inputs.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::extension;
use crate::packing::Packing;

/// Files that go with documents, and may start as they do.
const COMPANIONS: [&str; 4] = ["dtd", "ent", "mod", "xsd"];
/// Files that go with a table or a log.
const NOTES: [&str; 7] = ["html", "md", "md5", "pdf", "sha1", "sha256", "sha512"];

const WITHIN_NAMES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// What a file's name has decided.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    /// The user has named it.
    Named,
    /// It matches `--include`.
    Included,
    /// Its first bytes decide.
    Undecided,
    /// It does not match, but may be an archive with members that do.
    Excluded,
}

#[derive(Clone, Default)]
pub(super) struct Chooser {
    pub patterns: Vec<Pattern>,
    /// Whether inputs may be other text than XML, such as CSV.
    pub takes_text: bool,
    /// Whether XML may start with text.
    pub takes_fragments: bool,
}

impl Chooser {
    /// For the file called `name`, at the path `inner` within a folder or an archive. Nothing if it
    /// need not be opened.
    pub fn choose(&self, name: &str, inner: &str, around: Choice) -> Option<Choice> {
        let last = inner.rsplit('/').next().unwrap_or(inner);
        if inner.starts_with("__MACOSX/") || last.starts_with("._") || last == ".DS_Store" {
            return None;
        }
        let matches = |pattern: &Pattern| {
            [last, inner, name]
                .into_iter()
                .any(|it| pattern.matches_with(it, WITHIN_NAMES))
        };
        // `--include '2024-*.zip'` has said all that it has to say about other zips.
        let is_about = |pattern: &Pattern| {
            let about = extension(pattern.as_str());
            !about.is_empty() && about == extension(last)
        };
        if self.patterns.iter().any(matches) {
            Some(Choice::Included)
        } else if self.patterns.is_empty() || matches!(around, Choice::Included | Choice::Undecided)
        {
            Some(Choice::Undecided)
        } else {
            (!self.patterns.iter().any(is_about)).then_some(Choice::Excluded)
        }
    }

    /// Whether a file that its name has not decided is an input, by its first unpacked bytes.
    pub fn takes(&self, name: &str, start: &[u8]) -> bool {
        let name = unpacked_name(Path::new(name));
        let (kind, text) = (extension(name), Text::of(start));
        if COMPANIONS.contains(&&*kind) {
            return false;
        }
        if !self.takes_text {
            let is_fragment = self.takes_fragments && text == Text::Other && kind == "xml";
            // Markdown often starts with HTML.
            return text == Text::Markup && kind != "md" || is_fragment;
        }
        let stem = name.file_stem().unwrap_or_default();
        let is_note = NOTES.contains(&&*kind)
            || ["readme", "license"]
                .iter()
                .any(|it| stem.eq_ignore_ascii_case(it));
        text != Text::Binary && !is_note
    }
}

/// Whether these first bytes could be those of a document.
pub(super) fn starts_as_xml(start: &[u8]) -> bool {
    Text::of(start) == Text::Markup
}

/// Whether a name is that of an archive.
pub(super) fn is_archive(name: &Path) -> bool {
    is_tar(name) || matches!(&*extension(name), "zip" | "7z")
}

pub(super) fn is_tar(name: &Path) -> bool {
    let kind = extension(unpacked_name(name));
    matches!(&*kind, "tar" | "tgz" | "tbz" | "tbz2" | "txz" | "tzst")
}

fn unpacked_name(name: &Path) -> &Path {
    let stem = Packing::of_extension(&extension(name)).and(name.file_stem());
    stem.map_or(name, Path::new)
}

#[derive(PartialEq, Eq)]
enum Text {
    Markup,
    Other,
    Binary,
}

impl Text {
    fn of(start: &[u8]) -> Self {
        let (is_wide, rest) = match start {
            [0xEF, 0xBB, 0xBF, rest @ ..] => (false, rest),
            [0xFF, 0xFE, rest @ ..] | [0xFE, 0xFF, rest @ ..] => (true, rest),
            [0, 1..=0x7F, 0, 1..=0x7F, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => (true, start),
            _ => (false, start),
        };
        let is_mark = |byte: &&u8| !(byte.is_ascii_whitespace() || is_wide && **byte == 0);
        let mut marks = rest.iter().filter(is_mark);
        match marks.next() {
            // A declaration of an element, an entity or attributes starts a DTD.
            Some(b'<')
                if marks.next() == Some(&b'!') && matches!(marks.next(), Some(b'A' | b'E')) =>
            {
                Self::Other
            }
            Some(b'<') => Self::Markup,
            // The markup may come after more blanks than have been read.
            None if start.len() >= super::open::START_BYTES => Self::Markup,
            _ if !is_wide && rest.contains(&0) => Self::Binary,
            _ => Self::Other,
        }
    }
}
