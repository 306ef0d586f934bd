//! Functions that read local text files.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::Context;
use crate::value::{Sequence, budget};
use crate::xml::is_xml_character;
use crate::{Error, ErrorKind, Result};

/// The file that a relative or `file:` address names. Nothing else is ever read.
pub(super) fn local_path(address: &str) -> Option<PathBuf> {
    let uri = super::uris::checked(address).ok()?;
    let is_local = uri
        .scheme()
        .is_none_or(|scheme| scheme.eq_ignore_ascii_case("file"))
        && matches!(uri.authority(), None | Some("" | "localhost"))
        && uri.query().is_none()
        && uri.fragment().is_none();
    let mut parts = is_local.then_some(uri.path())?.split('%');
    let mut path = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok()?);
        path.extend(rest.bytes());
    }
    Some(crate::scan::native_path(&String::from_utf8(path).ok()?).into())
}

/// Why the query may not open files, if it may not.
pub(super) fn refusal(context: &Context) -> Option<&'static str> {
    (context.closes_files)
        .then_some("files are closed to this query; `Query::allow_files` opens them")
}

pub(super) fn read_text(
    context: &Context,
    address: &str,
    encoding: Option<&str>,
) -> Result<String> {
    let unreadable = |reason: String| Error::dynamic("FOUT1170", reason).with_value(address);
    if let Some(reason) = refusal(context) {
        return Err(unreadable(reason.into()));
    }
    let path =
        local_path(address).ok_or_else(|| unreadable("not the address of a local file".into()))?;
    // It is held twice while it becomes a string.
    let limit = context
        .options()
        .get_max_memory()
        .min(budget::room() as u64)
        / 2;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(format!("cannot read the file ({cause})")))?;
    if bytes.len() as u64 > limit {
        let message = "a file is too large for the limit on memory; raise it with --max-memory";
        return Err(Error::new(ErrorKind::Limit, message).with_value(address));
    }
    decode(bytes, encoding).ok_or_else(|| {
        let message = format!("cannot decode the file as {}", encoding.unwrap_or("UTF-8"));
        Error::dynamic("FOUT1190", message).with_value(address)
    })
}

/// A byte order mark overrides `encoding`.
fn decode(bytes: Vec<u8>, encoding: Option<&str>) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit))
            .map(Result::ok)
            .collect(),
        _ => None,
    };
    match (
        &bytes[..],
        encoding.unwrap_or("utf-8").to_ascii_lowercase().as_str(),
    ) {
        ([0xEF, 0xBB, 0xBF, rest @ ..], _) => str::from_utf8(rest).ok().map(String::from),
        ([0xFF, 0xFE, rest @ ..], _) | (rest, "utf-16le") => utf16(rest, u16::from_le_bytes),
        ([0xFE, 0xFF, rest @ ..], _) | (rest, "utf-16be" | "utf-16") => {
            utf16(rest, u16::from_be_bytes)
        }
        (_, "utf-8") => String::from_utf8(bytes).ok(),
        (_, "iso-8859-1" | "latin1") => Some(bytes.into_iter().map(char::from).collect()),
        #[cfg(feature = "encodings")]
        (bytes, label) => encoding_rs::Encoding::for_label(label.as_bytes())?
            .decode_without_bom_handling_and_without_replacement(bytes)
            .map(String::from),
        #[cfg(not(feature = "encodings"))]
        _ => None,
    }
}

fn read_string(
    context: &Context,
    address: &Sequence,
    encoding: Option<&str>,
) -> Result<Option<String>> {
    if address.is_empty() {
        return Ok(None);
    }
    let text = read_text(context, address.as_str()?, encoding)?;
    if !text.chars().all(is_xml_character) {
        let message = "the file has a character that XML does not";
        return Err(Error::dynamic("FOUT1190", message).with_value(address.as_str()?));
    }
    Ok(Some(text))
}

fn lines(text: Option<String>) -> Result<Sequence> {
    let text = text.unwrap_or_default().replace("\r\n", "\n");
    Sequence::within_budget(text.split_terminator(['\n', '\r']))
}

fn is_available(text: Result<Option<String>>) -> Result<bool> {
    match text {
        Err(error) if error.kind() == ErrorKind::Dynamic => Ok(false),
        text => Ok(text?.is_some()),
    }
}

/// `fn:unparsed-text#1`
pub fn unparsed_text(context: &Context, address: &Sequence) -> Result<Sequence> {
    read_string(context, address, None).map(Sequence::from)
}

/// `fn:unparsed-text#2`
pub fn unparsed_text_in(context: &Context, address: &Sequence, encoding: &str) -> Result<Sequence> {
    read_string(context, address, Some(encoding)).map(Sequence::from)
}

/// `fn:unparsed-text-lines#1`
pub fn unparsed_lines(context: &Context, address: &Sequence) -> Result<Sequence> {
    read_string(context, address, None).and_then(lines)
}

/// `fn:unparsed-text-lines#2`
pub fn unparsed_lines_in(
    context: &Context,
    address: &Sequence,
    encoding: &str,
) -> Result<Sequence> {
    read_string(context, address, Some(encoding)).and_then(lines)
}

/// `fn:unparsed-text-available#1`
pub fn text_available(context: &Context, address: &Sequence) -> Result<bool> {
    is_available(read_string(context, address, None))
}

/// `fn:unparsed-text-available#2`
pub fn text_available_in(context: &Context, address: &Sequence, encoding: &str) -> Result<bool> {
    is_available(read_string(context, address, Some(encoding)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_addresses_are_paths() {
        for (address, expected) in [
            ("a b.txt", Some("a b.txt")),
            ("file:///d/a%20b.txt", Some("/d/a b.txt")),
            ("file://elsewhere/a.txt", None),
            ("http://example.com/a.txt", None),
            ("a.txt#part", None),
        ] {
            assert_eq!(
                local_path(address),
                expected.map(PathBuf::from),
                "{address}"
            );
        }
    }

    #[test]
    fn lines_are_decoded_and_split() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"caf\xE9\r\n\rend\n").unwrap();
        let (context, address) = (Context::new(), file.path().to_str().unwrap().into());
        assert!(!text_available(&context, &address).unwrap());
        let lines = unparsed_lines_in(&context, &address, "ISO-8859-1").unwrap();
        let lines: Vec<_> = lines
            .iter()
            .map(|line| line.string_value().unwrap())
            .collect();
        assert_eq!(lines, ["café", "", "end"]);
    }
}
