//! The files that are being written, which appear together or not at all.
//!
//! There may be more keys than a process can have open files. So each file's next bytes wait in
//! memory, and when those are many, each file is opened, added to and closed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use xsm_io::failed;
use xsm_runtime::Result;

use super::names::stem_of;

const DECLARATION: &[u8] = b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>";
/// The most bytes that wait for one file, and for all.
const MOST_WAITING: (usize, usize) = (256 << 10, 32 << 20);

/// An ancestor of a record.
pub struct Around {
    pub identity: (u64, u64),
    pub start: String,
    pub end: String,
}

/// A file that can take more records.
#[derive(Default)]
struct Part {
    name: String,
    /// The elements that are open in it.
    open: Arc<[Around]>,
    records: u64,
    waiting: Vec<u8>,
}

#[derive(Default)]
pub struct Parts {
    folder: PathBuf,
    /// A hidden folder inside that, which has the files until the commit. A trial has none.
    draft: Option<TempDir>,
    has_made_folder: bool,
    records_in_each: Option<NonZeroU64>,
    parts: Vec<Part>,
    by_key: HashMap<String, usize>,
    /// How many files have each stem, where that is more than one.
    namesakes: HashMap<String, u64>,
    current: usize,
    files: usize,
    waiting_bytes: usize,
    held_bytes: usize,
}

impl Parts {
    pub fn new(folder: &Path, records_in_each: Option<NonZeroU64>) -> Result<Self> {
        let has_made_folder = !folder.exists();
        let draft = fs::create_dir_all(folder).and_then(|()| {
            tempfile::Builder::new()
                .prefix(".xsm-split-")
                .tempdir_in(folder)
        });
        let mut parts = Self::default();
        parts.draft = Some(draft.map_err(|cause| unwritten(folder, &cause))?);
        (parts.folder, parts.has_made_folder) = (folder.to_owned(), has_made_folder);
        parts.records_in_each = records_in_each;
        Ok(parts)
    }

    /// Takes records, and keeps nothing of them.
    pub fn for_trial() -> Self {
        let mut parts = Self::default();
        parts.parts.push(Part::default());
        parts
    }

    /// The memory that grows with the number of keys.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Chooses the file for a record, and opens its ancestors there.
    pub fn start_record(&mut self, key: Option<&str>, around: &Arc<[Around]>) -> Result<()> {
        if self.draft.is_none() {
            return Ok(());
        }
        let known = self.by_key.get(key.unwrap_or_default()).copied();
        self.current = known.unwrap_or(self.parts.len());
        // A file has one root. Those of several documents are one if their tags are the same.
        let has_room = self.parts.get(self.current).is_some_and(|part| {
            self.records_in_each
                .is_none_or(|most| part.records < most.get())
                && (part.open.first().zip(around.first())).is_some_and(|(a, b)| a.start == b.start)
        });
        if !has_room {
            self.start_file(key)?;
        }
        let part = &mut self.parts[self.current];
        let (before, pairs) = (part.waiting.len(), part.open.iter().zip(&**around));
        let inner = pairs.skip(1).take_while(|(a, b)| a.identity == b.identity);
        let shared = if has_room { 1 + inner.count() } else { 0 };
        let ends = part.open[shared..].iter().rev().map(|it| &it.end);
        for tag in ends.chain(around[shared..].iter().map(|it| &it.start)) {
            part.waiting.extend([b"\n", tag.as_bytes()].concat());
        }
        part.waiting.push(b'\n');
        (part.open, part.records) = (around.clone(), part.records + 1);
        self.waiting_bytes += part.waiting.len() - before;
        Ok(())
    }

    /// Where the markup of the current record goes.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.parts[self.current].waiting
    }

    /// Hears that so many bytes have been put there.
    pub fn note_growth(&mut self, bytes: usize) -> Result<()> {
        if self.draft.is_none() {
            self.buffer().clear();
            return Ok(());
        }
        self.waiting_bytes += bytes;
        if self.waiting_bytes > MOST_WAITING.1 {
            return (0..self.parts.len()).try_for_each(|part| self.write(part));
        } else if self.buffer().len() > MOST_WAITING.0 {
            self.write(self.current)?;
        }
        Ok(())
    }

    fn in_draft(&self, name: &str) -> PathBuf {
        self.draft
            .as_ref()
            .map_or(&*self.folder, TempDir::path)
            .join(name)
    }

    /// Puts a new file in the current place, after ending any that is there.
    fn start_file(&mut self, key: Option<&str>) -> Result<()> {
        self.files += 1;
        let stem = key.map_or_else(|| format!("{:06}", self.files), stem_of);
        let mut name = format!("{stem}.xml");
        // The file system knows best which names are the same.
        loop {
            match File::create_new(self.in_draft(&name))
                .and_then(|mut it| it.write_all(DECLARATION))
            {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                    let count = self.namesakes.entry(stem.clone()).or_insert(1);
                    *count += 1;
                    name = format!("{stem}~{count}.xml");
                }
                made => break made.map_err(|cause| unwritten(&self.folder.join(&name), &cause))?,
            }
        }
        if self.folder.join(&name).symlink_metadata().is_ok() {
            let cause = io::Error::other("it exists; remove it, or give -o a new folder");
            return Err(unwritten(&self.folder.join(&name), &cause).into());
        }
        let part = Part {
            name,
            ..Part::default()
        };
        if self.current < self.parts.len() {
            self.end(self.current)?;
            self.parts[self.current] = part;
        } else {
            self.held_bytes += 2 * size_of::<Part>() + part.name.len() + key.map_or(0, str::len);
            self.by_key
                .insert(key.unwrap_or_default().to_owned(), self.current);
            self.parts.push(part);
        }
        Ok(())
    }

    fn write(&mut self, part: usize) -> Result<()> {
        let bytes = std::mem::take(&mut self.parts[part].waiting);
        if bytes.is_empty() {
            return Ok(());
        }
        self.waiting_bytes = self.waiting_bytes.saturating_sub(bytes.len());
        let name = &self.parts[part].name;
        let file = File::options().append(true).open(self.in_draft(name));
        let written = file.and_then(|mut file| file.write_all(&bytes));
        Ok(written.map_err(|cause| unwritten(&self.folder.join(name), &cause))?)
    }

    fn end(&mut self, index: usize) -> Result<()> {
        let part = &mut self.parts[index];
        let ends = String::from_iter(part.open.iter().rev().flat_map(|it| ["\n", &it.end])) + "\n";
        part.waiting.extend_from_slice(ends.as_bytes());
        self.waiting_bytes += ends.len();
        self.write(index)
    }

    /// Ends the files and moves them into the folder. Gives how many there are.
    pub fn commit(&mut self) -> Result<usize> {
        (0..self.parts.len()).try_for_each(|part| self.end(part))?;
        let moved = fs::read_dir(self.in_draft("")).and_then(|files| {
            let names = files
                .map(|file| Ok(file?.file_name()))
                .collect::<io::Result<Vec<_>>>()?;
            let draft = self.in_draft("");
            (names.iter()).try_for_each(|name| fs::rename(draft.join(name), self.folder.join(name)))
        });
        moved.map_err(|cause| unwritten(&self.folder, &cause))?;
        Ok(self.files)
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.draft = None;
        if self.has_made_folder {
            // It fails if there are files in it.
            _ = fs::remove_dir(&self.folder);
        }
    }
}

fn unwritten(path: &Path, cause: &io::Error) -> io::Error {
    failed("write", &path.display().to_string(), cause)
}
