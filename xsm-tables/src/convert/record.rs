//! One record while it is read: its elements and attributes in order, linked by their keys.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use xsm_runtime::scan::Tape;
use xsm_runtime::xml::XML_NAMESPACE;

use super::form::{Form, Key, KeyId, Node, RECORD, Style};
use super::notes::{LOSSES, Note};
use super::plan::Plan;
use crate::infer::shape::NodeId;
use crate::infer::survey::qualified;
use crate::model::Value;
use crate::nested::Scalar;
use crate::shred::convert::convert;
use crate::shred::{XSI, is_blank, is_nil};
use crate::{Error, ErrorKind, Result};

/// Past so much memory, the keys that records have brought are forgotten between two of them.
const MOST_KEY_BYTES: usize = 4 << 20;

/// An element or an attribute. Those inside it follow it.
pub struct Entry {
    pub key: KeyId,
    node: NodeId,
    /// The first entry that is not inside it.
    pub end: usize,
    /// The next of its siblings that has its key, or 0.
    pub same: usize,
    /// For an element, all the text in it.
    text: Range<usize>,
    /// Whether an earlier sibling has its key.
    is_later: bool,
    pub is_attribute: bool,
    is_nil: bool,
    /// Whether it has text of its own that is not blank.
    pub has_text: bool,
    pub has_children: bool,
}

pub struct Record {
    plan: Arc<Plan>,
    pub entries: Vec<Entry>,
    open: Vec<usize>,
    /// The text of elements, and the values of attributes.
    texts: [String; 2],
    /// The keys that follow those of the form, and their numbers by kind and name.
    keys: Vec<Key>,
    numbers: [HashMap<Box<[u8]>, KeyId>; 2],
    key_bytes: usize,
    /// For each key, the number of the last element that has closed with it, and its last entry there.
    latest: Vec<(u64, usize)>,
    closed: u64,
    /// The text that its row will have again, once for each level of mixed content around it.
    repeated_bytes: u64,
    /// Where something was first lost, by the kind of note.
    pub losses: [Option<String>; LOSSES.len()],
}

impl Record {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            latest: vec![(0, 0); plan.form.keys.len()],
            plan,
            entries: Vec::new(),
            open: Vec::new(),
            texts: Default::default(),
            keys: Vec::new(),
            numbers: Default::default(),
            key_bytes: 0,
            closed: 0,
            repeated_bytes: 0,
            losses: Default::default(),
        }
    }

    #[inline]
    pub fn form(&self) -> &Form {
        &self.plan.form
    }

    /// How many of its elements are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn held_bytes(&self) -> usize {
        size_of_val(&*self.entries)
            + self.texts[0].len()
            + self.texts[1].len()
            + self.key_bytes.saturating_sub(MOST_KEY_BYTES)
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.open.clear();
        self.repeated_bytes = 0;
        self.texts.iter_mut().for_each(String::clear);
        if self.key_bytes > MOST_KEY_BYTES {
            (self.keys, self.numbers, self.key_bytes) = Default::default();
            self.latest.truncate(self.plan.form.keys.len());
        }
    }

    #[inline]
    pub fn key(&self, id: KeyId) -> &Key {
        let known = &self.form().keys;
        known
            .get(id)
            .unwrap_or_else(|| &self.keys[id - known.len()])
    }

    #[inline]
    pub fn node(&self, at: usize) -> &Node {
        &self.form().nodes[self.entries[at].node]
    }

    #[inline]
    pub fn open(&mut self, tape: &Tape, at: usize) -> Result<()> {
        let name = match self.form().is_local {
            true => tape.local_name(at),
            false => tape.name(at),
        };
        let (key, node) = match self.open.last() {
            Some(&parent) => {
                self.entries[parent].has_children = true;
                let parent = self.entries[parent].node;
                let key = match self.form().is_declared {
                    true => self.declared(parent, true, tape.split_name(at), tape.namespace(at))?,
                    false => self.member(parent, true, name)?,
                };
                (key, self.key(key).node)
            }
            None => {
                let local = tape.split_name(at).1;
                if (self.plan.record_names.as_ref()).is_some_and(|it| !it.contains(local)) {
                    return Err(self.unforeseen(&format!("a record {local}")));
                }
                (self.unknown(true, name), RECORD)
            }
        };
        self.open.push(self.entries.len());
        self.push(key, node, false, self.texts[0].len());
        if tape.uses_namespaces() && !self.form().is_local {
            for (prefix, uri) in tape.declared_namespaces(at) {
                self.add_attribute(node, &qualified("xmlns", prefix), uri)?;
            }
        }
        for it in tape.attributes(at) {
            match (self.form().is_declared, it.namespace) {
                // These speak of the markup, and no schema declares them.
                (true, XSI) => {
                    let element = self.open[self.open.len() - 1];
                    self.entries[element].is_nil = is_nil(tape, at);
                    if it.local == "type" {
                        self.note(Note::Type);
                    }
                }
                (false, _) | (_, XML_NAMESPACE) => {
                    self.add_attribute(node, &qualified(it.prefix, it.local), &it.value)?;
                }
                _ => {
                    let key = self.declared(node, false, (it.prefix, it.local), it.namespace)?;
                    self.add_value(key, &it.value);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, key: KeyId, node: NodeId, is_attribute: bool, start: usize) {
        self.entries.push(Entry {
            key,
            node,
            end: self.entries.len() + 1,
            same: 0,
            text: start..self.texts[usize::from(is_attribute)].len(),
            is_later: false,
            is_attribute,
            is_nil: false,
            has_text: false,
            has_children: false,
        });
    }

    #[inline]
    fn add_attribute(&mut self, element: NodeId, name: &str, value: &str) -> Result<()> {
        let key = self.member(element, false, name.as_bytes())?;
        self.add_value(key, value);
        Ok(())
    }

    #[inline]
    fn add_value(&mut self, attribute: KeyId, value: &str) {
        let start = self.texts[1].len();
        self.texts[1].push_str(value);
        self.push(attribute, self.key(attribute).node, true, start);
    }

    /// The key that a schema gives a name. Any other name stays apart from the declared ones.
    fn declared(
        &mut self,
        parent: NodeId,
        is_element: bool,
        (prefix, local): (&str, &str),
        namespace: &str,
    ) -> Result<KeyId> {
        let form = self.form();
        let namesake = form.nodes[parent].members[usize::from(is_element)].get(local.as_bytes());
        if let Some(key) = namesake.and_then(|&it| form.key_for(it, namespace)) {
            return Ok(key);
        }
        let name = match prefix {
            _ if is_element && form.any_namespace => local.into(),
            "" if namesake.is_some() => format!("{{{namespace}}}{local}").into(),
            _ => qualified(prefix, local),
        };
        self.member(parent, is_element, name.as_bytes())
    }

    #[inline]
    fn member(&mut self, parent: NodeId, is_element: bool, name: &[u8]) -> Result<KeyId> {
        let parent = &self.form().nodes[parent];
        match parent.members[usize::from(is_element)].get(name) {
            Some(&key) => Ok(key),
            None if parent.is_open => Ok(self.unknown(is_element, name)),
            None => {
                let (mark, name) = (
                    if is_element { "" } else { "@" },
                    String::from_utf8_lossy(name),
                );
                Err(self.unforeseen(&format!("{}/{mark}{name}", self.path())))
            }
        }
    }

    /// The key of a name that the form does not list.
    #[inline]
    fn unknown(&mut self, is_element: bool, name: &[u8]) -> KeyId {
        match self.numbers[usize::from(is_element)].get(name) {
            Some(&key) => key,
            None => self.add_key(is_element, name),
        }
    }

    #[cold]
    fn add_key(&mut self, is_element: bool, name: &[u8]) -> KeyId {
        let (form, id) = (&self.plan.form, self.latest.len());
        let (is_list, node) = (
            is_element && form.is_stable,
            form.unknown[usize::from(is_element)],
        );
        (self.keys).push(Key::new(
            is_element,
            &String::from_utf8_lossy(name),
            is_list,
            node,
        ));
        self.numbers[usize::from(is_element)].insert(name.into(), id);
        self.latest.push((0, 0));
        self.key_bytes += 2 * size_of::<Key>() + 3 * name.len();
        id
    }

    #[inline]
    pub fn add_text(&mut self, tape: &Tape, at: usize) {
        let (text, start) = (&mut self.texts[0], self.open[self.open.len() - 1]);
        let (entry, start) = (&mut self.entries[start], text.len());
        tape.append_text(at, text);
        entry.has_text = entry.has_text || !is_blank(&text[start..]);
    }

    #[inline]
    pub fn close(&mut self) -> Result<()> {
        let (at, end) = (self.open[self.open.len() - 1], self.entries.len());
        let entry = &mut self.entries[at];
        (entry.end, entry.text.end) = (end, self.texts[0].len());
        let (has_text, has_children) = (entry.has_text, entry.has_children);
        if end > at + 2 {
            self.link_namesakes(at)?;
        }
        if has_text && self.form().is_stable {
            if self.node(at).text.is_none() {
                return Err(self.unforeseen(&format!("text in {}", self.path())));
            }
            if has_children {
                self.note(Note::Mixed);
            }
        }
        if has_children && self.text_type(at).is_some() {
            self.repeated_bytes += self.entries[at].text.len() as u64;
            if self.repeated_bytes > self.plan.max_memory {
                return Err(Error::memory_limit(self.plan.max_memory, false));
            }
        }
        self.open.pop();
        Ok(())
    }

    fn link_namesakes(&mut self, parent: usize) -> Result<()> {
        self.closed += 1;
        let mut at = parent + 1;
        while let Some(&Entry { key, end, .. }) = self.entries.get(at) {
            let (closed, earlier) = std::mem::replace(&mut self.latest[key], (self.closed, at));
            if closed == self.closed {
                (self.entries[earlier].same, self.entries[at].is_later) = (at, true);
                if self.form().is_stable && !self.key(key).is_list {
                    let second = format!("a second {}/{}", self.path(), self.key(key).name);
                    return Err(self.unforeseen(&second));
                }
                if self.form().is_stable && self.entries[earlier].end != at {
                    self.note(Note::Mingled);
                }
            }
            at = end;
        }
        Ok(())
    }

    #[inline]
    fn note(&mut self, note: Note) {
        if self.losses[note as usize].is_none() {
            self.losses[note as usize] = Some(self.path());
        }
    }

    /// The last steps from the record to the innermost open element.
    #[cold]
    fn path(&self) -> String {
        const MOST_STEPS: usize = 8;
        let (outer, inner) = self
            .open
            .split_at(self.open.len().saturating_sub(MOST_STEPS));
        let names = inner
            .iter()
            .map(|&at| &*self.key(self.entries[at].key).name);
        Vec::from_iter(outer.first().map(|_| "...").into_iter().chain(names)).join("/")
    }

    #[cold]
    pub fn unforeseen(&self, what: &str) -> Error {
        let message = match self.form().is_declared {
            true if what.contains('{') => format!(
                "the schema has no place for {what}, which is in another namespace; --any-namespace ignores that"
            ),
            true => format!(
                "the schema has no place for {what}; without --schema, the shape comes from the input"
            ),
            false => {
                format!("the input has changed since the first pass, which did not meet {what}")
            }
        };
        Error::new(ErrorKind::Input, message)
    }

    /// The attributes and children of an element, or what has closed of them.
    #[inline]
    pub fn inside(&self, parent: usize, end: usize) -> impl Iterator<Item = usize> {
        let within = move |at: usize| Some(at).filter(|&at| at < end);
        std::iter::successors(within(parent + 1), move |&at| within(self.entries[at].end))
    }

    /// The first entry of each key in an element.
    #[inline]
    pub fn groups(&self, parent: usize) -> impl Iterator<Item = usize> {
        (self.inside(parent, self.entries[parent].end)).filter(|&at| !self.entries[at].is_later)
    }

    /// An entry and its later siblings of the same key.
    #[inline]
    pub fn group(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&at| {
            Some(self.entries[at].same).filter(|&it| it > 0)
        })
    }

    #[inline]
    pub fn text(&self, at: usize) -> &str {
        let entry = &self.entries[at];
        &self.texts[usize::from(entry.is_attribute)][entry.text.clone()]
    }

    /// The text between the children of an element.
    pub fn own_text(&self, at: usize) -> String {
        let (whole, mut own) = (&self.entries[at].text, String::new());
        let mut from = whole.start;
        let children = self
            .inside(at, self.entries[at].end)
            .map(|it| &self.entries[it]);
        for child in children.filter(|it| !it.is_attribute) {
            own.push_str(&self.texts[0][from..child.text.start]);
            from = child.text.end;
        }
        own + &self.texts[0][from..whole.end]
    }

    /// Whether an element of a stable shape is NULL.
    #[inline]
    pub fn is_null(&self, at: usize) -> bool {
        let entry = &self.entries[at];
        entry.is_nil && !entry.has_text && entry.end == at + 1 && at > 0
    }

    /// The type of an entry's text in a stable shape, unless that is no value.
    #[inline]
    pub fn text_type(&self, at: usize) -> Option<&Scalar> {
        let (entry, node) = (&self.entries[at], self.node(at));
        let is_value = node.style == Style::Scalar
            || entry.has_text
            || !entry.text.is_empty() && (node.is_mixed || !entry.has_children);
        node.text.as_ref().filter(|_| is_value)
    }

    /// The text of an entry as a value of that type.
    #[inline]
    pub fn value<'a>(
        &'a self,
        at: usize,
        scalar: &Scalar,
        digits: &'a mut String,
    ) -> Result<Value<'a>> {
        let value = convert(scalar.kind, self.text(at), digits);
        let checked = value.and_then(|value| match (value, scalar.digits) {
            (Value::Decimal(text), Some(fixed)) if fixed.check(text).is_err() => Err(
                Error::dynamic("FOCA0006", format!("it does not fit decimal{fixed}"))
                    .with_value(text),
            ),
            _ => Ok(value),
        });
        checked.map_err(|it| it.about(&format!("{:?}", self.key(self.entries[at].key).name)))
    }
}
