//! The members of a 7z, which are usually packed as one stream.

use std::io;

use sevenz_rust2::{ArchiveReader, EntryDecision, Error, Password};

use super::Members;
use crate::input::Stored;
use crate::input::fault::{Flow, Stop, damaged, refused};

impl Members<'_> {
    pub(super) fn read_7z(&mut self, stored: Stored) -> Flow {
        let name = &self.archive.name;
        let mut archive =
            ArchiveReader::new(stored, Password::empty()).map_err(|it| explained(name, it))?;
        // With more, it holds whole runs of the stream, and a run can be all of it.
        archive.set_thread_count(1);
        let mut taken = Ok(());
        let read = archive.for_each_entries_with_decision(|about, member| {
            let is_file = !about.is_directory && !about.is_anti_item;
            let path = about.name.replace('\\', "/");
            if is_file && let Some(label) = self.label(path.as_bytes()) {
                taken = self.stream(label, about.size, member);
            }
            Ok(match taken {
                Ok(()) => EntryDecision::Continue,
                Err(_) => EntryDecision::Stop,
            })
        });
        taken.map_err(Stop::Fatal)?;
        Ok(read.map_err(|it| explained(name, it))?)
    }
}

fn explained(name: &str, error: Error) -> io::Error {
    match error {
        Error::Io(cause, _) => damaged(name, cause),
        Error::PasswordRequired | Error::UnsupportedCompressionMethod(_) => refused(
            name,
            "it is encrypted, or its method is not LZMA, LZMA2, bzip2 or PPMd; extract it first",
        ),
        other => refused(name, format!("{other}: it is truncated or damaged")),
    }
}
