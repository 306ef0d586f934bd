//! A dispatch as a machine with a stack.
//!
//! Its state is the mode for the children of the innermost open element, and whether that element is
//! being copied. A copy is one span of the tape, so a child that is copied too costs nothing, and the
//! span is *cut* only around one that is not. A rule that changes the state pushes a *frame*: the
//! element's depth, and the number of what to do at its close.
//!
//! The leaves are scopes that write where the machine does. A last machine resumes the span after them.

use std::collections::{BTreeSet, HashMap};

use xsm_runtime::ports::Namespaces;
use xsm_runtime::value::NodeKind;

use super::scope::OpenScope;
use super::{Builder, Destination, Producer, end_or_wait, goto, on};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;
use crate::machine::{
    Action, Block, Change, Class, Condition, ExprId, MachineId, Payload, Phase, RegisterId,
    RegisterKind, Token, Transition,
};
use crate::network::plan::{Descent, Dispatch, OperandKind, Part, Route, Rule, ScopeId};

const OUTSIDE: usize = 0;
/// What may follow a leaf: whether a copied tag ends, and which copy resumes.
const SEQUELS: [(bool, Option<Namespaces>); 5] = [
    (false, Some(Namespaces::All)),
    (false, Some(Namespaces::Used)),
    (true, None),
    (true, Some(Namespaces::All)),
    (true, Some(Namespaces::Used)),
];

/// Among the children of an element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Level {
    mode: usize,
    /// Set if a span is copying them.
    copy: Option<Namespaces>,
}

/// What is done while a child passes that has no children dispatched.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Passing {
    inner: Block,
    pause: Block,
    end: Block,
}

struct Writer<'a> {
    builder: &'a mut Builder,
    dispatch: &'a Dispatch,
    scope: ScopeId,
    me: MachineId,
    resumer: MachineId,
    destination: Destination,
    entries: HashMap<ScopeId, MachineId>,
    child: RegisterId,
    depths: RegisterId,
    numbers: RegisterId,
    /// The variables for a stack of saved tuples, and for the one that was last taken off it.
    saved: Option<[VarId; 2]>,
    place: Option<ExprId>,
    states: Vec<Vec<Transition>>,
    levels: Vec<(Level, usize)>,
    passing: HashMap<(usize, NodeKind, Passing), usize>,
    /// By state, what may be done at a close there, in the order of the frames' numbers.
    closes: HashMap<usize, Vec<Block>>,
}

impl Builder {
    pub(super) fn dispatch(
        &mut self,
        parents: &Route,
        dispatch: &Dispatch,
        destination: Destination,
        scope: &mut OpenScope,
    ) -> Producer {
        let path = self.path_along(parents);
        self.has_dispatch = true;
        let me = self.machine(format!("rules below {path}"));
        let leaves = Vec::from_iter(
            dispatch
                .leaves
                .iter()
                .map(|leaf| self.scope(*leaf, destination, false)),
        );
        let resumer = self.machine(format!("resume the copy below {path}"));
        let end_tag = dispatch.end_tag.clone().map(|it| self.expression(it));
        let sequels = (0..).zip(SEQUELS).filter_map(|(number, (ends_tag, copy))| {
            let end = ends_tag.then_some(end_tag.map(Payload::EndElement));
            let payloads = end
                .into_iter()
                .chain(copy.map(|it| Some(Payload::Resume(it))));
            let to = destination.target;
            let actions = payloads.map(|what| Some(Action::Put { to, what: what? }));
            Some(on(
                resumer,
                Token::Done(number),
                Class::Any,
                actions.collect::<Option<_>>()?,
            ))
        });
        self.define(
            resumer,
            [sequels.filter(|_| destination.is_markup).collect()],
        );
        self.link(me, leaves.iter().map(|leaf| leaf.entry).chain([resumer]));
        leaves
            .iter()
            .for_each(|leaf| self.link(leaf.body.machine, [resumer]));
        scope.trie.add_reader(parents, me, true);
        let writer = Writer {
            dispatch,
            scope: scope.id,
            me,
            resumer,
            destination,
            entries: dispatch
                .leaves
                .iter()
                .zip(&leaves)
                .map(|(id, leaf)| (*id, leaf.entry))
                .collect(),
            child: self.register(RegisterKind::Depth, "a child"),
            depths: self.register_in(scope.id, RegisterKind::Stack, "the depth of each frame"),
            numbers: self.register_in(
                scope.id,
                RegisterKind::Stack,
                "what to do as each frame closes",
            ),
            saved: None,
            place: None,
            states: vec![Vec::new()],
            levels: Vec::new(),
            passing: HashMap::new(),
            closes: HashMap::new(),
            builder: self,
        };
        let states = writer.states();
        self.define(me, states);
        Producer {
            machine: resumer,
            early_end: None,
        }
    }
}

impl Writer<'_> {
    fn states(mut self) -> Vec<Vec<Transition>> {
        let (me, first) = (
            self.me,
            self.state(Level {
                mode: 0,
                copy: None,
            }),
        );
        let mut written = 0;
        while let Some(&(level, state)) = self.levels.get(written) {
            for (test, rule) in &self.dispatch.modes[level.mode].cases {
                let actions =
                    self.rule(rule, test.kind.unwrap_or(NodeKind::Element), (level, state));
                self.states[state].push(on(me, Token::Inner, Class::Node(test.clone()), actions));
            }
            written += 1;
        }
        for (level, state) in self.levels.clone() {
            let closes = self.closes.remove(&state).unwrap_or_default();
            let close = (!closes.is_empty()).then(|| {
                Action::when(
                    Condition::ClosesTop(self.depths),
                    self.by_number(0, &closes),
                )
            });
            let pause = [
                self.put_if(level.copy.map(|_| Payload::Copy(Phase::Pause))),
                self.progress(),
            ]
            .concat();
            self.states[state].extend([
                on(me, Token::Inner, Class::Close, Vec::from_iter(close)),
                on(me, Token::Inner, Class::Pause, pause),
            ]);
        }
        self.states[first].push(on(me, Token::End, Class::Close, vec![goto(OUTSIDE)]));

        let mut start = Block::new();
        if let Some((arguments, first)) = &self.dispatch.arguments {
            self.builder.register_of(*arguments);
            start.push(self.assign(*arguments, first.clone()));
        }
        if let Some([stack, _]) = self.saved {
            start.push(self.assign(
                stack,
                Expr::call(Builtin::Stack, [], self.builder.plan.query.body.span),
            ));
        }
        self.states[OUTSIDE] = super::paths::outside(me, first);
        let entering = self.states[OUTSIDE]
            .iter_mut()
            .filter(|it| !it.actions.is_empty());
        entering.for_each(|it| _ = it.actions.splice(..0, start.clone()));
        self.states
    }

    fn state(&mut self, level: Level) -> usize {
        if let Some((_, state)) = self.levels.iter().find(|(known, _)| *known == level) {
            return *state;
        }
        self.levels.push((level, self.states.len()));
        self.states.push(Vec::new());
        self.states.len() - 1
    }

    /// Finds the one of some closes, numbered from `first`, that the top frame names.
    fn by_number(&self, first: usize, closes: &[Block]) -> Block {
        let (lower, upper) = closes.split_at(closes.len() / 2);
        if lower.is_empty() {
            let pops = [self.depths, self.numbers].map(|stack| Action::Update(stack, Change::Pop));
            return [&pops[..], &upper[0]].concat();
        }
        let middle = first + lower.len();
        vec![Action::If {
            condition: Condition::Reached(self.numbers, middle as i64),
            then: self.by_number(middle, upper),
            otherwise: self.by_number(first, lower),
        }]
    }

    fn put(&self, what: Payload) -> Action {
        Action::Put {
            to: self.destination.target,
            what,
        }
    }

    fn put_if(&self, what: Option<Payload>) -> Block {
        Vec::from_iter(what.map(|what| self.put(what)))
    }

    fn assign(&mut self, var: VarId, value: Expr) -> Action {
        self.builder.capture_for(&value);
        Action::Update(
            self.builder.by_variable[&var],
            Change::Assign(self.builder.expression(value)),
        )
    }

    fn progress(&mut self) -> Block {
        let Some(place) = self.dispatch.progress else {
            return Block::new();
        };
        let place = Expr::var(place, self.builder.plan.query.body.span);
        let mut block = self.captures([&place], 0);
        let what = Payload::Value(
            *self
                .place
                .get_or_insert_with(|| self.builder.expression(place)),
        );
        block.push(self.put(what));
        block
    }

    /// What some expressions read of the child's tag.
    fn tag_operands<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        mode: usize,
    ) -> BTreeSet<VarId> {
        let operands = &self.builder.plan.operands;
        let is_own = |var: &VarId| {
            operands
                .get(var)
                .is_some_and(|it| it.scope == self.dispatch.modes[mode].scope)
        };
        exprs
            .into_iter()
            .flat_map(Expr::free_variables)
            .filter(is_own)
            .collect()
    }

    fn captures<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, mode: usize) -> Block {
        let operands = self.tag_operands(exprs, mode);
        let capture = |var| match self.builder.plan.operands[&var].kind.clone() {
            OperandKind::Captured(capture) => Some(Action::Update(
                self.builder.register_of(var),
                Change::Capture(capture),
            )),
            _ => None,
        };
        operands.into_iter().filter_map(capture).collect()
    }

    fn rule(&mut self, rule: &Rule, kind: NodeKind, (level, state): (Level, usize)) -> Block {
        let cut = self.put_if(level.copy.map(|_| Payload::Cut));
        let resume = self.put_if(level.copy.map(Payload::Resume));
        let (mut start, mut passing) = (cut, Passing::default());
        match rule {
            Rule::Test(condition, rules) => {
                let mut block = self.captures([condition], level.mode);
                self.builder.capture_for(condition);
                let condition = Condition::Holds(
                    self.builder.expression(condition.clone()),
                    self.destination.target,
                );
                let [then, otherwise] = rules
                    .each_ref()
                    .map(|rule| with_stack(|| self.rule(rule, kind, (level, state))));
                block.push(Action::If {
                    condition,
                    then,
                    otherwise,
                });
                return block;
            }
            Rule::Descend(descent) => return self.descend(descent, (level, state)),
            Rule::Skip if level.copy.is_none() && kind != NodeKind::Element => return Block::new(),
            Rule::Skip => (passing.pause, passing.end) = (self.progress(), resume),
            Rule::Copy if level.copy.is_some() && kind != NodeKind::Element => return Block::new(),
            Rule::Copy => {
                passing.pause.push(self.put(Payload::Copy(Phase::Pause)));
                if level.copy == Some(Namespaces::All) {
                    start.clear();
                } else {
                    start.push(self.put(Payload::Copy(Phase::Begin)));
                    passing.end = [vec![self.put(Payload::Copy(Phase::End))], resume].concat();
                }
            }
            Rule::Leaf(scope) | Rule::Refill(_, scope) => {
                let mut ends_tag = false;
                if let Rule::Refill(kept, _) = rule {
                    start.push(self.put(Payload::StartTagOf(*kept)));
                    ends_tag = true;
                }
                let tell = |token| {
                    vec![Action::Send {
                        to: self.entries[scope],
                        token,
                    }]
                };
                let number = SEQUELS.iter().position(|it| *it == (ends_tag, level.copy));
                let resume = number.map(|it| Action::Send {
                    to: self.resumer,
                    token: Token::Done(it as u8),
                });
                start.extend(tell(Token::Start));
                passing = Passing {
                    inner: tell(Token::Inner),
                    pause: tell(Token::Inner),
                    end: tell(Token::End),
                };
                passing.end.extend(resume);
                // Until it ends, the results are complete only up to its start.
                let mut progress = self.progress();
                passing.pause.splice(..0, progress.pop());
                start.splice(..0, progress);
            }
        }
        match kind {
            NodeKind::Element => {
                let enter = vec![
                    Action::Update(self.child, Change::Watch),
                    goto(self.passing(state, kind, passing)),
                ];
                [enter, start].concat()
            }
            NodeKind::Text => [
                start,
                vec![end_or_wait(
                    passing.end.clone(),
                    self.passing(state, kind, passing),
                )],
            ]
            .concat(),
            _ => [start, passing.end].concat(),
        }
    }

    /// The state in which an element or a text passes, and which then goes back to `from`.
    fn passing(&mut self, from: usize, kind: NodeKind, passing: Passing) -> usize {
        let (me, states) = (self.me, &mut self.states);
        *self
            .passing
            .entry((from, kind, passing))
            .or_insert_with_key(|(_, _, passing)| {
                let leave = [vec![goto(from)], passing.end.clone()].concat();
                let pause = on(me, Token::Inner, Class::Pause, passing.pause.clone());
                states.push(match kind {
                    NodeKind::Text => vec![
                        on(
                            me,
                            Token::Inner,
                            Class::kind(kind),
                            vec![Action::when(Condition::EndsText, leave)],
                        ),
                        pause,
                    ],
                    _ => vec![
                        on(me, Token::Inner, Class::Closes(self.child), leave),
                        pause,
                        on(me, Token::Inner, Class::Any, passing.inner.clone()),
                    ],
                });
                states.len() - 1
            })
    }

    fn descend(&mut self, descent: &Descent, (level, state): (Level, usize)) -> Block {
        let inner = Level {
            mode: descent.mode,
            copy: descent.within_copy,
        };
        let goes_on = descent.as_copy().is_some() && inner.copy == level.copy;
        if goes_on && inner == level && descent.arguments.is_none() {
            return Block::new();
        }
        let values = descent
            .before
            .iter()
            .chain(&descent.after)
            .filter_map(Part::computed);
        let mut open = self.captures(values.chain(&descent.arguments), level.mode);
        let (mut close, fields) = self.save(descent, level.mode, &mut open);
        if !goes_on {
            open.extend(self.put_if(level.copy.map(|_| Payload::Cut)));
            if let Some(kept) = descent.as_copy() {
                open.push(self.put(Payload::BeginTags(kept)));
                close.push(self.put(Payload::Copy(Phase::End)));
            } else {
                open.extend(
                    descent
                        .before
                        .iter()
                        .map(|part| self.part(part, &HashMap::new())),
                );
                open.extend(self.put_if(inner.copy.map(Payload::Resume)));
                close.extend(self.put_if(inner.copy.map(|_| Payload::Cut)));
                close.extend(descent.after.iter().map(|part| self.part(part, &fields)));
            }
            close.extend(self.put_if(level.copy.map(Payload::Resume)));
        }
        if let (Some((var, _)), Some(arguments)) = (&self.dispatch.arguments, &descent.arguments) {
            open.push(self.assign(*var, arguments.clone()));
        }
        // An element at whose close nothing changes needs no frame.
        if inner == level && close.is_empty() {
            return open;
        }
        close.push(goto(state));
        let next = self.state(inner);
        let closes = self.closes.entry(next).or_default();
        let number = closes
            .iter()
            .position(|known| *known == close)
            .unwrap_or_else(|| {
                closes.push(close);
                closes.len() - 1
            });
        open.extend([
            Action::Update(self.depths, Change::Push),
            Action::Update(self.numbers, Change::PushNumber(number as u32)),
            goto(next),
        ]);
        open
    }

    /// Keeps what is needed after the children and may be changed by them. Gives the actions that
    /// take it back, and what then stands for each operand.
    fn save(
        &mut self,
        descent: &Descent,
        mode: usize,
        open: &mut Block,
    ) -> (Block, HashMap<VarId, Expr>) {
        let arguments = descent
            .arguments
            .as_ref()
            .and(self.dispatch.arguments.as_ref())
            .map(|it| it.0);
        let read = self.tag_operands(descent.after.iter().filter_map(Part::computed), mode);
        let vars = Vec::from_iter(arguments.into_iter().chain(read));
        if vars.is_empty() {
            return Default::default();
        }
        let (builder, span) = (&mut *self.builder, Default::default());
        let [stack, frame] = *self.saved.get_or_insert_with(|| {
            ["what each frame has saved", "what a frame had saved"].map(|label| {
                let (var, register) = (
                    builder.plan.query.fresh_variable("saved"),
                    builder.register_in(self.scope, RegisterKind::Value, label),
                );
                builder.bind(var, register);
                var
            })
        });
        let tuple = Expr::tuple(
            Vec::from_iter(vars.iter().map(|var| Expr::var(*var, span))),
            span,
        );
        open.push(self.part(
            &Part::Value(Expr::call(
                Builtin::Push,
                [Expr::var(stack, span), tuple],
                span,
            )),
            &HashMap::new(),
        ));
        let mut close = vec![self.assign(frame, Expr::var(stack, span).passed_to(Builtin::Pop))];
        close.extend(arguments.map(|var| self.assign(var, Expr::field(frame, 0, span))));
        (
            close,
            HashMap::from_iter(
                vars.iter()
                    .enumerate()
                    .map(|(index, var)| (*var, Expr::field(frame, index, span))),
            ),
        )
    }

    fn part(&mut self, part: &Part, fields: &HashMap<VarId, Expr>) -> Action {
        let mut expression = |expr: &Expr| {
            let mut expr = expr.clone();
            expr.visit_mut(|expr| {
                if let ExprKind::Var(var) = expr.kind
                    && let Some(field) = fields.get(&var)
                {
                    *expr = field.clone();
                }
            });
            self.builder.capture_for(&expr);
            self.builder.expression(expr)
        };
        let what = match part {
            Part::Value(value) => Payload::Value(expression(value)),
            Part::Start(tag) => Payload::StartElement(expression(tag)),
            Part::End(tag) => Payload::EndElement(expression(tag)),
            Part::Tag(kept) => Payload::StartTagOf(*kept),
            Part::Boundary => Payload::Boundary,
        };
        self.put(what)
    }
}
