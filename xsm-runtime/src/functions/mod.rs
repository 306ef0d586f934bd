//! The functions and operators that queries call.

pub mod accessors;
pub mod aggregates;
pub mod arithmetic;
pub mod arrays;
pub mod casts;
pub mod collations;
pub mod comparisons;
pub mod constructors;
pub mod context;
pub mod dates;
pub mod deep_equal;
mod digits;
pub mod documents;
pub mod errors;
pub mod files;
#[cfg(any(feature = "dates", feature = "checks"))]
#[cfg_attr(not(feature = "dates"), path = "format_date/build_time.rs")]
pub mod format_date;
pub mod format_integer;
pub mod format_number;
pub mod function_items;
pub mod host;
pub mod ietf_date;
pub mod json;
pub mod lookup;
pub mod maps;
pub mod marks;
pub mod math;
pub mod neighbours;
pub mod nodes;
pub mod numbers;
mod options;
pub mod positions;
pub mod qnames;
pub mod random;
#[cfg(any(feature = "regex", feature = "checks"))]
#[cfg_attr(not(feature = "regex"), path = "regex/build_time.rs")]
pub mod regex;
pub mod selection;
pub mod sequences;
pub mod slots;
pub mod sort;
pub mod strings;
pub mod to_map;
pub mod updates;
pub mod uris;
pub mod windows;
#[cfg(feature = "xslt")]
pub mod xslt;

pub use context::Context;
