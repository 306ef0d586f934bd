//! Streaming XQuery, compiled at build time.
//!
//! [`xsm!`] turns an XQuery 3.1 query into a state machine that reads its input once and holds
//! only what the query needs. A mistake in the query fails the build.
//!
//! ```
//! xsm::xsm! {
//!     /// Titles of recent articles.
//!     struct Recent = r#"
//!         declare variable $since as xs:integer external;
//!         <titles>{ /dblp/article[year >= $since]/title }</titles>
//!     "#;
//! }
//!
//! let xml = "<dblp>
//!     <article><title>Old</title><year>1999</year></article>
//!     <article><title>New</title><year>2024</year></article>
//! </dblp>";
//! assert_eq!(Recent::new(2020).transform(xml)?, "<titles><title>New</title></titles>\n");
//! # Ok::<(), xsm::Error>(())
//! ```

mod advice;
#[cfg(feature = "tokio")]
mod asynchronous;
#[cfg(feature = "files")]
mod files;
mod input;
#[cfg(feature = "interpret")]
mod query;
mod rows;
mod stream;

#[doc(hidden)]
#[path = "support.rs"]
pub mod __support;

#[cfg(feature = "tokio")]
pub use asynchronous::{AsyncOutput, AsyncRows};
#[cfg(feature = "files")]
pub use files::Files;
pub use input::Input;
#[cfg(feature = "interpret")]
pub use query::Query;
pub use rows::{RowStream, Rows};
pub use stream::Stream;
pub use xsm_runtime::drive::Stats;
pub use xsm_runtime::scan::{Limit, Options};
pub use xsm_runtime::{Error, ErrorKind, Place, Result};

#[doc(hidden)]
pub use xsm_runtime as __private;

/// Compiles each query to a struct.
///
#[doc = include_str!("../docs/macro.md")]
#[macro_export]
macro_rules! xsm {
    ($($queries:tt)*) => {
        $crate::__support::queries! { $crate $($queries)* }
    };
}

#[cfg(doctest)]
#[doc = include_str!("../docs/rows.md")]
struct RowsPage;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/coming-from.md")]
struct ComingFrom;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;
