//! Functions between XML text and nodes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Context;
use super::files::{local_path, refusal};
use super::uris::checked;
use crate::ports::{self, Method, Serialization};
use crate::scan::{Kind, Options, Scanner};
use crate::value::{
    Atomic, AtomicType, Dialect, Hold, Item, ItemType, Map, Node, NodeKind, Occurrence, Origin,
    Projection, Sequence, SequenceType, Text, budget,
};
use crate::{Error, ErrorKind, Result};

const OUTPUT_NAMESPACE: &str = "http://www.w3.org/2010/xslt-xquery-serialization";

/// Reads a document into a tree of its own.
fn load(mut source: impl Read, options: &Options, projection: Projection) -> Result<Node> {
    let mut scanner = Scanner::new(options);
    let mut hold = Hold::new(projection);
    let mut has_ended = false;
    while !has_ended {
        match scanner.read_from(&mut source) {
            Ok(0) => {
                scanner.end();
                has_ended = true;
            }
            Err(cause) if cause.kind() != io::ErrorKind::Interrupted => return Err(cause.into()),
            _ => {}
        }
        while let Some(tape) = scanner.next_tape()? {
            if tape.kind(0) == Kind::DocumentStart {
                hold.begin(tape, 0);
            }
            hold.pause(tape, tape.pause());
            budget::check(hold.held_bytes())?;
        }
    }
    hold.finish_as(Origin::constructed())
        .as_item()?
        .as_node()
        .cloned()
}

/// Makes a fault in a document one that `try` can catch.
fn catchable(error: &Error, code: &'static str, subject: &str, reason: &str) -> Error {
    if error.kind() == ErrorKind::Limit {
        return error.clone();
    }
    let place = error
        .input_place()
        .map_or(String::new(), |place| format!(" at {place}"));
    let value = error
        .value()
        .map_or(String::new(), |value| format!(": {value:?}"));
    Error::dynamic(
        code,
        format!("cannot read {subject}{place} ({reason}{value})"),
    )
}

/// The scanner's message without the clause that names a flag, since flags do not apply to strings.
fn without_advice(message: &str) -> &str {
    let is_flag = |(at, _): &(usize, _)| {
        message[at + 2..].starts_with(|next: char| next.is_ascii_lowercase())
    };
    let flag = message.match_indices("--").find(is_flag);
    let clause = flag.and_then(|(at, _)| message[..at].rfind(['(', ';']));
    clause.map_or(message, |start| message[..start].trim_end())
}

fn read_file(context: &Context, path: &Path) -> Result<Node> {
    let path = path.canonicalize()?;
    let uri = Text::from(crate::scan::file_uri(&path));
    context.document(&uri, || {
        let mut options = context
            .options()
            .clone()
            .documents(false)
            .fragment(false)
            .detected_encoding();
        options = options.base_directory(path.parent().unwrap_or(&path));
        options.address = Some(uri.as_str().into());
        load(File::open(&path)?, &options, context.projection())
    })
}

/// `fn:doc`
pub fn doc(context: &Context, address: &Sequence) -> Result<Sequence> {
    if address.is_empty() {
        return Ok(Sequence::empty());
    }
    let address = address.as_str()?;
    checked(address).map_err(|error| error.with_code("FODC0005"))?;
    if let Some(reason) = refusal(context) {
        return Err(Error::dynamic("FODC0002", reason).with_value(address));
    }
    let remote = || Error::dynamic("FODC0002", "doc() reads only local files");
    let document = local_path(address).ok_or_else(remote).and_then(|path| {
        read_file(context, &path)
            .map_err(|error| catchable(&error, "FODC0002", "the document", error.message()))
    });
    Ok(document.map_err(|error| error.with_value(address))?.into())
}

/// `fn:doc-available`
pub fn doc_available(context: &Context, address: &Sequence) -> Result<bool> {
    match doc(context, address) {
        Err(error) if error.kind() == ErrorKind::Dynamic => Ok(false),
        document => Ok(!document?.is_empty()),
    }
}

fn parse(context: &Context, xml: &Sequence, is_fragment: bool) -> Result<Sequence> {
    if xml.is_empty() {
        return Ok(Sequence::empty());
    }
    // The text may come from the input, so it is given no access to files.
    let mut options = context
        .options()
        .clone()
        .documents(false)
        .lenient(false)
        .load_dtd(false);
    options.stylesheet = None;
    let document = load(
        xml.as_str()?.as_bytes(),
        &options.fragment(is_fragment).encoding("UTF-8"),
        Projection::whole(),
    );
    Ok(document
        .map_err(|error| {
            catchable(
                &error,
                "FODC0006",
                "the string as XML",
                without_advice(error.message()),
            )
        })?
        .into())
}

/// `fn:parse-xml`
pub fn parse_xml(context: &Context, xml: &Sequence) -> Result<Sequence> {
    parse(context, xml, false)
}

/// `fn:parse-xml-fragment`
pub fn parse_xml_fragment(context: &Context, xml: &Sequence) -> Result<Sequence> {
    parse(context, xml, true)
}

/// `fn:serialize#1`
pub fn serialize(items: &Sequence) -> Result<Text> {
    serialize_with(items, &Sequence::empty())
}

/// `fn:serialize#2`
pub fn serialize_with(items: &Sequence, parameters: &Sequence) -> Result<Text> {
    let mut options = Serialization::new(Method::Xml);
    options.has_raw_text = Dialect::is_xslt();
    match parameters.as_optional_item()? {
        None => {}
        Some(Item::Map(map)) => read_map(map, &mut options)?,
        Some(Item::Node(node))
            if is_output_element(node) && node.local_name() == "serialization-parameters" =>
        {
            read_element(node, &mut options)?;
        }
        Some(other) => {
            return Err(other.mismatch("a map or an output:serialization-parameters element"));
        }
    }
    Ok(ports::serialize(items, &options)?.into())
}

/// The result is a string, so a parameter that only says how it becomes bytes is passed over.
fn set(options: &mut Serialization, name: &str, value: &str) -> Result<()> {
    match name {
        "encoding" if value.eq_ignore_ascii_case("UTF-16") => Ok(()),
        "byte-order-mark" => options.clone().set(name, value),
        _ => options.set(name, value),
    }
}

fn parameter_type(name: &str) -> Option<SequenceType> {
    let (item, occurrence) = match name {
        "allow-duplicate-names"
        | "byte-order-mark"
        | "escape-uri-attributes"
        | "include-content-type"
        | "indent"
        | "omit-xml-declaration"
        | "standalone"
        | "undeclare-prefixes" => (AtomicType::Boolean, Occurrence::One),
        "doctype-public"
        | "doctype-system"
        | "encoding"
        | "item-separator"
        | "json-node-output-method"
        | "media-type"
        | "method"
        | "normalization-form"
        | "version" => (AtomicType::String, Occurrence::One),
        "cdata-section-elements" | "suppress-indentation" => {
            (AtomicType::QName, Occurrence::ZeroOrMore)
        }
        "html-version" => (AtomicType::Decimal, Occurrence::One),
        _ => return None,
    };
    Some(SequenceType::new(ItemType::Atomic(item), occurrence))
}

fn read_map(map: &Map, options: &mut Serialization) -> Result<()> {
    let word = |item: Item| match item {
        Item::Atomic(Atomic::QName(name)) => {
            Ok(format!("Q{{{}}}{}", name.namespace, name.local).into())
        }
        _ => item.string_value(),
    };
    for (key, value) in map.iter().filter(|(_, value)| !value.is_empty()) {
        let name = key.as_str().unwrap_or_default();
        if name == "use-character-maps" {
            for (character, replacement) in value.as_item()?.as_map()?.iter() {
                let character = character
                    .as_str()
                    .ok_or_else(|| Item::from(character.clone()).mismatch("xs:string"))?;
                options.map_character(only_character(character)?, replacement.as_str()?);
            }
        } else if let Some(expected) = parameter_type(name) {
            let words = expected
                .convert(value.clone())?
                .iter()
                .map(word)
                .collect::<Result<Vec<Text>>>()?;
            set(options, name, &words.join(" "))?;
        }
    }
    Ok(())
}

fn only_character(text: &str) -> Result<char> {
    text.parse().map_err(|_| {
        Error::dynamic("SEPM0016", "a character map's key is one character").with_value(text)
    })
}

fn is_output_element(node: &Node) -> bool {
    node.kind() == NodeKind::Element
        && node
            .name()
            .is_some_and(|name| name.namespace == OUTPUT_NAMESPACE)
}

/// The values of exactly these attributes of a parameter element.
fn required<'a, const N: usize>(element: &'a Node, names: [&str; N]) -> Result<[&'a str; N]> {
    let values = names.map(|name| element.attribute("", name));
    let unprefixed = element
        .attributes()
        .filter(|node| node.name().is_some_and(|name| name.prefix.is_empty()));
    if values.contains(&None) || unprefixed.count() > N {
        return Err(invalid_element(element));
    }
    Ok(values.map(Option::unwrap_or_default))
}

fn invalid_element(element: &Node) -> Error {
    Error::dynamic("SEPM0017", "not a valid serialization parameter")
        .with_value(element.local_name())
}

fn child_elements(parent: &Node) -> impl Iterator<Item = Node> {
    parent
        .children()
        .filter(|child| child.kind() == NodeKind::Element)
}

fn read_element(parameters: &Node, options: &mut Serialization) -> Result<()> {
    required(parameters, [])?;
    let mut seen = foldhash::HashSet::default();
    for parameter in child_elements(parameters) {
        let name = parameter.local_name();
        if !seen.insert(parameter.name().cloned()) {
            return Err(
                Error::dynamic("SEPM0019", "a serialization parameter is given twice")
                    .with_value(name),
            );
        }
        match name {
            _ if parameter
                .name()
                .is_some_and(|name| name.namespace.is_empty()) =>
            {
                return Err(invalid_element(&parameter));
            }
            _ if !is_output_element(&parameter) => {}
            "use-character-maps" => read_character_map(&parameter, options)?,
            _ => {
                let [value] = required(&parameter, ["value"])?;
                let value = match name {
                    "cdata-section-elements" | "suppress-indentation" => {
                        &expanded_names(value, &parameter)
                    }
                    _ => value,
                };
                set(options, name, value).map_err(|error| match error.code() {
                    Some("SEPM0016" | "XQST0109") => error.with_code("SEPM0017"),
                    _ => error,
                })?;
            }
        }
    }
    Ok(())
}

/// Rewrites a list of names without prefixes. One that cannot be resolved stays, and is refused later.
fn expanded_names(list: &str, element: &Node) -> String {
    let bindings = element.namespaces_in_scope();
    let expand = |name: &str| {
        let (prefix, local) = crate::value::QName::split(name)?;
        let (_, uri) = bindings.iter().find(|(bound, _)| *bound == prefix)?;
        Some(format!("Q{{{uri}}}{local}"))
    };
    let names: Vec<_> = list
        .split_ascii_whitespace()
        .map(|name| expand(name).unwrap_or_else(|| name.into()))
        .collect();
    names.join(" ")
}

fn read_character_map(parameter: &Node, options: &mut Serialization) -> Result<()> {
    required(parameter, [])?;
    for entry in child_elements(parameter) {
        let [character, replacement] = required(&entry, ["character", "map-string"])?;
        let is_entry = is_output_element(&entry) && entry.local_name() == "character-map";
        let character = character
            .parse()
            .ok()
            .filter(|_| is_entry)
            .ok_or_else(|| invalid_element(&entry))?;
        if !options.map_character(character, replacement) {
            return Err(
                Error::dynamic("SEPM0018", "a character is mapped twice").with_value(character)
            );
        }
    }
    Ok(())
}
