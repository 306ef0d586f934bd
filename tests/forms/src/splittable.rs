//! Queries whose records the compiler must prove independent, one for each way of joining pieces.

/// Their results are over the names that generated documents use.
pub const SPLITTABLE: &[&str] = &[
    "/r/*",
    "/",
    "<t>{ for $a in /r/a where $a/b/@x > 1 return <p y='{ $a/@y }'>{ $a/b }</p> }</t>",
    "<t xmlns='urn:t'>{ /*/*, 1 }</t>",
    "<t>{ /r/a/@x ! string() }</t>",
    "<t>{ count(//b) }<u>{ /r/a/b }</u></t>",
    "for $a in /r/a return map { 'x': string($a/@x), 'n': count($a/b) }",
    "array { /r/a/@x ! string() }",
    "sum(/r/a/@x), avg(/r/a/@y), min(/r/a/b/@x), max(/r/a/b/@y)",
    "sum(/r/a/@x ! (if (. = '1e16') then xs:dayTimeDuration('PT1S') else 1))",
    "string-join(/r/a/@x, ','), (/r/a/@y)[last()] ! string()",
    "exists(/r/a[@x = 12][@y = 12]), count(/r/a)",
    "distinct-values(/r/a/@x)",
    "for $a in /r/a group by $x := string($a/@x) return ($x, count($a), sum($a/@y))",
    "for $a in /r/a group by $x := string($a/@x) return try { sum($a/@y), min($a/b/@x) } catch * { $err:code }",
    "for $a in /r/a order by number($a/@x) descending return string($a/@y)",
    "for $a in /r/a return count(for $b in /r/a/b where $b/@x = $a/@y return $b)",
    "(for $a in /r/a return <e>{ string($a/@x) }</e>)/self::e",
    "(for $a in /r/a order by string($a/@x) return $a)/b",
    "declare variable $g := <g/>; count((for $a in /r/a return $g)/self::g)",
    "for $r in /r, $b in $r/a/b return concat($r/@x, $b/../@x, $b/@y)",
];
