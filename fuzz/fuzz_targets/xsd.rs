//! Reading a schema and validating against it end without a panic, whatever the chunks.

#![no_main]

use xsm_runtime::scan::validate::{Grammar, XsdFile};
use xsm_runtime::scan::{Options, Scanner};

/// Whether the document is valid. It reads on past faults, to try the recovery too.
fn is_valid(grammar: &Grammar, document: &[u8], chunk: usize) -> bool {
    let options = Options::new().grammar(Some(grammar.clone()));
    let mut scanner = Scanner::new(&options)
        .validate(true)
        .tolerate_violations(true);
    let (mut rest, mut is_valid) = (document, true);
    loop {
        let is_last = rest.is_empty();
        match is_last {
            true => scanner.end(),
            false => rest = &rest[scanner.push(&rest[..chunk.min(rest.len())])..],
        }
        loop {
            match scanner.next_tape() {
                Ok(Some(_)) => is_valid &= scanner.violations().is_empty(),
                Ok(None) if is_last => return is_valid,
                Ok(None) => break,
                Err(_) => return false,
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (schema, document) = text.split_once('\0').unwrap_or((text, ""));
    let grammar = Grammar::xsd(vec![XsdFile {
        name: "a.xsd".to_owned(),
        text: schema.to_owned(),
        links: vec![("a.xsd".to_owned(), 0)],
    }]);
    if grammar.prepare().is_ok() {
        let verdict = |chunk| is_valid(&grammar, document.as_bytes(), chunk);
        assert_eq!(verdict(usize::MAX), verdict(3));
    }
});
