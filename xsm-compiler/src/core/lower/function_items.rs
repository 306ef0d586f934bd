//! Inline functions, named references, partial application and dynamic calls.
//!
//! See [`closures`](crate::core::closures) for what becomes of them.

use std::collections::HashMap;
use std::sync::Arc;

use xsm_runtime::value::{ItemType, Occurrence, QName, SequenceType, Signature};

use super::call::Callee;
use super::names::{library_name, standard_name};
use super::scope::Focus;
use super::{Lowerer, Result, check_chain};
use crate::Span;
use crate::core::clause::Clause;
use crate::core::closures::Passing;
use crate::core::types::{ItemKind, Type};
use crate::core::{Check, Expr, ExprKind, FunctionId, VarId};
use crate::library::Builtin;
use crate::syntax::ast::{self, InlineFunction, Name};

/// `fn:concat` of more arguments than this takes them as an array.
const WIDEST_CONCAT: usize = 32;

/// The parts of an item that calls `function` with its arguments and then these captures.
pub(super) fn parts(
    function: FunctionId,
    captures: Vec<Expr>,
    name: Option<&QName>,
    span: Span,
) -> Expr {
    let name = name.map_or_else(
        || Expr::empty(span),
        |name| Expr::literal(name.clone(), span),
    );
    Expr::call(
        Builtin::Closure,
        [Expr::apply(function, captures, span), name],
        span,
    )
}

/// The item that has these parts.
pub(super) fn item(parts: Expr, signature: impl Into<Arc<Signature>>) -> Expr {
    let span = parts.span;
    let check = ExprKind::Check {
        check: Check::Declare,
        expected: SequenceType::new(ItemType::Signature(signature.into()), Occurrence::One),
        input: parts.into(),
    };
    Expr::new(check, span)
}

impl Lowerer<'_> {
    /// Evaluates `value` once, for a body that may clone what it is given.
    pub(super) fn sharing(
        &mut self,
        value: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Expr {
        let mut bindings = Vec::new();
        let value = self.shared(value, &mut bindings);
        body(self, value).within(bindings)
    }

    /// What stands for `value` once the bindings have been made.
    pub(super) fn shared(&mut self, value: Expr, bindings: &mut Vec<Clause>) -> Expr {
        if value.is_trivial() {
            return value;
        }
        let (var, span) = (self.core.variable_for("value", &value), value.span);
        bindings.push(Clause::Let { var, value });
        Expr::var(var, span)
    }

    /// Makes a function of a body, and gives the parts of an item that captures its free variables.
    fn lifted(
        &mut self,
        name: Option<&QName>,
        mut parameters: Vec<VarId>,
        mut body: Expr,
        span: Span,
    ) -> Expr {
        let (mut free, mut renamed, mut captures) =
            (body.free_variables(), HashMap::new(), Vec::new());
        // The document is passed on along with the prolog variables that depend on it.
        for bound in parameters.iter().chain([&self.core.query.document]) {
            free.remove(bound);
        }
        for var in free {
            let name = self.core.query.name_of(var).to_owned();
            let parameter = self.core.variable(&name, Type::any());
            renamed.insert(var, parameter);
            parameters.push(parameter);
            captures.push(Expr::var(var, span));
        }
        body.rename(&renamed);
        let function =
            self.new_function(&name.map_or("function".to_owned(), QName::to_string), span);
        self.define_function(function, parameters, body);
        parts(function, captures, name, span)
    }

    /// The parts of an item whose body is made from its arguments. It sees the current focus.
    pub(super) fn closure(
        &mut self,
        name: Option<&QName>,
        arity: usize,
        span: Span,
        body: impl FnOnce(&mut Self, Vec<Expr>) -> Result,
    ) -> Result {
        let parameters =
            Vec::from_iter((0..arity).map(|_| self.core.variable("argument", Type::any())));
        let body = body(
            self,
            parameters.iter().map(|var| Expr::var(*var, span)).collect(),
        )?;
        Ok(self.lifted(name, parameters, body, span))
    }

    pub(super) fn inline_function(&mut self, function: &InlineFunction, span: Span) -> Result {
        self.check_unnamed_annotations(&function.annotations, "XQST0125")?;
        check_chain(function.parameters.len(), "parameters", span)?;
        let signature = self.signature(&function.parameters, function.result_type.as_ref())?;
        let outer = std::mem::replace(&mut self.focus, Focus::Absent);
        // It may be called inside a `try`.
        self.open_tries += 1;
        let lowered = self.function_body(&function.parameters, &signature.result, |this, _| {
            this.expr(&function.body)
        });
        self.open_tries -= 1;
        self.focus = outer;
        let (parameters, body) = lowered?;
        Ok(item(self.lifted(None, parameters, body, span), signature))
    }

    pub(super) fn function_reference(&mut self, name: &Name, arity: usize) -> Result {
        let expanded = self.function_name(name)?;
        match self.callee(&expanded, arity) {
            Some(callee) => self.named_item(callee, &expanded, arity, name.span),
            None => Err(self.unknown_function(name, &expanded, arity)),
        }
    }

    pub(super) fn named_item(
        &mut self,
        callee: Callee,
        name: &QName,
        arity: usize,
        span: Span,
    ) -> Result {
        self.named_item_with(callee, name, arity, span, |this, arguments| {
            this.call_of(callee, arguments, span)
        })
    }

    /// The same, where `call` lowers the call of a function that is not declared.
    pub(super) fn named_item_with(
        &mut self,
        callee: Callee,
        name: &QName,
        arity: usize,
        span: Span,
        call: impl FnOnce(&mut Self, Vec<Expr>) -> Result,
    ) -> Result {
        let known = library_name(name);
        if known.as_deref() == Some(Builtin::Concat.name) && arity > WIDEST_CONCAT {
            let arity = Expr::literal(i64::try_from(arity).unwrap_or(i64::MAX), span);
            return Ok(self.variadic(arity));
        }
        let prefixed = known
            .and_then(|it| standard_name(&it))
            .filter(|_| name.prefix.is_empty());
        let name = Some(prefixed.as_ref().unwrap_or(name));
        let parts = match callee {
            Callee::Declared(function) => parts(function, Vec::new(), name, span),
            _ => self.closure(name, arity, span, call)?,
        };
        Ok(item(parts, self.signature_of(callee)))
    }

    /// `fn:concat` as an item of any arity.
    pub(super) fn variadic(&mut self, arity: Expr) -> Expr {
        let span = arity.span;
        let function = self.closures.variadic.unwrap_or_else(|| {
            let (function, members) = (
                self.new_function("concat", span),
                self.core.variable("members", Type::any()),
            );
            let texts = self.each_member(Expr::var(members, span), |this, member, _| {
                this.core
                    .string(this.core.argument(Builtin::Concat, 0, member))
            });
            self.define_function(
                function,
                vec![members],
                texts.passed_to(Builtin::StringJoin1),
            );
            function
        });
        self.closures.variadic = Some(function);
        let parts = parts(
            function,
            Vec::new(),
            standard_name(Builtin::Concat.name).as_ref(),
            span,
        );
        Expr::call(Builtin::Variadic, [parts, arity], span)
    }

    /// Each argument, or `None` for `?`.
    pub(super) fn partial_arguments(&mut self, written: &[ast::Expr]) -> Result<Vec<Option<Expr>>> {
        let lower = |argument: &ast::Expr| match argument.kind {
            ast::ExprKind::Placeholder => Ok(None),
            _ => self.expr(argument).map(Some),
        };
        written.iter().map(lower).collect()
    }

    pub(super) fn partial_call(
        &mut self,
        callee: Callee,
        arguments: Vec<Option<Expr>>,
        span: Span,
    ) -> Result {
        let whole = self.signature_of(callee);
        let open = arguments
            .iter()
            .zip(&whole.parameters)
            .filter(|it| it.0.is_none());
        let signature = Signature {
            parameters: open.map(|it| it.1.clone()).collect(),
            result: whole.result.clone(),
        };
        let mut bindings = Vec::new();
        let parts = self.with_fixed(
            arguments,
            &mut bindings,
            span,
            |this, index, value| {
                this.core
                    .checked(Check::Convert, &whole.parameters[index], value)
            },
            |this, arguments| this.call_of(callee, arguments, span),
        )?;
        Ok(item(parts, signature).within(bindings))
    }

    /// The parts of an item that takes the open arguments. The others are converted and bound now.
    fn with_fixed(
        &mut self,
        mut arguments: Vec<Option<Expr>>,
        bindings: &mut Vec<Clause>,
        span: Span,
        convert: impl Fn(&Self, usize, Expr) -> Expr,
        call: impl FnOnce(&mut Self, Vec<Expr>) -> Result,
    ) -> Result {
        check_chain(arguments.len(), "arguments", span)?;
        for (index, argument) in arguments.iter_mut().enumerate() {
            let converted = argument.take().map(|value| convert(self, index, value));
            *argument = converted.map(|value| self.shared(value, bindings));
        }
        let open = arguments.iter().filter(|it| it.is_none()).count();
        self.closure(None, open, span, |this, given| {
            let mut given = given.into_iter();
            call(
                this,
                arguments
                    .into_iter()
                    .filter_map(|it| it.or_else(|| given.next()))
                    .collect(),
            )
        })
    }

    pub(super) fn dynamic_call(
        &mut self,
        function: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Result {
        check_chain(arguments.len(), "arguments", span)?;
        let (function, arguments) = (self.expr(function)?, self.partial_arguments(arguments)?);
        if arguments.iter().all(Option::is_some) {
            return Ok(self.call_item(function, arguments.into_iter().flatten().collect(), span));
        }
        let integer = |value: usize| Expr::literal(value as i64, span);
        let open = (0..arguments.len()).filter(|index| arguments[*index].is_none());
        let open = Expr::sequence(open.map(integer), span);
        let of_arity = Signature {
            parameters: vec![SequenceType::ANY; arguments.len()],
            result: SequenceType::ANY,
        };
        let mut bindings = Vec::new();
        let function = self.shared(function, &mut bindings);
        // Only for its check of the arity, which is made whether or not its value is used.
        let of_arity = SequenceType::new(ItemType::Signature(of_arity.into()), Occurrence::One);
        let checked = self
            .core
            .checked(Check::Convert, &of_arity, function.clone());
        self.shared(checked, &mut bindings);
        let parts = self.with_fixed(
            arguments,
            &mut bindings,
            span,
            |_, index, value| {
                Expr::call(
                    Builtin::AsArgument,
                    [function.clone(), integer(index), value],
                    span,
                )
            },
            |this, arguments| Ok(this.call_item(function.clone(), arguments, span)),
        )?;
        Ok(Expr::call(Builtin::Partial, [parts, function, open], span).within(bindings))
    }

    /// `$function(arguments)`
    pub(super) fn call_item(
        &mut self,
        function: Expr,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let is_container = matches!(
            self.core.types.of(&function).item,
            ItemKind::Map | ItemKind::Array
        );
        let count = arguments.len();
        arguments.insert(0, function);
        if is_container && count == 1 {
            return self.core.call(Builtin::CallWithKey, arguments, span);
        }
        Expr::apply(self.switch_for(Passing::Each(count), span), arguments, span)
    }

    pub(super) fn switch_for(&mut self, passing: Passing, span: Span) -> FunctionId {
        let known = self.closures.switches.get(&passing).copied();
        let switch = known.unwrap_or_else(|| self.new_function("call", span));
        self.closures.switches.insert(passing, switch);
        switch
    }

    pub(super) fn converted_for(&self, signature: &Signature, arguments: Vec<Expr>) -> Vec<Expr> {
        let pairs = arguments.into_iter().zip(&signature.parameters);
        pairs
            .map(|(value, expected)| self.core.checked(Check::Convert, expected, value))
            .collect()
    }
}
