//! The members of a zip, each of which can be opened by itself.

use std::io::{self, Read, Seek, SeekFrom};

use memchr::memmem::find;
use zip::{CompressionMethod, ZipArchive};

use super::Members;
use crate::input::entry::Content;
use crate::input::fault::{Flow, Named, Stop, refused, unreadable};
use crate::input::open::Left;
use crate::input::unpack::{Take, WORTH_A_THREAD, read_ahead};
use crate::input::{Entry, Stored};

const MEMBER: &[u8] = b"PK\x03\x04";
const ENTRY: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
/// The lengths of a member's header, a directory's entry and its end, without names and comments.
const MEMBER_BYTES: usize = 30;
const ENTRY_BYTES: usize = 46;
const END_BYTES: usize = 22;
/// More than the end of a directory takes, with the longest comment.
const TAIL_BYTES: u64 = 128 << 10;

const METHODS: [CompressionMethod; 4] = [
    CompressionMethod::STORE,
    CompressionMethod::DEFLATE,
    CompressionMethod::DEFLATE64,
    CompressionMethod::BZIP2,
];

/// A member of a zip.
pub(in crate::input) struct Zipped {
    archive: ZipArchive<Stored>,
    index: usize,
    /// Unpacked, as the archive says.
    pub length: u64,
}

impl Zipped {
    pub fn open(&self, name: &str, threads: usize, take: &mut Take<'_>) -> Flow<Left> {
        let unopened = |cause| unreadable("unpack", name, io::Error::other(cause));
        let method = self
            .archive
            .by_index_data(self.index)
            .map_err(unopened)?
            .compression();
        if !METHODS.contains(&method) {
            let reason = "its method of compression is not Deflate or bzip2; extract it first";
            return Err(refused(name, reason).into());
        }
        let mut archive = self.archive.clone();
        let mut member = Named(name, archive.by_index(self.index).map_err(unopened)?);
        if threads > 1 && self.length > WORTH_A_THREAD {
            return read_ahead(&mut member, threads, take);
        }
        take(Members::bytes_of(&mut member, self.length)?)
    }
}

impl Members<'_> {
    pub(super) fn read_zip(&mut self, stored: Stored) -> Flow {
        let name = &self.archive.name;
        let archive = open(stored.clone()).map_err(|cause| unreadable("unpack", name, cause))?;
        for index in 0..archive.len() {
            let about = archive
                .by_index_data(index)
                .map_err(|it| refused(name, it.to_string()))?;
            if is_renamed(&stored, about.header_start(), about.name_raw()) {
                let reason = "a member has two different names: it is damaged";
                return Err(refused(name, reason).into());
            }
            if about.is_dir() && about.size() == 0 {
                continue;
            }
            // An old name is in code page 437.
            let path = about.name().map_err(|it| refused(name, it.to_string()))?;
            let Some(mut label) = self.label(path.as_bytes()) else {
                continue;
            };
            // No checksum covers this, so the member is still read if it turns out to be XML.
            label.is_link = about.is_symlink();
            let (archive, length) = (archive.clone(), about.size());
            let content = Content::Zipped(Zipped {
                archive,
                index,
                length,
            });
            (self.opener.offer(Entry { label, content }, self.visitor)).map_err(Stop::Fatal)?;
        }
        Ok(())
    }
}

/// Whether the header of the member at `start` contradicts the name in the directory. No checksum
/// covers that name, and it decides whether the member is read.
fn is_renamed(file: &Stored, start: u64, name: &[u8]) -> bool {
    let mut header = vec![0; MEMBER_BYTES + name.len()];
    let is_whole = (file.read_at(&mut header, start)).is_ok_and(|read| read == header.len());
    let (length, own) = ([header[26], header[27]], &header[MEMBER_BYTES..]);
    // Programs differ in how they write other characters, and the marks between folders.
    let is_comparable = usize::from(u16::from_le_bytes(length)) == name.len() && own.is_ascii();
    let differs = |(a, b): (&u8, &u8)| a != b && !(b"/\\".contains(a) && b"/\\".contains(b));
    is_whole && is_comparable && header.starts_with(MEMBER) && own.iter().zip(name).any(differs)
}

/// Opens an archive, unless some of its members would be passed over.
fn open(file: Stored) -> io::Result<ZipArchive<Stored>> {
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
fn after_entries(file: &mut Stored, start: u64, count: usize) -> io::Result<Vec<u8>> {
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
