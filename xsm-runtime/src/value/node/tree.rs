//! How nodes are stored, and how that storage is filled.
//!
//! Records are in document order, with an element's attributes straight after it. The content of
//! all text nodes is one string, so an element's string value is a slice of it. A tree may have
//! several roots. Namespace bindings form chains that descendants share.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;
use foldhash::{HashSet, HashSetExt};

use super::extras::Extras;
use super::tables::Tables;
use super::{NodeKind, NodeTest};
use crate::scan::TagStart;
use crate::value::budget::{ALLOCATION, Charge};
use crate::value::{QName, Text};

/// The index of no record, name or binding.
pub(super) const NONE: usize = usize::MAX;

/// Slots in the cache that lets records share a name.
const NAME_SLOTS: usize = 256;

/// A draft up to this size is copied when finished, and keeps its buffers for the next tree.
const REUSED_BYTES: usize = 1 << 16;

/// What a DTD says of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IdRole {
    None,
    Id,
    Reference,
}

#[derive(Clone)]
pub(super) struct Record {
    pub kind: NodeKind,
    pub id_role: IdRole,
    /// Whether it inherits no namespaces, here or in a copy.
    pub is_sealed: bool,
    pub parent: usize,
    /// The index after its last descendant.
    pub end: usize,
    /// The place in the input, which an attribute shares with its element.
    pub ordinal: u64,
    /// The innermost binding in scope.
    pub scope: usize,
    pub name: usize,
    pub value: Range<usize>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Binding {
    pub prefix: Text,
    pub uri: Text,
    pub outer: usize,
}

/// What tells one tree's nodes from another's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Origin(pub(super) u64);

static NEXT_ORIGIN: AtomicU64 = AtomicU64::new(Origin::INPUT.0 + 1);

thread_local! {
    static RESERVED_ORIGINS: RefCell<Range<u64>> = const { RefCell::new(0..0) };
}

impl Origin {
    /// The origin of every tree held from the input, and the default.
    pub const INPUT: Self = Self(0);

    /// An origin that no other tree has.
    pub fn constructed() -> Self {
        let reserved = RESERVED_ORIGINS.with_borrow_mut(Range::next);
        Self(reserved.unwrap_or_else(|| NEXT_ORIGIN.fetch_add(1, Ordering::Relaxed)))
    }

    /// Sets origins aside, so that trees made ahead of their turn are still ordered by it.
    pub fn reserve() -> Range<u64> {
        const COUNT: u64 = 1 << 30;
        let first = NEXT_ORIGIN.fetch_add(COUNT, Ordering::Relaxed);
        first..first + COUNT
    }

    /// Has this thread use origins that were set aside. Gives what is left of those before.
    pub fn draw_from(reserved: Range<u64>) -> Range<u64> {
        RESERVED_ORIGINS.replace(reserved)
    }
}

/// The nodes of one or more trees.
#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(super) origin: Origin,
    /// The index of each document that was read from a file, and its address.
    pub(super) uris: Vec<(usize, Text)>,
    /// The index of each element of the input and where it starts, if the query asks for that.
    pub(super) tag_starts: Vec<(usize, TagStart)>,
    /// The same for the positions of input nodes among siblings that may not all be held.
    pub(super) ranks: Vec<(usize, u64)>,
    pub(super) records: Vec<Record>,
    pub(super) names: Vec<QName>,
    /// The bindings that its first root inherits, which other trees share. They are numbered first.
    pub(super) inherited: Option<Arc<[Binding]>>,
    pub(super) bindings: Vec<Binding>,
    pub(super) text: String,
    /// The values of the nodes that are no part of an element's string value.
    pub(super) other_values: String,
    pub(super) tables: OnceLock<Box<Tables>>,
    pub(super) extras: Option<Box<Extras>>,
    pub(super) charge: Charge,
}

impl Tree {
    #[inline]
    pub(super) fn name(&self, index: usize) -> Option<&QName> {
        self.names.get(self.records[index].name)
    }

    #[inline(always)]
    pub(super) fn value(&self, index: usize) -> &str {
        let record = &self.records[index];
        match record.kind {
            NodeKind::Document | NodeKind::Element | NodeKind::Text => {
                &self.text[record.value.clone()]
            }
            _ => &self.other_values[record.value.clone()],
        }
    }

    #[inline]
    pub(super) fn matches(&self, index: usize, test: &NodeTest) -> bool {
        test.accepts(self.records[index].kind, self.name(index))
    }

    #[inline]
    pub(super) fn is_attribute(&self, index: usize) -> bool {
        self.records[index].kind == NodeKind::Attribute
    }

    #[inline]
    pub(super) fn attributes(&self, index: usize) -> Range<usize> {
        let end = self.records[index].end;
        let first_child = (index + 1..end).find(|&below| !self.is_attribute(below));
        index + 1..first_child.unwrap_or(end)
    }

    #[inline]
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        self.siblings(self.attributes(index).end..self.records[index].end)
    }

    /// The outermost nodes of a range.
    #[inline]
    pub(super) fn siblings(&self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let sibling = range.next()?;
            range.start = self.records[sibling].end;
            Some(sibling)
        })
    }

    pub(super) fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        let parent_of = |&index: &usize| Some(self.records[index].parent).filter(|&at| at != NONE);
        std::iter::successors(parent_of(&index), parent_of)
    }

    pub(super) fn root(&self, index: usize) -> usize {
        self.ancestors(index).last().unwrap_or(index)
    }

    pub(super) fn inherited(&self) -> &[Binding] {
        self.inherited.as_deref().unwrap_or_default()
    }

    fn chain(&self, mut scope: usize, until: usize) -> impl Iterator<Item = &Binding> {
        std::iter::from_fn(move || {
            let own = || self.bindings.get(scope - self.inherited().len());
            let binding = self
                .inherited()
                .get(scope)
                .or_else(own)
                .filter(|_| scope != until)?;
            scope = binding.outer;
            Some(binding)
        })
    }

    /// The nearest binding of each prefix in part of a chain, outermost first.
    pub(super) fn bindings(&self, scope: usize, until: usize) -> Vec<(&str, &str)> {
        let mut seen = HashSet::new();
        let mut bindings: Vec<_> = self
            .chain(scope, until)
            .filter(|binding| seen.insert(&binding.prefix))
            .map(|binding| (&*binding.prefix, &*binding.uri))
            .collect();
        bindings.reverse();
        bindings
    }

    /// Finishes it, and charges for it.
    pub(super) fn shared(mut self) -> Arc<Self> {
        self.charge
            .set(size_of::<Self>() + 4 * ALLOCATION + self.bytes());
        Arc::new(self)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.records)
            + size_of_val(&*self.names)
            + size_of_val(&*self.bindings)
            + size_of_val(&*self.uris)
            + size_of_val(&*self.tag_starts)
            + size_of_val(&*self.ranks)
            + self.text.len()
            + self.other_values.len()
    }

    /// A subtree's text, and its share of everything else.
    pub(super) fn share_of(&self, index: usize) -> usize {
        let shared = size_of::<Self>() + self.bytes() - self.text.len();
        let records = self.records[index].end - index;
        shared / self.records.len() * records + self.value(index).len()
    }
}

/// A name whose parts are borrowed.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub namespace: &'a str,
    pub prefix: &'a str,
    pub local: &'a str,
}

impl<'a> From<&'a QName> for Name<'a> {
    #[inline]
    fn from(name: &'a QName) -> Self {
        Self {
            namespace: &name.namespace,
            prefix: &name.prefix,
            local: &name.local,
        }
    }
}

/// The size of a draft at some point.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    records: usize,
    names: usize,
    bindings: usize,
    other_values: usize,
}

/// A tape's first ordinal, and a scope on that tape.
type ScopeKey = (u64, u32);

/// A tree that is being filled in document order.
#[derive(Default)]
pub(crate) struct Draft {
    tree: Tree,
    open: Vec<usize>,
    /// Indexes of names, by hash. They are only hints, so they are never cleared.
    name_slots: Vec<usize>,
    /// The last few namespace URIs stored, for the next names to share.
    recent_uris: [Text; 8],
    /// What the bindings were that a root last inherited.
    last_scope: Option<(ScopeKey, Arc<[Binding]>)>,
    /// The text node that was added last, whose value runs to the end of the text.
    growing_text: Option<usize>,
}

impl Draft {
    /// The number of nodes so far, which is the index of the next.
    pub fn len(&self) -> usize {
        self.tree.records.len()
    }

    /// The number of open elements and documents.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The ordinal of the node that is open at a depth, counted from 0.
    pub fn open_ordinal(&self, depth: usize) -> Option<u64> {
        Some(self.tree.records[*self.open.get(depth)?].ordinal)
    }

    pub fn held_bytes(&self) -> usize {
        self.tree.bytes()
    }

    /// Gives the document just opened its address.
    pub fn set_uri(&mut self, uri: &str) {
        let entry = (self.len() - 1, self.shared_uri(uri));
        self.tree.uris.push(entry);
    }

    /// Says where the element just opened starts, if that is known.
    #[inline]
    pub fn set_tag_start(&mut self, start: Option<TagStart>) {
        if let Some(start) = start {
            self.tree.tag_starts.push((self.len() - 1, start));
        }
    }

    /// Says where the innermost open element ends, given what the tape has for its Close.
    #[inline]
    pub fn set_tag_end(&mut self, close: Option<TagStart>) {
        if let (Some(close), Some(open)) = (close, self.open.last())
            && let Ok(found) = (self.tree.tag_starts).binary_search_by_key(open, |it| it.0)
        {
            self.tree.tag_starts[found].1.end = close.end;
        }
    }

    /// Gives the next node its position among its siblings, if that is known.
    #[inline]
    pub fn set_next_rank(&mut self, rank: Option<u64>) {
        if let Some(rank) = rank {
            self.tree.ranks.push((self.len(), rank));
        }
    }

    fn shared_uri(&mut self, uri: &str) -> Text {
        if uri.is_empty() {
            return Text::default();
        }
        if let Some(known) = self.recent_uris.iter().find(|known| *known == uri) {
            return known.clone();
        }
        self.recent_uris.rotate_right(1);
        self.recent_uris[0] = Text::new(uri);
        self.recent_uris[0].clone()
    }

    fn intern(&mut self, name: Name) -> usize {
        // Small trees are many, and gain nothing from sharing.
        if self.len() >= 8 || !self.name_slots.is_empty() {
            self.name_slots.resize(NAME_SLOTS, NONE);
            let hash = FixedState::default().hash_one((name.local, name.prefix));
            let slot = &mut self.name_slots[hash as usize % NAME_SLOTS];
            if self.tree.names.get(*slot).is_some_and(|known| {
                known.local == name.local
                    && known.prefix == name.prefix
                    && known.namespace == name.namespace
            }) {
                return *slot;
            }
            *slot = self.tree.names.len();
        }
        let namespace = self.shared_uri(name.namespace);
        self.tree
            .names
            .push(QName::new(namespace, name.prefix, name.local));
        self.tree.names.len() - 1
    }

    fn push(
        &mut self,
        kind: NodeKind,
        name: Option<Name>,
        value: Range<usize>,
        ordinal: u64,
    ) -> usize {
        self.end_text();
        let index = self.len();
        let record = Record {
            kind,
            id_role: IdRole::None,
            is_sealed: false,
            parent: self.open.last().copied().unwrap_or(NONE),
            end: index + 1,
            ordinal,
            scope: NONE,
            name: name.map_or(NONE, |name| self.intern(name)),
            value,
        };
        self.tree.records.push(record);
        index
    }

    fn scope(&self) -> usize {
        self.open
            .last()
            .map_or(NONE, |&open| self.tree.records[open].scope)
    }

    /// Opens an element, or without a name a document.
    pub fn open(&mut self, name: Option<Name>, ordinal: u64) {
        let kind = name.map_or(NodeKind::Document, |_| NodeKind::Element);
        let start = self.tree.text.len();
        let index = self.push(kind, name, start..start, ordinal);
        self.tree.records[index].scope = self.scope();
        if name.is_none() {
            // A collection has its documents as children, but is not their parent.
            self.tree.records[index].parent = NONE;
        }
        self.open.push(index);
    }

    /// Closes the innermost open node, if there is one.
    pub fn close(&mut self) {
        self.end_text();
        if let Some(index) = self.open.pop() {
            self.tree.records[index].end = self.len();
            self.tree.records[index].value.end = self.tree.text.len();
        }
    }

    /// Cuts the element just opened off from the namespaces of its ancestors.
    pub fn seal(&mut self) {
        if let Some(&open) = self.open.last() {
            self.tree.records[open].scope = NONE;
            self.tree.records[open].is_sealed = true;
        }
    }

    /// The point before the next element, to which [`Self::discard`] can go back.
    pub fn mark(&self) -> Mark {
        Mark {
            records: self.len(),
            names: self.tree.names.len(),
            bindings: self.tree.bindings.len(),
            other_values: self.tree.other_values.len(),
        }
    }

    /// Removes the innermost open element, which has no children and was opened at this mark.
    pub fn discard(&mut self, mark: Mark) {
        self.open.pop();
        self.tree.records.truncate(mark.records);
        self.tree.uris.pop_if(|it| it.0 == mark.records);
        self.tree.tag_starts.pop_if(|it| it.0 == mark.records);
        self.tree.ranks.pop_if(|it| it.0 == mark.records);
        self.tree.names.truncate(mark.names);
        self.tree.bindings.truncate(mark.bindings);
        self.tree.other_values.truncate(mark.other_values);
    }

    /// Gives the root just opened the bindings of its ancestors, which are listed only once for
    /// all the roots that have the same `key`.
    pub fn inherit<'a, I: Iterator<Item = (&'a str, &'a str)>>(
        &mut self,
        key: ScopeKey,
        bindings: impl FnOnce() -> I,
    ) {
        let shared = match self.last_scope.take() {
            Some((known, shared)) if known == key => shared,
            _ => bindings()
                .enumerate()
                .map(|(index, (prefix, uri))| Binding {
                    prefix: Text::new(prefix),
                    uri: self.shared_uri(uri),
                    outer: index.checked_sub(1).unwrap_or(NONE),
                })
                .collect(),
        };
        let root = self.len() - 1;
        if root == 0 {
            self.tree.inherited = Some(Arc::clone(&shared));
        }
        if (self.tree.inherited.as_ref())
            .is_some_and(|first| Arc::ptr_eq(first, &shared) || *first == shared)
        {
            self.tree.records[root].scope = shared.len().checked_sub(1).unwrap_or(NONE);
            self.last_scope = self.tree.inherited.clone().map(|first| (key, first));
        } else {
            shared
                .iter()
                .for_each(|binding| self.bind(&binding.prefix, &binding.uri));
            self.last_scope = Some((key, shared));
        }
    }

    /// Binds a prefix on the element just opened. An empty URI undeclares it.
    pub fn bind(&mut self, prefix: &str, uri: &str) {
        let binding = Binding {
            prefix: Text::new(prefix),
            uri: self.shared_uri(uri),
            outer: self.scope(),
        };
        if let Some(&open) = self.open.last() {
            self.tree.records[open].scope = self.tree.inherited().len() + self.tree.bindings.len();
            self.tree.bindings.push(binding);
        }
    }

    /// Adds an attribute, comment, instruction or namespace node.
    pub fn leaf(
        &mut self,
        kind: NodeKind,
        name: Option<Name>,
        value: &str,
        ordinal: u64,
    ) -> &mut IdRole {
        let start = self.tree.other_values.len();
        self.tree.other_values.push_str(value);
        let index = self.push(kind, name, start..start + value.len(), ordinal);
        &mut self.tree.records[index].id_role
    }

    /// Gives the attribute of this name, on the element that is open, another value.
    pub fn replace_attribute(&mut self, name: &QName, value: &str) {
        let (tree, first) = (&mut self.tree, self.open.last().map_or(0, |open| open + 1));
        if let Some(index) = (first..tree.records.len()).find(|&it| tree.name(it) == Some(name)) {
            let start = tree.other_values.len();
            tree.other_values.push_str(value);
            tree.records[index].value = start..start + value.len();
        }
    }

    /// What few trees have.
    pub fn extras(&mut self) -> &mut Extras {
        self.tree.extras.get_or_insert_default()
    }

    /// Notes that the last bytes of text are written without escaping.
    pub fn mark_raw(&mut self, length: usize) {
        let end = self.tree.text.len();
        self.extras().raw.push(end - length..end);
    }

    /// Starts a text node, and gives the string to append its value to.
    pub fn text(&mut self, ordinal: u64) -> &mut String {
        let start = self.tree.text.len();
        self.growing_text = Some(self.push(NodeKind::Text, None, start..start, ordinal));
        &mut self.tree.text
    }

    /// Like [`Self::text`], but continues a text node that was added last.
    pub fn more_text(&mut self) -> &mut String {
        match self.growing_text {
            Some(_) => &mut self.tree.text,
            None => self.text(0),
        }
    }

    fn end_text(&mut self) {
        if let Some(index) = self.growing_text.take() {
            self.tree.records[index].value.end = self.tree.text.len();
        }
    }

    /// Closes open nodes until this many are left.
    pub fn close_to(&mut self, depth: usize) {
        self.end_text();
        while self.depth() > depth {
            self.close();
        }
    }

    /// Closes what is open and gives the tree.
    pub fn into_tree(mut self, origin: Origin) -> Arc<Tree> {
        self.close_to(0);
        Tree {
            origin,
            ..self.tree
        }
        .shared()
    }

    /// Like [`Self::into_tree`], but leaves an empty draft, and a tree without spare room.
    pub fn finish(&mut self, origin: Origin) -> Arc<Tree> {
        if self.tree.bytes() > REUSED_BYTES {
            self.tree.records.shrink_to_fit();
            self.tree.text.shrink_to_fit();
            return mem::take(self).into_tree(origin);
        }
        self.close_to(0);
        let tree = Tree {
            origin,
            ..self.tree.clone()
        }
        .shared();
        self.clear();
        tree
    }

    pub fn clear(&mut self) {
        self.tree.records.clear();
        self.tree.uris.clear();
        self.tree.tag_starts.clear();
        self.tree.ranks.clear();
        self.tree.names.clear();
        self.tree.inherited = None;
        self.tree.extras = None;
        self.tree.bindings.clear();
        self.tree.text.clear();
        self.tree.other_values.clear();
        self.open.clear();
        self.growing_text = None;
    }
}
