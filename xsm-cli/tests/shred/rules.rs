//! Which elements become which rows and columns.

use std::fmt::Write;

use xsm_tables::rules::Rules;

use crate::{CLASS_RULES, CLASSES, Place, csv, fails, table_of};

const TREE: &str = "<root><class><subclasses>
    <class><name>Drum</name><subclasses><class><name>Snare</name></class><class/></subclasses></class>
    <class><name>Gong</name></class></subclasses><name>Percussion</name></class></root>";

#[test]
fn nested_elements_become_a_parent_and_a_child_table() {
    for place in Place::databases() {
        assert_eq!(place.load(CLASS_RULES, CLASSES, &[]).unwrap(), "");
        assert_eq!(
            place.rows("select il_id, id, name, class_price, features from class_table order by 1"),
            ["1|k7|Kettle|24|2", "2|k9|Lamp|41|1"]
        );
        assert_eq!(
            place.rows("select * from feature_table order by 1"),
            [
                "1|1|litres|decimal",
                "2|1|whistles|boolean",
                "3|2|watts|int"
            ]
        );
        assert!(
            place
                .load(CLASS_RULES, CLASSES, &[])
                .unwrap_err()
                .1
                .contains("--append")
        );
        place.load(CLASS_RULES, CLASSES, &["--append"]).unwrap();
        let last = "select max(il_id), max(il_parent_id) from feature_table";
        assert_eq!(place.rows(last), ["6|4"]);
        place.load(CLASS_RULES, CLASSES, &["--replace"]).unwrap();
        assert_eq!(place.rows(last), ["3|2"]);
    }
}

#[test]
fn a_table_can_be_its_own_parent() {
    for columns in [
        "",
        "columns = [{ path = 'name' }]",
        "columns = [{ path = './name' }]",
    ] {
        let rules = format!("[[table]]\nname = 't'\nparent = 't'\npath = 'class'\n{columns}");
        for place in Place::databases() {
            assert_eq!(place.load(&rules, TREE, &[]).unwrap(), "");
            assert_eq!(
                place.rows("select * from t order by 1"),
                [
                    "1|NULL|Percussion",
                    "2|1|Drum",
                    "3|2|Snare",
                    "4|2|NULL",
                    "5|1|Gong"
                ]
            );
        }
    }
}

#[test]
fn paths_start_where_they_say() {
    let input =
        "<r><a n='1'><b n='2'><a n='3'><b n='4'/></a></b><c><b n='5'/></c></a><b n='6'/></r>";
    for (parent, child, expected) in [
        ("/r/a", "./b", "1,1,2\n"),
        ("/r/a", "b", "1,1,2\n2,1,4\n3,1,5\n"),
        ("a", "./b", "1,1,2\n2,2,4\n"),
        ("a", "b", "1,1,2\n2,2,4\n3,1,5\n"),
        ("a", "a/b", "1,1,4\n"),
        ("b/a", "b", "1,1,4\n"),
        ("/r/*", "./*/b", "1,1,5\n"),
    ] {
        let rules = format!(
            "keys = 'xpk'
             [[table]]\nname = 't'\nparent = 'p'\npath = '{child}'\ncolumns = []
             [[table]]\nname = 'p'\npath = '{parent}'\ncolumns = []"
        );
        let found = csv(&rules, input, &[]).0;
        assert_eq!(
            found,
            format!("XPK_t,XFK_p,n\n{expected}"),
            "{parent} {child}"
        );
    }
}

#[test]
fn columns_stay_out_of_nested_records_of_their_table() {
    let rules = "[[table]]\nname = 't'\npath = 'a'
        columns = [{ path = '.' }, { name = 'own', path = 'text()' }, { path = 'b/@n' }, { path = './b' }]";
    let input = "<a>1<b n='x'>2<a>3<b n='y'>4</b></a>5</b>6</a>";
    assert_eq!(
        csv(rules, input, &[]).0,
        "il_id,a,own,n,b\n1,1256,16,x,25\n2,34,3,y,4\n"
    );
}

#[test]
fn automatic_columns_keep_mixed_text_and_tell_of_what_they_leave() {
    let input =
        "<r><a><t>On <i>k</i>-trees</t><deep><x>1</x></deep></a><a>so <b>x</b><b>y</b></a></r>";
    let (table, warnings) = csv(&table_of(""), input, &[]);
    assert_eq!(table, "il_id,t,b,a\n1,On k-trees,,\n2,,x,so xy\n");
    assert!(warnings.contains("/r/a/deep/x/"), "{warnings}");
    let twice = "<r><a><b>x</b><b>y</b></a></r>";
    fails(
        &table_of(""),
        twice,
        &[],
        1,
        &["\"b\"", "repeat", "\"y\"", "input:1:4"],
    );
}

#[test]
fn a_column_first_seen_in_the_last_record_is_loaded() {
    let filler = format!("<a><b>{}</b></a>", "x".repeat(1000)).repeat(1500);
    let input = format!("<r>{filler}<a at='1'><late>2</late></a></r>");
    for place in Place::databases() {
        place.load(&table_of(""), &input, &[]).unwrap();
        let late = place.rows("select il_id, at, late from t where late is not null");
        assert_eq!(late, ["1501|1|2"]);
    }
}

#[test]
fn names_that_clash_get_distinct_columns_which_last() {
    for place in Place::databases() {
        let first = "<r><a id='1' il_id='2'><id>3</id><ID>4</ID></a></r>";
        place.load(&table_of(""), first, &[]).unwrap();
        let second = "<r><a><Id>5</Id><ID>6</ID><id>7</id></a></r>";
        place.load(&table_of(""), second, &["--append"]).unwrap();
        assert_eq!(
            place.rows(r#"select id, il_id_2, id_2, "ID_3", "Id_4" from t order by il_id"#),
            ["1|2|3|4|NULL", "NULL|NULL|7|6|5"]
        );
    }
}

#[test]
fn namespaces_are_declared_or_ignored() {
    let input =
        "<r xmlns='urn:a&amp;{b}' xmlns:p='urn:p'><a p:n='1' n='2'><p:b>3</p:b><b>4</b></a></r>";
    let rules =
        table_of("columns = [{ path = './q:b' }, { name = 'c', expr = 'b[last()] + @q:n' }]");
    let declared = format!("[namespaces]\n'' = 'urn:a&{{b}}'\nq = 'urn:p'\n{rules}");
    let expected = "il_id,b,c,n,n_2\n1,3,5,1,2\n";
    assert_eq!(csv(&declared, input, &[]).0, expected);
    let undeclared = format!("[namespaces]\nq = 'urn:p'\n{rules}");
    assert_eq!(csv(&undeclared, input, &["--any-namespace"]).0, expected);
    assert!(
        csv(&undeclared, input, &[])
            .1
            .contains("under [namespaces]")
    );
}

#[test]
fn records_are_the_same_wherever_windows_end() {
    let rules = "[[table]]\nname = 't'\nparent = 't'\npath = 'a'\ncolumns = [
        { path = 'b' }, { name = 'all', expr = 'count(//a)' }, { name = 'up', expr = '../@n' }]";
    let (mut input, mut expected) = (
        "<r>".to_owned(),
        "il_id,il_parent_id,b,all,up,n\n".to_owned(),
    );
    for number in 0..600 {
        let (text, key) = ("x".repeat(number * 7 % 997), 2 * number + 1);
        write!(
            input,
            "<a n='{key}'><b>{text}<a><b>&lt;{text}</b></a><i>!</i></b></a>"
        )
        .unwrap();
        writeln!(
            expected,
            "{key},,{text}!,1200,,{key}\n{},{key},<{text},1200,,",
            key + 1
        )
        .unwrap();
    }
    input += "</r>";
    assert!(csv(rules, &input, &[]).0 == expected);
    fails(
        rules,
        &input,
        &["--max-memory", "100KiB"],
        1,
        &["limit", "--max-memory"],
    );
}

#[test]
fn a_file_that_is_cut_short_loads_nothing() {
    for options in [&[][..], &["--rejects"]] {
        fails(&table_of(""), "<r><a>1</a><a>2", options, 1, &["input:1:"]);
    }
}

#[test]
fn a_mistake_in_the_rules_has_its_line() {
    let column = |text| table_of(&format!("columns = [\n{{ path = 'b' }},\n{{ {text} }}]"));
    let table = |text| table_of(&format!("[[table]]\n{text}"));
    for (rules, line, words) in [
        (String::new(), 1, "no [[table]]"),
        ("version = 2\nnew = 1".to_owned(), 1, "version 1"),
        ("version = '1'".to_owned(), 1, "write version = 1"),
        ("version = 0".to_owned(), 1, "there is no version 0"),
        ("version = -1".to_owned(), 1, "there is no version -1"),
        (
            "version = 1_000_000_000_000".to_owned(),
            1,
            "use a later xsm",
        ),
        (table_of("colums = []"), 4, "colums"),
        (table_of("parent = 'absent'"), 4, "absent"),
        (table("name = 'T'\npath = 'b'"), 5, "already"),
        (table("name = 'u'\npath = './b'"), 6, "parent"),
        (table("name = 'u'\nparent = 't'\npath = '/b'"), 7, "./a"),
        (table("name = 'u'\npath = 'b/@c'"), 6, "element"),
        (
            table(
                "name = 'u'\nparent = 'v'\npath = 'b'\n[[table]]\nname = 'v'\nparent = 'u'\npath = 'b'",
            ),
            6,
            "circle",
        ),
        (column("path = 'b', type = 'money'"), 6, "money"),
        (
            column("path = 'b', type = 'decimal(2,3)'"),
            6,
            "decimal(18,2)",
        ),
        (column("path = 'b', type = 'decimal(77,0)'"), 6, "76"),
        (column("path = 'b', type = 'text(5)'"), 6, "decimal(18,2)"),
        (column("path = 'b', digits = [5, 2]"), 6, "digits"),
        (column("path = 'b[1]'"), 6, "expr"),
        (column("path = 'p:b'"), 6, "[namespaces]"),
        (column("path = '/r'"), 6, "its record"),
        (column("name = 'il_id', path = 'c'"), 6, "already"),
        (column("expr = '1'"), 6, "name"),
        (column("name = 'c'"), 6, "either"),
        (column("name = 'c', expr = 'cuont(b)'"), 6, "XPST0017"),
        (column("name = 'c', expr = '1), (2'"), 6, "XPST0003"),
    ] {
        fails(
            &rules,
            "<r/>",
            &[],
            2,
            &[words, &format!("rules.toml:{line}:")],
        );
    }
}

#[test]
fn rules_of_version_1_are_read_and_printed_alike() {
    let stored = include_str!("version-1.toml");
    assert_eq!(Rules::parse(stored, "stored").unwrap().to_string(), stored);
    let input = "<r xmlns='urn:shop'><a><b>1</b><b>2</b></a></r>";
    let table = csv(stored, input, &["--var", "night=7"]).0;
    assert_eq!(table, "XPK_t,b,night\n1,\"[1,2]\",7\n");
    fails(stored, input, &[], 2, &["--var night="]);
}

#[test]
fn values_beside_the_records_of_a_child_table_are_told_of() {
    let rules = table_of("[[table]]\nname = 'f'\nparent = 't'\npath = './Fs/F'");
    let many = "<F id='1'><n>x</n></F> ".repeat(9000);
    for (content, is_lost) in [
        (format!("<note>lost</note>{many}"), true),
        (format!("{many}<note>lost</note>"), true),
        (format!("{many}<note by='me'/>{many}"), true),
        (format!("<note/>{many}"), false),
    ] {
        let (_, warnings) = csv(&rules, &format!("<r><a><Fs>{content}</Fs></a></r>"), &[]);
        assert_eq!(warnings.contains("/Fs/note/"), is_lost, "{warnings}");
    }
}

#[test]
fn attributes_of_children_are_told_of() {
    let (_, warnings) = csv(&table_of(""), "<r><a><p cur='EUR'>3</p></a></r>", &[]);
    assert!(warnings.contains("/r/a/p/@cur"), "{warnings}");
    let nil = "<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><a><p i:nil='1'/></a></r>";
    assert_eq!(csv(&table_of(""), nil, &[]).1, "");
}

#[test]
fn an_append_tells_of_a_column_with_another_source() {
    let (place, input) = (Place::folder("csv"), "<r><a id='1'><id>2</id></a></r>");
    place.load(&table_of(""), input, &[]).unwrap();
    assert_eq!(place.load(&table_of(""), input, &["--append"]).unwrap(), "");
    let rules = table_of("columns = [{ path = './id' }]");
    let said = place.load(&rules, input, &["--append"]).unwrap();
    assert!(
        said.contains("\"@id\"") && said.contains("\"./id\""),
        "{said}"
    );
}

#[test]
fn names_of_system_columns_stay_distinct() {
    for place in Place::databases() {
        place
            .load(&table_of(""), "<r><a xmin='1' xmin_='2'/></r>", &[])
            .unwrap();
        assert_eq!(place.rows("select * from t"), ["1|1|2"]);
    }
}

#[test]
fn a_url_given_as_an_input_is_not_repeated() {
    let url = "postgresql://u:SECRET@localhost/db";
    let loaded = Place::folder("csv").load(&table_of(""), "<r/>", &[url]);
    let (_, said) = loaded.unwrap_err();
    assert!(
        said.contains("after -o") && !said.contains("SECRET"),
        "{said}"
    );
}

#[test]
fn a_syntax_error_in_a_dtd_is_named() {
    let place = Place::folder("csv");
    place.write("e.dtd", "<!ELEMENT a (b*)>\n<!ELEMENT b (#PCDATA>\n");
    let said = place.xsm(&["infer", "e.dtd"]).output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(
        said.contains("broken DTD") && !said.contains("--lenient"),
        "{said}"
    );
}

#[test]
fn a_url_given_as_the_rules_is_not_repeated() {
    let place = Place::folder("csv");
    let arguments = [
        "shred",
        "postgresql://u:SECRET@localhost/db",
        "-o",
        "out.db",
    ];
    let said = place.xsm(&arguments).output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(
        said.contains("after -o") && !said.contains("SECRET"),
        "{said}"
    );
}

#[test]
fn a_table_on_several_paths_tells_each_row_s_holder_path_and_place() {
    let rules = "[[table]]\nname = 'top'\npath = '/r/top'\ncolumns = []
        [[table]]\nname = 'or'\nparent = 't'\npath = './or'\ncolumns = []
        [[table]]\nname = 't'\nparent = 'top'\npath = './a'
        also = [{ parent = 'or', path = './a' }, { parent = 't', path = './then/b' }]
        columns = [
          { path = 'path()' }, { path = 'depth()' }, { path = 'position()' }, { path = 'offset()' },
          { path = 'local-name()' }, { name = 'n', expr = 'count(*)' },
        ]";
    let input = "<r><a/><top><b/>é<a><or><a/></or><then><a/><b/></then></a></top></r>";
    let rows = "il_id,il_parent_id,il_or_id,il_t_id,path,depth,position,offset,name,n\n\
                1,1,,,a,0,2,1,a,2\n2,1,1,,a,1,1,0,a,0\n3,1,,1,then/b,1,2,0,b,0\n";
    assert_eq!(csv(rules, input, &[]).0, rows);
    for (wrong, words) in [
        (
            "also = [{ parent = 'none', path = './a' }]",
            "no table is named",
        ),
        ("also = [{ path = './a' }]", "needs a `parent`"),
        ("columns = [{ path = './b/depth()' }]", "only the record"),
        (
            "columns = [{ path = 'position()', type = 'date' }]",
            "has the type integer",
        ),
    ] {
        fails(&table_of(wrong), input, &[], 2, &[words]);
    }
}

#[test]
fn many_paths_of_any_depth_and_many_names_stay_quick() {
    let columns = String::from_iter((0..300).map(|it| format!("{{ path = 'c{it}/v' }},")));
    let others = String::from_iter((0..2_000).map(|it| format!("<n{it}/>")));
    let input = format!("<r><a>{others}<c7><c299><v>x</v></c299></c7></a></r>");
    let (table, _) = csv(
        &table_of(&format!("columns = [{columns}]")),
        &input,
        &["-q"],
    );
    assert!(
        table.ends_with(&format!("\n1{}x\n", ",".repeat(300))),
        "{table}"
    );
}
