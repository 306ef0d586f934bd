//! Reads, and so unpacks, on a thread of its own.
//!
//! A read takes all that has piled up. While the query keeps up that is little, and it stays on one
//! thread. If it falls behind, it gets enough at once to split between records.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use xsm_runtime::scan::WINDOW;

use super::Take;
use crate::input::fault::{Flow, again};
use crate::input::open::{Bytes, Left};

/// How many windows may pile up for each thread, and in all.
const MOST_WINDOWS: (usize, usize) = (64, 1024);

/// Gives `take` the same bytes as `reader` would, and then the same error.
///
/// The reader must not wait for another program, since its thread is joined when `take` returns.
pub(in crate::input) fn read_ahead(
    reader: &mut (dyn Read + Send),
    threads: usize,
    take: &mut Take<'_>,
) -> Flow<Left> {
    let most = threads.saturating_mul(MOST_WINDOWS.0).min(MOST_WINDOWS.1);
    let ((spent, empty), (filled, full)) = (mpsc::channel(), mpsc::sync_channel(most));
    let source = &mut *reader;
    let fill = move || {
        loop {
            let mut buffer: Vec<u8> = empty.try_recv().unwrap_or_default();
            buffer.resize(WINDOW, 0);
            let read = match source.read(&mut buffer) {
                Ok(0) => break,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                read => read.inspect(|&length| buffer.truncate(length)),
            };
            let has_failed = read.is_err();
            if filled.send(read.map(|_| buffer)).is_err() || has_failed {
                break;
            }
        }
    };
    let taken = thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, fill).ok()?;
        Some(take(Bytes::Stream(Box::new(Ahead {
            full,
            spent,
            current: Cursor::default(),
            failure: None,
        }))))
    });
    taken.unwrap_or_else(|| take(Bytes::Stream(Box::new(reader))))
}

struct Ahead {
    full: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
    current: Cursor<Vec<u8>>,
    /// Comes after the bytes before it, and then again.
    failure: Option<io::Error>,
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.current.read(buffer)?;
        while length < buffer.len() && self.failure.is_none() {
            let next = match length {
                0 => self.full.recv().ok(),
                _ => self.full.try_recv().ok(),
            };
            match next {
                None => break,
                Some(Err(cause)) => self.failure = Some(cause),
                Some(Ok(next)) => {
                    let spent = std::mem::replace(&mut self.current, Cursor::new(next));
                    // The thread has ended if it has read everything.
                    _ = self.spent.send(spent.into_inner());
                    length += self.current.read(&mut buffer[length..])?;
                }
            }
        }
        match &self.failure {
            Some(failure) if length == 0 => Err(again(failure)),
            _ => Ok(length),
        }
    }
}
