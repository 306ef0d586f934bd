//! The options of `xsm run`, its messages and its exit statuses.

use crate::{EACH_LETTER, Folder, mentions};

#[test]
fn options_change_how_input_is_read_and_results_are_written() {
    let table: [(&str, &[&str], &[u8], &str); 10] = [
        (
            "count(/r/a)",
            &["--documents"],
            b"<r><a/></r><?xml version='1.0'?><r/>",
            "1\n0\n",
        ),
        ("count(/a)", &["--fragment"], b"<a/>text<a/>", "2\n"),
        (
            "string(/r)",
            &["--encoding", "windows-1252"],
            b"<r>\x80</r>",
            "€\n",
        ),
        (
            "count(/r/a)",
            &["--any-namespace"],
            b"<r xmlns='urn:x'><a/></r>",
            "1\n",
        ),
        (
            "count(/r/a)",
            &["--threads", "4", "--compose", "naive"],
            b"<r><a/></r>",
            "1\n",
        ),
        ("count(//a)", &["--limit", "depth=2"], b"<a><a/></a>", "2\n"),
        ("-1 + 3", &["--no-input"], b"", "2\n"),
        (
            "declare variable $v external; $v",
            &["--no-input", "--var", "v=a=b"],
            b"",
            "a=b\n",
        ),
        (
            "map { 'k': string(/r) }",
            &["--documents", "--method", "csv"],
            b"<r>1</r><r>2</r>",
            "k\n1\n2\n",
        ),
        (
            "declare option output:method 'csv'; [1, 2]",
            &["--no-input"],
            b"",
            "1,2\n",
        ),
    ];
    let folder = Folder::new();
    for (query, arguments, input, expected) in table {
        let mut run = folder.xsm(&["run", "-e", query]);
        run.args(arguments)
            .write_stdin(input)
            .assert()
            .success()
            .stdout(expected)
            .stderr("");
    }
}

#[test]
fn failures_have_their_status_and_name_their_cause() {
    let table: [(&str, &[&str], i32, &[&str]); 11] = [
        ("1 +", &["--no-input"], 2, &["XPST0003"]),
        (".", &["--no-input"], 1, &["XPDY0002"]),
        ("1", &["--no-input", "letters.xml"], 2, &["--no-input"]),
        ("1", &["--no-input", "--var", "v=1"], 2, &["$v"]),
        (".", &["--limit", "width=1"], 2, &["depth"]),
        (".", &["--max-memory", "lots"], 2, &["--max-memory"]),
        (".", &["--documents", "--fragment"], 2, &["--fragment"]),
        (
            ".",
            &["--encoding", "klingon", "letters.xml"],
            2,
            &["klingon"],
        ),
        (
            ".",
            &["--limit", "depth=1", "letters.xml"],
            1,
            &["limit", "--limit depth=", "letters.xml:1:4"],
        ),
        (
            "for $a in /r/a order by $a return $a",
            &["--memory", "constant"],
            2,
            &["constant"],
        ),
        (
            "/r/a[. > 1]",
            &["letters.xml"],
            1,
            &["FORG0001", "\"x\"", "letters.xml:1:", "<query>:1:"],
        ),
    ];
    let folder = Folder::new();
    for (query, arguments, status, parts) in table {
        folder
            .run(query, arguments)
            .code(status)
            .stderr(mentions(parts));
    }
}

#[test]
fn a_query_file_may_start_with_a_byte_order_mark() {
    let folder = Folder::new();
    let query = "\u{feff}'é',\r\n1";
    let utf16 = Vec::from_iter(query.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [query.as_bytes(), &utf16] {
        folder.write("q.xq", bytes);
        folder
            .xsm(&["run", "q.xq", "--no-input"])
            .assert()
            .success()
            .stdout("é\n1\n");
    }
    folder.write("q.xq", b"'\xe9'");
    folder
        .xsm(&["run", "q.xq"])
        .assert()
        .code(2)
        .stderr(mentions(&["q.xq", "UTF-8"]));
}

#[test]
fn a_document_that_a_query_names_is_found_beside_it() {
    let folder = Folder::new();
    folder.write("a #1 é%/q.xq", "string(doc('side.xml'))");
    folder.write("a #1 é%/side.xml", "<r>beside</r>");
    let mut run = folder.xsm(&["run", "a #1 é%/q.xq", "--no-input"]);
    run.assert().success().stdout("beside\n");
    folder
        .run("string(doc('letters.xml'))", &["--no-input"])
        .success()
        .stdout("xy\n");
}

#[test]
fn holding_too_much_is_an_error_that_says_how_to_allow_it() {
    let folder = Folder::new();
    let records = String::from_iter((0..50_000).map(|number| format!("<a>{number}</a>")));
    folder.write("many.xml", format!("<r>{records}</r>"));
    let sort = "for $a in /r/a order by $a return string($a)";
    let run = folder.run(sort, &["many.xml", "--max-memory", "100KiB"]);
    run.code(1)
        .stderr(mentions(&["limit", "--max-memory", "many.xml:1:"]));
}

#[test]
fn repairs_and_a_path_that_matches_nothing_are_reported_unless_quiet() {
    let table: [(&str, &[&str]); 2] = [
        ("<r><a>x & y</a></r>", &["warning", "in.xml", "&"]),
        (
            "<r xmlns='urn:x'><a>x</a></r>",
            &["warning", "/r/a", "urn:x", "--any-namespace"],
        ),
    ];
    let folder = Folder::new();
    for (input, parts) in table {
        folder.write("in.xml", input);
        folder
            .run(EACH_LETTER, &["--lenient", "in.xml"])
            .success()
            .stderr(mentions(parts));
        folder
            .run(EACH_LETTER, &["--lenient", "in.xml", "--quiet"])
            .success()
            .stderr("");
    }
}

#[test]
fn stats_count_bytes_and_rows() {
    let run = Folder::new().run(EACH_LETTER, &["--stats", "letters.xml", "letters.xml"]);
    run.success().stderr(mentions(&[
        "46 bytes",
        "rows:      4",
        "time:",
        "peak held:",
    ]));
}

#[test]
fn a_file_in_the_place_of_the_query_or_the_rules_is_named_for_what_it_is() {
    let folder = Folder::new();
    let declared = "\u{feff}<?xml version='1.0'?>\r\n<r/>";
    let wide = declared.encode_utf16().flat_map(u16::to_le_bytes);
    folder.write("marked.xml", declared);
    folder.write("wide.xml", Vec::from_iter(wide));
    folder.write("page.html", "\n<!DOCTYPE html><html/>");
    folder.write("packed.GZ", crate::wrappers::pack("gz", "<r/>"));
    for input in ["marked.xml", "wide.xml", "page.html", "packed.GZ"] {
        for command in ["run", "shred"] {
            folder
                .xsm(&[command, input, "-o", "out.sqlite"])
                .assert()
                .code(2)
                .stderr(mentions(&[input, "is XML", "must come first"]));
        }
    }
    folder.write("rules.toml", "version = 1");
    let mut rules = folder.xsm(&["run", "rules.toml", "letters.xml"]);
    rules.assert().code(2).stderr(mentions(&["xsm shred"]));

    folder.write("reserved.xq", "<?xml ?>");
    let mut reserved = folder.xsm(&["run", "reserved.xq", "letters.xml"]);
    reserved.assert().code(2).stderr(mentions(&["XPST0003"]));

    folder.write("query.xml", "<?xml-stylesheet a?>, count(//a)");
    let mut query = folder.xsm(&["run", "query.xml", "letters.xml"]);
    query.assert().stdout("<?xml-stylesheet a?>\n2\n");
}

#[test]
fn a_url_in_the_place_of_a_file_is_not_repeated() {
    let url = "postgresql://someone:hunter2@127.0.0.1:1/db";
    let commands: [&[&str]; 5] = [
        &["run", url, "letters.xml"],
        &["run", "-e", "/r", url],
        &["run", "-e", "/r", "--schema", url, "letters.xml"],
        &["run", "-e", "/r", "letters.xml", "-o", url],
        &["shred", url, "letters.xml", "-o", "out.sqlite"],
    ];
    for command in commands {
        let failure = Folder::new().xsm(command).assert().failure();
        let said = String::from_utf8_lossy(&failure.get_output().stderr);
        assert!(
            said.contains("a URL") && !said.contains("hunter2"),
            "{said}"
        );
    }
}

#[test]
fn each_file_in_which_the_path_matches_nothing_is_named() {
    let folder = Folder::new();
    folder.write("v8.xml", "<r xmlns='urn:v8'><a>z</a></r>");
    folder.write("other.xml", "<r><b/></r>");
    let files = ["other.xml", "letters.xml", "v8.xml", "letters.xml"];
    let run = folder.run(EACH_LETTER, &files).success();
    run.stdout("x\ny\nx\ny\n").stderr(concat!(
        "warning: other.xml: the path /r/a matches nothing: /r has <b>\n",
        "warning: v8.xml: the path /r/a matches nothing: ",
        "the top of the input has <r> in the namespace \"urn:v8\"\n",
        "  start the query with `declare default element namespace \"urn:v8\";`, ",
        "or use --any-namespace\n",
    ));
}

#[test]
fn a_query_reads_environment_variables() {
    let query = "environment-variable('SHOP'), available-environment-variables() = 'SHOP'";
    let folder = Folder::new();
    let mut run = folder.xsm(&["run", "--no-input", "-e", query]);
    run.env("SHOP", "north").assert().stdout("north\ntrue\n");
}

#[test]
fn an_entity_may_have_both_a_byte_order_mark_and_a_declaration() {
    let text = |encoding| format!("\u{feff}<?xml version='1.0' encoding='{encoding}'?>é");
    let folder = Folder::new();
    folder.write("narrow.txt", text("UTF-8"));
    let wide = Vec::from_iter(text("UTF-16").encode_utf16().flat_map(u16::to_be_bytes));
    folder.write("wide.txt", wide);
    let entities = "<!ENTITY n SYSTEM 'narrow.txt'><!ENTITY w SYSTEM 'wide.txt'>";
    folder.write("in.xml", format!("<!DOCTYPE r [{entities}]><r>&n;&w;</r>"));
    let run = folder.run("string(/r)", &["--load-dtd", "in.xml"]);
    run.success().stdout("éé\n");
}
