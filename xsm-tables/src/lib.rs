//! Loads XML into related tables in one pass.
//!
//! A [`Loader`] follows [`rules`], which [`infer`] can write, and [`Paths`] needs none. Each starts
//! a [`Load`] into an [`output::Target`].
//!
//! The impls of clap's and serde's traits serve the `xsm` command, and may change in any release.
//! Read rules with [`rules::Rules::parse`].

#[cfg(feature = "compile")]
pub mod infer;
pub mod model;
pub mod output;
pub mod rules;

mod load;
mod paths;
mod shred;

// Internal: for the `xsm` command and native loaders.
#[doc(hidden)]
pub mod native {
    #[cfg(feature = "compile")]
    pub use crate::shred::{Emitted, emit};
    pub use crate::shred::{Expressions, Machines};
}
#[cfg(all(feature = "arrow", feature = "compile"))]
#[doc(hidden)]
pub mod convert;
#[doc(hidden)]
pub mod decode;
#[doc(hidden)]
pub mod delimited;
#[doc(hidden)]
pub mod matcher;
#[cfg(feature = "arrow")]
#[doc(hidden)]
pub mod nested;
#[cfg(feature = "arrow")]
#[doc(hidden)]
pub mod part;
#[cfg(feature = "source")]
#[doc(hidden)]
pub mod source;

pub use load::{Load, Settings, Summary};
pub use paths::Paths;
pub use shred::Loader;
pub use xsm_runtime::scan::{Limit, Options};
pub use xsm_runtime::{Error, ErrorKind, Place, Result};

// The path differs between the workspace and the package.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
