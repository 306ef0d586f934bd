//! Makes all the changes of one node, so that the result is well-formed or there is an error.

use std::collections::{BTreeMap, HashSet};

use xsm_runtime::scan::{Kind, Tape};
use xsm_runtime::value::{Item, NodeKind, Sequence};
use xsm_runtime::{Error, ErrorKind, Result};

use super::bytes::{Bytes, Tag};
use super::content::{as_attribute, joined};
use super::splicer::Change;
use super::{Action, Edit};

const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
const IN_ENTITY: &str = "this node comes from an entity, borders on one or starts a fragment, so its own bytes cannot be told apart";

/// What is left to do at the end of an element or a text.
#[derive(Default)]
pub struct Closing {
    /// That of an element.
    pub depth: Option<u32>,
    /// Its end on the current tape, once that has been looked for.
    pub end: Option<usize>,
    /// The edit for which its content is dropped.
    pub emptied_by: Option<usize>,
    is_deleted: bool,
    appended: Vec<u8>,
    name: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Closing {
    /// `at` is the element's Close, or the token after the text.
    pub fn close(self, bytes: &mut Bytes, tape: &Tape, at: usize) -> Result<()> {
        if !tape.is_in_place(at) {
            return Err(Error::new(ErrorKind::Input, IN_ENTITY));
        }
        let mut end = bytes.start_of(tape, at);
        bytes.pass_to(end);
        bytes.drops = false;
        if self.depth.is_some() {
            let (start, name) = (end, bytes.name_at(end + 2));
            end = bytes.end_of(Kind::Close, start);
            bytes.replace(
                start..if self.is_deleted { end } else { start },
                &self.appended,
            );
            self.name.inspect(|new| bytes.replace(name, new));
        }
        bytes.replace(end..end, &self.after);
        Ok(())
    }
}

/// The changes that are made to a node itself, of which each kind can be made once.
#[derive(Default)]
struct Own<'a> {
    deleted_by: Option<usize>,
    /// With the namespace that `-N` gives its prefix.
    name: Option<(&'a str, Option<&'a str>, usize)>,
    value: Option<(String, usize)>,
}

pub struct NodeEdit<'a> {
    pub bytes: &'a mut Bytes,
    pub edits: &'a [Edit],
    pub tape: &'a Tape,
    pub at: usize,
    /// Whether it is a child of a document, which has one element and no text.
    pub is_outside_root: bool,
}

impl<'a> NodeEdit<'a> {
    /// Changes the node whose bytes begin at `start`, as far as that can be done there.
    pub fn start(mut self, start: Option<usize>, changes: &[Change]) -> Result<Option<Closing>> {
        let start = start.ok_or_else(|| self.edits[changes[0].edit].refusal(IN_ENTITY))?;
        let of_node = || changes.iter().filter(|change| change.attribute.is_empty());
        let (own, kind) = (self.own(of_node())?, self.tape.kind(self.at));
        let (mut before, mut closing) = (Vec::new(), Closing::default());
        for change in of_node() {
            let edit = &self.edits[change.edit];
            match edit.action {
                Action::Before => before.extend(self.beside(change)?),
                Action::After => closing.after.extend(self.beside(change)?),
                Action::Append if kind != Kind::Open => {
                    return Err(edit.refusal("only an element can be appended to"));
                }
                Action::Rename(..) if !matches!(kind, Kind::Open | Kind::Instruction) => {
                    return Err(edit.refusal("this node has no name"));
                }
                Action::Delete if kind == Kind::Open && self.is_outside_root => {
                    return Err(edit.refusal("a document must keep its root"));
                }
                _ => {}
            }
        }
        self.bytes.replace(start..start, &before);
        (closing.is_deleted, closing.emptied_by) = (
            own.deleted_by.is_some(),
            own.deleted_by.or(own.value.as_ref().map(|it| it.1)),
        );
        let end = match kind {
            Kind::Open => self.element(start, own, changes, &mut closing)?,
            Kind::Text => {
                let text = own.value.map(|it| self.bytes.text(&it.0)).transpose()?;
                self.bytes.replace(start..start, &text.unwrap_or_default());
                None
            }
            _ => Some(self.leaf(start, own)?),
        };
        let Some(end) = end else {
            self.bytes.drops = closing.emptied_by.is_some();
            return Ok(Some(closing));
        };
        self.bytes.replace(
            if closing.is_deleted { start } else { end }..end,
            &closing.after,
        );
        Ok(None)
    }

    fn own<'c>(&self, changes: impl Iterator<Item = &'c Change>) -> Result<Own<'a>> {
        let mut own = Own::default();
        for change in changes {
            let edit = &self.edits[change.edit];
            let rival = match &edit.action {
                Action::Delete => own.deleted_by.replace(change.edit).and(None),
                Action::Rename(name, uri) => {
                    let earlier = own.name.replace((name, uri.as_deref(), change.edit));
                    earlier
                        .filter(|it| it.0 != name)
                        .map(|it| it.2)
                        .or(own.deleted_by)
                }
                Action::Set => {
                    let value = joined(&change.value)?;
                    let earlier = own.value.replace((value.clone(), change.edit));
                    earlier
                        .filter(|it| it.0 != value)
                        .map(|it| it.1)
                        .or(own.deleted_by)
                }
                Action::Append => own.deleted_by,
                Action::Before | Action::After => None,
            };
            if let Some(rival) = rival {
                return Err(edit.refusal(format!(
                    "it conflicts with {}, which changes the same node",
                    self.edits[rival].label
                )));
            }
        }
        Ok(own)
    }

    fn beside(&self, change: &Change) -> Result<Vec<u8>> {
        let edit = &self.edits[change.edit];
        let is_misc = |item: &Item| match item.as_node().map(|node| node.kind()) {
            Ok(NodeKind::Comment | NodeKind::Instruction) => true,
            Ok(NodeKind::Text) | Err(_) => item
                .string_value()
                .is_ok_and(|it| it.trim_matches([' ', '\t', '\n']).is_empty()),
            Ok(_) => false,
        };
        if self.is_outside_root && !change.value.iter().all(|item| is_misc(&item)) {
            return Err(edit
                .refusal("only comments and processing instructions can stand outside the root"));
        }
        if change
            .value
            .iter()
            .any(|item| as_attribute(&item).is_some())
        {
            return Err(edit.refusal("an attribute can only be added with --append"));
        }
        self.bytes
            .content(&change.value, self.tape.namespaces_around(self.at))
    }

    /// A comment or instruction. Gives its end.
    fn leaf(&mut self, start: usize, own: Own<'_>) -> Result<usize> {
        let kind = self.tape.kind(self.at);
        let (end, target) = (
            self.bytes.end_of(kind, start),
            self.bytes.name_at(start + 2),
        );
        if let Some((name, _, edit)) = own.name {
            if name.contains(':') || name.eq_ignore_ascii_case("xml") {
                return Err(
                    self.edits[edit].refusal("a processing instruction cannot have this name")
                );
            }
            self.bytes
                .replace(target.clone(), &self.bytes.literal(name)?);
        }
        if let Some((value, edit)) = own.value {
            let (range, text, is_allowed) = match kind {
                Kind::Comment => (
                    start + 4..end - 3,
                    value.clone(),
                    !value.contains("--") && !value.ends_with('-'),
                ),
                _ => (
                    target.end..end - 2,
                    format!(" {value}"),
                    !value.contains("?>"),
                ),
            };
            if !is_allowed {
                return Err(
                    self.edits[edit].refusal(format!("{value:?} would end this node early"))
                );
            }
            self.bytes.replace(range, &self.bytes.literal(&text)?);
        }
        Ok(end)
    }

    /// Gives the end of its tag, if that is all of it.
    fn element(
        &mut self,
        start: usize,
        own: Own<'a>,
        changes: &[Change],
        closing: &mut Closing,
    ) -> Result<Option<usize>> {
        let tag = self.bytes.tag(start);
        closing.depth = Some(self.tape.depth(self.at));
        if closing.is_deleted {
            return Ok(tag.is_empty.then_some(tag.end));
        }
        let mut names = Names {
            tape: self.tape,
            at: self.at,
            declared: BTreeMap::new(),
            attributes: HashSet::new(),
        };
        let old_name = self.bytes.get(tag.name.clone()).to_vec();
        if let Some((name, uri, edit)) = own.name {
            names
                .namespace(name, uri)
                .map_err(|why| self.edits[edit].refusal(why))?;
            // The DTD gives its declarations only to an element of the old name.
            for (prefix, uri) in self.tape.declared_namespaces(self.at) {
                let wanted = self.bytes.literal(&declaration(prefix))?;
                if !tag
                    .declarations
                    .iter()
                    .any(|it| self.bytes.get(it.clone()) == wanted)
                {
                    names.declared.insert(prefix.to_owned(), uri.to_owned());
                }
            }
            let name = closing.name.insert(self.bytes.literal(name)?);
            self.bytes.replace(tag.name.clone(), name);
        }
        let mut added = self.attributes(&tag, changes, &mut names)?;
        let mut content = own
            .value
            .map(|it| self.bytes.text(&it.0))
            .transpose()?
            .unwrap_or_default();
        let appended = || {
            changes
                .iter()
                .filter(|it| self.edits[it.edit].action == Action::Append)
        };
        for (change, item) in
            appended().flat_map(|change| change.value.iter().map(move |item| (change, item)))
        {
            if let Some((node, name)) =
                as_attribute(&item).and_then(|node| Some((node, node.name()?)))
            {
                let written = name.to_string();
                names
                    .add(&written, Some(&name.namespace))
                    .map_err(|why| self.edits[change.edit].refusal(why))?;
                added.push((written, node.string_value().to_owned()));
            }
        }
        for change in appended() {
            let children = Sequence::from_iter(
                change
                    .value
                    .iter()
                    .filter(|item| as_attribute(item).is_none()),
            );
            closing.appended.extend(
                self.bytes
                    .content(&children, self.tape.namespaces_in_scope(self.at))?,
            );
        }
        let declared = names
            .declared
            .into_iter()
            .map(|(prefix, uri)| (declaration(&prefix), uri));
        for (name, value) in declared.chain(added) {
            let (name, value) = (self.bytes.literal(&name)?, self.bytes.value(&value, b"\"")?);
            self.bytes.replace(
                tag.tail..tag.tail,
                &[b" ", &*name, b"=\"", &value, b"\""].concat(),
            );
        }
        if !tag.is_empty {
            self.bytes.replace(tag.end..tag.end, &content);
            return Ok(None);
        }
        content.append(&mut closing.appended);
        if !content.is_empty() {
            let name = closing.name.as_ref().unwrap_or(&old_name);
            self.bytes.replace(
                tag.end - 2..tag.end,
                &[b">", &*content, b"</", name, b">"].concat(),
            );
        }
        Ok(Some(tag.end))
    }

    /// Changes the attributes that are written in the tag. Gives the names and values of those that the
    /// DTD supplies, and that must now be written too.
    fn attributes(
        &mut self,
        tag: &Tag,
        changes: &[Change],
        names: &mut Names<'_>,
    ) -> Result<Vec<(String, String)>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for change in changes.iter().filter(|it| !it.attribute.is_empty()) {
            let edit = &self.edits[change.edit];
            if matches!(edit.action, Action::Append | Action::Before | Action::After) {
                return Err(edit.refusal(
                    "it selects an attribute; to add another, append that to the element",
                ));
            }
            by_name
                .entry(change.attribute.as_str()?)
                .or_default()
                .push(change);
        }
        let (mut added, mut renamed) = (Vec::new(), Vec::new());
        for (index, attribute) in self.tape.attributes(self.at).enumerate() {
            let name = [attribute.prefix, attribute.local].join(if attribute.prefix.is_empty() {
                ""
            } else {
                ":"
            });
            let own = self.own(by_name.remove(&*name).into_iter().flatten())?;
            let moved_by = own.deleted_by.or(own.name.map(|it| it.2));
            if moved_by.is_none() {
                names
                    .attributes
                    .insert((attribute.namespace.to_owned(), attribute.local.to_owned()));
            }
            renamed.extend(own.name);
            let Some(written) = tag.attributes.get(index) else {
                if let Some(edit) = moved_by {
                    return Err(self.edits[edit]
                        .refusal(format!("@{name} is not written here; the DTD supplies it")));
                }
                added.extend(own.value.map(|(value, _)| (name, value)));
                continue;
            };
            if own.deleted_by.is_some() {
                self.bytes
                    .replace(written.start..written.value.end + 1, &[]);
            }
            if let Some((name, ..)) = own.name {
                self.bytes
                    .replace(written.name.clone(), &self.bytes.literal(name)?);
            }
            if let Some((value, _)) = own.value {
                let quote = self.bytes.get(written.value.end..written.value.end + 1);
                self.bytes
                    .replace(written.value.clone(), &self.bytes.value(&value, quote)?);
            }
        }
        for (name, uri, edit) in renamed {
            names
                .add(name, uri)
                .map_err(|why| self.edits[edit].refusal(why))?;
        }
        Ok(added)
    }
}

fn declaration(prefix: &str) -> String {
    ["xmlns", prefix].join(if prefix.is_empty() { "" } else { ":" })
}

/// The names in a changed start tag.
struct Names<'a> {
    tape: &'a Tape,
    at: usize,
    /// The prefixes that it must now declare.
    declared: BTreeMap<String, String>,
    /// The namespace and local name of each.
    attributes: HashSet<(String, String)>,
}

impl Names<'_> {
    /// The namespace of a name's prefix, which must be `wanted` if that is given. Empty for no prefix.
    fn namespace(&mut self, name: &str, wanted: Option<&str>) -> Result<String, String> {
        let Some((prefix, _)) = name.split_once(':') else {
            return Ok(String::new());
        };
        let declared = self
            .declared
            .iter()
            .map(|(prefix, uri)| (&**prefix, &**uri));
        let mut in_scope = self
            .tape
            .namespaces_in_scope(self.at)
            .chain(declared)
            .chain([("xml", XML_NAMESPACE)]);
        let found = in_scope.find(|it| it.0 == prefix).map(|it| it.1.to_owned());
        drop(in_scope);
        match (found, wanted) {
            (Some(found), Some(wanted)) if found != wanted => Err(format!(
                "the prefix {prefix} stands for {found} here, and not for {wanted}"
            )),
            (Some(found), _) => Ok(found),
            (None, Some(wanted)) if !wanted.is_empty() => Ok(self
                .declared
                .entry(prefix.to_owned())
                .or_insert(wanted.to_owned())
                .clone()),
            (None, _) => Err(format!(
                "the prefix {prefix} is not declared here; bind it with -N {prefix}=URI"
            )),
        }
    }

    fn add(&mut self, name: &str, wanted: Option<&str>) -> Result<(), String> {
        let expanded = (
            self.namespace(name, wanted)?,
            name.rsplit(':').next().unwrap_or(name).to_owned(),
        );
        match self.attributes.insert(expanded) {
            true => Ok(()),
            false => Err(format!(
                "the element would have two attributes named {name}"
            )),
        }
    }
}
