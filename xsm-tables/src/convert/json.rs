//! Writes a record as JSON.

use std::io::{self, Write};

use xsm_runtime::functions::to_map::stripped;
use xsm_runtime::ports::json_string;
use xsm_runtime::value::with_stack;

use super::form::Style;
use super::record::Record;
use crate::Result;
use crate::model::{Type, Value};
use crate::nested::Scalar;
use crate::output::json::write_value;

const TEXT_KEY: &[u8] = br##""#text":"##;
const NAME_KEY: &[u8] = br##""#name":"##;

impl Record {
    #[inline]
    pub fn write_json(&self, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let (entry, node) = (&self.entries[at], self.node(at));
        match (node.style, &node.text) {
            (Style::AsFound, _) if entry.end == at + 1 => match stripped(self.text(at)) {
                "" => out.extend_from_slice(b"null"),
                text => json_string(text, out),
            },
            _ if self.is_null(at) => out.extend_from_slice(b"null"),
            (Style::Scalar, Some(scalar)) => self.write_scalar(at, scalar, out)?,
            _ => with_stack(|| self.write_object(at, out))?,
        }
        Ok(())
    }

    #[inline]
    fn write_scalar(&self, at: usize, scalar: &Scalar, out: &mut Vec<u8>) -> Result<()> {
        if scalar.kind == Type::Text {
            json_string(self.text(at), out);
            return Ok(());
        }
        match self.value(at, scalar, &mut String::new())? {
            Value::Date(_) => json_string(self.text(at).trim_ascii(), out),
            value => write_value(out, value)?,
        }
        Ok(())
    }

    fn write_object(&self, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let entry = &self.entries[at];
        // Each member is followed by a comma, and the last of those becomes the brace.
        out.push(b'{');
        if at == 0 && self.form().has_names {
            out.extend_from_slice(NAME_KEY);
            json_string(&self.key(entry.key).name, out);
            out.push(b',');
        }
        self.write_members(self.groups(at), out)?;
        if let Some(scalar) = self.text_type(at) {
            out.extend_from_slice(TEXT_KEY);
            self.write_scalar(at, scalar, out)?;
            out.push(b',');
        } else if entry.has_text {
            let own = entry.has_children.then(|| self.own_text(at));
            let text = stripped(own.as_deref().unwrap_or_else(|| self.text(at)));
            if !text.is_empty() {
                out.extend_from_slice(TEXT_KEY);
                json_string(text, out);
                out.push(b',');
            }
        }
        close(b'}', out);
        Ok(())
    }

    #[inline]
    fn write_members(&self, groups: impl Iterator<Item = usize>, out: &mut Vec<u8>) -> Result<()> {
        for first in groups {
            out.extend_from_slice(&self.key(self.entries[first].key).json);
            self.write_group(first, out)?;
            out.push(b',');
        }
        Ok(())
    }

    /// Writes the value of an entry's key.
    #[inline]
    pub fn write_group(&self, first: usize, out: &mut Vec<u8>) -> Result<()> {
        let entry = &self.entries[first];
        if entry.same == 0 && !self.key(entry.key).is_list {
            return self.write_json(first, out);
        }
        out.push(b'[');
        for at in self.group(first) {
            self.write_json(at, out)?;
            out.push(b',');
        }
        close(b']', out);
        Ok(())
    }

    /// Writes an object of just these groups.
    pub fn write_groups(&self, groups: &[usize], out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        self.write_members(groups.iter().copied(), out)?;
        close(b'}', out);
        Ok(())
    }
}

#[inline]
fn close(bracket: u8, out: &mut Vec<u8>) {
    match out.last_mut() {
        Some(comma @ b',') => *comma = bracket,
        _ => out.push(bracket),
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
