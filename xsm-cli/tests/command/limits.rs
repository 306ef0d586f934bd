//! Each limit at its value and one past it, and queries of great size.

use crate::{Folder, mentions};

/// Makes a query and an input that demand this much of a limit.
type Demand = fn(usize) -> (String, String);

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inner + &close.repeat(depth)
}

#[test]
fn a_limit_is_inclusive_and_its_refusal_says_how_to_raise_it() {
    let table: [(&str, usize, Demand); 4] = [
        ("depth", 10_000, |depth| {
            ("count(/a)".into(), nested("<a>", "", "</a>", depth))
        }),
        ("attributes", 10_000, |count| {
            let attributes = String::from_iter((0..count).map(|number| format!(" a{number}=''")));
            ("count(/a)".into(), format!("<a{attributes}/>"))
        }),
        ("calls", 10_000, |calls| {
            let function =
                "declare function local:f($n) { if ($n > 1) then 1 * local:f($n - 1) else 1 }";
            (
                format!("{function}; local:f(xs:integer(/a))"),
                format!("<a>{calls}</a>"),
            )
        }),
        ("nesting", 200, |depth| {
            (nested("(", "1", ")", depth), "<a/>".into())
        }),
    ];
    let folder = Folder::new();
    for (name, value, demand) in table {
        let run = |amount, arguments: &[&str]| {
            let (query, input) = demand(amount);
            folder.write("in.xml", input);
            folder.run(&query, &[arguments, &["in.xml"]].concat())
        };
        run(value, &[]).success().stdout("1\n");
        run(value + 1, &[])
            .failure()
            .stderr(mentions(&[&format!("--limit {name}=")]));
        run(value + 1, &["--limit", &format!("{name}={}", value + 1)])
            .success()
            .stdout("1\n");
    }
}

#[test]
fn a_query_of_great_depth_or_length_is_refused() {
    let folder = Folder::new();
    for query in [
        nested("(", "1", ")", 100_000),
        nested("<a>", "", "</a>", 100_000),
        "1".to_owned() + &" + 1".repeat(100_000),
        "/r".repeat(100_000),
        "/r".to_owned() + &"[a]".repeat(100_000),
    ] {
        folder.write("q.xq", query);
        let run = folder.xsm(&["run", "q.xq", "letters.xml"]).assert();
        run.code(2).stderr(mentions(&["limit", "q.xq:1:"]));
    }
}

#[test]
fn a_deep_query_is_written_as_rust_once_the_limit_allows_it() {
    let folder = Folder::new();
    folder.write(
        "q.xq",
        nested("if (doc-available('x')) then ", "1", " else 2", 300),
    );
    let mut explain = folder.xsm(&["explain", "q.xq", "--stage", "rust"]);
    explain.assert().code(2);
    explain.args(["--limit", "nesting=400"]).assert().success();
}

#[test]
fn one_computed_value_cannot_outgrow_the_memory_limit() {
    let doubled =
        "declare function local:d($s, $n) { if ($n = 0) then $s else local:d($s || $s, $n - 1) };
        string-length(local:d('a', 20 * count(/r/a)))";
    for query in [
        doubled,
        "reverse((1 to 1000000 * count(/r/a)) ! string())[. = '2']",
    ] {
        let run = Folder::new().run(query, &["letters.xml", "--max-memory", "1MB"]);
        run.code(1).stderr(mentions(&["--max-memory"]));
    }
}

#[test]
fn a_sort_of_computed_values_stops_at_the_memory_limit() {
    let query = "for $a in reverse(/r/a), $n in 1 to 100000000 order by $n return $a";
    let run = Folder::new().run(query, &["letters.xml", "--max-memory", "1MB"]);
    run.code(1).stderr(mentions(&["--max-memory"]));
}

#[test]
fn doc_holds_only_what_is_read_and_its_class_says_so() {
    let folder = Folder::new();
    let record = format!("<c id='x'><n>1</n><pad>{}</pad></c>", "p".repeat(10_000));
    folder.write("other.xml", format!("<r>{}</r>", record.repeat(200)));
    let query = "for $a in /r/a return count(doc('other.xml')/r/c[@id = $a]/n)";
    folder
        .run(query, &["letters.xml", "--max-memory", "1MB"])
        .success()
        .stdout("200\n0\n");
    let refused = folder.run(query, &["letters.xml", "--memory", "record"]);
    refused.code(2).stderr(mentions(&["doc()", "to hold less"]));
}
