//! The standard functions that are more than a call: they read the static context or the focus,
//! or are folds.

use std::ops::RangeInclusive;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

use super::sequence_type::{CastTarget, Casting};
use super::settings::CODEPOINT_COLLATION;
use super::{Lowerer, Result, raise};
use crate::Span;
use crate::core::{Check, Expr};
use crate::library::{Builtin, Passed};

/// What a call of a standard function is lowered to.
#[derive(Clone, Copy)]
pub(super) enum Standard {
    /// A line of the table.
    Plain(Builtin),
    /// One whose last argument is left out, and is the context item.
    OfContextItem(Builtin),
    /// One with a collation after its arguments.
    Collated(Builtin),
    /// One whose pattern is its second argument, with any flags at this index.
    Regex(Builtin, usize),
    /// The second built-in, with a picture that the first prepares.
    Picture(Builtin, Builtin),
    FormatNumber,
    Collection,
    Count,
    Empty,
    Exists,
    Head,
    Last,
    Position,
    ResolveUri,
    StaticBaseUri,
}

/// The functions that the table of built-ins does not have in these arities.
const REWRITTEN: &[(&str, RangeInclusive<usize>, Standard)] = {
    use Builtin::{DatePicture, IntegerPicture};
    use Standard::{Picture, Regex};
    &[
        ("fn:analyze-string", 2..=3, Regex(Builtin::AnalyzeString, 2)),
        ("fn:collection", 0..=0, Standard::Collection),
        ("fn:count", 1..=1, Standard::Count),
        ("fn:empty", 1..=1, Standard::Empty),
        ("fn:exists", 1..=1, Standard::Exists),
        (
            "fn:format-date",
            2..=2,
            Picture(DatePicture, Builtin::FormatDate2),
        ),
        (
            "fn:format-date",
            5..=5,
            Picture(DatePicture, Builtin::FormatDate5),
        ),
        (
            "fn:format-dateTime",
            2..=2,
            Picture(DatePicture, Builtin::FormatDateTime2),
        ),
        (
            "fn:format-dateTime",
            5..=5,
            Picture(DatePicture, Builtin::FormatDateTime5),
        ),
        (
            "fn:format-integer",
            2..=2,
            Picture(IntegerPicture, Builtin::FormatInteger2),
        ),
        (
            "fn:format-integer",
            3..=3,
            Picture(IntegerPicture, Builtin::FormatInteger3),
        ),
        ("fn:format-number", 2..=3, Standard::FormatNumber),
        (
            "fn:format-time",
            2..=2,
            Picture(DatePicture, Builtin::FormatTime2),
        ),
        (
            "fn:format-time",
            5..=5,
            Picture(DatePicture, Builtin::FormatTime5),
        ),
        ("fn:head", 1..=1, Standard::Head),
        ("fn:last", 0..=0, Standard::Last),
        ("fn:matches", 2..=3, Regex(Builtin::Matches, 2)),
        ("fn:position", 0..=0, Standard::Position),
        ("fn:replace", 3..=4, Regex(Builtin::Replace, 3)),
        ("fn:resolve-uri", 1..=1, Standard::ResolveUri),
        ("fn:static-base-uri", 0..=0, Standard::StaticBaseUri),
        ("fn:tokenize", 2..=3, Regex(Builtin::TokenizeByRegex, 2)),
    ]
};

impl Standard {
    /// The function with this prefixed name that takes `arity` arguments, if it is built.
    pub(super) fn find(name: &str, arity: usize) -> Option<Self> {
        let of_context_item =
            || Builtin::find(name, arity + 1).filter(|it| it.facts.of_context_item);
        let collated = || Builtin::find(name, arity.checked_sub(1)?).filter(|it| it.facts.collates);
        let mut rewritten = REWRITTEN.iter();
        (Builtin::find(name, arity).map(Self::Plain))
            .or_else(|| of_context_item().map(Self::OfContextItem))
            .or_else(|| collated().map(Self::Collated))
            .or_else(|| {
                Some(
                    rewritten
                        .find(|it| it.0 == name && it.1.contains(&arity))?
                        .2,
                )
            })
    }

    /// The prefixed names that a query can call.
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        let in_table = Builtin::ALL.iter().map(|builtin| builtin.name);
        (in_table.filter(|name| !name.starts_with("op:"))).chain(REWRITTEN.iter().map(|it| it.0))
    }
}

impl Lowerer<'_> {
    /// `arguments` are as many as `function` was found for.
    pub(super) fn standard_call(
        &mut self,
        function: Standard,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Result {
        let mut fold = |kind| self.core.fold(kind, arguments[0].take(), span);
        Ok(match function {
            Standard::Count => fold(FoldKind::Count),
            Standard::Exists => fold(FoldKind::Exists),
            Standard::Empty => fold(FoldKind::Exists).negated(),
            Standard::Head => fold(FoldKind::First),
            Standard::Plain(function) => self.builtin_call(function, arguments, span),
            Standard::OfContextItem(function) => {
                let item = self.context_item(span);
                let takes_string = function.parameters.last() == Some(&Passed::Str);
                arguments.push(if takes_string {
                    self.core.string(item)
                } else {
                    item
                });
                self.builtin_call(function, arguments, span)
            }
            Standard::Collated(function) => {
                let collation = arguments.remove(arguments.len() - 1);
                let call = self.builtin_call(function, arguments, span);
                let may_be_empty = matches!(function, Builtin::Sort | Builtin::ArraySort);
                self.collated(call, collation, may_be_empty)?
            }
            Standard::Regex(function, flags) => self.regex_call(function, arguments, flags, span),
            Standard::Picture(preparation, function) => {
                self.picture_call(function, preparation, arguments, span)
            }
            Standard::FormatNumber => {
                let format = arguments.get_mut(2).map(Expr::take);
                self.format_number(arguments[0].take(), arguments[1].take(), format, span)
            }
            Standard::Collection => self.collection(span),
            Standard::Position => self.context_number(|focus| focus.position, span),
            Standard::Last => self.context_number(|focus| focus.size, span),
            Standard::ResolveUri => {
                arguments.push(
                    self.base_uri(span)
                        .unwrap_or_else(|| Expr::string("", span)),
                );
                self.core.call(Builtin::ResolveUri, arguments, span)
            }
            Standard::StaticBaseUri => {
                let uri = self.base_uri(span).unwrap_or_else(|| Expr::empty(span));
                let target = CastTarget::Atomic(AtomicType::AnyUri);
                self.cast(Casting::Value, uri, target, true, span)
            }
        })
    }

    fn base_uri(&self, span: Span) -> Option<Expr> {
        Some(Expr::string(
            self.module.settings.base_uri.as_deref()?,
            span,
        ))
    }

    fn builtin_call(&mut self, function: Builtin, mut arguments: Vec<Expr>, span: Span) -> Expr {
        if function.facts.computes {
            arguments[0] = self.operand(arguments[0].take());
        }
        if function.facts.opens_file
            && let Some(base_uri) = self.base_uri(span)
        {
            arguments[0] = self
                .core
                .call(Builtin::Locate, [arguments[0].take(), base_uri], span);
        }
        let core = &self.core;
        let required = |code, occurrence, items: &mut Expr| {
            core.checked(
                Check::Require(code),
                &SequenceType::new(ItemType::Any, occurrence),
                items.take(),
            )
        };
        let fold_values =
            |kind, values: &mut Expr| core.fold(kind, core.atomized(values.take()), span);
        match (function, arguments.as_mut_slice()) {
            (Builtin::True | Builtin::False, []) => Expr::literal(function == Builtin::True, span),
            (Builtin::Boolean, [value]) => core.boolean(value.take()),
            (Builtin::Not, [value]) => core.boolean(value.take()).negated(),
            (Builtin::Data, [value]) => core.atomized(value.take()),
            (Builtin::String, [value]) => core.string(value.take()),
            (Builtin::Unordered, [items]) => items.take(),
            (Builtin::ZeroOrOne, [items]) => required("FORG0003", Occurrence::ZeroOrOne, items),
            (Builtin::OneOrMore, [items]) => required("FORG0004", Occurrence::OneOrMore, items),
            (Builtin::ExactlyOne, [items]) => required("FORG0005", Occurrence::One, items),
            (Builtin::Sum1, [values]) => fold_values(FoldKind::Sum, values),
            (Builtin::Sum2, [values, zero]) if zero.as_integer() == Some(0) => {
                fold_values(FoldKind::Sum, values)
            }
            (Builtin::Avg, [values]) => fold_values(FoldKind::Average, values),
            (Builtin::Min, [values]) => fold_values(FoldKind::Min, values),
            (Builtin::Max, [values]) => fold_values(FoldKind::Max, values),
            (Builtin::DistinctValues, [values]) => fold_values(FoldKind::Distinct, values),
            (Builtin::StringJoin1, [values]) => fold_values(FoldKind::Join(String::new()), values),
            (Builtin::StringJoin2, [values, separator]) if separator.as_str().is_some() => {
                fold_values(
                    FoldKind::Join(separator.as_str().unwrap_or_default().to_owned()),
                    values,
                )
            }
            (Builtin::BaseUri, [node]) => {
                let base_uri = self.base_uri(span).unwrap_or_else(|| Expr::empty(span));
                core.call(Builtin::BaseUriWithin, [node.take(), base_uri], span)
            }
            _ => core.call(function, arguments, span),
        }
    }

    /// `call`, provided that `collation` is the one that is built.
    fn collated(&mut self, call: Expr, collation: Expr, may_be_empty: bool) -> Result {
        let span = collation.span;
        let refusal = raise(
            "FOCH0002",
            "only the codepoint collation is supported",
            span,
        );
        if let Some(uri) = collation.as_str() {
            return match self.check_collation(uri, "FOCH0002", span) {
                Ok(()) => Ok(call),
                Err(error) if error.code == "FOCH0002" => Ok(refusal),
                Err(error) => Err(error),
            };
        }
        let occurrence = if may_be_empty {
            Occurrence::ZeroOrOne
        } else {
            Occurrence::One
        };
        let uri = self.core.checked(
            Check::Convert,
            &SequenceType::new(ItemType::Atomic(AtomicType::String), occurrence),
            collation,
        );
        let is_other = Expr::call(
            Builtin::GeneralNe,
            [uri, Expr::string(CODEPOINT_COLLATION, span)],
            span,
        );
        Ok(Expr::choose(is_other, refusal, call))
    }
}
