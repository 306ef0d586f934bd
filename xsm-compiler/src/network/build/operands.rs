//! The machines that compute operands: they keep, copy, fold and map what passes.
//!
//! Each operand has one register, and a last machine, its *producer*, on which the body waits. One
//! that reads nodes joins the scope's paths; one that reads a stream takes it from that stream's
//! store; an inner loop is a scope of its own. A producer may end early, as `exists` does at its
//! first item, which lets the body go on before the binding closes.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{NodeKind, NodeTest};

use super::scope::OpenScope;
use super::{Builder, Cause, Destination, EarlyEnd, Producer, ignore, on};
use crate::core::{Expr, VarId};
use crate::machine::{
    Action, Block, Capture, Change, Class, Condition, MachineId, Payload, Phase, RegisterId,
    RegisterKind, Source, Target, Token, Transition,
};
use crate::network::plan::{Bindings, Form, Keep, Operand, OperandKind, Route, Stream};

/// Loops that read the same tokens multiply each other's states, so only this many decide early.
const EAGER_OVERLAPPING_LOOPS: usize = 2;

impl Builder {
    pub(super) fn operand(&mut self, var: VarId, scope: &mut OpenScope) {
        let Operand { kind, .. } = self.plan.operands[&var].clone();
        let register = self.register_of(var);
        let target = Target::Register(register);
        let producer = match kind {
            OperandKind::Captured(_) | OperandKind::Position | OperandKind::Arguments => return,
            OperandKind::Stream(Stream::Nest(inner, placing), _) => {
                self.nest(var, inner, placing, scope)
            }
            OperandKind::Stream(Stream::Dispatch(parents, dispatch), form) => {
                let destination = Destination {
                    target,
                    is_markup: form != Form::Items,
                };
                self.dispatch(&parents, &dispatch, destination, scope)
            }
            OperandKind::Kept(route, Keep::Count | Keep::Exists) => self.tally(var, &route, scope),
            OperandKind::Kept(route, _) => {
                let keeper = self.span_reader("keep", var, |phase| {
                    vec![Action::Update(register, Change::Take(phase))]
                });
                scope.trie.add_reader(&route, keeper.machine, true);
                keeper
            }
            OperandKind::Nested { with_binding, .. } => {
                let keeper = self.span_reader("keep", var, |phase| {
                    vec![Action::Update(register, Change::Take(phase))]
                });
                scope.holders.push((keeper.machine, with_binding));
                keeper
            }
            OperandKind::Fold(kind, source) => {
                let mut fold = self.store_reader(
                    "fold",
                    var,
                    source,
                    Payload::Stored(self.by_variable[&source]),
                );
                // The root's result is complete at that point, even if it has no item.
                let ends_with_root = fold
                    .early_end
                    .is_some_and(|it| matches!(it.cause, Cause::Root));
                if matches!(kind, FoldKind::Exists | FoldKind::First) && !ends_with_root {
                    fold.early_end = Some(EarlyEnd {
                        machine: fold.machine,
                        cause: Cause::Decided(register),
                    });
                }
                fold
            }
            OperandKind::Stream(
                Stream::Map {
                    source,
                    var: item,
                    position,
                    body,
                },
                _,
            ) => {
                self.capture_for(&body);
                let each = self.each(scope, self.by_variable[&source], item, position, body);
                self.store_reader("compute", var, source, each)
            }
            OperandKind::Stream(Stream::Copy(route), _) => {
                let copy = self.span_reader("copy", var, |phase| {
                    vec![Action::Put {
                        to: target,
                        what: Payload::Copy(phase),
                    }]
                });
                scope.trie.add_reader(&route, copy.machine, true);
                copy
            }
            OperandKind::Stream(Stream::Text(route), _) => self.text(var, &route, scope),
            OperandKind::Stream(Stream::Loop(inner), form) => {
                let planned = &self.plan.scopes[inner.0];
                let (route, reads_ends) = (
                    planned.route.clone().unwrap_or(Route::binding(scope.id)),
                    planned.bindings != Bindings::Tags,
                );
                let overlapping = scope
                    .loops
                    .iter()
                    .filter(|other| other.overlaps(&route))
                    .count();
                let is_lazy = !planned.spans_input
                    && (scope.is_lazy || overlapping >= EAGER_OVERLAPPING_LOOPS);
                let ends = self.scope(
                    inner,
                    Destination {
                        target,
                        is_markup: form != Form::Items,
                    },
                    is_lazy,
                );
                scope.trie.add_reader(&route, ends.entry, reads_ends);
                scope.loops.push(route);
                ends.body
            }
        };
        self.producers.insert(var, producer);
    }

    /// The register of an operand, which is made when first asked for.
    pub(super) fn register_of(&mut self, var: VarId) -> RegisterId {
        if let Some(&register) = self.by_variable.get(&var) {
            return register;
        }
        let operand = self.plan.operands[&var].clone();
        let (kind, label) = (self.register_kind(&operand.kind), self.describe(var));
        let register = match operand.kind {
            OperandKind::Captured(capture) => {
                let register = self.register(kind, label);
                self.frames[operand.scope.0]
                    .captures
                    .push((register, capture));
                register
            }
            _ => self.register_in(operand.scope, kind, label),
        };
        self.registers[register.0].holds = self.holding(var, false);
        self.bind(var, register);
        register
    }

    /// Makes sure that the scopes around capture what `expr` reads from their tags.
    pub(super) fn capture_for(&mut self, expr: &Expr) {
        for var in expr.free_variables() {
            if self.plan.operands.contains_key(&var) {
                self.register_of(var);
            }
        }
    }

    /// `body` for each item of a store.
    pub(super) fn each(
        &mut self,
        scope: &OpenScope,
        store: RegisterId,
        var: VarId,
        position: Option<VarId>,
        mut body: Expr,
    ) -> Payload {
        let position = position.map(|position| {
            let label = format!("position of ${}", self.plan.query.name_of(var));
            let counter = self.register_in(scope.id, RegisterKind::Counter, label);
            let position = self.renamed(position, &mut body);
            self.bind(position, counter);
            counter
        });
        Payload::Each {
            store,
            var,
            position,
            body: self.expression(body),
        }
    }

    fn operand_machine(&mut self, verb: &str, var: VarId) -> MachineId {
        self.machine(format!("{verb} {}", self.describe(var)))
    }

    /// A machine that takes each node as one span of the tape.
    fn span_reader(&mut self, verb: &str, var: VarId, take: impl Fn(Phase) -> Block) -> Producer {
        let me = self.operand_machine(verb, var);
        let transitions = vec![
            on(me, Token::Inner, Class::Pause, take(Phase::Pause)),
            ignore(me, Token::Inner),
            on(me, Token::Start, Class::Any, take(Phase::Begin)),
            on(me, Token::End, Class::Any, take(Phase::End)),
        ];
        self.define(me, [transitions]);
        Producer {
            machine: me,
            early_end: None,
        }
    }

    /// A machine that passes on a stream's results as they come.
    fn store_reader(&mut self, verb: &str, var: VarId, source: VarId, what: Payload) -> Producer {
        let (me, store, upstream) = (
            self.operand_machine(verb, var),
            self.by_variable[&source],
            self.producers[&source],
        );
        let actions = vec![Action::Put {
            to: Target::Register(self.by_variable[&var]),
            what,
        }];
        self.define(
            me,
            [vec![Transition {
                source: Source::Store(store),
                class: Class::Any,
                actions,
            }]],
        );
        self.link(upstream.machine, [me]);
        self.registers[store.0].holds = self.holding(source, true);
        Producer {
            machine: me,
            ..upstream
        }
    }

    /// A machine that notes each node without reading it.
    fn tally(&mut self, var: VarId, route: &Route, scope: &mut OpenScope) -> Producer {
        let (me, register) = (self.operand_machine("fold", var), self.by_variable[&var]);
        let witness = self.expression(Expr::literal(true, self.plan.operands[&var].span));
        let note = vec![Action::Put {
            to: Target::Register(register),
            what: Payload::Value(witness),
        }];
        self.define(
            me,
            [vec![
                ignore(me, Token::Inner),
                ignore(me, Token::End),
                on(me, Token::Start, Class::Any, note),
            ]],
        );
        scope.trie.add_reader(route, me, false);
        let can_end = self.registers[register.0].kind == RegisterKind::Fold(FoldKind::Exists);
        Producer {
            machine: me,
            early_end: can_end.then_some(EarlyEnd {
                machine: me,
                cause: Cause::Decided(register),
            }),
        }
    }

    /// A machine that writes the string value of the first node. The body refuses a second.
    fn text(&mut self, var: VarId, route: &Route, scope: &mut OpenScope) -> Producer {
        let seen = self.register_in(scope.id, RegisterKind::Counter, "nodes seen");
        let to = Target::Register(self.by_variable[&var]);
        let start = vec![
            Action::Update(seen, Change::Increment),
            Action::Put {
                to,
                what: Payload::StartString,
            },
        ];
        let text = self.span_reader("copy", var, |phase| match phase {
            Phase::Begin => {
                vec![Action::If {
                    condition: Condition::Reached(seen, 1),
                    then: Block::new(),
                    otherwise: start.clone(),
                }]
            }
            _ => vec![Action::Put {
                to,
                what: Payload::Copy(phase),
            }],
        });
        scope.trie.add_reader(route, text.machine, true);
        text
    }

    /// Whether a route selects no comment or instruction.
    fn selects_untyped(&self, route: &Route) -> bool {
        let own = self.plan.scopes[route.scope.0].route.as_ref();
        let last = route.steps.last().or_else(|| own?.steps.last());
        let is_untyped =
            |test: &NodeTest| matches!(test.kind, Some(NodeKind::Element | NodeKind::Text));
        last.is_none_or(|step| step.tests.iter().all(is_untyped))
    }

    fn register_kind(&self, operand: &OperandKind) -> RegisterKind {
        match operand {
            OperandKind::Captured(Capture::Tag { ancestors }) => RegisterKind::Tag {
                ancestors: *ancestors,
            },
            OperandKind::Captured(Capture::Passes(_) | Capture::Place) => RegisterKind::Counter,
            OperandKind::Arguments => RegisterKind::Value,
            OperandKind::Captured(_) => RegisterKind::Strings { are_untyped: true },
            OperandKind::Kept(route, Keep::Strings) => RegisterKind::Strings {
                are_untyped: self.selects_untyped(route),
            },
            OperandKind::Position => RegisterKind::Counter,
            OperandKind::Kept(_, Keep::Count) => RegisterKind::Fold(FoldKind::Count),
            OperandKind::Kept(_, Keep::Exists) => RegisterKind::Fold(FoldKind::Exists),
            OperandKind::Kept(_, Keep::Length) => RegisterKind::Length,
            OperandKind::Kept(_, Keep::Search(text)) => RegisterKind::Search(text.clone()),
            OperandKind::Kept(_, Keep::Nodes(projection))
            | OperandKind::Nested { projection, .. } => RegisterKind::Nodes(projection.clone()),
            OperandKind::Fold(kind, _) => RegisterKind::Fold(kind.clone()),
            OperandKind::Stream(_, Form::Items) => RegisterKind::Items,
            OperandKind::Stream(_, Form::Markup(placement)) => RegisterKind::Markup(*placement),
        }
    }
}
