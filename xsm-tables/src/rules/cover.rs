//! What the rules account for: each path that takes values, or says that their loss is meant.

use serde::{Deserialize, Serialize};
use xsm_runtime::value::NodeTest;

use super::Rules;
use super::path::{Fact, NOT_LAST, Path, Start, Take, name_test};
use crate::matcher::is_same_namespace;

/// A test of a name. A part that is `None` matches any.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub namespace: Option<String>,
    pub local: Option<String>,
}

impl Name {
    pub fn of(test: &NodeTest) -> Self {
        Self {
            namespace: test.namespace.as_deref().map(str::to_owned),
            local: test.local.as_deref().map(str::to_owned),
        }
    }

    #[inline]
    pub fn accepts(&self, namespace: &str, local: &str) -> bool {
        self.local.as_ref().is_none_or(|it| it == local)
            && (self.namespace.as_ref()).is_none_or(|it| is_same_namespace(it, namespace))
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Whether it goes to any depth, and not only to a child.
    pub is_deep: bool,
    pub name: Name,
}

/// What is accounted for at the end of a path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Takes {
    /// Only that the element is there.
    Presence,
    OwnText,
    /// All the text in it.
    Text,
    /// The same if it has text of its own, as an automatic column does.
    MixedText,
    Attribute(Name),
    /// All that it has and holds.
    Everything,
    /// Its attributes. It is a record of this table, whose paths start there.
    Record(usize),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    /// The table from whose records it starts, or else the document.
    pub from: Option<usize>,
    pub steps: Vec<Step>,
    pub takes: Takes,
}

impl Cover {
    pub fn new(from: Option<usize>, path: &Path, takes: Takes) -> Self {
        let steps = path.steps.iter().enumerate().map(|(index, test)| Step {
            is_deep: index == 0 && path.start == Start::Anywhere,
            name: Name::of(test),
        });
        Self {
            from,
            steps: steps.collect(),
            takes,
        }
    }

    pub fn column(table: usize, path: &Path) -> Self {
        let takes = match &path.take {
            Take::Content => Takes::Text,
            Take::OwnText => Takes::OwnText,
            Take::Fact(Fact::AllText) => Takes::Text,
            Take::Fact(_) => Takes::Presence,
            Take::Attribute(namespace, local) => Takes::Attribute(Name {
                namespace: Some(namespace.clone()),
                local: Some(local.clone()),
            }),
        };
        Self::new(Some(table), path, takes)
    }

    /// Reads a path of `ignore`, at the top of the rules or in a table.
    pub fn ignored(text: &str, table: Option<usize>, rules: &Rules) -> Result<Self, String> {
        let text = text.trim();
        let (before, last) = text.rsplit_once('/').unwrap_or(("", text));
        let attribute = last.trim().strip_prefix('@');
        let elements = match (attribute, before) {
            (None, _) => text,
            // With no element named, that of any.
            (Some(_), "" | "/" | "./") => "*",
            (Some(_), _) => before,
        };
        let path = Path::parse(elements, rules)?;
        let takes = match (attribute, &path.take) {
            (Some(name), Take::Content) => {
                Takes::Attribute(Name::of(&name_test(name, Some(""), rules)?))
            }
            (None, Take::Content) => Takes::Everything,
            (None, Take::OwnText) => Takes::OwnText,
            _ => return Err(NOT_LAST.to_owned()),
        };
        match (path.start, table) {
            (Start::Record, None) => Err(
                "a path from a record belongs in the `ignore` of its [[table]]; \
                 start it with `/` for the root"
                    .to_owned(),
            ),
            (Start::Root, _) => Ok(Self::new(None, &path, takes)),
            _ => Ok(Self::new(table, &path, takes)),
        }
    }
}
