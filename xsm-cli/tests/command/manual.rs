//! The `console` blocks of the manual: each command must print the lines below it.
//!
//! A page's commands run in one shell's folder, in order. A line of `...` stands for any lines.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{Folder, XSM, cache};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Stands in for SQLite's shell, which the tests would otherwise need.
const SQLITE: &str = r#"sqlite3() { python3 -c 'import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row, sep="|")' "$@"; }"#;

/// Each command of a page, with what it prints.
fn transcript(page: &str) -> Vec<(String, String)> {
    let blocks = page.split("```console\n").skip(1);
    let lines = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in lines {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push((command.into(), String::new())),
            (None, Some((command, _))) if command.matches('"').count() % 2 == 1 => {
                *command += &format!("\n{line}")
            }
            (None, last) => last.unwrap().1 += &format!("{line}\n"),
        }
    }
    steps
}

fn fits(printed: &str, expected: &str) -> bool {
    match expected.split_once("...\n") {
        None => printed == expected,
        Some((start, rest)) => printed.strip_prefix(start).is_some_and(|printed| {
            (0..=printed.len())
                .filter_map(|at| printed.get(at..))
                .any(|end| fits(end, rest))
        }),
    }
}

fn faults_of(page: &Path) -> Vec<String> {
    let folder = Folder::new();
    let mut copy = Command::new("cp");
    assert!(
        copy.arg("-R")
            .arg(format!("{ROOT}/examples"))
            .arg(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    let programs = Path::new(XSM).parent().unwrap().display();
    let (mut directory, mut faults) = (folder.path(""), Vec::new());
    for (command, expected) in transcript(&fs::read_to_string(page).unwrap()) {
        if let Some(inner) = command.strip_prefix("cd ") {
            directory.push(inner);
            continue;
        }
        let done = Command::new("sh")
            .args(["-c", &format!("{SQLITE}; exec 2>&1; {command}")])
            .current_dir(&directory)
            .env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()))
            .envs(cache::quickly())
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&done.stdout);
        let may_fail = expected.starts_with("error");
        if !fits(&printed, &expected) || done.status.success() == may_fail {
            faults.push(format!(
                "{}\n$ {command}\n{printed}({})",
                page.display(),
                done.status
            ));
        }
    }
    faults
}

#[test]
fn every_command_prints_what_its_page_shows() {
    let docs = fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let pages = pages.chain([Path::new(ROOT).join("README.md")]);
    let faults = Vec::from_iter(pages.flat_map(|page| faults_of(&page)));
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
