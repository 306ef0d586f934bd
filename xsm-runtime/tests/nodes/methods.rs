//! What each output method writes.

use xsm_runtime::ports::{Serialization, Writer, escaped_attribute, escaped_text};
use xsm_runtime::value::{Array, Atomic, Axis, Item, Map, Sequence, Sink};

use crate::support::*;

fn map(entries: &[(&str, Sequence)]) -> Sequence {
    let map: Map = entries
        .iter()
        .map(|(key, value)| (Atomic::string(*key), value.clone()))
        .collect();
    Item::from(map).into()
}

fn array(members: &[Sequence]) -> Sequence {
    Item::from(Array::new(members.to_vec())).into()
}

fn attribute() -> Sequence {
    along(&children("<a n='&lt;'/>"), Axis::Attribute)
}

fn output(parameters: &str, parts: &[Sequence]) -> String {
    written(parameters, |out| {
        parts.iter().try_for_each(|items| out.items(items))
    })
}

#[track_caller]
fn check(parameters: &str, xml: &str, expected: &str) {
    assert_eq!(output(parameters, &[children(xml)]), expected);
}

#[test]
fn lines_have_an_item_each() {
    let row = map(&[
        ("a", strings(&["x/y", "\""])),
        ("b", Sequence::empty()),
        ("c", attribute()),
    ]);
    let items = [
        children("<a>&lt;</a>&lt;<!--c-->"),
        attribute(),
        1_i64.into(),
        row,
    ];
    let expected =
        "<a>&lt;</a>\n<\n<!--c-->\n<\n1\n{\"a\":[\"x/y\",\"\\\"\"],\"b\":null,\"c\":\"<\"}\n";
    assert_eq!(output("method=lines", &items), expected);
}

#[test]
fn xml_and_text_put_spaces_between_atomic_values_only() {
    let items = [
        strings(&["<", "b"]),
        children("<a>&amp;</a><!--c-->"),
        array(&[1_i64.into(), 2_i64.into()]),
    ];
    assert_eq!(
        output("method=xml", &items),
        "&lt; b<a>&amp;</a><!--c-->1 2"
    );
    assert_eq!(output("method=text", &items), "< b&1 2");
    assert_eq!(output("method=text item-separator=|", &items[..1]), "<|b");
    assert_eq!(output("method=xml", &[attribute()]), "SENR0001");
    assert_eq!(output("method=text", &[map(&[])]), "SENR0001");
}

#[test]
fn a_special_character_is_escaped_wherever_it_is() {
    for (before, after) in
        (0..40).flat_map(|before| (0..40).map(move |after| ("x".repeat(before), "y".repeat(after))))
    {
        assert_eq!(
            escaped_text(&format!("{before}<{after}")),
            format!("{before}&lt;{after}")
        );
    }
    assert_eq!(
        escaped_text("&>\"\r\n\u{85}\u{2028}€"),
        "&amp;&gt;\"&#xD;\n&#x85;&#x2028;€"
    );
    assert_eq!(escaped_attribute("\"'\t\n"), "&quot;'&#x9;&#xA;");
}

#[test]
fn xml_takes_its_parameters() {
    check(
        "method=xml omit-xml-declaration=no standalone=yes",
        "<a/>",
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?><a/>",
    );
    check(
        "method=xml doctype-system=a.dtd",
        "<a/>",
        "<!DOCTYPE a SYSTEM \"a.dtd\">\n<a/>",
    );
    check("method=xml doctype-system=a.dtd", "<a/><a/>", "SEPM0004");
    check(
        "method=xml cdata-section-elements=a",
        "<a>]]&gt;</a>",
        "<a><![CDATA[]]]]><![CDATA[>]]></a>",
    );
    check(
        "method=xml encoding=US-ASCII",
        "<a n='é'>é</a>",
        "<a n=\"&#xE9;\">&#xE9;</a>",
    );
    check("method=xml encoding=US-ASCII", "<é/>", "SERE0008");
}

#[test]
fn a_bad_parameter_has_its_code() {
    let code = |name, value| {
        Serialization::default()
            .set(name, value)
            .unwrap_err()
            .code()
            .map(String::from)
    };
    assert_eq!(code("indent", "maybe").unwrap(), "SEPM0016");
    assert_eq!(code("colour", "red").unwrap(), "XQST0109");
    assert_eq!(code("encoding", "EBCDIC").unwrap(), "SESU0007");
}

#[test]
fn indentation_leaves_text_alone() {
    let indent = "method=xml indent=yes";
    check(
        indent,
        "<a> <b><c/></b><!--d--></a>",
        "<a>\n  <b>\n    <c/>\n  </b>\n  <!--d-->\n</a>",
    );
    check(
        indent,
        "<a>t<b><c/></b> </a><a> </a>",
        "<a>t<b><c/></b> </a>\n<a> </a>",
    );
    check(
        indent,
        "<a xml:space='preserve'><b/></a>",
        "<a xml:space=\"preserve\"><b/></a>",
    );
    check(
        "method=xml indent=yes suppress-indentation=b",
        "<a><b><c/></b></a>",
        "<a>\n  <b><c/></b>\n</a>",
    );
    check("indent=yes", "<a><b/></a><c/>", "<a>\n  <b/>\n</a>\n<c/>\n");
}

#[test]
fn html_has_its_own_syntax() {
    let meta = "<meta http-equiv=\"Content-Type\" content=\"text/html; charset=UTF-8\">";
    check(
        "method=html",
        "<html><head/></html>",
        &format!("<!DOCTYPE html>\n<html><head>{meta}</head></html>"),
    );
    check(
        "method=html",
        "<p><br/><b/><input checked='checked'/></p>",
        "<p><br><b></b><input checked></p>",
    );
    check(
        "method=html",
        "<a href='é &amp;'/>",
        "<a href=\"%C3%A9 &amp;\"></a>",
    );
    check(
        "method=html indent=yes",
        "<div><p><b>1</b><i/></p></div>",
        "<div>\n  <p><b>1</b><i></i></p>\n</div>",
    );
    check("method=xhtml", "<p><br/><b/></p>", "<p><br /><b></b></p>");
}

#[test]
fn text_in_html_stays_text() {
    check(
        "method=html",
        "<script>1 &lt; '&lt;/SCRIPT>'</script>",
        "<script>1 < '<\\/SCRIPT>'</script>",
    );
    check(
        "method=html",
        "<p title='&lt;/noscript \"'>&lt;b></p>",
        "<p title=\"&lt;/noscript &quot;\">&lt;b&gt;</p>",
    );
    check("method=html", "<!--><b>-->", "<!-- ><b>-->");
}

#[test]
fn json_is_one_value() {
    let value = map(&[
        ("a", array(&[1.5_f64.into(), true.into(), array(&[])])),
        ("b", children("<c>\u{7F}</c>")),
    ]);
    assert_eq!(
        output("method=json", std::slice::from_ref(&value)),
        r#"{"a":[1.5,true,[]],"b":"<c>&#x7F;<\/c>"}"#
    );
    assert_eq!(output("method=json", &[value.clone(), value]), "SERE0023");
    assert_eq!(output("method=json", &[]), "null");
    assert_eq!(output("method=json", &[f64::NAN.into()]), "SERE0020");
    assert_eq!(
        output("method=json", &[map(&[("a", strings(&["1", "2"]))])]),
        "SERE0023"
    );
    let indented = output(
        "method=json indent=yes",
        &[map(&[("a", array(&["\n".into()]))])],
    );
    assert_eq!(indented, "{\n  \"a\": [\n    \"\\n\"\n  ]\n}");
}

#[test]
fn adaptive_shows_types() {
    let items = [
        true.into(),
        "\"".into(),
        1.0_f64.into(),
        attribute(),
        map(&[("a", strings(&["1", "2"]))]),
    ];
    assert_eq!(
        output("method=adaptive", &items),
        "true()\n\"\"\"\"\n1.0e0\nn=\"&lt;\"\nmap{\"a\":(\"1\",\"2\")}"
    );
}

#[test]
fn csv_has_the_columns_of_the_first_map() {
    let rows = [
        map(&[("b", "1,\"".into()), ("a", children("<a>x<b>y</b></a>"))]),
        map(&[("a", strings(&["p", "q"])), ("b", "\n".into())]),
        map(&[("a", 1_i64.into())]),
    ];
    assert_eq!(
        output("method=csv", &rows),
        "b,a\n\"1,\"\"\",xy\n\"\n\",p q\n,1\n"
    );
    assert!(
        output("method=csv", &[rows[2].clone(), rows[1].clone()]).contains("not in the CSV header")
    );
    assert_eq!(
        output("method=csv", &[map(&[("a", array(&[]))])]),
        "SENR0001"
    );
    assert_eq!(
        output(
            "method=csv",
            &[array(&["".into()]), children("<!--c--><?t v?>")]
        ),
        "\"\"\nc\nv\n"
    );
}

#[test]
fn a_formula_is_guarded_or_warned_of_once() {
    let row = array(&["=1+1", "-2.5", "@a", "-b", "-"].map(Sequence::from));
    for (spreadsheet, expected, warnings) in [
        (false, "=1+1,-2.5,@a,-b,-\n", 1),
        (true, "\"'=1+1\",-2.5,\"'@a\",\"'-b\",-\n", 0),
    ] {
        let mut options = options("method=csv");
        options.spreadsheet = spreadsheet;
        let mut writer = Writer::new(&options);
        writer.items(&row).unwrap();
        assert_eq!(
            (&*ready(&mut writer), writer.take_warnings().len()),
            (expected, warnings)
        );
        writer.items(&row).unwrap();
        assert!(writer.take_warnings().is_empty());
    }
}

#[test]
fn rows_are_written_as_they_are_found() {
    let row = map(&[("a", 1_i64.into())]);
    for (method, first, second) in [
        ("method=lines", "{\"a\":1}\n", "{\"a\":1}\n"),
        ("method=csv", "a\n1\n", "1\n"),
        ("method=json", "[{\"a\":1}", ",{\"a\":1}"),
    ] {
        let mut writer = Writer::new(&options(method));
        if method == "method=json" {
            writer.start_array().unwrap();
        }
        for expected in [first, second] {
            writer.items(&row).unwrap();
            assert_eq!(ready(&mut writer), expected);
        }
    }
}

#[test]
fn each_document_has_its_own_result() {
    let results = |parameters, item: Sequence| {
        written(parameters, |out| {
            out.items(&item)
                .and_then(|()| out.end_document())
                .and_then(|()| out.items(&item))
        })
    };
    assert_eq!(results("method=xml", children("<a/>")), "<a/>\n<a/>");
    assert_eq!(results("method=json", 1_i64.into()), "1\n1");
    assert_eq!(
        results("method=csv", map(&[("a", 1_i64.into())])),
        "a\n1\n1\n"
    );
}
