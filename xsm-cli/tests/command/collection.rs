//! `collection()`, and where a node is in its input.

use predicates::str::contains;

use crate::{Folder, mentions};

fn shops() -> Folder {
    let folder = Folder::new();
    folder.write(
        "in/1.xml",
        r#"<s n="A"><o c="x">1</o><g><o c="y">2</o></g></s><!--end-->"#,
    );
    folder.write("in/2.xml", r#"<s n="B"><o c="x">4</o><o c="z">8</o></s>"#);
    folder.write(
        "in/3.xml",
        r#"<people><p id="x">Xena</p><p id="z">Zoe</p></people>"#,
    );
    folder
}

#[test]
fn a_collection_is_the_sequence_of_its_documents() {
    let folder = shops();
    let documents = "(doc('in/1.xml'), doc('in/2.xml'), doc('in/3.xml'))";
    for query in [
        "count(DOCS), sum(DOCS//o), DOCS[2], DOCS[last()]/*/name()",
        "DOCS/s/o[1], (DOCS/s/o)[1], DOCS//o[last()], (DOCS//o)[last()]",
        "for $d at $n in DOCS return ($n, document-uri($d), count($d//node()))",
        "DOCS//o ! (document-uri(root()), base-uri(), ../@n/string(), count(ancestor::node()))",
        "DOCS/s/o[/s/@n = 'B'], DOCS/.., DOCS//o/following::o, DOCS/s ! path()",
        "for $o in DOCS//o, $p in DOCS/people/p where $o/@c = $p/@id return $p || $o",
        "for $o in DOCS//o group by $c := string($o/@c) order by $c return sum($o)",
        "let $all := DOCS return ($all[1] is $all[2], $all[1] << $all[2], count($all//o/root()))",
        "for $o in DOCS//o order by -$o return document-uri(root($o))",
        "declare function local:f($n) { if ($n = 0) then DOCS/s/root() else local:f($n - 1) };
         local:f(2) ! (document-uri(.), count(..))",
        "<all>{ DOCS }</all>",
        "declare function local:f($n) { <e>{ $n/* ! local:f(.) }</e> }; DOCS ! local:f(.)",
        "for $d in DOCS return copy $c := $d modify delete node $c//o[. > 2] return $c",
    ] {
        let held = folder
            .run(&query.replace("DOCS", documents), &["--no-input"])
            .success();
        for compose in ["smart", "none"] {
            let streamed = folder.run(
                &query.replace("DOCS", "collection()"),
                &["in", "--compose", compose],
            );
            let expected = String::from_utf8(held.get_output().stdout.clone()).unwrap();
            streamed
                .append_context("query", query)
                .success()
                .stdout(expected);
        }
    }
}

#[test]
fn a_collection_has_the_memory_class_of_one_file() {
    let folder = Folder::new();
    for query in [
        "count(START/s/o)",
        "START/s/o[@c = 'x']",
        "START/s/reverse(o)",
        "for $o in START//o group by $c := string($o/@c) return sum($o)",
        "for $o in START/s/o, $p in START/s/p where $o/@c = $p/@id return string($p)",
    ] {
        let class = |start| {
            let mut explain = folder.xsm(&[
                "explain",
                "--format",
                "json",
                "-e",
                &query.replace("START", start),
            ]);
            let report = explain.output().unwrap().stdout;
            serde_json::from_slice::<serde_json::Value>(&report).unwrap()["memory"].clone()
        };
        assert_eq!(class("collection()"), class(""), "{query}");
    }
}

#[test]
fn a_collection_has_no_context_item_and_names_the_file_of_an_error() {
    let folder = shops();
    let both = folder.run("count(/s), count(collection())", &["in"]);
    both.code(2).stderr(contains("XPDY0002"));
    folder.write("in/0.xml", "<s>\n<o>many</o></s>");
    let sum = folder.run("sum(collection()//o)", &["in"]);
    sum.code(1).stderr(mentions(&["FORG0001", "in/0.xml:2:"]));
    let mut joined = folder.xsm(&["run", "--documents", "-e", "count(collection()/*/root())"]);
    joined.write_stdin("<a/><b/><a/>").assert().stdout("3\n");
}

#[test]
fn an_element_knows_its_line_and_its_offset_in_the_bytes() {
    let folder = Folder::new();
    let text = format!(
        "\u{FEFF}<r>\r\n<a>é</a>\r\n<!-- <a> -->{}\r\n <a><b/></a></r>",
        "ü".repeat(70_000)
    );
    let last = text.rfind("<a>").unwrap();
    folder.write("8.xml", &text);
    folder.write(
        "16.xml",
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes)),
    );
    let wide = 2 * text[..last].encode_utf16().count();
    for query in [
        "/r/a ! (xsm:line(.) || ':' || xsm:offset(.))",
        "reverse(reverse(/r/a)) ! (xsm:line(.) || ':' || xsm:offset(.))",
    ] {
        folder
            .run(query, &["8.xml"])
            .stdout(format!("2:8\n4:{last}\n"));
        folder
            .run(query, &["16.xml"])
            .stdout(format!("2:12\n4:{wide}\n"));
    }
    let above = "//b ! ancestor::* ! xsm:line(.), count(xsm:line(<made/>))";
    folder.run(above, &["8.xml"]).stdout("1\n4\n0\n");
}

#[test]
fn a_control_character_of_xml_1_1_is_written_as_anything_but_xml() {
    let folder = Folder::new();
    folder.write(
        "in.xml",
        "<?xml version='1.1'?><r><a b='&#1;'/><c>&#x1b;[0m</c></r>",
    );
    folder
        .run("string(/r/c), [string(/r/a/@b)]", &["in.xml"])
        .stdout("\x1b[0m\n[\"\\u0001\"]\n");
    for query in [
        "/r/a",
        "/r/c",
        "<n>{ string(/r/c) }</n>",
        "reverse(/r/*)",
        "serialize(/r)",
    ] {
        for options in [&["in.xml"][..], &["in.xml", "--method", "xml", "--indent"]] {
            folder
                .run(query, options)
                .code(1)
                .stderr(mentions(&["SERE0006", "XML 1.1"]));
        }
    }
    folder
        .run("replace(/r/c, '\\p{Cc}', ' ') ! <n>{ . }</n>", &["in.xml"])
        .stdout("<n> [0m</n>\n");
}
