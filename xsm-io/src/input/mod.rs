//! Finds, opens and unpacks the inputs of a command.
//!
//! ```text
//! paths ─ find ─→ entries ─ open ─┬─ unpack ──→ bytes, which are opened in turn
//!                                 ├─ archive ─→ more entries
//!                                 └─ choose ──→ an Input for the Visitor
//! ```
//!
//! What a file is shows only in its first bytes, so `open` peels one layer at a time. An *entry* is
//! a file or member that can be opened again, and on any thread. That lets a visitor try it out
//! before it counts, or put it off and read several at once. A pipe, or a large member of a tar or
//! 7z, can be read only once and in its turn.

mod archive;
mod choose;
mod entry;
mod fault;
mod find;
mod open;
mod plain;
mod set;
mod stored;
#[cfg(test)]
mod tests;
mod unpack;

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;

use xsm_runtime::Result;
use xsm_runtime::drive::{Driver, Machine};
use xsm_runtime::scan::{Options, Scanner};

pub use self::entry::Entry;
pub(crate) use self::open::Opener;
pub use self::plain::PlainFile;
pub use self::set::Inputs;
pub use self::stored::Stored;
use crate::Notice;
use crate::packing::Packing;

/// One stream of XML: a file, standard input, or a member of an archive.
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// The file it comes from, if any.
    pub path: Option<&'a Path>,
    /// Whether a read may have to wait for another program.
    pub may_block: bool,
    /// Its unpacked bytes.
    pub reader: &'a mut dyn Read,
    /// The same bytes, if they are a file that can be read in any order.
    pub plain: Option<PlainFile<'a>>,
    /// The same again, if they are in memory.
    bytes: Option<&'a [u8]>,
    uri: Option<&'a str>,
    is_unpacked: bool,
}

impl Input<'_> {
    /// The same options, with its address and its folder.
    #[must_use]
    pub fn options(&self, options: &Options) -> Options {
        options.at_address(self.path, self.uri)
    }

    /// Has a driver read all of it, with as many threads as suit it.
    pub fn read_into(
        self,
        driver: &mut Driver,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<()> {
        driver.batches_output = !self.may_block;
        let may_run_ahead = self.is_unpacked || !self.may_block;
        match (self.bytes, &self.plain) {
            (Some(bytes), _) => driver.read_bytes(machine, bytes, out),
            (_, Some(file)) => driver.read_source(machine, file, self.reader, out),
            _ => driver.read_stream(machine, self.reader, may_run_ahead, out),
        }
    }

    /// Reads all of it, only to learn whether it is well-formed.
    pub fn scan(self, options: &Options) -> Result<()> {
        let mut scanner = Scanner::new(&self.options(options));
        while scanner.read_from(self.reader)? > 0 {
            while scanner.next_tape()?.is_some() {}
        }
        scanner.finish(|_| Ok(()))
    }
}

/// What follows when an input fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnFault {
    /// The visit ends with its error.
    #[default]
    Stop,
    /// The visit goes on. The visitor has undone all that it did with the input.
    Undo,
    /// The visit goes on. The visitor tries each input out first, and cannot undo reading one.
    Try,
    /// The same, unless the input is one file that is named alone, or a path leads to no file.
    TryAmongSeveral,
}

/// What is done with each input.
pub type Visit<'a> = dyn FnMut(Input<'_>) -> Result<()> + 'a;

/// Takes the inputs and the notices in order.
pub trait Visitor {
    /// Reads an input.
    fn read(&mut self, input: Input<'_>) -> Result<()>;

    /// Reads an input to no effect. Unless that fails, the same one is then given to `read`.
    fn try_out(&mut self, input: Input<'_>) -> Result<()>;

    /// Takes a notice. An error ends the visit.
    fn hear(&mut self, notice: Notice) -> Result<()>;

    /// May keep an entry, to open it later. Otherwise it gives it back.
    fn put_off(&mut self, entry: Entry) -> Result<Option<Entry>> {
        Ok(Some(entry))
    }

    /// Reads all that it has put off. It is called before each of the first three.
    fn catch_up(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Whether a name is that of an archive or a packed file.
#[must_use]
pub fn is_packed(name: &Path) -> bool {
    Packing::of_extension(&extension(name)).is_some() || choose::is_archive(name)
}

/// A name's extension, in lower case.
pub fn extension(name: impl AsRef<Path>) -> String {
    let extension = name.as_ref().extension().and_then(OsStr::to_str);
    extension.unwrap_or_default().to_ascii_lowercase()
}
