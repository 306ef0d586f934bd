//! Finds the first record of a file, and whether the rules let it be read in ranges.
//!
//! The machine for the paths depends only on the names of the open elements. So wherever a scanner
//! is in the state that it had before the first record, no record is open, and a run that has read
//! just the prolog can take over.

use std::io::{self, BufRead, BufReader, Read};

use memchr::memrchr;
use xsm_io::Stored;
use xsm_runtime::Place;
use xsm_runtime::drive::{Driver, Ranges};
use xsm_runtime::ports::{Field, Match, Ports, RowTarget};
use xsm_runtime::scan::{Offsets, Options, Scanner};
use xsm_runtime::value::Item;

use crate::load::Relocate;
use crate::matcher::Matcher;
use crate::rules::path::{Fact, Start, Take};
use crate::rules::plan::Action;
use crate::{Loader, Result};

pub const NOT_PLAIN: &str = "it is packed, or is not a regular file";
/// Every range reads what comes before the first record, so that must be short.
const LONGEST_PROLOG: u64 = 4 << 20;
const MOST_NAMES: usize = 16;
const SEARCH_BYTES: usize = 256 << 10;
const STEP_BYTES: usize = 4096;

type Name = Box<[u8]>;

/// Finds the first record, or the reason why the file cannot be read in ranges.
pub fn find_ranges(
    loader: &Loader,
    file: Stored,
    options: &Options,
) -> Result<Result<Ranges, &'static str>> {
    let mut prolog = Scanner::new(options).validate(options.get_validate());
    if !prolog.can_fork() {
        return Ok(Err("--validate, --lenient and --documents need all of it"));
    }
    if !loader
        .0
        .machines
        .expressions
        .iter()
        .flatten()
        .all(|it| it.is_local)
    {
        return Ok(Err("an expression needs more than its own record"));
    }
    let tops = loader.0.tables.iter();
    let tops = tops.filter(|it| it.entries.iter().any(|entry| entry.is_top));
    if (tops.flat_map(|it| &it.own))
        .any(|it| matches!(it.1, Take::Fact(Fact::Position | Fact::Offset)))
    {
        return Ok(Err(
            "a column has the position() or offset() of its outermost records",
        ));
    }
    if has_several_parents(loader) {
        return Ok(Err("the records of its tables lie under different parents"));
    }
    let mut head = Vec::new();
    file.take(LONGEST_PROLOG).read_to_end(&mut head)?;
    let Some((offset, names)) = survey(loader, &head, options)? else {
        return Ok(Err("no record starts in its first 4 MiB"));
    };
    let (before, tag) = head.split_at(offset.min(head.len()));
    let first = memrchr(b'>', before).map_or(0, |end| end + 1);
    prolog.feed(&head[..first], |_| Ok(()))?;
    if !tag
        .strip_prefix(b"<")
        .is_some_and(|tag| tag.starts_with(&names[0]))
    {
        return Ok(Err(
            "its encoding does not allow it, or its first record is in an entity",
        ));
    }
    if prolog.state().depth() == 0 {
        return Ok(Err("its root element is a record"));
    }
    if !prolog.is_at_seam() {
        return Ok(Err("its encoding does not allow it"));
    }
    Ok(Ok(Ranges::new(first as u64, prolog, names)))
}

/// Corrects the places of a scanner that has jumped from the first seam to `start`. The lines
/// between are counted only when a place is needed.
pub fn relocation(ranges: &Ranges, file: Stored, start: u64) -> Relocate {
    let (first, is_utf8) = (ranges.first, ranges.prolog.reads_utf8());
    let mut known = None;
    Box::new(move |place| {
        let (from, to): &(Place, Place) = match &known {
            Some(known) => known,
            None => known.insert((
                place_of(&file, first, is_utf8)?,
                place_of(&file, start, is_utf8)?,
            )),
        };
        if place.line == from.line {
            place.column = (place.column + to.column).saturating_sub(from.column);
        }
        place.line += to.line.saturating_sub(from.line);
        Ok(())
    })
}

/// Whether the rules show that no one state of the scanner lies between all outermost records.
fn has_several_parents(loader: &Loader) -> bool {
    let absolute = (loader.0.tables.iter().flat_map(|it| &it.entries))
        .filter(|it| it.path.start == Start::Root);
    let paths = Vec::from_iter(absolute.map(|it| &it.path.steps[..]));
    let parents = paths.iter().filter_map(|path| Some(path.split_last()?.1));
    let mut outermost = parents.filter(|parent| !paths.iter().any(|it| parent.starts_with(it)));
    (outermost.next()).is_some_and(|first| outermost.any(|other| other != first))
}

/// The offset of the first record, and the names of the records at its depth.
fn survey(loader: &Loader, head: &[u8], options: &Options) -> Result<Option<(usize, Vec<Name>)>> {
    let mut paths = Matcher::new(loader.0.routes.clone());
    let is_top = |action: &Action| match *action {
        Action::Record { table, entry } => loader.0.tables[table].entries[entry].is_top,
        _ => false,
    };
    let sighting = Sighting {
        are_top: loader.0.actions.iter().map(is_top).collect(),
        ..Sighting::default()
    };
    let mut driver = Driver::new(&paths, options, Ports::for_rows(sighting));
    let (mut steps, mut offset, mut fed) = (head.chunks(STEP_BYTES), 0, Ok(()));
    while let Some(sighting) = driver.ports.rows.target_mut::<Sighting>() {
        if offset == 0 {
            sighting.offsets = Offsets::new(&mut driver.scanner);
        }
        let first = sighting.first.map(|(start, _)| start);
        let wants_more = fed.is_ok() && first.is_none_or(|start| offset < start + SEARCH_BYTES);
        match (steps.next().filter(|_| wants_more), first) {
            (Some(step), _) => {
                sighting.offsets.note(&driver.scanner, step, offset as u64);
                fed = driver.feed(&mut paths, step, &mut io::sink());
                offset += step.len();
            }
            // The range that holds a fault reports it.
            (None, Some(start)) => return Ok(Some((start, std::mem::take(&mut sighting.names)))),
            (None, None) => break,
        }
    }
    fed.map(|()| None)
}

/// Takes the matches of the top tables.
#[derive(Default)]
struct Sighting {
    are_top: Vec<bool>,
    offsets: Offsets,
    /// The offset and depth of the first record.
    first: Option<(usize, u32)>,
    names: Vec<Name>,
}

impl RowTarget for Sighting {
    fn row(&mut self, _port: usize, _fields: &[Field<'_>]) -> Result<()> {
        Ok(())
    }

    fn item(&mut self, _port: usize, _item: &Item) -> Result<()> {
        Ok(())
    }

    fn end_window(&mut self, scanner: &Scanner, matches: &mut [Match]) -> Result<()> {
        matches.sort();
        let (tape, names) = (scanner.tape(), &mut self.names);
        let is_top = |found: &&Match| self.are_top.get(found.path as usize) == Some(&true);
        for at in matches.iter().filter(is_top).map(|found| found.at as usize) {
            let start = || (self.offsets.of(scanner, at) as usize, tape.depth(at));
            let (_, depth) = *self.first.get_or_insert_with(start);
            let is_new = names.len() < MOST_NAMES && names.iter().all(|it| **it != *tape.name(at));
            if tape.depth(at) == depth && is_new {
                names.push(tape.name(at).into());
            }
        }
        Ok(())
    }
}

/// The line and column of an offset.
fn place_of(file: &Stored, offset: u64, is_utf8: bool) -> Result<Place> {
    let mut reader = BufReader::with_capacity(SEARCH_BYTES, file.clone().take(offset));
    let (mut place, mut is_after_return) = (Place::new(1, 1), false);
    while let bytes @ [.., last] = reader.fill_buf()? {
        let mut line_start = 0;
        for end in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let follows_return = end
                .checked_sub(1)
                .map_or(is_after_return, |it| bytes[it] == b'\r');
            place.line += u64::from(bytes[end] == b'\r' || !follows_return);
            (place.column, line_start) = (1, end + 1);
        }
        let starts_character = |byte: &&u8| !is_utf8 || **byte & 0xc0 != 0x80;
        place.column += bytes[line_start..].iter().filter(starts_character).count() as u64;
        is_after_return = *last == b'\r';
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(place)
}
