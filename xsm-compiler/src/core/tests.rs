use super::{LowerOptions, Query, lower, simplify};
use crate::{QueryError, syntax};

fn compiled(text: &str) -> Result<Query, QueryError> {
    let mut query = lower(&syntax::parse(text)?, &LowerOptions::default())?;
    simplify(&mut query);
    Ok(query)
}

/// Checks that the simplified query has each of `wanted`, and none of `unwanted`.
#[track_caller]
fn assert_shape(text: &str, wanted: &[&str], unwanted: &[&str]) {
    let core = compiled(text).unwrap().to_string();
    assert!(wanted.iter().all(|part| core.contains(part)), "{core}");
    assert!(!unwanted.iter().any(|part| core.contains(part)), "{core}");
}

#[test]
fn static_errors_have_their_codes() {
    for (text, code) in [
        ("$x", "XPST0008"),
        ("p:a", "XPST0081"),
        ("substring(1)", "XPST0017"),
        ("1 cast as xs:NOTATION", "XPST0080"),
        ("1 instance of xs:nothing", "XPST0051"),
        ("<a b='1' b='2'/>", "XQST0040"),
        ("<a xmlns:p='{1}'/>", "XQST0022"),
        ("for $x at $x in 1 return 1", "XQST0089"),
        (
            "let $k := 1 return for $x in 1 group by $k return 1",
            "XQST0094",
        ),
        (
            "declare variable $a := 1; declare variable $a := 2; 1",
            "XQST0049",
        ),
        (
            "declare variable $a := $b; declare variable $b := $a; 1",
            "XQDY0054",
        ),
        ("declare function f() { 1 }; 1", "XQST0045"),
        ("declare option output:indent 'perhaps'; 1", "SEPM0016"),
        (
            "declare default decimal-format zero-digit = '1'; 1",
            "XQST0097",
        ),
        ("matches(., '(')", "FORX0002"),
        ("format-number(1, '#.#.#')", "FODF1310"),
        ("format-date('today', '[Y]')", "XPTY0004"),
        ("count#2", "XPST0017"),
        ("load-xquery-module('urn:m')", "XSM0001"),
        ("%private function() { 1 }", "XQST0125"),
        ("import module 'urn:m'; 1", "XQST0059"),
    ] {
        assert_eq!(
            compiled(text).err().map(|error| error.code).as_deref(),
            Some(code),
            "{text}"
        );
    }
    assert!(compiled("try { matches(., '(') } catch * { 0 }").is_ok());
}

#[test]
fn a_near_miss_gets_a_suggestion() {
    for (text, meant) in [
        ("cuont(1)", "count"),
        ("let $name := 1 return $nme", "$name"),
        ("1 cast as integer", "xs:integer"),
        ("declare function local:f() { 1 }; f()", "local:f"),
    ] {
        assert_eq!(
            compiled(text).unwrap_err().help,
            Some(format!("did you mean `{meant}`?"))
        );
    }
}

#[test]
fn first_and_last_are_folds() {
    assert_shape("/a/b[1]", &["First("], &[" at "]);
    assert_shape("/a/b[position() = last()]", &["Last("], &["Count("]);
    assert_shape("/a/b/preceding::*[1]", &["Last("], &["reverse"]);
}

#[test]
fn comparisons_are_typed_searches() {
    assert_shape(
        "/a/b[c >= 5]",
        &["Exists(for", "op:double-ge(op:parse-double("],
        &["general"],
    );
    assert_shape(
        "/a/b[@k = ('x', 'y')]",
        &["op:string-eq("],
        &["general", "Exists(for"],
    );
    assert_shape("/a/b[position() < 3]", &["op:integer-lt("], &["general"]);
}

#[test]
fn paths_in_lets_and_functions_are_inlined() {
    let text =
        "declare variable $all := /a/b; declare function local:c($b) { $b/c }; local:c($all)";
    assert_shape(
        text,
        &["$document.0/child::a/child::b/child::c"],
        &["let", "function", "global"],
    );
}

#[test]
fn a_recursive_function_is_passed_what_it_needs_of_the_input() {
    let text = "declare variable $n := count(/a); declare variable $step := current-date();
        declare function local:f($i) { if ($i > $n) then $step else local:f($i + 1) }; local:f(0)";
    let query = compiled(text).unwrap();
    assert_eq!(
        (query.globals.len(), query.functions[0].parameters.len()),
        (1, 2)
    );
    assert!(
        query.functions[0]
            .body
            .free_variables()
            .iter()
            .eq(&query.functions[0].parameters)
    );
}

#[test]
fn patterns_are_prepared_once() {
    assert_shape(
        "/a/b[matches(c, 'x+')]",
        &["constant := op:regex(", "global#0)"],
        &[],
    );
}

#[test]
fn a_group_holds_folds_and_not_members() {
    let groups = "for $b in /a/b group by $k := $b/@k";
    assert_shape(
        &format!("{groups} return (count($b), sum($b/c))"),
        &["Group<1, Count, Sum>"],
        &[],
    );
    let top = format!("{groups} order by count($b) count $rank where $rank <= 3 return max($b/c)");
    assert_shape(&top, &["Guarded(Max)>", "op:unless-caught("], &["Items"]);
}

#[test]
fn a_correlated_equality_is_a_hash_join() {
    for text in [
        "for $p in /s/p, $t in /s/t where $t/@p = $p/@id return string($t/@v)",
        "for $p in /s/p return /s/t[@p eq $p/@id]",
        "for $p in /s/p return doc('t.xml')//t[p = $p/@id]",
    ] {
        assert_shape(text, &["Index(", "op:probe("], &["general", "value-eq"]);
    }
}

#[test]
fn long_chains_stay_in_proportion() {
    const LENGTH: usize = 1500;
    for (start, link, end) in [
        ("for $x in /a return $x", " + 1", ""),
        ("/a", "[b = 1]", ""),
        ("/a", " ! b", ""),
        ("let $x := /a", " let $x := $x[$x]", " return $x"),
        (
            "for $x in /a",
            " for $x allowing empty in $x/b",
            " return $x",
        ),
    ] {
        let query = compiled(&format!("{start}{}{end}", link.repeat(LENGTH))).unwrap();
        assert!(query.body.is_within_size(50 * LENGTH), "{link}");
    }
}

#[test]
fn a_raised_nesting_limit_has_a_ceiling() {
    for link in ["/a", " + 1", "[b]"] {
        let module =
            syntax::parse_with_limit(&format!("/a{}", link.repeat(20_000)), usize::MAX).unwrap();
        assert_eq!(
            lower(&module, &LowerOptions::default()).unwrap_err().code,
            "XPDY0130"
        );
    }
}

#[test]
fn inlining_does_not_explode() {
    let twice = |n: usize| {
        format!(
            "declare function local:f{}() {{ local:f{n}(), local:f{n}() }};",
            n + 1
        )
    };
    let functions: String = (0..200).map(twice).collect();
    let query = compiled(&format!(
        "declare function local:f0() {{ 1 }}; {functions} local:f200()"
    ))
    .unwrap();
    assert!(query.roots().flat_map(super::Expr::descendants).count() < 20_000);
}

#[test]
fn no_file_is_read_unless_modules_are_allowed() {
    let module = syntax::parse("import module 'urn:a' at 'Cargo.toml'; 1").unwrap();
    let error = lower(&module, &LowerOptions::default()).unwrap_err();
    assert!(error.message.contains("may not read files"), "{error}");
}
