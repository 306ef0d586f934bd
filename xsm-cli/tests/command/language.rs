//! The rewrites that make a query stream leave its answers and its errors as they are.

use super::{Folder, mentions};

const TAGS: &str = r#"<r>
    <t k="ele" v="10" n="1"/><t k="name" v="Oak" n="2"/><t k="ele" v="32" n="3"/>
    <t k="ele" v="5" n="4"/><t k="name" v="Elm" n="5"/>
</r>"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("tags.xml", TAGS);
    folder
}

#[track_caller]
fn assert_lines(query: &str, expected: &str) {
    let run = folder().run(query, &["tags.xml", "--quiet"]);
    run.success().stdout(expected.to_owned());
}

#[test]
fn a_fold_fails_only_for_a_group_that_reads_it() {
    let groups = "for $t in /r/t group by $k := $t/@k";
    assert_lines(
        &format!("{groups} where $k = 'ele' return sum($t/@v)"),
        "47\n",
    );
    let ranked = format!("{groups} order by count($t) descending count $rank");
    assert_lines(
        &format!("{ranked} where $rank = 1 return max($t/@v)"),
        "32\n",
    );
    folder()
        .run(
            &format!("{ranked} where $rank = 2 return max($t/@v)"),
            &["tags.xml"],
        )
        .code(1)
        .stderr(mentions(&["FORG0001", "Oak"]));
}

#[test]
fn a_sum_overflows_only_for_a_group_that_reads_it() {
    let groups = "for $t in /r/t let $n := xs:integer($t/@n) * 1200000000000000000
        group by $k := $t/@k";
    let caught = "return try { sum($n) idiv 1000000000000000000 } catch err:FOAR0002 { 'over' }";
    assert_lines(&format!("{groups} {caught}"), "over\n8\n");
    assert_lines(
        &format!("{groups} order by $k descending {caught}"),
        "8\nover\n",
    );
    let guarded = format!("{groups} where $k = 'name' return sum($n) instance of xs:integer");
    assert_lines(&guarded, "true\n");
}

#[test]
fn every_kind_of_fold_fails_inside_the_try_around_it() {
    let large = "xs:decimal($t/@n) * 11000000000000000000000000000.0";
    let months = "xs:yearMonthDuration('P1M') * 1200000000000000000 * xs:integer($t/@n)";
    let cases = [
        (large, "sum", "FOAR0002"),
        (large, "avg", "FOAR0002"),
        (months, "sum", "FODT0002"),
        (months, "avg", "FODT0002"),
        (
            "if ($t/@n = 2) then 0.5 else 4000000000000000000",
            "sum",
            "FOAR0002",
        ),
        ("if ($t/@n = 3) then 'a' else 1", "min", "FORG0006"),
        ("if ($t/@n = 3) then 'a' else 1", "max", "FORG0006"),
    ];
    for (value, fold, code) in cases {
        let groups = format!("for $t in /r/t let $v := {value} group by $k := $t/@k");
        let caught = format!(
            "try {{ {fold}($v) ! (if (string()) then 'ok' else '') }} catch err:{code} {{ 'over' }}"
        );
        for (rest, expected) in [
            (format!("return {caught}"), "over\nok\n"),
            (
                format!("order by $k descending return {caught}"),
                "ok\nover\n",
            ),
            (
                format!("order by {caught} return string($k)"),
                "name\nele\n",
            ),
            (format!("where $k = 'name' return count({fold}($v))"), "1\n"),
        ] {
            let query = format!("{groups} {rest}");
            let run = folder().run(&query, &["tags.xml", "--memory", "groups"]);
            run.append_context("query", query)
                .success()
                .stdout(expected);
        }
        let unguarded = format!("{groups} where $k = 'ele' return {fold}($v)");
        let run = folder().run(&unguarded, &["tags.xml"]);
        run.code(1).stderr(mentions(&[code, "<query>:1:"]));
    }
}

#[test]
fn a_value_moved_out_of_an_empty_loop_does_not_fail() {
    assert_lines("count(for $none in /r/none return sum(/r/t/@v))", "0\n");
}

#[test]
fn a_join_on_eq_keeps_the_order_of_both_loops() {
    let query = "for $a in /r/t[@n < 3], $b in /r/t where $b/@k eq $a/@k return $a/@n || $b/@n";
    assert_lines(query, "11\n13\n14\n22\n25\n");
}

#[test]
fn windows_come_in_the_order_of_their_starts() {
    let query = "for sliding window $w in /r/t start $s when true()
        end $e at $at when $e/@k = $s/@k and not($e is $s) return string-join($w/@n)";
    assert_lines(query, "123\n2345\n34\n45\n5\n");
}

#[test]
fn the_first_of_a_sort_is_found_in_the_widest_type_of_its_keys() {
    let key = "switch ($i) case 1 return xs:float(5) case 10 return 0.9999999999 \
               case 100 return 7e0 default return 1";
    assert_lines(
        &format!("(for $i in 1 to 100 order by {key} return $i)[1]"),
        "10\n",
    );
}

#[test]
fn a_count_numbers_what_a_sort_or_a_grouping_gives() {
    let groups = "for $i in (3, 1, 3, 2) group by $k := $i";
    for (clauses, expected) in [
        ("count $c", "1:3:2 2:1:1 3:2:1"),
        (
            "let $c := 9 count $c order by $c descending",
            "3:2:1 2:1:1 1:3:2",
        ),
        ("order by $k count $b count $c where $b > 1", "2:2:1 3:3:2"),
        ("order by $k where $k > 1 count $c", "1:2:1 2:3:2"),
    ] {
        let row = "$c || ':' || $k || ':' || count($i)";
        assert_lines(
            &format!("string-join({groups} {clauses} return {row}, ' ')"),
            &format!("{expected}\n"),
        );
    }
}

#[test]
fn try_does_not_catch_the_error_of_a_global() {
    let query = "declare variable $n external; declare variable $v := 1 idiv $n; try { $v } catch * { 'caught' }";
    folder()
        .run(query, &["--no-input", "--var", "n=0"])
        .code(1)
        .stderr(mentions(&["FOAR0001"]));
}

#[test]
fn a_failed_dynamic_call_names_its_own_line() {
    let query = "let $f := (abs#1, concat#2, ceiling#1), $n := count(/r)\nreturn ($f[$n](1),\n$f[$n + 1](1))";
    folder()
        .run(query, &["tags.xml"])
        .code(1)
        .stderr(mentions(&["XPTY0004", "<query>:3:"]));
}

#[test]
fn a_typed_map_is_checked_as_it_grows_and_is_not_read_whole() {
    let fold = |last: &str| {
        format!(
        "fold-left(1 to 30000, map {{}}, function($m as map(xs:integer, xs:integer), $n) as map(xs:integer, xs:integer) {{
            map:put($m, $n, if ($n = 29999) then {last} else $n) }}) => map:size()"
    )
    };
    folder()
        .run(&fold("0"), &["--no-input"])
        .success()
        .stdout("30000\n");
    folder()
        .run(&fold("'x'"), &["--no-input"])
        .code(1)
        .stderr(mentions(&["XPTY0004"]));
    assert_lines(
        "map:put(map:merge((1 to 20) ! map { .: if (. = 3) then 'x' else . }), 3, 0) instance of map(xs:integer, xs:integer)",
        "true\n",
    );
}

#[test]
fn updating_functions_are_refused_as_not_built() {
    for query in [
        "declare updating function local:f() { () }; 1",
        "declare %updating function local:f() { () }; 1",
        "put(<a/>, 'a.xml')",
    ] {
        folder()
            .run(query, &["--no-input"])
            .code(2)
            .stderr(mentions(&["XSM0001"]));
    }
}

#[test]
fn a_language_has_its_own_order() {
    let sorted = |language| {
        format!(
            "sort(('z', '\u{e4}', 'B', 'a'), 'http://www.w3.org/2013/collation/UCA?lang={language}') => string-join()"
        )
    };
    assert_lines(&sorted("de"), "a\u{e4}Bz\n");
    assert_lines(&sorted("sv"), "aBz\u{e4}\n");
}
