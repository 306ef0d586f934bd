//! Character encodings, each turned strictly into UTF-8.

use smol_str::StrExt;

use super::transcode::{self, CodePage, Transcoded};
use crate::scan::names::malformed;
use crate::scan::vector::Level;
use crate::{Error, Result};

const LATIN_1_LABELS: [&str; 13] = [
    "iso8859_1",
    "csisolatin1",
    "iso-8859-1",
    "iso8859-1",
    "iso88591",
    "iso_8859-1",
    "iso_8859-1:1987",
    "iso-ir-100",
    "latin1",
    "latin-1",
    "l1",
    "cp819",
    "ibm819",
];

pub(super) enum Encoding {
    Utf8,
    SingleByte(&'static str, Box<CodePage>),
    Utf16 {
        is_big_endian: bool,
    },
    #[cfg(feature = "encodings")]
    MultiByte(Box<encoding_rs::Decoder>),
}

/// How `<` is found among bytes that have not been decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::scan) enum Opener {
    Byte,
    /// As these two bytes, at an even offset.
    Unit([u8; 2]),
    /// Its byte is part of other characters too.
    Ambiguous,
}

impl Encoding {
    pub fn opener(&self) -> Opener {
        match self {
            Self::Utf16 { is_big_endian } if *is_big_endian => Opener::Unit([0, b'<']),
            Self::Utf16 { .. } => Opener::Unit([b'<', 0]),
            _ if self.extends_ascii() || self.name() != "ISO-2022-JP" => Opener::Byte,
            _ => Opener::Ambiguous,
        }
    }

    pub fn from_label(label: &str) -> Result<Self> {
        Ok(match label.to_ascii_lowercase_smolstr().as_str() {
            "utf-8" | "utf8" => Self::Utf8,
            "us-ascii" | "ascii" | "ansi_x3.4-1968" => Self::single_byte("US-ASCII", |_| None),
            "utf-16" | "utf16" | "utf-16le" | "ucs-2" | "iso-10646-ucs-2" | "unicode"
            | "csunicode" | "unicodefeff" => Self::Utf16 {
                is_big_endian: false,
            },
            "utf-16be" | "unicodefffe" => Self::Utf16 {
                is_big_endian: true,
            },
            label if LATIN_1_LABELS.contains(&label) => {
                Self::single_byte("ISO-8859-1", |byte| Some(byte.into()))
            }
            // Names that Windows, Java and Python write, and the web does not know.
            "cp932" => return Self::legacy("shift_jis"),
            "cp936" | "ms936" => return Self::legacy("gbk"),
            "cp949" | "ms949" => return Self::legacy("euc-kr"),
            "cp950" | "ms950" => return Self::legacy("big5"),
            "macroman" => return Self::legacy("macintosh"),
            "latin9" | "latin-9" | "iso8859_15" => return Self::legacy("iso-8859-15"),
            _ => return Self::legacy(label),
        })
    }

    fn single_byte(name: &'static str, character: impl Fn(u8) -> Option<u16>) -> Self {
        Self::SingleByte(name, Box::new(CodePage::new(character)))
    }

    #[cfg(feature = "encodings")]
    fn legacy(label: &str) -> Result<Self> {
        let found = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        // That one only moves bytes into the private use area.
        match found.filter(|&found| found != encoding_rs::X_USER_DEFINED) {
            Some(encoding) if encoding.is_single_byte() => {
                Ok(Self::single_byte(encoding.name(), |byte| {
                    let (mut decoder, mut unit) =
                        (encoding.new_decoder_without_bom_handling(), [0; 2]);
                    let (_, _, written) =
                        decoder.decode_to_utf16_without_replacement(&[byte], &mut unit, true);
                    (written == 1).then_some(unit[0])
                }))
            }
            Some(encoding) => Ok(Self::MultiByte(Box::new(
                encoding.new_decoder_without_bom_handling(),
            ))),
            None => {
                Err(malformed("unknown encoding; --encoding can name another").with_value(label))
            }
        }
    }

    #[cfg(not(feature = "encodings"))]
    fn legacy(label: &str) -> Result<Self> {
        Err(
            malformed("this encoding is unknown, or needs the Cargo feature `encodings`")
                .with_value(label),
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::SingleByte(name, _) => name,
            Self::Utf16 { .. } => "UTF-16",
            #[cfg(feature = "encodings")]
            Self::MultiByte(decoder) => decoder.encoding().name(),
        }
    }

    /// Whether a byte below 128 is always that ASCII character.
    pub fn extends_ascii(&self) -> bool {
        matches!(self, Self::Utf8 | Self::SingleByte(..))
    }

    /// The bytes of a text, if the encoding extends ASCII and has its characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::SingleByte(_, page) => page.encode(text),
            _ => None,
        }
    }

    /// How many leading bytes are their own UTF-8, without looking at them one by one.
    pub fn unchanged_prefix(&self, bytes: &[u8]) -> usize {
        match self {
            Self::Utf8 => utf8_prefix(bytes).read,
            _ if self.extends_ascii() => bytes
                .chunks(512)
                .take_while(|run| run.is_ascii())
                .map(<[u8]>::len)
                .sum(),
            _ => 0,
        }
    }

    /// The most bytes that [`transcode`](Self::transcode) writes for so many.
    pub fn room_for(&self, length: usize) -> usize {
        match self {
            Self::Utf8 => length,
            _ => transcode::room_for(length),
        }
    }

    /// Writes the whole characters that `bytes` starts with into [room for](Self::room_for)
    /// them. `is_last` says that no more follow.
    pub fn transcode(
        &mut self,
        bytes: &[u8],
        is_last: bool,
        room: &mut [u8],
        level: Option<Level>,
    ) -> Transcoded {
        let mut done = match self {
            Self::Utf8 => {
                let valid = utf8_prefix(bytes);
                room[..valid.read].copy_from_slice(&bytes[..valid.read]);
                valid
            }
            Self::SingleByte(_, page) => page.transcode(bytes, room, level),
            Self::Utf16 { is_big_endian } => {
                transcode::from_utf_16(bytes, *is_big_endian, room, level)
            }
            #[cfg(feature = "encodings")]
            Self::MultiByte(decoder) => {
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, room, is_last);
                Transcoded {
                    read,
                    written,
                    is_bad: matches!(result, encoding_rs::DecoderResult::Malformed(..)),
                }
            }
        };
        done.is_bad |= is_last && done.read < bytes.len();
        done
    }

    /// How many of the bytes that [`transcode`](Self::transcode) stopped at are one fault.
    pub fn bad_length(&self, rest: &[u8]) -> usize {
        match self {
            Self::Utf8 => (rest.utf8_chunks().next()).map_or(0, |chunk| chunk.invalid().len()),
            Self::SingleByte(..) => 1,
            Self::Utf16 { .. } => rest.len().min(2),
            // It has read past them.
            #[cfg(feature = "encodings")]
            Self::MultiByte(_) => 0,
        }
    }

    /// The error for those bytes. The encoding `is_right` if the text around them is good in it.
    #[cold]
    pub fn bad_bytes(&self, rest: &[u8], is_right: bool) -> Error {
        let name = self.name();
        let fault = match (self, rest) {
            (Self::Utf8 | Self::SingleByte(..), [byte, ..]) => {
                format!("byte 0x{byte:02X} begins no whole {name} character")
            }
            _ => format!("these bytes are no whole {name} character"),
        };
        let advice = match is_right {
            true => "the text around it is good, and --repair bytes reads it as U+FFFD",
            false => {
                "if the input is in another encoding, name it with --encoding; \
                 if it is damaged, use --repair bytes"
            }
        };
        malformed(format!("{fault}; {advice}"))
    }
}

fn utf8_prefix(bytes: &[u8]) -> Transcoded {
    let (read, is_bad) = match simdutf8::compat::from_utf8(bytes) {
        Ok(_) => (bytes.len(), false),
        Err(error) => (error.valid_up_to(), error.error_len().is_some()),
    };
    Transcoded {
        read,
        written: read,
        is_bad,
    }
}
