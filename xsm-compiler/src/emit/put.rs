//! Expressions as statements that write their results to `out`.

use proc_macro2::TokenStream;
use quote::quote;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::escaped_text;
use xsm_runtime::value::QName;

use super::code::{Code, Form};
use super::{Emitter, constants};
use crate::core::{ElementName, Expr, ExprKind, VarId, rows};
use crate::library::Builtin;

/// The type of `out`.
#[derive(Clone, PartialEq)]
pub enum Sink {
    Writer,
    Tree,
    Rows,
    Fold(FoldKind),
}

impl Sink {
    pub const ITEMS: Self = Self::Fold(FoldKind::Items);

    fn can_be_decided(&self) -> bool {
        matches!(self, Self::Fold(FoldKind::Exists | FoldKind::First))
    }

    pub fn stop_if_decided(&self) -> Option<TokenStream> {
        self.can_be_decided().then(|| {
            quote!(if out.is_decided() {
                break;
            })
        })
    }

    pub fn rust_type(&self) -> TokenStream {
        match self {
            Self::Writer => quote!(Writer),
            Self::Tree => quote!(TreeBuilder),
            Self::Rows => quote!(RowPorts),
            Self::Fold(kind) => {
                let (name, _) = constants::fold(kind);
                quote!(#name)
            }
        }
    }
}

impl Emitter<'_> {
    pub(super) fn put(&mut self, expr: &Expr, sink: &Sink) -> TokenStream {
        self.nested(expr, Some(sink), |this| {
            Code::new(Form::Bool, this.put_here(expr, sink))
        })
        .tokens
    }

    fn put_here(&mut self, expr: &Expr, sink: &Sink) -> TokenStream {
        match &expr.kind {
            ExprKind::Sequence(parts) => {
                let parts = parts.iter().map(|part| self.put(part, sink));
                if sink.can_be_decided() {
                    quote!(#(if !out.is_decided() { #parts })*)
                } else {
                    quote!(#(#parts)*)
                }
            }
            ExprKind::Let { var, value, body } => {
                let (binding, body) = (self.let_binding(*var, value), self.put(body, sink));
                quote!({ #binding #body })
            }
            ExprKind::For {
                var,
                position,
                source,
                body,
            } => self.for_each(*var, *position, source, body, sink),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (condition, then) =
                    (self.value(condition).into(Form::Bool), self.put(then, sink));
                let otherwise = (!otherwise.is_empty())
                    .then(|| self.put(otherwise, sink))
                    .into_iter();
                quote!(if #condition { #then } #(else { #otherwise })*)
            }
            ExprKind::Element(element) if matches!(sink, Sink::Writer | Sink::Tree) => {
                let mut statements = self.start_tag(expr, sink);
                for (index, part) in element.content.iter().enumerate() {
                    statements.extend(
                        match part
                            .as_str()
                            .filter(|_| *sink == Sink::Writer)
                            .map(escaped_text)
                        {
                            Some(text) => quote!(out.text_plain(#text)?;),
                            None if index == 0 => self.put(part, sink),
                            None => [quote!(out.boundary();), self.put(part, sink)]
                                .into_iter()
                                .collect(),
                        },
                    );
                }
                statements.extend(self.end_tag(expr, sink));
                statements
            }
            ExprKind::Call { arguments, .. }
                if *sink == Sink::Rows
                    && let Some(values) = self.row_values(expr, arguments) =>
            {
                let fields = values.into_iter().map(|value| self.field(value));
                let write = quote!(out.row(&[#(#fields),*]));
                let write = self.tried(&write, expr.span);
                quote!(#write;)
            }
            ExprKind::Call { arguments, .. }
                if *sink == Sink::Writer
                    && let Some(keys) = rows::keys(expr) =>
            {
                let values = arguments
                    .iter()
                    .skip(1)
                    .step_by(2)
                    .map(|value| self.field(value));
                let write = quote!(out.record(&[#(#keys),*], &[#(#values),*]));
                let write = self.tried(&write, expr.span);
                quote!(#write;)
            }
            ExprKind::Tuple(fields) => {
                let write = self.tuple(fields, sink);
                let write = self.tried(&write, expr.span);
                quote!(#write;)
            }
            _ => {
                let value = self.value(expr);
                let write = match value.form {
                    Form::Strings => {
                        let (values, write) = (
                            value.tokens,
                            self.tried(&quote!(out.untyped(text)), expr.span),
                        );
                        return quote!(for text in #values.iter() { #write; });
                    }
                    Form::Untyped => quote_call("untyped", value.into(Form::Str)),
                    Form::ItemRef => quote_call("item", value.tokens),
                    form if form.is_string() => quote_call("string", value.into(Form::Str)),
                    Form::Int => quote_call("integer", value.tokens),
                    Form::Bool | Form::Double => {
                        let value = value.tokens;
                        quote_call("item", quote!(&Item::from(#value)))
                    }
                    Form::Sequence if *sink == Sink::ITEMS => quote_call("keep_all", value.tokens),
                    _ => quote_call("items", value.into(Form::SequenceRef)),
                };
                let write = self.tried(&write, expr.span);
                quote!(#write;)
            }
        }
    }

    fn tuple(&mut self, fields: &[Expr], sink: &Sink) -> TokenStream {
        let mut fields = Vec::from_iter(fields.iter().map(|field| self.value(field)));
        let mut texts = Vec::new();
        if let Sink::Fold(FoldKind::Group { keys, members }) = sink
            && fields.len() == keys + members.len()
            && fields[..*keys].iter().all(|key| key.form.is_string())
        {
            texts.extend(fields.drain(..*keys).map(|key| key.into(Form::Str)));
        }
        let fields = fields.into_iter().map(|field| field.into(Form::Sequence));
        if !texts.is_empty() {
            quote!(out.with_text_keys(&[#(#texts),*], &[#(#fields),*]))
        } else if *sink == Sink::ITEMS {
            quote!(out.keep(Item::from(Array::from([#(#fields),*]))))
        } else {
            quote!(out.tuple(&[#(#fields),*]))
        }
    }

    fn field(&mut self, value: &Expr) -> TokenStream {
        match self.value(value) {
            Code {
                form: Form::Strings,
                tokens,
            } => quote!(Field::Texts(#tokens)),
            text if text.form.is_string() || text.form == Form::Untyped => {
                let text = text.into(Form::Str);
                quote!(Field::Text(#text))
            }
            items => {
                let items = items.into(Form::SequenceRef);
                quote!(Field::Items(#items))
            }
        }
    }

    /// The values of a map constructor in the order of the row's fields, if it has just those keys.
    fn row_values<'e>(&self, map: &Expr, arguments: &'e [Expr]) -> Option<Vec<&'e Expr>> {
        let fields = self.program.data.query.row_fields.as_ref()?;
        let keys = rows::keys(map).filter(|keys| keys.len() == fields.len())?;
        fields
            .iter()
            .map(|field| arguments.get(2 * keys.iter().position(|key| key == field)? + 1))
            .collect()
    }

    /// An iterator over what dereferences to each item, and the form of that.
    fn iterator(&mut self, source: &Expr) -> (Form, TokenStream) {
        let tokens = if let Some([text, pattern]) = source.arguments_of(Builtin::TokenizeByRegex) {
            let text = self.value(text).into(Form::Str);
            let pattern = self.value(pattern).into(Form::SequenceRef);
            quote!(functions::regex::tokens(#text, #pattern))
        } else if let Some([text]) = source.arguments_of(Builtin::Tokenize) {
            let text = self.value(text).into(Form::Str);
            quote!(functions::strings::tokens(#text))
        } else {
            return match self.value(source) {
                Code {
                    form: Form::Strings,
                    tokens,
                } => (Form::Untyped, quote!(#tokens.iter())),
                items => {
                    let items = items.into(Form::SequenceRef);
                    (Form::ItemRef, quote!(#items.borrowed()))
                }
            };
        };
        (Form::Str, self.tried(&tokens, source.span))
    }

    fn for_each(
        &mut self,
        var: VarId,
        position: Option<VarId>,
        source: &Expr,
        body: &Expr,
        sink: &Sink,
    ) -> TokenStream {
        let (form, items) = self.iterator(source);
        let var = self.bind(var, form);
        let (pattern, items) = match position.map(|position| self.bind(position, Form::Int)) {
            Some(position) => (quote!((item, #position)), quote!(#items.zip(1_i64..))),
            None => (quote!(item), items),
        };
        let (stop, body) = (sink.stop_if_decided(), self.put(body, sink));
        quote! {
            for #pattern in #items {
                #stop
                let #var = &*item;
                #body
            }
        }
    }

    pub(super) fn start_tag(&mut self, constructor: &Expr, sink: &Sink) -> TokenStream {
        let ExprKind::Element(element) = &constructor.kind else {
            return TokenStream::new();
        };
        let mut attributes = element.attributes.as_slice();
        let plain = element.plain_tags().filter(|_| *sink == Sink::Writer);
        let start = match (plain, &element.name) {
            (Some(tags), _) => {
                let tag = tags.start;
                attributes = tags.attributes;
                quote!(out.start_plain(#tag))
            }
            (None, name) => {
                let name = match name {
                    ElementName::Fixed(name) => self.qname(name),
                    ElementName::Computed(name) => {
                        let name = self.value(name).into(Form::SequenceRef);
                        quote!(support::element_name(#name)?)
                    }
                };
                let namespaces = element
                    .namespaces
                    .iter()
                    .map(|(prefix, uri)| quote!((#prefix, #uri)));
                quote!(out.start_element(#name, &[#(#namespaces),*]))
            }
        };
        let mut calls = vec![start];
        for (name, value) in attributes {
            let (local, value) = (name.local.as_str(), self.value(value).into(Form::Str));
            calls.push(if *sink == Sink::Writer && name.namespace.is_empty() {
                quote!(out.attribute_plain(#local, #value))
            } else {
                let name = self.qname(name);
                quote!(out.attribute(#name, #value))
            });
        }
        let calls = calls.iter().map(|call| self.tried(call, constructor.span));
        quote!(#(#calls;)*)
    }

    pub(super) fn end_tag(&mut self, constructor: &Expr, sink: &Sink) -> TokenStream {
        let ExprKind::Element(element) = &constructor.kind else {
            return TokenStream::new();
        };
        let plain = element.plain_tags().filter(|_| *sink == Sink::Writer);
        match plain.map(|tags| tags.end) {
            Some(tag) => quote!(out.end_plain(#tag)?;),
            None => quote!(out.end_element()?;),
        }
    }

    fn qname(&mut self, name: &QName) -> TokenStream {
        self.constant(quote!(QName), constants::qname(name))
    }
}

fn quote_call(method: &str, argument: TokenStream) -> TokenStream {
    let method = quote::format_ident!("{method}");
    quote!(out.#method(#argument))
}
