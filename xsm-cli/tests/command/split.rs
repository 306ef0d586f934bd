//! `xsm split`.

use std::fs;

use predicates::str::contains;

use crate::{Folder, mentions};

const SHOP: &str = "<s xmlns='urn:s' xmlns:p='urn:p' n='a&amp;b'>\
    <g id='1'><o k='x'>1<o k='in'/></o><o k='y'>2</o></g><g id='2'><o p:j='' k='x'>3</o></g></s>";

/// The name and text of each file, without its declaration, its line ends and the shop's root.
fn split(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    folder
        .xsm(&["split", "-o", "out"])
        .args(arguments)
        .assert()
        .success();
    let root = r#"<s xmlns="urn:s" xmlns:p="urn:p" n="a&amp;b">"#;
    let mut files = Vec::from_iter(fs::read_dir(folder.path("out")).unwrap().map(|file| {
        let name = file.unwrap().file_name().into_string().unwrap();
        let text = folder.read(&format!("out/{name}"));
        format!(
            "{name} {}",
            String::from_iter(text.lines().skip(1)).replace(root, "<s>")
        )
    }));
    fs::remove_dir_all(folder.path("out")).unwrap();
    files.sort();
    files
}

#[test]
fn each_file_has_its_records_inside_their_ancestors() {
    let folder = Folder::new();
    folder.write("in.xml", SHOP);
    assert_eq!(
        split(&folder, &["in.xml", "--record", "/s/g/o", "--records", "2"]),
        [
            r#"000001.xml <s><g id="1"><o k='x'>1<o k='in'/></o><o k='y'>2</o></g></s>"#,
            r#"000002.xml <s><g id="2"><o p:j='' k='x'>3</o></g></s>"#,
        ]
    );
    assert_eq!(
        split(&folder, &["in.xml", "--record", "o", "--by", "@k"]),
        [
            r#"x.xml <s><g id="1"><o k='x'>1<o k='in'/></o></g><g id="2"><o p:j='' k='x'>3</o></g></s>"#,
            r#"y.xml <s><g id="1"><o k='y'>2</o></g></s>"#,
        ]
    );
}

#[test]
fn the_default_records_are_children_that_repeat_or_else_roots() {
    let folder = Folder::new();
    folder.write("one.xml", "<r><a>x</a><b/></r>");
    assert_eq!(
        split(&folder, &["letters.xml", "letters.xml", "--records", "3"]),
        [
            "000001.xml <r><a>x</a><a>y</a><a>x</a></r>",
            "000002.xml <r><a>y</a></r>"
        ]
    );
    assert_eq!(
        split(&folder, &["one.xml", "one.xml", "--by", "a"]),
        ["x.xml <r><a>x</a><b/></r>", "x~2.xml <r><a>x</a><b/></r>"]
    );
    let mut piped = folder.xsm(&["split", "-o", "out", "--records", "1"]);
    piped
        .write_stdin(SHOP)
        .assert()
        .stderr(mentions(&["children of the root", "files: 2"]));
}

#[test]
fn a_record_may_span_windows_and_wait_for_a_later_key() {
    let (folder, long) = (Folder::new(), "x".repeat(300_000));
    folder.write(
        "in.xml",
        format!("<r><a>{long}<a/>{long}</a><a>b</a><z>k</z></r>"),
    );
    for how in [["--by", "/r/z"], ["--records", "9"]] {
        let files = split(&folder, &[&["in.xml", "--record", "a"], &how[..]].concat());
        assert!(files[0].ends_with(&format!(".xml <r><a>{long}<a/>{long}</a><a>b</a></r>")));
    }
}

#[test]
fn a_file_that_fails_by_its_key_or_its_text_can_be_left_out() {
    let folder = Folder::new();
    folder.write("in/1.xml", "<r><a>1</a><a>many</a></r>");
    folder.write("in/2.xml", "<r><a>1</a><a>01</a></r>");
    folder.write("in/3.xml", "<?xml version='1.1'?><r><a b='&#1;'>1</a></r>");
    folder.write("in/4.xml", "<r><a>+1</a></r>");
    let mut split = folder.xsm(&["split", "in", "-o", "out", "--by", "xs:integer(.)"]);
    let told = mentions(&["in/1.xml is left out", "in/3.xml is left out", "files: 1"]);
    split.arg("--keep-going").assert().code(3).stderr(told);
    let records = "<r>\n<a>1</a>\n<a>01</a>\n<a>+1</a>\n</r>\n";
    assert!(folder.read("out/1.xml").ends_with(records));
}

#[test]
fn a_key_is_only_a_name() {
    let folder = Folder::new();
    let keys = [
        "../up",
        "/abs",
        "..",
        "",
        "a\\b",
        "con",
        &"é".repeat(300),
        &"é".repeat(301),
    ];
    let records = String::from_iter(keys.map(|key| format!("<a k='{key}'/>")));
    folder.write("in.xml", format!("<r>{records}</r>"));
    let files = split(&folder, &["in.xml", "--by", "@k"]);
    assert_eq!(files.len(), keys.len());
    assert!(files.iter().any(|file| file.starts_with("%2E.%2Fup.xml ")));
    assert_eq!(folder.names(), ["in.xml", "letters.xml"]);
}

#[test]
fn a_failure_leaves_nothing_and_no_file_is_replaced() {
    let folder = Folder::new();
    folder.write("cut.xml", "<r><a/><a/><a>");
    let run = |arguments: &[&str]| folder.xsm(&["split", "-o", "out"]).args(arguments).assert();
    run(&["cut.xml", "--records", "1"]).code(1);
    run(&["letters.xml", "--by", "xs:integer(.)"])
        .code(1)
        .stderr(mentions(&["FORG0001", "letters.xml:1:4"]));
    run(&["letters.xml", "--by", "(1, 2)"])
        .code(1)
        .stderr(contains("2 keys"));
    run(&["letters.xml", "--record", "/r/b", "--records", "1"])
        .code(1)
        .stderr(contains("<a>"));
    run(&["letters.xml"]).code(2);
    assert_eq!(folder.names(), ["cut.xml", "letters.xml"]);
    folder.write("out/y.xml", "mine");
    run(&["letters.xml", "--by", "."])
        .code(1)
        .stderr(contains("exists"));
    assert_eq!(
        (folder.read("out/y.xml"), folder.path("out/x.xml").exists()),
        ("mine".into(), false)
    );
}
