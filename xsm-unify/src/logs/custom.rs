//! Any other XML log, through the user's query.

use std::io::{self, Read};
use std::sync::Arc;

use xsm::Options;
use xsm_compiler::Compiled;
use xsm_runtime::drive::Stream;
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Field, Ports, RowTarget};
use xsm_runtime::value::{Item, Sequence};

use super::time::{DATE_ADVICE, Moment, microseconds, parse_time};
use super::{Cost, Execution, Identity, LogOptions, Runs, Sink, xml};
use crate::{Dialect, fault};
use crate::{Error, ErrorKind, Result};

const CHUNK_BYTES: u64 = 64 << 10;
const KEYS: [&str; 6] = ["text", "user", "time", "cpu_time", "elapsed_time", "id"];

pub struct CustomQuery {
    name: Arc<str>,
    compiled: Compiled,
    dialect: Dialect,
}

impl CustomQuery {
    pub fn compile(name: &str, query: &str, dialect: Dialect) -> Result<Self> {
        let compiled = xsm_compiler::compile_items(query)
            .map_err(|error| Error::new(ErrorKind::Query, error.render(query, name)))?;
        Ok(Self {
            name: name.into(),
            compiled,
            dialect,
        })
    }

    pub fn read(
        &self,
        log: &mut dyn Read,
        reading: Options,
        options: &LogOptions,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut context = Context::new();
        context.set_options(reading.clone());
        let machine = self.compiled.interpreter(context);
        let ports = Ports::for_rows(Results {
            query: self.name.clone(),
            rows: Vec::new(),
            has_had_row: false,
        });
        let mut stream = Stream::with_ports(machine, &reading, ports);
        let mut chunk = Vec::new();
        let (outcome, has_rows) = loop {
            chunk.clear();
            let is_end = log.take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0;
            let outcome = match is_end {
                true => stream.finish(&mut io::sink()),
                false => stream.feed(&chunk, &mut io::sink()),
            };
            let mut has_rows = false;
            if let Some(results) = stream.ports().rows.target_mut::<Results>() {
                has_rows = results.has_had_row;
                for row in results.rows.drain(..) {
                    sink.push(self.execution(row.each_ref().map(String::as_str), options)?)?;
                }
            }
            if is_end {
                break (outcome, has_rows);
            }
            outcome.map_err(|error| error.with_query_name(&self.name))?;
        };
        xml::pass_warnings(&stream.take_warnings(), true, sink);
        match outcome {
            // A query that sorts returns nothing before the end, and so would lose everything.
            Err(cut) if cut.kind() == ErrorKind::Input && has_rows => {
                sink.warn(format!("read up to its last whole record: {cut}"));
                Ok(())
            }
            _ => outcome.map_err(|error| error.with_query_name(&self.name)),
        }
    }

    fn execution(
        &self,
        [text, user, time, cpu_time, elapsed_time, id]: [&str; 6],
        options: &LogOptions,
    ) -> Result<Execution> {
        let read_time = |text: &str| match options.date_order {
            Some(order) => parse_time(text, order),
            None => text.parse().ok().map(|Moment(time)| time),
        };
        let given = |text: &str, read: &dyn Fn(&str) -> Option<i64>, complaint: &str| {
            let unreadable =
                || fault(format!("{} returned {complaint}", self.name)).with_value(text);
            Some(text.trim())
                .filter(|text| !text.is_empty())
                .map(|text| read(text).ok_or_else(unreadable))
                .transpose()
        };
        let seconds = |text, key| {
            given(
                text,
                &microseconds,
                &format!("{key} that is not a number of seconds"),
            )
        };
        Ok(Execution {
            query_id: id.to_owned(),
            runs: Runs::Itself,
            identity: Identity::new(id, &[user, text, cpu_time]),
            text: text.to_owned(),
            dialect: self.dialect,
            user: user.to_owned(),
            time: given(time, &read_time, DATE_ADVICE)?,
            cost: Cost {
                cpu: seconds(cpu_time, "a cpu_time")?,
                elapsed: seconds(elapsed_time, "an elapsed_time")?,
            },
        })
    }
}

/// Takes what the query returns, as a text for each of `KEYS`.
struct Results {
    query: Arc<str>,
    rows: Vec<[String; KEYS.len()]>,
    has_had_row: bool,
}

impl Results {
    fn misshapen(&self, found: &str) -> Error {
        let message = format!(
            "{} must return maps with text, and any of user, time, cpu_time, elapsed_time and id; found",
            self.query
        );
        Error::new(ErrorKind::Query, message).with_value(found)
    }
}

impl RowTarget for Results {
    /// The query has no fixed fields, so this is a map with none.
    fn row(&mut self, _port: usize, _fields: &[Field<'_>]) -> Result<()> {
        Err(self.misshapen("no text"))
    }

    fn item(&mut self, _port: usize, item: &Item) -> Result<()> {
        let Item::Map(map) = item else {
            let found = item.string_value();
            return Err(self.misshapen(&found.unwrap_or_else(|_| item.type_name().into())));
        };
        let mut row = [const { None }; KEYS.len()];
        for (key, value) in map.iter() {
            let key = key.text();
            let column = KEYS.iter().position(|known| **known == *key);
            row[column.ok_or_else(|| self.misshapen(&key))?] = Some(joined(value)?);
        }
        // Only the first can show that the query has forgotten it.
        if !std::mem::replace(&mut self.has_had_row, true) && row[0].is_none() {
            return Err(self.misshapen("no text"));
        }
        self.rows.push(row.map(Option::unwrap_or_default));
        Ok(())
    }
}

fn joined(values: &Sequence) -> Result<String> {
    let texts = values.iter().map(|item| item.string_value());
    Ok(texts.collect::<Result<Vec<_>>>()?.join(" "))
}
