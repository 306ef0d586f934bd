//! Where SQLite and Parquet would change or refuse what they are given.

use parquet::file::reader::{FileReader, SerializedFileReader};

use super::*;

#[test]
fn a_column_of_the_users_changes_no_value() {
    use Value::{Decimal, Integer, Text};
    for (declared, value, is_kept) in [
        ("INTEGER", Text("007"), false),
        ("INTEGER", Text(" 7"), false),
        ("INTEGER", Text("7"), true),
        ("STRING", Text("12e3"), false),
        ("NUMERIC", Text("1.10"), false),
        ("NUMERIC", Text("nan"), true),
        ("DATE", Text("2020-02-29"), true),
        ("VARCHAR(2)", Text("007"), true),
        ("", Text("007"), true),
        ("DECIMAL(30, 3)", Decimal("1234567890123456789.125"), false),
        ("DECIMAL(30, 3)", Decimal("19.90"), true),
        ("REAL", Decimal("100.00"), true),
        ("DOUBLE", Integer((1 << 53) + 1), false),
        ("DOUBLE", Integer(1 << 53), true),
    ] {
        let place = Place::new(None);
        let connection = rusqlite::Connection::open(place.path("out.sqlite")).unwrap();
        let create = format!("CREATE TABLE t (V {declared})");
        connection.execute_batch(&create).unwrap();
        let column = Column::new("v", value.kind().unwrap());
        let mut batch = Batch::new(Table::new("t", vec![column]));
        push_row(&mut batch, &[value]);
        let mut output = place.target.open(Mode::Append).unwrap();
        output.declare(&[batch.table().clone()]).unwrap();
        let outcome = output.write(&mut batch).and_then(|()| output.commit());
        assert_eq!(outcome.is_ok(), is_kept, "{value} as {declared}");
        if !is_kept {
            assert_fails(outcome, "would change");
        }
    }
}

#[test]
fn a_table_may_be_named_like_one_of_sqlites_functions() {
    let place = Place::new(None);
    for table in ["dbstat", "json_each"] {
        place.load(Mode::Create, table, &["a"]).unwrap();
        place.load(Mode::Append, table, &["b"]).unwrap();
        assert_eq!(place.table(table), ["1|a", "2|b"]);
    }
}

#[test]
fn values_that_pack_well_do_not_pile_up_in_a_row_group() {
    let place = Place::new(Some(Format::Parquet));
    let value = "x".repeat(256 << 10);
    let mut output = place.target.open(Mode::Create).unwrap();
    output.declare(&[named("t")]).unwrap();
    let mut batch = Batch::new(named("t"));
    for key in 1..=520 {
        push_row(&mut batch, &[Value::Integer(key), Value::Text(&value)]);
        output.write(&mut batch).unwrap();
    }
    output.commit().unwrap();
    let file = fs::File::open(place.path("out/t.parquet")).unwrap();
    assert_eq!(SerializedFileReader::new(file).unwrap().num_row_groups(), 2);
    let keys = place.rows(&Table::new("t", vec![Column::primary_key("id")]));
    assert_eq!(keys, Vec::from_iter((1..=520).map(|key| key.to_string())));
}
