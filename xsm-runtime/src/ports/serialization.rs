//! The output method and its parameters.

use std::fmt;
use std::str::FromStr;

use crate::value::{QName, is_ncname};
use crate::{Error, Result};

/// How a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// An item a line: elements as XML, maps and arrays as JSON, anything else as plain text.
    #[default]
    Lines,
    /// XML.
    Xml,
    /// XML that HTML parsers read too.
    Xhtml,
    /// HTML.
    Html,
    /// The text of the result, without markup.
    Text,
    /// One JSON value.
    Json,
    /// An item a line, much as a query would write it.
    Adaptive,
    /// A row for each map or array.
    Csv,
    /// A row for each map, in the format of [`typed`](super::typed).
    #[doc(hidden)]
    Typed,
    /// The same for each item, whatever it is. An element is its XML.
    #[doc(hidden)]
    Values,
}

const METHODS: [(&str, Method); 8] = [
    ("lines", Method::Lines),
    ("xml", Method::Xml),
    ("xhtml", Method::Xhtml),
    ("html", Method::Html),
    ("text", Method::Text),
    ("json", Method::Json),
    ("adaptive", Method::Adaptive),
    ("csv", Method::Csv),
];

impl Method {
    #[inline]
    pub(super) fn is_typed(self) -> bool {
        matches!(self, Self::Typed | Self::Values)
    }

    /// Whether the result is first made into one document, with its arrays flattened.
    pub(super) fn makes_document(self) -> bool {
        matches!(self, Self::Xml | Self::Xhtml | Self::Html | Self::Text)
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let local = name.strip_prefix("Q{}").unwrap_or(name);
        let local = if local == "jsonl" { "lines" } else { local };
        let found = METHODS.iter().find(|(known, _)| *known == local);
        let names = || METHODS.map(|(name, _)| name).join(", ");
        found
            .map(|&(_, method)| method)
            .ok_or_else(|| invalid("method", &format!("one of {}", names()), name))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = METHODS.iter().find(|(_, method)| method == self);
        f.write_str(found.map_or("", |(name, _)| name))
    }
}

/// Puts text in a Unicode normalization form.
pub(super) type Normalize = fn(&str) -> String;

/// The parameters of W3C Serialization 3.1, and those of the `lines` and `csv` methods.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Serialization {
    /// The output method.
    pub method: Method,
    /// Whether XML, HTML and JSON are indented.
    pub indent: bool,
    /// Whether a CSV cell that a spreadsheet would run as a formula is kept text.
    pub spreadsheet: bool,
    /// What stands between CSV cells, if not a comma.
    #[doc(hidden)]
    pub separator: Option<u8>,
    pub(super) item_separator: Option<String>,
    pub(super) has_declaration: bool,
    pub(super) has_byte_order_mark: bool,
    pub(super) standalone: Option<bool>,
    pub(super) version: Option<String>,
    pub(super) html_version: Option<f64>,
    pub(super) doctype_public: Option<String>,
    pub(super) doctype_system: Option<String>,
    /// The name of an encoding other than UTF-8. It is written as ASCII.
    pub(super) encoding: Option<String>,
    pub(super) media_type: Option<String>,
    pub(super) cdata_elements: Vec<QName>,
    pub(super) unindented_elements: Vec<QName>,
    pub(super) normalize: Option<Normalize>,
    /// Sorted by character.
    character_map: Vec<(char, String)>,
    pub(super) keeps_uri_attributes: bool,
    pub(super) omits_content_type: bool,
    pub(super) allows_duplicate_names: bool,
    pub(super) json_node_method: Option<Method>,
    undeclares_prefixes: bool,
    /// Whether the method becomes `html` or `xhtml` if the first element is that of such a page.
    #[doc(hidden)]
    pub detects_method: bool,
    /// Whether those two methods indent in any case.
    pub(super) indents_html: bool,
    /// Whether the `html` method takes XHTML's elements for its own before version 5 too, so that
    /// a browser meets no `<script/>`.
    pub(super) takes_xhtml_as_html: bool,
    /// Whether some text is to be written without escaping.
    pub(crate) has_raw_text: bool,
    /// Whether text that can have no references is converted to the encoding, and not refused.
    pub(crate) transcodes: bool,
}

impl Serialization {
    /// The defaults for a method.
    #[must_use]
    pub fn new(method: Method) -> Self {
        Self {
            method,
            ..Self::default()
        }
    }

    /// Sets a parameter as `declare option output:NAME` does. Element names are `Q{uri}local`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let word = value.trim_matches([' ', '\t', '\r', '\n']);
        let flag = || match word {
            "yes" | "true" | "1" => Ok(true),
            "no" | "false" | "0" => Ok(false),
            _ => Err(invalid(name, "yes or no", value)),
        };
        let checked = |is_valid: bool, expected| match is_valid {
            true => Ok(Some(value.to_owned()).filter(|value| !value.is_empty())),
            false => Err(invalid(name, expected, value)),
        };
        match name {
            "allow-duplicate-names" => self.allows_duplicate_names = flag()?,
            "byte-order-mark" => self.has_byte_order_mark = flag()?,
            "cdata-section-elements" => self.cdata_elements = element_names(name, word)?,
            "doctype-public" => {
                self.doctype_public =
                    checked(value.chars().all(is_public_id), "a public identifier")?
            }
            "doctype-system" => {
                let is_quotable = !value.contains('"') || !value.contains('\'');
                self.doctype_system = checked(is_quotable, "without one kind of quote")?;
            }
            "encoding" => self.encoding = encoding(word)?,
            "escape-uri-attributes" => self.keeps_uri_attributes = !flag()?,
            "html-version" => {
                self.html_version =
                    Some(word.parse().map_err(|_| invalid(name, "a number", value))?)
            }
            "include-content-type" => self.omits_content_type = !flag()?,
            "indent" => self.indent = flag()?,
            "item-separator" => self.item_separator = Some(value.into()),
            "json-node-output-method" => {
                let method: Method = word.parse()?;
                checked(method.makes_document(), "xml, xhtml, html or text")?;
                self.json_node_method = Some(method);
            }
            "media-type" => self.media_type = Some(word.into()),
            "method" => (self.method, self.detects_method) = (word.parse()?, false),
            "normalization-form" => self.normalize = normalization(word)?,
            "omit-xml-declaration" => self.has_declaration = !flag()?,
            "parameter-document" => {
                let message =
                    "a parameter document is not supported; declare each option in the query";
                return Err(Error::dynamic("XQST0119", message).with_value(value));
            }
            "standalone" if word == "omit" => self.standalone = None,
            "standalone" => self.standalone = Some(flag()?),
            "suppress-indentation" => self.unindented_elements = element_names(name, word)?,
            "undeclare-prefixes" => self.undeclares_prefixes = flag()?,
            "version" => self.version = Some(word.into()),
            // The rest are for stylesheets. No query can name them.
            "xsl:character" => {
                let mut characters = value.chars();
                (characters.next()).map(|first| self.map_character(first, characters.as_str()));
            }
            "xsl:detect-method" => self.detects_method = flag()?,
            "xsl:indent-html" => self.indents_html = flag()?,
            "xsl:raw-text" => self.has_raw_text = flag()?,
            "xsl:transcode" => self.transcodes = flag()?,
            "xsl:xhtml-as-html" => self.takes_xhtml_as_html = flag()?,
            _ => {
                return Err(
                    Error::dynamic("XQST0109", "unknown serialization parameter").with_value(name),
                );
            }
        }
        Ok(())
    }

    /// Has a character of text or of an attribute written as this string, unescaped.
    /// Returns whether the character had no mapping before.
    pub fn map_character(&mut self, character: char, replacement: &str) -> bool {
        let place = self
            .character_map
            .binary_search_by_key(&character, |entry| entry.0);
        if let Err(index) = place {
            self.character_map
                .insert(index, (character, replacement.into()));
        }
        place.is_err()
    }

    /// Writes what the character map replaces, and has `write` write the runs between, normalized.
    pub(super) fn write_mapped(
        &self,
        text: &str,
        out: &mut Vec<u8>,
        mut write: impl FnMut(&str, &mut Vec<u8>),
    ) {
        for part in text.split_inclusive(|character| self.mapped(character).is_some()) {
            let mut rest = part.chars();
            let replacement = rest.next_back().and_then(|last| self.mapped(last));
            let run = replacement.map_or(part, |_| rest.as_str());
            match self.normalize {
                Some(normalize) => write(&normalize(run), out),
                None => write(run, out),
            }
            out.extend_from_slice(replacement.unwrap_or("").as_bytes());
        }
    }

    fn mapped(&self, character: char) -> Option<&str> {
        let index = self
            .character_map
            .binary_search_by_key(&character, |entry| entry.0)
            .ok()?;
        Some(&self.character_map[index].1)
    }

    /// Whether some characters are not written as themselves, beyond what the syntax needs.
    pub(super) fn changes_characters(&self) -> bool {
        self.encoding.is_some() || self.normalize.is_some() || !self.character_map.is_empty()
    }

    /// Whether the result must be a well-formed document.
    pub(super) fn needs_one_root(&self) -> bool {
        matches!(self.method, Method::Xml | Method::Xhtml)
            && (self.doctype_system.is_some() || self.standalone.is_some())
    }

    /// The parameters for a node inside a JSON string or an adaptive item.
    pub(super) fn for_nodes(&self) -> Self {
        let plain = |method| Self {
            has_raw_text: self.has_raw_text,
            ..Self::new(method)
        };
        match self.method {
            Method::Json => plain(self.json_node_method.unwrap_or(Method::Xml)),
            Method::Csv | Method::Typed | Method::Values => plain(Method::Text),
            Method::Html | Method::Xhtml => Self {
                indent: self.indent || self.indents_html,
                ..self.clone()
            },
            Method::Lines | Method::Adaptive => Self {
                method: Method::Xml,
                has_declaration: false,
                has_byte_order_mark: false,
                standalone: None,
                doctype_system: None,
                ..self.clone()
            },
            _ => self.clone(),
        }
    }

    /// Checks the parameters against each other.
    pub(super) fn check(&self) -> Result<()> {
        if !matches!(self.method, Method::Xml | Method::Xhtml) {
            return Ok(());
        }
        let version = self.version.as_deref().unwrap_or("1.0");
        if version != "1.0" {
            return Err(
                Error::dynamic("SESU0013", "only XML 1.0 can be written").with_value(version)
            );
        }
        if self.standalone.is_some() && !self.has_declaration {
            return Err(Error::dynamic(
                "SEPM0009",
                "standalone needs omit-xml-declaration to be no",
            ));
        }
        if self.undeclares_prefixes {
            return Err(Error::dynamic(
                "SEPM0010",
                "XML 1.0 cannot undeclare prefixes",
            ));
        }
        Ok(())
    }
}

fn invalid(name: &str, expected: &str, value: &str) -> Error {
    Error::dynamic("SEPM0016", format!("{name} must be {expected}")).with_value(value)
}

fn is_public_id(character: char) -> bool {
    character.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(character)
}

fn element_names(parameter: &str, list: &str) -> Result<Vec<QName>> {
    let parse = |name: &str| {
        let braced = name
            .strip_prefix("Q{")
            .and_then(|rest| rest.split_once('}'));
        match braced.unwrap_or(("", name)) {
            (namespace, local) if is_ncname(local) => Ok(QName::new(namespace, "", local)),
            _ => Err(invalid(parameter, "a list of element names", name)),
        }
    };
    list.split_ascii_whitespace().map(parse).collect()
}

fn encoding(name: &str) -> Result<Option<String>> {
    let lower = name.to_ascii_lowercase();
    let part_of = |family| {
        lower
            .strip_prefix(family)
            .is_some_and(|part| part.parse::<u16>().is_ok())
    };
    match &*lower {
        _ if !name.bytes().all(|byte| (b'!'..=b'~').contains(&byte)) => {
            Err(invalid("encoding", "ASCII", name))
        }
        "utf-8" | "utf8" => Ok(None),
        "us-ascii" | "ascii" => Ok(Some(name.into())),
        _ if part_of("iso-8859-") || part_of("windows-") => Ok(Some(name.into())),
        _ => {
            let message = "the output encoding must be UTF-8, US-ASCII, ISO-8859-* or windows-*";
            Err(Error::dynamic("SESU0007", message).with_value(name))
        }
    }
}

fn normalization(form: &str) -> Result<Option<Normalize>> {
    #[cfg(feature = "unicode")]
    use unicode_normalization::UnicodeNormalization;
    match form {
        "none" => Ok(None),
        #[cfg(feature = "unicode")]
        "NFC" => Ok(Some(|text| text.nfc().collect())),
        #[cfg(feature = "unicode")]
        "NFD" => Ok(Some(|text| text.nfd().collect())),
        #[cfg(feature = "unicode")]
        "NFKC" => Ok(Some(|text| text.nfkc().collect())),
        #[cfg(feature = "unicode")]
        "NFKD" => Ok(Some(|text| text.nfkd().collect())),
        _ => Err(Error::dynamic("SESU0011", "unsupported normalization form").with_value(form)),
    }
}
