//! A node as bytes, with all of its tree, so that it comes back with its identity and ancestors.

use std::sync::Arc;

use super::tree::{Binding, Record};
use super::{IdRole, Node, NodeKind, Origin, Tree};
use crate::scan::TagStart;
use crate::value::{Put, QName, Reader};

/// A tree up to this size is copied for any node of it.
const SMALL_TREE: usize = 16 << 10;

/// In the order of their discriminants.
const KINDS: [NodeKind; 7] = [
    NodeKind::Document,
    NodeKind::Element,
    NodeKind::Attribute,
    NodeKind::Text,
    NodeKind::Comment,
    NodeKind::Instruction,
    NodeKind::Namespace,
];
const ID_ROLES: [IdRole; 3] = [IdRole::None, IdRole::Id, IdRole::Reference];

impl Node {
    /// Not if its tree is far larger than it is.
    pub(crate) fn is_worth_packing(&self) -> bool {
        self.tree.extras.is_none()
            && self.tree.bytes() <= SMALL_TREE.max(4 * self.tree.share_of(self.index))
    }

    pub(crate) fn tree_address(&self) -> usize {
        Arc::as_ptr(&self.tree).addr()
    }

    /// About how much memory holding it keeps in use.
    pub(crate) fn weight(&self) -> usize {
        let whole = size_of::<Tree>() + self.tree.bytes();
        self.tree.share_of(self.index).max(whole.min(SMALL_TREE))
    }

    pub(crate) fn pack(&self, out: &mut Vec<u8>) {
        let tree = &*self.tree;
        out.put_number(tree.origin.0);
        put_index(out, tree.uris.len());
        for (index, uri) in &tree.uris {
            put_index(out, *index);
            out.put_frame(uri.as_bytes());
        }
        put_index(out, tree.tag_starts.len());
        for (index, start) in &tree.tag_starts {
            put_index(out, *index);
            out.put_number(start.line);
            out.put_number(start.offset);
            out.put_number(start.end.map_or(0, u64::from));
        }
        put_index(out, tree.ranks.len());
        for (index, rank) in &tree.ranks {
            put_index(out, *index);
            out.put_number(*rank);
        }
        for text in [&tree.text, &tree.other_values] {
            out.put_frame(text.as_bytes());
        }
        put_index(out, tree.names.len());
        tree.names.iter().for_each(|name| name.pack(out));
        put_index(out, tree.inherited().len() + tree.bindings.len());
        for binding in tree.inherited().iter().chain(&tree.bindings) {
            out.put_frame(binding.prefix.as_bytes());
            out.put_frame(binding.uri.as_bytes());
            put_index(out, binding.outer);
        }
        put_index(out, tree.records.len());
        let mut ordinal = 0;
        for record in &tree.records {
            out.push(
                record.kind as u8 | (record.id_role as u8) << 3 | u8::from(record.is_sealed) << 5,
            );
            out.put_signed(record.ordinal.wrapping_sub(ordinal) as i64);
            ordinal = record.ordinal;
            let value = &record.value;
            for index in [
                record.parent,
                record.end,
                record.scope,
                record.name,
                value.start,
                value.end,
            ] {
                put_index(out, index);
            }
        }
        put_index(out, self.index);
    }

    pub(crate) fn unpack(reader: &mut Reader<'_>) -> Self {
        let mut tree = Tree {
            origin: Origin(reader.number()),
            uris: (0..read_index(reader))
                .map(|_| (read_index(reader), reader.text().into()))
                .collect(),
            tag_starts: Vec::from_iter((0..read_index(reader)).map(|_| {
                let (index, line, offset) = (read_index(reader), reader.number(), reader.number());
                let end = reader.number().try_into().ok();
                (index, TagStart { line, offset, end })
            })),
            ranks: Vec::from_iter(
                (0..read_index(reader)).map(|_| (read_index(reader), reader.number())),
            ),
            text: reader.text().into(),
            other_values: reader.text().into(),
            ..Tree::default()
        };
        tree.names = Vec::from_iter((0..read_index(reader)).map(|_| QName::unpack(reader)));
        tree.bindings = Vec::from_iter((0..read_index(reader)).map(|_| Binding {
            prefix: reader.text().into(),
            uri: reader.text().into(),
            outer: read_index(reader),
        }));
        let mut ordinal = 0_u64;
        tree.records = Vec::from_iter((0..read_index(reader)).map(|_| {
            let head = usize::from(reader.byte());
            ordinal = ordinal.wrapping_add_signed(reader.signed());
            Record {
                kind: KINDS[head & 7],
                id_role: ID_ROLES[head >> 3 & 3],
                is_sealed: head >> 5 == 1,
                ordinal,
                parent: read_index(reader),
                end: read_index(reader),
                scope: read_index(reader),
                name: read_index(reader),
                value: read_index(reader)..read_index(reader),
            }
        }));
        Self::new(tree.shared(), read_index(reader))
    }
}

/// The index of nothing, which is the largest, takes one byte.
fn put_index(out: &mut Vec<u8>, index: usize) {
    out.put_number(index.wrapping_add(1) as u64);
}

fn read_index(reader: &mut Reader<'_>) -> usize {
    reader.length().wrapping_sub(1)
}
