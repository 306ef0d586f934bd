//! Actions as statements.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::code::Form;
use super::put::stop_if_decided;
use super::registers::{field, phase_method};
use super::{Emitter, comment, constants, number};
use crate::machine::{Action, Change, Condition, ExprId, Payload, Phase, RegisterKind, Target};
use crate::typed::{Destination, Repr};

impl Emitter<'_> {
    pub(super) fn block(&mut self, machine: usize, actions: &[Action]) -> TokenStream {
        actions
            .iter()
            .map(|action| self.action(machine, action))
            .collect()
    }

    fn action(&mut self, machine: usize, action: &Action) -> TokenStream {
        match action {
            Action::Goto(state) => {
                let (machine, state) = (number(machine), number(state.0));
                quote!(self.states[#machine] = #state;)
            }
            Action::If {
                condition,
                then,
                otherwise,
            } => {
                let (condition, then) = (
                    self.condition(*condition),
                    self.deeper(|this| this.block(machine, then)),
                );
                let otherwise = (!otherwise.is_empty())
                    .then(|| self.deeper(|this| this.block(machine, otherwise)))
                    .into_iter();
                quote!(if #condition { #then } #(else { #otherwise })*)
            }
            Action::Send { to, token } => {
                let (inbox, bit) = (number(to.0), token.bit());
                quote!(self.inboxes[#inbox] |= #bit;)
            }
            Action::Put {
                to: Target::Output,
                what: Payload::Boundary,
            } => quote!(ports.markup.boundary();),
            Action::Put { .. } | Action::Update(_, Change::Assign(_)) => {
                let call = self.computation(action);
                quote!(#call;)
            }
            Action::Update(register, change) => self.change(*register, change),
            Action::Jump => quote!(at = tape.close_of(at);),
            Action::Call(routine) => {
                let name = format_ident!("routine{}", routine.0);
                quote!(self.#name(tape, at, ports)?;)
            }
            Action::Refuse(reason) => quote!(return Err(support::refusal(#reason, tape, at));),
            Action::Report(path) => quote!(ports.report(#path, at);),
            Action::EndResult => quote!(ports.markup.end_document()?;),
        }
    }

    fn condition(&mut self, condition: Condition) -> TokenStream {
        let register = condition.register().map(field);
        match condition {
            Condition::Holds(..) => self.computation(&Action::when(condition, Vec::new())),
            Condition::HasStored(_) => quote!(self.#register.has_stored()),
            Condition::Decided(_) => quote!(self.#register.is_decided()),
            Condition::Reached(counter, bound) => {
                let count = match self.program.register(counter).kind {
                    RegisterKind::Ranks => quote!(.count()),
                    RegisterKind::Stack => quote!(.last().copied().map_or(0, i64::from)),
                    _ => TokenStream::new(),
                };
                let bound = constants::integer(bound);
                quote!(self.#register #count >= #bound)
            }
            Condition::Inside(_) => quote!(!self.#register.is_empty()),
            Condition::ChildOfTop(_) => {
                quote!(self.#register.last().is_some_and(|top| top + 1 == tape.depth(at)))
            }
            Condition::ClosesTop(_) => quote!(self.#register.last() == Some(&tape.depth(at))),
            Condition::StartsText => quote!(tape.starts_text(at)),
            Condition::EndsText => quote!(tape.ends_text(at)),
            Condition::HasOneRoot => quote!(!self.shared.context.options().is_fragment()),
            Condition::CloseIsNear => quote!(tape.close_of(at) < tape.pause()),
        }
    }

    /// A call of the method for an action that can fail.
    fn computation(&mut self, action: &Action) -> TokenStream {
        if !self.computations.contains_key(action) {
            let verb = match action {
                Action::If { .. } => "test",
                Action::Put {
                    to: Target::Output, ..
                } => "write",
                _ => "store",
            };
            let name = format_ident!("{verb}{}", self.computations.len());
            let (result, body) = self.computation_body(action);
            let comment = comment("Does:", &self.program.action(action));
            self.methods.push(quote! {
                #comment
                #[inline]
                fn #name(&mut self, tape: &Tape, at: usize, ports: &mut Ports) -> Result<#result> {
                    #body
                }
            });
            self.computations.insert(action.clone(), name);
        }
        let name = &self.computations[action];
        quote!(self.#name(tape, at, ports)?)
    }

    fn computation_body(&mut self, action: &Action) -> (TokenStream, TokenStream) {
        let expr = action.expression();
        let (borrows, located) = self.operands(action);
        let attempt = |work: TokenStream| {
            quote! {
                let shared = &self.shared;
                let outcome = (|| -> Result<_> { #borrows #work })();
                let outcome = outcome.map_err(|error| value::locate(error, tape, at, &[#(&self.#located),*]));
            }
        };
        let rows = &self.typed.row_targets;
        // The error of a whole store is no one row's.
        let is_of_one_row = !matches!(action, Action::Put { what, .. } if what.store().is_some());
        let report = |target: Target, fallback: TokenStream| match target {
            Target::Output if rows.contains(&target) => {
                let recover = is_of_one_row
                    .then(|| quote!(.or_else(|error| ports.rows.fail(error).map(|()| #fallback))));
                quote! {
                    ports.rows.place_errors(&|error| value::locate(error, tape, at, &[#(&self.#located),*]));
                    outcome #recover
                }
            }
            Target::Output => quote!(outcome),
            Target::Register(register) => {
                let fail = match is_of_one_row && rows.contains(&target) {
                    true => quote!(fail_row),
                    false => quote!(fail),
                };
                let register = field(register);
                quote!(outcome.or_else(|error| { self.#register.#fail(error); Ok(#fallback) }))
            }
        };
        match (action, expr) {
            (
                Action::If {
                    condition: Condition::Holds(_, target),
                    ..
                },
                Some(expr),
            ) => {
                let holds = self.whole_value(expr, Form::Bool);
                let (attempt, report) =
                    (attempt(quote!(Ok(#holds))), report(*target, quote!(false)));
                (quote!(bool), quote!(#attempt #report))
            }
            (Action::Update(register, _), Some(expr)) => {
                let (register, value) = (field(*register), self.whole_value(expr, Form::Sequence));
                let attempt = attempt(quote!(Ok(#value)));
                (
                    quote!(()),
                    quote!(#attempt self.#register.assign(outcome); Ok(())),
                )
            }
            (&Action::Put { to, what }, _) => {
                let (open, write) = (self.open(to, what), self.payload(to, what));
                let (attempt, report) = (attempt(quote!(#write Ok(()))), report(to, quote!(())));
                (quote!(()), quote!(#open #attempt #report))
            }
            _ => (quote!(()), quote!(Ok(()))),
        }
    }

    fn whole_value(&mut self, expr: ExprId, form: Form) -> TokenStream {
        self.value(&self.typed.values[&expr]).into(form)
    }

    /// Binds a local variable to each register that an action reads. Also gives those that know places.
    fn operands(&self, action: &Action) -> (TokenStream, Vec<proc_macro2::Ident>) {
        let mut registers: Vec<_> = action
            .expression()
            .into_iter()
            .flat_map(|expr| self.program.registers_of(expr))
            .collect();
        if let Action::Put {
            what:
                Payload::Each {
                    position: Some(counter),
                    ..
                },
            ..
        } = action
        {
            registers.retain(|register| register != counter);
        }
        let names = registers.iter().map(|register| field(*register));
        let kinds = registers
            .iter()
            .map(|register| (register, &self.program.register(*register).kind));
        let located = kinds.filter(|(_, kind)| {
            matches!(kind, RegisterKind::Strings { .. } | RegisterKind::Nodes(_))
        });
        (
            quote!(#(let #names = &self.#names;)*),
            located.map(|(register, _)| field(*register)).collect(),
        )
    }

    /// Binds `out` to a target, or returns if writing to it no longer matters.
    fn open(&self, to: Target, what: Payload) -> TokenStream {
        let Target::Register(register) = to else {
            return match self.typed.destination(self.program, to) {
                Destination::Rows => quote!(let out = &mut ports.rows;),
                _ => quote!(let out = &mut ports.markup;),
            };
        };
        let (register, store) = (field(register), what.store().map(field).into_iter());
        quote! {
            if !self.#register.is_open() {
                #(self.#store.discard();)*
                return Ok(());
            }
            let out = &mut *self.#register.inner;
        }
    }

    fn payload(&mut self, to: Target, what: Payload) -> TokenStream {
        let (typed, into) = (self.typed, &self.typed.destination(self.program, to));
        match what {
            Payload::Value(_) | Payload::StartElement(_) | Payload::EndElement(_) => {
                self.put(&typed.statements[&(to, what)], into)
            }
            Payload::Stored(store) => match (
                field(store),
                typed.destination(self.program, Target::Register(store)),
            ) {
                (store, Destination::Writer) => quote!(self.#store.drain(out)?;),
                (store, Destination::Queue) => {
                    quote!(self.#store.drain(&mut |item| out.packed(item).map(|()| true))?;)
                }
                (store, _) => quote!(self.#store.drain(|items| out.items(items))?;),
            },
            Payload::Each {
                store,
                var,
                position,
                ..
            } => {
                let item = typed.item_of(store);
                let (store, counter, var) = (
                    field(store),
                    position.map(field).into_iter(),
                    self.bind(var, item),
                );
                let (stop, body) = (
                    stop_if_decided(into, item),
                    self.put_apart(&typed.statements[&(to, what)], into),
                );
                let body =
                    quote!(#stop #(self.#counter += 1; let #counter = &self.#counter;)* #body);
                match item {
                    Repr::Packed
                        if let Some((index, key)) =
                            typed.statements[&(to, what)].probed_field() =>
                    {
                        let (index, key) = (field(index), number(key));
                        quote!(self.#store.drain_probing(#index.value(), #key, &mut |#var| { #body Ok(true) })?;)
                    }
                    Repr::Packed => quote!(self.#store.drain(&mut |#var| { #body Ok(true) })?;),
                    _ => quote! {
                        self.#store.drain(|items| {
                            for item in items.borrowed() {
                                let #var = &*item;
                                #body
                            }
                            Ok(())
                        })?;
                    },
                }
            }
            Payload::Boundary => quote!(out.boundary();),
            Payload::StartArray => quote!(out.start_array()?;),
            Payload::EndArray => quote!(out.end_array()?;),
            Payload::StartString => quote!(out.begin_string(tape, at)?;),
            Payload::Copy(Phase::Begin) => quote!(out.begin_copy(tape, at)?;),
            Payload::Cut => quote!(out.cut(tape, at)?;),
            Payload::BeginTags(kept) | Payload::Resume(kept) | Payload::StartTagOf(kept) => {
                let method = match what {
                    Payload::BeginTags(_) => quote!(begin_tags),
                    Payload::Resume(_) => quote!(resume),
                    _ => quote!(start_tag_of),
                };
                let kept = constants::variant(kept);
                quote!(out.#method(tape, at, Namespaces::#kept)?;)
            }
            Payload::Copy(phase) => {
                let method = phase_method(phase);
                quote!(out.#method(tape, at)?;)
            }
        }
    }
}
