//! What a new node needs only where it can be looked at: an identity of its own, and a base URI.
//!
//! As the content of another node it is copied in any case, so there both are left out.

use std::collections::HashSet;

use super::Lowerer;
use crate::core::{Expr, ExprKind, FunctionId, Query, with_stack};
use crate::library::Builtin;
use crate::modules::Libraries;

/// Where the items of an expression go.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Content,
    /// Wherever those of this function go.
    Result(FunctionId),
    Elsewhere,
}

/// Calls `visit` on each expression, before its operands.
fn walk(expr: &mut Expr, place: Place, visit: &mut (impl FnMut(&mut Expr, Place) + Send)) {
    visit(expr, place);
    let (first, inner) = match &expr.kind {
        ExprKind::Let { .. } | ExprKind::For { .. } | ExprKind::If { .. } => (1, place),
        ExprKind::Sequence(_) => (0, place),
        ExprKind::Element(element) => (
            expr.children().len() - element.content.len(),
            Place::Content,
        ),
        ExprKind::Call { function, .. } => match function {
            Builtin::Document
            | Builtin::Message
            | Builtin::ResultDocument
            | Builtin::SimpleContent => (0, Place::Content),
            Builtin::WithBaseUri => (0, place),
            _ => (0, Place::Elsewhere),
        },
        _ => (0, Place::Elsewhere),
    };
    for (index, child) in expr.children_mut().into_iter().enumerate() {
        with_stack(|| {
            walk(
                child,
                if index < first {
                    Place::Elsewhere
                } else {
                    inner
                },
                visit,
            )
        });
    }
}

fn walk_all(query: &mut Query, visit: &mut (impl FnMut(&mut Expr, Place) + Send)) {
    for (function, id) in query.functions.iter_mut().zip(0..) {
        walk(&mut function.body, Place::Result(FunctionId(id)), visit);
    }
    for global in &mut query.globals {
        walk(&mut global.value, Place::Elsewhere, visit);
    }
    walk(&mut query.body, Place::Content, visit);
}

/// Takes `op:copy-of` and `op:with-base-uri` off what is only ever content.
pub(super) fn drop_needless_copies(query: &mut Query) {
    let (mut pending, mut passed_on) = (Vec::new(), vec![Vec::new(); query.functions.len()]);
    walk_all(query, &mut |expr, place| match (&expr.kind, place) {
        (ExprKind::Apply { function, .. }, Place::Elsewhere) => pending.push(*function),
        (ExprKind::Apply { function, .. }, Place::Result(caller)) => {
            passed_on[caller.0 as usize].push(*function)
        }
        _ => {}
    });
    let mut seen = HashSet::new();
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            pending.append(&mut passed_on[function.0 as usize]);
        }
    }
    walk_all(query, &mut |expr, place| {
        let is_content = match place {
            Place::Result(function) => !seen.contains(&function),
            _ => place == Place::Content,
        };
        while let ExprKind::Call {
            function: Builtin::CopyOf | Builtin::WithBaseUri,
            arguments,
        } = &mut expr.kind
            && is_content
        {
            *expr = arguments[0].take();
        }
    });
}

/// Gives each new element and document the base URI of the place where it is made, if that is known.
pub(super) fn add_base_uris<'a>(query: &mut Query, base_of: impl Fn(&Expr) -> Option<&'a str>) {
    for root in query.roots_mut() {
        let mut pending = vec![root];
        while let Some(expr) = pending.pop() {
            let is_new = matches!(
                expr.kind,
                ExprKind::Element(_)
                    | ExprKind::Call {
                        function: Builtin::Document,
                        ..
                    }
            );
            let mut made = expr;
            if let Some(base) = is_new.then(|| base_of(made)).flatten() {
                let span = made.span;
                *made = Expr::call(
                    Builtin::WithBaseUri,
                    [made.take(), Expr::string(base, span)],
                    span,
                );
                made = made.children_mut().swap_remove(0);
            }
            pending.extend(made.children_mut());
        }
    }
}

pub(super) fn asks_for_base_uris(query: &Query) -> bool {
    (query.roots().flat_map(Expr::descendants))
        .any(|it| it.arguments_of(Builtin::BaseUriWithin).is_some())
}

impl Lowerer<'_> {
    /// With one module, `fn:base-uri` gives a new node the base URI of its own call.
    pub(super) fn note_base_uris(&mut self, libraries: &Libraries) {
        if libraries.modules.is_empty() || !asks_for_base_uris(self.core.query) {
            return;
        }
        let (own, bases) = (
            self.module.settings.base_uri.as_deref(),
            &self.library_bases,
        );
        add_base_uris(self.core.query, |expr| {
            let library = libraries
                .files
                .iter()
                .position(|file| file.holds(expr.span));
            Some(
                library
                    .map_or(own, |it| bases[it].as_deref())
                    .unwrap_or_default(),
            )
        });
        drop_needless_copies(self.core.query);
    }
}
