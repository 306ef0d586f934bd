//! Machines stay small as queries grow, and hold little as the input grows.

use xsm_compiler::{Compose, MemoryClass, Size};
use xsm_forms::{Input, compile};

const TALK: &str = "for $X in /r/a return for $Y in $X/b return <res>{ $Y, $X }</res>";

fn joined(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect::<Vec<_>>().join(", ")
}

fn row(count: usize, column: impl Fn(usize) -> String) -> String {
    format!(
        "for $r in /r/row return <row>{{ {} }}</row>",
        joined(count, column)
    )
}

/// The size of a query's one machine, which holds no more for ten times the records.
fn size(query: &str) -> Size {
    let compiled = compile(query, Compose::Smart);
    let record = "<row k='1'><c0>1</c0><c1 k='1'><c2>2</c2></c1><c1>x</c1></row>";
    let [few, many] = [10, 100].map(|records| {
        let xml = format!("<r>{}</r>", record.repeat(records));
        let input = Input {
            xml: &xml,
            chunk: 1,
        };
        input
            .measure(compiled.interpreter(input.context()))
            .unwrap()
            .1
            .peak_held_bytes
    });
    assert_eq!(few, many, "{query}");
    let size = compiled.machine().size();
    assert_eq!(size.machines, 1, "{query}");
    size
}

/// Checks that states and buffers are at most linear in the size of a query.
fn assert_linear(
    family: impl Fn(usize) -> String,
    counts: [usize; 2],
    states_each: usize,
    buffers_each: usize,
) {
    for count in counts {
        let Size {
            states, buffers, ..
        } = size(&family(count));
        assert!(
            states <= 10 + states_each * count,
            "{states} states for {}",
            family(count)
        );
        assert!(
            buffers <= buffers_each * count,
            "{buffers} buffers for {}",
            family(count)
        );
    }
}

#[test]
fn the_talks_query_composes_to_one_machine() {
    let [none, naive, smart] =
        [Compose::None, Compose::Naive, Compose::Smart].map(|how| compile(TALK, how));
    assert!(smart.network().size().machines >= 5);
    assert_eq!(smart.memory().class, MemoryClass::Record);
    let size = smart.machine().size();
    assert_eq!(size.machines, 1);
    assert!(
        size.states <= 19 && size.buffers < naive.machine().size().buffers,
        "{size:?}"
    );
    assert!(naive.machine().size().machines < none.machine().size().machines);

    let input = Input {
        xml: "<r><a><b>1</b><b/></a><a/></r>",
        chunk: 3,
    };
    let expected = "<res><b>1</b><a><b>1</b><b/></a></res>\n<res><b/><a><b>1</b><b/></a></res>\n";
    for form in [none, naive, smart] {
        assert_eq!(input.interpret(&form).unwrap(), expected);
    }
}

#[test]
fn one_where() {
    assert!(size("for $r in /r/row where $r/c0 = '1' return $r/c1").states <= 23);
    assert_eq!(
        size("for $r in /r/row where $r/@k = '1' return $r/c1").buffers,
        0
    );
}

#[test]
fn a_row_of_child_paths() {
    assert_linear(|count| row(count, |n| format!("$r/c{n}")), [10, 100], 2, 1);
    assert_linear(
        |count| row(count, |n| format!("string($r/c{n}[1])")),
        [10, 100],
        10,
        1,
    );
    assert_linear(
        |count| row(count, |n| format!("$r/c{n}/text()")),
        [10, 100],
        4,
        1,
    );
}

#[test]
fn a_row_of_fields_that_an_attribute_names() {
    assert_linear(
        |count| row(count, |n| format!("$r/c1[@k = '{n}']")),
        [10, 50],
        2,
        2,
    );
}

#[test]
fn independent_conditions() {
    assert_linear(
        |count| {
            row(count, |n| {
                format!("if ($r/c{n} = '1') then $r/d{n} else ()")
            })
        },
        [8, 32],
        12,
        1,
    );
    assert_linear(
        |count| {
            row(count, |n| {
                format!("if ($r/@a{n}) then $r/c{n} else $r/d{n}")
            })
        },
        [8, 32],
        10,
        2,
    );
}

#[test]
fn descendant_paths() {
    assert_linear(|count| row(count, |n| format!("$r//c{n}")), [8, 32], 2, 2);
    assert_linear(
        |count| joined(count, |n| format!("count(//c{n})")),
        [8, 32],
        0,
        0,
    );
}

#[test]
fn nested_loops() {
    let nested = |count: usize| {
        let loops: String = (0..count)
            .map(|n| format!("for $v{} in $v{n}/c{} return <e>{{ ", n + 1, n + 1))
            .collect();
        format!(
            "for $v0 in /r/row return {loops}$v{count}{}",
            " }</e>".repeat(count)
        )
    };
    assert_linear(nested, [3, 30], 3, 0);
}

#[test]
fn past_the_budget_a_query_gives_what_its_network_does() {
    let mut seed = 1_u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % bound
    };
    let (mut xml, mut open) = (String::from("<r>"), Vec::new());
    for _ in 0..600 {
        let name = ["b".to_owned(), format!("c{}", below(12))][below(3).min(1) as usize].clone();
        xml += &format!("<{name}>{}", below(2));
        open.push(name);
        while below(2) == 0
            && let Some(name) = open.pop()
        {
            xml += &format!("</{name}>");
        }
    }
    xml.extend(open.iter().rev().map(|name| format!("</{name}>")));
    xml += "</r>";
    for path in [
        "count(//cN[b = '1'])",
        "//cN/b/string()",
        "(//cN[b])[2]/b/text()",
    ] {
        let query =
            joined(12, |n| path.replace('N', &n.to_string())) + ", //b[c0], //c1[b], //c2[b]";
        let [smart, none] = [Compose::Smart, Compose::None].map(|how| compile(&query, how));
        for chunk in [7, xml.len()] {
            let input = Input { xml: &xml, chunk };
            assert_eq!(
                input.interpret(&smart).unwrap(),
                input.interpret(&none).unwrap(),
                "{path}"
            );
        }
    }
}

#[test]
fn past_the_budget_a_query_still_streams() {
    let paths = joined(12, |n| format!("count(//c{n}[b = '1'])"));
    let compiled = compile(&paths, Compose::Smart);
    assert!(compiled.machine().size().machines > 1);
    assert!(compiled.memory().class <= MemoryClass::Record);
    let input = Input {
        xml: "<r><c0><b>1</b><c1><b>1</b><c0><b>1</b></c0></c1></c0></r>",
        chunk: 5,
    };
    assert_eq!(
        input.interpret(&compiled).unwrap(),
        format!("2\n1\n{}", "0\n".repeat(10))
    );
}
