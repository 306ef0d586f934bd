//! One member of every group. The common folds lie side by side, with no box for each.

use crate::Result;
use crate::operators::storage::{empty, fetch};
use crate::operators::{Average, Count, Exists, First, Fold, FoldKind, Items, Last, Max, Min, Sum};
use crate::value::Field;
use crate::value::budget::ALLOCATION;

type AnyFold = dyn Fold + Send;

macro_rules! columns {
    ($($kind:ident),*) => {
        /// A fold of one kind for each group.
        pub(super) enum Column {
            $($kind(Vec<$kind>),)*
            Boxed(FoldKind, Vec<Box<AnyFold>>),
        }

        impl Column {
            pub fn new(kind: &FoldKind) -> Self {
                match kind {
                    $(FoldKind::$kind => Self::$kind(Vec::new()),)*
                    _ => Self::Boxed(kind.clone(), Vec::new()),
                }
            }

            pub fn fold(&self, group: usize) -> &AnyFold {
                match self {
                    $(Self::$kind(folds) => &folds[group],)*
                    Self::Boxed(_, folds) => &*folds[group],
                }
            }

            #[inline]
            pub fn fold_mut(&mut self, group: usize) -> &mut AnyFold {
                match self {
                    $(Self::$kind(folds) => &mut folds[group],)*
                    Self::Boxed(_, folds) => &mut *folds[group],
                }
            }

            /// Adds a new fold, and gives the bytes that it takes.
            #[inline]
            pub fn add(&mut self) -> usize {
                match self {
                    $(Self::$kind(folds) => {
                        folds.push($kind::new());
                        size_of::<$kind>()
                    })*
                    Self::Boxed(kind, folds) => {
                        let fold = kind.start();
                        // A guarded fold has a second box.
                        let bytes = 2 * (ALLOCATION + size_of_val(&*fold));
                        folds.push(fold);
                        bytes
                    }
                }
            }

            pub fn clear(&mut self) {
                match self {
                    $(Self::$kind(folds) => empty(folds),)*
                    Self::Boxed(_, folds) => empty(folds),
                }
            }
        }
    };
}

columns!(Count, Exists, Sum, Average, Min, Max, First, Last, Items);

impl Column {
    /// Brings the folds of these groups into the cache, if they are of a common kind.
    pub fn fetch(&self, groups: &[usize]) {
        fn each<F>(folds: &[F], groups: &[usize], load: impl Fn(&F) -> bool) {
            fetch(
                groups
                    .iter()
                    .map(|&group| u8::from(folds.get(group).is_some_and(&load))),
            );
        }
        match self {
            Self::Count(folds) => each(folds, groups, |it| it.count() == 0),
            Self::Sum(folds) => each(folds, groups, Sum::is_new),
            Self::Average(folds) => each(folds, groups, Average::is_new),
            Self::Min(folds) => each(folds, groups, Min::is_new),
            Self::Max(folds) => each(folds, groups, Max::is_new),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn take(&mut self, group: usize, field: Field<'_>) -> Result<()> {
        match self {
            Self::Count(folds) => field.feed(&mut folds[group]),
            Self::Sum(folds) => field.feed(&mut folds[group]),
            Self::Average(folds) => field.feed(&mut folds[group]),
            Self::Min(folds) => field.feed(&mut folds[group]),
            Self::Max(folds) => field.feed(&mut folds[group]),
            _ => field.feed(self.fold_mut(group)),
        }
    }
}
