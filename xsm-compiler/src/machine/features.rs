//! The optional parts of the runtime that a program needs.

use std::collections::BTreeSet;

use xsm_runtime::value::{AtomicType, ItemType, Sequence, SequenceType};

use super::Program;
use crate::core::{Expr, ExprKind, UNICODE_COLLATION, with_stack};
use crate::library::Builtin;

const DATES: &str = "dates";

impl Program {
    /// The Cargo features of the runtime that it needs.
    pub fn features(&self) -> Vec<&'static str> {
        let features = self.all_expressions().filter_map(feature);
        features
            .chain(self.data.query.stylesheet.as_ref().map(|_| "xslt"))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Whether it asks where in the input a node is.
    pub fn reads_tag_starts(&self) -> bool {
        self.calls(|facts| facts.reads_tag_start)
    }

    /// Whether it asks for the position of a node among its siblings.
    pub fn counts_siblings(&self) -> bool {
        self.calls(|facts| facts.ranks)
    }

    /// Whether it can make a date or a time, which then compares in the local time zone.
    pub fn needs_timezone(&self) -> bool {
        self.all_expressions()
            .any(|it| feature(it) == Some(DATES) || it.arguments_of(Builtin::Promoted).is_some())
    }
}

/// Whether converting to this type can make a date or a time, now or when a function is called.
fn is_moment(declared: &SequenceType) -> bool {
    match &declared.item {
        ItemType::Atomic(atomic) => atomic.is_moment(),
        ItemType::Signature(signature) => with_stack(|| {
            signature
                .parameters
                .iter()
                .chain([&signature.result])
                .any(is_moment)
        }),
        _ => false,
    }
}

fn feature(expr: &Expr) -> Option<&'static str> {
    let makes_moment = match &expr.kind {
        ExprKind::Call { function, .. } if function.facts.feature.is_some() => {
            return function.facts.feature;
        }
        ExprKind::Literal(value)
            if value
                .as_str()
                .is_some_and(|it| it.starts_with(UNICODE_COLLATION)) =>
        {
            return Some("collation");
        }
        ExprKind::Call {
            function: Builtin::Cast,
            arguments,
        } => {
            let code = arguments[1]
                .as_literal()
                .and_then(|code| Sequence::from(code.clone()).as_int().ok());
            code.and_then(AtomicType::from_code)
                .is_none_or(AtomicType::is_moment)
        }
        ExprKind::Call { function, .. } => is_moment(function.result_type()),
        ExprKind::Check { expected, .. } => is_moment(expected),
        _ => false,
    };
    makes_moment.then_some(DATES)
}
