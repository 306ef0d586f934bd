//! The one shape that all rows have: what types declare, widened by what values show.

use std::collections::BTreeSet;

use arrow_schema::{DataType, Field, TimeUnit};
use foldhash::HashMap;
use xsm_runtime::ports::typed::{Declared, Token};
use xsm_runtime::value::AtomicType;

use super::{misfit, next};
use crate::load::listed;
use crate::model::{Digits, Type};
use crate::output::arrow::{NARROW_DIGITS, WIDE_DIGITS};
use crate::output::catalog::decimal_parts;
use crate::{Error, ErrorKind, Result};

/// Readers of Arrow refuse a schema that nests much deeper.
const MOST_LEVELS: usize = 50;
/// Every row costs time for each column, so keys that never repeat must be refused.
const MOST_FIELDS: usize = 10_000;

#[derive(Clone, Default)]
pub enum Shape {
    /// There has been no value.
    #[default]
    Unknown,
    Scalar(Scalar),
    List(Box<Shape>),
    Struct(Fields),
}

#[derive(Clone, Copy, Default)]
pub struct Scalar {
    pub kind: Type,
    /// Those of its decimals, if they are fixed.
    pub digits: Option<Digits>,
    /// Otherwise, whether the scale is 0 and not a generous one, unless values need more.
    pub is_whole: bool,
    /// Whether its timestamps have time zones, once that is known.
    pub is_zoned: Option<bool>,
    /// The most digits before a point, and after it.
    pub extent: (usize, usize),
}

#[derive(Clone, Default)]
pub struct Fields {
    pub list: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
}

impl Fields {
    /// `expected` is where the name is if keys come in their usual order.
    #[inline]
    pub fn find(&self, name: &str, expected: usize) -> Option<usize> {
        match self.list.get(expected) {
            Some(field) if field.0 == name => Some(expected),
            _ => self.places.get(name).copied(),
        }
    }

    fn push(&mut self, name: String, shape: Shape) -> usize {
        self.places.insert(name.clone(), self.list.len());
        self.list.push((name, shape));
        self.list.len() - 1
    }
}

impl FromIterator<(String, Shape)> for Shape {
    fn from_iter<T: IntoIterator<Item = (String, Shape)>>(list: T) -> Self {
        let mut fields = Fields::default();
        (list.into_iter()).for_each(|(name, shape)| _ = fields.push(name, shape));
        Self::Struct(fields)
    }
}

impl Scalar {
    pub fn of(kind: Type) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }

    fn data_type(self) -> DataType {
        /// As `xsm infer` gives, so that the files of different runs have one type.
        const GENEROUS_SCALE: usize = 18;
        let (whole, scale) = self.extent;
        let decimal = |precision: u8| {
            let wanted = if self.is_whole { 0 } else { GENEROUS_SCALE };
            let room = usize::from(precision).checked_sub(whole)?;
            (scale <= room).then(|| wanted.clamp(scale, room) as i8)
        };
        match self.kind {
            Type::Text => DataType::Utf8,
            Type::Integer => DataType::Int64,
            Type::Double => DataType::Float64,
            Type::Boolean => DataType::Boolean,
            Type::Date => DataType::Date32,
            Type::Timestamp => DataType::Timestamp(
                TimeUnit::Microsecond,
                (self.is_zoned == Some(true)).then(|| "UTC".into()),
            ),
            Type::Decimal => match (self.digits, decimal(NARROW_DIGITS), decimal(WIDE_DIGITS)) {
                (Some(fixed), ..) => DataType::Decimal128(fixed.precision, fixed.scale as i8),
                (_, Some(scale), _) => DataType::Decimal128(NARROW_DIGITS, scale),
                (_, _, Some(scale)) => DataType::Decimal256(WIDE_DIGITS, scale),
                _ => DataType::Utf8,
            },
        }
    }

    /// Makes room for a value, and says whether it has had to become text for that.
    fn cover(&mut self, value: Self) -> bool {
        use Type::{Decimal, Double, Integer, Text, Timestamp};
        let earlier = self.kind;
        self.extent.0 = self.extent.0.max(value.extent.0);
        self.extent.1 = self.extent.1.max(value.extent.1);
        self.is_zoned = self.is_zoned.or(value.is_zoned);
        self.kind = match (earlier, value.kind) {
            (Timestamp, Timestamp) if self.is_zoned != value.is_zoned => Text,
            (one, other) if one == other => one,
            (Integer | Decimal, Integer | Decimal) => Decimal,
            (Integer | Decimal | Double, Integer | Decimal | Double) => Double,
            _ => Text,
        };
        self.kind == Text && (earlier, value.kind) != (Text, Text)
    }

    fn of_token(token: Token<'_>) -> Result<Self> {
        let (kind, extent, is_zoned) = match token {
            Token::Text(_) => (Type::Text, (0, 0), None),
            Token::Integer(number) => {
                let digits = number
                    .unsigned_abs()
                    .checked_ilog10()
                    .map_or(0, |it| it + 1);
                (Type::Integer, (digits as usize, 0), None)
            }
            Token::Decimal(text) => {
                let (_, whole, fraction) = decimal_parts(text)?;
                let extent = (whole.len(), fraction.trim_end_matches('0').len());
                (Type::Decimal, extent, None)
            }
            Token::Double(_) => (Type::Double, (0, 0), None),
            Token::Boolean(_) => (Type::Boolean, (0, 0), None),
            Token::Date(_) => (Type::Date, (0, 0), None),
            Token::Timestamp(_, zone) => (Type::Timestamp, (0, 0), Some(zone.is_some())),
            _ => return Err(misfit()),
        };
        Ok(Self {
            extent,
            is_zoned,
            ..Self::of(kind)
        })
    }
}

impl Shape {
    pub fn of(declared: &Declared) -> Self {
        const KINDS: [(AtomicType, Type); 7] = [
            (AtomicType::Integer, Type::Integer),
            (AtomicType::Decimal, Type::Decimal),
            (AtomicType::Double, Type::Double),
            (AtomicType::Float, Type::Double),
            (AtomicType::Boolean, Type::Boolean),
            (AtomicType::Date, Type::Date),
            (AtomicType::DateTime, Type::Timestamp),
        ];
        match declared {
            Declared::Unknown | Declared::Atomic(AtomicType::AnyAtomic | AtomicType::Numeric) => {
                Self::Unknown
            }
            Declared::Atomic(atomic) => {
                let kind = KINDS.iter().find(|it| atomic.is_subtype_of(it.0));
                Self::Scalar(Scalar::of(kind.map_or(Type::Text, |it| it.1)))
            }
            Declared::List(members) => Self::List(Box::new(Self::of(members))),
            Declared::Struct(fields) => {
                Self::from_iter(fields.iter().map(|it| (it.0.clone(), Self::of(&it.1))))
            }
        }
    }

    /// Whether no value that fits it can change its type.
    pub fn is_settled(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::Scalar(it) => match it.kind {
                Type::Decimal => it.digits.is_some(),
                Type::Timestamp => it.is_zoned.is_some(),
                _ => true,
            },
            Self::List(items) => items.is_settled(),
            Self::Struct(fields) => fields.list.iter().all(|field| field.1.is_settled()),
        }
    }

    /// Parquet has no struct without fields, so that is text, as is what has had no value.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Scalar(scalar) => scalar.data_type(),
            Self::List(items) => DataType::new_list(items.data_type(), true),
            Self::Struct(fields) if !fields.list.is_empty() => {
                let field = |it: &(String, Self)| Field::new(&it.0, it.1.data_type(), true);
                DataType::Struct(fields.list.iter().map(field).collect())
            }
            _ => DataType::Utf8,
        }
    }
}

/// Widens a shape until it takes every row.
#[derive(Default)]
pub struct Learner {
    fields: usize,
    /// The keys whose values have changed what they were taken for.
    lists: BTreeSet<String>,
    texts: BTreeSet<String>,
}

impl Learner {
    pub fn learn(&mut self, shape: &mut Shape, mut row: &[u8]) -> Result<()> {
        self.value(shape, next(&mut row)?, &mut row, ("", 0))
    }

    fn value<'a>(
        &mut self,
        shape: &mut Shape,
        token: Token<'a>,
        row: &mut &'a [u8],
        (key, level): (&str, usize),
    ) -> Result<()> {
        if level > MOST_LEVELS {
            let message = format!(
                "the value of {key:?} nests deeper than the limit of {MOST_LEVELS} for Parquet and Arrow"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        match (&mut *shape, token) {
            (_, Token::Null) => {}
            (Shape::List(items), Token::List) => loop {
                match next(row)? {
                    Token::End => break,
                    token => self.value(items, token, row, (key, level + 1))?,
                }
            },
            (Shape::Struct(fields), Token::Struct) => {
                let mut place = usize::MAX;
                while let Token::Key(key) = next(row)? {
                    place = match fields.find(key, place.wrapping_add(1)) {
                        Some(place) => place,
                        None => self.add_field(fields, key)?,
                    };
                    self.value(&mut fields.list[place].1, next(row)?, row, (key, level + 1))?;
                }
            }
            // One item is a list of one, since a sequence does not tell them apart.
            (Shape::List(items), _) => self.value(items, token, row, (key, level + 1))?,
            (_, Token::List) => {
                if !matches!(shape, Shape::Unknown) {
                    self.lists.insert(format!("{key:?}"));
                }
                *shape = Shape::List(Box::new(std::mem::take(shape)));
                self.value(shape, token, row, (key, level))?;
            }
            (Shape::Unknown, Token::Struct) => {
                *shape = Shape::Struct(Fields::default());
                self.value(shape, token, row, (key, level))?;
            }
            (Shape::Unknown, _) => *shape = Shape::Scalar(Scalar::of_token(token)?),
            (Shape::Struct(_), _) | (_, Token::Struct) => {
                let message = format!(
                    "the value of {key:?} is a map in one place and not in another, \
                     and a column of Parquet or Arrow has one type"
                );
                return Err(Error::dynamic("XPTY0004", message));
            }
            (Shape::Scalar(scalar), _) => {
                if scalar.cover(Scalar::of_token(token)?) {
                    self.texts.insert(format!("{key:?}"));
                }
            }
        }
        Ok(())
    }

    fn add_field(&mut self, fields: &mut Fields, key: &str) -> Result<usize> {
        self.fields += 1;
        if self.fields > MOST_FIELDS {
            let message = format!(
                "the rows have more different keys than the limit of {MOST_FIELDS}; \
                 give such values as an array of maps, each with a name and a value"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(fields.push(key.to_owned(), Shape::Unknown))
    }

    pub fn warnings(self) -> Vec<String> {
        let lists = "these keys have several values in some rows, so they are lists in this file; \
                     array { } makes them lists in every file";
        let texts = "these keys are text in this file, since no other type keeps all their values";
        let all = [(lists, self.lists), (texts, self.texts)].into_iter();
        let all = all.filter(|it| !it.1.is_empty());
        Vec::from_iter(all.map(|(text, keys)| format!("{text}: {}", listed(&Vec::from_iter(keys)))))
    }
}
