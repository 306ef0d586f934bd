//! Character encodings, each turned strictly into UTF-8.

use crate::scan::names::malformed;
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
    Ascii,
    Latin1,
    Utf16 {
        is_big_endian: bool,
    },
    #[cfg(feature = "encodings")]
    Legacy(Box<encoding_rs::Decoder>),
}

/// How far transcoding got.
pub(super) struct Transcoded {
    pub read: usize,
    /// Whether it stopped at bytes that are no character.
    pub is_bad: bool,
}

impl Encoding {
    pub fn from_label(label: &str) -> Result<Self> {
        Ok(match label.to_ascii_lowercase().as_str() {
            "utf-8" | "utf8" => Self::Utf8,
            "us-ascii" | "ascii" | "ansi_x3.4-1968" => Self::Ascii,
            "utf-16" | "utf16" | "utf-16le" | "ucs-2" | "iso-10646-ucs-2" | "unicode"
            | "csunicode" | "unicodefeff" => Self::Utf16 {
                is_big_endian: false,
            },
            "utf-16be" | "unicodefffe" => Self::Utf16 {
                is_big_endian: true,
            },
            label if LATIN_1_LABELS.contains(&label) => Self::Latin1,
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

    #[cfg(feature = "encodings")]
    fn legacy(label: &str) -> Result<Self> {
        let found = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        // That one only moves bytes into the private use area.
        match found.filter(|&found| found != encoding_rs::X_USER_DEFINED) {
            Some(encoding) => Ok(Self::Legacy(Box::new(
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
            Self::Ascii => "US-ASCII",
            Self::Latin1 => "ISO-8859-1",
            Self::Utf16 { .. } => "UTF-16",
            #[cfg(feature = "encodings")]
            Self::Legacy(decoder) => decoder.encoding().name(),
        }
    }

    /// Whether a byte below 128 is always that ASCII character.
    pub fn extends_ascii(&self) -> bool {
        match self {
            Self::Utf8 | Self::Ascii | Self::Latin1 => true,
            Self::Utf16 { .. } => false,
            #[cfg(feature = "encodings")]
            Self::Legacy(decoder) => decoder.encoding().is_single_byte(),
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

    /// Appends the whole characters that `bytes` starts with. `is_last` says that no more follow.
    pub fn transcode(&mut self, bytes: &[u8], is_last: bool, text: &mut Vec<u8>) -> Transcoded {
        let mut done = match self {
            Self::Utf8 => {
                let valid = utf8_prefix(bytes);
                text.extend_from_slice(&bytes[..valid.read]);
                valid
            }
            Self::Ascii => {
                let read = bytes.iter().take_while(|byte| byte.is_ascii()).count();
                text.extend_from_slice(&bytes[..read]);
                Transcoded {
                    read,
                    is_bad: read < bytes.len(),
                }
            }
            Self::Latin1 => from_latin_1(bytes, text),
            Self::Utf16 { is_big_endian } => from_utf_16(bytes, *is_big_endian, text),
            #[cfg(feature = "encodings")]
            Self::Legacy(decoder) => {
                let from = text.len();
                let most = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
                text.resize(from + most.unwrap_or_default(), 0);
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, &mut text[from..], is_last);
                text.truncate(from + written);
                Transcoded {
                    read,
                    is_bad: matches!(result, encoding_rs::DecoderResult::Malformed(..)),
                }
            }
        };
        done.is_bad |= is_last && done.read < bytes.len();
        done
    }

    /// The error for bytes that [`transcode`](Self::transcode) stopped at.
    #[cold]
    pub fn bad_bytes(&self, rest: &[u8]) -> Error {
        let name = self.name();
        let fault = match (self, rest) {
            (Self::Utf8 | Self::Ascii, [byte, ..]) => {
                format!("byte 0x{byte:02X} begins no whole {name} character")
            }
            _ => format!("these bytes are no whole {name} character"),
        };
        malformed(format!(
            "{fault}; if the input is in another encoding, name it with --encoding"
        ))
    }
}

fn utf8_prefix(bytes: &[u8]) -> Transcoded {
    match simdutf8::compat::from_utf8(bytes) {
        Ok(_) => Transcoded {
            read: bytes.len(),
            is_bad: false,
        },
        Err(error) => Transcoded {
            read: error.valid_up_to(),
            is_bad: error.error_len().is_some(),
        },
    }
}

fn push_character(character: char, text: &mut Vec<u8>) {
    if character.is_ascii() {
        text.push(character as u8);
    } else {
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

fn from_latin_1(bytes: &[u8], text: &mut Vec<u8>) -> Transcoded {
    let (runs, rest) = bytes.as_chunks::<16>();
    for run in runs {
        if run.is_ascii() {
            text.extend_from_slice(run);
        } else {
            run.iter()
                .for_each(|&byte| push_character(byte.into(), text));
        }
    }
    rest.iter()
        .for_each(|&byte| push_character(byte.into(), text));
    Transcoded {
        read: bytes.len(),
        is_bad: false,
    }
}

fn from_utf_16(bytes: &[u8], is_big_endian: bool, text: &mut Vec<u8>) -> Transcoded {
    let unit = |pair: [u8; 2]| {
        if is_big_endian {
            u16::from_be_bytes(pair)
        } else {
            u16::from_le_bytes(pair)
        }
    };
    let (mut rest, _) = bytes.as_chunks::<2>();
    let whole = 2 * rest.len();
    let is_bad = loop {
        while let Some((run, after)) = rest.split_first_chunk::<16>()
            && run.iter().fold(0, |all, &pair| all | unit(pair)) < 0x80
        {
            text.extend_from_slice(&run.map(|pair| unit(pair) as u8));
            rest = after;
        }
        match char::decode_utf16(rest.iter().map(|&pair| unit(pair))).next() {
            Some(Ok(character)) => {
                push_character(character, text);
                rest = &rest[character.len_utf16()..];
            }
            // A high surrogate at the very end may yet get its other half.
            Some(Err(error)) => break rest.len() > 1 || error.unpaired_surrogate() >= 0xDC00,
            None => break false,
        }
    };
    Transcoded {
        read: whole - 2 * rest.len(),
        is_bad,
    }
}
