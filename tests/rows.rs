//! Rows that are no structs, and the ways to read rows.

#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]

use std::error::Error as _;
use std::marker::PhantomData;
use std::str::FromStr;

/// Each row, or the line of its error.
fn outcomes<Row>(rows: impl Iterator<Item = xsm::Result<Row>>) -> Vec<Result<Row, u64>> {
    let line = |error: xsm::Error| error.input_place().map_or(0, |it| it.line);
    rows.map(|row| row.map_err(line)).collect()
}

const LIST: &str = "<list>\n<n k='a'>1</n>\n<n k='b'>x</n>\n<n k='c'>3</n>\n<end/></list>";

#[test]
fn numbers_strings_tuples_and_markup() {
    xsm::xsm! {
        struct Count -> u64 = "count(/list/n)";
        struct Looked -> u8 = "let $codes := map { 'a': 7 } return /list/n ! $codes(string(@k))";
        struct Pairs -> (char, Option<String>, Vec<u8>) = "/list/n[1] ! [@k, none, (., 2)]";
        struct Markup -> String = "/list/n[2] ! serialize(.)";
        struct Addresses -> std::net::Ipv4Addr = "/list/n[1] ! concat('10.0.0.', .)";
    }
    assert_eq!(outcomes(Count::new().rows_in(LIST)), [Ok(3)]);
    assert_eq!(outcomes(Looked::new().rows_in(LIST)), [Ok(7)]);
    assert_eq!(
        outcomes(Pairs::new().rows_in(LIST)),
        [Ok(('a', None, vec![1, 2]))]
    );
    assert_eq!(
        outcomes(Markup::new().rows_in(LIST)),
        [Ok(r#"<n k="b">x</n>"#.to_owned())]
    );
    assert_eq!(
        outcomes(Addresses::new().rows_in(LIST)),
        [Ok([10, 0, 0, 1].into())]
    );
}

#[test]
fn a_bad_row_is_the_last_unless_the_rows_keep_going() {
    macro_rules! check {
        ($($query:literal => $line:pat,)*) => {$({
            xsm::xsm!(struct Numbers -> u32 = $query);
            let rows = || Numbers::new().rows_in(LIST);
            let (stopped, all) = (outcomes(rows()), outcomes(rows().keep_going()));
            assert!(matches!(stopped[..], [Ok(1), Err($line)]), "{}: {stopped:?}", $query);
            assert!(matches!(all[..], [Ok(1), Err($line), Ok(3)]), "{}: {all:?}", $query);
        })*};
    }
    check! {
        "/list/n" => 3,
        "/list/n ! xs:integer(.)" => 3,
        "/list/n[. > 0]" => 3,

        "for $n in /list/n let $i := xs:integer($n) where $i > 0 return $i * $i idiv $i" => 3,
        "for $n in /list/n order by $n/@k return $n" => _,
        "for $l in /list, $n in $l/n return xs:integer($n) + count($l/none)" => _,
        "(/list/none, /list/n ! xs:integer(.))" => 3,
        "tokenize(string-join(/list/n, ' ')) ! xs:integer(.)" => _,
    }
}

#[test]
fn a_fault_in_the_xml_ends_rows_that_keep_going() {
    xsm::xsm!(struct Numbers -> u32 = "/list/n");
    let rows = Numbers::new().rows_in("<list><n>1</n>\n<n>2</m><n>3</n></list>");
    assert_eq!(outcomes(rows.keep_going()), [Ok(1), Err(2)]);
}

#[test]
fn text_in_memory_is_not_decoded_again() {
    xsm::xsm!(struct Names -> String = "/n");
    let text = "<?xml version='1.0' encoding='ISO-8859-1'?><n>é</n>";
    let bytes: Vec<_> = text.chars().map(|it| u8::try_from(it).unwrap()).collect();
    assert_eq!(outcomes(Names::new().rows_in(text)), [Ok("é".to_owned())]);
    assert_eq!(outcomes(Names::new().rows_in(bytes)), [Ok("é".to_owned())]);
}

#[test]
fn a_nil_element_is_none_to_a_row_and_empty_to_the_query() {
    xsm::xsm! {
            struct Values -> Option<String> = "/r/v";
            struct Sorted -> (Option<String>,) = "for $v in /r/v order by $v/@at descending return [$v]";
            struct Strings -> Option<String> = "/r/v ! string(.)";
    struct Held -> Option<String> = "reverse(/r/v)[..]";
            struct Groups -> (String, u8) = "for $v in /r/v group by $k := data($v) return [$k, count($v)]";
        }
    let xml = "<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><v at='1' i:nil='true'/><v at='2' i:nil='false'/></r>";
    let empty = || Some(String::new());
    assert_eq!(
        outcomes(Values::new().rows_in(xml)),
        [Ok(None), Ok(empty())]
    );
    assert_eq!(
        outcomes(Sorted::new().rows_in(xml)),
        [Ok((empty(),)), Ok((None,))]
    );
    assert_eq!(outcomes(Held::new().rows_in(xml)), [Ok(empty()), Ok(None)]);
    assert_eq!(
        outcomes(Strings::new().rows_in(xml)),
        [Ok(empty()), Ok(empty())]
    );
    assert_eq!(
        outcomes(Groups::new().rows_in(xml)),
        [Ok((String::new(), 2))]
    );
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

type Encode = fn(&str) -> Vec<u8>;
const ENCODINGS: [Encode; 3] = [
    |it| it.into(),
    |it| utf16(it, u16::to_le_bytes),
    |it| utf16(it, u16::to_be_bytes),
];

#[test]
fn offsets_give_the_bytes_of_each_record() {
    xsm::xsm!(struct Ranges -> (usize, usize) = "/r/a ! [xsm:offset(.), xsm:end-offset(.)]");
    let records = [
        "<a x='>'\r\n/>",
        "<a>é\r\n<a/><![CDATA[</a>]]></a  >",
        "<a></a>",
    ];
    for encode in ENCODINGS {
        let xml = encode(&format!(
            "\u{FEFF}<r>\r\n{}</r>",
            records.join("<!-- > -->")
        ));
        for length in [1, 7, xml.len()] {
            let (mut stream, mut ranges) = (Ranges::new().start(), Vec::new());
            xml.chunks(length)
                .for_each(|chunk| stream.feed(chunk, &mut ranges).unwrap());
            let found: Vec<_> = ranges
                .iter()
                .map(|&(start, end)| &xml[start..end])
                .collect();
            assert_eq!(found, records.map(encode));
        }
    }
}

#[test]
fn reading_one_row_leaves_the_rest_unread() {
    xsm::xsm!(struct Stanzas -> String = "/stream/*");
    for encode in ENCODINGS {
        let xml = encode("\u{FEFF}<stream><a>1 > 0</a><b>2</b><?xml version='1.0'?><stream>");
        let (mut stream, mut rest) = (Stanzas::new().start(), &xml[..]);
        let mut next = || stream.read_row(&mut rest).unwrap().unwrap();
        assert_eq!([next(), next()], ["1 > 0", "2"]);
        assert_eq!(rest, encode("<?xml version='1.0'?><stream>"));
    }
    assert_eq!(
        Stanzas::new()
            .start()
            .read_row(&mut &b"<stream><a>"[..])
            .unwrap(),
        None
    );
}

#[test]
fn an_error_names_its_type_whole_and_keeps_its_cause() {
    struct Unshown;
    #[derive(Debug)]
    struct Wrapped<T>(PhantomData<T>);
    impl<T> FromStr for Wrapped<T> {
        type Err = Unshown;

        fn from_str(_: &str) -> Result<Self, Unshown> {
            Err(Unshown)
        }
    }
    xsm::xsm! {
        struct Odd -> Wrapped<(std::fs::File, Vec<String>)> = "/list/n";
        struct Addresses -> (String, std::net::IpAddr) = "/list/n ! [@k, .]";
    }
    let error = Odd::new().rows_in(LIST).next().unwrap().unwrap_err();
    assert_eq!(
        error.message(),
        "the row is not a valid `Wrapped<(File, Vec<String>)>`"
    );
    assert!(error.source().is_none());
    let error = Addresses::new().rows_in(LIST).next().unwrap().unwrap_err();
    assert!(
        error.source().unwrap().is::<std::net::AddrParseError>(),
        "{error}"
    );
}

#[test]
fn advice_names_methods() {
    xsm::xsm!(struct Names -> String = "/a/b ! name()");
    let small = xsm::Options::new().limit(xsm::Limit::Depth, 1);
    for (xml, options, method) in [
        ("<a/><a/>", xsm::Options::new(), "`Options::documents`"),
        ("<a><b/></a>", small, "`Options::limit(Limit::Depth, n)`"),
        (
            "<a xmlns='urn:x'/>",
            xsm::Options::new(),
            "`#[xsm(any_namespace)]`",
        ),
    ] {
        let mut rows = Names::new().options(options).rows_in(xml);
        let error = rows.find_map(Result::err).map(|it| it.to_string());
        let said = error.unwrap_or_else(|| rows.take_warnings().concat());
        assert!(said.contains(method) && !said.contains("--"), "{said}");
    }
}

#[test]
fn keep_going_can_come_late_or_twice_and_a_slash_does_as_well_as_a_bang() {
    xsm::xsm! {
        #[xsm(memory = "record")]
        struct Numbers -> (u32,) = "/list/n/[xs:integer(.)]";
    }
    let mut rows = Numbers::new().rows_in(LIST);
    assert_eq!(rows.next().unwrap().unwrap(), (1,));
    assert_eq!(outcomes(rows.keep_going()), [Err(3), Ok((3,))]);

    let mut rows = Vec::new();
    (Numbers::new()
        .start()
        .keep_going()
        .keep_going()
        .feed(LIST, &mut rows))
    .unwrap();
    assert!(matches!(rows[..], [Ok(Ok((1,))), Ok(Err(_)), Ok(Ok((3,)))]));
}

#[test]
fn a_tag_that_its_dtd_changes_has_its_end_however_it_is_cut() {
    xsm::xsm!(struct Ends -> Option<usize> = "/l/r ! [xsm:end-offset(.)]");
    let xml = "<!DOCTYPE l [<!ATTLIST r d CDATA 'd'><!ENTITY e '<r/>'>]><l>&e;<r/></l>";
    for length in [1, xml.len()] {
        let (mut stream, mut ends) = (Ends::new().start(), Vec::new());
        xml.as_bytes()
            .chunks(length)
            .for_each(|chunk| stream.feed(chunk, &mut ends).unwrap());
        assert_eq!(ends, [None, xml.find("</l>")]);
    }
}
