//! Follows includes, imports and redefinitions, and lists the global definitions.

use foldhash::{HashMap, HashSet};

use super::{Node, Reader, Space, XML_ATTRIBUTES};
use crate::scan::xsd::names::{NO_NAMESPACE, XML};
use crate::scan::xsd::simple::count;
use crate::scan::xsd::{File, Name, Reference, Symbol, shown_namespace, with_stack};

pub(super) struct Document<'a> {
    file: &'a File,
    pub file_index: usize,
    /// Its target namespace, or else that of the document that includes it.
    pub namespace: Symbol,
    pub imports: HashSet<Symbol>,
    /// The main or imported document that leads to it through includes.
    origin: usize,
}

struct Walk<'a> {
    files: &'a [File],
    /// Each document by its file and namespace.
    known: HashMap<(usize, Symbol), usize>,
    /// Each `redefine`, after those in the document that it changes.
    redefines: Vec<Node<'a>>,
}

fn space(node: Node<'_>) -> Space<'_> {
    match node.kind() {
        "simpleType" | "complexType" => "type",
        kind => kind,
    }
}

impl<'a> Reader<'a> {
    /// Gives the global definitions in the order written.
    pub(super) fn gather(&mut self, files: &'a [File], mains: usize) -> Vec<(Name, Node<'a>)> {
        let mut walk = Walk {
            files,
            known: HashMap::default(),
            redefines: Vec::new(),
        };
        for (index, file) in files.iter().enumerate().take(mains) {
            let namespace = self.model.symbols.add(file.namespace());
            self.visit(&mut walk, file, index, namespace, None);
        }
        if self.is_unread(XML)
            && let Some(file) = &*XML_ATTRIBUTES
        {
            self.model.file_names.push(file.name.clone());
            self.visit(&mut walk, file, files.len(), XML, None);
        }
        let mut names = Vec::new();
        for document in 0..self.documents.len() {
            let (file, index) = (self.documents[document].file, 0);
            let root = Node {
                file,
                document,
                index,
            };
            for node in root.children().filter(|node| node.get("name").is_some()) {
                let key = (space(node), self.declared_name(node, true));
                // The schema for schemas spells out the built-in types, in ways that no other may.
                if key.0 == "type" && self.model.global_types.contains_key(&key.1) {
                    continue;
                }
                let first = *self.globals.entry(key).or_insert(node);
                if first.id() == node.id() {
                    names.push(key);
                // Two schemas often import their own copies of a third.
                } else if self.documents[first.document].origin == self.documents[document].origin {
                    let twice = format!(
                        "the {} `{}` is defined twice",
                        key.0,
                        self.model.local(key.1)
                    );
                    let first = self.model.locate(self.spot(first), "");
                    self.refuse(
                        node,
                        &format!("{twice}; see also {}", first.trim_end_matches([':', ' '])),
                    );
                }
            }
        }
        for node in walk.redefines.into_iter().flat_map(Node::children) {
            self.redefine(node);
        }
        names
            .into_iter()
            .map(|key| (key.1, self.globals[&key]))
            .collect()
    }

    /// Whether a namespace is imported, and no document has it.
    pub(super) fn is_unread(&self, namespace: Symbol) -> bool {
        self.documents
            .iter()
            .any(|it| it.imports.contains(&namespace))
            && self.documents.iter().all(|it| it.namespace != namespace)
    }

    fn visit(
        &mut self,
        walk: &mut Walk<'a>,
        file: &'a File,
        file_index: usize,
        namespace: Symbol,
        origin: Option<usize>,
    ) {
        let document = self.documents.len();
        if *walk
            .known
            .entry((file_index, namespace))
            .or_insert(document)
            != document
        {
            return;
        }
        let origin = origin.unwrap_or(document);
        self.documents.push(Document {
            file,
            file_index,
            namespace,
            imports: HashSet::default(),
            origin,
        });
        let root = Node {
            file,
            document,
            index: 0,
        };
        if !self.spend(root, file.tags.len()) {
            self.documents.pop();
            return;
        }
        let links = HashMap::from_iter(file.links.iter().map(|(key, index)| (&**key, *index)));
        for node in root.children() {
            let Some(reference) = Reference::of(node.tag()) else {
                continue;
            };
            let imported = reference.namespace.map(|it| self.model.symbols.add(it));
            self.documents[document].imports.extend(imported);
            if reference.namespace == Some(file.namespace()) {
                self.refuse(
                    node,
                    "a schema cannot import its own namespace; use <include>",
                );
            }
            let linked = links.get(reference.key());
            let Some((index, other)) = linked.and_then(|&it| Some((it, walk.files.get(it)?)))
            else {
                continue;
            };
            let wanted = imported.unwrap_or(namespace);
            let found = match self.model.symbols.add(other.namespace()) {
                NO_NAMESPACE if imported.is_none() => wanted,
                own => own,
            };
            if found != wanted {
                let (found, wanted) = (
                    shown_namespace(other.namespace()),
                    self.model.symbols.place(wanted),
                );
                self.refuse(
                    node,
                    &format!("{} is for {found}, and not for {wanted}", other.name),
                );
            }
            let origin = imported.is_none().then_some(origin);
            with_stack(|| self.visit(walk, other, index, found, origin));
            walk.redefines
                .extend((node.kind() == "redefine").then_some(node));
        }
    }

    /// Puts a definition in the place of the one with its name.
    fn redefine(&mut self, node: Node<'a>) {
        let name = self.declared_name(node, true);
        let original = self.globals.get(&(space(node), name)).copied();
        let Some(original) =
            original.filter(|it| it.kind() == node.kind() && it.document != node.document)
        else {
            let (kind, local) = (node.kind(), self.model.local(name));
            return self.refuse(node, &format!("there is no {kind} `{local}` to redefine"));
        };
        self.globals.insert((space(node), name), node);
        let is_type = space(node) == "type";
        let mut own_uses = Vec::new();
        let mut pending = Vec::from_iter(node.children());
        while let Some(inner) = pending.pop() {
            let written = match inner.kind() {
                "restriction" | "extension" if is_type => inner.get("base"),
                kind if kind == node.kind() => inner.get("ref"),
                "simpleContent" | "complexContent" | "sequence" | "choice" => {
                    pending.extend(inner.children());
                    None
                }
                _ => None,
            };
            if written.and_then(|it| self.expand(inner, it)) == Some(name) {
                self.originals.insert(inner.id(), original);
                own_uses.push(inner);
            }
        }
        let is_once = |it: Node<'_>| {
            let bounds =
                ["minOccurs", "maxOccurs"].map(|bound| it.get(bound).map_or(Some(1), count));
            bounds == [Some(1); 2]
        };
        match own_uses[..] {
            [] if is_type => self.refuse(node, "a redefined type must have itself as its base"),
            [] => self.narrowed.push((node, original)),
            [only] if is_once(only) => {}
            _ => self.refuse(node, "a redefined group may hold its original only once"),
        }
    }
}
