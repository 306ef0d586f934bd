//! JSON, for a record and around all of them.

use std::io::{self, Write};

use xsm_runtime::ports::json_string;

use super::form::Key;
use super::whole::Notation;
use crate::Result;
use crate::model::Value;
use crate::output::json::write_value;

/// Each member is followed by a comma, and the last of those becomes the bracket.
pub struct Json;

impl Notation for Json {
    #[inline]
    fn text(text: &str, out: &mut Vec<u8>) {
        json_string(text, out);
    }

    #[inline]
    fn value(value: Value<'_>, written: &str, out: &mut Vec<u8>) -> Result<()> {
        match value {
            Value::Null => out.extend_from_slice(b"null"),
            Value::Date(_) => json_string(written.trim_ascii(), out),
            value => write_value(out, value)?,
        }
        Ok(())
    }

    #[inline]
    fn key(key: &Key, out: &mut Vec<u8>) {
        out.extend_from_slice(&key.json);
    }

    #[inline]
    fn own_key(name: &str, out: &mut Vec<u8>) {
        out.push(b'"');
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
    }

    #[inline]
    fn open(is_list: bool, out: &mut Vec<u8>) {
        out.push(if is_list { b'[' } else { b'{' });
    }

    #[inline]
    fn end_member(out: &mut Vec<u8>) {
        out.push(b',');
    }

    #[inline]
    fn close(is_list: bool, out: &mut Vec<u8>) {
        let bracket = if is_list { b']' } else { b'}' };
        match out.last_mut() {
            Some(comma @ b',') => *comma = bracket,
            _ => out.push(bracket),
        }
    }
}

/// Makes one array of JSON Lines, still with a line for each.
pub struct JsonArray<'a> {
    out: &'a mut dyn Write,
    /// What comes before the next byte.
    pending: &'static [u8],
    buffer: Vec<u8>,
}

impl<'a> JsonArray<'a> {
    const START: &'static [u8] = b"[\n";

    pub fn new(out: &'a mut dyn Write) -> Self {
        Self {
            out,
            pending: Self::START,
            buffer: Vec::new(),
        }
    }

    pub fn finish(self) -> Result<()> {
        let end: &[u8] = if self.pending == Self::START {
            b"[]\n"
        } else {
            b"\n]\n"
        };
        Ok(self.out.write_all(end)?)
    }
}

impl Write for JsonArray<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.clear();
        let mut rest = bytes;
        while !rest.is_empty() {
            let end = memchr::memchr(b'\n', rest);
            self.buffer.extend_from_slice(self.pending);
            self.buffer
                .extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            (self.pending, rest) = match end {
                Some(end) => (&b",\n"[..], &rest[end + 1..]),
                None => Default::default(),
            };
        }
        self.out.write_all(&self.buffer).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
