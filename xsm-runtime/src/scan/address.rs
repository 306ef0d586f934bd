//! The URI of a file.

use std::path::Path;

/// The URI of an absolute path.
#[must_use]
pub fn file_uri(path: &Path) -> String {
    let mut uri = String::from("file://");
    extend_uri(&mut uri, path.as_os_str().as_encoded_bytes());
    uri
}

/// Appends part of a path.
pub fn extend_uri(uri: &mut String, path: &[u8]) {
    for &byte in path {
        if byte.is_ascii_alphanumeric() || b"/-._~:".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri.push_str(&format!("%{byte:02X}"));
        }
    }
}
