//! Prints the core language, much as XQuery. `{:#}` puts each clause on its own line.
//!
//! A variable is `$name.number`. Two expressions print alike only if they mean the same.

use std::fmt::{self, Display, Formatter, Write};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, AtomicType, NodeKind, NodeTest, QName};

use super::{Check, Element, ElementName, Expr, ExprKind, Query, VarId, with_stack};
use crate::library::Builtin;

/// Indentation stops growing here, so that the text stays linear in the query's size.
const DEEPEST_INDENT: usize = 40;

struct Printer<'a> {
    /// A formatter could not follow a deep recursion to another thread.
    out: &'a mut String,
    breaks_lines: bool,
    query: Option<&'a Query>,
    depth: usize,
    /// Whether variables go without their numbers.
    is_brief: bool,
}

impl Printer<'_> {
    fn variable(&mut self, var: VarId) -> fmt::Result {
        match self.query {
            Some(query) if self.is_brief => write!(self.out, "${}", query.name_of(var)),
            Some(query) => write!(self.out, "${}.{}", query.name_of(var), var.0),
            None => write!(self.out, "${}", var.0),
        }
    }

    fn line(&mut self, text: &str) -> fmt::Result {
        if self.breaks_lines {
            let indent = 2 * self.depth.min(DEEPEST_INDENT);
            write!(self.out, "\n{:indent$}{text}", "")
        } else {
            write!(self.out, " {text}")
        }
    }

    fn nested(&mut self, expr: &Expr) -> fmt::Result {
        let needs_brackets = matches!(
            expr.kind,
            ExprKind::For { .. } | ExprKind::Let { .. } | ExprKind::If { .. }
        );
        self.depth += 1;
        if needs_brackets {
            self.list("(", std::slice::from_ref(expr), ")")?;
        } else {
            self.expr(expr)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn list(&mut self, open: &str, parts: &[Expr], close: &str) -> fmt::Result {
        self.out.write_str(open)?;
        self.depth += 1;
        for (index, part) in parts.iter().enumerate() {
            self.out.write_str(if index == 0 { "" } else { ", " })?;
            self.expr(part)?;
        }
        self.depth -= 1;
        self.out.write_str(close)
    }

    fn expr(&mut self, expr: &Expr) -> fmt::Result {
        with_stack(|| match &expr.kind {
            ExprKind::Literal(value) => literal(self.out, value),
            ExprKind::Var(var) => self.variable(*var),
            ExprKind::Global(global) => write!(self.out, "global#{}", global.0),
            ExprKind::Sequence(parts) => self.list("(", parts, ")"),
            ExprKind::Let { var, value, body } => {
                self.out.write_str("let ")?;
                self.variable(*var)?;
                self.out.write_str(" := ")?;
                self.clause(value, body)
            }
            ExprKind::For {
                var,
                position,
                source,
                body,
            } => {
                self.out.write_str("for ")?;
                self.variable(*var)?;
                if let Some(position) = position {
                    self.out.write_str(" at ")?;
                    self.variable(*position)?;
                }
                self.out.write_str(" in ")?;
                self.clause(source, body)
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } if otherwise.is_empty() => {
                self.out.write_str("where ")?;
                self.clause(condition, then)
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.list("if (", std::slice::from_ref(condition), ")")?;
                self.line("then ")?;
                self.nested(then)?;
                self.line("else ")?;
                self.expr(otherwise)
            }
            ExprKind::Step { input, axis, test } => {
                self.nested(input)?;
                write!(self.out, "/{axis}::")?;
                node_test(self.out, test)
            }
            ExprKind::Fold { kind, input } => {
                fold_kind(self.out, kind)?;
                self.list("(", std::slice::from_ref(input), ")")
            }
            ExprKind::Tuple(fields) => self.list("[", fields, "]"),
            ExprKind::Field { tuple, index } => {
                self.nested(tuple)?;
                write!(self.out, "?{index}")
            }
            ExprKind::Call {
                function,
                arguments,
            } => match cast_target(*function, arguments) {
                Some(target) => {
                    let open = format!("{}<{target}>(", function.name);
                    self.list(&open, &arguments[..1], ")")
                }
                None => self.list(&format!("{}(", function.name), arguments, ")"),
            },
            ExprKind::Apply {
                function,
                arguments,
            } => self.list(&format!("function#{}(", function.0), arguments, ")"),
            ExprKind::Check {
                check,
                expected,
                input,
            } => {
                let name = match check {
                    Check::Instance => "instance",
                    Check::Require(code) => code,
                    Check::Convert => "convert",
                    Check::Declare => "declare",
                };
                self.list(
                    &format!("{name}<{expected}>("),
                    std::slice::from_ref(input),
                    ")",
                )
            }
            ExprKind::Element(element) => self.element(element),
            ExprKind::Serialized { input, .. } => {
                self.list("serialized(", std::slice::from_ref(input), ")")
            }
            ExprKind::Try {
                body,
                error,
                handler,
            } => {
                self.list("try {", std::slice::from_ref(body), "}")?;
                self.line("catch ")?;
                self.variable(*error)?;
                self.list(" {", std::slice::from_ref(handler), "}")
            }
        })
    }

    fn clause(&mut self, operand: &Expr, body: &Expr) -> fmt::Result {
        self.nested(operand)?;
        let is_clause = match &body.kind {
            ExprKind::For { .. } | ExprKind::Let { .. } => true,
            ExprKind::If { otherwise, .. } => otherwise.is_empty(),
            _ => false,
        };
        self.line(if is_clause { "" } else { "return " })?;
        self.expr(body)
    }

    fn element(&mut self, element: &Element) -> fmt::Result {
        match &element.name {
            ElementName::Fixed(name) => write!(self.out, "<{}", expanded(name))?,
            ElementName::Computed(name) => self.list("<{", std::slice::from_ref(name), "}")?,
        }
        for (prefix, uri) in &element.namespaces {
            write!(self.out, " xmlns:{prefix}={uri:?}")?;
        }
        for (name, value) in &element.attributes {
            self.list(
                &format!(" {}={{", expanded(name)),
                std::slice::from_ref(value),
                "}",
            )?;
        }
        self.out.write_str(">")?;
        for part in &element.content {
            self.list("{", std::slice::from_ref(part), "}")?;
        }
        self.out.write_str("</>")
    }
}

/// The type that a cast is given as a number, and whether it allows no value.
fn cast_target(function: Builtin, arguments: &[Expr]) -> Option<String> {
    use Builtin::{Cast, CastList, Castable, CastableList};
    let (Cast | Castable | CastList | CastableList, [_, code, allows_empty]) =
        (function, arguments)
    else {
        return None;
    };
    let target = AtomicType::from_code(code.as_integer()?)?;
    let mark = if allows_empty.as_boolean()? { "?" } else { "" };
    Some(format!("{target}{mark}"))
}

fn expanded(name: &QName) -> String {
    match name.namespace.as_str() {
        "" => name.to_string(),
        namespace => format!("Q{{{namespace}}}{name}"),
    }
}

fn literal(out: &mut String, value: &Atomic) -> fmt::Result {
    match value {
        Atomic::String(text, _) => write!(out, "{:?}", text.as_str()),
        Atomic::Integer(integer, _) => write!(out, "{integer}"),
        Atomic::Boolean(truth) => write!(out, "{truth}"),
        Atomic::Double(double) => write!(out, "{double:e}"),
        Atomic::QName(name) => write!(out, "#{}", expanded(name)),
        _ => write!(out, "{}({:?})", value.atomic_type(), value.text().as_str()),
    }
}

fn node_test(out: &mut String, test: &NodeTest) -> fmt::Result {
    match (test.kind, test.namespace.as_deref(), &test.local) {
        (Some(NodeKind::Element), Some(""), Some(local)) => out.write_str(local),
        _ => write!(out, "{test}"),
    }
}

pub(crate) fn fold_kind(out: &mut dyn Write, kind: &FoldKind) -> fmt::Result {
    match kind {
        FoldKind::Join(separator) => write!(out, "Join<{separator:?}>"),
        FoldKind::Merge(_) => out.write_str("Merge"),
        FoldKind::Top(keys, wanted) | FoldKind::Shortlist(keys, wanted) => {
            let name = if matches!(kind, FoldKind::Top(..)) {
                "Top"
            } else {
                "Shortlist"
            };
            match wanted {
                Some(wanted) => write!(out, "{name}<{wanted}>")?,
                None => out.write_str(name)?,
            }
            fold_kind(out, &FoldKind::Sort(keys.clone()))
        }
        FoldKind::Sort(keys) => {
            let keys = keys.iter().map(|key| {
                let direction = if key.descending {
                    "descending"
                } else {
                    "ascending"
                };
                format!(
                    "{direction}{}",
                    if key.empty_greatest {
                        " empty greatest"
                    } else {
                        ""
                    }
                )
            });
            write!(out, "Sort<{}>", keys.collect::<Vec<_>>().join(", "))
        }
        FoldKind::Group { keys, members } => {
            write!(out, "Group<{keys}")?;
            for member in members {
                out.write_str(", ")?;
                fold_kind(out, member)?;
            }
            out.write_str(">")
        }
        _ => write!(out, "{kind:?}"),
    }
}

/// Writes what `print` prints, with the names of a query's variables if one is given.
fn printed(
    out: &mut Formatter<'_>,
    query: Option<&Query>,
    print: impl FnOnce(&mut Printer<'_>) -> fmt::Result,
) -> fmt::Result {
    let mut text = String::new();
    print(&mut Printer {
        out: &mut text,
        breaks_lines: out.alternate(),
        query,
        depth: 0,
        is_brief: false,
    })?;
    out.write_str(&text)
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        printed(out, None, |printer| printer.expr(self))
    }
}

impl Display for Query {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        printed(out, Some(self), |printer| self.print(printer))
    }
}

impl Query {
    /// Prints an expression with the names of this query's variables.
    pub fn show<'a>(&'a self, expr: &'a Expr) -> impl Display + 'a {
        fmt::from_fn(move |out| {
            printed(out, Some(self), |printer| {
                printer.is_brief = true;
                printer.expr(expr)
            })
        })
    }

    fn print(&self, printer: &mut Printer<'_>) -> fmt::Result {
        for (index, global) in self.globals.iter().enumerate() {
            write!(printer.out, "global#{index} {} := ", global.name)?;
            printer.nested(&global.value)?;
            printer.out.write_str(";")?;
            printer.line("")?;
        }
        for (index, function) in self.functions.iter().enumerate() {
            write!(printer.out, "function#{index} {}", function.name)?;
            let span = function.body.span;
            let parameters: Vec<_> = function
                .parameters
                .iter()
                .map(|var| Expr::var(*var, span))
                .collect();
            printer.list("(", &parameters, ") := ")?;
            printer.nested(&function.body)?;
            printer.out.write_str(";")?;
            printer.line("")?;
        }
        printer.expr(&self.body)
    }
}
