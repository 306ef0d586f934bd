//! What a start tag takes beyond its direct attributes: declarations, and attribute nodes.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::scope::Need;
use super::writer::Top;
use super::{Content, Writer, duplicate_attribute, escape};
use crate::Result;
use crate::value::{Dialect, QName};

/// Attribute names that the writer keeps room for between elements.
const KEPT_ATTRIBUTE_NAMES: usize = 64;

/// A namespace and a local name.
type Expanded<'a> = (&'a [u8], &'a [u8]);

impl Writer {
    /// Puts a binding in scope for the start tag that is being written, which lacks its `>`.
    pub(super) fn bind(&mut self, prefix: &str, uri: &str) {
        let need = self.scope.bind(prefix, uri, self.depth);
        self.meet(need, prefix, uri);
    }

    pub(super) fn meet(&mut self, need: Need, prefix: &str, uri: &str) {
        match need {
            Need::Nothing => {}
            Need::Unknown => self.log_binding(prefix, uri),
            Need::Declaration => {
                self.bytes.extend_from_slice(b" xmlns");
                if !prefix.is_empty() {
                    self.bytes.push(b':');
                    self.bytes.extend_from_slice(prefix.as_bytes());
                }
                self.bytes.extend_from_slice(b"=\"");
                escape::namespace(&mut self.bytes, uri.as_bytes());
                self.bytes.push(b'"');
            }
        }
    }

    /// Adds an attribute node, whose name may repeat one in the tag.
    pub(super) fn add_attribute_node(&mut self, name: &QName, value: &str) -> Result<()> {
        let hash = |name: (&[u8], &[u8])| FixedState::default().hash_one(name);
        let mut hashes = std::mem::take(&mut self.attribute_hashes);
        if self.hashed_tag_end != self.tag_end {
            hashes.clear();
            hashes.shrink_to(KEPT_ATTRIBUTE_NAMES);
            hashes.extend(self.attributes().map(|it| hash(it.0)));
        }
        let expanded = (name.namespace.as_bytes(), name.local.as_bytes());
        let is_new = hashes.insert(hash(expanded)) || self.attributes().all(|it| it.0 != expanded);
        self.attribute_hashes = hashes;
        if !is_new {
            Dialect::is_xslt()
                .then_some(())
                .ok_or_else(|| duplicate_attribute(name))?;
            self.remove_attribute(expanded);
        }
        self.attribute(name, value)?;
        self.hashed_tag_end = self.tag_end;
        Ok(())
    }

    #[cold]
    fn remove_attribute(&mut self, name: Expanded<'_>) {
        let Some((_, written)) = self.attributes().find(|it| it.0 == name) else {
            return;
        };
        // A fragment's log may refer to a later place in this tag.
        if matches!(&self.top, Top::Log(log) if log.last_place > written.start) {
            return self.bytes[written].fill(b' ');
        }
        self.bytes.drain(written);
        self.tag_end = self.bytes.len();
    }

    /// The name of each attribute in the open start tag, and its bytes with the space before them.
    fn attributes(&self) -> impl Iterator<Item = (Expanded<'_>, Range<usize>)> {
        let tag = self.open_tag().unwrap_or_default();
        let (mut parts, mut end) = (
            tag.split(|&byte| byte == b'"'),
            self.bytes.len() - tag.len(),
        );
        let all = std::iter::from_fn(move || {
            let (markup, value) = (parts.next()?, parts.next()?);
            let name = markup
                .strip_suffix(b"=")?
                .rsplit(|&byte| byte == b' ')
                .next()?;
            let start = end + markup.len() - name.len() - " =".len();
            end += markup.len() + value.len() + 2;
            Some((name, start..end))
        });
        all.filter_map(|(name, written)| {
            let expanded = match str::from_utf8(name).ok()?.split_once(':') {
                Some((prefix, local)) => (
                    self.scope.own(prefix, self.depth)?.as_bytes(),
                    local.as_bytes(),
                ),
                None => (name != b"xmlns").then_some((&[][..], name))?,
            };
            Some((expanded, written))
        })
    }

    pub(super) fn namespace_node(&mut self, prefix: &str, uri: &str) -> Result<()> {
        // Only a default namespace can clash with a name that no binding records.
        let tag = prefix
            .is_empty()
            .then(|| self.open_tag())
            .flatten()
            .unwrap_or_default();
        let is_prefixed = tag
            .iter()
            .take_while(|&&byte| byte != b' ')
            .any(|&byte| byte == b':');
        if !self
            .scope
            .check_namespace_node(prefix, uri, self.depth, is_prefixed)?
        {
            return Ok(());
        }
        self.bytes.pop();
        self.bind(prefix, uri);
        self.bytes.push(b'>');
        self.tag_end = self.bytes.len();
        Ok(())
    }
}
