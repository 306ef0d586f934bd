//! The memory class that the compiler states is true as the input grows.

use xsm_compiler::{CompileOptions, Compiled, Compose, MemoryClass};
use xsm_forms::{DOCUMENT, Input, compile, everyday, query};

/// Records with as many distinct keys, and as many items each, as asked for.
fn orders(records: usize, keys: usize, items: usize) -> String {
    let items = "<item><price>2</price></item>".repeat(items);
    let order = |n| {
        format!(
            "<order id='{n:05}' shop='{:05}'>{items}<total>3</total></order>",
            n % keys
        )
    };
    format!(
        "<orders><head>h</head>{}</orders>",
        (0..records).map(order).collect::<String>()
    )
}

/// Gives `None` if the data makes the query fail.
fn peak(compiled: &Compiled, xml: &str) -> Option<u64> {
    let input = Input { xml, chunk: 61 };
    let run = input.measure(compiled.interpreter(input.context()));
    run.ok().map(|(_, stats)| stats.peak_held_bytes)
}

fn grows(compiled: &Compiled, small: &str, large: &str) -> bool {
    peak(compiled, large).unwrap() > 2 * peak(compiled, small).unwrap() + 100
}

fn assert_class(class: MemoryClass, queries: &[&str]) {
    let base = orders(40, 4, 4);
    for text in queries {
        let compiled = compile(text, Compose::Smart);
        assert_eq!(
            compiled.memory().class,
            class,
            "{text}: {}",
            compiled.memory().reason
        );
        let found = match () {
            () if grows(&compiled, &base, &orders(400, 4, 4)) => MemoryClass::Input,
            () if grows(&compiled, &orders(400, 4, 4), &orders(400, 400, 4)) => MemoryClass::Groups,
            () if grows(&compiled, &base, &orders(40, 4, 80)) => MemoryClass::Record,
            () => MemoryClass::Constant,
        };
        assert!(
            found == class || class == MemoryClass::Record && found < class,
            "{text} behaves as {found}"
        );
    }
}

#[test]
fn constant() {
    assert_class(
        MemoryClass::Constant,
        &[
            ".",
            "/orders/order",
            "/orders/order[@shop = '00001']/item",
            "for $d in /orders return <all>{ $d/*/total }</all>",
            "count(//item), count(//order//price), count(/orders/order[total > 2])",
            "sum(/orders/order/item/price)",
            "/orders/order/item[1]/price",
            "//item[1]/@id ! string()",
            "count(//item[2])",
            "for $i in /orders/order/item return string($i/../@id)",
            "for $o in /orders/order return <o id='{ $o/@id }'>{ $o/item }{ count($o/item) }</o>",
            "for $o in /orders/order return (string-length($o), contains($o, '23'))",
            "array { /orders/order/@id ! string() }",
            "for $o at $n in /orders/order where $n mod 2 = 0 return $o",
            "for $o in /orders/order count $n return $n",
            "/orders/order/(total, item)",
            "(/orders/order | /shop/sale)/total",
            "<r>{ /orders/(* except head) }</r>",
            "(/orders/order/item, /orders/order/total)/price",
            "count(//*[not(*)])",
            "//price ! path()",
            "/orders/order ! count(preceding-sibling::order)",
            "string-join(/orders/order/@id, ',')",
            "map { 'rows': array { /orders/order/@id ! string() } }",
            "document { /orders/order }",
            "copy $c := . modify insert node <end/> into $c/orders return $c",
            "copy $c := /* modify rename node $c as 'all' return $c",
            "declare function local:f($n as element()) as element() { element { node-name($n) } { $n/@*, \
             for $c in $n/(* | text()) return if ($c instance of element()) then local:f($c) else $c } }; local:f(/*)",
            "copy $c := . modify (delete node $c//total, for $i in $c//item return rename node $i as 'line') return $c",
            "declare function local:f($n) { typeswitch ($n) case element(total) return () \
             case element() return element { node-name($n) } { $n/@*, $n/node() ! local:f(.) } default return $n }; local:f(/*)",
            "count(//item[position() > 1])",
            "let $prices := /orders/order/total ! number() return (min($prices), max($prices))",
            "let $orders as element(order)* := /orders/order return count($orders)",
        ],
    );
}

#[test]
fn record() {
    assert_class(
        MemoryClass::Record,
        &[
            "/orders/order[total > 2]",
            "//order",
            "//order/item",
            "round(fold-left(/orders/order, 0, function($sum, $o) { $sum + $o/total }))",
            "filter(/orders/order, function($o) { $o/total > 2 }) => for-each(function($o) { $o/item })",
            "/orders/order[last()]",
            "for $o in /orders/order return <o>{ $o/total, $o/item }</o>",
            "for $o in /orders/order return map { 'id': string($o/@id), 'prices': array { $o/item/price ! number() } }",
            "/orders/order/total/preceding-sibling::item",
            "let $h := /orders/head[1] for $o in /orders/order return <o h='{ $h }'>{ $o/item }</o>",
            "for tumbling window $w in /orders/order start at $s when $s mod 3 = 1 return count($w/item)",
            "for tumbling window $w in /orders/order start at $s when $s mod 3 = 1 count $n return ($n, $w)",
            "//item[price > 1][1]",
            "//item/price[1]/text()",
            "//price[. > 1]/ancestor::order/total",
            "for $p in /orders/order/item/price return concat($p, $p/ancestor::order/total)",
            "/orders/order[total >= preceding-sibling::order[1]/total]/@id ! string()",
            "/orders/order[position() > last() - 3]",
            "declare variable $n external := 2; (for $o in /orders/order order by $o/@id return $o)[position() <= $n]",
            "copy $c := . modify delete node $c//order[total > 5] return $c",
            "copy $c := . modify delete node $c//text()[not(normalize-space())] return $c",
            "//(item | total)/price",
            "/orders/order/item[price = 2]/following-sibling::*[1]",
            "(for $o in /orders/order order by $o/@id descending return $o)[position() <= 3]",
            "for $o in /orders/order order by $o/@id descending count $n where $n < 3 return $o/total",
        ],
    );
}

#[test]
fn groups() {
    assert_class(
        MemoryClass::Groups,
        &[
            "distinct-values(/orders/order/@shop)",
            "for $o in /orders/order group by $shop := $o/@shop return (for $x in $o order by $x/@id descending return $x/total)[1]",
            "for $o in /orders/order group by $shop := $o/@shop order by $shop return ($shop, count($o), sum($o/total))",
        ],
    );
}

#[test]
fn input() {
    assert_class(
        MemoryClass::Input,
        &[
            "count(/orders/order), /orders/order",
            "for $o in /orders/order order by $o/@id descending return $o",
            "for $d in /orders return ($d/head, $d/order)",
            "let $h := /orders/head for $o in /orders/order return <o h='{ $h }'>{ $o/item }</o>",
        ],
    );
}

#[test]
fn last_children_are_held_only_behind_one_that_may_yet_be_last() {
    let compiled = compile("//item[last()]", Compose::Smart);
    assert_eq!(compiled.memory().class, MemoryClass::Input);
    assert!(!grows(&compiled, &orders(40, 4, 4), &orders(400, 4, 4)));
}

#[test]
fn a_root_that_might_have_matched_usually_holds_nothing_up() {
    for text in [
        "//*[@id = '00007']",
        "//*[local-name() = ('total', 'sum')]/text()",
        "//price[. > 1]/../price",
        "//item[price]/following-sibling::total",
        "for $i in //item return concat($i, $i/../total)",
    ] {
        let compiled = compile(text, Compose::Smart);
        let memory = compiled.memory();
        assert!(
            memory.class == MemoryClass::Input
                && memory.usually.is_some()
                && memory.remedy().is_some(),
            "{text}"
        );
        assert!(
            !grows(&compiled, &orders(40, 4, 4), &orders(400, 4, 4)),
            "{text}"
        );
    }
}

#[test]
fn a_bound_can_name_the_record() {
    let is_allowed = |bound: &str, text| {
        let options = CompileOptions {
            memory: Some(bound.parse().unwrap()),
            ..CompileOptions::default()
        };
        xsm_compiler::compile(text, &options).is_ok()
    };
    let whole_channel = "for $c in /rss/channel return ($c/item[last()], $c/item)";
    let cases = [
        ("record", whole_channel, true),
        ("record(/rss/channel)", whole_channel, true),
        ("record(/rss/channel/item)", whole_channel, false),
        ("record(//item)", whole_channel, false),
        ("record(item)", "/rss/channel ! reverse(*)", false),
        (
            "record(/rss/channel/item)",
            "/rss/channel/item[price > 2]",
            true,
        ),
        ("record(//item)", "/rss/channel/item/tag[a > 2]", true),
        ("record(//item)", "//item[price > 2]", true),
        (
            "record(/rss/channel/item)",
            "/rss/channel ! (string-join(title), string-join(link))",
            true,
        ),
        (
            "record(/rss/channel/item)",
            "/rss/channel/item[position() > last() - 9]",
            false,
        ),
        (
            "record(/rss/channel/item)",
            "for $i in //item order by $i/a return $i",
            false,
        ),
    ];
    for (bound, text, expected) in cases {
        assert_eq!(is_allowed(bound, text), expected, "{bound}: {text}");
    }
    assert!(
        "record(/a[1])"
            .parse::<xsm_compiler::MemoryBound>()
            .is_err()
    );
}

#[test]
fn a_header_that_holds_the_input_gets_a_suggestion() {
    let compiled = compile(
        "for $o in /orders/order return concat(/orders/head, $o/@id)",
        Compose::Smart,
    );
    assert!(
        compiled.memory().reason.contains("[1]"),
        "{}",
        compiled.memory().reason
    );
}

#[test]
fn no_generated_query_holds_the_input_without_saying_so() {
    let records = "<a x='1'><a y='2'>1</a><b x='1'>2<c>3</c></b></a><b y='1'><a>1</a><c/></b><c x='2'><b/></c>";
    let [small, large] = [10, 100].map(|count| format!("<r>{}</r>", records.repeat(count)));
    let mut measured = 0;
    for seed in xsm_forms::seeds("0..300") {
        let text = [query, query, everyday][seed as usize % 3](seed).replace(DOCUMENT, "(/)");
        let compiled = compile(&text, Compose::Smart);
        // Where a window or the first of some nodes ends depends on the data.
        if compiled.memory().class < MemoryClass::Input
            && !text.contains("window")
            && let (Some(small), Some(large)) = (peak(&compiled, &small), peak(&compiled, &large))
        {
            assert!(
                large <= 3 * small + 2000,
                "{text} holds {small}, then {large}: {}",
                compiled.memory().reason
            );
            measured += 1;
        }
    }
    assert!(measured > 100, "only {measured} queries were measured");
}

#[test]
fn a_window_holds_only_what_is_read_of_its_items() {
    let text = "for tumbling window $w in /orders/order start at $s when $s mod 3 = 1 return sum($w/total)";
    assert!(!grows(
        &compile(text, Compose::Smart),
        &orders(9, 4, 4),
        &orders(9, 4, 400)
    ));
}

#[test]
fn held_records_share_the_prefixes_that_they_inherit() {
    let document = |prefixes: usize| {
        let declarations = String::from_iter((0..prefixes).map(|n| format!(" xmlns:p{n}='u'")));
        format!("<r{declarations}>{}</r>", "<a><b/><b/></a>".repeat(50))
    };
    let compiled = compile("/r/a ! in-scope-prefixes(reverse(b)[1])", Compose::Smart);
    assert!(!grows(&compiled, &document(1), &document(200)));
    let input = Input {
        xml: &document(3),
        chunk: 7,
    };
    assert_eq!(input.interpret(&compiled).unwrap().lines().count(), 50 * 4);
}

#[test]
fn the_items_of_an_open_window_are_counted() {
    let text =
        "for tumbling window $w in /orders/order start at $s when $s = 1 return sum($w/total)";
    assert!(grows(
        &compile(text, Compose::Smart),
        &orders(40, 4, 4),
        &orders(400, 4, 4)
    ));
}

#[test]
fn a_join_in_a_predicate_holds_keys_and_results_only() {
    let record = |n| format!("<a id='{n}'><t>x</t><u>{n:0500}</u></a><p id='{}'/>", n * 2);
    let xml = format!("<r>{}</r>", String::from_iter((0..1000).map(record)));
    let compiled = compile("/r/a[@id = /r/p/@id]/t", Compose::Smart);
    let held = peak(&compiled, &xml).unwrap();
    assert!(held < 1000 * 300, "{held}");
}
