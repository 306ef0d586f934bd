//! How a driver gets the bytes out of a writer.

use std::io::Write;

use super::fragment::Event;
use super::output::Serializer;
use super::scope::Scope;
use super::writer::{NO_TAG, Top};
use super::{Serialization, Writer};
use crate::{Error, Result};

/// How many more bytes a writer takes before it looks for somewhere to put them.
const SPILL_BYTES: usize = 1 << 20;

pub(super) struct Delivery {
    /// The number of bytes past which the writer spills, or checks its limit.
    full_at: usize,
    limit: u64,
    spill: Option<Box<dyn Write + Send>>,
    pub written: u64,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            full_at: SPILL_BYTES,
            limit: u64::MAX,
            spill: None,
            written: 0,
        }
    }
}

impl Writer {
    /// The writer of a query's output.
    #[must_use]
    pub fn new(options: &Serialization) -> Self {
        Self::with_top(
            Top::Output(Box::new(Serializer::new(options))),
            Scope::default(),
        )
    }

    /// Makes it an error to hold more than about this many bytes that have not been taken.
    pub fn hold_at_most(&mut self, bytes: u64) {
        self.delivery.limit = bytes;
    }

    /// Has a large result go to `out` as it grows, without waiting for [`Self::write_ready`].
    pub fn spill_to(&mut self, out: Box<dyn Write + Send>) {
        self.delivery.spill = Some(out);
    }

    /// The number of bytes given out, and of items in the result.
    #[must_use]
    pub fn totals(&self) -> (u64, u64) {
        match &self.top {
            Top::Output(output) => (self.delivery.written, output.items()),
            Top::Log(_) => (0, 0),
        }
    }

    #[inline]
    pub(super) fn spill_if_full(&mut self) -> Result<()> {
        if self.bytes.len() > self.delivery.full_at {
            self.spill()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        if let Some(mut out) = self.delivery.spill.take() {
            let written = self.write_ready(&mut out);
            self.delivery.spill = Some(out);
            written?;
        }
        if self.held_bytes() as u64 > self.delivery.limit {
            return Err(Error::memory_limit(self.delivery.limit));
        }
        self.delivery.full_at = self.bytes.len() + SPILL_BYTES;
        Ok(())
    }

    /// Moves the bytes that can no longer change to `out`. A fragment has none.
    pub fn write_ready(&mut self, out: &mut (impl Write + ?Sized)) -> Result<()> {
        let unfinished = self.open_tag().map_or(0, <[u8]>::len);
        let Top::Output(output) = &mut self.top else {
            return Ok(());
        };
        let ready = output.take_ready(&mut self.bytes, unfinished)?;
        let written = out.write_all(&self.bytes[..ready]);
        self.bytes.drain(..ready);
        self.tag_end = if unfinished > 0 {
            self.bytes.len()
        } else {
            NO_TAG
        };
        self.hashed_tag_end = NO_TAG;
        self.delivery.written += ready as u64;
        self.delivery.full_at = self.bytes.len() + SPILL_BYTES;
        Ok(written?)
    }

    /// Ends the result of one input document, or of a query without input.
    pub fn end_document(&mut self) -> Result<()> {
        match &mut self.top {
            Top::Output(output) => output.end_document(&mut self.bytes),
            Top::Log(log) => log.push(self.bytes.len(), Event::EndDocument),
        }
    }

    /// Ends the output, and with it any result that [`Self::end_document`] has not ended.
    pub fn finish(&mut self) -> Result<()> {
        match &self.top {
            Top::Output(output) if output.is_in_document() => self.end_document(),
            _ => Ok(()),
        }
    }

    /// The warnings since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        match &mut self.top {
            Top::Output(output) => output.take_warnings(),
            Top::Log(_) => Vec::new(),
        }
    }
}
