//! Going on past a file that fails.

use predicates::prelude::*;
use predicates::str::contains;

use crate::wrappers::{pack, tar};
use crate::{Folder, mentions};

const RULES: &str =
    "[[table]]\nname = 'a'\npath = '/r/a'\ncolumns = [{ path = '.', type = 'integer' }]";

/// The first and the third file fail only at their ends.
fn invoices() -> Folder {
    let folder = Folder::new();
    folder.write("in/1.xml", format!("<r>{}", "<a>100</a>".repeat(30_000)));
    folder.write("in/2.xml", "<r><a>1</a></r>");
    let mut packed = pack("gz", "<r><a>100</a></r>");
    *packed.iter_mut().nth_back(5).unwrap() ^= 1;
    folder.write("in/3.xml.gz", packed);
    folder.write("in/4.xml", "<r><a>2</a></r>");
    folder
}

#[test]
fn nothing_of_a_bad_file_reaches_the_result() {
    let folder = invoices();
    folder.write("in/5.xml", "<r><a>100</a><a>many</a></r>");
    for (query, method, expected) in [
        ("/r/a ! map { 'n': xs:integer(.) }", "csv", "n\n1\n2\n"),
        (
            "<all>{ /r/a[. > 0] }</all>",
            "xml",
            "<all><a>1</a></all>\n<all><a>2</a></all>",
        ),
        ("sum(collection()/r/a)", "lines", "3\n"),
        ("collection()/r/a[. > 0] => count()", "lines", "2\n"),
        ("1 idiv count(collection()/r/a[. = 2])", "lines", "1\n"),
    ] {
        for threads in ["1", "3"] {
            let options = [
                "in",
                "absent.xml",
                "--keep-going",
                "--method",
                method,
                "--threads",
                threads,
                "-o",
                "out",
            ];
            let names = mentions(&["in/1.xml", "in/3.xml.gz", "in/5.xml", "absent.xml"]);
            folder.run(query, &options).code(3).stderr(names);
            assert_eq!(folder.read("out"), expected, "{query}");
        }
    }
    folder.run("1", &["in/2.xml", "--keep-going"]).success();
}

#[test]
fn a_packed_tar_counts_only_if_its_checksum_is_right() {
    let folder = Folder::new();
    let archive = tar(&[("a.xml", b"<a/>"), ("bad.xml", b"<b>"), ("c.xml", b"<c/>")]);
    let mut packed = pack("gz", str::from_utf8(&archive).unwrap());
    let run = |packed: &[u8], expected: &'static str| {
        folder.write("in.tgz", packed);
        folder
            .run("name(*)", &["in.tgz", "--keep-going"])
            .code(3)
            .stdout(expected);
        let mut piped = folder.xsm(&["run", "-e", "collection()/*/name()", "--keep-going"]);
        piped.write_stdin(packed).assert().code(3).stdout(expected);
    };
    run(&packed, "a\nc\n");
    *packed.iter_mut().nth_back(5).unwrap() ^= 1;
    run(&packed, "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_failure_to_write_is_not_blamed_on_a_file() {
    let run = invoices().run(
        ".",
        &["in/2.xml", "in/4.xml", "--keep-going", "-o", "/dev/full"],
    );
    run.code(1).stderr(contains("left out").not());
}

#[test]
fn a_load_sets_a_whole_bad_file_aside() {
    let folder = invoices();
    folder.write("rules.toml", RULES);
    let shred = |arguments: &[&str]| {
        let mut shred = folder.xsm(&["shred", "-o", "out", "--format", "csv", "--replace"]);
        shred.args(arguments).assert()
    };
    for (option, status) in [("--keep-going", 3), ("--rejects", 0)] {
        shred(&["rules.toml", "in", option]).code(status);
        assert_eq!(folder.read("out/a.csv"), "il_id,a\n1,1\n2,2\n");
    }
    assert!(mentions(&["in/1.xml,1,", "in/3.xml.gz"]).eval(&folder.read("out/rejects.csv")));
    shred(&["rules.toml", "in/1.xml", "--rejects"]).code(1);
    shred(&["rules.toml", "in/1.xml", "in/3.xml.gz", "--rejects"]).code(1);
    let mistyped = shred(&["rules.toml", "in/2.xml", "absent.xml", "--rejects"]);
    mistyped.code(1).stderr(contains("absent.xml"));
    shred(&["--auto", "in", "--rejects"]).success();
    assert_eq!(
        folder.read("out/r.csv"),
        "il_id,a,source\n1,1,in/2.xml\n2,2,in/4.xml\n"
    );
}

#[test]
fn other_commands_leave_bad_files_out_too() {
    let folder = invoices();
    let outline = folder.xsm(&["outline", "in", "--keep-going"]).assert();
    outline.code(3).stdout("r    2\n  a  2  \"1\"\n");
    let entry = |name| {
        format!(
            "<AUDIT><AUDIT_RECORD NAME='Query' TIMESTAMP='2025-01-01T00:00:00 UTC' RECORD_ID='{name}' SQLTEXT='select 1'/></AUDIT>"
        )
    };
    folder.write("logs/1.xml", entry("1"));
    folder.write("logs/2.xml", "<other/>");
    folder.write("logs/README.md", "Notes");
    let unify = folder
        .xsm(&["unify", "logs", "-o", "s.sqlite", "--keep-going"])
        .assert();
    unify
        .code(3)
        .stdout(contains("New executions: 1,"))
        .stderr(mentions(&["logs/2.xml", "README.md"]));
}
