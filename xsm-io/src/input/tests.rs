//! Every format, whole and damaged, against the bytes that were packed.

use std::fs;
use std::io::{Cursor, Write};

use xsm_runtime::Result;
use xsm_runtime::scan::Options;

use crate::{Inputs, Teller};

const SEVEN_ZIP: &[u8] = include_bytes!("../../tests/letters.7z");

/// Seeded, so that a failure repeats.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn document(&mut self, records: usize) -> Vec<u8> {
        let records = (0..records).map(|_| format!("<a>{:x}</a>", self.below(1 << 31)));
        format!("<r>{}</r>", String::from_iter(records)).into()
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut options = lzma_rust2::XzOptions::with_preset(0);
    options.lzma_options.dict_size = 1 << 16;
    options.set_block_size(std::num::NonZeroU64::new(1 << 16));
    let mut packer = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    (bytes.chunks(4096)).for_each(|chunk| packer.write_all(chunk).unwrap());
    packer.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut packer = zstd::Encoder::new(Vec::new(), 1).unwrap();
    packer.include_checksum(true).unwrap();
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_by(zip::CompressionMethod::DEFLATE, members)
}

fn zip_by(method: zip::CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        archive.start_file(*name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The documents in a folder with this one file, end to end.
fn read(name: &str, bytes: &[u8], threads: usize) -> Result<Vec<u8>> {
    read_matching(None, name, bytes, threads)
}

fn read_matching(glob: Option<&str>, name: &str, bytes: &[u8], threads: usize) -> Result<Vec<u8>> {
    let (folder, mut all) = (tempfile::tempdir()?, Vec::new());
    fs::write(folder.path().join(name), bytes)?;
    let inputs = Inputs::new(&[folder.path().into()], &Options::new().threads(threads));
    let inputs = glob.into_iter().try_fold(inputs, Inputs::include)?;
    inputs.for_each(&mut Teller::keeping(), &mut |_| Ok(()), &mut |input| {
        Ok(input.reader.read_to_end(&mut all).map(drop)?)
    })?;
    Ok(all)
}

#[track_caller]
fn assert_damage_shows(name: &str, packed: &[u8], expected: &[u8], threads: usize, trials: usize) {
    assert!(read(name, packed, threads).unwrap() == expected, "{name}");
    let mut random = Random(packed.len() as u64);
    for _ in 0..trials {
        let (at, mut flipped) = (random.below(packed.len()), packed.to_vec());
        flipped[at] ^= 1 << random.below(8);
        for damaged in [&flipped[..], &packed[..at]] {
            let is_sound = read(name, damaged, threads).map_or(true, |found| found == expected);
            assert!(is_sound, "{name} at {at}, {} bytes", damaged.len());
        }
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_the_right_bytes() {
    let (first, second) = (Random(1).document(8), Random(2).document(8));
    let members = [
        ("a.xml", &*first),
        ("README", b"Notes"),
        ("n/b.xml", &*second),
    ];
    let both = [&*first, &*second].concat();
    for (name, packed, expected) in [
        ("in.xml.gz", gzip(&first), &*first),
        ("in.xml.bz2", bzip2(&first), &first),
        ("in.xml.xz", xz(&first), &first),
        ("in.xml.zst", zstd(&first), &first),
        ("in.zip", zip(&members), &both),
        (
            "bzip2.zip",
            zip_by(zip::CompressionMethod::BZIP2, &members),
            &both,
        ),
        ("in.tgz", gzip(&tar(&members)), &both),
        (
            "in.7z",
            SEVEN_ZIP.to_vec(),
            b"<r><a>x</a></r><r><a>y</a><a>z</a></r>",
        ),
    ] {
        assert_damage_shows(name, &packed, expected, 1, 150);
    }
}

#[test]
fn blocks_on_several_threads_come_in_order_and_show_damage() {
    let text = Random(3).document(32_000);
    let frames = Vec::from_iter(text.chunks(30_000).flat_map(zstd));
    for (name, packed) in [
        ("a.bz2", bzip2(&text)),
        ("a.xz", xz(&text)),
        ("a.zst", frames),
    ] {
        assert!(
            packed.len() as u64 > super::unpack::WORTH_A_THREAD,
            "{name}"
        );
        assert_damage_shows(name, &packed, &text, 3, 3);
    }
}

#[test]
fn a_tar_fails_wherever_it_is_cut_before_its_end_mark() {
    let archive = tar(&[("a.xml", b"<a/>"), ("b.xml", &[b'<'; 600])]);
    for length in (0..archive.len() - 512).step_by(64) {
        assert!(read("in.tar", &archive[..length], 1).is_err(), "{length}");
    }
    let twice = read("in.tar", &archive.repeat(2), 1).unwrap();
    assert_eq!(twice.len(), 2 * 604);
}

#[test]
fn a_damaged_name_hides_no_member_of_a_zip() {
    let archive = zip(&[("a.xml", b"<a/>"), ("b.xml", b"<b/>")]);
    let name = archive.windows(5).rposition(|it| it == b"b.xml").unwrap();
    for bit in 0..5 * 8 {
        let mut flipped = archive.clone();
        flipped[name + bit / 8] ^= 1 << (bit % 8);
        assert!(
            read_matching(Some("*.xml"), "in.zip", &flipped, 1).is_err(),
            "{bit}"
        );
    }
}

#[test]
fn a_zip_may_count_other_bytes_before_its_first_member() {
    let mut marked = Cursor::new(Vec::new());
    marked.write_all(b"PK00").unwrap();
    let mut archive = zip::ZipWriter::new(marked);
    let options = zip::write::SimpleFileOptions::default();
    archive.start_file("a.xml", options).unwrap();
    archive.write_all(b"<a/>").unwrap();
    let archive = archive.finish().unwrap().into_inner();
    assert_eq!(read("in.zip", &archive, 1).unwrap(), b"<a/>");
}

#[test]
fn a_bad_block_is_not_hidden_by_a_member_that_is_passed_over() {
    let filler = [b'x'; 512];
    let archive = tar(&[
        ("a.xml", b"<a/>"),
        ("first.txt", &filler),
        ("b.xml", b"<b/>"),
        ("second.txt", &filler),
        ("c.xml", b"<c/>"),
    ]);
    // Without the middle stream, the second text would stand in for the first.
    let mut streams = [0..1536, 1536..3584, 3584..archive.len()].map(|it| bzip2(&archive[it]));
    let read = |streams: &[Vec<u8>]| read_matching(Some("*.xml"), "in.tbz", &streams.concat(), 1);
    assert_eq!(read(&streams).unwrap(), b"<a/><b/><c/>");
    let (block_checksum, end) = (10, streams[1].len());
    streams[1][block_checksum] ^= 1;
    // The stream's checksum must agree, wherever in its last bytes that lies.
    for bit in 0..5 * 8 {
        let mut streams = streams.clone();
        streams[1][end - 1 - bit / 8] ^= 1 << (bit % 8);
        assert!(read(&streams).is_err(), "{bit}");
    }
}

#[test]
fn the_holes_of_a_sparse_member_are_not_read() {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNUSparse);
    header.set_size(512);
    let gnu = header.as_gnu_mut().unwrap();
    gnu.set_real_size((1 << 50) + 512);
    gnu.sparse[0].set_offset(1 << 50);
    gnu.sparse[0].set_length(512);
    let mut archive = tar::Builder::new(Vec::new());
    archive
        .append_data(&mut header, "disk", &[1; 512][..])
        .unwrap();
    let archive = [archive.into_inner().unwrap(), tar(&[("a.xml", b"<a/>")])].concat();
    assert_eq!(read("in.tar", &archive, 1).unwrap(), b"<a/>");
}

#[test]
fn a_randomised_bzip2_block_is_read() {
    // Randomising changes none of a block's first 600 bytes, so only its flag has to be set.
    let mut packed = [bzip2(b"<r>"), bzip2(b"</r>")];
    packed[0][4 + 6 + 4] |= 0x80;
    assert_eq!(read("old.bz2", &packed.concat(), 1).unwrap(), b"<r></r>");
}

#[test]
fn archives_nest_only_so_deep() {
    let mut nested = b"<r/>".to_vec();
    for depth in 1..=9 {
        nested = match depth % 3 {
            0 => zip(&[("inner", &nested)]),
            1 => tar(&[("inner", &nested)]),
            _ => gzip(&nested),
        };
        match read("outer", &nested, 1) {
            Ok(found) => assert_eq!((found, depth <= 8), (b"<r/>".to_vec(), true)),
            Err(error) => assert!(depth == 9 && error.message().contains("limit of 8")),
        }
    }
}
