//! The one table of built-in functions and operators.
//!
//! Each is a plain Rust function in `xsm_runtime::functions`, declared once in `table.rs`. That
//! declaration makes a variant of [`Builtin`], an adapter for the interpreter to call and a path for
//! the emitter to write, and holds the [`Facts`] that the analyses read. So the compiler names a
//! built-in only by its variant, and a misspelt one does not compile.

/// Declares [`Builtin`] and its [`Declaration`]s, by runtime module.
macro_rules! builtins {
    ($($module:ident {$(
        $variant:ident $signature:literal $([$($flag:ident $(($($value:tt)*))?),*])?
            => $function:ident($($repr:ident),*) -> $result:ident;
    )*})+) => {
        /// A built-in function or operator. It dereferences to its line of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($(#[doc = concat!("`", $signature, "`")] $variant,)*)+
        }

        impl Builtin {
            /// Every built-in.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)+];
        }

        /// In the order of the variants.
        pub(super) static DECLARATIONS: [$crate::library::Declaration; Builtin::ALL.len()] = [$($(
            $crate::library::Declaration {
                signature: $signature,
                name: $crate::library::signature::name($signature),
                parameters: &[$($crate::library::Passed::$repr),*],
                result: $crate::library::Passed::$result,
                path: concat!(stringify!($module), "::", stringify!($function)),
                call: builtins!(@linked [$($($flag $(($($value)*))?)*)?] |_context, _texts, _arguments| {
                    let (mut _texts, mut _arguments) = (_texts.iter(), _arguments.iter());
                    let result: builtins!(@result $result) =
                        ::xsm_runtime::functions::$module::$function(
                            $(builtins!(@argument $repr, _context, _texts, _arguments)),*
                        )?;
                    Ok($crate::library::boxed(result))
                }),
                facts: $crate::library::Facts::DEFAULT $($(.$flag($($($value)*)?))*)?,
            },
        )*)+];
    };
    // The compiler itself calls only those with one of these flags. Their modules are listed in the
    // runtime's `functions/build_time.rs`.
    (@linked [xslt $($rest:tt)*] $call:expr) => {
        cfg_select! {
            feature = "xslt" => $call,
            _ => $crate::library::not_linked,
        }
    };
    (@linked [folds $($rest:tt)*] $call:expr) => { $call };
    (@linked [compares $($rest:tt)*] $call:expr) => { $call };
    (@linked [cost(Cost::Prepares) $($rest:tt)*] $call:expr) => { $call };
    (@linked [$other:tt $($rest:tt)*] $call:expr) => { builtins!(@linked [$($rest)*] $call) };
    (@linked [] $call:expr) => {
        cfg_select! {
            feature = "interpret" => $call,
            _ => $crate::library::not_linked,
        }
    };
    (@result Str) => { ::xsm_runtime::value::Text };
    (@result Part) => { ::xsm_runtime::value::Str<'_> };
    (@result Bool) => { bool };
    (@result Int) => { i64 };
    (@result Double) => { f64 };
    (@result Seq) => { ::xsm_runtime::value::Sequence };
    (@argument Context, $context:ident, $texts:ident, $rest:ident) => { $context };
    (@argument Rest, $context:ident, $texts:ident, $rest:ident) => { $rest.as_slice() };
    (@argument Seq, $context:ident, $texts:ident, $rest:ident) => { $crate::library::next(&mut $rest)? };
    (@argument Str, $context:ident, $texts:ident, $rest:ident) => { $crate::library::next(&mut $texts)? };
    (@argument Bool, $context:ident, $texts:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_bool()? };
    (@argument Int, $context:ident, $texts:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_int()? };
    (@argument Double, $context:ident, $texts:ident, $rest:ident) => { $crate::library::next(&mut $rest)?.as_double()? };
}

mod facts;
pub(crate) mod signature;
mod table;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use xsm_runtime::functions::Context;
use xsm_runtime::value::{Sequence, SequenceType};
use xsm_runtime::{Error, Result};

pub use facts::{Above, Cost, Facts, Fails, Operands, Reads, Typing};
use signature::Signature;
pub use table::Builtin;
use table::DECLARATIONS;

use crate::syntax::ast::Comparison;

/// The Rust type of a parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passed {
    /// A parameter `&str` (from `Sequence::as_str`, so `""` when empty), or a result `Text`.
    Str,
    /// A result `Str`, which may borrow from the first argument.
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

/// A line of the table.
pub struct Declaration {
    /// The name and types, as the specification writes them.
    pub signature: &'static str,
    /// The name with its prefix, such as `fn:contains`.
    pub name: &'static str,
    /// The Rust types of the parameters.
    pub parameters: &'static [Passed],
    /// The Rust type of the result, inside `Result`.
    pub result: Passed,
    /// The function's path under `xsm_runtime::functions`.
    pub path: &'static str,
    /// Calls the function with arguments that already have the signature's types: those that are
    /// passed as [`Passed::Str`], and the others.
    pub call: fn(&Context, &[&str], &[Sequence]) -> Result<Sequence>,
    /// What the analyses may assume.
    pub facts: Facts,
}

impl Deref for Builtin {
    type Target = Declaration;

    fn deref(&self) -> &Declaration {
        &DECLARATIONS[*self as usize]
    }
}

impl Builtin {
    /// The built-in with this prefixed name that takes `arity` arguments, for names that users write.
    pub fn find(name: &str, arity: usize) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Vec<Builtin>>> = LazyLock::new(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for &builtin in Builtin::ALL {
                by_name.entry(builtin.name).or_default().push(builtin);
            }
            by_name
        });
        let mut overloads = BY_NAME.get(name)?.iter().copied();
        overloads.find(|builtin| builtin.accepts(arity))
    }

    /// The operator that tests `relation` on such operands.
    pub fn comparison(operands: Operands, relation: Comparison) -> Self {
        static OPERATORS: [[Builtin; 6]; 5] = {
            let mut operators = [[Builtin::GeneralEq; 6]; 5];
            let mut index = 0;
            while index < DECLARATIONS.len() {
                if let Some((operands, relation)) = DECLARATIONS[index].facts.comparison {
                    operators[operands as usize][relation as usize] = Builtin::ALL[index];
                }
                index += 1;
            }
            operators
        };
        OPERATORS[operands as usize][relation as usize]
    }

    /// How each argument is passed, for as many as there are.
    pub fn passed(self) -> impl Iterator<Item = Passed> {
        let parameters = DECLARATIONS[self as usize].parameters.iter().copied();
        (parameters.filter(|it| *it != Passed::Context)).chain(std::iter::repeat(Passed::Rest))
    }

    /// Calls it with boxed arguments that already have the signature's types.
    pub fn apply(self, context: &Context, arguments: &[Sequence]) -> Result<Sequence> {
        let (mut texts, mut others) = (Vec::new(), Vec::new());
        for (argument, passed) in arguments.iter().zip(self.passed()) {
            match passed {
                Passed::Str => texts.push(argument.as_str()?),
                _ => others.push(argument.clone()),
            }
        }
        (self.call)(context, &texts, &others)
    }

    /// Whether it takes `arity` arguments.
    pub fn accepts(self, arity: usize) -> bool {
        let required = self.types().required;
        arity == required || arity > required && self.parameters.contains(&Passed::Rest)
    }

    /// The declared type of the argument at `index`. The last type also stands for `...`.
    pub fn parameter_type(self, index: usize) -> &'static SequenceType {
        static ANY: SequenceType = SequenceType::ANY;
        let declared = &self.types().parameters;
        (declared.get(index).or(declared.last())).unwrap_or(&ANY)
    }

    /// The declared type of the result.
    pub fn result_type(self) -> &'static SequenceType {
        &self.types().result
    }

    /// Read when first asked for, since a query uses few built-ins, and each of those often.
    fn types(self) -> &'static Signature {
        static READ: [OnceLock<Signature>; Builtin::ALL.len()] =
            [const { OnceLock::new() }; Builtin::ALL.len()];
        READ[self as usize].get_or_init(|| Signature::read(self.signature))
    }
}

fn next<'a, T>(arguments: &mut std::slice::Iter<'a, T>) -> Result<&'a T> {
    let missing = || Error::dynamic("XPST0017", "too few arguments");
    arguments.next().ok_or_else(missing)
}

#[cfg(not(feature = "xslt"))]
fn not_linked(_: &Context, _: &[&str], _: &[Sequence]) -> Result<Sequence> {
    Err(Error::dynamic(
        "XPST0017",
        "this function cannot be called at build time",
    ))
}

fn boxed(result: impl Into<Sequence>) -> Sequence {
    result.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_are_valid_and_agree_with_the_rust_types() {
        for &builtin in Builtin::ALL {
            let parameters: Vec<_> = signature::parameters(builtin.signature).collect();
            let types = parameters.iter().map(|text| text.trim_end_matches("..."));
            for text in types.chain([signature::result(builtin.signature)]) {
                let is_valid = text.is_empty() || signature::sequence_type(text).is_some();
                assert!(is_valid, "{text} in {}", builtin.signature);
            }
            if !builtin.parameters.contains(&Passed::Rest) {
                let reprs = builtin.parameters.iter();
                let arity = reprs.filter(|repr| **repr != Passed::Context).count();
                assert_eq!(arity, parameters.len(), "{}", builtin.signature);
                assert_eq!(Builtin::find(builtin.name, arity), Some(builtin));
            }
        }
    }

    #[test]
    fn each_comparison_is_flagged_as_its_name_says() {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        use Operands::{Double, General, Integer, String, Value};
        let relations = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
        for operands in [General, Value, Integer, Double, String] {
            for (relation, name) in relations
                .into_iter()
                .zip(["eq", "ne", "lt", "le", "gt", "ge"])
            {
                let expected = format!("op:{operands:?}-{name}").to_lowercase();
                assert_eq!(Builtin::comparison(operands, relation).name, expected);
            }
        }
    }
}
