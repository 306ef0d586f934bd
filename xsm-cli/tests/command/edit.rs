//! `xsm edit`.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::{Folder, mentions};

fn edit(xml: impl Into<Vec<u8>>, arguments: &[&str]) -> Assert {
    let mut command = Folder::new().xsm(&["edit"]);
    command
        .current_dir(".")
        .args(arguments)
        .write_stdin(xml)
        .assert()
}

#[track_caller]
fn assert_edits(cases: &[(&str, &[&str], &str)]) {
    for (xml, arguments, expected) in cases {
        edit(*xml, arguments).success().stdout(expected.to_string());
    }
}

#[test]
fn each_edit_changes_only_its_own_bytes() {
    let xml = "<?xml version='1.0'?>\r\n<!DOCTYPE r [<!ENTITY e '<b/>'><!ENTITY t 'text'>]>\r\n\
        <r xmlns:p='u' ><a  x = 'p:&t;' y=\">\" ><![CDATA[<]]>&t;&#65;</a ><!--<a>--><c/>&e;<?i <?></r>\r\n";
    for (arguments, old, new) in [
        (
            &["--delete", "/r/a"][..],
            "<a  x = 'p:&t;' y=\">\" ><![CDATA[<]]>&t;&#65;</a >",
            "",
        ),
        (&["--delete", "//@x"], "  x = 'p:&t;'", ""),
        (&["--delete", "//a/text()"], "<![CDATA[<]]>&t;&#65;", ""),
        (&["--delete", "//comment() | //c"], "<!--<a>--><c/>", ""),
        (&["--rename", "//c", "p:d"], "<c/>", "<p:d/>"),
        (&["--rename", "//@y", "z"], " y=", " z="),
        (
            &["--rename", "//processing-instruction()", "j"],
            "<?i ",
            "<?j ",
        ),
        (
            &["--set", "//@x", "\"'&amp;\" || ."],
            "'p:&t;'",
            "'&apos;&amp;p:text'",
        ),
        (
            &["--set", "//a", "lower-case(.), 1"],
            "<![CDATA[<]]>&t;&#65;",
            "&lt;texta 1",
        ),
        (&["--set", "//c", "'a&#10;b'"], "<c/>", "<c>a\r\nb</c>"),
        (
            &["--set", "//comment()", "'new'"],
            "<!--<a>-->",
            "<!--new-->",
        ),
        (
            &["--append", "//a", "<n>{ string(@y) }</n>"],
            "</a >",
            "<n>&gt;</n></a >",
        ),
        (
            &["--append", "//c", "attribute k { 1 }"],
            "<c/>",
            "<c k=\"1\"/>",
        ),
        (
            &["--before", "//c", "'<'", "--after", "//c", "<n/>"],
            "<c/>",
            "&lt;<c/><n/>",
        ),
        (
            &["--after", "/r", "comment { 'end' }"],
            "</r>",
            "</r><!--end-->",
        ),
    ] {
        edit(xml, arguments)
            .success()
            .stderr("")
            .stdout(xml.replacen(old, new, 1));
    }
}

#[test]
fn all_paths_see_the_original() {
    assert_edits(&[
        (
            "<r><a>1</a><b>2</b></r>",
            &["--rename", "//a", "b", "--rename", "//b", "a"],
            "<r><b>1</b><a>2</a></r>",
        ),
        (
            "<r><a>1</a><b>2</b></r>",
            &["--set", "//a", "../b", "--set", "//b", "../a"],
            "<r><a>2</a><b>1</b></r>",
        ),
        (
            "<r><a><a/><b/></a><b/></r>",
            &["--delete", "//a", "--set", "//b", "count(//a)"],
            "<r><b>2</b></r>",
        ),
        (
            "<r><a/><a/><a/></r>",
            &["--set", "/r/a[position() > 1]", "position()"],
            "<r><a/><a>1</a><a>2</a></r>",
        ),
        (
            "<r><a/></r>",
            &["--append", "(//a, //a)", "$v", "--var", "v=<"],
            "<r><a>&lt;</a></r>",
        ),
    ]);
}

#[test]
fn the_result_stays_well_formed() {
    assert_edits(&[
        ("<r>]]<a/>></r>", &["--delete", "//a"], "<r>]]&gt;</r>"),
        ("<r>]<a/><a/>]></r>", &["--delete", "//a"], "<r>]]&gt;</r>"),
        (
            "<r><a/>></r>",
            &["--after", "//a", "']]'"],
            "<r><a/>]]&gt;</r>",
        ),
        (
            "<r><a/></r>",
            &["-N", "p=u", "--rename", "//a", "p:a"],
            "<r><p:a xmlns:p=\"u\"/></r>",
        ),
        (
            "<r xmlns='u'><a/></r>",
            &["-N", "=u", "--append", "//a", "<b/>"],
            "<r xmlns='u'><a><b/></a></r>",
        ),
        (
            "<!DOCTYPE r [<!ATTLIST r xmlns:p CDATA 'u'>]><r><p:a/></r>",
            &["--rename", "/r", "s"],
            "<!DOCTYPE r [<!ATTLIST r xmlns:p CDATA 'u'>]><s xmlns:p=\"u\"><p:a/></s>",
        ),
        (
            "<r xmlns='u'/>",
            &["--append", "/*", "<b/>"],
            "<r xmlns='u'><b xmlns=\"\"/></r>",
        ),
        (
            "<!DOCTYPE r [<!ATTLIST r k CDATA 'd'>]><r/>",
            &["--set", "/r/@k", "1"],
            "<!DOCTYPE r [<!ATTLIST r k CDATA 'd'>]><r k=\"1\"/>",
        ),
    ]);
    let xml = "<!DOCTYPE r [<!ENTITY e '<b/>'>]><r x='1' y='2'><a><c/></a>&e;<!--c--></r>";
    for (arguments, message) in [
        (&["--delete", "/r"][..], "must keep its root"),
        (&["--after", "/r", "<r/>"], "outside the root"),
        (&["--rename", "/r/@x", "y"], "two attributes named y"),
        (
            &["--append", "/r", "attribute x { 1 }"],
            "two attributes named x",
        ),
        (&["--rename", "//a", "q:a"], "-N q=URI"),
        (&["--set", "//comment()", "'--'"], "end this node early"),
        (&["--delete", "//b"], "comes from an entity"),
        (&["--delete", "<a/>"], "not of the input"),
        (
            &["--set", "//a", "1", "--set", "/r/a", "2"],
            "conflicts with --set //a",
        ),
        (
            &["--rename", "//a", "m", "--rename", "/r/a", "n"],
            "conflicts with --rename //a",
        ),
        (
            &["--delete", "//a", "--append", "/r/a", "1"],
            "conflicts with --delete //a",
        ),
        (
            &["--set", "//a", "1", "--rename", "//c", "d"],
            "conflicts with --set //a",
        ),
    ] {
        edit(xml, arguments).code(1).stderr(contains(message));
    }
    edit(xml, &["--rename", "//a", "a b"]).code(2);
    edit(xml, &["--delete", "//a["])
        .code(2)
        .stderr(contains("XPST0003"));
    edit(xml, &["--set", "//a", "New"])
        .success()
        .stderr(contains("needs quotes"));
    edit(xml, &["--delete", "//p:a"])
        .code(2)
        .stderr(contains("-N PREFIX=URI"));
    edit(xml, &["--delete", "//z"])
        .success()
        .stdout(xml)
        .stderr(contains("--delete //z matched nothing"));
}

#[test]
fn the_encoding_is_kept() {
    let text = |encoding, content| {
        format!("<?xml version='1.0' encoding='{encoding}'?><r>ю<a>{content}</a>ю</r>")
    };
    let arguments = ["--set", "//a", "'я' || . || '😀'"];
    for encoding in [encoding_rs::WINDOWS_1251, encoding_rs::SHIFT_JIS] {
        let bytes = |content| encoding.encode(&text(encoding.name(), content)).0.to_vec();
        edit(bytes("ж"), &arguments)
            .success()
            .stdout(bytes("яж&#x1F600;"));
        edit(bytes(""), &["--append", "//a", "<é/>"])
            .code(1)
            .stderr(mentions(&[encoding.name(), "cannot spell"]));
    }
    for spell in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = |content| {
            Vec::from_iter(
                format!("\u{FEFF}{}", text("UTF-16", content))
                    .encode_utf16()
                    .flat_map(spell),
            )
        };
        edit(bytes("ж"), &arguments).success().stdout(bytes("яж😀"));
    }
}

/// Records of many lengths, so that windows end at every kind of place.
#[test]
fn a_long_input_is_edited_in_little_memory() {
    let document = |record: &dyn Fn(usize, &str) -> String| {
        let records = (0..9000).map(|n| record(n, &"é\r\n&lt;".repeat(n * n % 37)));
        format!("<r>{}</r>", String::from_iter(records))
    };
    let before =
        document(&|n, text| format!("<a k='{n}'>{text}<b>{text}</b><n>{}</n></a>\r\n", n % 3));
    let after = document(&|n, text| match n % 3 {
        0 => "\r\n".to_owned(),
        rest => format!("<a k='{}'><c>{text}</c><n>{rest}</n>!</a>\r\n", n + 1),
    });
    let edits = "--delete /r/a[1] --delete //a[n=0] --delete //a/text() --set //@k .+1 --rename //b c --append //a[n>0] '!' --max-memory 1MiB";
    let edited = edit(before, &Vec::from_iter(edits.split(' '))).success();
    assert!(edited.get_output().stdout == after.as_bytes());
}

#[test]
fn the_output_may_be_the_input() {
    let folder = Folder::new();
    let delete = |arguments: &[&str]| {
        folder
            .xsm(&["edit", "--delete", "//a[1]"])
            .args(arguments)
            .assert()
    };
    delete(&["letters.xml", "-o", "letters.xml"]).success();
    assert_eq!(folder.read("letters.xml"), "<r><a>y</a></r>");

    folder.write("in/one.xml", "<r><a/>1</r>");
    folder.write("in/more/two.xml", "<r><a/>2</r>");
    delete(&["in", "-o", "in/one.xml"])
        .failure()
        .stderr(contains("name a folder"));
    delete(&["in", "-o", "in"]).success();
    assert_eq!(
        folder.read("in/one.xml") + &folder.read("in/more/two.xml"),
        "<r>1</r><r>2</r>"
    );

    folder.write("cut.xml", "<r><a/>");
    delete(&["cut.xml", "-o", "cut.xml"]).code(1);
    delete(&["cut.xml", "-o", "cut.xml", "--keep-going"]).failure();
    assert_eq!(folder.read("cut.xml"), "<r><a/>");
}
