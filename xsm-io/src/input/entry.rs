//! A file or member that has been found and not yet opened.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::Stored;
use super::archive::Zipped;
use super::choose::Choice;
use crate::packing::Packing;
use crate::progress::Progress;

/// From this size on, a file that can be cut keeps all threads busy by itself.
const LARGE_BYTES: u64 = 8 << 20;

/// It can be opened any number of times, on any thread.
pub struct Entry {
    pub(super) label: Label,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// Its length is found only when needed, since that takes a sixth as long as a small file does.
    File(Arc<Path>, OnceLock<u64>, Progress),
    Stored(Stored),
    Zipped(Zipped),
}

/// All that is known of a file or member but its bytes.
#[derive(Clone)]
pub(super) struct Label {
    /// What messages call it.
    pub name: String,
    /// The file that it is, or lies in.
    pub file: Option<Arc<Path>>,
    pub uri: Option<String>,
    pub choice: Choice,
    /// How many archives and packings are around it.
    pub depth: usize,
    /// Whether it is the only path that was named.
    pub is_alone: bool,
    /// Whether its archive calls it a link, so that it should hold a path.
    pub is_link: bool,
    /// Whether it comes from another program.
    pub may_block: bool,
}

impl Label {
    pub fn new(name: String, file: Option<Arc<Path>>, choice: Choice) -> Self {
        Self {
            name,
            file,
            uri: None,
            choice,
            depth: 0,
            is_alone: false,
            is_link: false,
            may_block: false,
        }
    }
}

impl Entry {
    /// About how many bytes it has.
    pub(crate) fn length(&self) -> u64 {
        match &self.content {
            Content::File(path, length, _) => {
                *length.get_or_init(|| path.metadata().map_or(0, |it| it.len()))
            }
            Content::Stored(stored) => stored.length(),
            Content::Zipped(member) => member.length,
        }
    }

    /// Whether it is large, and falls into records, blocks or members that threads can share.
    pub(crate) fn needs_all_threads(&self) -> bool {
        let mut start = [0; 8];
        let read = match &self.content {
            _ if self.length() < LARGE_BYTES => return false,
            Content::File(path, ..) => File::open(path).and_then(|mut it| it.read(&mut start)),
            Content::Stored(stored) => stored.read_at(&mut start, 0),
            Content::Zipped(_) => return false,
        };
        read.is_err() || matches!(Packing::of_start(&start), None | Some(Packing::Bzip2))
    }
}
