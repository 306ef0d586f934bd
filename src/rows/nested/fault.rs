//! Why a nested row does not fit its type, and what a second try could do about that.

use std::fmt::{self, Display};

use serde_core::de::{self, Expected, Unexpected};
use xsm_runtime::value::{Field, blame};

use crate::Error;
use crate::rows::field::{NO_VALUE, subject};
use crate::rows::queue::Owner;

const CAST_ADVICE: &str = "serde reads such a type before it knows its fields, so give the types in \
                           the query, as in xs:integer(@id) or array { line }";

/// What serde wanted in place of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Integer,
    Float,
    NarrowFloat,
    Boolean,
    List,
}

impl Wanted {
    /// serde says what its own types expect only in words.
    fn of(expected: &str) -> Option<Self> {
        let is_integer = |word: &str| {
            let width = word.strip_prefix(['i', 'u']);
            width.is_some_and(|it| it == "size" || it.parse::<u8>().is_ok())
        };
        match expected.rsplit(' ').next()? {
            "f64" => Some(Self::Float),
            "f32" => Some(Self::NarrowFloat),
            "boolean" => Some(Self::Boolean),
            "sequence" => Some(Self::List),
            word => is_integer(word).then_some(Self::Integer),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Hint {
    None,
    /// A field was left out that has no default. Its owner is known once the fault leaves it.
    Missing {
        key: &'static str,
        owner: Option<Owner>,
    },
    /// The text at this address was read without a type.
    Mistyped {
        address: usize,
        wanted: Wanted,
    },
}

#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    /// Its message goes on from the name of the field.
    error: Error,
    /// The keys that lead to the value, innermost first.
    keys: Vec<String>,
    hint: Hint,
}

impl Fault {
    #[cold]
    pub fn new(error: Error) -> Self {
        Self(Box::new(Details {
            error,
            keys: Vec::new(),
            hint: Hint::None,
        }))
    }

    #[cold]
    pub fn of_type(complaint: impl Into<String>) -> Self {
        Self::new(Error::dynamic("XPTY0004", complaint))
    }

    pub fn hint(&self) -> Hint {
        self.0.hint
    }

    /// Notes the text that was being read.
    #[cold]
    pub fn reading(mut self, text: &str) -> Self {
        self.0.error = self.0.error.with_value(text);
        self
    }

    /// Notes the items that it is about, so that its place is looked for among them.
    #[cold]
    pub fn within(mut self, items: Field<'_>) -> Self {
        if let Field::Texts(texts) = items {
            self.0.error = blame(self.0.error, texts);
        }
        self
    }

    /// Notes that it has left a map of this type.
    #[cold]
    pub fn leaving(mut self, name: Owner) -> Self {
        if let Hint::Missing { owner, .. } = &mut self.0.hint {
            owner.get_or_insert(name);
        }
        self
    }

    /// Notes that it is in the value of this key.
    #[cold]
    pub fn under(mut self, key: &str) -> Self {
        self.0.keys.push(key.to_owned());
        self.leaving(super::UNNAMED)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let Details {
            mut error,
            mut keys,
            ..
        } = *fault.0;
        keys.reverse();
        error
            .message_mut()
            .insert_str(0, &(subject(&keys.join(".")) + " "));
        error
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.error.message())
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        let cause = cause.to_string();
        let is_untagged = cause.contains("untagged enum");
        let mut error = Error::dynamic("FORG0001", "is not valid").caused_by(cause.into());
        if is_untagged {
            *error.message_mut() += &format!("; {CAST_ADVICE}");
        }
        Self::new(error)
    }

    fn missing_field(key: &'static str) -> Self {
        let mut fault = Self::of_type(NO_VALUE);
        fault.0.keys.push(key.to_owned());
        fault.0.hint = Hint::Missing { key, owner: None };
        fault
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let Unexpected::Str(text) = found else {
            return Self::of_type(format!(
                "has the {found} in place of {expected}; {CAST_ADVICE}"
            ));
        };
        let mut fault = Self::of_type(format!("has a text in place of {expected}")).reading(text);
        if let Some(wanted) = Wanted::of(&expected.to_string()) {
            let address = text.as_ptr().addr();
            fault.0.hint = Hint::Mistyped { address, wanted };
        }
        fault
    }
}
