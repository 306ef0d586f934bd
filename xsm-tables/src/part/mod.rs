//! One table of one file, or of one byte range of it, for a scheduler such as Spark.
//!
//! It is a load like any other, but for its keys: they are offsets in the file, so ranges agree on
//! them without meeting. The runtime's splitter says where a range starts and ends.

mod prolog;

use std::any::Any;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use xsm_io::{Input, PlainFile, Stored, usage_error};
use xsm_runtime::drive::Driver;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::{Offsets, Options};

use self::prolog::{find_ranges, relocation};
use crate::load::{Outlet, REJECTS, Tables};
use crate::model::{Column, Output, Table};
use crate::output::{ArrowStream, Nowhere};
use crate::shred::{OffsetKeys, Run};
use crate::{Error, ErrorKind, Load, Loader, Result, Settings};

/// The low bits of a key, which are an offset. The others are the number of the file.
pub const OFFSET_BITS: u32 = 42;
const WINDOW_BYTES: usize = 64 << 10;
const UNSPLIT: &str = "read the file unsplit, with a splitSize as large as the file";

/// What the start of a file shows.
pub struct Description {
    /// Those that were given, and then those of the rules and the sample.
    pub columns: Vec<Column>,
    /// Why the file cannot be read in ranges, if it cannot.
    pub obstacle: Option<&'static str>,
    pub warnings: Vec<String>,
}

pub struct Part {
    load: Load,
    loader: Loader,
    table: Table,
    options: Options,
    first_key: i64,
    gives_rejects: bool,
    /// The file and its options, if it can be read in any order.
    plain: Option<(Stored, Options)>,
    /// The bytes of the archive members before this one.
    earlier_bytes: u64,
    /// Where in the current input the scanner is.
    offset: u64,
    /// How many more bytes to read.
    unread: u64,
}

impl Part {
    /// Fails unless the load has a table of this name.
    pub fn check_table(loader: &Loader, name: &str, settings: &Settings) -> Result<()> {
        let tables = loader.0.tables.iter().map(|plan| plan.table.name.as_str());
        let tables = Vec::from_iter(tables.chain(settings.rejects.then_some(REJECTS)));
        if !tables.contains(&name) {
            return Err(usage_error(format!(
                "there is no table {name:?}; there are {tables:?}"
            )));
        }
        Ok(())
    }

    /// Reads at most so many bytes, to be [described](Self::describe).
    pub fn sample(loader: &Loader, table: Table, settings: &Settings, bytes: u64) -> Result<Self> {
        Ok(Self {
            unread: bytes,
            ..Self::new(loader, table, settings, Box::new(Nowhere))?
        })
    }

    /// Writes just the columns of `table` to `out`, as an Arrow stream.
    pub fn stream(
        loader: &Loader,
        table: Table,
        settings: &Settings,
        file_number: i64,
        out: impl Write + Send + 'static,
    ) -> Result<Self> {
        let output = Box::new(ArrowStream::new(out, table.clone())?);
        Ok(Self {
            first_key: file_number << OFFSET_BITS,
            ..Self::new(loader, table, settings, output)?
        })
    }

    fn new(
        loader: &Loader,
        table: Table,
        settings: &Settings,
        output: Box<dyn Output>,
    ) -> Result<Self> {
        let stored = std::slice::from_ref(&table);
        let mut outlet = Outlet::new(output, stored, settings.rejects)?;
        let mut shredder = Box::new(Run::new(loader, &mut *outlet.output, stored, settings)?);
        shredder.omit_places();
        Ok(Self {
            load: Load::of(Tables { shredder, outlet }, &settings.input),
            loader: loader.clone(),
            options: settings.input.clone(),
            first_key: 0,
            gives_rejects: settings.rejects && table.name == REJECTS,
            plain: None,
            earlier_bytes: 0,
            offset: 0,
            unread: u64::MAX,
            table,
        })
    }

    /// Reads the file, a range of it, or the next member if it is an archive.
    pub fn read(&mut self, input: Input<'_>, range: Option<&Range<u64>>) -> Result<()> {
        let options = input.options(&self.options);
        self.plain = input.plain.map(|file| (file.stored(), options.clone()));
        input.name.clone_into(&mut self.outlet().source.name);
        let read = match (range, &input.plain) {
            (None, _) => self.read_whole(input.reader, &options),
            (Some(range), Some(file)) => self.read_range(file, range, &options),
            (Some(_), None) => Err(self.unsplittable(prolog::NOT_PLAIN)),
        };
        read.map_err(|error| {
            let error = self.load.reworded(error);
            self.outlet().locate(error)
        })
    }

    pub fn describe(mut self) -> Result<Description> {
        let Tables { shredder, outlet } = self.load.tables();
        shredder.finish(outlet)?;
        let warnings = std::mem::take(&mut outlet.warnings);
        let mut found = Vec::from_iter(outlet.rejects.iter().map(|it| it.batch.table().clone()));
        let tables = run(&mut self.load.driver.ports).tables().iter();
        found.extend(tables.map(|it| it.sheet.batch.table().clone()));
        let Table { name, mut columns } = self.table;
        for column in (found.into_iter().filter(|it| it.name == name)).flat_map(|it| it.columns) {
            if columns.iter().all(|known| known.name != column.name) {
                columns.push(column);
            }
        }
        let obstacle = match self.plain {
            Some((file, options)) => find_ranges(&self.loader, file, &options)?.err(),
            None => Some(prolog::NOT_PLAIN),
        };
        Ok(Description {
            columns,
            obstacle,
            warnings,
        })
    }

    /// Ends the stream, and gives the warnings.
    pub fn commit(self) -> Result<Vec<String>> {
        Ok(self.load.commit()?.warnings)
    }

    fn outlet(&mut self) -> &mut Outlet {
        &mut self.load.tables().outlet
    }

    fn unsplittable(&mut self, reason: &str) -> Error {
        let name = &self.outlet().source.name;
        usage_error(format!("{name} cannot be split: {reason}"))
    }

    fn begin(&mut self, options: &Options) {
        self.load.begin(options);
        let Driver { scanner, ports, .. } = &mut self.load.driver;
        run(ports).offset_keys = Some(OffsetKeys {
            offsets: Offsets::new(scanner),
            first: self.first_key + self.earlier_bytes.cast_signed(),
        });
        self.offset = 0;
    }

    fn read_whole(&mut self, reader: &mut dyn Read, options: &Options) -> Result<()> {
        self.begin(options);
        self.feed(&mut reader.take(self.unread))?;
        self.unread -= self.offset;
        self.earlier_bytes += self.offset;
        if self.unread > 0 {
            self.end()?;
        }
        Ok(())
    }

    fn read_range(
        &mut self,
        source: &PlainFile<'_>,
        range: &Range<u64>,
        options: &Options,
    ) -> Result<()> {
        run(&mut self.load.driver.ports).allow_empty_tables();
        let ranges = find_ranges(&self.loader, source.stored(), options)?;
        let ranges = ranges.map_err(|reason| self.unsplittable(reason))?;
        let Some((start, end)) = ranges.seams(source, range)? else {
            return Ok(());
        };
        let name = self.outlet().source.name.clone();
        let mut file = source.stored();
        self.begin(options);
        self.feed(&mut (&mut file).take(ranges.first))?;
        self.offset = file.seek(SeekFrom::Start(start))?;
        let relocation = || relocation(&ranges, source.stored(), start);
        // Finding a line reads all that comes before the range, so rejects that are dropped get none.
        self.outlet().relocate = self.gives_rejects.then(relocation);
        let read = self.feed(&mut file.take(end.map_or(u64::MAX, |end| end - start)));
        let read = read.and_then(|()| end.map_or_else(|| self.end(), |_| Ok(())));
        self.outlet().relocate.get_or_insert_with(relocation);
        read.map_err(|error| match error.kind() {
            ErrorKind::Input if start != ranges.first => error.about(&format!(
                "in the range from byte {start} (if the file is sound, that is no record's start; {UNSPLIT})"
            )),
            _ => error,
        })?;
        let Some(end) = end else { return Ok(()) };
        // Records from an entity share an offset, and take the keys that follow it.
        let keys_fit = |next_key| next_key <= self.first_key + end.cast_signed();
        let Driver { scanner, ports, .. } = &mut self.load.driver;
        if !ranges.is_reached_by(scanner)
            || !run(ports).tables().iter().all(|it| keys_fit(it.next_key))
        {
            let message = format!(
                "{name} cannot be split at byte {end}, which only looks like the start of a record; {UNSPLIT}"
            );
            return Err(Error::new(ErrorKind::Input, message));
        }
        self.load.end()
    }

    fn feed(&mut self, reader: &mut dyn Read) -> Result<()> {
        let Load {
            driver, machines, ..
        } = &mut self.load;
        let mut bytes = Vec::with_capacity(WINDOW_BYTES);
        while reader.take(WINDOW_BYTES as u64).read_to_end(&mut bytes)? > 0 {
            if let Some(keys) = &mut run(&mut driver.ports).offset_keys {
                keys.offsets.note(&driver.scanner, &bytes, self.offset);
            }
            self.offset += bytes.len() as u64;
            if (self.earlier_bytes + self.offset) >> OFFSET_BITS != 0 {
                let message = "a file passes the limit of 4 TiB";
                return Err(Error::new(ErrorKind::Limit, message));
            }
            driver.feed(machines, &bytes, &mut io::sink())?;
            bytes.clear();
        }
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        (self.load.driver).end_input(&mut self.load.machines, &mut io::sink())?;
        let repairs = self.load.repairs();
        self.outlet().warnings.extend(repairs);
        self.load.end()
    }
}

fn run(ports: &mut Ports) -> &mut Run {
    let tables = ports.rows.target_mut::<Tables>();
    let run = tables.and_then(|it| (&mut *it.shredder as &mut dyn Any).downcast_mut());
    run.expect("a part is loaded by rules")
}
