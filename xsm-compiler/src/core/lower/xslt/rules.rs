//! The templates of a stylesheet, its modes, and the order of the rules in each.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use xsm_runtime::value::{Axis, NodeKind, QName};

use super::Owner;
use super::declarations::{check_unreserved, merged_attributes, winners};
use super::pattern::{alternatives, default_priority, is_plain};
use super::selected::Selected;
use crate::core::lower::{Lowerer, Result};
use crate::syntax::ast;
use crate::xslt::{Attribute, Declaration, Element};
use crate::{QueryError, Span};

pub(super) struct Template<'q> {
    pub element: &'q Element,
    declaration: &'q Declaration,
    /// Those that are not tunnel parameters, in the order declared.
    pub parameters: Vec<QName>,
    /// `None` is all.
    modes: Option<Vec<usize>>,
    /// The ranks of its rules.
    pub rules: Vec<usize>,
}

/// One alternative of a template's pattern.
#[derive(Clone)]
pub(super) struct Rule {
    pub template: usize,
    pub pattern: Arc<ast::Expr>,
    pub selected: Selected,
    /// What the parent of a match can be.
    pub parent: Selected,
    pub precedence: usize,
    pub priority: f64,
}

#[derive(Default)]
pub(super) struct Mode {
    /// The ranks of its rules, in order.
    pub rules: Vec<usize>,
    /// Those that one of its templates declares, and that some instruction passes.
    pub parameters: Vec<QName>,
    pub on_no_match: &'static str,
    pub refuses_several: bool,
    pub needs_types: bool,
    /// `None` is all.
    pub accumulators: Option<Vec<QName>>,
}

#[derive(Default)]
pub(super) struct Rules<'q> {
    /// In the order of their declarations.
    pub templates: Vec<Template<'q>>,
    pub by_name: HashMap<QName, usize>,
    /// The first is the unnamed one.
    pub modes: Vec<Mode>,
    mode_numbers: HashMap<QName, usize>,
    /// The first that matches wins. A rule's index here is its rank.
    pub ranked: Vec<Rule>,
    /// The templates that call each name. `None` is an attribute set, which any may use.
    callers: HashMap<QName, Vec<Option<usize>>>,
}

/// A mode with more rules has one choice for all parents, since each choice is code of its own.
const MOST_NARROWED: usize = 64;

const ON_NO_MATCH: [&str; 6] = [
    "text-only-copy",
    "shallow-copy",
    "deep-copy",
    "shallow-skip",
    "deep-skip",
    "fail",
];

impl Rules<'_> {
    fn add_mode(&mut self, name: Option<QName>) -> usize {
        let Some(name) = name else {
            return 0;
        };
        *self.mode_numbers.entry(name).or_insert_with(|| {
            self.modes.push(Mode::default());
            self.modes.len() - 1
        })
    }

    pub fn mode_named(&self, name: &QName) -> Option<usize> {
        self.mode_numbers.get(name).copied()
    }

    /// The mode that a name, `#default` or `#unnamed` stands for on an element.
    pub fn mode(&mut self, element: &Element, word: &str, span: Span) -> Result<usize> {
        Ok(self.add_mode(match word.trim_ascii() {
            "#default" => element.settings.default_mode.clone(),
            "#unnamed" => None,
            name => Some(check_unreserved(element.settings.name(name, span)?, span)?),
        }))
    }

    /// That of `xsl:apply-templates`, unless it is the current one.
    pub fn applied_mode(&mut self, element: &Element) -> Result<Option<usize>> {
        match element.attribute("mode") {
            Some(it) if it.value.trim_ascii() == "#current" => Ok(None),
            Some(it) => self.mode(element, &it.value, it.span).map(Some),
            None => self.mode(element, "#default", element.span).map(Some),
        }
    }

    fn modes_of(&mut self, template: &Element) -> Result<Option<Vec<usize>>> {
        let Some(attribute) = template.attribute("mode") else {
            return Ok(Some(vec![self.mode(
                template,
                "#default",
                template.span,
            )?]));
        };
        let (words, span) = (Vec::from_iter(attribute.words()), attribute.span);
        if words == ["#all"] {
            return Ok(None);
        }
        let invalid = || {
            QueryError::new(
                "XTSE0550",
                span,
                "`mode` must be `#all`, or a list of different modes",
            )
        };
        if words.is_empty() || BTreeSet::from_iter(&words).len() < words.len() {
            return Err(invalid());
        }
        let each = |word: &&str| {
            self.mode(template, word, span).map_err(|error| {
                if error.code == "XTSE0020" {
                    invalid()
                } else {
                    error
                }
            })
        };
        Ok(Some(Vec::from_iter(
            words.iter().map(each).collect::<Result<BTreeSet<_>>>()?,
        )))
    }

    /// The templates in whose rules the instructions of `owner` can run.
    fn running(&self, owner: Owner) -> BTreeSet<usize> {
        let (mut found, mut pending) = match owner {
            Owner::Nothing => return BTreeSet::new(),
            Owner::Template(index) => (BTreeSet::new(), vec![Some(index)]),
            Owner::AnyTemplate => (BTreeSet::new(), vec![None]),
        };
        while let Some(next) = pending.pop() {
            let Some(next) = next else {
                return (0..self.templates.len()).collect();
            };
            if found.insert(next) {
                let name = self.templates[next].element.name_in("name").ok().flatten();
                pending.extend(
                    name.and_then(|it| self.callers.get(&it))
                        .into_iter()
                        .flatten(),
                );
            }
        }
        found
    }

    /// Each mode and rank that can be current in the instructions of `owner`.
    pub fn possible(&self, owner: Owner) -> Vec<(usize, usize)> {
        let mut possible = Vec::new();
        for template in self
            .running(owner)
            .into_iter()
            .map(|it| &self.templates[it])
        {
            for mode in template
                .modes
                .clone()
                .unwrap_or_else(|| (0..self.modes.len()).collect())
            {
                possible.extend(template.rules.iter().map(|rank| (mode, *rank)));
            }
        }
        possible
    }

    /// The ranks that `xsl:next-match` tries after a rule. Alternatives with a stated priority count as one.
    pub fn after(&self, rank: usize) -> Range<usize> {
        let template = self.ranked[rank].template;
        if !self.templates[template].element.has("priority") {
            return rank + 1..self.ranked.len();
        }
        let is_same = |it: &&Rule| it.template == template;
        rank + self.ranked[rank..].iter().take_while(is_same).count()..self.ranked.len()
    }

    /// Some ranks of a mode that no child of such a parent can match. One that `is_unmatched` has no rule.
    pub fn excluded_below(&self, mode: usize, parent: &Selected, is_unmatched: bool) -> Vec<usize> {
        let ranks = &self.modes[mode].rules;
        if ranks.len() > MOST_NARROWED {
            return Vec::new();
        }
        let has_rule = |wanted: &Selected| {
            let mut rules = ranks.iter().map(|it| &self.ranked[*it]);
            rules.any(|rule| is_plain(&rule.pattern) && rule.selected.and(wanted) == *wanted)
        };
        // No more than a built-in rule could leave out, so that most parents share one choice.
        let is_excluded = |rank: &usize| {
            let wanted = &self.ranked[*rank].parent;
            wanted.only_kind() == Some(NodeKind::Element)
                && (is_unmatched || !wanted.overlaps(parent))
                && has_rule(wanted)
        };
        ranks.iter().copied().filter(is_excluded).collect()
    }

    /// The ranks that `xsl:apply-imports` tries.
    pub fn imported_by(&self, rank: usize) -> Range<usize> {
        let Declaration {
            precedence,
            first_import,
            ..
        } = self.templates[self.ranked[rank].template].declaration;
        let below = |limit: usize| self.ranked.partition_point(|it| it.precedence >= limit);
        below(*precedence)..below(*first_import)
    }
}

fn priority_in(attribute: &Attribute) -> Result<f64> {
    let value = attribute.value.trim_ascii();
    let priority = value
        .parse()
        .ok()
        .filter(|_| value.bytes().all(|it| b"0123456789.+-".contains(&it)));
    priority.ok_or_else(|| {
        QueryError::new(
            "XTSE0530",
            attribute.span,
            "a priority must be a number, such as -1 or 2.5",
        )
    })
}

/// The names of an element's parameters or arguments, each with its element and whether it tunnels.
pub(super) fn parameters_of<'e>(
    element: &'e Element,
    local: &'e str,
) -> Result<Vec<(QName, &'e Element, bool)>> {
    let mut all: Vec<(QName, &Element, bool)> = Vec::new();
    for parameter in element.all(local) {
        let name = parameter.own_name()?;
        if all.iter().any(|it| it.0 == name) {
            let code = if local == "param" {
                "XTSE0580"
            } else {
                "XTSE0670"
            };
            return Err(parameter.fault(code, format!("the parameter `${name}` stands here twice")));
        }
        if parameter.is_set("static")? {
            return Err(parameter.fault(
                "XTSE0020",
                "only a parameter of the stylesheet can be static",
            ));
        }
        all.push((name, parameter, parameter.is_set("tunnel")?));
    }
    Ok(all)
}

impl<'q> Lowerer<'q> {
    pub(super) fn read_rules(&mut self) -> Result<()> {
        let sheet = self.xslt.sheet;
        self.xslt.rules.modes.push(Mode::default());
        sheet
            .all("template")
            .try_for_each(|it| self.read_template(it))?;
        let named = sheet
            .all("template")
            .enumerate()
            .filter(|it| it.1.element.has("name"));
        let named = named.map(|(index, it)| {
            Ok((
                check_unreserved(it.element.own_name()?, it.element.span)?,
                it,
                index,
            ))
        });
        self.xslt.rules.by_name = winners(named, "XTSE0660")?.into_iter().collect();
        let passed = self.read_calls()?;
        self.read_modes()?;
        let Rules {
            templates,
            modes,
            ranked,
            ..
        } = &mut self.xslt.rules;
        ranked.reverse();
        ranked.sort_by(|one, other| {
            other
                .precedence
                .cmp(&one.precedence)
                .then(other.priority.total_cmp(&one.priority))
        });
        for (rank, rule) in ranked.iter().enumerate() {
            let template = &mut templates[rule.template];
            template.rules.push(rank);
            for number in template
                .modes
                .clone()
                .unwrap_or_else(|| (0..modes.len()).collect())
            {
                let mode = &mut modes[number];
                mode.rules.push(rank);
                for name in &template.parameters {
                    let is_passed = passed
                        .get(name)
                        .is_some_and(|it| it.contains(&None) || it.contains(&Some(number)));
                    if is_passed && !mode.parameters.contains(name) {
                        mode.parameters.push(name.clone());
                    }
                }
            }
        }
        Ok(())
    }

    fn read_template(&mut self, declaration: &'q Declaration) -> Result<()> {
        let (element, index) = (&declaration.element, self.xslt.rules.templates.len());
        let pattern = element.attribute("match");
        if pattern.is_none()
            && (!element.has("name") || element.has("mode") || element.has("priority"))
        {
            return Err(element.fault(
                "XTSE0500",
                "a template needs `match`, or else `name` without `mode` and `priority`",
            ));
        }
        let parameters = parameters_of(element, "param")?
            .into_iter()
            .filter(|it| !it.2)
            .map(|it| it.0);
        let modes = self.xslt.rules.modes_of(element)?;
        self.xslt.rules.templates.push(Template {
            element,
            declaration,
            parameters: parameters.collect(),
            modes,
            rules: Vec::new(),
        });
        let Some(pattern) = pattern else {
            return Ok(());
        };
        self.enter(&element.settings);
        let priority = element.attribute("priority").map(priority_in).transpose()?;
        for pattern in alternatives(&self.parse_pattern(pattern)?) {
            let selected = self.matched_by(pattern)?;
            let parent = match &pattern.kind {
                ast::ExprKind::Path {
                    left,
                    descendants: false,
                    right,
                } if matches!(
                    right.kind,
                    ast::ExprKind::Step {
                        axis: Axis::Child | Axis::Attribute,
                        ..
                    }
                ) =>
                {
                    self.matched_by(left)?
                }
                _ => Selected::ANY,
            };
            self.xslt.rules.ranked.push(Rule {
                template: index,
                priority: priority.unwrap_or_else(|| default_priority(pattern)) + 0.0,
                pattern: pattern.clone().into(),
                selected,
                parent,
                precedence: declaration.precedence,
            });
        }
        Ok(())
    }

    /// Notes who calls what. Gives the modes to which each parameter is passed, where `None` is any.
    fn read_calls(&mut self) -> Result<HashMap<QName, BTreeSet<Option<usize>>>> {
        let (rules, mut passed, mut templates) =
            (&mut self.xslt.rules, HashMap::<_, BTreeSet<_>>::new(), 0..);
        for Declaration { element, .. } in &self.xslt.sheet.declarations {
            let template = element.is("template").then(|| templates.next()).flatten();
            for instruction in element.descendants().filter(|it| it.is_xsl()) {
                let mode = match instruction.name.local.as_str() {
                    "apply-templates" => rules.applied_mode(instruction)?,
                    "apply-imports" | "next-match" => None,
                    "call-template" if template.is_some() || element.is("attribute-set") => {
                        rules
                            .callers
                            .entry(instruction.own_name()?)
                            .or_default()
                            .push(template);
                        continue;
                    }
                    _ => continue,
                };
                for parameter in instruction.all("with-param") {
                    passed
                        .entry(parameter.own_name()?)
                        .or_default()
                        .insert(mode);
                }
            }
        }
        Ok(passed)
    }

    fn read_modes(&mut self) -> Result<()> {
        let (sheet, rules) = (self.xslt.sheet, &mut self.xslt.rules);
        rules.add_mode(sheet.root.settings.default_mode.clone());
        let mut declared = HashMap::<_, Vec<_>>::new();
        for declaration in sheet.all("mode") {
            let element = &declaration.element;
            let name = element
                .name_in("name")?
                .map(|it| check_unreserved(it, element.span))
                .transpose()?;
            element.keyword("on-no-match", &ON_NO_MATCH)?;
            element.keyword("on-multiple-match", &["use-last", "fail"])?;
            element.keyword(
                "typed",
                &[
                    "yes",
                    "true",
                    "1",
                    "no",
                    "false",
                    "0",
                    "strict",
                    "lax",
                    "unspecified",
                ],
            )?;
            element.keyword(
                "visibility",
                if name.is_some() {
                    &["public", "private", "final"]
                } else {
                    &["private"]
                },
            )?;
            declared
                .entry(rules.add_mode(name))
                .or_default()
                .push(declaration);
        }
        for (number, mode) in rules.modes.iter_mut().enumerate() {
            let merged = merged_attributes(
                declared.get(&number).map_or(&[], Vec::as_slice),
                "XTSE0545",
                |element, attribute| {
                    Ok(match attribute.name.local.as_str() {
                        "use-accumulators" if attribute.value.trim_ascii() != "#all" => {
                            let names = element.names_in("use-accumulators")?;
                            Vec::from_iter(BTreeSet::from_iter(names.iter().map(super::expanded)))
                                .join(" ")
                        }
                        _ => attribute.flag().map_or_else(
                            |_| attribute.value.trim_ascii().to_owned(),
                            |it| it.to_string(),
                        ),
                    })
                },
            )?;
            let value = |name: &str| merged.get(name).map_or("", String::as_str);
            mode.on_no_match = ON_NO_MATCH
                .into_iter()
                .find(|it| *it == value("on-no-match"))
                .unwrap_or(ON_NO_MATCH[0]);
            mode.refuses_several = value("on-multiple-match") == "fail";
            mode.needs_types = matches!(value("typed"), "true" | "strict" | "lax");
            let names = value("use-accumulators")
                .split_ascii_whitespace()
                .map(|it| sheet.root.settings.name(it, sheet.root.span));
            mode.accumulators = names.collect::<Result<_>>().ok();
        }
        Ok(())
    }
}
