//! Digests are stored, so a change here needs a new version of the store.

use std::hash::Hasher;

use siphasher::sip128::{Hasher128, SipHasher13};

/// The same on every platform.
pub fn digest<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> [i64; 2] {
    let mut hasher = SipHasher13::new();
    for part in parts {
        hasher.write(&(part.as_ref().len() as u64).to_le_bytes());
        hasher.write(part.as_ref());
    }
    let (high, low) = hasher.finish128().as_u64();
    [high.cast_signed(), low.cast_signed()]
}
