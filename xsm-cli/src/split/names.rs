//! The name of the file for a key. A key is only ever a name, never a path.

/// Bytes in a name, before any number and the extension.
const LONGEST: usize = 200;
/// Names that Windows gives to devices, whatever follows a dot.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// Keeps letters, digits and a few marks, and writes any other byte as `%` and its number.
pub fn stem_of(key: &str) -> String {
    let first_word = key.split('.').next().unwrap_or(key).to_ascii_lowercase();
    let is_device = DEVICES.contains(&first_word.trim_end_matches(|it: char| it.is_ascii_digit()));
    let mut stem = String::new();
    for (at, character) in key.char_indices() {
        let is_plain = match character {
            // At the start these would hide the file, or pass for an option.
            '.' | '-' | ' ' => at > 0,
            '_' | '+' | ',' | '@' | '=' | '(' | ')' => true,
            _ => character.is_alphanumeric() && !(is_device && at == 0),
        };
        if stem.len() >= LONGEST {
            break;
        } else if is_plain {
            stem.push(character);
        } else {
            let bytes = key[at..at + character.len_utf8()].bytes();
            stem.extend(bytes.map(|byte| format!("%{byte:02X}")));
        }
    }
    if stem.is_empty() {
        "%".to_owned()
    } else {
        stem
    }
}
