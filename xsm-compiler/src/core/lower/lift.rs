//! Moves the prolog variables that depend on the input into the body.
//!
//! Only the body sees the input. Such a variable becomes a `let` around it, and a function that
//! uses one gets it as a further parameter.

use std::collections::{BTreeSet, HashMap};

use super::{Result, check_chain, raise};
use crate::QueryError;
use crate::core::clause::Clause;
use crate::core::{Expr, ExprKind, Function, FunctionId, Global, GlobalId, Query, VarId, groups};
use crate::library::Builtin;
use xsm_runtime::operators::FoldKind;

/// The globals and then the functions, numbered in one series.
struct Declarations {
    globals: usize,
    /// What a use of each needs from the body: a global its variable, a function its parameters.
    needs: Vec<BTreeSet<VarId>>,
}

impl Declarations {
    fn of(query: &Query) -> Self {
        Self {
            globals: query.globals.len(),
            needs: vec![BTreeSet::new(); query.globals.len() + query.functions.len()],
        }
    }

    fn needed_by_all(&self, query: &mut Query, group: &[usize]) -> BTreeSet<VarId> {
        let document = query.document;
        let each = |&index: &usize| self.needed_by(self.root(query, index), document);
        group.iter().flat_map(each).collect()
    }

    fn index_of(&self, expr: &Expr) -> Option<usize> {
        match expr.kind {
            ExprKind::Global(global) => Some(global.0 as usize),
            ExprKind::Apply { function, .. } => Some(self.globals + function.0 as usize),
            _ => None,
        }
    }

    /// Groups of declarations that depend on each other, each after those that it uses.
    fn in_dependency_order(&self, query: &Query) -> Vec<Vec<usize>> {
        let uses =
            (query.roots()).map(|root| root.descendants().filter_map(|it| self.index_of(it)));
        let groups = groups::in_dependency_order(uses.take(self.needs.len()));
        groups.into_iter().map(|group| group.members).collect()
    }

    fn check_acyclic(&self, query: &Query, group: &[usize]) -> Result<()> {
        let Some(&index) = group.iter().find(|index| **index < self.globals) else {
            return Ok(());
        };
        let Global { name, value } = &query.globals[index];
        if group.len() == 1
            && !value
                .descendants()
                .any(|expr| self.index_of(expr) == Some(index))
        {
            return Ok(());
        }
        Err(QueryError::new(
            "XQDY0054",
            value.span,
            format!("the value of `{name}` depends on itself"),
        ))
    }

    /// Whether a cycle may pass through a function item, which need not be called. A run will tell.
    fn may_cycle_lazily(&self, query: &mut Query, group: &[usize]) -> bool {
        let members = BTreeSet::from_iter(group);
        let is_member =
            |function: FunctionId| members.contains(&(self.globals + function.0 as usize));
        group.len() > 1
            && group.iter().any(|index| {
                let root = self.root(query, *index);
                root.descendants()
                    .filter_map(Expr::as_closure)
                    .any(|it| is_member(it.0))
            })
    }

    fn root<'q>(&self, query: &'q mut Query, index: usize) -> &'q mut Expr {
        match index.checked_sub(self.globals) {
            Some(function) => &mut query.functions[function].body,
            None => &mut query.globals[index].value,
        }
    }

    fn needed_by(&self, root: &Expr, document: VarId) -> BTreeSet<VarId> {
        let used: BTreeSet<_> = root
            .descendants()
            .filter_map(|expr| self.index_of(expr))
            .collect();
        let indirect = used
            .into_iter()
            .flat_map(|index| self.needs[index].iter().copied());
        indirect
            .chain(root.uses(document).then_some(document))
            .collect()
    }

    fn pass_needs(&self, root: &mut Expr) {
        root.visit_mut(|expr| {
            let Some(index) = self.index_of(expr) else {
                return;
            };
            let span = expr.span;
            let mut needs = self.needs[index].iter().map(|var| Expr::var(*var, span));
            if let ExprKind::Apply { arguments, .. } = &mut expr.kind {
                arguments.extend(needs);
            } else if let Some(variable) = needs.next() {
                *expr = variable;
            }
        });
    }
}

/// Whether a variable may reach itself only by way of a function item, as a table of handlers does.
fn has_lazy_cycle(query: &mut Query) -> bool {
    let declarations = Declarations::of(query);
    let groups = declarations.in_dependency_order(query);
    (groups.iter()).any(|group| {
        group.iter().any(|it| *it < declarations.globals)
            && declarations.may_cycle_lazily(query, group)
    })
}

/// Beyond so many, each function would have too many parameters.
const MOST_LIFTED: usize = 8;

/// Has the variables that depend on the input be computed when first used, if they cannot all be
/// computed ahead: they may be many, or the code for one may be able to call for its own value.
///
/// They and the input are then in the slots of one variable, and each is read through a function.
fn defer_input_variables(query: &mut Query) {
    let (globals, document, span) = (query.globals.len(), query.document, query.body.span);
    let mut declarations = Declarations::of(query);
    let (mut deferred, mut has_cycle) = (HashMap::new(), false);
    for group in declarations.in_dependency_order(query) {
        let needs = declarations.needed_by_all(query, &group);
        for &index in group.iter().filter(|_| !needs.is_empty()) {
            declarations.needs[index].clone_from(&needs);
            if index < globals {
                has_cycle |= declarations.check_acyclic(query, &group).is_err();
                deferred.insert(GlobalId(index as u32), deferred.len() + 1);
            }
        }
    }
    if deferred.is_empty() || !(has_cycle || deferred.len() > MOST_LIFTED) {
        return;
    }
    let (cells, first_function) = (
        Expr::new(ExprKind::Global(GlobalId(globals as u32)), span),
        query.functions.len(),
    );
    let on_slot = |function, slot: usize, value: Option<Expr>| {
        let arguments = [cells.clone(), Expr::literal(slot as i64, span)]
            .into_iter()
            .chain(value);
        Expr::call(function, Vec::from_iter(arguments), span)
    };
    for root in query.roots_mut() {
        root.visit_mut(|expr| match expr.kind {
            ExprKind::Var(var) if var == document => *expr = on_slot(Builtin::ReadSlot, 0, None),
            ExprKind::Global(global) if let Some(slot) = deferred.get(&global) => {
                *expr = Expr::apply(
                    FunctionId((first_function + slot - 1) as u32),
                    Vec::new(),
                    expr.span,
                );
            }
            _ => {}
        });
    }
    let code = if query.stylesheet.is_some() {
        "XTDE0640"
    } else {
        "XQDY0054"
    };
    let mut in_order = Vec::from_iter(deferred.iter().map(|(global, slot)| (*slot, *global)));
    in_order.sort();
    for (slot, global) in in_order {
        let Global { name, value } = &mut query.globals[global.0 as usize];
        // The second slot of each says whether it has begun.
        let (begun, value) = (slot + deferred.len(), value.take());
        let circular = raise(
            code,
            &format!("the value of `{name}` depends on itself"),
            value.span,
        );
        let state =
            |value: bool| on_slot(Builtin::StoreSlot, begun, Some(Expr::literal(value, span)));
        let compute = Expr::sequence(
            [
                state(false),
                on_slot(Builtin::StoreSlot, slot, Some(value)),
                state(true),
            ],
            span,
        );
        let read_state = || on_slot(Builtin::ReadSlot, begun, None);
        let first = Expr::choose(read_state().fold(FoldKind::Exists), circular, compute);
        let ready = Expr::choose(
            read_state().passed_to(Builtin::Boolean),
            Expr::empty(span),
            first,
        );
        let (name, body) = (
            name.clone(),
            Expr::sequence([ready, on_slot(Builtin::ReadSlot, slot, None)], span),
        );
        query.functions.push(Function {
            name,
            parameters: Vec::new(),
            body,
        });
    }
    let slots = std::iter::once(Expr::var(document, span))
        .chain(vec![Expr::empty(span); 2 * deferred.len()]);
    query.globals.push(Global {
        name: "$variables".to_owned(),
        value: Expr::call(Builtin::Slots, Vec::from_iter(slots), span),
    });
}

pub(super) fn lift_input_variables(query: &mut Query) -> Result<()> {
    if query.stylesheet.is_some() || has_lazy_cycle(query) {
        defer_input_variables(query);
    }
    let globals = query.globals.len();
    let mut declarations = Declarations::of(query);
    let mut bindings = Vec::new();
    for group in declarations.in_dependency_order(query) {
        let needs = declarations.needed_by_all(query, &group);
        if !(needs.is_empty()
            && (query.stylesheet.is_some() || declarations.may_cycle_lazily(query, &group)))
        {
            declarations.check_acyclic(query, &group)?;
        }
        match group[..] {
            _ if needs.is_empty() => {}
            [index] if index < globals => {
                let name = query.globals[index].name.trim_start_matches('$').to_owned();
                let (var, mut value) = (
                    query.fresh_variable(&name),
                    query.globals[index].value.take(),
                );
                check_chain(
                    bindings.len() + 1,
                    "variables that read the input",
                    value.span,
                )?;
                declarations.pass_needs(&mut value);
                declarations.needs[index].insert(var);
                bindings.push(Clause::Let { var, value });
            }
            _ => group
                .iter()
                .for_each(|index| declarations.needs[*index].clone_from(&needs)),
        }
    }
    for (index, needs) in declarations.needs[globals..].iter().enumerate() {
        let mut names = HashMap::new();
        for &var in needs {
            let name = query.name_of(var).to_owned();
            names.insert(var, query.fresh_variable(&name));
        }
        let function = &mut query.functions[index];
        function
            .parameters
            .extend(needs.iter().map(|var| names[var]));
        declarations.pass_needs(&mut function.body);
        function.body.rename(&names);
    }
    declarations.pass_needs(&mut query.body);
    query.body = query.body.take().within(bindings);
    Ok(())
}
