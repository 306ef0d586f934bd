//! Where the ranges of a file start.
//!
//! The machine for the paths depends only on the names of the open elements. So wherever a scanner
//! is in the state that it had before the first record, no record is open, and a run that has read
//! just the prolog can take over.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use memchr::{memmem, memrchr};
use xsm_runtime::Place;
use xsm_runtime::drive::Records;
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Ports, Serialization};
use xsm_runtime::scan::{Offsets, Options, Scanner};

use crate::load::{Relocate, scanner};
use crate::rules::path::Start;
use crate::{Loader, Result};

/// Every range reads what comes before the first record, so that must be short.
const LONGEST_PROLOG: u64 = 4 << 20;
const MOST_NAMES: usize = 16;
/// How far a guess is tried out.
const TRIAL_BYTES: usize = 64 << 10;
const SEARCH_BYTES: usize = 256 << 10;
const STEP_BYTES: usize = 4096;

type Name = Box<[u8]>;

pub struct Seams {
    /// The seam before the first record.
    pub first: u64,
    /// A scanner that has read up to there.
    prolog: Scanner,
    records: Records,
}

impl Seams {
    /// Finds the first record, or the reason why the file cannot be read in ranges.
    pub fn find(
        loader: &Loader,
        path: &Path,
        is_plain: bool,
        options: &Options,
    ) -> Result<Result<Self, &'static str>> {
        let mut prolog = scanner(options);
        if !is_plain {
            return Ok(Err("it is packed, or is not a regular file"));
        }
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
        if has_several_parents(loader) {
            return Ok(Err("the records of its tables lie under different parents"));
        }
        let mut head = Vec::new();
        File::open(path)?
            .take(LONGEST_PROLOG)
            .read_to_end(&mut head)?;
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
        Ok(Ok(Self {
            first: first as u64,
            prolog,
            records: Records::named(names),
        }))
    }

    /// Whether a scanner is between two records, as it was before the first.
    pub fn is_reached_by(&self, scanner: &Scanner) -> bool {
        scanner.is_at_seam() && scanner.state() == self.prolog.state()
    }

    /// The first likely seam within a range. Whether a place is one does not depend on the range,
    /// so neighbours agree.
    pub fn guess(&self, file: &mut File, within: Range<u64>) -> Result<Option<u64>> {
        let (mut from, mut bytes) = (within.start.max(self.first + 1), Vec::new());
        while from < within.end {
            // The byte before a seam is its `>`.
            let start = file.seek(SeekFrom::Start(from - 1))?;
            bytes.clear();
            file.take((SEARCH_BYTES + TRIAL_BYTES) as u64)
                .read_to_end(&mut bytes)?;
            let mut at = 0;
            while let Some(distance) = self.records.seam_in(&bytes[at..]) {
                at += distance;
                if at > SEARCH_BYTES || start + at as u64 >= within.end {
                    break;
                }
                let ahead = &bytes[at..bytes.len().min(at + TRIAL_BYTES)];
                if self.is_likely(ahead) {
                    return Ok(Some(start + at as u64));
                }
            }
            if bytes.len() <= SEARCH_BYTES {
                break;
            }
            from += SEARCH_BYTES as u64;
        }
        Ok(None)
    }

    /// Whether bytes read as what follows a seam, and not as the inside of something.
    fn is_likely(&self, ahead: &[u8]) -> bool {
        let ends_unopened = |(opener, closer): (&str, &str)| {
            let end = memmem::find(ahead, closer.as_bytes());
            end.is_some_and(|end| memmem::find(&ahead[..end], opener.as_bytes()).is_none())
        };
        let mut tags = ahead.iter().skip_while(|byte| byte.is_ascii_whitespace());
        let reads = |mut trial: Scanner| {
            (ahead.chunks(STEP_BYTES)).all(|step| trial.feed(step, |_| Ok(())).is_ok())
        };
        tags.next() == Some(&b'<')
            && self.prolog.fork().is_some_and(reads)
            && ![("<!--", "-->"), ("<?", "?>")]
                .into_iter()
                .any(ends_unopened)
    }

    /// Corrects the places of a scanner that has jumped from the first seam to `start`. The lines
    /// between are counted only when a place is needed.
    pub fn relocation(&self, path: &Path, start: u64) -> Relocate {
        let (path, first, is_utf8) = (path.to_owned(), self.first, self.prolog.reads_utf8());
        let mut known = None;
        Box::new(move |place| {
            let (from, to): &(Place, Place) = match &known {
                Some(known) => known,
                None => known.insert((
                    place_of(&path, first, is_utf8)?,
                    place_of(&path, start, is_utf8)?,
                )),
            };
            if place.line == from.line {
                place.column = (place.column + to.column).saturating_sub(from.column);
            }
            place.line += to.line.saturating_sub(from.line);
            Ok(())
        })
    }
}

/// Whether the rules show that no one state of the scanner lies between all outermost records.
fn has_several_parents(loader: &Loader) -> bool {
    let absolute = (loader.0.tables.iter()).filter(|it| it.path.start == Start::Root);
    let paths = Vec::from_iter(absolute.map(|it| &it.path.steps[..]));
    let parents = paths.iter().filter_map(|path| Some(path.split_last()?.1));
    let mut outermost = parents.filter(|parent| !paths.iter().any(|it| parent.starts_with(it)));
    (outermost.next()).is_some_and(|first| outermost.any(|other| other != first))
}

/// The offset of the first record, and the names of the records at its depth.
fn survey(loader: &Loader, head: &[u8], options: &Options) -> Result<Option<(usize, Vec<Name>)>> {
    let mut paths = (loader.0.machines.paths)(Context::new());
    let mut ports = Ports::for_markup(&Serialization::default());
    let mut scanner = scanner(options);
    let mut offsets = Offsets::new(&mut scanner);
    let (mut first, mut names) = (None, Vec::<Name>::new());
    let is_top = |path: u32| {
        loader
            .0
            .tables
            .get(path as usize)
            .is_some_and(|it| it.is_top)
    };
    let mut offset = 0;
    while offset < head.len() && first.is_none_or(|(start, _)| offset < start + SEARCH_BYTES) {
        let step = &head[offset..head.len().min(offset + STEP_BYTES)];
        offsets.note(&scanner, step, offset as u64);
        offset += scanner.push(step);
        loop {
            match scanner.next_tape() {
                Ok(Some(_)) => {}
                // The range that holds the fault reports it.
                Err(_) if first.is_some() => return Ok(first.map(|(start, _)| (start, names))),
                other => break other.map(drop)?,
            }
            let tape = scanner.tape();
            paths.run(tape, &mut ports)?;
            ports.matches.sort();
            for found in ports.matches.drain(..).filter(|found| is_top(found.path)) {
                let at = found.at as usize;
                let start = || (offsets.of(&scanner, at) as usize, tape.depth(at));
                let (_, depth) = *first.get_or_insert_with(start);
                let is_new =
                    names.len() < MOST_NAMES && names.iter().all(|it| **it != *tape.name(at));
                if tape.depth(at) == depth && is_new {
                    names.push(tape.name(at).into());
                }
            }
        }
    }
    Ok(first.map(|(start, _)| (start, names)))
}

/// The line and column of an offset.
fn place_of(path: &Path, offset: u64, is_utf8: bool) -> Result<Place> {
    let mut reader = BufReader::with_capacity(SEARCH_BYTES, File::open(path)?.take(offset));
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
