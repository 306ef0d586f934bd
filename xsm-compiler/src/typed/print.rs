//! Lists the computations of a program, with the representation of each variable and result.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter, Write};

use super::{Destination, Effect, Op, Repr, Source, Statement, TagName, Typed, Value};
use crate::core::{VarId, fold_kind, with_stack};
use crate::machine::{Action, Change, Payload, Program, Target};

/// Indentation stops growing here, so that the text stays linear in the query's size.
const DEEPEST_INDENT: usize = 40;

/// The text of `explain --stage typed`.
pub fn listing<'a>(program: &'a Program, typed: &'a Typed) -> impl Display + 'a {
    fmt::from_fn(move |out| {
        let mut printer = Printer {
            out: String::new(),
            program,
            typed,
            depth: 0,
        };
        printer.declarations()?;
        let (mut seen, mut printed) = (HashSet::new(), Ok(()));
        program.for_each_action(|action| {
            let is_put = matches!(action, Action::Put { .. });
            if seen.insert((is_put.then(|| action.clone()), action.expression())) {
                printed = printed.and_then(|()| printer.action(action));
            }
        });
        printed.and_then(|()| writeln!(out, "{}", printer.out))?;
        for (number, (program, typed)) in program.nested.iter().zip(&typed.nested).enumerate() {
            let nested = listing(program, typed).to_string();
            write!(out, "\nnested program {number}\n\n{nested}")?;
        }
        Ok(())
    })
}

impl Display for Repr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(number) => write!(f, "{number:?}"),
            Self::Optional(number) => write!(f, "{number:?}?"),
            _ => write!(f, "{self:?}"),
        }
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fold(kind) => fold_kind(f, kind),
            _ => write!(f, "{self:?}"),
        }
    }
}

struct Printer<'a> {
    out: String,
    program: &'a Program,
    typed: &'a Typed,
    depth: usize,
}

impl Printer<'_> {
    fn declarations(&mut self) -> fmt::Result {
        for register in self.program.read_registers() {
            let described = self.program.register(register);
            let repr = match Repr::of_register(&described.kind) {
                _ if self.typed.queues.contains(&register) => "Queue".to_owned(),
                repr => repr.to_string(),
            };
            if !described.kind.is_position() {
                writeln!(self.out, "r{} as {repr}: {}", register.0, described.label)?;
            }
        }
        for (number, global) in self.typed.globals.iter().enumerate() {
            write!(self.out, "\nglobal#{number} := ")?;
            self.value(global)?;
        }
        for (number, function) in self.typed.functions.iter().enumerate() {
            let parameters = Vec::from_iter(function.parameters.iter().map(|it| self.name(*it)));
            write!(
                self.out,
                "\nfunction#{number}({}) := ",
                parameters.join(", ")
            )?;
            match &function.body {
                super::Body::Value(value) => self.value(value)?,
                super::Body::Writes(_, body) => self.collected("Written", body)?,
            }
        }
        Ok(())
    }

    fn action(&mut self, action: &Action) -> fmt::Result {
        if let Action::Put { to, what } = *action {
            let Some(statement) = self.typed.statements.get(&(to, what)) else {
                return Ok(());
            };
            let into = self.typed.destination(self.program, to);
            match to {
                Target::Output => write!(self.out, "\nto the output, a {into}:")?,
                Target::Register(register) => write!(self.out, "\nto r{}, a {into}:", register.0)?,
            }
            if let Payload::Each { store, var, .. } = what {
                let (name, item) = (self.name(var), self.typed.item_of(store));
                write!(self.out, " for {name} as {item} in r{}", store.0)?;
            }
            return self.nested(statement);
        }
        let Some(expr) = action.expression() else {
            return Ok(());
        };
        match action {
            Action::Update(register, Change::Assign(_)) => {
                write!(self.out, "\nr{} := ", register.0)?
            }
            _ => write!(self.out, "\ntest ")?,
        }
        self.value(&self.typed.values[&expr])
    }

    fn name(&self, var: VarId) -> String {
        match self.program.data.query.variables.get(var.0 as usize) {
            Some(name) => format!("${name}"),
            None => format!("${}", var.0),
        }
    }

    fn line(&mut self, text: impl Display) -> fmt::Result {
        let indent = 2 * self.depth.min(DEEPEST_INDENT);
        write!(self.out, "\n{:indent$}{text}", "")
    }

    fn nested(&mut self, statement: &Statement) -> fmt::Result {
        self.depth += 1;
        with_stack(|| self.statement(statement))?;
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> fmt::Result {
        match &statement.effect {
            Effect::All(parts) => parts
                .iter()
                .try_for_each(|it| with_stack(|| self.statement(it))),
            Effect::Let(var, value, body) => {
                self.line(format_args!(
                    "let {} as {} := ",
                    self.name(*var),
                    value.repr
                ))?;
                self.value(value)?;
                with_stack(|| self.statement(body))
            }
            Effect::WithMarkup(var, _, parts) => {
                self.line(format_args!("let {} as Markup :=", self.name(*var)))?;
                self.nested(&parts[0])?;
                with_stack(|| self.statement(&parts[1]))
            }
            Effect::Unpack(tuple, fields, body) => {
                let names = fields
                    .iter()
                    .map(|it| it.map_or("_".into(), |var| self.name(var)));
                let names = Vec::from_iter(names).join(", ");
                self.line(format_args!(
                    "let [{names}] as Packed := {}",
                    self.name(*tuple)
                ))?;
                with_stack(|| self.statement(body))
            }
            Effect::If(condition, branches) => {
                self.line("if ")?;
                self.value(condition)?;
                self.nested(&branches[0])?;
                if !branches[1].is_empty() {
                    self.line("else")?;
                }
                self.nested(&branches[1])
            }
            Effect::For(each) => {
                let position = each.position.map(|it| format!(" at {}", self.name(it)));
                let (name, item) = (self.name(each.var), each.source.item());
                self.line(format_args!(
                    "for {name} as {item}{} in ",
                    position.unwrap_or_default()
                ))?;
                match &each.source {
                    Source::Items(items) => self.value(items)?,
                    Source::Matches { index, keys } => self.call("matches", [index, keys])?,
                    Source::Tokens { text, pattern } => {
                        self.call("tokens", [text].into_iter().chain(pattern))?
                    }
                }
                self.nested(&each.body)
            }
            Effect::Start(tag) => {
                self.line("start ")?;
                match &tag.name {
                    TagName::Plain(text) => self.out.write_str(text)?,
                    TagName::Named(name, _) => self.value(name)?,
                }
                tag.attributes.iter().try_for_each(|(name, value)| {
                    write!(self.out, " {name}=")?;
                    self.value(value)
                })
            }
            Effect::Text(text) => self.line(format_args!("write {text:?}")),
            Effect::Boundary => Ok(()),
            Effect::TextNode(text) => self.give("a text node", std::slice::from_ref(text)),
            Effect::Attribute(name, value) => self.give(
                format_args!("the attribute {name}"),
                std::slice::from_ref(value),
            ),
            Effect::Apply(function, arguments) => self.give(
                format_args!("what function#{} writes for", function.0),
                arguments,
            ),
            Effect::End(tag) => self.line(format_args!(
                "end {}",
                tag.as_deref().unwrap_or("the element")
            )),
            Effect::Record(keys, values) => self.give(format_args!("a record of {keys:?}"), values),
            Effect::Row(values) => self.give("a row", values),
            Effect::Tuple(values) => self.give("a tuple", values),
            Effect::Give(value) => {
                self.line(format_args!("give {} ", value.repr))?;
                self.value(value)
            }
        }
    }

    fn give(&mut self, what: impl Display, fields: &[Value]) -> fmt::Result {
        self.line(format_args!("give {what}:"))?;
        self.depth += 1;
        for field in fields {
            self.line(format_args!("{} ", field.repr))?;
            self.value(field)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn call<'v>(
        &mut self,
        name: impl Display,
        operands: impl IntoIterator<Item = &'v Value>,
    ) -> fmt::Result {
        write!(self.out, "{name}(")?;
        for (index, operand) in operands.into_iter().enumerate() {
            self.out.write_str(if index > 0 { ", " } else { "" })?;
            with_stack(|| self.value(operand))?;
        }
        self.out.write_str(")")
    }

    fn collected(&mut self, into: impl Display, statement: &Statement) -> fmt::Result {
        write!(self.out, "{into} of {{")?;
        self.nested(statement)?;
        self.line("}")
    }

    fn value(&mut self, value: &Value) -> fmt::Result {
        match &value.op {
            Op::Empty => self.out.write_str("()"),
            Op::Literal(literal) if let Some(text) = literal.as_str() => {
                write!(self.out, "{text:?}")
            }
            Op::Literal(literal) => write!(self.out, "{literal}"),
            Op::Local(var) => self.out.write_str(&self.name(*var)),
            Op::Register(register) => write!(self.out, "r{}", register.0),
            Op::Global(global) => write!(self.out, "global#{}", global.0),
            Op::Let(var, parts) => self.call(
                format_args!("let {} as {}", self.name(*var), parts[0].repr),
                &**parts,
            ),
            Op::If(parts) => self.call("if", &**parts),
            Op::Step(input, axis, test, None) => {
                self.call(format_args!("{axis:?}::{test}"), [&**input])
            }
            Op::Step(input, axis, test, Some(end)) => {
                self.call(format_args!("{end:?} {axis:?}::{test}"), [&**input])
            }
            Op::Picked(input, it) => self.call(
                format_args!("Child::{} with {} among {:?}", it.test, it.key, it.sought),
                [&**input],
            ),
            Op::Boxed(input) => self.call("boxed", [&**input]),
            Op::String(input) => self.call("string", [&**input]),
            Op::Concat(parts) => self.call("concat", parts),
            Op::Join(texts, separator) => {
                self.call(format_args!("join<{separator:?}>"), [&**texts])
            }
            Op::Count(texts) => self.call("count", [&**texts]),
            Op::Exists(items) => self.call("exists", [&**items]),
            Op::End(items, end) => self.call(format_args!("{end:?}"), [&**items]),
            Op::Parse(text, _) => self.call(format_args!("parse<{}>", value.repr), [&**text]),
            Op::CastText(text, target, _) => self.call(format_args!("parse<{target}>"), [&**text]),
            Op::MapTexts(var, parts) => {
                self.call(format_args!("for {} as Untyped", self.name(*var)), &**parts)
            }
            Op::UnlessCaught(input) => self.call("unless-caught", [&**input]),
            Op::Tuple(fields) => self.call("tuple", fields),
            Op::Field(tuple, index) => self.call(format_args!("field<{index}>"), [&**tuple]),
            Op::Call(function, arguments) => self.call(function.name, arguments),
            Op::Apply(function, arguments) => {
                self.call(format_args!("function#{}", function.0), arguments)
            }
            Op::Check(check, expected, input) => {
                self.call(format_args!("{check:?}<{expected}>"), [&**input])
            }
            Op::Try(error, parts) => self.call(
                format_args!("try, catching {}", self.name(*error)),
                &**parts,
            ),
            Op::Fold(kind, input) => self.collected(Destination::Fold(kind.clone()), input),
            Op::Document(input) => self.collected("Document", input),
            Op::Tree(input) => self.collected("Tree", input),
            Op::Markup(_, input) => self.collected("Markup", input),
        }
    }
}
