//! Rows of serde's types, in a crate that allows no warning.

#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::error::Error as _;

use serde::Deserialize;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
struct Order {
    id: u32,
    ship_to: Option<Address>,
    lines: Vec<Line>,
    #[serde(default = "usual")]
    priority: u8,
    note: Option<String>,
}

fn usual() -> u8 {
    3
}

#[derive(Debug, Deserialize, PartialEq)]
struct Address {
    city: String,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Line {
    count: u16,
    taxes: Vec<(String, f32)>,
    gift: Option<bool>,
}

xsm::xsm! {
    #[xsm(memory = "record")]
    struct Orders -> serde(Order) = r#"
        /orders/order ! map {
            'id': @id, 'ship-to': address ! map { 'city': city }, 'priority': priority, 'note': note,
            'lines': line ! map { 'count': @count, 'taxes': tax ! [@kind, .], 'gift': gift }
        }"#;
    struct SortedOrders -> serde(Order) = r#"
        declare function local:line($line) {
            map:merge((map { 'count': $line/@count, 'gift': $line/gift }, map { 'taxes': array { $line/tax ! [@kind, .] } }))
        };
        for $o in /orders/order order by number($o/@id)
        return map {
            'id': $o/@id, 'ship-to': $o/address[1] ! map { 'city': city }, 'priority': $o/priority,
            'note': $o/note[1], 'lines': $o/line ! local:line(.)
        }"#;
}

const ORDERS: &str = "<orders xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'>
<order id='1'><line count='2'><tax kind='vat'>0.5</tax><gift>1</gift></line><address><city>A &amp; B</city></address><note/></order>
<order id='2'><priority> 1 </priority><address xsi:nil='true'/><note xsi:nil='true'></note></order>
<order id='3'><line count='1'><gift xsi:nil='1'/></line><line count='4'><tax kind='a'>1</tax><tax kind='b'>2</tax></line></order>
</orders>";

fn orders() -> [Order; 3] {
    let line = |count, taxes: &[(&str, f32)], gift| Line {
        count,
        taxes: taxes.iter().map(|it| (it.0.to_owned(), it.1)).collect(),
        gift,
    };
    let bare = |id, lines| Order {
        id,
        ship_to: None,
        lines,
        priority: 3,
        note: None,
    };
    [
        Order {
            ship_to: Some(Address {
                city: "A & B".into(),
            }),
            note: Some(String::new()),
            ..bare(1, vec![line(2, &[("vat", 0.5)], Some(true))])
        },
        Order {
            priority: 1,
            ..bare(2, vec![])
        },
        bare(
            3,
            vec![line(1, &[], None), line(4, &[("a", 1.0), ("b", 2.0)], None)],
        ),
    ]
}

fn all<Row>(rows: impl Iterator<Item = xsm::Result<Row>>) -> Vec<Row> {
    rows.map(Result::unwrap).collect()
}

#[test]
fn none_one_and_many_fill_options_lists_and_defaults() {
    assert_eq!(all(Orders::new().rows_in(ORDERS)), orders());
    assert_eq!(all(SortedOrders::new().rows_in(ORDERS)), orders());
    for length in 1..20 {
        let (mut stream, mut rows) = (Orders::new().start(), Vec::new());
        for chunk in ORDERS.as_bytes().chunks(length) {
            stream.feed(chunk, &mut rows).unwrap();
        }
        stream.finish(&mut rows).unwrap();
        assert_eq!(rows, orders(), "in chunks of {length}");
    }
}

#[test]
fn a_misfit_names_its_path_its_value_and_its_cause() {
    let cases = [
        ("<order id='x'/>", "`id` is not a valid `u32`", Some("x")),
        ("<order/>", "`id` has no value", None),
        (
            "<order id='1'><line count='-1'/></order>",
            "`lines.count` is not a valid `u16`",
            Some("-1"),
        ),
        (
            "<order id='1'><address/></order>",
            "`ship-to.city` has no value",
            None,
        ),
        (
            "<order id='1'><note>a</note><note>b</note></order>",
            "`note` has more than one",
            Some("b"),
        ),
    ];
    for (order, words, value) in cases {
        let xml = format!("<orders>\n{order}\n<order id='9'/></orders>");
        let rows: Vec<_> = Orders::new().rows_in(xml).keep_going().collect();
        let [Err(error), Ok(Order { id: 9, .. })] = &rows[..] else {
            panic!("{rows:?}")
        };
        assert!(error.message().contains(words), "{error}");
        assert_eq!(
            (error.value(), error.input_place().unwrap().line),
            (value, 2)
        );
        let is_number = error
            .source()
            .is_some_and(<dyn std::error::Error>::is::<std::num::ParseIntError>);
        assert_eq!(is_number, words.contains("valid"), "{error}");
    }
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    Green,
}

const SHAPES: &str = "<s><dot x='1' colour='red'/><path><p>1</p><p>2</p></path><gap/><path><p>3</p></path><path/></s>";

#[test]
fn an_enum_is_the_one_key_that_has_a_value() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Shape {
        Dot { x: i8, colour: Colour },
        Path(Vec<u8>),
        Gap,
    }
    xsm::xsm! {
        struct Shapes -> serde(Shape) = "/s/* ! (
            if (self::dot) then map { 'Dot': map { 'x': @x, 'colour': @colour } }
            else if (self::path) then map { 'Path': p } else 'Gap')";
        struct Either -> serde(Shape) =
            "/s/*[p or @x] ! map { 'Dot': self::dot ! map { 'x': @x, 'colour': @colour }, 'Path': p }";
    }
    let (dot, path) = (
        || Shape::Dot {
            x: 1,
            colour: Colour::Red,
        },
        |it: &[u8]| Shape::Path(it.into()),
    );
    assert_eq!(
        all(Shapes::new().rows_in(SHAPES)),
        [dot(), path(&[1, 2]), Shape::Gap, path(&[3]), path(&[])]
    );
    assert_eq!(
        all(Either::new().rows_in(SHAPES)),
        [dot(), path(&[1, 2]), path(&[3])]
    );
}

#[test]
fn tagged_and_flattened_types_take_text_as_their_fields_need_it() {
    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(tag = "kind", rename_all = "lowercase")]
    enum Shape {
        Dot {
            x: f64,
            colour: Option<Colour>,
        },
        Path {
            p: Vec<u8>,
        },
        Gap {
            #[serde(default)]
            x: u8,
        },
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Flat {
        name: String,
        #[serde(flatten)]
        inner: Inner,
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Inner {
        text: String,
        number: u64,
        is_set: bool,
    }
    xsm::xsm! {
        struct Shapes -> serde(Shape) = "/s/* ! map { 'kind': name(), 'x': @x, 'colour': @colour, 'p': p }";
        struct Flats -> serde(Flat) = "/s/dot ! map { 'name': name(), 'text': @x, 'number': @x, 'is_set': @x }";
    }
    let path = |it: &[u8]| Shape::Path { p: it.into() };
    let dot = Shape::Dot {
        x: 1.0,
        colour: Some(Colour::Red),
    };
    assert_eq!(
        all(Shapes::new().rows_in(SHAPES)),
        [
            dot,
            path(&[1, 2]),
            Shape::Gap { x: 0 },
            path(&[3]),
            path(&[])
        ]
    );
    let inner = Inner {
        text: "1".into(),
        number: 1,
        is_set: true,
    };
    assert_eq!(
        all(Flats::new().rows_in(SHAPES)),
        [Flat {
            name: "dot".into(),
            inner
        }]
    );
}

#[test]
fn maps_lists_and_recursive_types() {
    #[derive(Debug, Deserialize)]
    struct Tree {
        children: Vec<Tree>,
    }
    xsm::xsm! {
        struct Tags -> serde(BTreeMap<u8, Vec<String>>) = "/r/w ! map:merge(t ! map { string(@k): v })";
        struct Lists -> serde((Vec<Vec<u8>>, Vec<u8>)) = "/r/w ! [t ! array { v }, 1 to count(t)]";
        struct Trees -> serde(Tree) = "declare function local:tree($e) { map { 'children': $e/* ! local:tree(.) } };
            local:tree(/*)";
    }
    let xml = "<r><w><t k='1'><v>5</v><v>6</v></t></w><w><t k='2'/><t k='3'><v>7</v></t></w></r>";
    let tags = [
        [(1, vec!["5".into(), "6".into()])].into(),
        [(2, vec![]), (3, vec!["7".into()])].into(),
    ];
    assert_eq!(all(Tags::new().rows_in(xml)), tags);
    assert_eq!(
        all(Lists::new().rows_in(xml)),
        [
            (vec![vec![5, 6]], vec![1]),
            (vec![vec![], vec![7]], vec![1, 2])
        ]
    );
    assert_eq!(
        all(Trees::new().rows_in(xml))[0].children[1].children.len(),
        2
    );
    let deep = "<a>".repeat(500) + &"</a>".repeat(500);
    let error = Trees::new().rows_in(deep).next().unwrap().unwrap_err();
    assert!(error.message().contains("nests deeper"), "{error}");
}

#[test]
fn threads_give_the_same_rows_and_errors() {
    let order = |id| match id % 1000 {
        999 => "<order id='x'/>\n".to_owned(),
        _ => format!("<order id='{id}'><line count='1'/></order>\n"),
    };
    let xml = format!(
        "<orders>{}</orders>",
        (0..6000).map(order).collect::<String>()
    );
    let read = |threads| {
        let options = xsm::Options::new().threads(threads).piece_bytes(8 << 10);
        let mut rows = Orders::new().options(options).rows_in(&xml).keep_going();
        let shown: Vec<_> = rows
            .by_ref()
            .map(|row| row.map_err(|it| it.to_string()))
            .collect();
        (shown, rows.stats().pieces)
    };
    let ((alone, _), (split, pieces)) = (read(1), read(2));
    assert!(
        alone == split && alone.len() == 6000 && pieces > 10,
        "{pieces}"
    );
}

#[test]
fn one_array_is_never_taken_for_a_list_of_lists() {
    xsm::xsm! {
        struct Looped -> serde((Vec<Vec<u8>>,)) = "/t/[r/array { c }]";
        struct Unclear -> serde((Vec<Vec<u8>>,)) = "reverse(/t ! [r ! array { c }])";
    }
    let xml = "<t><r><c>1</c><c>2</c></r></t>";
    assert_eq!(all(Looped::new().rows_in(xml)), [(vec![vec![1, 2]],)]);
    match Unclear::new().rows_in(xml).next().unwrap() {
        Ok(row) => assert_eq!(row, (vec![vec![1, 2]],)),
        Err(error) => assert!(error.message().contains("list of lists"), "{error}"),
    }
}

#[test]
fn what_is_learnt_of_one_field_says_nothing_of_its_namesakes() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Variant {
        Listed {
            tags: Vec<String>,
        },
        Usual {
            #[serde(default = "usual")]
            tags: u8,
        },
    }
    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(tag = "kind")]
    enum Tagged {
        Outer {
            id: u32,
            inner: BTreeMap<String, String>,
            gone: Option<Address>,
        },
    }
    type Maps = (BTreeMap<String, Vec<u8>>, BTreeMap<String, String>);
    #[derive(Deserialize)]
    struct Both {
        lists: BTreeMap<String, Vec<u8>>,
        texts: BTreeMap<String, String>,
    }
    xsm::xsm! {
        struct Variants -> serde(Variant) = "/l/* ! map { name(): map { 'tags': t } }";
        struct Ids -> serde(Tagged) = "/l ! map {
            'kind': 'Outer', 'id': @id, 'inner': map { 'id': @id }, 'gone': (a | Usual) ! map { 'city': city } }";
        struct Empties -> serde(Both) = "/l ! map { 'lists': map { 'k': k }, 'texts': map { 'j': j } }";
    }
    let xml = "<l id='007' xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><Listed/><Usual i:nil='1'/></l>";
    assert_eq!(
        all(Variants::new().rows_in(xml)),
        [Variant::Listed { tags: vec![] }, Variant::Usual { tags: 3 }]
    );
    let inner = [("id".into(), "007".into())].into();
    assert_eq!(
        all(Ids::new().rows_in(xml)),
        [Tagged::Outer {
            id: 7,
            inner,
            gone: None
        }]
    );
    let Both { lists, texts } = all(Empties::new().rows_in(xml)).remove(0);
    let expected: Maps = ([("k".into(), vec![])].into(), BTreeMap::new());
    assert_eq!((lists, texts), expected);
}
