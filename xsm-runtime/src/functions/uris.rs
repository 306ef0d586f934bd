//! Functions on URIs.

use std::fmt::Write;

use oxiri::{Iri, IriRef};
use smol_str::SmolStrBuilder;

use crate::value::{Atomic, Sequence, Text};
use crate::{Error, Result};

/// What a legacy extended IRI may have and a URI may not, of the printable ASCII characters.
const UNWISE: &str = " <>\"{}|\\^`";

fn percent_encoded(text: &str, is_kept: impl Fn(char) -> bool) -> Result<Text> {
    let mut output = SmolStrBuilder::new();
    for byte in text.bytes() {
        if byte.is_ascii() && !byte.is_ascii_control() && is_kept(byte.into()) {
            output.push(byte.into());
        } else {
            let _ = write!(output, "%{byte:02X}");
        }
    }
    Ok(output.finish().into())
}

/// `fn:encode-for-uri`
pub fn encode_for_uri(text: &str) -> Result<Text> {
    percent_encoded(text, |character| {
        character.is_ascii_alphanumeric() || "-_.~".contains(character)
    })
}

/// `fn:iri-to-uri`
pub fn iri_to_uri(text: &str) -> Result<Text> {
    percent_encoded(text, |character| !UNWISE.contains(character))
}

/// `fn:escape-html-uri`
pub fn escape_html_uri(text: &str) -> Result<Text> {
    percent_encoded(text, |_| true)
}

/// Checks the escaped form, so that addresses with spaces in them can be resolved.
pub(super) fn checked(text: &str) -> Result<IriRef<&str>> {
    match IriRef::parse(iri_to_uri(text)?) {
        Ok(_) => Ok(IriRef::parse_unchecked(text)),
        Err(_) => Err(Error::dynamic("FORG0002", "not a valid URI").with_value(text)),
    }
}

/// `fn:resolve-uri`
pub fn resolve_uri(relative: &Sequence, base: &str) -> Result<Sequence> {
    if relative.is_empty() {
        return Ok(Sequence::empty());
    }
    let relative = checked(relative.as_str()?)?;
    if relative.is_absolute() {
        return Ok(Atomic::any_uri(relative.as_str()).into());
    }
    match Iri::try_from(checked(base)?) {
        Ok(base)
            if base.fragment().is_none()
                && (base.authority().is_some() || base.path().starts_with('/')) =>
        {
            Ok(Atomic::any_uri(base.resolve_unchecked(&relative).into_inner()).into())
        }
        _ => {
            let message = "a base URI must be absolute and hierarchical, with no fragment";
            Err(Error::dynamic("FORG0002", message).with_value(base))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_escapes_its_own_characters() {
        let text = "a b/é%";
        assert_eq!(encode_for_uri(text).unwrap(), "a%20b%2F%C3%A9%25");
        assert_eq!(iri_to_uri(text).unwrap(), "a%20b/%C3%A9%");
        assert_eq!(escape_html_uri(text).unwrap(), "a b/%C3%A9%");
    }

    #[test]
    fn references_are_resolved() {
        for (relative, base, expected) in [
            ("../c d.xml", "file:///a/b/q.xq", Some("file:///a/c d.xml")),
            ("", "http://a/b?q", Some("http://a/b?q")),
            ("urn:x", "", Some("urn:x")),
            ("c", "a/b", None),
            ("c", "http://a/#b", None),
            ("%", "http://a/", None),
        ] {
            let resolved = resolve_uri(&relative.into(), base).ok();
            assert_eq!(resolved.as_ref().map(|uri| uri.as_str().unwrap()), expected);
        }
    }
}
