//! XML Schema 1.0: one reader, and one model for path checks, the optimizer, `infer` and validation.
//!
//! 1. `file` keeps the tags of one schema document. Finding files is the caller's job.
//! 2. `syntax` checks that each tag has only the attributes and children that it may have.
//! 3. `read` makes a [`Model`] of all the files. It reads on past a fault, since a schema that cannot
//!    validate may still tell which paths exist.
//! 4. `constraints` checks what only validation needs, and compiles the content models.
//!
//! Content models and patterns are both regular expressions with counts, and run on one `automaton`.

pub(super) mod automaton;
pub(super) mod constraints;
pub(super) mod content;
mod file;
mod model;
mod names;
pub(super) mod path;
mod pattern;
mod read;
pub(super) mod simple;
mod syntax;
mod wildcard;

pub use self::automaton::Occurs;
pub use self::file::{File, Reference};
pub use self::model::{
    ANY_TYPE, Attribute, Body, Complex, Compositor, Element, ElementId, Model, Particle, Term,
    Type, TypeId,
};
pub(super) use self::model::{Category, ConstraintId, Methods, Preset, STRING};
pub use self::names::{Name, Symbol, Symbols};
pub(super) use self::names::{XSI, shown_namespace, split_qname};
pub use self::simple::Simple;
pub(super) use self::wildcard::Process;
pub use self::wildcard::Wildcard;

/// Derivations from derivations, groups inside groups, and substitutes for substitutes.
const DEEPEST: usize = 1000;

/// Runs one step of a recursion whose depth the schema decides.
fn with_stack<T: Send>(step: impl FnOnce() -> T + Send) -> T {
    use crate::stack::{EXTRA_BYTES, Level, on_new_stack};
    match Level::enter(128 << 10) {
        Some(_level) => step(),
        None => on_new_stack(EXTRA_BYTES, step),
    }
}
