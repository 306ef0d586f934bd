//! The paths that the input has shown so far, each with what the rules take there.

use std::sync::Arc;

use foldhash::HashMap;
use xsm_runtime::xml::XML_NAMESPACE;

use super::losses::Noted;
use crate::matcher::is_same_namespace;
use crate::rules::Rules;
use crate::rules::cover::{Cover, Name, Takes};

pub type NodeId = usize;

pub const DOCUMENT: NodeId = 0;
/// Past this many, the paths that are not open are forgotten.
const MOST_NODES: usize = 10_000;

/// What the rules account for, and how they spell names.
pub struct Coverage {
    covers: Vec<Cover>,
    /// Each namespace and its prefix.
    prefixes: Vec<(String, String)>,
    /// That of an element's name without a prefix, or `None` for any.
    default: Option<String>,
}

impl Coverage {
    pub fn new(rules: &Rules, covers: Vec<Cover>) -> Self {
        let declared = rules.namespaces.iter().filter(|it| !it.0.is_empty());
        let mut prefixes = vec![(XML_NAMESPACE.to_owned(), "xml".to_owned())];
        prefixes.extend(declared.map(|(prefix, uri)| (uri.clone(), prefix.clone())));
        Self {
            covers,
            prefixes,
            default: rules.default_namespace().map(str::to_owned),
        }
    }

    fn spell(&self, namespace: &str, local: &str, default: Option<&str>) -> String {
        if default.is_none_or(|it| it == namespace) {
            return local.to_owned();
        }
        let declared = self.prefixes.iter().find(|it| it.0 == namespace);
        format!("{}:{local}", declared.map_or("*", |it| &it.1))
    }
}

/// What becomes of the text between an element's children.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Text {
    #[default]
    Lost,
    /// It is taken if an automatic column around it turns out to have text of its own.
    Uncertain,
    Taken,
}

#[derive(Clone, Default)]
pub struct Node {
    parent: NodeId,
    namespace: Box<str>,
    local: Box<str>,
    /// By their local names.
    children: HashMap<Box<[u8]>, Vec<NodeId>>,
    /// Each cover that goes on inside, and how many of its steps lie behind.
    threads: Vec<(usize, usize)>,
    /// Whether no path leads to it or into it.
    pub is_unknown: bool,
    /// Whether paths only search through it, so that if it is empty nothing tells that it was there.
    pub is_unnamed: bool,
    pub is_ignored: bool,
    /// Whether text of its own makes a column of all the text in it.
    pub is_automatic: bool,
    pub text: Text,
    pub attributes: Vec<Name>,
    pub takes_all_attributes: bool,
    pub noted: Noted,
}

#[derive(Clone)]
pub struct Paths {
    coverage: Arc<Coverage>,
    pub nodes: Vec<Node>,
}

impl Paths {
    pub fn new(coverage: Arc<Coverage>) -> Self {
        let mut document = Node::default();
        for (index, cover) in coverage.covers.iter().enumerate() {
            if cover.from.is_none() {
                document.reach(cover, index, 0);
            }
        }
        Self {
            coverage,
            nodes: vec![document],
        }
    }

    #[inline]
    pub fn child(&mut self, parent: NodeId, namespace: &str, local: &[u8]) -> NodeId {
        let namesakes = self.nodes[parent].children.get(local);
        let mut namesakes = namesakes.map_or(&[][..], Vec::as_slice).iter();
        match namesakes.find(|&&id| is_same_namespace(&self.nodes[id].namespace, namespace)) {
            Some(&known) => known,
            None => self.add(parent, namespace, &String::from_utf8_lossy(local)),
        }
    }

    #[cold]
    fn add(&mut self, parent: NodeId, namespace: &str, local: &str) -> NodeId {
        let covers = &self.coverage.covers;
        let (mut arrivals, mut records) = (Vec::new(), Vec::new());
        for &(index, passed) in &self.nodes[parent].threads {
            let Cover { steps, takes, .. } = &covers[index];
            let step = steps.get(passed);
            if step.is_none_or(|it| it.is_deep) {
                arrivals.push((index, passed, false));
            }
            if step.is_some_and(|it| it.name.accepts(namespace, local)) {
                arrivals.push((index, passed + 1, true));
                if let (&Takes::Record(table), true) = (takes, passed + 1 == steps.len()) {
                    records.push(table);
                }
            }
        }
        let is_from_here = |cover: &Cover| cover.from.is_some_and(|it| records.contains(&it));
        let mut node = Node {
            parent,
            namespace: namespace.into(),
            local: local.into(),
            is_unknown: arrivals.is_empty(),
            // An empty root only says that there are no records.
            is_unnamed: parent != DOCUMENT,
            ..Node::default()
        };
        for (index, passed, is_match) in arrivals {
            let cover = &covers[index];
            match cover.takes {
                Takes::Record(_) => {}
                // A column stays out of a nested record of its table, and no record is a column.
                _ if is_from_here(cover) => continue,
                Takes::MixedText if is_match && !records.is_empty() => continue,
                _ => {}
            }
            // A path to the attribute of any element says nothing of an element without one.
            let is_of_any = matches!(cover.takes, Takes::Attribute(_))
                && cover.steps.last().is_some_and(|it| it.name.local.is_none());
            node.is_unnamed &= !is_match || is_of_any && passed == cover.steps.len();
            if is_match {
                node.reach(cover, index, passed);
            } else {
                node.go_on(cover, index, passed);
            }
        }
        for (index, cover) in covers.iter().enumerate().filter(|it| is_from_here(it.1)) {
            node.reach(cover, index, 0);
        }
        node.is_unnamed &= node.text == Text::Lost;
        node.threads.sort_unstable();
        node.threads.dedup();
        self.nodes.push(node);
        let id = self.nodes.len() - 1;
        let namesakes = self.nodes[parent].children.entry(local.as_bytes().into());
        namesakes.or_default().push(id);
        id
    }

    /// The path to the text of a node, or to its attribute, as `ignore` takes it.
    pub fn spell(&self, id: NodeId, attribute: Option<(&str, &str)>) -> String {
        let element = self.spell_element(id);
        match attribute {
            Some((uri, local)) => {
                format!("{element}/@{}", self.coverage.spell(uri, local, Some("")))
            }
            None if self.nodes[id].is_unknown => element,
            None => element + "/text()",
        }
    }

    pub fn spell_element(&self, mut id: NodeId) -> String {
        let (coverage, mut steps) = (&self.coverage, Vec::new());
        while id != DOCUMENT {
            let node = &self.nodes[id];
            steps.push(coverage.spell(&node.namespace, &node.local, coverage.default.as_deref()));
            id = node.parent;
        }
        String::from_iter(steps.iter().rev().flat_map(|step| ["/", step]))
    }

    /// If there are too many nodes, keeps only the open ones, which are then numbered from 0.
    pub fn prune(&mut self, open: impl ExactSizeIterator<Item = NodeId>) -> bool {
        if self.nodes.len() < MOST_NODES + 2 * open.len() {
            return false;
        }
        let kept = open.enumerate().map(|(depth, id)| Node {
            parent: depth.saturating_sub(1),
            children: HashMap::default(),
            ..std::mem::take(&mut self.nodes[id])
        });
        self.nodes = kept.collect();
        true
    }
}

impl Node {
    /// Hears that a cover has come here by its first steps.
    fn reach(&mut self, cover: &Cover, index: usize, passed: usize) {
        match &cover.takes {
            _ if passed < cover.steps.len() => {}
            Takes::Presence | Takes::Text | Takes::Everything => {}
            Takes::OwnText => self.text = Text::Taken,
            Takes::MixedText => (self.is_automatic, self.text) = (true, Text::Taken),
            Takes::Attribute(name) => self.attributes.push(name.clone()),
            Takes::Record(_) => self.takes_all_attributes = true,
        }
        self.go_on(cover, index, passed);
    }

    fn go_on(&mut self, cover: &Cover, index: usize, passed: usize) {
        match cover.takes {
            _ if passed < cover.steps.len() => {}
            Takes::Text => self.text = Text::Taken,
            Takes::Everything => (self.is_ignored, self.text) = (true, Text::Taken),
            Takes::MixedText if self.text == Text::Lost => self.text = Text::Uncertain,
            Takes::MixedText => {}
            _ => return,
        }
        self.threads.push((index, passed));
    }
}
