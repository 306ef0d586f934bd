//! `xsm explain`.

use crate::{Folder, assert_as_recorded, mentions};

const QUERY: &str = "for $X in /r/a return for $Y in $X/b return <res>{ $Y, $X }</res>";

fn explain(arguments: &[&str]) -> String {
    explain_query(QUERY, arguments)
}

fn explain_query(query: &str, arguments: &[&str]) -> String {
    let run = Folder::new()
        .xsm(&["explain", "-e", query])
        .args(arguments)
        .assert();
    String::from_utf8(run.success().get_output().stdout.clone()).unwrap()
}

#[test]
fn the_summary_gives_the_class_and_the_counts() {
    assert!(explain(&[]).starts_with("memory:  record\n"));
    let summary: serde_json::Value = explain(&["--format", "json"]).parse().unwrap();
    assert_eq!(summary["memory"], "record");
    for stage in ["network", "machine"] {
        for count in ["machines", "states", "transitions", "buffers"] {
            assert!(
                summary[stage][count].is_u64(),
                "{stage}.{count} in {summary}"
            );
        }
    }
}

#[test]
fn each_stage_has_a_listing_of_its_own() {
    assert_ne!(
        explain(&["--stage", "network"]),
        explain(&["--stage", "machine"])
    );
    assert!(explain(&["--stage", "rust"]).contains("struct Machine"));
}

#[test]
fn a_bad_query_is_placed_in_its_file() {
    let folder = Folder::new();
    folder.write("q.xq", "1,\n$absent");
    let run = folder.xsm(&["explain", "q.xq"]).assert();
    run.code(2).stderr(mentions(&["XPST0008", "q.xq:2:1"]));
}

#[test]
fn emitted_rust_is_as_recorded() {
    for (name, query) in [
        ("count", "count(//a)"),
        ("filter", "/r/a[@k = '1'] ! <e id='{ @id }'>{ b }</e>"),
        (
            "group",
            "for $a in /r/a group by $k := $a/@k return map { 'k': $k, 'sum': sum($a/@n) }",
        ),
    ] {
        let rust = explain_query(query, &["--stage", "rust"]);
        assert_as_recorded(
            &format!("emitted/{name}.txt"),
            &format!("// {query}\n\n{rust}"),
        );
    }
}

#[test]
fn a_cast_names_its_type() {
    let query = "/r/a ! (xs:date(@d), @n castable as xs:byte, @t cast as xs:NMTOKENS)";
    let listing = explain_query(query, &["--stage", "machine"]);
    for cast in [
        "op:cast<xs:date?>(",
        "op:castable<xs:byte>(",
        "op:cast-list<xs:NMTOKEN>(",
    ] {
        assert!(listing.contains(cast), "{listing}");
    }
}

#[test]
fn a_register_that_composition_takes_over_is_labelled_anew() {
    let listing = explain(&["--stage", "machine"]);
    let start = "  state 0\n    document-node() |\n      r4: watch\n";
    let labels = "r4: the outermost watched node\nr5: the watched node within r4\n";
    assert!(
        listing.contains(start) && listing.contains(labels),
        "{listing}"
    );
    assert!(explain(&["--stage", "network"]).contains(": the document\n"));
}
