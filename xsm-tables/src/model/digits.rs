//! The precision and scale of a decimal column.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What Arrow's widest decimal holds.
const MOST_DIGITS: u8 = 76;

/// The two numbers of `decimal(18,2)`: the digits in all, and those after the point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(u8, u8)", into = "(u8, u8)")]
pub struct Digits {
    pub(crate) precision: u8,
    pub(crate) scale: u8,
}

impl Digits {
    /// Whether it has room for so many digits before the point and after it.
    pub(crate) fn holds(self, whole: usize, fraction: usize) -> bool {
        whole <= (self.precision - self.scale).into() && fraction <= self.scale.into()
    }

    /// Fails if a decimal would have to be rounded or cut.
    #[inline]
    pub(crate) fn check(self, decimal: &str) -> Result<()> {
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let whole = whole.trim_start_matches(['-', '0']);
        if self.holds(whole.len(), fraction.trim_end_matches('0').len()) {
            return Ok(());
        }
        let message = format!(
            "it does not fit decimal{self}; give the type more digits, or use round() in an `expr`"
        );
        Err(Error::dynamic("FOCA0006", message).with_value(decimal))
    }
}

/// From a precision and a scale.
impl TryFrom<(u8, u8)> for Digits {
    type Error = &'static str;

    fn try_from((precision, scale): (u8, u8)) -> Result<Self, Self::Error> {
        let is_valid = (1..=MOST_DIGITS).contains(&precision) && scale <= precision;
        (is_valid.then_some(Self { precision, scale })).ok_or(EXPECTED_DIGITS)
    }
}

impl From<Digits> for (u8, u8) {
    fn from(digits: Digits) -> Self {
        (digits.precision, digits.scale)
    }
}

/// As in `(18,2)`.
impl fmt::Display for Digits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.precision, self.scale)
    }
}

pub const EXPECTED_DIGITS: &str = "expected a type such as decimal(18,2), \
    with 1 to 76 digits in all and at most as many after the point";
