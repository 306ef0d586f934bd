//! `xsl:key`. Each key is a function that builds its index for a tree when it is first asked.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, Axis, ItemType, NodeKind, NodeTest, Occurrence, QName};

use super::declarations::by_name;
use super::selected::Selected;
use super::sorting::collated;
use super::{Wanted, expanded};
use crate::Span;
use crate::core::lower::control::first_match;
use crate::core::lower::{Lowerer, Result, raise};
use crate::core::types::{Cardinality, ItemKind, Type};
use crate::core::{Expr, VarId};
use crate::library::Builtin;
use crate::syntax::ast;
use crate::xslt::Element;

impl Lowerer<'_> {
    /// The collation of a key, unless it is by codepoint.
    fn key_collation(&mut self, key: &Element) -> Result<Option<String>> {
        self.enter(&key.settings);
        match key.attribute("collation") {
            Some(uri) => self.collation(uri.value.trim_ascii(), "XTSE1210", uri.span),
            None => Ok(key.settings.collation.clone()),
        }
    }

    pub(super) fn check_keys(&mut self) -> Result<()> {
        for declarations in by_name(self.xslt.sheet.all("key"))?.into_values() {
            let first = &declarations[0].element;
            for key in declarations.iter().map(|it| &it.element) {
                if key.has("use") != key.children.is_empty() {
                    return Err(key.fault("XTSE1205", "a key needs either `use` or content"));
                }
                if self.key_collation(key)? != self.key_collation(first)? {
                    return Err(key.fault(
                        "XTSE1220",
                        "the declarations of a key differ in their collations",
                    ));
                }
                if key.is_set("composite")? != first.is_set("composite")? {
                    return Err(key.fault(
                        "XTSE1222",
                        "the declarations of a key differ in `composite`",
                    ));
                }
            }
        }
        Ok(())
    }

    /// The nodes of a tree that may be among those `wanted`, in document order.
    pub(super) fn candidates(&self, root: &Expr, wanted: &Selected) -> Expr {
        let span = root.span;
        let step = |test| root.clone().step(Axis::DescendantOrSelf, test, span);
        let attributes = || {
            step(NodeTest::new(Some(NodeKind::Element), None, None)).step(
                Axis::Attribute,
                wanted.test(NodeKind::Attribute),
                span,
            )
        };
        match wanted.only_kind() {
            Some(NodeKind::Attribute) => attributes(),
            Some(kind) => step(wanted.test(kind)),
            None if wanted.overlaps(&Selected::of_kind(NodeKind::Attribute)) => Expr::call(
                Builtin::Union,
                [step(NodeTest::default()), attributes()],
                span,
            ),
            None => step(NodeTest::default()),
        }
    }

    /// The index that is remembered for a node, made of these entries the first time.
    pub(super) fn index_for(&mut self, node: &Expr, entries: Expr) -> Expr {
        let (span, memo) = (node.span, self.new_memo(node.span));
        let known = Expr::call(Builtin::Remembered, [node.clone(), memo.clone()], span);
        let new = Expr::call(Builtin::RememberIndex, [entries, node.clone(), memo], span);
        self.core.share(known, |_, known| {
            Expr::choose(known.clone().fold(FoldKind::Exists), known, new)
        })
    }

    /// Atomic values as a key compares them.
    fn key_values(&mut self, key: &Element, values: Expr, are_strings: bool) -> Result {
        let (mut values, span) = (self.core.atomized(values), key.span);
        if are_strings && !self.core.types.of(&values).is_textual() {
            values = self
                .core
                .each(values, |core, value| core.string(Expr::var(value, span)));
        }
        let values = collated(
            values,
            self.key_collation(key)?
                .map(|it| Expr::string(&it, span))
                .as_ref(),
        );
        Ok(if key.is_set("composite")? {
            values.passed_to(Builtin::CompositeKey)
        } else {
            values
        })
    }

    /// Its parameters are the node to look within, and the values to look for.
    pub(super) fn key_function(&mut self, name: &QName, span: Span) -> Result<(Vec<VarId>, Expr)> {
        let mut keys: Vec<(&Element, ast::Expr)> = Vec::new();
        let mut wanted: Option<Selected> = None;
        for key in self
            .xslt
            .sheet
            .all("key")
            .map(|it| &it.element)
            .filter(|it| it.own_name().as_ref() == Ok(name))
        {
            self.enter(&key.settings);
            let pattern = self.parse_pattern(key.required("match")?)?;
            let matched = self.matched_by(&pattern)?.and(&Selected::NODES);
            wanted = Some(wanted.map_or_else(|| matched.clone(), |it| it.or(&matched)));
            keys.push((key, pattern));
        }
        let are_strings = keys
            .iter()
            .any(|it| it.0.settings.is_backwards_compatible());
        let (top, sought) = (
            self.core.variable("top", Selected::NODES.item_type()),
            self.core.variable("keys", Type::any()),
        );
        let root = self
            .core
            .variable("root", Selected::of_kind(NodeKind::Document).item_type());
        let candidates =
            self.candidates(&Expr::var(root, span), &wanted.unwrap_or(Selected::NODES));
        let (node, known, mut entries) = (
            self.core.variable_over("node", &candidates),
            self.selected(&candidates),
            Vec::new(),
        );
        for (key, pattern) in &keys {
            let matches = self.is_match(key, pattern, node, &known)?;
            let values = self.at_item(node, span, |this| match this.select(key, "use")? {
                Some(values) => Ok(values),
                None => this.temporary(key),
            })?;
            entries.push(
                Expr::tuple(
                    [
                        self.key_values(key, values, are_strings)?,
                        Expr::var(node, span),
                    ],
                    span,
                )
                .only_if(matches),
            );
        }
        let mut entries = Expr::for_each(node, None, candidates, Expr::sequence(entries, span));
        let own = self.xslt.functions[&Wanted::Key(name.clone())];
        entries.visit_mut(|expr| {
            if matches!(expr.kind, crate::core::ExprKind::Apply { function, .. } if function == own)
            {
                *expr = raise(
                    "XTDE0640",
                    &format!("the key `{name}` depends on itself"),
                    expr.span,
                );
            }
        });
        let index = self.index_for(&Expr::var(root, span), entries);
        let values = self.key_values(keys[0].0, Expr::var(sought, span), are_strings)?;
        let found = Expr::call(Builtin::Keyed, [index, Expr::var(top, span), values], span);
        let document = ItemType::Node(NodeTest::new(Some(NodeKind::Document), None, None));
        let value = self.require(
            Expr::var(top, span).passed_to(Builtin::Root),
            document,
            Occurrence::One,
            "XTDE1270",
        );
        Ok((vec![top, sought], Expr::let_in(root, value, found)))
    }

    /// `fn:key`
    pub(super) fn key_call(
        &mut self,
        name: Expr,
        values: Expr,
        top: Option<Expr>,
        span: Span,
    ) -> Result {
        let node = ItemType::Node(NodeTest::default());
        let top = match top {
            Some(top) => self.require(top, node, Occurrence::One, "XPTY0004"),
            None => {
                let item = self.context_item_or("XTDE1270", "`key()` needs a context node", span);
                self.core
                    .root(self.require(item, node, Occurrence::One, "XTDE1270"))
            }
        };
        let mut bindings = Vec::new();
        let arguments = [top, self.core.atomized(values)].map(|it| self.shared(it, &mut bindings));
        let names = self
            .xslt
            .sheet
            .all("key")
            .map(|it| it.element.own_name())
            .collect::<Result<_>>()?;
        let nodes = Type {
            order: crate::core::types::Order::Sorted,
            ..Type::new(ItemKind::Node(None), Cardinality::ANY)
        };
        let call = self.by_computed_name(name, names, ("key", "XTDE1260"), |this, name| {
            let function = this.want(Wanted::Key(name), span);
            this.core.types.bind_function(function, nodes.clone());
            Expr::apply(function, arguments.to_vec(), span)
        });
        Ok(call.within(bindings))
    }

    /// The case for whichever of some `names` a string spells. Any other is an error about a `what`.
    pub(super) fn by_computed_name(
        &mut self,
        name: Expr,
        names: Vec<QName>,
        (what, code): (&str, &str),
        mut case: impl FnMut(&mut Self, QName) -> Expr,
    ) -> Expr {
        let (span, name) = (name.span, self.expanded_name(name, code, false));
        let (mut bindings, mut seen) = (Vec::new(), std::collections::HashSet::new());
        let name = self.shared(name, &mut bindings);
        let mut branches = Vec::new();
        for known in names.into_iter().filter(|it| seen.insert(it.clone())) {
            match name.as_str() {
                Some(fixed) if fixed == expanded(&known) => return case(self, known),
                Some(_) => {}
                None => branches.push((
                    Expr::call(
                        Builtin::StringEq,
                        [name.clone(), Expr::string(&expanded(&known), span)],
                        span,
                    ),
                    case(self, known),
                )),
            }
        }
        let message = self.core.concatenated(
            vec![Expr::string(&format!("there is no {what} "), span), name],
            span,
        );
        first_match(
            branches,
            Expr::call(Builtin::Raise, [Expr::string(code, span), message], span),
        )
        .within(bindings)
    }

    /// The `Q{uri}local` form of the name that a string spells, or else the error `code`.
    pub(super) fn expanded_name(&self, name: Expr, code: &str, uses_default: bool) -> Expr {
        let span = name.span;
        let name = if self.is_compatible() && !self.core.types.of(&name).is_of(AtomicType::String) {
            self.first_string(name)
        } else {
            name
        };
        self.core.call(
            Builtin::Expanded,
            [
                name,
                Expr::string(code, span),
                self.bindings(span),
                Expr::literal(uses_default, span),
            ],
            span,
        )
    }
}
