//! Rows that their machine writes in the syntax of the method itself.

use std::sync::LazyLock;

use super::escape::Specials;
use super::json::Json;
use super::output::Serializer;
use super::writer::{Last, Top};
use super::{Field, Serialization, Writer};
use crate::{Error, Result};

impl Writer {
    /// Takes one item of the result, whose bytes `write` appends.
    #[inline]
    pub fn encoded(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        self.whole_row(|output, out| output.encoded(out, write))
    }

    /// Takes a row of CSV, for which the caller has written any header.
    pub fn cells(&mut self, values: &[Field<'_>]) -> Result<()> {
        self.whole_row(|output, out| output.record(&[], values, out))
    }

    #[inline]
    fn whole_row(
        &mut self,
        write: impl FnOnce(&mut Serializer, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let (Top::Output(output), 0) = (&mut self.top, self.depth) else {
            return Err(Error::dynamic(
                "SENR0001",
                "a row cannot be part of an item",
            ));
        };
        self.last = Last::Other;
        write(output, &mut self.bytes)?;
        self.deliver_if_full()
    }
}

/// Appends a string with its quotes, as the `lines` method writes one inside a map.
#[inline]
pub fn json_string(text: &str, out: &mut Vec<u8>) {
    static LINES: LazyLock<Serialization> = LazyLock::new(Serialization::default);
    const SPECIALS: Specials<4> = Specials {
        controls: true,
        others: [b'"', b'\\', 0x7F, 0xC2],
    };
    out.reserve(text.len() + 2);
    out.push(b'"');
    match SPECIALS.find(text.as_bytes()) {
        None => out.extend_from_slice(text.as_bytes()),
        Some(_) => Json::new(&LINES, &LINES).characters(text.as_bytes(), out),
    }
    out.push(b'"');
}
