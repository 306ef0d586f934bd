//! How far a run on several threads reads ahead of its caller.

use std::cell::Cell;
use std::io::{self, Read};

xsm::xsm!(struct Numbers -> u32 = "/list/n");

const COUNT: u32 = 60_000;

fn list() -> String {
    let numbers: String = (0..COUNT).map(|n| format!("<n>{n}</n>")).collect();
    format!("<list>{numbers}")
}

fn on_threads() -> Numbers {
    Numbers::new().options(xsm::Options::new().threads(3).piece_bytes(2000))
}

/// Gives its bytes as fast as they are asked for, and then fails.
struct Feed<'a> {
    rest: &'a [u8],
    left: &'a Cell<usize>,
    has_failed: &'a Cell<bool>,
}

impl Read for Feed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.is_empty() {
            self.has_failed.set(true);
            return Err(io::Error::other("the line is down"));
        }
        let length = self.rest.read(buffer)?;
        self.left.set(self.rest.len());
        Ok(length)
    }
}

#[test]
fn it_stays_near_and_gives_every_row_before_it_waits_for_a_reader_that_has_paused() {
    let (xml, left, has_failed) = (list(), &Cell::new(0), &Cell::new(false));
    let rest = xml.as_bytes();
    let mut rows = on_threads().rows(Feed {
        rest,
        left,
        has_failed,
    });
    assert_eq!(rows.next().unwrap().unwrap(), 0);
    assert!(xml.len() - left.get() < 100_000);
    assert!((rows.by_ref().take(COUNT as usize - 1).map(Result::unwrap)).eq(1..COUNT));
    assert!(rows.stats().pieces > 300 && !has_failed.get());
    assert_eq!(rows.next().unwrap().unwrap_err().kind(), xsm::ErrorKind::Io);
}

/// Fills every buffer, and then fails.
struct Abrupt<'a>(&'a [u8], &'a Cell<usize>);

impl Read for Abrupt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_exact(buffer)?;
        self.1.set(self.1.get() + buffer.len());
        Ok(buffer.len())
    }
}

#[test]
fn the_rows_that_were_read_ahead_come_before_a_failed_read() {
    let (xml, given) = (list(), Cell::new(0));
    let mut rows = Vec::from_iter(on_threads().rows(Abrupt(xml.as_bytes(), &given)));
    assert!(rows.pop().unwrap().is_err());
    let whole = xml[..given.get()].matches("</n>").count() as u32;
    assert!(whole > COUNT / 2 && rows.into_iter().map(Result::unwrap).eq(0..whole));
}
