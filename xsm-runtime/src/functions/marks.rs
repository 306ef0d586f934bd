//! The marks between which a document, a string or a map is written as it grows.

use crate::Result;
use crate::ports::Mark;
use crate::value::{Item, Sequence};

macro_rules! plain_marks {
    ($($name:ident => $mark:ident),*) => {$(
        #[doc = concat!("The mark `", stringify!($mark), "`.")]
        pub fn $name() -> Result<Sequence> {
            Ok(Item::opaque(Mark::$mark).into())
        }
    )*};
}

plain_marks!(
    start_document => StartDocument, end_document => EndDocument,
    start_string => StartString, start_list => StartList, end_string => EndString,
    start_map => StartMap, end_map => EndMap
);

/// A piece of a string.
pub fn piece(separator: &str, text: &str) -> Result<Sequence> {
    Ok(Item::opaque(Mark::Piece(separator.into(), text.into())).into())
}

/// The key of the array or map that follows.
pub fn key(key: &str) -> Result<Sequence> {
    Ok(Item::opaque(Mark::Entry(key.into(), None)).into())
}

/// A whole entry of a map.
pub fn entry(key: &str, value: &Sequence) -> Result<Sequence> {
    Ok(Item::opaque(Mark::Entry(key.into(), Some(value.clone()))).into())
}
