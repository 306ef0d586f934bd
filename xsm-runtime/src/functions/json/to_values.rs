//! JSON text as maps, arrays and atomic values.

use super::reader::{Container, Event, read};
use crate::Result;
use crate::functions::options::{Duplicates, FunctionOptions};
use crate::value::{Array, Map, Sequence, Text, budget};

enum Open {
    /// With the key of the value being read.
    Object(Map, Text),
    Array(Vec<Sequence>),
}

pub(super) fn parse(text: &str, options: FunctionOptions) -> Result<Sequence> {
    let allowed = [
        Duplicates::UseFirst,
        Duplicates::UseLast,
        Duplicates::Reject,
    ];
    let duplicates = options.duplicates(&allowed)?;
    let mut open = Vec::new();
    let mut result = Sequence::empty();
    read(text, super::specials(options)?, |event| {
        let value = match event {
            Event::Start(container) => {
                open.push(match container {
                    Container::Object => Open::Object(Map::new(), Text::default()),
                    Container::Array => Open::Array(Vec::new()),
                });
                return Ok(());
            }
            Event::Key(key) => {
                if let Some(Open::Object(_, pending)) = open.last_mut() {
                    *pending = key.into();
                }
                return Ok(());
            }
            Event::End => Sequence::from(open.pop().map(|closed| match closed {
                Open::Object(map, _) => Sequence::from(map),
                Open::Array(members) => Array::new(members).into(),
            })),
            Event::String(text) => Text::from(text).into(),
            Event::Number(number) => number.parse::<f64>().ok().into(),
            Event::Boolean(value) => value.into(),
            Event::Null => Sequence::empty(),
        };
        match open.last_mut() {
            Some(Open::Object(map, name)) => {
                let key = name.clone().into();
                if !map.contains(&key) || duplicates.admits(name)? {
                    map.insert(key, value);
                }
            }
            Some(Open::Array(members)) => {
                members.push(value);
                // Closing the array copies them.
                budget::check(2 * size_of_val(&**members))?;
            }
            None => result = value,
        }
        budget::check(size_of_val(&*open))
    })?;
    Ok(result)
}
