//! The standard functions that are more than a call: they read the static context or the focus,
//! or are folds.

use std::ops::RangeInclusive;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType};

use super::sequence_type::CastTarget;
use super::settings::CODEPOINT_COLLATION;
use super::{Lowerer, Result, raise};
use crate::Span;
use crate::core::{Check, Expr};

/// The functions that the table of built-ins does not have in these arities.
const REWRITTEN: &[(&str, RangeInclusive<usize>)] = &[
    ("fn:analyze-string", 2..=3),
    ("fn:count", 1..=1),
    ("fn:empty", 1..=1),
    ("fn:exists", 1..=1),
    ("fn:format-date", 2..=2),
    ("fn:format-date", 5..=5),
    ("fn:format-dateTime", 2..=2),
    ("fn:format-dateTime", 5..=5),
    ("fn:format-integer", 2..=3),
    ("fn:format-number", 2..=3),
    ("fn:format-time", 2..=2),
    ("fn:format-time", 5..=5),
    ("fn:head", 1..=1),
    ("fn:last", 0..=0),
    ("fn:matches", 2..=3),
    ("fn:position", 0..=0),
    ("fn:replace", 3..=4),
    ("fn:resolve-uri", 1..=1),
    ("fn:static-base-uri", 0..=0),
    ("fn:tokenize", 2..=3),
];

/// Functions whose argument at this index, the last, is the context item if it is left out.
const OF_CONTEXT_ITEM: &[(&str, usize)] = &[
    ("fn:base-uri", 0),
    ("fn:data", 0),
    ("fn:document-uri", 0),
    ("fn:element-with-id", 1),
    ("fn:generate-id", 0),
    ("fn:has-children", 0),
    ("fn:id", 1),
    ("fn:idref", 1),
    ("fn:lang", 1),
    ("fn:local-name", 0),
    ("fn:name", 0),
    ("fn:namespace-uri", 0),
    ("fn:nilled", 0),
    ("fn:node-name", 0),
    ("fn:normalize-space", 0),
    ("fn:number", 0),
    ("fn:path", 0),
    ("fn:root", 0),
    ("fn:string", 0),
    ("fn:string-length", 0),
];

/// Functions that may have a collation at this index, after their other arguments.
const WITH_COLLATION: &[(&str, usize)] = &[
    ("array:sort", 1),
    ("fn:compare", 2),
    ("fn:contains", 2),
    ("fn:contains-token", 2),
    ("fn:deep-equal", 2),
    ("fn:distinct-values", 1),
    ("fn:ends-with", 2),
    ("fn:index-of", 2),
    ("fn:max", 1),
    ("fn:min", 1),
    ("fn:sort", 1),
    ("fn:starts-with", 2),
    ("fn:substring-after", 2),
    ("fn:substring-before", 2),
];

/// Functions whose first argument is an address, relative to the static base URI.
const READ_FILES: &[&str] = &[
    "fn:doc",
    "fn:doc-available",
    "fn:json-doc",
    "fn:unparsed-text",
    "fn:unparsed-text-available",
    "fn:unparsed-text-lines",
];

fn index_in(table: &[(&str, usize)], name: &str) -> Option<usize> {
    table
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, index)| *index)
}

pub(super) fn rewritten_names() -> impl Iterator<Item = &'static str> {
    REWRITTEN.iter().map(|(name, _)| *name)
}

/// The arities of `name` that are lowered here.
pub(super) fn rewritten_arities(name: &str) -> impl Iterator<Item = RangeInclusive<usize>> {
    let listed = REWRITTEN
        .iter()
        .filter(move |(known, _)| *known == name)
        .map(|(_, arities)| arities.clone());
    let derived = [
        index_in(OF_CONTEXT_ITEM, name),
        index_in(WITH_COLLATION, name).map(|index| index + 1),
    ];
    listed.chain(derived.into_iter().flatten().map(|arity| arity..=arity))
}

impl Lowerer<'_> {
    pub(super) fn standard_call(
        &mut self,
        name: &str,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Result {
        if index_in(OF_CONTEXT_ITEM, name) == Some(arguments.len()) {
            let item = self.context_item(span);
            let takes_string = matches!(name, "fn:normalize-space" | "fn:string-length");
            arguments.push(if takes_string {
                self.core.string(item)
            } else {
                item
            });
        }
        if index_in(WITH_COLLATION, name).is_some_and(|index| index < arguments.len())
            && let Some(collation) = arguments.pop()
        {
            let call = self.standard_call(name, arguments, span)?;
            return self.collated(call, collation, name.ends_with(":sort"));
        }
        let base_uri = self
            .settings
            .base_uri
            .as_deref()
            .map(|uri| Expr::string(uri, span));
        if READ_FILES.contains(&name)
            && let Some(base_uri) = base_uri.clone()
        {
            arguments[0] = self
                .core
                .call_named("op:locate", [arguments[0].take(), base_uri], span);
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
        Ok(match (name, arguments.as_mut_slice()) {
            ("fn:position", []) => self.context_number(|focus| focus.position, span),
            ("fn:last", []) => self.context_number(|focus| focus.size, span),
            ("fn:true" | "fn:false", []) => Expr::literal(name == "fn:true", span),
            ("fn:boolean", [value]) => core.boolean(value.take()),
            ("fn:not", [value]) => core.boolean(value.take()).negated(),
            ("fn:data", [value]) => core.atomized(value.take()),
            ("fn:string", [value]) => core.string(value.take()),
            ("fn:unordered", [items]) => items.take(),
            ("fn:zero-or-one", [items]) => required("FORG0003", Occurrence::ZeroOrOne, items),
            ("fn:one-or-more", [items]) => required("FORG0004", Occurrence::OneOrMore, items),
            ("fn:exactly-one", [items]) => required("FORG0005", Occurrence::One, items),
            ("fn:count", [items]) => core.fold(FoldKind::Count, items.take(), span),
            ("fn:exists", [items]) => core.fold(FoldKind::Exists, items.take(), span),
            ("fn:empty", [items]) => core.fold(FoldKind::Exists, items.take(), span).negated(),
            ("fn:head", [items]) => core.fold(FoldKind::First, items.take(), span),
            ("fn:sum", [values]) => fold_values(FoldKind::Sum, values),
            ("fn:sum", [values, zero]) if zero.as_integer() == Some(0) => {
                fold_values(FoldKind::Sum, values)
            }
            ("fn:avg", [values]) => fold_values(FoldKind::Average, values),
            ("fn:min", [values]) => fold_values(FoldKind::Min, values),
            ("fn:max", [values]) => fold_values(FoldKind::Max, values),
            ("fn:distinct-values", [values]) => fold_values(FoldKind::Distinct, values),
            ("fn:string-join", [values]) => fold_values(FoldKind::Join(String::new()), values),
            ("fn:string-join", [values, separator]) if separator.as_str().is_some() => fold_values(
                FoldKind::Join(separator.as_str().unwrap_or_default().to_owned()),
                values,
            ),
            ("fn:static-base-uri", []) => {
                let uri = base_uri.unwrap_or_else(|| Expr::empty(span));
                self.cast(
                    "op:cast",
                    uri,
                    CastTarget::Atomic(AtomicType::AnyUri),
                    true,
                    span,
                )
            }
            ("fn:base-uri", [node]) => core.call_named(
                "op:base-uri",
                [node.take(), base_uri.unwrap_or_else(|| Expr::empty(span))],
                span,
            ),
            ("fn:resolve-uri", [relative]) => core.call_named(
                name,
                [
                    relative.take(),
                    base_uri.unwrap_or_else(|| Expr::string("", span)),
                ],
                span,
            ),
            ("fn:matches" | "fn:tokenize" | "fn:analyze-string", [_, _, ..]) => {
                self.regex_call(&name["fn:".len()..], arguments, 2, span)
            }
            ("fn:replace", _) => self.regex_call("replace", arguments, 3, span),
            ("fn:format-integer", _) => {
                self.picture_call(name, "op:integer-picture", arguments, span)
            }
            ("fn:format-date" | "fn:format-dateTime" | "fn:format-time", _) => {
                self.picture_call(name, "op:date-picture", arguments, span)
            }
            ("fn:format-number", [number, picture, format @ ..]) => self.format_number(
                number.take(),
                picture.take(),
                format.first_mut().map(Expr::take),
                span,
            ),
            _ => core.call_named(name, arguments, span),
        })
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
            "op:general-ne",
            [uri, Expr::string(CODEPOINT_COLLATION, span)],
            span,
        );
        Ok(Expr::choose(is_other, refusal, call))
    }
}
