use std::io::{self, BufWriter, Read, Write};
use std::sync::{Arc, Mutex};

use super::{Machine, Stream};
use crate::ports::{Ports, Serialization};
use crate::scan::{Kind, Options, Tape};
use crate::value::{NodeKind, NodeTest, Sink};
use crate::{ErrorKind, Result};

/// Writes the name of each element some number of times, and holds a byte for each.
struct Names {
    repeats: usize,
    held: usize,
    path: Vec<NodeTest>,
}

impl Machine for Names {
    fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
        let out = &mut ports.markup;
        for at in 0..tape.pause() {
            match tape.kind(at) {
                Kind::Open => {
                    self.held += 1;
                    (0..self.repeats).try_for_each(|_| out.string(tape.split_name(at).1))?;
                }
                Kind::DocumentEnd => out.end_document()?,
                _ => {}
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.held
    }

    fn keeps_ancestors(&self) -> bool {
        false
    }

    fn reads_input(&self) -> bool {
        self.repeats > 0
    }

    fn main_path(&self) -> &[NodeTest] {
        &self.path
    }
}

fn start(repeats: usize, path: &str, options: &Options) -> Stream<Names> {
    let step = |name| match name {
        "" => NodeTest::default(),
        "*" => NodeTest::new(Some(NodeKind::Element), None, None),
        "x:a" => NodeTest::new(Some(NodeKind::Element), Some("urn:x"), Some("a")),
        name => NodeTest::new(Some(NodeKind::Element), Some(""), Some(name)),
    };
    let path = path.split('/').skip(1).map(step).collect();
    Stream::new(
        Names {
            repeats,
            held: 0,
            path,
        },
        options,
        &Serialization::default(),
    )
}

#[test]
fn a_result_is_written_as_soon_as_it_is_decided() {
    let (mut stream, mut out) = (start(1, "", &Options::new()), Vec::new());
    for (chunk, expected) in [
        ("<root><", "root\n"),
        ("a", "root\n"),
        ("/></root>", "root\na\n"),
    ] {
        stream.feed(chunk.as_bytes(), &mut out).unwrap();
        assert_eq!(out, expected.as_bytes());
    }
    stream.finish(&mut out).unwrap();
    let stats = stream.stats();
    assert_eq!(
        (stats.bytes_read, stats.bytes_written, stats.rows),
        (17, 7, 2)
    );
    assert!(stream.feed(b" ", &mut out).is_err());
}

#[test]
fn a_failed_stream_stays_failed() {
    let (mut stream, mut out) = (start(1, "", &Options::new()), Vec::new());
    let first = stream
        .feed(b"<r><a></b>", &mut out)
        .unwrap_err()
        .to_string();
    assert_eq!(
        stream.feed(b"</a></r>", &mut out).unwrap_err().to_string(),
        first
    );
    assert_eq!(stream.finish(&mut out).unwrap_err().to_string(), first);
    assert_eq!(out, b"r\na\n");
}

/// One end of a conversation, which logs what it reads and what reaches it.
#[derive(Clone, Default)]
struct Peer {
    log: Arc<Mutex<Vec<u8>>>,
    script: Vec<&'static str>,
}

impl Read for Peer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let chunk = self.script.pop().unwrap_or_default();
        if chunk == "interrupt" {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.write_all(chunk.as_bytes())?;
        chunk.as_bytes().read(buffer)
    }
}

impl Write for Peer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.log.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn reading_survives_interruptions_and_flushes_before_it_could_block() {
    let peer = Peer {
        script: vec!["</root>", "<a/>", "interrupt", "<root>"],
        ..Peer::default()
    };
    start(1, "", &Options::new())
        .run(peer.clone(), BufWriter::new(peer.clone()))
        .unwrap();
    assert_eq!(*peer.log.lock().unwrap(), b"<root>root\n<a/>a\n</root>");
}

#[test]
fn the_memory_limit_is_inclusive() {
    let run = |limit| {
        let mut stream = start(0, "", &Options::new().max_memory(limit));
        stream
            .run(&b"<r><a/><a/></r>"[..], io::sink())
            .map(|()| stream.stats().peak_held_bytes)
    };
    let peak = run(u64::MAX).unwrap();
    assert_eq!(run(peak).unwrap(), peak);
    assert_eq!(run(peak - 1).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_endless_result_from_one_window_meets_the_memory_limit() {
    let mut stream = start(usize::MAX, "", &Options::new().max_memory(100_000));
    let error = stream.run(&b"<r/>"[..], io::sink()).unwrap_err();
    assert!(error.message().contains("--max-memory"), "{error}");
}

#[test]
fn only_a_query_that_needs_no_document_runs_without_one() {
    let run =
        |repeats| start(repeats, "", &Options::new().no_input(true)).run(&b"<"[..], io::sink());
    assert!(run(0).is_ok());
    assert_eq!(run(1).unwrap_err().code(), Some("XPDY0002"));
}

#[test]
fn a_path_that_matches_nothing_is_reported_with_what_was_there() {
    let many = "<r><b/><c/><d/><e/><f/><g/><h/><i/><j/><k/></r>";
    let table = [
        ("", "<r/>", ""),
        ("/r/*/b", "<r><a><c/></a><a><b/></a></r>", ""),
        ("/r//b", "<r><a><a><b/></a></a></r>", ""),
        (
            "/r/a",
            "<r/>",
            "the path /r/a matches nothing: /r has no elements",
        ),
        ("/r/a", "<r><b><a/></b><c/><b/></r>", "/r has <b>, <c>"),
        ("/r/a/b", "<r><a><c/></a><d><b/></d></r>", "/r/a has <c>"),
        (
            "/r/a//b",
            "<r><a><c><d/></c></a><b/></r>",
            "/r/a has <c>, <d>",
        ),
        ("/r/a", many, "<h>, <i>; and others"),
        (
            "/r/a",
            "<r xmlns='urn:x'><a/></r>",
            "namespace \"urn:x\";`, or use --any-namespace",
        ),
        (
            "//a",
            "<r xmlns='urn:x'><a/></r>",
            "namespace \"urn:x\";`, or use --any-namespace",
        ),
        ("/x:a", "<a xmlns='urn:y'/>", "declare \"urn:y\" instead"),
        ("/x:a", "<a/>", "the element is in none"),
    ];
    for (path, input, ending) in table {
        for size in [1, 7, input.len()] {
            let mut stream = start(0, path, &Options::new());
            for chunk in input.as_bytes().chunks(size) {
                stream.feed(chunk, &mut io::sink()).unwrap();
            }
            stream.finish(&mut io::sink()).unwrap();
            let warning = stream.take_warnings().concat();
            assert!(warning.ends_with(ending), "{path} on {input}: {warning}");
            assert_eq!(
                warning.is_empty(),
                ending.is_empty(),
                "{path} on {input}: {warning}"
            );
        }
    }
}
