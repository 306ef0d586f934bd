//! Values that no column takes: the warning, `--strict` and `ignore`.

use crate::{Place, csv, fails, table_of};

/// The paths that a warning lists.
pub fn listed(warnings: &str) -> Vec<&str> {
    let lines = warnings.lines().filter_map(|line| line.strip_prefix("  "));
    let paths = lines.filter(|line| line.starts_with('/'));
    paths.filter_map(|line| line.split(',').next()).collect()
}

/// Also checks that `--strict` agrees, and that to ignore these paths is enough.
#[track_caller]
fn assert_loses(rules: &str, input: &str, expected: &[&str]) {
    let (table, warnings) = csv(rules, input, &[]);
    assert_eq!(listed(&warnings), expected, "{rules}\n{warnings}");
    if let [first, ..] = expected {
        fails(rules, input, &["--strict"], 1, &[first, "input:"]);
    }
    let meant = format!("ignore = {expected:?}\n{rules}");
    assert_eq!(csv(&meant, input, &["--strict"]), (table, String::new()));
}

#[test]
fn new_elements_attributes_and_text_are_told_of() {
    let rules = table_of("columns = [{ path = './b' }, { path = './c/d' }, { path = './e/@n' }]");
    for (content, expected) in [
        (
            "<a n='1'> <b>x<i>y</i></b> <c><d/></c> <e n='2'/> <!-- z --></a>",
            &[][..],
        ),
        (
            "<a/><a><refund><sum>5</sum></refund></a><a><refund/></a>",
            &["/r/a/refund"],
        ),
        ("<a><cancelled/></a>", &["/r/a/cancelled"]),
        ("<a/><refund n='1'/>", &["/r/refund"]),
        (
            "<a><b n='1'>x<i m='2'/></b></a>",
            &["/r/a/b/@n", "/r/a/b/i/@m"],
        ),
        (
            "<a>x<c><![CDATA[y]]></c><e>z</e></a>",
            &["/r/a/text()", "/r/a/c/text()", "/r/a/e/text()"],
        ),
        (
            "<a><b xmlns='urn:new'>1</b><e xml:lang='en'/></a>",
            &["/r/a/*:b", "/r/a/e/@xml:lang"],
        ),
        (
            "<a><x i:nil='true'/><y i:nil='true'>1</y><b i:type='t'/></a>",
            &["/r/a/y", "/r/a/b/@*:type"],
        ),
    ] {
        let input = format!(
            "<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance' i:schemaLocation='a b'>{content}</r>"
        );
        assert_loses(&rules, &input, expected);
    }
    assert_loses(&rules, "<r made='today'><a/></r>", &["/r/@made"]);
    let warnings = csv(&rules, "<r><a/>\n<a><x>1</x></a></r>", &[]).1;
    assert!(
        warnings.contains("/r/a/x, first at input:2:4"),
        "{warnings}"
    );
}

#[test]
fn automatic_columns_take_mixed_text_wherever_it_stands() {
    let long = "<i>k</i>".repeat(30_000);
    for (content, expected) in [
        ("<t><i>k</i>-trees</t>", &[][..]),
        (&format!("<t>{long}!</t>"), &[]),
        ("<d><x>1</x></d>and text", &[]),
        (&format!("<t>{long}</t>"), &["/r/a/t/i/text()"]),
        (
            "<t><i>k</i>!</t></a><a><t><i>k</i></t>",
            &["/r/a/t/i/text()"],
        ),
        (
            "<t>On <i n='1'>k</i></t><p cur='EUR'>3</p>",
            &["/r/a/t/i/@n", "/r/a/p/@cur"],
        ),
    ] {
        assert_loses(&table_of(""), &format!("<r><a>{content}</a></r>"), expected);
    }
}

#[test]
fn paths_at_any_depth_and_nested_records_are_followed() {
    let rules = "[[table]]\nname = 't'\nparent = 't'\npath = 'a'\ncolumns = [{ path = 'b' }]";
    let input = "<r><a><s><b>1<a>lost<b>2</b></a></b><e/></s></a><b>3</b></r>";
    assert_loses(
        rules,
        input,
        &["/r/a/s/b/a/text()", "/r/a/s/e", "/r/b/text()"],
    );
}

#[test]
fn an_empty_element_is_told_of_though_a_path_searches_through_it() {
    let input = "<r><a><s><b>1</b></s><cancelled/><held> </held></a></r>";
    for columns in ["{ path = 'b' }", "{ name = 'b', expr = './/b' }"] {
        let rules = table_of(&format!("columns = [{columns}]"));
        assert_loses(&rules, input, &["/r/a/cancelled", "/r/a/held"]);
    }
    let rules = table_of("ignore = ['@n']\ncolumns = [{ path = './b' }]");
    assert_loses(&rules, "<r><a><cancelled/></a></r>", &["/r/a/cancelled"]);
    // A wrapper that may be empty is named, and what it holds is still watched.
    let rules = table_of("ignore = ['s/text()']\ncolumns = [{ path = 'b' }]");
    assert_loses(&rules, "<r><a><s/><s><x/></s></a></r>", &["/r/a/s/x"]);
}

#[test]
fn what_an_expression_reads_is_taken() {
    let input = "<r n='1'><h>2</h><a><b k='x'>3</b><c><d>4</d></c><f/></a></r>";
    let (n, h, b, c, f) = ("/r/@n", "/r/h", "/r/a/b", "/r/a/c", "/r/a/f");
    for (expr, expected) in [
        (
            "b[@k = \"x\"] * ../@n + sum(c/d) + ../h + count(f)",
            &[][..],
        ),
        (
            "count(b), exists(f), name(c)",
            &[n, h, "/r/a/b/@k", "/r/a/b/text()", "/r/a/c/d"],
        ),
        ("string(.), ancestor::r/@n", &[h, "/r/a/b/@k"]),
        (
            "for $x in (b | c)[last()] return $x/@*",
            &[n, h, "/r/a/b/text()", "/r/a/c/d", f],
        ),
        ("serialize(.), preceding-sibling::h/text()", &[n]),
        ("/r/h", &[n, b, c, f]),
    ] {
        let columns = format!("columns = [{{ name = 'v', expr = '{expr}', repeat = 'list' }}]");
        assert_loses(&table_of(&columns), input, expected);
    }
}

#[test]
fn ignore_has_the_forms_of_a_path() {
    let input = "<r xmlns:p='urn:p'><a><b n='1'>2</b><p:x><y>3</y></p:x></a></r>";
    let rules = |top, own| {
        let table = table_of(&format!("columns = [{{ path = './b' }}]\nignore = [{own}]"));
        format!("ignore = [{top}]\n[namespaces]\nq = 'urn:p'\n{table}")
    };
    for (top, own) in [
        ("'@n', 'q:x'", ""),
        ("'b/@*', '/r/a/q:*'", ""),
        ("'/r'", ""),
        ("", "'./b/@n', 'y', '/r/a/*:x/text()'"),
    ] {
        let loaded = csv(&rules(top, own), input, &["--strict"]);
        assert_eq!(loaded, ("il_id,b\n1,2\n".to_owned(), String::new()));
    }
    assert_loses(
        &table_of("columns = []\nignore = ['./b/text()']"),
        input,
        &["/r/a/b/@n", "/r/a/*:x"],
    );
    fails(
        &rules("'./b'", ""),
        input,
        &[],
        2,
        &["[[table]]", "rules.toml:1:"],
    );
    fails(
        &rules("", "'b[1]'"),
        input,
        &[],
        2,
        &["not a name", "rules.toml:8:"],
    );
}

#[test]
fn strict_sets_aside_only_the_record_or_message_with_the_loss() {
    let rules = table_of("columns = [{ path = './b', type = 'integer' }]");
    let records = [
        "<b>1</b>",
        "<b>2</b><x>!</x>",
        "<b>bad</b><y>!</y>",
        "<b>4</b><x>!</x>",
        "<b>5</b>",
    ];
    let file = format!("<r><a>{}</a></r>", records.join("</a><a>"));
    let queue = format!("m\n<r><a>{}</a></r>", records.join("</a></r>\n<r><a>"));
    for (input, options, first) in [
        (file, &["--rejects"][..], "at input:1:"),
        (
            queue,
            &["--rejects", "--messages", "m"],
            "in the message at input:3",
        ),
    ] {
        let (table, warnings) = csv(&rules, &input, options);
        assert_eq!(table, "il_id,b\n1,1\n2,2\n3,4\n4,5\n");
        // What was set aside is not lost.
        assert_eq!(listed(&warnings), ["/r/a/x"]);
        assert!(warnings.contains(first), "{warnings}");

        let place = Place::folder("csv");
        let warnings = place.load(&rules, &input, &[options, &["--strict"]].concat());
        assert_eq!(listed(&warnings.unwrap()), [""; 0]);
        assert_eq!(place.read("out/t.csv"), "il_id,b\n1,1\n2,5\n");
        assert_eq!(
            place
                .read("out/rejects.csv")
                .matches("no column takes /r/a/x")
                .count(),
            2
        );
    }
    for input in ["<r><x>!</x><a/></r>", "<r><a/><x>!</x></r>"] {
        fails(&rules, input, &["--strict", "--rejects"], 1, &["/r/x"]);
    }
}

#[test]
fn losses_are_found_across_windows_and_among_countless_paths() {
    let skipped = format!("<big>{}</big>", "<x><big>1</big></x>".repeat(20_000));
    let names = String::from_iter((0..30_000).map(|it| format!("<n{it}>1</n{it}>")));
    let input = format!("<r><a>{skipped}<b>{names}<z n='1'/></b><late>1</late></a></r>");
    let rules = table_of("columns = [{ path = './b' }]");
    assert_loses(&rules, &input, &["/r/a/big", "/r/a/b/z/@n", "/r/a/late"]);
    let warnings = csv(&rules, &format!("<r><a>{names}</a></r>"), &[]).1;
    assert_eq!(listed(&warnings).len(), 50);
    assert!(warnings.contains("and more"), "{warnings}");
}

#[test]
fn content_under_a_wildcard_is_told_of() {
    let place = Place::folder("csv");
    place.write(
        "s.xsd",
        "<schema xmlns='http://www.w3.org/2001/XMLSchema'><element name='t'><complexType><sequence>
         <element name='b' type='string'/><any processContents='lax'/></sequence></complexType>
         </element></schema>",
    );
    let rules = place.xsm(&["infer", "s.xsd"]).output().unwrap().stdout;
    let input = "<t><b>1</b><gift xmlns='urn:more'><to>me</to></gift></t>";
    assert_loses(&String::from_utf8(rules).unwrap(), input, &["/t/*:gift"]);
}
