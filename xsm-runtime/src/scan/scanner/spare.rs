//! The buffers of a thread's last small input, for its next one.
//!
//! A service reads one short message after another, and allocating would be much of that work.
//! Only room is kept, and no content.

use std::cell::Cell;
use std::mem::take;

use super::Scanner;
use crate::scan::tape::Tape;
use crate::scan::vector::Vector;

/// The largest window that is kept. The other buffers are in proportion to it.
const SMALL: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Spare {
    pub tape: Tape,
    pub window: Vec<u8>,
    pub queue: Vec<u8>,
    pub vector: Vector,
}

thread_local! {
    static SPARE: Cell<Option<Spare>> = const { Cell::new(None) };
}

impl Spare {
    pub fn take() -> Self {
        SPARE
            .try_with(Cell::take)
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

fn emptied<T>(buffer: &mut Vec<T>) -> Vec<T> {
    buffer.clear();
    take(buffer)
}

impl Drop for Scanner {
    fn drop(&mut self) {
        self.reclaim();
        let (tape, queue) = (
            &mut self.general.recorder.tape,
            &mut self.general.decoder.queue,
        );
        // Entities can make much of a little.
        let is_small = (self.window.bytes.capacity().max(queue.capacity())) <= SMALL
            && tape.rewritten.capacity() == 0;
        if !is_small || std::thread::panicking() {
            return;
        }
        tape.declared.clear();
        self.vector.forget_scanner();
        let spare = Spare {
            tape: Tape {
                tokens: emptied(&mut tape.tokens),
                attributes: emptied(&mut tape.attributes),
                bindings: emptied(&mut tape.bindings),
                declared: take(&mut tape.declared),
                scopes: emptied(&mut tape.scopes),
                splices: emptied(&mut tape.splices),
                documents: emptied(&mut tape.documents),
                ..Tape::default()
            },
            window: emptied(&mut self.window.bytes),
            queue: emptied(queue),
            vector: take(&mut self.vector),
        };
        _ = SPARE.try_with(|kept| kept.set(Some(spare)));
    }
}
