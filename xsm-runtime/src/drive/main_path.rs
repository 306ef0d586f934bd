//! Notices when a query's main path matches nothing, and remembers what was there instead.
//!
//! The watch follows the path down the tape and jumps over every other element. It ends at the
//! first whole match, which is usually in the first window.

use std::ops::Range;
use std::sync::Arc;

use crate::scan::{Kind, Tape};
use crate::value::{NodeKind, NodeTest};

/// Names that a warning lists.
const MOST_NAMES: usize = 8;
/// Bytes in the longest name or namespace that is remembered.
const LONGEST_NAME: usize = 500;

/// Follows one path until it matches.
#[derive(Clone, PartialEq)]
pub struct MainPathWatch {
    /// Element tests, one for each level.
    steps: Vec<NodeTest>,
    /// Whether the last step follows `//`.
    ends_at_any_depth: bool,
    /// How many steps the open elements match.
    matched: usize,
    /// The most steps that ever matched.
    deepest: usize,
    /// Local names and namespaces that failed the step after `deepest`.
    found: Vec<(String, String)>,
    /// The namespace of an element that failed that step only by its namespace.
    other_namespace: Option<String>,
}

impl MainPathWatch {
    /// `path` is as [`Machine::main_path`](super::Machine::main_path) gives it.
    #[must_use]
    pub fn new(path: &[NodeTest]) -> Self {
        let is_element = |test: &&NodeTest| test.kind == Some(NodeKind::Element);
        let mut steps: Vec<_> = path.iter().take_while(is_element).cloned().collect();
        let descendant = match &path[steps.len()..] {
            [gap, last, ..] if gap.kind.is_none() && is_element(&last) => Some(last.clone()),
            _ => None,
        };
        let ends_at_any_depth = descendant.is_some();
        steps.extend(descendant);
        Self {
            steps,
            ends_at_any_depth,
            matched: 0,
            deepest: 0,
            found: Vec::new(),
            other_namespace: None,
        }
    }

    /// Reads the next window.
    pub fn observe(&mut self, tape: &Tape) {
        self.follow(tape, 0..tape.pause());
    }

    fn follow(&mut self, tape: &Tape, tokens: Range<usize>) {
        let mut at = tokens.start;
        while at < tokens.end && !self.has_matched() {
            let depth = tape.depth(at) as usize;
            let searches_below = self.ends_at_any_depth && self.matched + 1 == self.steps.len();
            match tape.kind(at) {
                Kind::Open if searches_below => {
                    self.try_step(tape, at);
                }
                Kind::Open if depth > self.matched + 1 || !self.try_step(tape, at) => {
                    at = tape.close_of(at);
                    continue;
                }
                Kind::Close if depth == self.matched => self.matched -= 1,
                _ => {}
            }
            at += 1;
        }
    }

    fn has_matched(&self) -> bool {
        self.deepest == self.steps.len()
    }

    /// Forgets all that it has seen.
    pub(super) fn restart(&mut self) {
        (self.matched, self.deepest, self.other_namespace) = (0, 0, None);
        self.found.clear();
    }

    fn try_step(&mut self, tape: &Tape, open: usize) -> bool {
        let step = &self.steps[self.matched];
        let (local, namespace) = (tape.local_name(open), tape.namespace(open));
        let has_local_name = step
            .local
            .as_ref()
            .is_none_or(|wanted| wanted.as_bytes() == local);
        if has_local_name
            && step
                .namespace
                .as_ref()
                .is_none_or(|wanted| wanted == namespace)
        {
            self.matched += 1;
            if self.matched > self.deepest {
                self.deepest = self.matched;
                self.found.clear();
                self.other_namespace = None;
            }
            return true;
        }
        if self.matched == self.deepest && local.len().max(namespace.len()) <= LONGEST_NAME {
            if has_local_name && self.other_namespace.is_none() {
                self.other_namespace = Some(namespace.to_owned());
            }
            let is_known = |known: &(String, String)| known.0.as_bytes() == local;
            if self.found.len() <= MOST_NAMES && !self.found.iter().any(is_known) {
                self.found.push((
                    String::from_utf8_lossy(local).into_owned(),
                    namespace.to_owned(),
                ));
            }
        }
        false
    }

    /// What to tell the user, if the path has not matched.
    pub(super) fn warning(&self) -> Option<String> {
        self.warning_with(|namespace| {
            format!("start the query with `declare default element namespace {namespace:?};`")
        })
    }

    /// The same, where `declare` says how to make a namespace the default.
    pub fn warning_with(&self, declare: impl Fn(&str) -> String) -> Option<String> {
        let missed = self.steps.get(self.deepest)?;
        let place = match self.deepest {
            0 if self.ends_at_any_depth && self.steps.len() == 1 => "the input".to_owned(),
            0 => "the top of the input".to_owned(),
            reached => self.path_text(reached),
        };
        let path = self.path_text(self.steps.len());
        let mut warning = format!(
            "the path {path} matches nothing: {place} has {}",
            self.found_text()
        );
        if let Some(namespace) = &self.other_namespace {
            warning += &match missed.namespace.as_deref().unwrap_or_default() {
                "" => format!("\n  {}, or use --any-namespace", declare(namespace)),
                wanted if namespace.is_empty() => {
                    format!(
                        "\n  the query asks for the namespace {wanted:?}, and the element is in none"
                    )
                }
                wanted => format!(
                    "\n  the query asks for the namespace {wanted:?}; declare {namespace:?} instead"
                ),
            };
        }
        Some(warning)
    }

    fn path_text(&self, length: usize) -> String {
        let mut text = String::new();
        for (index, step) in self.steps[..length].iter().enumerate() {
            let is_descendant = self.ends_at_any_depth && index + 1 == self.steps.len();
            text += if is_descendant { "//" } else { "/" };
            text += step.local.as_deref().unwrap_or("*");
        }
        text
    }

    fn found_text(&self) -> String {
        if self.found.is_empty() {
            return "no elements".to_owned();
        }
        let listed = &self.found[..self.found.len().min(MOST_NAMES)];
        let runs = listed.chunk_by(|left, right| left.1 == right.1).map(|run| {
            let names =
                Vec::from_iter(run.iter().map(|(local, _)| format!("<{local}>"))).join(", ");
            match run[0].1.as_str() {
                "" => names,
                namespace => format!("{names} in the namespace {namespace:?}"),
            }
        });
        let more = (self.found.len() > MOST_NAMES).then(|| "and others".to_owned());
        Vec::from_iter(runs.chain(more)).join("; ")
    }
}

/// Follows the path through each document of one input.
///
/// Streams often mix kinds of message, so if some documents match, only those are told of that
/// miss by their namespace.
#[derive(Default)]
pub(super) struct DocumentMisses {
    documents: u64,
    has_matched: bool,
    first_warning: Option<String>,
    foreign: u64,
    /// The number of the first document in another namespace, its input's name in a collection, and
    /// its warning.
    first_foreign: Option<(u64, Option<Arc<str>>, String)>,
}

impl DocumentMisses {
    /// Reads the next window, and has `watch` start afresh on each document.
    pub(super) fn observe(&mut self, tape: &Tape, watch: &mut MainPathWatch) {
        let mut start = 0;
        loop {
            let end = tape.next_close(start, 0);
            watch.follow(tape, start..end);
            if end == tape.pause() {
                return;
            }
            self.count(watch, tape);
            watch.restart();
            start = end + 1;
        }
    }

    fn count(&mut self, watch: &MainPathWatch, tape: &Tape) {
        self.documents += 1;
        self.has_matched |= watch.has_matched();
        if self.documents == 1 {
            self.first_warning = watch.warning();
        }
        if watch.other_namespace.is_some() {
            self.foreign += 1;
            if self.foreign == 1 {
                let name = tape.input_name.clone();
                self.first_foreign = watch.warning().map(|why| (self.documents, name, why));
            }
        }
    }

    /// Adds the documents that a later piece has seen.
    pub(super) fn absorb(&mut self, later: Self) {
        if self.documents == 0 {
            self.first_warning = later.first_warning;
        }
        if self.first_foreign.is_none() {
            let renumber = |(number, name, why)| (self.documents + number, name, why);
            self.first_foreign = later.first_foreign.map(renumber);
        }
        self.documents += later.documents;
        self.foreign += later.foreign;
        self.has_matched |= later.has_matched;
    }

    /// What to tell the user, if anything.
    pub(super) fn warning(self) -> Option<String> {
        let (foreign, documents) = (self.foreign, self.documents);
        match (self.has_matched, self.first_foreign) {
            (true, Some((number, name, why))) => {
                let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
                Some(format!(
                    "in {foreign} of {documents} documents, first in number {number}{name}, {why}"
                ))
            }
            (true, None) => None,
            (false, Some((.., why))) => Some(why),
            (false, None) => self.first_warning,
        }
    }
}
