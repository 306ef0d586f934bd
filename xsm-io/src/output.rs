//! Where a command's result goes: standard output, a device, or a file written whole or not at all.
//!
//! A file is written without a name in its final folder, so that the system reclaims it however
//! the process ends. It is named only when complete, and then renamed over the earlier file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use indicatif::ProgressBar;
use tempfile::NamedTempFile;

use crate::packing::{Packer, Packing};
use crate::{Host, Teller, extension, failed};

/// Symbolic links followed, as Linux does. A loop is reported by the system before this count.
const MOST_LINKS: usize = 40;

type SharedPacker = Arc<Mutex<Option<Box<dyn Packer>>>>;

/// The destination of a run. Dropped without [`commit`](Self::commit), it leaves a file as it was.
pub struct OutputFile {
    name: String,
    place: Place,
    /// Stands before the file if its name asks for that, until the commit.
    packer: Option<SharedPacker>,
    /// The path that an unnamed `file` is to take.
    target: Option<PathBuf>,
    /// A bar that shares the terminal with the result, and must make way for it.
    rival_bar: Option<ProgressBar>,
}

enum Place {
    File(File),
    Host(Arc<dyn Host>),
}

impl OutputFile {
    /// What stands for standard output in a host.
    #[must_use]
    pub fn of_host(host: Arc<dyn Host>) -> Self {
        Self {
            name: "the result".to_owned(),
            place: Place::Host(host),
            packer: None,
            target: None,
            rival_bar: None,
        }
    }

    /// Opens `path`. No path, or `-`, is standard output. A name that ends in `.gz`, `.bz2`, `.xz`
    /// or `.zst` is packed.
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let path = path.filter(|&path| path != Path::new("-") && path != Path::new("/dev/stdout"));
        let (name, opened) = match path {
            Some(path) => (path.display().to_string(), open_path(path)),
            None => (
                "standard output".to_owned(),
                standard_output().map(|file| (file, None)),
            ),
        };
        let (file, target) = opened.map_err(|cause| failed("write", &name, &cause))?;
        let packing = path.and_then(|path| Packing::of_extension(&extension(path)));
        let packer = packing.map(|it| it.packer(file.try_clone()?)).transpose()?;
        Ok(Self {
            name,
            place: Place::File(file),
            packer: packer.map(|packer| Arc::new(Mutex::new(Some(packer)))),
            target,
            rival_bar: None,
        })
    }

    /// Arranges for a result on the terminal to clear the teller's bar, and for the process to end
    /// as soon as a pipe loses its reader, even if it has nothing to write just then.
    pub fn watch(&mut self, Teller { bar, host, .. }: &Teller) {
        // A host's process is not ours to end.
        let (Place::File(file), None) = (&self.place, host) else {
            return;
        };
        self.rival_bar = file.is_terminal().then(|| bar.clone());
        #[cfg(unix)]
        exit_when_unread(file, bar.clone());
    }

    /// A second way to write to the same place, at the same position.
    #[cfg_attr(not(feature = "command"), expect(dead_code))]
    pub(super) fn share(&self) -> io::Result<Self> {
        Ok(Self {
            name: self.name.clone(),
            place: match &self.place {
                Place::File(file) => Place::File(file.try_clone()?),
                Place::Host(host) => Place::Host(host.clone()),
            },
            packer: self.packer.clone(),
            target: None,
            rival_bar: self.rival_bar.clone(),
        })
    }

    /// Puts the finished file in place, and lets whoever may read it run it.
    pub fn commit_program(self) -> io::Result<()> {
        #[cfg(unix)]
        if let Some(target) = self.target.clone() {
            use std::os::unix::fs::PermissionsExt;
            self.commit()?;
            let mode = fs::metadata(&target)?.permissions().mode();
            return fs::set_permissions(
                target,
                fs::Permissions::from_mode(mode | (mode & 0o444) >> 2),
            );
        }
        self.commit()
    }

    /// Puts the finished file in place.
    pub fn commit(mut self) -> io::Result<()> {
        let packer = self.packer.as_ref().and_then(|it| it.lock().ok()?.take());
        let ended = packer.map_or(Ok(()), Packer::end);
        let named = ended.and_then(|()| match (&self.target, &mut self.place) {
            (Some(target), Place::File(file)) => name_file(target, file),
            _ => Ok(()),
        });
        named.map_err(|cause| failed("write", &self.name, &cause))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(bar) = self.rival_bar.take() {
            bar.finish_and_clear();
            bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
        let shared = self.packer.as_ref().map(|it| it.lock());
        let mut packer = shared.map(|it| it.unwrap_or_else(PoisonError::into_inner));
        let written = match (packer.as_deref_mut(), &mut self.place) {
            (Some(Some(packer)), _) => packer.write(bytes),
            (_, Place::File(file)) => file.write(bytes),
            (_, Place::Host(host)) => host.write(bytes).map(|()| bytes.len()),
        };
        written.map_err(|cause| failed("write", &self.name, &cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard output without the line buffering of `Stdout`, which would split every write.
pub(crate) fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}

fn open_path(path: &Path) -> io::Result<(File, Option<PathBuf>)> {
    // Opening without truncating harms nothing, and refuses folders and read-only files.
    let existing = match OpenOptions::new().append(true).open(path) {
        Ok(file) => Some(file),
        Err(cause)
            if matches!(
                cause.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::ExecutableFileBusy
            ) =>
        {
            None
        }
        Err(cause) => return Err(cause),
    };
    let target = follow_links(path)?;
    match existing {
        Some(file) if is_descriptor(&target) || !file.metadata()?.is_file() => Ok((file, None)),
        _ => Ok((tempfile::tempfile_in(folder_of(&target))?, Some(target))),
    }
}

/// The path that a chain of links ends at, which need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() || is_descriptor(&path) {
            break;
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Ok(path)
}

/// Whether the path names a file that is already open, as `/dev/fd/3` does.
fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path).canonicalize().unwrap_or_default();
    folder.starts_with("/proc") || folder == Path::new("/dev/fd")
}

fn folder_of(path: &Path) -> &Path {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Gives a file that has no name the name `target`, in place of any file that has it.
pub fn name_file(target: &Path, unnamed: &mut File) -> io::Result<()> {
    let folder = folder_of(target);
    let named = match link_into(folder, unnamed) {
        Ok(named) => named,
        Err(_) => copy_into(folder, unnamed)?,
    };
    if let Ok(earlier) = fs::metadata(target) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; others keep the group where they belong to it.
            let _ = fchown(named.as_file(), Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(named.as_file(), None, Some(earlier.gid())));
        }
        named.as_file().set_permissions(earlier.permissions())?;
    }
    named.persist(target)?;
    Ok(())
}

#[cfg(target_os = "linux")]
fn link_into(folder: &Path, unnamed: &File) -> io::Result<NamedTempFile> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let descriptor = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(unnamed));
    tempfile::Builder::new().make_in(folder, |path| {
        let file = unnamed.try_clone()?;
        linkat(CWD, &descriptor, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
        Ok(file)
    })
}

#[cfg(not(target_os = "linux"))]
fn link_into(_folder: &Path, _unnamed: &File) -> io::Result<NamedTempFile> {
    Err(io::ErrorKind::Unsupported.into())
}

/// For systems that cannot give a name to an open file.
fn copy_into(folder: &Path, unnamed: &mut File) -> io::Result<NamedTempFile> {
    let mut named = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    unnamed.rewind()?;
    io::copy(unnamed, named.as_file_mut())?;
    // Network file systems report a full disk only now.
    named.as_file().sync_data()?;
    Ok(named)
}

#[cfg(unix)]
fn exit_when_unread(file: &File, bar: ProgressBar) {
    use std::os::unix::fs::FileTypeExt;

    use rustix::event::{PollFd, PollFlags, poll};

    let is_pipe = file
        .metadata()
        .is_ok_and(|about| about.file_type().is_fifo());
    if is_pipe && let Ok(pipe) = file.try_clone() {
        // Without the thread, the next write finds the pipe closed.
        let _ = std::thread::Builder::new().spawn(move || {
            let mut watched = [PollFd::new(&pipe, PollFlags::empty())];
            let closed = PollFlags::ERR | PollFlags::HUP;
            if poll(&mut watched, None).is_ok() && watched[0].revents().intersects(closed) {
                bar.finish_and_clear();
                std::process::exit(0);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unnamed_file_can_be_named_by_copying() {
        let folder = tempfile::tempdir().unwrap();
        let mut unnamed = tempfile::tempfile_in(&folder).unwrap();
        unnamed.write_all(b"result").unwrap();
        let named = copy_into(folder.path(), &mut unnamed).unwrap();
        assert_eq!(fs::read(named.path()).unwrap(), b"result");
    }
}
