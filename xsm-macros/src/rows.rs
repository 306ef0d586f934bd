//! The methods of a query whose results are the user's structs.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{ExprPath, Ident, Result, TypePath};

use crate::input::{Query, identifier};

/// `rows` and `start`. rustc checks the struct literal, and so the names and types of the fields.
pub fn runners(
    query: &Query,
    row: &TypePath,
    names: &[String],
    facade: &TokenStream,
) -> Result<TokenStream> {
    let mut fields = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let (field, value) = (
            identifier(name, &query.literal, "field")?,
            quote!(fields[#index]),
        );
        fields.push(quote_spanned!(query.literal.span()=> #field: #value.get(#name)?));
    }
    let (name, constructor) = (&query.name, constructor(row));
    let reader = reader_parameter(row);
    Ok(quote! {
        impl #name {
            /// The rows that the query finds in `reader`, which needs no buffer. An error is the last item.
            pub fn rows<#reader: ::std::io::Read>(&self, reader: #reader) -> #facade::Rows<#row, #reader> {
                self.start().rows(reader)
            }

            /// Starts a run that the caller feeds with input.
            #[must_use]
            pub fn start(&self) -> #facade::RowStream<#row> {
                self.setup.start_rows(
                    &[#(#names),*],
                    |fields| ::core::result::Result::Ok(#constructor { #(#fields),* }),
                    __xsm::start,
                )
            }
        }
    })
}

/// A name for the reader's type that hides nothing in the row's.
fn reader_parameter(row: &TypePath) -> Ident {
    let (row, mut name) = (quote!(#row).to_string(), "Reader".to_owned());
    while row.contains(&name) {
        name.push('_');
    }
    format_ident!("{name}")
}

/// The type as an expression spells it, with `::<`.
fn constructor(row: &TypePath) -> ExprPath {
    let mut path = row.path.clone();
    for segment in &mut path.segments {
        if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
            arguments.colon2_token.get_or_insert_default();
        }
    }
    syn::parse_quote!(#path)
}
