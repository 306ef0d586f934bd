//! Any other XML log, through the user's query.

use std::collections::VecDeque;
use std::io::{self, Read};

use xsm::Options;
use xsm_compiler::{CompileOptions, Compiled};
use xsm_runtime::drive::{Machine, Stream};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Method, Serialization};

use super::time::{DATE_ADVICE, Moment, microseconds, parse_time};
use super::{Cost, Execution, Identity, LogOptions, Runs, Sink, xml};
use crate::{Dialect, fault};
use crate::{Error, ErrorKind, Result};

const KEYS: [&str; 6] = ["text", "user", "time", "cpu_time", "elapsed_time", "id"];

pub struct CustomQuery {
    name: String,
    compiled: Compiled,
    dialect: Dialect,
}

impl CustomQuery {
    pub fn compile(name: &str, query: &str, dialect: Dialect) -> Result<Self> {
        let compiled = xsm_compiler::compile(query, &CompileOptions::default())
            .map_err(|error| Error::new(ErrorKind::Query, error.render(query, name)))?;
        Ok(Self {
            name: name.to_owned(),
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
        let stream = Stream::new(machine, &reading, &Serialization::new(Method::Csv));
        let mut results = Results {
            stream,
            log,
            ready: VecDeque::new(),
            is_finished: false,
            cut: None,
        };
        let mut rows = csv::Reader::from_reader(&mut results);
        let unreadable = |cause: csv::Error| {
            let inner = match cause.kind() {
                csv::ErrorKind::Io(cause) => cause
                    .get_ref()
                    .and_then(|inner| inner.downcast_ref::<Error>()),
                _ => None,
            };
            inner.map_or_else(
                || self.misshapen(&cause.to_string()),
                |inner| self.explained(inner),
            )
        };
        let keys = rows.headers().map_err(unreadable)?;
        if let Some(unknown) = keys.iter().find(|key| !KEYS.contains(key)) {
            return Err(self.misshapen(unknown));
        }
        let columns = KEYS.map(|name| keys.iter().position(|key| key == name));
        if columns[0].is_none() && !keys.is_empty() {
            return Err(self.misshapen("no text"));
        }
        for row in rows.records() {
            let row = row.map_err(unreadable)?;
            let cells = columns.map(|column| {
                column
                    .and_then(|column| row.get(column))
                    .unwrap_or_default()
            });
            sink.push(self.execution(cells, options)?)?;
        }
        xml::pass_warnings(&results.stream.take_warnings(), true, sink);
        if let Some(cut) = results.cut {
            sink.warn(format!("read up to its last whole record: {cut}"));
        }
        Ok(())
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

    /// The results pass as CSV, which the user knows nothing of.
    fn explained(&self, error: &Error) -> Error {
        if !error.message().contains("not in the CSV header") {
            return error.clone().with_query_name(&self.name);
        }
        let message = format!(
            "{} returned a key that its first map lacks; give every map the same keys, with () for no value",
            self.name
        );
        Error::new(ErrorKind::Query, message)
    }

    fn misshapen(&self, found: &str) -> Error {
        let message = format!(
            "{} must return maps with text, and any of user, time, cpu_time, elapsed_time and id; found",
            self.name
        );
        Error::new(ErrorKind::Query, message).with_value(found)
    }
}

/// What the query returns, as CSV.
struct Results<'a, M> {
    stream: Stream<M>,
    log: &'a mut dyn Read,
    ready: VecDeque<u8>,
    is_finished: bool,
    /// How the log ends, if it is inside a record.
    cut: Option<Error>,
}

impl<M: Machine> Results<'_, M> {
    fn advance(&mut self) -> Result<()> {
        let mut chunk = Vec::new();
        if self.log.take(64 << 10).read_to_end(&mut chunk)? > 0 {
            return self.stream.feed(&chunk, &mut self.ready);
        }
        self.is_finished = true;
        match self.stream.finish(&mut self.ready) {
            // A query that sorts returns nothing before the end, and so would lose everything.
            Err(cut) if cut.kind() == ErrorKind::Input && self.stream.stats().rows > 0 => {
                self.cut = Some(cut)
            }
            finished => finished?,
        }
        Ok(())
    }
}

impl<M: Machine> Read for Results<'_, M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() && !self.is_finished {
            self.advance().map_err(io::Error::other)?;
        }
        self.ready.read(buffer)
    }
}
