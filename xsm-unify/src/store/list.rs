//! Reads a small table of names, with or without a header.

use std::io::Read;

use crate::Result;
use crate::unpadded;
use xsm_tables::delimited::{Delimited, Row};

/// A row, and its cell in each of the columns that were asked for.
pub type Line = (Row, [String; 2]);

/// `columns` lists what each may be called. The second must be there, and so must the first unless
/// `least` is 1. A file with no such header has those columns alone, in order.
pub fn read(
    file: &mut dyn Read,
    encoding: Option<&str>,
    wanted: &str,
    columns: [&[&str]; 2],
    least: usize,
) -> Result<Vec<Line>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // The encoding may be meant for the logs alone.
    let encoding = encoding.filter(|_| str::from_utf8(&bytes).is_err());
    let find = |row: &Row| columns.map(|names| names.iter().find_map(|name| row.column(name)));
    let is_header = |row: &Row| find(row)[2 - least..].iter().all(Option::is_some);
    let is_bare = |row: &Row| {
        (least..=2).contains(&row.cells().count())
            && row.cells().all(|cell| !cell.trim().is_empty())
    };
    let mut rows = Vec::new();
    let bare = Delimited::open(&*bytes, encoding, wanted, is_bare);
    // Below a name, a word alone on its line is another name and no header.
    let is_below_name = |header: &Row| {
        bare.as_ref().map(Delimited::header).is_ok_and(|first| {
            first.line < header.line
                && [first, header].iter().all(|row| row.cells().count() == 1)
                && !first.get(0).trim().contains(' ')
        })
    };
    let (mut file, places) = match Delimited::open(&*bytes, encoding, wanted, is_header) {
        Ok(file) if !is_below_name(file.header()) => {
            let places = find(file.header());
            (file, places)
        }
        _ => {
            let file = bare?;
            let last = file.header().cells().count() - 1;
            match find(file.header()) {
                // Of two columns, one name tells both.
                [_, Some(second)] if last == 1 => (file, [Some(1 - second), Some(second)]),
                _ => {
                    rows.push(file.header().clone());
                    (file, [last.checked_sub(1), Some(last)])
                }
            }
        }
    };
    let mut row = Row::default();
    while file.read(&mut row)? {
        rows.push(row.clone());
    }
    let cells = |row: &Row| {
        places.map(|place| {
            place
                .map_or("", |place| unpadded(row.get(place)))
                .to_owned()
        })
    };
    Ok(Vec::from_iter(rows.into_iter().map(|row| {
        let cells = cells(&row);
        (row, cells)
    })))
}
