//! Generated queries of the kinds that the compiler rearranges so that they stream: paths that go up or
//! sideways, set operations, selections, recursion down the tree, and updates.

use crate::queries::DOCUMENT;
use crate::random::Random;

/// Each `<NAME>` in a form stands for one of the forms of that name.
const FORMS: &[(&str, &[&str])] = &[
    (
        "query",
        &[
            "<nodes>",
            "<nodes>",
            "<nodes>",
            "<out>{ <nodes> }</out>",
            "count(<nodes>)",
            "<nodes>/@x ! string()",
            "exists(<nodes>)",
            "for $n in <path> return <of>",
            "for $n in <path> return <of>",
            "for $n in <path> return <of>",
            "for $n in <path> where $n[<test>] return <o>{ <of> }</o>",
            "for $n at $p in <path> return ($p, <of>)",
            "max(<nodes> ! count(*))",
            "<selection>",
            "<long>",
            "<recursion>",
            "<recursion>",
            "<recursion>",
            "<update>",
            "<update>",
            "<update>",
        ],
    ),
    (
        "nodes",
        &[
            "<path>",
            "<path><down>",
            "<path>[<test>]<down>",
            "<path>[<test>]<around>",
            "<path><around><down>",
            "<path>[<test>]<around><down>",
            "(<path> <set> <path>)",
            "(<path> <set> <path>)<down>",
            "<path>/(<name> <set> <name>[<test>])<down>",
            "<path>[<beside>]",
            "<path>[<beside>]<down>",
            "outermost(<path>)",
            "<path>/(node() except (a, c))",
            "(<path>, <path>)<down>",
        ],
    ),
    (
        "path",
        &[
            "@//<name>",
            "@//<name>",
            "@//*",
            "@/r/<name>",
            "@/r/*",
            "@/r/*/<name>",
            "@/r/<name>//<name>",
            "@//<name>/<name>",
            "@//<name>[<test>]",
            "@/r//*",
            "@//node()",
        ],
    ),
    ("name", &["a", "a", "b", "b", "c", "*"]),
    ("set", &["|", "|", "except", "intersect"]),
    (
        "down",
        &[
            "/<name>",
            "/<name>[1]",
            "/<name>[last()]",
            "/text()",
            "//<name>",
            "/(a | b)",
            "/<name>[<test>]/text()",
            "/node()",
        ],
    ),
    (
        "around",
        &[
            "/..",
            "/..",
            "/parent::<name>",
            "/ancestor::<name>",
            "/ancestor::<name>[1]",
            "/<side>::<name>",
            "/<side>::<name>[1]",
            "/<side>::<name>[<test>][1]",
            "/self::<name>",
        ],
    ),
    ("side", &["following-sibling", "preceding-sibling"]),
    (
        "test",
        &[
            "@x",
            "@x = '1'",
            "not(@y)",
            "b",
            "not(*)",
            ". = '2'",
            ".//c",
            "local-name() = 'a'",
            "self::b",
            "name() != 'c'",
            "a/@x = '1'",
            "../@x",
            "self::a or self::c",
            "count(*) > 1",
        ],
    ),
    (
        "beside",
        &[
            "not(@x = preceding-sibling::<name>/@x)",
            "<side>::<name>",
            "<side>::*[1][self::a]",
            "count(<side>::<name>) = 1",
            "@x = ../<name>/@x",
            "count(*) = max(../*/count(*))",
            "@x = <side>::<name>[1]/@x",
            "../b",
            "ancestor::a/b",
            "position() > last() - 2",
            "position() = last() - 1",
        ],
    ),
    (
        "of",
        &[
            "$n",
            "path($n)",
            "$n/@* ! path()",
            "$n<around>",
            "$n<around><down>",
            "concat(name($n), string-join($n<around><down>, '-'))",
            "count($n<around>)",
            "($n<down>, $n<around>/@x ! string())",
            "count($n/<side>::<name>[@x = $n/@x])",
            "$n/<side>::<name>[position() <= 2]",
            "$n/<side>::<name>[2]/text()",
            "sum($n/preceding-sibling::<name>/count(*))",
            "<e n='{ count($n/*) }'>{ $n/../<name>[1] }</e>",
            "$n/ancestor-or-self::<name>/<name>",
            "@//<name>[@x = $n/@x or @y = $n/@y]/name()",
        ],
    ),
    (
        "selection",
        &[
            "(for $n in <path> stable order by string($n/@x) descending return $n)[position() <= string-length(string(current-date())) idiv 4]",
            "subsequence(for $n in <path> stable order by count($n/*) return $n, 2, 2)",
            "for $n in <path> group by $k := string($n/@x) order by $k return (for $m in $n stable order by count($m/*) descending return $m<down>)[1]",
            "for $n in <path> group by $k := name($n) order by $k return $n[number(@x) = max($n/number(@x))]",
            "(<path>)[position() > last() - 3]",
            "reverse(<path>)[position() <= 2]",
            "@/r/*[number(@x) = min(@/r/*/number(@x))]",
            "if (@/r/@x = '1') then @/r/a else @/r/b",
        ],
    ),
    (
        "long",
        &[
            "string-join(<nodes>, ', ')",
            "'<' || string-join(('head', <path> ! name()), '&amp;') || count(<path>)",
            "<o>{ 1, string-join(<path>/@x), 2 }</o>",
            "map { 'n': count(<path>), 'rows': array { <path> ! map { 'x': string(@x) } }, 'more': map { 'names': array { <path> ! name() } } }",
            "document { <path>, 'end', 1 }",
            "<o>{ 1, document { 2, <path> }, 3 }</o>",
        ],
    ),
    (
        "recursion",
        &[
            "declare function local:f($n as node()) as item()* { typeswitch ($n) <case> <case> case element() return <rule> default return <leaf> }; <start>",
            "declare function local:f($n as node()) as item()* { if ($n instance of element()) then if ($n[<test>]) then <rule> else <rule> else <leaf> }; <start>",
            "declare function local:f($all as node()*) { for $n in $all return typeswitch ($n) <case> case element() return element { node-name($n) } { $n/@*, local:f($n/node()) } default return $n }; <start>",
            "declare function local:g($n as element()) as element() { element { node-name($n) } { $n/@*, for $c in <all> return if ($c instance of element()) then local:g($c) else $c } }; local:g(@/*)",
            "declare function local:f($n as node()) as node()? { typeswitch ($n) case $t as text() return text { upper-case($t) } case $e as element() return <w>{ $e/node() ! local:f(.) }</w> default return $n }; <start>",
            "declare function local:g($n, $d) { for $c in $n/* return (concat($d, name($c)), local:g($c, $d + 1), <e d='{ $d }'>{ string($c/@x) }</e>) }; local:g(@, 0)",
            "declare function local:g($n, $d) { for $c in $n/node() return if ($c/self::a) then <u>{ local:g($c, $d + 1), $d }</u> else if ($c/self::*) then element { node-name($c) } { $c/@*, local:g($c, $d) } else $d }; local:g(@/r, 0)",
            "declare function local:g($n) { for $c in $n/* return if ($c[<test>]) then $c else local:g($c) }; count(local:g(@)), local:g(@/r/a)",
        ],
    ),
    (
        "start",
        &[
            "local:f(@/*)",
            "<o>{ @/r/node() ! local:f(.) }</o>",
            "@/r/<name> ! local:f(.)",
            "for $m in @//a return local:f($m)",
            "count(local:f(@/r)//b)",
        ],
    ),
    (
        "case",
        &[
            "case element(a) return <rule>",
            "case element(b) | element(c) return <rule>",
            "case comment() return ()",
            "case text() return upper-case($n)",
            "case element(c) return ()",
        ],
    ),
    (
        "rule",
        &[
            "element { node-name($n) } { $n/@*, <children> }",
            "element { node-name($n) } { $n/@*, <children> }",
            "element { node-name($n) } { $n/@*, 1, <children>, <end/> }",
            "element { local-name($n) } { <children> }",
            "<w x='{ $n/@x }'>t{ <children> }{ name($n) }</w>",
            "(<children>)",
            "$n",
            "()",
            "string($n)",
            "('(', <children>, ')')",
            "<w>{ count($n/*), <children> }</w>",
            "element { node-name($n) } { $n/@* except $n/@x, <children> }",
            "<w>{ $n/b ! local:f(.), $n/a ! local:f(.) }</w>",
        ],
    ),
    (
        "children",
        &[
            "$n/node() ! local:f(.)",
            "for $c in $n/node() return local:f($c)",
            "$n/* ! local:f(.)",
        ],
    ),
    (
        "all",
        &["$n/node()", "$n/(* | text())", "$n/node() except $n/b"],
    ),
    ("leaf", &["$n", "$n", "()", "string-length($n)"]),
    (
        "update",
        &[
            "copy $c := @ modify (<change>, <change>) return $c",
            "copy $c := @/r modify <change> return $c",
            "copy $c := @/* modify (<change>, <change>) return $c",
            "for $r in @/r/* return copy $c := $r modify <change> return $c",
            "<o>{ copy $c := @/r modify <change> return $c }</o>",
            "@ transform with { delete node .//<name>[<test>]/<name> }",
        ],
    ),
    (
        "change",
        &[
            "delete node <target>",
            "delete node <target>/@x",
            "delete node <target>/text()",
            "delete node (<target> | <target>)",
            "for $t in <target> return <edit>",
            "for $t in <target> return <edit>",
            "for $t in <target> return (<edit>, <edit>)",
            "for $t in <target>/@y return replace value of node $t with 'v'",
            "insert node <new/> into (<target>)[1]",
            "for $t in <target> where $t/@x return if ($t/b) then <edit> else <edit>",
        ],
    ),
    (
        "target",
        &[
            "$c/*//<name>",
            "$c/*//<name>[<test>]",
            "$c/*/<name>",
            "$c//a/<name>[1]",
            "$c/*/*[<test>]/<name>",
            "$c/*/<name>[last()]",
            "$c//(a | c)/b",
            "$c/*/*/<name>[<test>]/..",
        ],
    ),
    (
        "edit",
        &[
            "rename node $t as 'z'",
            "replace value of node $t with count($t/*)",
            "replace node $t with <n>{ $t/b }</n>",
            "insert node (<i/>, 1, 2) into $t",
            "insert node 'f' as first into $t",
            "insert node <i>{ string($t/@x) }</i> before $t",
            "insert node $t/c after $t",
            "insert node attribute k { name($t) } into $t",
            "delete node $t/b",
            "delete node $t",
        ],
    ),
];

/// A query that compiles.
pub fn everyday(seed: u64) -> String {
    let text = expanded("<query>", &mut Random(seed));
    // An `@` that starts no attribute's name is the document.
    let starts_name = |rest: &str| rest.starts_with(['x', 'y', '*']);
    let mut parts = text.split('@');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, rest| {
        text + if starts_name(rest) { "@" } else { DOCUMENT } + rest
    })
}

fn expanded(form: &str, random: &mut Random) -> String {
    let mut parts = form.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let named = part
            .split_once('>')
            .and_then(|(name, rest)| Some((FORMS.iter().find(|it| it.0 == name)?.1, rest)));
        match named {
            Some((forms, rest)) => text += &(expanded(random.pick(forms), random) + rest),
            None => text += &format!("<{part}"),
        }
    }
    text
}
