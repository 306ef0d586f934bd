//! `rust:` functions, as the conversions around a call of each.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{LitStr, Result};
use xsm_compiler::core::RustFunction;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

use crate::input::identifier;

/// A closure that calls the function of that name in the user's scope.
pub fn adapter(
    function: &RustFunction,
    literal: &LitStr,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let callee = identifier(&function.name.replace('-', "_"), literal, "function")?;
    let (mut bindings, mut arguments) = (Vec::new(), Vec::new());
    for (index, declared) in function.parameters.iter().enumerate() {
        let name = format_ident!("argument{index}");
        let (_, reader) = rust_item(declared);
        let read = quote!(#runtime::value::Sequence::#reader);
        bindings.push(match reader.to_string().as_str() {
            "as_str" => quote!(let #name = &#runtime::functions::host::text(&arguments[#index])?;),
            _ => quote!(let #name = &arguments[#index];),
        });
        arguments.push(match declared.occurrence {
            Occurrence::One => quote!(#read(#name)?),
            Occurrence::ZeroOrOne => quote!(#runtime::functions::host::optional(#name, #read)?),
            _ => quote!(&#runtime::functions::host::each(#name).iter().map(#read).collect::<#runtime::Result<::std::vec::Vec<_>>>()?),
        });
    }
    let (name, (result, _)) = (
        format!("rust:{}", function.name),
        rust_item(&function.result),
    );
    let call = quote_spanned!(literal.span()=> #callee(#(#arguments),*));
    let is_narrow = matches!(function.result.item, ItemType::Atomic(atomic)
        if atomic != AtomicType::Integer && atomic.is_subtype_of(AtomicType::Integer));
    let narrow = is_narrow.then(|| quote!(.and_then(#runtime::functions::host::narrowable)));
    Ok(quote! {
        |arguments| {
            #(#bindings)*
            #runtime::functions::host::returned::<#result>(#name, #call) #narrow
        }
    })
}

/// The Rust type of each item, and the method of a sequence that reads one.
fn rust_item(declared: &SequenceType) -> (TokenStream, syn::Ident) {
    let (item, reader) = match declared.item {
        ItemType::Atomic(AtomicType::Boolean) => (quote!(::core::primitive::bool), "as_bool"),
        ItemType::Atomic(AtomicType::Double) => (quote!(::core::primitive::f64), "as_double"),
        ItemType::Atomic(atomic) if atomic.is_subtype_of(AtomicType::Integer) => {
            (quote!(::core::primitive::i64), "as_int")
        }
        _ => (quote!(::core::primitive::str), "as_str"),
    };
    (item, format_ident!("{reader}"))
}
