//! Nodes from the tape.

use super::{Draft, IdRole, Name, Node, NodeKind, Origin, Tree};
use crate::Place;
use crate::scan::dtd::EntityValue;
use crate::scan::{Attribute, Kind, Tape};

impl Draft {
    /// Adds the node that starts at this token. An element or document is left open.
    pub fn add_token(&mut self, tape: &Tape, at: usize) {
        let ordinal = tape.ordinal(at);
        self.set_next_rank(tape.rank(at));
        match tape.kind(at) {
            Kind::DocumentStart => self.open_document(tape, ordinal),
            Kind::Open => {
                let is_root = self.depth() == 0;
                self.open(Some(token_name(tape, at)), ordinal);
                self.set_tag_start(tape.tag_start(at));
                self.note_entities(tape, tape.depth(at) as usize);
                if is_root && tape.uses_namespaces() {
                    let scope = tape.outer_scope(at);
                    self.inherit((tape.ordinal(0), scope), || tape.namespaces_from(scope));
                }
                tape.declared_namespaces(at)
                    .for_each(|(prefix, uri)| self.bind(prefix, uri));
                self.add_attributes(tape.attributes(at), ordinal);
            }
            Kind::Text => tape.append_text(at, self.text(ordinal)),
            Kind::Comment => _ = self.leaf(NodeKind::Comment, None, &tape.text(at), ordinal),
            Kind::Instruction => {
                self.leaf(
                    NodeKind::Instruction,
                    Some(token_name(tape, at)),
                    &tape.text(at),
                    ordinal,
                );
            }
            Kind::Close | Kind::DocumentEnd | Kind::Pause => {}
        }
    }

    #[inline]
    fn note_entities(&mut self, tape: &Tape, tape_depth: usize) {
        if let Some(dtd) = &tape.dtd
            && tape_depth == 1
            && (dtd.entities()).any(|it| matches!(it.1, EntityValue::Unparsed { .. }))
        {
            self.extras().dtd = Some(dtd.clone());
        }
    }

    fn open_document(&mut self, tape: &Tape, ordinal: u64) {
        self.open(None, ordinal);
        if let Some(uri) = &tape.address {
            self.set_uri(uri);
        }
    }

    /// Makes the open nodes the ancestors of this token, keeping those that already are.
    pub fn open_ancestors(&mut self, tape: &Tape, at: usize) {
        let mut depth = 0;
        if tape.kind(at) != Kind::DocumentStart {
            let document = tape.document_ordinal(at);
            if self.open_ordinal(0) != Some(document) {
                self.close_to(0);
                self.open_document(tape, document);
            }
            depth = 1;
            for ancestor in tape.ancestors(at) {
                let ordinal = ancestor.ordinal();
                if self.open_ordinal(depth) != Some(ordinal) {
                    self.close_to(depth);
                    let ((prefix, local), namespace) =
                        (ancestor.split_name(), ancestor.namespace());
                    self.set_next_rank(tape.rank_of_ancestor(ordinal, depth));
                    self.open(
                        Some(Name {
                            namespace,
                            prefix,
                            local,
                        }),
                        ordinal,
                    );
                    self.set_tag_start(ancestor.tag_start());
                    self.note_entities(tape, depth);
                    ancestor
                        .declared_namespaces()
                        .for_each(|(prefix, uri)| self.bind(prefix, uri));
                    self.add_attributes(ancestor.attributes(), ordinal);
                }
                depth += 1;
            }
        }
        self.close_to(depth);
    }

    fn add_attributes<'a>(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'a>>,
        ordinal: u64,
    ) {
        for Attribute {
            namespace,
            prefix,
            local,
            value,
            is_id,
            is_idref,
            ..
        } in attributes
        {
            let name = Name {
                namespace,
                prefix,
                local,
            };
            *self.leaf(NodeKind::Attribute, Some(name), &value, ordinal) = match (is_id, is_idref) {
                (true, _) => IdRole::Id,
                (_, true) => IdRole::Reference,
                _ => IdRole::None,
            };
        }
    }
}

fn token_name(tape: &Tape, at: usize) -> Name<'_> {
    let ((prefix, local), namespace) = (tape.split_name(at), tape.namespace(at));
    Name {
        namespace,
        prefix,
        local,
    }
}

impl Node {
    /// The node that starts at this token, without children, and if asked below its ancestors' tags.
    #[must_use]
    pub fn from_tag(tape: &Tape, at: usize, ancestors: bool) -> Self {
        let mut draft = Draft::default();
        if ancestors {
            draft.open_ancestors(tape, at);
        }
        let index = draft.len();
        draft.add_token(tape, at);
        Self::new(draft.into_tree(Origin::default()), index)
    }
}

impl Tree {
    /// Where the innermost node with this value is, if that is on this tape.
    pub(crate) fn place_of(&self, tape: &Tape, value: &str) -> Option<Place> {
        let has_value = |index: &usize| self.value(*index).trim_ascii() == value.trim_ascii();
        let mut index = (0..self.records.len()).find(has_value)?;
        while let Some(child) = self.children(index).find(has_value) {
            index = child;
        }
        tape.place_of_ordinal(self.records[index].ordinal)
    }
}
