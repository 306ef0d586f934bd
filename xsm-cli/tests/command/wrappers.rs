//! Compressed files, archives, several inputs and standard input.

use std::io::{Cursor, Write};

use crate::{EACH_LETTER, Folder, LETTERS, mentions};

const FORMATS: [&str; 4] = ["gz", "bz2", "zst", "xz"];

pub fn pack(format: &str, text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder: Box<dyn Write> = match format {
        "gz" => Box::new(flate2::write::GzEncoder::new(
            &mut packed,
            Default::default(),
        )),
        "bz2" => Box::new(bzip2::write::BzEncoder::new(
            &mut packed,
            Default::default(),
        )),
        "zst" => Box::new(zstd::Encoder::new(&mut packed, 0).unwrap().auto_finish()),
        _ => {
            let options = lzma_rust2::XzOptions::with_preset(0);
            Box::new(
                lzma_rust2::XzWriter::new(&mut packed, options)
                    .unwrap()
                    .auto_finish(),
            )
        }
    };
    encoder.write_all(text.as_bytes()).unwrap();
    drop(encoder);
    packed
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, contents) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, name, *contents).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn every_stream_of_a_compressed_file_is_read() {
    let folder = Folder::new();
    let (start, end) = LETTERS.split_at(9);
    for format in FORMATS {
        let name = format!("in.xml.{}", format.to_uppercase());
        folder.write(
            &name,
            [pack(format, start), pack(format, ""), pack(format, end)].concat(),
        );
        folder
            .run(EACH_LETTER, &[&name])
            .success()
            .stdout("x\ny\n")
            .stderr("");
    }
}

#[test]
fn a_compressed_file_fails_wherever_it_is_cut() {
    let folder = Folder::new();
    for format in FORMATS {
        let name = format!("in.xml.{format}");
        let stream = pack(format, LETTERS);
        let both = stream.repeat(2);
        for length in (0..both.len()).filter(|&length| length != stream.len()) {
            folder.write(&name, &both[..length]);
            // Any number of whole documents is a fragment, so only the unpacker can object.
            let run = folder.xsm(&["outline", "--fragment", &name]).assert();
            run.append_context("length", length)
                .code(1)
                .stderr(mentions(&[&name]));
        }
    }
}

#[test]
fn bytes_after_the_last_stream_are_an_error() {
    let folder = Folder::new();
    for format in FORMATS {
        let name = format!("in.xml.{format}");
        folder.write(&name, [&pack(format, LETTERS), LETTERS.as_bytes()].concat());
        folder
            .run(EACH_LETTER, &[&name])
            .code(1)
            .stderr(mentions(&["cannot unpack", &name]));
    }
}

#[test]
fn packed_bytes_are_known_whatever_their_name() {
    let folder = Folder::new();
    let members = [("a.xml", LETTERS.as_bytes())];
    let packed = FORMATS.map(|format| pack(format, LETTERS));
    for bytes in packed.into_iter().chain([zip(&members), tar(&members)]) {
        folder.write("in.xml", &bytes);
        folder
            .run(EACH_LETTER, &["in.xml"])
            .success()
            .stdout("x\ny\n");
        let mut piped = folder.xsm(&["run", "-e", EACH_LETTER]);
        piped.write_stdin(bytes).assert().success().stdout("x\ny\n");
    }
}

#[test]
fn an_output_is_packed_as_its_name_says() {
    let folder = Folder::new();
    for format in FORMATS {
        let name = format!("out.xml.{format}");
        folder.run(".", &["letters.xml", "-o", &name]).success();
        assert!(!std::fs::read(folder.path(&name)).unwrap().starts_with(b"<"));
        folder.run(EACH_LETTER, &[&name]).success().stdout("x\ny\n");
    }
}

#[test]
fn padding_after_gzip_is_a_counted_repair() {
    let folder = Folder::new();
    folder.write("in.gz", [&pack("gz", LETTERS)[..], b"\r\n\0\0"].concat());
    let strict = folder.run(EACH_LETTER, &["in.gz"]);
    strict.code(1).stderr(mentions(&["in.gz", "--lenient"]));
    let lenient = folder.run(EACH_LETTER, &["in.gz", "--lenient"]).success();
    lenient
        .stdout("x\ny\n")
        .stderr(mentions(&["repaired 1 fault"]));
    folder.write(
        "in.gz",
        [&pack("gz", LETTERS)[..], b"\r\nmore than padding"].concat(),
    );
    folder.run(EACH_LETTER, &["in.gz", "--lenient"]).code(1);
}

#[test]
fn each_member_of_a_zip_is_an_input() {
    let folder = Folder::new();
    let members: [(_, &[u8]); 4] = [
        ("first.xml", LETTERS.as_bytes()),
        ("more/", b""),
        ("more/second.xml.gz", &pack("gz", "<r><a>z</a></r>")),
        ("__MACOSX/._first.xml", b"\0\x05\x16\x07"),
    ];
    folder.write("in.zip", zip(&members));
    folder
        .run(EACH_LETTER, &["in.zip"])
        .success()
        .stdout("x\ny\nz\n");
}

#[test]
fn a_faulty_zip_is_an_error_that_names_the_fault() {
    let folder = Folder::new();
    let twins = zip(&[("a.xml", b"<r/>"), ("b.xml", b"<r/>")]);
    let mut renamed = twins.clone();
    for at in (0..twins.len()).filter(|&at| twins[at..].starts_with(b"b.xml")) {
        renamed[at] = b'a';
    }
    for (archive, expected) in [
        (zip(&[("bad.xml", b"<r>\n</s>")]), "in.zip/bad.xml:2:"),
        (zip(&[]), "holds no file"),
        (zip(&[("a.xml", b"<r/>")]).repeat(2), "another archive"),
        (twins[..twins.len() - 1].to_vec(), "cannot unpack in.zip"),
        (renamed, "same name"),
    ] {
        folder.write("in.zip", archive);
        folder
            .run(".", &["in.zip"])
            .code(1)
            .stderr(mentions(&[expected]));
    }
}

#[test]
fn inputs_are_read_in_turn() {
    let folder = Folder::new();
    let mut run = folder.xsm(&[
        "run",
        "-e",
        "count(/r/a)",
        "letters.xml",
        "-",
        "letters.xml",
    ]);
    run.write_stdin("<r/>")
        .assert()
        .success()
        .stdout("2\n0\n2\n");
    let mut run = folder.xsm(&["run", "-e", EACH_LETTER]);
    run.write_stdin(LETTERS).assert().success().stdout("x\ny\n");
}

#[test]
fn an_error_names_the_input_it_is_in() {
    let folder = Folder::new();
    folder.write("second.xml", "<r>\n<a></b></r>");
    folder.write("inner/.hidden", "");
    for (input, expected) in [
        ("second.xml", "second.xml:2:"),
        ("absent.xml", "cannot open absent.xml"),
        ("inner", "inner"),
    ] {
        folder
            .run(EACH_LETTER, &["letters.xml", input])
            .code(1)
            .stderr(mentions(&[expected]));
    }
}

#[test]
fn a_dtd_is_found_beside_its_document() {
    let folder = Folder::new();
    folder.write("data/r.dtd", "<!ENTITY e 'é'>");
    folder.write(
        "data/in.xml.gz",
        pack("gz", "<!DOCTYPE r SYSTEM 'r.dtd'><r><a>&e;</a></r>"),
    );
    folder
        .run(EACH_LETTER, &["--load-dtd", "data/in.xml.gz"])
        .success()
        .stdout("é\n");
}

#[test]
fn a_member_in_deflate64_is_read() {
    // The methods agree on a text without long repeats, so only the two headers differ.
    let mut archive = zip(&[("letters.xml", LETTERS.as_bytes())]);
    let entry = archive.windows(4).rposition(|it| it == b"PK\x01\x02");
    for method in [8, entry.unwrap() + 10] {
        assert_eq!(std::mem::replace(&mut archive[method], 9), 8);
    }
    let folder = Folder::new();
    folder.write("large.zip", archive);
    folder.run("count(//a)", &["large.zip"]).stdout("2\n");
}
