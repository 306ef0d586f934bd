//! The few XPath expressions that a `selector` or a `field` may have.

use super::names::{Name, Symbol, Symbols, is_ncname, split_qname};
use super::simple::trimmed;

/// A name test. `None` is `*`.
#[derive(Clone, Copy, Debug)]
struct Test {
    namespace: Option<Symbol>,
    local: Option<Symbol>,
}

impl Test {
    fn passes(self, name: Name) -> bool {
        self.local.is_none_or(|it| it == name.local)
            && self.namespace.is_none_or(|it| it == name.namespace)
    }
}

#[derive(Debug, Default)]
struct Branch {
    /// Whether it starts with `.//`.
    is_deep: bool,
    children: Vec<Test>,
    attribute: Option<Test>,
}

/// A union of paths.
#[derive(Debug, Default)]
pub(in crate::scan) struct Path {
    pub text: String,
    branches: Vec<Branch>,
}

impl Path {
    pub(super) fn parse<'a>(
        text: &str,
        symbols: &mut Symbols,
        namespace_of: impl Fn(&str) -> Option<&'a str>,
    ) -> Option<Self> {
        let mut test = |written: &str| {
            let (prefix, local) = match written.strip_suffix(":*") {
                Some(prefix) => (is_ncname(prefix).then_some(prefix)?, None),
                None if written == "*" => ("", None),
                None => split_qname(written).map(|(prefix, local)| (prefix, Some(local)))?,
            };
            let namespace = match prefix {
                "" => local.map(|_| ""),
                _ => Some(namespace_of(prefix)?),
            };
            let [namespace, local] = [namespace, local].map(|it| it.map(|it| symbols.add(it)));
            Some(Test { namespace, local })
        };
        let mut branches = Vec::new();
        for written in text.split('|') {
            let below = after(written, &[".", "//"]);
            let mut branch = Branch {
                is_deep: below.is_some(),
                ..Branch::default()
            };
            for step in below.unwrap_or(written).split('/').map(trimmed) {
                branch.attribute.is_none().then_some(())?;
                match after(step, &["@"]).or_else(|| after(step, &["attribute", "::"])) {
                    Some(name) => branch.attribute = Some(test(name)?),
                    None if step == "." => {}
                    None => {
                        let name = after(step, &["child", "::"]).unwrap_or(step);
                        branch.children.push(test(name)?);
                    }
                }
            }
            branches.push(branch);
        }
        let text = trimmed(text).to_owned();
        Some(Self { text, branches })
    }

    pub(super) fn has_attribute(&self) -> bool {
        self.branches.iter().any(|it| it.attribute.is_some())
    }

    /// Whether it leads down through these elements, and then to this attribute or to none.
    #[inline]
    pub fn selects(&self, elements: &[Name], attribute: Option<Name>) -> bool {
        self.branches.iter().any(|branch| {
            let (wanted, found) = (branch.children.len(), elements.len());
            let mut steps = branch.children.iter().rev().zip(elements.iter().rev());
            (wanted == found || branch.is_deep && wanted < found)
                && match (branch.attribute, attribute) {
                    (Some(test), Some(name)) => test.passes(name),
                    (test, name) => test.is_none() && name.is_none(),
                }
                && steps.all(|(test, &name)| test.passes(name))
        })
    }
}

/// What follows some tokens at the start of a text.
fn after<'a>(text: &'a str, tokens: &[&str]) -> Option<&'a str> {
    (tokens.iter()).try_fold(trimmed(text), |rest, token| {
        rest.strip_prefix(token).map(trimmed)
    })
}
