//! `xsm convert`, `xsm:to-map`, and queries that write Parquet or Arrow.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;

use super::*;

const SHELF: &str = "<shelf>
  <book id='007' year='1815'><title>Emma</title><by>Austen</by><price in='GBP'>9.90</price></book>
  <book id='8'><title> Good, \"Omens\" </title><by>Pratchett</by><by>Gaiman</by><price>12.50</price><note/></book>
</shelf>";

const XSD: &str = "<schema xmlns='http://www.w3.org/2001/XMLSchema'>
  <element name='log'><complexType><sequence><element name='entry' maxOccurs='unbounded'><complexType>
    <sequence>
      <element name='n' type='int' nillable='true'/><element name='day' type='date' minOccurs='0'/>
      <element name='sum' type='decimal' minOccurs='0'/><element name='tag' type='string' minOccurs='0' maxOccurs='9'/>
      <any namespace='##other' minOccurs='0' processContents='skip'/>
    </sequence><attribute name='ok' type='boolean'/>
  </complexType></element></sequence></complexType></element></schema>";

fn convert(xml: &str, arguments: &[&str]) -> Assert {
    let folder = Folder::new();
    folder.write("log.xsd", XSD);
    folder
        .xsm(&["convert"])
        .args(arguments)
        .write_stdin(xml)
        .assert()
}

fn lines(rows: &[&str]) -> String {
    String::from_iter(rows.iter().flat_map(|row| [row, "\n"]))
}

fn batches(assert: Assert) -> (Vec<String>, Vec<RecordBatch>) {
    let bytes = std::io::Cursor::new(assert.success().get_output().stdout.clone());
    let reader = arrow_ipc::reader::FileReader::try_new(bytes, None).unwrap();
    let schema = reader.schema();
    let columns = schema
        .fields()
        .iter()
        .map(|it| format!("{}: {}", it.name(), it.data_type()));
    (columns.collect(), reader.map(Result::unwrap).collect())
}

#[test]
fn the_shape_is_stable_and_typed() {
    let rows = [
        r##"{"@id":"007","@year":1815,"title":"Emma","by":["Austen"],"price":{"@in":"GBP","#text":9.90}}"##,
        r##"{"@id":"8","title":" Good, \"Omens\" ","by":["Pratchett","Gaiman"],"price":{"#text":12.50},"note":""}"##,
    ];
    let said = "the records are the children of the root; --record PATH chooses others\n";
    convert(SHELF, &[]).stdout(lines(&rows)).stderr(said);
    convert(SHELF, &["--to", "json"]).stdout(format!("[\n{},\n{}\n]\n", rows[0], rows[1]));
    convert(SHELF, &["--to", "json", "--record", "none"])
        .stdout("[]\n")
        .stderr(contains("matches nothing"));
    convert(SHELF, &["--types", "loose"]).stdout(contains(r#""@id":7,"#));
    convert(SHELF, &["--types", "text"]).stdout(contains(r#""@year":"1815","#));
}

#[test]
fn as_found_and_to_map_give_what_xmltodict_does() {
    let xml = "<r xmlns='u'><a/><a> x\u{A0}</a><a xmlns:p='v' p:k='' xml:lang='en'>1<b>2</b> <c/><!-- -->3<b k='4'/></a>\
               <a xmlns='u'><![CDATA[<]]>&amp;</a></r>";
    let rows = lines(&[
        "null",
        r#""x""#,
        r##"{"@xmlns:p":"v","@p:k":"","@xml:lang":"en","b":["2",{"@k":"4"}],"c":null,"#text":"1 3"}"##,
        r##"{"@xmlns":"u","#text":"<&"}"##,
    ]);
    convert(xml, &["--as-found", "-q"]).stdout(rows.clone());
    let query = "/*/* ! serialize(xsm:to-map(.), map { 'method': 'json' })";
    Folder::new()
        .xsm(&["run", "-e", query])
        .write_stdin(xml)
        .assert()
        .stdout(rows);
    convert(xml, &["--as-found", "--to", "csv"])
        .code(2)
        .stderr(contains("only JSON"));
}

#[test]
fn the_default_records_are_told_and_so_is_what_lies_outside_them() {
    for shape in ["--as-found", "--types=text"] {
        convert("<r><a>1</a><b>2</b></r>", &[shape])
            .stdout(lines(&[r#"{"a":"1","b":"2"}"#]))
            .stderr(contains("the records are the root"));
        convert("<r v='1'><h k='1'/><a k='2'/><a k='3'/></r>", &[shape])
            .stdout(contains("\n").count(3))
            .stderr(mentions(&["children of the root", "/r/@v"]));
    }
    convert("<e><d/><d/></e><e/>", &["--fragment", "--as-found"])
        .stdout("{\"d\":[null,null]}\nnull\n");
    convert("<r><h k='1'/><a>x</a><a/></r>", &[]).stdout(lines(&[
        r##"{"#name":"h","@k":1}"##,
        r##"{"#name":"a","#text":"x"}"##,
        r##"{"#name":"a"}"##,
    ]));
}

#[test]
fn lost_order_is_told_once_and_the_whole_text_is_kept() {
    let xml = format!(
        "<r>{}</r>",
        "<p><t>On <i>k</i>-trees</t><a/><b/><a/></p>".repeat(3)
    );
    let row = r##"{"t":{"i":"k","#text":"On k-trees"},"a":["",""],"b":""}"##;
    convert(&xml, &["--record", "p"])
        .stdout(lines(&[row; 3]))
        .stderr(
            contains("warning")
                .count(1)
                .and(mentions(&["mixed content, such as p/t", "mingle"])),
        );
}

#[test]
fn records_are_chosen_by_path_root_and_namespace() {
    let xml = "<r xmlns:p='u'><a><a>1</a></a><p:a><a>2</a></p:a></r><q><a><a>3</a></a></q>";
    let rows = |more: &[&str]| convert(xml, &[&["--documents", "--record"], more].concat());
    rows(&["x:a", "-N", "x=u"]).stdout(contains(r#""a":2}"#).and(contains("\n").count(1)));
    rows(&["a", "--root", "q"])
        .stdout("{\"a\":3}\n")
        .stderr(contains("another root, such as r"));
    rows(&["a", "--any-namespace"]).stdout("{\"a\":1}\n{\"a\":2}\n{\"a\":3}\n");
    rows(&["a", "--root", "s"])
        .code(2)
        .stderr(contains("the input has r, q"));
    rows(&["a/@b"]).code(2);
}

#[test]
fn csv_is_flat_and_keeps_text_text() {
    convert(
        SHELF,
        &["--to", "csv", "--separator", ";", "--record", "book"],
    )
    .stderr("")
    .stdout(lines(&[
        "@id;@year;title;by;price.@in;price.#text;note",
        r#"007;1815;Emma;"[""Austen""]";GBP;9.90;"#,
        r#"8;;" Good, ""Omens"" ";"[""Pratchett"",""Gaiman""]";;12.50;"#,
    ]));
    let xml = "<r k='=1+1'><a.b>1</a.b><a><b>2</b></a></r>";
    convert(xml, &["--to", "csv"]).stderr(contains("\"=1+1\" as a formula"));
    convert(xml, &["--to", "csv", "--spreadsheet"]).stdout("\"'@k\",a.b,a.b_2\n\"'=1+1\",1,2\n");
    convert(xml, &["--separator", ";"]).code(2);
}

#[test]
fn the_name_of_the_output_gives_the_format_and_a_failure_leaves_none() {
    let folder = Folder::new();
    let to = |name: &str| folder.xsm(&["convert", "letters.xml", "-o", name]).assert();
    to("out.tsv").success();
    assert_eq!(folder.read("out.tsv"), "#text\nx\ny\n");
    to("out.PARQUET").success();
    assert!(
        fs::read(folder.path("out.PARQUET"))
            .unwrap()
            .ends_with(b"PAR1")
    );
    to("out.sqlite").code(2).stderr(contains("--to"));
    folder.write("letters.xml", "<r><a/><a/><a>");
    to("cut.parquet").code(1).stderr(contains("letters.xml:1:"));
    assert_eq!(folder.names(), ["letters.xml", "out.PARQUET", "out.tsv"]);
}

#[test]
fn a_bad_file_shapes_nothing_and_gives_no_row() {
    let folder = Folder::new();
    folder.write("in/1.xml", "<r><a><n>1</n></a></r>");
    folder.write("in/2.xml", "<r><a><n>x</n><n/></a><a/>");
    folder.write("in/3.xml", "<r><a><n>2</n></a><a><n>3</n></a></r>");
    (folder
        .xsm(&["convert", "in", "--keep-going"])
        .assert()
        .code(3))
    .stdout("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n")
    .stderr(
        contains("is left out")
            .count(1)
            .and(contains("first pass").not()),
    );
}

#[test]
fn files_without_a_record_give_one_warning_at_most() {
    let folder = Folder::new();
    (0..5).for_each(|it| folder.write(&format!("in/{it}.xml"), format!("<r><n{it}/></r>")));
    let records = |path| folder.xsm(&["convert", "in", "--record", path]).assert();
    records("n3").stdout("{}\n").stderr("");
    records("/r/none").stderr(contains("matches nothing").count(1));
}

#[test]
fn a_schema_gives_the_shape() {
    let xml = "<log xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><entry ok='1'><n> 07</n>\
               <day>2024-05-01+02:00</day><sum>1.5</sum><tag>a</tag><x:more xmlns:x='x'>b</x:more></entry>\
               <entry><n i:nil='true'/></entry></log>";
    convert(xml, &["--schema", "log.xsd"]).stdout(lines(&[
        r##"{"@ok":true,"n":7,"day":"2024-05-01+02:00","sum":1.5,"tag":["a"],"x:more":[{"#text":"b"}]}"##,
        r#"{"n":null}"#,
    ]));
    let columns = |xml| batches(convert(xml, &["--schema", "log.xsd", "--to", "arrow"])).0;
    let expected = [
        "@ok: Boolean",
        "n: Int64",
        "day: Utf8",
        "sum: Decimal128(38, 18)",
        "tag: List(Utf8)",
        "#other: Utf8",
    ];
    assert_eq!(columns(xml), expected);
    assert_eq!(columns("<log/>"), expected);
    for (entry, said) in [
        ("<n>x</n>", "\"n\""),
        ("<n>1</n><n>2</n>", "no place for a second entry/n"),
        ("<n><b/></n>", "no place for entry/n/b"),
        ("stray", "no place for text in entry"),
    ] {
        let xml = format!("<log>\n<entry>{entry}</entry></log>");
        convert(&xml, &["--schema", "log.xsd"])
            .code(1)
            .stderr(mentions(&[said, "<stdin>:2:"]));
    }
}

#[test]
fn a_schema_takes_no_other_name_for_a_declared_one() {
    let with = |entry: &str, more: &[&str]| {
        let xml = format!(
            "<log xmlns:p='u' xmlns:i='http://www.w3.org/2001/XMLSchema-instance'>{entry}</log>"
        );
        convert(&xml, &[&["--schema", "log.xsd"], more].concat())
    };
    with(
        "<entry p:ok='x'><n>1</n><p:n>007</p:n><n xmlns='v'/></entry>",
        &[],
    )
    .stdout(lines(&[
        r##"{"@p:ok":"x","n":1,"p:n":[{"#text":"007"}],"{v}n":[{}]}"##,
    ]));
    with("<entry><p:n>07</p:n></entry>", &["--any-namespace"]).stdout("{\"n\":7}\n");
    with("<other><n>1</n></other>", &[])
        .code(1)
        .stderr(contains("no place for a record other"));
    with("<entry><n i:type='T'>1</n></entry>", &[]).stderr(contains("xsi:type, as on entry/n"));
}

#[test]
fn declared_namesakes_get_a_column_each() {
    let folder = Folder::new();
    folder.write("t.xsd", "<schema xmlns='http://www.w3.org/2001/XMLSchema' targetNamespace='u'><element name='r'>\
        <complexType><sequence><element name='a' type='int'/><element name='a' type='string' form='qualified'/>\
        </sequence></complexType></element></schema>");
    let mut run = folder.xsm(&["convert", "--schema", "t.xsd", "--to", "csv"]);
    let xml = "<p:r xmlns:p='u'><a>01</a><p:a>02</p:a></p:r>";
    run.write_stdin(xml)
        .assert()
        .stdout(lines(&["a,{u}a", "1,02"]));
}

#[test]
fn a_root_with_a_heading_gets_a_hint() {
    convert("<bill><a/><b/><c/><d/><e/><line/><line/></bill>", &[])
        .stderr(contains("--record '/*'"));
}

#[test]
fn what_is_too_deep_or_too_varied_for_columns_is_json() {
    let deep = format!("<r>{}end{}</r>", "<n>".repeat(5_000), "</n>".repeat(5_000));
    convert(&deep, &[]).stdout(contains("\"n\":").count(5_000));
    convert(&deep, &["--as-found"]).stdout(contains("\"n\":").count(5_000));
    convert(&deep, &["--to", "csv"])
        .stdout(contains("\"\"n\"\":").count(5_000 - 20))
        .stderr(contains("one column of JSON: n.n."));
    let wide = String::from_iter((0..1_200).map(|it| format!("<n{it}>{it}</n{it}>")));
    let assert = convert(&format!("<r><w>{wide}</w></r>"), &["--to", "arrow"]);
    let (_, rows) = batches(assert.stderr(contains("too many different names")));
    let other = rows[0]["w"].as_struct()["#other"]
        .as_string::<i32>()
        .value(0);
    assert_eq!(other.matches("#text").count(), 1_200);
}

#[test]
fn a_record_is_held_against_the_memory_limit() {
    let xml = format!("<r>{}</r>", "<a>some text</a>".repeat(20_000));
    convert(&xml, &["--as-found", "--max-memory", "200kB"]).success();
    convert(
        &xml,
        &["--as-found", "--max-memory", "200kB", "--record", "/r"],
    )
    .code(1)
    .stderr(contains("a record holds more than the memory limit"));
}

#[test]
fn text_that_mixed_content_repeats_counts_against_the_limit_too() {
    let xml = "<n>t".repeat(500) + &"x".repeat(10_000) + &"</n>".repeat(500);
    convert(&xml, &[]).stderr(contains("such as .../n/n/n/n/n/n/n/n,"));
    convert(&xml, &["--max-memory", "1MB"])
        .code(1)
        .stderr(contains("a record holds more"));
}

fn to_arrow(query: &str, xml: &str) -> Assert {
    Folder::new()
        .xsm(&["run", "--method", "arrow", "-e", query])
        .write_stdin(xml)
        .assert()
}

#[test]
fn the_columns_of_a_query_come_from_its_types() {
    let query = "for $book in /shelf/book
        group by $year := xs:integer($book/@year)
        order by $year
        return map {
            'year': $year, 'titles': array { $book/title }, 'sum': sum($book/price ! xs:decimal(.)),
            'mean': avg($book/price), 'day': xs:date($book[1]/@day), 'many': count($book) > 1,
            'books': array { for $it in $book return map { 'id': $it/@id, 'share': count($it/by) div 2 } }
        }";
    let expected = [
        "year: Int64",
        "titles: List(Utf8)",
        "sum: Decimal128(38, 18)",
        "mean: Float64",
        "day: Date32",
        "many: Boolean",
        "books: List(Struct(\"id\": Utf8, \"share\": Decimal128(38, 18)))",
    ];
    let (columns, rows) = batches(to_arrow(query, SHELF).stderr(""));
    assert_eq!(columns, expected);
    let titles = rows[0]["titles"].as_list::<i32>().value(1);
    assert_eq!(
        (rows[0].num_rows(), titles.as_string::<i32>().value(0)),
        (2, "Emma")
    );
    let (columns, rows) = batches(to_arrow(query, "<shelf/>"));
    assert_eq!(
        (columns, rows.len()),
        (expected.map(String::from).to_vec(), 0)
    );
}

#[test]
fn values_widen_a_column_and_none_is_changed() {
    let query = "/shelf/book ! map:merge((map { 'by': by, 'third': 0.1234567890123456789012, 'at': xs:date('2024-05-01Z') }, map:entry(string(@id), 1)))";
    let (columns, _) = batches(to_arrow(query, SHELF).stderr(contains("lists in this file")));
    assert_eq!(
        columns,
        [
            "by: List(Utf8)",
            "third: Decimal128(38, 22)",
            "at: Utf8",
            "007: Int64",
            "8: Int64"
        ]
    );
    to_arrow("/shelf/book ! xsm:to-map(.)", SHELF)
        .code(1)
        .stderr(contains("\"price\" is a map in one place"));
    for other in ["/shelf/book", "1", "'text'", "[1]"] {
        to_arrow(other, SHELF)
            .code(1)
            .stderr(contains("a map for each row"));
    }
}

#[test]
fn a_query_takes_its_method_from_the_name_and_a_separator_for_csv() {
    let folder = Folder::new();
    let query = "/r/a ! map { 'a': . || ';', 'n': position() }";
    folder
        .run(query, &["letters.xml", "-o", "out.parquet"])
        .success();
    assert!(
        fs::read(folder.path("out.parquet"))
            .unwrap()
            .ends_with(b"PAR1")
    );
    let csv = |query| {
        folder.run(
            query,
            &["letters.xml", "--method", "csv", "--separator", ";"],
        )
    };
    csv(query).stdout("a;n\n\"x;\";1\n\"y;\";2\n");
    csv("array { /r/a, '1,5' }").stdout("x;y;1,5\n");
    folder
        .run(query, &["letters.xml", "--method", "jsonl"])
        .stdout(contains("{\"a\":\"x;\",\"n\":1}\n"));
    folder
        .run(query, &["letters.xml", "--separator", ";"])
        .code(2);
}
