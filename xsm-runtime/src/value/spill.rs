//! A temporary file for what does not fit the budget.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::budget;

/// It has no name once it is open, so it goes however the process ends.
pub(crate) struct SpillFile {
    file: Mutex<File>,
    len: u64,
    folder: PathBuf,
}

impl SpillFile {
    /// A file in the folder of this thread's budget.
    pub fn create() -> io::Result<Self> {
        Self::create_in(budget::spill_folder(Path::to_owned).ok_or(io::ErrorKind::NotFound)?)
    }

    pub fn create_in(folder: PathBuf) -> io::Result<Self> {
        Ok(Self {
            file: Mutex::new(nameless(&folder).map_err(|cause| failed(&folder, &cause))?),
            len: 0,
            folder,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Writes all of it to `out`.
    pub fn copy_to(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.rewind()
            .and_then(|()| io::copy(&mut *file, out))
            .map(drop)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        (file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| file.read_exact(buffer)))
        .map_err(|cause| failed(&self.folder, &cause))
    }
}

/// Appends.
impl Write for SpillFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        (file
            .seek(SeekFrom::Start(self.len))
            .and_then(|_| file.write_all(bytes)))
        .map_err(|cause| failed(&self.folder, &cause))?;
        self.len += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The `tempfile` crate would add to the build of every user of the macro.
fn nameless(folder: &Path) -> io::Result<File> {
    let path = folder.join(format!(
        ".xsm-spill-{:016x}",
        RandomState::new().hash_one(())
    ));
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options
        .read(true)
        .write(true)
        .create_new(true)
        .open(&path)?;
    fs::remove_file(path)?;
    Ok(file)
}

fn failed(folder: &Path, cause: &io::Error) -> io::Error {
    let message = format!("cannot spill to a file in {}: {cause}", folder.display());
    io::Error::new(cause.kind(), message)
}
