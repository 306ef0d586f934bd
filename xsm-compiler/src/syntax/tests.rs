use super::ast::{AttributePart, Content, Expr, ExprKind, Literal, ModuleKind};
use super::{parse, parse_with_limit};

fn body(query: &str) -> Expr {
    match parse(query).unwrap().kind {
        ModuleKind::Main(body) => body,
        ModuleKind::Library(..) => panic!("{query} is a library"),
    }
}

/// The query with each operator in brackets, rebuilt from the spans.
fn grouping(query: &str, expr: &Expr) -> String {
    let text = |start: u32, end: u32| &query[start as usize..end as usize];
    match &expr.kind {
        ExprKind::Binary(_, left, right) | ExprKind::Path { left, right, .. } => {
            let operator = text(left.span.end, right.span.start);
            format!(
                "[{}{operator}{}]",
                grouping(query, left),
                grouping(query, right)
            )
        }
        _ => text(expr.span.start, expr.span.end).to_owned(),
    }
}

#[test]
fn operators_group_by_precedence() {
    for (query, expected) in [
        ("1 - 2 - 3 * 4", "[[1 - 2] - [3 * 4]]"),
        (
            "a or b and c = d || e to f",
            "[a or [b and [c = [d || [e to f]]]]]",
        ),
        (
            "a | b except c/d//e ! f",
            "[a | [b except [[[c/d]//e] ! f]]]",
        ),
        ("div div div", "[div div div]"),
        ("* * *", "[* * *]"),
        ("a-b -c", "[a-b -c]"),
        ("4 treat as item() + - 5", "[4 treat as item() + - 5]"),
        (
            "\u{FEFF}(: (: a :) :) for (: b :) + let",
            "[for (: b :) + let]",
        ),
        ("element div 3", "[element div 3]"),
        ("/ = /a", "[/ = [/a]]"),
    ] {
        assert_eq!(grouping(query, &body(query)), expected);
    }
}

#[test]
fn strings_are_decoded() {
    for (query, expected) in [
        (r#""a""b'""#, "a\"b'"),
        ("'&lt;&#65;&#x1F600;&apos;x'", "<A\u{1F600}'x"),
        ("'a\r\nb\rc&#13;'", "a\nb\nc\r"),
    ] {
        assert_eq!(
            body(query).kind,
            ExprKind::Literal(Literal::String(expected.into()))
        );
    }
}

#[test]
fn direct_content_is_decoded_and_boundary_space_marked() {
    let expr = body("<a b='x\r\n&#10;''{{{1}'> {1}(: {1}&#32;<c/> <![CDATA[]]></a>");
    let ExprKind::DirectElement(element) = &expr.kind else {
        panic!("{expr:?}")
    };
    assert_eq!(
        element.attributes[0].value[0],
        AttributePart::Text("x \n'{".into())
    );
    let texts = element.content.iter().filter_map(|part| match part {
        Content::Text {
            text,
            is_boundary_space,
            ..
        } => Some((text.as_str(), *is_boundary_space)),
        _ => None,
    });
    assert_eq!(
        texts.collect::<Vec<_>>(),
        [(" ", true), ("(: ", false), (" ", false), (" ", false)]
    );
}

const WHOLE_GRAMMAR: &str = r#"xquery version "3.1" encoding "UTF-8";
    declare namespace p = "u"; import module namespace m = "m" at "a", "b";
    declare default decimal-format NaN = "é"; declare context item as node() external;
    declare %private variable $v as map(xs:string, array(*))? external := map { $m?a:true() };
    declare function p:f($g as function(item()) as item()*) { $g(?, 1), p:f#1, function() {} };
    for $a allowing empty at $i in //Q{u}*[@*:b], $b in 1.5e0 let $c := -$a => p:f()
    for sliding window $w in . start $s when 1 only end next $n when 2
    group by $k := 1 stable order by $k descending empty least count $n
    return (<p:a b="{1}"><!--c--><?d e?>&amp;</p:a>, ``[a`{1}`]``, (# p:x y #) { [1]?* },
      try { element a { validate lax { . } } } catch p:* | * { some $x in 1 satisfies 2 },
      switch (1) case 1 case 2 return 3 default return if (1) then 2 else 3 cast as xs:int?,
      typeswitch (..) case $e as element(a, t?) | text() return 1 default return 2)"#;

#[test]
fn a_query_cut_anywhere_gives_a_span_within_it() {
    assert_eq!(parse(WHOLE_GRAMMAR).unwrap().prolog.len(), 6);
    for (cut, character) in WHOLE_GRAMMAR.char_indices() {
        let (head, tail) = (
            &WHOLE_GRAMMAR[..cut],
            &WHOLE_GRAMMAR[cut + character.len_utf8()..],
        );
        for query in [
            head.to_owned(),
            format!("{head}{tail}"),
            format!("{head}×{tail}"),
        ] {
            if let Err(error) = parse(&query) {
                let range = error.span.start as usize..error.span.end as usize;
                assert!(query.get(range).is_some(), "{query}: {error:?}");
            }
        }
    }
}

#[test]
fn errors_have_a_code_a_place_and_a_reason() {
    for (query, code, place, reason) in [
        (
            "for $a in b retrun c",
            "XPST0003",
            "retrun",
            "expected `return`",
        ),
        ("1 +", "XPST0003", "", "found the end of the query"),
        ("1 = 2 = 3", "XPST0003", "=", "chained"),
        ("10div 3", "XPST0003", "10div", "space"),
        ("/ * 5", "XPST0003", "5", "expected an operator"),
        ("1 (: a", "XPST0003", "(:", "comment"),
        ("'a & b'", "XPST0003", "&", "reference"),
        ("item()", "XPST0003", "item", "name of a function"),
        ("<a>}</a>", "XPST0003", "}", "closes nothing"),
        ("<a b='1'c='2'/>", "XPST0003", "c", "expected `>`"),
        ("<a><b/>", "XPST0003", "a", "no end tag"),
        (
            "declare option a 'b'; declare base-uri 'c'; 1",
            "XPST0003",
            "declare base-uri 'c'",
            "before",
        ),
        ("'&#0;'", "XQST0090", "&#0;", "not a character"),
        ("<a></b>", "XQST0118", "b", "expected `</a>`"),
        (
            "xquery version '4'; 1",
            "XQST0031",
            "xquery version '4'",
            "3.1",
        ),
        ("namespace-node()", "XQST0134", "namespace-node()", "axis"),
    ] {
        let error = parse(query).unwrap_err();
        let found = &query[error.span.start as usize..error.span.end as usize];
        assert_eq!((error.code.as_str(), found), (code, place), "{query}");
        assert!(error.message.contains(reason), "{query}: {}", error.message);
    }
}

fn is_limit(query: &str) -> bool {
    parse(query).is_err_and(|error| error.message.contains("limit"))
}

#[test]
fn the_nesting_limit_is_inclusive_and_can_be_raised() {
    for (open, close) in [
        ("(", ")"),
        ("<a>", "</a>"),
        ("<a>{", "}</a>"),
        ("f(", ")"),
        ("a[", "]"),
    ] {
        let nest = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert!(parse(&nest(200)).is_ok(), "{open}");
        assert!(is_limit(&nest(201)) && is_limit(&nest(100_000)), "{open}");
        assert!(parse_with_limit(&nest(5_000), 5_000).is_ok(), "{open}");
    }
    assert!(is_limit(&format!(
        "1 treat as {}",
        "array(".repeat(100_000)
    )));
}

#[test]
fn chains_are_bounded_and_lists_are_not() {
    for (head, link, tail) in [
        ("1", "+1", ""),
        ("a", "/a", ""),
        ("a", "[1]", ""),
        ("$a", "[1]", ""),
        ("$a", "?b", ""),
        ("1", "!1", ""),
        ("1", "=>f()", ""),
        ("", "let $a := 1 ", "return 1"),
        ("", "if (1) then 1 else ", "1"),
        ("switch (1) ", "case 1 return 1 ", "default return 1"),
    ] {
        let chain = |links| format!("{head}{}{tail}", link.repeat(links));
        assert!(parse(&chain(1_900)).is_ok(), "{link}");
        assert!(is_limit(&chain(2_100)), "{link}");
    }
    let links = "+1".repeat(1_500);
    assert!(is_limit(&format!("(1{links}){links}")));
    assert!(parse(&format!("(1{links}) + (1{links})")).is_ok());
    assert!(parse_with_limit(&format!("1{}", "+1".repeat(100_000)), 20_000).is_ok());
    assert!(parse(&format!("{}1", "-".repeat(100_000))).is_ok());
    assert!(
        parse(&format!(
            "<a>{}</a>{}",
            "<b/>{1,1}".repeat(5_000),
            ",1".repeat(5_000)
        ))
        .is_ok()
    );
}
