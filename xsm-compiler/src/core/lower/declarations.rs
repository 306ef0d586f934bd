//! The variables, functions and context item that a prolog declares.

use std::collections::HashSet;

use xsm_runtime::value::{ItemType, Occurrence, SequenceType};

use super::names::{XQUERY, is_reserved};
use super::scope::Focus;
use super::settings::declared_twice;
use super::{Lowerer, Result, check_chain};
use crate::core::clause::Clause;
use crate::core::types::Type;
use crate::core::{Check, Expr, External, Function, FunctionId, Global, GlobalId};
use crate::library::Builtin;
use crate::syntax::ast::{self, Annotation, Declaration, DeclarationKind, Name, Variable};
use crate::{QueryError, Span};

impl Lowerer<'_> {
    /// Declarations may refer to later ones, so all are named before any is lowered.
    pub(super) fn declarations(&mut self, prolog: &[Declaration]) -> Result<()> {
        prolog
            .iter()
            .try_for_each(|declaration| self.announce(declaration))?;
        for Declaration { kind, span } in prolog {
            match kind {
                DeclarationKind::Variable {
                    variable,
                    external,
                    value,
                    ..
                } => {
                    self.global_variable(variable, *external, value.as_ref())?;
                }
                DeclarationKind::ContextItem {
                    item_type,
                    external,
                    value,
                } => {
                    self.declared_context_item(
                        item_type.as_ref(),
                        *external,
                        value.as_ref(),
                        *span,
                    )?;
                }
                _ => {}
            }
        }
        self.focus = Focus::Absent;
        for declaration in prolog {
            if let DeclarationKind::Function {
                name,
                parameters,
                result_type,
                body,
                ..
            } = &declaration.kind
            {
                self.scoped(|this| {
                    this.function(name, parameters, result_type.as_ref(), body.as_ref())
                })?;
            }
        }
        self.focus = Focus::Initial;
        Ok(())
    }

    fn announce(&mut self, declaration: &Declaration) -> Result<()> {
        match &declaration.kind {
            DeclarationKind::Variable {
                annotations,
                variable,
                ..
            } => {
                self.check_annotations(annotations, "XQST0116")?;
                let name = &variable.name;
                let global = self.new_global(format!("${name}"), name.span);
                self.core
                    .types
                    .bind_global(global, Type::of_declared(&self.declared_type(variable)?));
                if self
                    .globals
                    .insert(self.plain_name(name)?, global)
                    .is_some()
                {
                    return Err(declared_twice("XQST0049", &format!("`${name}`"), name.span));
                }
            }
            DeclarationKind::ContextItem { .. } => {
                self.context_item = Some(self.new_global(".".to_owned(), declaration.span))
            }
            DeclarationKind::Function {
                annotations,
                name,
                parameters,
                result_type,
                ..
            } => {
                self.check_annotations(annotations, "XQST0106")?;
                let function = self.announce_function(name, parameters.len())?;
                self.core.types.bind_function(
                    function,
                    Type::of_declared(&self.optional_type(result_type.as_ref())?),
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn new_global(&mut self, name: String, span: Span) -> GlobalId {
        let globals = &mut self.core.query.globals;
        globals.push(Global {
            name,
            value: Expr::empty(span),
        });
        GlobalId(globals.len() as u32 - 1)
    }

    fn define_global(&mut self, global: GlobalId, value: Expr) {
        self.core
            .types
            .bind_global(global, self.core.types.of(&value));
        self.core.query.globals[global.0 as usize].value = value;
    }

    /// Stating both or either of `%public` and `%private` twice is the error `code`.
    fn check_annotations(&self, annotations: &[Annotation], code: &str) -> Result<()> {
        let mut has_visibility = false;
        for Annotation { name, .. } in annotations {
            let expanded = self.expand(name, XQUERY)?;
            if expanded.namespace == XQUERY
                && matches!(expanded.local.as_str(), "public" | "private")
            {
                if std::mem::replace(&mut has_visibility, true) {
                    return Err(declared_twice(code, "the visibility", name.span));
                }
            } else if is_reserved(&expanded.namespace) {
                return Err(QueryError::new(
                    "XQST0045",
                    name.span,
                    format!("`%{name}` is in a reserved namespace"),
                ));
            }
        }
        Ok(())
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
        let functions = &mut self.core.query.functions;
        let function = FunctionId(functions.len() as u32);
        functions.push(Function {
            name: name.to_string(),
            parameters: Vec::new(),
            body: Expr::empty(name.span),
        });
        match self.functions.insert((expanded, arity), function) {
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
        let Some(global) = self.globals.remove(&name) else {
            return Ok(());
        };
        let value = value
            .map(|value| {
                self.expr(value)
                    .and_then(|value| self.typed(variable, value))
            })
            .transpose()?;
        self.globals.insert(name, global);
        let value = match value {
            Some(value) if !is_external => value,
            default => {
                let (name, declared) = (variable.name.to_string(), self.declared_type(variable)?);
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
        let item = item_type.map_or(Ok(ItemType::Any), |item| self.item_type(item, span))?;
        let value = value.map(|value| self.expr(value)).transpose()?;
        let value = value
            .filter(|_| !is_external || self.options.no_input)
            .unwrap_or_else(|| self.input(span));
        let value = self.core.checked(
            Check::Require("XPTY0004"),
            &SequenceType::new(item, Occurrence::One),
            value,
        );
        if let Some(global) = self.context_item {
            self.define_global(global, value);
        }
        Ok(())
    }

    /// The function converts its own arguments, so that their types are known in its body.
    fn function(
        &mut self,
        name: &Name,
        declared: &[Variable],
        result_type: Option<&ast::SequenceType>,
        body: Option<&ast::Expr>,
    ) -> Result<()> {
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
        let body = match body {
            Some(body) => self.expr(body)?,
            None => self.rust_call(name, converted, &self.optional_type(result_type)?)?,
        };
        let body = self
            .core
            .checked(Check::Convert, &self.optional_type(result_type)?, body);
        let index = self.functions[&(self.function_name(name)?, declared.len())].0 as usize;
        let function = &mut self.core.query.functions[index];
        (function.parameters, function.body) = (parameters, body.within(conversions));
        Ok(())
    }
}
