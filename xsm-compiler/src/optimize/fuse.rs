//! Joins an action to the one before it, where that spares work for each record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;
use crate::machine::{
    Action, Block, Change, Condition, ExprId, Payload, Program, RegisterId, RegisterKind, Target,
    visit_blocks,
};

/// Reads gathered values, or the fields of a fold's row, where they are, if a store only passes them straight on.
pub fn bypass_stores(program: &mut Program) {
    let mut has_other_writers = BTreeSet::new();
    for_each_block(program, |program, block| {
        for (index, action) in block.iter().enumerate() {
            if loop_over_values(program, &block[index..]).is_none() {
                has_other_writers.extend(action.written());
            }
        }
    });
    let mut loops = BTreeMap::new();
    for_each_block(program, |program, block| {
        let mut index = 0;
        while index < block.len() {
            if let Some((to, values, body, each)) = loop_over_values(program, &block[index..])
                && (block[index].written()).is_some_and(|store| !has_other_writers.contains(&store))
            {
                let each = loops
                    .entry((values, body))
                    .or_insert_with(|| add(program, each));
                block.remove(index);
                block[index] = Action::Put {
                    to,
                    what: Payload::Value(*each),
                };
            }
            index += 1;
        }
    });
}

/// If the first action stores gathered values and the second loops over them: where the results
/// go, the two expressions, and one that does both.
fn loop_over_values(
    program: &Program,
    actions: &[Action],
) -> Option<(Target, ExprId, ExprId, Expr)> {
    let [
        first @ Action::Put {
            what: Payload::Value(values),
            ..
        },
        second @ Action::Put {
            to,
            what:
                Payload::Each {
                    var,
                    position: None,
                    body,
                    ..
                },
        },
        ..,
    ] = actions
    else {
        return None;
    };
    let source = program.expression(*values);
    let each = program.expression(*body);
    let fused = match (second.takes_from(first), kind_of(program, source)) {
        (false, _) => return None,
        (true, Some(RegisterKind::Strings { .. })) => {
            Expr::for_each(*var, None, source.clone(), each.clone())
        }
        (true, _) => step_of_fold(program, source, *var, each)?,
    };
    Some((*to, *values, *body, fused))
}

fn kind_of<'p>(program: &'p Program, register: &Expr) -> Option<&'p RegisterKind> {
    let id = program.data.by_variable.get(&register.as_variable()?)?;
    Some(&program.register(*id).kind)
}

/// The body of a `fold-left`, reading each register in place of the field of a row that has its value.
fn step_of_fold(program: &Program, rows: &Expr, row: VarId, body: &Expr) -> Option<Expr> {
    let ExprKind::Tuple(fields) = &rows.unfiltered().kind else {
        return None;
    };
    let can_be_read_again = |field| {
        use RegisterKind::{Fold, Items, Markup};
        kind_of(program, field).is_some_and(|kind| !matches!(kind, Fold(_) | Items | Markup(_)))
    };
    let stores = |expr: &Expr| expr.arguments_of(Builtin::StoreSlot).is_some();
    if !fields.iter().all(can_be_read_again) || !body.descendants().any(stores) {
        return None;
    }
    let mut step = body.clone();
    step.visit_mut(|expr| {
        if let ExprKind::Field { tuple, index } = &expr.kind
            && tuple.is_var(row)
        {
            expr.kind = fields[*index].kind.clone();
        }
    });
    let filters = std::iter::successors(rows.as_filter(), |(_, then)| then.as_filter());
    let conditions = Vec::from_iter(filters.map(|(condition, _)| condition.clone()));
    (!step.uses(row)).then(|| conditions.into_iter().rfold(step, Expr::only_if))
}

/// Reads from a tag only once the condition holds under which that is used.
pub fn defer_captures(program: &mut Program) {
    let mut read_later = BTreeSet::new();
    for_each_block(program, |program, block| {
        for (index, action) in block.iter().enumerate() {
            let fresh = Vec::from_iter(block[..index].iter().rev().map_while(captured));
            let read = action
                .expression()
                .into_iter()
                .flat_map(|expr| program.registers_of(expr));
            read_later.extend(read.filter(|register| !fresh.contains(register)));
        }
    });
    let mut deferral = Deferral {
        read_later,
        halves: BTreeMap::new(),
    };
    for_each_block(program, |program, block| {
        for action in std::mem::take(block) {
            deferral.push(program, block, action);
        }
    });
}

struct Deferral {
    /// The registers that some action reads other than just after their capture.
    read_later: BTreeSet<RegisterId>,
    /// The condition and the rest of each expression that has been split.
    halves: BTreeMap<ExprId, [ExprId; 2]>,
}

impl Deferral {
    /// Adds an action to a block, and moves the captures before it under its conditions.
    fn push(&mut self, program: &mut Program, block: &mut Block, action: Action) {
        let Some((to, expr, [condition, then])) = guarded_put(program, &action) else {
            return block.push(action);
        };
        let tested = condition.free_variables();
        let is_tested = |register| {
            tested
                .iter()
                .any(|var| program.data.by_variable.get(var) == Some(&register))
        };
        let start = block.len() - block.iter().rev().map_while(captured).count();
        let can_wait = |capture: &mut Action| {
            captured(capture).is_some_and(|it| !self.read_later.contains(&it) && !is_tested(it))
        };
        let mut deferred: Block = block.extract_if(start.., can_wait).collect();
        if deferred.is_empty() {
            return block.push(action);
        }
        let parts = [condition.clone(), then.clone()];
        let [condition, then] = *(self.halves)
            .entry(expr)
            .or_insert_with(|| parts.map(|part| add(program, part)));
        let what = Payload::Value(then);
        with_stack(|| self.push(program, &mut deferred, Action::Put { to, what }));
        block.push(Action::when(Condition::Holds(condition, to), deferred));
    }
}

fn captured(action: &Action) -> Option<RegisterId> {
    match action {
        Action::Update(register, Change::Capture(_)) => Some(*register),
        _ => None,
    }
}

/// If an action writes `where C return R`: where to, the expression, and its two parts.
fn guarded_put<'p>(
    program: &'p Program,
    action: &Action,
) -> Option<(Target, ExprId, [&'p Expr; 2])> {
    let &Action::Put {
        to,
        what: Payload::Value(expr),
    } = action
    else {
        return None;
    };
    let ExprKind::If {
        condition,
        then,
        otherwise,
    } = &program.expression(expr).kind
    else {
        return None;
    };
    // A test is made even when its target takes no more, and a store that is read at once must
    // stay beside its reader.
    let is_movable = match to {
        Target::Output => true,
        Target::Register(register) => {
            condition.is_pure() && matches!(program.register(register).kind, RegisterKind::Fold(_))
        }
    };
    (is_movable && otherwise.is_empty()).then_some((to, expr, [condition, then]))
}

fn add(program: &mut Program, expr: Expr) -> ExprId {
    let expressions = &mut Arc::make_mut(&mut program.data).expressions;
    expressions.push(expr);
    ExprId(expressions.len() - 1)
}

/// Gives each block, innermost first, beside the program without its machines.
fn for_each_block(program: &mut Program, mut each: impl FnMut(&mut Program, &mut Block) + Send) {
    let mut rest = Program::new(Vec::new(), 0, program.data.clone());
    for block in program.blocks_mut() {
        visit_blocks(block, &mut |block| each(&mut rest, block));
    }
    program.data = rest.data;
}
