//! External variables as Rust parameters.

use proc_macro2::TokenStream;
use quote::quote;
use std::collections::HashSet;
use syn::Ident;
use xsm_compiler::core::External;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

/// The methods that every query has.
const METHODS: [&str; 9] = [
    "new",
    "options",
    "rows",
    "run",
    "transform",
    "start",
    "clone",
    "default",
    "fmt",
];

/// How one variable gets its value.
pub struct Binding {
    /// Its name in the query.
    pub variable: String,
    /// Its name in Rust.
    pub name: Ident,
    pub has_default: bool,
    /// `name: Type`
    pub parameter: TokenStream,
    /// `.bind(...)`, a call on the setup.
    pub bind: TokenStream,
}

/// The variables that Rust can set. It is an error if one that needs a value is not among them.
pub fn bindings(externals: &[External], facade: &TokenStream) -> Result<Vec<Binding>, String> {
    let mut taken = HashSet::from(METHODS.map(String::from));
    let mut bindings = Vec::new();
    for External {
        name: variable,
        declared,
        has_default,
        ..
    } in externals
    {
        let name = rust_name(variable, &mut taken);
        // With no type it is one untyped value, as on the command line.
        let untyped = SequenceType::new(ItemType::Any, Occurrence::One);
        let declared = declared.as_ref().unwrap_or(&untyped);
        match rust_type(declared, &name, facade) {
            Some((rust_type, values)) => bindings.push(Binding {
                variable: variable.clone(),
                has_default: *has_default,
                parameter: quote!(#name: #rust_type),
                bind: quote!(.bind(#variable, #values)),
                name,
            }),
            None if *has_default => {}
            None => {
                return Err(format!(
                    "XSM0001: Rust cannot give `${variable}` a value of type {declared}; declare \
                     it as xs:string, and read that with parse-xml() or parse-json()"
                ));
            }
        }
    }
    Ok(bindings)
}

/// The type of the parameter `name`, and the atomic values that it holds.
fn rust_type(
    declared: &SequenceType,
    name: &Ident,
    facade: &TokenStream,
) -> Option<(TokenStream, TokenStream)> {
    let typed = quote!(#facade::__private::value::Atomic::from);
    let as_text = quote!(#facade::__support::untyped);
    let (item, convert) = match declared.item {
        ItemType::Atomic(AtomicType::String) => (quote!(&::core::primitive::str), typed),
        ItemType::Atomic(AtomicType::Boolean) => (quote!(::core::primitive::bool), typed),
        ItemType::Atomic(AtomicType::Integer) => (quote!(::core::primitive::i64), typed),
        ItemType::Atomic(AtomicType::Double | AtomicType::Numeric) => {
            (quote!(::core::primitive::f64), typed)
        }
        ItemType::Atomic(AtomicType::Float) => (quote!(::core::primitive::f32), typed),
        // The query casts these, and so checks their range and form.
        ItemType::Atomic(atomic) if atomic.is_subtype_of(AtomicType::Integer) => {
            (quote!(::core::primitive::i64), as_text)
        }
        ItemType::Atomic(_) | ItemType::Any => (quote!(&::core::primitive::str), as_text),
        _ => return None,
    };
    Some(match declared.occurrence {
        Occurrence::Zero => return None,
        Occurrence::One => (item, quote!([#convert(#name)])),
        Occurrence::ZeroOrOne => (
            quote!(::core::option::Option<#item>),
            quote!(#name.map(#convert)),
        ),
        Occurrence::ZeroOrMore | Occurrence::OneOrMore => (
            quote!(&[#item]),
            quote!(#name.iter().copied().map(#convert)),
        ),
    })
}

/// The variable's local name in snake case. One that is a keyword or is taken gets a last `_`.
fn rust_name(variable: &str, taken: &mut HashSet<String>) -> Ident {
    let mut name = String::new();
    let mut follows_lowercase = false;
    for character in variable
        .rsplit(['}', ':'])
        .next()
        .unwrap_or(variable)
        .chars()
    {
        if character.is_uppercase() && follows_lowercase {
            name.push('_');
        }
        follows_lowercase = character.is_lowercase();
        let is_allowed = match name.as_str() {
            "" => unicode_ident::is_xid_start,
            _ => unicode_ident::is_xid_continue,
        };
        name.extend(
            if is_allowed(character) {
                character
            } else {
                '_'
            }
            .to_lowercase(),
        );
    }
    loop {
        // syn does not know that `gen` is reserved.
        if let Ok(ident) = syn::parse_str(&name)
            && name != "gen"
            && taken.insert(name.clone())
        {
            return ident;
        }
        name.push('_');
    }
}

#[cfg(test)]
mod tests {
    use super::{METHODS, rust_name};

    #[test]
    fn names_become_distinct_identifiers() {
        let mut taken = METHODS.map(String::from).into();
        for (variable, expected) in [
            ("min-year", "min_year"),
            ("minYear", "min_year_"),
            ("Q{http://a/}URL.2", "url_2"),
            ("type", "type_"),
            ("start", "start_"),
            ("_", "__"),
            ("Größe", "größe"),
        ] {
            assert_eq!(rust_name(variable, &mut taken), expected);
        }
    }
}
