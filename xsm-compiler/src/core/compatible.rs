//! The operators of XPath 1.0, and the other calls of a stylesheet that static types can make plainer.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::AtomicType;

use super::builder::{Builder, folded};
use super::types::{ItemKind, Type};
use super::{Expr, ExprKind};
use crate::Span;
use crate::library::{Builtin, Operands};
use crate::syntax::ast::Comparison;

/// In the order of their codes.
const RELATIONS: [Comparison; 6] = {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]
};

fn is_text(known: &Type) -> bool {
    known.is_nodes() || known.is_textual()
}

fn is_text_or_number(known: &Type) -> bool {
    is_text(known) || known.is_of(AtomicType::Numeric)
}

/// Whether all its results are from `op:text`.
fn is_only_text(expr: &Expr) -> bool {
    let mut pending = vec![expr];
    while let Some(next) = pending.pop() {
        match &next.kind {
            ExprKind::Let { .. } | ExprKind::For { .. } | ExprKind::If { .. } => {
                pending.extend(&next.children()[1..])
            }
            ExprKind::Sequence(parts) => pending.extend(parts),
            _ if next.arguments_of(Builtin::Text).is_some() => {}
            _ => return false,
        }
    }
    true
}

impl Builder<'_> {
    /// The one string that some content makes, if that is nothing but new text nodes.
    pub(super) fn take_text(&self, content: &mut Expr) -> Option<Expr> {
        let (span, mut strings) = (content.span, is_only_text(content).then(|| content.take())?);
        strings.visit_results(|it| {
            if it.arguments_of(Builtin::Text).is_some() {
                *it = it.children_mut()[0].take();
            }
        });
        let known = self.types.of(&strings);
        Some(match strings.is_empty() {
            true => Expr::string("", span),
            false if known.is_single() && known.is_of(AtomicType::String) => strings,
            false => self.fold(FoldKind::Join(String::new()), self.atomized(strings), span),
        })
    }

    /// A call of a built-in that only stylesheets have.
    pub(super) fn stylesheet_call(
        &mut self,
        function: Builtin,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let plainer = match (function, arguments.as_mut_slice()) {
            (Builtin::CompatibleCompare, [left, right, relation]) => (relation.as_integer())
                .and_then(|code| self.compare(RELATIONS[code as usize], [left, right], span)),
            (Builtin::CompatibleOperand, [value]) => {
                let known = self.types.of(value);
                (is_text_or_number(&known) || known.is_of(AtomicType::Boolean))
                    .then(|| self.first_number(value.take()))
            }
            (Builtin::IsAbsent, [value]) => {
                let known = self.types.of(value).item;
                let may_be_name = matches!(
                    known,
                    ItemKind::Any | ItemKind::Atomic(AtomicType::QName | AtomicType::AnyAtomic)
                );
                (!may_be_name && value.is_trivial()).then(|| Expr::literal(false, span))
            }
            (Builtin::Promoted, [values, target]) => {
                let target = target.as_integer().and_then(AtomicType::from_code);
                target
                    .filter(|it| self.types.of(values).is_of(*it))
                    .map(|_| values.take())
            }
            (Builtin::CopyOf, [items]) => self.types.of(items).is_atomic().then(|| items.take()),
            _ => None,
        };
        plainer.unwrap_or_else(|| folded(Expr::call(function, arguments, span)))
    }

    pub(super) fn first(&self, items: Expr) -> Expr {
        let span = items.span;
        self.fold(FoldKind::First, items, span)
    }

    /// `number($items[1])`
    pub(super) fn first_number(&self, items: Expr) -> Expr {
        let (known, span) = (self.types.of(&items), items.span);
        match &items.kind {
            ExprKind::Literal(value) if let Some(number) = value.as_double() => {
                Expr::literal(number, span)
            }
            _ if known.is_single() && known.is_of(AtomicType::Double) => items,
            _ if known.is_nodes() || known.is_textual() => self
                .string(self.first(items))
                .passed_to(Builtin::ParseNumber),
            _ => self.call(Builtin::Number, [self.first(items)], span),
        }
    }

    /// Leaves the operands as they are if it gives nothing.
    fn compare(
        &mut self,
        relation: Comparison,
        operands: [&mut Expr; 2],
        span: Span,
    ) -> Option<Expr> {
        let known = [self.types.of(operands[0]), self.types.of(operands[1])];
        let general = Builtin::comparison(Operands::General, relation);
        if known
            .iter()
            .any(|it| it.is_single() && it.is_of(AtomicType::Boolean))
        {
            return Some(self.call(general, operands.map(|it| self.boolean(it.take())), span));
        }
        known.iter().all(is_text_or_number).then_some(())?;
        let is_equality = matches!(relation, Comparison::Equal | Comparison::NotEqual);
        if is_equality && known.iter().all(is_text)
            || known.iter().all(|it| it.is_of(AtomicType::Integer))
        {
            return Some(self.call(general, operands.map(Expr::take), span));
        }
        // No value is NaN, which only `!=` would pass.
        let is_one = |known: &Type| {
            !known.cardinality.may_be_many
                && (known.is_single() || relation != Comparison::NotEqual)
        };
        let (mut operands, mut loops) = (operands.map(Expr::take), Vec::new());
        for (operand, _) in operands.iter_mut().zip(&known).filter(|it| !is_one(it.1)) {
            let var = self.variable_over("value", operand);
            loops.push((
                var,
                std::mem::replace(operand, Expr::var(var, operand.span)),
            ));
        }
        let numbers = operands.map(|it| self.first_number(it));
        let test = folded(Expr::call(
            Builtin::comparison(Operands::Double, relation),
            numbers,
            span,
        ));
        Some(
            loops
                .into_iter()
                .rfold(test, |test, (var, values)| Expr::some(var, values, test)),
        )
    }
}
