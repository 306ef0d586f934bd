//! Expressions as Rust expressions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, AtomicType, Axis, NodeTest};

use super::code::{Code, Form};
use super::put::Sink;
use super::registers::{field, running_value};
use super::{Emitter, constants, number, variable};
use crate::Span;
use crate::core::{Check, Expr, ExprKind, VarId, with_stack};
use crate::library::{Builtin, Repr};

/// A deeper expression goes on in a function of its own, since rustc recurses on nesting.
const DEEPEST: usize = 24;

impl Emitter<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Code {
        self.nested(expr, None, |this| this.value_here(expr))
    }

    /// Writes an expression one level down: a value, or with a `sink` the statements that write to it.
    pub(super) fn nested(
        &mut self,
        expr: &Expr,
        sink: Option<&Sink>,
        write: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let depth = self.depth;
        let is_outlined = depth >= DEEPEST && !expr.is_within_size(4);
        self.depth = if is_outlined { 0 } else { depth + 1 };
        let code = with_stack(|| write(self));
        self.depth = depth;
        if is_outlined {
            self.outline(expr, sink, code)
        } else {
            code
        }
    }

    fn outline(&mut self, expr: &Expr, sink: Option<&Sink>, code: Code) -> Code {
        let parameters = expr.free_variables().into_iter().map(|var| {
            match self.program.data.by_variable.get(&var) {
                Some(&register) => {
                    let (rust_type, _) = self.declaration(register);
                    (field(register), quote!(&#rust_type))
                }
                None => (variable(var), self.variables[&var].rust_type()),
            }
        });
        let out = sink
            .map(Sink::rust_type)
            .map(|rust_type| (format_ident!("out"), quote!(&mut #rust_type)));
        let (names, types): (Vec<_>, Vec<_>) = parameters.chain(out).unzip();
        let (name, form) = (
            format_ident!("part{}", self.shared_methods.len()),
            code.form.owned(),
        );
        let (result, body, end) = match (sink, code) {
            (Some(_), Code { tokens, .. }) => (quote!(()), quote!(#tokens Ok(())), quote!(;)),
            (None, code) => {
                let value = code.into(form);
                (form.rust_type(), quote!(Ok(#value)), TokenStream::new())
            }
        };
        self.shared_methods.push(quote! {
            fn #name(&self, #(#names: #types),*) -> Result<#result> {
                let shared = self;
                value::with_stack(|| { #body })
            }
        });
        Code::new(form, quote!(shared.#name(#(#names),*)? #end))
    }

    fn value_here(&mut self, expr: &Expr) -> Code {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(value) => self.literal(value),
            ExprKind::Var(var) => match (self.program.data.by_variable.get(var), variable(*var)) {
                (Some(&register), _) => self.read(register, span),
                (None, name) => Code::new(self.variables[var], quote!(#name)),
            },
            ExprKind::Global(global) => {
                let name = format_ident!("global{}", global.0);
                self.tried_as(Form::SequenceRef, &quote!(shared.#name()), span)
            }
            ExprKind::Sequence(parts) if parts.is_empty() => {
                Code::new(Form::Sequence, quote!(Sequence::empty()))
            }
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } if matches!(source.kind, ExprKind::Var(_))
                && matches!(body.kind, ExprKind::Call { .. })
                && let Code {
                    form: Form::Strings,
                    tokens,
                } = self.value(source) =>
            {
                let var = self.bind(*var, Form::Untyped);
                let body = self.value(body).into(Form::Sequence);
                let map = quote!(#tokens.map(|#var| { let result = #body; Ok(result) }));
                self.tried_as(Form::Sequence, &map, span)
            }
            ExprKind::Sequence(_) | ExprKind::For { .. } => self.fold(&FoldKind::Items, expr, span),
            ExprKind::Let { var, value, body } => {
                let (binding, body) = (self.let_binding(*var, value), self.value(body));
                let form = body.form.owned();
                let body = body.into(form);
                Code::new(form, quote!(({ #binding let result = #body; result })))
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (condition, then, otherwise) = (
                    self.value(condition).into(Form::Bool),
                    self.value(then),
                    self.value(otherwise),
                );
                let form = then.form.or(otherwise.form);
                let (then, otherwise) = (then.into(form), otherwise.into(form));
                Code::new(form, quote!((if #condition { #then } else { #otherwise })))
            }
            ExprKind::Step { input, axis, test } => self.step("step", input, *axis, test, span),
            ExprKind::Fold {
                kind: kind @ (FoldKind::First | FoldKind::Last),
                input,
            } if let ExprKind::Step { input, axis, test } = &input.kind => {
                let function = if *kind == FoldKind::First {
                    "first_of_step"
                } else {
                    "last_of_step"
                };
                self.step(function, input, *axis, test, span)
            }
            ExprKind::Fold {
                kind: FoldKind::Items,
                input,
            } => self.value(input),
            ExprKind::Fold { kind, input } => self.fold(kind, input, span),
            ExprKind::Tuple(fields) => {
                let fields = self.all(fields, Form::Sequence);
                Code::new(
                    Form::Sequence,
                    quote!(Sequence::from(Array::from([#(#fields),*]))),
                )
            }
            ExprKind::Field { tuple, index } => {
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
            ExprKind::Call {
                function,
                arguments,
            } => self.call(function, arguments, span),
            ExprKind::Apply {
                function,
                arguments,
            } => {
                let (name, arguments) = (
                    format_ident!("function{}", function.0),
                    self.all(arguments, Form::SequenceRef),
                );
                self.tried_as(Form::Sequence, &quote!(shared.#name(#(#arguments),*)), span)
            }
            ExprKind::Check {
                check,
                expected,
                input,
            } => {
                let (expected, input) = (
                    self.constant(quote!(SequenceType), constants::sequence_type(expected)),
                    self.value(input),
                );
                let input = input.into(if *check == Check::Instance {
                    Form::SequenceRef
                } else {
                    Form::Sequence
                });
                match check {
                    Check::Instance => Code::new(Form::Bool, quote!(#expected.matches(#input))),
                    Check::Require(code) => self.tried_as(
                        Form::Sequence,
                        &quote!(#expected.require(#input, #code)),
                        span,
                    ),
                    Check::Convert => {
                        self.tried_as(Form::Sequence, &quote!(#expected.convert(#input)), span)
                    }
                }
            }
            ExprKind::Element(_) => {
                let finish = self.tried(&quote!(out.finish()), span);
                self.collect(
                    &quote!(TreeBuilder::new()),
                    expr,
                    &Sink::Tree,
                    Code::new(Form::Sequence, finish),
                )
            }
            ExprKind::Try {
                body,
                error,
                handler,
            } => {
                let (body, error) = (
                    self.value(body).into(Form::Sequence),
                    self.bind(*error, Form::SequenceRef),
                );
                let handler = self.value(handler).into(Form::Sequence);
                let handle = quote!({ let #error = &value::catch(error)?; let result = #handler; Ok(result) });
                Code::new(
                    Form::Sequence,
                    quote!((|| -> Result<Sequence> { Ok(#body) })().or_else(|error| -> Result<_> #handle)?),
                )
            }
            ExprKind::Serialized { placement, input } => {
                let (placement, finish) = (
                    constants::variant(placement),
                    quote!(Sequence::from(out.take_item())),
                );
                self.collect(
                    &quote!(Writer::fragment(Placement::#placement)),
                    input,
                    &Sink::Writer,
                    Code::new(Form::Sequence, finish),
                )
            }
        }
    }

    fn step(
        &mut self,
        function: &str,
        input: &Expr,
        axis: Axis,
        test: &NodeTest,
        span: Span,
    ) -> Code {
        let (input, axis) = (
            self.value(input).into(Form::SequenceRef),
            constants::variant(axis),
        );
        let (function, test) = (
            format_ident!("{function}"),
            self.constant(quote!(NodeTest), constants::node_test(test)),
        );
        self.tried_as(
            Form::Sequence,
            &quote!(value::#function(#input, Axis::#axis, #test)),
            span,
        )
    }

    pub(super) fn all(&mut self, exprs: &[Expr], form: Form) -> Vec<TokenStream> {
        exprs
            .iter()
            .map(|expr| self.value(expr).into(form))
            .collect()
    }

    pub(super) fn let_binding(&mut self, var: VarId, value: &Expr) -> TokenStream {
        let Code { form, tokens } = self.value(value);
        let name = self.bind(var, form.borrowed());
        let borrowed = Code::new(form, quote!(#name)).into(form.borrowed());
        let borrow = (form != form.borrowed()).then(|| quote!(let #name = #borrowed;));
        quote!(let #name = #tokens; #borrow)
    }

    fn literal(&mut self, value: &Atomic) -> Code {
        let atomic = match value {
            Atomic::Boolean(value) => return Code::new(Form::Bool, quote!(#value)),
            Atomic::Integer(value, AtomicType::Integer) => {
                return Code::new(Form::Int, constants::integer(*value));
            }
            Atomic::Double(value) if value.is_finite() => {
                return Code::new(Form::Double, quote!((#value)));
            }
            Atomic::String(text, AtomicType::String) => {
                let text = text.as_str();
                return Code::new(Form::Str, quote!(#text));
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

    /// Writes `input` to a new sink, and then gives `finish`.
    fn collect(&mut self, new: &TokenStream, input: &Expr, sink: &Sink, finish: Code) -> Code {
        let (statements, form) = (self.put(input, sink), finish.form.owned());
        let finish = finish.into(form);
        Code::new(
            form,
            quote!(({ let out = &mut #new; #statements let result = #finish; result })),
        )
    }

    fn fold(&mut self, kind: &FoldKind, input: &Expr, span: Span) -> Code {
        if matches!(input.kind, ExprKind::Var(_)) {
            let Code { form, tokens } = self.value(input);
            match (kind, form) {
                (FoldKind::Join(separator), Form::Strings) => {
                    return Code::new(Form::Joined, quote!(#tokens.joined(#separator)));
                }
                (FoldKind::Count, Form::Strings) => {
                    return Code::new(Form::Int, quote!((#tokens.len() as i64)));
                }
                (FoldKind::First, Form::SequenceRef) => {
                    return Code::new(Form::Sequence, quote!(Sequence::from(#tokens.first())));
                }
                (FoldKind::Last, Form::SequenceRef) => {
                    return Code::new(Form::Sequence, quote!(Sequence::from(#tokens.last())));
                }
                (FoldKind::Exists, Form::Strings | Form::SequenceRef) => {
                    return Code::new(Form::Bool, quote!((!#tokens.is_empty())));
                }
                _ => {}
            }
        }
        let finish = match running_value(kind) {
            Some((form, method)) => Code::new(form, quote!(out.#method())),
            None => self.tried_as(Form::Sequence, &quote!(out.finish()), span),
        };
        self.collect(
            &constants::fold(kind).1,
            input,
            &Sink::Fold(kind.clone()),
            finish,
        )
    }

    fn call(&mut self, function: &Builtin, arguments: &[Expr], span: Span) -> Code {
        let mut arguments: Vec<_> = arguments
            .iter()
            .map(|argument| self.value(argument))
            .collect();
        if let [Code { form, tokens }] = arguments.as_slice() {
            match (*function, form) {
                (Builtin::String, Form::Strings) => {
                    return self.tried_as(Form::Str, &quote!(#tokens.one()), span);
                }
                (Builtin::String, Form::Untyped) => return Code::new(Form::Str, tokens.clone()),
                (Builtin::String, form) if form.is_string() => return arguments.remove(0),
                (Builtin::String, Form::SequenceRef) => {
                    let text = quote!(functions::accessors::borrowed_string(#tokens));
                    return self.tried_as(Form::Joined, &text, span);
                }
                (Builtin::Data, form) if form.is_atomic() => return arguments.remove(0),
                _ => {}
            }
        }
        if let (Builtin::Cast, [text, target, allows_empty]) = (*function, arguments.as_slice())
            && (target.form, allows_empty.form) == (Form::Int, Form::Bool)
        {
            let [value, target, allows_empty] = [text, target, allows_empty].map(|it| &it.tokens);
            let cast = match text.form {
                Form::Str | Form::Untyped => Some(quote!(cast_text(#value, #target))),
                Form::Strings => Some(quote!(cast_texts(#value, #target, #allows_empty))),
                _ => None,
            };
            if let Some(cast) = cast {
                return self.tried_as(Form::Sequence, &quote!(functions::casts::#cast), span);
            }
        }
        let has_temporary = arguments
            .first()
            .is_some_and(|first| !first.form.is_reference());
        let mut arguments = arguments.into_iter();
        let parameters = function.parameters.iter().filter_map(|repr| match repr {
            Repr::Context => Some(quote!(&shared.context)),
            Repr::Rest => {
                let rest = arguments
                    .by_ref()
                    .map(|argument| argument.into(Form::Sequence));
                Some(quote!(&[#(#rest),*]))
            }
            _ => arguments
                .next()
                .map(|argument| argument.into(Form::of_parameter(*repr))),
        });
        let path = function
            .path
            .split("::")
            .map(|name| format_ident!("{name}"));
        let result = self.tried_as(
            Form::of_result(function.result),
            &quote!(functions #(::#path)*(#(#parameters),*)),
            span,
        );
        if function.result == Repr::Part && has_temporary {
            return Code::new(Form::Text, result.into(Form::Text));
        }
        result
    }
}
