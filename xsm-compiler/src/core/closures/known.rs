//! Calls a function item directly where it is known which one it is.
//!
//! A function that is given a known item, or that makes one, is inlined first, so that the item and
//! its call meet. That covers a library's own `map` or `compose`, unless it is recursive.

use std::collections::HashMap;
use std::sync::Arc;

use xsm_runtime::value::{ItemType, Occurrence, SequenceType, Signature};

use super::{Closures, Passing};
use crate::Span;
use crate::core::builder::Builder;
use crate::core::clause::Clause;
use crate::core::simplify::{GROWTH_BUDGET, LARGEST_INLINED, inlined};
use crate::core::{Check, Expr, ExprKind, FunctionId, GlobalId, VarId, with_stack};
use crate::library::Builtin;

/// An item that is coerced more often than this is left to the switch.
const MOST_COERCIONS: usize = 8;

#[derive(Clone)]
struct Known {
    function: FunctionId,
    /// Each is a variable.
    captures: Vec<Expr>,
    /// Its own, and then each that it has been coerced to.
    signatures: Vec<Arc<Signature>>,
}

struct Finder<'f, 'q> {
    builder: &'f mut Builder<'q>,
    closures: &'f Closures,
    variables: HashMap<VarId, Known>,
    globals: HashMap<GlobalId, Known>,
    /// The functions whose bodies are being walked.
    open: Vec<FunctionId>,
    budget: usize,
}

pub(super) fn call_directly(builder: &mut Builder, closures: &Closures) {
    let mut finder = Finder {
        builder,
        closures,
        variables: HashMap::new(),
        globals: HashMap::new(),
        open: Vec::new(),
        budget: GROWTH_BUDGET,
    };
    for index in 0..finder.builder.query.globals.len() {
        let value = finder.builder.query.globals[index].value.take();
        let value = finder.whole(value);
        if let Some(known) = finder.known(&value) {
            finder.globals.insert(GlobalId(index as u32), known);
        }
        finder.builder.query.globals[index].value = value;
    }
    // The body comes before the functions, since only it can stream, and the budget may run out.
    let body = finder.builder.query.body.take();
    finder.builder.query.body = finder.whole(body);
    for index in 0..finder.builder.query.functions.len() {
        finder.open = vec![FunctionId(index as u32)];
        let body = finder.builder.query.functions[index].body.take();
        finder.builder.query.functions[index].body = finder.whole(body);
    }
}

impl Finder<'_, '_> {
    fn whole(&mut self, mut root: Expr) -> Expr {
        self.walk(&mut root);
        self.drop_unused_items(&mut root);
        root
    }

    fn known(&self, expr: &Expr) -> Option<Known> {
        let (check, expected, input) = match &expr.kind {
            ExprKind::Var(var) => return self.variables.get(var).cloned(),
            ExprKind::Global(global) => return self.globals.get(global).cloned(),
            ExprKind::Check {
                check,
                expected,
                input,
            } => (*check, expected, input),
            _ => return None,
        };
        if let (Check::Declare, ItemType::Signature(signature)) = (check, &expected.item) {
            let (function, captures) = input.as_closure()?;
            return Some(Known {
                function,
                captures: captures.to_vec(),
                signatures: vec![signature.clone()],
            });
        }
        let mut known = with_stack(|| self.known(input))?;
        let latest = known.signatures.last()?.clone();
        match (check, &expected.item) {
            _ if check == Check::Instance || !expected.occurrence.allows(1) => None,
            (Check::Convert, ItemType::Signature(wanted)) if *wanted != latest => {
                let fits = wanted.parameters.len() == latest.parameters.len();
                known.signatures.push(wanted.clone());
                (fits && known.signatures.len() <= MOST_COERCIONS).then_some(known)
            }
            _ => SequenceType::new(ItemType::Signature(latest), Occurrence::One)
                .is_subtype_of(expected)
                .then_some(known),
        }
    }

    /// Whether this is a known item, perhaps under some `let`s and checks.
    fn ends_in_known(&self, mut expr: &Expr) -> bool {
        loop {
            expr = match &expr.kind {
                ExprKind::Let { body, .. } => body,
                ExprKind::Check {
                    check: Check::Convert | Check::Require(_),
                    input,
                    ..
                } => input,
                _ => return self.known(expr).is_some(),
            };
        }
    }

    /// Takes out the `let`s around a known item, so that its captures are in scope where it is called.
    fn take_bindings(&self, mut expr: &mut Expr, bindings: &mut Vec<Clause>) {
        if !self.ends_in_known(expr) {
            return;
        }
        loop {
            while let ExprKind::Let { var, value, body } = &mut expr.kind {
                bindings.push(Clause::Let {
                    var: *var,
                    value: value.take(),
                });
                *expr = body.take();
            }
            expr = match &mut expr.kind {
                ExprKind::Check {
                    check: Check::Convert | Check::Require(_),
                    input,
                    ..
                } => input,
                _ => return,
            };
        }
    }

    fn walk(&mut self, expr: &mut Expr) {
        if expr.as_closure().is_some() {
            return;
        }
        let mut bindings = Vec::new();
        with_stack(|| {
            if let ExprKind::Let { var, value, body } = &mut expr.kind {
                self.walk(value);
                self.take_bindings(value, &mut bindings);
                if let Some(known) = self.known(value) {
                    self.variables.insert(*var, known);
                }
                return self.walk(body);
            }
            for child in expr.children_mut() {
                self.walk(child);
            }
            if let ExprKind::Apply {
                function,
                arguments,
            } = &mut expr.kind
            {
                for argument in arguments.iter_mut() {
                    self.take_bindings(argument, &mut bindings);
                }
                let (function, arguments) = (*function, std::mem::take(arguments));
                *expr = self.call(function, arguments, expr.span);
            }
        });
        if !bindings.is_empty() {
            *expr = expr.take().within(bindings);
        }
    }

    fn call(&mut self, function: FunctionId, mut arguments: Vec<Expr>, span: Span) -> Expr {
        let Some(passing) = self.closures.passing_of(function) else {
            return self.inlined_if_useful(function, arguments, span);
        };
        let given = match passing {
            Passing::Each(_) => Some(&arguments[1..]),
            Passing::Array => arguments[1].arguments_of(Builtin::SquareArray),
        };
        let fits =
            |known: &Known| given.map(<[_]>::len) == Some(known.signatures[0].parameters.len());
        let Some(known) = self.known(&arguments[0]).filter(fits) else {
            return Expr::apply(function, arguments, span);
        };
        let mut given = match passing {
            Passing::Each(_) => arguments.split_off(1),
            Passing::Array => {
                Vec::from_iter(arguments[1].children_mut().into_iter().map(Expr::take))
            }
        };
        // A function converts for its own signature.
        let coercions = &known.signatures[1..];
        for signature in coercions.iter().rev() {
            for (value, expected) in given.iter_mut().zip(&signature.parameters) {
                *value = self.builder.checked(Check::Convert, expected, value.take());
            }
        }
        given.extend(known.captures);
        let result = self.inlined_if_useful(known.function, given, span);
        (coercions.iter()).fold(result, |value, it| {
            self.builder.checked(Check::Convert, &it.result, value)
        })
    }

    fn inlined_if_useful(
        &mut self,
        function: FunctionId,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let body = &self.builder.query.functions[function.0 as usize].body;
        let recurses = |it: &Expr| matches!(it.kind, ExprKind::Apply { function: other, .. } if other == function);
        let is_useful = arguments
            .iter()
            .chain([body])
            .any(|it| self.ends_in_known(it));
        if !is_useful
            || self.open.contains(&function)
            || !body.is_within_size(LARGEST_INLINED.min(self.budget))
            || body.descendants().any(recurses)
        {
            return Expr::apply(function, arguments, span);
        }
        self.budget -= body.descendants().count();
        let mut body = inlined(self.builder.query, function, arguments);
        self.open.push(function);
        self.walk(&mut body);
        self.open.pop();
        body
    }

    /// An item that is only called directly is never made, and so holds nothing.
    fn drop_unused_items(&self, expr: &mut Expr) {
        for child in expr.children_mut() {
            with_stack(|| self.drop_unused_items(child));
        }
        if let ExprKind::Let { var, body, .. } = &mut expr.kind
            && self.variables.contains_key(var)
            && !body.uses(*var)
        {
            *expr = body.take();
        }
    }
}
