//! Path machines.
//!
//! Nodes that cannot nest pass as `Start`, `Inner` for each token between, and `End`, and the
//! machine that steps down from them keeps its position as a state. From a descendant step on,
//! nodes can nest: then every token passes as `Inner`, followed by `Start` or `End` where a node
//! does, and the position is a stack of depths, which adds no states.

use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::{Builder, end_or_wait, goto, ignore, on, send};
use crate::machine::{
    Action, Block, Change, Class, Condition, MachineId, RegisterKind, Token, Transition,
};
use crate::network::plan::{Route, RouteStep, ScopeId};

const INNER_KINDS: [NodeKind; 4] = [
    NodeKind::Element,
    NodeKind::Text,
    NodeKind::Comment,
    NodeKind::Instruction,
];

/// The routes from one binding, with their common beginnings shared.
pub struct Trie {
    /// The first is the binding.
    nodes: Vec<Node>,
    /// Each machine, with the node it steps from and those it steps to.
    machines: Vec<(MachineId, usize, Vec<usize>)>,
}

struct Node {
    route: Route,
    children: Vec<(RouteStep, usize)>,
    nests: bool,
    readers: Vec<MachineId>,
    /// Whether a reader must be told where each node ends.
    reads_ends: bool,
}

impl Node {
    fn new(route: Route) -> Self {
        Self {
            nests: route.nests(),
            route,
            children: Vec::new(),
            readers: Vec::new(),
            reads_ends: false,
        }
    }
}

impl Trie {
    pub fn new<'r>(scope: ScopeId, routes: impl Iterator<Item = &'r Route>) -> Self {
        let mut trie = Self {
            nodes: vec![Node::new(Route::binding(scope))],
            machines: Vec::new(),
        };
        routes.for_each(|route| _ = trie.find(route));
        trie
    }

    /// Gives the nodes on a route to a machine.
    pub fn add_reader(&mut self, route: &Route, reader: MachineId, reads_ends: bool) {
        let node = self.find(route);
        self.nodes[node].readers.push(reader);
        self.nodes[node].reads_ends |= reads_ends;
    }

    /// The same, ahead of the other readers.
    pub fn add_first_reader(&mut self, route: &Route, reader: MachineId) {
        self.add_reader(route, reader, true);
        let node = self.find(route);
        self.nodes[node].readers.rotate_right(1);
    }

    /// The machines that read the binding itself.
    pub fn first_readers(&self) -> &[MachineId] {
        &self.nodes[0].readers
    }

    fn find(&mut self, route: &Route) -> usize {
        route.steps.iter().fold(0, |parent, step| {
            let known = self.nodes[parent]
                .children
                .iter()
                .find(|(known, _)| known == step);
            known.map(|(_, child)| *child).unwrap_or_else(|| {
                let (child, mut route) = (self.nodes.len(), self.nodes[parent].route.clone());
                route.steps.push(step.clone());
                self.nodes.push(Node::new(route));
                self.nodes[parent].children.push((step.clone(), child));
                child
            })
        })
    }
}

impl Builder {
    /// Reserves the path machines. Child steps that exclude each other share one.
    pub(super) fn reserve_paths(&mut self, trie: &mut Trie) {
        for parent in 0..trie.nodes.len() {
            let (children, nests) = (&trie.nodes[parent].children, trie.nodes[parent].nests);
            let mut groups: Vec<Vec<usize>> = Vec::new();
            for (arm, (step, _)) in children.iter().enumerate() {
                let can_share = |other: &RouteStep| {
                    !nests
                        && step.axis == Axis::Child
                        && other.axis == Axis::Child
                        && !step.overlaps(other)
                };
                match groups
                    .iter_mut()
                    .find(|group| group.iter().all(|&other| can_share(&children[other].0)))
                {
                    Some(group) => group.push(arm),
                    None => groups.push(vec![arm]),
                }
            }
            for arms in groups {
                let steps = arms
                    .iter()
                    .map(|&arm| trie.nodes[parent].children[arm].0.to_string());
                let machine =
                    self.machine(format!("path {}", steps.collect::<Vec<_>>().join(", ")));
                trie.nodes[parent].readers.push(machine);
                trie.nodes[parent].reads_ends = true;
                trie.machines.push((machine, parent, arms));
            }
        }
    }

    /// Defines the path machines, once all their readers are known.
    pub(super) fn define_paths(&mut self, trie: &Trie, scope: ScopeId) {
        for (machine, parent, arms) in &trie.machines {
            let parent = &trie.nodes[*parent];
            let arms = arms.iter().map(|&arm| &parent.children[arm]);
            let arms: Vec<_> = arms
                .map(|(step, child)| (step, &trie.nodes[*child]))
                .collect();
            self.link(
                *machine,
                arms.iter()
                    .flat_map(|(_, node)| node.readers.iter().copied()),
            );
            match arms.as_slice() {
                [(step, node)] if node.nests => {
                    self.define_nesting_step(*machine, scope, parent, step, node)
                }
                [(step, node)] if step.is_flat => self.define_flat_step(*machine, step, node),
                _ => self.define_child_steps(*machine, &arms),
            }
        }
    }

    fn define_child_steps(&mut self, me: MachineId, arms: &[(&RouteStep, &Node)]) {
        const OUTSIDE: usize = 0;
        const AMONG_CHILDREN: usize = 1;
        const SKIPPING: usize = 2;
        let depth = self.register(RegisterKind::Depth, "a child");
        let watch = |state| vec![Action::Update(depth, Change::Watch), goto(state)];
        let inner = |class, actions| on(me, Token::Inner, class, actions);
        let skipping = vec![
            inner(Class::Closes(depth), vec![goto(AMONG_CHILDREN)]),
            ignore(me, Token::Inner),
        ];
        let mut states = vec![outside(me, AMONG_CHILDREN), Vec::new(), skipping];
        let mut among = Vec::new();
        for (step, Node { readers, .. }) in arms {
            let leave = [vec![goto(AMONG_CHILDREN)], send(readers, Token::End)].concat();
            for kind in INNER_KINDS
                .into_iter()
                .chain(step.selects_documents().then_some(NodeKind::Document))
                .filter(|kind| classes(step, *kind).next().is_some())
            {
                let (start, within) = (send(readers, Token::Start), states.len());
                let actions = match kind {
                    NodeKind::Element | NodeKind::Document => {
                        let forward = inner(Class::Any, send(readers, Token::Inner));
                        states.push(vec![inner(Class::Closes(depth), leave.clone()), forward]);
                        [watch(within), start].concat()
                    }
                    NodeKind::Text => {
                        let piece = inner(
                            Class::kind(kind),
                            vec![Action::when(Condition::EndsText, leave.clone())],
                        );
                        states.push(vec![
                            piece,
                            inner(Class::Pause, send(readers, Token::Inner)),
                        ]);
                        [start, vec![end_or_wait(send(readers, Token::End), within)]].concat()
                    }
                    _ => [start, send(readers, Token::End)].concat(),
                };
                among.extend(classes(step, kind).map(|class| inner(class, actions.clone())));
            }
        }
        among.push(inner(Class::kind(NodeKind::Element), watch(SKIPPING)));
        let others = INNER_KINDS[1..]
            .iter()
            .map(|kind| Class::kind(*kind))
            .chain([Class::Pause]);
        among.extend(others.map(|class| inner(class, Block::new())));
        among.push(on(me, Token::End, Class::Close, vec![goto(OUTSIDE)]));
        states[AMONG_CHILDREN] = among;
        self.define(me, states);
    }

    /// A step to descendants that, the schema says, do not nest. One that does fails the run.
    fn define_flat_step(&mut self, me: MachineId, step: &RouteStep, to: &Node) {
        const SEARCHING: usize = 0;
        const WITHIN: usize = 1;
        let depth = self.register(RegisterKind::Depth, "a match");
        let inner = |class, actions| on(me, Token::Inner, class, actions);
        let matches = |actions: Block| {
            classes(step, NodeKind::Element).map(move |class| inner(class, actions.clone()))
        };
        let enter = [
            vec![Action::Update(depth, Change::Watch), goto(WITHIN)],
            send(&to.readers, Token::Start),
        ]
        .concat();
        let searching = matches(enter)
            .chain([Token::Inner, Token::Start, Token::End].map(|token| ignore(me, token)));
        let within = matches(vec![self.refusal(&to.route, "inside another")]).chain([
            inner(
                Class::Closes(depth),
                [vec![goto(SEARCHING)], send(&to.readers, Token::End)].concat(),
            ),
            inner(Class::Any, send(&to.readers, Token::Inner)),
        ]);
        self.define(me, [searching.collect(), within.collect()]);
        self.links[me.0].always_runs = true;
    }

    fn define_nesting_step(
        &mut self,
        me: MachineId,
        scope: ScopeId,
        from: &Node,
        step: &RouteStep,
        to: &Node,
    ) {
        let contexts = from
            .nests
            .then(|| self.register_in(scope, RegisterKind::Stack, format!("where {step} starts")));
        let matches = to
            .reads_ends
            .then(|| self.register_in(scope, RegisterKind::Stack, format!("open {step}")));
        let update = |stack: Option<_>, change| {
            Vec::from_iter(stack.map(|stack| Action::Update(stack, change)))
        };
        let (forward, start) = (
            send(&to.readers, Token::Inner),
            send(&to.readers, Token::Start),
        );
        let end = if to.reads_ends {
            send(&to.readers, Token::End)
        } else {
            Block::new()
        };
        let open = [update(matches, Change::Push), start.clone()].concat();
        let close = matches.map(|stack| {
            Action::when(
                Condition::ClosesTop(stack),
                [update(matches, Change::Pop), end.clone()].concat(),
            )
        });
        let close = Vec::from_iter(close);

        let counter = step.ranks.as_ref().map(|_| {
            self.register_in(
                scope,
                RegisterKind::Ranks,
                format!("siblings before {step}"),
            )
        });
        let close = [update(counter, Change::Pop), close].concat();

        let mut transitions = Vec::new();
        for kind in INNER_KINDS {
            let select = match kind {
                NodeKind::Element
                    if let Some((counter, ranks)) = counter.zip(step.ranks.as_ref()) =>
                {
                    let in_range = vec![Action::when(
                        Condition::Reached(counter, *ranks.start()),
                        open.clone(),
                    )];
                    let condition = Condition::Reached(counter, ranks.end().saturating_add(1));
                    vec![
                        Action::Update(counter, Change::Increment),
                        Action::If {
                            condition,
                            then: Block::new(),
                            otherwise: in_range,
                        },
                    ]
                }
                NodeKind::Element => open.clone(),
                NodeKind::Text => vec![
                    Action::when(Condition::StartsText, start.clone()),
                    Action::when(Condition::EndsText, end.clone()),
                ],
                _ => [start.clone(), end.clone()].concat(),
            };
            let select = match contexts {
                Some(stack) if step.axis == Axis::Child => {
                    vec![Action::when(Condition::ChildOfTop(stack), select)]
                }
                Some(stack) => vec![Action::when(Condition::Inside(stack), select)],
                None => select,
            };
            let actions = [forward.clone(), select].concat();
            transitions.extend(
                classes(step, kind).map(|class| on(me, Token::Inner, class, actions.clone())),
            );
        }
        transitions.push(on(
            me,
            Token::Inner,
            Class::Close,
            [forward.clone(), close.clone()].concat(),
        ));
        transitions.push(on(me, Token::Inner, Class::Any, forward.clone()));

        let mut ends = Vec::new();
        for kind in INNER_KINDS.into_iter().chain([NodeKind::Document]) {
            let is_parent = matches!(kind, NodeKind::Element | NodeKind::Document);
            for class in classes(step, kind).filter(|_| step.axis == Axis::DescendantOrSelf) {
                ends.extend((!is_parent).then(|| on(me, Token::End, class.clone(), end.clone())));
                transitions.push(on(
                    me,
                    Token::Start,
                    class,
                    if is_parent {
                        open.clone()
                    } else {
                        start.clone()
                    },
                ));
            }
            if is_parent && from.nests {
                transitions.push(on(
                    me,
                    Token::Start,
                    Class::kind(kind),
                    update(contexts, Change::Push),
                ));
            }
        }
        let leave = if step.axis == Axis::DescendantOrSelf {
            [forward, close].concat()
        } else {
            [update(contexts, Change::Pop), update(counter, Change::Pop)].concat()
        };
        transitions.push(ignore(me, Token::Start));
        transitions.extend(ends);
        transitions.extend([
            on(me, Token::End, Class::Close, leave),
            ignore(me, Token::End),
        ]);
        self.define(me, [transitions]);
    }

    /// From nodes that can nest, gives `binder` those that no other contains. Each of `holders`
    /// gets the nodes within one of those, and if its flag is set that node too.
    pub(super) fn define_outermost(
        &mut self,
        me: MachineId,
        binder: MachineId,
        holders: &[(MachineId, bool)],
    ) {
        const OUTSIDE: usize = 0;
        const IN_ELEMENT: usize = 1;
        const IN_TEXT: usize = 2;
        let depth = self.register(RegisterKind::Depth, "an outermost match");
        let all: Vec<_> = holders.iter().map(|(holder, _)| *holder).collect();
        let whole: Vec<_> = holders
            .iter()
            .filter(|(_, whole)| *whole)
            .map(|(holder, _)| *holder)
            .collect();
        let start = [send(&[binder], Token::Start), send(&whole, Token::Start)].concat();
        let end = [send(&whole, Token::End), send(&[binder], Token::End)].concat();
        let leave = [vec![goto(OUTSIDE)], end.clone()].concat();
        let pause = on(
            me,
            Token::Inner,
            Class::Pause,
            [send(&all, Token::Inner), send(&[binder], Token::Inner)].concat(),
        );
        let enter = [
            vec![Action::Update(depth, Change::Watch), goto(IN_ELEMENT)],
            start.clone(),
        ]
        .concat();
        let text = [start.clone(), vec![end_or_wait(end.clone(), IN_TEXT)]].concat();
        let outside = vec![
            ignore(me, Token::Inner),
            on(me, Token::Start, Class::kind(NodeKind::Element), enter),
            on(me, Token::Start, Class::kind(NodeKind::Text), text),
            on(me, Token::Start, Class::Any, [start, end].concat()),
            ignore(me, Token::End),
        ];
        let in_element = vec![
            on(me, Token::Inner, Class::Closes(depth), leave.clone()),
            pause.clone(),
            on(me, Token::Inner, Class::Any, send(&[binder], Token::Inner)),
            on(me, Token::Start, Class::Any, send(&all, Token::Start)),
            on(me, Token::End, Class::Any, send(&all, Token::End)),
        ];
        let piece = on(me, Token::Inner, Class::kind(NodeKind::Text), Block::new());
        let in_text = vec![pause, piece, on(me, Token::End, Class::Any, leave)];
        self.define(me, [outside, in_element, in_text]);
        self.link(me, all.into_iter().chain([binder]));
    }
}

/// The state in which a step waits for a node that has children, and then goes to `inside`.
pub(super) fn outside(me: MachineId, inside: usize) -> Vec<Transition> {
    vec![
        ignore(me, Token::Inner),
        on(
            me,
            Token::Start,
            Class::kind(NodeKind::Element),
            vec![goto(inside)],
        ),
        on(
            me,
            Token::Start,
            Class::kind(NodeKind::Document),
            vec![goto(inside)],
        ),
        ignore(me, Token::Start),
        ignore(me, Token::End),
    ]
}

/// The tokens that start a node of this kind which passes the step.
fn classes(step: &RouteStep, kind: NodeKind) -> impl Iterator<Item = Class> {
    let tests = step
        .tests
        .iter()
        .filter(move |test| test.kind.is_none_or(|wanted| wanted == kind));
    tests.map(move |test| {
        Class::Node(NodeTest {
            kind: Some(kind),
            ..test.clone()
        })
    })
}
