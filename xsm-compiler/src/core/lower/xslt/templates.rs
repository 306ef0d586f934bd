//! Templates as functions, and the instructions that call them.

use std::collections::{BTreeMap, BTreeSet};

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{
    AtomicType, Axis, ItemType, NodeKind, NodeTest, Occurrence, QName, SequenceType,
};

use super::dispatch::{Choice, by_number};
use super::rules::parameters_of;
use super::selected::Selected;
use super::{Ambient, Owner, Wanted, absent, expanded};
use crate::core::clause::Clause;
use crate::core::lower::scope::{Focus, LoopFocus};
use crate::core::lower::{Lowerer, Result, raise, suggestion};
use crate::core::types::{Cardinality, Type};
use crate::core::{Check, Expr, ExprKind, VarId};
use crate::library::Builtin;
use crate::xslt::{Element, XSL};
use crate::{QueryError, Span};

/// The parameters that a call gives. Each value may be cloned.
pub(super) type Passed = Vec<(QName, Expr)>;

/// `@*|node()` and the like as a step to attributes and one to children, which can each go their own way.
fn attributes_and_children(items: &Expr) -> Option<[Expr; 2]> {
    let (mut pending, mut origin, mut halves) = (vec![items], None, [None, None]);
    if let ExprKind::Sequence(parts) = &items.kind
        && let [attributes, children] = &parts[..]
        && attributes
            .as_step(Axis::Attribute)
            .and(children.as_step(Axis::Child))
            .is_some()
    {
        pending = vec![children, attributes];
    }
    while let Some(next) = pending.pop() {
        if let Some(operands) = next.arguments_of(Builtin::Union) {
            pending.extend(operands.iter().rev());
            continue;
        }
        let (input, _) = next
            .as_step(Axis::Attribute)
            .or(next.as_step(Axis::Child))?;
        (*origin.get_or_insert(input.as_variable()?) == input.as_variable()?).then_some(())?;
        let half: &mut Option<Expr> = &mut halves[usize::from(next.as_step(Axis::Child).is_some())];
        *half = Some(half.take().map_or_else(
            || next.clone(),
            |it| Expr::call(Builtin::Union, [it, next.clone()], items.span),
        ));
    }
    let [attributes, children] = halves;
    Some([attributes?, children?])
}

impl Lowerer<'_> {
    /// Declares the focus and the ambient values. Without `selected` there may be no focus.
    pub(super) fn implicit_parameters(
        &mut self,
        selected: Option<&Selected>,
    ) -> (Vec<VarId>, LoopFocus) {
        let focus = self.new_focus(selected.map_or_else(Type::any, Selected::item_type));
        let mut parameters = vec![focus.item, focus.position, focus.size];
        match selected {
            Some(selected) => _ = self.xslt.known.insert(focus.item, selected.clone()),
            None => {
                for &var in &parameters {
                    self.core.types.bind(
                        var,
                        self.core
                            .types
                            .of_variable(var)
                            .detached()
                            .with_cardinality(Cardinality::OPTIONAL),
                    );
                }
            }
        }
        for which in self.xslt.passed.clone() {
            let is_number = matches!(which, Ambient::Mode | Ambient::Rule);
            let var = self.core.variable(
                "ambient",
                if is_number {
                    Type::atomic(AtomicType::Integer)
                } else {
                    Type::any()
                },
            );
            self.set_ambient(which, Some(Expr::var(var, Span::default())));
            parameters.push(var);
        }
        (parameters, focus)
    }

    pub(super) fn implicit_arguments(&mut self, span: Span) -> Vec<Expr> {
        let focus = match self.focus {
            Focus::Loop(focus) | Focus::Inherited(focus) => {
                [focus.item, focus.position, focus.size].map(|var| self.reference(var, span))
            }
            Focus::Initial if !self.options.no_input => [
                self.input(span),
                Expr::literal(1_i64, span),
                Expr::literal(1_i64, span),
            ],
            _ => [(); 3].map(|()| Expr::empty(span)),
        };
        focus
            .into_iter()
            .chain(
                self.xslt
                    .passed
                    .iter()
                    .map(|which| self.ambient(*which, span)),
            )
            .collect()
    }

    fn arguments_for(&mut self, names: &[QName], passed: &Passed, span: Span) -> Vec<Expr> {
        let value = |name: &QName| {
            passed
                .iter()
                .find(|it| it.0 == *name)
                .map_or_else(|| absent(span), |it| it.1.clone())
        };
        self.implicit_arguments(span)
            .into_iter()
            .chain(names.iter().map(value))
            .collect()
    }

    pub(super) fn arguments_for_mode(
        &mut self,
        mode: usize,
        passed: &Passed,
        span: Span,
    ) -> Vec<Expr> {
        self.arguments_for(
            &self.xslt.rules.modes[mode].parameters.clone(),
            passed,
            span,
        )
    }

    pub(super) fn call_of_template(
        &mut self,
        index: usize,
        kind: Option<NodeKind>,
        passed: &Passed,
        span: Span,
    ) -> Expr {
        let function = self.want(Wanted::Template(index, kind), span);
        Expr::apply(
            function,
            self.arguments_for(
                &self.xslt.rules.templates[index].parameters.clone(),
                passed,
                span,
            ),
            span,
        )
    }

    pub(super) fn template_function(
        &mut self,
        index: usize,
        kind: Option<NodeKind>,
    ) -> Result<(Vec<VarId>, Expr)> {
        let (template, ranked) = (&self.xslt.rules.templates[index], &self.xslt.rules.ranked);
        let (element, span) = (template.element, template.element.span);
        let selected = kind.map(Selected::of_kind).and_then(|known| {
            template
                .rules
                .iter()
                .map(|rank| ranked[*rank].selected.and(&known))
                .reduce(|one, other| one.or(&other))
        });
        let (mut parameters, focus) = self.implicit_parameters(selected.as_ref());
        self.focus = if selected.is_some() {
            Focus::Loop(focus)
        } else {
            Focus::Inherited(focus)
        };
        self.xslt.within.owner = Owner::Template(index);
        let mut clauses = Vec::new();
        let mut checks = Vec::new();
        let check = element
            .all("context-item")
            .next()
            .map(|it| self.context_item_check(element, it, focus))
            .transpose()?;
        for (name, parameter, is_tunnel) in parameters_of(element, "param")? {
            let span = parameter.span;
            let (given, is_missing) = if is_tunnel {
                let entry = [
                    self.ambient(Ambient::Tunnel, span),
                    Expr::string(&expanded(&name), span),
                ];
                (
                    Expr::call(Builtin::MapGet, entry.clone(), span),
                    Expr::call(Builtin::MapContains, entry, span).negated(),
                )
            } else {
                parameters.push(self.core.variable(&name.to_string(), Type::any()));
                let given = Expr::var(parameters[parameters.len() - 1], span);
                (given.clone(), given.passed_to(Builtin::IsAbsent))
            };
            let (default, expected) = (
                self.default_of(parameter, "XTDE0700")?,
                self.type_in(parameter)?,
            );
            if parameter.is_set("required")? {
                checks.push(default.clone().only_if(is_missing.clone()));
            }
            let value = Expr::choose(
                is_missing,
                default,
                self.coerced(given, expected.as_ref(), "XTTE0590"),
            );
            clauses.push(Clause::Let {
                var: self.declare_expanded(name, self.core.types.of(&value)),
                value,
            });
        }
        self.xslt.within.is_temporary = false;
        let (body, expected) = (
            self.constructor(element, element.content_after(&["context-item", "param"]))?,
            self.type_in(element)?,
        );
        let body = self
            .coerced(body, expected.as_ref(), "XTTE0505")
            .within(clauses);
        Ok((
            parameters,
            Expr::sequence(check.into_iter().chain(checks).chain([body]), span),
        ))
    }

    /// Nothing, or the error for a context item that `xsl:context-item` does not allow.
    fn context_item_check(
        &mut self,
        template: &Element,
        declared: &Element,
        focus: LoopFocus,
    ) -> Result {
        let (usage, span) = (
            declared.keyword("use", &["optional", "required", "absent"])?,
            declared.span,
        );
        if usage.is_some_and(|it| it != "required") && !template.has("name") {
            return Err(declared.fault("XTSE0020", "a template rule always has a context item"));
        }
        let expected = self.type_in(declared)?;
        if expected
            .as_ref()
            .is_some_and(|it| it.occurrence != Occurrence::One)
        {
            return Err(declared.fault("XTSE0020", "`as` must be the type of one item"));
        }
        if usage == Some("absent") {
            self.focus = Focus::Absent;
            self.set_ambient(Ambient::Rule, None);
            return expected.map_or(Ok(Expr::empty(span)), |_| {
                Err(declared.fault("XTSE3088", "an absent context item has no type"))
            });
        }
        let item = Expr::var(focus.item, span);
        let missing = match usage {
            Some("required") => raise("XTTE3090", "this template needs a context item", span),
            _ => Expr::empty(span),
        };
        let fits = self.core.checked(
            Check::Instance,
            &expected.unwrap_or(SequenceType::ANY),
            item.clone(),
        );
        let mismatch = raise(
            "XTTE0590",
            "the context item does not have the declared type",
            span,
        );
        Ok(Expr::choose(
            item.fold(FoldKind::Exists),
            mismatch.only_if(fits.negated()),
            missing,
        ))
    }

    /// Evaluates the `xsl:with-param` of an instruction once, for the call that `lower` makes.
    fn with_parameters(
        &mut self,
        element: &Element,
        lower: impl FnOnce(&mut Self, &Passed) -> Result,
    ) -> Result {
        let (mut bindings, mut passed, span) = (Vec::new(), Passed::new(), element.span);
        let mut tunnel = self.ambient(Ambient::Tunnel, span);
        for (name, parameter, is_tunnel) in parameters_of(element, "with-param")? {
            let value = self.value_of_variable(parameter, "XTTE0570")?;
            match is_tunnel {
                true => {
                    tunnel = Expr::call(
                        Builtin::MapPut,
                        [tunnel, Expr::string(&expanded(&name), span), value],
                        span,
                    )
                }
                false => passed.push((name, self.shared(value, &mut bindings))),
            }
        }
        let tunnel = tunnel
            .arguments_of(Builtin::MapPut)
            .is_some()
            .then(|| self.shared(tunnel, &mut bindings));
        let call = self.enclosed(|this| {
            tunnel
                .into_iter()
                .for_each(|it| this.set_ambient(Ambient::Tunnel, Some(it)));
            lower(this, &passed)
        })?;
        Ok(call.within(bindings))
    }

    fn template_named(&self, name: &QName, code: &str, span: Span) -> Result<usize> {
        let known = &self.xslt.rules.by_name;
        known.get(name).copied().ok_or_else(|| QueryError {
            help: suggestion(&name.to_string(), known.keys().map(ToString::to_string)),
            ..QueryError::new(code, span, format!("there is no template `{name}`"))
        })
    }

    pub(super) fn call_template(&mut self, element: &Element) -> Result {
        let index = self.template_named(
            &element.own_name()?,
            "XTSE0650",
            element.required("name")?.span,
        )?;
        let declared = parameters_of(self.xslt.rules.templates[index].element, "param")?;
        let given = parameters_of(element, "with-param")?;
        let is_among = |name: &QName, all: &[(QName, &Element, bool)]| {
            all.iter().any(|it| it.0 == *name && !it.2)
        };
        for (name, parameter, is_tunnel) in &declared {
            if !is_tunnel && parameter.is_set("required")? && !is_among(name, &given) {
                return Err(element.fault(
                    "XTSE0690",
                    format!("the template needs the parameter `${name}`"),
                ));
            }
        }
        let stray = given.iter().find(|it| !it.2 && !is_among(&it.0, &declared));
        if let Some((name, parameter, _)) =
            stray.filter(|_| !element.settings.is_backwards_compatible())
        {
            return Err(parameter.fault(
                "XTSE0680",
                format!("the template has no parameter `${name}`"),
            ));
        }
        self.with_parameters(element, |this, passed| {
            Ok(this.call_of_template(index, None, passed, element.span))
        })
    }

    pub(super) fn apply_templates(&mut self, element: &Element) -> Result {
        let span = element.span;
        let items = match self.select(element, "select")? {
            Some(items) => items,
            None => {
                let node = self.context_item(span);
                let node = self.require(
                    node,
                    ItemType::Node(NodeTest::default()),
                    Occurrence::One,
                    "XTTE0510",
                );
                node.step(Axis::Child, NodeTest::default(), span)
            }
        };
        let (selected, mode) = (
            self.selected(&items),
            self.xslt.rules.applied_mode(element)?,
        );
        let parent = self.parent_of(&items);
        let items = self.sorted_by(element, items)?;
        self.with_parameters(element, |this, passed| match element.all("sort").next() {
            Some(_) => this.with_focus_on(items, |this, _| {
                Ok(this.call_of_mode(mode, (&selected, &parent), passed, span))
            }),
            None => this.apply_to(items, mode, passed),
        })
    }

    /// `None` is the current mode.
    pub(super) fn apply_to(&mut self, items: Expr, mode: Option<usize>, passed: &Passed) -> Result {
        let span = items.span;
        let Some(halves) = attributes_and_children(&items) else {
            let (selected, parent) = (self.selected(&items), self.parent_of(&items));
            return self.with_focus_on(items, |this, _| {
                Ok(this.call_of_mode(mode, (&selected, &parent), passed, span))
            });
        };
        let counts = halves.clone().map(|it| it.fold(FoldKind::Count));
        let sum = |terms: [Expr; 2]| Expr::call(Builtin::IntegerAdd, terms, span);
        let mut loops = Vec::new();
        for (half, earlier) in halves
            .into_iter()
            .zip([Expr::literal(0_i64, span), counts[0].clone()])
        {
            let (selected, focus) = (
                self.selected(&half),
                self.new_focus(self.core.types.of(&half)),
            );
            let parent = self.parent_of(&half);
            let mut call = self.enclosed(|this| {
                this.focus = Focus::Loop(focus);
                Ok(this.call_of_mode(mode, (&selected, &parent), passed, span))
            })?;
            let mut pending = vec![&mut call];
            while let Some(next) = pending.pop() {
                match next.as_variable() {
                    Some(var) if var == focus.position => {
                        *next = sum([earlier.clone(), next.take()])
                    }
                    Some(var) if var == focus.size => *next = sum(counts.clone()),
                    _ => pending.extend(next.children_mut()),
                }
            }
            loops.push(Expr::for_each(focus.item, Some(focus.position), half, call));
        }
        Ok(Expr::sequence(loops, span))
    }

    fn parent_of(&self, items: &Expr) -> Selected {
        let step = items
            .as_step(Axis::Child)
            .or(items.as_step(Axis::Attribute));
        step.map_or(Selected::ANY, |(parents, _)| self.selected(parents))
    }

    fn call_of_choice(&mut self, choice: Choice, passed: &Passed, span: Span) -> Expr {
        let arguments = self.arguments_for_mode(choice.mode, passed, span);
        Expr::apply(self.want(Wanted::Dispatch(choice), span), arguments, span)
    }

    fn call_of_mode(
        &mut self,
        mode: Option<usize>,
        (selected, parent): (&Selected, &Selected),
        passed: &Passed,
        span: Span,
    ) -> Expr {
        let (rules, owner) = (&self.xslt.rules, self.xslt.within.owner);
        let modes = mode.map(|it| BTreeSet::from([it])).unwrap_or_else(|| {
            let is_rule =
                matches!(owner, Owner::Template(it) if !rules.templates[it].element.has("name"));
            let others = [0, self.xslt.initial_mode].into_iter().filter(|_| !is_rule);
            rules
                .possible(owner)
                .into_iter()
                .map(|it| it.0)
                .chain(others)
                .collect()
        });
        let ranks = 0..rules.ranked.len();
        let cases = modes.into_iter().map(|mode| {
            let choice = Choice {
                mode,
                selected: selected.clone(),
                ranks: ranks.clone(),
                excluded: self.xslt.rules.excluded_below(
                    mode,
                    parent,
                    self.xslt.within.is_unmatched,
                ),
            };
            (mode as i64, self.call_of_choice(choice, passed, span))
        });
        let cases = cases.collect();
        by_number(&self.ambient(Ambient::Mode, span), cases)
    }

    /// `xsl:next-match` and `xsl:apply-imports`.
    pub(super) fn next_template(&mut self, element: &Element) -> Result {
        let span = element.span;
        self.with_parameters(element, |this, passed| {
            let no_rule = raise(
                "XTDE0560",
                &format!("`{}` needs a current template rule", element.name),
                span,
            );
            if this.xslt.within.ambient[Ambient::Rule as usize].is_none() {
                return Ok(no_rule);
            }
            let known = match this.focus {
                Focus::Loop(focus) => this.selected(&Expr::var(focus.item, span)),
                _ => Selected::ANY,
            };
            let mut by_rank = BTreeMap::<_, Vec<_>>::new();
            for (mode, rank) in this.xslt.rules.possible(this.xslt.within.owner) {
                let rules = &this.xslt.rules;
                let ranks = if element.is("next-match") {
                    rules.after(rank)
                } else {
                    rules.imported_by(rank)
                };
                let choice = Choice {
                    mode,
                    selected: rules.ranked[rank].selected.and(&known),
                    ranks,
                    excluded: Vec::new(),
                };
                by_rank
                    .entry(rank as i64)
                    .or_default()
                    .push((mode as i64, this.call_of_choice(choice, passed, span)));
            }
            let mode = this.ambient(Ambient::Mode, span);
            let cases = by_rank
                .into_iter()
                .map(|(rank, modes)| (rank, by_number(&mode, modes)));
            let none = (!matches!(this.focus, Focus::Loop(_))).then_some((-1, no_rule));
            Ok(by_number(
                &this.ambient(Ambient::Rule, span),
                none.into_iter().chain(cases).collect(),
            ))
        })
    }

    /// The body of the query.
    pub(super) fn start(&mut self) -> Result {
        let (sheet, span) = (self.xslt.sheet, self.xslt.sheet.root.span);
        let (options, settings, rules) =
            (&sheet.options, &sheet.root.settings, &mut self.xslt.rules);
        self.xslt.initial_mode = match options.initial_mode.as_deref() {
            None => rules.mode(&sheet.root, "#default", span)?,
            Some(word) if word.starts_with('#') => rules.mode(&sheet.root, word, span)?,
            Some(name) => rules
                .mode_named(&settings.name(name, span)?)
                .ok_or_else(|| {
                    QueryError::new("XTDE0045", span, format!("there is no mode `{name}`"))
                })?,
        };
        (self.focus, self.xslt.within) = (Focus::Initial, super::Within::default());
        let usual = QName::new(XSL, "xsl", "initial-template");
        let initial = match &options.initial_template {
            Some(name) => settings.name(name, span)?,
            None if self.options.no_input && rules.by_name.contains_key(&usual) => usual,
            None if self.options.no_input => {
                return Ok(raise(
                    "XPDY0002",
                    "the stylesheet needs an input, or --initial-template",
                    span,
                ));
            }
            None => {
                return self.apply_to(
                    self.input(span),
                    Some(self.xslt.initial_mode),
                    &Passed::new(),
                );
            }
        };
        let index = self.template_named(&initial, "XTDE0040", span)?;
        self.set_ambient(
            Ambient::Mode,
            Some(Expr::literal(self.xslt.initial_mode as i64, span)),
        );
        Ok(self.call_of_template(index, None, &Passed::new(), span))
    }
}
