//! Built-in types, facets, lists and unions.

use xsm_runtime::scan::validate::Grammar;

use crate::{check, faults, pattern, restricted, schema};

/// The values are separated by `|`.
#[track_caller]
fn assert_takes(grammar: &Grammar, valid: &str, invalid: &str) {
    for (values, count) in [(valid, 0), (invalid, 1)] {
        for value in values.split('|') {
            let found = faults(grammar, &format!("<r xmlns:p='u'>{value}</r>"));
            assert_eq!(found.len(), count, "{value:?}: {found:?}");
        }
    }
}

#[test]
fn built_in_types_are_spelt_as_in_version_1_0() {
    for (name, valid, invalid) in [
        ("boolean", "true| 0 ", "TRUE|yes|"),
        (
            "decimal",
            "-.5|+1.|123456789012345678901234567890123.4",
            "1e3|.|1,5|1 2",
        ),
        ("byte", "-128|+0127", "128|1.0|"),
        (
            "unsignedLong",
            "18446744073709551615|-0",
            "18446744073709551616|-1",
        ),
        ("double", "1E-3|INF|NaN|1e999", "+INF|inf|1e|0x1"),
        (
            "date",
            "2024-02-29|-0001-01-01Z|12345-01-01+14:00",
            "2023-02-29|0000-01-01|2024-1-1|2024-01-01+14:01",
        ),
        (
            "dateTime",
            "2024-01-01T24:00:00|2024-01-01T01:02:03.5Z",
            "2024-01-01T24:00:01|2024-01-01|2024-01-01T01:02:60",
        ),
        ("gMonthDay", "--02-29", "--02-30|02-29"),
        ("duration", "-P1Y2M3DT4H5M6.7S|PT0S", "P|PT|P1S|P1M1Y|P1.5D"),
        ("hexBinary", "|0aFF", "0|0g"),
        (
            "base64Binary",
            "|QUJD\nREVG&#13;\n|QQ= =",
            "QUJ|QR==|QQ==QQ==|é",
        ),
        ("anyURI", "|a b|http://a/é#b", "%zz|a#b#c|1:a"),
        ("QName", "a|p:a", "q:a|p:|1"),
        ("language", "en|de-CH-1996", "|en_GB|toolonger"),
        ("NMTOKENS", "1 a:b", "|a,b"),
    ] {
        assert_takes(&restricted(name, ""), valid, invalid);
    }
}

#[test]
fn facets_look_at_values_and_not_at_spellings() {
    for (base, facet, value, valid, invalid) in [
        ("string", "length", "2", "é𝄞| a", "a|abc"),
        ("token", "maxLength", "3", "  a   b ", "a b c"),
        ("base64Binary", "minLength", "3", "QUJD", "QQ=="),
        ("NMTOKENS", "length", "2", "a b", "a"),
        (
            "decimal",
            "totalDigits",
            "3",
            "00123.00|0.001",
            "1234|0.0001",
        ),
        ("decimal", "fractionDigits", "2", "1.2300", "1.234"),
        ("decimal", "enumeration", "1.50", "+01.5", "1.51|-1.5"),
        ("decimal", "maxExclusive", "-0.5", "-0.51|-1", "-0.5|-0.4|0"),
        ("float", "minInclusive", "0", "-0|INF", "-1e-9|NaN"),
        (
            "dateTime",
            "enumeration",
            "2020-01-01T00:00:00Z",
            "2020-01-01T01:00:00+01:00",
            "2020-01-01T00:00:00",
        ),
        (
            "date",
            "maxInclusive",
            "2020-01-02Z",
            "2020-01-01",
            "2020-01-02",
        ),
        ("duration", "maxInclusive", "P1M", "P27D", "P30D"),
        ("int", "pattern", r"\d{2}", " 07 ", "7"),
    ] {
        let facet = format!("<x:{facet} value='{value}'/>");
        assert_takes(&restricted(base, &facet), valid, invalid);
    }
}

#[test]
fn patterns_have_the_dialect_of_schemas() {
    for (source, valid, invalid) in [
        ("a|bc", "a|bc", "abc|ab|"),
        ("^a$", "^a$", "a"),
        (r"[a-z-[aeiou]]+\p{IsGreek}", "bcα", "aα|bc"),
        (r"\i\c*\/.", "a1/é", "1a/b|a/\n"),
    ] {
        assert_takes(&pattern(source), valid, invalid);
    }
}

#[test]
fn a_list_of_a_union_names_the_item_at_fault() {
    let grammar = schema(
        "<x:element name='r'><x:simpleType><x:list><x:simpleType><x:union memberTypes='x:int x:date'/>
         </x:simpleType></x:list></x:simpleType></x:element>",
    );
    check(
        &grammar,
        &[
            ("<r> 1\n2020-01-01 </r>", ""),
            ("<r>1 b 3</r>", "item 2 of <r>"),
        ],
    );
}

#[test]
fn a_value_may_come_in_pieces() {
    let cases = [
        ("<r>1<!---->&#50;<![CDATA[3]]></r>", ""),
        ("<r>1<?p?>2<![CDATA[8]]></r>", "= 128"),
    ];
    check(&restricted("byte", ""), &cases);
}
