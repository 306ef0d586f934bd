//! The URI of a file.

use std::path::Path;

/// The URI of an absolute path.
#[must_use]
pub fn file_uri(path: &Path) -> String {
    let mut uri = String::from("file://");
    let path = path.as_os_str().as_encoded_bytes();
    if cfg!(windows) {
        extend_uri(&mut uri, &from_windows(path));
    } else {
        extend_uri(&mut uri, path);
    }
    uri
}

/// What follows `file://` for a path of Windows. A share starts with its host.
fn from_windows(path: &[u8]) -> Vec<u8> {
    let (start, rest): (&[u8], _) = match path.strip_prefix(br"\\?\") {
        Some(rest) => rest
            .strip_prefix(br"UNC\")
            .map_or((b"/", rest), |share| (b"", share)),
        None => path
            .strip_prefix(br"\\")
            .map_or((b"/", path), |share| (b"", share)),
    };
    let slashed = |&byte| if byte == b'\\' { b'/' } else { byte };
    start.iter().chain(rest).map(slashed).collect()
}

/// The decoded path of a `file:` URI as this system spells it.
pub(crate) fn native_path(path: &str) -> &str {
    if cfg!(windows) {
        from_drive(path)
    } else {
        path
    }
}

fn from_drive(path: &str) -> &str {
    match path.as_bytes() {
        [b'/', letter, b':', ..] if letter.is_ascii_alphabetic() => &path[1..],
        _ => path,
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_windows_become_uris_and_come_back() {
        for (path, in_uri) in [
            (r"C:\a b\c.xml", "/C:/a b/c.xml"),
            (r"\\?\C:\c.xml", "/C:/c.xml"),
            (r"\\host\share\c.xml", "host/share/c.xml"),
            (r"\\?\UNC\host\share\c.xml", "host/share/c.xml"),
        ] {
            assert_eq!(from_windows(path.as_bytes()), in_uri.as_bytes());
        }
        assert_eq!(from_drive("/C:/c.xml"), "C:/c.xml");
        assert_eq!(from_drive("/ab:/c.xml"), "/ab:/c.xml");
    }
}
