//! One member of every group. The common folds lie side by side, with no box for each.

use super::{Average, Count, Max, Min, Sum, weight};
use crate::Result;
use crate::operators::{Fold, FoldKind};
use crate::value::Sequence;

type AnyFold = dyn Fold + Send;

/// A fold of one kind for each group.
pub(super) trait Column: Send {
    fn fold(&self, group: usize) -> &AnyFold;

    fn fold_mut(&mut self, group: usize) -> &mut AnyFold;

    /// Gives items to a group's fold, and keeps `bytes` up to date.
    fn take(&mut self, group: usize, items: &Sequence, bytes: &mut usize) -> Result<()> {
        self.fold_mut(group).weighed_items(items, bytes)
    }

    /// Adds a new fold, and gives the bytes that it takes.
    fn add(&mut self) -> usize;

    fn clear(&mut self);
}

pub(super) fn of_kind(kind: &FoldKind) -> Box<dyn Column> {
    match kind {
        FoldKind::Count => Box::new(Vec::<Count>::new()),
        FoldKind::Sum => Box::new(Vec::<Sum>::new()),
        FoldKind::Average => Box::new(Vec::<Average>::new()),
        FoldKind::Min => Box::new(Vec::<Min>::new()),
        FoldKind::Max => Box::new(Vec::<Max>::new()),
        _ => Box::new(Boxed(kind.clone(), Vec::new())),
    }
}

impl<F: Fold + Default + Send> Column for Vec<F> {
    fn fold(&self, group: usize) -> &AnyFold {
        &self[group]
    }

    fn fold_mut(&mut self, group: usize) -> &mut AnyFold {
        &mut self[group]
    }

    fn add(&mut self) -> usize {
        self.push(F::default());
        size_of::<F>()
    }

    fn clear(&mut self) {
        Vec::clear(self);
    }
}

struct Boxed(FoldKind, Vec<Box<AnyFold>>);

impl Column for Boxed {
    fn fold(&self, group: usize) -> &AnyFold {
        &*self.1[group]
    }

    fn fold_mut(&mut self, group: usize) -> &mut AnyFold {
        &mut *self.1[group]
    }

    fn add(&mut self) -> usize {
        let fold = self.0.start();
        let bytes = weight::ALLOCATION + size_of_val(&*fold) + fold.held_bytes();
        self.1.push(fold);
        bytes
    }

    fn clear(&mut self) {
        self.1.clear();
    }
}
