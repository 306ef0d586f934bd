//! Every form of a query's machine gives the same bytes, however the input is cut.
//!
//! `XSM_SEEDS=1000..50000` tries other queries.

use std::ops::Range;

use xsm_compiler::{Compiled, Compose};
use xsm_forms::{
    DOCUMENT, EMITTED, Input, Outcome, compile, compile_unsimplified, document, everyday, query,
};

const DOCUMENTS_FOR_EACH_QUERY: u64 = 4;

fn seeds() -> Range<u64> {
    xsm_forms::seeds("0..400")
}

fn documents(seed: u64) -> impl Iterator<Item = (String, usize)> {
    let chunks = [usize::MAX, 1, 7, 40];
    (0..DOCUMENTS_FOR_EACH_QUERY).map(move |index| {
        (
            document(seed * DOCUMENTS_FOR_EACH_QUERY + index),
            chunks[index as usize],
        )
    })
}

/// Forms that all fail alike, or all give nothing, have shown little.
fn is_answer(outcome: &Outcome) -> bool {
    outcome.as_ref().is_ok_and(|output| !output.is_empty())
}

/// The same query on a tree that is held whole, which no path machine reads.
fn on_a_tree(template: &str) -> String {
    format!(
        "declare variable $xml external; declare variable $tree := parse-xml($xml); {}",
        template.replace(DOCUMENT, "$tree")
    )
}

#[test]
fn the_network_and_its_compositions_agree_with_each_other_and_with_a_held_tree() {
    assert_forms_agree(query);
}

#[test]
fn so_do_the_queries_that_are_rearranged_to_stream() {
    assert_forms_agree(everyday);
}

fn assert_forms_agree(query: fn(u64) -> String) {
    let mut faults = Vec::new();
    let mut answers = 0;
    for seed in seeds() {
        let template = query(seed);
        let text = template.replace(DOCUMENT, "(/)");
        let tree = compile(&on_a_tree(&template), Compose::None);
        let [none, naive, smart] =
            [Compose::None, Compose::Naive, Compose::Smart].map(|how| compile(&text, how));
        let unsimplified = compile_unsimplified(&text);
        for (xml, chunk) in documents(seed) {
            let (whole, cut) = (
                Input {
                    xml: &xml,
                    chunk: usize::MAX,
                },
                Input { xml: &xml, chunk },
            );
            let expected = whole.interpret(&none);
            answers += usize::from(is_answer(&expected));
            let others = [
                ("tree", whole.interpret(&tree)),
                ("none", cut.interpret(&none)),
                ("naive", cut.interpret(&naive)),
                ("smart", cut.interpret(&smart)),
                // It may fail in work whose result is not used.
                (
                    "unsimplified",
                    whole.interpret(&unsimplified).or_else(|_| expected.clone()),
                ),
            ];
            if let Some((form, found)) = others.into_iter().find(|(_, found)| *found != expected) {
                faults.push(format!(
                    "seed {seed}, {form}, chunks of {chunk}\n{text}\n{xml}\n{expected:?}\n{found:?}"
                ));
                break;
            }
        }
    }
    faults.sort_by_key(|fault| fault.lines().nth(1).map(str::len));
    assert!(
        faults.is_empty(),
        "{} queries disagree:\n\n{}",
        faults.len(),
        faults[..faults.len().min(6)].join("\n\n")
    );
    assert!(
        answers > 2 * seeds().count(),
        "most cases should have an answer to compare"
    );
}

#[test]
fn emitted_code_agrees_with_the_network() {
    let mut answers = 0;
    for (seed, (text, emitted)) in (0..).zip(EMITTED) {
        let network = compile(text, Compose::None);
        for (xml, chunk) in (0..4).flat_map(|round| documents(seed * 4 + round)) {
            let expected = Input {
                xml: &xml,
                chunk: usize::MAX,
            }
            .interpret(&network);
            answers += usize::from(is_answer(&expected));
            let cut = Input { xml: &xml, chunk };
            assert_eq!(
                cut.run(emitted(cut.context())),
                expected,
                "chunks of {chunk}\n{text}\n{xml}"
            );
        }
    }
    assert!(answers > 8 * EMITTED.len(), "only {answers} answers");
}

/// Compares two queries that never fail, and have an answer for some documents.
fn assert_agree(query: &Compiled, model: &Compiled, template: &str) {
    let mut has_answer = false;
    for (xml, chunk) in (0..20).flat_map(documents) {
        let input = Input { xml: &xml, chunk };
        let expected = input.interpret(model);
        assert!(expected.is_ok(), "{template}: {expected:?}");
        assert_eq!(input.interpret(query), expected, "{template}\n{xml}");
        has_answer |= is_answer(&expected);
    }
    assert!(has_answer, "{template} gives nothing");
}

/// `reverse(reverse(x))` hides from the planner how `x` is used, and what it starts from.
#[test]
fn selections_agree_with_the_same_on_a_sequence_that_is_held() {
    let templates = [
        "{(/)}//a[last()]",
        "{(/)}//*[@x][last()]/@x ! string()",
        "{(/)}//a//b[@x][1]",
        "{(/)}//*[b][2]/*",
        "count({(/)}//*[position() > 1])",
        "for $a at $n in {(/)}//*[@y][1] return ($n, name($a/..))",
        "for $a at $n in {(/)}//*[last()] return ($n, name($a/..), $a/b)",
        "{(/)}//(a | b)/c",
        "{/*/*}/(c, a, .//b, @x/..)",
        "{/*/*/*}[@x]/following-sibling::*[1]",
        "{/*/*/*}/(.., preceding-sibling::*[1])",
        "{(for $n in 1 to 9, $a in //* order by $a/@x descending, $n mod 2 return ($a/@y, $a/b) ! ($n, string()))}[position() <= 5]",
        "{(for $n in 1 to 9, $a in //* order by count($a/*) return ($n, name($a)))}[2]",
        "for sliding window $w in {/*/*} start $s previous $p when $s/@x end $e next $n when $n/b return ($w/c, $p/a/@y ! string(), name($e/..))",
        "for tumbling window $w in {//a} start $s when $s/b order by count($w/*) return (string($s), $w/b[1])",
        "for $w at $n in {(for tumbling window $w in /*/* start $s when $s/@x return count($w))} return $n * 100 + $w",
    ];
    for template in templates {
        let [plain, held] = [("", ""), ("reverse(reverse(", "))")].map(|(open, close)| {
            let text = template.replace('{', open).replace('}', close);
            compile(&text, Compose::Smart)
        });
        assert_agree(&plain, &held, template);
    }
}

#[test]
fn plans_that_were_once_wrong() {
    let cases = [
        (
            "count(/r/a/descendant-or-self::*/b)",
            "<r><a><b/></a><a><b/></a></r>",
            "2\n",
        ),
        (
            "count(//node() except //node()//node())",
            "<r><a/></r>",
            "1\n",
        ),
        (
            "copy $c := . modify delete node $c//@a return $c",
            "<s xmlns='u'><x:e xmlns:x='v' xmlns='' a=''/></s>",
            "<s xmlns=\"u\"><x:e xmlns:x=\"v\" xmlns=\"\"/></s>\n",
        ),
        ("//a/b/c[1]", "<a><a><b><c>1</c></b></a></a>", "<c>1</c>\n"),
        (
            "for $v in //a for tumbling window $w in $v/b start when true() return count($w)",
            "<a><b/><a><b/></a></a>",
            "1\n1\n",
        ),
    ];
    for (text, xml, expected) in cases {
        assert_eq!(
            Input { xml, chunk: 3 }
                .interpret(&compile(text, Compose::Smart))
                .unwrap(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn doc_keeps_all_that_a_query_reads() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/projected.xml");
    let mut answers = 0;
    for seed in seeds().step_by(2) {
        let template = query(seed);
        let tree = compile(&on_a_tree(&template), Compose::None);
        let text = template.replace(DOCUMENT, &format!("doc('{path}')"));
        let projected = compile(&text, Compose::Smart);
        for (xml, _) in documents(seed) {
            std::fs::write(path, &xml).unwrap();
            let input = Input {
                xml: &xml,
                chunk: usize::MAX,
            };
            let (expected, found) = (input.interpret(&tree), input.interpret(&projected));
            assert_eq!(found, expected, "{text}\n{xml}");
            answers += usize::from(is_answer(&expected));
        }
    }
    assert!(answers > seeds().count(), "only {answers} answers");
}

#[test]
fn ordinary_lookups_are_hashed_and_give_what_a_search_gives() {
    let templates = [
        "for $a in /r/* return /r/*[@y = {$a/@x}][1]",
        "for $a in //a return ('|', //*[@y = {$a/@x}][1]/@x ! string())",
        "for $a in //a return ('|', /r/*/*[b][@y = {$a/@x}][last()]/..)",
        "for $a in //a, $b in //b where $a/@y where xs:token($b/@x) = {xs:token($a/@x)} return $b",
    ];
    for template in templates {
        // A value that depends on a node of the inner loop cannot be looked up.
        let inner = if template.contains("$b") { "$b" } else { "." };
        let hashed = compile(&template.replace(['{', '}'], ""), Compose::Smart);
        let searched = template
            .replace('{', "subsequence((")
            .replace('}', &format!("), 1, count({inner}/name()))"));
        let searched = compile(&searched, Compose::Smart);
        assert!(
            hashed.machine().to_string().contains("op:probe"),
            "{template}"
        );
        assert!(
            !searched.machine().to_string().contains("op:probe"),
            "{template}"
        );
        assert_agree(&hashed, &searched, template);
    }
}
