//! Types, NULL and repeats.

use crate::{Place, fails, table_of};

/// The JSON of the column `v` for a record with this content.
fn value(column: &str, content: &str) -> String {
    let place = Place::folder("jsonl");
    let rules = table_of(&format!("columns = [{{ name = 'v', {column} }}]"));
    let input =
        format!("<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><a>{content}</a></r>");
    place.load(&rules, input, &[]).unwrap();
    let line = place.read("out/t.jsonl");
    let value = line.strip_prefix(r#"{"il_id":1,"v":"#).unwrap();
    value.strip_suffix("}\n").unwrap().to_owned()
}

#[test]
fn values_keep_all_that_they_say() {
    let long = "123456789012345678901234567890.1000000000000000000000001";
    for (kind, text, expected) in [
        ("text", " 007 ", "\" 007 \""),
        ("text", "", "\"\""),
        ("text", "a<![CDATA[<]]><!-- b -->&amp;<i>c</i>", "\"a<&c\""),
        ("integer", " +9007199254740993\n", "9007199254740993"),
        ("integer", "", "null"),
        ("decimal", "019.90", "19.90"),
        ("decimal", "-.5", "-0.5"),
        ("decimal", long, long),
        ("decimal(4, 2)", "-019.500", "-19.500"),
        ("decimal(2,2)", "0.25", "0.25"),
        ("decimal(3)", "999", "999"),
        ("double", "2.5e-1", "0.25"),
        ("boolean", "1", "true"),
        ("date", "2024-02-29", "\"2024-02-29\""),
        (
            "timestamp",
            "1969-12-31 23:59:59.25-05:00",
            "\"1969-12-31T23:59:59.25-05:00\"",
        ),
    ] {
        let column = format!("path = 'b', type = '{kind}'");
        assert_eq!(value(&column, &format!("<b>{text}</b>")), expected);
        assert_eq!(value(&column, "<b i:nil='true'/>"), "null");
    }
    assert_eq!(value("path = 'b'", ""), "null");
    assert_eq!(
        value("expr = 'sum(b)', type = 'integer'", "<b>2000000</b>"),
        "2000000"
    );
    assert_eq!(value("expr = 'b'", ""), "null");
    assert_eq!(value("expr = 'b'", "<b/>"), "\"\"");
}

#[test]
fn a_value_that_does_not_fit_is_named_with_its_place() {
    for (kind, text) in [
        ("integer", "1.5"),
        ("integer", "9223372036854775808"),
        ("decimal", "1,50"),
        ("decimal(4,2)", "19.995"),
        ("decimal(4,2)", "100"),
        ("double", "1e999"),
        ("boolean", "maybe"),
        ("date", "01/02/2024"),
        ("date", "2023-02-29"),
        ("date", "2024-01-02+01:00"),
        ("timestamp", "2024-01-02T03:04:05.1234567"),
    ] {
        let rules = table_of(&format!("columns = [{{ path = 'b', type = '{kind}' }}]"));
        let input = format!("<r><a>\n<b>{text}</b></a></r>");
        fails(&rules, &input, &[], 1, &[text, "column \"b\"", "input:2:1"]);
    }
    let rules = table_of("columns = [{ name = 'v', expr = 'b + 1' }]");
    fails(
        &rules,
        "<r>\n<a><b>one</b></a></r>",
        &[],
        1,
        &["FORG0001", "one", "column \"v\"", "input:2:1"],
    );
}

#[test]
fn a_repeat_is_an_error_unless_the_column_says_otherwise() {
    let content = "<b>1<b>2</b></b><b>3</b>";
    for (from, first, list) in [
        ("path = 'b'", "\"12\"", r#"["12","2","3"]"#),
        ("path = './b'", "\"12\"", r#"["12","3"]"#),
        ("expr = './/b'", "\"12\"", r#"["12","2","3"]"#),
    ] {
        assert_eq!(value(&format!("{from}, repeat = 'first'"), content), first);
        assert_eq!(value(&format!("{from}, repeat = 'list'"), content), list);
        let rules = table_of(&format!("columns = [{{ name = 'v', {from} }}]"));
        fails(
            &rules,
            "<r><a><b>1</b><b>1</b></a></r>",
            &[],
            1,
            &["twice", "repeat"],
        );
    }
}

#[test]
fn computed_integers_and_decimals_are_exact() {
    let content = "<p>19.90</p><q>3</q><l>0.1</l><l>0.2</l><big>9007199254740993</big><e>12E3</e>";
    for (expr, kind, expected) in [
        ("p * q", "decimal", "59.7"),
        ("-p", "decimal", "-19.9"),
        ("sum(l)", "decimal", "0.3"),
        ("avg(l) + max(l) - min(l)", "decimal", "0.25"),
        ("round(p, 1)", "decimal", "19.9"),
        ("sum(for $l in l return $l * q)", "decimal", "0.9"),
        ("p * none", "decimal", "null"),
        ("big + 0", "integer", "9007199254740993"),
        ("e * 1000", "integer", "12000000"),
        ("p * q", "double", "59.699999999999996"),
    ] {
        let column = format!("expr = '{expr}', type = '{kind}'");
        assert_eq!(value(&column, content), expected, "{expr}");
    }
    for (expr, word) in [
        ("number(p) * 3", "xs:decimal(price)"),
        ("number(big)", "xs:decimal(price)"),
        ("string(e)", "12E3"),
    ] {
        let columns = format!("columns = [{{ name = 'v', expr = '{expr}', type = 'decimal' }}]");
        fails(
            &table_of(&columns),
            &format!("<r><a>{content}</a></r>"),
            &[],
            1,
            &[word],
        );
    }
}

#[test]
fn nil_is_null_through_an_expression() {
    assert_eq!(value("expr = 'b'", "<b i:nil='true'/>"), "null");
    assert_eq!(value("expr = 'b'", "<b i:nil='true'>x</b>"), "\"x\"");
    assert_eq!(value("expr = 'b'", "<b i:nil='false'/>"), "\"\"");
}

#[test]
fn expressions_hold_no_more_than_their_record() {
    let rules = table_of(
        "columns = [{ name = 'b', expr = 'b' }, { name = 'up', expr = '../@n' },
        { name = 'sum', expr = 'sum(b) * ../@n', type = 'decimal' }]",
    );
    let record = format!("<a><b>1.5</b><c>{}</c></a>", "x".repeat(2000));
    let input = format!("<r n='2'>{}</r>", record.repeat(2000));
    let (table, _) = crate::csv(&rules, &input, &["--max-memory", "1000000"]);
    assert!(table.ends_with("\n2000,1.5,2,3\n"));
}

#[test]
fn the_memory_limit_holds_inside_an_expression() {
    // Its result is small, so only a check while it is computed can tell.
    let expr = "count(distinct-values(reverse((1 to xs:integer(@n)) ! string())))";
    let rules = crate::table_of(&format!("columns = [{{ name = 'v', expr = \"{expr}\" }}]"));
    let (limit, words) = (["--max-memory", "1MiB"], ["the load holds", "--max-memory"]);
    crate::fails(&rules, "<r><a n='400000'/></r>", &limit, 1, &words);
    let (table, _) = crate::csv(&rules, "<r><a n='4'/></r>", &limit);
    assert!(table.contains(",4,"), "{table}");
}
