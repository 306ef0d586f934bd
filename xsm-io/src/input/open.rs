//! Peels packings and archives off an entry, and gives what is inside to the visitor.
//!
//! To go on past a fault, some things are read twice. A visitor that cannot undo tries each input
//! out first. And a packed tar is checked whole before any member counts, since its one checksum
//! comes last. An entry is opened again for that, and a stream is kept in a temporary file.

use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use indicatif::ProgressBar;
use xsm_runtime::Result;
use xsm_runtime::scan::Options;

use super::archive::{Archive, Members};
use super::choose::{self, Choice, Chooser};
use super::entry::{Content, Label};
use super::fault::{Flow, Named, Stop, refused, unreadable};
use super::unpack::Unpacker;
use super::{Entry, Input, OnFault, PlainFile, Stored, Visitor, is_packed};
use crate::packing::Packing;
use crate::{Notice, Spool};

/// Enough to know a tar by.
pub(super) const START_BYTES: usize = 512;
/// The most archives and packings around a document.
const MOST_LAYERS: usize = 8;

pub(super) enum Bytes<'a> {
    Stored(Stored),
    Stream(Box<dyn Read + 'a>),
}

impl Bytes<'_> {
    pub fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::Stored(stored) => stored,
            Self::Stream(stream) => stream,
        }
    }

    /// Its first bytes, which are still to be read. A pipe is not waited for once it shows markup.
    fn peek(mut self, label: &Label) -> io::Result<(Vec<u8>, Self)> {
        if let Self::Stored(stored) = &mut self {
            let start =
                (stored.fill_buf()).map_err(|cause| unreadable("read", &label.name, cause))?;
            return Ok((start[..start.len().min(START_BYTES)].to_vec(), self));
        }
        let (mut start, mut length) = (vec![0; START_BYTES], 0);
        let is_enough = |start: &[u8]| start.contains(&b'<') || Packing::of_start(start).is_some();
        while length < START_BYTES && !(label.may_block && is_enough(&start[..length])) {
            match self.reader().read(&mut start[length..]) {
                Ok(0) => {
                    start.truncate(length);
                    // A terminal would wait for a second end.
                    return Ok((start.clone(), Self::Stream(Box::new(Cursor::new(start)))));
                }
                Ok(count) => length += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        start.truncate(length);
        Ok(match self {
            Self::Stream(rest) => (
                start.clone(),
                Self::Stream(Box::new(Cursor::new(start).chain(rest))),
            ),
            stored @ Self::Stored(_) => (start, stored),
        })
    }

    /// Reads a stream to its end, where its checksum is.
    fn verify(&mut self) -> io::Result<()> {
        match self {
            Self::Stored(_) => Ok(()),
            Self::Stream(stream) => io::copy(stream, &mut io::sink()).map(drop),
        }
    }
}

/// How often the same bytes have been opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    First,
    Second,
    /// They cannot be opened again.
    Only,
}

/// What is left to do with some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Left {
    Nothing,
    SecondTurn,
}

#[derive(Clone)]
pub(crate) struct Opener {
    pub(super) chooser: Arc<Chooser>,
    pub threads: usize,
    pub on_fault: OnFault,
    is_lenient: bool,
    /// Where temporary files go, if not in the system's folder.
    pub spill: Option<Arc<Path>>,
    /// Whether there has been an input, good or bad.
    pub(super) has_found: Arc<AtomicBool>,
}

impl Opener {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            chooser: Arc::new(Chooser {
                takes_fragments: options.is_fragment(),
                ..Chooser::default()
            }),
            threads: options.get_threads(),
            on_fault: OnFault::Stop,
            is_lenient: options.is_lenient(),
            spill: options.get_spill().map(Arc::from),
            has_found: Arc::default(),
        }
    }

    /// Opens an entry, unless the visitor puts that off.
    pub(super) fn offer(&self, entry: Entry, visitor: &mut dyn Visitor) -> Result<()> {
        (visitor.put_off(entry)?).map_or(Ok(()), |entry| self.open(&entry, visitor))
    }

    pub fn open(&self, entry: &Entry, visitor: &mut dyn Visitor) -> Result<()> {
        let mut flow = self.open_for(Turn::First, entry, visitor);
        if let Ok(Left::SecondTurn) = flow {
            flow = self.open_for(Turn::Second, entry, visitor);
        }
        self.settle(&entry.label, flow, visitor)
    }

    fn open_for(&self, turn: Turn, entry: &Entry, visitor: &mut dyn Visitor) -> Flow<Left> {
        let label = &entry.label;
        let mut peel = |bytes: Bytes<'_>| self.peel(label, bytes, 0, turn, visitor);
        match &entry.content {
            Content::File(path, length, progress) => {
                let stored = Stored::open(path, length.get().copied(), progress);
                peel(Bytes::Stored(
                    stored.map_err(|it| unreadable("open", &label.name, it))?,
                ))
            }
            Content::Stored(stored) => peel(Bytes::Stored(stored.clone())),
            Content::Zipped(member) => member.open(&label.name, self.threads, &mut peel),
        }
    }

    pub(super) fn open_stream(
        &self,
        mut label: Label,
        open: impl FnOnce(&Label) -> io::Result<Box<dyn Read>>,
        bar: &ProgressBar,
        visitor: &mut dyn Visitor,
    ) -> Result<()> {
        // Results so far should not wait for another program.
        visitor.catch_up()?;
        label.may_block = true;
        let flow = open(&label).map_err(Stop::from).and_then(|file| {
            let stream = Box::new(Named(&label.name, bar.wrap_read(file)));
            self.peel(&label, Bytes::Stream(stream), 0, Turn::Only, visitor)
        });
        self.settle(&label, flow, visitor)
    }

    /// Decides whether the visit goes on, now that a file or member is done with.
    pub(super) fn settle(
        &self,
        label: &Label,
        flow: Flow<Left>,
        visitor: &mut dyn Visitor,
    ) -> Result<()> {
        let is_wanted =
            || label.choice != Choice::Excluded || choose::is_archive(label.name.as_ref());
        match flow {
            Err(Stop::Fatal(error)) => Err(error),
            Err(Stop::Fault(error)) if is_wanted() => self.leave_out(label, error, false, visitor),
            _ => Ok(()),
        }
    }

    pub(super) fn leave_out(
        &self,
        label: &Label,
        error: xsm_runtime::Error,
        is_partial: bool,
        visitor: &mut dyn Visitor,
    ) -> Result<()> {
        if self.on_fault == OnFault::Stop {
            return Err(error);
        }
        self.has_found.store(true, Ordering::Relaxed);
        let name = label.name.clone();
        self.tell(
            Notice::Fault {
                name,
                error,
                is_partial,
            },
            visitor,
        )
    }

    pub(super) fn tell(&self, notice: Notice, visitor: &mut dyn Visitor) -> Result<()> {
        visitor.catch_up()?;
        visitor.hear(notice)
    }

    /// A copy of a stream, which can be read again and in any order.
    pub(super) fn keep(&self, stream: &mut dyn Read) -> io::Result<Stored> {
        let mut spool = Spool::new(self.spill.as_deref());
        io::copy(stream, &mut spool)?;
        spool.take()
    }

    pub(super) fn stored(&self, bytes: Bytes<'_>) -> io::Result<Stored> {
        match bytes {
            Bytes::Stored(stored) => Ok(stored),
            Bytes::Stream(mut stream) => self.keep(&mut stream),
        }
    }

    /// Takes bytes from which so many `packings` have been peeled already.
    pub(super) fn peel(
        &self,
        label: &Label,
        bytes: Bytes<'_>,
        packings: usize,
        turn: Turn,
        visitor: &mut dyn Visitor,
    ) -> Flow<Left> {
        let (start, mut bytes) = bytes.peek(label)?;
        let (name, depth) = (&*label.name, label.depth + packings);
        let (packing, archive) = (Packing::of_start(&start), Archive::of(name, &start));
        if depth >= MOST_LAYERS && (packing.is_some() || archive.is_some()) {
            let reason =
                format!("archives and packings nest deeper than the limit of {MOST_LAYERS}");
            return Err(refused(name, reason).into());
        }
        if let Some(packing) = packing {
            let unpacker = Unpacker {
                name,
                threads: self.threads,
                may_block: label.may_block,
                is_lenient: self.is_lenient,
                padding: &AtomicU64::new(0),
            };
            let left = unpacker.unpack(packing, bytes, &mut |bytes| {
                self.peel(label, bytes, packings + 1, turn, visitor)
            })?;
            if let Some(warning) = unpacker.warning().filter(|_| left == Left::Nothing) {
                (self.tell(Notice::Warning(warning), visitor)).map_err(Stop::Fatal)?;
            }
            return Ok(left);
        }
        let Some(archive) = archive else {
            return self.document(label, &start, bytes, packings, turn, visitor);
        };
        let ends_in_checksum = depth > 0 && matches!(bytes, Bytes::Stream(_));
        if archive == Archive::Tar && ends_in_checksum && self.on_fault != OnFault::Stop {
            match turn {
                Turn::First => return Ok(bytes.verify().map(|()| Left::SecondTurn)?),
                Turn::Only => bytes = Bytes::Stored(self.stored(bytes)?),
                Turn::Second => {}
            }
        }
        Members::new(self, label, depth + 1, visitor).read(archive, bytes)?;
        Ok(Left::Nothing)
    }

    fn document(
        &self,
        label: &Label,
        start: &[u8],
        mut bytes: Bytes<'_>,
        packings: usize,
        turn: Turn,
        visitor: &mut dyn Visitor,
    ) -> Flow<Left> {
        if label.choice == Choice::Excluded {
            return Ok(Left::Nothing);
        }
        // Damage must not pass for a file of another kind, here or below.
        if packings == 0
            && !label.is_link
            && !choose::starts_as_xml(start)
            && is_packed(label.name.as_ref())
        {
            let reason = "it is truncated or damaged, or is not what its extension says";
            return Err(refused(&label.name, reason).into());
        }
        if (label.choice == Choice::Undecided || label.is_link)
            && !self.chooser.takes(&label.name, start)
        {
            bytes.verify()?;
            (self.tell(Notice::Skipped(label.name.clone()), visitor)).map_err(Stop::Fatal)?;
            return Ok(Left::Nothing);
        }
        self.has_found.store(true, Ordering::Relaxed);
        visitor.catch_up().map_err(Stop::Fatal)?;
        let is_tried = self.on_fault == OnFault::Try
            || self.on_fault == OnFault::TryAmongSeveral && !label.is_alone;
        if is_tried && turn == Turn::First {
            give(label, bytes, packings, |input| visitor.try_out(input))?;
            return Ok(Left::SecondTurn);
        } else if is_tried && turn == Turn::Only {
            let copy = self.stored(bytes)?;
            give(label, Bytes::Stored(copy.clone()), packings, |input| {
                visitor.try_out(input)
            })?;
            bytes = Bytes::Stored(copy);
        }
        match give(label, bytes, packings, |input| visitor.read(input)) {
            Ok(()) => Ok(Left::Nothing),
            Err(error) if self.on_fault == OnFault::Undo => Err(error.into()),
            Err(error) => Err(Stop::Fatal(error)),
        }
    }
}

fn give(
    label: &Label,
    bytes: Bytes<'_>,
    packings: usize,
    visit: impl FnOnce(Input<'_>) -> Result<()>,
) -> Result<()> {
    let (name, position) = (&*label.name, &AtomicU64::new(0));
    let give_from = |reader: &mut dyn Read, file: Option<PlainFile<'_>>| {
        visit(Input {
            name,
            path: label.file.as_deref(),
            may_block: label.may_block && file.is_none(),
            reader,
            plain: file.filter(|_| label.depth + packings == 0),
            bytes: file.and_then(|file| file.stored.as_bytes()),
            uri: label.uri.as_deref(),
            is_unpacked: packings > 0,
        })
    };
    let given = match bytes {
        Bytes::Stream(mut stream) => give_from(&mut stream, None),
        Bytes::Stored(ref stored) => {
            let file = PlainFile {
                name,
                stored,
                position,
            };
            give_from(&mut { file }, Some(file))
        }
    };
    given.map_err(|error| error.with_input_name(name))
}
