//! What SQLite does to values in a column whose type someone else has declared.

use crate::model::Value;

/// The kind of value to which a column converts what it is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    /// Text, or no conversion.
    Verbatim,
    /// An integer where that is exact, and otherwise a double.
    Numeric,
    Real,
}

impl Affinity {
    /// SQLite goes by parts of a type's name, in this order.
    pub fn of(declared: &str) -> Self {
        let declared = declared.to_ascii_uppercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        if has(&["INT"]) {
            Self::Numeric
        } else if declared.is_empty() || has(&["CHAR", "CLOB", "TEXT", "BLOB"]) {
            Self::Verbatim
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }

    /// Whether the value can be read back as it was.
    pub fn keeps(self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Verbatim, _) => true,
            (Self::Real, Value::Integer(number)) => number as f64 as i128 == number.into(),
            (_, Value::Decimal(text)) if text.contains('.') => {
                self.keeps_text(text.trim_end_matches('0').trim_end_matches('.'))
            }
            (_, Value::Text(text) | Value::Decimal(text)) => self.keeps_text(text),
            _ => true,
        }
    }

    fn keeps_text(self, text: &str) -> bool {
        match (text.parse::<i64>(), text.trim_ascii().parse::<f64>()) {
            (Ok(number), _) => number.to_string() == text && self.keeps(Value::Integer(number)),
            // Rust takes `inf` and `nan` for numbers, and SQLite does not.
            (_, Ok(number)) if text.contains(|it: char| it.is_ascii_digit()) => {
                number.to_string() == text
            }
            _ => true,
        }
    }
}
