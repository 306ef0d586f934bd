//! Shreds without rules: a row for each leaf and attribute, and a dictionary of their paths.

mod dictionary;
mod tree;

use xsm_io::usage_error;
use xsm_runtime::Place;
use xsm_runtime::ports::Match;
use xsm_runtime::scan::{Kind, Scanner, Tape};
use xsm_runtime::value::is_ncname;

use self::dictionary::Dictionary;
use self::tree::{DOCUMENT, Tree};
use crate::load::{Mark, Outlet, Sheet, Shredder};
use crate::model::{Batch, Column, Output, Table, Type, Value};
use crate::shred::{is_blank, is_nil};
use crate::{Error, Load, Result, Settings};

/// Loads any XML into the tables `documents`, `shredded`, `elements` and `element_groups`.
///
/// ```
/// use xsm_tables::output::{Format, Target};
/// use xsm_tables::{Paths, Settings, model::Mode};
///
/// let folder = tempfile::tempdir()?;
/// let output = Target::folder(folder.path(), Format::Csv).open(Mode::Append)?;
/// let mut load = Paths::new().exclude("card").start(output, &Settings::default())?;
/// load.read("night.xml", &b"<trip id='7'><to>Oslo</to><card>1</card></trip>"[..])?;
/// load.commit()?;
///
/// let written = std::fs::read_to_string(folder.path().join("shredded.csv"))?;
/// assert_eq!(written, "document_id,element_id,value\n1,1,7\n1,2,Oslo\n");
/// # Ok::<(), xsm_tables::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Paths {
    excluded: Vec<String>,
}

impl Paths {
    /// Excludes nothing.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out the elements of this local name, with all that they hold, and the attributes.
    /// After `@`, it is only that of attributes.
    #[must_use]
    pub fn exclude(mut self, name: impl Into<String>) -> Self {
        self.excluded.push(name.into());
        self
    }

    /// Begins a load into an output. If it appends, the paths that are there keep their ids.
    ///
    /// # Errors
    /// If the output cannot take the tables, or what is excluded is not a name.
    pub fn start(&self, mut output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        let is_name = |name: &&String| is_ncname(name.strip_prefix('@').unwrap_or(name));
        if let Some(name) = self.excluded.iter().find(|name| !is_name(name)) {
            let message =
                "--exclude takes one name, with no prefix or path, and may be given again";
            return Err(usage_error(message).with_value(name));
        }
        let dictionary = Dictionary::open(&mut *output)?;
        let documents = [
            Column::primary_key("document_id"),
            Column::new("source", Type::Text),
        ];
        let shredded = [
            Column::foreign_key("document_id", "documents"),
            Column::foreign_key("element_id", "elements"),
            Column::new("value", Type::Text),
        ];
        let tables = [
            Table::new("documents", documents.into()),
            Table::new("shredded", shredded.into()),
        ];
        output.declare(&tables)?;
        let [documents, shredded] = tables;
        let first_document = output.next_key(&documents.name)?;
        let run = Run {
            documents: Sheet::new(documents, output.stored()),
            shredded: Batch::new(shredded),
            dictionary,
            tree: Tree::new(self.excluded.clone()),
            first_document,
            document: first_document - 1,
            rows: 0,
            open: Vec::new(),
            text: String::new(),
            earlier: Checkpoint::default(),
            suspect: None,
            validates: settings.input.get_validate(),
        };
        Load::new(Box::new(run), output, settings)
    }
}

/// The document, or an open element that is not excluded.
struct Open {
    step: usize,
    is_leaf: bool,
    is_nil: bool,
}

/// How far the tables were before a message or a suspect document.
#[derive(Clone, Copy, Default)]
struct Checkpoint {
    documents: Mark,
    shredded: usize,
    dictionary: (usize, usize),
    document: i64,
    rows: u64,
}

/// A document that is held, since it is set aside if it turns out invalid.
struct Suspect {
    place: Place,
    /// Its first token on this tape.
    from: usize,
    markup: Vec<u8>,
    fault: Option<Error>,
}

struct Run {
    documents: Sheet,
    shredded: Batch,
    dictionary: Dictionary,
    tree: Tree,
    first_document: i64,
    /// The id of the current document.
    document: i64,
    rows: u64,
    open: Vec<Open>,
    /// The text since the last tag.
    text: String,
    earlier: Checkpoint,
    suspect: Option<Suspect>,
    validates: bool,
}

impl Run {
    fn start_document(&mut self, tape: &Tape, at: usize, outlet: &Outlet) -> Result<()> {
        if self.validates && outlet.rejects_records() {
            self.mark();
            self.suspect = Some(Suspect {
                place: tape.place(at),
                from: at,
                markup: Vec::new(),
                fault: None,
            });
        }
        self.document += 1;
        self.open.push(Open {
            step: DOCUMENT,
            is_leaf: false,
            is_nil: false,
        });
        let batch = &mut self.documents.batch;
        batch.push(0, Value::Integer(self.document))?;
        batch.push(1, Value::Text(&outlet.source.name))?;
        self.documents.pass(&outlet.source.fields)?;
        self.documents.batch.end_row();
        Ok(())
    }

    fn end_document(&mut self, tape: &Tape, at: usize, outlet: &mut Outlet) -> Result<()> {
        self.close()?;
        let Some(mut suspect) = self.suspect.take() else {
            return Ok(());
        };
        let Some(fault) = suspect.fault else {
            return self.write_full(outlet);
        };
        self.abandon();
        tape.raw(suspect.from..at, |part| suspect.markup.extend(part));
        outlet.reject(
            suspect.place,
            &String::from_utf8_lossy(&suspect.markup),
            fault,
        )
    }

    #[inline]
    fn open_element(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let parent = self.open.len() - 1;
        self.open[parent].is_leaf = false;
        let parent = self.open[parent].step;
        self.end_text(parent, false)?;
        let Some(step) = self.tree.step(parent, "", tape.split_name(at).1) else {
            return Ok(());
        };
        let attributes = tape.attributes(at);
        self.open.push(Open {
            step,
            is_leaf: true,
            is_nil: attributes.len() > 0 && is_nil(tape, at),
        });
        for attribute in attributes {
            if let Some(step) = self.tree.step(step, "@", attribute.local) {
                self.add_row(step, Value::Text(&attribute.value))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn close(&mut self) -> Result<()> {
        match self.open.pop() {
            Some(open) if open.is_nil && open.is_leaf && is_blank(&self.text) => {
                self.text.clear();
                self.add_row(open.step, Value::Null)
            }
            Some(open) => self.end_text(open.step, open.is_leaf),
            None => Ok(()),
        }
    }

    /// Between elements, only text that is not blank is a value.
    #[inline]
    fn end_text(&mut self, step: usize, is_leaf: bool) -> Result<()> {
        if is_leaf || !is_blank(&self.text) {
            let text = std::mem::take(&mut self.text);
            self.add_row(step, Value::Text(&text))?;
            self.text = text;
        }
        self.text.clear();
        Ok(())
    }

    #[inline]
    fn add_row(&mut self, step: usize, value: Value<'_>) -> Result<()> {
        let id = self.tree.id(step, &mut self.dictionary)?;
        self.shredded.push(0, Value::Integer(self.document))?;
        self.shredded.push(1, Value::Integer(id))?;
        self.shredded.push(2, value)?;
        self.shredded.end_row();
        self.rows += 1;
        Ok(())
    }

    fn mark(&mut self) {
        self.tree.mark();
        self.earlier = Checkpoint {
            documents: self.documents.mark(),
            shredded: self.shredded.len(),
            dictionary: self.dictionary.mark(),
            document: self.document,
            rows: self.rows,
        };
    }

    /// Each table's batch, and its number of new rows.
    fn batches(&mut self) -> [(&mut Batch, u64); 4] {
        let Dictionary {
            groups, elements, ..
        } = &mut self.dictionary;
        let documents = self.document + 1 - self.first_document;
        [
            (&mut self.documents.batch, documents.unsigned_abs()),
            (&mut self.shredded, self.rows),
            (&mut elements.batch, elements.rows),
            (&mut groups.batch, groups.rows),
        ]
    }

    fn write_full(&mut self, outlet: &mut Outlet) -> Result<()> {
        let batches = self.batches().into_iter().map(|(batch, _)| batch);
        (batches.filter(|batch| batch.is_full())).try_for_each(|batch| outlet.output.write(batch))
    }
}

impl Shredder for Run {
    fn begin(&mut self) {
        self.mark();
    }

    fn read(
        &mut self,
        scanner: &Scanner,
        _matches: &mut [Match],
        outlet: &mut Outlet,
    ) -> Result<()> {
        let tape = scanner.tape();
        let mut violations = scanner.violations().iter().peekable();
        for at in 0..=tape.pause() {
            while let Some(violation) = violations.next_if(|it| it.at <= at) {
                match &mut self.suspect {
                    Some(suspect) => _ = suspect.fault.get_or_insert(violation.error.clone()),
                    None => return Err(violation.error.clone()),
                }
            }
            // Inside an excluded element, no depth fits.
            let depth = tape.depth(at) as usize;
            match tape.kind(at) {
                Kind::Open if depth == self.open.len() => self.open_element(tape, at)?,
                Kind::Text if depth == self.open.len() => tape.append_text(at, &mut self.text),
                Kind::Close if depth + 1 == self.open.len() => self.close()?,
                Kind::DocumentStart => self.start_document(tape, at, outlet)?,
                Kind::DocumentEnd => self.end_document(tape, at, outlet)?,
                _ => {}
            }
        }
        if let Some(suspect) = &mut self.suspect {
            let from = std::mem::take(&mut suspect.from);
            tape.raw(from..tape.pause(), |part| suspect.markup.extend(part));
        } else if outlet.source.line.is_none() {
            self.write_full(outlet)?;
        }
        Ok(())
    }

    fn end(&mut self, outlet: &mut Outlet) -> Result<()> {
        self.write_full(outlet)
    }

    fn abandon(&mut self) {
        self.open.clear();
        self.text.clear();
        self.tree.rewind();
        self.documents.rewind(self.earlier.documents);
        self.shredded.truncate(self.earlier.shredded);
        self.dictionary.rewind(self.earlier.dictionary);
        (self.document, self.rows) = (self.earlier.document, self.earlier.rows);
    }

    fn finish(&mut self, outlet: &mut Outlet) -> Result<Vec<(String, u64)>> {
        let unused = self.tree.unused();
        (outlet.warnings)
            .extend(unused.map(|name| format!("nothing named {name:?} was there to exclude")));
        let tables = self.batches().into_iter().map(|(batch, rows)| {
            outlet.output.write(batch)?;
            Ok((batch.table().name.clone(), rows))
        });
        tables.collect()
    }

    fn held_bytes(&self) -> usize {
        let full = Some(&self.shredded).filter(|batch| batch.is_full());
        self.text.len()
            + self.tree.bytes
            + self.dictionary.bytes
            + full.map_or(0, Batch::bytes)
            + self.suspect.as_ref().map_or(0, |it| it.markup.len())
    }
}
