//! `xsm build`. The first run compiles the runtime, which takes a minute even without optimization.

use std::thread;

use assert_cmd::Command;

use crate::{EACH_LETTER, Folder, mentions};

/// The environment in which builds share a cache, and skip the optimizer.
pub const QUICKLY: [(&str, &str); 2] = [
    (
        "XSM_CACHE_DIR",
        concat!(env!("CARGO_TARGET_TMPDIR"), "/build-cache"),
    ),
    ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"),
];

const IS_NINE_HOURS_AHEAD: &str = "xs:time('09:00:00') = xs:time('00:00:00Z')";

#[test]
fn the_interpreter_uses_the_local_time_zone_as_a_binary_does() {
    let folder = Folder::new();
    let mut run = folder.xsm(&["run", "-e", IS_NINE_HOURS_AHEAD, "--no-input"]);
    run.env("TZ", "JST-9").assert().success().stdout("true\n");
}

#[test]
fn builds_at_the_same_time_each_get_their_own_binary() {
    let table: [(&str, &[&str], &str); 4] = [
        (EACH_LETTER, &["letters.xml"], "x\ny\n"),
        (
            "declare option output:method 'csv'; declare variable $v external; [$v, count(/r/a)]",
            &["--var", "v=1", "letters.xml"],
            "1,2\n",
        ),
        (IS_NINE_HOURS_AHEAD, &["--no-input"], "true\n"),
        ("(1, /)[1]", &["--no-input"], "1\n"),
    ];
    thread::scope(|scope| {
        for (query, arguments, expected) in table {
            scope.spawn(move || {
                let folder = Folder::new();
                let mut build = folder.xsm(&["build", "-e", query, "-o", "program"]);
                build.envs(QUICKLY).assert().success();
                let mut program = Command::new(folder.path("program"));
                program
                    .current_dir(folder.path(""))
                    .args(arguments)
                    .env("TZ", "JST-9");
                program.assert().success().stdout(expected);
                program.arg("absent.xml").assert().failure();
                program.arg("--unknown").assert().code(2);
            });
        }
    });
}

#[test]
fn a_project_holds_the_runtime_and_overwrites_only_its_own_kind() {
    let folder = Folder::new();
    let emit = |place| {
        folder
            .xsm(&["build", "-e", EACH_LETTER, "--emit-project", place])
            .assert()
    };
    emit("project").success();
    emit("project").success();
    assert!(
        folder
            .read("project/src/main.rs")
            .contains("struct Machine")
    );
    assert!(folder.read("project/Cargo.lock").contains("quick-xml"));
    assert!(
        folder
            .read("project/xsm-runtime/src/lib.rs")
            .contains("pub mod scan")
    );
    emit(".").code(2).stderr(mentions(&["not empty"]));
}

#[test]
fn a_missing_toolchain_is_explained() {
    let folder = Folder::new();
    let mut build = folder.xsm(&["build", "-e", ".", "-o", "program"]);
    build
        .env("XSM_CACHE_DIR", "cache")
        .env("CARGO", folder.path("absent"));
    build
        .assert()
        .code(1)
        .stderr(mentions(&["Rust toolchain", "xsm run"]));
    assert_eq!(folder.names(), ["cache", "letters.xml"]);
}
