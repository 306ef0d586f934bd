//! The standard functions that are more than a call: they read the static context or the focus,
//! or are folds.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, Occurrence, SequenceType, Signature};

use super::collations::Chosen;
use super::higher_order::HigherOrder;
use super::sequence_type::{CastTarget, Casting};
use super::{Lowerer, Result};
use crate::Span;
use crate::core::{Check, Expr};
use crate::library::{Builtin, Facts, Passed, signature};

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
    /// One that takes or gives a function.
    Higher(HigherOrder),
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
#[rustfmt::skip]
const REWRITTEN: &[(&str, Standard)] = {
    use Builtin::{DatePicture, IntegerPicture};
    use Standard::{Higher, Picture, Regex};
    &[
        ("array:filter(array(*), function(item()*) as xs:boolean) as array(*)", Higher(HigherOrder::ArrayFilter)),
        ("array:fold-left(array(*), item()*, function(item()*, item()*) as item()*) as item()*", Higher(HigherOrder::ArrayFoldLeft)),
        ("array:fold-right(array(*), item()*, function(item()*, item()*) as item()*) as item()*", Higher(HigherOrder::ArrayFoldRight)),
        ("array:for-each(array(*), function(item()*) as item()*) as array(*)", Higher(HigherOrder::ArrayForEach)),
        ("array:for-each-pair(array(*), array(*), function(item()*, item()*) as item()*) as array(*)", Higher(HigherOrder::ArrayForEachPair)),
        ("array:sort(array(*), xs:string?, function(item()*) as xs:anyAtomicType*) as array(*)", Higher(HigherOrder::ArraySort)),
        ("fn:analyze-string(xs:string?, xs:string) as element()", Regex(Builtin::AnalyzeString, 2)),
        ("fn:analyze-string(xs:string?, xs:string, xs:string) as element()", Regex(Builtin::AnalyzeString, 2)),
        ("fn:apply(function(*), array(*)) as item()*", Higher(HigherOrder::Apply)),
        ("fn:collection() as item()*", Standard::Collection),
        ("fn:count(item()*) as xs:integer", Standard::Count),
        ("fn:empty(item()*) as xs:boolean", Standard::Empty),
        ("fn:exists(item()*) as xs:boolean", Standard::Exists),
        ("fn:filter(item()*, function(item()) as xs:boolean) as item()*", Higher(HigherOrder::Filter)),
        ("fn:fold-left(item()*, item()*, function(item()*, item()) as item()*) as item()*", Higher(HigherOrder::FoldLeft)),
        ("fn:fold-right(item()*, item()*, function(item(), item()*) as item()*) as item()*", Higher(HigherOrder::FoldRight)),
        ("fn:for-each(item()*, function(item()) as item()*) as item()*", Higher(HigherOrder::ForEach)),
        ("fn:for-each-pair(item()*, item()*, function(item(), item()) as item()*) as item()*", Higher(HigherOrder::ForEachPair)),
        ("fn:format-date(xs:date?, xs:string) as xs:string?", Picture(DatePicture, Builtin::FormatDate2)),
        ("fn:format-date(xs:date?, xs:string, xs:string?, xs:string?, xs:string?) as xs:string?", Picture(DatePicture, Builtin::FormatDate5)),
        ("fn:format-dateTime(xs:dateTime?, xs:string) as xs:string?", Picture(DatePicture, Builtin::FormatDateTime2)),
        ("fn:format-dateTime(xs:dateTime?, xs:string, xs:string?, xs:string?, xs:string?) as xs:string?", Picture(DatePicture, Builtin::FormatDateTime5)),
        ("fn:format-integer(xs:integer?, xs:string) as xs:string", Picture(IntegerPicture, Builtin::FormatInteger2)),
        ("fn:format-integer(xs:integer?, xs:string, xs:string?) as xs:string", Picture(IntegerPicture, Builtin::FormatInteger3)),
        ("fn:format-number(xs:numeric?, xs:string) as xs:string", Standard::FormatNumber),
        ("fn:format-number(xs:numeric?, xs:string, xs:string?) as xs:string", Standard::FormatNumber),
        ("fn:format-time(xs:time?, xs:string) as xs:string?", Picture(DatePicture, Builtin::FormatTime2)),
        ("fn:format-time(xs:time?, xs:string, xs:string?, xs:string?, xs:string?) as xs:string?", Picture(DatePicture, Builtin::FormatTime5)),
        ("fn:function-lookup(xs:QName, xs:integer) as function(*)?", Higher(HigherOrder::Lookup)),
        ("fn:head(item()*) as item()?", Standard::Head),
        ("fn:last() as xs:integer", Standard::Last),
        ("fn:matches(xs:string?, xs:string) as xs:boolean", Regex(Builtin::Matches, 2)),
        ("fn:matches(xs:string?, xs:string, xs:string) as xs:boolean", Regex(Builtin::Matches, 2)),
        ("fn:position() as xs:integer", Standard::Position),
        ("fn:random-number-generator() as map(xs:string, item())", Higher(HigherOrder::Random)),
        ("fn:random-number-generator(xs:anyAtomicType?) as map(xs:string, item())", Higher(HigherOrder::Random)),
        ("fn:replace(xs:string?, xs:string, xs:string) as xs:string", Regex(Builtin::Replace, 3)),
        ("fn:replace(xs:string?, xs:string, xs:string, xs:string) as xs:string", Regex(Builtin::Replace, 3)),
        ("fn:resolve-uri(xs:string?) as xs:anyURI?", Standard::ResolveUri),
        ("fn:sort(item()*, xs:string?, function(item()) as xs:anyAtomicType*) as item()*", Higher(HigherOrder::Sort)),
        ("fn:static-base-uri() as xs:anyURI?", Standard::StaticBaseUri),
        ("fn:tokenize(xs:string?, xs:string) as xs:string*", Regex(Builtin::TokenizeByRegex, 2)),
        ("fn:tokenize(xs:string?, xs:string, xs:string) as xs:string*", Regex(Builtin::TokenizeByRegex, 2)),
        ("map:for-each(map(*), function(xs:anyAtomicType, item()*) as item()*) as item()*", Higher(HigherOrder::MapForEach)),
    ]
};

/// A standard function in one of its arities.
#[derive(Clone, Copy)]
pub(super) struct Overload {
    pub(super) lowering: Standard,
    /// That of its line in the table of built-ins, or in [`REWRITTEN`].
    text: &'static str,
    arity: usize,
}

impl Overload {
    /// The function with this prefixed name that takes `arity` arguments, if it is built.
    pub(super) fn find(name: &str, arity: usize) -> Option<Self> {
        let in_table =
            |arity: Option<usize>, fits: fn(&Facts) -> bool, form: fn(Builtin) -> Standard| {
                let builtin = Builtin::find(name, arity?).filter(|it| fits(&it.facts))?;
                Some((builtin.signature, form(builtin)))
            };
        let is_it =
            |text| signature::name(text) == name && signature::parameters(text).count() == arity;
        let (text, lowering) = in_table(Some(arity), |_| true, Standard::Plain)
            .or_else(|| {
                in_table(
                    arity.checked_add(1),
                    |it| it.of_context_item,
                    Standard::OfContextItem,
                )
            })
            .or_else(|| in_table(arity.checked_sub(1), |it| it.collates, Standard::Collated))
            .or_else(|| REWRITTEN.iter().copied().find(|it| is_it(it.0)))?;
        Some(Self {
            lowering,
            text,
            arity,
        })
    }

    /// The prefixed names that a query can call, some of them more than once.
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        let in_table = Builtin::ALL.iter().map(|builtin| builtin.name);
        let rewritten = REWRITTEN.iter().map(|it| signature::name(it.0));
        (in_table.filter(|name| !name.starts_with("op:"))).chain(rewritten)
    }

    pub(super) fn signature(self) -> Signature {
        let mut types = signature::types_in(self.text);
        let further = match self.lowering {
            Standard::Collated(Builtin::Sort | Builtin::ArraySort) => {
                text_type(Occurrence::ZeroOrOne)
            }
            Standard::Collated(_) => text_type(Occurrence::One),
            _ => types
                .parameters
                .last()
                .cloned()
                .unwrap_or(SequenceType::ANY),
        };
        types.parameters.resize(self.arity, further);
        types
    }
}

const fn text_type(occurrence: Occurrence) -> SequenceType {
    SequenceType::new(ItemType::Atomic(AtomicType::String), occurrence)
}

impl Lowerer<'_> {
    /// `arguments` are as many as `overload` was found for.
    pub(super) fn standard_call(
        &mut self,
        overload: Overload,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Result {
        let mut fold = |kind| self.core.fold(kind, arguments[0].take(), span);
        Ok(match overload.lowering {
            Standard::Count => fold(FoldKind::Count),
            Standard::Exists => fold(FoldKind::Exists),
            Standard::Empty => fold(FoldKind::Exists).negated(),
            Standard::Head => fold(FoldKind::First),
            Standard::Plain(function) => match self.default_collation(span) {
                Some(uri) if function == Builtin::DefaultCollation => uri,
                Some(uri) if function.facts.collates => {
                    self.collated_call(function, arguments, uri, span)
                }
                _ => self.builtin_call(function, arguments, span),
            },
            Standard::Higher(function) => {
                let converted = self.converted_for(&overload.signature(), arguments);
                self.higher_order(function, converted, span)?
            }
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
                let expected = &overload.signature().parameters[arguments.len() - 1];
                let uri = arguments.remove(arguments.len() - 1);
                match self.chosen_collation(self.core.checked(Check::Convert, expected, uri))? {
                    Chosen::Codepoint => self.builtin_call(function, arguments, span),
                    Chosen::Other(uri) => self.collated_call(function, arguments, uri, span),
                }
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
        if let Builtin::ParseJson2 | Builtin::JsonToXml2 | Builtin::JsonDoc2 = function {
            return self.json_call(function, arguments, span);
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
}
