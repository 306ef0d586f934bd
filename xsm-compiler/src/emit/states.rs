//! States as methods.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use xsm_runtime::value::{NodeKind, NodeTest};

use super::registers::field;
use super::{Emitter, number};
use crate::machine::{Class, Source, State, Transition};

impl Emitter<'_> {
    /// Writes the methods of all states, and gives the expression that runs the current one.
    pub(super) fn states(&mut self) -> TokenStream {
        let program = self.program;
        for (index, routine) in program.routines.iter().enumerate() {
            let (name, actions) = (format_ident!("routine{index}"), self.block(0, routine));
            self.methods.push(step_method(&name, &actions));
        }
        let rest = program.has_buffers.then(|| self.buffer_readers());
        let arms = program.machines[0]
            .states
            .iter()
            .enumerate()
            .map(|(index, state)| {
                let (name, body, index) = (
                    format_ident!("state{index}"),
                    self.input_loop(index, state, rest.as_ref()),
                    number(index),
                );
                self.methods.push(quote! {
                fn #name(&mut self, tape: &Tape, mut at: usize, ports: &mut Ports) -> Result<usize> {
                    #body
                }
            });
                quote!(#index => self.#name(tape, at, ports)?,)
            });
        quote!(match self.states[0] { #(#arms)* _ => unreachable!() })
    }

    /// Reads tokens until the state changes or the window ends, and gives the next token.
    fn input_loop(
        &mut self,
        index: usize,
        state: &State,
        rest: Option<&TokenStream>,
    ) -> TokenStream {
        let transitions: Vec<_> = state
            .transitions
            .iter()
            .filter(|it| it.source == Source::Input)
            .collect();
        let skip = state
            .skips_to
            .map(field)
            .map(|watch| quote!(at = tape.next_close(at, self.#watch);));
        let kinds = [
            NodeKind::Element,
            NodeKind::Text,
            NodeKind::Comment,
            NodeKind::Instruction,
            NodeKind::Document,
        ];
        let mut arms = Vec::new();
        for class in kinds.map(Class::kind).into_iter().chain([Class::Close]) {
            if transitions.iter().any(|it| class.covers(&it.class)) {
                let (pattern, choice) = (kind_pattern(&class), self.choice(&transitions, &class));
                arms.push(quote!(#pattern => { #choice }));
            }
        }
        let pause = self.choice(&transitions, &Class::Pause);
        let other = transitions
            .iter()
            .find(|it| it.class == Class::Any)
            .map(|it| self.block(0, &it.actions));
        let index = number(index);
        quote! {
            loop {
                #skip
                match tape.kind(at) {
                    #(#arms)*
                    Kind::Pause => {
                        ::core::hint::cold_path();
                        #pause
                        #rest
                        return Ok(at + 1);
                    }
                    _ => { #other }
                }
                #rest
                at += 1;
                if self.states[0] != #index {
                    return Ok(at);
                }
            }
        }
    }

    /// Takes the first transition that fits a token of one kind.
    fn choice(&mut self, transitions: &[&Transition], kind: &Class) -> TokenStream {
        let mut cases = Vec::new();
        let mut otherwise = TokenStream::new();
        for transition in transitions.iter().filter(|it| it.class.overlaps(kind)) {
            let actions = self.block(0, &transition.actions);
            if transition.class.covers(kind) {
                otherwise = actions;
                break;
            }
            cases.push((name_and_guard(&transition.class), actions));
        }
        if cases.iter().all(|((name, _), _)| name.is_none()) {
            return cases
                .into_iter()
                .rev()
                .fold(otherwise, |otherwise, ((_, guard), actions)| {
                    let otherwise = (!otherwise.is_empty()).then(|| quote!(else { #otherwise }));
                    quote!(if #guard { #actions } #otherwise)
                });
        }
        let arms = cases.into_iter().map(|((name, guard), actions)| {
            // A pattern would be compared a byte at a time.
            let tests = name
                .map(|name| quote!(name == #name))
                .into_iter()
                .chain(guard);
            quote!(name if #(#tests)&&* => { #actions })
        });
        quote!(match tape.local_name(at) { #(#arms)* _ => { #otherwise } })
    }

    /// Writes the methods that read inboxes and stores, and gives the call that runs them all.
    fn buffer_readers(&mut self) -> TokenStream {
        let mut calls = Vec::new();
        for (index, machine) in self.program.machines.iter().enumerate() {
            let arms =
                machine
                    .states
                    .iter()
                    .enumerate()
                    .map(|(state, State { transitions, .. })| {
                        let (state, tries) = (
                            number(state),
                            transitions
                                .iter()
                                .map(|it| self.buffer_transition(index, it)),
                        );
                        quote!(#state => { #(#tries)* })
                    });
            let (name, index) = (format_ident!("machine{index}"), number(index));
            let body = quote! {
                loop {
                    match self.states[#index] { #(#arms)* _ => {} }
                    break;
                }
            };
            self.methods.push(step_method(&name, &body));
            let inbox = machine.only_inbox().map(|inbox| number(inbox.0));
            let unless_empty = inbox.map(|inbox| quote!(if self.inboxes[#inbox] != 0));
            calls.push(quote!(#unless_empty { self.#name(tape, at, ports)?; }));
        }
        let body = quote! {
            #(#calls)*
            self.inboxes.fill(0);
        };
        self.methods
            .push(step_method(&format_ident!("read_buffers"), &body));
        quote!(self.read_buffers(tape, at, ports)?;)
    }

    fn buffer_transition(&mut self, machine: usize, transition: &Transition) -> TokenStream {
        let (enabled, consume) = match transition.source {
            Source::Input => return TokenStream::new(),
            Source::Store(store) => {
                let store = field(store);
                (quote!(self.#store.is_ready()), None)
            }
            Source::Inbox(inbox, token) => {
                let (inbox, bit, class) = (number(inbox.0), token.bit(), &transition.class);
                let (pattern, (name, guard)) = (kind_pattern(class), name_and_guard(class));
                let kind =
                    (*class != Class::Any).then(|| quote!(matches!(tape.kind(at), #pattern)));
                let tests = kind
                    .into_iter()
                    .chain(name.map(|name| quote!(tape.local_name(at) == #name)))
                    .chain(guard);
                (
                    quote!(self.inboxes[#inbox] & #bit != 0 #(&& #tests)*),
                    Some(quote!(self.inboxes[#inbox] &= !#bit;)),
                )
            }
        };
        let actions = self.block(machine, &transition.actions);
        quote!(if #enabled { #consume #actions continue; })
    }
}

fn step_method(name: &proc_macro2::Ident, body: &TokenStream) -> TokenStream {
    quote! {
        fn #name(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Result<()> {
            #body
            Ok(())
        }
    }
}

fn kind_pattern(class: &Class) -> TokenStream {
    match class {
        Class::Any => quote!(_),
        Class::Close | Class::Closes(_) => quote!(Kind::Close | Kind::DocumentEnd),
        Class::Pause => quote!(Kind::Pause),
        Class::Node(test) => match test.kind {
            Some(NodeKind::Document) => quote!(Kind::DocumentStart),
            Some(NodeKind::Text) => quote!(Kind::Text),
            Some(NodeKind::Comment) => quote!(Kind::Comment),
            Some(NodeKind::Instruction) => quote!(Kind::Instruction),
            _ => quote!(Kind::Open),
        },
    }
}

/// What a token of the right kind needs to be in a class: a local name, and any other test.
fn name_and_guard(class: &Class) -> (Option<Literal>, Option<TokenStream>) {
    match class {
        Class::Node(NodeTest {
            namespace, local, ..
        }) => {
            let guard = namespace.as_deref().map(|namespace| match namespace {
                "" => quote!(!tape.has_namespace(at)),
                _ => quote!(tape.namespace(at) == #namespace),
            });
            (
                local
                    .as_ref()
                    .map(|local| Literal::byte_string(local.as_bytes())),
                guard,
            )
        }
        Class::Closes(watch) => {
            let watch = field(*watch);
            (None, Some(quote!(tape.depth(at) == self.#watch)))
        }
        _ => (None, None),
    }
}
