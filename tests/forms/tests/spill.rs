//! Spilling gives the bytes that memory does, whenever it starts and with any number of threads.
//!
//! `XSM_SEEDS=1000..50000` tries other queries.

use xsm_compiler::Compose;
use xsm_forms::{DOCUMENT, EMITTED, compile, query, records, seeds};
use xsm_runtime::ErrorKind;
use xsm_runtime::drive::{Machine, Stream};
use xsm_runtime::functions::Context;
use xsm_runtime::ports::{Method, Serialization};
use xsm_runtime::scan::Options;

type Start<'a> = &'a dyn Fn(Context) -> Box<dyn Machine>;

/// Each has operators on `/r/s`, and between them every kind of key, member and row.
const MANY_KEYS: &[&str] = &[
    "for $s in /r/s order by $s/@c, xs:integer($s/@n) descending return <s>{$s/@c, $s/@n}</s>",
    "for $s in /r/s order by string($s/@long) descending return $s",
    "for $s in /r/s order by $s/@absent empty greatest, xs:date($s/@d) return (1 to 2, $s/t/text())",
    "for $s in /r/s let $n := xs:integer($s/@n) \
     order by (if ($n = 900) then 7e0 else if ($n mod 3 = 0) then $n mod 50 div 4 else $n mod 9) \
     return $n",
    "for $s in /r/s order by xs:decimal($s/@x) - 5 return map { 'n': $s/@n ! string(), 'a': [$s/t] }",
    "for $s in /r/s group by $c := $s/@c \
     return [$c, count($s), sum($s/@x), avg($s/@n ! xs:integer(.)), min($s/@d ! xs:date(.)), \
             max($s/@long ! string()), exists($s/u), string-join($s/@n, '+'), \
             distinct-values($s/t), string($s[1]/@n), string($s[last()]/@n)]",
    "for $s in /r/s group by $c := $s/@c, $odd := xs:integer($s/@n) mod 2 \
     order by count($s) descending, $c, $odd return <g c='{$c}'>{$s}</g>",
    "for $s in /r/s group by $c := $s/@c return try { sum($s/t) } catch * { $err:code }",
    "for $s in /r/s group by $k := if ($s/@n = 950) then xs:float(3) else xs:integer($s/@n) idiv 3 \
     return [$k, count($s)]",
    "distinct-values(/r/s/@c)",
    "count(distinct-values(/r/s ! (t, @long, @x ! xs:decimal(.))))",
    "for $a in /r/s, $b in /r/s where $a/@for = $b/@n return <p a='{$a/@n}' b='{$b/@c}'/>",
    "for $a in /r/s, $b in /r/s where xs:integer($a/@for) = $b/@n return ($b/t, $a/t)",
    "for $a in /r/s return count(for $b in /r/s where $b/(@for, @n) = $a/(@n, @for) return $b)",
    "/r/s[@n = /r/s/@for]/t",
    "(for $s in /r/s order by xs:double($s/@x) descending return string($s/@n))[position() le 40]",
];

fn many_records(count: u64) -> String {
    let record = |n: u64| {
        let mixed = n * 7919 % 1009;
        let (customer, day, whole) = (mixed % 300, mixed % 28 + 1, mixed % 11);
        let text = if n.is_multiple_of(97) {
            "x".into()
        } else {
            (mixed % 5).to_string()
        };
        format!(
            "<s n='{n}' c='c{customer}' for='{}' d='2024-02-{day:02}' x='{whole}.{mixed}' \
             long='{:040}'><t xmlns:p='urn:p'>{text}</t></s>",
            mixed % (n + 1),
            mixed % 600,
        )
    };
    format!("<r>{}</r>", String::from_iter((0..count).map(record)))
}

fn run(start: Start, xml: &[u8], options: &Options) -> Result<String, ErrorKind> {
    let form = Serialization::new(Method::Adaptive);
    let (mut stream, mut output) = (
        Stream::new(start(Context::new()), options, &form),
        Vec::new(),
    );
    stream.run(xml, &mut output).map_err(|error| error.kind())?;
    Ok(String::from_utf8(output).unwrap())
}

fn interpreted(text: &str) -> impl Fn(Context) -> Box<dyn Machine> + use<> {
    let compiled = compile(text, Compose::Smart);
    move |context| Box::new(compiled.interpreter(context))
}

fn spilling() -> Options {
    Options::new().spill(env!("CARGO_TARGET_TMPDIR"))
}

fn compare_generated(text: &str, start: Start, seed: u64) {
    let options = spilling().spill_past([0, 40, 300][seed as usize % 3]);
    let options = options.threads(1 + seed as usize % 2).piece_bytes(150);
    let xml = records(seed);
    let expected = run(start, &xml, &Options::new());
    assert_eq!(run(start, &xml, &options), expected, "seed {seed}\n{text}");
}

#[test]
fn generated_queries_agree() {
    for seed in seeds("0..150") {
        let text = query(seed).replace(DOCUMENT, "(/)");
        compare_generated(&text, &interpreted(&text), seed);
    }
    for (seed, (text, start)) in (0..).zip(EMITTED) {
        compare_generated(text, start, seed);
    }
}

#[test]
fn many_keys_agree() {
    let xml = many_records(1000);
    for (number, text) in MANY_KEYS.iter().enumerate() {
        let start = interpreted(text);
        let expected = run(&start, xml.as_bytes(), &Options::new()).unwrap();
        assert!(expected.len() > 2, "{text}");
        let options = spilling()
            .spill_past(6000)
            .threads(1 + number % 2)
            .piece_bytes(4000);
        assert_eq!(
            run(&start, xml.as_bytes(), &options).unwrap(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn what_does_not_fit_goes_on_in_files() {
    let xml = many_records(12_000);
    let distinct = "count(distinct-values(/r/s/concat(@long, @n)))";
    let group = "for $s in /r/s group by $n := $s/@n return [$n, sum($s/@x), $s/t]";
    let ranked = "for $s in /r/s order by $s/@c count $rank return ($rank, $s)";
    for text in [MANY_KEYS[1], MANY_KEYS[12], distinct, group, ranked] {
        let (start, xml) = (interpreted(text), xml.as_bytes());
        let refused = run(&start, xml, &Options::new().max_memory(700_000));
        assert_eq!(refused, Err(ErrorKind::Limit), "{text}");
        let spilled = run(&start, xml, &spilling().max_memory(700_000));
        assert!(
            spilled.is_ok() && spilled == run(&start, xml, &Options::new()),
            "{text}"
        );
    }
}

#[test]
fn a_folder_that_takes_no_file_is_refused_at_once() {
    let options = Options::new().spill("no such folder");
    let mut stream = Stream::new(
        interpreted("/r")(Context::new()),
        &options,
        &Serialization::default(),
    );
    let error = stream.feed(b"<r>", &mut Vec::new()).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("cannot spill to a file in no such folder"),
        "{error}"
    );
}
