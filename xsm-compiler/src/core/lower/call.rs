//! Finds the function that a call names, or says why there is none.

use std::ops::RangeInclusive;
use std::sync::Arc;

use xsm_runtime::value::{ItemType, Occurrence, QName, SequenceType, Signature};

use super::expr::OPTIONAL_ATOMIC;
use super::names::{FUNCTIONS, SCHEMA, library_name, suggestion};
use super::sequence_type::{CastTarget, Casting, atomic_type_names};
use super::standard::Overload;
use super::{Lowerer, Result, unsupported};
use crate::core::{Expr, FunctionId};
use crate::library::Builtin;
use crate::syntax::ast::{self, Name};
use crate::{QueryError, Span};

/// The standard functions that are not built.
const NOT_BUILT: &[(&str, RangeInclusive<usize>)] = &[
    ("fn:collection", 1..=1),
    ("fn:load-xquery-module", 1..=2),
    ("fn:put", 2..=3),
    ("fn:transform", 1..=1),
    ("fn:uri-collection", 0..=1),
];

/// No built-in has more fixed parameters than this.
pub(super) const MOST_PARAMETERS: usize = 5;

/// What a name and an arity stand for.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Declared(FunctionId),
    Constructor(CastTarget),
    Standard(Overload),
}

impl Lowerer<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[ast::Expr], span: Span) -> Result {
        if let Some(call) = self.stylesheet_function(name, arguments, span)? {
            return Ok(call);
        }
        let (expanded, arity) = (self.function_name(name)?, arguments.len());
        let Some(callee) = self.callee(&expanded, arity) else {
            let stand_in = self.go_past(self.unknown_function(name, &expanded, arity))?;
            return self.partial_arguments(arguments).and(Ok(stand_in));
        };
        let arguments = self.partial_arguments(arguments)?;
        if arguments.iter().any(Option::is_none) {
            return self.partial_call(callee, arguments, span);
        }
        let mut arguments = Vec::from_iter(arguments.into_iter().flatten());
        self.make_compatible(callee, &mut arguments);
        let call = self.call_of(callee, arguments, span)?;
        if let Callee::Standard(_) = callee {
            self.check_literals(&call)?;
        }
        Ok(call)
    }

    pub(super) fn callee(&self, name: &QName, arity: usize) -> Option<Callee> {
        let declared = self.module.functions.get(&(name.clone(), arity)).copied();
        (declared.map(Callee::Declared))
            .or_else(|| {
                constructed_type(name)
                    .filter(|_| arity == 1)
                    .map(Callee::Constructor)
            })
            .or_else(|| Overload::find(&library_name(name)?, arity).map(Callee::Standard))
    }

    pub(super) fn call_of(
        &mut self,
        callee: Callee,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Result {
        match callee {
            Callee::Declared(function) => Ok(Expr::apply(function, arguments, span)),
            Callee::Constructor(target) => {
                Ok(self.cast(Casting::Value, arguments[0].take(), target, true, span))
            }
            Callee::Standard(overload) => self.standard_call(overload, arguments, span),
        }
    }

    pub(super) fn signature_of(&self, callee: Callee) -> Arc<Signature> {
        let (atomic, occurrence) = match callee {
            Callee::Declared(function) => return self.signatures[&function].clone(),
            Callee::Standard(overload) => return overload.signature().into(),
            Callee::Constructor(CastTarget::Atomic(atomic)) => (atomic, Occurrence::ZeroOrOne),
            Callee::Constructor(CastTarget::List(atomic)) => (atomic, Occurrence::ZeroOrMore),
        };
        Arc::new(Signature {
            parameters: vec![OPTIONAL_ATOMIC],
            result: SequenceType::new(ItemType::Atomic(atomic), occurrence),
        })
    }

    pub(super) fn unknown_function(
        &self,
        name: &Name,
        expanded: &QName,
        arity: usize,
    ) -> QueryError {
        let known = library_name(expanded).unwrap_or_default();
        if NOT_BUILT
            .iter()
            .any(|(name, arities)| *name == known && arities.contains(&arity))
        {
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
            (0..=MOST_PARAMETERS).filter(|arity| Overload::find(&known, *arity).is_some());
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
        let built_in = Overload::names().map(|name| name.trim_start_matches("fn:").to_owned());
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
