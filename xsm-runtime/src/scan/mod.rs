//! Bytes to a tape of checked tokens.
//!
//! Input passes through three stages, a window of about 64 KiB at a time.
//!
//! 1. `decode` makes it UTF-8, normalizes line ends and refuses illegal characters, so that no
//!    later stage thinks about any of these.
//! 2. `vector` reads well-formed content. It reports no errors: at anything else it stops.
//! 3. `general` then reads one token, and can read any document alone.
//!
//! Both tiers write through a `Recorder`, which keeps the [`State`] that outlives a [`Tape`].

mod address;
mod ancestor;
mod cut;
mod declaration;
mod decode;
pub mod dtd;
mod external;
mod general;
mod html;
mod listener;
mod markup;
mod names;
mod options;
mod places;
mod recorder;
mod reference;
mod repair;
mod rules;
mod scanner;
mod source;
mod spelling;
mod state;
mod stop_flag;
mod stylesheet;
mod tape;
mod token;
pub mod validate;
#[cfg_attr(not(feature = "run"), path = "vector/build_time.rs")]
mod vector;
mod window;
#[cfg(feature = "xsd")]
pub mod xsd;

pub(crate) use address::native_path;
pub use address::{extend_uri, file_uri};
pub use ancestor::Ancestor;
pub use decode::is_encoding;
pub use external::local_path;
pub use listener::Listener;
pub(crate) use names::{leading_name, leading_token};
pub use options::{Limit, Options};
pub(crate) use reference::escape_attribute;
pub use repair::{Repair, Repairs};
pub(crate) use scanner::Scratch;
pub use scanner::{Offsets, Scanner, Tier};
pub use state::State;
pub use stop_flag::StopFlag;
pub use stylesheet::{SpaceRule, Stylesheet};
pub use tape::{Attribute, Tape};
pub use token::{COLLECTION_DEPTH, Kind, TagStart};
pub use window::WINDOW;
