//! Runs the query of a format on a log that may still be growing.

use std::io::Read;

use memchr::memmem;
use xsm::RowStream;

use super::Sink;
use crate::fault;
use crate::{ErrorKind, Result};

const CHUNK_BYTES: u64 = 64 << 10;
/// Enough for the end tag of any log's root.
const TAIL_BYTES: usize = 32;

/// Whether a log may stop short.
#[derive(Clone, Copy)]
pub enum End {
    /// It is saved whole, so a cut is a fault.
    Closed,
    /// Its server may be in the middle of a record. Each starts with this tag, and gives a row.
    Live(&'static str),
}

/// Gives the last bytes of the log that are not blank, as ASCII.
pub fn read<Row>(
    mut stream: RowStream<Row>,
    log: &mut dyn Read,
    end: End,
    sink: &mut Sink,
    mut each: impl FnMut(Row, &mut Sink) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut tail = Vec::new();
    let (mut chunk, mut rows, mut started) = (Vec::new(), Vec::new(), 0);
    loop {
        let kept = chunk.len();
        if log.take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0 {
            break;
        }
        stream.feed(&chunk[kept..], &mut rows)?;
        rows.drain(..).try_for_each(|row| each(row, sink))?;
        // What is left is the same in UTF-8 and UTF-16.
        let signs = chunk[kept..]
            .iter()
            .rev()
            .filter(|byte| byte.is_ascii_graphic());
        let last = Vec::from_iter(signs.take(TAIL_BYTES));
        tail.extend(last.into_iter().rev());
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        let mut keep = 0;
        if let End::Live(tag) = end {
            started += memmem::find_iter(&chunk, tag).count() as u64;
            keep = tag.len() - 1;
        }
        chunk.drain(..chunk.len().saturating_sub(keep));
    }
    match (stream.finish(&mut rows), end) {
        (Err(cause), End::Live(_)) if cause.kind() == ErrorKind::Input => {
            // A quote or a tag left open in the middle looks like a cut, but swallows later records.
            let ended = stream.stats().rows;
            if started > ended + 1 {
                let broken = ended + 1;
                let error = fault(format!(
                    "record {broken} of {started} is broken off: {}",
                    cause.message()
                ));
                return Err(cause
                    .input_place()
                    .cloned()
                    .into_iter()
                    .fold(error, xsm::Error::in_input));
            }
        }
        (finished, _) => finished?,
    }
    rows.into_iter().try_for_each(|row| each(row, sink))?;
    pass_warnings(&stream.take_warnings(), matches!(end, End::Live(_)), sink);
    Ok(tail)
}

pub fn pass_warnings(warnings: &[String], is_live: bool, sink: &mut Sink) {
    for warning in warnings.iter().flat_map(|warning| warning.lines()) {
        if !(is_live && warning.contains("root element not closed")) {
            sink.warn(warning);
        }
    }
}
