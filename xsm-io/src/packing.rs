//! The ways in which one stream of bytes is packed, and their packers.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use lzma_rust2::{XzOptions, XzWriter};

/// Past this preset, xz packs XML at a few megabytes a second.
const XZ_PRESET: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Packing {
    /// Each signature has a byte or a run that no XML starts with.
    pub fn of_start(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A block follows, or the end of an empty stream.
            [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, b'A' | b'r', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            // pzstd starts with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ => return None,
        })
    }

    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "gz" => Self::Gzip,
            "bz2" => Self::Bzip2,
            "xz" => Self::Xz,
            "zst" => Self::Zstd,
            _ => return None,
        })
    }

    /// Writes one stream with a checksum, since some readers stop after the first of several.
    pub fn packer(self, file: File) -> io::Result<Box<dyn Packer>> {
        let file = BufWriter::new(file);
        Ok(match self {
            Self::Gzip => Box::new(flate2::write::GzEncoder::new(file, Default::default())),
            Self::Bzip2 => Box::new(bzip2::write::BzEncoder::new(
                file,
                bzip2::Compression::best(),
            )),
            Self::Xz => Box::new(XzWriter::new(file, XzOptions::with_preset(XZ_PRESET))?),
            Self::Zstd => {
                let mut packer = zstd::Encoder::new(file, 0)?;
                packer.include_checksum(true)?;
                Box::new(packer)
            }
        })
    }
}

pub(crate) trait Packer: Write + Send {
    /// Writes the end of the stream.
    fn end(self: Box<Self>) -> io::Result<()>;
}

macro_rules! packers {
    ($($packer:ty),*) => {$(
        impl Packer for $packer {
            fn end(self: Box<Self>) -> io::Result<()> {
                self.finish()?.flush()
            }
        }
    )*};
}

packers!(
    flate2::write::GzEncoder<BufWriter<File>>,
    bzip2::write::BzEncoder<BufWriter<File>>,
    XzWriter<BufWriter<File>>,
    zstd::Encoder<'static, BufWriter<File>>
);
