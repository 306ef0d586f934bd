//! JSON text to maps and arrays, and to and from its XML representation.

mod from_xml;
mod reader;
mod to_values;
mod to_xml;

use reader::Specials;

use super::Context;
use super::files::read_text;
use super::options::FunctionOptions;
use crate::value::Sequence;
use crate::{Error, Result};

/// The namespace of the elements that built-in functions make.
pub(super) const FUNCTIONS_NAMESPACE: &str = "http://www.w3.org/2005/xpath-functions";

/// Checks the options that all readers of JSON share. Being liberal is allowed, not required.
fn specials(options: FunctionOptions<'_>) -> Result<Specials<'_>> {
    options.flag("liberal")?;
    match (options.get("fallback"), options.flag("escape")?) {
        (None, true) => Ok(Specials::Escaped),
        (None, false) => Ok(Specials::Decoded),
        (Some(_), true) => {
            let message = "the fallback option cannot be given with escape";
            Err(Error::dynamic("FOJS0005", message))
        }
        // The compiler has called the function for each of the `escapes`.
        (Some(results), false) => Ok(Specials::Replaced(results.as_item()?.as_map()?)),
    }
}

/// The escape of each character in a JSON text that XML does not have.
pub fn escapes(text: &Sequence) -> Result<Sequence> {
    unless_empty(text, |text| {
        reader::read(text, Specials::Decoded, |_| Ok(()))?;
        Ok(reader::unfit_escapes(text).into_iter().collect())
    })
}

fn unless_empty(text: &Sequence, read: impl FnOnce(&str) -> Result<Sequence>) -> Result<Sequence> {
    if text.is_empty() {
        Ok(Sequence::empty())
    } else {
        read(text.as_str()?)
    }
}

/// `fn:parse-json#1`
pub fn parse_json(text: &Sequence) -> Result<Sequence> {
    unless_empty(text, |text| to_values::parse(text, FunctionOptions::NONE))
}

/// `fn:parse-json#2`
pub fn parse_json_with(text: &Sequence, options: &Sequence) -> Result<Sequence> {
    unless_empty(text, |text| {
        to_values::parse(text, FunctionOptions::new(options)?)
    })
}

/// `fn:json-doc#1`
pub fn json_doc(context: &Context, address: &Sequence) -> Result<Sequence> {
    unless_empty(address, |address| {
        to_values::parse(&read_text(context, address, None)?, FunctionOptions::NONE)
    })
}

/// `fn:json-doc#2`
pub fn json_doc_with(
    context: &Context,
    address: &Sequence,
    options: &Sequence,
) -> Result<Sequence> {
    unless_empty(address, |address| {
        to_values::parse(
            &read_text(context, address, None)?,
            FunctionOptions::new(options)?,
        )
    })
}

/// `fn:json-to-xml#1`
pub fn json_to_xml(text: &Sequence) -> Result<Sequence> {
    unless_empty(text, |text| to_xml::parse(text, FunctionOptions::NONE))
}

/// `fn:json-to-xml#2`
pub fn json_to_xml_with(text: &Sequence, options: &Sequence) -> Result<Sequence> {
    unless_empty(text, |text| {
        to_xml::parse(text, FunctionOptions::new(options)?)
    })
}

/// `fn:xml-to-json#1`
pub fn xml_to_json(input: &Sequence) -> Result<Sequence> {
    from_xml::write(input, false)
}

/// `fn:xml-to-json#2`
pub fn xml_to_json_with(input: &Sequence, options: &Sequence) -> Result<Sequence> {
    from_xml::write(input, FunctionOptions::new(options)?.flag("indent")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_survives_the_trip_through_xml() {
        let text = r#"{"a\n":[1.5,true,null,[]],"b":{"c":"\"é\\"}}"#;
        let tree = json_to_xml(&text.into()).unwrap();
        assert_eq!(xml_to_json(&tree).unwrap().as_str().unwrap(), text);
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let text = "[".repeat(50_000) + &"]".repeat(50_000);
        assert_eq!(parse_json(&text.as_str().into()).unwrap().len(), 1);
        let tree = json_to_xml(&text.as_str().into()).unwrap();
        assert_eq!(xml_to_json(&tree).unwrap().as_str().unwrap(), text);
    }
}
