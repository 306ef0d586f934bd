//! Finds the records on each tape, and writes each as it closes.

use std::any::Any;
use std::sync::Arc;

use foldhash::HashSet;
use xsm_runtime::drive::Machine;
use xsm_runtime::ports::Ports;
use xsm_runtime::ports::typed::framed;
use xsm_runtime::scan::{Kind, Tape};
use xsm_runtime::value::{NodeTest, Part, Role};

use super::cells::Flat;
use super::json::Json;
use super::layout::Layout;
use super::notes::{LOSSES, Note, Notes};
use super::plan::{Plan, Records};
use super::record::Record;
use super::whole::Tokens;
use crate::matcher::Matcher;
use crate::shred::{XSI, is_blank};
use crate::{Error, Result};

/// So many different names among the children of a root are as good as a repeat.
const MOST_NAMES: usize = 10_000;

/// How records are written.
#[derive(Clone)]
pub enum Written {
    Json,
    Values,
    Columns(Arc<Layout>),
}

pub struct Converter {
    plan: Arc<Plan>,
    written: Written,
    /// Present if the records were named.
    matcher: Option<Matcher>,
    record: Record,
    /// While the root is read as a record and may turn out not to be one, the names of its children.
    names: Option<HashSet<Vec<u8>>>,
    /// What the root has for attributes, meanwhile.
    root_value: Option<String>,
    is_in_other_root: bool,
    flat: Flat,
    /// What the first pass has not foreseen is most likely in a malformed file that it has left out.
    /// So it waits for the end of the document, and the scanner can tell the true fault first.
    failure: Option<Error>,
}

fn note(ports: &mut Ports, note: Note, case: impl FnOnce() -> String) {
    if let Some(notes) = ports.rows.target_mut::<Notes>() {
        notes.add(note, case);
    }
}

impl Converter {
    pub fn new(plan: Arc<Plan>, written: Written) -> Self {
        Self {
            matcher: plan.routes.clone().map(Matcher::new),
            record: Record::new(plan.clone()),
            plan,
            written,
            names: None,
            root_value: None,
            is_in_other_root: false,
            flat: Flat::default(),
            failure: None,
        }
    }

    /// Takes a token outside the records, and gives the last one that it has dealt with.
    fn outside(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Result<usize> {
        match tape.kind(at) {
            Kind::Open => match self.choose(tape, at, ports) {
                Some(true) => self.record.open(tape, at)?,
                Some(false) => {}
                None => return Ok(tape.close_of(at)),
            },
            Kind::Text
                if self.matcher.is_none()
                    && !self.is_in_other_root
                    && !is_blank(&tape.text(at)) =>
            {
                note(ports, Note::Outside, || "text between them".to_owned());
            }
            Kind::DocumentEnd => ports.markup.end_document()?,
            _ => {}
        }
        Ok(at)
    }

    /// Whether an element is a record, or `None` if it neither is nor holds one.
    fn choose(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Option<bool> {
        let (depth, local) = (tape.depth(at), tape.split_name(at).1);
        if depth == 1 {
            self.is_in_other_root = self.plan.root.as_ref().is_some_and(|root| root != local);
        }
        if self.is_in_other_root {
            note(ports, Note::OtherRoot, || local.to_owned());
            return None;
        }
        if let Some(matcher) = &mut self.matcher {
            let (ends, leads_on) = matcher.enter(tape, at);
            return (leads_on || !ends.is_empty()).then_some(!ends.is_empty());
        }
        if depth > 1 {
            return Some(true);
        }
        let value = tape.attributes(at).find(|it| it.namespace != XSI);
        let value = value.map(|it| format!("/{local}/@{}", it.local));
        match self.plan.default.get() {
            None => (self.names, self.root_value) = (Some(HashSet::default()), value),
            Some(Records::Root) => {}
            Some(Records::Children) => {
                value
                    .into_iter()
                    .for_each(|it| note(ports, Note::Outside, || it));
                return Some(false);
            }
        }
        Some(true)
    }

    /// Takes the tokens from `at` to the end of the record or of the tape, and gives the last.
    #[inline]
    fn inside(&mut self, tape: &Tape, at: &mut usize, ports: &mut Ports) -> Result<()> {
        loop {
            match tape.kind(*at) {
                Kind::Open => {
                    if self.names.is_some() && self.record.depth() == 1 {
                        self.look_for_repeat(tape.name(*at), ports)?;
                    }
                    self.record.open(tape, *at)?;
                }
                Kind::Text => self.record.add_text(tape, *at),
                Kind::Close => {
                    self.record.close()?;
                    if self.record.depth() == 0 {
                        return self.end_record(ports);
                    }
                }
                Kind::Pause => return Ok(()),
                _ => {}
            }
            *at += 1;
        }
    }

    /// At the first child of the root whose name repeats, those before it become rows.
    #[cold]
    fn look_for_repeat(&mut self, name: &[u8], ports: &mut Ports) -> Result<()> {
        if (self.names.as_mut()).is_some_and(|it| it.len() < MOST_NAMES && it.insert(name.to_vec()))
        {
            return Ok(());
        }
        self.names = None;
        self.plan.default.get_or_init(|| Records::Children);
        let (record, text) = (&self.record, || "text between them".to_owned());
        if let Some(value) = self
            .root_value
            .take()
            .or(record.entries[0].has_text.then(text))
        {
            note(ports, Note::Outside, || value);
        }
        let inside = record.inside(0, record.entries.len());
        for child in inside.filter(|&at| !record.entries[at].is_attribute) {
            write(record, child, &self.written, &mut self.flat, ports)?;
        }
        self.record.clear();
        Ok(())
    }

    fn end_record(&mut self, ports: &mut Ports) -> Result<()> {
        if self.names.take().is_some() {
            self.plan.default.get_or_init(|| Records::Root);
        }
        write(&self.record, 0, &self.written, &mut self.flat, ports)?;
        self.record.clear();
        Ok(())
    }
}

/// Gives an entry as a row. With columns, the records are known beforehand, so it is the first.
#[inline]
fn write(
    record: &Record,
    at: usize,
    written: &Written,
    flat: &mut Flat,
    ports: &mut Ports,
) -> Result<()> {
    let out = &mut ports.markup;
    match written {
        Written::Json => out.encoded(|out| record.write::<Json>(at, out)),
        Written::Values => out.encoded(|out| framed(out, |out| record.write::<Tokens>(at, out))),
        Written::Columns(layout) if layout.is_flat => flat.write(record, layout, out),
        Written::Columns(layout) => {
            out.encoded(|out| framed(out, |out| record.write_struct(0, layout, 0, out)))
        }
    }
}

impl Machine for Converter {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        let mut at = 0;
        while at < tape.pause() && self.failure.is_none() {
            let read = match self.record.depth() {
                0 => self.outside(tape, at, ports).map(|last| at = last),
                _ => self.inside(tape, &mut at, ports),
            };
            self.failure = read.err().map(|error| error.in_input(tape.place(at)));
            at += 1;
        }
        if let Some(error) = &self.failure {
            let is_surveyed = self.plan.form.is_stable && !self.plan.form.is_declared;
            let has_ended = (at..tape.pause()).any(|at| tape.kind(at) == Kind::DocumentEnd);
            return if is_surveyed && !has_ended {
                Ok(())
            } else {
                Err(error.clone())
            };
        }
        for kind in LOSSES {
            if let Some(path) = &self.record.losses[kind as usize] {
                note(ports, kind, || path.clone());
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.record.held_bytes()
    }

    fn keeps_ancestors(&self) -> bool {
        false
    }

    fn reads_epilog(&self) -> bool {
        self.plan.keeps_going
    }

    fn reads_input(&self) -> bool {
        true
    }

    fn main_path(&self) -> &[NodeTest] {
        &[]
    }

    fn sibling(&self) -> Option<Box<dyn Machine>> {
        Some(Box::new(Self::new(self.plan.clone(), self.written.clone())))
    }

    fn parts(&mut self) -> Vec<&mut dyn Part> {
        vec![self]
    }

    fn roles(&self) -> Option<Vec<(usize, Role)>> {
        (self.record.depth() == 0 && self.failure.is_none()).then(|| vec![(0, Role::Compared)])
    }
}

/// Between records only the open elements matter, and a piece that counts has left those as they were.
impl Part for Converter {
    fn fork(&mut self, first: &dyn Part, _role: Role) -> bool {
        let first = (first as &dyn Any).downcast_ref::<Self>();
        first.is_some_and(|first| {
            (self.matcher, self.is_in_other_root) = (first.matcher.clone(), first.is_in_other_root);
            true
        })
    }

    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn can_join(&self, later: &dyn Part, _role: Role) -> bool {
        let later = (later as &dyn Any).downcast_ref::<Self>();
        later.is_some_and(|later| later.failure.is_none())
    }

    fn join(&mut self, _later: &mut dyn Part) -> Result<()> {
        Ok(())
    }
}
