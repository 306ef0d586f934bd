//! Documents in a column of CSV or JSON Lines, with the other columns beside them.

use std::fmt;
use std::io::{BufRead, BufReader, Cursor, Read};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use xsm_runtime::Place;

use super::Names;
use crate::decode::{Decoded, undecodable};
use crate::delimited::{Delimited, Row, is_same_name};
use crate::{Error, ErrorKind, Result};

/// How much of the start is searched for a first character.
const HEAD_BYTES: u64 = 4096;
const LONGEST_LINE: u64 = 1 << 30;
/// Names that an error lists.
const MOST_NAMES: usize = 30;

/// One of a message's other columns.
#[derive(Clone)]
pub struct Field {
    /// It differs from the other names of its message by more than letter case.
    pub name: String,
    pub value: Option<String>,
}

type Text<'a> = Box<dyn Read + 'a>;

pub enum Messages<'a> {
    Csv(Box<Csv<'a>>),
    Json(Json<'a>),
}

/// The line on which a message starts, and what is wrong with its row, if anything.
type Found = Option<(u64, Result<()>)>;

impl<'a> Messages<'a> {
    /// Tells the format by the first character, since standard input has no name.
    pub fn open(reader: &'a mut dyn Read, encoding: Option<&str>, column: &'a str) -> Result<Self> {
        let (mut text, mut head) = (Decoded::new(reader, encoding)?, Vec::new());
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_json = match (marks.next(), marks.next()) {
            (Some(b'['), Some(b'{')) => {
                let message = "this is a JSON array, and --messages reads JSON Lines, \
                               with an object on each line; `jq -c '.[]'` makes that";
                return Err(unreadable(message, 1));
            }
            // An empty queue is no error.
            (None, _) => (head.len() as u64) < HEAD_BYTES,
            (Some(first), _) => *first == b'{',
        };
        let text: Text<'a> = Box::new(Cursor::new(head).chain(text));
        Ok(if is_json {
            Self::Json(Json {
                text: BufReader::with_capacity(64 << 10, text),
                column,
                line: 0,
                has_column: false,
                first_without: None,
            })
        } else {
            Self::Csv(Box::new(Csv::open(text, column)?))
        })
    }

    /// Reads the next message. The payload of a bad row is all of that row.
    pub fn read(&mut self, payload: &mut String, fields: &mut Vec<Field>) -> Result<Found> {
        payload.clear();
        match self {
            Self::Csv(csv) => csv.read(payload, fields),
            Self::Json(json) => json.read(payload, fields),
        }
    }
}

fn unreadable(message: impl Into<String>, line: u64) -> Error {
    Error::new(ErrorKind::Input, message).in_input(Place::new(line, 1))
}

fn field_name(names: &mut Names, written: &str, position: usize) -> String {
    match written.trim() {
        "" => names.take(&format!("column_{}", position + 1)),
        name => names.take(&name.replace('\0', "_")),
    }
}

pub struct Csv<'a> {
    file: Delimited<Text<'a>>,
    row: Row,
    column: usize,
    /// The position and name of each other column.
    others: Vec<(usize, String)>,
}

impl<'a> Csv<'a> {
    fn open(text: Text<'a>, name: &str) -> Result<Self> {
        let wanted = format!("the column {name:?}");
        let file = Delimited::open_markup(text, &wanted, |row| row.column(name).is_some())?;
        let column = file.header().column(name).unwrap_or_default();
        let mut names = Names::default();
        let others = file
            .header()
            .cells()
            .enumerate()
            .filter(|it| it.0 != column);
        Ok(Self {
            others: Vec::from_iter(others.map(|(at, name)| (at, field_name(&mut names, name, at)))),
            file,
            row: Row::default(),
            column,
        })
    }

    fn read(&mut self, payload: &mut String, fields: &mut Vec<Field>) -> Result<Found> {
        let read = self.file.read(&mut self.row);
        let row = &self.row;
        match read {
            Ok(false) => Ok(None),
            Ok(true) => {
                payload.push_str(row.get(self.column));
                if fields.is_empty() {
                    fields.extend(self.others.iter().map(|(_, name)| Field {
                        name: name.clone(),
                        value: None,
                    }));
                }
                for (field, (at, _)) in fields.iter_mut().zip(&self.others) {
                    row.get(*at).clone_into(field.value.get_or_insert_default());
                }
                Ok(Some((row.line, Ok(()))))
            }
            Err(error) if error.kind() == ErrorKind::Input => {
                // A row that cannot be decoded could not be kept as a reject.
                let Some(written) = self.file.written() else {
                    return Err(error);
                };
                fields.clear();
                payload.push_str(written);
                Ok(Some((
                    row.line,
                    Err(Error::new(error.kind(), error.message())),
                )))
            }
            Err(error) => Err(error),
        }
    }
}

pub struct Json<'a> {
    text: BufReader<Text<'a>>,
    column: &'a str,
    line: u64,
    /// Whether any object has had the column.
    has_column: bool,
    /// The line and the names of the first object that lacks it.
    first_without: Option<(u64, String)>,
}

impl Json<'_> {
    fn read(&mut self, payload: &mut String, fields: &mut Vec<Field>) -> Result<Found> {
        let mut bytes = Vec::new();
        while bytes.trim_ascii().is_empty() {
            bytes.clear();
            self.line += 1;
            let mut bounded = self.text.by_ref().take(LONGEST_LINE);
            match bounded.read_until(b'\n', &mut bytes)? as u64 {
                0 => return self.check_column().map(|()| None),
                LONGEST_LINE => {
                    return Err(unreadable("a line passes the limit of 1 GiB", self.line));
                }
                _ => {}
            }
        }
        let line = str::from_utf8(bytes.trim_ascii())
            .map_err(|_| unreadable(undecodable("line"), self.line))?;
        if line.contains("}\r{") {
            let message = "the lines end in a bare CR; save the file with LF or CRLF line ends";
            return Err(unreadable(message, self.line));
        }
        fields.clear();
        let read = self.split(line, payload, fields).map_err(|message| {
            line.clone_into(payload);
            Error::new(ErrorKind::Input, message)
        });
        Ok(Some((self.line, read)))
    }

    /// A column that no object has is a mistake in the command, and not in each message.
    fn check_column(&self) -> Result<()> {
        match &self.first_without {
            Some((line, names)) if !self.has_column => {
                let message = format!("no object has the column {:?}; the first has", self.column);
                Err(unreadable(format!("{message} {names}"), *line))
            }
            _ => Ok(()),
        }
    }

    fn split(
        &mut self,
        line: &str,
        payload: &mut String,
        fields: &mut Vec<Field>,
    ) -> Result<(), String> {
        let not_json = |cause| format!("this line is not one JSON object: {cause}");
        let mut json = serde_json::Deserializer::from_str(line);
        let members = json.deserialize_map(Members).map_err(not_json)?;
        json.end().map_err(not_json)?;
        let wanted = self.column;
        let exact = members.iter().position(|(name, _)| name == wanted);
        let column = exact.or_else(|| members.iter().position(|it| is_same_name(&it.0, wanted)));
        let found = || {
            let names = members.iter().take(MOST_NAMES).map(|it| &it.0);
            format!("{:?}", Vec::from_iter(names))
        };
        self.has_column |= column.is_some();
        if column.is_none() {
            self.first_without
                .get_or_insert_with(|| (self.line, found()));
        }
        let (mut names, mut document) = (Names::default(), None);
        for (at, (name, raw)) in members.iter().enumerate() {
            // A number keeps its spelling, and an array or an object stays JSON.
            let value = match raw.get() {
                "null" => None,
                text if text.starts_with('"') => {
                    Some(serde_json::from_str(text).map_err(not_json)?)
                }
                other => Some(other.to_owned()),
            };
            if column == Some(at) {
                document = value;
            } else {
                let name = field_name(&mut names, name, at);
                fields.push(Field { name, value });
            }
        }
        *payload = document.ok_or_else(|| {
            format!(
                "this object has no document under {wanted:?}; it has {}",
                found()
            )
        })?;
        Ok(())
    }
}

/// Reads the members of an object in order, with any that repeat a name.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
