//! Why a text is not a value of a type, in words.

use std::fmt::{self, Display};

use super::time::Parts;
use super::{Form, Primitive, Simple, Variety};
use crate::scan::xsd::{Model, TypeId};

/// How many alternatives a message lists.
const MOST_LISTED: usize = 12;
/// How many characters of a pattern it shows.
const MOST_SHOWN: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scan) enum Flaw {
    Spelling,
    Prefix,
    /// With the length that was found.
    Length(u64),
    Pattern(usize),
    /// The pattern passed a limit, so nothing is known of the value.
    TooAmbiguous(usize),
    Enumeration,
    Lower,
    Upper,
    TotalDigits,
    FractionDigits,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::scan) struct Misfit {
    kind: TypeId,
    pub flaw: Flaw,
    /// Which item of a list it is about.
    pub item: Option<usize>,
}

impl Misfit {
    pub(super) fn new(kind: TypeId, flaw: Flaw) -> Self {
        let item = None;
        Self { kind, flaw, item }
    }

    pub(super) fn in_item(self, index: usize) -> Self {
        let item = Some(index);
        Self { item, ..self }
    }

    /// The rule that is broken, and what completes "it must …".
    pub fn describe(&self, model: &Model) -> (&'static str, String) {
        let simple = model.simple(self.kind);
        match self.flaw {
            Flaw::Spelling => (
                "cvc-datatype-valid",
                format!("be {}", sort_of(model, simple, 0)),
            ),
            Flaw::Prefix => (
                "cvc-datatype-valid",
                "have a prefix that is declared".to_owned(),
            ),
            Flaw::Length(found) => length(simple, found),
            Flaw::Pattern(id) | Flaw::TooAmbiguous(id) => {
                let patterns = patterns(model, id);
                ("cvc-pattern-valid", format!("match the pattern {patterns}"))
            }
            Flaw::Enumeration => ("cvc-enumeration-valid", format!("be {}", choices(simple))),
            Flaw::Lower | Flaw::Upper => {
                let is_lower = self.flaw == Flaw::Lower;
                let bound = if is_lower {
                    &simple.lower
                } else {
                    &simple.upper
                };
                let (text, is_inclusive) = bound
                    .as_ref()
                    .map_or(("", true), |it| (&it.text, it.is_inclusive));
                let (rule, relation) = match (is_lower, is_inclusive) {
                    (true, true) => ("cvc-minInclusive-valid", "at least"),
                    (true, false) => ("cvc-minExclusive-valid", "more than"),
                    (false, true) => ("cvc-maxInclusive-valid", "at most"),
                    (false, false) => ("cvc-maxExclusive-valid", "less than"),
                };
                (rule, format!("be {relation} {text}"))
            }
            Flaw::TotalDigits => {
                let digits = counted(simple.total_digits.unwrap_or(0), "digit");
                ("cvc-totalDigits-valid", format!("have at most {digits}"))
            }
            Flaw::FractionDigits => {
                let digits = counted(simple.fraction_digits.unwrap_or(0), "digit");
                (
                    "cvc-fractionDigits-valid",
                    format!("have at most {digits} after the point"),
                )
            }
        }
    }
}

/// Joins alternatives, and says how many of a long list it leaves out.
pub(in crate::scan) fn listed(alternatives: impl Iterator<Item: Display>) -> String {
    let mut alternatives = alternatives.fuse();
    let mut shown = Vec::from_iter(
        alternatives
            .by_ref()
            .take(MOST_LISTED)
            .map(|it| it.to_string()),
    );
    match alternatives.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

fn counted(count: u64, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

fn patterns(model: &Model, id: usize) -> String {
    listed(model.patterns[id].sources.iter().map(|source| {
        let shown = &source[..source.floor_char_boundary(MOST_SHOWN)];
        let more = if shown.len() < source.len() {
            "…"
        } else {
            ""
        };
        format!(
            "`{}{more}`",
            shown.replace('\n', r"\n").replace('\r', r"\r")
        )
    }))
}

fn choices(simple: &Simple) -> String {
    let texts = simple.enumeration.iter().flat_map(|it| &it.texts);
    listed(texts.map(|text| fmt::from_fn(move |out| write!(out, "{text:?}"))))
}

fn length(simple: &Simple, found: u64) -> (&'static str, String) {
    let unit = match simple.variety {
        Variety::List(_) => "item",
        Variety::Atomic(Primitive::HexBinary | Primitive::Base64Binary) => "byte",
        _ => "character",
    };
    let (rule, relation, bound) = match (simple.length, simple.min_length) {
        (Some(exact), _) => ("cvc-length-valid", "exactly", exact),
        (_, Some(least)) if found < least => ("cvc-minLength-valid", "at least", least),
        _ => (
            "cvc-maxLength-valid",
            "at most",
            simple.max_length.unwrap_or(0),
        ),
    };
    (
        rule,
        format!("have {relation} {}, not {found}", counted(bound, unit)),
    )
}

/// What the values of a type look like. `depth` counts the unions around it.
fn sort_of(model: &Model, simple: &Simple, depth: usize) -> String {
    let primitive = match &simple.variety {
        _ if simple.enumeration.is_some() => return choices(simple),
        _ if depth > 2 => return "a value of another type".to_owned(),
        Variety::Union(members) => {
            let member = |&id: &TypeId| sort_of(model, model.simple(id), depth + 1);
            return listed(members.iter().map(member));
        }
        &Variety::List(item) => {
            let item = sort_of(model, model.simple(item), depth + 1);
            return format!("a list whose items are each {item}");
        }
        &Variety::Atomic(primitive) => primitive,
    };
    let words = match (simple.form, primitive) {
        (Form::Integer, _) => "a whole number",
        (Form::Language, _) => "a language code such as en-GB",
        (Form::NameToken, _) => "one word of letters, digits and `.-_:`",
        (Form::Name, _) => "a name that starts with a letter and has no blank",
        (Form::Free, Primitive::Any | Primitive::String) => "text",
        (_, Primitive::Any | Primitive::String) => {
            "a name that starts with a letter and has no blank or colon"
        }
        (_, Primitive::Boolean) => "true, false, 1 or 0",
        (_, Primitive::Decimal) => "a decimal number such as 1234.5",
        (_, Primitive::Float | Primitive::Double) => "a number such as 1234.5 or 1.2E3",
        (_, Primitive::Duration) => "a duration such as P1Y2M3DT4H5M6S",
        (_, Primitive::Moment(Parts::DateTime)) => "a date and time such as 2001-12-31T23:59:59",
        (_, Primitive::Moment(Parts::Time)) => "a time such as 23:59:59",
        (_, Primitive::Moment(Parts::Date)) => "a date such as 2001-12-31",
        (_, Primitive::Moment(Parts::YearMonth)) => "a year and month such as 2001-12",
        (_, Primitive::Moment(Parts::Year)) => "a year such as 2001",
        (_, Primitive::Moment(Parts::MonthDay)) => "a month and day such as --12-31",
        (_, Primitive::Moment(Parts::Day)) => "a day such as ---31",
        (_, Primitive::Moment(Parts::Month)) => "a month such as --12",
        (_, Primitive::HexBinary) => "pairs of hexadecimal digits",
        (_, Primitive::Base64Binary) => "base64 data",
        (_, Primitive::AnyUri) => "a URI",
        (_, Primitive::QName | Primitive::Notation) => "a name, with or without a prefix",
    };
    let mut sort = format!("{words} (xs:{})", simple.built_in);
    // In a union, a value may have failed on any facet of a member.
    if depth > 0 {
        let bounds = [("from", &simple.lower), ("to", &simple.upper)];
        for (word, bound) in bounds.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))) {
            let exclusive = if bound.is_inclusive { "" } else { " exclusive" };
            sort += &format!(" {word} {}{exclusive}", bound.text);
        }
        if let Some(&id) = simple.patterns.last() {
            sort += &format!(" that matches {}", patterns(model, id));
        } else if simple.has_length() {
            sort += " of the right length";
        }
    }
    sort
}
