//! Loads into a folder under the limits that a system sets.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Place, table_of};

const XSM: &str = env!("CARGO_BIN_EXE_xsm");
const NOBODY: u32 = 65_534;

#[test]
fn a_load_that_could_not_write_is_not_committed_by_the_next() {
    let place = Place::folder("csv");
    let permit = |name, mode| fs::set_permissions(place.path(name), Permissions::from_mode(mode));
    place.write("rules.toml", table_of(""));
    place.write("input", "<r><a n='x'/></r>");
    // Nothing is read-only to root, so another user runs a copy that is within its reach.
    let is_root = place.path("input").metadata().unwrap().uid() == 0;
    let copied = Command::new("cp").arg(XSM).arg(place.path("xsm")).status();
    assert!(copied.unwrap().success());
    for name in ["", "xsm", "rules.toml", "input"] {
        permit(name, 0o777).unwrap();
    }
    let append = || {
        let mut command = Command::new(place.path("xsm"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(place.path(""));
        command.args("shred rules.toml input -o out --format csv --append".split(' '));
        let done = command.output().unwrap();
        (done.status.code(), String::from_utf8(done.stderr).unwrap())
    };
    assert_eq!(append(), (Some(0), String::new()));
    permit("out", 0o555).unwrap();
    assert_eq!(append().0, Some(1));
    permit("out", 0o755).unwrap();
    assert_eq!(place.read("out/t.csv"), "il_id,n\n1,x\n");
    assert_eq!(append(), (Some(0), String::new()));
    assert_eq!(place.read("out/t.csv"), "il_id,n\n1,x\n2,x\n");
}

#[test]
fn more_tables_load_than_files_may_be_open() {
    let table = |it| format!("[[table]]\nname = 't{it}'\npath = '/r/a{it}'\n");
    let place = Place::folder("csv");
    place.write("rules.toml", String::from_iter((0..300).map(table)));
    for format in ["csv", "jsonl", "parquet", "arrow"] {
        for attribute in ["first", "later"] {
            let records = (0..300).map(|it| format!("<a{it} {attribute}='{it}'/>"));
            place.write("input", format!("<r>{}</r>", String::from_iter(records)));
            let mut limited = Command::new("sh");
            limited.current_dir(place.path(""));
            limited.args(["-c", "ulimit -n 256 && exec \"$@\"", "sh", XSM]);
            limited.args("shred rules.toml input -o out --append --format".split(' '));
            let done = limited.arg(format).output().unwrap();
            assert!(done.status.success(), "{done:?}");
        }
    }
    assert_eq!(
        place.read("out/t299.csv"),
        "il_id,first,later\n1,299,\n2,,299\n"
    );
    assert_eq!(
        fs::read_dir(place.path("out")).unwrap().count(),
        4 * 300 + 1
    );
    assert_eq!(fs::read_dir(place.path("out/.xsm")).unwrap().count(), 4);
    let mode = |name| place.path(name).metadata().unwrap().mode();
    assert_eq!(mode("out/t299.parquet"), mode("out/t0.parquet"));
}
