//! A folder with a file for each table.

#[cfg(feature = "arrow")]
mod columnar;
mod commit;
mod draft;
mod lines;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use xsm_io::failed;

use self::commit::{Changes, Stage};
use self::draft::{Draft, Drafts};
use super::load::{ReadRow, Slot, Store};
use super::lock::Lock;
use super::{Format, Notify, refusal, shortened};
use crate::model::Batch;
use crate::{Error, Result};

/// The folder for what is not a table.
const OWN: &str = ".xsm";
/// Bytes in a file's name before its extension, within what file systems allow.
const LONGEST_STEM: usize = 240;
const BUFFER_BYTES: usize = 64 << 10;

/// The file of one table, as it is being written.
trait TableFile: Send {
    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()>;

    /// Gives the whole file, with the earlier rows and with every column in every row.
    fn finish(self: Box<Self>, slot: &Slot) -> Result<Draft>;
}

pub struct Folder {
    path: PathBuf,
    format: Format,
    formulas: lines::Formulas,
    files: Vec<Box<dyn TableFile>>,
    finished: Vec<Draft>,
    plan: Changes,
    // Dropped in this order.
    stage: Stage,
    _lock: Lock,
    _made: Made,
}

/// The folders that this load made, deepest first. They go again if they stay empty.
struct Made(Vec<PathBuf>);

impl Drop for Made {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Folder {
    pub fn open(path: &Path, format: Format, spreadsheet: bool, notify: &Notify) -> Result<Self> {
        let own = path.join(OWN);
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let made = Made(
            own.ancestors()
                .take_while(is_missing)
                .map(Path::to_owned)
                .collect(),
        );
        let (stage, lock) = Lock::acquire(own.join("lock"), || fs::create_dir_all(&own), notify)
            .and_then(|lock| Ok((Stage::open(path, notify)?, lock)))
            .map_err(|cause| failed("write", &path.display().to_string(), &cause))?;
        Ok(Self {
            path: path.to_owned(),
            format,
            formulas: lines::Formulas::new(spreadsheet, notify),
            files: Vec::new(),
            finished: Vec::new(),
            plan: Changes {
                catalog: format!("{}.json", format.extension()),
                ..Changes::default()
            },
            stage,
            _lock: lock,
            _made: made,
        })
    }

    /// Escapes, as `%2F`, all that a file system could take for more than a name.
    fn file_name(&self, table: &str) -> String {
        let mut stem = String::new();
        for character in table.chars() {
            let is_special = character.is_ascii_control() || r#"/\:*?"<>|%"#.contains(character);
            if is_special || character == '.' && stem.is_empty() {
                stem.push_str(&format!("%{:02X}", u32::from(character)));
            } else {
                stem.push(character);
            }
        }
        format!(
            "{}.{}",
            shortened(stem, LONGEST_STEM),
            self.format.extension()
        )
    }

    fn file_of(&self, slot: &Slot) -> PathBuf {
        self.path.join(self.file_name(&slot.entry.table.name))
    }

    /// Puts a file's name in an error that the system gave.
    fn explain(&self, action: &str, slot: &Slot, error: Error) -> Error {
        match error.io_error() {
            Some(cause) => failed(action, &self.file_of(slot).display().to_string(), cause).into(),
            None => error,
        }
    }

    fn start_file(&self, slot: &Slot) -> Result<Box<dyn TableFile>> {
        let path = self.file_of(slot);
        let earlier = slot.continues.then_some(&*path);
        if let Some(file) = &earlier
            && file.metadata()?.len() != slot.entry.bytes
        {
            return Err(refusal(format!(
                "cannot append to {}: it is not as a load left it, so its keys are not known; \
                 use --replace, or another folder",
                path.display()
            )));
        }
        let drafts = Drafts::new(self.stage.new.clone(), slot.index);
        Ok(match self.format {
            #[cfg(feature = "arrow")]
            Format::Arrow | Format::Parquet => {
                Box::new(columnar::Columnar::new(self.format, drafts, earlier))
            }
            _ => Box::new(lines::Lines::new(
                self.format,
                drafts,
                earlier,
                slot,
                &self.formulas,
            )?),
        })
    }

    fn place_files(&mut self, catalog: &str) -> io::Result<()> {
        let new = &self.stage.new;
        for (name, file) in self.plan.place.iter().zip(self.finished.drain(..)) {
            file.name(&new.join(name))?;
            if let Ok(earlier) = fs::metadata(self.path.join(name)) {
                fs::set_permissions(new.join(name), earlier.permissions())?;
            }
        }
        fs::write(new.join(&self.plan.catalog), catalog)?;
        self.stage.commit(&self.plan)
    }
}

impl Store for Folder {
    fn scales_decimals(&self) -> bool {
        matches!(self.format, Format::Arrow | Format::Parquet)
    }

    fn catalog(&mut self) -> Result<Option<String>> {
        let path = self.path.join(OWN).join(&self.plan.catalog);
        Ok(unless_missing(fs::read_to_string(&path))
            .map_err(|cause| failed("read", &path.display().to_string(), &cause))?)
    }

    fn exists(&mut self, table: &str) -> Result<bool> {
        Ok((self.path.join(self.file_name(table)).symlink_metadata()).is_ok())
    }

    fn remove(&mut self, table: &str) -> Result<()> {
        self.plan.remove.push(self.file_name(table));
        Ok(())
    }

    fn begin(&mut self, slot: &Slot) -> Result<Option<i64>> {
        let file = (self.start_file(slot)).map_err(|error| self.explain("write", slot, error))?;
        self.files.push(file);
        self.plan.place.push(self.file_name(&slot.entry.table.name));
        Ok(None)
    }

    fn read(&mut self, slot: &Slot, columns: &[&str], visit: &mut ReadRow<'_>) -> Result<()> {
        let read = File::open(self.file_of(slot))
            .map_err(Error::from)
            .and_then(|file| match self.format {
                #[cfg(feature = "arrow")]
                Format::Arrow | Format::Parquet => {
                    columnar::read(self.format, file, columns, visit)
                }
                Format::Csv => lines::read_csv(file, columns, visit),
                _ => lines::read_json(file, columns, visit),
            });
        read.map_err(|error| self.explain("read", slot, error))
    }

    fn write(&mut self, slot: &Slot, batch: &mut Batch) -> Result<()> {
        (self.files[slot.index].write(slot, batch)).map_err(|it| self.explain("write", slot, it))
    }

    fn finish(&mut self, slots: &mut [Slot]) -> Result<()> {
        for (file, slot) in std::mem::take(&mut self.files).into_iter().zip(slots) {
            let file = (file.finish(slot)).map_err(|error| self.explain("write", slot, error))?;
            slot.entry.bytes = file.reader()?.metadata()?.len();
            self.finished.push(file);
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>, catalog: &str) -> Result<()> {
        Ok((self.place_files(catalog))
            .map_err(|cause| failed("write", &self.path.display().to_string(), &cause))?)
    }
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn missing_column(name: &str) -> io::Error {
    io::Error::other(format!("it has no column {name:?}"))
}
