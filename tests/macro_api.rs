//! The structs that `xsm!` makes, used as a strict crate would use them.

#![deny(warnings, missing_docs, clippy::pedantic)]
#![forbid(unsafe_code)]

use std::io::{self, Write};
use xsm::{ErrorKind, Limit, Options, xsm};

const ARTICLES: &str = "<dblp>\
    <article><title>Old</title><year>1999</year></article>\
    <article><title>Né &amp; new</title><year>2024</year></article></dblp>";
const RECENT: &str = "<titles><title>Né &amp; new</title></titles>\n";

xsm! {
    /// Titles of recent articles.
    #[xsm(memory = "record")]
    pub struct Recent = r"
        declare variable $since as xs:integer external;
        <titles>{ /dblp/article[year >= $since]/title }</titles>
    ";
    pub(crate) struct Total = file("tests/queries/total.xq");
    #[cfg(any())]
    struct Total = "( left out";
}

#[test]
fn the_three_ways_to_run_agree() {
    let query = Recent::new(2020);
    assert_eq!(query.transform(ARTICLES).unwrap(), RECENT);
    assert_eq!(query.transform(ARTICLES.as_bytes()).unwrap(), RECENT);

    let mut pulled = Vec::new();
    query.run(ARTICLES.as_bytes(), &mut pulled).unwrap();
    assert_eq!(pulled, RECENT.as_bytes());

    let (mut stream, mut pushed) = (query.start(), Vec::new());
    for byte in ARTICLES.as_bytes().chunks(1) {
        stream.feed(byte, &mut pushed).unwrap();
    }
    stream.finish(&mut pushed).unwrap();
    assert_eq!(pushed, RECENT.as_bytes());
}

#[test]
fn a_query_is_shared_and_a_stream_moves_between_threads() {
    static QUERY: std::sync::LazyLock<Recent> = std::sync::LazyLock::new(|| Recent::new(2020));
    let (head, tail) = ARTICLES.split_at(70);
    let (mut stream, mut output) = (QUERY.start(), Vec::new());
    stream.feed(head, &mut output).unwrap();
    let rest = std::thread::spawn(move || {
        stream.feed(tail, &mut output).unwrap();
        stream.finish(&mut output).unwrap();
        output
    });
    assert_eq!(rest.join().unwrap(), RECENT.as_bytes());
}

#[test]
fn a_file_holds_a_query_with_its_output_method() {
    let total = Total::default().transform("<order><line price='2'/><line price='3'/></order>");
    assert_eq!(total.unwrap().trim_end(), r#"{"total":5}"#);
}

#[test]
fn external_variables_have_rust_types() {
    xsm! {
        struct Typed = r#"
            declare variable $type as xs:string external;
            declare variable $minPrice as xs:decimal external := 1.5;
            declare variable $flag as xs:boolean? external;
            declare variable $small as xs:byte* external;
            declare variable $start external := "now";
            string-join(($type, $minPrice * 2, $flag, sum($small), $start), "|")
        "#;
    }
    let query = Typed::new("<a>", None, &[1, 2]);
    assert_eq!(query.transform("<a/>").unwrap(), "<a>|3|3|now\n");
    let query = Typed::new("", Some(true), &[])
        .min_price("9")
        .min_price("0.1")
        .start_("then");
    assert_eq!(query.transform("<a/>").unwrap(), "|0.2|true|0|then\n");
    let error = Typed::new("", None, &[300]).transform("<a/>").unwrap_err();
    assert_eq!(error.code(), Some("FORG0001"));
}

#[test]
fn attributes_and_options_take_effect() {
    xsm! {
        struct Strict = "count(/a/b)";
        #[xsm(any_namespace, compose = "naive")]
        struct Loose = "count(/a/b)";
        #[xsm(compose = "none")]
        #[xsm(any_namespace)]
        struct Uncomposed = "count(/a/b)";
    }
    let xml = "<a xmlns='urn:a'><b/><b/></a>";
    assert_eq!(Strict::new().transform(xml).unwrap(), "0\n");
    assert_eq!(Loose::new().transform(xml).unwrap(), "2\n");
    assert_eq!(Uncomposed::new().transform(xml).unwrap(), "2\n");

    let each = Strict::new().options(Options::new().documents(true));
    assert_eq!(each.transform("<a><b/></a><a/>").unwrap(), "1\n0\n");
    let shallow = Strict::new().options(Options::new().limit(Limit::Depth, 1));
    assert_eq!(shallow.transform(xml).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn the_users_names_do_not_meet_the_generated_ones() {
    struct Result;
    struct Box(Result);
    xsm! {
        struct Machine = "string(/a)";
        struct Context = "name(/*)";
    }
    let Box(Result) = Box(Result);
    assert_eq!(Machine::new().transform("<a>b</a>").unwrap(), "b\n");
    assert_eq!(Context::new().transform("<a>b</a>").unwrap(), "a\n");
}

#[test]
fn errors_say_what_and_where() {
    let error = Total::new()
        .transform("<order>\n<line price='x'/></order>")
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.code()),
        (ErrorKind::Dynamic, Some("FORG0001"))
    );
    assert_eq!(error.value(), Some("x"));
    assert_eq!(error.input_place().unwrap().line, 2);
    let place = error.query_place().unwrap();
    assert_eq!(
        (place.source.as_deref(), place.line),
        (Some("tests/queries/total.xq"), 4)
    );

    let mut stream = Recent::new(0).start();
    stream.feed("<dblp>", io::sink()).unwrap();
    assert_eq!(
        stream.finish(io::sink()).unwrap_err().kind(),
        ErrorKind::Input
    );
    assert!(stream.feed("</dblp>", io::sink()).is_err());

    let mut full: &mut [u8] = &mut [];
    let writer: &mut dyn Write = &mut full;
    let error = Recent::new(0).run(ARTICLES.as_bytes(), writer).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}

xsm! {
    #[xsm(schema = "tests/schemas/bib.dtd")]
    struct Titles = "/bib/book/title/string()";
}

#[test]
fn a_struct_validates_against_its_schema_run_after_run() {
    let query = Titles::new().options(Options::new().validate(true));
    for _ in 0..2 {
        let valid = query.transform("<bib><book><title>T</title></book></bib>");
        assert_eq!(valid.unwrap(), "T\n");
        let error = query.transform("<bib><book/></bib>").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

xsm! {
    #[xsm(schema = "examples/orders.xsd")]
    struct Cities = "/orders/order/city/string()";
}

#[test]
fn a_struct_carries_its_xsd() {
    let query = Cities::new().options(Options::new().validate(true));
    let valid = include_str!("../examples/orders.xml");
    assert_eq!(
        query.transform(valid).unwrap(),
        Cities::new().transform(valid).unwrap()
    );
    let error = query.transform("<orders><order/></orders>").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(
        error.to_string().contains("lacks the attribute id"),
        "{error}"
    );
}

#[test]
fn a_query_that_can_do_without_input_does() {
    xsm::xsm! {
        struct Skips = "(1, 5 * /)[1]";
        struct Catches = "try { name(/*) } catch err:XPDY0002 { 'none' }";
        struct Defaults = "declare context item external := <a><b/></a>; name(*)";
    }
    let none = || xsm::Options::new().no_input(true);
    let without = [
        Skips::new().options(none()).transform(""),
        Catches::new().options(none()).transform(""),
        Defaults::new().options(none()).transform(""),
    ];
    assert_eq!(without.map(Result::unwrap), ["1\n", "none\n", "b\n"]);
    assert_eq!(Catches::new().transform("<r/>").unwrap(), "r\n");
    assert_eq!(Defaults::new().transform("<r/>").unwrap(), "r\n");
}

#[test]
fn documents_that_the_main_path_misses_by_their_namespace_are_counted() {
    xsm::xsm!(struct Each = "/r/a");
    let xml = "<r><b/><a/></r><!--x--><r xmlns='urn:v8'><a/></r>\n<r><a/></r><r/><r><a xmlns='urn:v9'/></r>";
    for chunk in 1..=xml.len() {
        let query = Each::new().options(xsm::Options::new().documents(true));
        let (mut stream, mut output) = (query.start(), Vec::new());
        for bytes in xml.as_bytes().chunks(chunk) {
            stream.feed(bytes, &mut output).unwrap();
        }
        stream.finish(&mut output).unwrap();
        let warnings = stream.take_warnings().concat();
        let start = "in 2 of 5 documents, first in number 2, the path /r/a matches nothing";
        assert!(warnings.starts_with(start), "{warnings}");
        assert!(warnings.contains("urn:v8"), "{warnings}");
    }
}

#[test]
fn a_query_imports_modules_and_an_error_names_its_file() {
    xsm::xsm! {
        struct Labels = r#"
            import module namespace p = "urn:example:prices" at "tests/queries/library/prices.xqm";
            /shelf/book ! p:label(.)"#;
    }
    let shelf =
        |price| format!("<shelf><book><title>a</title><price>{price}</price></book></shelf>");
    assert_eq!(Labels::new().transform(shelf("4")).unwrap(), "A 8\n");
    let error = Labels::new().transform(shelf("four")).unwrap_err();
    let place = error.query_place().unwrap();
    assert!(place.source.as_deref().unwrap().ends_with("prices.xqm"));
    assert_eq!(place.line, 7);
}
