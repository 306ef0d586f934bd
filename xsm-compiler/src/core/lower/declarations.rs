//! The variables, functions and context item that a prolog declares.

use std::collections::HashSet;

use xsm_runtime::value::{ItemType, Occurrence, QName, SequenceType};

use super::modules::{Declared, Public};
use super::names::{XQUERY, is_reserved};
use super::scope::Focus;
use super::settings::declared_twice;
use super::{Lowerer, Result, check_chain};
use crate::core::clause::Clause;
use crate::core::types::Type;
use crate::core::{Check, Expr, External, Function, FunctionId, Global, GlobalId, VarId};
use crate::library::Builtin;
use crate::syntax::ast::{self, Annotation, Declaration, DeclarationKind, Name, Variable};
use crate::{QueryError, Span};

impl Lowerer<'_> {
    /// Lowers the declarations of the query itself, which have been announced.
    pub(super) fn declarations(&mut self, prolog: &[Declaration]) -> Result<()> {
        if let (None, Some(&(_, span))) = (self.context_item, self.context_types.first()) {
            self.context_item = Some(self.new_global(".".to_owned(), span));
            self.declared_context_item(None, true, None, span)?;
        }
        // Functions come last, so that they know the types of the variables.
        let (functions, others): (Vec<_>, Vec<_>) =
            (prolog.iter()).partition(|it| matches!(it.kind, DeclarationKind::Function { .. }));
        (others.into_iter().chain(functions)).try_for_each(|declaration| self.define(declaration))
    }

    pub(super) fn define(&mut self, Declaration { kind, span }: &Declaration) -> Result<()> {
        match kind {
            DeclarationKind::Variable {
                variable,
                external,
                value,
                ..
            } => self.global_variable(variable, *external, value.as_ref()),
            DeclarationKind::ContextItem {
                item_type,
                external,
                value,
            } => self.declared_context_item(item_type.as_ref(), *external, value.as_ref(), *span),
            DeclarationKind::Function {
                name,
                parameters,
                result_type,
                body,
                ..
            } => {
                self.focus = Focus::Absent;
                let outcome = self.scoped(|this| {
                    this.function(name, parameters, result_type.as_ref(), body.as_ref())
                });
                self.focus = Focus::Initial;
                outcome
            }
            _ => Ok(()),
        }
    }

    /// Declarations may refer to later ones, so all are named before any is lowered.
    pub(super) fn announce(&mut self, declaration: &Declaration) -> Result<Option<Declared>> {
        let span = declaration.span;
        let (declared, public) = match &declaration.kind {
            DeclarationKind::Variable {
                annotations,
                variable,
                ..
            } => {
                let is_private =
                    self.check_annotations(annotations, "XQST0116")? == Some("private");
                let (name, expanded) = (&variable.name, self.plain_name(&variable.name)?);
                self.check_in_target(name, &expanded)?;
                let global = self.new_global(format!("${name}"), name.span);
                self.core
                    .types
                    .bind_global(global, Type::of_declared(&self.declared_type(variable)?));
                if self
                    .module
                    .globals
                    .insert(expanded.clone(), global)
                    .is_some()
                {
                    return Err(declared_twice("XQST0049", &format!("`${name}`"), name.span));
                }
                let public = (!is_private).then_some(Public::Variable(expanded, global));
                (Declared::Global(global), public)
            }
            DeclarationKind::Function {
                annotations,
                name,
                parameters,
                result_type,
                ..
            } => {
                let is_private =
                    self.check_annotations(annotations, "XQST0106")? == Some("private");
                let (expanded, arity) = (self.function_name(name)?, parameters.len());
                let function = self.announce_function(name, arity)?;
                self.check_in_target(name, &expanded)?;
                let signature = self.signature(parameters, result_type.as_ref())?;
                self.core
                    .types
                    .bind_function(function, Type::of_declared(&signature.result));
                self.signatures.insert(function, signature.into());
                let public = (!is_private).then_some(Public::Function(expanded, arity, function));
                (Declared::Function(function), public)
            }
            DeclarationKind::ContextItem {
                item_type, value, ..
            } => {
                if self.module.target.is_none() {
                    self.context_item = Some(self.new_global(".".to_owned(), span));
                } else if value.is_some() {
                    let message = "a library module cannot give the context item a value";
                    return Err(QueryError::new("XQST0113", span, message));
                } else if let Some(item) = item_type {
                    self.context_types.push((self.item_type(item)?, span));
                }
                return Ok(None);
            }
            _ => return Ok(None),
        };
        self.module.public.extend(public);
        Ok(Some(declared))
    }

    fn check_in_target(&self, name: &Name, expanded: &QName) -> Result<()> {
        match &self.module.target {
            Some(target) if expanded.namespace != target.as_str() => {
                let message = format!("`{name}` is not in the namespace of its module");
                Err(QueryError::new("XQST0048", name.span, message)
                    .with_help("give it the prefix that `module namespace` declares"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn new_global(&mut self, name: String, span: Span) -> GlobalId {
        let globals = &mut self.core.query.globals;
        globals.push(Global {
            name,
            value: Expr::empty(span),
        });
        GlobalId(globals.len() as u32 - 1)
    }

    /// A function that has no body yet.
    pub(super) fn new_function(&mut self, name: &str, span: Span) -> FunctionId {
        let functions = &mut self.core.query.functions;
        functions.push(Function {
            name: name.to_owned(),
            parameters: Vec::new(),
            body: Expr::empty(span),
        });
        FunctionId(functions.len() as u32 - 1)
    }

    pub(super) fn define_function(&mut self, id: FunctionId, parameters: Vec<VarId>, body: Expr) {
        let function = &mut self.core.query.functions[id.0 as usize];
        (function.parameters, function.body) = (parameters, body);
    }

    pub(super) fn define_global(&mut self, global: GlobalId, value: Expr) {
        self.core
            .types
            .bind_global(global, self.core.types.of(&value));
        self.core.query.globals[global.0 as usize].value = value;
    }

    /// Gives `public` or `private`, if one is stated. Stating a second is the error `code`.
    fn check_annotations<'a>(
        &self,
        annotations: &'a [Annotation],
        code: &str,
    ) -> Result<Option<&'a str>> {
        let mut visibility = None;
        for Annotation { name, .. } in annotations {
            let expanded = self.expand(name, XQUERY)?;
            if expanded.namespace == XQUERY
                && matches!(expanded.local.as_str(), "public" | "private")
            {
                if visibility.replace(name.local.as_str()).is_some() {
                    return Err(declared_twice(code, "the visibility", name.span));
                }
            } else if expanded.namespace == XQUERY && expanded.local == "updating" {
                return Err(super::unsupported(name.span, "updating functions"));
            } else if is_reserved(&expanded.namespace) {
                return Err(QueryError::new(
                    "XQST0045",
                    name.span,
                    format!("`%{name}` is in a reserved namespace"),
                ));
            }
        }
        Ok(visibility)
    }

    /// What has no name cannot be `%public` or `%private`, which is the error `code`.
    pub(super) fn check_unnamed_annotations(
        &self,
        annotations: &[Annotation],
        code: &str,
    ) -> Result<()> {
        match (self.check_annotations(annotations, code)?, annotations) {
            (Some(visibility), [first, ..]) => {
                let message = format!("only a declaration can be `%{visibility}`");
                Err(QueryError::new(code, first.name.span, message))
            }
            _ => Ok(()),
        }
    }

    fn announce_function(&mut self, name: &Name, arity: usize) -> Result<FunctionId> {
        let expanded = self.function_name(name)?;
        let misplaced = |code, place| {
            let message = format!("a function cannot be declared in {place}");
            Err(QueryError::new(code, name.span, message)
                .with_help(format!("name it `local:{}`", name.local)))
        };
        if expanded.namespace.is_empty() {
            return misplaced("XQST0060", "no namespace");
        }
        if is_reserved(&expanded.namespace) {
            return misplaced("XQST0045", "a reserved namespace");
        }
        check_chain(arity, "parameters", name.span)?;
        let function = self.new_function(&name.to_string(), name.span);
        match self.module.functions.insert((expanded, arity), function) {
            Some(_) => Err(declared_twice(
                "XQST0034",
                &format!("`{name}#{arity}`"),
                name.span,
            )),
            None => Ok(function),
        }
    }

    fn global_variable(
        &mut self,
        variable: &Variable,
        is_external: bool,
        value: Option<&ast::Expr>,
    ) -> Result<()> {
        let (name, span) = (self.plain_name(&variable.name)?, variable.name.span);
        // A variable is not in scope in its own value.
        let Some(global) = self.module.globals.remove(&name) else {
            return Ok(());
        };
        let value = value
            .map(|value| {
                self.expr(value)
                    .and_then(|value| self.typed(variable, value))
            })
            .transpose();
        self.module.globals.insert(name.clone(), global);
        let value = match value? {
            Some(value) if !is_external => value,
            default => {
                let (written, declared) =
                    (variable.name.to_string(), self.declared_type(variable)?);
                // Two modules may use one prefix for different namespaces.
                let name = match self
                    .core
                    .query
                    .externals
                    .iter()
                    .any(|it| it.name == written)
                {
                    true => format!("Q{{{}}}{}", name.namespace, name.local),
                    false => written,
                };
                let key = Expr::string(&name, span);
                let given = self.core.checked(
                    Check::Convert,
                    &declared,
                    key.clone().passed_to(Builtin::External),
                );
                let declared = variable.declared_type.is_some().then_some(declared);
                self.core.query.externals.push(External {
                    name,
                    declared,
                    has_default: default.is_some(),
                });
                match default {
                    Some(default) => Expr::choose(key.passed_to(Builtin::IsBound), given, default),
                    None => given,
                }
            }
        };
        self.define_global(global, value);
        Ok(())
    }

    fn declared_context_item(
        &mut self,
        item_type: Option<&ast::ItemType>,
        is_external: bool,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Result<()> {
        let item = item_type.map_or(Ok(ItemType::Any), |item| self.item_type(item))?;
        let value = value.map(|value| self.expr(value)).transpose()?;
        let value = value
            .filter(|_| !is_external || self.options.no_input)
            .unwrap_or_else(|| self.input(span));
        let required = self.context_types.iter().map(|(item, _)| item.clone());
        let value = required.chain([item]).fold(value, |value, item| {
            let expected = SequenceType::new(item, Occurrence::One);
            self.core
                .checked(Check::Require("XPTY0004"), &expected, value)
        });
        if let Some(global) = self.context_item {
            self.define_global(global, value);
        }
        Ok(())
    }

    fn function(
        &mut self,
        name: &Name,
        declared: &[Variable],
        result_type: Option<&ast::SequenceType>,
        body: Option<&ast::Expr>,
    ) -> Result<()> {
        let result = self.optional_type(result_type)?;
        let (parameters, body) =
            self.function_body(declared, &result, |this, converted| match body {
                Some(body) => this.expr(body),
                None => this.rust_call(name, converted, &result),
            })?;
        let id = self.module.functions[&(self.function_name(name)?, declared.len())];
        self.define_function(id, parameters, body);
        Ok(())
    }

    /// A function converts its own arguments, so that their types are known in its body.
    pub(super) fn function_body(
        &mut self,
        declared: &[Variable],
        result: &SequenceType,
        body: impl FnOnce(&mut Self, Vec<(VarId, SequenceType)>) -> Result,
    ) -> Result<(Vec<VarId>, Expr)> {
        let (mut parameters, mut conversions, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let mut converted = Vec::new();
        for parameter in declared {
            let name = &parameter.name;
            if !names.insert(self.plain_name(name)?) {
                return Err(declared_twice(
                    "XQST0039",
                    &format!("the parameter `${name}`"),
                    name.span,
                ));
            }
            let given = self.declare(name, Type::any())?;
            parameters.push(given);
            let value = self.core.checked(
                Check::Convert,
                &self.declared_type(parameter)?,
                Expr::var(given, name.span),
            );
            let mut var = given;
            if !value.is_var(given) {
                var = self.declare(name, self.core.types.of(&value))?;
                conversions.push(Clause::Let { var, value });
            }
            converted.push((var, self.declared_type(parameter)?));
        }
        let body = body(self, converted)?;
        let body = self.core.checked(Check::Convert, result, body);
        Ok((parameters, body.within(conversions)))
    }
}
