//! XSLT.

use assert_cmd::assert::Assert;
use predicates::prelude::*;

use super::{Folder, mentions};

const SHOP: &str = r#"<shop name="S">
  <item kind="b" n="010"><name>pen</name><price>3</price></item>
  <item kind="a" n="7"><name>ink</name><price>10</price></item>
  <item kind="b" n="x"><name>cap</name><price>2</price></item>
</shop>"#;

fn sheet(version: &str, declarations: &str) -> String {
    format!(
        "<xsl:stylesheet version='{version}' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>\n{declarations}</xsl:stylesheet>"
    )
}

fn folder(version: &str, declarations: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shop.xml", SHOP);
    folder.write("s.xsl", sheet(version, declarations));
    folder
}

fn run(folder: &Folder, arguments: &[&str]) -> Assert {
    folder
        .xsm(&["run", "s.xsl", "shop.xml"])
        .args(arguments)
        .assert()
}

#[track_caller]
fn assert_text(version: &str, declarations: &str, expected: &'static str) {
    run(&folder(version, declarations), &["--method", "text"])
        .success()
        .stdout(expected)
        .stderr("");
}

fn at_root(instructions: &str) -> String {
    format!("<xsl:template match='/'>{instructions}</xsl:template>")
}

#[test]
fn an_importer_wins_and_can_call_on_what_it_imports() {
    let folder = folder(
        "1.0",
        "<xsl:import href='lib/base.xsl'/><xsl:strip-space elements='*'/><xsl:param name='mark' select='0'/>
        <xsl:template match='name'>[<xsl:apply-imports/><xsl:value-of select='$mark'/>]</xsl:template>",
    );
    let base =
        "<xsl:template match='item/name' priority='9'>(<xsl:value-of select='.'/>)</xsl:template>
        <xsl:template match='price'/><xsl:output method='text'/>";
    folder.write("lib/base.xsl", sheet("1.0", base));
    run(&folder, &["--var", "mark=!"])
        .success()
        .stdout("[(pen)!][(ink)!][(cap)!]");
}

#[test]
fn version_one_takes_the_first_item_and_compares_as_numbers() {
    let body = "<xsl:value-of select='//name'/>,<xsl:value-of select='//price + 1'/>,<xsl:value-of select='count(//item[@n = 10 or @n = 7])'/>";
    assert_text("1.0", &at_root(body), "pen,4,2");
}

#[test]
fn a_pattern_matches_a_namespace_node_with_or_without_a_parent() {
    let body = "<xsl:variable name='lone' as='node()*'>
            <xsl:namespace name='p'>u</xsl:namespace><xsl:namespace name='q'>v</xsl:namespace>
            <xsl:namespace name='r'>w</xsl:namespace></xsl:variable>
        <xsl:variable name='tree'><e xmlns:p='u' xmlns:q='v' xmlns:r='w'/></xsl:variable>
        <xsl:apply-templates select='$lone, for $n in $lone return $tree/e/namespace::*[. = $n]'/>";
    let rules = "<xsl:template match='namespace-node()'>a</xsl:template>
        <xsl:template match='namespace::q'>b</xsl:template>
        <xsl:template match='namespace::*[. = \"w\"][1]'>c</xsl:template>";
    assert_text("3.0", &(at_root(body) + rules), "abcabc");
}

#[test]
fn version_one_warns_once_of_a_missing_document() {
    let body = at_root(
        "<xsl:for-each select='//item'>
            <xsl:value-of select='count(document(concat(@kind, \".xml\")))'/></xsl:for-each>",
    );
    let old = folder("1.0", &body);
    old.write("a.xml", "<a/>");
    run(&old, &["--method", "text"])
        .success()
        .stdout("010")
        .stderr(predicate::str::contains("b.xml").count(1));
    old.write("a.xml", "<a>");
    run(&old, &[]).failure().stderr(mentions(&["FODC0002"]));
    let new = folder("2.0", &body);
    run(&new, &[]).failure().stderr(mentions(&["FODC0002"]));
}

#[test]
fn version_one_ends_the_elements_of_xhtml_as_html_does() {
    let page = at_root("<html xmlns='http://www.w3.org/1999/xhtml'><script/><br/></html>");
    let html = "<html xmlns=\"http://www.w3.org/1999/xhtml\"><script></script><br></html>";
    for (version, doctype) in [
        ("", ""),
        ("version='4.0'", ""),
        ("version='5.0'", "<!DOCTYPE html>\n"),
    ] {
        let output = format!("<xsl:output method='html' indent='no' {version}/>{page}");
        run(&folder("1.0", &output), &[])
            .success()
            .stdout(format!("{doctype}{html}"));
    }
}

#[test]
fn children_are_picked_by_text_and_by_number() {
    let body = "<xsl:variable name='held'><xsl:copy-of select='shop/item'/><item/></xsl:variable>
        <xsl:for-each select='$held/item[@n = 10]'><xsl:value-of select='name'/></xsl:for-each>
        <xsl:for-each select='$held/item[@n = \"x\" or @n = \"7\"]'><xsl:value-of select='name'/></xsl:for-each>
        <xsl:for-each select='$held/item[string(@n) = \"\"]'>!</xsl:for-each>";
    assert_text("1.0", &at_root(body), "peninkcap!");
}

#[test]
fn a_variable_of_text_is_still_a_tree_where_that_shows() {
    let body = "<xsl:variable name='a'><xsl:if test='nothing'>x</xsl:if></xsl:variable>
        <xsl:variable name='b'>1<xsl:value-of select='0'/></xsl:variable>
        <xsl:variable name='c'><xsl:if test='nothing'>x</xsl:if></xsl:variable>
        <xsl:value-of select='concat(boolean($a), $b + 1, $b = 10.0, $c = true())'/>";
    assert_text("1.0", &at_root(body), "true11truetrue");
}

#[test]
fn groups_can_be_sorted() {
    let body = "<xsl:for-each-group select='shop/item' group-by='@kind'>
        <xsl:sort select='sum(current-group()/price)' order='descending'/>
        <xsl:value-of select='current-grouping-key(), current-group()/name'/>;</xsl:for-each-group>";
    assert_text("2.0", &at_root(body), "a ink;b pen cap;");
}

#[test]
fn keys_and_numbers_see_the_whole_input() {
    let declarations = "<xsl:key name='k' match='item' use='@kind'/>".to_owned()
        + &at_root(
            "<xsl:for-each select='key(\"k\", \"b\")'><xsl:number format='i.'/></xsl:for-each>",
        );
    assert_text("1.0", &declarations, "i.iii.");
}

#[test]
fn a_pattern_matches_below_an_element_with_no_parent() {
    let declarations = "<xsl:variable name='x' as='element()'><x><a/></x></xsl:variable>
        <xsl:template match='x/(a|b)'>found</xsl:template>"
        .to_owned()
        + &at_root("<xsl:apply-templates select='$x'/>");
    assert_text("3.0", &declarations, "found");
}

#[test]
fn a_required_parameter_is_missed_even_if_it_is_not_used() {
    let folder = folder(
        "2.0",
        "<xsl:template match='item'><xsl:param name='p' required='yes'/></xsl:template>",
    );
    run(&folder, &[]).code(1).stderr(mentions(&[
        "XTDE0700",
        "shop.xml:2:",
        "in the stylesheet at s.xsl:2:",
    ]));
}

#[test]
fn a_mistake_has_its_code_and_its_line() {
    let folder = folder("1.0", &at_root("\n<xsl:value-off select='.'/>"));
    run(&folder, &[])
        .code(2)
        .stderr(mentions(&["XTSE0010", "s.xsl:3:", "value-of"]));
}

#[test]
fn a_large_template_for_records_streams() {
    let loops = (0..60).map(|tag| {
        format!("<xsl:for-each select='field[@tag = {tag}]/part[following-sibling::part]'><f><xsl:value-of select='.'/></f></xsl:for-each>")
    });
    let declarations = format!(
        "{}<xsl:template match='item'><o>{}<xsl:apply-templates select='name'/></o></xsl:template>
        <xsl:template match='name'><xsl:value-of select='.'/></xsl:template><xsl:strip-space elements='*'/>",
        at_root("<all><xsl:apply-templates/></all>"),
        String::from_iter(loops)
    );
    let streamed = run(&folder("1.0", &declarations), &["--memory", "record"]);
    streamed
        .success()
        .stdout(mentions(&["<all><o>pen</o><o>ink</o><o>cap</o></all>"]));
}

#[test]
fn explain_points_at_what_looks_across_the_input() {
    let declarations = "<xsl:template match='item'><xsl:value-of select='../@name'/>
        <xsl:apply-templates select='name'/></xsl:template>
        <xsl:template match='name'><xsl:value-of select='count(//price)'/></xsl:template>";
    let explained = folder("1.0", declarations)
        .xsm(&["explain", "s.xsl"])
        .assert();
    explained
        .success()
        .stdout(mentions(&["memory:  input", "where:   s.xsl:4:"]));
}

#[test]
fn text_is_written_in_the_encoding_that_is_asked_for() {
    let with = |text| {
        folder(
            "1.0",
            &format!(
                "<xsl:output method='text' encoding='ISO-8859-1'/>{}",
                at_root(text)
            ),
        )
    };
    run(&with("\u{e9}"), &[]).success().stdout(&b"\xE9"[..]);
    run(&with("\u{20ac}"), &[])
        .code(1)
        .stderr(mentions(&["SERE0008"]));
}

#[test]
fn further_documents_stay_under_their_folder() {
    let body = "<xsl:for-each select='shop/item'><xsl:result-document href='{$to}{name}.txt' method='text'>
        <xsl:value-of select='price'/></xsl:result-document></xsl:for-each>";
    let folder = folder("2.0", &format!("<xsl:param name='to'/>{}", at_root(body)));
    run(&folder, &[])
        .code(1)
        .stderr(mentions(&["--output-dir"]));
    run(&folder, &["--output-dir", "out", "--var", "to=../"])
        .code(1)
        .stderr(mentions(&["FOUT1170"]));
    run(&folder, &["--output-dir", "out"]).success();
    assert_eq!(folder.read("out/ink.txt"), "10");
    assert!(!folder.path("pen.txt").exists());
}

#[test]
fn many_documents_give_the_same_on_any_number_of_threads() {
    let declarations = "<xsl:output method='text'/><xsl:variable name='all' select='count(//b)'/>
        <xsl:template match='b'><xsl:number/>/<xsl:value-of select='$all'/>;</xsl:template>";
    let folder = folder("1.0", declarations);
    for number in 0..300 {
        folder.write(
            &format!("in/{number:03}.xml"),
            format!("<a>{}</a>", "<b/>".repeat(1 + number % 7)),
        );
    }
    let on = |threads| {
        let done = folder
            .xsm(&["run", "s.xsl", "in", "--threads", threads])
            .assert();
        String::from_utf8(done.success().get_output().stdout.clone()).unwrap()
    };
    assert!(on("1").starts_with("1/1;\n1/2;2/2;\n"));
    assert_eq!(on("1"), on("3"));
}

#[test]
fn nothing_is_written_ahead_of_its_condition() {
    let write = "<xsl:for-each select='shop/item'><xsl:message>written</xsl:message><xsl:result-document href='{name}'/></xsl:for-each>";
    let stop =
        "<xsl:if test='not(shop/late)'><xsl:message terminate='yes'>none</xsl:message></xsl:if>";
    for (body, status) in [
        (format!("<xsl:if test='shop/late'>{write}</xsl:if>"), 0),
        (format!("{stop}{write}"), 1),
    ] {
        let folder = folder("2.0", &at_root(&body));
        run(&folder, &["--output-dir", "out"])
            .code(status)
            .stderr(mentions(&["written"]).not());
        assert!(!folder.path("out").exists());
    }
    let streamed = run(
        &folder("2.0", &at_root(write)),
        &["--output-dir", "out", "--memory", "record"],
    );
    streamed.success().stderr("written\n".repeat(3));
}

#[test]
fn the_last_field_of_a_record_does_not_hold_the_others() {
    let declarations = "<xsl:output method='text'/><xsl:template match='text()'/>
        <xsl:template match='item'><xsl:apply-templates select='*'/>;</xsl:template>
        <xsl:template match='item/*'><xsl:value-of select='.'/><xsl:if test='position() != last()'>,</xsl:if></xsl:template>";
    let streamed = run(&folder("1.0", declarations), &["--memory", "record"]);
    streamed.success().stdout("pen,3;ink,10;cap,2;");
}

#[test]
fn each_way_to_match_the_root_streams() {
    for (root, item) in [
        ("shop", "item"),
        ("/shop", "item"),
        ("/*", "item"),
        ("shop", "shop/item"),
        ("/shop", "/shop/item"),
    ] {
        for selection in ["", "select='item'"] {
            let declarations = format!(
                "<xsl:strip-space elements='*'/><xsl:template match='{root}'>[<xsl:apply-templates {selection}/>]</xsl:template>
                <xsl:template match='{item}'><xsl:value-of select='name'/></xsl:template>"
            );
            let streamed = run(
                &folder("1.0", &declarations),
                &["--memory", "record", "--method", "text"],
            );
            streamed.success().stdout("[peninkcap]");
        }
    }
}
