//! Makes the components of a schema from its tags.
//!
//! A definition is made when it is first needed, so that a type comes after its base. Only the types of
//! elements wait in a queue, which is why recursion through elements needs no care.
//!
//! Nothing here stops at a fault. The first is kept, and what is at fault is taken to allow anything.

mod attributes;
mod complex;
mod documents;
mod elements;
mod facets;
mod particles;
mod references;
mod simple;

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use self::attributes::AttributeGroup;
use self::documents::Document;
use super::file::{File, Tag};
use super::model::{ConstraintId, Methods, Preset, Spot};
use super::simple::{Form, Judge, add_built_in_types, boolean, words};
use super::{Model, Name, TypeId, syntax, with_stack};
use crate::scan::Tier;

/// Tags, attributes that types inherit, and ranges of characters in patterns.
const MOST_WORK: usize = 10_000_000;

/// Stands for the schema of the `xml:` attributes, unless a copy is given.
static XML_ATTRIBUTES: LazyLock<Option<File>> = LazyLock::new(|| {
    let text = include_bytes!("xml.xsd");
    File::parse("xml.xsd".to_owned(), text, Tier::GENERAL).ok()?
});

/// A tag in a document. A file is several documents if several namespaces include it.
#[derive(Clone, Copy)]
struct Node<'a> {
    file: &'a File,
    document: usize,
    index: usize,
}

type NodeId = (usize, usize);

impl<'a> Node<'a> {
    fn id(self) -> NodeId {
        (self.document, self.index)
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    fn tag(self) -> &'a Tag {
        &self.file.tags[self.index]
    }

    fn kind(self) -> &'a str {
        &self.tag().name
    }

    fn get(self, attribute: &str) -> Option<&'a str> {
        self.tag().get(attribute)
    }

    fn is(self, attribute: &str) -> bool {
        self.get(attribute).and_then(boolean) == Some(true)
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let children = self.tag().children.iter().map(move |&it| self.at(it));
        children.filter(|child| child.kind() != "annotation")
    }

    fn child(self, kinds: &[&str]) -> Option<Self> {
        self.children().find(|child| kinds.contains(&child.kind()))
    }

    /// Its `block` or `final`, or else the document's default.
    fn methods(self, attribute: &str, default: &str) -> Methods {
        let listed = self.get(attribute).or_else(|| self.at(0).get(default));
        words(listed.unwrap_or_default()).fold(Methods::NONE, |all, it| all | Methods::named(it))
    }
}

/// Names of different kinds never clash. Each is called as its tag is, or else `type`.
type Space<'a> = &'a str;

struct Reader<'a> {
    model: Model,
    documents: Vec<Document<'a>>,
    globals: HashMap<(Space<'a>, Name), Node<'a>>,
    /// The references by which a redefinition means its original.
    originals: HashMap<NodeId, Node<'a>>,
    /// Each redefinition that must be a restriction, and its original.
    narrowed: Vec<(Node<'a>, Node<'a>)>,
    /// The index of what was made of each definition. `None` while it is being made.
    made: HashMap<NodeId, Option<usize>>,
    attribute_groups: Vec<AttributeGroup>,
    /// The tag of each element.
    declarations: Vec<Node<'a>>,
    constraints: HashMap<Name, ConstraintId>,
    references: Vec<(ConstraintId, Node<'a>)>,
    judge: Judge,
    work: usize,
    /// Why not even paths can be checked.
    failure: Option<String>,
}

impl Model {
    /// Reads the schema whose main documents are the first `mains` of these files.
    ///
    /// # Errors
    /// With the file and the line, if it is not even clear what the elements may hold. Any other fault
    /// is reported when validation starts.
    pub fn read(files: &[File], mains: usize) -> Result<Self, String> {
        let mut reader = Reader {
            model: Self::default(),
            documents: Vec::new(),
            globals: HashMap::default(),
            originals: HashMap::default(),
            narrowed: Vec::new(),
            made: HashMap::default(),
            attribute_groups: Vec::new(),
            declarations: Vec::new(),
            constraints: HashMap::default(),
            references: Vec::new(),
            judge: Judge::default(),
            work: 0,
            failure: None,
        };
        add_built_in_types(&mut reader.model);
        reader.check_syntax(files);
        let definitions = reader.gather(files, mains);
        reader.define(&definitions);
        reader.failure.map_or(Ok(reader.model), Err)
    }
}

impl<'a> Reader<'a> {
    fn check_syntax(&mut self, files: &[File]) {
        let model = &mut self.model;
        model.file_names = files.iter().map(|file| file.name.clone()).collect();
        model.is_opaque = files.iter().any(syntax::is_opaque);
        let first = |find: fn(&File) -> Option<syntax::Fault>| {
            files.iter().enumerate().find_map(|(index, file)| {
                let (tag, message) = find(file)?;
                Some((spot(index, &file.tags[tag]), message))
            })
        };
        model.fault = match first(syntax::later_construct) {
            Some((spot, reason)) => Some(model.needs_later_version(spot, &reason)),
            None => first(|file| syntax::check(file).err()).map(|it| model.refusal(it.0, &it.1)),
        };
    }

    fn define(&mut self, definitions: &[(Name, Node<'a>)]) {
        for &(_, node) in definitions.iter().filter(|it| it.1.kind() == "element") {
            let element = self.global_element(node);
            self.model.roots.push(element);
        }
        for &(name, node) in definitions {
            match node.kind() {
                "simpleType" | "complexType" => {
                    let kind = self.definition(node);
                    self.model.global_types.insert(name, kind);
                }
                "attribute" => _ = self.global_attribute(node),
                "attributeGroup" => _ = self.attribute_group(node),
                "group" => _ = self.group(node),
                "notation" if node.get("public").or(node.get("system")).is_none() => {
                    self.refuse(node, "a notation needs `public` or `system`");
                }
                _ => {}
            }
        }
        for (new, original) in std::mem::take(&mut self.narrowed) {
            if new.kind() == "group" {
                let pair = self.group(new).zip(self.group(original));
                self.model.narrowed_groups.extend(pair);
            } else {
                self.narrow_attribute_group(new, original);
            }
        }
        self.finish_elements();
        // Whatever else seems wrong may be right in that version.
        if self.model.is_opaque {
            self.failure = None;
        }
    }

    fn spot(&self, node: Node<'_>) -> Spot {
        spot(self.documents[node.document].file_index, node.tag())
    }

    /// Notes a fault that keeps the schema from validating.
    fn refuse(&mut self, node: Node<'_>, message: &str) {
        if self.model.fault.is_none() {
            self.model.fault = Some(self.model.refusal(self.spot(node), message));
        }
    }

    /// Notes a fault that leaves the schema of no use at all.
    fn fail(&mut self, node: Node<'_>, message: &str) {
        self.refuse(node, message);
        if self.failure.is_none() {
            self.failure = Some(self.model.locate(self.spot(node), message));
        }
    }

    fn needs_later_version(&mut self, node: Node<'_>, reason: &str) {
        if self.model.fault.is_none() {
            self.model.fault = Some(self.model.needs_later_version(self.spot(node), reason));
        }
    }

    fn too_large(&mut self, node: Node<'_>, excess: &str) {
        if self.model.fault.is_none() {
            self.model.fault = Some(self.model.too_large(self.spot(node), excess));
        }
    }

    /// Counts work that can outgrow the text, and says whether it may be done.
    fn spend(&mut self, node: Node<'_>, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK {
            self.fail(
                node,
                &format!("the schema is too large: it unfolds to over {MOST_WORK} parts"),
            );
        }
        self.work <= MOST_WORK
    }

    /// Makes what a definition stands for, once. It gives `None` from within itself.
    fn once(
        &mut self,
        node: Node<'a>,
        make: impl FnOnce(&mut Self) -> usize + Send,
    ) -> Option<usize> {
        if let Some(&made) = self.made.get(&node.id()) {
            let message = || format!("this {} is defined by itself", node.kind());
            match (made, node.kind()) {
                (Some(_), _) => {}
                (None, "simpleType" | "attributeGroup") => self.refuse(node, &message()),
                (None, _) => self.fail(node, &message()),
            }
            return made;
        }
        self.made.insert(node.id(), None);
        let made = Some(with_stack(|| make(self)));
        self.made.insert(node.id(), made);
        made
    }

    /// Checks a value that is written in a tag. Its key is then with the judge.
    fn judge(&mut self, node: Node<'_>, kind: TypeId, text: &str) -> Result<(), String> {
        let prefixes = |prefix: &str| node.file.resolve(node.tag(), prefix).map(Into::into);
        let verdict = self.judge.check(&self.model, kind, text, &prefixes, true);
        verdict.map_err(|misfit| format!("{text:?} must {}", misfit.describe(&self.model).1))
    }

    /// The `default` or `fixed` of a declaration whose text has a simple type.
    fn preset(&mut self, node: Node<'_>, kind: TypeId) -> Option<Arc<Preset>> {
        let (default, fixed) = (node.tag().raw("default"), node.tag().raw("fixed"));
        let text = fixed.or(default)?;
        if default.is_some() && fixed.is_some() {
            self.refuse(node, "`default` and `fixed` may not both be given");
        } else if self.model.simple(kind).form == Form::Id {
            self.refuse(node, "an ID may have no default or fixed value");
        } else if let Err(fault) = self.judge(node, kind, text) {
            self.refuse(node, &format!("the default or fixed value {fault}"));
        }
        Some(Arc::new(Preset {
            text: text.to_owned(),
            is_fixed: fixed.is_some(),
            key: self.judge.key.clone(),
        }))
    }
}

fn spot(file: usize, tag: &Tag) -> Spot {
    let (line, column) = (tag.line, tag.column);
    Spot { file, line, column }
}
