//! Tests of `xsm shred` by rules, run as a user runs it.

#[path = "../support/cache.rs"]
mod cache;
mod folders;
mod losses;
mod messages;
mod native;
mod parts;
mod place;
mod rejects;
mod rules;
mod values;

use place::Place;

const CLASSES: &str = r#"<?xml version="1.0"?>
<root>
  <class id="k7">
    <name>Kettle</name>
    <otherFields><price>24</price></otherFields>
    <Features>
      <Feature><name>litres</name><type>decimal</type></Feature>
      <Feature><name>whistles</name><type>boolean</type></Feature>
    </Features>
  </class>
  <class id="k9">
    <name>Lamp</name>
    <otherFields><price>41</price></otherFields>
    <Features><Feature><name>watts</name><type>int</type></Feature></Features>
  </class>
</root>"#;

const CLASS_RULES: &str = r#"
[[table]]
name = "class_table"
path = "/root/class"
columns = [
  { path = "./name" },
  { name = "class_price", path = "price", type = "integer" },
  { name = "features", expr = "count(Features/Feature)", type = "integer" },
]

[[table]]
name = "feature_table"
parent = "class_table"
path = "./Features/Feature"
"#;

/// Rules for one table `t` of `/r/a`, with these columns.
fn table_of(columns: &str) -> String {
    format!("[[table]]\nname = 't'\npath = '/r/a'\n{columns}")
}

/// Loads `input` by `rules` into CSV, and gives table `t` and the warnings.
fn csv(rules: &str, input: &str, options: &[&str]) -> (String, String) {
    let place = Place::folder("csv");
    let warnings = place.load(rules, input, options).unwrap();
    (place.read("out/t.csv"), warnings)
}

/// Asserts that a load fails with this status and these words, and leaves no table.
#[track_caller]
fn fails(rules: &str, input: &str, options: &[&str], status: i32, words: &[&str]) {
    let place = Place::folder("csv");
    let (found, message) = place.load(rules, input, options).unwrap_err();
    assert!(words.iter().all(|it| message.contains(it)), "{message}");
    assert_eq!(found, status, "{message}");
    assert!(!place.path("out/t.csv").exists());
}
