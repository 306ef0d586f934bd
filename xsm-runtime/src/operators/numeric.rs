//! `sum`, `avg`, `min` and `max`, which read untyped text as doubles.

use std::cmp::Ordering;

use super::each_atomic;
use crate::operators::Fold;
use crate::value::{
    Atomic, AtomicType, Carry, Decimal, Item, Operator, Sequence, Sink, parse_double,
};
use crate::{Error, Result};

/// The values of a piece of the input. Rounding and promotion depend on all before them, so
/// another thread only lists them.
type Log = Option<Box<Listed>>;

#[derive(Clone, Default)]
struct Listed(Vec<Atomic>);

/// `fn:sum`
#[derive(Clone, Default)]
pub struct Sum {
    total: Option<Atomic>,
    log: Log,
}

impl Sum {
    /// With nothing added.
    pub fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, value: &Atomic) -> Result<()> {
        match (&mut self.total, value) {
            (_, Atomic::Untyped(text)) => return self.add_text(text),
            (Some(Atomic::Double(total)), Atomic::Double(double)) => *total += double,
            (Some(Atomic::Integer(total, AtomicType::Integer)), Atomic::Integer(integer, _))
                if let Some(sum) = total.checked_add(*integer) =>
            {
                *total = sum
            }
            (Some(Atomic::Decimal(total)), Atomic::Decimal(decimal))
                if let Some(sum) = total.checked_add(*decimal) =>
            {
                *total = sum
            }
            (None, Atomic::Integer(integer, kind)) => {
                self.total = Some(Atomic::Integer(*integer, *kind))
            }
            _ => self.total = Some(self.total_with(value)?),
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        self.add(&parse_double(text)?.into())
    }

    fn total_with(&self, value: &Atomic) -> Result<Atomic> {
        let family = |value: &Atomic| match value.atomic_type() {
            kind @ (AtomicType::YearMonthDuration | AtomicType::DayTimeDuration) => Some(kind),
            _ => value.is_numeric().then_some(AtomicType::Numeric),
        };
        let message = match (&self.total, family(value)) {
            (None, Some(_)) => return Ok(value.clone()),
            (Some(total), kind) if kind == family(total) => {
                return Operator::Add.apply(total, value);
            }
            (Some(total), _) => format!(
                "cannot add {} to {}",
                value.atomic_type(),
                total.atomic_type()
            ),
            (None, None) => format!("cannot add values of {}", value.atomic_type()),
        };
        Err(Error::dynamic("FORG0006", message).with_value(value.text()))
    }

    fn result(self) -> Result<Sequence> {
        Ok(self.total.unwrap_or(Atomic::from(0)).into())
    }

    pub(super) fn is_new(&self) -> bool {
        self.total.is_none() & self.log.is_none()
    }

    fn state(self) -> Sequence {
        self.total.into()
    }

    fn restore(&mut self, state: &Sequence) -> Result<()> {
        self.items(state)
    }
}

/// `fn:avg`
#[derive(Clone, Default)]
pub struct Average {
    sum: Sum,
    count: i64,
    log: Log,
}

impl Average {
    /// With nothing added.
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn add(&mut self, value: &Atomic) -> Result<()> {
        self.count += 1;
        match (&mut self.sum.total, value) {
            (Some(Atomic::Integer(total, _)), Atomic::Integer(integer, _)) => {
                // The result is a decimal anyway, and a total of them overflows much later.
                let widened = || Atomic::Decimal(Decimal::from(*total) + Decimal::from(*integer));
                match total.checked_add(*integer) {
                    Some(sum) => *total = sum,
                    None => self.sum.total = Some(widened()),
                }
                Ok(())
            }
            _ => self.sum.add(value),
        }
    }

    fn result(self) -> Result<Sequence> {
        let average = (self.sum.total.as_ref())
            .map(|total| Operator::Divide.apply(total, &self.count.into()));
        Ok(average.transpose()?.into())
    }

    pub(super) fn is_new(&self) -> bool {
        self.sum.is_new() & (self.count == 0)
    }

    fn state(self) -> Sequence {
        [self.count.into(), self.sum.state()].into_iter().collect()
    }

    fn restore(&mut self, state: &Sequence) -> Result<()> {
        self.count = state.slice(0..1).as_int()?;
        self.sum.restore(&state.slice(1..2))
    }
}

/// Keeps the greatest value or the least.
#[derive(Clone, Default)]
pub struct Extreme<const IS_MAX: bool> {
    best: Option<Atomic>,
    log: Log,
}

/// `fn:min`
pub type Min = Extreme<false>;

/// `fn:max`
pub type Max = Extreme<true>;

impl<const IS_MAX: bool> Extreme<IS_MAX> {
    const BETTER: Ordering = if IS_MAX {
        Ordering::Greater
    } else {
        Ordering::Less
    };

    /// Having seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn add(&mut self, value: &Atomic) -> Result<()> {
        match (&mut self.best, value) {
            (_, Atomic::Untyped(text)) => return self.add(&parse_double(text)?.into()),
            (Some(Atomic::Double(best)), &Atomic::Double(double)) => {
                if double.is_nan() || double.partial_cmp(best) == Some(Self::BETTER) {
                    *best = double;
                }
            }
            (Some(Atomic::Integer(best, best_type)), Atomic::Integer(integer, its_type)) => {
                if integer.cmp(best) == Self::BETTER {
                    (*best, *best_type) = (*integer, *its_type);
                }
            }
            (Some(Atomic::Moment(best)), Atomic::Moment(moment))
                if moment.is_ordered()
                    && let Some(order) = moment.order(best) =>
            {
                if order == Self::BETTER {
                    *best = *moment;
                }
            }
            (best, _) => *best = Some(Self::better(best.as_ref().unwrap_or(value), value)?),
        }
        Ok(())
    }

    /// The better of the two, promoted to the type in which they were compared.
    fn better(best: &Atomic, value: &Atomic) -> Result<Atomic> {
        let order = (value.compare(best)).map_err(|error| error.with_code("FORG0006"))?;
        let (winner, loser) = if value.is_nan() || order == Some(Self::BETTER) {
            (value, best)
        } else {
            (best, value)
        };
        match (winner, loser) {
            (Atomic::Double(_), _) => Ok(winner.clone()),
            (_, Atomic::Double(_) | Atomic::Float(_)) => winner.cast(loser.atomic_type()),
            (Atomic::AnyUri(text), Atomic::String(..)) => Ok(Atomic::string(text.clone())),
            _ => Ok(winner.clone()),
        }
    }

    fn result(self) -> Result<Sequence> {
        Ok(self.best.into())
    }

    pub(super) fn is_new(&self) -> bool {
        self.best.is_none() & self.log.is_none()
    }

    fn state(self) -> Sequence {
        self.best.into()
    }

    fn restore(&mut self, state: &Sequence) -> Result<()> {
        self.best = state.as_optional_atomic()?.cloned();
        Ok(())
    }
}

/// Implements a fold that keeps one value, from its `add`, `result`, `state` and `restore`.
macro_rules! register {
    ($($fold:ty),*) => {$(
        impl $fold {
            #[inline]
            fn take(&mut self, value: &Atomic) -> Result<()> {
                let Some(log) = &mut self.log else {
                    return self.add(value);
                };
                log.0.push(match value {
                    Atomic::Untyped(text) => parse_double(text)?.into(),
                    _ => value.clone(),
                });
                Ok(())
            }

            fn replay(&mut self, later: &Self) -> Result<()> {
                later.log.iter().flat_map(|log| &log.0).try_for_each(|value| self.add(value))
            }
        }

        impl Carry for $fold {
            fn follow(&mut self, _: &Self) -> bool {
                self.log = Some(Box::default());
                true
            }

            fn accepts(&self, later: &Self) -> bool {
                self.clone().replay(later).is_ok()
            }

            fn absorb(&mut self, later: &mut Self) -> Result<()> {
                self.replay(later)
            }
        }

        impl Sink for $fold {
            #[inline]
            fn item(&mut self, item: &Item) -> Result<()> {
                each_atomic(item, |value| self.take(value))
            }

            #[inline]
            fn untyped(&mut self, text: &str) -> Result<()> {
                self.take(&Atomic::Double(parse_double(text)?))
            }
        }

        impl Fold for $fold {
            #[inline]
            fn finish(&mut self) -> Result<Sequence> {
                std::mem::take(self).result()
            }

            #[inline]
            fn reset(&mut self) {
                *self = Self::new();
            }

            fn suspend(&mut self) -> Result<Sequence> {
                Ok(std::mem::take(self).state())
            }

            fn resume(&mut self, state: &Sequence) -> Result<()> {
                self.restore(state)
            }
        }
    )*};
}

register!(Sum, Average, Min, Max);
