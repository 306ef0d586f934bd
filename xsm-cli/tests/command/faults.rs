//! `xsm validate`.

use assert_cmd::assert::Assert;
use predicates::prelude::*;
use predicates::str::contains;

use crate::{Folder, mentions};

const ORDERS: &str = include_str!("../../../examples/orders.xsd");
const XSI: &str = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'";

fn validate(folder: &Folder, arguments: &[&str]) -> Assert {
    folder.xsm(&["validate"]).args(arguments).assert()
}

/// A line for each order, after that of the root.
fn orders(ids: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let padding = "x".repeat(300);
    let order = |id| format!("<order id='{id}'><city>{padding}</city></order>\n");
    format!(
        "<orders>\n{}</orders>",
        String::from_iter(ids.into_iter().map(order))
    )
}

fn with_orders() -> Folder {
    let folder = Folder::new();
    folder.write("o.xsd", ORDERS);
    folder
}

#[test]
fn every_fault_of_every_file_is_a_line() {
    let folder = with_orders();
    folder.write("in/a.xml", orders([0, 1, -1]));
    folder.write("in/b.xml", "<orders><order id='0'>\n</orders>");
    folder.write("in/c.xml", orders([1]));
    validate(&folder, &["--schema", "o.xsd", "in/c.xml"])
        .success()
        .stdout("")
        .stderr("");
    let run = validate(&folder, &["--schema", "o.xsd", "in"]).code(1);
    let listed = String::from_utf8_lossy(&run.get_output().stdout).replace('\\', "/");
    let places = Vec::from_iter(listed.lines().filter_map(|it| it.split(": ").next()));
    assert_eq!(
        places,
        [
            "in/a.xml:2:1",
            "in/a.xml:4:1",
            "in/b.xml:1:9",
            "in/b.xml:2:1"
        ]
    );
    run.stderr(contains("2 of 3 files are not valid"));
}

#[test]
fn faults_can_be_json_and_can_be_few() {
    let folder = with_orders();
    folder.write("a.xml", orders(-500..0));
    let arguments = ["--schema=o.xsd", "--format=json", "--max-errors=1", "a.xml"];
    let run = validate(&folder, &arguments).code(1);
    let fault: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let expected = serde_json::json!({
        "file": "a.xml", "line": 2, "column": 1, "value": "-500", "rule": "cvc-minInclusive-valid",
        "message": "the attribute id of <order> must be at least 1: \"-500\"",
    });
    assert_eq!(fault, expected);
    run.stderr(contains("--max-errors"));
}

#[test]
fn a_document_may_name_its_own_schema() {
    let folder = with_orders();
    let naming = |address: &str| {
        format!("<orders {XSI} xsi:noNamespaceSchemaLocation='{address}'><z/></orders>")
    };
    folder.write("in/local.xml", naming("../o.xsd"));
    folder.write("remote.xml", naming("http://example.invalid/far.xsd"));
    folder.write(
        "dtd.xml",
        "<!DOCTYPE r [<!ELEMENT r EMPTY>]><r a='1'\n>x</r>",
    );
    validate(&folder, &["in/local.xml"])
        .code(1)
        .stdout(contains("found <z>"));
    validate(&folder, &["remote.xml"])
        .code(2)
        .stdout(contains("--catalog"));
    validate(&folder, &["remote.xml", "--schema=o.xsd"])
        .code(1)
        .stdout(contains("far.xsd").not());
    validate(&folder, &["dtd.xml"])
        .code(1)
        .stdout(mentions(&["dtd.xml:1:", "dtd.xml:2:"]));
    validate(&folder, &["letters.xml"])
        .code(1)
        .stdout(contains("--schema"));
}

#[test]
fn a_remote_import_is_found_among_local_files() {
    let main = "<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:u='urn:u'>
        <import namespace='urn:u' schemaLocation='http://example.invalid/v1/u.xsd'/>
        <element name='r' type='u:T'/></schema>";
    let part = "<schema xmlns='http://www.w3.org/2001/XMLSchema' targetNamespace='urn:u'>
        <simpleType name='T'><restriction base='int'/></simpleType></schema>";
    for (path, entry) in [
        ("s/u.xsd", ""),
        ("s/renamed.xsd", ""),
        ("example.invalid/v1/u.xsd", ""),
        (
            "lib/a.xsd",
            "<system systemId='http://example.invalid/v1/u.xsd' uri='lib/a.xsd'/>",
        ),
        (
            "lib/a.xsd",
            "<group xml:base='lib/'><uri name='urn:u' uri='a.xsd'/></group>",
        ),
        (
            "lib/v1/u.xsd",
            "<rewriteURI uriStartString='http://example.invalid/' rewritePrefix='lib/'/>",
        ),
    ] {
        let folder = Folder::new();
        folder.write("s/main.xsd", main);
        folder.write("a.xml", "<r>x</r>");
        folder.write(
            "catalog.xml",
            format!("<catalog xmlns='urn:oasis:names:tc:entity:xmlns:xml:catalog'>{entry}<nextCatalog catalog='catalog.xml'/></catalog>"),
        );
        let run = || {
            validate(
                &folder,
                &["--schema=s/main.xsd", "--catalog=catalog.xml", "a.xml"],
            )
        };
        run()
            .code(2)
            .stderr(mentions(&["main.xsd:2:", "example.invalid/v1/u.xsd"]));
        folder.write(path, part);
        run().code(1).stdout(contains("xs:int"));
    }
}

/// A schema for a namespace.
fn schema(namespace: &str, content: &str) -> String {
    format!(
        "<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:u='urn:u' targetNamespace='{namespace}'>{content}</schema>"
    )
}

const NUMBER: &str = "<element name='r' type='int'/>";

#[test]
fn a_missing_import_that_nothing_uses_is_a_warning() {
    let folder = Folder::new();
    folder.write("a.xml", "<r xmlns='urn:m'>1</r>");
    for address in ["http://example.invalid/u.xsd", "lib/u.xsd"] {
        let import = format!("<import namespace='urn:u' schemaLocation='{address}'/>");
        folder.write("m.xsd", schema("urn:m", &(import + NUMBER)));
        let warning = || mentions(&["warning: an unused import", "u.xsd"]);
        validate(&folder, &["--schema=m.xsd", "a.xml"])
            .success()
            .stderr(warning());
        validate(&folder, &["--schema=m.xsd", "a.xml", "-q"])
            .success()
            .stderr("");
        let run = folder.run("1", &["a.xml", "--schema=m.xsd", "--validate"]);
        run.success().stderr(warning());
    }
}

#[test]
fn a_file_of_the_same_name_is_only_a_guess() {
    let folder = Folder::new();
    folder.write("a.xml", "<r xmlns='urn:u'>x</r>");
    let run = || validate(&folder, &["--schema=s/m.xsd", "a.xml"]);
    let include = "<include schemaLocation='http://example.invalid/m.xsd'/>";
    folder.write("s/m.xsd", schema("urn:u", include));
    run().code(2).stderr(contains("m.xsd is another schema"));
    folder.write("example.invalid/m.xsd", schema("urn:u", NUMBER));
    run().code(1).stdout(contains("xs:int"));

    let import = "<import namespace='urn:u' schemaLocation='http://example.invalid/v2/o.xsd'/>";
    folder.write("s/m.xsd", schema("urn:m", import));
    folder.write("s/o.xsd", schema("urn:other", ""));
    folder.write("s/renamed.xsd", schema("urn:u", NUMBER));
    run().code(1).stdout(contains("xs:int"));
}

#[test]
fn the_hints_that_are_local_count() {
    let folder = Folder::new();
    folder.write("u.xsd", schema("urn:u", NUMBER));
    folder.write(
        "m.xsd",
        schema(
            "urn:m",
            "<import namespace='urn:u' schemaLocation='u.xsd'/>",
        ),
    );
    folder.write("z.xsd", schema("urn:z", ""));
    let run = |hints: &str| {
        folder.write(
            "a.xml",
            format!("<r xmlns='urn:u' {XSI} xsi:schemaLocation='{hints}'>1</r>"),
        );
        validate(&folder, &["a.xml"])
    };
    for hints in [
        "urn:u http://example.invalid/far.xsd urn:m m.xsd",
        r"urn:u C:\Users\someone\u.xsd",
        "urn:u file:///C:/someone/u.xsd",
    ] {
        run(hints).success().stderr("");
    }
    run("urn:z http://example.invalid/far.xsd urn:m m.xsd")
        .success()
        .stderr(contains("far.xsd is left out"));
    run("urn:u http://example.invalid/far.xsd urn:z z.xsd")
        .code(2)
        .stdout(contains("far.xsd"));
}

#[test]
fn a_dtd_that_cannot_be_used_gives_no_verdict() {
    let folder = Folder::new();
    folder.write("broken.dtd", "<!ELEMENT r (");
    for (document, status) in [
        ("<!DOCTYPE r SYSTEM 'absent.dtd'><r/>", 2),
        ("<!DOCTYPE r SYSTEM 'broken.dtd'><r/>", 2),
        ("<!DOCTYPE r [<!ELEMENT r (]><r/>", 1),
        ("<!DOCTYPE r [<!ELEMENT r ANY><!ELEMENT r ANY>]><r/>", 1),
        ("<!DOCTYPE r [<!ELEMENT r ANY>]>", 1),
        ("", 1),
    ] {
        folder.write("a.xml", document);
        validate(&folder, &["a.xml"]).code(status);
    }
}

#[test]
fn an_empty_file_in_a_folder_is_a_fault() {
    let folder = with_orders();
    folder.write("in/a.xml", orders([1]));
    folder.write("in/notes.txt", "to do");
    validate(&folder, &["--schema=o.xsd", "in"]).success();
    folder.write("in/b.xml", "");
    folder.write("in/c.XML", "Access denied");
    validate(&folder, &["--schema=o.xsd", "in"])
        .code(1)
        .stdout(mentions(&["b.xml:1:1: ", "c.XML:1:1: "]));
}

#[test]
fn threads_share_the_keys() {
    const COUNT: usize = 20_000;
    let folder = with_orders();
    folder.write("good.xml", orders(1..=COUNT));
    let arguments = [
        "good.xml",
        "--schema=o.xsd",
        "--validate",
        "--threads=3",
        "--stats",
    ];
    let run = folder.run("count(/orders/order)", &arguments);
    run.success()
        .stdout(format!("{COUNT}\n"))
        .stderr(contains("pieces"));
    folder.write("bad.xml", orders((1..=COUNT).chain([COUNT / 2])));
    let place = format!("bad.xml:{}:1: ", COUNT + 2);
    let first = format!("of line {}:", COUNT / 2 + 1);
    validate(&folder, &["bad.xml", "--schema=o.xsd", "--threads=3"])
        .code(1)
        .stdout(mentions(&[&place, &first]));
    validate(
        &folder,
        &["good.xml", "--schema=o.xsd", "--max-memory=100KiB"],
    )
    .code(1)
    .stdout(contains("--max-memory"));
}
