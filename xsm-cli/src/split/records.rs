//! Copies each record from the tape, with the tags around it.
//!
//! With `--records` its markup goes straight to its file. With `--by` it waits for its key, which
//! may depend on any of the record, or on what comes after it.

use std::collections::VecDeque;
use std::sync::Arc;

use xsm_runtime::drive::MainPathWatch;
use xsm_runtime::ports::{Field, Match, RowTarget, escaped_attribute, fields_of};
use xsm_runtime::scan::{Ancestor, Kind, Scanner, Tape};
use xsm_runtime::value::Item;
use xsm_runtime::{Error, ErrorKind, Place, Result, xml};

use super::parts::{Around, Parts};

/// A match whose key has not come, or whose end has not.
struct Waiting {
    /// Nothing for a match inside a record, which has a key and is no record.
    around: Option<Arc<[Around]>>,
    markup: Vec<u8>,
    place: Place,
    is_whole: bool,
}

pub struct Cutter {
    parts: Parts,
    watch: MainPathWatch,
    has_keys: bool,
    /// For each match, an empty string and then its values, or the code and text of its error.
    keys: VecDeque<Vec<String>>,
    waiting: VecDeque<Waiting>,
    waiting_bytes: usize,
    /// The depth of the record that is open at the end of the tape, and how many matches lie in it.
    open: Option<(u32, usize)>,
    /// The ancestors of the last record.
    around: Arc<[Around]>,
    /// Ordinals start again with each input.
    documents: u64,
    records: u64,
}

impl Cutter {
    pub fn new(parts: Parts, has_keys: bool, watch: MainPathWatch) -> Self {
        Self {
            parts,
            watch,
            has_keys,
            keys: VecDeque::new(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            open: None,
            around: Arc::default(),
            documents: 0,
            records: 0,
        }
    }

    /// Puts the files in place, and gives the number of records and of files.
    pub fn commit(&mut self) -> Result<(u64, usize)> {
        if self.records == 0 {
            let why = self.watch.warning_with(|it| format!("bind {it:?} with -N"));
            let why = why.unwrap_or_else(|| "the path matches nothing".to_owned());
            return Err(Error::new(
                ErrorKind::Input,
                format!("there is no record: {why}"),
            ));
        }
        Ok((self.records, self.parts.commit()?))
    }

    fn start_record(
        &mut self,
        tape: &Tape,
        at: usize,
        place: impl FnOnce() -> Place,
    ) -> Result<()> {
        self.records += 1;
        self.open = Some((tape.depth(at), 0));
        let identities = || tape.ancestors(at).map(|it| (self.documents, it.ordinal()));
        if !identities().eq(self.around.iter().map(|it| it.identity)) {
            let around = tape.ancestors(at).map(|it| around(it, self.documents));
            self.around = around.collect::<Result<_>>()?;
        }
        if self.has_keys {
            self.waiting.push_back(Waiting {
                around: Some(self.around.clone()),
                markup: Vec::new(),
                place: place(),
                is_whole: false,
            });
            return Ok(());
        }
        self.parts.start_record(None, &self.around)
    }

    /// Copies the open record from this token on, and gives the token after what it has copied.
    fn copy(&mut self, tape: &Tape, from: usize, close: usize) -> Result<usize> {
        let until = (close + 1).min(tape.pause());
        let inner = self.open.map_or(0, |open| open.1);
        let waiting = self.waiting.iter_mut().rev().nth(inner);
        let markup = match waiting {
            Some(record) => {
                record.is_whole = close < tape.pause();
                &mut record.markup
            }
            None => self.parts.buffer(),
        };
        let start = markup.len();
        tape.raw(from..until, |part| markup.extend_from_slice(part));
        if let Some(at) = xml::find_control(&markup[start..]) {
            return Err(xml::unwritable_control(markup[start + at]).in_input(tape.place(from)));
        }
        let length = markup.len() - start;
        match self.has_keys {
            true => self.waiting_bytes += length,
            false => self.parts.note_growth(length)?,
        }
        self.open = self.open.filter(|_| close == tape.pause());
        Ok(until)
    }

    fn write_keyed(&mut self) -> Result<()> {
        while !self.keys.is_empty()
            && let Some(record) = self.waiting.pop_front_if(|it| it.is_whole)
        {
            let values = self.keys.pop_front().unwrap_or_default();
            let Some(around) = &record.around else {
                continue;
            };
            let key = key(&values).map_err(|error| error.about("--by").in_input(record.place))?;
            self.parts.start_record(Some(key), around)?;
            self.parts.buffer().extend_from_slice(&record.markup);
            self.waiting_bytes -= record.markup.len();
            self.parts.note_growth(record.markup.len())?;
        }
        Ok(())
    }
}

impl RowTarget for Cutter {
    fn row(&mut self, _port: usize, fields: &[Field<'_>]) -> Result<()> {
        for field in fields {
            self.keys.push_back(field.texts()?);
        }
        Ok(())
    }

    fn item(&mut self, port: usize, item: &Item) -> Result<()> {
        self.row(port, &fields_of(item, &["0"])?)
    }

    fn end_window(&mut self, scanner: &Scanner, matches: &mut [Match]) -> Result<()> {
        let (tape, mut place_of) = (scanner.tape(), scanner.tape().places());
        self.watch.observe(tape);
        self.documents += u64::from(tape.kind(0) == Kind::DocumentStart);
        matches.sort();
        let mut copied = match self.open {
            Some((depth, _)) => self.copy(tape, 0, tape.next_close(0, depth))?,
            None => 0,
        };
        for at in matches.iter().map(|found| found.at as usize) {
            if at >= copied {
                self.start_record(tape, at, || place_of(at))?;
                copied = self.copy(tape, at, tape.close_of(at))?;
            } else if self.has_keys {
                self.open.iter_mut().for_each(|open| open.1 += 1);
                self.waiting.push_back(Waiting {
                    around: None,
                    markup: Vec::new(),
                    place: Place::new(1, 1),
                    is_whole: true,
                });
            }
        }
        self.write_keyed()
    }

    fn held_bytes(&self) -> usize {
        self.waiting_bytes + self.waiting.len() * size_of::<Waiting>() + self.parts.held_bytes()
    }
}

fn key(values: &[String]) -> Result<&str> {
    match values {
        [code, rest @ ..] if !code.is_empty() => Err(Error::dynamic(code.clone(), rest.concat())),
        [] | [_] => Ok(""),
        [_, key] => Ok(key),
        [_, keys @ ..] => {
            let message = format!(
                "a record has {} keys; choose one with [1], or join them with string-join",
                keys.len()
            );
            Err(Error::dynamic("XPTY0004", message))
        }
    }
}

fn around(element: Ancestor<'_>, document: u64) -> Result<Around> {
    let qualified = |prefix: &str, local: &str| match (prefix, local) {
        ("", name) | (name, "") => name.to_owned(),
        _ => format!("{prefix}:{local}"),
    };
    let (prefix, local) = element.split_name();
    let name = qualified(prefix, local);
    let mut start = format!("<{name}");
    let mut add = |name: String, value: &str| {
        start.extend([" ", &name, "=\"", &escaped_attribute(value), "\""]);
    };
    (element.declared_namespaces()).for_each(|(prefix, uri)| add(qualified("xmlns", prefix), uri));
    (element.attributes()).for_each(|it| add(qualified(it.prefix, it.local), &it.value));
    if let Some(at) = xml::find_control(start.as_bytes()) {
        return Err(xml::unwritable_control(start.as_bytes()[at]));
    }
    Ok(Around {
        identity: (document, element.ordinal()),
        start: start + ">",
        end: format!("</{name}>"),
    })
}
