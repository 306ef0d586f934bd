//! Registers as fields of the struct.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use xsm_runtime::operators::FoldKind;

use super::code::{Code, Form};
use super::{Emitter, constants};
use crate::Span;
use crate::machine::{Capture, Change, Phase, RegisterId, RegisterKind};
use crate::typed::Repr;

pub fn field(register: RegisterId) -> Ident {
    format_ident!("r{}", register.0)
}

/// The method of a span reader for each phase.
pub fn phase_method(phase: Phase) -> Ident {
    format_ident!("{phase}")
}

impl Emitter<'_> {
    /// The registers in use, with the name, type and first value of each.
    pub(super) fn register_fields(
        &self,
    ) -> (
        Vec<RegisterId>,
        Vec<Ident>,
        Vec<TokenStream>,
        Vec<TokenStream>,
    ) {
        let fields = self.program.used_registers().into_iter().map(|register| {
            let (rust_type, initial) = self.declaration(register);
            (register, field(register), rust_type, initial)
        });
        fields.collect()
    }

    pub(super) fn declaration(&self, register: RegisterId) -> (TokenStream, TokenStream) {
        let slot = |inner: TokenStream, new: TokenStream| {
            (quote!(Slot<#inner>), quote!(Slot::new(Box::new(#new))))
        };
        match &self.program.register(register).kind {
            RegisterKind::Depth => (quote!(u32), quote!(0)),
            RegisterKind::Stack => (quote!(Vec<u32>), quote!(Vec::new())),
            RegisterKind::Counter => (quote!(i64), quote!(0)),
            RegisterKind::Ranks => (quote!(Ranks), quote!(Ranks::default())),
            RegisterKind::Tag { .. } => (quote!(Sequence), quote!(Sequence::empty())),
            RegisterKind::Strings { .. } => (quote!(Gather), quote!(Gather::new())),
            RegisterKind::Length => (quote!(Measure), quote!(Measure::new())),
            RegisterKind::Search(text) => (quote!(Search), quote!(Search::new(#text))),
            RegisterKind::Nodes(projection) => {
                let projection = constants::projection(projection);
                slot(quote!(Hold), quote!(Hold::new(#projection)))
            }
            _ if self.typed.queues.contains(&register) => slot(quote!(Queue), quote!(Queue::new())),
            RegisterKind::Value | RegisterKind::Items => slot(quote!(Items), quote!(Items::new())),
            RegisterKind::Markup(placement) => {
                let placement = constants::variant(placement);
                slot(
                    quote!(Writer),
                    quote!(Writer::fragment(Placement::#placement)),
                )
            }
            RegisterKind::Fold(kind) => {
                let (name, new) = constants::fold(kind);
                slot(quote!(#name), new)
            }
            RegisterKind::Nest(number, placing) => {
                let (module, placing) =
                    (format_ident!("nested{number}"), constants::placing(placing));
                let make = quote!({ let context = context.clone(); move || #module::start(context.clone()) });
                (
                    quote!(drive::Nest),
                    quote!(drive::Nest::new(#placing, #make)),
                )
            }
        }
    }

    /// The value of a register, to which a local variable of its name refers.
    pub(super) fn read(&self, register: RegisterId, span: Span) -> Code {
        let name = field(register);
        let kind = &self.program.register(register).kind;
        let form = Form::of_variable(Repr::of_register(kind));
        match kind {
            RegisterKind::Counter => Code::new(form, quote!((*#name))),
            RegisterKind::Tag { .. } | RegisterKind::Strings { are_untyped: true } => {
                Code::new(form, quote!(#name))
            }
            RegisterKind::Strings { .. } => Code::new(Form::Sequence, quote!(#name.sequence())),
            RegisterKind::Length => self.tried_as(form, &quote!(#name.length()), span),
            RegisterKind::Search(_) => self.tried_as(form, &quote!(#name.found()), span),
            RegisterKind::Fold(kind) if let Some(method) = running_value(kind) => {
                let slot = self.tried(&quote!(#name.get()), span);
                Code::new(form, quote!(#slot.#method()))
            }
            _ => self.tried_as(form, &quote!(#name.value()), span),
        }
    }

    /// Any change but an assignment.
    pub(super) fn change(&mut self, register: RegisterId, change: &Change) -> TokenStream {
        let (name, program) = (field(register), self.program);
        match (change, &program.register(register).kind) {
            (Change::Reset, RegisterKind::Counter) => quote!(self.#name = 0;),
            (Change::Reset, RegisterKind::Stack) => quote!(self.#name.clear();),
            (Change::Reset, _) => quote!(self.#name.reset();),
            (Change::Increment, RegisterKind::Ranks) => quote!(self.#name.add(tape.depth(at));),
            (Change::Pop, RegisterKind::Ranks) => quote!(self.#name.leave(tape.depth(at));),
            (Change::Increment, _) => quote!(self.#name += 1;),
            (Change::Watch, _) => quote!(self.#name = tape.depth(at);),
            (Change::Push, _) => quote!(self.#name.push(tape.depth(at));),
            (Change::PushNumber(number), _) => quote!(self.#name.push(#number);),
            (Change::Pop, _) => quote!(self.#name.pop();),
            (Change::Capture(Capture::Attribute { namespace, local }), _) => {
                let (namespace, local) = (namespace.as_str(), local.as_str());
                quote!(self.#name.set_attribute(tape, at, #namespace, #local);)
            }
            (Change::Capture(Capture::Passes(test)), _) => {
                let test = constants::node_test(test);
                let test = self.constant(quote!(NodeTest), test);
                quote!(self.#name = { let shared = &self.shared; value::passes(tape, at, #test).into() };)
            }
            (Change::Capture(Capture::Place), _) => {
                quote!(self.#name = tape.ordinal(at).cast_signed();)
            }
            (Change::Capture(Capture::Name), _) => quote!(self.#name.set_name(tape, at);),
            (Change::Capture(Capture::LocalName), _) => {
                quote!(self.#name.set_local_name(tape, at);)
            }
            (Change::Capture(Capture::Tag { ancestors }), _) => {
                quote!(self.#name = Node::from_tag(tape, at, #ancestors).into();)
            }
            (Change::Take(phase), kind) => {
                let (method, inner) =
                    (phase_method(*phase), kind.settles().then(|| quote!(.inner)));
                quote!(self.#name #inner.#method(tape, at);)
            }
            (Change::Settle, RegisterKind::Fold(kind)) if running_value(kind).is_some() => {
                TokenStream::new()
            }
            (Change::Settle | Change::Assign(_), _) => quote!(self.#name.settle();),
        }
    }

    pub(super) fn end_window(&self, registers: &[RegisterId]) -> TokenStream {
        let has_places = |register: &&RegisterId| {
            matches!(
                self.program.register(**register).kind,
                RegisterKind::Strings { .. }
            )
        };
        let names = registers
            .iter()
            .filter(has_places)
            .map(|register| field(*register));
        quote!(#(self.#names.settle(tape);)*)
    }

    pub(super) fn held_bytes(&self, registers: &[RegisterId]) -> TokenStream {
        let grows = |register: &&RegisterId| {
            let kind = &self.program.register(**register).kind;
            matches!(
                kind,
                RegisterKind::Strings { .. }
                    | RegisterKind::Nodes(_)
                    | RegisterKind::Markup(_)
                    | RegisterKind::Nest(..)
            )
        };
        let names = registers
            .iter()
            .filter(grows)
            .map(|register| field(*register));
        quote! {
            let mut bytes = 0;
            #(bytes += self.#names.held_bytes();)*
            bytes
        }
    }
}

/// For a fold whose value can be read unboxed, the method that gives it.
pub fn running_value(kind: &FoldKind) -> Option<Ident> {
    let method = match kind {
        FoldKind::Count => "count",
        FoldKind::Exists => "found",
        FoldKind::Join(_) => "text",
        _ => return None,
    };
    Some(format_ident!("{method}"))
}
