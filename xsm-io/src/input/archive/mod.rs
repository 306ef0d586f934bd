//! Reads the members of an archive in their order. None is ever written under its own name.

mod seven_zip;
mod tar;
mod zip;

use std::io::{self, Cursor, Read};

use xsm_runtime::Result;
use xsm_runtime::scan::extend_uri;

pub(super) use self::zip::Zipped;
use super::choose::{self, Choice};
use super::entry::{Content, Label};
use super::fault::{Flow, Named, Stop, unreadable};
use super::open::{Bytes, Turn};
use super::stored::{SMALL_BYTES, read_small};
use super::{Entry, Opener, Stored, Visitor, extension};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Archive {
    Zip,
    SevenZip,
    Tar,
}

impl Archive {
    pub fn of(name: &str, start: &[u8]) -> Option<Self> {
        let tar_mark = start.get(257..).unwrap_or_default();
        match start {
            // The second has no members.
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Some(Self::SevenZip),
            _ if tar_mark.starts_with(b"ustar\0") || tar_mark.starts_with(b"ustar  \0") => {
                Some(Self::Tar)
            }
            _ if choose::starts_as_xml(start) => None,
            // The oldest form has no mark.
            _ if choose::is_tar(name.as_ref()) => Some(Self::Tar),
            // A zip is read from its end, and may start with a program or the mark of a volume.
            _ if extension(name) == "zip" => Some(Self::Zip),
            _ => None,
        }
    }
}

/// Passes on the members of one archive.
pub(super) struct Members<'a> {
    opener: &'a Opener,
    archive: &'a Label,
    depth: usize,
    visitor: &'a mut dyn Visitor,
    count: u64,
}

impl<'a> Members<'a> {
    pub fn new(
        opener: &'a Opener,
        archive: &'a Label,
        depth: usize,
        visitor: &'a mut dyn Visitor,
    ) -> Self {
        Self {
            opener,
            archive,
            depth,
            visitor,
            count: 0,
        }
    }

    pub fn read(mut self, kind: Archive, mut bytes: Bytes<'_>) -> Flow {
        let flow = match kind {
            Archive::Tar => self.read_tar(bytes.reader()),
            // Their lists of members come last.
            Archive::Zip => self.read_zip(self.opener.stored(bytes)?),
            Archive::SevenZip => self.read_7z(self.opener.stored(bytes)?),
        };
        let (opener, is_partial) = (self.opener, self.count > 0);
        match flow {
            // Whatever its name, an archive may have had members that `--include` asks for.
            Err(Stop::Fault(error)) if is_partial || self.archive.choice == Choice::Excluded => {
                let left_out = opener.leave_out(self.archive, error, is_partial, self.visitor);
                left_out.map_err(Stop::Fatal)
            }
            Ok(()) if self.count == 0 && self.archive.choice == Choice::Named => {
                let cause = io::Error::other("the archive holds no file");
                Err(unreadable("read", &self.archive.name, cause).into())
            }
            flow => flow,
        }
    }

    /// The label of the next file, unless it need not be opened.
    fn label(&mut self, path: &[u8]) -> Option<Label> {
        self.count += 1;
        let path = path.strip_prefix(b"./").unwrap_or(path);
        let (archive, inner) = (self.archive, String::from_utf8_lossy(path));
        let name = [&archive.name, "/", &inner].concat();
        let choice = self.opener.chooser.choose(&name, &inner, archive.choice)?;
        let mut uri = [archive.uri.as_deref().unwrap_or("stdin:"), "/"].concat();
        extend_uri(&mut uri, path);
        Some(Label {
            uri: Some(uri),
            depth: self.depth,
            may_block: archive.may_block,
            ..Label::new(name, archive.file.clone(), choice)
        })
    }

    /// Takes a member that must be read now. A small one becomes an entry, in memory.
    fn stream(&mut self, label: Label, length: u64, member: &mut dyn Read) -> Result<()> {
        let name = label.name.clone();
        let flow = match Self::bytes_of(&mut Named(&name, member), length) {
            Ok(Bytes::Stored(stored)) => {
                let content = Content::Stored(stored);
                return self.opener.offer(Entry { label, content }, self.visitor);
            }
            Ok(stream) => self
                .opener
                .peel(&label, stream, 0, Turn::Only, self.visitor),
            Err(cause) => Err(cause.into()),
        };
        self.opener.settle(&label, flow, self.visitor)
    }

    /// The `length` that an archive gives is not relied on.
    fn bytes_of(member: &mut dyn Read, length: u64) -> io::Result<Bytes<'_>> {
        if length > SMALL_BYTES {
            return Ok(Bytes::Stream(Box::new(member)));
        }
        Ok(match read_small(member, length)? {
            whole if whole.len() as u64 <= SMALL_BYTES => Bytes::Stored(Stored::in_memory(whole)),
            start => Bytes::Stream(Box::new(Cursor::new(start).chain(member))),
        })
    }
}
