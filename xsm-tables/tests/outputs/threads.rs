//! A load on several threads, in small pieces, has the outcome of one on a single thread.

use std::fmt::Write;
use std::fs;

use xsm_tables::model::Mode;
use xsm_tables::output::Format;
use xsm_tables::rules::Rules;
use xsm_tables::{Loader, Options, Settings};

use crate::Place;

const NAMED: &str = "
[[table]]
name = 'shop'
path = '/shop'
columns = [{ path = './note', repeat = 'list' }]
[[table]]
name = 'order'
parent = 'shop'
path = './order'
columns = [
  { path = './at', type = 'timestamp' },
  { path = './tag', repeat = 'list' },
  { name = 'total', expr = 'sum(line/price)', type = 'decimal' },
]
[[table]]
name = 'line'
parent = 'order'
path = './line'
columns = [{ path = './price', type = 'decimal' }, { name = 'of', expr = '../@id' }]";

const AUTOMATIC: &str = "
[[table]]
name = 'order'
path = 'order'
columns = [{ path = './at', type = 'timestamp' }, { path = './tag', repeat = 'first' }]
[[table]]
name = 'line'
parent = 'order'
path = './line'";

const NESTED: &str = "[[table]]\nname = 'line'\nparent = 'line'\npath = 'line'";

/// Orders of which a few bring a new column, a loss, or with `faults` a bad value.
fn orders(seed: u64, faults: bool) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let order = |id| {
        let mut xml = format!("<order id='{id}'>");
        let mut one_in = |count| random.u32(0..count) == 0;
        match faults && id > 100 && one_in(30) {
            true => xml += "<at>soon</at>",
            false => xml += "<at>2024-05-01T10:00:00+02:00</at>",
        }
        while one_in(2) {
            _ = write!(xml, "<tag>é{id}</tag>");
        }
        if one_in(40) {
            _ = write!(xml, "<lost{}/>", id % 7);
        }
        while !one_in(3) {
            let attribute = one_in(60).then(|| format!(" x{}='a'", id % 5));
            _ = write!(
                xml,
                "<line{}><price>{id}.5</price>",
                attribute.unwrap_or_default()
            );
            if one_in(60) {
                _ = write!(xml, "<X{0}>b</X{0}>", id % 5);
            }
            xml += if one_in(9) {
                "<line/></line>"
            } else {
                "</line>"
            };
        }
        xml + if one_in(2) {
            "</order>\r\n"
        } else {
            "</order>"
        }
    };
    (0..400).map(order).collect()
}

/// All that a user sees of a load, and how many pieces other threads have read.
fn outcome(loader: &Loader, xml: &str, settings: &Settings) -> (String, u64) {
    let place = Place::new(Some(Format::Jsonl));
    let output = place.target.open(Mode::Create).unwrap();
    let mut load = loader.start(output, settings).unwrap();
    let summary = match (load.read("in.xml", xml.as_bytes())).and_then(|()| load.commit()) {
        Ok(summary) => summary,
        Err(error) => return (format!("error: {error}"), 0),
    };
    let mut seen = format!("{:?} {:?}\n", summary.tables, summary.warnings);
    let names = summary.tables.iter().map(|(name, _)| name.as_str());
    for name in names.chain(settings.rejects.then_some("rejects")) {
        seen += &fs::read_to_string(place.path(&format!("out/{name}.jsonl"))).unwrap();
    }
    (seen, summary.pieces)
}

/// Gives the outcome, and the pieces.
#[track_caller]
fn assert_same(rules: &str, xml: &str, mut settings: Settings) -> (String, u64) {
    let loader = Loader::compile(&Rules::parse(rules, "rules").unwrap()).unwrap();
    let (expected, options) = (outcome(&loader, xml, &settings).0, settings.input.clone());
    let mut pieces = 0;
    for (threads, bytes) in [(2, 700), (3, 2500)] {
        settings.input = options.clone().threads(threads).piece_bytes(bytes);
        let (found, count) = outcome(&loader, xml, &settings);
        let difference = found.lines().zip(expected.lines()).find(|it| it.0 != it.1);
        assert!(found == expected, "{rules}\n{difference:?}");
        pieces += count;
    }
    (expected, pieces)
}

fn shop(orders: &[String]) -> String {
    let (early, late) = orders.split_at(250);
    format!(
        "<shop>{}<note>late</note>{}</shop>",
        early.concat(),
        late.concat()
    )
}

fn setting_aside(strict: bool) -> Settings {
    let mut settings = Settings::default();
    (settings.rejects, settings.strict) = (true, strict);
    settings
}

#[test]
fn rows_keys_columns_and_warnings_are_the_same() {
    for (seed, rules) in (0..).zip([NAMED, AUTOMATIC, AUTOMATIC, NESTED]) {
        let (seen, pieces) = assert_same(rules, &shop(&orders(seed, false)), Settings::default());
        assert!(seen.contains("no column takes"), "{seen}");
        assert!(pieces > 30, "{pieces} pieces for {rules}");
    }
}

#[test]
fn rejects_and_their_places_are_the_same() {
    for (seed, strict) in [(1, false), (2, true)] {
        let xml = shop(&orders(seed, true)).replace("<note>late</note>", "");
        let (seen, pieces) = assert_same(AUTOMATIC, &xml, setting_aside(strict));
        assert!(
            seen.matches("invalid_payload").count() > 3 && pieces > 30,
            "{pieces}"
        );
    }
}

#[test]
fn an_error_at_the_end_of_a_record_is_placed_at_its_start() {
    let rules = "[[table]]\nname = 'order'\npath = 'order'
                 columns = [{ name = 'n', expr = '1 idiv count(tag)' }]";
    let (seen, pieces) = assert_same(rules, &shop(&orders(6, false)), setting_aside(false));
    assert!(
        seen.matches("FOAR0001").count() > 100 && pieces > 30,
        "{pieces}"
    );
}

#[test]
fn the_first_error_is_the_same() {
    let malformed = shop(&orders(3, false)).replace("<order id='333'>", "<order id=333>");
    for xml in [shop(&orders(3, true)), malformed] {
        assert!(
            assert_same(NAMED, &xml, Settings::default())
                .0
                .starts_with("error")
        );
    }
}

#[test]
fn documents_end_to_end_are_split() {
    let mut settings = setting_aside(false);
    settings.input = Options::new().documents(true);
    assert!(assert_same(AUTOMATIC, &orders(4, true).concat(), settings).1 > 30);
}

#[test]
fn an_expression_that_looks_across_records_gives_the_same() {
    for expr in [
        "position()",
        "count(../order)",
        "preceding-sibling::order[1]/@id",
    ] {
        let columns = format!("columns = [{{ name = 'n', expr = '{expr}' }}]");
        let rules = format!("[[table]]\nname = 'order'\npath = '/shop/order'\n{columns}");
        let xml = format!("<shop>{}</shop>", orders(5, false)[..100].concat());
        assert!(
            assert_same(&rules, &xml, Settings::default())
                .0
                .contains("\"n\":")
        );
    }
}
