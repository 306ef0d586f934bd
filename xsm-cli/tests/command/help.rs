//! The commands and flags, which scripts rely on. `XSM_SNAPSHOTS=overwrite` accepts a change.

use crate::{Folder, assert_as_recorded, mentions};

fn help(command: &[&str]) -> String {
    let printed = Folder::new().xsm(command).arg("--help").assert().success();
    String::from_utf8(printed.get_output().stdout.clone()).unwrap()
}

#[test]
fn help_is_as_recorded() {
    let overview = help(&[]);
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    let commands = listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let all = commands.fold(overview.clone(), |all, command| {
        all + "\n" + &help(&[command])
    });
    assert_as_recorded("help.txt", &all);
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    let folder = Folder::new();
    folder
        .xsm(&["completions", "bash"])
        .assert()
        .success()
        .stdout(mentions(&["--load-dtd"]));
    folder
        .xsm(&["man"])
        .assert()
        .success()
        .stdout(mentions(&[".TH xsm 1", "shred"]));
    folder.xsm(&["man", "man1"]).assert().success();
    assert!(folder.read("man1/xsm-run.1").contains(r"\-\-load\-dtd"));
}
