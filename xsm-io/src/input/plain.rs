//! A plain file, which several threads read at once.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};

use indicatif::ProgressBar;
use xsm_runtime::drive::Source;

use crate::failed;

/// A file that is not packed, and can be read in any order.
pub struct PlainFile<'a> {
    name: &'a str,
    file: &'a File,
    length: u64,
    bar: &'a ProgressBar,
}

impl<'a> PlainFile<'a> {
    /// Nothing for a pipe, a device, or a file that has been read in part.
    pub(super) fn new(name: &'a str, mut file: &'a File, bar: &'a ProgressBar) -> Option<Self> {
        let about = file.metadata().ok().filter(|about| about.is_file())?;
        (file.stream_position().ok()? == 0).then_some(Self {
            name,
            file,
            length: about.len(),
            bar,
        })
    }
}

impl Source for PlainFile<'_> {
    fn skip_to_end(&self) -> io::Result<()> {
        let mut file = self.file;
        let sought = file.seek(SeekFrom::Start(self.length));
        sought
            .map(drop)
            .map_err(|cause| failed("read", self.name, &cause))
    }

    fn length(&self) -> u64 {
        self.length
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let (room, at) = (&mut buffer[filled..wanted], offset + filled as u64);
            #[cfg(unix)]
            let read = std::os::unix::fs::FileExt::read_at(self.file, room, at);
            #[cfg(windows)]
            let read = std::os::windows::fs::FileExt::seek_read(self.file, room, at);
            filled += match read {
                Ok(0) => Err(io::Error::other("it has shrunk while being read")),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Ok(0),
                read => read,
            }
            .map_err(|cause| failed("read", self.name, &cause))?;
        }
        Ok(filled)
    }

    fn progress(&self, bytes: u64) {
        self.bar.inc(bytes);
    }
}
