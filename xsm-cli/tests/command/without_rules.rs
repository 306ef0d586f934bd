//! `xsm infer`, `xsm shred --auto` and `xsm shred --paths`.

use super::*;

const TO_CSV: [&str; 4] = ["-o", "out", "--format", "csv"];
const QUEUE: &str = "from;XML\na;<m><n>1</n></m>\nb;<m><bad>\nc;<m><n>2</n></m>\n";

fn shred(folder: &Folder, arguments: &[&str], input: &str) -> Assert {
    let mut command = folder.xsm(&["shred"]);
    command
        .args(arguments)
        .args(TO_CSV)
        .write_stdin(input)
        .assert()
}

#[test]
fn the_manual_shows_what_is_inferred_and_those_rules_load() {
    let manual = include_str!("../../../docs/without-rules.md");
    let (_, rest) = manual.split_once("$ cat shop.xml\n").unwrap();
    let (xml, rest) = rest.split_once("$ xsm infer shop.xml\n").unwrap();
    let (rules, _) = rest.split_once("```").unwrap();
    let folder = Folder::new();
    folder.write("shop.xml", xml);
    folder.xsm(&["infer", "shop.xml"]).assert().stdout(rules);
    folder.write("rules.toml", rules);
    shred(&folder, &["rules.toml", "shop.xml"], "").success();
    let orders = "il_id,no,placed\n1,007,2024-05-01\n2,008,2024-05-02\n";
    assert_eq!(folder.read("out/order.csv"), orders);
}

#[test]
fn a_schema_is_told_by_its_name() {
    let folder = Folder::new();
    folder.write("r.DTD", "<!ELEMENT r (a*)><!ELEMENT a (#PCDATA)>");
    let infer = |arguments: &[&str]| folder.xsm(&["infer"]).args(arguments).assert();
    infer(&["r.DTD"]).stdout(contains("\"/r/a\""));
    infer(&["r.DTD", "other.xsd"]).code(2);
    infer(&["none.xsd"]).code(1).stderr(contains("none.xsd"));
}

#[test]
fn auto_reads_files_and_a_pipe_twice() {
    let folder = Folder::new();
    shred(
        &folder,
        &["--auto", "letters.xml", "-"],
        "<r><a k='1'>z</a></r>",
    )
    .success();
    let rows = "il_id,il_parent_id,a,k\n1,1,x,\n2,1,y,\n3,2,z,1\n";
    assert_eq!(folder.read("out/a.csv"), rows);
}

#[test]
fn a_cut_input_loads_nothing() {
    for mode in ["--auto", "--paths"] {
        let folder = Folder::new();
        let said = mentions(&["<stdin>:1:"]);
        shred(&folder, &[mode, "letters.xml", "-"], "<r><a>")
            .code(1)
            .stderr(said);
        assert_eq!(folder.names(), ["letters.xml"]);
    }
}

#[test]
fn messages_pass_their_columns_through_and_bad_ones_are_set_aside() {
    for (mode, file, rows) in [
        ("--auto", "out/m.csv", "il_id,n,from\n1,1,a\n2,2,c\n"),
        (
            "--paths",
            "out/documents.csv",
            "document_id,source,from\n1,<stdin>,a\n2,<stdin>,c\n",
        ),
    ] {
        let folder = Folder::new();
        shred(&folder, &[mode, "--messages", "xml"], QUEUE).code(1);
        let arguments = [mode, "--messages", "xml", "--rejects", "--append"];
        shred(&folder, &arguments, "xml\n<early>").success();
        shred(&folder, &arguments, QUEUE)
            .success()
            .stderr(contains("1 rejected"));
        assert_eq!(folder.read(file), rows);
        assert!(mentions(&["<early>", "<m><bad>"]).eval(&folder.read("out/rejects.csv")));
    }
}

#[test]
fn options_that_do_not_go_together() {
    let folder = Folder::new();
    for arguments in [
        &["--auto", "--paths"][..],
        &["--auto", "--exclude", "a"],
        &["--auto", "rules.toml", "letters.xml"],
        &["--paths", "--exclude", "a,b"],
        &[],
    ] {
        shred(&folder, arguments, LETTERS).code(2);
    }
}

#[test]
fn a_dictionary_of_paths_of_version_1_goes_on() {
    let folder = Folder::new();
    let database = rusqlite::Connection::open(folder.path("out.sqlite")).unwrap();
    let stored = include_str!("paths-version-1.sql");
    database.execute_batch(stored).unwrap();
    folder
        .xsm(&["shred", "--paths", "--append", "-o", "out.sqlite"])
        .write_stdin("<booking><EMAIL>b</EMAIL><email>c</email></booking>")
        .assert()
        .success();
    let added =
        "SELECT group_concat(element_id || ' ' || group_id || ' ' || value, '|' ORDER BY value)
        FROM shredded JOIN elements USING (element_id) WHERE document_id = 2";
    let added: String = database.query_row(added, (), |row| row.get(0)).unwrap();
    assert_eq!(added, "3 2 b|2 2 c");
}

const LIBRARY: &str = "<schema xmlns='http://www.w3.org/2001/XMLSchema'>
  <element name='bill'><complexType><sequence>
    <element name='day' type='date'/><element name='at' type='dateTime'/><element name='no' type='integer'/>
    <element name='unused' type='int' minOccurs='0'/><element name='line' type='int' maxOccurs='9'/>
  </sequence></complexType></element>
  <element name='memo' type='string'/></schema>";

#[test]
fn a_schema_gives_a_chosen_root_and_with_samples_only_what_they_use() {
    let folder = Folder::new();
    folder.write("all.xsd", LIBRARY);
    let values = [
        "2024-05-01+02:00",
        "2024-05-01T10:00:00.1234567Z",
        &"9".repeat(40),
    ];
    let [day, at, no] = values;
    folder.write(
        "bill.xml",
        format!("<bill><day>{day}</day><at>{at}</at><no>{no}</no><line>07</line></bill>"),
    );
    let infer = |arguments: &[&str]| folder.xsm(&["infer", "all.xsd"]).args(arguments).assert();
    infer(&[]).stdout(mentions(&["/bill", "/memo"]));
    infer(&["--root", "bill"]).stdout(contains("unused").and(contains("memo").not()));
    infer(&["--root", "bill", "--types", "loose"]).stdout(mentions(&["\"date\"", "\"timestamp\""]));
    infer(&["--root", "none"])
        .code(2)
        .stderr(contains("try bill, memo"));
    let rules = infer(&["bill.xml"]).stdout(contains("unused").or(contains("memo")).not());
    folder.write("rules.toml", &rules.get_output().stdout);
    for how in [
        &["rules.toml"][..],
        &["--auto", "--schema", "all.xsd", "--root", "bill"],
    ] {
        shred(
            &folder,
            &[how, &["bill.xml", "--strict", "--replace"]].concat(),
            "",
        )
        .success();
        assert_eq!(
            folder.read("out/bill.csv"),
            format!("il_id,day,at,no\n1,{}\n", values.join(","))
        );
        assert_eq!(
            folder.read("out/line.csv"),
            "il_id,il_parent_id,line\n1,1,7\n"
        );
    }
}

#[test]
fn auto_puts_two_versions_of_a_format_into_one_table_if_told() {
    let folder = Folder::new();
    let version =
        |number| format!("<d xmlns='v{number}'><e><n>0{number}</n></e><e><n>1</n></e></d>");
    shred(
        &folder,
        &["--auto", "--any-namespace", "--types", "loose"],
        &version(2),
    )
    .success();
    shred(
        &folder,
        &["--auto", "--append", "--types", "loose"],
        &version(8),
    )
    .success()
    .stderr("");
    assert_eq!(folder.read("out/e.csv"), "il_id,n\n1,2\n2,1\n3,8\n4,1\n");
    shred(&folder, &["--paths", "--types", "text"], "").code(2);
}

#[test]
fn a_fallback_is_announced_and_warnings_are_summed() {
    let folder = Folder::new();
    let wide = String::from_iter((0..1_100).map(|it| format!("<n{it}/>")));
    shred(&folder, &["--auto"], &format!("<r>{wide}</r>"))
        .stderr(contains("too varied").and(contains("r_element")));
    let table = |it| format!("[[table]]\nname = 't{it}'\npath = '/t{it}'\n");
    folder.write("rules.toml", String::from_iter((0..40).map(table)));
    shred(&folder, &["rules.toml"], "<t0/>")
        .stderr(contains("warning").count(4).and(contains("and 26 more")));
}
