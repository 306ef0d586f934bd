//! Library modules, and several errors at once.

use predicates::prelude::*;

use super::{Folder, mentions};

const IMPORT: &str = "import module namespace a = 'urn:a' at 'lib/a.xqm';";

/// Two modules in different folders, which import each other.
fn with_library() -> Folder {
    let folder = Folder::new();
    folder.write(
        "lib/a.xqm",
        "module namespace a = 'urn:a';
        import module namespace b = 'urn:b' at '../other/b.xqm';
        declare variable $a:mark := '!';
        declare %private function a:secret() { 1 };
        declare function a:loud($text) { b:loud($text) };
        declare function a:number($text) { xs:integer($text) };
        declare function a:unused() { collection(), validate { <a/> } };",
    );
    folder.write(
        "other/b.xqm",
        "module namespace b = 'urn:b';
        import module namespace first = 'urn:a' at '../lib/a.xqm';
        declare function b:loud($text) { upper-case($text) || $first:mark };",
    );
    folder
}

#[test]
fn locations_are_relative_to_the_importing_file_and_calls_stream() {
    let folder = with_library();
    let query = "import module namespace a = 'urn:a' at '../lib/a.xqm'; /r/a ! a:loud(.)";
    folder.write("queries/q.xq", query);
    let run = [
        "run",
        "queries/q.xq",
        "letters.xml",
        "--memory",
        "record(/r/a)",
    ];
    folder.xsm(&run).assert().success().stdout("X!\nY!\n");
}

#[test]
fn the_flag_serves_an_import_that_names_no_local_file() {
    let folder = with_library();
    let flags = [
        "--no-input",
        "--module",
        "urn:a=lib/a.xqm",
        "--module",
        "urn:x?y=z=missing",
    ];
    for location in ["", "at 'https://example.org/a.xqm'"] {
        let query = format!("import module namespace a = 'urn:a' {location}; a:loud('z')");
        folder.run(&query, &flags).success().stdout("Z!\n");
        folder
            .run(&query, &["--no-input"])
            .code(2)
            .stderr(mentions(&["XQST0059"]));
    }
}

#[test]
fn an_error_names_its_own_file_and_line() {
    let folder = with_library();
    let run = |body: &str| folder.run(&format!("{IMPORT} {body}"), &["letters.xml"]);
    run("a:number(/r/a[1])")
        .code(1)
        .stderr(mentions(&["FORG0001", "at lib/a.xqm:6:"]));
    run("a:secret()")
        .code(2)
        .stderr(mentions(&["XPST0017", "<query>:1:"]));
    run("a:unused()")
        .code(2)
        .stderr(mentions(&["XSM0001", "lib/a.xqm:7:"]));
    for (body, code) in [("1 +", "XPST0003"), ("$nobody", "XPST0008")] {
        let text =
            format!("module namespace b = 'urn:b';\ndeclare function b:loud($t) {{ {body} }};");
        folder.write("other/b.xqm", text);
        run("1")
            .code(2)
            .stderr(mentions(&[code, "other/b.xqm:2:", body]));
    }
}

#[test]
fn only_a_file_of_the_right_module_is_imported() {
    let folder = with_library();
    folder.write("query.xq", "1");
    for (location, reason) in [
        ("lib", "not a plain file"),
        ("query.xq", "not a library module"),
        ("other/b.xqm", "is the module `urn:b`"),
        ("none.xqm", "no such file"),
    ] {
        let query = format!("import module 'urn:a' at '{location}'; 1");
        folder
            .run(&query, &["--no-input"])
            .code(2)
            .stderr(mentions(&["XQST0059", reason]));
    }
}

#[test]
fn rules_call_the_functions_of_a_module() {
    let folder = with_library();
    let rules = "[modules]\nlib = 'a.xqm'\n[[table]]\nname = 'a'\npath = '/r/a'\n\
        columns = [{ name = 'loud', expr = 'lib:loud(.)' }]";
    folder.write("lib/rules.toml", rules);
    let shred = [
        "shred",
        "lib/rules.toml",
        "letters.xml",
        "-o",
        "out",
        "--format",
        "csv",
    ];
    folder.xsm(&shred).assert().success();
    assert!(mentions(&["X!", "Y!"]).eval(&folder.read("out/a.csv")));
    folder.write("other/b.xqm", "module namespace b = 'urn:b';\n\n?");
    folder
        .xsm(&shred)
        .assert()
        .code(2)
        .stderr(mentions(&["other/b.xqm:3:1"]));
}

#[test]
fn unknown_names_are_reported_together_and_once() {
    let query = "for $a in /p:r/p:a/q:b return (nothing($b), $b, $a)";
    let said = Folder::new().run(query, &["letters.xml"]).code(2);
    let said = said.stderr(mentions(&["`p`", "`q`", "`nothing`", "`$b`"]));
    let errors = String::from_utf8_lossy(&said.get_output().stderr)
        .matches("error[")
        .count();
    assert_eq!(errors, 4);
}

#[test]
fn a_bare_key_is_a_path_until_it_fails() {
    let folder = Folder::new();
    let run = |query| folder.run(query, &["letters.xml"]);
    run("<e><k>a</k></e> ! map { k: 1 }?a")
        .success()
        .stdout("1\n");
    run("/r ! map { id: @id }")
        .code(1)
        .stderr(mentions(&["XPTY0004", "quote the key"]));
    run("/r ! map { id:title }")
        .code(2)
        .stderr(mentions(&["XPST0003", "quote it"]));
}

#[test]
fn a_new_node_has_the_base_uri_of_its_module() {
    let folder = Folder::new();
    folder.write("m.xqm", "module namespace m = 'urn:m'; declare base-uri 'http://m/'; declare function m:new() { <a/> };");
    let query = "declare base-uri 'http://q/'; import module namespace m = 'urn:m' at 'm.xqm'; (m:new(), <b/>) ! base-uri()";
    folder
        .run(query, &["--no-input"])
        .success()
        .stdout("http://m/\nhttp://q/\n");
}
