//! The machines of one loop over the input.
//!
//! The *binder* hears of each node on the loop's route. At its start it resets the scope's
//! registers and starts the body, and only then the paths, so the body is waiting when an operand
//! first writes and composition can remove the store between them. At its end the order is the
//! reverse: every operand is complete before the body does what is left.

use std::collections::HashSet;

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::paths::Trie;
use super::{Builder, Cause, Destination, EarlyEnd, Producer, ignore, on, send};
use crate::core::{VarId, with_stack};
use crate::machine::{Action, Change, Class, MachineId, RegisterKind, Token};
use crate::network::plan::{Bindings, DOCUMENT, OperandKind, Route, RouteStep, ScopeId, Stream};

/// How the rest of the network meets a scope.
pub struct ScopeEnds {
    /// Reads the nodes on its route.
    pub entry: MachineId,
    pub body: Producer,
}

/// A scope whose operands are being built.
pub struct OpenScope {
    pub id: ScopeId,
    pub trie: Trie,
    /// The machines that hold nested matches, and whether each holds the outermost too.
    pub holders: Vec<(MachineId, bool)>,
    /// The routes of its inner loops so far.
    pub loops: Vec<Route>,
    /// Whether its body decides nothing before the binding ends.
    pub is_lazy: bool,
}

impl Builder {
    pub(super) fn scope(
        &mut self,
        id: ScopeId,
        destination: Destination,
        is_lazy: bool,
    ) -> ScopeEnds {
        let first = self.machines.len();
        let scope = &self.plan.scopes[id.0];
        let (bindings, limit, path) = (scope.bindings, scope.limit, self.path_of(id));
        let outermost =
            (bindings == Bindings::Outermost).then(|| self.machine(format!("outermost {path}")));
        let binder = self.machine(format!("for {path}"));
        let position = self.plan.scopes[id.0].position.map(|var| {
            let parent = self.plan.scopes[id.0]
                .route
                .as_ref()
                .map_or(DOCUMENT, |route| route.scope);
            let counter =
                self.register_in(parent, RegisterKind::Counter, format!("position of {path}"));
            self.bind(var, counter);
            counter
        });

        let operands = self.late_operands(id);
        let trie = Trie::new(id, operands.iter().filter_map(|var| self.route_of(*var)));
        let mut open = OpenScope {
            id,
            trie,
            holders: Vec::new(),
            loops: Vec::new(),
            is_lazy,
        };
        self.reserve_paths(&mut open.trie);
        for var in operands {
            with_stack(|| self.operand(var, &mut open));
        }
        let steps = self.steps(&open, destination);
        let guards = self.reserve_guards(&steps, &mut open);
        self.define_paths(&open.trie, id);
        let body = self.body(&open, binder, steps, &guards);
        self.define_guards(&guards, body);
        if let Some(outermost) = outermost {
            self.define_outermost(outermost, binder, &open.holders);
        }

        // The body starts first, so that it is already waiting when its operands write.
        let readers = open.trie.first_readers();
        let resets = self.frames[id.0]
            .resets
            .iter()
            .map(|&register| Action::Update(register, Change::Reset));
        let count = position.map(|counter| Action::Update(counter, Change::Increment));
        let start = [
            resets.chain(count).collect(),
            send(&[body], Token::Start),
            send(readers, Token::Start),
        ]
        .concat();
        let start = on(binder, Token::Start, Class::Any, start);
        let end = [send(readers, Token::End), send(&[body], Token::End)].concat();
        let inner = on(
            binder,
            Token::Inner,
            Class::Any,
            send(readers, Token::Inner),
        );
        let transitions = match bindings {
            Bindings::Tags => vec![inner, ignore(binder, Token::End), start],
            _ => vec![inner, start, on(binder, Token::End, Class::Any, end)],
        };
        self.define(binder, [transitions]);
        self.link(binder, readers.iter().copied().chain([body]));
        self.parts.push(first..self.machines.len());

        let cause = position
            .zip(limit)
            .map(|(counter, limit)| Cause::Limit(counter, limit));
        let by_limit = cause.map(|cause| EarlyEnd {
            machine: binder,
            cause,
        });
        let early_end = by_limit.or(self.is_limited_root(id).then_some(EarlyEnd {
            machine: body,
            cause: Cause::Root,
        }));
        ScopeEnds {
            entry: outermost.unwrap_or(binder),
            body: Producer {
                machine: body,
                early_end,
            },
        }
    }

    pub(super) fn path_of(&self, scope: ScopeId) -> String {
        match self.plan.scopes[scope.0].path.as_str() {
            "" => "/".to_owned(),
            path => path.to_owned(),
        }
    }

    /// The operands that need machines, each after the stream that it reads.
    pub(super) fn late_operands(&self, scope: ScopeId) -> Vec<VarId> {
        let mut seen = HashSet::new();
        let mut operands = Vec::new();
        for var in self.plan.scopes[scope.0].body.free_variables() {
            let chain: Vec<_> =
                std::iter::successors(Some(var), |var| self.source_of(*var)).collect();
            let is_late = |var: &VarId| {
                self.plan
                    .operands
                    .get(var)
                    .is_some_and(|operand| !operand.is_early())
            };
            operands.extend(
                chain
                    .into_iter()
                    .rev()
                    .filter(|var| is_late(var) && seen.insert(*var)),
            );
        }
        operands
    }

    /// The stream that an operand is computed from.
    pub(super) fn source_of(&self, var: VarId) -> Option<VarId> {
        match self.plan.operands.get(&var)?.kind {
            OperandKind::Fold(_, source) | OperandKind::Stream(Stream::Map { source, .. }, _) => {
                Some(source)
            }
            _ => None,
        }
    }

    /// The route that an operand reads directly.
    pub(super) fn route_of(&self, var: VarId) -> Option<&Route> {
        match &self.plan.operands[&var].kind {
            OperandKind::Kept(route, _)
            | OperandKind::Stream(
                Stream::Copy(route) | Stream::Text(route) | Stream::Dispatch(route, _),
                _,
            ) => Some(route),
            OperandKind::Stream(Stream::Loop(scope) | Stream::Nest(scope, _), _) => {
                self.plan.scopes[scope.0].route.as_ref()
            }
            _ => None,
        }
    }

    /// Whether the query takes anything from the document but its root element and what is in that.
    pub(super) fn reads_epilog(&self) -> bool {
        let mut routes = self
            .late_operands(DOCUMENT)
            .into_iter()
            .filter_map(|var| self.route_of(var));
        let is_within_root = |route: &Route| {
            let selects_text = |step: &RouteStep| {
                step.tests
                    .iter()
                    .all(|test| test.kind == Some(NodeKind::Text))
            };
            route
                .steps
                .iter()
                .any(|step| step.selects_elements() || selects_text(step))
        };
        !routes.all(is_within_root)
    }

    /// The leading steps of the first path that the query reads. A test with no kind stands for `//`.
    pub(super) fn main_path(&self) -> Vec<NodeTest> {
        let mut path = Vec::new();
        let mut scope = DOCUMENT;
        while self.plan.scopes[scope.0].spans_input {
            let operands = self.late_operands(scope).into_iter();
            let mut routes = operands.filter_map(|var| Some((var, self.route_of(var)?)));
            let Some((var, route)) = routes.next() else {
                break;
            };
            // A stylesheet often has tests and templates for what its input need not have.
            let is_loop = matches!(
                self.plan.operands[&var].kind,
                OperandKind::Stream(Stream::Loop(_), _)
            );
            if self.plan.query.stylesheet.is_some()
                && (!is_loop || routes.any(|it| it.1.steps != route.steps))
            {
                break;
            }
            for step in route.steps.iter().filter(|step| !step.selects_documents()) {
                let [
                    test @ NodeTest {
                        kind: Some(NodeKind::Element),
                        ..
                    },
                ] = step.tests.as_slice()
                else {
                    return path;
                };
                if step.axis != Axis::Child {
                    path.extend([NodeTest::default(), test.clone()]);
                    return path;
                }
                path.push(test.clone());
            }
            let OperandKind::Stream(Stream::Loop(inner), _) = self.plan.operands[&var].kind else {
                break;
            };
            scope = inner;
        }
        path
    }
}
