//! A scope's body as a sequence of steps.
//!
//! Sequences, conditions and constructors around a stream are taken apart, so that the stream can
//! pass through them. What has no stream in such a place stays one expression.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::holding::fold_name;
use super::scope::OpenScope;
use super::{Builder, Destination};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;
use crate::machine::{Action, Change, Condition, Payload, RegisterKind, Target};

/// One thing that a body does.
pub enum Step {
    Do(Action),
    /// Waits until an operand is complete, and makes its value ready.
    Need(VarId),
    /// Passes on a stream's results, with this action, until it is complete.
    Forward(VarId, Action),
    If {
        condition: Condition,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
}

impl Builder {
    pub(super) fn steps(&mut self, scope: &OpenScope, destination: Destination) -> Vec<Step> {
        let body = self.plan.scopes[scope.id.0].body.clone();
        self.capture_for(&body);
        let mut writer = StepWriter {
            builder: self,
            scope,
            steps: Vec::new(),
            lets: HashMap::new(),
            assigned: HashSet::new(),
        };
        writer.put(body, destination);
        writer.steps
    }
}

struct StepWriter<'a> {
    builder: &'a mut Builder,
    scope: &'a OpenScope,
    steps: Vec<Step>,
    /// A `let` is computed when first needed, so that what comes before need not wait for it.
    lets: HashMap<VarId, Expr>,
    assigned: HashSet<VarId>,
}

impl StepWriter<'_> {
    fn put(&mut self, expr: Expr, destination: Destination) {
        with_stack(|| self.put_here(expr, destination));
    }

    fn put_here(&mut self, expr: Expr, destination: Destination) {
        let (to, span) = (destination.target, expr.span);
        let is_split = match expr.kind {
            ExprKind::If { .. } | ExprKind::Let { .. } | ExprKind::Sequence(_) => self.waits(&expr),
            _ => self.streams(&expr, destination.is_markup),
        };
        match expr.kind {
            _ if expr.is_empty() => {}
            ExprKind::Var(stream) if is_split => {
                let what = Payload::Stored(self.builder.by_variable[&stream]);
                self.steps
                    .push(Step::Forward(stream, Action::Put { to, what }));
            }
            ExprKind::Sequence(parts) if is_split => parts
                .into_iter()
                .for_each(|part| self.put(part, destination)),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } if is_split => self.choose(*condition, *then, *otherwise, destination),
            ExprKind::Let {
                var,
                value,
                mut body,
            } if is_split => {
                let var = self.builder.renamed(var, &mut body);
                // Any other may be computed again, after a branch that needed it.
                let is_once = !value.is_pure()
                    || value.descendants().any(|expr| self.is_streaming_fold(expr));
                self.lets.insert(var, *value);
                if is_once {
                    self.assign(var);
                }
                self.put(*body, destination);
            }
            ExprKind::For {
                var,
                position,
                source,
                body,
            } if is_split => self.for_each(var, position, *source, *body, destination),
            ExprKind::Element(mut element) if is_split => {
                let content = std::mem::take(&mut element.content);
                let tag = self.prepare(Expr::new(ExprKind::Element(element), span));
                let tag = self.builder.expression(tag);
                self.write(to, Payload::StartElement(tag));
                for (index, part) in content.into_iter().enumerate() {
                    if index > 0 {
                        self.write(to, Payload::Boundary);
                    }
                    self.put(part, destination);
                }
                self.write(to, Payload::EndElement(tag));
            }
            ExprKind::Call { arguments, .. } if is_split => {
                self.write(to, Payload::StartArray);
                self.put(
                    Expr::sequence(arguments, span),
                    Destination {
                        is_markup: false,
                        ..destination
                    },
                );
                self.write(to, Payload::EndArray);
            }
            kind => {
                let value = self.prepare(Expr::new(kind, span));
                let value = self.builder.expression(value);
                self.write(to, Payload::Value(value));
            }
        }
    }

    fn write(&mut self, to: Target, what: Payload) {
        self.steps.push(Step::Do(Action::Put { to, what }));
    }

    /// Tests the parts of a condition one by one, so that each can decide as soon as it is known.
    fn choose(
        &mut self,
        mut condition: Expr,
        then: Expr,
        otherwise: Expr,
        destination: Destination,
    ) {
        if let ExprKind::If {
            condition: first,
            then: second,
            otherwise: fallback,
        } = &mut condition.kind
        {
            match (second.as_boolean(), fallback.as_boolean()) {
                (Some(false), Some(true)) => {
                    return self.put(Expr::choose(first.take(), otherwise, then), destination);
                }
                (_, Some(false)) if otherwise.is_empty() => {
                    return self.put(
                        then.only_if(second.take()).only_if(first.take()),
                        destination,
                    );
                }
                _ => {}
            }
        }
        let condition = self.prepare(condition);
        let condition = Condition::Holds(self.builder.expression(condition), destination.target);
        let [then, otherwise] = [then, otherwise].map(|branch| {
            let (before, assigned) = (std::mem::take(&mut self.steps), self.assigned.clone());
            self.put(branch, destination);
            self.assigned = assigned;
            std::mem::replace(&mut self.steps, before)
        });
        self.steps.push(Step::If {
            condition,
            then,
            otherwise,
        });
    }

    /// A loop over a source that streams. It moves inward until it meets each stream.
    fn for_each(
        &mut self,
        var: VarId,
        position: Option<VarId>,
        mut source: Expr,
        mut body: Expr,
        destination: Destination,
    ) {
        self.hoist_folds(&mut body, [var].into_iter().chain(position).collect());
        if let ExprKind::Var(stream) = source.kind {
            let header =
                |var: &VarId| self.is_late(*var) && self.builder.is_unbounded_selection(*var);
            self.builder.waits_for_header |= body.free_variables().iter().any(header);
            self.require(&body);
            let what = self.builder.each(
                self.scope,
                self.builder.by_variable[&stream],
                var,
                position,
                body,
            );
            return self.steps.push(Step::Forward(
                stream,
                Action::Put {
                    to: destination.target,
                    what,
                },
            ));
        }
        let first_result = usize::from(!matches!(source.kind, ExprKind::Sequence(_)));
        for result in source
            .children_mut()
            .into_iter()
            .skip(first_result)
            .filter(|result| !result.is_empty())
        {
            *result = Expr::for_each(var, None, result.take(), body.clone());
        }
        self.put(source, destination);
    }

    fn is_late(&self, var: VarId) -> bool {
        self.builder.producers.contains_key(&var)
    }

    /// Whether `expr` reads something that may not be known yet.
    fn waits(&self, expr: &Expr) -> bool {
        let is_late = |var| {
            self.is_late(var) || self.lets.contains_key(&var) && !self.assigned.contains(&var)
        };
        expr.descendants()
            .any(|expr| matches!(expr.kind, ExprKind::Var(var) if is_late(var)))
    }

    /// Whether a stream's results can pass through `expr` as they come.
    fn streams(&self, expr: &Expr, is_markup: bool) -> bool {
        let streams = |expr: &Expr| self.streams(expr, is_markup);
        with_stack(|| match &expr.kind {
            ExprKind::Var(var) => self
                .builder
                .plan
                .operands
                .get(var)
                .is_some_and(|operand| operand.is_stream()),
            ExprKind::Sequence(parts) => parts.iter().any(streams),
            ExprKind::Let { body, .. } => streams(body),
            ExprKind::If {
                then, otherwise, ..
            } => streams(then) || streams(otherwise),
            ExprKind::For {
                position, source, ..
            } => {
                (position.is_none() || matches!(source.kind, ExprKind::Var(_)))
                    && self.streams(source, false)
            }
            ExprKind::Element(element) => is_markup && element.content.iter().any(streams),
            _ => {
                is_markup
                    && matches!(expr.arguments_of(Builtin::CurlyArray), Some([members]) if self.streams(members, false))
            }
        })
    }

    fn is_streaming_fold(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Fold { input, .. } if self.streams(input, false))
    }

    /// Adds the steps after which `expr` can be computed, and gives what is left to compute.
    fn prepare(&mut self, mut expr: Expr) -> Expr {
        self.hoist_folds(&mut expr, BTreeSet::new());
        self.require(&expr);
        expr
    }

    fn hoist_folds(&mut self, expr: &mut Expr, mut bound: BTreeSet<VarId>) {
        expr.visit_mut(|inner| {
            bound.extend(inner.binds());
            if self.is_streaming_fold(inner) && inner.free_variables().is_disjoint(&bound) {
                *inner = self.fold(inner.take());
            }
        });
    }

    fn require(&mut self, expr: &Expr) {
        for var in expr.free_variables() {
            if self.lets.contains_key(&var) {
                self.assign(var);
            } else if self
                .builder
                .plan
                .operands
                .get(&var)
                .is_some_and(|operand| operand.scope == self.scope.id)
            {
                self.steps.push(Step::Need(var));
            }
        }
    }

    /// Runs a fold over streams in a register, and gives a reference to that.
    fn fold(&mut self, fold: Expr) -> Expr {
        let ExprKind::Fold { kind, input } = fold.kind else {
            return fold;
        };
        let builder = &mut *self.builder;
        let first = input.free_variables().into_iter().find(|var| {
            builder
                .plan
                .operands
                .get(var)
                .is_some_and(|operand| operand.is_stream())
        });
        let label = format!(
            "{} {}",
            fold_name(&kind),
            first
                .map(|stream| builder.describe(stream))
                .unwrap_or_default()
        );
        let holds = builder.fold_holding(
            &kind,
            builder.until_end(self.scope.id, first, label.clone(), fold.span),
        );
        let register = builder.register_in(self.scope.id, RegisterKind::Fold(kind), label);
        let var = builder.plan.query.fresh_variable("fold");
        builder.registers[register.0].holds = holds;
        builder.bind(var, register);
        self.put(
            *input,
            Destination {
                target: Target::Register(register),
                is_markup: false,
            },
        );
        self.steps
            .push(Step::Do(Action::Update(register, Change::Settle)));
        Expr::var(var, fold.span)
    }

    fn assign(&mut self, var: VarId) {
        if !self.assigned.insert(var) {
            return;
        }
        let value = self.lets[&var].clone();
        if !self.builder.by_variable.contains_key(&var) {
            let label = format!("${}", self.builder.plan.query.name_of(var));
            let register = self
                .builder
                .register_in(self.scope.id, RegisterKind::Value, label);
            self.builder.registers[register.0].holds =
                self.builder.state_holding(&value, self.scope.id);
            self.builder.bind(var, register);
        }
        let value = with_stack(|| self.prepare(value));
        let assign = Change::Assign(self.builder.expression(value));
        self.steps.push(Step::Do(Action::Update(
            self.builder.by_variable[&var],
            assign,
        )));
    }
}
