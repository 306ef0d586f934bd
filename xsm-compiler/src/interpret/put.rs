//! Expressions as closures that write their results.

use std::sync::Arc;

use xsm_runtime::Result;
use xsm_runtime::ports::{Content, Field, TreeBuilder, escaped_text};
use xsm_runtime::support;
use xsm_runtime::value::{Atomic, Map, QName, Sequence, Sink};

use super::frame::{Frame, Out, Put};
use super::value::{Deep, Operand, Preparer, all};
use crate::Span;
use crate::core::{Element, ElementName, Expr, ExprKind, rows};
use crate::machine::RegisterId;

/// An operand that is borrowed as text when it comes straight from the input.
enum Text {
    Input(RegisterId, Span),
    Other(Operand),
}

impl Text {
    #[inline(always)]
    fn with(&self, frame: &mut Frame<'_>, work: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        match self {
            Self::Input(register, span) => work(input_text(frame, *register, *span)?),
            Self::Other(operand) => operand.with(frame, |value| work(value.as_str()?)),
        }
    }

    /// The borrowed text, or else the value.
    #[inline]
    fn get<'a>(&self, frame: &mut Frame<'a>) -> Result<(Option<&'a str>, Sequence)> {
        Ok(match self {
            Self::Input(register, span) => (
                Some(input_text(frame, *register, *span)?),
                Sequence::empty(),
            ),
            Self::Other(Operand::Computed(compute)) => (None, compute(frame)?),
            Self::Other(operand) => (None, operand.with(frame, |it| Ok(it.clone()))?),
        })
    }
}

#[inline]
fn input_text<'a>(frame: &Frame<'a>, register: RegisterId, span: Span) -> Result<&'a str> {
    let text = frame.cells[register.0].strings().one();
    text.map_err(|error| frame.place(error, span))
}

/// The start tag of a constructor.
struct StartTag {
    name: Operand,
    namespaces: Vec<(String, String)>,
    attributes: Vec<(QName, Text)>,
    /// As a writer takes it, and how many of the attributes that includes.
    plain: Option<(String, usize)>,
}

impl StartTag {
    #[inline]
    fn write(&self, frame: &mut Frame<'_>, out: &mut Out<'_>) -> Result<()> {
        let (Some((tag, included)), Out::Writer(out)) = (&self.plain, &mut *out) else {
            return out.content().map_or(Ok(()), |out| self.build(frame, out));
        };
        out.start_plain(tag)?;
        for (name, value) in &self.attributes[*included..] {
            value.with(frame, |value| match name.namespace.is_empty() {
                true => out.attribute_plain(&name.local, value),
                false => out.attribute(name, value),
            })?;
        }
        Ok(())
    }

    fn build(&self, frame: &mut Frame<'_>, out: &mut dyn Content) -> Result<()> {
        let namespaces = self.namespaces.iter();
        let namespaces = Vec::from_iter(namespaces.map(|(prefix, uri)| (&**prefix, &**uri)));
        self.name.with(frame, |name| {
            out.start_element(support::element_name(name)?, &namespaces)
        })?;
        for (name, value) in &self.attributes {
            value.with(frame, |value| out.attribute(name, value))?;
        }
        Ok(())
    }
}

/// Ends what [`StartTag::write`] started.
#[inline]
fn end(plain_tag: Option<&str>, out: &mut Out<'_>) -> Result<()> {
    match (plain_tag, out) {
        (Some(tag), Out::Writer(out)) => out.end_plain(tag),
        (_, out) => out.content().map_or(Ok(()), Content::end_element),
    }
}

/// A whole constructor.
struct Constructor {
    start: StartTag,
    /// Each part, and also its markup if it is a literal.
    content: Vec<(Put, Option<String>)>,
    end: Option<String>,
}

impl Constructor {
    fn write(&self, frame: &mut Frame<'_>, out: &mut Out<'_>) -> Result<()> {
        if let Out::Items(out) = out {
            let mut builder = TreeBuilder::new();
            self.write(frame, &mut Out::Tree(&mut builder))?;
            return out.items(&builder.finish()?);
        }
        self.start.write(frame, out)?;
        for (part, literal) in &self.content {
            match (literal, &mut *out) {
                (Some(text), Out::Writer(out)) => out.text_plain(text)?,
                _ => {
                    part(frame, out)?;
                    out.content().map(Content::boundary);
                }
            }
        }
        end(self.end.as_deref(), out)
    }
}

/// A closure whose errors have this place, unless they have one already.
fn putting(
    span: Span,
    work: impl Fn(&mut Frame<'_>, &mut Out<'_>) -> Result<()> + Send + Sync + 'static,
) -> Put {
    Arc::new(move |frame, out| work(frame, out).map_err(|error| frame.place(error, span)))
}

impl Preparer<'_> {
    pub fn put(&mut self, expr: &Expr) -> Put {
        let (put, is_deep) = self.nested(|this| this.put_here(expr));
        if !is_deep {
            return put;
        }
        let put = Deep::new(put);
        Arc::new(move |frame, out| put.run(|put| put(frame, out)))
    }

    fn put_here(&mut self, expr: &Expr) -> Put {
        let span = expr.span;
        if let Some(register) = self.string(expr) {
            return putting(span, move |frame, out| {
                let text = frame.cells[register.0].strings().one()?;
                match out {
                    Out::Writer(out) => out.string(text),
                    out => out.sink().string(text),
                }
            });
        }
        if let Some(register) = self.strings(expr) {
            return putting(span, move |frame, out| {
                let mut texts = frame.cells[register.0].strings().iter();
                texts.try_for_each(|text| out.sink().untyped(text))
            });
        }
        match &expr.kind {
            ExprKind::Sequence(parts) => {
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
            ExprKind::Let { var, value, body } => {
                let (var, value, body) = (*var, self.value(value), self.put(body));
                Arc::new(move |frame, out| {
                    let value = value(frame)?;
                    frame.bind(var, value);
                    body(frame, out)
                })
            }
            ExprKind::For {
                var,
                position,
                source,
                body,
            } => {
                let (var, position) = (*var, *position);
                let (source, body) = (self.value(source), self.put(body));
                Arc::new(move |frame, out| {
                    for (item, count) in source(frame)?.into_iter().zip(1_i64..) {
                        if out.is_decided() {
                            break;
                        }
                        frame.bind(var, item.into());
                        if let Some(position) = position {
                            frame.bind(position, count.into());
                        }
                        body(frame, out)?;
                    }
                    Ok(())
                })
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.value(condition);
                let (then, otherwise) = (self.put(then), self.put(otherwise));
                putting(span, move |frame, out| {
                    match condition(frame)?.as_bool()? {
                        true => then(frame, out),
                        false => otherwise(frame, out),
                    }
                })
            }
            ExprKind::Element(element) => {
                let constructor = self.constructor(element);
                putting(span, move |frame, out| constructor.write(frame, out))
            }
            ExprKind::Tuple(fields) => {
                let fields = self.values(fields);
                putting(span, move |frame, out| {
                    out.sink().tuple(&all(&fields, frame)?)
                })
            }
            ExprKind::Call { arguments, .. } if let Some(keys) = rows::keys(expr) => {
                self.record(keys, arguments, span)
            }
            _ => {
                let value = self.operand(expr);
                putting(span, move |frame, out| {
                    value.with(frame, |items| out.sink().items(items))
                })
            }
        }
    }

    fn text(&mut self, expr: &Expr) -> Text {
        match self.string(expr) {
            Some(register) => Text::Input(register, expr.span),
            None => Text::Other(self.operand(expr)),
        }
    }

    /// A map constructor with these distinct keys.
    fn record(&mut self, keys: Vec<String>, entries: &[Expr], span: Span) -> Put {
        let values = Vec::from_iter(entries.iter().skip(1).step_by(2).map(|it| self.text(it)));
        putting(span, move |frame, out| {
            let mut found = Vec::with_capacity(values.len());
            for value in &values {
                found.push(value.get(frame)?);
            }
            let keys = keys.iter().map(String::as_str);
            let fields = found
                .iter()
                .map(|(text, items)| text.map_or(Field::Items(items), Field::Text));
            if let Out::Writer(out) = out {
                return out.record(&Vec::from_iter(keys), &Vec::from_iter(fields));
            }
            let values = found.into_iter();
            let values = values.map(|(text, items)| text.map_or(items, Sequence::from));
            let map: Map = keys.map(Atomic::string).zip(values).collect();
            out.sink().item(&map.into())
        })
    }

    fn constructor(&mut self, element: &Element) -> Constructor {
        let content = element.content.iter();
        let content = content.map(|part| (self.put(part), part.as_str().map(escaped_text)));
        Constructor {
            content: content.collect(),
            start: self.tag(element),
            end: element.plain_tags().map(|tags| tags.end),
        }
    }

    fn tag(&mut self, element: &Element) -> StartTag {
        let attributes = element.attributes.iter();
        StartTag {
            name: match &element.name {
                ElementName::Fixed(name) => Operand::Constant(Atomic::from(name.clone()).into()),
                ElementName::Computed(name) => self.operand(name),
            },
            namespaces: element.namespaces.clone(),
            attributes: Vec::from_iter(attributes.map(|(name, it)| (name.clone(), self.text(it)))),
            plain: element
                .plain_tags()
                .map(|tags| (tags.start, element.attributes.len() - tags.attributes.len())),
        }
    }

    /// Writes the name and direct attributes of an element constructor.
    pub fn start_tag(&mut self, element: &Element, span: Span) -> Put {
        let tag = self.tag(element);
        putting(span, move |frame, out| tag.write(frame, out))
    }
}

pub fn end_tag(element: &Element) -> Put {
    let tag = element.plain_tags().map(|tags| tags.end);
    Arc::new(move |_, out| end(tag.as_deref(), out))
}
