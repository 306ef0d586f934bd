//! Strings.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use smol_str::{SmolStr, SmolStrBuilder};

use super::budget::{self, ALLOCATION};
use crate::{Error, ErrorKind, Result};

/// The most bytes that a `SmolStr` has in place.
const INLINE: usize = 23;

/// A query reaches this length only by doubling a string over and over.
const LONGEST_BUILT: usize = 1 << 31;

/// No other text lies within it.
static NIL_HOME: [u8; 2] = [0; 2];

/// The value of an element with `xsi:nil`. To a query it is any empty text. A typed row knows it by
/// its address, so no value needs room for a flag.
#[must_use]
pub fn nil() -> &'static str {
    str::from_utf8(&NIL_HOME[1..1]).unwrap_or_default()
}

/// Whether this text is [`nil`].
#[inline]
#[must_use]
pub fn is_nil(text: &str) -> bool {
    text.is_empty() && std::ptr::eq(text.as_ptr(), &NIL_HOME[1])
}

/// The text of a string, which is never nil, though it may have been cut from a value that is.
#[inline]
#[must_use]
pub fn not_nil(text: &str) -> &str {
    if text.is_empty() { "" } else { text }
}

/// Whether this value of `xsi:nil` is true.
#[must_use]
pub fn says_nil(attribute: &str) -> bool {
    matches!(attribute.trim_ascii(), "true" | "1")
}

/// An immutable string. Cloning takes constant time, and a short one is not allocated.
#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    /// Short or static.
    Free(SmolStr),
    Charged(Charged),
}

#[derive(Clone)]
struct Charged(Arc<str>);

impl Drop for Charged {
    #[inline]
    fn drop(&mut self) {
        if Arc::strong_count(&self.0) == 1 {
            budget::refund(ALLOCATION + self.0.len());
        }
    }
}

impl Text {
    /// A copy of `text`.
    #[inline]
    pub fn new(text: impl AsRef<str>) -> Self {
        match text.as_ref() {
            empty if is_nil(empty) => Self::new_static(nil()),
            short if short.len() <= INLINE => Self(Storage::Free(SmolStr::new_inline(short))),
            long => Self::charged(long.into()),
        }
    }

    /// A literal, which is not copied.
    #[inline]
    #[must_use]
    pub const fn new_static(text: &'static str) -> Self {
        Self(Storage::Free(SmolStr::new_static(text)))
    }

    /// `text` must have no other owner.
    fn charged(text: Arc<str>) -> Self {
        budget::charge(ALLOCATION + text.len());
        Self(Storage::Charged(Charged(text)))
    }

    /// The characters.
    #[inline]
    #[must_use]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Free(text) => text,
            Storage::Charged(text) => &text.0,
        }
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self::new_static("")
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    #[inline]
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    #[inline]
    fn borrow(&self) -> &str {
        self
    }
}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Text {
    #[inline]
    fn eq(&self, other: &T) -> bool {
        let (own, other) = (self.as_str(), other.as_ref());
        // An empty string points nowhere, and a vector `memcmp` of that takes as long as a page fault.
        own.len() == other.len() && (own.is_empty() || own == other)
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

macro_rules! copied_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Text {
            #[inline]
            fn from(text: $source) -> Self {
                Self::new(text)
            }
        }
    )*};
}

copied_from!(&str, &String, String, Cow<'_, str>);

/// For a string that has just been made, and has no other owner.
impl From<SmolStr> for Text {
    #[inline]
    fn from(text: SmolStr) -> Self {
        match text.is_heap_allocated() {
            true => Self::charged(text.into()),
            false => Self(Storage::Free(text)),
        }
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().into()
    }
}

impl FromIterator<char> for Text {
    fn from_iter<I: IntoIterator<Item = char>>(characters: I) -> Self {
        SmolStr::from_iter(characters).into()
    }
}

/// Builds a string that may be many times as long as its parts.
#[derive(Default)]
pub(crate) struct TextBuilder {
    text: SmolStrBuilder,
    len: usize,
}

impl TextBuilder {
    #[inline]
    pub fn push_str(&mut self, text: &str) -> Result<()> {
        self.len += text.len();
        if self.len > LONGEST_BUILT {
            let message = "a joined string passes the limit of 2 GiB";
            return Err(Error::new(ErrorKind::Limit, message).with_code("XPDY0130"));
        }
        // Finishing makes a copy.
        budget::check(self.len.saturating_mul(2))?;
        self.text.push_str(text);
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Text {
        self.text.finish().into()
    }
}

/// A string that is borrowed where it can be. Unlike a `Cow`, it does not allocate a short one.
#[derive(Clone)]
pub enum Str<'a> {
    /// From a register, a row or another string.
    Borrowed(&'a str),
    /// Made for the purpose.
    Owned(Text),
}

impl Deref for Str<'_> {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Owned(text) => text,
        }
    }
}

impl<'a> From<&'a str> for Str<'a> {
    #[inline(always)]
    fn from(text: &'a str) -> Self {
        Self::Borrowed(text)
    }
}

impl From<Str<'_>> for Text {
    #[inline]
    fn from(text: Str<'_>) -> Self {
        match text {
            Str::Borrowed(text) => Self::new(text),
            Str::Owned(text) => text,
        }
    }
}

impl fmt::Debug for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
