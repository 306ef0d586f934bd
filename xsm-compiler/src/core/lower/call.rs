//! Finds the function that a call names, or says why there is none.

use std::ops::RangeInclusive;

use xsm_runtime::value::QName;

use super::names::{FUNCTIONS, SCHEMA, library_name, suggestion};
use super::sequence_type::{CastTarget, Casting, atomic_type_names};
use super::standard::Standard;
use super::{Lowerer, Result, unsupported};
use crate::core::{Expr, ExprKind};
use crate::library::Builtin;
use crate::syntax::ast::{self, Name};
use crate::{QueryError, Span};

/// Standard functions that take or give a function, with their arities.
const HIGHER_ORDER: &[(&str, RangeInclusive<usize>)] = &[
    ("array:filter", 2..=2),
    ("array:fold-left", 3..=3),
    ("array:fold-right", 3..=3),
    ("array:for-each", 2..=2),
    ("array:for-each-pair", 3..=3),
    ("array:sort", 3..=3),
    ("fn:apply", 2..=2),
    ("fn:filter", 2..=2),
    ("fn:fold-left", 3..=3),
    ("fn:fold-right", 3..=3),
    ("fn:for-each", 2..=2),
    ("fn:for-each-pair", 3..=3),
    ("fn:function-arity", 1..=1),
    ("fn:function-lookup", 2..=2),
    ("fn:function-name", 1..=1),
    ("fn:load-xquery-module", 1..=2),
    ("fn:random-number-generator", 0..=1),
    ("fn:sort", 3..=3),
    ("map:for-each", 2..=2),
];

/// The other standard functions that are not built.
const NOT_BUILT: &[(&str, RangeInclusive<usize>)] = &[
    ("fn:collation-key", 1..=2),
    ("fn:collection", 1..=1),
    ("fn:transform", 1..=1),
    ("fn:uri-collection", 0..=1),
];

/// No built-in has more fixed parameters than this.
const MOST_PARAMETERS: usize = 5;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Result {
        let (expanded, arity) = (self.function_name(name)?, arguments.len());
        if let Some(&function) = self.module.functions.get(&(expanded.clone(), arity)) {
            return Ok(Expr::new(
                ExprKind::Apply {
                    function,
                    arguments: self.exprs(arguments)?,
                },
                span,
            ));
        }
        if let ([operand], Some(target)) = (arguments, constructed_type(&expanded)) {
            let operand = self.expr(operand)?;
            return Ok(self.cast(Casting::Value, operand, target, true, span));
        }
        match library_name(&expanded).and_then(|known| Standard::find(&known, arity)) {
            Some(function) => {
                let arguments = self.exprs(arguments)?;
                let call = self.standard_call(function, arguments, span)?;
                self.check_literals(&call)?;
                Ok(call)
            }
            None => {
                let stand_in = self.go_past(self.unknown_function(name, &expanded, arity))?;
                self.exprs(arguments).and(Ok(stand_in))
            }
        }
    }

    fn unknown_function(&self, name: &Name, expanded: &QName, arity: usize) -> QueryError {
        let known = library_name(expanded).unwrap_or_default();
        let is_in = |list: &[(&str, RangeInclusive<usize>)]| {
            list.iter()
                .any(|(name, arities)| *name == known && arities.contains(&arity))
        };
        if is_in(HIGHER_ORDER) {
            return unsupported(name.span, &format!("function items, which `{name}` needs,"))
                .with_help("write the loop with `for`, or as a recursive function");
        }
        if is_in(NOT_BUILT) {
            let error = unsupported(name.span, &format!("calls of `{name}#{arity}`"));
            return match known.ends_with("collection") {
                true => error.with_help(
                    "give the files or their folder as the input, and call `collection()`",
                ),
                false => error,
            };
        }
        let declared = self
            .module
            .functions
            .keys()
            .filter(|(function, _)| function == expanded)
            .map(|(_, arity)| *arity);
        let built_in =
            (0..=MOST_PARAMETERS).filter(|arity| Standard::find(&known, *arity).is_some());
        let mut arities: Vec<_> = declared
            .chain(built_in)
            .chain(constructed_type(expanded).map(|_| 1))
            .collect();
        arities.sort_unstable();
        if arities.is_empty() {
            let error = QueryError::new(
                "XPST0017",
                name.span,
                format!("there is no function `{name}`"),
            );
            return QueryError {
                help: self.similar_function(name, expanded),
                ..error
            };
        }
        let counts = match arities
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" or ")
        {
            _ if known == Builtin::Concat.name => "2 or more arguments".to_owned(),
            one if one == "1" => "1 argument".to_owned(),
            counts => format!("{counts} arguments"),
        };
        QueryError::new(
            "XPST0017",
            name.span,
            format!("`{name}` takes {counts}, not {arity}"),
        )
    }

    fn similar_function(&self, name: &Name, expanded: &QName) -> Option<String> {
        let built_in = Standard::names().map(|name| name.trim_start_matches("fn:").to_owned());
        let declared = self
            .module
            .functions
            .keys()
            .map(|(name, _)| name.to_string());
        let known: Vec<_> = built_in
            .chain(declared)
            .chain(atomic_type_names())
            .collect();
        let written = if expanded.namespace == FUNCTIONS {
            name.local.clone()
        } else {
            name.to_string()
        };
        let is_namesake = |known: &&String| known.rsplit(':').next() == Some(&name.local);
        let namesake = known
            .iter()
            .filter(is_namesake)
            .min()
            .map(|known| format!("did you mean `{known}`?"));
        namesake.or_else(|| suggestion(&written, known))
    }
}

fn constructed_type(name: &QName) -> Option<CastTarget> {
    CastTarget::from_name(&name.local).filter(|_| name.namespace == SCHEMA)
}
