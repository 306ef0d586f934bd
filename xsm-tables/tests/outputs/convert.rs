//! Conversions of random documents, and the first pass that they share with `--auto`.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Int64Type};
use arrow_array::{Array, StructArray};
use arrow_schema::DataType;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use xsm_io::{Inputs, Teller};
use xsm_tables::convert::{Conversion, Report, Request};
use xsm_tables::infer::Sample;
use xsm_tables::rules::Rules;
use xsm_tables::{Options, Settings};

use super::*;
use crate::documents::Element;

fn conversion(
    xml: &str,
    record: &str,
    is_as_found: bool,
    options: &Options,
) -> (Conversion, Place) {
    let place = Place::new(None);
    fs::write(place.path("in.xml"), xml).unwrap();
    let (mut request, mut rules) = (Request::default(), Rules::default());
    rules.any_namespace = true;
    (request.route, request.is_as_found) = (rules.route_to(record).ok(), is_as_found);
    let inputs = Inputs::new(&[place.path("in.xml")], options);
    (
        Conversion::new(inputs, options, &request, |_| Teller::keeping()).unwrap(),
        place,
    )
}

fn lines(xml: &str, record: &str, is_as_found: bool, options: &Options) -> (String, Report) {
    let ((conversion, _place), mut out) =
        (conversion(xml, record, is_as_found, options), Vec::new());
    let report = conversion
        .write_lines(&mut out, &mut Teller::keeping())
        .unwrap();
    (String::from_utf8(out).unwrap(), report)
}

/// With its children in the order of their names, and in mixed content all the text at the start.
fn without_order(element: &Element) -> Element {
    let mut children = Vec::from_iter(element.children.iter().map(without_order));
    children.sort_by_key(|child| child.name.clone());
    let mut texts = vec![String::new(); children.len() + 1];
    if element.texts.iter().any(|text| !text.is_empty()) {
        texts[0] = element.whole_text();
    }
    Element {
        texts,
        children,
        ..element.clone()
    }
}

/// Numbers are taken as they are spelled.
fn rebuilt(name: &str, json: &RawValue) -> Element {
    let text = |json: &RawValue| serde_json::from_str(json.get()).unwrap_or(json.get().to_owned());
    let mut element = Element {
        name: name.to_owned(),
        texts: vec![String::new()],
        ..Element::default()
    };
    let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get());
    for (key, value) in members.unwrap_or(BTreeMap::from([("#text".to_owned(), json)])) {
        match key.strip_prefix('@') {
            Some("xmlns:p") => {}
            Some(name) => _ = element.attributes.insert(name.to_owned(), text(value)),
            None if key == "#text" => element.texts[0] = text(value),
            None => {
                for item in serde_json::from_str(value.get()).unwrap_or(vec![value]) {
                    element.children.push(rebuilt(&key, item));
                    element.texts.push(String::new());
                }
            }
        }
    }
    element
}

/// Where other elements of its kind have mixed content, one that has none still has `#text`.
fn assert_same(built: &Element, wanted: &Element, original: &Element) {
    assert_eq!(
        (&built.name, &built.attributes),
        (&wanted.name, &wanted.attributes)
    );
    assert!(
        [&wanted.texts[0], &original.whole_text()].contains(&&built.texts[0]),
        "{built}\n{wanted}"
    );
    assert_eq!(
        built.children.len(),
        wanted.children.len(),
        "{built}\n{wanted}"
    );
    let mut originals = Vec::from_iter(&original.children);
    originals.sort_by_key(|child| &child.name);
    for ((built, wanted), original) in built.children.iter().zip(&wanted.children).zip(originals) {
        assert_same(built, wanted, original);
    }
}

/// Fails unless each path has one kind of value.
fn assert_stable(
    json: &Json,
    path: String,
    kinds: &mut HashMap<String, std::mem::Discriminant<Json>>,
) {
    let kind = std::mem::discriminant(json);
    assert_eq!(*kinds.entry(path.clone()).or_insert(kind), kind, "{path}");
    for (key, value) in json.as_object().into_iter().flatten() {
        assert_stable(value, format!("{path}/{key}"), kinds);
    }
    for item in json.as_array().into_iter().flatten() {
        assert_stable(item, format!("{path}[]"), kinds);
    }
}

#[test]
fn a_random_document_is_rebuilt_from_its_stable_json() {
    for seed in seeds(100) {
        let document = Element::random(seed, 1 + seed as usize % 5);
        let (json, _) = lines(&document.to_xml(), "/*", false, &Options::new());
        let built = rebuilt(&document.name, serde_json::from_str(&json).unwrap());
        assert_same(&built, &without_order(&document), &document);
        assert_stable(
            &serde_json::from_str(&json).unwrap(),
            String::new(),
            &mut HashMap::new(),
        );
    }
}

fn json_of(array: &dyn Array, row: usize) -> Json {
    match array.data_type() {
        DataType::Utf8 => json!(array.as_string::<i32>().value(row)),
        DataType::Int64 => json!(array.as_primitive::<Int64Type>().value(row)),
        DataType::Date32 => {
            json!(Value::Date(array.as_primitive::<Date32Type>().value(row)).to_string())
        }
        DataType::Decimal128(..) => {
            serde_json::from_str(&array.as_primitive::<Decimal128Type>().value_as_string(row))
                .unwrap()
        }
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            Json::from_iter((0..items.len()).map(|at| json_of(&items, at)))
        }
        _ => {
            let fields = array
                .as_struct()
                .fields()
                .iter()
                .zip(array.as_struct().columns());
            let present = fields.filter(|it| it.1.is_valid(row));
            Json::from_iter(present.map(|(field, column)| (field.name(), json_of(column, row))))
        }
    }
}

#[test]
fn batches_hold_what_the_json_does() {
    for seed in seeds(50) {
        let xml = Element::random(seed, 6).to_xml();
        let json = lines(&xml, "/*/*", false, &Options::new()).0;
        let wanted = Vec::from_iter(
            json.lines()
                .map(|it| serde_json::from_str::<Json>(it).unwrap()),
        );
        let ((conversion, _place), mut rows) =
            (conversion(&xml, "/*/*", false, &Options::new()), Vec::new());
        let each = &mut |batch: arrow_array::RecordBatch| {
            let batch = StructArray::from(batch);
            rows.extend((0..batch.len()).map(|row| json_of(&batch, row)));
            Ok(())
        };
        conversion.batches(each, &mut Teller::keeping()).unwrap();
        let [rows, wanted] = [rows, wanted].map(|it| json!(it).to_string());
        assert_eq!(
            rows.replace(".0,", ",")
                .replace(".0}", "}")
                .replace(".0]", "]"),
            wanted,
            "seed {seed}"
        );
    }
}

#[test]
fn threads_change_no_row_and_no_warning() {
    let (split, mut pieces) = (Options::new().threads(3).piece_bytes(16 << 10), 0);
    for seed in seeds(7) {
        // A small file is read whole.
        let mut document = Element::random(seed, 150);
        document.texts.fill(" ".repeat(2_000));
        let xml = document.to_xml();
        for (record, is_as_found) in [("", false), ("", true), ("b", false)] {
            let (one, alone) = lines(&xml, record, is_as_found, &Options::new());
            let (many, together) = lines(&xml, record, is_as_found, &split);
            assert_eq!(
                (many, together.warnings),
                (one, alone.warnings),
                "seed {seed}"
            );
            pieces += together.stats.pieces;
        }
    }
    assert!(pieces > 30, "{pieces}");
}

#[test]
fn threads_change_no_inferred_table() {
    let mut pieces = 0;
    for seed in seeds(7) {
        let xml = Element::random(seed, 100).to_xml();
        let [one, many] = [1, 3].map(|threads| {
            let (place, mut settings) = (Place::new(Some(Format::Jsonl)), Settings::default());
            settings.input = Options::new().threads(threads).piece_bytes(512);
            let mut sample = Sample::new(&settings).unwrap();
            sample.read("in", xml.as_bytes()).unwrap();
            let mut load = sample
                .start(place.target.open(Mode::Create).unwrap(), &settings)
                .unwrap();
            load.read("in", xml.as_bytes()).unwrap();
            pieces += load.commit().unwrap().pieces;
            Vec::from_iter(
                place
                    .snapshot()
                    .into_values()
                    .map(|it| String::from_utf8(it).unwrap()),
            )
        });
        assert_eq!(one, many, "seed {seed}");
    }
    assert!(pieces > 10, "{pieces}");
}
