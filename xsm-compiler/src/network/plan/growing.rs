//! Documents, strings and maps that go into the output, written as they grow.
//!
//! Each becomes a sequence: a *mark* for its start, its parts, and a mark for its end. A stream then
//! passes through it as through any other sequence.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;

use super::Planner;
use super::rewrite::Flow;
use crate::core::{Expr, ExprKind, rows, with_stack};
use crate::library::Builtin;

impl Planner {
    pub(super) fn growing(&mut self, expr: &Expr, flow: &Flow) -> Option<Expr> {
        let Flow::Content(placement) = flow else {
            return None;
        };
        let (start, parts, end) = if let Some([content]) = expr.arguments_of(Builtin::Document) {
            let is_fit = self.reads_whole_input(content)
                && content.gives_only_children(&self.functions, &[]);
            (
                Builtin::StartDocument,
                vec![is_fit.then(|| self.rewrite(content, flow))?],
                Builtin::EndDocument,
            )
        } else if self.is_long_string(expr) {
            let mut pieces = Vec::new();
            self.add_pieces(expr, &mut pieces);
            (Builtin::StartString, pieces, Builtin::EndString)
        } else if *placement == Placement::PlainTopLevel && self.is_long_map(expr) {
            (Builtin::StartMap, self.entries(expr, flow), Builtin::EndMap)
        } else {
            return None;
        };
        let [start, end] = [start, end].map(|mark| Expr::call(mark, [], expr.span));
        Some(Expr::sequence(
            [vec![start], parts, vec![end]].concat(),
            expr.span,
        ))
    }

    fn is_long_string(&self, expr: &Expr) -> bool {
        match (&expr.kind, expr.arguments_of(Builtin::Concat)) {
            (
                ExprKind::Fold {
                    kind: FoldKind::Join(_),
                    input,
                },
                _,
            ) => self.reads_whole_input(input),
            (_, Some(parts)) => with_stack(|| parts.iter().any(|part| self.is_long_string(part))),
            _ => false,
        }
    }

    fn add_pieces(&mut self, expr: &Expr, pieces: &mut Vec<Expr>) {
        let span = expr.span;
        let piece = |separator, value: Expr| {
            Expr::call(
                Builtin::Piece,
                [
                    Expr::string(separator, span),
                    value.passed_to(Builtin::String),
                ],
                span,
            )
        };
        match &expr.kind {
            ExprKind::Fold {
                kind: FoldKind::Join(separator),
                input,
            } => {
                let (var, values) = (
                    self.fresh_variable("piece"),
                    self.rewrite(input, &Flow::Items),
                );
                pieces.push(Expr::call(Builtin::StartList, [], span));
                pieces.push(Expr::for_each(
                    var,
                    None,
                    values,
                    piece(separator, Expr::var(var, span)),
                ));
            }
            _ if let Some(parts) = expr.arguments_of(Builtin::Concat) => {
                parts
                    .iter()
                    .for_each(|part| with_stack(|| self.add_pieces(part, pieces)));
            }
            _ => pieces.push(piece("", self.rewrite(expr, &Flow::Whole))),
        }
    }

    fn is_long_map(&self, expr: &Expr) -> bool {
        let mut values = expr.children().into_iter().skip(1).step_by(2);
        rows::keys(expr).is_some() && with_stack(|| values.any(|value| self.is_long_value(value)))
    }

    fn is_long_value(&self, value: &Expr) -> bool {
        value.arguments_of(Builtin::CurlyArray).is_some() && self.reads_whole_input(value)
            || self.is_long_map(value)
    }

    fn entries(&mut self, map: &Expr, flow: &Flow) -> Vec<Expr> {
        let entry = |[key, value]: &[&Expr; 2]| {
            let key = (*key).clone();
            if self.is_long_value(value) {
                return Expr::sequence(
                    [key.passed_to(Builtin::Key), self.rewrite(value, flow)],
                    map.span,
                );
            }
            Expr::call(
                Builtin::Entry,
                [key, self.rewrite(value, &Flow::Whole)],
                map.span,
            )
        };
        map.children().as_chunks().0.iter().map(entry).collect()
    }
}
