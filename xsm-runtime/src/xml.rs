//! The character classes of XML 1.0 (fifth edition), and the namespaces that are reserved.

use std::sync::atomic::{AtomicBool, Ordering};

/// Whether any input has had a control character that only XML 1.1 allows. Values pass between
/// threads and documents, so it is not kept for each run. It only spares writers a search.
static HAS_MET_CONTROLS: AtomicBool = AtomicBool::new(false);

pub(crate) fn note_control() {
    HAS_MET_CONTROLS.store(true, Ordering::Relaxed);
}

/// Where a text first has a control character that XML 1.0 cannot hold.
#[inline]
#[must_use]
pub fn find_control(text: &[u8]) -> Option<usize> {
    HAS_MET_CONTROLS.load(Ordering::Relaxed).then_some(())?;
    (text.iter()).position(|&byte| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r'))
}

/// The error for writing such a character as XML.
#[cold]
#[must_use]
pub fn unwritable_control(byte: u8) -> crate::Error {
    let message = format!(
        "the control character U+{byte:04X}, from XML 1.1, cannot be written as XML 1.0; \
         write it as JSON or text, or remove it with replace(., '\\p{{Cc}}', ' ')"
    );
    crate::Error::dynamic("SERE0006", message)
}

/// What the prefix `xml` is always bound to.
pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// What no prefix may be bound to.
pub const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";

/// The namespace of XML Schema's tags and built-in types.
pub const XSD_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema";

/// The namespace of `xsi:type`, `xsi:nil` and `xsi:schemaLocation`.
pub const XSI_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// Production 2, `Char`.
#[inline]
#[must_use]
pub const fn is_xml_character(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Production 4, `NameStartChar`.
#[inline]
#[must_use]
pub const fn starts_name(character: char) -> bool {
    matches!(character,
        'a'..='z' | 'A'..='Z' | '_' | ':' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}'
        | '\u{F8}'..='\u{2FF}' | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}'
        | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}'
        | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

/// Production 4a, `NameChar`.
#[inline]
#[must_use]
pub const fn continues_name(character: char) -> bool {
    starts_name(character)
        || matches!(character,
            '-' | '.' | '0'..='9' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

/// The target of the instruction in which a writer hands unescaped text to its layout. XML reserves
/// it, so neither an input nor a constructor can make one.
pub(crate) const RAW_TARGET: &str = "XML";

/// How that instruction starts.
pub(crate) const RAW_TEXT: &str = "<?XML ";
