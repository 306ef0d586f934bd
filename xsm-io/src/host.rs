//! A program that carries out a command in its own process, as the Python package does.

use std::fmt::Debug;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Stands in for the standard streams, and may give inputs that are no files.
pub trait Host: Debug + Send + Sync {
    /// How it gives the input at this position, whose path is then only a name.
    fn given(&self, position: usize) -> Option<Given>;

    /// Reads some of that input.
    fn read_at(&self, position: usize, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Takes what would go to standard output.
    fn write(&self, bytes: &[u8]) -> io::Result<()>;

    /// Takes a warning, or the fault of an input that is left out.
    fn warn(&self, text: &str);

    /// Hears how many rows a load has given each table.
    fn loaded(&self, tables: &[(String, u64)]);

    /// What it sets to end the command early.
    fn stop_flag(&self) -> Arc<AtomicBool>;
}

/// How an input can be read.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    /// Once, and in order.
    Stream,
    /// In any order. It has so many bytes.
    Stored(u64),
}

/// Each read may cost a host a change of thread, so a stream is read in large steps.
const STEP_BYTES: usize = 1 << 20;

/// One of a host's inputs.
pub(crate) struct HostInput {
    pub host: Arc<dyn Host>,
    pub position: usize,
}

impl HostInput {
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.host.read_at(self.position, buffer, offset)
    }

    pub fn into_stream(self) -> Box<dyn Read> {
        Box::new(io::BufReader::with_capacity(STEP_BYTES, Stream(self, 0)))
    }
}

struct Stream(HostInput, u64);

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read_at(buffer, self.1);
        read.inspect(|&length| self.1 += length as u64)
    }
}
