//! Numbers of variable length, and *frames*: bytes after their length.

/// Appends to packed bytes.
pub(crate) trait Put {
    /// Seven bits to a byte, the lowest first.
    fn put_number(&mut self, number: u64);

    #[inline(always)]
    fn put_signed(&mut self, number: i64) {
        self.put_number(((number << 1) ^ (number >> 63)) as u64);
    }

    fn put_frame(&mut self, bytes: &[u8]);

    /// Starts a frame whose length is not yet known, and gives what [`Self::end_frame`] needs.
    fn start_frame(&mut self) -> usize;

    fn end_frame(&mut self, start: usize);
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn put_number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    #[inline(always)]
    fn put_frame(&mut self, bytes: &[u8]) {
        self.put_number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn start_frame(&mut self) -> usize {
        self.push(0);
        self.len()
    }

    #[inline(always)]
    fn end_frame(&mut self, start: usize) {
        match self.len() - start {
            length @ ..0x80 => self[start - 1] = length as u8,
            _ => end_long_frame(self, start),
        }
    }
}

fn end_long_frame(bytes: &mut Vec<u8>, start: usize) {
    let end = bytes.len();
    bytes.put_number((end - start) as u64);
    let mut length = [0; 10];
    let width = bytes.len() - end;
    length[..width].copy_from_slice(&bytes[end..]);
    bytes.copy_within(start..end, start - 1 + width);
    bytes[start - 1..][..width].copy_from_slice(&length[..width]);
    bytes.pop();
}

/// Reads what [`Put`] wrote. Past the end it gives zeros and empty slices.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte & 0x7F).wrapping_shl(shift);
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    #[inline(always)]
    pub fn length(&mut self) -> usize {
        self.number() as usize
    }

    #[inline(always)]
    pub fn signed(&mut self) -> i64 {
        let number = self.number();
        (number >> 1) as i64 ^ -((number & 1) as i64)
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).unwrap_or_default()
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().unwrap_or([0; N])
    }

    #[inline(always)]
    pub fn frame(&mut self) -> &'a [u8] {
        let length = self.length();
        self.take(length)
    }

    #[inline(always)]
    pub fn text(&mut self) -> &'a str {
        as_text(self.frame())
    }
}

/// The string whose bytes were packed.
#[inline(always)]
pub(crate) fn as_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}
