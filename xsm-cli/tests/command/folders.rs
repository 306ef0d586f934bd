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

#[cfg(unix)]
#[test]
fn a_step_of_a_glob_follows_a_link_to_a_folder() {
    let folder = Folder::new();
    folder.write("in/2024/a.xml", named("a"));
    folder.write("elsewhere/b.xml", named("b"));
    for (target, link) in [("../elsewhere", "in/2025"), (".", "elsewhere/circle")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    for glob in ["in/*/*.xml", "in/20*", "in/*/**/*.xml"] {
        folder.run(NAME, &[glob]).success().stdout("a\nb\n");
    }
    let whole = folder.run(NAME, &["in"]).success();
    whole.stdout("a\n").stderr(contains("in/2025"));
}

#[cfg(unix)]
#[test]
fn a_result_that_is_redirected_into_the_folder_is_no_input() {
    let folder = Folder::new();
    folder.write("in/a.xml", "<a/>");
    folder.write("in/z.xml", "<earlier/>\n");
    let result = std::fs::File::options()
        .append(true)
        .open(folder.path("in/z.xml"));
    let mut run = std::process::Command::new(crate::XSM);
    run.args(["run", "-e", "/a", "--fragment"])
        .arg(folder.path("in"));
    let done = run.stdout(result.unwrap()).output().unwrap();
    assert_eq!((done.status.code(), &*done.stderr), (Some(0), &b""[..]));
    assert_eq!(folder.read("in/z.xml"), "<earlier/>\n<a/>\n");
}

#[test]
fn a_cut_archive_fails_whatever_its_name_if_members_are_sought() {
    let (folder, report) = (Folder::new(), zip(&[("text.xml", named("a").as_bytes())]));
    folder.write("in/1.docx", &report);
    folder.write("in/2.docx", &report[..report.len() - 9]);
    let sought = ["in", "--include", "text.xml", "--keep-going"];
    for (arguments, status) in [(&sought[..3], 1), (&sought[..], 3)] {
        let run = folder.run(NAME, arguments).code(status);
        run.stdout("a\n").stderr(contains("in/2.docx"));
    }
}

#[test]
fn a_fragment_may_start_with_text() {
    let folder = Folder::new();
    let members = [("a.xml", &b"text<a/><a/>"[..]), ("README", b"Use <a>")];
    folder.write("in.zip", zip(&members));
    let run = folder.run("count(/a)", &["in.zip", "--fragment"]);
    run.success().stdout("2\n");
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
