//! The members of a tar.
//!
//! The library takes the end of the bytes for the end of a member or of the archive, so this
//! counts them, and refuses one that is cut short.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use tar::EntryType;

use super::Members;
use crate::Notice;
use crate::input::choose::Choice;
use crate::input::fault::{Flow, Stop, again, damaged};

const BLOCK_BYTES: u64 = 512;
const BUFFER_BYTES: usize = 64 << 10;
/// The most bytes of headers and padding between two members. Long names are held in memory.
const MOST_BETWEEN: u64 = 16 << 20;
/// A sparse member with more zeros than this is no document, and reading them could take years.
const MOST_IN_HOLES: u64 = 16 << 20;

impl Members<'_> {
    pub(super) fn read_tar(&mut self, reader: &mut dyn Read) -> Flow {
        let label = self.archive;
        let fault = |cause| damaged(&label.name, cause);
        let (read, limit) = (&Cell::new(0), &Cell::new(MOST_BETWEEN));
        let reader = BufReader::with_capacity(BUFFER_BYTES, reader);
        let mut archive = tar::Archive::new(Counted {
            reader,
            read,
            limit,
            failure: None,
        });
        // That reads archives end to end, and reaches the checksum of any packing.
        archive.set_ignore_zeros(true);
        let mut end_of_members: u64 = 0;
        for member in archive.entries().map_err(fault)? {
            let mut member = member.map_err(fault)?;
            let (kind, length) = (member.header().entry_type(), member.size());
            let is_link = matches!(kind, EntryType::Link | EntryType::Symlink);
            let is_file = kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse();
            let stored = member.header().entry_size().map_err(fault)?;
            let is_hollow = kind.is_gnu_sparse() && length.saturating_sub(stored) > MOST_IN_HOLES;
            let path = member.path_bytes();
            let label = ((is_file || is_link) && !path.ends_with(b"/")).then(|| self.label(&path));
            let mut content = Whole((&mut member).take(length));
            limit.set(u64::MAX);
            let taken = match label.flatten() {
                Some(label) if is_file && !is_hollow => self.stream(label, length, &mut content),
                Some(label) if label.choice != Choice::Excluded => {
                    self.opener.tell(Notice::Skipped(label.name), self.visitor)
                }
                _ => Ok(()),
            };
            taken.map_err(Stop::Fatal)?;
            // The library passes what is stored of a hollow member on its way to the next.
            if content.0.limit() > 0 && !is_hollow {
                io::copy(&mut content, &mut io::sink()).map_err(fault)?;
            }
            let unread = if is_hollow { stored } else { 0 };
            end_of_members = (read.get().next_multiple_of(BLOCK_BYTES)).saturating_add(unread);
            limit.set(end_of_members.saturating_add(MOST_BETWEEN));
        }
        if read.get() < end_of_members.saturating_add(BLOCK_BYTES) {
            return Err(fault(io::ErrorKind::UnexpectedEof.into()).into());
        }
        Ok(())
    }
}

struct Counted<'a, R> {
    reader: R,
    read: &'a Cell<u64>,
    limit: &'a Cell<u64>,
    /// An unpacker may go on after a bad block, and a member that nobody wants may have hidden that.
    failure: Option<io::Error>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.read.get() > self.limit.get() {
            return Err(io::Error::other("a header passes the limit of 16 MiB"));
        }
        if let Some(failure) = &self.failure {
            return Err(again(failure));
        }
        let length = self.reader.read(buffer).inspect_err(|cause| {
            self.failure = (cause.kind() != io::ErrorKind::Interrupted).then(|| again(cause));
        })?;
        self.read.set(self.read.get() + length as u64);
        Ok(length)
    }
}

/// Fails if the bytes end before the limit.
struct Whole<R>(io::Take<R>);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            length => Ok(length),
        }
    }
}
