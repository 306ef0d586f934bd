//! Any number of threads gives the bytes, the warnings and the first error of one thread.
//!
//! `XSM_SEEDS=1000..50000` tries other queries.

use xsm_compiler::Compose;
use xsm_forms::{
    DOCUMENT, EMITTED, EMITTED_ANALYSES, SPLITTABLE, analysis, compile, everyday, query, records,
    seeds, table,
};
use xsm_runtime::drive::{Machine, Stream};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Method, Serialization};
use xsm_runtime::scan::{Limit, Options};

const USUAL_SEEDS: &str = "0..150";

type Start<'a> = &'a dyn Fn(Context) -> Box<dyn Machine>;

#[derive(Debug, PartialEq)]
struct Outcome {
    output: String,
    /// The warnings and the figures, or the error with its places.
    end: Result<(Vec<String>, [u64; 3]), String>,
}

/// Also gives the number of pieces that counted.
fn run(start: Start, xml: &[u8], options: &Options, form: &Serialization) -> (Outcome, u64) {
    let mut stream = Stream::new(start(Context::new()), options, form);
    let mut output = Vec::new();
    let ran = stream.run(xml, &mut output);
    let stats = stream.stats();
    let figures = [stats.bytes_read, stats.bytes_written, stats.rows];
    let outcome = Outcome {
        output: String::from_utf8_lossy(&output).into_owned(),
        end: (ran.map(|()| (stream.take_warnings(), figures))).map_err(|error| error.to_string()),
    };
    (outcome, stats.pieces)
}

/// Compares a split run with a plain one, on the document and in the form that the seed chooses.
fn pieces_used(text: &str, start: Start, seed: u64) -> u64 {
    use Method::{Adaptive, Csv, Html, Json, Lines, Text, Xml};
    let methods = [
        Lines, Xml, Lines, Xml, Csv, Lines, Json, Text, Html, Adaptive, Lines,
    ];
    let mut form = Serialization::new(methods[seed as usize % methods.len()]);
    form.indent = seed.is_multiple_of(5);
    let (threads, piece) = (2 + seed as usize % 3, [7, 60, 150, 400][seed as usize % 4]);
    let (xml, options) = (
        records(seed),
        Options::new().threads(threads).piece_bytes(piece),
    );
    let (expected, _) = run(start, &xml, &Options::new(), &form);
    let (found, pieces) = run(start, &xml, &options, &form);
    let xml = String::from_utf8_lossy(&xml);
    assert_eq!(found.end, expected.end, "seed {seed}\n{text}\n{xml}");
    assert_eq!(found.output, expected.output, "seed {seed}\n{text}\n{xml}");
    pieces
}

fn interpreted(text: &str) -> impl Fn(Context) -> Box<dyn Machine> + use<> {
    let compiled = compile(text, Compose::Smart);
    move |context| Box::new(compiled.interpreter(context))
}

#[test]
fn generated_queries_agree_in_the_interpreter() {
    let mut split = 0;
    for seed in seeds(USUAL_SEEDS) {
        let text = [query, query, everyday][seed as usize % 3](seed).replace(DOCUMENT, "(/)");
        split += usize::from(pieces_used(&text, &interpreted(&text), seed) > 0);
    }
    assert!(
        4 * split > seeds(USUAL_SEEDS).count(),
        "only {split} runs were split"
    );
}

#[test]
fn analyses_agree_in_both_back_ends() {
    let is_split = |text: &str, start: Start, seed: u64| {
        let (xml, form) = (table(seed, 80), Serialization::new(Method::Lines));
        let options = Options::new()
            .threads(2 + seed as usize % 3)
            .piece_bytes(900);
        let (expected, _) = run(start, xml.as_bytes(), &Options::new(), &form);
        let (found, pieces) = run(start, xml.as_bytes(), &options, &form);
        assert_eq!(found, expected, "seed {seed}\n{text}\n{xml}");
        usize::from(pieces > 0)
    };
    let (seeds, mut split) = (seeds("100..148"), 0);
    for seed in seeds.clone() {
        let text = analysis(seed, "(/)").query;
        split += is_split(&text, &interpreted(&text), seed);
    }
    for (seed, (text, start)) in (0..).zip(EMITTED_ANALYSES) {
        split += is_split(text, start, seed);
    }
    assert!(2 * split > seeds.count(), "only {split} runs were split");
}

#[test]
fn emitted_machines_agree() {
    for (index, (text, start)) in (0..).zip(EMITTED) {
        let pieces: u64 = (0..4)
            .map(|round| pieces_used(text, start, 4 * index + round))
            .sum();
        assert!(
            pieces > 0 || !SPLITTABLE.contains(text),
            "not split: {text}"
        );
    }
}

#[test]
fn every_kind_of_accumulator_is_joined_exactly() {
    for text in SPLITTABLE {
        let start = interpreted(text);
        let pieces: u64 = seeds("0..11")
            .take(500)
            .map(|seed| pieces_used(text, &start, seed))
            .sum();
        assert!(pieces > 10, "only {pieces} pieces: {text}");
    }
}

/// Runs a query on 400 records, split and not. Gives the outcome and the number of pieces.
fn on_records(text: &str, record: impl Fn(usize) -> String, options: Options) -> (Outcome, u64) {
    let records = String::from_iter((0..400).map(|number| record(number) + "\n"));
    let xml = format!(
        "<!DOCTYPE r [<!ENTITY e '{}'>]><r>{records}</r>",
        "e".repeat(100)
    );
    let (start, form) = (interpreted(text), Serialization::default());
    let (expected, _) = run(&start, xml.as_bytes(), &options, &form);
    let found = run(
        &start,
        xml.as_bytes(),
        &options.threads(3).piece_bytes(100),
        &form,
    );
    assert_eq!(found.0, expected, "{text}");
    found
}

#[test]
fn queries_that_see_the_order_of_records_are_not_split() {
    for text in [
        "for $a at $n in /r/a return $n",
        "/r/a ! generate-id()[. = '']",
        "for tumbling window $w in /r/a start at $n when $n mod 3 = 0 return count($w)",
    ] {
        let (outcome, pieces) = on_records(text, |_| "<a/>".into(), Options::new());
        assert!(outcome.end.is_ok() && pieces == 0, "{text}");
    }
}

#[test]
fn entities_are_limited_over_all_pieces() {
    let options = Options::new()
        .limit(Limit::Expansion, 2)
        .limit(Limit::ExpansionFloor, 30_000);
    let (outcome, pieces) = on_records("count(/r/a)", |_| "<a>&e;</a>".into(), options);
    assert!(outcome.end.unwrap_err().contains("entities expand") && pieces > 10);
}

#[test]
fn memory_is_limited_over_all_pieces() {
    let xml = format!("<r>{}</r>", "<a>1</a>".repeat(2000));
    let options = Options::new()
        .max_memory(20_000)
        .threads(3)
        .piece_bytes(100);
    let start = interpreted("reverse(/r/a/string())");
    let (outcome, pieces) = run(&start, xml.as_bytes(), &options, &Serialization::default());
    assert!(outcome.end.unwrap_err().contains("--max-memory") && pieces > 10);
}

#[test]
fn a_clash_between_two_pieces_has_its_place() {
    let key = "if ($a/@x < 300) then number($a/@x) else string($a/@x)";
    for text in [
        format!("for $a in /r/a order by {key} return 1"),
        format!("max(for $a in /r/a return {key})"),
        format!("for $a in /r/a let $k := {key} group by $g := 1 return min($k)"),
    ] {
        let (outcome, pieces) = on_records(&text, |x| format!("<a x='{x}'/>"), Options::new());
        assert!(outcome.end.is_err() && pieces > 10, "{text}");
    }
}

/// Reads an input split and not, and gives the outcome, which must have come from many pieces.
#[track_caller]
fn in_pieces(text: &str, xml: &[u8], options: Options) -> Outcome {
    let (start, form) = (interpreted(text), Serialization::default());
    let (expected, _) = run(&start, xml, &options, &form);
    let (found, pieces) = run(&start, xml, &options.threads(3).piece_bytes(400), &form);
    assert_eq!(found, expected, "{text}");
    assert!(
        pieces as usize > xml.len() / 400 / 3,
        "only {pieces} pieces: {text}"
    );
    found
}

#[test]
fn a_code_page_is_cut_at_names_outside_ascii() {
    let records =
        (0..900).flat_map(|n| [b"<\xE9>\xE0", n.to_string().as_bytes(), b"</\xE9>"].concat());
    let head = b"<?xml version='1.0' encoding='latin1'?><r>";
    let xml = [&head[..], &Vec::from_iter(records), b"</r>"].concat();
    assert!(
        in_pieces("/r/é/string()", &xml, Options::new())
            .output
            .ends_with("à899\n")
    );
}

#[test]
fn repairs_are_counted_and_placed_over_all_pieces() {
    let record = |n| match n % 300 {
        250 => "<a>R & D</a>\n",
        280 => "<a>\u{1}</a>",
        _ => "<a>plain</a>\n",
    };
    let xml = format!("<r>{}", String::from_iter((0..900).map(record)));
    let outcome = in_pieces("count(/r/a)", xml.as_bytes(), Options::new().lenient(true));
    let warnings = outcome.end.unwrap().0.concat();
    assert!(
        warnings.contains("3 faults, the first at line 251, column 6: bare &"),
        "{warnings}"
    );
    assert!(
        warnings.contains("3 faults, the first at line 281, column 4: illegal"),
        "{warnings}"
    );
}

#[test]
fn documents_in_a_row_are_cut_between_them() {
    for prolog in ["", "<?xml version='1.0'?>\n<!-- a --><!DOCTYPE m>"] {
        let message = |n| format!("{prolog}<m n='{n}'><a>1</a><a>{n}</a></m>\n");
        let xml = String::from_iter((0..600).map(message));
        let options = || Options::new().documents(true);
        let sums = in_pieces("sum(/m/a)", xml.as_bytes(), options()).output;
        assert_eq!(sums, String::from_iter((1..=600).map(|n| format!("{n}\n"))));
        let broken = xml.replace("<a>500<", "<a>five<");
        assert!(
            in_pieces("sum(/m/a)", broken.as_bytes(), options())
                .end
                .is_err()
        );
    }
}

#[test]
fn documents_in_another_namespace_are_counted_across_pieces() {
    let message = |n| format!("<m xmlns='{}'/>", if n % 200 == 0 { "urn:b" } else { "" });
    let xml = String::from_iter((1..=600).map(message));
    let outcome = in_pieces("count(/m)", xml.as_bytes(), Options::new().documents(true));
    let (warnings, _) = outcome.end.unwrap();
    assert!(warnings[0].starts_with("in 3 of 600 documents, first in number 200,"));
}

#[test]
fn a_later_document_may_change_the_encoding() {
    let message = |encoding: &str| {
        let declaration = format!("<?xml version='1.0' encoding='{encoding}'?>");
        format!("{declaration}<m>é</m>").repeat(300)
    };
    let xml = message("UTF-8") + &message("latin1") + &message("UTF-8");
    let outcome = in_pieces("string(/m)", xml.as_bytes(), Options::new().documents(true));
    assert_eq!(
        outcome.output,
        ["é\n", "Ã©\n", "é\n"].map(|it| it.repeat(300)).concat()
    );
}

#[test]
fn records_that_nest_are_cut_between_the_outermost() {
    let record = |n| format!("<a n='{n}'><a><a/><a>x</a></a><b><a>y</a><a>z</a></b><a/></a>\n");
    let xml = format!("<r>{}</r>", String::from_iter((0..600).map(record)));
    assert_eq!(
        in_pieces("count(//a)", xml.as_bytes(), Options::new()).output,
        "4200\n"
    );
}
