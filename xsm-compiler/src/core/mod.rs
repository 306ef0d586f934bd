//! The core language: what every query is reduced to.
//!
//! `lower` reduces XQuery's many forms to the few of [`ExprKind`], and spells out all that the
//! language does implicitly: atomization, conversions, the focus, document order. So later stages
//! know few cases, and no rule of the specification. `simplify` then takes out what `types` show to
//! be needless.
//!
//! Every variable is bound in one place. So an expression can move without capturing a name, and a
//! fact about a variable needs no scope. A pass that repeats an expression uses [`Query::copy`].

mod build;
mod builder;
mod clause;
mod closures;
mod compatible;
mod content;
mod declared;
pub(crate) mod demand;
mod display;
pub(crate) mod groups;
mod input;
mod ir;
mod lower;
mod plain;
pub mod rows;
mod simplify;
#[cfg(test)]
mod tests;
pub mod types;
mod walk;

pub use build::{covers, narrowed, stays_within};
pub use declared::declared;
pub(crate) use display::fold_kind;
pub use input::always_misses_input;
pub use ir::*;
#[cfg(feature = "xslt")]
pub(crate) use lower::xslt::{lower_static, lower_stylesheet};
pub use lower::{LowerOptions, lower};
pub(crate) use lower::{UNICODE_COLLATION, suggestion};
pub use simplify::{drop_unused, simplify};

pub use crate::syntax::with_stack;
