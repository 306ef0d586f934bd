//! Writes a record with all its keys, however deep or varied: as JSON, or as typed values.

use xsm_runtime::functions::to_map::stripped;
use xsm_runtime::ports::typed::Token;
use xsm_runtime::value::with_stack;

use super::cells::token_of;
use super::form::{Key, NAME_KEY, Style, TEXT_KEY};
use super::record::Record;
use crate::Result;
use crate::model::{Type, Value};
use crate::nested::Scalar;

/// How values and the structure around them are spelled.
pub trait Notation {
    fn text(text: &str, out: &mut Vec<u8>);
    /// `written` is the value as the input has it.
    fn value(value: Value<'_>, written: &str, out: &mut Vec<u8>) -> Result<()>;
    fn key(key: &Key, out: &mut Vec<u8>);
    /// A key that starts with `#`.
    fn own_key(name: &str, out: &mut Vec<u8>);
    fn open(is_list: bool, out: &mut Vec<u8>);
    fn end_member(out: &mut Vec<u8>);
    fn close(is_list: bool, out: &mut Vec<u8>);
}

pub struct Tokens;

impl Notation for Tokens {
    #[inline]
    fn text(text: &str, out: &mut Vec<u8>) {
        Token::Text(text).write(out);
    }

    #[inline]
    fn value(value: Value<'_>, _: &str, out: &mut Vec<u8>) -> Result<()> {
        token_of(value).write(out);
        Ok(())
    }

    #[inline]
    fn key(key: &Key, out: &mut Vec<u8>) {
        Self::own_key(&key.name, out);
    }

    #[inline]
    fn own_key(name: &str, out: &mut Vec<u8>) {
        Token::Key(name).write(out);
    }

    #[inline]
    fn open(is_list: bool, out: &mut Vec<u8>) {
        if is_list { Token::List } else { Token::Struct }.write(out);
    }

    #[inline]
    fn end_member(_: &mut Vec<u8>) {}

    #[inline]
    fn close(_: bool, out: &mut Vec<u8>) {
        Token::End.write(out);
    }
}

impl Record {
    #[inline]
    pub fn write<N: Notation>(&self, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let (entry, node) = (&self.entries[at], self.node(at));
        match (node.style, &node.text) {
            (Style::AsFound, _) if entry.end == at + 1 => match stripped(self.text(at)) {
                "" => N::value(Value::Null, "", out)?,
                text => N::text(text, out),
            },
            _ if self.is_null(at) => N::value(Value::Null, "", out)?,
            (Style::Scalar, Some(scalar)) => self.write_scalar::<N>(at, scalar, out)?,
            _ => with_stack(|| self.write_object::<N>(at, out))?,
        }
        Ok(())
    }

    #[inline]
    fn write_scalar<N: Notation>(
        &self,
        at: usize,
        scalar: &Scalar,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if scalar.kind == Type::Text {
            N::text(self.text(at), out);
            return Ok(());
        }
        N::value(
            self.value(at, scalar, &mut String::new())?,
            self.text(at),
            out,
        )
    }

    fn write_object<N: Notation>(&self, at: usize, out: &mut Vec<u8>) -> Result<()> {
        let entry = &self.entries[at];
        N::open(false, out);
        if at == 0 && self.form().has_names {
            N::own_key(NAME_KEY, out);
            N::text(&self.key(entry.key).name, out);
            N::end_member(out);
        }
        self.write_members::<N>(self.groups(at), out)?;
        if let Some(scalar) = self.text_type(at) {
            N::own_key(TEXT_KEY, out);
            self.write_scalar::<N>(at, scalar, out)?;
            N::end_member(out);
        } else if entry.has_text {
            let own = entry.has_children.then(|| self.own_text(at));
            let text = stripped(own.as_deref().unwrap_or_else(|| self.text(at)));
            if !text.is_empty() {
                N::own_key(TEXT_KEY, out);
                N::text(text, out);
                N::end_member(out);
            }
        }
        N::close(false, out);
        Ok(())
    }

    #[inline]
    fn write_members<N: Notation>(
        &self,
        groups: impl Iterator<Item = usize>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        for first in groups {
            N::key(self.key(self.entries[first].key), out);
            self.write_group::<N>(first, out)?;
            N::end_member(out);
        }
        Ok(())
    }

    /// Writes the value of an entry's key.
    #[inline]
    pub fn write_group<N: Notation>(&self, first: usize, out: &mut Vec<u8>) -> Result<()> {
        let entry = &self.entries[first];
        if entry.same == 0 && !self.key(entry.key).is_list {
            return self.write::<N>(first, out);
        }
        N::open(true, out);
        for at in self.group(first) {
            self.write::<N>(at, out)?;
            N::end_member(out);
        }
        N::close(true, out);
        Ok(())
    }

    /// Writes an object of just these groups.
    pub fn write_groups<N: Notation>(&self, groups: &[usize], out: &mut Vec<u8>) -> Result<()> {
        N::open(false, out);
        self.write_members::<N>(groups.iter().copied(), out)?;
        N::close(false, out);
        Ok(())
    }
}
