//! `xsm build`. The first run compiles the runtime, which takes minutes.

use std::thread;

use assert_cmd::Command;

use crate::{EACH_LETTER, Folder, cache, mentions};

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
                build.envs(cache::quickly()).assert().success();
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

const RECORDS: usize = 6_000;

/// Records whose parts have every length around a vector's, over many of the scanner's windows.
fn uneven_records() -> String {
    let extras = [
        "",
        "&amp;",
        "é",
        "<![CDATA[<]]>",
        "<!--<-->",
        "\r\n",
        "<p:e/>",
    ];
    String::from_iter((0..RECORDS).map(|n| {
        let (name, value, text) = (
            "e".repeat(1 + n % 71),
            "v".repeat(n % 67),
            "t".repeat(n % 131),
        );
        let extra = extras[n % extras.len()];
        format!(
            r#"<a n="{n}"><{name} k="{value}">{text}{extra}{text}</{name}><g>{}</g></a>"#,
            n % 3
        )
    }))
}

#[test]
fn an_optimized_binary_gives_what_the_interpreter_does() {
    let folder = Folder::new();
    let (open, records) = ("<r xmlns:p='urn:p'>", uneven_records());
    let inputs = [
        (format!("{open}{records}</r>"), 0),
        (format!("{open}{records}<a><g>1</h></a></r>"), 1),
        (format!("{open}{records}<a n='"), 1),
    ];
    let grouped =
        "for $a in /r/a group by $g := $a/g order by $g return sum($a/@n ! xs:integer(.))";
    let table = [
        (grouped, "5997000\n5999000\n6001000\n"),
        ("/r/a[@n = 3]//text()/string()", "ttt<ttt\n0\n"),
        ("/r/a[g = 2]", "<g>2</g></a>\n"),
    ];
    for (query, ending) in table {
        let mut build = folder.xsm(&["build", "-e", query, "-o", "program"]);
        build.envs(cache::optimized()).assert().success();
        for (input, status) in &inputs {
            folder.write("in.xml", input);
            let arguments = ["in.xml", "--threads=1"];
            let interpreted = folder.run(query, &arguments).code(*status);
            let interpreted = interpreted.get_output();
            assert!(*status == 1 || interpreted.stdout.ends_with(ending.as_bytes()));
            let mut program = Command::new(folder.path("program"));
            program.current_dir(folder.path("")).args(arguments);
            assert!(program.output().unwrap() == *interpreted, "{query}");
        }
    }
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
