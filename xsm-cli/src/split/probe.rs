//! Finds the default records, by reading until a child of the root repeats.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use xsm_io::Spool;
use xsm_runtime::Result;
use xsm_runtime::scan::{Kind, Options, Scanner, Tape, WINDOW};

pub const ROOT: &str = "/*";
const CHILDREN: &str = "/*/*";
/// So many different names are as good as a repeat.
const MOST_NAMES: usize = 10_000;

/// Gives their path, and a copy of what it has read to learn that.
pub fn default_records(reader: &mut dyn Read, options: &Options) -> Result<(&'static str, Spool)> {
    let (mut scanner, mut start) = (Scanner::new(options), Spool::new(None));
    let (mut bytes, mut probe) = (vec![0; WINDOW], Probe::default());
    while probe.path.is_none() {
        let length = match reader.read(&mut bytes) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        if length == 0 {
            scanner.end();
        }
        start.write_all(&bytes[..length])?;
        scanner.feed(&bytes[..length], |tape| {
            probe.read(tape);
            Ok(())
        })?;
        probe.path = probe.path.or((length == 0).then_some(ROOT));
    }
    Ok((probe.path.unwrap_or(ROOT), start))
}

#[derive(Default)]
struct Probe {
    path: Option<&'static str>,
    has_root: bool,
    children: HashSet<Vec<u8>>,
}

impl Probe {
    fn read(&mut self, tape: &Tape) {
        for at in (0..tape.pause()).filter(|&at| tape.kind(at) == Kind::Open) {
            let found = match tape.depth(at) {
                _ if self.path.is_some() => return,
                1 => std::mem::replace(&mut self.has_root, true).then_some(ROOT),
                2 if self.children.len() == MOST_NAMES => Some(CHILDREN),
                2 => (!self.children.insert(tape.name(at).to_vec())).then_some(CHILDREN),
                _ => None,
            };
            self.path = found;
        }
    }
}
