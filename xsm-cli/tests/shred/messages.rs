//! Documents in a column of CSV or JSON Lines.

use std::fs::File;

use crate::{Place, csv, fails};

const STAFF_RULES: &str = r#"keys = "xpk"

[[table]]
name = "batch"
path = "/EMPLOYEES"
columns = []

[[table]]
name = "employee"
parent = "batch"
path = "./EMPLOYEE"
columns = [{ path = "./ENAME" }, { path = "./SAL", type = "decimal" }]
"#;

pub const STAFF_DTD: &str = "<!ELEMENT EMPLOYEES (EMPLOYEE+)> <!ELEMENT EMPLOYEE (ENAME, SAL)>
    <!ATTLIST EMPLOYEE EMPID CDATA #REQUIRED> <!ELEMENT ENAME (#PCDATA)> <!ELEMENT SAL (#PCDATA)>";

const RULES: &str = "[[table]]\nname = 't'\npath = '/a'";

pub fn employee(id: &str, name: &str, salary: &str) -> String {
    format!("<EMPLOYEE EMPID='{id}'><ENAME>{name}</ENAME><SAL>{salary}</SAL></EMPLOYEE>")
}

#[test]
fn invalid_messages_are_routed_aside_whole() {
    let good = employee("007", "first", "1200.50");
    let messages = [
        good.clone(),
        good.clone() + "<EMPLOYEE><ENAME>no id</ENAME><SAL>1</SAL></EMPLOYEE>",
        good.clone() + &employee("9", "no number", "plenty"),
        good.clone() + "<EMPLOYEE",
        employee("11", "second", "0.10") + &employee("12", "third", "3.25"),
    ];
    let messages = messages.map(|content| format!("<EMPLOYEES>{content}</EMPLOYEES>"));
    let rows = (1..)
        .zip(&messages)
        .map(|(number, xml)| format!("m{number},{xml}\n"));
    let input = format!("queue_id,payload\n{}", String::from_iter(rows));
    for place in Place::databases() {
        place.write("staff.dtd", STAFF_DTD);
        let options = [
            "--messages",
            "payload",
            "--validate",
            "--schema",
            "staff.dtd",
            "--rejects",
        ];
        let (status, message) = place.load(STAFF_RULES, &input, &options[..5]).unwrap_err();
        assert!(
            status == 1 && message.contains("input:3:") && message.contains("EMPID"),
            "{message}"
        );

        let said = place.load(STAFF_RULES, &input, &options).unwrap();
        assert!(said.contains("3 rejected"), "{said}");
        assert_eq!(
            place.rows("select * from batch order by 1"),
            ["1|m1", "2|m5"]
        );
        assert_eq!(
            place.rows("select * from employee order by 1"),
            [
                "1|1|first|1200.50|007",
                "2|2|second|0.10|11",
                "3|2|third|3.25|12"
            ]
        );
        assert_eq!(
            place.rows("select source, line, queue_id, invalid_payload from rejects order by line"),
            [1, 2, 3].map(|at| format!("input|{}|m{}|{}", at + 2, at + 1, messages[at]))
        );
        let reasons = place.rows("select error_status from rejects order by line");
        assert!(
            reasons[0].contains("EMPID") && reasons[1].contains("plenty"),
            "{reasons:?}"
        );
    }
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let xml = "<?xml version='1.0' encoding='UTF-16'?><a id='é'/>";
    for input in [
        format!("id,xml\n1.50,{xml}\n"),
        format!("\u{feff}Queue export\r\n\r\nid;XML\r\n;\r\n1.50;\"{xml}\"\r\n"),
        format!("Xml\tid\n{xml}\t1.50"),
        format!("\u{feff}\n{{\"id\": 1.50, \"XML\": \"{xml}\"}}\r\n\n"),
    ] {
        let wide = format!("\u{feff}{}", input.trim_start_matches('\u{feff}'));
        for bytes in [
            input.into_bytes(),
            wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            let place = Place::folder("csv");
            place.write("rules.toml", RULES);
            place.write("input", bytes);
            let mut command = place.xsm(&["shred", "rules.toml", "--messages", "xml"]);
            command
                .args(["-o", "out", "--format", "csv"])
                .stdin(File::open(place.path("input")).unwrap());
            assert!(command.status().unwrap().success());
            assert_eq!(place.read("out/t.csv"), "il_id,id,id_2\n1,1.50,é\n");
        }
    }
}

#[test]
fn a_bad_line_is_kept_and_a_bad_message_leaves_no_column() {
    let lines = [
        r#"{"xml": "<a junk='1'><b>\u0000", "gone": 1}"#,
        r#"{"xml": "<a/>"#,
        r#"{"other": 1}"#,
        r#"{"xml": "<a><b>2</b></a>", "tags": [1, 2], "none": null}"#,
    ];
    for place in Place::databases() {
        place
            .load(RULES, lines.join("\n"), &["--messages", "xml", "--rejects"])
            .unwrap();
        assert_eq!(place.rows("select * from t"), ["1|[1, 2]|NULL|2"]);
        assert_eq!(
            place.rows("select invalid_payload from rejects order by line"),
            ["<a junk='1'><b>\u{2400}", lines[1], lines[2]]
        );
    }
}

#[test]
fn a_file_that_holds_no_messages_says_why() {
    let options = ["--messages", "xml"];
    fails(
        RULES,
        "id,body\n1,<a/>",
        &options,
        1,
        &["\"xml\"", "id,body"],
    );
    fails(RULES, "[{\"xml\": \"<a/>\"}]", &options, 1, &["JSON Lines"]);
    fails(
        RULES,
        "id,xml\n1,<a>x,y</a>",
        &options,
        1,
        &["quotes", "input:2:"],
    );
    assert_eq!(csv(RULES, "", &options).0, "il_id\n");
}

#[test]
fn messages_that_match_no_table_are_counted() {
    let (table, warnings) = csv(RULES, "xml\n<a/>\n<b/>\n<c/>", &["--messages", "xml"]);
    assert_eq!(table, "il_id\n1\n");
    assert!(warnings.contains(": 2; the first is input:3"), "{warnings}");
}

#[test]
fn bytes_that_cannot_be_decoded_name_their_row() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let surrogate = [wide("\u{feff}xml\n<a>"), vec![0, 0xd8], wide("</a>")].concat();
    for input in [
        &b"xml\n<a>\x81 </a>\n"[..],
        b"{\"xml\": \"<a/>\"}\n{\"xml\": \"<a>\x81 </a>\"}",
        b"xml\n<a/>\x81",
        &surrogate,
    ] {
        let options = ["--messages", "xml", "--encoding", "shift_jis", "--rejects"];
        let (_, said) = Place::folder("csv")
            .load(RULES, input, &options)
            .unwrap_err();
        assert!(
            said.contains("input:2:") && said.contains("not valid"),
            "{said}"
        );
    }
}

#[test]
fn quotes_are_kept_as_written() {
    let bad = r#""x ""y""","<a n=""1""/>",extra"#;
    let input = format!("who,xml\r\n\"Big\" Bob,\"<a n=\"\"2\"\"/>\"\r\n{bad}\r\n");
    for place in Place::databases() {
        place
            .load(RULES, &input, &["--messages", "xml", "--rejects"])
            .unwrap();
        assert_eq!(place.rows("select who, n from t"), ["\"Big\" Bob|2"]);
        assert_eq!(place.rows("select invalid_payload from rejects"), [bad]);
    }
}

#[test]
fn a_mistake_in_the_command_is_no_reject() {
    let options = ["--messages", "xml", "--rejects", "--validate"];
    let lines = r#"{"id": 1, "body": "<a/>"}"#;
    fails(
        RULES,
        lines,
        &options[..3],
        1,
        &["\"xml\"", "\"id\", \"body\""],
    );
    fails(RULES, "xml\n<a/>\n<a/>", &options, 1, &["--schema"]);
}

#[test]
fn a_title_may_be_the_name_of_the_column() {
    for title in ["Xml\n\n", "xml,,\n"] {
        let input = format!("{title}id,xml\n1,<a/>\n");
        assert_eq!(
            csv(RULES, &input, &["--messages", "xml"]).0,
            "il_id,id\n1,1\n"
        );
    }
}

#[test]
fn one_column_has_no_separator() {
    let input = "xml\n<a>Smith, John</a>\n\"<a>x;\ny</a>\"\n";
    let (table, _) = csv(RULES, input, &["--messages", "xml"]);
    assert_eq!(table, "il_id,a\n1,\"Smith, John\"\n2,\"x;\ny\"\n");
}

#[test]
fn advice_fits_messages() {
    let (_, warnings) = csv(RULES, "xml\nnone", &["--messages", "xml", "--rejects"]);
    assert!(
        warnings.contains("1 rejected") && !warnings.contains("no rows"),
        "{warnings}"
    );
    let place = Place::folder("csv");
    place.write("queue.CSV", "id,xml\n1,<a/>");
    let (_, said) = place.load(RULES, "<a/>", &["queue.CSV"]).unwrap_err();
    assert!(
        said.contains("--messages COLUMN") && !said.contains("--fragment"),
        "{said}"
    );
}

#[test]
fn a_file_with_no_messages_is_told_of() {
    let place = Place::folder("csv");
    place.write("rules.toml", "[[table]]\nname = 't'\npath = '/m'");
    place.write("full", "body\n<m a='1'/>");
    for (name, text) in [
        ("empty", ""),
        ("blank", "\u{feff}\r\n"),
        ("header", "body\n"),
    ] {
        place.write(name, text);
        for how in ["rules.toml", "--auto", "--paths"] {
            for others in [&[][..], &["full"]] {
                let mut command = place.xsm(&["shred", how, name]);
                command
                    .args(others)
                    .args(["--messages", "body", "--replace", "-o", "out.db"]);
                let done = command.output().unwrap();
                let said = String::from_utf8(done.stderr).unwrap();
                assert!(
                    said.contains(&format!("warning: {name} has no messages")),
                    "{said}"
                );
                assert!(done.status.success() && !said.contains("full"), "{said}");
            }
        }
    }
}

#[test]
fn a_rejected_message_gives_its_memory_back() {
    let rules = crate::table_of("columns = [{ name = 'n', expr = 'count(distinct-values(b))' }]");
    let values = String::from_iter((0..2000).map(|n| format!("<b>{n:040}</b>")));
    let (whole, cut) = (
        format!("<r><a>{values}</a></r>\n"),
        format!("<r><a>{values}\n"),
    );
    let input = format!("xml\n{}", (cut.repeat(3) + &whole).repeat(8));
    let options = ["--messages", "xml", "--rejects", "--max-memory", "1MiB"];
    let (table, _) = crate::csv(&rules, &input, &options);
    assert_eq!(table.matches(",2000").count(), 8, "{table}");
}
