//! New names, text and nodes as bytes of the input's encoding.

use std::io;

use encoding_rs::Encoding;
use xsm_runtime::ports::{Content, Method, Serialization, Writer, escaped_attribute, escaped_text};
use xsm_runtime::value::{Axis, Item, Node, NodeKind, NodeTest, QName, Sequence, Sink, step};
use xsm_runtime::{Error, ErrorKind, Result, xml};

use super::bytes::Bytes;

impl Bytes {
    fn encoded(&self, text: &str) -> Option<Vec<u8>> {
        match self.encoding {
            "UTF-8" | "UTF-16LE" | "UTF-16BE" => Some(text.into()),
            _ if text.is_ascii() => Some(text.into()),
            "US-ASCII" => None,
            "ISO-8859-1" => text.chars().map(|it| u8::try_from(it).ok()).collect(),
            name => {
                let encoding = Encoding::for_label(name.as_bytes())?;
                let bytes = encoding.encode(text).0;
                // Some characters are given the bytes of a similar one.
                (encoding.decode_without_bom_handling(&bytes).0 == text).then(|| bytes.to_vec())
            }
        }
    }

    /// A name, or the content of a comment or instruction, where a reference means nothing.
    pub fn literal(&self, text: &str) -> Result<Vec<u8>> {
        let message = || format!("the input's encoding, {}, cannot spell this", self.encoding);
        self.encoded(text)
            .ok_or_else(|| Error::new(ErrorKind::Input, message()).with_value(text))?;
        self.spelled(text)
    }

    /// Markup or escaped text, with the input's line ends, and references for what its encoding lacks.
    pub fn spelled(&self, text: &str) -> Result<Vec<u8>> {
        if let Some(at) = xml::find_control(text.as_bytes()) {
            return Err(xml::unwritable_control(text.as_bytes()[at]));
        }
        let text = text.replace(
            '\n',
            if self.has_returns == Some(true) {
                "\r\n"
            } else {
                "\n"
            },
        );
        let character = |it: char| {
            let reference = || format!("&#x{:X};", u32::from(it)).into_bytes();
            self.encoded(it.encode_utf8(&mut [0; 4]))
                .unwrap_or_else(reference)
        };
        Ok(self
            .encoded(&text)
            .unwrap_or_else(|| text.chars().flat_map(character).collect()))
    }

    pub fn text(&self, text: &str) -> Result<Vec<u8>> {
        self.spelled(&escaped_text(text))
    }

    /// The value of an attribute that is written between two of this quote.
    pub fn value(&self, text: &str, quote: &[u8]) -> Result<Vec<u8>> {
        let escaped = escaped_attribute(text);
        self.spelled(&if quote == b"'" {
            escaped.replace('\'', "&apos;")
        } else {
            escaped
        })
    }

    /// Items as content, in a place that has these namespaces in scope.
    pub fn content<'a>(
        &self,
        items: &Sequence,
        namespaces: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Vec<u8>> {
        let namespaces = Vec::from_iter(namespaces);
        let default = namespaces
            .iter()
            .find(|it| it.0.is_empty())
            .map_or("", |it| it.1);
        let (mut writer, mut written) = (Writer::new(&Serialization::new(Method::Xml)), Vec::new());
        writer.start_element(&QName::new(default, "", "_"), &namespaces)?;
        // Content after the start tag closes it, so that all so far can be thrown away.
        writer.text_plain("_")?;
        writer.write_ready(&mut io::sink())?;
        writer.items(items)?;
        writer.end_element()?;
        writer.write_ready(&mut written)?;
        let written = String::from_utf8_lossy(&written);
        if self.encoded(&written).is_none() {
            self.check_literals(items)?;
        }
        self.spelled(written.strip_suffix("</_>").unwrap_or_default())
    }

    fn check_literals(&self, items: &Sequence) -> Result<()> {
        let nodes = items.iter().filter(|it| it.as_node().is_ok()).collect();
        for item in step(&nodes, Axis::DescendantOrSelf, &NodeTest::default())? {
            let node = item.as_node()?;
            for named in node.attributes().chain([node.clone()]) {
                named
                    .name()
                    .map(|name| self.literal(&name.to_string()))
                    .transpose()?;
            }
            for (prefix, _) in node.namespaces_in_scope() {
                self.literal(prefix)?;
            }
            if matches!(node.kind(), NodeKind::Comment | NodeKind::Instruction) {
                self.literal(node.string_value())?;
            }
        }
        Ok(())
    }
}

/// Atomic values with spaces between them.
pub fn joined(values: &Sequence) -> Result<String> {
    let texts = values
        .iter()
        .map(|item| Ok(item.string_value()?.to_string()));
    Ok(texts.collect::<Result<Vec<_>>>()?.join(" "))
}

pub fn as_attribute(item: &Item) -> Option<&Node> {
    item.as_node()
        .ok()
        .filter(|node| node.kind() == NodeKind::Attribute)
}
