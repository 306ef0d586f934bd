//! A schema never changes an answer: on input that breaks it, it may only cause a refusal.
//!
//! `XSM_SEEDS=1000..50000` tries other schemas.

use std::sync::Arc;

use xsm_compiler::schema::Schema;
use xsm_compiler::{CompileOptions, Compose};
use xsm_forms::{DOCUMENT, Grammar, Input, compile, query, seeds};
use xsm_runtime::scan::{Options, Scanner};

const QUERIES_FOR_EACH_SCHEMA: u64 = 8;
const REFUSAL: &str = "does not follow the schema";
const SCHEMAS: &str = "0..60";

fn load(grammar: &Grammar) -> Arc<Schema> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, grammar.text()).unwrap();
    Arc::new(Schema::load(file.path()).unwrap())
}

fn validate(schema: &Schema, xml: &str) -> xsm_runtime::Result<()> {
    let options = Options::new().grammar(Some(schema.grammar().clone()));
    let mut scanner = Scanner::new(&options).validate(true);
    scanner.feed(xml.as_bytes(), |_| Ok(()))?;
    scanner.finish(|_| Ok(()))
}

#[test]
fn a_schema_changes_no_answer() {
    let mut faults = Vec::new();
    let (mut answers, mut refusals) = (0, 0);
    for seed in seeds(SCHEMAS) {
        let grammar = Grammar::new(seed);
        let schema = load(&grammar);
        let documents = [
            (usize::MAX, false),
            (7, false),
            (usize::MAX, true),
            (40, true),
        ]
        .map(|(chunk, is_damaged)| {
            let xml = grammar.document(seed ^ chunk as u64, is_damaged);
            let verdict = validate(&schema, &xml);
            assert!(
                is_damaged || verdict.is_ok(),
                "{verdict:?}\n{}\n{xml}",
                grammar.text()
            );
            (xml, chunk, verdict.is_ok())
        });
        let options = CompileOptions {
            schema: Some(schema),
            ..CompileOptions::default()
        };
        for index in 0..QUERIES_FOR_EACH_SCHEMA {
            let text = query(seed * QUERIES_FOR_EACH_SCHEMA + index).replace(DOCUMENT, "(/)");
            let informed = match xsm_compiler::compile(&text, &options) {
                Err(error) if error.code == "XPST0005" => continue,
                compiled => compiled.unwrap(),
            };
            let plain = compile(&text, Compose::Smart);
            for (xml, chunk, is_valid) in &documents {
                let input = Input { xml, chunk: *chunk };
                let (expected, found) = (input.interpret(&plain), input.interpret(&informed));
                if found == expected {
                    answers += usize::from(found.is_ok_and(|output| !output.is_empty()));
                } else if !is_valid && found.as_ref().is_err_and(|error| error.contains(REFUSAL)) {
                    refusals += 1;
                } else {
                    let schema = grammar.text();
                    faults.push(format!("seed {seed}, valid: {is_valid}\n{text}\n{schema}\n{xml}\n{expected:?}\n{found:?}"));
                    break;
                }
            }
        }
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} queries disagree:\n\n{}",
        faults.len(),
        faults[..faults.len().min(4)].join("\n\n")
    );
    assert!(
        answers > 4 * seeds(SCHEMAS).count(),
        "too few cases have an answer: {answers}"
    );
    assert!(refusals > 0, "no machine relied on its schema");
}
