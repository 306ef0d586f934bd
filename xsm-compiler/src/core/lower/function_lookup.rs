//! `fn:function-lookup`.
//!
//! With a constant name and arity it is a named reference. Otherwise it is a search through every
//! function that the module can name, which is the only thing that links the whole library.

use std::collections::BTreeMap;

use xsm_runtime::value::{Atomic, QName};

use super::call::{Callee, MOST_PARAMETERS};
use super::names::standard_name;
use super::scope::Focus;
use super::sequence_type::atomic_type_names;
use super::standard::{Overload, Standard};
use super::{Lowerer, Result, raise};
use crate::Span;
use crate::core::clause::Clause;
use crate::core::types::Type;
use crate::core::{Expr, FunctionId, VarId};
use crate::library::Builtin;

const LIST_TYPES: [&str; 3] = ["xs:ENTITIES", "xs:IDREFS", "xs:NMTOKENS"];

impl Lowerer<'_> {
    pub(super) fn function_lookup(&mut self, name: Expr, arity: Expr, span: Span) -> Result {
        if let (Some(name), Some(arity)) = (
            name.as_literal().and_then(Atomic::as_qname),
            arity.as_integer(),
        ) {
            let found = usize::try_from(arity)
                .ok()
                .and_then(|arity| Some((self.callee(name, arity)?, arity)));
            return found.map_or(Ok(Expr::empty(span)), |(callee, arity)| {
                self.named_item(callee, name, arity, span)
            });
        }
        let search = self.search(span)?;
        let mut arguments = vec![name.passed_to(Builtin::ExpandedName), arity];
        arguments.extend(self.focus_or_errors(span));
        Ok(Expr::apply(search, arguments, span))
    }

    /// The context item, position and size. If there are none, that is an error only where one is used.
    fn focus_or_errors(&mut self, span: Span) -> [Expr; 3] {
        let initial_use = self.initial_use;
        let focus = match self.focus {
            Focus::Initial if self.core.query.reads_collection => [(); 3].map(|()| {
                raise(
                    "XPDY0002",
                    "a query that calls `collection()` has no context item",
                    span,
                )
            }),
            _ => [
                self.context_item(span),
                self.context_number(|focus| focus.position, span),
                self.context_number(|focus| focus.size, span),
            ],
        };
        self.initial_use = initial_use;
        focus.map(|part| {
            if part.is_computed() {
                part
            } else {
                self.core.or_caught(part)
            }
        })
    }

    /// The function from an expanded name, an arity and a focus to an item.
    fn search(&mut self, span: Span) -> Result<FunctionId> {
        if let Some(search) = self.module.lookup {
            return Ok(search);
        }
        let search = self.new_function("function-lookup", span);
        self.module.lookup = Some(search);
        let parameters = ["name", "arity", "item", "position", "last"]
            .map(|it| self.core.variable(it, Type::any()));
        let [wanted, wanted_arity, focus @ ..] = parameters;
        let test = |function, var, value| Expr::call(function, [Expr::var(var, span), value], span);
        let mut cases = Vec::new();
        for (key, (name, arities)) in self.every_function() {
            let mut found = Expr::empty(span);
            for arity in arities {
                let Some(callee) = self.callee(&name, arity) else {
                    continue;
                };
                let (wanted, value) = (wanted_arity, Expr::literal(arity as i64, span));
                found = match callee {
                    // A call of it changes how the whole query runs, so it must be written out.
                    Callee::Standard(Overload {
                        lowering: Standard::Collection,
                        ..
                    }) => found,
                    Callee::Standard(Overload {
                        lowering: Standard::Plain(Builtin::Concat),
                        ..
                    }) => {
                        found = self.variadic(Expr::var(wanted, span)).only_if(test(
                            Builtin::IntegerGe,
                            wanted,
                            value,
                        ));
                        break;
                    }
                    _ => {
                        let item =
                            self.named_item_with(callee, &name, arity, span, |this, arguments| {
                                this.call_with_focus(callee, arguments, focus, span)
                            })?;
                        Expr::choose(test(Builtin::IntegerEq, wanted, value), item, found)
                    }
                };
            }
            let is_named = test(Builtin::StringEq, wanted, Expr::string(&key, span));
            cases.push((key, found.only_if(is_named)));
        }
        let body = Expr::by_halves(cases, &|key: &String| {
            test(Builtin::StringLt, wanted, Expr::string(key, span))
        });
        self.define_function(
            search,
            parameters.into(),
            body.unwrap_or_else(|| Expr::empty(span)),
        );
        Ok(search)
    }

    /// Each name by its expanded form, with the arities that it may have.
    fn every_function(&self) -> BTreeMap<String, (QName, Vec<usize>)> {
        let key = |name: &QName| format!("Q{{{}}}{}", name.namespace, name.local);
        let standard = Overload::names()
            .chain(LIST_TYPES)
            .map(str::to_owned)
            .chain(atomic_type_names());
        let standard = standard.filter_map(|it| standard_name(&it));
        let mut all = BTreeMap::from_iter(
            standard.map(|name| (key(&name), (name, Vec::from_iter(0..=MOST_PARAMETERS)))),
        );
        let mut declared = Vec::from_iter(&self.module.functions);
        declared.sort_by_key(|(_, id)| **id);
        for ((name, arity), _) in declared {
            all.entry(key(name))
                .or_insert_with(|| (name.clone(), Vec::new()))
                .1
                .push(*arity);
        }
        all
    }

    fn call_with_focus(
        &mut self,
        callee: Callee,
        arguments: Vec<Expr>,
        given: [VarId; 3],
        span: Span,
    ) -> Result {
        let (focus, call) =
            self.focused(Type::any(), |this| this.call_of(callee, arguments, span))?;
        let pairs = [focus.item, focus.position, focus.size]
            .into_iter()
            .zip(given);
        let bindings = pairs
            .filter(|(var, _)| call.uses(*var))
            .map(|(var, given)| Clause::Let {
                var,
                value: Expr::var(given, span).passed_to(Builtin::UnlessCaught),
            });
        let bindings = bindings.collect();
        Ok(call.within(bindings))
    }
}
