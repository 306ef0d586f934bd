//! Encodings and byte order marks.

use xsm_runtime::scan::Options;

use crate::{assert_refused, markup};

fn declared(encoding: &str, text: &[u8]) -> Vec<u8> {
    let start = format!("<?xml version='1.0' encoding='{encoding}'?><a>");
    [start.as_bytes(), text, b"</a>"].concat()
}

#[test]
fn utf_16_is_read_with_or_without_a_mark() {
    for mark in ["", "\u{FEFF}"] {
        let text = format!("{mark}<?xml version='1.0' encoding='UTF-16'?><a>é\r\n😀</a>");
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let input: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(markup(input, &Options::new()), "<a>é\n😀</a>");
        }
    }
}

#[test]
fn latin_1_is_not_windows_1252() {
    let input = declared("ISO-8859-1", b"\xE9\x80");
    assert_eq!(markup(input, &Options::new()), "<a>é\u{80}</a>");
}

#[test]
#[cfg(feature = "encodings")]
fn code_pages_are_read() {
    let cases: [(&str, &[u8], &str); 5] = [
        ("cp932", b"\x93\xFA", "日"),
        ("windows-1252", b"\x80", "€"),
        ("Shift_JIS", b"\x93\xFA\x96\x7B", "日本"),
        ("GBK", b"\xD6\xD0", "中"),
        ("ISO-2022-JP", b"\x1B$BF|\x1B(B", "日"),
    ];
    for (encoding, bytes, text) in cases {
        assert_eq!(
            markup(declared(encoding, bytes), &Options::new()),
            format!("<a>{text}</a>")
        );
    }
    assert_refused(
        declared("Shift_JIS", b"x\x93 "),
        &Options::new(),
        &["Shift_JIS", "column 47"],
    );
}

#[test]
fn a_bad_byte_is_an_error_that_the_option_cures() {
    let input = declared("UTF-8", b"\ncaf\xE9");
    let parts = ["0xE9", "--encoding", "line 2, column 4"];
    assert_refused(&input, &Options::new().lenient(true), &parts);
    assert_eq!(
        markup(&input, &Options::new().encoding("latin1")),
        "<a>\ncafé</a>"
    );
}

#[test]
fn a_declaration_that_cannot_be_true_is_refused() {
    assert_refused(
        declared("UTF-16", b""),
        &Options::new(),
        &["--encoding UTF-8"],
    );
    assert_refused(declared("klingon", b""), &Options::new(), &["klingon"]);
    assert_refused(b"\x1F\x8B\x08\0", &Options::new(), &["compressed"]);
}

#[test]
fn a_repaired_declaration_still_sets_the_encoding() {
    let input = b"<?xml version='1.0' encoding='latin1'?\0><a>\xC3\xA9</a>";
    assert_eq!(markup(input, &Options::new().lenient(true)), "<a>Ã©</a>");
}

#[test]
fn a_mark_outranks_the_option() {
    let options = Options::new().encoding("latin1");
    assert_eq!(markup("\u{FEFF}<a>é</a>", &options), "<a>é</a>");
    let wide = Vec::from_iter("<a>Ж</a>".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(markup(wide, &options), "<a>Ж</a>");
}

#[test]
fn a_later_mark_must_agree_with_its_declaration() {
    let input = [b"<a/>\xEF\xBB\xBF", &*declared("ISO-8859-1", b"")].concat();
    assert_refused(
        input,
        &Options::new().documents(true),
        &["--encoding UTF-8"],
    );
}

#[test]
fn characters_of_every_length_are_decoded_wherever_blocks_cut_them() {
    for letters in [
        "é",
        "Яя ",
        "日é",
        "\u{7FF}\u{800}\u{FFFD}",
        "😀x",
        "\u{D7FF}\u{E000}",
    ] {
        for padding in [0, 1, 37, 63] {
            let text = format!("<a>{}{}</a>", "x".repeat(padding), letters.repeat(150));
            for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
                let input: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
                assert_eq!(markup(input, &Options::new()), text);
            }
        }
    }
    let units = "<a>"
        .encode_utf16()
        .chain([0x44F; 200])
        .chain([0xDC00; 200]);
    let input: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    assert_refused(input, &Options::new(), &["UTF-16", "column 204"]);
}

#[test]
#[cfg(feature = "encodings")]
fn every_byte_of_a_code_page_is_what_the_library_says() {
    for label in [
        "windows-1251",
        "windows-1252",
        "windows-874",
        "KOI8-R",
        "ISO-8859-7",
    ] {
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        for byte in 128..=255 {
            let bytes = [&[b'x'; 70][..], &[byte, b'y'].repeat(50)].concat();
            let input = declared(label, &bytes);
            match encoding.decode_without_bom_handling_and_without_replacement(&bytes) {
                Some(text) => assert_eq!(markup(input, &Options::new()), format!("<a>{text}</a>")),
                None => assert_refused(input, &Options::new(), &[&format!("0x{byte:02X}")]),
            }
        }
    }
}

#[test]
fn line_ends_of_every_kind_are_one_line_feed() {
    let text = "a\rb\r\nc\n\r\r\n，\u{FFFD}".repeat(40);
    let expected = "a\nb\nc\n\n\n，\u{FFFD}".repeat(40);
    assert_eq!(
        markup(format!("<a>{text}</a>"), &Options::new()),
        format!("<a>{expected}</a>")
    );
    assert_refused(
        format!("<a>{text}</b>"),
        &Options::new(),
        &["line 201, column 3"],
    );
}
