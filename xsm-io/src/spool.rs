//! Bytes that are kept for later: in memory while they are few, and then in a file without a name.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::failed;
use crate::input::Stored;
use crate::progress::Progress;

const MOST_IN_MEMORY: u64 = 4 << 20;

/// Clones write to the same place.
#[derive(Clone)]
pub struct Spool(Arc<Mutex<Kept>>);

struct Kept {
    folder: Option<PathBuf>,
    most_in_memory: u64,
    most: u64,
    file: Option<File>,
    in_file: u64,
    /// What follows the bytes in the file.
    memory: Vec<u8>,
}

impl Spool {
    /// Its file will be in this folder, or else in the system's.
    #[must_use]
    pub fn new(folder: Option<&Path>) -> Self {
        Self::bounded(folder, MOST_IN_MEMORY, u64::MAX)
    }

    /// One that keeps no more than `allowance` in memory, and fails past `most` in all.
    pub(crate) fn bounded(folder: Option<&Path>, allowance: u64, most: u64) -> Self {
        Self(Arc::new(Mutex::new(Kept {
            folder: folder.map(Path::to_owned),
            most_in_memory: allowance.min(MOST_IN_MEMORY),
            most,
            file: None,
            in_file: 0,
            memory: Vec::new(),
        })))
    }

    /// Reads all that was written.
    pub fn into_reader(self) -> io::Result<impl Read + Clone> {
        self.take()
    }

    /// Gives all that was written, and starts again.
    pub(crate) fn take(&self) -> io::Result<Stored> {
        let mut kept = self.lock();
        if kept.file.is_some() {
            kept.move_to_file()?;
        }
        let length = std::mem::take(&mut kept.in_file);
        Ok(match kept.file.take() {
            Some(file) => Stored::in_file(file, length, Progress::default()),
            None => Stored::in_memory(std::mem::take(&mut kept.memory)),
        })
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn move_to_file(&mut self) -> io::Result<()> {
        let folder = self.folder.clone().unwrap_or_else(std::env::temp_dir);
        let unkept = |cause| {
            let source = if self.folder.is_some() {
                ""
            } else {
                " (TMPDIR)"
            };
            let place = format!("a temporary file in {}{source}", folder.display());
            failed("keep", &place, &cause)
        };
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&folder).map_err(unkept)?),
        };
        file.write_all(&self.memory).map_err(unkept)?;
        self.in_file += self.memory.len() as u64;
        self.memory.clear();
        Ok(())
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.lock();
        kept.memory.extend_from_slice(bytes);
        if kept.in_file > kept.most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if kept.memory.len() as u64 > kept.most_in_memory {
            kept.move_to_file()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
