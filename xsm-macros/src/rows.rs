//! The methods of a query whose results are the user's types.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Ident, Index, Path, Result, Type};
use xsm_compiler::{RowLayout, RowType};

use crate::input::{Query, identifier};

syn::custom_keyword!(serde);

/// The types that are never a struct with the query's keys, whatever else a query builds.
const ONE_ITEM: &str =
    "String Option Vec bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

/// What follows `->`.
pub struct Row {
    pub rust_type: Type,
    pub kind: RowType,
}

impl Parse for Row {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.peek(serde) && input.peek2(syn::token::Paren) {
            input.parse::<serde>()?;
            let inside;
            syn::parenthesized!(inside in input);
            let (rust_type, kind) = (inside.parse()?, RowType::Nested);
            return Ok(Self { rust_type, kind });
        }
        let mut rust_type = input.parse()?;
        // A `$row:ty` of the user's own macro.
        while let Type::Group(group) = rust_type {
            rust_type = *group.elem;
        }
        let kind = match &rust_type {
            Type::Tuple(tuple) => RowType::Tuple(tuple.elems.len()),
            Type::Path(named) if !is_one_item(&named.path) => RowType::Named,
            _ => RowType::Item,
        };
        Ok(Self { rust_type, kind })
    }
}

fn is_one_item(path: &Path) -> bool {
    let name = path.segments.first().filter(|_| path.segments.len() == 1);
    name.is_some_and(|name| ONE_ITEM.split(' ').any(|it| name.ident == it))
}

/// `rows`, `start`, and `rows_in` unless a variable of the query has that name.
pub fn runners(
    query: &Query,
    row: &Type,
    layout: &RowLayout,
    has_rows_in: bool,
    facade: &TokenStream,
) -> Result<TokenStream> {
    let (name, reader) = (&query.name, reader_parameter(row));
    let maker = maker(query, row, layout, facade)?;
    let rows_in = has_rows_in.then(|| quote! {
        /// The rows of a document in memory, given as text or as bytes.
        pub fn rows_in<#reader: #facade::Input>(&self, xml: #reader) -> #facade::Rows<#row, impl ::std::io::Read + use<#reader>> {
            self.setup.rows_in(xml, __XSM_ROWS, __xsm::start)
        }
    });
    Ok(quote! {
        const __XSM_ROWS: #facade::__support::RowMaker<#row> = #maker;

        impl #name {
            /// The rows that the query finds in `reader`, which needs no buffer. An error is the last item.
            pub fn rows<#reader: ::std::io::Read>(&self, reader: #reader) -> #facade::Rows<#row, #reader> {
                self.start().rows(reader)
            }

            #rows_in

            /// Starts a run that the caller feeds with input.
            #[must_use]
            pub fn start(&self) -> #facade::RowStream<#row> {
                self.setup.start_rows(__XSM_ROWS, __xsm::start)
            }
        }
    })
}

/// rustc checks a struct's literal, and so the names and types of its fields.
fn maker(
    query: &Query,
    row: &Type,
    layout: &RowLayout,
    facade: &TokenStream,
) -> Result<TokenStream> {
    let support = quote!(#facade::__support);
    let (names, keys) = match layout {
        RowLayout::Nested(key_lists) => {
            let key_lists = key_lists.iter().map(|keys| quote!(&[#(#keys),*]));
            return Ok(quote!(#support::deserializer!(&[#(#key_lists),*])));
        }
        RowLayout::Fields(names) => (
            &**names,
            quote!(::core::option::Option::Some(&[#(#names),*])),
        ),
        RowLayout::Item => (&[String::new()][..], quote!(::core::option::Option::None)),
    };
    let indexes = Vec::from_iter((0..names.len()).map(Index::from));
    let values = names.iter().zip(&indexes).map(|(name, index)| {
        let (value, cause) = (quote!(fields[#index]), quote!(&causes.#index));
        let field = format_ident!("field", span = query.literal.span());
        quote_spanned!(query.literal.span()=> #support::#field(#value, #name, #cause)?)
    });
    let literal = match (layout, row) {
        (RowLayout::Fields(_), Type::Path(named)) => {
            let fields = names
                .iter()
                .map(|name| identifier(name, &query.literal, "field"));
            let (constructor, fields) = (
                constructor(&named.path),
                fields.collect::<Result<Vec<_>>>()?,
            );
            quote!(#constructor { #(#fields: #values),* })
        }
        (RowLayout::Fields(_), _) => quote!((#(#values,)*)),
        _ => quote!(#(#values)*),
    };
    let causes = indexes.iter().map(|_| quote!(#support::Cause::new()));
    // Only after the literal does rustc know the type of each cause, and so what can be said of it.
    Ok(quote! {
        #support::RowMaker::new(#keys, |fields, _| {
            #[allow(unused_imports)]
            use #support::{Shown as _, Silent as _, Sourced as _};
            let causes = (#(#causes,)*);
            let _ = (&causes, fields);
            #support::attempt::<#row>(|| ::core::result::Result::Ok(#literal)).map_err(|error| {
                #(let error = (&&&causes.#indexes).explain(error);)*
                error
            })
        })
    })
}

/// A name for the reader's type that hides nothing in the row's.
fn reader_parameter(row: &Type) -> Ident {
    let (row, mut name) = (quote!(#row).to_string(), "Reader".to_owned());
    while row.contains(&name) {
        name.push('_');
    }
    format_ident!("{name}")
}

/// The type as an expression spells it, with `::<`.
fn constructor(row: &Path) -> Path {
    let mut path = row.clone();
    for segment in &mut path.segments {
        if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
            arguments.colon2_token.get_or_insert_default();
        }
    }
    path
}
