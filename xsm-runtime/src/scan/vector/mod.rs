//! The tier that reads well-formed content with vector instructions.
//!
//! `<` cannot occur in an attribute's value, so one pass that lists every `<` finds every tag, and
//! no tag has to wait for the one before it to be read. The same pass checks the common references
//! and marks the rest, so most text needs no further look. The padding after the window is all `<`,
//! so no loop needs to test for the end.
//!
//! The `kernel` turns that index into tokens. It has `attributes` read what is not `plain` in a start
//! tag, and `tag` settle what namespaces (`scopes`) and a DTD (`defined`) do to it. It stops at anything but
//! a tag or a whole text node, which `content` reads before it goes on.
//!
//! This tier never reports an error, repairs nothing and never waits for input. At anything
//! unfinished or wrong, and at an entity that holds markup, it stops before that token, and the
//! general tier reads it.

mod attributes;
mod classes;
mod content;
mod defined;
mod index;
mod kernel;
mod plain;
mod scopes;
mod tag;

pub(super) use fearless_simd::{Level, dispatch};

use self::attributes::MOST_ATTRIBUTES;
use self::defined::Repeat;
use self::index::Index;
use self::plain::Stamps;
use self::scopes::Prefixes;
use super::dtd::Dtd;
use super::options::Limit;
use super::recorder::Recorder;
use super::rules::Rules;
use super::window::{PADDING, Window};

#[derive(Debug, Default)]
pub(super) struct Vector {
    index: Index,
    is_indexed: bool,
    /// As in [`Reader`], when it last stopped in this window.
    next_tag: usize,
    next_rare: u32,
    /// Made when it is first needed.
    memory: Option<Box<Memory>>,
}

/// Fixed-size memories of recent names.
#[derive(Debug, Default)]
struct Memory {
    stamps: Stamps,
    prefixes: Prefixes,
}

/// One turn of this tier. A method that gives `None` has left the next token to the general tier.
struct Reader<'a> {
    text: &'a str,
    /// The text and its padding.
    padded: &'a [u8],
    index: &'a Index,
    memory: &'a mut Memory,
    recorder: &'a mut Recorder,
    rules: &'a mut Rules,
    /// Where the next token starts.
    at: usize,
    /// Where in the index's list the first tag from there on is.
    next_tag: usize,
    /// No rare byte lies between `at` and this.
    next_rare: u32,
    /// How many of the open elements were open when this turn began.
    inherited: u32,
    /// 1 if there is a single root, after which this tier must stop.
    roots: u32,
    most_depth: u32,
    most_attributes: usize,
    dtd: Option<&'a Dtd>,
    /// The DTD, if it can change a tag.
    affecting_dtd: Option<&'a Dtd>,
    repeat: Option<Repeat<'a>>,
}

impl Vector {
    /// Notes that the window has changed.
    pub fn forget_window(&mut self) {
        self.is_indexed = false;
    }

    /// Notes that it will work for another scanner.
    pub fn forget_scanner(&mut self) {
        self.forget_window();
        (self.memory.iter_mut()).for_each(|memory| memory.prefixes.forget());
    }

    /// Reads from a padded window, in content or at the root's start tag, for as long as it can.
    pub fn read(
        &mut self,
        level: Level,
        window: &mut Window,
        recorder: &mut Recorder,
        rules: &mut Rules,
    ) {
        let options = &rules.options;
        // No tag may be able to pass the limit, even when all that a DTD adds to it is escaped.
        let unread = window.end - window.at;
        let longest = match recorder.state.dtd {
            Some(_) => "&quot;".len() * (unread + 2 * Reader::MOST_ADDED),
            None => unread,
        };
        if unread == 0 || longest as u64 > options.get_limit(Limit::Tag) {
            return;
        }
        let padded = &window.bytes[..window.end + PADDING];
        if !std::mem::replace(&mut self.is_indexed, true) {
            assert!(padded.ends_with(&[b'<'; PADDING]));
            dispatch!(level, simd => self.index.build(simd, padded, window.at, window.end));
            (self.next_tag, self.next_rare) = (0, 0);
        }
        let (dtd, memory) = (
            recorder.state.dtd.clone(),
            self.memory.get_or_insert_default(),
        );
        memory.prefixes.follow(recorder);
        rules.read = window.dropped;
        let mut reader = Reader {
            text: window.text(),
            padded,
            index: &self.index,
            memory,
            at: window.at,
            next_tag: self.next_tag,
            next_rare: self.next_rare,
            inherited: recorder.depth,
            roots: u32::from(!options.fragment),
            most_depth: options.get_limit(Limit::Depth).min(u32::MAX.into()) as u32,
            most_attributes: options.get_limit(Limit::Attributes).min(MOST_ATTRIBUTES) as usize,
            dtd: dtd.as_deref(),
            affecting_dtd: dtd.as_deref().filter(|dtd| dtd.affects_tags()),
            repeat: None,
            recorder,
            rules,
        };
        reader.move_to(window.at);
        reader.read(level);
        reader.memory.prefixes.hand_over(reader.recorder);
        (self.next_tag, self.next_rare) = (reader.next_tag, reader.next_rare);
        window.at = reader.at;
    }
}

impl Reader<'_> {
    fn read(&mut self, level: Level) -> Option<()> {
        let start = self.at;
        let has_left_root =
            |reader: &Self| reader.recorder.depth < reader.roots && reader.at > start;
        while !(has_left_root(self) || self.recorder.is_full()) {
            if !self.recorder.state.in_text {
                dispatch!(level, simd => self.run_kernel(simd));
            }
            if !has_left_root(self) {
                self.content(level)?;
            }
        }
        Some(())
    }

    /// The offset of the next `<`.
    #[inline]
    fn tag(&self) -> usize {
        self.index.tags()[self.next_tag] as usize
    }

    /// Comments and CDATA sections can hold `<`.
    #[inline]
    fn move_to(&mut self, at: usize) {
        self.at = at;
        while self.tag() < at {
            self.next_tag += 1;
        }
    }

    /// How many elements, from the outermost, the kernel may not close: it has not seen them open,
    /// or they are the root.
    #[inline]
    fn unclosable(&self) -> u32 {
        self.inherited.max(self.roots)
    }
}
