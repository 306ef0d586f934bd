//! `xsm unify`.

use predicates::str::is_empty;

use crate::{Folder, mentions};

const LOG: &str = "<AUDIT><AUDIT_RECORD NAME='Query' TIMESTAMP='2024-03-01T09:00:00 UTC' USER='shop' \
                   SQLTEXT='SELECT a FROM t WHERE b = 1'/><AUDIT_REC";

fn unify(folder: &Folder, arguments: &str) -> assert_cmd::assert::Assert {
    folder
        .xsm(&["unify", "-o", "x.sqlite"])
        .args(arguments.split_whitespace())
        .write_stdin(LOG)
        .assert()
}

#[test]
fn loads_and_reports() {
    let folder = Folder::new();
    folder.write("d.csv", "user,department\nshop,Sales");
    folder.write("tables.txt", "dw.t");
    let report = ["select a from t where b = %", "Sales", "dw.t"];
    unify(&folder, "- --departments d.csv --catalog tables.txt")
        .success()
        .stdout(mentions(&report))
        .stderr(is_empty());
    unify(&folder, "-")
        .success()
        .stdout(mentions(&["New executions: 0", "Counted before: 1"]));
    unify(&folder, "--html r.html --quiet")
        .success()
        .stdout(is_empty());
    assert!(
        report
            .iter()
            .all(|part| folder.read("r.html").contains(part))
    );

    folder.write(
        "q.xq",
        "/r/a ! map { 'text': 'SEL ' || ., 'time': '2024-03-02' }",
    );
    unify(&folder, "letters.xml --query q.xq --dialect teradata")
        .success()
        .stdout(mentions(&["select x", "select y"]));
}

#[test]
fn ages_the_store() {
    let folder = Folder::new();
    folder.write("later.xml", LOG.replace("03-01", "03-09"));
    unify(&folder, "- later.xml --keep-details 2")
        .success()
        .stdout(mentions(&["2024-03-01 to 2024-03-09"]));
    unify(&folder, "--keep-details 9 --keep-sums 8")
        .code(2)
        .stderr(mentions(&["at least"]));
    unify(&folder, "--keep-sums 8")
        .success()
        .stdout(mentions(&["2024-03-09 to 2024-03-09"]));
}

#[test]
fn a_failed_run_leaves_no_file() {
    let folder = Folder::new();
    folder.write("q.xq", "map {");
    unify(&folder, "- letters.xml --html r.html")
        .code(1)
        .stderr(mentions(&["letters.xml", "--query"]));
    unify(&folder, "- missing.xml")
        .code(1)
        .stderr(mentions(&["missing.xml"]));
    unify(&folder, "- --query q.xq")
        .code(2)
        .stderr(mentions(&["XPST0003"]));
    unify(&folder, "- --html x.sqlite")
        .code(2)
        .stderr(mentions(&["overwrite"]));
    unify(&folder, "").code(2).stderr(mentions(&["no store"]));
    assert_eq!(folder.names(), ["letters.xml", "q.xq"]);

    folder.write("x.sqlite", LOG);
    unify(&folder, "-")
        .code(1)
        .stderr(mentions(&["x.sqlite", "not a database"]));
    assert_eq!(folder.read("x.sqlite"), LOG);
}
