//! Statements as Rust that writes to `out`.

use proc_macro2::TokenStream;
use quote::quote;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::Atomic;

use super::code::{Code, Form};
use super::{Emitter, constants};
use crate::Span;
use crate::typed::{
    Destination, Effect, Loop, Op, Repr, Source, StartTag, Statement, TagName, Value,
};

/// The type of `out`.
pub fn rust_type(destination: &Destination) -> TokenStream {
    match destination {
        Destination::Writer => quote!(Writer),
        Destination::Tree => quote!(TreeBuilder),
        Destination::Rows => quote!(RowPorts),
        Destination::Queue => quote!(Queue),
        Destination::Fold(kind) => {
            let (name, _) = constants::fold(kind);
            quote!(#name)
        }
    }
}

/// Leaves a loop over items that are given so, once `out` needs no more.
pub fn stop_if_decided(destination: &Destination, item: Repr) -> Option<TokenStream> {
    let stop = if item == Repr::Packed {
        quote!(return Ok(false))
    } else {
        quote!(break)
    };
    destination
        .can_be_decided()
        .then(|| quote!(if out.is_decided() { #stop; }))
}

impl Emitter<'_> {
    pub(super) fn put(&mut self, statement: &Statement, into: &Destination) -> TokenStream {
        if let Effect::Text(_) | Effect::Boundary | Effect::End(_) = statement.effect {
            return self.put_here(statement, into);
        }
        self.nested(Some(into), |this| {
            Code::new(Form::Bool, this.put_here(statement, into))
        })
        .tokens
    }

    /// The same, for one among others. If it gives rows, its error need not stop those.
    pub(super) fn put_apart(&mut self, statement: &Statement, into: &Destination) -> TokenStream {
        let put = self.put(statement, into);
        if *into != Destination::Rows || self.typed.row_targets.is_empty() {
            return put;
        }
        quote!(if let Err(error) = (|| -> Result<()> { #put Ok(()) })() { out.fail(error)?; })
    }

    fn put_here(&mut self, statement: &Statement, into: &Destination) -> TokenStream {
        let write = match &statement.effect {
            Effect::All(parts) => {
                let parts = parts.iter().map(|part| self.put_apart(part, into));
                return match into.can_be_decided() {
                    true => quote!(#(if !out.is_decided() { #parts })*),
                    false => quote!(#(#parts)*),
                };
            }
            Effect::Let(var, value, body) => {
                let (binding, body) = (self.let_binding(*var, value), self.put(body, into));
                return quote!({ #binding #body });
            }
            Effect::WithMarkup(var, placement, parts) => {
                let (var, body) = (self.bind(*var, Repr::Markup), self.put(&parts[1], into));
                let written = self.written(*placement, &parts[0], &quote!(|#var| { #body Ok(()) }));
                return quote!(#written;);
            }
            Effect::Unpack(tuple, fields, body) => {
                let tuple = self.local(*tuple).tokens;
                let names = Vec::from_iter(fields.iter().map(|field| match field {
                    Some(var) => self.bind(*var, Repr::Packed),
                    None => quote::format_ident!("_"),
                }));
                let body = self.put(body, into);
                quote!(#tuple.with_fields(|mut fields| { #(let #names = fields.take()?;)* #body Ok(()) }))
            }
            Effect::If(condition, branches) => {
                let (condition, then) = (
                    self.value(condition).into(Form::Bool),
                    self.put(&branches[0], into),
                );
                let otherwise = (!branches[1].is_empty())
                    .then(|| self.put(&branches[1], into))
                    .into_iter();
                return quote!(if #condition { #then } #(else { #otherwise })*);
            }
            Effect::For(each) => return self.for_each(each, into, statement.span),
            Effect::Start(tag) => return self.start_tag(tag, into, statement.span),
            Effect::Text(text) => return quote!(out.text_plain(#text)?;),
            Effect::Boundary => return quote!(out.boundary();),
            Effect::TextNode(text) => {
                let text = self.value(text).into(Form::StrRef);
                quote!(out.text_node(#text))
            }
            Effect::Attribute(name, value) => {
                let (name, value) = (
                    self.constant(quote!(QName), constants::qname(name)),
                    self.value(value).into(Form::StrRef),
                );
                quote!(out.attribute_node(#name, #value))
            }
            Effect::Apply(function, arguments) => {
                let (name, arguments) = (
                    quote::format_ident!("function{}", function.0),
                    self.all(arguments, Form::SequenceRef),
                );
                quote!(shared.#name(#(#arguments,)* out))
            }
            Effect::End(Some(tag)) => return quote!(out.end_plain(#tag)?;),
            Effect::End(None) => return quote!(out.end_element()?;),
            Effect::Record(keys, values) => {
                let values = self.fields(values);
                quote!(out.record(&[#(#keys),*], #values))
            }
            Effect::Row(values) => {
                let values = self.fields(values);
                quote!(out.row(#values))
            }
            Effect::Tuple(fields) => match into {
                Destination::Fold(FoldKind::Group { keys, .. })
                    if let Some((key, members)) = fields.split_at_checked(*keys) =>
                {
                    let (key, members) = (self.fields(key), self.fields(members));
                    quote!(out.keyed(#key, #members))
                }
                _ => {
                    let fields = self.fields(fields);
                    quote!(out.tuple(#fields))
                }
            },
            Effect::Give(value) => self.give(value, into),
        };
        let write = self.tried(&write, statement.span);
        quote!(#write;)
    }

    fn give(&mut self, value: &Value, into: &Destination) -> TokenStream {
        let code = self.value(value);
        let (method, form) = match code.form {
            _ if value.repr == Repr::Rows => {
                let rows = code.into(Form::SequenceRef);
                return quote!(Rows::of(#rows)?.feed(out));
            }
            Form::Sequence if *into == Destination::ITEMS => (quote!(keep_all), Form::Sequence),
            Form::Sequence | Form::SequenceRef => (quote!(items), Form::SequenceRef),
            Form::INT => (quote!(integer), Form::INT),
            form if form.is_string() => (quote!(string), Form::StrRef),
            _ => {
                let field = code.into_field();
                return quote!(#field.feed(out));
            }
        };
        let value = code.into(form);
        quote!(out.#method(#value))
    }

    /// A slice of `Field`s.
    fn fields(&mut self, values: &[Value]) -> TokenStream {
        let fields = values.iter().map(|value| match &value.op {
            Op::Empty => quote!(Field::Empty),
            Op::Tuple(inner) if inner.iter().all(|it| !matches!(it.op, Op::Tuple(_))) => {
                let inner = self.fields(inner);
                quote!(Field::Tuple(#inner))
            }
            _ => self.value(value).into_field(),
        });
        quote!(&[#(#fields),*])
    }

    /// What the closure `read` makes of the markup that a statement writes.
    pub(super) fn written(
        &mut self,
        placement: Placement,
        markup: &Statement,
        read: &TokenStream,
    ) -> TokenStream {
        let (placement, markup) = (
            constants::variant(placement),
            self.put(markup, &Destination::Writer),
        );
        quote!(Fragment::written(Placement::#placement, |out| { #markup Ok(()) }, #read)?)
    }

    fn for_each(&mut self, each: &Loop, into: &Destination, span: Span) -> TokenStream {
        let (source, item) = (self.source(&each.source, span), each.source.item());
        let keys = match &each.source {
            Source::Matches { keys, .. } => Some(self.value(keys).into_field()),
            _ => None,
        };
        let (var, position) = (
            self.bind(each.var, item),
            each.position.map(|it| self.bind(it, Repr::INT)),
        );
        let (stop, body) = (
            stop_if_decided(into, item),
            self.put_apart(&each.body, into),
        );
        match (item, position) {
            (Repr::Packed, position) => {
                let (keys, position) = (keys.iter(), position.as_slice());
                let visit = quote!(|#var| { #stop #(#position += 1;)* #body Ok(true) });
                let visit = self.tried(&quote!(#source(#(#keys,)* &mut #visit)), span);
                quote!({ #(let mut #position = 0_i64;)* #visit; })
            }
            (_, None) => quote!(for item in #source { #stop let #var = &*item; #body }),
            (_, Some(position)) => {
                quote!(for (item, #position) in #source.zip(1_i64..) { #stop let #var = &*item; #body })
            }
        }
    }

    /// A method that takes a closure for packed items, or an iterator over what dereferences to others.
    fn source(&mut self, source: &Source, span: Span) -> TokenStream {
        match source {
            Source::Items(items) => match (self.value(items), items.repr) {
                (Code { tokens, .. }, Repr::Texts) => quote!(#tokens.iter()),
                (Code { tokens, .. }, Repr::Packed) => quote!(#tokens.for_each),
                (code, repr) => {
                    let items = code.into(Form::SequenceRef);
                    match repr {
                        Repr::Rows => quote!(Rows::of(#items)?.for_each),
                        _ => quote!(#items.borrowed()),
                    }
                }
            },
            Source::Matches { index, .. } => {
                let index = self.value(index).into(Form::SequenceRef);
                quote!(HashIndex::of(#index)?.for_each_match)
            }
            Source::Tokens { text, pattern } => {
                let text = self.value(text).into(Form::StrRef);
                let tokens = match pattern
                    .as_ref()
                    .map(|it| self.value(it).into(Form::SequenceRef))
                {
                    Some(pattern) => quote!(functions::regex::tokens(#text, #pattern)),
                    None => quote!(functions::strings::tokens(#text)),
                };
                self.tried(&tokens, span)
            }
        }
    }

    fn start_tag(&mut self, tag: &StartTag, into: &Destination, span: Span) -> TokenStream {
        let mut calls = vec![match &tag.name {
            TagName::Plain(text) => quote!(out.start_plain(#text)),
            TagName::Named(name, namespaces) => {
                let name = match &name.op {
                    Op::Literal(Atomic::QName(name)) => {
                        self.constant(quote!(QName), constants::qname(name))
                    }
                    _ => {
                        let name = self.value(name).into(Form::SequenceRef);
                        quote!(support::element_name(#name)?)
                    }
                };
                let namespaces = namespaces
                    .iter()
                    .map(|(prefix, uri)| quote!((#prefix, #uri)));
                quote!(out.start_element(#name, &[#(#namespaces),*]))
            }
        }];
        for (name, value) in &tag.attributes {
            let (local, value) = (name.local.as_str(), self.value(value).into(Form::StrRef));
            calls.push(
                if *into == Destination::Writer && name.namespace.is_empty() {
                    quote!(out.attribute_plain(#local, #value))
                } else {
                    let name = self.constant(quote!(QName), constants::qname(name));
                    quote!(out.attribute(#name, #value))
                },
            );
        }
        let calls = calls.iter().map(|call| self.tried(call, span));
        quote!(#(#calls;)*)
    }
}
