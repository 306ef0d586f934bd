//! A loop whose bindings each have a machine of their own: a register that runs a nested program.

use xsm_runtime::drive::Placing;
use xsm_runtime::value::NodeKind;

use super::body::report_finish;
use super::scope::OpenScope;
use super::{Builder, Destination, Producer, end_or_wait, goto, ignore, on};
use crate::core::VarId;
use crate::machine::{
    Action, Change, Class, Condition, MachineId, Payload, Phase, RegisterKind, Source, Target,
    Token, Transition,
};
use crate::network::Network;
use crate::network::plan::{Route, ScopeId};

impl Builder {
    /// One machine starts the nodes. Another passes on what is due at the end of each window.
    pub(super) fn nest(
        &mut self,
        var: VarId,
        inner: ScopeId,
        placing: Placing,
        scope: &mut OpenScope,
    ) -> Producer {
        let (path, network) = (self.path_of(inner), self.network_for_one_node(inner));
        let holds = (placing != Placing::Free).then(|| self.waiting_results(var, inner));
        let kind = RegisterKind::Nest(self.nested.len(), placing);
        let nest = self.register_in(scope.id, kind, format!("each {path} that is undecided"));
        self.registers[nest.0].holds = holds;
        self.nested.push(network);

        let take = |phase| Action::Update(nest, Change::Take(phase));
        let starter = self.machine(format!("start each {path}"));
        let start = on(starter, Token::Start, Class::Any, vec![take(Phase::Begin)]);
        self.define(
            starter,
            [vec![
                ignore(starter, Token::Inner),
                ignore(starter, Token::End),
                start,
            ]],
        );
        let route = self.plan.scopes[inner.0].route.clone();
        route.inspect(|route| scope.trie.add_reader(route, starter, false));

        let (me, to) = (
            self.machine(format!("results for {path}")),
            Target::Register(self.by_variable[&var]),
        );
        let release = |phase| {
            vec![
                take(phase),
                Action::Put {
                    to,
                    what: Payload::Stored(nest),
                },
            ]
        };
        let transitions = vec![
            on(me, Token::Inner, Class::Pause, release(Phase::Pause)),
            ignore(me, Token::Inner),
            ignore(me, Token::Start),
            on(me, Token::End, Class::Any, release(Phase::End)),
        ];
        self.define(me, [transitions]);
        self.link(starter, [me]);
        scope.trie.add_reader(&Route::binding(scope.id), me, true);
        Producer {
            machine: me,
            early_end: None,
        }
    }

    /// Its results go to a row port, and it reports when they are complete.
    fn network_for_one_node(&self, scope: ScopeId) -> Network {
        let mut builder = Self::new(self.plan.clone(), true);
        let query = &mut builder.plan.query;
        (query.row_fields, query.documents, query.reads_collection) =
            (Some(Vec::new()), None, false);
        query.gives_failed_rows = false;
        let source = builder.machine("read one node");
        let destination = Destination {
            target: Target::Output,
            is_markup: false,
        };
        let ends = builder.scope(scope, destination, false);
        builder.define_one_node(source, ends.entry);
        let states = builder.machines[ends.body.machine.0].states.iter_mut();
        for transition in states.flat_map(|state| &mut state.transitions) {
            report_finish(&mut transition.actions, &Action::Report(0));
        }
        let holdings = builder
            .registers
            .iter_mut()
            .filter_map(|it| it.holds.as_mut());
        holdings.for_each(super::holding::until_decided);
        builder.finish(true)
    }

    fn define_one_node(&mut self, me: MachineId, reader: MachineId) {
        const IN_ELEMENT: usize = 1;
        const IN_TEXT: usize = 2;
        const AFTER: usize = 3;
        let depth = self.register(RegisterKind::Depth, "the node");
        let read = |class, actions| Transition {
            source: Source::Input,
            class,
            actions,
        };
        let tell = |token| Action::Send { to: reader, token };
        let end = vec![goto(AFTER), tell(Token::End)];
        let open = vec![
            Action::Update(depth, Change::Watch),
            goto(IN_ELEMENT),
            tell(Token::Start),
        ];
        let whole = [vec![tell(Token::Start)], end.clone()].concat();
        let before = vec![
            read(Class::kind(NodeKind::Element), open.clone()),
            read(Class::kind(NodeKind::Document), open),
            read(
                Class::kind(NodeKind::Text),
                vec![tell(Token::Start), end_or_wait(end.clone(), IN_TEXT)],
            ),
            read(Class::kind(NodeKind::Comment), whole.clone()),
            read(Class::kind(NodeKind::Instruction), whole),
        ];
        let in_element = vec![
            read(Class::Closes(depth), end.clone()),
            read(Class::Any, vec![tell(Token::Inner)]),
        ];
        let in_text = vec![
            read(
                Class::kind(NodeKind::Text),
                vec![Action::when(Condition::EndsText, end)],
            ),
            read(Class::Pause, vec![tell(Token::Inner)]),
        ];
        self.define(me, [before, in_element, in_text, Vec::new()]);
        self.link(me, [reader]);
    }
}
