//! Typed rows and `rust:` functions, in a crate that allows no warning.

#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]

use std::str::FromStr;

#[derive(Debug, PartialEq)]
struct Isbn(u64);

impl FromStr for Isbn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.replace('-', "")
            .parse()
            .map(Self)
            .map_err(|_| "it is not digits".to_owned())
    }
}

#[derive(Debug, PartialEq)]
struct Book {
    isbn: Isbn,
    title: String,
    year: Option<i32>,
    authors: Vec<String>,
    pages: u32,
    r#type: Option<char>,
    is_new: bool,
}

xsm::xsm! {
    #[xsm(memory = "record")]
    struct Books -> Book = r#"
        for $b in /bib/book
        return map {
            "isbn": $b/@isbn, "title": $b/title, "year": $b/year, "authors": $b/author,
            "pages": count($b/page), "type": $b/@type, "is_new": ($b/@new, false())[1]
        }"#;
}

const BIB: &str = "<bib>
<book isbn='1-2' new='1' type='p'><title> A &amp; B</title><author>X</author><author>Y</author><year> 1999 </year><page/></book>
<book isbn='3'><title/></book>
</bib>";

fn first_error(book: &str) -> xsm::Error {
    let xml = format!("<bib>\n<book isbn='1'><title/></book>\n{book}\n</bib>");
    let mut rows: Vec<_> = Books::new().rows(xml.as_bytes()).collect();
    assert!(rows.len() == 2 && rows[0].is_ok(), "{rows:?}");
    rows.remove(1).unwrap_err()
}

#[test]
fn fields_take_their_own_types() {
    let books: Vec<_> = Books::new()
        .rows(BIB.as_bytes())
        .map(Result::unwrap)
        .collect();
    let authors = vec!["X".to_owned(), "Y".to_owned()];
    let first = Book {
        isbn: Isbn(12),
        title: " A & B".into(),
        year: Some(1999),
        authors,
        pages: 1,
        r#type: Some('p'),
        is_new: true,
    };
    let second = Book {
        isbn: Isbn(3),
        title: String::new(),
        year: None,
        authors: vec![],
        pages: 0,
        r#type: None,
        is_new: false,
    };
    assert_eq!(books, [first, second]);

    let (mut stream, mut pushed) = (Books::new().start(), Vec::new());
    for byte in BIB.bytes() {
        stream.feed([byte], &mut pushed).unwrap();
    }
    stream.finish(&mut pushed).unwrap();
    assert_eq!(pushed, books);
}

#[test]
fn a_bad_value_names_the_field_the_value_and_the_line() {
    let cases = [
        (
            "<book isbn='2'><title/>\n<year>MM</year>\n</book>",
            "`year`",
            Some("MM"),
            4,
        ),
        (
            "<book isbn='x'>\n<title/></book>",
            "it is not digits",
            Some("x"),
            3,
        ),
        ("<book isbn='2'></book>", "`title` has no value", None, 3),
        (
            "<book isbn='2'><title/>\n<title>b</title></book>",
            "`title` has more than one",
            Some("b"),
            4,
        ),
    ];
    for (book, words, value, line) in cases {
        let error = first_error(book);
        assert!(error.message().contains(words), "{error}");
        assert_eq!(
            (error.value(), error.input_place().unwrap().line),
            (value, line),
            "{error}"
        );
    }
}

#[test]
fn input_that_is_cut_short_ends_in_an_error() {
    let rows: Vec<_> = Books::new()
        .rows(&BIB.as_bytes()[..BIB.len() - 3])
        .collect();
    assert_eq!(
        rows.iter().map(Result::is_ok).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn rows_can_be_grouped_and_sorted_and_their_type_can_be_local() {
    struct Count<T> {
        name: T,
        books: usize,
    }
    xsm::xsm! {
        struct Counts -> Count<String> = r#"
            for $b in /bib/book, $a in $b/author group by $name := string($a) order by $name descending
            return map { "books": count($b), "name": $name }"#;
    }
    let counts = Counts::new()
        .rows(BIB.as_bytes())
        .map(|row| row.map(|row| (row.name, row.books)).unwrap());
    assert_eq!(
        counts.collect::<Vec<_>>(),
        [("Y".to_owned(), 1), ("X".to_owned(), 1)]
    );
}

#[test]
fn rust_functions_take_and_give_rust_values() {
    fn slug(text: &str) -> String {
        text.trim().to_lowercase().replace(' ', "-")
    }
    fn half_of(number: i64) -> Result<i64, &'static str> {
        if number % 2 == 0 {
            Ok(number / 2)
        } else {
            Err("it is odd")
        }
    }
    fn longest<'a>(words: &[&'a str], at_least: Option<f64>) -> Option<&'a str> {
        words
            .iter()
            .copied()
            .max_by_key(|word| word.len())
            .filter(|_| at_least.is_none())
    }
    xsm::xsm! {
        struct Calls = r#"
            declare function rust:slug($s as xs:string) as xs:string external;
            declare function rust:half-of($n as xs:integer) as xs:integer external;
            declare function rust:longest($w as xs:string*, $n as xs:double?) as xs:string? external;
            for $r in /rows/r
            return (rust:slug($r), rust:longest(tokenize($r), ()), if ($r/@n) then rust:half-of($r/@n) else ())"#;
    }
    assert_eq!(
        Calls::new()
            .transform("<rows><r n='4'>Big Words</r></rows>")
            .unwrap(),
        "big-words\nWords\n2\n"
    );
    let error = Calls::new()
        .transform("<rows>\n<r n='3'/></rows>")
        .unwrap_err();
    assert_eq!(error.message(), "rust:half-of failed: it is odd");
    assert_eq!(
        (error.value(), error.input_place().unwrap().line),
        (Some("3"), 2)
    );
}

#[test]
fn a_bad_value_has_the_line_of_its_own_field_and_a_large_sum_is_an_integer() {
    #[derive(Debug)]
    struct Row {
        wide: i32,
        narrow: u8,
        total: i64,
    }
    xsm::xsm!(struct Rows -> Row = "/r ! map { 'wide': w, 'narrow': n, 'total': sum(t) }");
    let first = |xml: &str| Rows::new().rows(xml.as_bytes()).next().unwrap();
    let row = first("<r><w>1</w><n>2</n><t>999999</t><t>1000000</t></r>").unwrap();
    assert_eq!((row.wide, row.narrow, row.total), (1, 2, 1_999_999));
    let error = first("<r><w>300</w>\n<n>300</n></r>").unwrap_err();
    assert_eq!(error.input_place().unwrap().line, 2);
}

#[test]
fn only_a_computed_double_may_have_an_exponent_in_a_whole_field() {
    struct Row<T> {
        n: T,
    }
    macro_rules! read {
        ($field:ty, $query:literal, $text:expr) => {{
            xsm::xsm!(struct Query -> Row<$field> = $query);
            let xml = format!("<r n='{0}'><n>{0}</n></r>", $text);
            let row = Query::new().rows(xml.as_bytes()).next().unwrap();
            row.map(|row| row.n).map_err(|error| error.code().unwrap().to_owned())
        }};
    }
    for text in ["12E3", "1E-400", "1E0", "-0E0", "1.5E1", " 12E3 ", "12e3"] {
        let errors = [
            read!(u32, "/r ! map { 'n': @n }", text).err(),
            read!(Option<i64>, "/r ! map { 'n': string(n) }", text).err(),
            read!(Vec<u8>, "/r ! map { 'n': (1, n) }", text).err(),
            read!(
                char,
                "for $n in /r/n order by $n return map { 'n': $n }",
                text
            )
            .err(),
        ];
        assert_eq!(errors.map(Option::unwrap), ["FORG0001"; 4], "{text}");
    }
    let computed = |text| read!(u32, "/r ! map { 'n': number(n) }", text).ok();
    assert_eq!(
        ["12E3", "12E6", "1.5", "1E10"].map(computed),
        [Some(12_000), Some(12_000_000), None, None]
    );
    let float = |text| read!(f32, "/r ! map { 'n': n }", text).ok();
    assert_eq!(
        ["12E3", " -INF ", "1E39", " -1E39 "].map(float),
        [Some(12_000.0), Some(f32::NEG_INFINITY), None, None]
    );
}

#[test]
fn whole_arguments_and_results_must_fit_their_declared_types() {
    fn same(number: i64) -> i64 {
        number
    }
    xsm::xsm! {
        struct Call = "declare function rust:same($n as xs:int) as xs:byte external; rust:same(/n)";
    }
    assert_eq!(Call::new().transform("<n> 12 </n>").unwrap(), "12\n");
    for xml in ["<n>12E3</n>", "<n>1E-400</n>", "<n>1.5</n>", "<n>128</n>"] {
        let error = Call::new().transform(xml).unwrap_err();
        assert_eq!(error.code(), Some("FORG0001"), "{xml}");
    }
}

#[test]
#[allow(non_camel_case_types, dead_code)]
fn no_name_in_the_users_scope_clashes_with_the_expansion() {
    macro_rules! declare {
        ($($name:ident)*) => { $(struct $name {})* };
    }
    declare!(Result Option Box Vec String Ok Default Clone Into Iterator Read u8 str bool f64);
    struct Reader<T> {
        fields: T,
    }
    type Reader_ = i64;
    fn arguments(number: i64) -> i64 {
        number + 1
    }
    use {arguments as argument0, arguments as context, arguments as start};
    xsm::xsm! {
        #[xsm(schema = "tests/schemas/bib.dtd")]
        struct Machine -> Reader<Reader_> = r#"
            declare variable $text as xs:string* external;
            declare variable $flag as xs:boolean? external;
            declare variable $rows as xs:double external := 0e0;
            declare function rust:arguments($n as xs:integer) as xs:integer external;
            declare function rust:argument0($n as xs:integer) as xs:integer external;
            declare function rust:context($n as xs:integer) as xs:integer external;
            declare function rust:start($n as xs:integer) as xs:integer external;
            map { "fields": count((/bib, $text, $flag, $rows))
                => rust:arguments() => rust:argument0() => rust:context() => rust:start() }"#;
    }
    let mut rows = Machine::new(&["a"], None).rows::<&[_]>(b"<bib/>");
    assert_eq!(rows.next().unwrap().unwrap().fields, 7);
}

#[test]
fn without_input_only_what_reads_it_fails() {
    struct Row {
        first: u32,
        second: u32,
    }
    xsm::xsm! {
        struct Either -> Row = r#"
            declare variable $reads as xs:boolean external;
            if ($reads) then /r ! map { "first": @a, "second": @b } else map { "second": 2, "first": 1 }"#;
    }
    let first = |reads| {
        let query = Either::new(reads).options(xsm::Options::new().no_input(true));
        let row = query.rows(std::io::empty()).next().unwrap();
        row.map(|row| (row.first, row.second))
    };
    assert_eq!(first(false).unwrap(), (1, 2));
    assert_eq!(first(true).unwrap_err().code(), Some("XPDY0002"));
}

#[test]
fn threads_give_the_same_rows_and_then_the_same_error() {
    #[derive(Debug, PartialEq)]
    struct Numbered {
        n: u32,
    }
    xsm::xsm!(struct Numbers -> Numbered = "/r/a ! map { 'n': @n }");

    let records = (0..3000).map(|n| format!("<a n='{n}'/>\n"));
    let records = records.collect::<Vec<_>>().concat();
    let xml = format!("<r>{records}<a n='x'/>{records}</r>");
    let read = |threads| {
        let options = xsm::Options::new().threads(threads).piece_bytes(1000);
        let mut rows = Numbers::new().options(options).rows(xml.as_bytes());
        let found = rows.by_ref().map(|row| row.map_err(|it| it.to_string()));
        let found: Vec<_> = found.collect();
        (found, rows.stats().pieces)
    };
    let ((alone, _), (split, pieces)) = (read(1), read(3));
    assert_eq!((alone.len(), alone[3000].is_err()), (3001, true));
    assert!(split == alone && pieces > 20, "{pieces}");
}
