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
