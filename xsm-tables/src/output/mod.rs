//! Where tables go: SQLite, PostgreSQL, or a folder of files.
//!
//! ```
//! use xsm_tables::output::{Format, Target};
//! use xsm_tables::{Loader, Settings, model::Mode, rules::Rules};
//!
//! let folder = tempfile::tempdir()?;
//! let output = Target::folder(folder.path(), Format::Csv).open(Mode::Create)?;
//! let rules = Rules::parse("table = [{ name = 'item', path = '/shop/item' }]", "shop.toml")?;
//! let mut load = Loader::compile(&rules)?.start(output, &Settings::default())?;
//! load.read("shop.xml", "<shop><item price='19.90'/></shop>".as_bytes())?;
//! load.commit()?;
//!
//! let written = std::fs::read_to_string(folder.path().join("item.csv"))?;
//! assert_eq!(written, "il_id,price\n1,19.90\n");
//! # Ok::<(), xsm_tables::Error>(())
//! ```

#[cfg(feature = "arrow")]
pub(crate) mod arrow;
mod background;
pub(crate) mod catalog;
mod folder;
pub(crate) mod json;
mod load;
mod lock;
mod nowhere;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod target;

#[doc(hidden)]
pub use self::nowhere::Nowhere;
#[cfg(feature = "arrow")]
#[doc(hidden)]
pub use arrow::ArrowStream;
#[cfg(feature = "sqlite")]
#[doc(hidden)]
pub use sqlite::Sqlite;
pub use target::{Format, Target};

use crate::{Error, ErrorKind};

/// Takes warnings, and word that a load is waiting.
#[doc(hidden)]
pub type Notify = std::sync::Arc<dyn Fn(&str) + Send + Sync>;

const WAITING: &str = "waiting for another load, or another program, to finish with the output";

/// The target cannot take what it was given.
fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, message)
}

/// A column that was made or altered by someone else cannot hold a value as it is.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn would_change(table: &str, column: &str, declared: &str, value: &str) -> Error {
    refusal(format!(
        "column {column:?} of table {table:?} has the type {declared}, which would change a value; \
         alter that type, or convert the value in the rules"
    ))
    .with_value(value)
}

/// Shortens a name to `most` bytes. A hash of the whole keeps it distinct, and the same every time.
fn shortened(mut name: String, most: usize) -> String {
    if name.len() > most {
        let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        let suffix = format!("_{:08x}", name.bytes().fold(0x811c_9dc5, fnv));
        name.truncate(name.floor_char_boundary(most - suffix.len()));
        name.push_str(&suffix);
    }
    name
}
