//! Opens the inputs that a command line names, unpacking them by extension.

mod archive;
mod plain;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use xsm_runtime::Result;
use xsm_runtime::drive::{Driver, Machine};
use zip::CompressionMethod;

pub use self::plain::PlainFile;
use crate::failed;
use crate::progress::progress_bar;

/// Bytes of packed input read at a time.
const PACKED_BUFFER: usize = 64 << 10;

const METHODS: [CompressionMethod; 3] = [
    CompressionMethod::STORE,
    CompressionMethod::DEFLATE,
    CompressionMethod::DEFLATE64,
];

const STDIN: &str = "<stdin>";

/// One stream of XML: a file, standard input, or a member of an archive.
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// The file it comes from, if any.
    pub path: Option<&'a Path>,
    /// Whether a read may have to wait for another program.
    pub may_block: bool,
    /// Its unpacked bytes.
    pub reader: &'a mut (dyn Read + Send),
    /// Whether reading is work enough for a thread.
    pub is_packed: bool,
    /// The same bytes, if they can be read in any order.
    pub plain: Option<PlainFile<'a>>,
}

impl Input<'_> {
    /// Has a driver read all of it, with as many threads as suit it.
    pub fn read_into(
        self,
        driver: &mut Driver,
        machine: &mut dyn Machine,
        out: &mut dyn Write,
    ) -> Result<()> {
        driver.batches_output = !self.may_block;
        let may_read_ahead = self.is_worth_a_thread();
        match &self.plain {
            Some(file) => driver.read_source(machine, file, self.reader, out),
            None => driver.read_stream(machine, self.reader, may_read_ahead, out),
        }
    }

    /// Whether reading it ahead on another thread saves time, and cannot keep that thread waiting.
    #[must_use]
    pub fn is_worth_a_thread(&self) -> bool {
        self.is_packed && !self.may_block
    }
}

/// What is done with each input.
pub type Visit<'a> = dyn FnMut(Input<'_>) -> Result<()> + 'a;

/// Opens each input in turn, with a progress bar. No path at all, or `-`, is standard input.
pub fn visit_paths(paths: &[PathBuf], is_quiet: bool, visit: &mut Visit) -> Result<()> {
    let bar = progress_bar(paths, is_quiet);
    let outcome = visit_all(paths, &bar, visit);
    bar.finish_and_clear();
    outcome
}

pub(crate) fn visit_all(paths: &[PathBuf], bar: &ProgressBar, visit: &mut Visit) -> Result<()> {
    let standard_input = [PathBuf::from("-")];
    for path in if paths.is_empty() {
        &standard_input
    } else {
        paths
    } {
        if path == Path::new("-") {
            let file = standard_input_file().map_err(|cause| failed("read", STDIN, &cause))?;
            let plain = PlainFile::new(STDIN, &file, bar);
            visit_stream(STDIN, None, plain, &mut bar.wrap_read(&file), visit)?;
            continue;
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| failed("open", &name, &cause))?;
        if extension(&name) == "zip" {
            visit_members(&name, path, file, bar, visit)?;
        } else {
            let plain = PlainFile::new(&name, &file, bar);
            visit_stream(&name, Some(path), plain, &mut bar.wrap_read(&file), visit)?;
        }
    }
    Ok(())
}

/// Standard input as a file, which it often is.
fn standard_input_file() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

fn visit_members(
    name: &str,
    path: &Path,
    file: File,
    bar: &ProgressBar,
    visit: &mut Visit,
) -> Result<()> {
    let mut archive = archive::open(BufReader::with_capacity(PACKED_BUFFER, file))
        .map_err(|cause| failed("unpack", name, &cause))?;
    let mut visited_any = false;
    for index in 0..archive.len() {
        let mut member = archive
            .by_index(index)
            .map_err(|cause| failed("unpack", name, &io::Error::other(cause)))?;
        let inner = String::from_utf8_lossy(member.name_raw()).into_owned();
        let is_finder_litter = inner.starts_with("__MACOSX/") || inner.ends_with(".DS_Store");
        if member.is_file() && !is_finder_litter {
            let name = format!("{name}/{inner}");
            if !METHODS.contains(&member.compression()) {
                let cause = "its method of compression is not Deflate; extract it first";
                return Err(failed("unpack", &name, &io::Error::other(cause)).into());
            }
            visit_stream(&name, Some(path), None, &mut member, visit)?;
            visited_any = true;
        }
        bar.inc(member.compressed_size());
    }
    if !visited_any {
        return Err(failed("read", name, &io::Error::other("the archive holds no file")).into());
    }
    Ok(())
}

fn visit_stream(
    name: &str,
    path: Option<&Path>,
    plain: Option<PlainFile<'_>>,
    bytes: &mut (dyn Read + Send),
    visit: &mut Visit,
) -> Result<()> {
    let buffered = |bytes| BufReader::with_capacity(PACKED_BUFFER, bytes);
    let (action, inner): (_, Box<dyn Read + Send>) = match extension(name).as_str() {
        "gz" => (
            "unpack",
            Box::new(flate2::bufread::MultiGzDecoder::new(buffered(bytes))),
        ),
        "bz2" => (
            "unpack",
            Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(bytes))),
        ),
        "xz" => (
            "unpack",
            Box::new(lzma_rust2::XzReader::new(buffered(bytes), true)),
        ),
        "zst" => {
            let mut decoder = zstd::Decoder::with_buffer(buffered(bytes))?;
            // Large dumps are made with `zstd --long`, whose window the default refuses.
            decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
            ("unpack", Box::new(decoder))
        }
        _ => ("read", Box::new(bytes)),
    };
    let reader = &mut Named {
        name,
        action,
        inner,
        is_at_start: true,
    };
    visit(Input {
        name,
        path,
        may_block: !path.is_some_and(Path::is_file),
        reader,
        is_packed: action == "unpack" || plain.is_none() && path.is_some_and(Path::is_file),
        plain: plain.filter(|_| action == "read"),
    })
    .map_err(|error| error.with_input_name(name))
}

/// Whether a file of this name is unpacked when it is read.
#[must_use]
pub fn is_packed(name: &Path) -> bool {
    matches!(&*extension(name), "gz" | "bz2" | "xz" | "zst" | "zip")
}

/// A name's extension, in lower case.
pub fn extension(name: impl AsRef<Path>) -> String {
    let extension = name.as_ref().extension().and_then(OsStr::to_str);
    extension.unwrap_or_default().to_ascii_lowercase()
}

/// Puts the input's name in errors, and explains bytes that are still packed.
struct Named<'a> {
    name: &'a str,
    action: &'static str,
    inner: Box<dyn Read + Send + 'a>,
    is_at_start: bool,
}

impl Read for Named<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer).map_err(|cause| {
            let cause = match cause.kind() {
                _ if cause.raw_os_error().is_some() => cause,
                // To an unpacker, whatever follows a stream is the start of the next.
                io::ErrorKind::UnexpectedEof => io::Error::new(
                    cause.kind(),
                    "unexpected end of file: it is truncated, or has stray bytes at its end",
                ),
                kind if self.action == "unpack" => io::Error::new(
                    kind,
                    format!(
                        "{cause}: it is damaged, has other data after its end, \
                         or is not what its extension says"
                    ),
                ),
                _ => cause,
            };
            failed(self.action, self.name, &cause)
        })?;
        if std::mem::take(&mut self.is_at_start)
            && let Some(advice) = advice_on_packed(&buffer[..length])
        {
            let cause = io::Error::new(io::ErrorKind::InvalidData, advice);
            return Err(failed("read", self.name, &cause));
        }
        Ok(length)
    }
}

/// Recognizes packed data. Each signature has a byte or a run that no XML starts with.
fn advice_on_packed(start: &[u8]) -> Option<String> {
    let (format, extension, unpacker) = match start {
        [0x1f, 0x8b, ..] => ("gzip", "gz", "gzip -dc"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
            ("bzip2", "bz2", "bzip2 -dc")
        }
        // pzstd starts with a frame that is to be skipped.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            ("zstd", "zst", "zstd -dc")
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", "xz", "xz -dc"),
        [b'P', b'K', 3, 4, ..] => ("zip", "zip", "unzip -p"),
        _ if start.get(256..262) == Some(b"\0ustar") => {
            return Some("it is a tar archive, not XML; extract its files first".to_owned());
        }
        _ => return None,
    };
    Some(format!(
        "it is compressed with {format}; give it a name that ends in .{extension}, \
         or unpack it first with `{unpacker}`"
    ))
}
