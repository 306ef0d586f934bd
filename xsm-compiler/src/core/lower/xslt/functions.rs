//! The functions that XSLT adds to XPath.

use std::ops::RangeInclusive;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{AtomicType, ItemType, NodeTest, Occurrence, QName, SequenceType};

use super::{Ambient, global_at};
use crate::core::lower::names::FUNCTIONS;
use crate::core::lower::scope::Focus;
use crate::core::lower::{Lowerer, Result, raise, unsupported};
use crate::core::{Check, Expr};
use crate::library::Builtin;
use crate::syntax::ast::{self, Name};
use crate::{QueryError, Span};

pub(super) const EXSLT_COMMON: &str = "http://exslt.org/common";
const MICROSOFT: &str = "urn:schemas-microsoft-com:xslt";

/// Each with its namespace and its numbers of arguments.
pub(super) const ADDED: &[(&str, &str, RangeInclusive<usize>)] = &[
    (FUNCTIONS, "accumulator-after", 1..=1),
    (FUNCTIONS, "accumulator-before", 1..=1),
    (FUNCTIONS, "available-system-properties", 0..=0),
    (FUNCTIONS, "copy-of", 0..=1),
    (FUNCTIONS, "current", 0..=0),
    (FUNCTIONS, "current-group", 0..=0),
    (FUNCTIONS, "current-grouping-key", 0..=0),
    (FUNCTIONS, "current-merge-group", 0..=1),
    (FUNCTIONS, "current-merge-key", 0..=0),
    (FUNCTIONS, "current-output-uri", 0..=0),
    (FUNCTIONS, "document", 1..=2),
    (FUNCTIONS, "element-available", 1..=1),
    (FUNCTIONS, "function-available", 1..=2),
    (FUNCTIONS, "key", 2..=3),
    (FUNCTIONS, "regex-group", 1..=1),
    (FUNCTIONS, "snapshot", 0..=1),
    (FUNCTIONS, "stream-available", 1..=1),
    (FUNCTIONS, "system-property", 1..=1),
    (FUNCTIONS, "type-available", 1..=1),
    (FUNCTIONS, "unparsed-entity-public-id", 1..=2),
    (FUNCTIONS, "unparsed-entity-uri", 1..=2),
    (EXSLT_COMMON, "node-set", 1..=1),
    (MICROSOFT, "node-set", 1..=1),
];

pub(super) fn is_added(name: &QName, arity: usize) -> bool {
    ADDED
        .iter()
        .any(|it| name.local == it.1 && name.namespace == it.0 && it.2.contains(&arity))
}

const STRING: SequenceType =
    SequenceType::new(ItemType::Atomic(AtomicType::String), Occurrence::One);

impl Lowerer<'_> {
    /// The call, if this is a stylesheet and XPath alone would not give it its meaning.
    pub(in crate::core::lower) fn stylesheet_function(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Result<Option<Expr>> {
        let Some(settings) = self.xslt.settings.clone() else {
            return Ok(None);
        };
        let (expanded, arity) = (self.function_name(name)?, arguments.len());
        let is_static = self.core.query.stylesheet.is_none();
        if expanded.namespace == FUNCTIONS && expanded.local == "collection" {
            return Err(unsupported(span, "calls of `collection` in a stylesheet"));
        }
        if self.callee(&expanded, arity).is_some() {
            return Ok(None);
        }
        let is_allowed = !is_static
            || name.local.ends_with("available")
            || name.local.contains("system-propert");
        if is_added(&expanded, arity) && is_allowed {
            let arguments = self.exprs(arguments)?;
            return self.added_function(&name.local, arguments, span).map(Some);
        }
        let may_be_unknown = settings.is_backwards_compatible() && expanded.namespace != FUNCTIONS
            || settings.is_forwards_compatible();
        if may_be_unknown && !is_static {
            self.exprs(arguments)?;
            let code = if settings.is_forwards_compatible() {
                "XPST0017"
            } else {
                "XTDE1425"
            };
            return Ok(Some(raise(
                code,
                &format!("there is no function `{name}#{arity}`"),
                span,
            )));
        }
        Ok(None)
    }

    /// `.`, with this error where there is none.
    pub(super) fn context_item_or(
        &mut self,
        code: &'static str,
        message: &str,
        span: Span,
    ) -> Expr {
        match self.focus {
            Focus::Inherited(focus) => self.require(
                Expr::var(focus.item, span),
                ItemType::Any,
                Occurrence::One,
                code,
            ),
            Focus::Absent => raise(code, message, span),
            Focus::Initial if self.options.no_input => raise(code, message, span),
            _ => self.context_item(span),
        }
    }

    /// A parameter of the type `xs:string`.
    pub(super) fn string_argument(&self, value: Expr) -> Expr {
        if self.is_compatible() {
            self.first_string(value)
        } else {
            self.core.checked(Check::Convert, &STRING, value)
        }
    }

    fn added_function(&mut self, local: &str, arguments: Vec<Expr>, span: Span) -> Result {
        let mut arguments = arguments.into_iter();
        let [first, second, third] = [(); 3].map(|()| arguments.next());
        let in_pattern = |code| {
            Err(QueryError::new(
                code,
                span,
                format!("`{local}()` cannot stand in a pattern"),
            ))
        };
        let is_pattern = self.xslt.within.is_pattern;
        Ok(match (local, first) {
            ("current", _) => {
                let outer = std::mem::replace(&mut self.focus, self.xslt.current);
                let item =
                    self.context_item_or("XTDE1360", "`current()` needs a context item", span);
                self.focus = outer;
                item
            }
            ("current-group", _) if is_pattern => return in_pattern("XTSE1060"),
            ("current-grouping-key", _) if is_pattern => return in_pattern("XTSE1070"),
            ("current-merge-group", _) if is_pattern => return in_pattern("XTSE3470"),
            ("current-merge-key", _) if is_pattern => return in_pattern("XTSE3500"),
            ("current-group", _) => self.unless_absent(
                Ambient::Group,
                "XTDE1061",
                "there is no current group here",
                span,
            ),
            ("current-grouping-key", _) => self.unless_absent(
                Ambient::GroupingKey,
                "XTDE1071",
                "there is no current grouping key here",
                span,
            ),
            ("current-merge-group", source) => {
                self.merge_group(source.map(|it| self.string_argument(it)), span)
            }
            ("current-merge-key", _) => self.merge_key(span),
            ("copy-of" | "snapshot", items) => {
                let items = items.unwrap_or_else(|| self.context_item(span));
                match self
                    .module
                    .functions
                    .get(&(QName::new("urn:xsm:xslt", "", local), 1))
                    .copied()
                {
                    Some(snapshot) => self.core.each(items, |_, item| {
                        Expr::apply(snapshot, vec![Expr::var(item, span)], span)
                    }),
                    None => items.passed_to(Builtin::CopyOf),
                }
            }
            ("available-system-properties", _) => super::availability::property_names(span),
            // No address is given for the principal result.
            (_, None) => Expr::empty(span),
            ("accumulator-before" | "accumulator-after", Some(name)) => {
                self.accumulator_call(name, local.ends_with("after"), span)?
            }
            ("document", Some(addresses)) => self.document_call(addresses, second, span),
            ("key", Some(name)) => self.key_call(
                name,
                second.unwrap_or_else(|| Expr::empty(span)),
                third,
                span,
            )?,
            ("node-set", Some(value)) => self.node_set(value),
            ("regex-group", Some(number)) => {
                let integer =
                    SequenceType::new(ItemType::Atomic(AtomicType::Integer), Occurrence::One);
                let number = if self.is_compatible() {
                    self.core.first_number(number)
                } else {
                    self.core.checked(Check::Convert, &integer, number)
                };
                let position =
                    self.core
                        .call(Builtin::Add, [number, Expr::literal(1_i64, span)], span);
                Expr::call(
                    Builtin::Select,
                    [self.ambient(Ambient::Captured, span), position],
                    span,
                )
                .passed_to(Builtin::String)
            }
            ("stream-available", Some(address)) => {
                let base = Expr::string(
                    self.module.settings.base_uri.as_deref().unwrap_or_default(),
                    span,
                );
                self.core
                    .call(Builtin::Locate, [address, base], span)
                    .passed_to(Builtin::DocAvailable)
            }
            ("unparsed-entity-uri" | "unparsed-entity-public-id", Some(name)) => {
                let is_public = local.ends_with("id");
                let code = if is_public { "XTDE1380" } else { "XTDE1370" };
                let node = second.unwrap_or_else(|| {
                    self.context_item_or(code, "an entity is looked up from a context node", span)
                });
                self.core.call(
                    Builtin::UnparsedEntity,
                    [
                        self.string_argument(name),
                        node,
                        Expr::literal(is_public, span),
                    ],
                    span,
                )
            }
            (_, Some(name)) => self.availability(local, name, second),
        })
    }

    fn unless_absent(&mut self, which: Ambient, code: &str, message: &str, span: Span) -> Expr {
        let value = self.ambient(which, span);
        let is_absent = self
            .core
            .stylesheet_call(Builtin::IsAbsent, vec![value.clone()], span);
        match is_absent.as_boolean() {
            Some(false) => value,
            _ => Expr::choose(is_absent, raise(code, message, span), value),
        }
    }

    /// A tree is a set of nodes already. Anything else becomes a text node.
    fn node_set(&mut self, value: Expr) -> Expr {
        let span = value.span;
        if self.core.types.of(&value).is_nodes() {
            return value;
        }
        self.core.each(value, |core, item| {
            let item = Expr::var(item, span);
            let node = core.checked(
                Check::Require("XPTY0004"),
                &SequenceType::new(ItemType::Node(NodeTest::default()), Occurrence::One),
                item.clone(),
            );
            Expr::choose(
                item.clone().passes(NodeTest::default()),
                node,
                core.string(item).passed_to(Builtin::Text),
            )
        })
    }

    /// `fn:doc` of an address that is relative to `base`.
    pub(super) fn document_at(&self, address: Expr, base: Option<&str>) -> Expr {
        let span = address.span;
        self.core
            .call(
                Builtin::Locate,
                [address, Expr::string(base.unwrap_or_default(), span)],
                span,
            )
            .passed_to(Builtin::Doc)
    }

    /// The module in which `document('')` stands, for a program that cannot count on its file.
    fn own_document(&mut self, span: Span) -> Option<Expr> {
        let file = self.xslt.sheet.files.iter().find(|file| file.holds(span))?;
        let is_at_hand = self
            .options
            .modules
            .as_ref()
            .is_some_and(|it| it.gives_base_uris)
            && file.path.is_file();
        (!is_at_hand).then_some(())?;
        let name = format!("the module {}", file.name);
        let known = self
            .core
            .query
            .globals
            .iter()
            .position(|it| it.name == name);
        let global = known
            .map(|it| crate::core::GlobalId(it as u32))
            .unwrap_or_else(|| {
                let global = self.new_global(name, span);
                self.define_global(
                    global,
                    Expr::string(&file.text, span).passed_to(Builtin::ParseXml),
                );
                global
            });
        Some(global_at(global, span))
    }

    fn document_call(&mut self, addresses: Expr, base: Option<Expr>, span: Span) -> Expr {
        if addresses.as_str() == Some("")
            && base.is_none()
            && let Some(own) = self.own_document(span)
        {
            return own;
        }
        let fixed = Expr::string(
            self.module.settings.base_uri.as_deref().unwrap_or_default(),
            span,
        );
        let base_of = |node: Expr| Expr::call(Builtin::BaseUriWithin, [node, fixed.clone()], span);
        let mut bindings = Vec::new();
        let base = base.map(|node| {
            let node = if self.is_compatible() {
                self.core.first(node)
            } else {
                node
            };
            let node = self.require(
                node,
                ItemType::Node(NodeTest::default()),
                Occurrence::One,
                "XPTY0004",
            );
            self.shared(base_of(node), &mut bindings)
        });
        let is_one = !self.core.types.of(&addresses).cardinality.may_be_many;
        let passes_over_missing = self.is_compatible();
        let documents = self.core.each(addresses, |core, item| {
            let item = Expr::var(item, span);
            let is_node = core.checked(
                Check::Instance,
                &SequenceType::new(ItemType::Node(NodeTest::default()), Occurrence::One),
                item.clone(),
            );
            let base = base.unwrap_or_else(|| match core.types.of(&item).is_atomic() {
                true => fixed.clone(),
                false => Expr::choose(is_node, base_of(item.clone()), fixed.clone()),
            });
            let address = core.call(
                Builtin::Locate,
                [core.string(item), core.string(base)],
                span,
            );
            core.share(core.string(address), |_, address| {
                let part = |function| {
                    Expr::call(function, [address.clone(), Expr::string("#", span)], span)
                };
                let whole = address.clone().passed_to(Builtin::Doc);
                let by_id = Expr::call(
                    Builtin::Id,
                    [
                        part(Builtin::SubstringAfter),
                        part(Builtin::SubstringBefore).passed_to(Builtin::Doc),
                    ],
                    span,
                );
                let found = Expr::choose(part(Builtin::Contains), by_id, whole);
                match passes_over_missing {
                    true => found.only_if(address.passed_to(Builtin::IsMissing).negated()),
                    false => found,
                }
            })
        });
        let documents = if is_one {
            documents.fold(FoldKind::First)
        } else {
            documents.passed_to(Builtin::DocumentOrder)
        };
        documents.within(bindings)
    }
}
