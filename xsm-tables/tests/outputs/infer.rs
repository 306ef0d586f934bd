//! Inferred rules, and loads by them.

use std::fmt::Write;

use xsm_tables::infer::{Sample, from_schema};
use xsm_tables::rules::Rules;
use xsm_tables::{Loader, Settings, Summary};

use super::*;

/// A line for each table: `name<parent path: columns`.
fn brief(rules: &Rules) -> Vec<String> {
    let reread = Rules::parse(&rules.to_string(), "inferred").unwrap();
    Loader::compile(&reread).unwrap();
    let tables = reread.tables.iter().map(|table| {
        let parent = (table.parent.as_ref()).map_or(String::new(), |it| format!("<{it}"));
        let mut line = format!("{}{parent} {}:", table.name, table.path);
        for column in table.columns.iter().flatten() {
            line.push(' ');
            line.extend(column.name.as_ref().map(|name| format!("{name}=")));
            line.extend(column.path.as_deref().or(column.expr.as_deref()));
            line.extend((column.kind != Type::Text).then(|| format!("#{}", column.kind)));
        }
        line
    });
    tables.collect()
}

fn inferred(xml: &str) -> Vec<String> {
    let mut sample = Sample::new(&Settings::default()).unwrap();
    sample.read("sample", xml.as_bytes()).unwrap();
    brief(&sample.rules().unwrap())
}

fn declared(schema: &str) -> Rules {
    let place = Place::new(None);
    fs::write(place.path("schema"), schema).unwrap();
    from_schema(&place.path("schema")).unwrap()
}

impl Place {
    pub fn auto(&self, xml: &str) -> Summary {
        let mut settings = Settings::default();
        settings.strict = true;
        let mut output = self.target.open(Mode::Append).unwrap();
        let mut sample = Sample::continuing(&mut *output, &settings).unwrap();
        sample.read("in", xml.as_bytes()).unwrap();
        let mut load = sample.start(output, &settings).unwrap();
        load.read("in", xml.as_bytes()).unwrap();
        load.commit().unwrap()
    }

    /// Loads, and finds each of the values `v0v`, `v1v` and so on.
    #[track_caller]
    fn assert_keeps(&self, xml: &str, values: usize) -> usize {
        let tables = self.auto(xml).tables;
        let held = String::from_iter(tables.iter().flat_map(|(name, _)| self.table(name)));
        let found = std::collections::HashSet::<&str>::from_iter(held.split('v'));
        let lost = (0..values).find(|value| !found.contains(&*value.to_string()));
        assert_eq!(lost, None, "{xml}");
        tables.len()
    }
}

#[test]
fn a_table_for_each_repeating_element() {
    let xml = "<shop><order no='007'><to><zip>1</zip></to><from><zip>2</zip></from><rush/>\
               <lines><line n='1'>pen</line></lines><sum in='EUR'>1.50</sum></order>\
               <order><lines><line/><line/></lines></order></shop>";
    let expected = [
        "order /shop/order: ./@no to_zip=./to/zip#integer from_zip=./from/zip#integer ./rush \
         ./sum#decimal sum_in=./sum/@in",
        "line<order ./lines/line: . ./@n#integer",
    ];
    assert_eq!(inferred(xml), expected);
}

#[test]
fn decimals_get_a_generous_scale() {
    let (whole, fraction) = ("9".repeat(30), "1".repeat(25));
    let xml = format!("<r a='19.5' b='{whole}.5' c='0.{fraction}'/>");
    let mut sample = Sample::new(&Settings::default()).unwrap();
    sample.read("sample", xml.as_bytes()).unwrap();
    let mut rules = sample.rules().unwrap();
    let text = rules.to_string();
    let types = Vec::from_iter(text.split('"').filter(|it| it.starts_with("decimal")));
    assert_eq!(types, ["decimal(38,18)", "decimal(38,8)", "decimal(38,25)"]);
    assert_eq!(
        Rules::parse(&text, "inferred").unwrap().tables,
        rules.tables
    );
    rules.tables[0].columns.as_mut().unwrap()[0].kind = Type::Double;
    assert!(rules.to_string().contains("type = \"double\""));
}

#[test]
fn names_are_distinct() {
    let xml = "<r v='x'><a id='x'><id/><ID/><il_id/><t/><t/></a><a/><b><t/><t/></b><b/>\
               <rejects/><rejects/><sqlite_x/><sqlite_x/></r>";
    let expected = [
        "r /r: ./@v",
        "a<r ./a: ./@id id_2=./id ID_3=./ID il_id_2=./il_id ./position()#integer",
        "a_t<a ./t: .",
        "b<r ./b: ./position()#integer",
        "b_t<b ./t: .",
        "rejects_2<r ./rejects: . ./position()#integer",
        "t_sqlite_x<r ./sqlite_x: . ./position()#integer",
    ];
    assert_eq!(inferred(xml), expected);
}

#[test]
fn namespaces_get_prefixes() {
    let xml = "<r xmlns='u' xmlns:p='u'><a p:x='x' xml:lang='en'><p:b xmlns:p='v'/><c xmlns='w'/></a></r>";
    assert_eq!(inferred(xml), ["a /r/a: ./@ns:x ./@xml:lang ./p:b ./ns2:c"]);
    assert_eq!(inferred("<r xmlns='u'><a xmlns=''/></r>"), ["r /ns:r: ./a"]);
}

#[test]
fn recursion_is_one_table() {
    let place = Place::new(None);
    place.auto("<r><n><k>a</k><in><n><k>b</k><in><n><k>c</k></n></in></n></in></n></r>");
    assert_eq!(place.table("n"), ["1||a", "2|1|b", "3|2|c"]);
    place.auto("<r><n><k>d</k><in><n/></in><k>e</k></n></r>");
    assert_eq!(place.table("k"), ["1|4|d|1", "2|4|e|3"]);

    let place = Place::new(None);
    place.auto("<r><i/><i><d><n k='a'><n k='b'/></n><n k='c'/></d></i></r>");
    assert_eq!(place.table("n"), ["1|2||a|0", "2|2|1|b|1", "3|2||c|0"]);
}

#[test]
fn a_name_inside_itself_is_not_enough_to_be_recursive() {
    let xml = "<r><Tx><From><Id><IBAN>A</IBAN></Id></From><Dt><Dt>x</Dt></Dt></Tx>\
               <Tx><To><Id><Othr><Id>B</Id></Othr></Id></To></Tx></r>";
    let expected = ["Tx /r/Tx: ./From/Id/IBAN ./Dt/Dt ./To/Id/Othr/Id"];
    assert_eq!(inferred(xml), expected);
}

#[test]
fn a_table_stays_when_its_element_first_holds_its_like() {
    for place in Place::all() {
        place.auto("<r><n k='a'/><n k='b'/></r>");
        place.auto("<r><n k='c'><n k='d'/></n></r>");
        assert_eq!(place.table("n"), ["1|a|", "2|b|", "3|c|", "4|d|3"]);
    }
}

#[test]
fn prose_is_one_column_and_a_table_of_its_markup() {
    let place = Place::new(None);
    place.auto("<r><a><t>On <i>H<sub>2</sub></i> and O<sub k='x'>3</sub></t></a></r>");
    assert_eq!(place.table("a"), ["1|On H2 and O3"]);
    assert_eq!(
        place.table("a_markup"),
        [
            "1|1||i|0|H2|1|3|H|",
            "2|1|1|sub|1|2|1|1|2|",
            "3|1||sub|0|3|2|9|3|x"
        ]
    );
}

#[test]
fn stray_text_does_not_put_a_large_file_into_one_cell() {
    let records = format!("<a>{}</a>", "x".repeat(600_000)).repeat(2);
    assert_eq!(
        inferred(&format!("<r>!{records}</r>")),
        ["r /r: ./text()", "a<r ./a: . ./offset()#integer"]
    );
}

#[test]
fn a_later_load_keeps_the_columns_and_adds_what_does_not_fit() {
    for place in Place::all() {
        place.auto("<r><p><zip>1</zip><a><n>x</n></a></p></r>");
        let summary = place.auto("<r><p><b><n>y</n></b><zip>007</zip><a><n>z</n></a></p></r>");
        assert!(summary.warnings.concat().contains("\"zip_2\""));
        assert_eq!(place.auto("<r><p><zip>8</zip></p></r>").warnings, [""; 0]);
        assert_eq!(place.table("p"), ["1|1|x||", "2||z|007|y", "3|||8|"]);
    }
}

#[test]
fn what_version_1_inferred_is_continued() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outputs/version-1/inferred.json");
    let note = fs::read_to_string(kept).unwrap();
    let place = Place::new(None);
    let keep = |note: String| {
        let mut output = place.target.open(Mode::Append).unwrap();
        write_names(&mut *output, "other", &[]).unwrap();
        output.keep_note(note).unwrap();
        output.commit().unwrap();
    };
    keep(note.clone());
    place.auto("<r><p><zip>8</zip></p></r>");
    assert_eq!(place.select("quote(zip_2) FROM p"), ["'8'"]);
    keep(note.replace("\"version\":1", "\"version\":3"));
    let mut output = place.target.open(Mode::Append).unwrap();
    assert_fails(
        Sample::continuing(&mut *output, &Settings::default()),
        "newer xsm",
    );
}

#[test]
fn tables_keep_the_design_of_the_version_that_began_them() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outputs");
    let xml = fs::read_to_string(kept.join("version-1/auto.xml")).unwrap();
    for version in ["version-1", "version-2"] {
        let place = Place::new(None);
        let sql = fs::read_to_string(kept.join(version).join("auto.sql")).unwrap();
        let connection = rusqlite::Connection::open(place.path("out.sqlite")).unwrap();
        connection.execute_batch(&sql).unwrap();
        let definitions = || place.select("sql FROM sqlite_schema");
        let (before, summary) = (definitions(), place.auto(&xml));
        assert_eq!((summary.warnings, definitions()), (Vec::new(), before));
        for (name, rows) in summary.tables {
            let count = place.select(&format!("count(*) || '' FROM \"{name}\""));
            assert_eq!(count, [(2 * rows).to_string()], "{name}");
        }
    }
}

#[test]
fn a_bad_message_does_not_shape_the_tables() {
    let mut settings = Settings::default();
    settings.rejects = true;
    let mut sample = Sample::new(&settings).unwrap();
    let queue = format!("xml\n<m><a>1</a></m>\n<m>{}", "<a>x</a>".repeat(20_000));
    sample.read_messages("in", queue.as_bytes(), "xml").unwrap();
    assert_eq!(brief(&sample.rules().unwrap()), ["m /m: ./a#integer"]);
}

#[test]
fn too_many_names_or_levels_go_to_a_table_of_elements() {
    let wide = String::from_iter((0..3_000).map(|it| format!("<n{it}>v{it}v</n{it}>")));
    assert_eq!(
        Place::new(None).assert_keeps(&format!("<r>{wide}</r>"), 3_000),
        2
    );
    let opens = String::from_iter((0..300).map(|it| format!("<n{it} a='v{it}v'>")));
    let closes = String::from_iter((0..300).rev().map(|it| format!("</n{it}>")));
    assert!(Place::new(None).assert_keeps(&(opens + &closes), 300) < 5);
}

struct Generator {
    seed: u64,
    xml: String,
    values: usize,
}

impl Generator {
    fn below(&mut self, bound: u64) -> u64 {
        self.seed = (self.seed.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        (self.seed >> 33) % bound
    }

    fn value(&mut self) {
        write!(self.xml, "v{}v", self.values).unwrap();
        self.values += 1;
    }

    fn element(&mut self, names: u64, depth: u64) {
        let name =
            ["a", "b", "A", "p:a", "c", "d", "e", "f", "g", "h", "i"][self.below(names) as usize];
        write!(self.xml, "<{name} xmlns:p='u'").unwrap();
        for attribute in ["a", "p:a"] {
            if self.below(4) == 0 {
                write!(self.xml, " {attribute}='").unwrap();
                self.value();
                self.xml.push('\'');
            }
        }
        self.xml.push('>');
        let children = self.below(depth + 1);
        for _ in 0..children {
            self.element(names, depth - 1);
            if self.below(6) == 0 {
                self.value();
            }
        }
        if children == 0 && self.below(4) > 0 {
            self.value();
        }
        write!(self.xml, "</{name}>").unwrap();
    }
}

#[test]
fn no_value_of_a_random_document_is_lost_night_after_night() {
    for seed in 0..60 {
        let place = Place::new(None);
        for night in 0..2 {
            let mut generator = Generator {
                seed: seed * 2 + night,
                xml: String::new(),
                values: 0,
            };
            generator.element(2 + seed % 10, 4);
            // The values of the first night must not stand in for those of the second.
            let xml = generator.xml;
            let earlier = place.auto(&xml.replace('v', "w"));
            assert!(!earlier.tables.is_empty());
            let fresh = Place::new(None);
            [&fresh, &place][night as usize].assert_keeps(&xml, generator.values);
        }
    }
}

#[test]
fn from_a_dtd() {
    let dtd = "<!ELEMENT title (#PCDATA | i | b)*> <!ELEMENT i (#PCDATA | i | b)*> <!ELEMENT b (#PCDATA | i)*>
        <!ELEMENT shelf (book+)> <!ELEMENT book (title, (year | (note, year)), by, by?, part*)>
        <!ATTLIST book id ID #REQUIRED xml:lang CDATA #IMPLIED> <!ELEMENT part (year?, part*)>
        <!ELEMENT year (#PCDATA)> <!ELEMENT note EMPTY> <!ELEMENT by (#PCDATA)>";
    let expected = [
        "book /shelf/book: ./@id ./@xml:lang ./title ./year ./note",
        "by<book ./by: .",
        "part<book ./part: ./year ./depth()#integer",
        "book_markup<book ./title/*: ./local-name() ./depth()#integer ./string() ./position()#integer \
         ./offset()#integer .",
    ];
    assert_eq!(brief(&declared(dtd)), expected);
    let rules = declared(
        "<!ELEMENT p:r (a)> <!ATTLIST p:r xmlns:p CDATA #FIXED 'u'>
         <!ELEMENT a (#PCDATA)> <!ATTLIST a p:x CDATA #IMPLIED>",
    );
    assert!(rules.any_namespace);
    assert_eq!(brief(&rules), ["a /r/a: ."]);
}

#[test]
fn from_an_xsd() {
    let rules = declared(
        "<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:t='u' targetNamespace='u' elementFormDefault='qualified'>
          <simpleType name='zip'><restriction base='int'><pattern value='[0-9]{5}'/></restriction></simpleType>
          <simpleType name='amount'><restriction base='decimal'><minInclusive value='0'/></restriction></simpleType>
          <element name='line'><complexType><simpleContent><extension base='t:amount'>
            <attribute name='n' type='unsignedInt'/></extension></simpleContent></complexType></element>
          <element name='order'><complexType><sequence>
            <element name='zip' type='t:zip'/><element name='day' type='date'/><element name='note'/>
            <element ref='t:line' maxOccurs='unbounded'/>
            <element name='more'><complexType><sequence><any/></sequence></complexType></element>
          </sequence><attribute name='paid' type='boolean'/></complexType></element>
        </schema>",
    );
    assert_eq!(rules.namespaces[""], "u");
    let expected = [
        "order /order: ./@paid#boolean ./zip ./day ./note",
        "line<order ./line: .#decimal ./@n#integer",
        "more<order ./more: .",
        "more_element<more ./*: ./local-name() ./namespace-uri() ./depth()#integer \
         ./position()#integer ./offset()#integer .",
    ];
    assert_eq!(brief(&rules), expected);
}

#[test]
fn a_declared_decimal_holds_every_valid_value() {
    for (base, total, fraction, expected) in [
        ("decimal", None, None, "decimal"),
        ("decimal", None, Some(2), "decimal"),
        ("decimal", Some(25), Some(1), "decimal(26,1)"),
        ("decimal", Some(4), None, "decimal(8,4)"),
        ("decimal", Some(30), Some(20), "decimal"),
        ("integer", Some(18), None, "integer"),
        ("positiveInteger", Some(19), None, "decimal(19,0)"),
        ("integer", None, None, "decimal"),
        ("long", None, None, "integer"),
        ("unsignedLong", None, None, "decimal(20,0)"),
    ] {
        let facet = |name, value: Option<u32>| {
            value.map_or(String::new(), |it| {
                format!("<x:{name}Digits value='{it}'/>")
            })
        };
        let rules = declared(&format!(
            "<x:schema xmlns:x='http://www.w3.org/2001/XMLSchema'>
             <x:simpleType name='t'><x:restriction base='x:{base}'>{}</x:restriction></x:simpleType>
             <x:element name='r'><x:complexType><x:attribute name='a'><x:simpleType>
             <x:restriction base='t'>{}</x:restriction>
             </x:simpleType></x:attribute></x:complexType></x:element></x:schema>",
            facet("total", total),
            facet("fraction", fraction)
        ));
        let text = rules.to_string();
        assert!(text.contains(&format!("type = \"{expected}\"")), "{text}");
    }
}

#[test]
fn a_schema_that_unfolds_without_end_gives_bounded_rules() {
    let level = |it: usize| {
        let next = format!("(a{0}, b{0})", it + 1);
        format!("<!ELEMENT a{it} {next}><!ELEMENT b{it} {next}>")
    };
    let rules = declared(&String::from_iter((0..50).map(level)));
    // Each type is one table, and none is left to a table of everything.
    assert!(rules.tables.len() <= 2 * 50);
    assert!(rules.tables.iter().all(|table| !table.path.contains('*')));
}
