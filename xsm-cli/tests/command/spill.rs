//! What `--spill` does to its folder when a run goes wrong.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use assert_cmd::Command;

use crate::{Folder, XSM, mentions};

const SORT: &str = "for $s in /r/s order by string($s/@n) descending return $s";
const SPILLING: [&str; 6] = ["--max-memory", "1MiB", "--spill", "rows", "--threads", "1"];

/// About 3 MB, and no end tag of the root.
fn open_records() -> String {
    let records = (0..3000).map(|n| format!("<s n='{n}'>{n:01000}</s>"));
    format!("<r>{}", String::from_iter(records))
}

fn with_empty_folder() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("rows")).unwrap();
    folder
}

#[test]
fn a_file_that_cannot_grow_is_an_error_that_names_the_folder() {
    let folder = with_empty_folder();
    folder.write("in.xml", open_records() + "</r>");
    Command::new("sh")
        .args(["-c", "trap '' XFSZ && ulimit -f 64 && exec \"$@\""])
        .args(["sh", XSM, "run", "-e", SORT, "in.xml"])
        .args(SPILLING)
        .current_dir(folder.path(""))
        .assert()
        .code(1)
        .stdout("")
        .stderr(mentions(&["cannot spill to a file in rows", "too large"]));
    assert_eq!(fs::read_dir(folder.path("rows")).unwrap().count(), 0);
}

#[test]
fn a_killed_run_leaves_no_file() {
    let folder = with_empty_folder();
    let mut command = folder.process(&["run", "-e", SORT]);
    let mut process = command
        .args(SPILLING)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // A pipe holds little, so once this is written the run is past its limit.
    let mut input = process.stdin.take().unwrap();
    input.write_all(open_records().as_bytes()).unwrap();
    let open_files = fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap();
    let has_spilled = open_files
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .any(|target| target.parent().is_some_and(|it| it.ends_with("rows")));
    process.kill().unwrap();
    process.wait().unwrap();
    assert!(has_spilled);
    assert_eq!(fs::read_dir(folder.path("rows")).unwrap().count(), 0);
}
