//! Machines that end an operand early because the schema says that no more of it can come.
//!
//! A guard also checks what it assumes: if a node then does come, the run fails.

use std::collections::HashMap;

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::scope::OpenScope;
use super::steps::Step;
use super::{Builder, goto, ignore, on};
use crate::MemoryClass;
use crate::core::VarId;
use crate::machine::{Action, Block, Change, Class, MachineId, RegisterKind, Token};
use crate::network::plan::{DOCUMENT, Keep, OperandKind, Route, Stream};
use crate::schema::Order;

/// Each early end is a state of the body, and one of the `Done` tokens that its inbox has room for.
const EARLY_ENDS: usize = 8;

/// The guards of one scope.
#[derive(Default)]
pub struct Guards {
    guards: Vec<Guard>,
    /// The token that tells the body of each operand's end. Operands on one path share it.
    pub tokens: HashMap<VarId, Token>,
    pub token_count: usize,
}

/// Watches the children that the last step of a route chooses among.
struct Guard {
    machine: MachineId,
    route: Route,
    order: Order,
    tokens: Vec<Token>,
}

impl Builder {
    /// Reserves a guard for each step on the way to an operand that a stream waits behind.
    pub(super) fn reserve_guards(&mut self, steps: &[Step], scope: &mut OpenScope) -> Guards {
        let mut guards = Guards::default();
        let mut tokens = HashMap::new();
        for var in self
            .awaited_before_a_stream(steps)
            .into_iter()
            .filter(|_| !scope.is_lazy)
        {
            let orders = self.orders_along(var);
            let Some((deepest, _)) = orders
                .last()
                .filter(|_| orders.iter().any(|(_, order)| !order.enders.is_empty()))
            else {
                continue;
            };
            let (path, next) = (self.path_along(deepest), tokens.len());
            if next == EARLY_ENDS && !tokens.contains_key(&path) {
                continue;
            }
            let token = *tokens.entry(path).or_insert(Token::Done(next as u8));
            guards.tokens.insert(var, token);
            self.note_single(var, &orders);
            for (route, order) in orders {
                match guards.guards.iter_mut().find(|guard| guard.route == route) {
                    Some(guard) if guard.tokens.contains(&token) => {}
                    Some(guard) => guard.tokens.push(token),
                    None => {
                        let machine =
                            self.machine(format!("check the place of {}", self.path_along(&route)));
                        guards.guards.push(Guard {
                            machine,
                            route,
                            order,
                            tokens: vec![token],
                        });
                    }
                }
            }
        }
        // The body must hear of an end before the next operand writes.
        for guard in guards.guards.iter().rev() {
            let mut parents = guard.route.clone();
            parents.steps.pop();
            scope.trie.add_first_reader(&parents, guard.machine);
        }
        guards.token_count = tokens.len();
        guards
    }

    /// The operands that the body waits for before its last stream, in order.
    fn awaited_before_a_stream(&self, steps: &[Step]) -> Vec<VarId> {
        let (mut awaited, mut before_stream) = (Vec::new(), 0);
        let mut pending: Vec<_> = steps
            .iter()
            .rev()
            .filter(|_| self.plan.schema.is_some())
            .collect();
        while let Some(step) = pending.pop() {
            match step {
                Step::Need(var) if self.producers.contains_key(var) => awaited.push(*var),
                Step::Forward(var, _) => {
                    before_stream = awaited.len();
                    awaited.push(*var);
                }
                Step::If {
                    then, otherwise, ..
                } => pending.extend(then.iter().chain(otherwise).rev()),
                _ => {}
            }
        }
        awaited.truncate(before_stream);
        awaited
    }

    pub(super) fn origin_route(&self, var: VarId) -> Option<&Route> {
        self.route_of(std::iter::successors(Some(var), |var| self.source_of(*var)).last()?)
    }

    /// What the schema says of an operand's first step, and of the next for as long as each finds one node.
    fn orders_along(&self, var: VarId) -> Vec<(Route, Order)> {
        // A nest gives its results only when a window or its binding ends.
        let route = self
            .origin_route(var)
            .filter(|_| !matches!(self.origin(var), OperandKind::Stream(Stream::Nest(..), _)));
        let (Some(schema), Some(route)) = (&self.plan.schema, route) else {
            return Vec::new();
        };
        let mut parents = self.plan.scopes[route.scope.0].selection.clone();
        let mut so_far = Route::binding(route.scope);
        let mut orders = Vec::new();
        for step in route
            .steps
            .iter()
            .take_while(|step| step.axis == Axis::Child && step.selects_elements())
        {
            let is_root = so_far == Route::binding(DOCUMENT);
            let order = if is_root {
                Some(Order {
                    enders: Vec::new(),
                    is_single: true,
                })
            } else {
                schema.order(&parents, &step.tests)
            };
            let Some(order) = order.filter(|order| order.is_single || !order.enders.is_empty())
            else {
                break;
            };
            let is_single = order.is_single;
            so_far.steps.push(step.clone());
            orders.push((so_far.clone(), order));
            if !is_single {
                break;
            }
            parents = schema.step(&parents, Axis::Child, &step.tests);
        }
        orders
    }

    /// An operand that its guards allow only one node does not grow with its binding.
    fn note_single(&mut self, var: VarId, orders: &[(Route, Order)]) {
        let is_single = orders
            .last()
            .is_some_and(|(route, order)| order.is_single && Some(route) == self.route_of(var));
        let holds = &mut self.registers[self.by_variable[&var].0].holds;
        match (&self.plan.operands[&var].kind, orders) {
            (_, [(root, _)]) if root.can_span_input(false, &self.plan.scopes) => {}
            (OperandKind::Kept(_, Keep::Strings), _) if is_single => *holds = None,
            (_, _) if is_single => holds
                .iter_mut()
                .for_each(|holding| holding.class = holding.class.min(MemoryClass::Record)),
            _ => {}
        }
    }

    pub(super) fn define_guards(&mut self, guards: &Guards, body: MachineId) {
        const OUTSIDE: usize = 0;
        const BEFORE: usize = 1;
        const AFTER: usize = 3;
        for Guard {
            machine: me,
            route,
            order,
            tokens,
        } in &guards.guards
        {
            let (me, depth) = (*me, self.register(RegisterKind::Depth, "a child"));
            let inner = |class, actions| on(me, Token::Inner, class, actions);
            let each = |tests: &[NodeTest], actions: &Block| -> Vec<_> {
                tests
                    .iter()
                    .map(|test| inner(Class::Node(test.clone()), actions.clone()))
                    .collect()
            };
            // The state after each is the one that skips a child and comes back.
            let skip = |state: usize| vec![Action::Update(depth, Change::Watch), goto(state + 1)];
            let skipping = |state| {
                vec![
                    inner(Class::Closes(depth), vec![goto(state)]),
                    ignore(me, Token::Inner),
                ]
            };
            let rest = |element| {
                let end = on(me, Token::End, Class::Close, vec![goto(OUTSIDE)]);
                vec![
                    inner(Class::kind(NodeKind::Element), element),
                    ignore(me, Token::Inner),
                    end,
                ]
            };
            // The news is repeated at each later child, in case the body was not yet waiting for it.
            let ended = [
                tokens
                    .iter()
                    .map(|&token| Action::Send { to: body, token })
                    .collect(),
                skip(AFTER),
            ]
            .concat();
            let tests = route.steps.last().map_or(&[][..], |step| &step.tests);
            let found = skip(if order.is_single { AFTER } else { BEFORE });
            let before = [
                each(tests, &found),
                each(&order.enders, &ended),
                rest(skip(BEFORE)),
            ]
            .concat();
            let refusal = vec![self.refusal(
                route,
                if order.is_single {
                    "repeated or out of order"
                } else {
                    "out of order"
                },
            )];
            let after = [each(tests, &refusal), rest(ended)].concat();
            self.define(
                me,
                [
                    super::paths::outside(me, BEFORE),
                    before,
                    skipping(BEFORE),
                    after,
                    skipping(AFTER),
                ],
            );
            self.links[me.0].always_runs = true;
        }
    }

    /// Fails the run, because a node on a route is where the schema says that none can be.
    pub(super) fn refusal(&self, route: &Route, fault: &str) -> Action {
        let name = route
            .steps
            .last()
            .map(ToString::to_string)
            .unwrap_or_default();
        let (name, path) = (name.trim_start_matches('/'), self.path_along(route));
        let hint = if route.scope == DOCUMENT && route.steps.len() == 1 {
            ", which has one root; read several with --documents, or without the schema"
        } else {
            ""
        };
        Action::Refuse(format!(
            "this `{name}` is {fault}: {path} does not follow the schema that the query was compiled for{hint}"
        ))
    }
}
