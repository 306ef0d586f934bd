//! What a start tag takes beyond its direct attributes: declarations, and attribute nodes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::scope::Need;
use super::{Content, Writer, duplicate_attribute, escape};
use crate::Result;
use crate::value::QName;

/// Attribute names that the writer keeps room for between elements.
const KEPT_ATTRIBUTE_NAMES: usize = 64;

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
    pub(super) fn attribute_node(&mut self, name: &QName, value: &str) -> Result<()> {
        let hash = |name: (&[u8], &[u8])| FixedState::default().hash_one(name);
        let mut hashes = std::mem::take(&mut self.attribute_hashes);
        if self.hashed_tag_end != self.tag_end {
            hashes.clear();
            hashes.shrink_to(KEPT_ATTRIBUTE_NAMES);
            hashes.extend(self.attribute_names().map(hash));
        }
        let expanded = (name.namespace.as_bytes(), name.local.as_bytes());
        let is_new =
            hashes.insert(hash(expanded)) || self.attribute_names().all(|known| known != expanded);
        self.attribute_hashes = hashes;
        if !is_new {
            return Err(duplicate_attribute(name));
        }
        self.attribute(name, value)?;
        self.hashed_tag_end = self.tag_end;
        Ok(())
    }

    /// The namespace and local name of each attribute in the open start tag.
    fn attribute_names(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let between_values = self
            .open_tag()
            .unwrap_or_default()
            .split(|&byte| byte == b'"')
            .step_by(2);
        between_values.filter_map(|markup| {
            let name = markup
                .strip_suffix(b"=")?
                .rsplit(|&byte| byte == b' ')
                .next()?;
            match str::from_utf8(name).ok()?.split_once(':') {
                Some((prefix, local)) => Some((
                    self.scope.own(prefix, self.depth)?.as_bytes(),
                    local.as_bytes(),
                )),
                None => (name != b"xmlns").then_some((&[], name)),
            }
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
