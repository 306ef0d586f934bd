//! Opens a zip archive, unless some of its members would be passed over.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use memchr::memmem::find;
use zip::ZipArchive;

const MEMBER: &[u8] = b"PK\x03\x04";
const ENTRY: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
/// The lengths of a directory's entry and of its end, without their names and comments.
const ENTRY_BYTES: usize = 46;
const END_BYTES: usize = 22;
/// More than the end of a directory takes, with the longest comment.
const TAIL_BYTES: u64 = 128 << 10;

pub(super) fn open(file: BufReader<File>) -> io::Result<ZipArchive<BufReader<File>>> {
    let archive = ZipArchive::new(file).map_err(io::Error::other)?;
    let refuse = |cause| Err(io::Error::other(cause));
    if archive.has_duplicate_names() {
        return refuse("two of its members have the same name");
    }
    if archive.offset() > 0 {
        return refuse("other data comes before it, perhaps another archive");
    }
    let (start, count) = (archive.central_directory_start(), archive.len());
    let mut file = archive.into_inner();
    let tail = after_entries(&mut file, start, count)?;
    // Programs without Zip64 let the count wrap at 65,536.
    if tail.starts_with(ENTRY) {
        return refuse("it has more members than it counts; extract it first, or pack it anew");
    }
    let after_end = find(&tail, END).and_then(|at| tail.get(at + END_BYTES..));
    if after_end.is_some_and(|rest| find(rest, MEMBER).is_some()) {
        return refuse("part of another archive comes after it");
    }
    ZipArchive::new(file).map_err(io::Error::other)
}

/// What follows the first `count` entries of the directory at `start`.
fn after_entries(file: &mut BufReader<File>, start: u64, count: usize) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(start))?;
    let mut entry = [0; ENTRY_BYTES];
    for _ in 0..count {
        file.read_exact(&mut entry)?;
        // Those of its name, its extra fields and its comment.
        let lengths = [28, 30, 32].map(|at| u16::from_le_bytes([entry[at], entry[at + 1]]));
        file.seek_relative(lengths.into_iter().map(i64::from).sum())?;
    }
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}
