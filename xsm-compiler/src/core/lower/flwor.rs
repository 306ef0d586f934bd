//! FLWOR expressions.
//!
//! `for`, `let` and `where` only nest. `order by`, `group by` and `count` look at all the tuples
//! before them: each makes a real tuple of the variables that are still used, and what follows
//! loops over those.

use xsm_runtime::operators::{FoldKind, SortKey};
use xsm_runtime::value::AtomicType;

use super::expr::OPTIONAL_ATOMIC;
use super::{Lowerer, Result, check_chain};
use crate::core::clause::Clause;
use crate::core::types::{Cardinality, Type};
use crate::core::{Check, Expr, VarId};
use crate::library::Builtin;
use crate::syntax::ast::{self, ClauseKind, GroupKey, Name, OrderKey, Variable};
use crate::{QueryError, Span};

/// The clauses up to one that looks at all their tuples.
struct Stage {
    clauses: Vec<Clause>,
    end: StageEnd,
    /// Each variable before the end, and the one that stands for it afterwards.
    carried: Vec<(VarId, VarId)>,
    /// Numbers the tuples that come out of the end.
    position: Option<VarId>,
    span: Span,
}

enum StageEnd {
    Sort(Vec<SortKey>, Vec<Expr>),
    /// The value of each key, and its variable afterwards.
    Group(Vec<(Expr, VarId)>),
    Count,
}

fn needs_all_tuples(clause: &ast::Clause) -> bool {
    matches!(
        clause.kind,
        ClauseKind::OrderBy { .. } | ClauseKind::GroupBy(_) | ClauseKind::Count(_)
    )
}

fn sorted(
    order: Vec<SortKey>,
    mut keys: Vec<Expr>,
    value: Expr,
    clauses: Vec<Clause>,
    span: Span,
) -> Expr {
    keys.push(value);
    Expr {
        span,
        ..Expr::tuple(keys, span)
            .within(clauses)
            .fold(FoldKind::Sort(order))
    }
}

/// The position of the only loop, over the tuples of `stage` or in the `clauses` after it, if it
/// counts their tuples and is not taken.
fn free_position<'a>(
    stage: Option<&'a mut Stage>,
    clauses: &'a mut [Clause],
) -> Option<&'a mut Option<VarId>> {
    let mut loops = clauses
        .iter_mut()
        .filter(|clause| !matches!(clause, Clause::Let { .. }));
    match (stage, loops.next(), loops.next()) {
        (Some(Stage { position, .. }), None, _)
        | (None, Some(Clause::For { position, .. }), None) => {
            position.is_none().then_some(position)
        }
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn flwor(&mut self, written: &[ast::Clause], result: &ast::Expr) -> Result {
        let mark = self.variables.mark();
        let (mut stages, mut clauses) = (Vec::new(), Vec::new());
        // A last `order by` sorts finished results, and so holds no variables.
        let last_end = written.iter().rposition(needs_all_tuples);
        let mut last_sort = None;
        for (index, ast::Clause { kind, span }) in written.iter().enumerate() {
            let (mut position, mut after) = (None, Vec::new());
            let (end, carried) = match kind {
                ClauseKind::OrderBy { keys, .. } if Some(index) == last_end => {
                    last_sort = Some((self.sort_keys(keys)?, clauses.len(), *span));
                    continue;
                }
                ClauseKind::OrderBy { keys, .. } => {
                    let (order, keys) = self.sort_keys(keys)?;
                    (StageEnd::Sort(order, keys), self.carry(mark, |known| known))
                }
                ClauseKind::GroupBy(keys) => {
                    self.group_by(keys, mark, [&mut clauses, &mut after], *span)?
                }
                ClauseKind::Count(name) => {
                    if let Some(free) = free_position(stages.last_mut(), &mut clauses) {
                        *free = Some(self.declare_position(name)?);
                        continue;
                    }
                    let carried = self.carry(mark, |known| known);
                    position = Some(self.declare_position(name)?);
                    (StageEnd::Count, carried)
                }
                nesting => {
                    self.nesting_clause(nesting, &mut clauses, *span)?;
                    continue;
                }
            };
            stages.push(Stage {
                clauses: std::mem::replace(&mut clauses, after),
                end,
                carried,
                position,
                span: *span,
            });
        }
        let result = self.expr(result)?;
        let tail = clauses.split_off(last_sort.as_ref().map_or(0, |(_, length, _)| *length));
        let mut leading = self.join_stages(stages);
        leading.extend(clauses);
        Ok(match last_sort {
            Some(((order, keys), _, span)) => {
                sorted(order, keys, result.within(tail), leading, span)
            }
            None => result.within(tail).within(leading),
        })
    }

    /// The clauses that bind the variables after the last stage.
    fn join_stages(&mut self, mut stages: Vec<Stage>) -> Vec<Clause> {
        for stage in stages.iter_mut().rev() {
            stage.carried.retain(|(_, after)| self.used.contains(after));
            self.used
                .extend(stage.carried.iter().map(|(before, _)| *before));
        }
        stages.into_iter().fold(Vec::new(), |mut clauses, stage| {
            clauses.extend(stage.clauses);
            self.end_stage(Stage { clauses, ..stage })
        })
    }

    fn end_stage(
        &mut self,
        Stage {
            clauses,
            end,
            carried,
            position,
            span,
        }: Stage,
    ) -> Vec<Clause> {
        let mut fields: Vec<_> = carried
            .iter()
            .map(|(before, _)| Expr::var(*before, span))
            .collect();
        let mut bound: Vec<_> = carried.iter().map(|(_, after)| *after).collect();
        let source = match end {
            StageEnd::Sort(order, keys) => {
                sorted(order, keys, Expr::tuple(fields, span), clauses, span)
            }
            StageEnd::Count => Expr::tuple(fields, span).within(clauses),
            StageEnd::Group(keys) => {
                let kind = FoldKind::Group {
                    keys: keys.len(),
                    members: vec![FoldKind::Items; fields.len()],
                };
                let (values, variables): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
                fields.splice(..0, values);
                bound.splice(..0, variables);
                Expr {
                    span,
                    ..Expr::tuple(fields, span).within(clauses).fold(kind)
                }
            }
        };
        self.each_tuple(source, position, bound, span)
    }

    /// Loops over tuples, binding a variable to each field.
    fn each_tuple(
        &mut self,
        source: Expr,
        position: Option<VarId>,
        fields: Vec<VarId>,
        span: Span,
    ) -> Vec<Clause> {
        let tuple = self.core.variable_over("tuple", &source);
        let fields = fields
            .into_iter()
            .enumerate()
            .map(|(index, var)| Clause::Let {
                var,
                value: Expr::field(tuple, index, span),
            });
        std::iter::once(Clause::For {
            var: tuple,
            position,
            source,
        })
        .chain(fields)
        .collect()
    }

    /// Replaces each variable declared since `mark` by a new one, whose type `change` gives.
    fn carry(&mut self, mark: usize, change: impl Fn(Type) -> Type) -> Vec<(VarId, VarId)> {
        let visible: Vec<_> = self
            .variables
            .since(mark)
            .into_iter()
            .map(|(name, var)| (name.clone(), *var))
            .collect();
        self.variables.restore(mark);
        let renew = |(name, before)| {
            (
                before,
                self.declare_expanded(name, change(self.core.types.of_variable(before).detached())),
            )
        };
        visible.into_iter().map(renew).collect()
    }

    fn sort_keys(&mut self, keys: &[OrderKey]) -> Result<(Vec<SortKey>, Vec<Expr>)> {
        let lower = |key: &OrderKey| {
            let empty_greatest = key
                .empty_greatest
                .unwrap_or(self.module.settings.empty_greatest);
            Ok((
                SortKey {
                    descending: key.descending,
                    empty_greatest,
                },
                self.collated_key(&key.value, key.collation.as_ref())?,
            ))
        };
        keys.iter().map(lower).collect()
    }

    fn group_by(
        &mut self,
        keys: &[GroupKey],
        mark: usize,
        [clauses, after]: [&mut Vec<Clause>; 2],
        span: Span,
    ) -> Result<(StageEnd, Vec<(VarId, VarId)>)> {
        check_chain(keys.len(), "grouping keys", span)?;
        for key in keys {
            if let Some(value) = &key.value {
                let value = self.expr(value)?;
                clauses.push(self.bind(&key.variable, self.core.atomized(value))?);
            }
        }
        let own: Vec<_> = self
            .variables
            .since(mark)
            .into_iter()
            .map(|(_, var)| *var)
            .collect();
        let mut values = Vec::new();
        for name in keys.iter().map(|key| &key.variable.name) {
            let var = self
                .variables
                .get(&self.plain_name(name)?)
                .copied()
                .filter(|var| own.contains(var));
            let unbound = || {
                QueryError::new(
                    "XQST0094",
                    name.span,
                    format!("no earlier clause of this expression binds `${name}`"),
                )
            };
            let value = self.reference(var.ok_or_else(unbound)?, name.span);
            values.push(self.core.checked(Check::Convert, &OPTIONAL_ATOMIC, value));
        }
        let carried = self.carry(mark, |each| {
            let cardinality = each.cardinality.or(Cardinality::SOME);
            each.repeated().with_cardinality(cardinality)
        });
        let mut bound = Vec::new();
        for (key, value) in keys.iter().zip(values) {
            let (name, known) = (&key.variable.name, self.core.types.of(&value).detached());
            let Some(collation) = self.clause_collation(key.collation.as_ref(), span)? else {
                bound.push((value, self.declare(name, known)?));
                continue;
            };
            // The group goes by the collation's key, and the variable has the first value as written.
            let members = self.variable(name)?;
            let first = self
                .core
                .fold(FoldKind::First, self.core.atomized(members), span);
            let key = Expr::call(Builtin::Collated, [value, collation], span);
            bound.push((key, self.core.variable("key", known.clone())));
            after.push(Clause::Let {
                var: self.declare(name, known)?,
                value: first,
            });
        }
        Ok((StageEnd::Group(bound), carried))
    }

    fn nesting_clause(
        &mut self,
        clause: &ClauseKind,
        clauses: &mut Vec<Clause>,
        span: Span,
    ) -> Result<()> {
        match clause {
            ClauseKind::For {
                variable,
                allowing_empty,
                position,
                source,
            } => {
                if let Some(position) = position
                    && self.plain_name(position)? == self.plain_name(&variable.name)?
                {
                    return Err(QueryError::new(
                        "XQST0089",
                        position.span,
                        "the position needs a name of its own",
                    ));
                }
                let source = self.expr(source)?;
                if *allowing_empty {
                    self.bind_each_or_none(variable, position.as_ref(), source, clauses)?;
                } else {
                    self.bind_each(variable, position.as_ref(), source, clauses)?;
                }
            }
            ClauseKind::Let { variable, value } => {
                let value = self.expr(value)?;
                clauses.push(self.bind(variable, value)?);
            }
            ClauseKind::Where(condition) => clauses.push(Clause::guard(self.condition(condition)?)),
            ClauseKind::Window(window) => self.window(window, clauses, span)?,
            ClauseKind::GroupBy(_) | ClauseKind::OrderBy { .. } | ClauseKind::Count(_) => {}
        }
        Ok(())
    }

    fn declare_position(&mut self, name: &Name) -> Result<VarId> {
        self.declare(name, Type::atomic(AtomicType::Integer))
    }

    /// `let $variable := value`
    pub(super) fn bind(&mut self, variable: &Variable, value: Expr) -> Result<Clause> {
        let value = self.typed(variable, value)?;
        Ok(Clause::Let {
            var: self.declare(&variable.name, self.core.types.of(&value))?,
            value,
        })
    }

    /// `for $variable at $position in source`
    pub(super) fn bind_each(
        &mut self,
        variable: &Variable,
        position: Option<&Name>,
        source: Expr,
        clauses: &mut Vec<Clause>,
    ) -> Result<()> {
        let var = self.declare(&variable.name, self.core.types.of(&source).one_item())?;
        let position = position
            .map(|name| self.declare_position(name))
            .transpose()?;
        clauses.push(Clause::For {
            var,
            position,
            source,
        });
        if variable.declared_type.is_some() {
            clauses.push(self.bind(variable, Expr::var(var, variable.name.span))?);
        }
        Ok(())
    }

    /// `for $variable allowing empty at $position in source`
    fn bind_each_or_none(
        &mut self,
        variable: &Variable,
        position: Option<&Name>,
        source: Expr,
        clauses: &mut Vec<Clause>,
    ) -> Result<()> {
        let span = source.span;
        let item = self.core.variable(
            "item",
            self.core
                .types
                .of(&source)
                .detached()
                .with_cardinality(Cardinality::OPTIONAL),
        );
        let tuples = self.core.share(source, |core, items| {
            let (each, at) = (
                core.variable_over("item", &items),
                core.variable("position", Type::atomic(AtomicType::Integer)),
            );
            let tuple = Expr::tuple([Expr::var(each, span), Expr::var(at, span)], span);
            let none = Expr::tuple([Expr::empty(span), Expr::literal(0_i64, span)], span);
            Expr::choose(
                items.clone().fold(FoldKind::Exists),
                Expr::for_each(each, Some(at), items, tuple),
                none,
            )
        });
        let position = position
            .map(|name| self.declare_position(name))
            .transpose()?;
        clauses.extend(self.each_tuple(
            tuples,
            None,
            std::iter::once(item).chain(position).collect(),
            span,
        ));
        clauses.push(self.bind(variable, Expr::var(item, span))?);
        Ok(())
    }
}
