//! Writes a record by the columns of a layout.

use std::fmt::Write;
use std::ops::Range;

use xsm_runtime::ports::typed::Token;
use xsm_runtime::ports::{Field, Writer};

use super::json::Json;
use super::layout::{Column, Content, Layout};
use super::record::Record;
use crate::Result;
use crate::model::{Type, Value};
use crate::nested::{Scalar, value_of};

/// Takes the columns of a row that have values, each with its tokens.
pub trait Cells {
    fn start(&mut self, column: &Column);
    fn add(&mut self, token: Token<'_>);
}

impl Cells for Vec<u8> {
    #[inline]
    fn start(&mut self, column: &Column) {
        Token::Key(&column.name).write(self);
    }

    #[inline]
    fn add(&mut self, token: Token<'_>) {
        token.write(self);
    }
}

/// A row of CSV.
#[derive(Default)]
pub struct Flat {
    text: String,
    cells: Vec<Range<usize>>,
    current: usize,
}

impl Cells for Flat {
    #[inline]
    fn start(&mut self, column: &Column) {
        self.current = column.cell;
    }

    #[inline]
    fn add(&mut self, token: Token<'_>) {
        let start = self.text.len();
        match value_of(token) {
            Value::Null => return,
            Value::Text(text) => self.text.push_str(text),
            value => _ = write!(self.text, "{value}"),
        }
        self.cells[self.current] = start..self.text.len();
    }
}

impl Flat {
    pub fn write(&mut self, record: &Record, layout: &Layout, out: &mut Writer) -> Result<()> {
        self.text.clear();
        self.cells.clear();
        self.cells.resize(layout.header.len(), 0..0);
        record.write_struct(0, layout, 0, self)?;
        let fields = self
            .cells
            .iter()
            .map(|it| Field::Text(&self.text[it.clone()]));
        out.cells(&Vec::from_iter(fields))
    }
}

impl Record {
    pub fn write_struct(
        &self,
        at: usize,
        layout: &Layout,
        index: usize,
        out: &mut impl Cells,
    ) -> Result<()> {
        let (own, first_key) = (&layout.structs[index], self.node(at).keys.start);
        let column = |place: Option<usize>| place.map(|it| &own.columns[it]);
        out.add(Token::Struct);
        if let Some(name) = column(own.name) {
            out.start(name);
            out.add(Token::Text(&self.key(self.entries[at].key).name));
        }
        let mut others = Vec::new();
        for first in self.groups(at) {
            let member = own
                .members
                .get(self.entries[first].key.wrapping_sub(first_key));
            match column(member.copied().flatten()) {
                Some(column) => self.write_column(first, layout, column, out)?,
                None => others.push(first),
            }
        }
        if let Some((text, scalar)) = column(own.text).zip(self.text_type(at)) {
            out.start(text);
            self.write_cell(at, scalar, out)?;
        }
        if let Some(&first) = others.first() {
            let name = &self.key(self.entries[first].key).name;
            out.start(column(own.other).ok_or_else(|| self.unforeseen(name))?);
            as_json(out, |json| self.write_groups::<Json>(&others, json))?;
        }
        out.add(Token::End);
        Ok(())
    }

    #[inline]
    fn write_column(
        &self,
        first: usize,
        layout: &Layout,
        column: &Column,
        out: &mut impl Cells,
    ) -> Result<()> {
        out.start(column);
        if column.is_list {
            out.add(Token::List);
        }
        for at in self.group(first) {
            match &column.content {
                Content::Json => return as_json(out, |json| self.write_group::<Json>(first, json)),
                _ if self.is_null(at) => out.add(Token::Null),
                Content::Scalar(scalar) => self.write_cell(at, scalar, out)?,
                Content::Struct(inner) => self.write_struct(at, layout, *inner, out)?,
            }
        }
        if column.is_list {
            out.add(Token::End);
        }
        Ok(())
    }

    #[inline]
    fn write_cell(&self, at: usize, scalar: &Scalar, out: &mut impl Cells) -> Result<()> {
        if scalar.kind == Type::Text {
            out.add(Token::Text(self.text(at)));
            return Ok(());
        }
        out.add(token_of(self.value(at, scalar, &mut String::new())?));
        Ok(())
    }
}

#[inline]
pub fn token_of(value: Value<'_>) -> Token<'_> {
    match value {
        Value::Null => Token::Null,
        Value::Text(text) => Token::Text(text),
        Value::Integer(number) => Token::Integer(number),
        Value::Decimal(text) => Token::Decimal(text),
        Value::Double(number) => Token::Double(number),
        Value::Boolean(truth) => Token::Boolean(truth),
        Value::Date(days) => Token::Date(days),
        Value::Timestamp(it) => Token::Timestamp(it.microseconds, it.offset),
    }
}

fn as_json(out: &mut impl Cells, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let mut json = Vec::new();
    write(&mut json)?;
    out.add(Token::Text(
        str::from_utf8(&json).map_err(std::io::Error::other)?,
    ));
    Ok(())
}
