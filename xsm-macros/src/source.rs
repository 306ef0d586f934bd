//! Where a query's text comes from, and where its errors point.
//!
//! Stable Rust cannot point inside a literal. So an error sits on the whole literal, and its
//! message draws the line at fault with its true place.

use crate::input::Query;
use std::path::PathBuf;
use std::{env, fs, io};
use syn::{Error, LitStr, Result};
use xsm_compiler::{QueryError, Span};

pub struct Source {
    pub text: String,
    /// The whole path, if the query is in a file.
    pub file: Option<PathBuf>,
}

impl Source {
    pub fn read(query: &Query) -> Result<Self> {
        let value = query.literal.value();
        if !query.is_file {
            return Ok(Self {
                text: value,
                file: None,
            });
        }
        let file = in_package(&value);
        let text = match query.stylesheet() {
            // The compiler reads it, in the encoding that it declares.
            Some(_) => file.metadata().map(|_| String::new()),
            None => fs::read_to_string(&file),
        };
        match text {
            Ok(text) => Ok(Self {
                text,
                file: Some(file),
            }),
            Err(cause) => {
                let reason = match cause.kind() {
                    io::ErrorKind::NotFound => {
                        "there is no such file, relative to Cargo.toml".to_owned()
                    }
                    io::ErrorKind::InvalidData => "it is not UTF-8; save it as UTF-8".to_owned(),
                    _ => cause.to_string(),
                };
                let message = format!("cannot read `{value}`: {reason}");
                Err(Error::new(query.literal.span(), message))
            }
        }
    }

    /// `error` and those that came with it, as rustc will show them.
    pub fn report(&self, mut error: QueryError, literal: &LitStr) -> Error {
        let others = std::mem::take(&mut error.others);
        let mut all = self.report_one(error, literal);
        all.extend(others.into_iter().map(|it| self.report_one(it, literal)));
        all
    }

    fn report_one(&self, mut error: QueryError, literal: &LitStr) -> Error {
        let in_rust =
            |help: String| help.replace("`--limit nesting=N`", "it with `#[xsm(nesting = N)]`");
        error.help = error.help.map(in_rust);
        let drawn = if self.file.is_some() || error.file.is_some() {
            error.render(&self.text, &literal.value())
        } else {
            let written = literal.token().to_string();
            let place = |offset: u32| {
                let at = written_offset(&written, &self.text, offset as usize);
                u32::try_from(at).unwrap_or(u32::MAX)
            };
            error.span = Span {
                start: place(error.span.start),
                end: place(error.span.end),
            };
            let origin = literal.span().unwrap();
            error.render_from(&written, &origin.file(), (origin.line(), origin.column()))
        };
        // rustc writes its own "error: ".
        let heading = format!("error[{}]", error.code);
        Error::new(literal.span(), drawn.replacen(&heading, &error.code, 1))
    }
}

/// A path that is relative to the folder that holds Cargo.toml.
pub fn in_package(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(path)
}

/// Where the byte at `offset` of a string's `value` is in the literal as `written`.
fn written_offset(written: &str, value: &str, offset: usize) -> usize {
    let body = written.split_once('"').map_or("", |(_, body)| body);
    if written.starts_with('r') {
        return written.len() - body.len() + offset;
    }
    let mut rest = skip_continuations(body);
    for (_, character) in value.char_indices().take_while(|&(at, _)| at < offset) {
        let length = match rest.as_bytes() {
            [b'\\', b'u', ..] => rest.find('}').map_or(rest.len(), |brace| brace + 1),
            [b'\\', b'x', ..] => r"\x00".len(),
            [b'\\', ..] => r"\n".len(),
            _ => character.len_utf8(),
        };
        rest = skip_continuations(rest.get(length..).unwrap_or(""));
    }
    written.len() - rest.len()
}

/// Skips each backslash that ends a line, and the blanks after it.
fn skip_continuations(mut text: &str) -> &str {
    while let Some(after) = text.strip_prefix("\\\n") {
        text = after.trim_ascii_start();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::written_offset;

    #[test]
    fn offsets_pass_through_escapes() {
        for written in [
            r#""é@""#,
            r##"r#"\n"@"#"##,
            r#""\"\u{e9}\x41\\@""#,
            "\"\\\n  a\\\n \\\n @\"",
        ] {
            let value = syn::parse_str::<syn::LitStr>(written).unwrap().value();
            let offset = written_offset(written, &value, value.find('@').unwrap());
            assert_eq!(Some(offset), written.find('@'), "{written}");
        }
    }
}
