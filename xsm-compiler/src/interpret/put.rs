//! Statements as closures that write their results.

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::functions::{regex, strings};
use xsm_runtime::operators::{HashIndex, Rows};
use xsm_runtime::ports::Content;
use xsm_runtime::support;
use xsm_runtime::value::{Axis, Field, Item, Packed, QName, Sequence, Sink, budget, step};

use super::Preparer;
use super::frame::{Frame, Out, Put};
use super::operand::{Operand, with_fields};
use super::value::{Deep, apply};
use crate::Span;
use crate::core::VarId;
use crate::typed::{Effect, Loop, Op, Repr, Source, StartTag, Statement, TagName, Value};

/// A closure whose errors have this place, unless they have one already.
fn putting(
    span: Span,
    work: impl Fn(&mut Frame<'_>, &mut Out<'_>) -> Result<()> + Send + Sync + 'static,
) -> Put {
    Arc::new(move |frame, out| work(frame, out).map_err(|error| frame.place(error, span)))
}

/// What a loop does with each item.
pub struct Body {
    var: VarId,
    position: Option<VarId>,
    /// The variables for the fields of a packed tuple, which is then never boxed.
    fields: Option<Vec<Option<VarId>>>,
    put: Put,
}

impl Body {
    /// Says whether to go on.
    #[inline]
    pub fn take(
        &self,
        item: Sequence,
        count: i64,
        frame: &mut Frame<'_>,
        out: &mut Out<'_>,
    ) -> Result<bool> {
        frame.bind(self.var, item);
        self.run(count, frame, out)
    }

    #[inline]
    fn take_all(
        &self,
        items: impl Iterator<Item = Item>,
        frame: &mut Frame<'_>,
        out: &mut Out<'_>,
    ) -> Result<()> {
        for (item, count) in items.zip(1..) {
            budget::tick()?;
            if !self.take(item.into(), count, frame, out)? {
                break;
            }
        }
        frame.bind(self.var, Sequence::empty());
        Ok(())
    }

    #[inline]
    pub fn take_packed(
        &self,
        item: Packed<'_>,
        count: i64,
        frame: &mut Frame<'_>,
        out: &mut Out<'_>,
    ) -> Result<bool> {
        let Some(vars) = &self.fields else {
            return self.take(item.sequence(), count, frame, out);
        };
        unpack(item, vars, frame)?;
        self.run(count, frame, out)
    }

    #[inline]
    fn run(&self, count: i64, frame: &mut Frame<'_>, out: &mut Out<'_>) -> Result<bool> {
        if out.is_decided() {
            return Ok(false);
        }
        if let Some(position) = self.position {
            frame.bind(position, count.into());
        }
        (self.put)(frame, out).map(|()| true)
    }
}

fn unpack(tuple: Packed<'_>, vars: &[Option<VarId>], frame: &mut Frame<'_>) -> Result<()> {
    tuple.with_fields(|mut fields| {
        for var in vars {
            let field = fields.take()?;
            var.inspect(|&var| frame.bind(var, field.sequence()));
        }
        Ok(())
    })
}

impl Preparer {
    pub fn put(&mut self, statement: &Statement) -> Put {
        let (put, is_deep) = self.nested(|this| this.put_here(statement));
        if !is_deep {
            return put;
        }
        let put = Deep::new(put);
        Arc::new(move |frame, out| put.run(|put| put(frame, out)))
    }

    pub fn body(&mut self, var: VarId, position: Option<VarId>, body: &Statement) -> Body {
        let (fields, body) = match &body.effect {
            Effect::Unpack(tuple, fields, body) if *tuple == var => (Some(fields.clone()), &**body),
            _ => (None, body),
        };
        Body {
            var,
            position,
            fields,
            put: self.put(body),
        }
    }

    fn put_here(&mut self, statement: &Statement) -> Put {
        let span = statement.span;
        match &statement.effect {
            Effect::All(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|part| self.put(part)));
                Arc::new(move |frame, out| {
                    for part in &parts {
                        if !out.is_decided() {
                            part(frame, out)?;
                        }
                    }
                    Ok(())
                })
            }
            Effect::Let(var, value, body) => binding(*var, self.value(value), self.put(body)),
            Effect::WithMarkup(var, placement, parts) => binding(
                *var,
                self.markup(*placement, &parts[0]),
                self.put(&parts[1]),
            ),
            Effect::Unpack(tuple, vars, body) => {
                let (tuple, vars, body) = (tuple.0 as usize, vars.clone(), self.put(body));
                putting(span, move |frame, out| {
                    Packed::with_boxed(frame.locals[tuple].clone(), |it| unpack(it, &vars, frame))?;
                    body(frame, out)
                })
            }
            Effect::If(condition, branches) => {
                let (condition, [then, otherwise]) = (
                    self.test(condition, span),
                    branches.each_ref().map(|it| self.put(it)),
                );
                putting(span, move |frame, out| match condition(frame)? {
                    true => then(frame, out),
                    false => otherwise(frame, out),
                })
            }
            Effect::For(each) => self.for_each(each, span),
            Effect::Start(tag) => self.start_tag(tag, span),
            Effect::Text(text) => {
                let text = text.clone();
                putting(span, move |_, out| {
                    out.writer().map_or(Ok(()), |out| out.text_plain(&text))
                })
            }
            Effect::TextNode(text) => {
                let text = self.operand(text);
                putting(span, move |frame, out| {
                    text.with_text(frame, |text| {
                        out.content().map_or(Ok(()), |out| out.text_node(text))
                    })
                })
            }
            Effect::Attribute(name, value) => {
                let (name, value) = (name.clone(), self.operand(value));
                putting(span, move |frame, out| {
                    value.with_text(frame, |value| {
                        out.content()
                            .map_or(Ok(()), |out| out.attribute_node(&name, value))
                    })
                })
            }
            Effect::Apply(function, arguments) => {
                let (function, arguments) = (*function, self.values(arguments));
                putting(span, move |frame, out| {
                    apply(function, &arguments, frame, Some(out)).map(drop)
                })
            }
            Effect::Boundary => Arc::new(|_, out| {
                out.content().map(Content::boundary);
                Ok(())
            }),
            Effect::End(Some(tag)) => {
                let tag = tag.clone();
                Arc::new(move |_, out| out.writer().map_or(Ok(()), |out| out.end_plain(&tag)))
            }
            Effect::End(None) => {
                Arc::new(|_, out| out.content().map_or(Ok(()), Content::end_element))
            }
            Effect::Record(keys, values) => {
                let (keys, values) = (keys.clone(), self.operands(values));
                putting(span, move |frame, out| {
                    let keys = Vec::from_iter(keys.iter().map(String::as_str));
                    with_fields(&values, frame, |values| {
                        out.writer().map_or(Ok(()), |out| out.record(&keys, values))
                    })
                })
            }
            Effect::Row(values) => {
                let values = self.operands(values);
                putting(span, move |frame, out| match out {
                    Out::Rows(out) => with_fields(&values, frame, |values| out.row(values)),
                    _ => unreachable!("a row is made only for a row port"),
                })
            }
            Effect::Tuple(fields) => {
                let fields = self.operands(fields);
                putting(span, move |frame, out| {
                    with_fields(&fields, frame, |fields| out.sink().tuple(fields))
                })
            }
            Effect::Give(value) if matches!(value.op, Op::String(_)) => {
                let text = self.operand(value);
                putting(span, move |frame, out| match (text.peek(frame), out) {
                    (Some(text), Out::Writer(out)) => out.string(text),
                    // What keeps a string shares it, if it can.
                    (_, out) => text.get(frame, frame.cells)?.field().feed(out.sink()),
                })
            }
            Effect::Give(value) => {
                let (is_rows, value) = (value.repr == Repr::Rows, self.operand(value));
                putting(span, move |frame, out| {
                    match (value.get(frame, frame.cells)?.field(), out) {
                        (Field::Items(rows), out) if is_rows => Rows::of(rows)?.feed(out.sink()),
                        (field, Out::Writer(out)) => field.feed(*out),
                        (field, out) => field.feed(out.sink()),
                    }
                })
            }
        }
    }

    fn for_each(&mut self, each: &Loop, span: Span) -> Put {
        let body = self.body(each.var, each.position, &each.body);
        match &each.source {
            Source::Items(rows) if rows.repr == Repr::Rows => {
                let rows = self.value(rows);
                putting(span, move |frame, out| {
                    let mut counts = 1..;
                    Rows::of(&rows(frame)?)?
                        .for_each(&mut |item| body.take_packed(item, next(&mut counts), frame, out))
                })
            }
            Source::Items(Value {
                op: Op::Step(parent, Axis::Child, test, None),
                span: step_span,
                ..
            }) => {
                let (parent, test, step_span) = (self.operand(parent), test.clone(), *step_span);
                Arc::new(move |frame, out| {
                    let parents = parent.sequence(frame)?;
                    if let [Item::Node(parent)] = parents.stored() {
                        let children = parent.children_passing(&test).map(Item::Node);
                        return body.take_all(children, frame, out);
                    }
                    let children = step(&parents, Axis::Child, &test);
                    let children = children.map_err(|error| frame.place(error, step_span))?;
                    body.take_all(children.into_iter(), frame, out)
                })
            }
            Source::Items(items) if items.repr != Repr::Packed => {
                let items = self.value(items);
                Arc::new(move |frame, out| match items(frame)? {
                    none if none.is_empty() => Ok(()),
                    items => body.take_all(items.into_iter(), frame, out),
                })
            }
            Source::Items(items) => {
                let items = self.value(items);
                Arc::new(move |frame, out| {
                    for (item, count) in items(frame)?.into_iter().zip(1..) {
                        budget::tick()?;
                        let goes_on = Packed::with_boxed(item.into(), |it| {
                            body.take_packed(it, count, frame, out)
                        });
                        if !goes_on? {
                            break;
                        }
                    }
                    frame.bind(body.var, Sequence::empty());
                    Ok(())
                })
            }
            Source::Matches { index, keys } => {
                let (index, keys) = (self.value(index), self.operand(keys));
                putting(span, move |frame, out| {
                    let (index, keys, mut counts) =
                        (index(frame)?, keys.get(frame, frame.cells)?, 1..);
                    let mut each =
                        |item: Packed<'_>| body.take_packed(item, next(&mut counts), frame, out);
                    HashIndex::of(&index)?.for_each_match(keys.field(), &mut each)
                })
            }
            Source::Tokens { text, pattern } => {
                let (text, pattern) = (
                    self.operand(text),
                    pattern.as_ref().map(|it| self.value(it)),
                );
                putting(span, move |frame, out| {
                    let text = text.text(frame, frame.cells)?;
                    let tokens: &mut dyn Iterator<Item = &str> = match &pattern {
                        Some(pattern) => &mut regex::tokens(&text, &pattern(frame)?)?,
                        None => &mut strings::tokens(&text)?,
                    };
                    for (token, count) in tokens.zip(1..) {
                        if !body.take(token.into(), count, frame, out)? {
                            break;
                        }
                    }
                    Ok(())
                })
            }
        }
    }

    fn start_tag(&mut self, tag: &StartTag, span: Span) -> Put {
        let attributes = tag
            .attributes
            .iter()
            .map(|(name, it)| (name.clone(), self.operand(it)));
        let attributes = Vec::from_iter(attributes);
        match &tag.name {
            TagName::Plain(text) => {
                let text = text.clone();
                putting(span, move |frame, out| {
                    out.writer().map_or(Ok(()), |out| out.start_plain(&text))?;
                    add_attributes(&attributes, frame, out)
                })
            }
            TagName::Named(name, namespaces) => {
                let (name, namespaces) = (self.operand(name), namespaces.clone());
                putting(span, move |frame, out| {
                    let namespaces =
                        Vec::from_iter(namespaces.iter().map(|(prefix, uri)| (&**prefix, &**uri)));
                    name.with(frame, |name| {
                        let name = support::element_name(name)?;
                        out.content()
                            .map_or(Ok(()), |out| out.start_element(name, &namespaces))
                    })?;
                    add_attributes(&attributes, frame, out)
                })
            }
        }
    }
}

fn next(counts: &mut std::ops::RangeFrom<i64>) -> i64 {
    counts.next().unwrap_or_default()
}

fn binding(var: VarId, value: super::frame::Compute, body: Put) -> Put {
    Arc::new(move |frame, out| {
        let value = value(frame)?;
        frame.with(var, value, |frame| body(frame, out))
    })
}

#[inline]
fn add_attributes(
    attributes: &[(QName, Operand)],
    frame: &mut Frame<'_>,
    out: &mut Out<'_>,
) -> Result<()> {
    for (name, value) in attributes {
        value.with_text(frame, |value| match &mut *out {
            Out::Writer(out) if name.namespace.is_empty() => {
                out.attribute_plain(&name.local, value)
            }
            out => out
                .content()
                .map_or(Ok(()), |out| out.attribute(name, value)),
        })?;
    }
    Ok(())
}
