//! Infers rules from sample documents, a DTD or an XSD.

mod design;
mod evidence;
mod names;
mod shape;
mod survey;
mod write;

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use xsm_compiler::schema::Schema;
use xsm_io::usage_error;
use xsm_runtime::ports::Match;
use xsm_runtime::scan::{Scanner, Tape};

use self::design::Roots;
use self::shape::{DOCUMENT, Shape};
use self::survey::Survey;
use self::write::Choices;
use crate::load::{Outlet, Shredder};
use crate::model::{Output, Table};
use crate::output::Nowhere;
use crate::rules::Rules;
use crate::{Error, ErrorKind, Load, Loader, Result, Settings};

/// The format of [`Memory`].
const VERSION: u64 = 1;

/// Rules for the documents that a DTD or an XSD allows.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let dtd = folder.path().join("shelf.dtd");
/// std::fs::write(&dtd, "<!ELEMENT shelf (book*)> <!ELEMENT book (#PCDATA)>")?;
/// let rules = xsm_tables::infer::from_schema(&dtd)?;
/// assert_eq!(rules.tables[0].path, "/shelf/book");
/// # Ok::<(), xsm_tables::Error>(())
/// ```
///
/// # Errors
/// If the schema cannot be read, or tells of no element.
pub fn from_schema(path: &Path) -> Result<Rules> {
    let fault = |message| Error::new(ErrorKind::Input, message);
    let schema = Schema::load(path).map_err(|error| fault(error.message))?;
    let outline = schema.outline().ok_or_else(|| {
        fault(format!(
            "{} declares no element, or changes its types in a way that needs XSD 1.1; \
             infer the rules from a sample",
            path.display()
        ))
    })?;
    Ok(write::rules(
        &Shape::of_schema(&outline),
        &mut Choices::default(),
        &[],
    ))
}

/// What a load with inferred rules keeps beside its tables.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    version: u64,
    shape: Shape,
    choices: Choices,
}

/// Documents from which rules are inferred. Those rules lose no value of these documents.
///
/// ```
/// use xsm_tables::output::{Format, Target};
/// use xsm_tables::{Settings, infer::Sample, model::Mode};
///
/// let xml = "<shelf><book id='007'>Emma</book><book id='8'>Kim</book></shelf>";
/// let (folder, settings) = (tempfile::tempdir()?, Settings::default());
///
/// let mut sample = Sample::new(&settings)?;
/// sample.read("shelf.xml", xml.as_bytes())?;
/// assert_eq!(sample.rules()?.tables[0].path, "/shelf/book");
///
/// let mut output = Target::folder(folder.path(), Format::Csv).open(Mode::Append)?;
/// let mut sample = Sample::continuing(&mut *output, &settings)?;
/// sample.read("shelf.xml", xml.as_bytes())?;
/// let mut load = sample.start(output, &settings)?;
/// load.read("shelf.xml", xml.as_bytes())?;
/// load.commit()?;
///
/// let written = std::fs::read_to_string(folder.path().join("book.csv"))?;
/// assert_eq!(written, "il_id,book,id\n1,Emma,007\n2,Kim,8\n");
/// # Ok::<(), xsm_tables::Error>(())
/// ```
pub struct Sample {
    #[doc(hidden)]
    pub load: Load,
    survey: Shared,
    choices: Choices,
    /// The tables whose names, and those of their columns, stand for something already.
    taken: Vec<Table>,
}

impl Sample {
    /// No documents yet. With rejects in `settings`, bad messages are passed over.
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::after(Memory::default(), Vec::new(), settings)
    }

    /// Stands for the documents that earlier loads with inferred rules put into an output, if this
    /// load appends. What they had keeps its table and its column.
    ///
    /// # Errors
    /// If what they kept is damaged, or of a later version.
    pub fn continuing(output: &mut dyn Output, settings: &Settings) -> Result<Self> {
        let Some(note) = output.note()? else {
            return Self::new(settings);
        };
        let memory = serde_json::from_str::<Memory>(&note).ok();
        let memory = memory.filter(|it| it.version == VERSION && it.shape.is_whole());
        let memory = memory.ok_or_else(|| {
            let message = "what earlier loads inferred is damaged, or in a later format; \
                           use a newer xsm, or --replace";
            Error::new(ErrorKind::Io, message)
        })?;
        Self::after(memory, output.stored().to_vec(), settings)
    }

    fn after(memory: Memory, taken: Vec<Table>, settings: &Settings) -> Result<Self> {
        let survey = Shared(Arc::new(Mutex::new(Survey::new(memory.shape))));
        Ok(Self {
            load: survey.load(Box::new(Nowhere), settings)?,
            survey,
            choices: memory.choices,
            taken,
        })
    }

    /// Adds XML, as [`Load::read`] reads it.
    pub fn read(&mut self, name: &str, reader: impl Read) -> Result<()> {
        self.load.read(name, reader)
    }

    /// Adds the documents in a column, as [`Load::read_messages`] reads them.
    pub fn read_messages(&mut self, name: &str, reader: impl Read, column: &str) -> Result<()> {
        self.load.read_messages(name, reader, column)
    }

    /// The rules for all that was read.
    ///
    /// # Errors
    /// If a read has failed, there was no element, or a fragment has text outside its elements.
    pub fn rules(self) -> Result<Rules> {
        match self.conclude()?.0 {
            rules if rules.tables.is_empty() => Err(Error::new(
                ErrorKind::Input,
                "there is no element to infer rules from",
            )),
            rules => Ok(rules),
        }
    }

    /// Begins a load by those rules, and keeps in the output what [`Self::continuing`] needs.
    pub fn start(self, mut output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        let earlier = self.taken.clone();
        let (mut rules, memory) = self.conclude()?;
        if rules.tables.is_empty() {
            // An empty queue is no error, and its bad messages are still set aside.
            return Shared::default().load(output, settings);
        }
        // Elsewhere a plain decimal keeps each value as it is spelled.
        if !output.scales_decimals() {
            let columns = rules.tables.iter_mut().flat_map(|it| &mut it.columns);
            columns.flatten().for_each(|column| column.digits = None);
        }
        output.keep_note(serde_json::to_string(&memory).map_err(std::io::Error::from)?)?;
        let mut load = Loader::compile(&rules)?.start(output, settings)?;
        load.tables()
            .outlet
            .warnings
            .extend(additions(&rules, &earlier));
        Ok(load)
    }

    fn conclude(mut self) -> Result<(Rules, Memory)> {
        self.load.commit()?;
        let Survey {
            mut shape, roots, ..
        } = std::mem::take(&mut *self.survey.lock());
        if shape.nodes[DOCUMENT].has_text {
            return Err(usage_error(
                "the input has text outside its elements, which no table can take; use --paths",
            ));
        }
        shape.assume_records();
        self.choices.roots = self.choices.roots.or((roots > 1).then_some(Roots::Many));
        let rules = write::rules(&shape, &mut self.choices, &self.taken);
        let memory = Memory {
            version: VERSION,
            shape,
            choices: self.choices,
        };
        Ok((rules, memory))
    }
}

impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sample").field(&self.load).finish()
    }
}

/// Says what a load adds to the tables of earlier ones, since values may now be in another place.
fn additions(rules: &Rules, earlier: &[Table]) -> Option<String> {
    const MOST_NAMES: usize = 10;
    let mut added = Vec::new();
    for rule in rules.tables.iter().filter(|_| !earlier.is_empty()) {
        let Some(table) = earlier.iter().find(|table| table.name == rule.name) else {
            added.push(format!("the table {:?}", rule.name));
            continue;
        };
        let names = rule
            .columns
            .iter()
            .flatten()
            .filter_map(|it| it.name.as_ref());
        let new = names.filter(|&name| table.columns.iter().all(|it| it.name != *name));
        added.extend(new.map(|name| format!("the column {name:?} of {:?}", rule.name)));
    }
    let more = if added.len() > MOST_NAMES {
        ", and more"
    } else {
        ""
    };
    added.truncate(MOST_NAMES);
    let names = added.join(", ");
    (!added.is_empty()).then(|| {
        format!("the input differs from that of earlier loads, so values go to {names}{more}")
    })
}

/// A survey that a load fills, and that is wanted back after it.
#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Survey>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Survey> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn load(&self, output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        let surveyor = Surveyor {
            survey: self.clone(),
            message: Vec::new(),
        };
        Load::new(Box::new(surveyor), output, settings)
    }
}

struct Surveyor {
    survey: Shared,
    /// A message counts only once it is known to be good.
    message: Vec<Tape>,
}

impl Shredder for Surveyor {
    fn begin(&mut self) {}

    fn read(
        &mut self,
        scanner: &Scanner,
        _matches: &mut [Match],
        outlet: &mut Outlet,
    ) -> Result<()> {
        if outlet.source.line.is_some() && outlet.rejects.is_some() {
            self.message.push(scanner.tape().clone());
        } else {
            self.survey.lock().read(scanner.tape());
        }
        Ok(())
    }

    fn end(&mut self, _sink: &mut Outlet) -> Result<()> {
        let mut survey = self.survey.lock();
        self.message.drain(..).for_each(|tape| survey.read(&tape));
        Ok(())
    }

    fn abandon(&mut self) {
        self.message.clear();
    }

    fn finish(&mut self, _sink: &mut Outlet) -> Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }
}
