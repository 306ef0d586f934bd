//! Infers rules from sample documents, a DTD or an XSD.

pub(crate) mod declared;
mod design;
pub(crate) mod evidence;
pub(crate) mod fold;
mod names;
pub(crate) mod shape;
pub(crate) mod survey;
mod surveyor;
mod write;

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xsm_compiler::schema::Schema;
use xsm_io::usage_error;

use self::design::Roots;
use self::fold::Likeness;
use self::shape::{DOCUMENT, Shape};
use self::survey::Manner;
use self::surveyor::Shared;
use self::write::Choices;
use crate::load::listed;
use crate::model::{Output, Table};
use crate::output::Nowhere;
use crate::rules::Rules;
use crate::{Error, ErrorKind, Load, Loader, Result, Settings};

/// The format of [`Memory`]. Tables that an earlier version began keep that version and its design.
const VERSION: u64 = 2;

/// Which values get a type.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Types {
    /// Only if each can be spelled again as it was
    #[default]
    Exact,
    /// If each keeps its value, though not its spelling: 007 is 7
    Loose,
    /// None: all is text
    Text,
}

/// What a user may say about the shape that is inferred.
#[doc(hidden)]
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Inference {
    /// Gives the types and the repeats. With documents too, only what they use counts.
    pub schema: Option<Arc<Schema>>,
    /// The name of the root. Other roots do not count.
    pub root: Option<String>,
    /// Whether elements of one local name are the same in every namespace.
    pub any_namespace: bool,
    pub types: Types,
}

impl Inference {
    /// The rules for all that the schema allows, and what the user should know of them.
    pub fn rules_of(&self, schema: &Schema) -> Result<(Rules, Vec<String>)> {
        let mut shape = declared::shape(schema, self.root().as_slice(), self)?;
        shape.cut_circles();
        let (rules, fallbacks) = write::rules(&shape, &mut Choices::default(), &[], VERSION);
        let advice = "; give samples too, so that only what they use gets tables";
        let warning = fallback_warning(&fallbacks).map(|it| it + advice);
        Ok((rules, Vec::from_iter(warning)))
    }

    /// The local name of the root.
    pub(crate) fn root(&self) -> Option<&str> {
        self.root.as_deref()?.rsplit([':', '}']).next()
    }

    /// Drops the other roots of a survey, and gives a warning if there are any.
    pub(crate) fn keep_root(&self, seen: &mut Shape) -> Result<Option<String>> {
        let (Some(root), roots) = (self.root(), &mut seen.nodes[DOCUMENT].children) else {
            return Ok(None);
        };
        let others = roots.extract_if(.., |edge| edge.name.without_prefix() != root);
        let others = Vec::from_iter(others.map(|edge| edge.name.local));
        roots.iter_mut().for_each(|edge| edge.after.clear());
        match (&others[..], &roots[..]) {
            ([], _) => Ok(None),
            (_, []) => Err(usage_error(format!(
                "no document has the root {root:?}; the input has {}",
                listed(&others)
            ))),
            _ => Ok(Some(format!(
                "documents with another root than {root} are left out: {}",
                listed(&others)
            ))),
        }
    }
}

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
    let schema = Schema::load(path).map_err(|error| Error::new(ErrorKind::Input, error.message))?;
    Ok(Inference::default().rules_of(&schema)?.0)
}

/// What a load with inferred rules keeps beside its tables.
#[derive(Serialize, Deserialize)]
struct Memory {
    version: u64,
    shape: Shape,
    choices: Choices,
    #[serde(default)]
    any_namespace: bool,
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
    memory: Memory,
    inference: Inference,
    /// The tables whose names, and those of their columns, stand for something already.
    taken: Vec<Table>,
    warnings: Vec<String>,
}

impl Sample {
    /// No documents yet. With rejects in `settings`, bad messages are passed over.
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with(None, settings, &Inference::default())
    }

    /// Stands for the documents that earlier loads with inferred rules put into an output, if this
    /// load appends. What they had keeps its table and its column.
    ///
    /// # Errors
    /// If what they kept is damaged, or of a later version.
    pub fn continuing(output: &mut dyn Output, settings: &Settings) -> Result<Self> {
        Self::with(Some(output), settings, &Inference::default())
    }

    /// Either of those, as the user says.
    #[doc(hidden)]
    pub fn with(
        output: Option<&mut dyn Output>,
        settings: &Settings,
        inference: &Inference,
    ) -> Result<Self> {
        let mut memory = Memory {
            version: VERSION,
            shape: Shape::default(),
            choices: Choices::default(),
            any_namespace: inference.any_namespace,
        };
        let (mut taken, mut warnings) = (Vec::new(), Vec::new());
        if let Some(output) = output
            && let Some(note) = output.note()?
        {
            let stored = serde_json::from_str::<Memory>(&note).ok();
            let is_known = |it: &Memory| (1..=VERSION).contains(&it.version) && it.shape.is_whole();
            memory = stored.filter(is_known).ok_or_else(|| {
                let message = "what earlier loads inferred is damaged, or in a later format; \
                               use a newer xsm, or --replace";
                Error::new(ErrorKind::Io, message)
            })?;
            taken = output.stored().to_vec();
        }
        if inference.any_namespace && !memory.any_namespace {
            let warning = "the first load into these tables told namespaces apart, so this one \
                           does too; --any-namespace needs new tables, or --replace";
            warnings.push(warning.to_owned());
        }
        let inference = Inference {
            any_namespace: memory.any_namespace,
            ..inference.clone()
        };
        let survey = Shared::new(Manner {
            any_namespace: inference.any_namespace,
            is_as_written: false,
            types: inference.types,
        });
        Ok(Self {
            load: survey.load(Box::new(Nowhere), settings)?,
            survey,
            memory,
            inference,
            taken,
            warnings,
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
        Ok(self.rules_and_warnings()?.0)
    }

    /// The same, and what the user should know of them.
    #[doc(hidden)]
    pub fn rules_and_warnings(self) -> Result<(Rules, Vec<String>)> {
        match self.conclude()? {
            (rules, ..) if rules.tables.is_empty() => Err(Error::new(
                ErrorKind::Input,
                "there is no element to infer rules from",
            )),
            (rules, _, warnings) => Ok((rules, warnings)),
        }
    }

    /// Begins a load by those rules, and keeps in the output what [`Self::continuing`] needs.
    pub fn start(self, mut output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        let earlier = self.taken.clone();
        let (mut rules, memory, mut warnings) = self.conclude()?;
        if rules.tables.is_empty() {
            // An empty queue is no error, and its bad messages are still set aside.
            return Shared::new(Manner::default()).load(output, settings);
        }
        // Elsewhere a plain decimal keeps each value as it is spelled.
        if !output.scales_decimals() {
            let columns = rules.tables.iter_mut().flat_map(|it| &mut it.columns);
            columns.flatten().for_each(|column| column.digits = None);
        }
        output.keep_note(serde_json::to_string(&memory).map_err(std::io::Error::from)?)?;
        let mut load = Loader::compile(&rules)?.start(output, settings)?;
        warnings.extend(additions(&rules, &earlier));
        load.tables().outlet.warnings.extend(warnings);
        Ok(load)
    }

    fn conclude(mut self) -> Result<(Rules, Memory, Vec<String>)> {
        self.load.commit()?;
        let (mut seen, roots) = self.survey.take();
        if seen.nodes[DOCUMENT].has_text {
            return Err(usage_error(
                "the input has text outside its elements, which no table can take; use --paths",
            ));
        }
        self.warnings.extend(self.inference.keep_root(&mut seen)?);
        if let Some(schema) = &self.inference.schema {
            let roots = seen.nodes[DOCUMENT].children.iter();
            let roots = Vec::from_iter(roots.map(|edge| &*edge.name.local));
            let declared = declared::shape(schema, &roots, &self.inference)?;
            let undeclared = declared::apply(&declared, &mut seen);
            self.warnings.extend((!undeclared.is_empty()).then(|| {
                format!(
                    "the schema does not declare these, so their shape is that of the samples: {}",
                    listed(&undeclared)
                )
            }));
        }
        let Memory {
            version,
            shape,
            choices,
            ..
        } = &mut self.memory;
        let likeness = match version {
            1 => Likeness::Name,
            _ => Likeness::Structure,
        };
        fold::absorb(shape, &seen, &[(DOCUMENT, DOCUMENT)], likeness);
        shape.assume_records();
        shape.cut_circles();
        choices.roots = choices.roots.or((roots > 1).then_some(Roots::Many));
        let (rules, mut fallbacks) = write::rules(shape, choices, &self.taken, *version);
        fallbacks.retain(|name| self.taken.iter().all(|table| table.name != *name));
        self.warnings.extend(fallback_warning(&fallbacks));
        Ok((rules, self.memory, self.warnings))
    }
}

fn fallback_warning(tables: &[String]) -> Option<String> {
    (!tables.is_empty()).then(|| {
        format!(
            "some content is too varied for columns, so these tables have a row for each of its \
             elements: {}",
            listed(tables)
        )
    })
}

impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sample").field(&self.load).finish()
    }
}

/// Says what a load adds to the tables of earlier ones, since values may now be in another place.
fn additions(rules: &Rules, earlier: &[Table]) -> Option<String> {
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
    (!added.is_empty()).then(|| {
        let names = listed(&added);
        format!("the input differs from that of earlier loads, so values go to {names}")
    })
}
