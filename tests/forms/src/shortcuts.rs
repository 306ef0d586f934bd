//! Queries for which the optimizer or the emitter takes a shortcut that generated ones seldom reach.

pub const SHORTCUTS: &[&str] = &[
    "//a ! map { 'x': string(@x), 'y': data(@y), 'b': data(b), 'n': count(*), 'm': map { 'k': name() } }",
    "array { /r/* ! map { 'first': string(*[1]), 'last': normalize-space(*[last()]) } }",
    "for $a in //*[@x = '2'] return <e in='{ name($a/..) }' y='{ $a/@y }'/>",
    "sum(/r/*[@x = '1'] ! string-length(@y)), count(/r/*[*/@y = '2'])",
    "for $t at $n in /r/* ! tokenize(., '1') return ($n, substring-after($t, 'e'), tokenize($t) ! substring(., 2))",
    "/r/* ! (substring(concat(@x, @y), 2), substring-before(@y, ' '), string-length(), xs:token(@x))",
    "/r/*/@x ! (try { xs:integer(.) } catch * { $err:code })",
    "for $a in //* group by $n := name($a) return ($n, avg($a ! count(*)), max($a ! count(@*)))",
    "for $a in //* group by $n := name($a) return try { sum($a ! (count(*) * 1000000000000000000)) } catch * { 'over' }",
    "fold-left(/r/*, '', function($text, $a) { $text || name($a) || $a/@x }), filter(//a, function($a) { $a/b = 1 })",
    "let $all := /r/* ! (let $a := . return (function($n as xs:integer) { $n + count($a/../*) }, map { 1: name() })) return for-each($all, function($f as function(xs:integer) as item()) { $f(1) })",
    "sort(/r/*, (), function($a) { $a/*/@x }) ! name(), sort(//a, (), function($a) { -count($a/*) }) ! string(@x)",
    "let $go := function($go, $nodes, $names) { if ($nodes) then $go($go, tail($nodes), ($names, name(head($nodes)))) else $names } return $go($go, /r/*, ())",
];
