//! Files that are being written, for any number of tables.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use xsm_io::name_file;

/// The tables whose drafts stay open. A process may be allowed only 256 open files.
const MOST_OPEN_TABLES: usize = 32;

/// Makes the drafts of one table.
pub struct Drafts {
    folder: PathBuf,
    stay_open: bool,
}

impl Drafts {
    /// `table` is its place among those of the load.
    pub fn new(folder: PathBuf, table: usize) -> Self {
        Self {
            folder,
            stay_open: table < MOST_OPEN_TABLES,
        }
    }

    pub fn start(&self) -> io::Result<Draft> {
        if self.stay_open {
            return tempfile::tempfile_in(&self.folder).map(Draft::Unnamed);
        }
        let named = tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path));
        Ok(Draft::Named(named?.into_temp_path()))
    }
}

pub enum Draft {
    /// The system reclaims it however the process ends.
    Unnamed(File),
    /// It is opened for each write. After a kill, the next load removes it.
    Named(TempPath),
}

impl Draft {
    /// Adds all of a file, and gives its length.
    pub fn copy_from(&mut self, from: &mut File) -> io::Result<u64> {
        self.at_end(|file| io::copy(from, file))
    }

    /// Gives what was written, from its start.
    pub fn reader(&self) -> io::Result<File> {
        let mut file = match self {
            Self::Unnamed(file) => file.try_clone()?,
            Self::Named(path) => File::open(path)?,
        };
        file.rewind().map(|()| file)
    }

    pub fn name(self, target: &Path) -> io::Result<()> {
        match self {
            Self::Unnamed(mut file) => name_file(target, &mut file),
            Self::Named(path) => Ok(path.persist(target)?),
        }
    }

    fn at_end<T>(&mut self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        match self {
            Self::Unnamed(file) => work(file),
            Self::Named(path) => work(&mut File::options().append(true).open(path)?),
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.at_end(|file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
