//! Rules that write something, then the results for an element's children, and then something more.

use xsm_runtime::ports::Namespaces;
use xsm_runtime::value::{AtomicType, Axis, ItemType, NodeKind, NodeTest};

use super::{Descent, Dispatcher, Lets, Part, Place, within_lets};
use crate::core::{Element, ElementName, Expr, ExprKind, FunctionId, VarId, with_stack};
use crate::library::Builtin;
use crate::network::plan::rewrite::Flow;

/// A descent as far as it has been read.
#[derive(Default)]
struct Draft {
    parts: Vec<Part>,
    /// The number of parts before the call of a mode, its function, and its arguments.
    call: Option<(usize, FunctionId, Option<Expr>)>,
    within_copy: Option<Namespaces>,
}

impl<'f> Dispatcher<'_, 'f> {
    pub(super) fn descent(
        &mut self,
        place: Place<'f>,
        expr: &'f Expr,
        lets: &Lets<'f>,
    ) -> Option<Descent> {
        let mut draft = Draft::default();
        calls_on(expr, place.child)
            .then(|| self.add(place, expr, lets.clone(), None, &mut draft))??;
        let (before, function, arguments) = draft.call?;
        let mode = self
            .called
            .iter()
            .position(|it| *it == function)
            .unwrap_or_else(|| {
                self.called.push(function);
                self.called.len() - 1
            });
        let after = draft.parts.split_off(before);
        Some(Descent {
            before: draft.parts,
            mode,
            arguments,
            within_copy: draft.within_copy,
            after,
        })
    }

    /// `copy` is set if the results of `expr` are directly within a copy of the tag.
    fn add(
        &mut self,
        place: Place<'f>,
        expr: &'f Expr,
        mut lets: Lets<'f>,
        copy: Option<Namespaces>,
        draft: &mut Draft,
    ) -> Option<()> {
        if !calls_on(expr, place.child) {
            draft
                .parts
                .push(Part::Value(self.of_tag(place, expr, &lets)?));
            return Some(());
        }
        let expr = within_lets(expr, &mut lets);
        match &expr.kind {
            ExprKind::Sequence(parts) => self.add_all(place, parts, &lets, copy, draft),
            ExprKind::Element(element) if self.flow != Flow::Items => {
                self.add_element(place, (expr, element), &lets, draft)
            }
            ExprKind::Apply {
                function,
                arguments,
            } if draft.call.is_none() && arguments[0].is_var(place.child) => {
                self.planner.shape(&self.functions[function.0 as usize])?;
                let arguments = &arguments[1..];
                let is_kept = |(index, argument): (usize, &Expr)| {
                    place
                        .parameters
                        .get(index)
                        .is_some_and(|it| argument.is_var(*it))
                };
                let mut tuple = None;
                if !arguments.iter().enumerate().all(is_kept) {
                    let fields = arguments.iter().map(|it| self.of_tag(place, it, &lets));
                    tuple = Some(Expr::tuple(fields.collect::<Option<Vec<_>>>()?, expr.span));
                }
                (draft.call, draft.within_copy) =
                    (Some((draft.parts.len(), *function, tuple)), copy);
                Some(())
            }
            _ => None,
        }
    }

    fn add_all(
        &mut self,
        place: Place<'f>,
        parts: &'f [Expr],
        lets: &Lets<'f>,
        copy: Option<Namespaces>,
        draft: &mut Draft,
    ) -> Option<()> {
        parts
            .iter()
            .try_for_each(|part| with_stack(|| self.add(place, part, lets.clone(), copy, draft)))
    }

    fn add_element(
        &mut self,
        place: Place<'f>,
        (expr, element): (&'f Expr, &'f Element),
        lets: &Lets<'f>,
        draft: &mut Draft,
    ) -> Option<()> {
        if let Some((namespaces, content)) = self.as_copy(element, place.child) {
            draft.parts.push(Part::Tag(namespaces));
            self.add_all(place, content, lets, Some(namespaces), draft)?;
        } else {
            let mut start = without_content(expr);
            for operand in start.children_mut() {
                *operand = self.of_tag(place, operand, lets)?;
            }
            draft.parts.push(Part::Start(start));
            for (index, part) in element.content.iter().enumerate() {
                draft.parts.extend((index > 0).then_some(Part::Boundary));
                with_stack(|| self.add(place, part, lets.clone(), None, draft))?;
            }
        }
        draft.parts.push(Part::End(end_tag(expr)));
        Some(())
    }

    /// The namespaces and the new content, if `expr` is written as a copy of the tag of `node` around that.
    pub(super) fn refill(&mut self, expr: &'f Expr, node: VarId) -> Option<(Namespaces, &'f Expr)> {
        if let ExprKind::Element(element) = &expr.kind
            && self.flow != Flow::Items
            && let Some((namespaces, [content])) = self.as_copy(element, node)
        {
            self.end_tag = Some(end_tag(expr));
            return Some((namespaces, content));
        }
        None
    }

    /// The namespaces and the rest of the content, if this is `element { node-name($e) } { $e/@*, ... }`.
    fn as_copy(&self, element: &'f Element, node: VarId) -> Option<(Namespaces, &'f [Expr])> {
        let (ElementName::Computed(name), [], [], [content]) = (
            &element.name,
            &*element.namespaces,
            &*element.attributes,
            &*element.content,
        ) else {
            return None;
        };
        let ExprKind::Sequence(parts) = &content.kind else {
            return None;
        };
        let is_of_node = |expr: &Expr, function| {
            expr.arguments_of(function)
                .is_some_and(|it| it[0].is_var(node))
        };
        let (namespaces, parts) = match parts.split_first()? {
            (first, rest) if is_of_node(first, Builtin::NamespaceNodes) => (Namespaces::All, rest),
            _ => (Namespaces::Used, &**parts),
        };
        let (attributes, rest) = parts.split_first()?;
        let (owner, test) = attributes.as_step(Axis::Attribute)?;
        let is_copy = is_of_node(unconverted(name), Builtin::NodeName)
            && owner.is_var(node)
            && *test == NodeTest::new(Some(NodeKind::Attribute), None, None)
            && rest
                .iter()
                .all(|it| it.gives_only_children(self.functions, &[node]));
        is_copy.then_some((namespaces, rest))
    }
}

fn without_content(constructor: &Expr) -> Expr {
    let mut tag = constructor.clone();
    if let ExprKind::Element(tag) = &mut tag.kind {
        tag.content.clear();
    }
    tag
}

/// A constructor with nothing left to compute.
fn end_tag(constructor: &Expr) -> Expr {
    let mut tag = without_content(constructor);
    tag.children_mut()
        .into_iter()
        .filter(|it| it.as_literal().is_none())
        .for_each(|it| _ = it.take());
    tag
}

/// Whether a declared function is called here with `node` as its first argument.
fn calls_on(expr: &Expr, node: VarId) -> bool {
    expr.descendants().any(|part| {
        matches!(&part.kind, ExprKind::Apply { arguments, .. } if arguments.first().is_some_and(|it| it.is_var(node)))
    })
}

/// The expression for a computed name, without the checks that an element's own name passes.
fn unconverted(mut name: &Expr) -> &Expr {
    loop {
        name = match &name.kind {
            ExprKind::Check {
                input, expected, ..
            } if expected.item == ItemType::Atomic(AtomicType::AnyAtomic) => input,
            ExprKind::Call {
                function: Builtin::ElementName | Builtin::Data,
                arguments,
            } => &arguments[0],
            _ => return name,
        };
    }
}
