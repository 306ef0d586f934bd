//! Gives recursion down the tree the one form that the planner can stream.
//!
//! That form is a *mode*: a function `for $child in $parent/test return RULES`, whose rules go on
//! only by calling a mode on `$child`. People write it in many ways, with helpers that call each other
//! or a function that takes a list. So each loop over children that recurses is lifted out as a mode,
//! and the functions that it calls are then inlined into it. A mode is still a plain function, which
//! is what runs on a node that is held.

mod spellings;

use std::collections::{HashMap, HashSet};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, Occurrence};

use super::containers::roams;
use super::effects::is_repeatable;
use super::inline::{callees_first, inlined, not_descending};
use super::reduce::reduce;
use super::{Root, rewrite_roots};
use crate::core::builder::Builder;
use crate::core::lower::raise;
use crate::core::types::ItemKind;
use crate::core::{Check, Expr, ExprKind, Function, FunctionId, Query, VarId, with_stack};
use crate::library::Builtin;
use spellings::{check_each_result, loop_over_all_children, split_attributes, trust_node_test};

/// The nodes that inlining into modes may add to a query in all.
const GROWTH_BUDGET: usize = 50_000;

/// The same for a stylesheet, each of whose templates can lead to all the others.
const STYLESHEET_BUDGET: usize = 6_000;
/// How a function uses one of its parameters.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Its result is that of each item in turn.
    Each,
    /// It refuses more than one item.
    One,
    /// It asks what kind of node that is, which makes sense of one only.
    Tested,
}

/// Says whether anything changed.
pub(super) fn lift_descents(builder: &mut Builder) -> bool {
    let takes_input = |expr: &Expr| {
        matches!(&expr.kind, ExprKind::Apply { arguments, .. }
            if arguments.iter().any(|it| !it.is_empty() && builder.types.of(it).in_document))
    };
    if !builder.query.body.descendants().any(takes_input) {
        return false;
    }
    let plain = match builder.query.stylesheet {
        Some(_) => not_descending(builder.query),
        None => callees_first(builder.query).into_iter().collect(),
    };
    let recursive = (0..builder.query.functions.len()).filter(|index| !plain.contains(index));
    let mut lifter = Lifter {
        uses: (builder.query.functions.iter())
            .map(|it| it.parameters.iter().map(|var| use_of(it, *var)).collect())
            .collect(),
        recursive: recursive.map(|index| FunctionId(index as u32)).collect(),
        modes: HashMap::new(),
        descending: HashSet::new(),
        budget: if builder.query.stylesheet.is_some() {
            STYLESHEET_BUDGET
        } else {
            GROWTH_BUDGET
        },
    };
    rewrite_roots(builder, |builder, expr, root| {
        expr.visit_results(|expr| lifter.loop_over_argument(builder, expr, root == Root::Body));
    });
    reduce(builder);
    let first_mode = builder.query.functions.len();
    let mut recursive = Vec::from_iter(lifter.recursive.iter().copied());
    recursive.sort();
    for function in recursive {
        if builder.query.stylesheet.is_some()
            && roams(&builder.query.functions[function.0 as usize])
        {
            continue;
        }
        let mut body = builder.query.functions[function.0 as usize].body.take();
        body.visit_results(|expr| {
            check_each_result(builder, expr);
            split_attributes(builder, expr);
            loop_over_all_children(builder, expr);
            if lifter.lift(builder.query, expr) {
                lifter.descending.insert(function);
            }
        });
        builder.query.functions[function.0 as usize].body = body;
    }
    lifter.add_callers(builder.query);
    let mut body = builder.query.body.take();
    body.visit_results(|expr| {
        if lifter.is_entry(builder, expr) {
            lifter.lift(builder.query, expr);
        }
    });
    if builder.query.stylesheet.is_some() {
        lifter.lift_choices(builder, &mut body);
    }
    lifter.inline(builder.query, &mut body, &mut Vec::new());
    builder.query.body = body;
    for index in first_mode..builder.query.functions.len() {
        let mut body = builder.query.functions[index].body.take();
        lifter.inline(builder.query, &mut body, &mut Vec::new());
        builder.query.functions[index].body = body;
    }
    reduce(builder);
    for mode in &mut builder.query.functions[first_mode..] {
        mode.body.visit_results(trust_node_test);
    }
    true
}

fn use_of(function: &Function, parameter: VarId) -> Option<Use> {
    let mut reads = function
        .body
        .descendants()
        .filter(|it| it.is_var(parameter));
    let is_read_once = reads.next().is_some() && reads.next().is_none();
    let is_parameter = |expr: &Expr| match &expr.kind {
        ExprKind::Check {
            check: Check::Convert,
            expected,
            input,
        } => expected.occurrence == Occurrence::ZeroOrMore && input.is_var(parameter),
        _ => expr.is_var(parameter),
    };
    if is_read_once
        && function
            .body
            .as_loop()
            .is_some_and(|(_, source, _)| is_parameter(source))
    {
        return Some(Use::Each);
    }
    function
        .body
        .descendants()
        .find_map(|expr| match &expr.kind {
            ExprKind::Check {
                check,
                expected,
                input,
            } if input.is_var(parameter) && !expected.occurrence.allows(2) => {
                Some(if is_read_once && *check == Check::Convert {
                    Use::One
                } else {
                    Use::Tested
                })
            }
            _ => None,
        })
}

struct Lifter {
    /// By function and parameter.
    uses: Vec<Vec<Option<Use>>>,
    /// The declared functions that reach a recursion.
    recursive: HashSet<FunctionId>,
    /// By fingerprint.
    modes: HashMap<String, FunctionId>,
    /// The declared functions that reach a mode.
    descending: HashSet<FunctionId>,
    budget: usize,
}

impl Lifter {
    /// Writes a call on several nodes as a loop of calls, where that means the same.
    fn loop_over_argument(&self, builder: &mut Builder, expr: &mut Expr, is_in_body: bool) {
        let span = expr.span;
        let ExprKind::Apply {
            function,
            arguments,
        } = &expr.kind
        else {
            return;
        };
        let uses = self.uses[function.0 as usize]
            .iter()
            .zip(arguments)
            .enumerate();
        let found =
            uses.filter(|_| self.recursive.contains(function))
                .find_map(|(index, (how, nodes))| {
                    let known = builder.types.of(nodes);
                    let is_root = (nodes.as_step(Axis::Child))
                        .is_some_and(|it| it.0.is_var(builder.query.document));
                    let can_loop = match (*how)? {
                        Use::Each => true,
                        Use::One => is_in_body && known.in_document,
                        Use::Tested => {
                            is_root && known.item == ItemKind::Node(Some(NodeKind::Element))
                        }
                    };
                    (can_loop && known.is_nodes() && known.cardinality.may_be_many)
                        .then_some((index, (*how)?))
                });
        let others = arguments
            .iter()
            .enumerate()
            .filter(|it| Some(it.0) != found.map(|it| it.0));
        let Some((index, how)) =
            found.filter(|_| others.clone().all(|it| is_repeatable(&builder.types, it.1)))
        else {
            return;
        };
        let call_on = |builder: &mut Builder, argument: Expr| {
            let mut call = builder.copy(expr);
            *call.children_mut()[index] = argument;
            call
        };
        let nodes = builder.copy(&arguments[index]);
        let each = builder.each(nodes, |builder, node| {
            call_on(builder, Expr::var(node, span))
        });
        let check = (how != Use::Each).then(|| {
            let name = &builder.query.functions[function.0 as usize].name;
            let several = raise(
                "XPTY0004",
                &format!("`{name}` takes one node, and is given several"),
                span,
            );
            let none = call_on(builder, Expr::empty(span));
            unless_one(builder, &arguments[index], none, several)
        });
        *expr = Expr::sequence([each].into_iter().chain(check), span);
    }

    /// Whether this is `for $n in PATH return f($n)` over the input, where `f` goes on down.
    fn is_entry(&self, builder: &Builder, expr: &Expr) -> bool {
        expr.as_loop().is_some_and(|(var, source, body)| {
            matches!(&body.kind, ExprKind::Apply { function, .. } if self.descending.contains(function))
                && body.free_variables().into_iter().eq([var])
                && builder.types.of(source).in_document
        })
    }

    /// Lifts the loops over the input into which a choice among templates has been inlined, innermost first.
    fn lift_choices(&mut self, builder: &mut Builder, expr: &mut Expr) {
        for result in expr.results_mut() {
            with_stack(|| self.lift_choices(builder, result));
        }
        let chooses = expr.as_loop().is_some_and(|(var, source, body)| {
            matches!(body.kind, ExprKind::If { .. })
                && body.as_filter().is_none()
                && body.free_variables().into_iter().eq([var])
                && builder.types.of(source).in_document
        });
        if chooses {
            self.lift(builder.query, expr);
        }
    }

    /// Replaces a loop over children that recurses by the call of a mode.
    fn lift(&mut self, query: &mut Query, expr: &mut Expr) -> bool {
        let Some((var, source, body)) = expr.as_loop() else {
            return false;
        };
        let recurses = |part: &Expr| {
            matches!(&part.kind, ExprKind::Apply { function, .. } if self.recursive.contains(function) || query.stylesheet.is_some() && self.modes.values().any(|it| it == function))
                && part.uses(var)
        };
        // The documents of a collection are no rule's children.
        let Some((parents, _)) = source
            .as_step(Axis::Child)
            .filter(|it| it.1.kind != Some(NodeKind::Document) && body.descendants().any(recurses))
        else {
            return false;
        };
        let (span, mut outer) = (expr.span, body.free_variables());
        outer.remove(&var);
        let mut arguments = vec![parents.clone()];
        arguments.extend(outer.iter().map(|var| Expr::var(*var, span)));
        let parent = query.fresh_variable("parent");
        let mut body = expr.take();
        *body.children_mut().swap_remove(0).children_mut()[0] = Expr::var(parent, span);
        let mut parameters = vec![parent];
        for var in outer {
            let name = query.name_of(var).to_owned();
            parameters.push(query.fresh_variable(&name));
            body.rename(&HashMap::from([(var, parameters[parameters.len() - 1])]));
        }
        let closed = |body, var: &VarId| Expr::let_in(*var, Expr::empty(span), body);
        let fingerprint = parameters.iter().fold(body.clone(), closed).fingerprint();
        let mode = *self.modes.entry(fingerprint).or_insert_with(|| {
            query.functions.push(Function {
                name: "children".to_owned(),
                parameters,
                body,
            });
            FunctionId(query.functions.len() as u32 - 1)
        });
        *expr = Expr::apply(mode, arguments, span);
        true
    }

    fn add_callers(&mut self, query: &Query) {
        let mut callers = HashMap::<_, Vec<_>>::new();
        for caller in &self.recursive {
            for expr in query.functions[caller.0 as usize].body.descendants() {
                if let ExprKind::Apply { function, .. } = expr.kind {
                    callers.entry(function).or_default().push(*caller);
                }
            }
        }
        let mut pending = Vec::from_iter(self.descending.iter().copied());
        while let Some(callee) = pending.pop() {
            let found = callers.remove(&callee).into_iter().flatten();
            pending.extend(found.filter(|caller| self.descending.insert(*caller)));
        }
    }

    /// Inlines the calls among the results of `expr` that reach a mode, but none within itself.
    fn inline(&mut self, query: &mut Query, expr: &mut Expr, open: &mut Vec<FunctionId>) {
        let depth = open.len();
        while let ExprKind::Apply {
            function,
            arguments,
        } = &mut expr.kind
            && self.descending.contains(function)
            && !open.contains(function)
            && !arguments.iter().any(Expr::is_empty)
            && let size = query.functions[function.0 as usize]
                .body
                .descendants()
                .count()
            && !query.functions[function.0 as usize].body.remembers()
            && !(query.stylesheet.is_some() && roams(&query.functions[function.0 as usize]))
            && let Some(left) = self.budget.checked_sub(size)
        {
            self.budget = left;
            open.push(*function);
            *expr = inlined(query, *function, std::mem::take(arguments));
        }
        for result in expr.results_mut() {
            with_stack(|| self.inline(query, result, open));
        }
        open.truncate(depth);
    }
}

/// Nothing if there is exactly one of `nodes`, and else `none` or `several`.
pub(super) fn unless_one(builder: &mut Builder, nodes: &Expr, none: Expr, several: Expr) -> Expr {
    let (count, span) = (builder.copy(nodes).fold(FoldKind::Count), nodes.span);
    builder.share(count, |_, count| {
        let is = |number: i64| {
            Expr::call(
                Builtin::IntegerEq,
                [count.clone(), Expr::literal(number, span)],
                span,
            )
        };
        Expr::choose(is(0), none, Expr::choose(is(1), Expr::empty(span), several))
    })
}
