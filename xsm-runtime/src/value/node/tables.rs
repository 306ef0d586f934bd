//! Tables that a tree builds when first asked, so that a call for each node stays linear.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::{IdRole, Node, NodeTest, Tree};
use crate::value::{Text, is_space};

/// A search of fewer nodes than this is not worth remembering.
const SHORT_SEARCH: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Tables {
    /// The attributes that have or refer to each ID, in document order.
    ids: OnceLock<HashMap<(IdRole, Text), Vec<usize>>>,
    /// Each node's position among the siblings of its kind and name.
    positions: OnceLock<Vec<usize>>,
    /// For each test, the last long run of nodes in which none was found to pass.
    misses: Arc<Mutex<HashMap<NodeTest, Range<usize>>>>,
    /// What a stylesheet has worked out, by a number of its own and the node that it is for.
    #[cfg(feature = "xslt")]
    memos: Arc<Mutex<HashMap<(i64, usize), crate::value::Item>>>,
}

impl Tree {
    fn tables(&self) -> &Tables {
        self.tables.get_or_init(Box::default)
    }

    /// The first node of a range that passes a test, and is no attribute. Searching below each of
    /// many nested nodes reads no node twice.
    pub(super) fn search(&self, range: Range<usize>, test: &NodeTest) -> Option<usize> {
        let passes = |&at: &usize| self.matches(at, test) && !self.is_attribute(at);
        let near = range.clone().take(SHORT_SEARCH).find(passes);
        if near.is_some() || range.len() <= SHORT_SEARCH {
            return near;
        }
        let mut misses = (self.tables().misses.lock()).unwrap_or_else(PoisonError::into_inner);
        let missed = misses.entry(test.clone()).or_default();
        if !(missed.start..=missed.end).contains(&range.start) {
            *missed = range.start..range.start;
        }
        let found = (missed.end..range.end).find(passes);
        missed.end = found.unwrap_or(missed.end.max(range.end));
        found
    }

    fn find_ids(&self) -> HashMap<(IdRole, Text), Vec<usize>> {
        let mut ids: HashMap<_, Vec<_>> = HashMap::default();
        for index in (0..self.records.len()).filter(|&index| self.is_attribute(index)) {
            let is_xml_id = self
                .name(index)
                .is_some_and(|name| name.prefix == "xml" && name.local == "id");
            let role = if is_xml_id {
                IdRole::Id
            } else {
                self.records[index].id_role
            };
            let mut add = |id: &str| ids.entry((role, id.into())).or_default().push(index);
            match role {
                IdRole::None => {}
                IdRole::Id => add(self.value(index).trim_matches(is_space)),
                IdRole::Reference => self.value(index).split(is_space).for_each(add),
            }
        }
        ids
    }

    fn count_positions(&self) -> Vec<usize> {
        let mut counts = HashMap::default();
        let position = |index: usize| {
            let record = &self.records[index];
            let count = counts
                .entry((record.parent, record.kind, self.name(index)))
                .or_insert(0);
            *count += 1;
            *count
        };
        (0..self.records.len()).map(position).collect()
    }
}

impl Node {
    /// The attributes below this node that have, or refer to, an ID. They are in document order.
    pub(crate) fn attributes_by_id(
        &self,
        role: IdRole,
        id: &str,
    ) -> impl Iterator<Item = Self> + use<'_> {
        let ids = self.tree.tables().ids.get_or_init(|| self.tree.find_ids());
        let below = self.index..self.record().end;
        let found = ids.get(&(role, id.into())).into_iter().flatten();
        found
            .filter(move |index| below.contains(index))
            .map(|&index| self.at(index))
    }

    /// What has been remembered of it under this number.
    #[cfg(feature = "xslt")]
    pub(crate) fn memo(&self, number: i64) -> Option<crate::value::Item> {
        let memos = (self.tree.tables().memos.lock()).unwrap_or_else(PoisonError::into_inner);
        memos.get(&(number, self.index)).cloned()
    }

    #[cfg(feature = "xslt")]
    pub(crate) fn remember(&self, number: i64, memo: crate::value::Item) {
        let mut memos = (self.tree.tables().memos.lock()).unwrap_or_else(PoisonError::into_inner);
        memos.insert((number, self.index), memo);
    }

    /// Its position, from 1, among the siblings of its kind and name.
    pub(crate) fn position(&self) -> usize {
        let ranks = &self.tree.ranks;
        if let Ok(found) = ranks.binary_search_by_key(&self.index, |it| it.0) {
            return ranks[found].1 as usize;
        }
        self.tree
            .tables()
            .positions
            .get_or_init(|| self.tree.count_positions())[self.index]
    }
}
