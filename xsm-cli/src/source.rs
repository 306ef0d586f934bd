//! Reads the file of a query or of rules, and tells when another file was given in its place.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use xsm_io::{extension, failed, is_packed, usage_error};
use xsm_runtime::Result;
use xsm_tables::rules::Rules;

/// Enough to know an input by, which may be too large to read whole.
const START_BYTES: u64 = 1024;

pub fn holds_rules(file: &Path) -> bool {
    extension(file) == "toml"
}

pub fn read_query(file: &Path) -> Result<String> {
    let name = file.display();
    if holds_rules(file) {
        return Err(usage_error(format!(
            "{name} is named as rules, not as a query; `xsm shred` and `xsm build` take rules"
        )));
    }
    // A query may start with an element, but not with these.
    let is_xml = |start: &str| {
        let declaration = start.strip_prefix("<?xml");
        start.starts_with("<!DOCTYPE")
            || declaration.is_some_and(|rest| rest.trim_start().starts_with("version"))
    };
    match read_unless_input(file, is_xml) {
        Ok(Some(bytes)) => decode(&bytes, &format!("the query file {name}")),
        Ok(None) => Err(usage_error(format!(
            "{name} is XML, and the query must come first, as a file or with -e"
        ))),
        Err(cause) => {
            let error = failed("read the query file", &name.to_string(), &cause);
            Err(usage_error(format!(
                "{error}; to give the query itself, use -e"
            )))
        }
    }
}

pub fn read_rules(file: &Path, any_namespace: bool) -> Result<Rules> {
    let name = file.display().to_string();
    let bytes = read_unless_input(file, |start| start.starts_with('<'))
        .map_err(|cause| usage_error(failed("read the rules", &name, &cause).to_string()))?
        .ok_or_else(|| {
            usage_error(format!(
                "{name} is XML, and the rules must come first; \
                 `xsm infer` writes them, and `xsm shred --auto` needs none"
            ))
        })?;
    let mut rules = Rules::parse(&decode(&bytes, &format!("the rules file {name}"))?, &name)?;
    rules.any_namespace |= any_namespace;
    Ok(rules)
}

/// The file's bytes, unless it is packed or `is_xml` holds for its start.
fn read_unless_input(path: &Path, is_xml: fn(&str) -> bool) -> io::Result<Option<Vec<u8>>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    // This heeds a byte order mark.
    if is_packed(path) || is_xml(UTF_8.decode(&bytes).0.trim_start()) {
        return Ok(None);
    }
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Reads UTF-8, or the encoding that a byte order mark names.
fn decode(bytes: &[u8], name: &str) -> Result<String> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_length..]) {
        Some(text) => Ok(text.into_owned()),
        None => Err(usage_error(format!(
            "{name} is not valid {}; save it as UTF-8",
            encoding.name()
        ))),
    }
}
