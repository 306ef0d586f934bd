//! Function items, tail calls and collations.

use super::{Folder, mentions};

const CASELESS: &str =
    "'http://www.w3.org/2005/xpath-functions/collation/html-ascii-case-insensitive'";

/// Each query gives these results, with blanks between them, or the error with this code.
#[track_caller]
fn assert_results(prolog: &str, cases: &[(&str, &str)]) {
    let folder = Folder::new();
    for (body, expected) in cases {
        let query = format!(
            "{prolog} try {{ string-join(({body}), ' ') }} catch * {{ local-name-from-QName($err:code) }}"
        );
        folder
            .run(&query, &["letters.xml", "--quiet"])
            .success()
            .stdout(format!("{expected}\n"));
    }
}

#[test]
fn of_two_failing_arguments_the_first_gives_the_error() {
    let query = "for $v in (map {}, 'a') return substring(string($v), 1 idiv count(/r/none), 1)";
    assert_results("", &[(query, "FOTY0014")]);
}

#[test]
fn items_capture_convert_and_have_types() {
    let prolog = "declare variable $first := string(/r/a[1]);
        declare variable $table := map { 'down': local:down#1 };
        declare function local:down($n) { if ($n = 0) then 'end' else $table?down($n - 1) };
        declare function local:twice($f as function(xs:double) as xs:double) { function($x) { $f($f($x)) } };";
    assert_results(
        prolog,
        &[
            (
                "for $f in /r/a ! (let $a := . return function($b) { $a || $b || $first }) return $f('-')",
                "x-x y-x",
            ),
            (
                "(/r/a ! name#0) ! .(), (/r/a ! position#0) ! .()",
                "a a 1 2",
            ),
            ("(abs#1, floor#1) ! local:twice(.)(-1.5)", "1.5 -2"),
            ("(string#1, abs#1) ! local:twice(.)(1)", "XPTY0004"),
            (
                "(substring#3, replace#3)[1]('abc', ?, 1)(2), apply(concat#40, array { 1 to 40 }) ! string-length()",
                "b 71",
            ),
            (
                "/r/a ! function-lookup(QName('http://www.w3.org/2005/xpath-functions', name() || 'bs'), 1)(-2)",
                "2 2",
            ),
            (
                "name#1 instance of function(element()) as item(), name#1 instance of function(item()) as item()",
                "true false",
            ),
            ("local:down(3)", "end"),
            ("(true#0, false#0) ! .(1)", "XPTY0004"),
            (
                "parse-json('\"a\\u0000\"', map { 'fallback': string-length#1 ! function($it) { '[' || $it || ']' } })",
                "a[\\u0000]",
            ),
        ],
    );
}

#[test]
fn tail_calls_go_past_the_limit_on_nesting_in_linear_time() {
    let prolog = "declare function local:sum($s as xs:integer*, $sum as xs:integer) as xs:integer {
            if (empty($s)) then $sum else local:sum(tail($s), $sum + head($s)) };
        declare function local:gather($n, $all as xs:integer*) as xs:integer* {
            if ($n = 0) then $all else local:gather($n - 1, ($all, $n)) };
        declare function local:down($n) as xs:integer* { if ($n = 0) then () else ($n, local:down($n - 1)) };
        declare function local:even($n) as xs:boolean { $n = 0 or local:odd($n - 1, 'unused') };
        declare function local:odd($n, $other) as xs:boolean { $n != 0 and local:even($n - 1) };
        declare function local:swap($a, $b, $n) { if ($n = 0) then ($a, $b) else local:swap($b, $a, $n - 1) };
        declare function local:wide($n) as xs:double { if ($n = 0) then 1 else local:narrow($n - 1) };
        declare function local:narrow($n) as xs:decimal { if ($n = 0) then 1 else local:wide($n - 1) };";
    assert_results(
        prolog,
        &[
            (
                "local:sum(local:gather(60000, ()), 0), count(local:down(60000))",
                "1800030000 60000",
            ),
            (
                "local:even(20001), local:swap('a', 'b', 20001), local:down(3)",
                "false b a 3 2 1",
            ),
            (
                "let $f := function($f, $n) { if ($n = 0) then 'end' else $f($f, $n - 1) } return $f($f, 20000)",
                "end",
            ),
            (
                "count(fold-left(1 to 60000, (), function($all as xs:integer*, $n) as xs:integer* { $all, $n }))",
                "60000",
            ),
            ("local:wide(1) instance of xs:double", "true"),
            ("local:wide(2)", "XPTY0004"),
            ("local:sum((1 to 300, 'x') ! ., 0)", "XPTY0004"),
            (
                "count(fold-left((1 to 300, 'x', 1), (), function($all as xs:integer*, $n) { $all, $n }))",
                "XPTY0004",
            ),
        ],
    );
}

#[test]
fn an_endless_tail_call_is_stopped() {
    let query = "declare function local:f() { local:f() }; try { local:f() } catch * { 0 }";
    let run = Folder::new().run(query, &["--no-input", "--limit", "calls=5"]);
    run.code(1)
        .stderr(mentions(&["limit of 5000", "--limit calls=N"]));
}

#[test]
fn a_collation_is_an_argument_a_clause_or_the_default() {
    let prolog = format!(
        "declare variable $c := {CASELESS}; declare variable $words := ('b', 'A', 'a', 'C');"
    );
    let clauses = format!(
        "for $w in $words group by $k := $w collation {CASELESS} order by $k collation {CASELESS} return $k || count($w)"
    );
    assert_results(
        &prolog,
        &[
            (
                "compare('a', 'A', $c), compare('é', 'É', $c), contains('aBc', 'bC', $c)",
                "0 1 true",
            ),
            (
                "substring-before('AxB', 'X', $c), substring-after('AxB', 'X', $c)",
                "A B",
            ),
            (
                "distinct-values($words, $c), index-of($words, 'a', $c), min($words, $c), max($words, $c)",
                "b A C 2 3 A C",
            ),
            (
                "sort($words, $c), array:sort(array { $words }, $c, string#1)?*",
                "A a b C A a b C",
            ),
            (
                "deep-equal(<a b='X'>y</a>, <a b='x'>Y</a>, $c), collation-key('a', $c) = collation-key('A', $c)",
                "true true",
            ),
            (&clauses, "A2 b1 C1"),
            ("compare('a', 'b', string(/r/a[1]))", "FOCH0002"),
        ],
    );
    assert_results(
        &format!("declare default collation {CASELESS};"),
        &[
            (
                "/r/a = 'Y', 'a' lt 'B', <a>INF</a> > 1, starts-with('Ab', 'a')",
                "true true true true",
            ),
            ("switch ('A') case 'a' return 1 default return 2", "1"),
        ],
    );
}
