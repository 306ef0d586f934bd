//! The characters that XML 1.1 treats differently from XML 1.0.

/// Stands for a character that may only be written as a reference. No version allows it as itself.
const ILLEGAL: u8 = 1;

/// Rewrites the UTF-8 from `start` on, so that cleaning it by the rules of XML 1.0 follows those of
/// 1.1, and gives its new end. `restricted` gets the place and code of each character made illegal.
pub(super) fn as_1_0(text: &mut [u8], start: usize, restricted: &mut Vec<(usize, u8)>) -> usize {
    let (mut read, mut write) = (start, start);
    loop {
        let found = memchr::memchr3(0x7F, 0xC2, 0xE2, &text[read..]);
        let plain = found.unwrap_or(text.len() - read);
        if write < read {
            text.copy_within(read..read + plain, write);
        }
        (read, write) = (read + plain, write + plain);
        let (length, replacement): (_, &[u8]) = match text[read..] {
            [] => return write,
            // After a CR it is part of the same line end, as a line feed is.
            [0xC2, 0x85, ..] => (2, b"\n"),
            // This one joins neither neighbour.
            [0xE2, 0x80, 0xA8, ..] => (3, b"\r\n"),
            [code @ 0x7F, ..] | [0xC2, code @ ..=0x9F, ..] => {
                restricted.push((write, code));
                (char::from(code).len_utf8(), &[ILLEGAL])
            }
            [0xC2, ..] => (1, &[0xC2]),
            _ => (1, &[0xE2]),
        };
        text[write..][..replacement.len()].copy_from_slice(replacement);
        (read, write) = (read + length, write + replacement.len());
    }
}
