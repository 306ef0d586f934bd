//! Folders, globs and lists, and which of their files are read.

use predicates::prelude::*;
use predicates::str::contains;

use crate::wrappers::{pack, tar, zip};
use crate::{Folder, mentions};

const NAME: &str = "string(/*/@name)";

fn named(name: &str) -> String {
    format!("<r name='{name}'/>")
}

fn published() -> Folder {
    let folder = Folder::new();
    folder.write("in/b.xml", named("b"));
    folder.write("in/a/deep/c.xml.gz", pack("gz", &named("c")));
    folder.write(
        "in/d.zip",
        zip(&[("x/e.xml", named("e").as_bytes()), ("README", b"Notes")]),
    );
    folder.write(
        "in/f.tar",
        tar(&[("g.osm", named("g").as_bytes()), ("r.dtd", b"<!-- -->")]),
    );
    folder.write("in/.hidden/h.xml", named("h"));
    folder.write("in/r.xsd", named("schema"));
    folder
}

#[test]
fn a_folder_gives_its_documents_in_order_and_one_warning_for_the_rest() {
    let warning = "warning: skipped 3 files that are not documents: \
        in/d.zip/README, in/f.tar/r.dtd, in/r.xsd; --include GLOB chooses files by name\n";
    let run = published().run(NAME, &["in"]);
    run.success().stdout("c\nb\ne\ng\n").stderr(warning);
}

#[test]
fn globs_and_lists_choose_files() {
    let folder = published();
    folder.write("list", "\u{FEFF}in/f.tar \r\n\rin/b.xml\r\n");
    for (arguments, expected) in [
        (&["in/*.xml"][..], "b\n"),
        (&["in/**/*.gz"], "c\n"),
        (&["i?/[ab]*"], "c\nb\n"),
        (&["in", "--include", "*.xml"], "b\ne\n"),
        (
            &["in", "--include", "x/*", "--include", "*.xsd"],
            "e\nschema\n",
        ),
        (&["in", "--include", "*.tar"], "g\n"),
        (&["in/b.xml", "--files-from", "list"], "b\ng\nb\n"),
    ] {
        folder.run(NAME, arguments).success().stdout(expected);
    }
    let mut listed = folder.xsm(&["run", "-e", NAME, "--files-from", "-"]);
    listed.write_stdin("in/b.xml\n").assert().stdout("b\n");
}

#[test]
fn finding_nothing_is_an_error() {
    let folder = published();
    folder.write("notes/README", "Notes");
    folder.write("empty", "");
    for (arguments, expected) in [
        (&["in/*.json"][..], "matches"),
        (&["in", "--include", "*.json"], "--include"),
        (&["notes"], "notes/README"),
        (&["--files-from", "empty"], "lists no file"),
    ] {
        folder
            .run(NAME, arguments)
            .code(1)
            .stderr(contains(expected));
    }
}

#[test]
fn a_member_has_an_address_of_its_own() {
    let run = published().run("document-uri(/)", &["in/d.zip", "in/f.tar"]);
    run.stdout(mentions(&["/in/d.zip/x/e.xml\n", "/in/f.tar/g.osm\n"]));
}

#[test]
fn many_files_give_on_several_threads_what_they_give_on_one() {
    let folder = Folder::new();
    let text = |n| format!("<r><a n='{n}'>{}</a></r>", "x".repeat(20_000));
    let members = Vec::from_iter((0..200).map(|n| (format!("{n:03}.xml"), text(n))));
    let members = Vec::from_iter(members.iter().map(|it| (&*it.0, it.1.as_bytes())));
    folder.write("in.tar", tar(&members));
    for (query, method, status) in [
        ("/r/a/@n", "lines", 0),
        ("/r/a ! map { 'n': string(@n) }", "csv", 0),
        ("<all>{ collection()/r/a ! <n>{ @n }</n> }</all>", "xml", 0),
        (
            "for $a in collection()//a group by $k := $a/@n mod 3 return count($a)",
            "lines",
            0,
        ),
        ("/r/a ! (1 idiv (170 - @n))", "lines", 1),
    ] {
        let run = |threads| {
            folder.run(
                query,
                &[
                    "in.tar",
                    "--method",
                    method,
                    "--stats",
                    "--threads",
                    threads,
                ],
            )
        };
        let alone = run("1").code(status).stderr(contains("pieces").not());
        let expected = if status == 0 {
            "pieces"
        } else {
            "in.tar/170.xml"
        };
        run("3")
            .code(status)
            .stdout(alone.get_output().stdout.clone())
            .stderr(contains(expected));
    }
}
