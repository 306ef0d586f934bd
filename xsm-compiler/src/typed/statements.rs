//! Expressions as statements, which give their results to a destination as they make them.

use xsm_runtime::ports::{Placement, escaped_text};
use xsm_runtime::value::Atomic;

use super::{
    Destination, Effect, Loop, Lowering, Op, Repr, Source, StartTag, Statement, TagName, Value,
};
use crate::Span;
use crate::core::{Element, ElementName, Expr, ExprKind, VarId, rows, with_stack};
use crate::library::Builtin;

/// A field of a tuple that is computed ahead of it.
enum Early {
    Value(VarId, Value),
    Markup(VarId, Placement, Statement),
}

impl Lowering<'_> {
    pub(super) fn statement(&mut self, expr: &Expr, into: &Destination) -> Statement {
        with_stack(|| self.statement_here(expr, into))
    }

    fn statement_here(&mut self, expr: &Expr, into: &Destination) -> Statement {
        let span = expr.span;
        let effect = match &expr.kind {
            ExprKind::Sequence(parts) => Effect::All(
                parts
                    .iter()
                    .map(|part| self.statement(part, into))
                    .collect(),
            ),
            ExprKind::Let { var, value, body } => Effect::Let(
                *var,
                self.bound_value(*var, value),
                self.statement(body, into).into(),
            ),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => Effect::If(
                self.value(condition),
                [then, otherwise].map(|it| self.statement(it, into)).into(),
            ),
            ExprKind::For {
                var,
                position,
                source,
                body,
            } => {
                let picked = position.is_none().then(|| self.picked(*var, source, body));
                let (source, body) = picked
                    .flatten()
                    .unwrap_or_else(|| (self.source(source), body));
                let position = position.map(|position| self.bind(position, Repr::INT));
                let body = self.with_item(*var, source.item(), body, into);
                Effect::For(Box::new(Loop {
                    source,
                    var: *var,
                    position,
                    body,
                }))
            }
            ExprKind::Element(element) if into.takes_content() => self.element(element, into, span),
            ExprKind::Tuple(fields) => return self.tuple(fields, span),
            ExprKind::Apply {
                function,
                arguments,
            } if into.takes_content() && !self.loops.functions.contains_key(function) => {
                Effect::Apply(
                    self.form(*function, Some(into.clone())),
                    self.values(arguments),
                )
            }
            ExprKind::Call {
                function: function @ (Builtin::Text | Builtin::Attribute),
                arguments,
            } if into.takes_content() => self.leaf(*function, arguments, span),
            ExprKind::Call {
                function: Builtin::Probe,
                ..
            } => {
                let (source, var) = (self.source(expr), self.fresh(Repr::Packed));
                let body = Effect::Give(self.local(var, span)).at(span);
                Effect::For(Box::new(Loop {
                    source,
                    var,
                    position: None,
                    body,
                }))
            }
            ExprKind::Call { arguments, .. }
                if let Some(effect) = self.map(expr, arguments, into) =>
            {
                effect
            }
            _ => Effect::Give(self.value_or_rows(expr)),
        };
        effect.at(span)
    }

    /// A text or attribute constructor. One of a plain name and one string needs no node.
    fn leaf(&mut self, function: Builtin, arguments: &[Expr], span: Span) -> Effect {
        let mut values = self.values(arguments);
        let name = arguments[0].as_literal().and_then(Atomic::as_qname);
        let name = name.filter(|it| it.namespace.is_empty() && it.local != "xmlns");
        let is_direct = function == Builtin::Text || name.is_some();
        match (values.pop_if(|it| is_direct && it.repr == Repr::Str), name) {
            (Some(value), Some(name)) => Effect::Attribute(name.clone(), value),
            (Some(text), None) => Effect::TextNode(text),
            (None, _) => Effect::Give(Op::Call(function, values).typed(Repr::Dynamic, span)),
        }
    }

    fn source(&mut self, source: &Expr) -> Source {
        let ExprKind::Call {
            function,
            arguments,
        } = &source.kind
        else {
            return Source::Items(self.value_or_rows(source));
        };
        match (function, &**arguments) {
            (Builtin::Probe, [index, keys]) => Source::Matches {
                index: self.value(index),
                keys: self.value(keys),
            },
            (Builtin::Tokenize | Builtin::TokenizeByRegex, [text, pattern @ ..]) => {
                Source::Tokens {
                    text: self.value(text),
                    pattern: self.values(pattern).pop(),
                }
            }
            _ => Source::Items(self.value(source)),
        }
    }

    /// The body of a loop whose variable is given as `item`.
    pub(super) fn with_item(
        &mut self,
        var: VarId,
        item: Repr,
        body: &Expr,
        into: &Destination,
    ) -> Statement {
        self.bind(var, item);
        if item != Repr::Packed || self.usage.may_stay_packed(var, None) {
            return self.statement(body, into);
        }
        let Some(read) = self.usage.fields(var) else {
            return self.with_boxed(&[var], body, into);
        };
        let (mut fields, mut boxed) = (
            vec![None; read.last().map_or(0, |last| last + 1)],
            Vec::new(),
        );
        for index in read {
            let field = self.fresh(Repr::Packed);
            fields[index] = Some(field);
            self.fields.insert((var, index), field);
            boxed.extend((!self.usage.may_stay_packed(var, Some(index))).then_some(field));
        }
        Effect::Unpack(var, fields, self.with_boxed(&boxed, body, into).into()).at(body.span)
    }

    /// Binds some packed variables again, boxed.
    fn with_boxed(&mut self, vars: &[VarId], body: &Expr, into: &Destination) -> Statement {
        let span = body.span;
        let values = Vec::from_iter(vars.iter().map(|&var| (var, self.local(var, span).boxed())));
        self.reprs
            .extend(vars.iter().map(|&var| (var, Repr::Dynamic)));
        let body = self.statement(body, into);
        (values.into_iter()).rfold(body, |body, (var, value)| {
            Effect::Let(var, value, body.into()).at(span)
        })
    }

    fn element(&mut self, element: &Element, into: &Destination, span: Span) -> Effect {
        let mut parts = vec![Effect::Start(self.start_tag(element, into).into()).at(span)];
        for (index, part) in element.content.iter().enumerate() {
            match part.as_str().filter(|_| *into == Destination::Writer) {
                Some(text) => parts.push(Effect::Text(escaped_text(text)).at(span)),
                None => {
                    parts.extend((index > 0).then(|| Effect::Boundary.at(span)));
                    parts.push(self.statement(part, into));
                }
            }
        }
        parts.push(Effect::End(end_tag(element, into)).at(span));
        Effect::All(parts)
    }

    pub(super) fn start_tag(&mut self, element: &Element, into: &Destination) -> StartTag {
        let plain = element
            .plain_tags()
            .filter(|_| *into == Destination::Writer);
        let attributes = plain
            .as_ref()
            .map_or(&*element.attributes, |it| it.attributes);
        let name = match (plain, &element.name) {
            (Some(tags), _) => TagName::Plain(tags.start),
            (None, name) => {
                let name = match name {
                    ElementName::Computed(name) => self.value(name),
                    ElementName::Fixed(name) => {
                        Op::Literal(name.clone().into()).typed(Repr::Dynamic, Span::default())
                    }
                };
                TagName::Named(name, element.namespaces.clone())
            }
        };
        let attributes = attributes
            .iter()
            .map(|(name, value)| (name.clone(), self.value(value)));
        StartTag {
            name,
            attributes: attributes.collect(),
        }
    }

    /// A map constructor with constant keys, if the destination takes its values without a map.
    fn map(&mut self, map: &Expr, entries: &[Expr], into: &Destination) -> Option<Effect> {
        let keys = rows::keys(map)?;
        match (into, &self.program.data.query.row_fields) {
            (Destination::Writer, _) => Some(Effect::Record(
                keys,
                self.values(entries.iter().skip(1).step_by(2)),
            )),
            (Destination::Rows, Some(fields)) if fields.len() == keys.len() => {
                let value = |field| entries.get(2 * keys.iter().position(|key| key == field)? + 1);
                let values: Vec<_> = fields.iter().map(value).collect::<Option<_>>()?;
                Some(Effect::Row(self.values(values)))
            }
            _ => None,
        }
    }

    /// Markup among the fields is only lent, so then all are computed ahead, in their order.
    fn tuple(&mut self, fields: &[Expr], span: Span) -> Statement {
        if !fields.iter().any(has_markup) {
            return Effect::Tuple(self.values(fields)).at(span);
        }
        let mut early = Vec::new();
        let tuple = Effect::Tuple(self.early_fields(fields, &mut early)).at(span);
        early.into_iter().rfold(tuple, |body, field| match field {
            Early::Value(var, value) => Effect::Let(var, value, body.into()).at(span),
            Early::Markup(var, placement, markup) => {
                Effect::WithMarkup(var, placement, [markup, body].into()).at(span)
            }
        })
    }

    fn early_fields(&mut self, fields: &[Expr], early: &mut Vec<Early>) -> Vec<Value> {
        let field = |field: &Expr| {
            let var = match &field.kind {
                ExprKind::Tuple(inner) => {
                    let inner = with_stack(|| self.early_fields(inner, early));
                    return Op::Tuple(inner).typed(Repr::Dynamic, field.span);
                }
                ExprKind::Serialized { placement, input } => {
                    let var = self.fresh(Repr::Markup);
                    early.push(Early::Markup(
                        var,
                        *placement,
                        self.statement(input, &Destination::Writer),
                    ));
                    var
                }
                _ => {
                    let value = self.value(field);
                    let var = self.fresh(value.repr);
                    early.push(Early::Value(var, value));
                    var
                }
            };
            self.local(var, field.span)
        };
        fields.iter().map(field).collect()
    }
}

fn has_markup(field: &Expr) -> bool {
    match &field.kind {
        ExprKind::Tuple(fields) => with_stack(|| fields.iter().any(has_markup)),
        kind => matches!(kind, ExprKind::Serialized { .. }),
    }
}

pub(super) fn end_tag(element: &Element, into: &Destination) -> Option<String> {
    element
        .plain_tags()
        .filter(|_| *into == Destination::Writer)
        .map(|tags| tags.end)
}
