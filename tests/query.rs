//! Queries that a server compiles for strangers.

use std::time::Duration;

use xsm::{ErrorKind, Options, Query};

#[test]
fn files_are_closed_until_they_are_opened() {
    let folder = tempfile::tempdir().unwrap();
    let (xml, json) = (folder.path().join("a.xml"), folder.path().join("a.json"));
    std::fs::write(&xml, "<a>secret</a>").unwrap();
    std::fs::write(&json, "\"secret\"").unwrap();
    for (function, file) in [
        ("doc", &xml),
        ("unparsed-text", &xml),
        ("unparsed-text-lines", &xml),
        ("json-doc", &json),
    ] {
        let query = Query::compile(format!(
            "declare variable $file external; {function}($file)"
        ));
        let query = query.unwrap().variable("file", file.display());
        let error = query.transform("<a/>").unwrap_err();
        assert!(error.message().contains("allow_files"), "{error}");
        assert!(
            query
                .allow_files(true)
                .transform("<a/>")
                .unwrap()
                .contains("secret")
        );
    }
    let entity = format!(
        "parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM \"{}\">]><a>&amp;e;</a>')",
        xml.display()
    );
    let options = Options::new().load_dtd(true);
    assert!(
        Query::compile(entity)
            .unwrap()
            .options(options)
            .transform("<a/>")
            .is_err()
    );
}

#[test]
fn greed_for_memory_or_time_ends_at_a_limit() {
    let options = Options::new()
        .max_memory(1 << 20)
        .time_limit(Duration::from_millis(50));
    for text in [
        "string-join((1 to 100000000) ! string())",
        "count(for $a in 1 to 2000000000, $b in 1 to 2000000000 where $a + $b = 0 return 1)",
        "declare function local:f($n) { if ($n = 0) then 0 else local:f($n - 1) + local:f($n - 1) }; local:f(90)",
        "declare function local:f($n) { 1 + local:f($n) }; local:f(1)",
        "try { max(1 to 2000000000) + sum((1 to 2000000000) ! (. mod 2)) } catch * { 0 }",
        "(1 to 2000000000) = -count(/a)",
    ] {
        let outcome = Query::compile(text)
            .unwrap()
            .options(options.clone())
            .transform("<a/>");
        assert_eq!(
            outcome.map_err(|it| it.kind()),
            Err(ErrorKind::Limit),
            "{text}"
        );
    }
}

#[test]
fn variables_are_checked_and_a_query_is_shared_among_threads() {
    let query = Query::compile("declare variable $n as xs:integer external; $n + 1").unwrap();
    let query = query.options(Options::new().no_input(true));
    let error = |query: Query| query.transform("").unwrap_err().to_string();
    assert!(error(query.clone()).contains("`Query::variable`"));
    assert!(error(query.clone().variable("n", "x")).contains("FORG0001"));
    assert!(error(query.clone().variable("m", 1)).contains("no external variable $m"));
    let query = query.variable("n", 41);
    let answer = std::thread::scope(|scope| scope.spawn(|| query.transform("")).join());
    assert_eq!(answer.unwrap().unwrap(), "42\n");
}

#[cfg(unix)]
#[test]
fn compiling_opens_no_file() {
    let folder = tempfile::tempdir().unwrap();
    // Opening it would wait for a writer.
    let pipe = folder.path().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let text = format!("/a/b ! unparsed-text('{}')", pipe.display());
    let (sender, outcome) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(Query::compile(text).is_ok()));
    assert_eq!(outcome.recv_timeout(Duration::from_secs(60)), Ok(true));
}
