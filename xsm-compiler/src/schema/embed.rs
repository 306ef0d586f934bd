//! The schema as generated code carries it, for validation.

use proc_macro2::TokenStream;
use quote::quote;
use xsm_runtime::scan::validate::{Grammar, XsdFile};

use super::Schema;

impl Schema {
    /// What input is validated against.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The runtime feature that validation needs.
    pub fn feature(&self) -> Option<&'static str> {
        self.model.is_xsd.then_some("xsd")
    }

    /// An expression that gives the [grammar](Self::grammar) of `schema`, as an `Option`.
    ///
    /// `runtime` is the path of the runtime crate.
    pub fn emit(schema: Option<&Self>, runtime: &TokenStream) -> TokenStream {
        let Some(Self {
            grammar, documents, ..
        }) = schema
        else {
            return quote!(::core::option::Option::None);
        };
        let files = documents.iter().map(|XsdFile { name, text, links }| {
            let links = links
                .iter()
                .map(|(address, index)| quote!((#address.into(), #index)));
            quote! {
                #runtime::scan::validate::XsdFile {
                    name: #name.into(),
                    text: #text.into(),
                    links: ::std::vec![#(#links),*],
                }
            }
        });
        let make = match grammar.dtd_text() {
            Some(text) => quote!(dtd(#text)),
            None => quote!(xsd(::std::vec![#(#files),*])),
        };
        quote! {{
            static GRAMMAR: ::std::sync::LazyLock<#runtime::scan::validate::Grammar> =
                ::std::sync::LazyLock::new(|| #runtime::scan::validate::Grammar::#make);
            ::core::option::Option::Some(::core::clone::Clone::clone(&*GRAMMAR))
        }}
    }
}
