//! Checks a text against a simple type.
//!
//! Enumerations, fixed values and identity constraints compare values, not spellings. For them a check
//! also makes a *key*: bytes that are equal exactly when the values are. A string is its own key. Any
//! other value starts with a byte that UTF-8 never has.

use std::cmp::Ordering;

use smol_str::SmolStr;

use super::decimal::Decimal;
use super::lexical::{self, normalized, trimmed, words};
use super::misfit::{Flaw, Misfit};
use super::{Form, Ordered, Primitive, Simple, Variety, WhiteSpace};
use crate::scan::xsd::names::{is_ncname, split_qname};
use crate::scan::xsd::pattern::Matchers;
use crate::scan::xsd::{Model, TypeId, with_stack};
use crate::scan::{leading_name, leading_token};

const TYPED: u8 = 0xF8;
const NEXT_ITEM: u8 = 0xF9;

/// Gives the namespace of a prefix, which may be empty.
pub(in crate::scan) type Prefixes<'a> = &'a (dyn Fn(&str) -> Option<SmolStr> + Sync);

#[derive(Default)]
pub(in crate::scan) struct Judge {
    matchers: Matchers,
    /// The key of the last value, if it was asked for.
    pub key: Vec<u8>,
    /// The IDs, references and names of entities in the last value.
    pub mentions: Vec<(Form, SmolStr)>,
}

/// What stays the same for all the parts of one value.
struct Case<'a> {
    model: &'a Model,
    prefixes: Prefixes<'a>,
}

impl Judge {
    #[inline]
    pub fn check(
        &mut self,
        model: &Model,
        kind: TypeId,
        text: &str,
        prefixes: Prefixes<'_>,
        needs_key: bool,
    ) -> Result<(), Misfit> {
        self.key.clear();
        self.mentions.clear();
        self.value(&Case { model, prefixes }, kind, text, needs_key)
    }

    fn value(
        &mut self,
        case: &Case<'_>,
        kind: TypeId,
        text: &str,
        needs_key: bool,
    ) -> Result<(), Misfit> {
        let simple = case.model.simple(kind);
        let needs_key = needs_key || simple.enumeration.is_some();
        let start = self.key.len();
        let misfit = |flaw| Misfit::new(kind, flaw);
        let mut white_space = simple.white_space;
        // A value that is none of those listed is best told so, whatever else it breaks.
        let own = match &simple.variety {
            &Variety::Atomic(primitive) => {
                (self.atom(case, simple, primitive, text, needs_key)).map_err(misfit)
            }
            &Variety::List(item) => {
                let count = self.list(case, item, text, needs_key)?;
                check_length(simple, count).map_err(misfit)
            }
            Variety::Union(members) => {
                let member = self.union(case, members, text, needs_key).map_err(misfit)?;
                white_space = case.model.simple(member).white_space;
                Ok(())
            }
        };
        if let Some(listed) = &simple.enumeration
            && !listed.keys.contains(&self.key[start..])
        {
            return Err(misfit(Flaw::Enumeration));
        }
        own?;
        if !simple.patterns.is_empty() {
            let text = normalized(text, white_space);
            for &id in simple.patterns.iter().rev() {
                match self.matchers.matches(id, &case.model.patterns[id], &text) {
                    Ok(true) => {}
                    Ok(false) => return Err(misfit(Flaw::Pattern(id))),
                    Err(_) => return Err(misfit(Flaw::TooAmbiguous(id))),
                }
            }
        }
        Ok(())
    }

    /// Gives the number of items.
    #[inline(never)]
    fn list(
        &mut self,
        case: &Case<'_>,
        item: TypeId,
        text: &str,
        needs_key: bool,
    ) -> Result<usize, Misfit> {
        let mut count = 0;
        for word in words(text) {
            if needs_key && count > 0 {
                self.key.push(NEXT_ITEM);
            }
            let length = self.key.len();
            (self.value(case, item, word, needs_key)).map_err(|it| it.in_item(count))?;
            if !needs_key {
                self.key.truncate(length);
            }
            count += 1;
        }
        Ok(count)
    }

    /// Gives the first member that takes the text.
    #[inline(never)]
    fn union(
        &mut self,
        case: &Case<'_>,
        members: &[TypeId],
        text: &str,
        needs_key: bool,
    ) -> Result<TypeId, Flaw> {
        let (key, mentions) = (self.key.len(), self.mentions.len());
        for &member in members {
            match with_stack(|| self.value(case, member, text, needs_key)) {
                Ok(()) => return Ok(member),
                Err(Misfit {
                    flaw: flaw @ Flaw::TooAmbiguous(_),
                    ..
                }) => return Err(flaw),
                Err(_) => {
                    self.key.truncate(key);
                    self.mentions.truncate(mentions);
                }
            }
        }
        Err(Flaw::Spelling)
    }

    #[inline]
    fn atom(
        &mut self,
        case: &Case<'_>,
        simple: &Simple,
        primitive: Primitive,
        text: &str,
        needs_key: bool,
    ) -> Result<(), Flaw> {
        if matches!(primitive, Primitive::Any | Primitive::String) {
            return self.string(simple, &normalized(text, simple.white_space), needs_key);
        }
        let text = trimmed(text);
        if needs_key {
            self.key.extend([TYPED, tag(primitive)]);
        }
        let needs_value = needs_key || simple.lower.is_some() || simple.upper.is_some();
        let spelt = |is_right: bool| is_right.then_some(()).ok_or(Flaw::Spelling);
        match primitive {
            Primitive::Decimal => self.decimal(simple, text, needs_key),
            Primitive::Moment(parts) if !needs_value => spelt(parts.parse(text).is_some()),
            Primitive::Float | Primitive::Double if !needs_value => spelt(lexical::is_float(text)),
            Primitive::Moment(_) | Primitive::Float | Primitive::Double | Primitive::Duration => {
                self.ordered(simple, primitive, text)
            }
            Primitive::Boolean => {
                let value = lexical::boolean(text).ok_or(Flaw::Spelling)?;
                self.key.push(value.into());
                Ok(())
            }
            Primitive::QName | Primitive::Notation => self.qualified_name(case, text),
            _ => self.octets(simple, primitive, text, needs_key),
        }
    }

    #[inline]
    fn string(&mut self, simple: &Simple, text: &str, needs_key: bool) -> Result<(), Flaw> {
        if needs_key {
            self.key.extend_from_slice(text.as_bytes());
        }
        let is_spelt_right = match simple.form {
            Form::Free | Form::Integer => true,
            Form::Language => lexical::is_language(text),
            Form::NameToken => !text.is_empty() && leading_token(text).len() == text.len(),
            Form::Name => !text.is_empty() && leading_name(text).len() == text.len(),
            Form::NcName => is_ncname(text),
            Form::Id | Form::IdRef | Form::Entity => {
                self.mentions.push((simple.form, text.into()));
                is_ncname(text)
            }
        };
        if !is_spelt_right {
            return Err(Flaw::Spelling);
        }
        // A character has one to four bytes, and mostly that settles it.
        let is_surely_right = simple.length.is_none()
            && check_length(simple, text.len()).is_ok()
            && check_length(simple, text.len().div_ceil(4)).is_ok();
        match is_surely_right {
            true => Ok(()),
            false => check_length(simple, text.chars().count()),
        }
    }

    #[inline]
    fn decimal(&mut self, simple: &Simple, text: &str, needs_key: bool) -> Result<(), Flaw> {
        let number = Decimal::parse(text).ok_or(Flaw::Spelling)?;
        if needs_key {
            self.key.push(number.is_negative.into());
            self.key.extend_from_slice(number.whole);
            self.key.push(b'.');
            self.key.extend_from_slice(number.fraction);
        }
        let (whole, fraction) = (number.whole.len() as u64, number.fraction.len() as u64);
        if number.has_point && simple.form == Form::Integer {
            Err(Flaw::Spelling)
        } else if simple.fraction_digits.is_some_and(|most| fraction > most) {
            Err(Flaw::FractionDigits)
        } else if simple
            .total_digits
            .is_some_and(|most| whole + fraction > most)
        {
            Err(Flaw::TotalDigits)
        } else {
            check_bounds(simple, &Ordered::Decimal(number))
        }
    }

    #[inline(never)]
    fn ordered(&mut self, simple: &Simple, primitive: Primitive, text: &str) -> Result<(), Flaw> {
        let value = Ordered::parse(primitive, text).ok_or(Flaw::Spelling)?;
        let parts = match &value {
            // Adding zero makes the two zeros one.
            Ordered::Float(float) => [(float + 0.0).to_bits().into(), 0, 0],
            Ordered::Instant(instant) => instant.key(),
            Ordered::Duration(duration) => duration.key(),
            Ordered::Decimal(_) => [0; 3],
        };
        // Seven bits at a time, so that no byte is taken for a separator.
        for part in parts {
            let mut rest = (part << 1 ^ part >> 127) as u128;
            while rest > 0 {
                self.key.push(rest as u8 & 0x7F);
                rest >>= 7;
            }
            self.key.push(0x80);
        }
        check_bounds(simple, &value)
    }

    /// The facets on length do not apply to these.
    #[inline(never)]
    fn qualified_name(&mut self, case: &Case<'_>, text: &str) -> Result<(), Flaw> {
        let (prefix, local) = split_qname(text).ok_or(Flaw::Spelling)?;
        let namespace = (case.prefixes)(prefix).ok_or(Flaw::Prefix)?;
        for part in [local, " ", &namespace] {
            self.key.extend_from_slice(part.as_bytes());
        }
        Ok(())
    }

    /// Binary data, or a URI.
    #[inline(never)]
    fn octets(
        &mut self,
        simple: &Simple,
        primitive: Primitive,
        text: &str,
        needs_key: bool,
    ) -> Result<(), Flaw> {
        let kept = if needs_key { text } else { "" };
        let length = match primitive {
            Primitive::HexBinary => {
                self.key
                    .extend(kept.bytes().map(|it| it.to_ascii_uppercase()));
                lexical::hex_length(text)
            }
            Primitive::Base64Binary => {
                self.key.extend(words(kept).flat_map(str::bytes));
                lexical::base64_length(text)
            }
            _ => {
                let text = normalized(text, WhiteSpace::Collapse);
                self.key.extend_from_slice(text.as_bytes());
                lexical::is_uri(&text).then(|| text.chars().count())
            }
        };
        check_length(simple, length.ok_or(Flaw::Spelling)?)
    }
}

fn tag(primitive: Primitive) -> u8 {
    match primitive {
        Primitive::Moment(parts) => parts as u8,
        Primitive::Any | Primitive::String => b's',
        Primitive::Boolean => b'b',
        Primitive::Decimal => b'n',
        Primitive::Float => b'f',
        Primitive::Double => b'd',
        Primitive::Duration => b'p',
        Primitive::HexBinary => b'x',
        Primitive::Base64Binary => b'6',
        Primitive::AnyUri => b'u',
        Primitive::QName => b'q',
        Primitive::Notation => b'o',
    }
}

#[inline]
fn check_length(simple: &Simple, length: usize) -> Result<(), Flaw> {
    let found = length as u64;
    let fits = simple.length.is_none_or(|exact| found == exact)
        && simple.min_length.is_none_or(|least| found >= least)
        && simple.max_length.is_none_or(|most| found <= most);
    fits.then_some(()).ok_or(Flaw::Length(found))
}

#[inline(always)]
fn check_bounds(simple: &Simple, value: &Ordered<&[u8]>) -> Result<(), Flaw> {
    match (&simple.lower, &simple.upper) {
        (Some(lower), _) if !lower.admits(value, Ordering::Greater) => Err(Flaw::Lower),
        (_, Some(upper)) if !upper.admits(value, Ordering::Less) => Err(Flaw::Upper),
        _ => Ok(()),
    }
}
