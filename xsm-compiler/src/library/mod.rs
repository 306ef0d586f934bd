//! The one table of built-in functions and operators.
//!
//! Each is a plain Rust function in `xsm_runtime::functions`, declared here on one line. The
//! declaration gives the interpreter an adapter to call and the emitter a path to write.

/// Declares `BUILTINS`: for each runtime module, its functions' signatures and Rust types.
///
/// The flags that may follow a signature, as in `[impure, dates]`, are `impure`, `climbs`, and
/// the name of a runtime feature that the function needs.
macro_rules! builtins {
    ($($module:ident: $(
        $signature:literal $([$($flag:ident),*])? => $function:ident($($repr:ident),*) -> $result:ident;
    )*)+) => {
        pub(super) static BUILTINS: &[$crate::library::Builtin] = &[$($(
            $crate::library::Builtin {
                signature: $signature,
                name: $crate::library::signature::name($signature),
                parameters: &[$($crate::library::Repr::$repr),*],
                result: $crate::library::Repr::$result,
                path: concat!(stringify!($module), "::", stringify!($function)),
                call: |_context, _arguments| {
                    let mut _arguments = _arguments.iter();
                    let result: builtins!(@result $result) =
                        ::xsm_runtime::functions::$module::$function(
                            $(builtins!(@argument $repr, _context, _arguments)),*
                        )?;
                    Ok($crate::library::boxed(result))
                },
                impure: false,
                climbs: false,
                feature: None,
            }$($(.$flag())*)?,
        )*)+];
    };
    (@result Str) => { ::xsm_runtime::value::Text };
    (@result Part) => { ::std::borrow::Cow<'_, str> };
    (@result Bool) => { bool };
    (@result Int) => { i64 };
    (@result Double) => { f64 };
    (@result Seq) => { ::xsm_runtime::value::Sequence };
    (@argument Context, $context:ident, $rest:ident) => { $context };
    (@argument Rest, $context:ident, $rest:ident) => { $rest.as_slice() };
    (@argument Seq, $context:ident, $rest:ident) => { $crate::library::next(&mut $rest)? };
    (@argument Str, $context:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_str()? };
    (@argument Bool, $context:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_bool()? };
    (@argument Int, $context:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_int()? };
    (@argument Double, $context:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_double()? };
}

mod clauses;
mod collections;
mod context;
mod dates;
mod nodes;
mod numbers;
mod operators;
mod signature;
mod strings;

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use xsm_runtime::functions::Context;
use xsm_runtime::value::{Sequence, SequenceType};
use xsm_runtime::{Error, Result};

static TABLES: &[&[Builtin]] = &[
    clauses::BUILTINS,
    collections::BUILTINS,
    context::BUILTINS,
    nodes::BUILTINS,
    dates::BUILTINS,
    numbers::BUILTINS,
    strings::BUILTINS,
    operators::BUILTINS,
];

/// The Rust type of a parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    /// A parameter `&str` (from `Sequence::as_str`, so `""` when empty), or a result `Text`.
    Str,
    /// A result `Cow<str>`, which may borrow from the first argument.
    Part,
    /// `bool`, from `Sequence::as_bool`.
    Bool,
    /// `i64`, from `Sequence::as_int`.
    Int,
    /// `f64`, from `Sequence::as_double`.
    Double,
    /// A parameter `&Sequence`, or a result `Sequence`.
    Seq,
    /// `&[Sequence]`: all remaining arguments.
    Rest,
    /// `&Context`, which is not an argument in the query.
    Context,
}

/// A built-in function or operator.
pub struct Builtin {
    /// The name and types, as the specification writes them.
    pub signature: &'static str,
    /// The name with its prefix, such as `fn:contains`.
    pub name: &'static str,
    /// The Rust types of the parameters.
    pub parameters: &'static [Repr],
    /// The Rust type of the result, inside `Result`.
    pub result: Repr,
    /// The function's path under `xsm_runtime::functions`.
    pub path: &'static str,
    /// Calls the function with arguments that already have the signature's types.
    pub call: fn(&Context, &[Sequence]) -> Result<Sequence>,
    /// Whether a call may not be moved, repeated, merged or dropped.
    pub impure: bool,
    /// Whether it looks at the ancestors of a node.
    pub climbs: bool,
    /// The runtime feature that it needs.
    pub feature: Option<&'static str>,
}

impl Builtin {
    /// Whether it takes `arity` arguments.
    pub fn accepts(&self, arity: usize) -> bool {
        let required = signature::parameters(self.signature)
            .filter(|parameter| !parameter.ends_with("..."))
            .count();
        arity == required || arity > required && self.parameters.contains(&Repr::Rest)
    }

    /// The declared type of the argument at `index`. The last type also stands for `...`.
    pub fn parameter_type(&self, index: usize) -> SequenceType {
        signature::parameters(self.signature)
            .map(|parameter| parameter.trim_end_matches("..."))
            .filter(|parameter| !parameter.is_empty())
            .take(index + 1)
            .last()
            .and_then(signature::sequence_type)
            .unwrap_or(SequenceType::ANY)
    }

    /// The declared type of the result.
    pub fn result_type(&self) -> SequenceType {
        signature::sequence_type(signature::result(self.signature)).unwrap_or(SequenceType::ANY)
    }
}

/// The flags of a declaration.
#[doc(hidden)]
impl Builtin {
    pub const fn impure(mut self) -> Self {
        self.impure = true;
        self
    }

    pub const fn climbs(mut self) -> Self {
        self.climbs = true;
        self
    }

    pub const fn dates(mut self) -> Self {
        self.feature = Some("dates");
        self
    }

    pub const fn regex(mut self) -> Self {
        self.feature = Some("regex");
        self
    }

    pub const fn unicode(mut self) -> Self {
        self.feature = Some("unicode");
        self
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.signature == other.signature
    }
}

impl Eq for Builtin {}

impl std::hash::Hash for Builtin {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.signature.hash(state);
    }
}

/// Every built-in.
pub fn all() -> impl Iterator<Item = &'static Builtin> {
    TABLES.iter().copied().flatten()
}

/// The built-in with this prefixed name that takes `arity` arguments.
pub fn find(name: &str, arity: usize) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Builtin>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for builtin in all() {
            by_name.entry(builtin.name).or_default().push(builtin);
        }
        by_name
    });
    let mut overloads = BY_NAME.get(name)?.iter().copied();
    overloads.find(|builtin| builtin.accepts(arity))
}

fn next<'a>(arguments: &mut std::slice::Iter<'a, Sequence>) -> Result<&'a Sequence> {
    let missing = || Error::dynamic("XPST0017", "too few arguments");
    arguments.next().ok_or_else(missing)
}

fn boxed(result: impl Into<Sequence>) -> Sequence {
    result.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_are_valid_and_agree_with_the_rust_types() {
        for builtin in all() {
            let parameters: Vec<_> = signature::parameters(builtin.signature).collect();
            let types = parameters.iter().map(|text| text.trim_end_matches("..."));
            for text in types.chain([signature::result(builtin.signature)]) {
                let is_valid = text.is_empty() || signature::sequence_type(text).is_some();
                assert!(is_valid, "{text} in {}", builtin.signature);
            }
            if !builtin.parameters.contains(&Repr::Rest) {
                let reprs = builtin.parameters.iter();
                let arity = reprs.filter(|repr| **repr != Repr::Context).count();
                assert_eq!(arity, parameters.len(), "{}", builtin.signature);
                let found = find(builtin.name, arity).map(|found| found.path);
                assert_eq!(found, Some(builtin.path), "{}", builtin.signature);
            }
        }
    }
}
