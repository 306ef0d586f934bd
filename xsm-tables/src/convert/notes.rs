//! What a conversion tells once, however many threads have met it.

use std::sync::Arc;

use xsm_runtime::drive::MainPathWatch;
use xsm_runtime::ports::{Field, Match, RowTarget};
use xsm_runtime::scan::Scanner;
use xsm_runtime::value::Item;

use super::plan::Plan;
use crate::{Place, Result};

#[derive(Clone, Copy)]
pub enum Note {
    Mixed,
    Mingled,
    /// An `xsi:type`, for which a schema gives no key.
    Type,
    /// A value lies in no record, though the user has not chosen those.
    Outside,
    OtherRoot,
}

/// Those that are met within a record.
pub const LOSSES: [Note; 3] = [Note::Mixed, Note::Mingled, Note::Type];

/// The first case of each kind. It lies behind the row ports, since those are forked and absorbed.
pub struct Notes {
    plan: Arc<Plan>,
    first: [Option<String>; 5],
    /// The driver's own would warn of each file without a record.
    watch: MainPathWatch,
}

impl Notes {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            first: Default::default(),
            watch: MainPathWatch::new(&plan.main_path),
            plan,
        }
    }

    pub fn add(&mut self, note: Note, case: impl FnOnce() -> String) {
        self.first[note as usize].get_or_insert_with(case);
    }

    pub fn warnings(&self, has_rows: bool) -> Vec<String> {
        let unmatched = self
            .watch
            .warning_with(|it| format!("bind {it:?} with -N PREFIX=URI"));
        let unmatched = unmatched.filter(|_| !has_rows);
        let [mixed, mingled, typed, outside, root] = self.first.each_ref().map(Option::as_ref);
        let mixed = mixed.map(|it| {
            format!("in mixed content, such as {it}, #text has the whole text, and the place of each child in it is lost")
        });
        let mingled = mingled.map(|it| {
            format!("where children of different names mingle, as in {it}, each name gets its own list, and their order is lost")
        });
        let order = Vec::from_iter(mixed.into_iter().chain(mingled)).join("; ");
        let typed = typed
            .map(|it| format!("xsi:type, as on {it}, is left out; it is kept without --schema"));
        let outside = outside.map(|it| {
            format!("values outside the records, such as {it}, are left out; --record '/*' keeps all in one row")
        });
        let root =
            root.map(|it| format!("documents with another root, such as {it}, are left out"));
        let order = Some(order).filter(|it| !it.is_empty());
        [unmatched, order, typed, outside, root]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl RowTarget for Notes {
    fn row(&mut self, _port: usize, _fields: &[Field<'_>]) -> Result<()> {
        Ok(())
    }

    fn item(&mut self, _port: usize, _item: &Item) -> Result<()> {
        Ok(())
    }

    fn end_window(&mut self, scanner: &Scanner, _matches: &mut [Match]) -> Result<()> {
        self.watch.observe(scanner.tape());
        Ok(())
    }

    /// No other thread starts before the records are known.
    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        (self.plan.routes.is_some() || self.plan.default.get().is_some())
            .then(|| Box::new(Self::new(self.plan.clone())) as _)
    }

    fn absorb(&mut self, fork: &mut dyn RowTarget, _start: &Place) -> Result<()> {
        let later = fork
            .downcast_mut::<Self>()
            .into_iter()
            .flat_map(|it| &mut it.first);
        for (own, later) in self.first.iter_mut().zip(later) {
            *own = own.take().or(later.take());
        }
        Ok(())
    }
}
