//! Finds the function that a call names, or says why there is none.

use std::ops::RangeInclusive;

use xsm_runtime::value::QName;

use super::exact::NUMERIC_FUNCTIONS;
use super::names::{FUNCTIONS, SCHEMA, library_name, suggestion};
use super::sequence_type::{CastTarget, atomic_type_names};
use super::standard::rewritten_arities;
use super::{Lowerer, Result, unsupported};
use crate::core::{Expr, ExprKind};
use crate::syntax::ast::{self, Name};
use crate::{QueryError, Span, library};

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
    ("fn:collection", 0..=1),
    ("fn:transform", 1..=1),
    ("fn:uri-collection", 0..=1),
];

/// No built-in has more fixed parameters than this.
const MOST_PARAMETERS: usize = 5;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Result {
        let (expanded, arity) = (self.function_name(name)?, arguments.len());
        if let Some(&function) = self.functions.get(&(expanded.clone(), arity)) {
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
            return Ok(self.cast("op:cast", operand, target, true, span));
        }
        match library_name(&expanded).filter(|known| is_built(known, arity)) {
            Some(known) => {
                let mut arguments = self.exprs(arguments)?;
                if let Some(first) = arguments.first_mut()
                    && NUMERIC_FUNCTIONS.contains(&known.as_str())
                {
                    *first = self.operand(first.take());
                }
                let call = self.standard_call(&known, arguments, span)?;
                self.check_literals(&call)?;
                Ok(call)
            }
            None => Err(self.unknown_function(name, &expanded, arity)),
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
            return unsupported(name.span, &format!("calls of `{name}`"));
        }
        let declared = self
            .functions
            .keys()
            .filter(|(function, _)| function == expanded)
            .map(|(_, arity)| *arity);
        let built_in = (0..=MOST_PARAMETERS).filter(|arity| is_built(&known, *arity));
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
            _ if known == "fn:concat" => "2 or more arguments".to_owned(),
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
        let built_in = library::all()
            .map(|builtin| builtin.name)
            .chain(super::standard::rewritten_names());
        let built_in = built_in
            .filter(|name| !name.starts_with("op:"))
            .map(|name| name.trim_start_matches("fn:").to_owned());
        let declared = self.functions.keys().map(|(name, _)| name.to_string());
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

fn is_built(name: &str, arity: usize) -> bool {
    library::find(name, arity).is_some()
        || rewritten_arities(name).any(|arities| arities.contains(&arity))
}
