//! Documents in memory.

use std::borrow::Cow;

/// A document in memory, for `transform` and `rows_in`: text or bytes, owned or borrowed.
///
/// Bytes are decoded as their XML declaration says. Text is already decoded, so the encoding that
/// it declares is ignored.
///
/// ```
/// xsm::xsm!(struct Name = "string(/name)");
///
/// let text = "<?xml version='1.0' encoding='ISO-8859-1'?><name>é</name>";
/// let bytes = b"<?xml version='1.0' encoding='ISO-8859-1'?><name>\xE9</name>";
/// assert_eq!(Name::new().transform(text)?, "é\n");
/// assert_eq!(Name::new().transform(bytes)?, "é\n");
/// # Ok::<(), xsm::Error>(())
/// ```
pub trait Input {
    #[doc(hidden)]
    fn content(&self) -> Content<'_>;
}

/// What an [`Input`] holds. Other crates cannot name it, which seals the trait.
#[derive(Debug)]
pub enum Content<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// The bytes of an [`Input`].
pub struct Bytes<Xml>(pub Xml);

impl<Xml: Input> AsRef<[u8]> for Bytes<Xml> {
    fn as_ref(&self) -> &[u8] {
        match self.0.content() {
            Content::Text(text) => text.as_bytes(),
            Content::Bytes(bytes) => bytes,
        }
    }
}

macro_rules! inputs {
    ($($holder:ty => $content:ident),*) => {$(
        impl Input for $holder {
            fn content(&self) -> Content<'_> {
                Content::$content(self)
            }
        }
    )*};
}

inputs! {
    str => Text, String => Text, Cow<'_, str> => Text,
    [u8] => Bytes, Vec<u8> => Bytes, Cow<'_, [u8]> => Bytes
}

impl<const LENGTH: usize> Input for [u8; LENGTH] {
    fn content(&self) -> Content<'_> {
        Content::Bytes(self)
    }
}

impl<T: Input + ?Sized> Input for &T {
    fn content(&self) -> Content<'_> {
        T::content(self)
    }
}
