//! Finds the steps of a query that no valid document can match.

use std::collections::{BTreeSet, HashMap};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest};

use super::model::Name;
use super::{Schema, Selection};
use crate::core::{Check, Expr, ExprKind, Query, VarId, suggestion, with_stack};
use crate::library::Builtin;
use crate::{QueryError, Span};

/// What is known of the value of an expression.
#[derive(Clone, Default)]
struct Value {
    nodes: Selection,
    /// Of the tuples in it.
    fields: Vec<Value>,
}

impl Value {
    fn of(nodes: Selection) -> Self {
        Self {
            nodes,
            fields: Vec::new(),
        }
    }

    fn unknown() -> Self {
        Self::of(Selection::unknown())
    }

    fn union(mut self, other: Self) -> Self {
        let count = self.fields.len().max(other.fields.len());
        self.fields.resize_with(count, Self::default);
        for (field, added) in self.fields.iter_mut().zip(other.fields) {
            *field = std::mem::take(field).union(added);
        }
        self.nodes = self.nodes.union(&other.nodes);
        self
    }

    fn field(mut self, index: usize) -> Self {
        if self.nodes.is_unknown || index >= self.fields.len() {
            return Self::unknown();
        }
        self.fields.swap_remove(index)
    }

    fn fold(self, kind: &FoldKind) -> Self {
        match kind {
            FoldKind::Items | FoldKind::First | FoldKind::Last => self,
            FoldKind::Sort(keys) => self.field(keys.len()),
            FoldKind::Group { keys, members } => {
                let mut fields = self.fields.into_iter();
                let mut folded = Vec::from_iter(fields.by_ref().take(*keys));
                folded.extend(fields.zip(members).map(|(field, kind)| field.fold(kind)));
                Self {
                    nodes: self.nodes,
                    fields: folded,
                }
            }
            _ => Self::unknown(),
        }
    }
}

struct Checker<'a> {
    schema: &'a Schema,
    variables: HashMap<VarId, Value>,
}

impl Schema {
    /// Refuses the first step from the input that names a node which cannot be there.
    pub(crate) fn check(&self, query: &Query) -> Result<(), QueryError> {
        let mut checker = Checker {
            schema: self,
            variables: HashMap::from([(query.document, Value::of(self.document()))]),
        };
        checker.value(&query.body).map(drop)
    }

    fn dead_step(&self, from: &Selection, axis: Axis, test: &NodeTest, span: Span) -> QueryError {
        let local = test.local.as_deref().unwrap_or("*");
        let is_attribute = axis == Axis::Attribute;
        let mark = if is_attribute { "@" } else { "" };
        let relation = match axis {
            Axis::SelfAxis => "among",
            Axis::Parent => "around",
            Axis::FollowingSibling | Axis::PrecedingSibling => "beside",
            Axis::Descendant | Axis::DescendantOrSelf => "anywhere in",
            Axis::Child if from.elements.is_empty() && from.has_document => "at the root of",
            _ => "in",
        };
        let mut message = format!("no `{mark}{local}` {relation} {}", self.describe(from));
        let on_axis = |axis| self.step(from, axis, &[NodeTest::default()]);
        let (reached, attributes) = (on_axis(axis), self.attributes(from).unwrap_or_default());
        let candidates = if is_attribute {
            attributes.clone()
        } else {
            self.names(&reached).collect()
        };
        let is_namesake = |name: &Name| name.local == local;
        if let Some(namesake) = candidates.iter().find(|name| is_namesake(name)) {
            return QueryError::new("XPST0005", span, message)
                .with_help(namespace_advice(namesake, is_attribute));
        }
        let has_below = |axis| self.names(&on_axis(axis)).any(is_namesake);
        let advice = match axis {
            Axis::Attribute if has_below(Axis::Child) => Some(format!("did you mean `{local}`?")),
            Axis::Child if attributes.iter().any(|name| is_namesake(name)) => {
                Some(format!("did you mean `@{local}`?"))
            }
            Axis::Child if has_below(Axis::Descendant) => {
                Some(format!("it lies deeper, where `//{local}` finds it"))
            }
            _ => {
                let known = candidates
                    .iter()
                    .map(|name| format!("{mark}{}", name.local));
                suggestion(&format!("{mark}{local}"), known)
            }
        };
        message.extend(advice.map(|advice| format!("; {advice}")));
        let error = QueryError::new("XPST0005", span, message);
        match list(candidates.into_iter(), mark) {
            Some(names) => error.with_help(format!("the schema allows {names}")),
            None => error.with_help("the schema allows none there"),
        }
    }

    fn describe(&self, selection: &Selection) -> String {
        match list(self.names(selection), "") {
            _ if selection.has_document => "the document".to_owned(),
            Some(names) => names,
            None => "an attribute or text".to_owned(),
        }
    }
}

fn namespace_advice(name: &Name, is_attribute: bool) -> String {
    match name.namespace.as_deref().unwrap_or_default() {
        "" => "the schema has that name in no namespace".to_owned(),
        namespace if is_attribute => {
            format!("the schema has that name in the namespace {namespace}")
        }
        namespace => format!(
            "the schema has that name in a namespace; add `declare default element namespace \"{namespace}\";` or use --any-namespace"
        ),
    }
}

/// "`a`, `b` or `c`", cut short if there are many.
fn list<'a>(names: impl Iterator<Item = &'a Name>, mark: &str) -> Option<String> {
    const MOST_LISTED: usize = 8;
    let names = BTreeSet::from_iter(names.map(|name| &*name.local));
    let shown = names.iter().take(MOST_LISTED);
    let mut shown = Vec::from_iter(shown.map(|name| format!("`{mark}{name}`")));
    if names.len() > MOST_LISTED {
        shown.push(format!("{} more", names.len() - MOST_LISTED));
    }
    let last = shown.pop()?;
    Some(if shown.is_empty() {
        last
    } else {
        format!("{} or {last}", shown.join(", "))
    })
}

impl Checker<'_> {
    fn value(&mut self, expr: &Expr) -> Result<Value, QueryError> {
        with_stack(|| self.evaluate(expr))
    }

    fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Value>, QueryError> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<Value, QueryError> {
        let union = |values: Vec<Value>| values.into_iter().fold(Value::default(), Value::union);
        Ok(match &expr.kind {
            ExprKind::Var(var) => self
                .variables
                .get(var)
                .cloned()
                .unwrap_or_else(Value::unknown),
            ExprKind::Let {
                var,
                value: bound,
                body,
            }
            | ExprKind::For {
                var,
                source: bound,
                body,
                ..
            } => {
                let bound = self.value(bound)?;
                self.variables.insert(*var, bound);
                self.value(body)?
            }
            ExprKind::Sequence(items) => union(self.values(items)?),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.value(condition)?;
                self.value(then)?.union(self.value(otherwise)?)
            }
            ExprKind::Step { input, axis, test } => {
                let from = self.value(input)?.nodes;
                let reached = self.schema.step(&from, *axis, std::slice::from_ref(test));
                let is_named = matches!(test.kind, Some(NodeKind::Element | NodeKind::Attribute))
                    && test.local.is_some();
                if is_named && reached.is_impossible() && !from.is_impossible() {
                    return Err(self.schema.dead_step(&from, *axis, test, expr.span));
                }
                Value::of(reached)
            }
            ExprKind::Fold { kind, input } => self.value(input)?.fold(kind),
            ExprKind::Tuple(fields) => Value {
                nodes: Selection::default(),
                fields: self.values(fields)?,
            },
            ExprKind::Field { tuple, index } => self.value(tuple)?.field(*index),
            ExprKind::Check {
                check: Check::Require(_) | Check::Convert,
                input,
                ..
            } => self.value(input)?,
            ExprKind::Call {
                function: Builtin::Union,
                arguments,
            } => union(self.values(arguments)?),
            ExprKind::Call {
                function,
                arguments,
            } if function.facts.filters => self.values(arguments)?.swap_remove(0),
            _ => {
                self.values(expr.children())?;
                Value::unknown()
            }
        })
    }
}
