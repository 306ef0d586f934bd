//! The paths of tables and columns.

use serde::Serialize;
use xsm_runtime::value::{NodeKind, NodeTest, QName, is_ncname};
use xsm_runtime::xml::XML_NAMESPACE;

use super::Rules;
use crate::model::Type;

pub const NOT_LAST: &str =
    "an attribute or text() must be the last step of a path, as must position()";

/// Where a path begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// `/a`
    Root,
    /// `./a`
    Record,
    /// `a`
    Anywhere,
}

/// What is taken from the last element of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Take {
    /// All the text in it.
    Content,
    /// The text between its children.
    OwnText,
    /// An attribute, by namespace and local name.
    Attribute(String, String),
    Fact(Fact),
}

/// What a path may take besides text and attributes. What `--auto` stores has these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fact {
    Position,
    Offset,
    LocalName,
    Namespace,
    Depth,
    Path,
    AllText,
}

impl Fact {
    const ALL: [Self; 7] = [
        Self::Position,
        Self::Offset,
        Self::LocalName,
        Self::Namespace,
        Self::Depth,
        Self::Path,
        Self::AllText,
    ];

    /// How a path ends that takes it.
    pub fn step(self) -> &'static str {
        match self {
            Self::Position => "position()",
            Self::Offset => "offset()",
            Self::LocalName => "local-name()",
            Self::Namespace => "namespace-uri()",
            Self::Depth => "depth()",
            Self::Path => "path()",
            Self::AllText => "string()",
        }
    }

    /// That of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::LocalName => "name",
            Self::Namespace => "namespace",
            Self::AllText => "all_text",
            _ => self.step().trim_end_matches("()"),
        }
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Position | Self::Offset | Self::Depth => Type::Integer,
            Self::LocalName | Self::Namespace | Self::Path | Self::AllText => Type::Text,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Path {
    pub start: Start,
    /// Each is a child of the one before.
    pub steps: Vec<NodeTest>,
    pub take: Take,
}

impl Path {
    pub fn parse(text: &str, rules: &Rules) -> Result<Self, String> {
        let text = text.trim();
        let starts = [
            (".//", Start::Anywhere),
            ("//", Start::Anywhere),
            ("./", Start::Record),
            ("/", Start::Root),
        ];
        let written = |(mark, start)| Some((start, text.strip_prefix(mark)?));
        let (start, rest) =
            (starts.into_iter().find_map(written)).unwrap_or((Start::Anywhere, text));
        let mut path = Self {
            start,
            steps: Vec::new(),
            take: Take::Content,
        };
        for step in rest.split('/').map(str::trim).filter(|_| text != ".") {
            if path.take != Take::Content {
                return Err(NOT_LAST.to_owned());
            }
            if step == "text()" {
                path.take = Take::OwnText;
            } else if let Some(fact) = Fact::ALL.into_iter().find(|it| it.step() == step) {
                path.take = Take::Fact(fact);
            } else if let Some(name) = step.strip_prefix('@') {
                let (namespace, local) = resolve(name, rules)?;
                path.take = Take::Attribute(namespace.unwrap_or("").to_owned(), local.to_owned());
            } else {
                path.steps
                    .push(name_test(step, rules.default_namespace(), rules)?);
            }
        }
        if path.steps.is_empty() && text.contains("//") {
            return Err("`//` must be followed by the name of an element".to_owned());
        }
        if path.steps.is_empty() && start != Start::Root {
            path.start = Start::Record;
        }
        Ok(path)
    }

    /// Any child of a record.
    pub fn children() -> Self {
        Self {
            start: Start::Record,
            steps: vec![NodeTest::new(Some(NodeKind::Element), None, None)],
            take: Take::Content,
        }
    }

    /// The last name in it, unless that is `*`.
    pub fn last_name(&self) -> Option<&str> {
        match &self.take {
            Take::Attribute(_, local) => Some(local),
            Take::Fact(fact) => Some(fact.name()),
            _ => self.steps.last()?.local.as_deref(),
        }
    }
}

/// A name, either part of which may be `*`. `default` is its namespace if it has no prefix.
pub fn name_test(step: &str, default: Option<&str>, rules: &Rules) -> Result<NodeTest, String> {
    let (namespace, local) = match step.split_once(':') {
        _ if step == "*" => (None, None),
        Some(("*", local)) if is_ncname(local) => (None, Some(local)),
        Some((prefix, "*")) if is_ncname(prefix) => (Some(declared(prefix, rules)?), None),
        _ => {
            let (namespace, local) = resolve(step, rules)?;
            (namespace.or(default), Some(local))
        }
    };
    Ok(NodeTest::new(Some(NodeKind::Element), namespace, local))
}

/// The namespace of a name's prefix, if it has one, and its local name.
fn resolve<'a>(name: &'a str, rules: &'a Rules) -> Result<(Option<&'a str>, &'a str), String> {
    let Some((prefix, local)) = QName::split(name) else {
        return Err(format!(
            "a path is names with one `/` between them, and {name:?} is not a name; \
             for anything more, give a column an `expr`"
        ));
    };
    let namespace = (!prefix.is_empty()).then(|| declared(prefix, rules));
    Ok((namespace.transpose()?, local))
}

fn declared<'a>(prefix: &str, rules: &'a Rules) -> Result<&'a str, String> {
    match (prefix, rules.namespaces.get(prefix)) {
        ("xml", _) => Ok(XML_NAMESPACE),
        (_, Some(namespace)) => Ok(namespace),
        _ => Err(format!("the prefix {prefix:?} is not under [namespaces]")),
    }
}
