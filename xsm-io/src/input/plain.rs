//! A plain file, which several threads read at once.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use xsm_runtime::drive::Source;

use super::Stored;
use super::fault::unreadable;

/// A file that is not packed, and can be read in any order. Copies share a position as readers.
#[derive(Clone, Copy)]
pub struct PlainFile<'a> {
    pub(super) name: &'a str,
    pub(super) stored: &'a Stored,
    pub(super) position: &'a AtomicU64,
}

impl PlainFile<'_> {
    /// A reader of its own, which may outlive the visit.
    #[must_use]
    pub fn stored(&self) -> Stored {
        self.stored.clone()
    }
}

impl Read for PlainFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = (self.stored).read_at(buffer, self.position.load(Ordering::Relaxed));
        let length = read.map_err(|cause| unreadable("read", self.name, cause))?;
        self.position.fetch_add(length as u64, Ordering::Relaxed);
        self.progress(length as u64);
        Ok(length)
    }
}

impl Source for PlainFile<'_> {
    fn skip_to_end(&self) -> io::Result<()> {
        self.position.store(self.length(), Ordering::Relaxed);
        Ok(())
    }

    fn length(&self) -> u64 {
        self.stored.length()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self
            .length()
            .saturating_sub(offset)
            .min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let (room, at) = (&mut buffer[filled..wanted], offset + filled as u64);
            filled += match self.stored.read_at(room, at) {
                Ok(0) => Err(io::Error::other("it has shrunk while being read")),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Ok(0),
                read => read,
            }
            .map_err(|cause| unreadable("read", self.name, cause))?;
        }
        Ok(filled)
    }

    fn progress(&self, bytes: u64) {
        self.stored.add_progress(bytes);
    }
}
