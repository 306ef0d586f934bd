//! A load: documents from files or messages, whatever shreds them, and the rejects.

mod messages;
mod outlet;
mod sheet;

use std::fmt;
use std::io::Read;

use xsm_runtime::Place;
use xsm_runtime::scan::{Options, Scanner};

pub use self::messages::Field;
use self::messages::Messages;
pub use self::outlet::{Outlet, Source};
#[cfg(feature = "arrow")]
pub use self::outlet::{REJECTS, Relocate};
pub use self::sheet::{Mark, Names, Sheet, write_source};
use crate::model::Output;
use crate::{Error, ErrorKind, Result};

/// What the validator says of a document with no DOCTYPE, if there is no `--schema`.
const NO_SCHEMA: &str = "there is nothing to validate against";

/// Makes rows of documents. `Outlet::source` says where the current one comes from.
pub trait Shredder: Send {
    /// Begins a source, and has the last word on how it is scanned.
    ///
    /// Nothing of a message may be written before `end`, since it may yet be abandoned.
    fn begin(&mut self, scanner: Scanner, outlet: &mut Outlet) -> Result<Scanner>;

    /// Reads the scanner's current tape.
    fn read(&mut self, scanner: &Scanner, outlet: &mut Outlet) -> Result<()>;

    /// The source has been read to its end, and is good.
    fn end(&mut self, outlet: &mut Outlet) -> Result<()>;

    /// Takes back all that a message has added since `begin`.
    fn abandon(&mut self);

    /// Writes what is left, and gives the name of each table and its number of new rows.
    fn finish(&mut self, outlet: &mut Outlet) -> Result<Vec<(String, u64)>>;

    /// The most bytes that it has held.
    fn peak_held_bytes(&self) -> u64 {
        0
    }
}

/// How a load reads its input.
///
/// ```
/// let mut settings = xsm_tables::Settings::default();
/// settings.input = xsm_tables::Options::new().lenient(true);
/// settings.rejects = true;
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// How XML is read, and the limits.
    pub input: Options,
    /// Whether a bad message or record goes to the table `rejects`, and the load goes on.
    pub rejects: bool,
    /// Whether a value that no column takes makes its record bad. Otherwise there is a warning.
    pub strict: bool,
    /// The name and value of each variable that the rules declare.
    pub variables: Vec<(String, String)>,
}

/// What a load has done. [`Load`] has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The name of each table and its number of new rows.
    pub tables: Vec<(String, u64)>,
    /// The messages and records that were set aside.
    pub rejected: u64,
    /// Bytes of XML, after any unpacking.
    pub bytes_read: u64,
    /// The most bytes that were held between two windows of input.
    pub peak_held_bytes: u64,
    /// What the user should know, such as that a path matches nothing.
    pub warnings: Vec<String>,
}

/// A load in progress. Unless it is committed, its target stays as it was.
///
/// ```
/// # #[cfg(feature = "compile")] {
/// use xsm_tables::output::{Format, Target};
/// use xsm_tables::{Loader, Settings, model::Mode, rules::Rules};
///
/// let rules = Rules::parse("[[table]]\nname = 'book'\npath = 'book'", "rules.toml")?;
/// let folder = tempfile::tempdir()?;
/// let output = Target::folder(folder.path(), Format::Csv).open(Mode::Create)?;
/// let mut settings = Settings::default();
/// settings.rejects = true;
///
/// let mut load = Loader::compile(&rules)?.start(output, &settings)?;
/// load.read("shelf.xml", &b"<shelf><book><title>Emma</title></book></shelf>"[..])?;
/// load.read_messages("queue.csv", &b"xml\n<book id='7'/>\n<book>"[..], "xml")?;
/// let summary = load.commit()?;
///
/// assert_eq!((summary.tables[0].1, summary.rejected), (2, 1));
/// let written = std::fs::read_to_string(folder.path().join("book.csv"))?;
/// assert_eq!(written, "il_id,title,id\n1,Emma,\n2,,7\n");
/// # }
/// # Ok::<(), xsm_tables::Error>(())
/// ```
pub struct Load {
    shredder: Box<dyn Shredder>,
    pub(crate) outlet: Outlet,
    options: Options,
    bytes_read: u64,
    /// What every further call gives, since a part of some input has been loaded.
    failure: Option<Error>,
}

impl Load {
    /// Begins a load for a shredder that has declared its tables.
    pub(crate) fn new(
        shredder: Box<dyn Shredder>,
        output: Box<dyn Output>,
        settings: &Settings,
    ) -> Result<Self> {
        let stored = output.stored().to_vec();
        Ok(Self {
            shredder,
            outlet: Outlet::new(output, &stored, settings.rejects)?,
            options: settings.input.clone(),
            bytes_read: 0,
            failure: None,
        })
    }

    /// Loads XML. `name` is what errors and rejects call it.
    ///
    /// # Errors
    /// If it is malformed, or a record is bad and there are no rejects. The load has then failed.
    pub fn read(&mut self, name: &str, mut reader: impl Read) -> Result<()> {
        self.read_with(name, &mut reader, &self.options.clone(), None)
    }

    /// Loads CSV or JSON Lines that has a document in `column`.
    ///
    /// # Errors
    /// If there is no such column, or a message is bad and there are no rejects.
    pub fn read_messages(&mut self, name: &str, mut reader: impl Read, column: &str) -> Result<()> {
        self.read_with(name, &mut reader, &self.options.clone(), Some(column))
    }

    pub(crate) fn read_with(
        &mut self,
        name: &str,
        reader: &mut dyn Read,
        options: &Options,
        messages: Option<&str>,
    ) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.outlet.source = Source {
            name: name.to_owned(),
            ..Source::default()
        };
        let outcome = match messages {
            Some(column) => self.messages(reader, options, column),
            None => (self.document(reader, options)).map_err(|error| advise_messages(error, name)),
        };
        self.failure = outcome.err().map(|error| error.with_input_name(name));
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn document(&mut self, reader: &mut dyn Read, options: &Options) -> Result<()> {
        let mut scanner = self.begin(options)?;
        while let length @ 1.. = scanner.read_from(reader)? {
            self.bytes_read += length as u64;
            self.shred(&mut scanner)?;
        }
        scanner.end();
        self.shred(&mut scanner)?;
        let name = &self.outlet.source.name;
        self.outlet
            .warnings
            .extend(repairs(&scanner).map(|it| format!("{name}: {it}")));
        self.shredder.end(&mut self.outlet)
    }

    fn messages(&mut self, reader: &mut dyn Read, options: &Options, column: &str) -> Result<()> {
        let mut messages = Messages::open(reader, options.get_encoding(), column)?;
        // The text has been decoded with its file, whatever its own declaration says.
        let options = options.clone().encoding("UTF-8");
        let (mut payload, mut repaired, mut first_repairs) = (String::new(), 0, None);
        let (mut has_loaded, mut without_schema) = (false, None);
        while let Some((line, read)) =
            messages.read(&mut payload, &mut self.outlet.source.fields)?
        {
            self.outlet.source.line = Some(line);
            let scanned = read.and_then(|()| {
                let scanned = self.message(payload.as_bytes(), &options);
                scanned.inspect_err(|_| self.shredder.abandon())
            });
            match scanned {
                Ok(scanner) => {
                    has_loaded = true;
                    self.shredder.end(&mut self.outlet)?;
                    if let Some(repairs) = repairs(&scanner) {
                        repaired += 1;
                        first_repairs.get_or_insert((line, repairs));
                    }
                }
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Query) => {
                    return Err(error);
                }
                Err(error) if self.outlet.rejects.is_none() => {
                    return Err(error.inside("the message", Place::new(line, 1)));
                }
                Err(error) => {
                    if without_schema.is_none() && error.message().contains(NO_SCHEMA) {
                        without_schema = Some((line, error.clone()));
                    }
                    self.outlet.reject(Place::new(line, 1), &payload, error)?;
                }
            }
        }
        if self.outlet.source.line.is_none() {
            let name = &self.outlet.source.name;
            self.outlet.warnings.push(format!("{name} has no messages"));
        }
        if let Some((line, error)) = without_schema.filter(|_| !has_loaded) {
            return Err(error.inside("the message", Place::new(line, 1)));
        }
        if let Some((line, repairs)) = first_repairs {
            self.outlet.warnings.push(format!(
                "{}: messages repaired: {repaired}; in the first, on line {line}, {repairs}",
                self.outlet.source.name
            ));
        }
        Ok(())
    }

    fn message(&mut self, mut payload: &[u8], options: &Options) -> Result<Scanner> {
        self.bytes_read += payload.len() as u64;
        let mut scanner = self.begin(options)?;
        while !payload.is_empty() {
            payload = &payload[scanner.push(payload)..];
            self.shred(&mut scanner)?;
        }
        scanner.end();
        self.shred(&mut scanner).map(|()| scanner)
    }

    fn begin(&mut self, options: &Options) -> Result<Scanner> {
        self.shredder.begin(scanner(options), &mut self.outlet)
    }

    fn shred(&mut self, scanner: &mut Scanner) -> Result<()> {
        while scanner.next_tape()?.is_some() {
            self.shredder.read(scanner, &mut self.outlet)?;
        }
        Ok(())
    }

    /// Makes all that was read part of the target, at once.
    ///
    /// # Errors
    /// If the load has failed, or the target cannot take it.
    pub fn commit(mut self) -> Result<Summary> {
        self.failure.map_or(Ok(()), Err)?;
        let summary = Summary {
            tables: self.shredder.finish(&mut self.outlet)?,
            rejected: self.outlet.rejected,
            bytes_read: self.bytes_read,
            peak_held_bytes: self.shredder.peak_held_bytes(),
            warnings: std::mem::take(&mut self.outlet.warnings),
        };
        self.outlet.commit().map(|()| summary)
    }
}

impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Load").field("bytes_read", &self.bytes_read)).finish_non_exhaustive()
    }
}

/// Replaces the scanner's advice on text before the root, if the name says that this is a table.
fn advise_messages(error: Error, name: &str) -> Error {
    let name = name.to_ascii_lowercase();
    // The last extension may be that of a packed file.
    let mut extensions = name.rsplit('.').take(2);
    if !error.message().starts_with("text before the root")
        || !extensions.any(|it| matches!(it, "csv" | "tsv" | "jsonl" | "ndjson"))
    {
        return error;
    }
    let message = "this is not an XML document; if a column of it holds XML, \
                   name that with --messages COLUMN";
    let place = error.input_place().cloned().unwrap_or(Place::new(1, 1));
    Error::new(error.kind(), message).in_input(place)
}

pub fn scanner(options: &Options) -> Scanner {
    Scanner::new(options).validate(options.get_validate())
}

/// What the scanner has repaired or assumed, if anything.
pub fn repairs(scanner: &Scanner) -> Option<String> {
    Some(scanner.warnings().join("\n")).filter(|warnings| !warnings.is_empty())
}
