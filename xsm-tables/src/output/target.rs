//! The places that tables can be loaded into.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xsm_io::{extension, usage_error};

use super::Notify;
use super::background::Background;
use super::folder::Folder;
use super::load::{Load, Store};
use crate::Result;
use crate::model::{Mode, Output};

/// The format of the files in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Comma-separated values with a header
    Csv,
    /// A JSON object on each line
    Jsonl,
    /// Parquet, compressed with Zstandard
    Parquet,
    /// An Arrow IPC file
    Arrow,
}

impl Format {
    /// What its files' names end in, after the dot.
    #[must_use]
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
        }
    }
}

#[derive(Clone)]
enum Place {
    Sqlite(PathBuf),
    Postgres(String),
    Folder(PathBuf, Format),
}

/// A database or a folder, and how to write to it. It never shows a password.
#[derive(Clone)]
pub struct Target {
    place: Place,
    background: bool,
    spreadsheet: bool,
    notify: Notify,
}

impl Target {
    /// Reads what `-o` and `--format` say: a SQLite file by its extension, a PostgreSQL URL, or
    /// with a format a folder.
    pub fn parse(output: impl AsRef<OsStr>, format: Option<Format>) -> Result<Self> {
        let path = Path::new(output.as_ref());
        let text = path.to_string_lossy();
        let database = match text.split_once("://") {
            Some(("postgresql" | "postgres", _)) => Some(Self::postgres(text)),
            Some(_) => return Err(usage_error("an output's URL must start with postgresql://")),
            None => {
                matches!(&*extension(path), "sqlite" | "sqlite3" | "db").then(|| Self::sqlite(path))
            }
        };
        match (database, format) {
            (Some(database), None) => Ok(database),
            (Some(_), Some(_)) => Err(usage_error(
                "--format is for a folder, and the output is a database",
            )),
            (None, Some(format)) if !["", "-"].map(Path::new).contains(&path) => {
                Ok(Self::folder(path, format))
            }
            (None, _) => Err(usage_error(
                "the output must be NAME.sqlite, a postgresql:// URL, \
                 or a folder with --format csv, jsonl, parquet or arrow",
            )),
        }
    }

    /// A SQLite file, which is made if it is not there.
    pub fn sqlite(path: impl Into<PathBuf>) -> Self {
        Self::at(Place::Sqlite(path.into()))
    }

    /// The current schema of the database that a `postgresql://` URL names.
    pub fn postgres(url: impl Into<String>) -> Self {
        Self::at(Place::Postgres(url.into()))
    }

    /// A folder with a file for each table. It is made if it is not there.
    pub fn folder(path: impl Into<PathBuf>, format: Format) -> Self {
        Self::at(Place::Folder(path.into(), format))
    }

    fn at(place: Place) -> Self {
        Self {
            place,
            background: true,
            spreadsheet: false,
            notify: Arc::new(|_| {}),
        }
    }

    /// Whether batches are written on a second thread, as they are by default. The error for a
    /// batch then comes from a later call.
    #[must_use]
    pub fn background(mut self, background: bool) -> Self {
        self.background = background;
        self
    }

    /// Whether a CSV cell that a spreadsheet would run as a formula gets a `'` before it.
    #[must_use]
    pub fn spreadsheet(mut self, spreadsheet: bool) -> Self {
        self.spreadsheet = spreadsheet;
        self
    }

    /// Sets what is told of warnings, and that a load has to wait.
    #[must_use]
    pub fn on_warning(mut self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.notify = Arc::new(notify);
        self
    }

    /// Begins a load, once any other load into this target has ended.
    pub fn open(&self, mode: Mode) -> Result<Box<dyn Output>> {
        let load = Box::new(Load::new(self.store()?, mode, self.notify.clone())?);
        Ok(if self.background {
            Box::new(Background::start(load)?)
        } else {
            load
        })
    }

    fn store(&self) -> Result<Box<dyn Store>> {
        let notify = &self.notify;
        let (feature, is_built) = match self.place {
            Place::Sqlite(_) => ("sqlite", cfg!(feature = "sqlite")),
            Place::Postgres(_) => ("postgres", cfg!(feature = "postgres")),
            Place::Folder(_, Format::Arrow) => ("arrow", cfg!(feature = "arrow")),
            Place::Folder(_, Format::Parquet) => ("parquet", cfg!(feature = "parquet")),
            Place::Folder(..) => ("", true),
        };
        Ok(match &self.place {
            #[cfg(feature = "sqlite")]
            Place::Sqlite(path) => Box::new(super::sqlite::Sqlite::open(path, notify)?),
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => Box::new(super::postgres::Postgres::open(url, notify)?),
            Place::Folder(path, format) if is_built => {
                Box::new(Folder::open(path, *format, self.spreadsheet, notify)?)
            }
            _ => {
                return Err(usage_error(format!(
                    "cannot write to {self}: this program was built without the feature {feature:?}"
                )));
            }
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Sqlite(path) | Place::Folder(path, _) => path.display().fmt(f),
            Place::Postgres(url) if url.starts_with("postgres://") => f.write_str("postgres://…"),
            Place::Postgres(_) => f.write_str("postgresql://…"),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
