//! A Rust expression, and the type in which it gives an XQuery value.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use crate::library::Passed;
use crate::typed::{Repr, Scalar};

/// The Rust type of a value: its representation, and whether it is owned or borrowed.
///
/// A borrowed form never borrows from a temporary, so it can be bound to a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Bool,
    One(Scalar),
    Optional(Scalar),
    /// An `xs:string` as `&str`.
    StrRef,
    /// An `xs:string` as `Text`.
    Text,
    /// An `xs:string` as `Str`, which is either.
    Str,
    /// An `xs:untypedAtomic` as `&str`.
    Untyped,
    /// Untyped values as `&Gather`.
    Texts,
    ItemRef,
    MarkupRef,
    Packed,
    /// Also the handle of an operator's rows, as is `Sequence`.
    SequenceRef,
    #[default]
    Sequence,
}

impl Form {
    pub const INT: Self = Self::One(Scalar::Integer);
    pub const DOUBLE: Self = Self::One(Scalar::Double);

    /// The form in which a variable has such a value.
    pub fn of_variable(repr: Repr) -> Self {
        match repr {
            Repr::Bool => Self::Bool,
            Repr::One(number) => Self::One(number),
            Repr::Optional(number) => Self::Optional(number),
            Repr::Str => Self::StrRef,
            Repr::Untyped => Self::Untyped,
            Repr::Texts => Self::Texts,
            Repr::Item => Self::ItemRef,
            Repr::Markup => Self::MarkupRef,
            Repr::Packed => Self::Packed,
            Repr::Rows | Repr::Dynamic => Self::SequenceRef,
        }
    }

    /// The form of a built-in's result.
    pub fn of_result(passed: Passed) -> Self {
        match passed {
            Passed::Part => Self::Str,
            other => Self::of_parameter(other).owned(),
        }
    }

    pub fn of_parameter(passed: Passed) -> Self {
        match passed {
            Passed::Str | Passed::Part => Self::StrRef,
            Passed::Bool => Self::Bool,
            Passed::Int => Self::INT,
            Passed::Double => Self::DOUBLE,
            Passed::Seq | Passed::Rest | Passed::Context => Self::SequenceRef,
        }
    }

    /// Whether it is exactly one `xs:string`.
    pub fn is_string(self) -> bool {
        matches!(self, Self::StrRef | Self::Text | Self::Str)
    }

    /// Whether it refers to a value that outlives the expression.
    pub fn is_reference(self) -> bool {
        matches!(
            self,
            Self::StrRef | Self::Untyped | Self::SequenceRef | Self::Texts
        )
    }

    /// A form that can leave the block in which it was made.
    pub fn owned(self) -> Self {
        match self {
            Self::Bool | Self::One(_) | Self::Optional(_) => self,
            _ if self.is_string() => Self::Text,
            _ => Self::Sequence,
        }
    }

    pub fn rust_type(self) -> TokenStream {
        let number = |number| match number {
            Scalar::Integer => quote!(i64),
            Scalar::Decimal => quote!(value::Decimal),
            Scalar::Double => quote!(f64),
            Scalar::Moment => quote!(value::Moment),
        };
        match self {
            Self::Bool => quote!(bool),
            Self::One(kind) => number(kind),
            Self::Optional(kind) => {
                let number = number(kind);
                quote!(Option<#number>)
            }
            Self::StrRef | Self::Untyped => quote!(&str),
            Self::Text => quote!(Text),
            Self::Str => quote!(value::Str<'_>),
            Self::Texts => quote!(&Gather),
            Self::ItemRef => quote!(&Item),
            Self::MarkupRef => quote!(&value::Markup),
            Self::Packed => quote!(value::Packed<'_>),
            Self::SequenceRef => quote!(&Sequence),
            Self::Sequence => quote!(Sequence),
        }
    }
}

/// The tokens bind as tightly as a method call does.
#[derive(Default)]
pub struct Code {
    pub form: Form,
    pub tokens: TokenStream,
}

impl Code {
    pub fn new(form: Form, tokens: TokenStream) -> Self {
        Self { form, tokens }
    }

    /// The same value in another form, which may borrow from a temporary.
    pub fn into(self, wanted: Form) -> TokenStream {
        let Self { form, tokens } = self;
        match (form, wanted) {
            _ if form == wanted => tokens,
            (Form::Untyped, Form::StrRef) => tokens,
            (Form::StrRef, Form::Text) if is_literal(&tokens) => quote!(Text::new_static(#tokens)),
            (Form::StrRef, Form::Sequence) if is_literal(&tokens) => {
                quote!(Sequence::from(Text::new_static(#tokens)))
            }
            (Form::Text | Form::Str, Form::StrRef) => quote!((&*#tokens)),
            (Form::Texts, Form::StrRef) => quote!(#tokens.one()?),
            (Form::Packed, Form::StrRef) => quote!((&*#tokens.string()?)),
            (Form::StrRef | Form::Str, Form::Text) => quote!(Text::from(#tokens)),
            (Form::Untyped, Form::Sequence) => quote!(Sequence::from(Atomic::untyped(#tokens))),
            (Form::ItemRef, Form::Sequence) => quote!(Sequence::from(Item::clone(#tokens))),
            (Form::MarkupRef, Form::Sequence) => quote!(Field::Markup(#tokens).sequence()),
            (Form::SequenceRef, Form::Sequence) => quote!(Sequence::clone(#tokens)),
            (Form::Texts | Form::Packed, Form::Sequence) => quote!(#tokens.sequence()),
            (_, Form::Sequence) => quote!(Sequence::from(#tokens)),
            (Form::SequenceRef, Form::Bool) => quote!(#tokens.as_bool()?),
            (Form::SequenceRef | Form::Packed, Form::INT) => quote!(#tokens.as_int()?),
            (Form::SequenceRef, Form::DOUBLE) => quote!(#tokens.as_double()?),
            (Form::SequenceRef, Form::ItemRef) => quote!(#tokens.as_item()?),
            (Form::SequenceRef, _) => quote!(#tokens.as_str()?),
            _ => {
                let boxed = Self { form, tokens }.into(Form::Sequence);
                Self::new(Form::SequenceRef, quote!((&#boxed))).into(wanted)
            }
        }
    }

    /// The value as a `Field`, which may borrow from a temporary.
    pub fn into_field(self) -> TokenStream {
        let (variant, operand) = match self.form {
            Form::Bool => (quote!(Boolean), self.tokens),
            Form::INT => (quote!(Integer), self.tokens),
            Form::DOUBLE => (quote!(Double), self.tokens),
            Form::One(Scalar::Decimal) => (quote!(Decimal), self.borrowed()),
            Form::One(Scalar::Moment) => (quote!(Moment), self.borrowed()),
            Form::Optional(_) => (quote!(from), self.borrowed()),
            Form::StrRef | Form::Text | Form::Str => (quote!(Text), self.into(Form::StrRef)),
            Form::Untyped => (quote!(Untyped), self.tokens),
            Form::Texts => (quote!(Texts), self.tokens),
            Form::ItemRef => (quote!(Item), self.tokens),
            Form::MarkupRef => (quote!(Markup), self.tokens),
            Form::Packed => (quote!(Packed), self.borrowed()),
            Form::SequenceRef | Form::Sequence => (quote!(Items), self.into(Form::SequenceRef)),
        };
        quote!(Field::#variant(#operand))
    }

    fn borrowed(self) -> TokenStream {
        let tokens = self.tokens;
        quote!(&#tokens)
    }
}

fn is_literal(tokens: &TokenStream) -> bool {
    tokens
        .clone()
        .into_iter()
        .all(|token| matches!(token, TokenTree::Literal(_)))
}
