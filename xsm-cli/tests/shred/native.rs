//! `xsm build RULES.toml`. It builds no output that needs a large library.

use std::process::Command;

use crate::losses::listed;
use crate::{CLASS_RULES, CLASSES, Place, cache};

#[test]
fn a_native_loader_writes_what_the_command_does() {
    let place = Place::folder("csv");
    let rules = format!("# \"# }} */\nignore = ['old']\n{CLASS_RULES}")
        .replace("class_price", "\\\"#price")
        .replace("count(Features/Feature)", "count(Features/Feature) + more");
    let input = CLASSES.replace(
        "<name>Kettle",
        "<old>1</old><more>2</more><new>3</new><name>Kettle",
    );
    let warnings = place
        .load(&rules, input.replace(">41<", ">?<"), &["--rejects"])
        .unwrap();
    assert_eq!(listed(&warnings), ["/root/class/new/text()"]);
    let mut build = place.xsm(&[
        "build",
        "rules.toml",
        "--outputs",
        "csv",
        "-q",
        "-o",
        "loader",
    ]);
    assert!(build.envs(cache::quickly()).status().unwrap().success());
    std::fs::remove_file(place.path("rules.toml")).unwrap();

    let run = |arguments: &[&str]| {
        let mut loader = Command::new(place.path("loader"));
        loader
            .current_dir(place.path(""))
            .args(["input", "--rejects", "-o"]);
        loader.args(arguments).output().unwrap()
    };
    let done = run(&["native", "--format", "csv"]);
    assert!(done.status.success());
    assert_eq!(String::from_utf8(done.stderr).unwrap(), warnings);
    for table in ["class_table", "feature_table", "rejects"] {
        let read = |folder| place.read(&format!("{folder}/{table}.csv"));
        assert_eq!(read("native"), read("out"));
    }
    assert_eq!(run(&["native.sqlite"]).status.code(), Some(2));
}

#[test]
fn a_loader_has_every_output_and_no_compiler() {
    let place = Place::folder("csv");
    place.write("rules.toml", CLASS_RULES);
    let mut emit = place.xsm(&["build", "rules.toml", "--emit-project", "project"]);
    assert!(emit.status().unwrap().success());
    let manifest = place.read("project/Cargo.toml");
    assert!(manifest.contains(r#"["arrow", "parquet", "sqlite", "postgres"]"#));
    assert!(
        !place
            .read("project/xsm-tables/Cargo.toml")
            .contains("xsm-compiler")
    );
}
