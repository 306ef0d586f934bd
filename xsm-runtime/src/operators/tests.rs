use super::*;
use crate::functions::{aggregates::probe, comparisons::general_eq};
use crate::operators::SortKey;
use crate::value::{Array, AtomicType, Sequence};

/// Values written as `type:text`, or as plain untyped text. `-` is the empty sequence.
fn values(words: &str) -> Sequence {
    let value = |word: &str| match word.split_once(':') {
        Some((kind, text)) => Atomic::parse(text, AtomicType::from_name(kind).unwrap()).unwrap(),
        None => Atomic::untyped(word),
    };
    (words
        .split_whitespace()
        .filter(|word| *word != "-")
        .map(value))
    .collect()
}

/// Tuples separated by `;`, of fields separated by `,`.
fn tuples(text: &str) -> Sequence {
    let tuple = |fields: &str| fields.split(',').map(values).collect::<Array>();
    text.split(';').map(tuple).collect()
}

fn shown(result: Result<Sequence>) -> String {
    match result {
        Ok(sequence) => format!("{sequence:?}"),
        Err(error) => error.code().unwrap().into(),
    }
}

/// Runs the fold twice, since finishing must leave it as new.
fn folded(kind: &FoldKind, input: &Sequence) -> String {
    let mut fold = kind.start();
    let first = shown(fold.items(input).and_then(|()| fold.finish()));
    if first.starts_with('[') {
        assert_eq!(shown(fold.items(input).and_then(|()| fold.finish())), first);
    }
    first
}

#[test]
fn folds_of_values() {
    use FoldKind::*;
    for (kind, input, expected) in [
        (Items, "a integer:1", Ok("a integer:1")),
        (Count, "a b", Ok("integer:2")),
        (Exists, "", Ok("boolean:false")),
        (First, "a b", Ok("a")),
        (Last, "a b", Ok("b")),
        (
            Join("+".into()),
            "string: a double:1e6",
            Ok("string:+a+1.0E6"),
        ),
        (Sum, "", Ok("integer:0")),
        (Sum, "decimal:0.1 decimal:0.2", Ok("decimal:0.3")),
        (Sum, "integer:1 2.5", Ok("double:3.5")),
        (Sum, "1 x", Err("FORG0001")),
        (Sum, "1 dayTimeDuration:P1D", Err("FORG0006")),
        (
            Sum,
            "integer:9223372036854775807 integer:1",
            Err("FOAR0002"),
        ),
        (
            Average,
            "integer:9223372036854775807 integer:1",
            Ok("decimal:4611686018427387904"),
        ),
        (Average, "", Ok("")),
        (Min, "integer:1 float:2 integer:3", Ok("float:1")),
        (Max, "1 NaN 3", Ok("double:NaN")),
        (Max, "anyURI:b string:a", Ok("string:b")),
        (Max, "duration:P1D", Err("FORG0006")),
        (
            Distinct,
            "a string:a 1 integer:1 double:1",
            Ok("a 1 integer:1"),
        ),
        (
            Distinct,
            "double:NaN float:NaN double:0 double:-0",
            Ok("double:NaN double:0"),
        ),
        (Distinct, "decimal:1.2 float:1.2", Ok("decimal:1.2")),
    ] {
        let expected = expected.map_or_else(String::from, |words| shown(Ok(values(words))));
        assert_eq!(
            folded(&kind, &values(input)),
            expected,
            "{kind:?} of {input}"
        );
    }
}

#[test]
fn distinct_text_is_the_same_as_its_item() {
    let mut distinct = Distinct::new();
    distinct.items(&values("a")).unwrap();
    assert!(
        ["a", "b", "b"]
            .iter()
            .all(|text| distinct.untyped(text).is_ok())
    );
    assert_eq!(shown(distinct.finish()), shown(Ok(values("a b"))));
}

#[test]
fn sorting_is_stable_and_places_empty_and_nan() {
    let input = tuples("integer:2,a; -,b; double:NaN,c; decimal:1,d; double:2,e");
    for (descending, empty_greatest, expected) in [
        (false, false, "b c d a e"),
        (false, true, "d a e c b"),
        (true, false, "a e d c b"),
    ] {
        let kind = FoldKind::Sort(vec![SortKey {
            descending,
            empty_greatest,
        }]);
        assert_eq!(folded(&kind, &input), shown(Ok(values(expected))));
        assert_eq!(folded(&kind, &tuples("x,a; integer:1,b")), "XPTY0004");
    }
}

#[test]
fn groups_come_in_order_of_first_appearance() {
    let members = vec![FoldKind::Count, FoldKind::Sum];
    let kind = FoldKind::Group { keys: 1, members };
    assert_eq!(
        folded(&kind, &tuples("b,x,1; -,x,2; string:b,x y,3; -,-,4")),
        shown(Ok(tuples("b,integer:3,double:4; -,integer:1,double:6")))
    );
}

#[test]
fn probing_agrees_with_a_nested_loop() {
    let keys = [
        "1",
        "01 1",
        "x",
        "-",
        "NaN",
        "string:1",
        "anyURI:x",
        "integer:1",
        "decimal:1.2",
        "1.2",
        "float:1.2",
        "double:1.2",
        "double:NaN",
        "boolean:1",
        "P1D",
        "dayTimeDuration:PT24H",
        "duration:P1D",
    ];
    for stored in keys
        .iter()
        .flat_map(|first| keys.map(|second| [*first, second]))
    {
        let mut index = Index::new();
        for (row, key) in (0_i64..).zip(stored) {
            index
                .tuple(&[Field::Items(&values(key)), Field::Integer(row)])
                .unwrap();
        }
        let index = index.finish().unwrap();
        for wanted in keys.map(values) {
            let expected = (0_i64..).zip(stored).map(|(row, key)| {
                Ok(Sequence::from(
                    general_eq(&wanted, &values(key))?.then_some(row),
                ))
            });
            let expected: Result<Sequence> = expected.collect();
            let [found, expected] = [probe(&index, &wanted), expected]
                .map(|rows| rows.ok().map(|rows| format!("{rows:?}")));
            assert_eq!(found, expected, "{wanted:?} in {stored:?}");
        }
    }
}

#[test]
fn a_short_list_is_reused_only_once_it_is_given_back() {
    let mut fold = Items::new();
    let mut round = |words| {
        fold.reset();
        values(words).try_for_each(|item| fold.item(item)).unwrap();
        fold.finish().unwrap()
    };
    let kept = round("a b");
    let addresses = ["c d", "e f", "g h"].map(|words| round(words).stored().as_ptr());
    assert_eq!(addresses[0], addresses[2]);
    assert_eq!(shown(Ok(kept)), shown(Ok(values("a b"))));
}

#[test]
fn sorting_looks_past_the_start_of_a_key() {
    for ascending in [
        "string: abcdefgh abcdefgha abcdefghb b é",
        "double:-INF double:-2 double:-1e-300 double:0 double:1e-300 double:INF",
        "decimal:-0.5 integer:9007199254740992 integer:9007199254740993",
    ] {
        let keys = values(ascending);
        let input = keys
            .iter()
            .rev()
            .map(|key| Array::from([key.clone().into(), key.into()]));
        let kind = FoldKind::Sort(vec![SortKey::default()]);
        assert_eq!(folded(&kind, &input.collect()), shown(Ok(keys)));
    }
}

#[test]
fn a_list_too_long_to_hold_is_refused() {
    let range = Sequence::range(1, i64::MAX).unwrap();
    let mut fold = Items::new();
    fold.items(&range).unwrap();
    assert_eq!(fold.item(&1.into()).unwrap_err().code(), Some("XPDY0130"));
}

/// Of every type that has an order, from the least.
const ASCENDING: &[&str] = &[
    "decimal:-79228162514264337593543950335 integer:-9223372036854775808 integer:-257 integer:-256 \
     decimal:-1.5 decimal:-1.05 integer:-1 decimal:-0.0000000000000000000000000001 byte:0 \
     decimal:0.001 decimal:0.01 decimal:0.1 decimal:0.11 integer:1 decimal:1.0000000001 \
     integer:255 decimal:255.5 integer:256 decimal:79228162514264337593543950335",
    "double:-INF decimal:-2.5 float:-2 integer:0 float:0.5 decimal:0.75 integer:3 double:1e30",
    "float:-1 decimal:0.25 integer:7 float:INF",
    "date:-0001-01-01 date:1969-12-31 date:2024-01-01+05:00 date:2024-01-01-05:00",
    "dayTimeDuration:-P1D dayTimeDuration:PT0.5S dayTimeDuration:PT1S",
    "yearMonthDuration:-P1Y yearMonthDuration:P1M",
    "hexBinary: hexBinary:00 hexBinary:0000 hexBinary:01 hexBinary:FF",
    "boolean:false boolean:true",
    "a anyURI:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab token:ab",
];

#[test]
fn keys_of_each_type_sort_as_they_compare() {
    for (words, descending) in ASCENDING.iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut keys = Vec::from_iter(values(words));
        let (even, odd) = (keys.iter().step_by(2), keys.iter().skip(1).step_by(2));
        let tuple = |key: &Item| Array::from([key.clone().into(), key.clone().into()]);
        let input = odd.rev().chain(even).map(tuple).collect();
        let order = SortKey {
            descending,
            empty_greatest: false,
        };
        if descending {
            keys.reverse();
        }
        assert_eq!(
            folded(&FoldKind::Sort(vec![order]), &input),
            shown(Ok(keys.into()))
        );
    }
}

#[test]
fn numbers_that_are_equal_in_the_widest_type_keep_their_order() {
    let input = tuples(
        "integer:9007199254740993,a; decimal:1.50,b; integer:9007199254740992,c; double:1.5,d",
    );
    let kind = FoldKind::Sort(vec![SortKey::default()]);
    assert_eq!(folded(&kind, &input), shown(Ok(values("b d a c"))));
}

#[test]
fn packed_values_come_back_as_they_were() {
    let words =
        ASCENDING.join(" ") + " gYear:2024Z duration:P1Y2DT3.5S base64Binary:AAEC double:NaN";
    let atomics = values(&words);
    let name = Sequence::from(crate::value::QName::new("urn:a", "p", "b"));
    let map =
        crate::value::Map::from_iter([(1.into(), atomics.clone()), ("k".into(), name.clone())]);
    let range = Sequence::range(-1, 1 << 40).unwrap();
    let all = Array::from([
        atomics,
        Sequence::empty(),
        map.into(),
        range,
        "é".repeat(900).into(),
    ]);
    // The first rows are pinned, the later ones copied, and then what repeats is pinned again.
    let mut queue = Queue::new();
    let rows = Sequence::from_iter((0..400).map(|_| all.clone()));
    rows.try_for_each(|row| queue.tuple(&[Field::Item(row), Field::Items(&name)]))
        .unwrap();
    let expected = rows
        .iter()
        .map(|row| Array::from([row.into(), name.clone()]));
    assert_eq!(shown(queue.finish()), shown(Ok(expected.collect())));
}

#[test]
fn very_many_groups_give_the_same_sums_and_fail_at_the_same_tuple() {
    const GROUPS: i64 = 21_000;
    let mut group = Group::new(1, vec![FoldKind::Count, FoldKind::Sum]);
    let add =
        |group: &mut Group, key: i64, value: i64| group.tuple(&[key, 0, value].map(Field::Integer));
    (0..2 * GROUPS + 5)
        .try_for_each(|n| add(&mut group, n % GROUPS, n))
        .unwrap();
    let expected = (0..GROUPS).map(|key| {
        let members = (key..2 * GROUPS + 5).step_by(GROUPS as usize);
        Array::from([key, members.clone().count() as i64, members.sum()].map(Sequence::from))
    });
    assert!(shown(group.finish()) == shown(Ok(expected.collect())));

    (0..GROUPS).try_for_each(|n| add(&mut group, n, 1)).unwrap();
    assert_eq!(
        add(&mut group, 7, i64::MAX).unwrap_err().code(),
        Some("FOAR0002")
    );
}
