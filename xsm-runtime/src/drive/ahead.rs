//! Reads, and so unpacks, an input on a second thread, while the first runs the query.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use crate::scan::WINDOW;

/// How many reads the second thread may be ahead.
const BUFFERS: usize = 16;

/// Gives `consume` the same reads as `reader` would, and then the same error.
///
/// The reader must not wait for another program, since its thread is joined when `consume` returns.
/// There is no outcome if no thread can be started.
pub fn read_ahead<T>(
    reader: &mut (dyn Read + Send),
    consume: impl FnOnce(&mut dyn Read) -> T,
) -> Option<T> {
    let ((spent, empty), (filled, full)) = (mpsc::channel(), mpsc::channel());
    let fill = move || {
        for mut buffer in std::iter::repeat_n(Vec::new(), BUFFERS).chain(empty) {
            buffer.resize(WINDOW, 0);
            let read = loop {
                match reader.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    read => break read,
                }
            };
            let is_last = !matches!(read, Ok(1..));
            let read = read.map(|length| {
                buffer.truncate(length);
                buffer
            });
            if filled.send(read).is_err() || is_last {
                break;
            }
        }
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, fill).ok()?;
        Some(consume(&mut Ahead {
            full,
            spent,
            current: io::Cursor::default(),
        }))
    })
}

struct Ahead {
    full: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let next = self.full.recv().unwrap_or(Ok(Vec::new()))?;
            let spent = std::mem::replace(&mut self.current, io::Cursor::new(next));
            // The thread has ended if it has read everything.
            _ = self.spent.send(spent.into_inner());
        }
        self.current.read(buffer)
    }
}
