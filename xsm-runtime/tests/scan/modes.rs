//! Lenient reading, fragments and documents in a row.

use xsm_runtime::scan::Options;

use crate::{assert_refused, markup, read};

#[test]
fn lenient_reading_repairs_what_strict_reading_refuses() {
    #[rustfmt::skip]
    let cases = [
        ("<a>x\u{1}y\u{FFFF}</a>", "<a>xy</a>", "2 faults, the first at line 1, column 5"),
        ("<a b='&#1;'>x&#x0;</a>", "<a b=\"\">x</a>", "2 faults"),
        ("<a>&#xD83D;&#xDE00;</a>", "<a>😀</a>", "surrogate pair"),
        ("<a b='?x&y'>R&D &</a>", "<a b=\"?x&amp;y\">R&amp;D &amp;</a>", "3 faults"),
        ("<a>&nbsp;</a>", "<a>&amp;nbsp;</a>", "undeclared entity"),
        ("\n <?xml version='1.0'?><a/>", "<a/>", "blanks before"),
        ("<!DOCTYPE a [<!ELEMENT a><!ENTITY e 'x'>]><a>&e;</a>", "<a>x</a>", "broken DTD"),
        ("<p:a q:b='1'><p:c/></p:a>", "<p:a xmlns:p=\"urn:undeclared:p\" xmlns:q=\"urn:undeclared:q\" q:b='1'><p:c/></p:a>", "2 faults"),
        ("<a><b/>\n", "<a><b/>\n</a>", "1 fault at line 2, column 1: root element"),
    ];
    for (input, repaired, report) in cases {
        assert_refused(input, &Options::new(), &["--lenient"]);
        let transcript = read(input, &Options::new().lenient(true));
        assert_eq!((&*transcript.markup, transcript.error), (repaired, None));
        assert!(
            transcript.repairs.contains(report),
            "{}",
            transcript.repairs
        );
    }
}

#[test]
fn bad_bytes_are_repaired_on_request_and_the_advice_fits_the_text() {
    let options = Options::new().repair_bytes(true);
    let transcript = read(b"<a b='\xFF'>\xC3\xA9\xE2\x82x\xE9</a>", &options);
    assert_eq!(transcript.markup, "<a b='\u{FFFD}'>é\u{FFFD}x\u{FFFD}</a>");
    assert!(
        transcript
            .repairs
            .contains("3 faults, the first at line 1, column 7")
    );
    let lone_half = b"\xFF\xFE<\0a\0>\0\x00\xD8<\0/\0a\0>\0";
    assert_eq!(markup(lone_half, &options), "<a>\u{FFFD}</a>");
    for damaged in [&b"<a>\xC3\xA9 \xFF</a>"[..], b"<a>\xFF \xC3\xA9</a>"] {
        let error = read(damaged, &Options::new().lenient(true)).error.unwrap();
        assert!(
            error.contains("--repair bytes") && !error.contains("--encoding"),
            "{error}"
        );
    }
    assert_refused(b"<a>caf\xE9</a>", &Options::new(), &["--encoding"]);
}

#[cfg(feature = "html-entities")]
#[test]
fn references_of_html_are_read_on_request() {
    let input = "<!DOCTYPE a SYSTEM 'xhtml.dtd'><a b='&eacute;'>&nbsp;&LT;&fjlig;</a>";
    let transcript = read(input, &Options::new().repair_html_entities(true));
    assert_eq!(transcript.markup, "<a b=\"é\">\u{A0}&lt;fj</a>");
    assert!(transcript.repairs.contains("4 faults"));
    assert_refused(
        "<a>&nbsp;</a>",
        &Options::new(),
        &["--repair html-entities"],
    );
}

#[test]
fn version_1_1_has_its_own_line_ends_and_controls() {
    let (options, body) = (Options::new(), "<a>1\r\u{85}2\u{85}3\r\u{2028}\n€£</a>");
    for mark in ["", "\u{FEFF}"] {
        let input = format!("{mark}<?xml version='1.1'?>{body}");
        assert_eq!(markup(&input, &options), "<a>1\n2\n3\n\n\n€£</a>");
        let wide = Vec::from_iter(input.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(markup(wide, &options), "<a>1\n2\n3\n\n\n€£</a>");
    }
    let both = "<?xml version='1.1'?><a>\u{85}</a><?xml version='1.0'?><a>\u{85}</a>";
    assert_eq!(
        markup(both, &Options::new().documents(true)),
        "<a>\n</a><a>\u{85}</a>"
    );
    let new = |body| format!("<?xml version='1.1'?>{body}");
    assert_eq!(
        markup(new("<a xmlns:p='' b='&#2;'>&#1;</a>"), &options),
        "<a  b=\"\u{2}\">\u{1}</a>"
    );
    assert_refused(new("<a>\u{86}</a>"), &options, &["U+0086"]);
    assert_refused(new("<a>\u{1}</a>"), &options, &["U+0001"]);
    assert_refused(new("<a>&#0;</a>"), &options, &["illegal"]);
}

#[test]
fn lenient_reading_does_not_hide_a_cut_record() {
    for input in ["<a><b>x", "<a><b", "<a><b></a>"] {
        assert_refused(input, &Options::new().lenient(true), &[]);
    }
}

#[test]
fn a_fragment_has_any_content() {
    let options = Options::new().fragment(true);
    assert_eq!(markup("", &options), "");
    assert_eq!(
        markup("<?xml version='1.0'?>x<a/> <b>y</b>z", &options),
        "x<a/> <b>y</b>z"
    );
    assert_refused("<a/></a>", &options, &["no start tag"]);
    assert_refused("<a/><a>", &options, &["<a> is not closed"]);
}

#[test]
fn each_document_has_its_own_dtd_and_encoding() {
    let options = Options::new().documents(true);
    let input =
        b"<?xml version='1.0' encoding='latin1'?><!DOCTYPE a [<!ENTITY e '1'>]><a>\xE9&e;</a>\n\
        <?xml version='1.0'?><!DOCTYPE a [<!ENTITY e '2'>]><a>\xC3\xA9&e;</a><b/>\n";
    let transcript = read(input, &options);
    assert_eq!(transcript.markup, "<a>é1</a><a>é2</a><b/>");
    let ends = transcript
        .tokens
        .iter()
        .filter(|line| line.ends_with("DocumentEnd"));
    assert_eq!(ends.count(), 3);
    assert_refused(
        "<!DOCTYPE a [<!ENTITY e ''>]><a/><a>&e;</a>",
        &options,
        &["undeclared"],
    );
    assert!(read(" \n", &options).tokens.is_empty());
}
