//! Finds the loops that pick children by the value of one attribute, which the runtime does in one go.

use xsm_runtime::value::{Atomic, AtomicType, Axis, NodeTest};

use super::{Lowering, Op, Picked, Repr, Sought, Source};
use crate::core::{Expr, VarId};
use crate::library::Builtin;

impl Lowering<'_> {
    /// The source of such a loop, and what is left of its body.
    pub(super) fn picked<'e>(
        &mut self,
        var: VarId,
        source: &Expr,
        body: &'e Expr,
    ) -> Option<(Source, &'e Expr)> {
        let ((parents, test), (condition, rest)) =
            (source.as_step(Axis::Child)?, body.as_filter()?);
        let alternatives = condition
            .alternatives()
            .into_iter()
            .map(|it| as_equality(it, var));
        let (keys, values): (Vec<_>, Vec<_>) = alternatives
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .unzip();
        let key = keys
            .first()
            .filter(|first| keys.iter().all(|it| it == *first))?;
        // A missing attribute equals `""`.
        let texts = values
            .iter()
            .map(|it| it.as_str().filter(|it| !it.is_empty()).map(String::from));
        let numbers = values.iter().map(|it| {
            it.as_double()
                .filter(|number| number.is_finite() && it.atomic_type() == AtomicType::Double)
        });
        let sought = texts
            .collect::<Option<_>>()
            .map(Sought::Texts)
            .or_else(|| numbers.collect::<Option<_>>().map(Sought::Numbers))?;
        let picked = Picked {
            test: test.clone(),
            key: (*key).clone(),
            sought,
        };
        let children = Op::Picked(self.value(parents).into(), picked.into());
        Some((
            Source::Items(children.typed(Repr::Dynamic, source.span)),
            rest,
        ))
    }
}

/// The attribute and the value, if this is `string($node/@name) eq VALUE`, or the same with `number`.
fn as_equality(condition: &Expr, node: VarId) -> Option<(&NodeTest, &Atomic)> {
    let (text, value) = match condition.arguments_of(Builtin::DoubleEq) {
        Some([number, value]) => (&number.arguments_of(Builtin::ParseNumber)?[0], value),
        _ => condition
            .arguments_of(Builtin::StringEq)
            .map(|it| (&it[0], &it[1]))?,
    };
    let (owner, key) = text.arguments_of(Builtin::String)?[0].as_step(Axis::Attribute)?;
    (owner.is_var(node) && key.namespace.is_some() && key.local.is_some())
        .then_some((key, value.as_literal()?))
}
