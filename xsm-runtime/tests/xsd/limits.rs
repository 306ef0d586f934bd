//! Huge and deep schemas are handled, or refused in words.

use xsm_runtime::scan::{Options, Scanner};

use crate::{assert_refused, faults, pattern, root, schema};

/// Copies of a text, in which `#` counts from 0 and `@` from 1.
fn chain(count: usize, link: &str) -> String {
    let copy = |index: usize| {
        link.replace('#', &index.to_string())
            .replace('@', &(index + 1).to_string())
    };
    (0..count).map(copy).collect()
}

#[test]
fn large_counts_are_exact() {
    let grammar = schema(&root(
        "<x:sequence maxOccurs='99999999999999999999'><x:element name='a' minOccurs='4999' maxOccurs='5000'/>
         <x:element name='b'/></x:sequence>",
    ));
    let (run, pair) = (pattern(r"\w{4999,5000}"), pattern("(ab){4999,5000}"));
    for (count, expected) in [(4998, 1), (4999, 0), (5000, 0), (5001, 1)] {
        for (grammar, unit, end) in [
            (&grammar, "<a/>", "<b/>"),
            (&run, "é", ""),
            (&pair, "ab", ""),
        ] {
            let found = faults(grammar, &format!("<r>{}{end}</r>", unit.repeat(count)));
            assert_eq!(found.len(), expected, "{count} of {unit}");
        }
    }
}

#[test]
fn a_pattern_may_list_thousands_of_codes() {
    let grammar = pattern(&(chain(3000, "code#|") + "none"));
    assert_eq!(faults(&grammar, "<r>code2999</r>"), [""; 0]);
    assert!(faults(&grammar, "<r>code3000</r>")[0].contains("cvc-pattern-valid"));
}

#[test]
fn counts_with_too_many_readings_give_no_verdict() {
    let found = faults(
        &pattern("(a?){5000}(a{99}){99}(a?a?a?){9999}.{9999}"),
        &format!("<r>{}</r>", "a".repeat(9000)),
    );
    assert!(found[0].contains("too many ways"), "{found:?}");
}

#[test]
fn what_unfolds_without_end_is_refused() {
    let groups = chain(
        60,
        "<x:group name='g#'><x:sequence><x:group ref='g@'/><x:group ref='g@'/></x:sequence></x:group>",
    );
    let last = "<x:group name='g60'><x:sequence><x:element name='a'/></x:sequence></x:group>";
    let unions = chain(
        60,
        "<x:simpleType name='t#'><x:union memberTypes='t@ t@'/></x:simpleType>",
    );
    let steps = chain(
        5000,
        "<x:simpleType name='t#'><x:restriction base='t@'/></x:simpleType>",
    );
    let int = |index| {
        format!("<x:simpleType name='t{index}'><x:restriction base='x:int'/></x:simpleType>")
    };
    for content in [
        groups + last + &root("<x:group ref='g0'/>"),
        unions + &int(60),
        steps + &int(5000),
        root(&("<x:sequence>".repeat(5000) + &"</x:sequence>".repeat(5000))),
        chain(5000, "<x:element name='e@' substitutionGroup='e#'/>") + "<x:element name='e0'/>",
    ] {
        assert_refused(&schema(&content), "too large");
    }
    assert_refused(&pattern(&"(".repeat(5000)), "too large");
}

#[test]
fn deep_unions_need_no_large_stack() {
    let unions = chain(
        990,
        "<x:simpleType name='t#'><x:union memberTypes='t@'/></x:simpleType>",
    );
    let ends = "<x:element name='r' type='t0'/><x:simpleType name='t990'><x:list itemType='x:int'/></x:simpleType>";
    let grammar = schema(&(unions + ends));
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let found = thread.spawn(move || faults(&grammar, "<r>1</r>"));
    assert_eq!(found.unwrap().join().unwrap(), [""; 0]);
}

#[test]
fn keys_in_deeply_nested_scopes_pass_a_limit() {
    let grammar = schema(
        "<x:element name='r'><x:unique name='u'><x:selector xpath='.//r'/><x:field xpath='@a'/></x:unique></x:element>",
    );
    let found = faults(&grammar, &"<r>".repeat(5000));
    assert!(
        found[0].contains("identity constraints in all"),
        "{found:?}"
    );
}

#[test]
fn a_reader_that_wants_few_faults_is_not_given_all() {
    let options = Options::new().grammar(Some(schema(&root(
        "<x:choice maxOccurs='9'><x:element name='a'/></x:choice>",
    ))));
    let mut scanner = Scanner::new(&options)
        .validate(true)
        .tolerate_violations(true)
        .most_violations(3);
    scanner.push(format!("<r>{}</r>", "<b/>".repeat(1000)).as_bytes());
    let mut count = 0;
    while let Ok(tape) = scanner.next_tape() {
        assert!(tape.is_some());
        count += scanner.violations().len();
    }
    assert_eq!(count, 3);
}
