//! Qualified names, and the characters that names are made of.

use crate::xml::{continues_name, starts_name};
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{Put, Reader, Text};

/// An expanded name with the prefix it was written with. Equality ignores the prefix.
#[derive(Clone, Debug, Default, Eq)]
pub struct QName {
    /// The prefix, or `""`.
    pub prefix: Text,
    /// The namespace URI, or `""`.
    pub namespace: Text,
    /// The local part.
    pub local: Text,
}

impl QName {
    /// A name from its parts, which are not checked.
    #[inline]
    pub fn new(
        namespace: impl Into<Text>,
        prefix: impl Into<Text>,
        local: impl Into<Text>,
    ) -> Self {
        Self {
            prefix: prefix.into(),
            namespace: namespace.into(),
            local: local.into(),
        }
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        for part in [&self.namespace, &self.prefix, &self.local] {
            out.put_frame(part.as_bytes());
        }
    }

    pub(crate) fn unpack(reader: &mut Reader<'_>) -> Self {
        Self::new(reader.text(), reader.text(), reader.text())
    }

    /// The prefix (or `""`) and local part of `lexical`, if it is a valid name.
    pub fn split(lexical: &str) -> Option<(&str, &str)> {
        match lexical.split_once(':') {
            Some((prefix, local)) => {
                (is_ncname(prefix) && is_ncname(local)).then_some((prefix, local))
            }
            None => is_ncname(lexical).then_some(("", lexical)),
        }
    }
}

impl PartialEq for QName {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.local == other.local && self.namespace == other.namespace
    }
}

impl Hash for QName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.namespace, &self.local).hash(state);
    }
}

/// The name as written: `prefix:local`.
impl fmt::Display for QName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.prefix.is_empty() {
            write!(f, "{}:", self.prefix)?;
        }
        f.write_str(&self.local)
    }
}

/// Whether `text` is an XML name without a colon.
pub fn is_ncname(text: &str) -> bool {
    is_name(text) && !text.contains(':')
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}
