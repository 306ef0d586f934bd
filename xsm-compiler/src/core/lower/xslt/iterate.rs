//! `xsl:iterate`, as a loop whose parameters are in slots. The first slot says whether it has ended.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{QName, SequenceType};

use super::rules::parameters_of;
use crate::Span;
use crate::core::clause::Clause;
use crate::core::lower::scope::Focus;
use crate::core::lower::{Lowerer, Result};
use crate::core::types::Type;
use crate::core::{Check, Expr, VarId, with_stack};
use crate::library::Builtin;
use crate::xslt::{Child, Element};

#[derive(Clone)]
pub(super) struct Iteration {
    state: VarId,
    parameters: Vec<(QName, Option<SequenceType>)>,
    /// The instructions after which a round has nothing left to do.
    tails: Vec<Span>,
}

impl Iteration {
    fn on_slot(&self, function: Builtin, slot: usize, value: Option<Expr>, span: Span) -> Expr {
        let arguments = [
            Expr::var(self.state, span),
            Expr::literal(slot as i64, span),
        ]
        .into_iter()
        .chain(value);
        Expr::call(function, Vec::from_iter(arguments), span)
    }

    fn goes_on(&self, span: Span) -> Expr {
        self.on_slot(Builtin::ReadSlot, 0, None, span)
            .fold(FoldKind::Exists)
            .negated()
    }
}

fn add_tails(element: &Element, tails: &mut Vec<Span>) {
    let is_counted =
        |child: &&Child| child.named("fallback").is_none() && child.named("catch").is_none();
    let last = element.children.iter().rfind(is_counted);
    let branches = element
        .elements()
        .filter(|it| it.is("when") || it.is("otherwise") || it.is("catch"));
    branches.for_each(|branch| with_stack(|| add_tails(branch, tails)));
    if let Some(Child::Element(last)) = last {
        tails.push(last.span);
        if last.is("if") || last.is("choose") || last.is("try") {
            with_stack(|| add_tails(last, tails));
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn iterate(&mut self, element: &Element) -> Result {
        let (items, span) = (self.required_select(element, "select")?, element.span);
        let mut iteration = Iteration {
            state: self.core.variable("state", Type::any().one_item()),
            parameters: Vec::new(),
            tails: Vec::new(),
        };
        add_tails(element, &mut iteration.tails);
        let (mut bindings, mut first) = (Vec::new(), vec![Expr::empty(span)]);
        self.scoped(|this| {
            for (name, parameter, is_tunnel) in parameters_of(element, "param")? {
                let expected = this.type_in(parameter)?;
                if is_tunnel || parameter.is_set("required")? {
                    return Err(parameter.fault(
                        "XTSE0020",
                        "a parameter of `xsl:iterate` cannot be required, or tunnel",
                    ));
                }
                if !parameter.has("select")
                    && parameter.children.is_empty()
                    && expected.as_ref().is_some_and(|it| !it.occurrence.allows(0))
                {
                    return Err(parameter.fault("XTSE3520", "this parameter needs a first value"));
                }
                let value = this.value_of_variable(parameter, "XTTE0600")?;
                let var = this.declare_expanded(name.clone(), this.core.types.of(&value));
                bindings.push(Clause::Let { var, value });
                first.push(Expr::var(var, span));
                iteration.parameters.push((name, expected));
            }
            Ok(())
        })?;
        bindings.push(Clause::Let {
            var: iteration.state,
            value: Expr::call(Builtin::Slots, first, span),
        });
        let rounds = self.with_focus_on(items, |this, _| {
            let clauses = this.read_parameters(&iteration, span);
            this.xslt.within.iteration = Some(iteration.clone());
            let body =
                this.constructor(element, element.content_after(&["param", "on-completion"]))?;
            Ok(body.within(clauses).only_if(iteration.goes_on(span)))
        })?;
        let completion = element.all("on-completion").next().map(|last| {
            self.enclosed(|this| {
                let clauses = this.read_parameters(&iteration, span);
                (this.focus, this.xslt.within.iteration) = (Focus::Absent, None);
                Ok(this
                    .select_or_content(last)?
                    .within(clauses)
                    .only_if(iteration.goes_on(span)))
            })
        });
        Ok(
            Expr::sequence([rounds].into_iter().chain(completion.transpose()?), span)
                .within(bindings),
        )
    }

    fn read_parameters(&mut self, iteration: &Iteration, span: Span) -> Vec<Clause> {
        let read = |((name, expected), slot): (&(QName, Option<SequenceType>), usize)| {
            let value = iteration.on_slot(Builtin::ReadSlot, slot, None, span);
            let value = self.core.checked(
                Check::Require("XTTE0590"),
                expected.as_ref().unwrap_or(&SequenceType::ANY),
                value,
            );
            Clause::Let {
                var: self.declare_expanded(name.clone(), self.core.types.of(&value)),
                value,
            }
        };
        iteration.parameters.iter().zip(1..).map(read).collect()
    }

    /// `xsl:break` and `xsl:next-iteration`
    pub(super) fn end_of_round(&mut self, element: &Element) -> Result {
        let span = element.span;
        let iteration = self
            .xslt
            .within
            .iteration
            .clone()
            .filter(|it| it.tails.contains(&span));
        let iteration = iteration.ok_or_else(|| {
            element.fault(
                "XTSE3120",
                format!(
                    "`{}` must be the last thing that a round of `xsl:iterate` does",
                    element.name
                ),
            )
        })?;
        if element.is("break") {
            let end =
                iteration.on_slot(Builtin::StoreSlot, 0, Some(Expr::literal(true, span)), span);
            return Ok(Expr::sequence(
                [self.select_or_content(element)?, end],
                span,
            ));
        }
        let mut stores = Vec::new();
        for (name, parameter, is_tunnel) in parameters_of(element, "with-param")? {
            let Some(index) = iteration
                .parameters
                .iter()
                .position(|it| it.0 == name && !is_tunnel)
            else {
                return Err(parameter.fault(
                    "XTSE3130",
                    format!("`xsl:iterate` has no parameter `${name}`"),
                ));
            };
            let value = self.value_of_variable(parameter, "XTTE0570")?;
            let value = self.coerced(value, iteration.parameters[index].1.as_ref(), "XTTE0590");
            stores.push(iteration.on_slot(Builtin::StoreSlot, index + 1, Some(value), span));
        }
        Ok(Expr::sequence(stores, span))
    }
}
