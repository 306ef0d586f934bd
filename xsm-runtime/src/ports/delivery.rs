//! How a driver gets the bytes out of a writer.

use std::io::Write;

use super::log::Event;
use super::output::Serializer;
use super::scope::Scope;
use super::writer::{NO_TAG, Top};
use super::{Serialization, Writer};
use crate::Result;
use crate::value::SpillFile;
use crate::value::budget::{self, Charge};

/// How many more bytes a writer takes before it looks for somewhere to put them.
const DELIVERY_BYTES: usize = 256 << 10;

pub(super) struct Delivery {
    /// The number of bytes past which the writer delivers, or checks its limit.
    full_at: usize,
    pub destination: Option<Box<dyn Write + Send + Sync>>,
    /// Takes the result when there is no `destination`, and the budget is short.
    overflow: Option<Box<SpillFile>>,
    /// For a fragment. The driver counts what the output holds.
    pub charge: Charge,
    pub written: u64,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            full_at: DELIVERY_BYTES,
            destination: None,
            overflow: None,
            charge: Charge::default(),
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

    /// Has a large result go to `out` as it grows, without waiting for [`Self::write_ready`].
    pub fn deliver_to(&mut self, out: Box<dyn Write + Send + Sync>) {
        self.delivery.destination = Some(out);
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
    pub(super) fn deliver_if_full(&mut self) -> Result<()> {
        if self.bytes.len() > self.delivery.full_at {
            self.deliver()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn deliver(&mut self) -> Result<()> {
        if let Top::Log(_) = self.top {
            self.delivery.charge.grow_to(self.bytes.len())?;
        } else {
            if let Some(mut out) = self.delivery.destination.take() {
                let written = self.write_ready(&mut out);
                self.delivery.destination = Some(out);
                written?;
            } else if self.delivery.overflow.is_some() || budget::should_spill(self.bytes.len()) {
                let file = self.delivery.overflow.take();
                let mut file = file.map_or_else(|| SpillFile::create().map(Box::new), Ok)?;
                self.write_ready(&mut file)?;
                self.delivery.overflow = Some(file);
            }
            budget::check(self.held_bytes())?;
        }
        self.delivery.full_at = self.bytes.len() + DELIVERY_BYTES;
        Ok(())
    }

    /// Notes that a fragment has been emptied.
    #[inline]
    pub(super) fn forget_size(&mut self) {
        if self.delivery.charge.bytes() > 0 {
            self.bytes = Vec::new();
            self.delivery.charge.set(0);
            self.delivery.full_at = DELIVERY_BYTES;
        }
    }

    /// Whether there are bytes that should not wait for more.
    pub(crate) fn has_overflowed(&self) -> bool {
        self.delivery.overflow.is_some()
    }

    /// Moves the bytes that can no longer change to `out`. A fragment has none.
    pub fn write_ready(&mut self, out: &mut (impl Write + ?Sized)) -> Result<()> {
        if let Some(file) = self.delivery.overflow.take() {
            file.copy_to(out)?;
        }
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
        self.delivery.full_at = self.bytes.len() + DELIVERY_BYTES;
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
