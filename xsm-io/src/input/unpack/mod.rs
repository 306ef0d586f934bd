//! Unpacks one stream, on as many threads as its format allows.
//!
//! Only the thread that asks for bytes reads the packed ones, so they may come from a pipe or from
//! inside an archive. It cuts them into blocks for a crew where the format has such. If they are a
//! file, all that happens on a thread of its own, ahead of the query.

mod ahead;
mod bzip2;
mod gzip;
mod xz;
mod zstd;

use std::io::{self, BufRead, BufReader, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use lzma_rust2::XzReader;

pub(super) use self::ahead::read_ahead;
use super::fault::{Flow, Named};
use super::open::{Bytes, Left};
use crate::packing::Packing;

/// Packed bytes that take longer than starting a thread.
pub(super) const WORTH_A_THREAD: u64 = 128 << 10;
const BUFFER_BYTES: usize = 64 << 10;

/// What is done with the unpacked bytes.
pub(super) type Take<'a> = dyn FnMut(Bytes<'_>) -> Flow<Left> + 'a;

#[derive(Clone, Copy)]
pub(super) struct Unpacker<'a> {
    pub name: &'a str,
    pub threads: usize,
    pub may_block: bool,
    pub is_lenient: bool,
    /// How many runs of line ends or zeros have been skipped after gzip streams.
    pub padding: &'a AtomicU64,
}

/// It can go to another thread if `R` can.
enum Unpacked<'a, R: Read> {
    Gzip(gzip::Members<'a, R>),
    Bzip2(bzip2::Blocks<R>),
    Xz(Box<XzReader<R>>),
    Zstd(zstd::Frames<R>),
}

impl<'a> Unpacker<'a> {
    pub fn unpack(mut self, packing: Packing, bytes: Bytes<'_>, take: &mut Take<'_>) -> Flow<Left> {
        let stored = match bytes {
            Bytes::Stored(stored) => stored,
            Bytes::Stream(stream) => {
                let unpacked = self.reader(packing, BufReader::with_capacity(BUFFER_BYTES, stream));
                return take(Bytes::Stream(Box::new(unpacked)));
            }
        };
        if self.threads == 1 || stored.length() < WORTH_A_THREAD {
            self.threads = 1;
            return take(Bytes::Stream(Box::new(self.reader(packing, stored))));
        }
        match (packing == Packing::Xz).then(|| xz::in_blocks(&stored, self.threads)) {
            Some(Some(blocks)) => read_ahead(&mut Named(self.name, blocks), self.threads, take),
            _ => read_ahead(&mut self.reader(packing, stored), self.threads, take),
        }
    }

    fn reader<R: BufRead>(self, packing: Packing, source: R) -> Named<'a, Unpacked<'a, R>> {
        let unpacked = match packing {
            Packing::Gzip => Unpacked::Gzip(gzip::Members::new(source, self)),
            Packing::Bzip2 => Unpacked::Bzip2(bzip2::Blocks::new(source, self.threads)),
            Packing::Xz => Unpacked::Xz(Box::new(XzReader::new(source, true))),
            // Looking for the end of a frame would hold back the results from a pipe.
            Packing::Zstd if self.may_block => Unpacked::Zstd(zstd::Frames::new(source, 1)),
            Packing::Zstd => Unpacked::Zstd(zstd::Frames::new(source, self.threads)),
        };
        Named(self.name, unpacked)
    }

    /// Tells of the repairs so far.
    pub fn warning(&self) -> Option<String> {
        let faults = match self.padding.load(Ordering::Relaxed) {
            0 => return None,
            1 => "1 fault".to_owned(),
            count => format!("{count} faults"),
        };
        Some(format!(
            "{}: repaired {faults}: {}",
            self.name,
            gzip::PADDING
        ))
    }
}

impl<R: BufRead> Read for Unpacked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            _ if buffer.is_empty() => Ok(0),
            Self::Gzip(reader) => reader.read(buffer),
            Self::Bzip2(reader) => reader.read(buffer),
            Self::Xz(reader) => reader.read(buffer),
            Self::Zstd(reader) => reader.read(buffer),
        }
    }
}
