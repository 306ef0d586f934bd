//! A load: documents from files or messages, whatever shreds them, and the rejects.
//!
//! The runtime's driver reads every source, as it does for a query, so the memory limit and the
//! threads are the same. It runs the shredder's machines, and then gives each tape to `Tables`,
//! which lies behind their ports.

mod messages;
mod outlet;
mod sheet;
mod tables;

use std::fmt;
use std::io::{self, Read};

use xsm_io::Input;
use xsm_runtime::Place;
use xsm_runtime::drive::{Abreast, Driver};
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::Options;

pub use self::messages::Field;
use self::messages::Messages;
pub use self::outlet::{Outlet, Source};
#[cfg(feature = "arrow")]
pub use self::outlet::{REJECTS, Relocate};
pub use self::sheet::{Mark, Names, Sheet, write_source};
pub use self::tables::{Shredder, Tables};
use crate::model::Output;
use crate::{Error, ErrorKind, Result};

/// What the validator says of a document with no DOCTYPE, if there is no `--schema`.
const NO_SCHEMA: &str = "there is nothing to validate against";

/// The column that says which file a row is from.
const SOURCE: &str = "source";

/// How many of a kind the warnings name.
const MOST_LISTED: usize = 10;

/// The first few, and how many more there are.
pub fn listed(names: &[String]) -> String {
    let (first, more) = names.split_at(names.len().min(MOST_LISTED));
    match more.len() {
        0 => first.join(", "),
        more => format!("{}, and {more} more", first.join(", ")),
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
    /// Pieces of the input that other threads have read.
    pub pieces: u64,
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
    pub(crate) driver: Driver,
    pub(crate) machines: Abreast,
    options: Options,
    /// Whether each top table has the column [`SOURCE`].
    records_sources: bool,
    /// How many files have had warnings of their own.
    repaired: usize,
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
        Ok(Self::of(
            Tables {
                shredder,
                outlet: Outlet::new(output, &stored, settings.rejects)?,
            },
            &settings.input,
        ))
    }

    pub(crate) fn of(tables: Tables, options: &Options) -> Self {
        let (machines, options) = (tables.shredder.machines(), options.clone().no_input(false));
        Self {
            driver: Driver::new(&machines, &options, Ports::for_rows(tables)),
            machines,
            options,
            records_sources: false,
            repaired: 0,
            failure: None,
        }
    }

    pub(crate) fn tables(&mut self) -> &mut Tables {
        let tables = self.driver.ports.rows.target_mut();
        tables.expect("the driver was given the tables")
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

    /// Loads an input of the command line. `messages` is the column that has its documents.
    #[doc(hidden)]
    pub fn read_input(&mut self, input: Input<'_>, messages: Option<&str>) -> Result<()> {
        let (name, options) = (input.name, input.options(&self.options));
        if messages.is_some() {
            return self.read_with(name, input.reader, &options, messages);
        }
        self.source(name, |load| {
            load.document(&options, |driver, machines| {
                input.read_into(driver, machines, &mut io::sink())
            })
        })
    }

    /// Puts an input that has not been read into the table `rejects`.
    #[doc(hidden)]
    pub fn reject_input(&mut self, name: &str, error: Error) -> Result<()> {
        let place = error.input_place().cloned().unwrap_or(Place::new(1, 1));
        self.source(name, |load| load.tables().outlet.reject(place, "", error))
    }

    /// Gives each top table a column with the name of the input, if there are several inputs, or
    /// earlier loads have done so. It is not for messages.
    #[doc(hidden)]
    pub fn record_sources(&mut self, are_several: bool) {
        let (stored, source) = (self.tables().outlet.output.stored(), format!("${SOURCE}"));
        let mut columns = stored.iter().flat_map(|table| &table.columns);
        self.records_sources = are_several || columns.any(|column| column.source == source);
    }

    /// Loads from a reader, with options of its own.
    #[doc(hidden)]
    pub fn read_with(
        &mut self,
        name: &str,
        reader: &mut dyn Read,
        options: &Options,
        messages: Option<&str>,
    ) -> Result<()> {
        self.source(name, |load| match messages {
            Some(column) => load.messages(reader, options, column),
            None => load.document(options, |driver, machines| {
                driver.read(machines, reader, &mut io::sink())
            }),
        })
    }

    fn source(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let field = self.records_sources.then(|| Field {
            name: SOURCE.to_owned(),
            value: Some(name.to_owned()),
        });
        self.tables().outlet.source = Source {
            name: name.to_owned(),
            fields: Vec::from_iter(field),
            ..Source::default()
        };
        self.failure = read(self).err().map(|error| error.with_input_name(name));
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn document(
        &mut self,
        options: &Options,
        read: impl FnOnce(&mut Driver, &mut Abreast) -> Result<()>,
    ) -> Result<()> {
        self.begin(options);
        let name = self.tables().outlet.source.name.clone();
        read(&mut self.driver, &mut self.machines)
            .map_err(|error| advise_messages(self.reworded(error), &name))?;
        if let Some(repairs) = self.repairs() {
            self.repaired += 1;
            if self.repaired <= MOST_LISTED {
                (self.tables().outlet.warnings).push(format!("{name}: {repairs}"));
            }
        }
        self.end()
    }

    fn messages(&mut self, reader: &mut dyn Read, options: &Options, column: &str) -> Result<()> {
        let mut messages = Messages::open(reader, options.get_encoding(), column)?;
        // The text has been decoded with its file, whatever its own declaration says.
        let options = options.clone().encoding("UTF-8");
        let (mut payload, mut repaired, mut first_repairs) = (String::new(), 0, None);
        let (mut has_loaded, mut without_schema) = (false, None);
        while let Some((line, read)) =
            messages.read(&mut payload, &mut self.tables().outlet.source.fields)?
        {
            self.tables().outlet.source.line = Some(line);
            match read.and_then(|()| self.message(payload.as_bytes(), &options)) {
                Ok(()) => {
                    has_loaded = true;
                    self.end()?;
                    if let Some(repairs) = self.repairs() {
                        repaired += 1;
                        first_repairs.get_or_insert((line, repairs));
                    }
                }
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Query) => {
                    return Err(error);
                }
                Err(error) if self.tables().outlet.rejects.is_none() => {
                    return Err(error.inside("the message", Place::new(line, 1)));
                }
                Err(error) => {
                    if without_schema.is_none() && error.message().contains(NO_SCHEMA) {
                        without_schema = Some((line, error.clone()));
                    }
                    (self.tables().outlet).reject(Place::new(line, 1), &payload, error)?;
                }
            }
        }
        let Outlet {
            source, warnings, ..
        } = &mut self.tables().outlet;
        if source.line.is_none() {
            warnings.push(format!("{} has no messages", source.name));
        }
        if let Some((line, error)) = without_schema.filter(|_| !has_loaded) {
            return Err(error.inside("the message", Place::new(line, 1)));
        }
        if let Some((line, repairs)) = first_repairs {
            warnings.push(format!(
                "{}: messages repaired: {repaired}; in the first, on line {line}, {repairs}",
                source.name
            ));
        }
        Ok(())
    }

    /// Reads a message whole, or leaves nothing of it.
    fn message(&mut self, payload: &[u8], options: &Options) -> Result<()> {
        self.begin(options);
        let (driver, machines) = (&mut self.driver, &mut self.machines);
        let fed = driver.feed(machines, payload, &mut io::sink());
        (fed.and_then(|()| driver.end_input(machines, &mut io::sink()))).map_err(|error| {
            self.tables().shredder.abandon();
            self.driver.recover(&mut self.machines, |ports| {
                let tables = ports.rows.target::<Tables>();
                tables.map_or_else(Abreast::default, |tables| tables.shredder.machines())
            });
            self.reworded(error)
        })
    }

    pub(crate) fn begin(&mut self, options: &Options) {
        let Tables { shredder, outlet } = self.tables();
        shredder.begin();
        let rejects_records = outlet.rejects_records();
        let scanner = Driver::scanner_for(&self.machines, options);
        (self.driver).start_input(scanner.tolerate_violations(rejects_records));
    }

    pub(crate) fn end(&mut self) -> Result<()> {
        let Tables { shredder, outlet } = self.tables();
        shredder.end(outlet)
    }

    /// What the scanner has repaired or assumed in the last source, if anything.
    pub(crate) fn repairs(&mut self) -> Option<String> {
        Some(self.driver.take_warnings().join("\n")).filter(|warnings| !warnings.is_empty())
    }

    pub(crate) fn reworded(&self, error: Error) -> Error {
        let advice = "raise it with --max-memory SIZE";
        past_memory(error, &self.options, "the load", advice)
    }

    /// Makes all that was read part of the target, at once.
    ///
    /// # Errors
    /// If the load has failed, or the target cannot take it.
    pub fn commit(mut self) -> Result<Summary> {
        self.failure.take().map_or(Ok(()), Err)?;
        let stats = self.driver.stats();
        if let more @ 1.. = self.repaired.saturating_sub(MOST_LISTED) {
            let warning = format!("more files with repairs or assumptions like those: {more}");
            self.tables().outlet.warnings.push(warning);
        }
        let Tables { shredder, outlet } = self.tables();
        let summary = Summary {
            tables: shredder.finish(outlet)?,
            rejected: outlet.rejected,
            bytes_read: stats.bytes_read,
            peak_held_bytes: stats.peak_held_bytes,
            warnings: std::mem::take(&mut outlet.warnings),
            pieces: stats.pieces,
        };
        outlet.commit().map(|()| summary)
    }
}

impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes_read = self.driver.stats().bytes_read;
        (f.debug_struct("Load").field("bytes_read", &bytes_read)).finish_non_exhaustive()
    }
}

/// Rewords the error of the memory limit, since the runtime's words are those for a query.
pub fn past_memory(error: Error, options: &Options, holder: &str, advice: &str) -> Error {
    let limit = options.get_max_memory();
    if error.message() != Error::memory_limit(limit, false).message() {
        return error;
    }
    let message = format!("{holder} holds more than the memory limit of {limit} bytes; {advice}");
    let reworded = Error::new(ErrorKind::Limit, message);
    (error.input_place().cloned().into_iter()).fold(reworded, Error::in_input)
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
