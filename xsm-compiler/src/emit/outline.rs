//! Moves the deep parts of an expression to functions of their own, since rustc recurses on nesting.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::code::{Code, Form};
use super::registers::field;
use super::{Emitter, put, variable};
use crate::core::VarId;
use crate::machine::RegisterId;
use crate::typed::Destination;

const DEEPEST: usize = 24;

/// What the code that has been written does with a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Binds(VarId),
    /// In the form that the variable had then.
    Reads(VarId, Form),
    ReadsRegister(RegisterId),
}

impl Emitter<'_> {
    /// Writes an expression one level down: a value, or statements that write `into` something.
    pub(super) fn nested(
        &mut self,
        into: Option<&Destination>,
        write: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let (depth, first_mention) = (self.depth, self.mentions.len());
        let is_outlined = depth >= DEEPEST;
        self.depth = if is_outlined { 0 } else { depth + 1 };
        let code = self.deeper(write);
        self.depth = depth;
        if is_outlined {
            self.outline(first_mention, into, code)
        } else {
            code
        }
    }

    fn outline(&mut self, first_mention: usize, into: Option<&Destination>, code: Code) -> Code {
        let (mut bound, mut free) = (BTreeSet::new(), BTreeSet::new());
        for mention in self.mentions.drain(first_mention..) {
            match mention {
                Mention::Binds(var) => _ = bound.insert(var),
                Mention::Reads(var, _) if bound.contains(&var) => {}
                _ => _ = free.insert(mention),
            }
        }
        self.mentions.extend(&free);
        let parameters = free.into_iter().filter_map(|mention| match mention {
            Mention::Binds(_) => None,
            Mention::Reads(var, form) => Some((variable(var), form.rust_type())),
            Mention::ReadsRegister(register) => {
                let (rust_type, _) = self.declaration(register);
                Some((field(register), quote!(&#rust_type)))
            }
        });
        let out = into
            .map(put::rust_type)
            .map(|it| (format_ident!("out"), quote!(&mut #it)));
        let (names, types): (Vec<_>, Vec<_>) = parameters.chain(out).unzip();
        let (name, form) = (
            format_ident!("part{}", self.shared_methods.len()),
            code.form.owned(),
        );
        let (result, body, end) = match (into, code) {
            (Some(_), Code { tokens, .. }) => (quote!(()), quote!(#tokens Ok(())), quote!(;)),
            (None, code) => {
                let value = code.into(form);
                (form.rust_type(), quote!(Ok(#value)), TokenStream::new())
            }
        };
        self.shared_methods.push(quote! {
            fn #name(&self, #(#names: #types),*) -> Result<#result> {
                let shared = self;
                value::with_stack(|| { #body })
            }
        });
        Code::new(form, quote!(shared.#name(#(#names),*)? #end))
    }
}
