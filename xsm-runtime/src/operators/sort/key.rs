//! The keys of `order by` as bytes that compare as the values do.
//!
//! A key is its columns one after another, each a tag and a body that shows where it ends. A
//! descending column has its bits inverted. Numbers of different types compare in the widest, which
//! is known only at the end. So each is written in its own type, and in the rare column that has
//! several, all keys are written again.

use crate::Result;
use crate::operators::SortKey;
use crate::value::{Atomic, Decimal, Field, Reader};

/// With `empty greatest`, these two are inverted. NaN lies between the empty sequence and the rest.
const EMPTY: u8 = 0;
const NAN: u8 = 1;
/// Bytes that are not zero, and a zero.
const TEXT: u8 = 2;
/// The bits of a double.
const FLOATING: u8 = 3;
/// Plus the length of the whole part. That follows, then two digits of the fraction to a byte, and
/// a zero. All are inverted if the number is negative.
const EXACT: u8 = 0x80;

/// The bits of [`Column::precisions`].
const HAS_EXACT: u8 = 1;
const HAS_FLOAT: u8 = 2;
const HAS_DOUBLE: u8 = 4;

/// One key of every tuple.
#[derive(Clone)]
pub(super) struct Column {
    order: SortKey,
    /// Each key is checked against it as it comes, so that an error has a place in the input.
    first: Option<Atomic>,
    is_text: bool,
    precisions: u8,
}

impl Column {
    pub fn new(order: SortKey) -> Self {
        Self {
            order,
            first: None,
            is_text: false,
            precisions: 0,
        }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.order);
    }

    /// Whether the keys so far do not yet compare as bytes.
    #[inline]
    pub fn is_mixed(&self) -> bool {
        self.precisions & self.precisions.wrapping_sub(1) != 0
    }

    /// Whether promoting now would lose digits that a double, coming later, would have kept.
    pub fn may_widen_again(&self) -> bool {
        self.precisions == HAS_EXACT | HAS_FLOAT
    }

    pub fn accepts(&self, later: &Self) -> bool {
        let both = self.first.as_ref().zip(later.first.as_ref());
        both.is_none_or(|(known, key)| key.compare(known).is_ok())
    }

    pub fn absorb(&mut self, later: &mut Self) {
        self.first = self.first.take().or(later.first.take());
        self.is_text |= later.is_text;
        self.precisions |= later.precisions;
    }

    #[inline(always)]
    pub fn put(&mut self, key: Field<'_>, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        match (key, key.text_bytes()) {
            (_, Some(text)) if self.is_text => put_text(text, out),
            (Field::Integer(integer), _) if self.precisions & HAS_EXACT != 0 => {
                put_whole(integer.into(), out);
            }
            _ => self.put_atomic(key.optional_atomic()?, out)?,
        }
        if self.order.descending {
            invert(&mut out[start..]);
        }
        Ok(())
    }

    fn put_atomic(&mut self, key: Option<Atomic>, out: &mut Vec<u8>) -> Result<()> {
        let lowest = if self.order.empty_greatest { 0xFF } else { 0 };
        let Some(key) = key else {
            out.push(EMPTY ^ lowest);
            return Ok(());
        };
        match &self.first {
            Some(first) => {
                _ = key.compare(first).map_err(|error| {
                    error.with_code(crate::value::Dialect::code("XPTY0004", "XTDE1030"))
                })?
            }
            None => (self.first, self.is_text) = (Some(key.clone()), key.as_str().is_some()),
        }
        self.precisions |= match key {
            Atomic::Integer(..) | Atomic::Decimal(_) => HAS_EXACT,
            Atomic::Float(_) => HAS_FLOAT,
            Atomic::Double(_) => HAS_DOUBLE,
            _ => 0,
        };
        match &key {
            _ if key.is_nan() => out.push(NAN ^ lowest),
            Atomic::Untyped(text) | Atomic::String(text, _) | Atomic::AnyUri(text) => {
                put_text(text.as_bytes(), out);
            }
            Atomic::Integer(integer, _) => put_whole((*integer).into(), out),
            Atomic::Decimal(decimal) => put_decimal(*decimal, out),
            Atomic::Float(float) => put_floating((*float).into(), out),
            Atomic::Double(double) => put_floating(*double, out),
            Atomic::Boolean(value) => put_whole((*value).into(), out),
            Atomic::Moment(moment) => put_whole(moment.instant(), out),
            // Of the durations that have an order, one part is zero.
            Atomic::Duration(length) => put_whole(length.months() + length.nanoseconds(), out),
            Atomic::HexBinary(bytes) | Atomic::Base64Binary(bytes) => {
                put_text(
                    &Vec::from_iter(bytes.iter().flat_map(|it| [it >> 4, it & 15])),
                    out,
                );
            }
            // It has no order, so there is no second.
            Atomic::QName(_) => put_whole(0, out),
        }
        Ok(())
    }

    /// Copies this column of a key, as the widest type if it is mixed.
    pub fn promote(&self, key: &mut Reader<'_>, out: &mut Vec<u8>) {
        let flip = if self.order.descending { 0xFF } else { 0 };
        let (from, tag) = (key.0, key.byte() ^ flip);
        let number = match tag {
            TEXT => {
                while !key.is_empty() && key.byte() != flip {}
                None
            }
            FLOATING => {
                key.take(size_of::<f64>());
                None
            }
            0x40..0xC0 => Some(read_exact(tag, flip, key)),
            _ => None,
        };
        match number.filter(|_| self.is_mixed()) {
            None => out.extend_from_slice(&from[..from.len() - key.0.len()]),
            Some(text) => {
                let start = out.len();
                let double = match self.precisions & HAS_DOUBLE {
                    0 => text.parse::<f32>().map(f64::from),
                    _ => text.parse(),
                };
                put_floating(double.unwrap_or_default(), out);
                out[start..].iter_mut().for_each(|byte| *byte ^= flip);
            }
        }
    }

    /// Notes that all keys have been [promoted](Self::promote).
    pub fn keep_widest(&mut self) {
        self.precisions = self.precisions.checked_ilog2().map_or(0, |bit| 1 << bit);
    }
}

#[inline(always)]
fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// UTF-8 has no byte 0xFF, so adding one frees the zero.
#[inline(always)]
fn put_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(TEXT);
    out.extend(text.iter().map(|byte| byte.wrapping_add(1)));
    out.push(0);
}

fn put_floating(number: f64, out: &mut Vec<u8>) {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    out.push(FLOATING);
    out.extend_from_slice(&if number < 0.0 { !bits } else { bits | 1 << 63 }.to_be_bytes());
}

#[inline]
fn put_whole(number: i128, out: &mut Vec<u8>) {
    put_exact(number < 0, number.unsigned_abs(), &[], out);
}

fn put_decimal(decimal: Decimal, out: &mut Vec<u8>) {
    let (mantissa, scale) = (decimal.mantissa(), decimal.scale());
    let unit = 10_u128.pow(scale);
    let (whole, fraction) = (
        mantissa.unsigned_abs() / unit,
        mantissa.unsigned_abs() % unit,
    );
    let mut fraction = fraction * 10_u128.pow(scale % 2);
    let mut pairs = [0; Decimal::MAX_SCALE as usize / 2];
    let pairs = &mut pairs[..scale.div_ceil(2) as usize];
    for pair in pairs.iter_mut().rev() {
        (*pair, fraction) = ((fraction % 100) as u8 + 1, fraction / 100);
    }
    let length = pairs
        .iter()
        .rposition(|&pair| pair > 1)
        .map_or(0, |last| last + 1);
    put_exact(mantissa < 0, whole, &pairs[..length], out);
}

#[inline(always)]
fn put_exact(is_negative: bool, whole: u128, pairs: &[u8], out: &mut Vec<u8>) {
    let (start, length) = (out.len(), 16 - whole.leading_zeros() / 8);
    out.push(EXACT + length as u8);
    out.extend_from_slice(&whole.wrapping_shl(8 * (16 - length)).to_be_bytes());
    out.truncate(start + 1 + length as usize);
    out.extend_from_slice(pairs);
    out.push(0);
    if is_negative {
        invert(&mut out[start..]);
    }
}

/// The number as text, which is what rounds rightly to either floating type.
fn read_exact(tag: u8, flip: u8, key: &mut Reader<'_>) -> String {
    let (sign, negation) = if tag < EXACT { ("-", 0xFF) } else { ("", 0) };
    let mut next = || {
        key.0
            .split_off_first()
            .map_or(0, |byte| byte ^ flip ^ negation)
    };
    let whole = (EXACT..tag ^ negation).fold(0, |whole, _| whole << 8 | u128::from(next()));
    let pairs = std::iter::from_fn(|| next().checked_sub(1).map(|pair| format!("{pair:02}")));
    format!("{sign}{whole}.{}", String::from_iter(pairs))
}
