//! Bytes in a file, in memory or with a host, which any number of readers share.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::host::HostInput;
use crate::progress::Progress;

/// A file or member up to this size is read whole.
pub(super) const SMALL_BYTES: u64 = 256 << 10;
/// The room that a file of unknown length gets at first.
const GUESSED_BYTES: u64 = 8 << 10;
/// The buffer starts small for the many short members of a zip, and doubles.
const BUFFER_BYTES: (usize, usize) = (4 << 10, 128 << 10);

/// A reader with a position of its own, which a clone starts from.
pub struct Stored {
    place: Arc<Place>,
    position: u64,
    /// Bytes of a file, and the offset of the first.
    buffer: Vec<u8>,
    buffered_from: u64,
}

enum Place {
    File(File, u64, Progress),
    Memory(Vec<u8>),
    Host(HostInput, u64),
}

impl Clone for Stored {
    fn clone(&self) -> Self {
        Self {
            position: self.position,
            ..Self::at(self.place.clone())
        }
    }
}

impl Stored {
    fn at(place: Arc<Place>) -> Self {
        Self {
            place,
            position: 0,
            buffer: Vec::new(),
            buffered_from: 0,
        }
    }

    pub(crate) fn in_memory(bytes: Vec<u8>) -> Self {
        Self::at(Arc::new(Place::Memory(bytes)))
    }

    pub(super) fn with_host(input: HostInput, length: u64) -> Self {
        Self::at(Arc::new(Place::Host(input, length)))
    }

    pub(crate) fn in_file(file: File, length: u64, progress: Progress) -> Self {
        Self::at(Arc::new(Place::File(file, length, progress)))
    }

    /// Opens a file, whose length a moment ago may be known.
    pub(super) fn open(path: &Path, length: Option<u64>, progress: &Progress) -> io::Result<Self> {
        let (file, length) = (File::open(path)?, length.unwrap_or(GUESSED_BYTES));
        if length <= SMALL_BYTES {
            let bytes = read_small(&mut &file, length)?;
            if bytes.len() as u64 <= SMALL_BYTES {
                return Ok(Self::in_memory(bytes));
            }
        }
        let length = file.metadata()?.len();
        Ok(Self::in_file(file, length, progress.clone()))
    }

    /// How many bytes there were when it was opened.
    pub(crate) fn length(&self) -> u64 {
        match &*self.place {
            Place::File(_, length, _) | Place::Host(_, length) => *length,
            Place::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        match &*self.place {
            Place::File(..) | Place::Host(..) => None,
            Place::Memory(bytes) => Some(bytes),
        }
    }

    /// Reads once, and leaves the position and the progress as they are.
    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match &*self.place {
            #[cfg(unix)]
            Place::File(file, ..) => std::os::unix::fs::FileExt::read_at(file, buffer, offset),
            #[cfg(windows)]
            Place::File(file, ..) => std::os::windows::fs::FileExt::seek_read(file, buffer, offset),
            Place::Memory(bytes) => rest_of(bytes, offset).read(buffer),
            Place::Host(input, _) => input.read_at(buffer, offset),
        }
    }

    pub(super) fn add_progress(&self, bytes: u64) {
        if let Place::File(_, _, progress) = &*self.place {
            progress.add(bytes);
        }
    }

    fn buffered(&self) -> &[u8] {
        match (
            self.as_bytes(),
            self.position.checked_sub(self.buffered_from),
        ) {
            (Some(bytes), _) => rest_of(bytes, self.position),
            (None, Some(offset)) => rest_of(&self.buffer, offset),
            (None, None) => &[],
        }
    }
}

/// All of a reader that is said to have a small `length`, or else one byte more than is small.
pub(super) fn read_small(reader: &mut dyn Read, length: u64) -> io::Result<Vec<u8>> {
    // One more, so that the end is found without growing.
    let mut bytes = vec![0; length.min(SMALL_BYTES) as usize + 1];
    let mut filled = 0;
    while filled < bytes.len() {
        match reader.read(&mut bytes[filled..]) {
            Ok(0) => {
                bytes.truncate(filled);
                return Ok(bytes);
            }
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    (reader.take(SMALL_BYTES + 1 - filled as u64)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn rest_of(bytes: &[u8], offset: u64) -> &[u8] {
    let rest = usize::try_from(offset).ok().and_then(|at| bytes.get(at..));
    rest.unwrap_or_default()
}

impl BufRead for Stored {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.buffered().is_empty() && self.as_bytes().is_none() {
            let mut buffer = std::mem::take(&mut self.buffer);
            buffer.resize((2 * buffer.len()).clamp(BUFFER_BYTES.0, BUFFER_BYTES.1), 0);
            let length = self.read_at(&mut buffer, self.position)?;
            buffer.truncate(length);
            self.add_progress(length as u64);
            (self.buffer, self.buffered_from) = (buffer, self.position);
        }
        Ok(self.buffered())
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount as u64;
    }
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if buffer.len() >= BUFFER_BYTES.1 && self.buffered().is_empty() {
            (self.read_at(buffer, self.position)).inspect(|&it| self.add_progress(it as u64))?
        } else {
            self.fill_buf()?.read(buffer)?
        };
        self.consume(length);
        Ok(length)
    }
}

impl Seek for Stored {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(distance) => self.length().checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
