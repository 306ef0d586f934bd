//! Values as Rust expressions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, AtomicType};

use super::code::{Code, Form};
use super::outline::Mention;
use super::registers::running_value;
use super::{Emitter, constants, number, variable};
use crate::Span;
use crate::core::{Check, VarId};
use crate::library::{Builtin, Passed};
use crate::typed::{Destination, End, Op, Repr, Sought, Statement, Value};

impl Emitter<'_> {
    pub(super) fn value(&mut self, value: &Value) -> Code {
        // The result of a function is owned, and so these would lose their representation.
        let is_borrowed = value.repr.owned() != value.repr && value.repr != Repr::Rows;
        if value.op.is_leaf() || is_borrowed {
            return self.deeper(|this| this.value_here(value));
        }
        self.nested(None, |this| this.value_here(value))
    }

    pub(super) fn all(&mut self, values: &[Value], form: Form) -> Vec<TokenStream> {
        values.iter().map(|it| self.value(it).into(form)).collect()
    }

    pub(super) fn local(&mut self, var: VarId) -> Code {
        let (form, name) = (self.variables[&var], variable(var));
        self.mentions.push(Mention::Reads(var, form));
        Code::new(form, quote!(#name))
    }

    fn value_here(&mut self, value: &Value) -> Code {
        let span = value.span;
        let sequence =
            |this: &Self, result: TokenStream| this.tried_as(Form::Sequence, &result, span);
        match &value.op {
            Op::Empty => Code::new(Form::Sequence, quote!(Sequence::empty())),
            Op::Literal(literal) => self.literal(literal),
            Op::Local(var) => self.local(*var),
            Op::Register(register) => {
                self.mentions.push(Mention::ReadsRegister(*register));
                self.read(*register, span)
            }
            Op::Global(global) => {
                let name = format_ident!("global{}", global.0);
                self.tried_as(Form::SequenceRef, &quote!(shared.#name()), span)
            }
            Op::Let(var, parts) => {
                let (binding, form) = (
                    self.let_binding(*var, &parts[0]),
                    Form::of_variable(value.repr).owned(),
                );
                let body = self.value(&parts[1]).into(form);
                Code::new(form, quote!(({ #binding let result = #body; result })))
            }
            Op::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|it| self.value(it));
                let form = if then.form == otherwise.form {
                    then.form
                } else {
                    Form::of_variable(value.repr).owned()
                };
                let (condition, then, otherwise) = (
                    condition.into(Form::Bool),
                    then.into(form),
                    otherwise.into(form),
                );
                Code::new(form, quote!((if #condition { #then } else { #otherwise })))
            }
            Op::Step(input, axis, test, end) => {
                let function = match end {
                    None => quote!(step),
                    Some(End::First) => quote!(first_of_step),
                    Some(End::Last) => quote!(last_of_step),
                };
                let (input, axis) = (
                    self.value(input).into(Form::SequenceRef),
                    constants::variant(axis),
                );
                let test = self.constant(quote!(NodeTest), constants::node_test(test));
                sequence(self, quote!(value::#function(#input, Axis::#axis, #test)))
            }
            Op::Picked(input, picked) => {
                let input = self.value(input).into(Form::SequenceRef);
                let [test, key] = [&picked.test, &picked.key]
                    .map(|it| self.constant(quote!(NodeTest), constants::node_test(it)));
                let (function, values) = match &picked.sought {
                    Sought::Texts(values) => (quote!(children_with_text), quote!(#(#values),*)),
                    Sought::Numbers(values) => (quote!(children_with_number), quote!(#(#values),*)),
                };
                sequence(
                    self,
                    quote!(value::#function(#input, #test, #key, &[#values])),
                )
            }
            Op::Boxed(input) if input.repr == Repr::Rows => self.borrowing(
                input,
                span,
                |rows| quote!(Rows::of(#rows).and_then(Rows::sequence)),
            ),
            Op::Boxed(input) => Code::new(Form::Sequence, self.value(input).into(Form::Sequence)),
            Op::String(input) => self.string(input, span),
            Op::Concat(parts) => {
                let parts = self.all(parts, Form::StrRef);
                self.tried_as(
                    Form::Text,
                    &quote!(functions::strings::concat_strings(&[#(#parts),*])),
                    span,
                )
            }
            Op::Join(texts, separator) => {
                let texts = self.value(texts).tokens;
                Code::new(Form::Str, quote!(#texts.joined(#separator)))
            }
            Op::Count(texts) => {
                let texts = self.value(texts).tokens;
                Code::new(Form::INT, quote!((#texts.len() as i64)))
            }
            Op::Exists(items) => {
                let items = self.value(items).tokens;
                Code::new(Form::Bool, quote!((!#items.is_empty())))
            }
            Op::End(items, end) => {
                let items = self.value(items).into(Form::SequenceRef);
                let end = if *end == End::First {
                    quote!(first)
                } else {
                    quote!(last)
                };
                Code::new(Form::Sequence, quote!(Sequence::from(#items.#end())))
            }
            Op::Parse(text, target) => self.parse(text, *target, value),
            Op::CastText(text, target, allows_empty) => {
                let (text, target) = (self.value(text), target.code());
                let cast = match text {
                    Code {
                        form: Form::Texts,
                        tokens,
                    } => quote!(cast_texts(#tokens, #target, #allows_empty)),
                    text => {
                        let text = text.into(Form::StrRef);
                        quote!(cast_text(#text, #target))
                    }
                };
                sequence(self, quote!(functions::casts::#cast))
            }
            Op::MapTexts(var, parts) => {
                let (texts, var) = (self.value(&parts[0]).tokens, self.bind(*var, Repr::Untyped));
                let body = self.value(&parts[1]).into(Form::Sequence);
                sequence(
                    self,
                    quote!(#texts.map(|#var| { let result = #body; Ok(result) })),
                )
            }
            Op::UnlessCaught(input) if input.repr == Repr::Packed => {
                let input = self.value(input).tokens;
                self.tried_as(Form::Packed, &quote!(#input.unless_caught()), span)
            }
            Op::UnlessCaught(input) => {
                self.borrowing(input, span, |it| quote!(#it.unless_caught()))
            }
            Op::Tuple(fields) => {
                let fields = self.all(fields, Form::Sequence);
                Code::new(
                    Form::Sequence,
                    quote!(Sequence::from(Array::from([#(#fields),*]))),
                )
            }
            Op::Field(tuple, index) => {
                let (tuple, index) = (self.value(tuple), number(*index));
                let is_borrowed = matches!(tuple.form, Form::ItemRef | Form::SequenceRef);
                let tuple = tuple.into(Form::ItemRef);
                let field = Code::new(Form::SequenceRef, quote!(support::field(#tuple, #index)?));
                if is_borrowed {
                    field
                } else {
                    Code::new(Form::Sequence, field.into(Form::Sequence))
                }
            }
            Op::Call(function, arguments) => self.call(*function, arguments, span),
            Op::Apply(function, arguments) => {
                let (name, arguments) = (
                    format_ident!("function{}", function.0),
                    self.all(arguments, Form::SequenceRef),
                );
                sequence(self, quote!(shared.#name(#(#arguments),*)))
            }
            Op::Check(check, expected, input) => {
                let expected =
                    self.constant(quote!(SequenceType), constants::sequence_type(expected));
                let form = if matches!(check, Check::Instance | Check::Declare) {
                    Form::SequenceRef
                } else {
                    Form::Sequence
                };
                let input = self.value(input).into(form);
                match check {
                    Check::Instance => Code::new(Form::Bool, quote!(#expected.matches(#input))),
                    Check::Require(code) => {
                        sequence(self, quote!(#expected.require(#input, #code)))
                    }
                    Check::Convert => sequence(self, quote!(#expected.convert(#input))),
                    Check::Declare => sequence(self, quote!(#expected.declare(#input))),
                }
            }
            Op::Try(error, parts) => {
                let (body, error) = (
                    self.value(&parts[0]).into(Form::Sequence),
                    self.bind(*error, Repr::Dynamic),
                );
                let handler = self.value(&parts[1]).into(Form::Sequence);
                let handle = quote!({ let #error = &value::catch(error)?; let result = #handler; Ok(result) });
                Code::new(
                    Form::Sequence,
                    quote!((|| -> Result<Sequence> { Ok(#body) })().or_else(|error| -> Result<_> #handle)?),
                )
            }
            Op::Fold(kind, input) => self.fold(kind, input, value),
            Op::Tree(input) => {
                let finish = sequence(self, quote!(out.finish()));
                self.collect(
                    &quote!(TreeBuilder::new()),
                    input,
                    &Destination::Tree,
                    finish,
                )
            }
            Op::Document(input) => {
                let finish = sequence(self, quote!(out.finish_document()));
                self.collect(
                    &quote!(TreeBuilder::for_document()),
                    input,
                    &Destination::Tree,
                    finish,
                )
            }
            Op::Markup(placement, input) => {
                let item = quote!(|markup| Ok(Field::Markup(markup).sequence()));
                Code::new(Form::Sequence, self.written(*placement, input, &item))
            }
        }
    }

    /// A sequence that `part` borrows from another, which is cloned if that is a temporary.
    fn borrowing(
        &mut self,
        whole: &Value,
        span: Span,
        part: impl Fn(TokenStream) -> TokenStream,
    ) -> Code {
        let whole = self.value(whole);
        let is_borrowed = whole.form == Form::SequenceRef;
        let part = self.tried_as(
            Form::SequenceRef,
            &part(whole.into(Form::SequenceRef)),
            span,
        );
        if is_borrowed {
            part
        } else {
            Code::new(Form::Sequence, part.into(Form::Sequence))
        }
    }

    fn string(&mut self, input: &Value, span: Span) -> Code {
        let Code { form, tokens } = self.value(input);
        match form {
            Form::Untyped => Code::new(Form::StrRef, tokens),
            Form::Texts => self.tried_as(Form::StrRef, &quote!(#tokens.one()), span),
            Form::Packed | Form::SequenceRef => {
                self.tried_as(Form::Str, &quote!(#tokens.string()), span)
            }
            Form::Bool | Form::One(_) => {
                Code::new(Form::Text, quote!(Atomic::from(#tokens).text()))
            }
            Form::ItemRef => self.tried_as(Form::Text, &quote!(#tokens.string_value()), span),
            _ => {
                let items = Code::new(form, tokens).into(Form::SequenceRef);
                self.tried_as(
                    Form::Text,
                    &quote!(functions::accessors::string(#items)),
                    span,
                )
            }
        }
    }

    fn parse(&mut self, text: &Value, target: AtomicType, result: &Value) -> Code {
        let parse = |text: TokenStream| match target {
            AtomicType::Integer => quote!(value::parse_integer(#text)),
            AtomicType::Decimal => quote!(value::parse_decimal(#text)),
            AtomicType::Double => quote!(value::parse_double(#text)),
            _ => {
                let target = constants::atomic_type(target);
                quote!(value::parse_moment(#text, #target))
            }
        };
        let parsed = match self.value(text) {
            Code {
                form: Form::Texts,
                tokens,
            } => {
                let parse = parse(quote!(text));
                quote!(functions::casts::parse_optional(#tokens, |text| #parse))
            }
            text => parse(text.into(Form::StrRef)),
        };
        self.tried_as(Form::of_variable(result.repr), &parsed, result.span)
    }

    pub(super) fn let_binding(&mut self, var: VarId, value: &Value) -> TokenStream {
        let Code { form, tokens } = self.value(value);
        let (name, wanted) = (self.bind(var, value.repr), Form::of_variable(value.repr));
        let borrowed = Code::new(form, quote!(#name)).into(wanted);
        let borrow = (form != wanted).then(|| quote!(let #name = #borrowed;));
        quote!(let #name = #tokens; #borrow)
    }

    fn literal(&mut self, value: &Atomic) -> Code {
        let atomic = match value {
            Atomic::Boolean(value) => return Code::new(Form::Bool, quote!(#value)),
            Atomic::Integer(value, AtomicType::Integer) => {
                return Code::new(Form::INT, constants::integer(*value));
            }
            Atomic::Double(value) if value.is_finite() => {
                return Code::new(Form::DOUBLE, quote!((#value)));
            }
            Atomic::String(text, AtomicType::String) => {
                let text = text.as_str();
                return Code::new(Form::StrRef, quote!(#text));
            }
            Atomic::QName(name) => constants::qname(name),
            Atomic::Decimal(value) => {
                let bytes = value.serialize();
                quote!(Atomic::Decimal(value::Decimal::deserialize([#(#bytes),*])))
            }
            other => {
                let (text, atomic_type) = (
                    other.to_string(),
                    constants::atomic_type(other.atomic_type()),
                );
                return Code::new(
                    Form::Sequence,
                    quote!(Sequence::from(Atomic::parse(#text, #atomic_type)?)),
                );
            }
        };
        Code::new(
            Form::SequenceRef,
            self.constant(quote!(Sequence), quote!(Sequence::from(#atomic))),
        )
    }

    /// Writes `input` to a new destination, and then gives `finish`.
    fn collect(
        &mut self,
        new: &TokenStream,
        input: &Statement,
        into: &Destination,
        finish: Code,
    ) -> Code {
        let (statements, form) = (self.put(input, into), finish.form.owned());
        let finish = finish.into(form);
        Code::new(
            form,
            quote!(({ let out = &mut #new; #statements let result = #finish; result })),
        )
    }

    fn fold(&mut self, kind: &FoldKind, input: &Statement, result: &Value) -> Code {
        let finish = match (running_value(kind), result.repr) {
            (Some(method), repr) => Code::new(Form::of_variable(repr), quote!(out.#method())),
            (None, Repr::Rows) => self.tried_as(Form::Sequence, &quote!(out.close()), result.span),
            (None, _) => self.tried_as(Form::Sequence, &quote!(out.finish()), result.span),
        };
        self.collect(
            &constants::fold(kind).1,
            input,
            &Destination::Fold(kind.clone()),
            finish,
        )
    }

    fn call(&mut self, function: Builtin, arguments: &[Value], span: Span) -> Code {
        let arguments = Vec::from_iter(arguments.iter().map(|it| self.value(it)));
        let has_temporary = arguments
            .first()
            .is_some_and(|first| !first.form.is_reference());
        let mut arguments = arguments.into_iter();
        let parameters = function
            .parameters
            .iter()
            .filter_map(|passed| match passed {
                Passed::Context => Some(quote!(&shared.context)),
                Passed::Rest => {
                    let rest = arguments.by_ref().map(|it| it.into(Form::Sequence));
                    Some(quote!(&[#(#rest),*]))
                }
                _ => arguments
                    .next()
                    .map(|it| it.into(Form::of_parameter(*passed))),
            });
        let path = function
            .path
            .split("::")
            .map(|name| format_ident!("{name}"));
        let call = quote!(functions #(::#path)*(#(#parameters),*));
        let result = self.tried_as(Form::of_result(function.result), &call, span);
        if function.result == Passed::Part && has_temporary {
            return Code::new(Form::Text, result.into(Form::Text));
        }
        result
    }
}
