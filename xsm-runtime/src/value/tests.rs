use super::*;
use crate::functions::{arrays, deep_equal::deep_equal, maps};

const DEPTH: usize = 200_000;

fn nested(wrap: impl Fn(Sequence) -> Sequence) -> Sequence {
    (0..DEPTH).fold(1.into(), |inner, _| wrap(inner))
}

#[test]
fn deep_arrays_do_not_overflow_the_stack() {
    let deep = nested(|inner| Array::from([[inner, 2.into()].into_iter().collect()]).into());
    assert_eq!(deep.atomized().unwrap().len(), DEPTH + 1);
    assert_eq!(arrays::flatten(&deep).unwrap().len(), DEPTH + 1);
    assert!(deep_equal(&deep, &deep).unwrap());
}

#[test]
fn deep_maps_do_not_overflow_the_stack() {
    let deep = nested(|inner| Map::new().put(0.into(), inner).into());
    let found = maps::find(&deep, &0.into()).unwrap();
    assert_eq!(arrays::size(&found).unwrap(), DEPTH as i64);
    assert!(deep_equal(&deep, &deep).unwrap());
}

#[test]
fn a_double_is_the_same_key_only_as_its_exact_value() {
    let exact = |text| Atomic::Decimal(parse_decimal(text).unwrap());
    for (double, text, expected) in [
        (-3.0, "-3", true),
        (0.5, "0.5", true),
        (0.1, "0.1", false),
        (9_007_199_254_740_992.0, "9007199254740993", false),
    ] {
        assert_eq!(Atomic::Double(double).is_same_key(&exact(text)), expected);
    }
}

#[test]
fn a_decimal_has_one_text_however_it_is_made() {
    for digits in [0, 1, 7, 10, 1200, 1234, i64::MAX, 1_000_000_000_000_000_000] {
        for (scale, sign) in (0..=28).flat_map(|scale| [(scale, 1), (scale, -1)]) {
            let value = super::Atomic::from(super::Decimal::new(sign * digits, scale));
            assert_eq!(value.text(), value.to_string());
            let read = super::parse_decimal(&value.text()).unwrap();
            assert_eq!(Some(read), value.as_decimal());
        }
    }
}
