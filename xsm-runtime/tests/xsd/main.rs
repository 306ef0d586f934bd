//! Reading XSDs and validating against them, through the scanner.

#![cfg(feature = "xsd")]

mod keys;
mod limits;
mod messages;
mod models;
mod schemas;
mod structures;
mod values;

use xsm_runtime::Error;
use xsm_runtime::scan::validate::{Grammar, XsdFile};
use xsm_runtime::scan::{Options, Scanner};

/// Declares the prefixes of `xsi:type='x:int'` in a document.
const XSI: &str = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' xmlns:x='http://www.w3.org/2001/XMLSchema'";

/// A schema of these files, each the attributes of its root and its content. Their addresses are `0`, `1`, …
fn files(parts: &[(&str, &str)]) -> Grammar {
    let file = |(index, (attributes, content))| XsdFile {
        name: format!("{index}.xsd"),
        text: format!("<x:schema {XSI} {attributes}>{content}</x:schema>"),
        links: (0..parts.len()).map(|it| (it.to_string(), it)).collect(),
    };
    Grammar::xsd(parts.iter().copied().enumerate().map(file).collect())
}

fn schema(content: &str) -> Grammar {
    files(&[("", content)])
}

/// The declaration of `<r>`, with the content of its complex type.
fn root(content: &str) -> String {
    format!("<x:element name='r'><x:complexType>{content}</x:complexType></x:element>")
}

/// A schema whose `<r>` restricts a simple type.
fn restricted(base: &str, facets: &str) -> Grammar {
    schema(&format!(
        "<x:element name='r'><x:simpleType><x:restriction base='x:{base}'>{facets}</x:restriction>
         </x:simpleType></x:element>"
    ))
}

fn pattern(source: &str) -> Grammar {
    restricted("string", &format!("<x:pattern value='{source}'/>"))
}

fn line(fault: &Error) -> String {
    let line = fault.input_place().map_or(0, |it| it.line);
    let value = fault.value().unwrap_or_default();
    format!("{line}: {} = {value}", fault.message())
}

fn faults_by_chunk(grammar: &Grammar, document: &str, chunk: usize) -> Vec<String> {
    grammar.prepare().unwrap();
    let options = Options::new().grammar(Some(grammar.clone()));
    let mut scanner = Scanner::new(&options)
        .validate(true)
        .tolerate_violations(true);
    let mut faults = Vec::new();
    for chunk in document.as_bytes().chunks(chunk).chain([&[][..]]) {
        match chunk {
            [] => scanner.end(),
            _ => assert_eq!(scanner.push(chunk), chunk.len()),
        }
        while let Some(tape) = scanner.next_tape().transpose() {
            if let Err(fault) = tape {
                faults.push(line(&fault));
                return faults;
            }
            faults.extend(scanner.violations().iter().map(|it| line(&it.error)));
        }
    }
    faults
}

/// Every fault of a document, as `LINE: MESSAGE = VALUE`.
fn faults(grammar: &Grammar, document: &str) -> Vec<String> {
    faults_by_chunk(grammar, document, 1 << 15)
}

/// Each document has one fault, which mentions the text beside it, or none if that is empty.
#[track_caller]
fn check(grammar: &Grammar, cases: &[(&str, &str)]) {
    for (document, expected) in cases {
        let document = document.replacen("XSI", XSI, 1);
        let found = faults(grammar, &document);
        let fits = match &found[..] {
            [] => expected.is_empty(),
            [only] => !expected.is_empty() && only.contains(expected),
            _ => false,
        };
        assert!(fits, "{document}: expected {expected:?}, found {found:#?}");
        let bytewise = faults_by_chunk(grammar, &document, 1);
        assert_eq!(
            bytewise.is_empty(),
            found.is_empty(),
            "{document}: {bytewise:?}"
        );
    }
}

#[track_caller]
fn assert_refused(grammar: &Grammar, reason: &str) {
    let error = grammar.prepare().expect_err(reason);
    assert!(error.message().contains(reason), "{reason}: {error}");
}
