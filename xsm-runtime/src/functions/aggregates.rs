//! The folds as functions, for sequences that are already held.

use crate::Result;
use crate::operators::{Average, Distinct, Fold, HashIndex, Max, Min, Sum};
use crate::value::{Field, Sequence};

fn fold(mut fold: impl Fold, values: &Sequence) -> Result<Sequence> {
    fold.items(values)?;
    fold.finish()
}

/// `fn:sum`
pub fn sum(values: &Sequence) -> Result<Sequence> {
    fold(Sum::new(), values)
}

/// `fn:sum`, with the result for no values.
pub fn sum_or(values: &Sequence, zero: &Sequence) -> Result<Sequence> {
    if values.is_empty() {
        return Ok(zero.clone());
    }
    sum(values)
}

/// `fn:avg`
pub fn average(values: &Sequence) -> Result<Sequence> {
    fold(Average::new(), values)
}

/// `fn:min`
pub fn min(values: &Sequence) -> Result<Sequence> {
    fold(Min::new(), values)
}

/// `fn:max`
pub fn max(values: &Sequence) -> Result<Sequence> {
    fold(Max::new(), values)
}

/// `fn:distinct-values`
pub fn distinct_values(values: &Sequence) -> Result<Sequence> {
    fold(Distinct::new(), values)
}

/// The values, in order and once each, of the indexed tuples whose keys `=` these.
pub fn probe(index: &Sequence, keys: &Sequence) -> Result<Sequence> {
    HashIndex::of(index)?.probe(Field::Items(keys))
}
