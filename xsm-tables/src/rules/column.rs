//! A column as TOML has it, where one string gives the type and its digits.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{ColumnRule, Repeat};
use crate::model::{Digits, EXPECTED_DIGITS, Type};

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a column such as { path = \"./name\" }"
)]
pub struct Written {
    name: Option<String>,
    path: Option<String>,
    expr: Option<String>,
    #[serde(default, rename = "type")]
    kind: WrittenType,
    repeat: Option<Repeat>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
struct WrittenType(Type, Option<Digits>);

impl TryFrom<String> for WrittenType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((name, rest)) = text.split_once('(') else {
            let kind = Type::deserialize(StrDeserializer::<Error>::new(&text));
            return Ok(Self(kind.map_err(|it| it.to_string())?, None));
        };
        let digits = digits(rest).filter(|_| name.trim_end() == "decimal");
        Ok(Self(Type::Decimal, Some(digits.ok_or(EXPECTED_DIGITS)?)))
    }
}

/// Reads what follows `decimal(`. As in SQL, a scale that is left out is 0.
fn digits(text: &str) -> Option<Digits> {
    let numbers = text.strip_suffix(')')?;
    let (precision, scale) = numbers.split_once(',').unwrap_or((numbers, "0"));
    Digits::try_from((precision.trim().parse().ok()?, scale.trim().parse().ok()?)).ok()
}

impl From<Written> for ColumnRule {
    fn from(written: Written) -> Self {
        Self {
            name: written.name,
            path: written.path,
            expr: written.expr,
            kind: written.kind.0,
            digits: written.kind.1,
            repeat: written.repeat,
        }
    }
}
