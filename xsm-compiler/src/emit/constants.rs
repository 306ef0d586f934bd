//! Rust expressions that build the constants of a query. Text is only ever written as a literal.

use std::fmt::Debug;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use xsm_runtime::drive::Placing;
use xsm_runtime::operators::{FoldKind, SortKey};
use xsm_runtime::scan::Stylesheet;
use xsm_runtime::value::{AtomicType, ItemType, NodeTest, Projection, QName, SequenceType};

use super::number;

/// The name of a variant that has no fields.
pub fn variant(value: impl Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

fn option(value: Option<TokenStream>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

pub fn atomic_type(atomic: AtomicType) -> TokenStream {
    let name = variant(atomic);
    quote!(AtomicType::#name)
}

pub fn node_test(test: &NodeTest) -> TokenStream {
    let kind = option(test.kind.map(variant).map(|kind| quote!(NodeKind::#kind)));
    let [namespace, local] = [&test.namespace, &test.local]
        .map(|part| option(part.as_deref().map(|text| quote!(#text))));
    quote!(NodeTest::new(#kind, #namespace, #local))
}

/// The argument of `Stylesheet::new`.
pub fn stylesheet(stylesheet: &Stylesheet) -> TokenStream {
    let rules = stylesheet.spaces.iter().map(|rule| {
        let [namespace, local] = [&rule.namespace, &rule.local]
            .map(|part| option(part.as_ref().map(|text| quote!(#text))));
        let strips = rule.strips;
        quote!((#namespace, #local, #strips))
    });
    quote!(&[#(#rules),*])
}

pub fn placing(placing: &Placing) -> TokenStream {
    match placing {
        Placing::Given(steps) => {
            let steps = steps.iter().map(node_test);
            quote!(drive::Placing::Given(Vec::from([#(#steps),*])))
        }
        plain => {
            let name = variant(plain);
            quote!(drive::Placing::#name)
        }
    }
}

pub fn qname(name: &QName) -> TokenStream {
    let (namespace, prefix, local) = (
        name.namespace.as_str(),
        name.prefix.as_str(),
        name.local.as_str(),
    );
    quote!(QName::new(#namespace, #prefix, #local))
}

pub fn sequence_type(declared: &SequenceType) -> TokenStream {
    let (item, occurrence) = (item_type(&declared.item), variant(declared.occurrence));
    quote!(SequenceType::new(#item, Occurrence::#occurrence))
}

fn item_type(item: &ItemType) -> TokenStream {
    let boxed = |value: TokenStream| quote!(Box::new(#value));
    let (name, fields) = match item {
        ItemType::Any => return quote!(ItemType::Any),
        ItemType::Function => return quote!(ItemType::Function),
        ItemType::Signature(signature) => {
            let parameters = signature.parameters.iter().map(sequence_type);
            let result = sequence_type(&signature.result);
            let fields = quote!(parameters: Vec::from([#(#parameters),*]), result: #result);
            (
                quote!(Signature),
                quote!(value::Signature { #fields }.into()),
            )
        }
        ItemType::Atomic(atomic) => (quote!(Atomic), atomic_type(*atomic)),
        ItemType::Node(test) => (quote!(Node), node_test(test)),
        ItemType::Annotated(test, annotation) => {
            let (test, annotation) = (node_test(test), annotation.as_str());
            (quote!(Annotated), quote!(#test, Text::new(#annotation)))
        }
        ItemType::Document(root) => (quote!(Document), boxed(item_type(root))),
        ItemType::Map(entries) => {
            let entries = entries
                .as_ref()
                .map(|(keys, values)| (atomic_type(*keys), boxed(sequence_type(values))));
            (
                quote!(Map),
                option(entries.map(|(keys, values)| quote!((#keys, #values)))),
            )
        }
        ItemType::Array(members) => (
            quote!(Array),
            option(members.as_deref().map(sequence_type).map(boxed)),
        ),
    };
    quote!(ItemType::#name(#fields))
}

pub fn projection(projection: &Projection) -> TokenStream {
    let edges = |edges: &[(NodeTest, usize)]| {
        let (tests, targets): (Vec<_>, Vec<_>) = edges
            .iter()
            .map(|(test, to)| (node_test(test), number(*to)))
            .unzip();
        quote!(Vec::from([#((#tests, #targets)),*]))
    };
    let states = projection.states.iter().map(|state| {
        let (whole, children, descendants) = (
            state.whole,
            edges(&state.children),
            edges(&state.descendants),
        );
        quote!(ProjectionState { whole: #whole, children: #children, descendants: #descendants })
    });
    let ancestors = projection.ancestors;
    quote!(Projection { states: Vec::from([#(#states),*]), ancestors: #ancestors })
}

/// The name of a fold's kind, and the arguments of that.
fn fold_parts(kind: &FoldKind) -> (Ident, Vec<TokenStream>) {
    match kind {
        FoldKind::Join(separator) => (format_ident!("Join"), vec![quote!(#separator)]),
        FoldKind::Sort(keys) => (format_ident!("Sort"), vec![sort_keys(keys)]),
        FoldKind::Top(keys, wanted) | FoldKind::Shortlist(keys, wanted) => {
            let name = if matches!(kind, FoldKind::Top(..)) {
                "Top"
            } else {
                "Shortlist"
            };
            let wanted = option(wanted.map(|it| quote!(#it)));
            (format_ident!("{name}"), vec![sort_keys(keys), wanted])
        }
        FoldKind::Tail(wanted) => (format_ident!("Tail"), vec![quote!(#wanted)]),
        FoldKind::Merge(_) => (format_ident!("Merge"), Vec::new()),
        FoldKind::Group { keys, members } => {
            let (keys, members) = (number(*keys), members.iter().map(fold_kind));
            (
                format_ident!("Group"),
                vec![quote!(#keys), quote!(Vec::from([#(#members),*]))],
            )
        }
        FoldKind::Guarded(kind) => (format_ident!("Guarded"), vec![fold_kind(kind)]),
        plain => (variant(plain), Vec::new()),
    }
}

fn sort_keys(keys: &[SortKey]) -> TokenStream {
    let keys = keys.iter().map(|key| {
        let (descending, empty_greatest) = (key.descending, key.empty_greatest);
        quote!(SortKey { descending: #descending, empty_greatest: #empty_greatest })
    });
    quote!([#(#keys),*])
}

/// The type of a fold, and a new one.
pub fn fold(kind: &FoldKind) -> (Ident, TokenStream) {
    let (name, arguments) = fold_parts(kind);
    match (kind, arguments.as_slice()) {
        (FoldKind::Sort(_), [keys]) => (name, quote!(Sort::new(&#keys))),
        (FoldKind::Top(..), [keys, wanted]) => {
            (format_ident!("Sort"), quote!(Sort::top(&#keys, #wanted)))
        }
        (FoldKind::Shortlist(..), [keys, wanted]) => {
            (name, quote!(Shortlist::new(&#keys, #wanted)))
        }
        _ => (name.clone(), quote!(#name::new(#(#arguments),*))),
    }
}

fn fold_kind(kind: &FoldKind) -> TokenStream {
    let (name, arguments) = fold_parts(kind);
    match arguments.as_slice() {
        [] if matches!(kind, FoldKind::Merge(_)) => quote!(FoldKind::Merge(Vec::new())),
        [] => quote!(FoldKind::#name),
        [keys, wanted] if matches!(kind, FoldKind::Top(..) | FoldKind::Shortlist(..)) => {
            quote!(FoldKind::#name(#keys.into(), #wanted))
        }
        [keys, members] => quote!(FoldKind::#name { keys: #keys, members: #members }),
        _ => quote!(FoldKind::#name(#(#arguments.into()),*)),
    }
}

/// In brackets, so that a sign binds tightly.
pub fn integer(value: i64) -> TokenStream {
    quote!((#value))
}
