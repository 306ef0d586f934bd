//! Every tier and every chunking gives one tape.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use xsm_runtime::scan::{Limit, Options};

use crate::transcript::agreed;

const DOCTYPE: &str = r#"<!DOCTYPE r [
<!ENTITY plain "é, plain"> <!ENTITY none ""> <!ENTITY brackets "]]">
<!ENTITY nested "&plain;&#38;#60;&#13;"> <!ENTITY tag "<b k='&plain;'>&nested;</b>">
<!ATTLIST a given CDATA "by default" k NMTOKENS #IMPLIED>
<!ENTITY quoted 'say "it" 	 twice'>
<!ATTLIST b id ID #IMPLIED p:k IDREF #IMPLIED>
<!ATTLIST title xmlns:q CDATA #FIXED "urn:fixed" q:j CDATA "&lt;&#10;é" id ID " x ">
<!ATTLIST p:a xmlns CDATA "urn:supplied">]>"#;

const PROLOGS: &[&str] = &[
    "",
    "<?xml version='1.0'?>\n",
    "<?xml version='1.0' standalone='yes'?><!-- a -->",
];

#[rustfmt::skip]
const ELEMENTS: &[&str] = &[
    "a", "b", "c", "title", "p:a", "q:b", "a-long-prefix:c", "é", "aé", "_x.y-1", "Товар", "p:日本",
    "カナ", "Наименование-товара",
    "a-name-of-just-thirty-one-bytes", "a-name-of-just-thirty-two-bytes.",
    "a-name-that-is-longer-than-any-vector-register-even-one-of-sixty-four-bytes",
];

#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "id", "k", "p:k", "q:j", "q:k", "given", "Статус", "xml:lang", "xmlnsx", "é", "name1a", "name2a",
    "an-attribute-name-longer-than-thirty-two-bytes",
];

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "x", " ", "  ", "\t", "\n", "\r\n", "é", "日本", "😀", "&amp;", "&#10;", "&#x1F600;", ">", "/",
    "=", "&plain;", "&nested;", "&none;", "thirty bytes of ordinary words", "&quoted;",
    "&lt;&gt;&quot;&apos;", "&#xA;&#xD;&#13;&#34;&#39;", "&#1103;", "&#xe9;",
];

#[rustfmt::skip]
const CONTENT: &[&str] = &[
    "] ", "]] ", "\"", "'", "\r", "&tag;", "&brackets;", "<![CDATA[]]>", "<![CDATA[<a>&]]]>",
    "<![CDATA[plain]]>", "<!-- <a> & -->", "<?target <a>?>", "<![CDATA[]]]]>", "<![CDATA[>]]>",
    "<!---->", "<!-- - ]]> -->", "<?é?>",
];

#[rustfmt::skip]
const DAMAGE: &[&[u8]] = &[
    b"", b"<", b">", b"&", b"\"", b"'", b"/", b":", b" ", b"=", b"1", b"]]>", b"\x01", b"\xFF",
    b"\xEF\xBF\xBF", b"&#1;", b"&#xD83D;&#xDE00;", b"&unknown;", b"</a>", b"<a>", b" k=\"1\"",
    b" xmlns:q=\"urn:p\"", b"<?xml version='1.0'?>", b"--", b"?>", b"<![CDATA[", b";", b"\xC3\x97",
    b" xmlns:p=''", b" xmlns:xml='x'", b" z:k='1'", b" xmlns='http://www.w3.org/2000/xmlns/'",
];

fn words(from: &'static [&str]) -> impl Strategy<Value = String> {
    vec(select(from), 0..4).prop_map(|words| words.concat())
}

fn attributes() -> impl Strategy<Value = String> {
    let layout = select(&[
        (" ", "=\"", "\""),
        ("\n\t", "='\"", "'"),
        (" ", " = \"'", "\" "),
        ("\n                                        ", "=\"", "\""),
    ]);
    let layout = prop_oneof![3 => Just((" ", "=\"", "\"")), 1 => layout];
    let declaration = select(&[
        "",
        "",
        "",
        "",
        " xmlns='urn:d'",
        " xmlns=''",
        " xmlns:p=\"urn:2\"",
        " xmlns:q='urn:&plain;' xmlns='urn:&amp;'",
    ]);
    let named = proptest::collection::btree_map(select(ATTRIBUTES), (layout, words(VALUES)), 0..4);
    (named, declaration).prop_map(|(named, declaration)| {
        let written = named
            .into_iter()
            .map(|(name, ((space, open, close), value))| {
                [space, name, open, &value, close].concat()
            });
        written.collect::<String>() + declaration
    })
}

fn document() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![2 => words(VALUES), 1 => words(CONTENT)];
    let node = leaf.prop_recursive(4, 40, 5, |inner| {
        let parts = (select(ELEMENTS), attributes(), vec(inner, 0..5));
        parts.prop_map(|(name, attributes, children)| match children.len() {
            0 => format!("<{name}{attributes}/>"),
            4 => format!("<{name}{attributes}>{}</{name} >", children.concat()),
            _ => format!("<{name}{attributes}>{}</{name}>", children.concat()),
        })
    });
    vec(node, 1..5).prop_map(|nodes| {
        let root = r#"r xmlns:p="urn:p" xmlns:q="urn:q" xmlns:a-long-prefix="urn:l""#;
        format!("{DOCTYPE}<{root}>{}</r>", nodes.concat())
    })
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..4usize, 1..200usize], 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_document_and_its_markup_read_alike(document in document(), sizes in sizes()) {
        let transcript = agreed(document.as_bytes(), &Options::new(), &sizes);
        prop_assert_eq!(transcript.error, None);
        let again = agreed(transcript.markup.as_bytes(), &Options::new(), &[]);
        let meaning = |lines: &[String]| -> Vec<String> {
            let lines = lines.iter().map(|line| line.split(" | ").next().unwrap());
            lines.map(|line| line.replace("\" idref", "\"").replace("\" id", "\"")).collect()
        };
        prop_assert_eq!(meaning(&again.tokens), meaning(&transcript.tokens));
    }

    #[test]
    fn documents_in_a_row_read_alike(
        documents in vec((select(PROLOGS), document()), 1..4),
        sizes in sizes(),
    ) {
        let input: String = documents.iter().flat_map(|(prolog, it)| [*prolog, it]).collect();
        let options = Options::new().documents(true);
        prop_assert_eq!(agreed(input.as_bytes(), &options, &sizes).error, None);
    }

    #[test]
    fn limits_are_passed_at_one_place(
        document in document(),
        sizes in sizes(),
        (attributes, depth, floor) in (3..6u64, 1..6u64, 0..300u64),
    ) {
        let options = Options::new()
            .limit(Limit::Attributes, attributes)
            .limit(Limit::Depth, depth)
            .limit(Limit::Expansion, 0)
            .limit(Limit::ExpansionFloor, floor);
        agreed(document.as_bytes(), &options, &sizes);
    }

    #[test]
    fn damage_has_one_outcome(
        document in document(),
        sizes in sizes(),
        edits in vec((any::<Index>(), 0..2usize, select(DAMAGE)), 1..3),
        [lenient, fragment, documents] in any::<[bool; 3]>(),
    ) {
        let mut input = document.into_bytes();
        for (place, removed, inserted) in edits {
            let at = DOCTYPE.len() + place.index(input.len() - DOCTYPE.len());
            input.splice(at..at + removed, inserted.iter().copied());
        }
        let options = Options::new().lenient(lenient).fragment(fragment).documents(documents);
        agreed(&input, &options, &sizes);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_tiers_that_are_compared_include_the_narrower_ones() {
    let tiers = format!("{:?}", xsm_runtime::scan::Tier::available());
    let wanted = [
        ("None", true),
        ("Sse2", !cfg!(target_feature = "sse4.2")),
        ("Sse4_2", is_x86_feature_detected!("sse4.2")),
        ("Avx2", is_x86_feature_detected!("avx2")),
    ];
    for (name, can_run) in wanted {
        assert!(tiers.contains(name) || !can_run, "{name} is not in {tiers}");
    }
}

#[test]
fn every_ascii_byte_is_classified_alike() {
    for byte in (0..128u8).map(char::from) {
        for shape in [
            "<_/>",
            "<a_/>",
            "<a _=\"\"/>",
            "<a b_=\"\"/>",
            "<a b=\"_\"/>",
            "<p:_/>",
        ] {
            let tag = shape.replace('_', &byte.to_string());
            let input = format!("<r xmlns:p='p'>{tag}<a/></r>");
            agreed(input.as_bytes(), &Options::new(), &[]);
        }
    }
}

#[test]
fn rare_bytes_are_found_at_every_alignment() {
    for rare in [
        "]]>",
        "&",
        "&lt;",
        "&quot",
        "&#xB;",
        "&#39;",
        "\u{1}",
        "\r\n",
        "\u{FFFE}",
        "<a b=\"1\" b=\"2\"/>",
    ] {
        for length in 0..140 {
            let input = format!("<r>{}{rare}{}<a/></r>", "x".repeat(length), "y".repeat(70));
            let is_legal = matches!(rare, "&lt;" | "&#39;" | "\r\n");
            assert_eq!(
                agreed(input.as_bytes(), &Options::new(), &[])
                    .error
                    .is_none(),
                is_legal
            );
        }
    }
}

#[test]
fn tokens_may_span_windows() {
    let long = "n".repeat(70_000);
    let record = "<a k=' x '>é&plain;\r\n<p:b p:k=\"&plain;\"/>&tag;</a>";
    let records = format!("{record}{}", " ".repeat(301)).repeat(400);
    let input =
        format!("{DOCTYPE}<r xmlns:p='p'>{records}<{long} {long}='{long}'>{long}</{long}></r>");
    assert_eq!(
        agreed(input.as_bytes(), &Options::new(), &[4099]).error,
        None
    );
}

#[test]
fn a_reference_with_any_one_byte_changed_has_one_outcome() {
    for reference in ["&lt;", "&amp;", "&quot;", "&apos;", "&#xA;", "&#10;"] {
        for at in 1..reference.len() {
            for byte in (b' '..0x7F).map(char::from) {
                let changed = format!("{}{byte}{}", &reference[..at], &reference[at + 1..]);
                let input = format!("<r><a b='{changed}'/>{changed}</r>");
                agreed(input.as_bytes(), &Options::new(), &[]);
            }
        }
    }
}

#[test]
fn a_repeated_attribute_is_found_in_a_tag_of_any_width() {
    for width in [1, 2, 62, 63, 64, 65, 248, 249, 250, 251, 300] {
        let names = (0..width).map(|number| format!(" a{number}=''"));
        let row = format!("<row{}", names.collect::<String>());
        for repeated in [0, width - 1] {
            let input = format!("<r>{row}/>{row}/>{row}\ta{repeated}=\"\"/></r>");
            let read = agreed(input.as_bytes(), &Options::new(), &[]);
            assert!(read.error.unwrap().contains("duplicate attribute"));
            assert_eq!(read.tokens.len(), 6);
        }
    }
}

#[test]
fn two_prefixes_are_compared_by_what_they_mean_in_each_tag() {
    let tag = "<a p:k='' q:k=''/>";
    let input = format!("<r xmlns:p='1' xmlns:q='2'>{tag}{tag}<b xmlns:q='1'>{tag}</b></r>");
    let read = agreed(input.as_bytes(), &Options::new(), &[]);
    assert!(read.error.unwrap().contains("duplicate attribute"));
    assert_eq!(read.tokens.len(), 7);
}

#[test]
fn more_names_and_prefixes_than_are_remembered_read_alike() {
    let record = |n| format!("<p{n}:e{n} xmlns:p{n}='{n}' a='' o:b=''><p{n}:c/></p{n}:e{n}>");
    let records: String = (0..300).map(record).collect();
    let more: String = (0..4500).map(|n| format!("<e{n} a='' b=''/>")).collect();
    let input = format!("<r><s xmlns:o='outer'>{records}{more}<o:last/></s></r>");
    assert_eq!(agreed(input.as_bytes(), &Options::new(), &[]).error, None);
}

#[test]
fn long_tags_are_read_among_long_texts() {
    let (long, text) = (
        "v".repeat(300),
        "words & more ".replace('&', "&amp;").repeat(700),
    );
    let mut input = String::from("<r xmlns:p='p'>");
    for length in 0..70 {
        let short = "x".repeat(length);
        let tag = format!("<a k='{short}>{long}' l='1' p:m='{short}' n='2'/>");
        input += &format!("{text}{short}{tag}<![CDATA[<{long}]]>");
    }
    assert_eq!(
        agreed(format!("{input}</r>").as_bytes(), &Options::new(), &[]).error,
        None
    );
}
