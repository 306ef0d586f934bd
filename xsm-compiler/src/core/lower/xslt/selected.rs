//! What is known of the kinds and names of some items, so that only the rules that can match are tried.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Axis, NodeKind, NodeTest, Text};

use crate::Span;
use crate::core::lower::Lowerer;
use crate::core::lower::control::any_of;
use crate::core::types::{Cardinality, ItemKind, Type};
use crate::core::{Expr, ExprKind, VarId, with_stack};
use crate::library::Builtin;

/// The commonest first.
pub(super) const KINDS: [NodeKind; 7] = {
    use NodeKind::{Attribute, Comment, Document, Element, Instruction, Namespace, Text};
    [
        Element,
        Text,
        Attribute,
        Comment,
        Instruction,
        Document,
        Namespace,
    ]
};

const NODES: u8 = 0x7F;
/// Items that are not nodes.
const OTHERS: u8 = 0x80;
const CHILDREN: u8 = bit(NodeKind::Element)
    | bit(NodeKind::Text)
    | bit(NodeKind::Comment)
    | bit(NodeKind::Instruction);
const PARENTS: u8 = bit(NodeKind::Element) | bit(NodeKind::Document);

const fn bit(kind: NodeKind) -> u8 {
    1 << kind as u8
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Selected {
    kinds: u8,
    pub namespace: Option<Text>,
    pub local: Option<Text>,
}

impl Selected {
    pub const ANY: Self = Self::of_kinds(NODES | OTHERS);
    pub const NODES: Self = Self::of_kinds(NODES);
    pub const OTHERS: Self = Self::of_kinds(OTHERS);
    pub const PARENTS: Self = Self::of_kinds(PARENTS);
    const NOTHING: Self = Self::of_kinds(0);

    const fn of_kinds(kinds: u8) -> Self {
        Self {
            kinds,
            namespace: None,
            local: None,
        }
    }

    pub const fn of_kind(kind: NodeKind) -> Self {
        Self::of_kinds(bit(kind))
    }

    pub fn of_step(axis: Axis, test: &NodeTest) -> Self {
        let reached = match axis {
            Axis::Attribute => bit(NodeKind::Attribute),
            Axis::Parent | Axis::Ancestor => PARENTS,
            Axis::SelfAxis | Axis::DescendantOrSelf | Axis::AncestorOrSelf => NODES,
            _ => CHILDREN,
        };
        Self {
            kinds: reached & test.kind.map_or(NODES, bit),
            namespace: test.namespace.clone(),
            local: test.local.clone(),
        }
    }

    fn of_type(known: &Type) -> Self {
        Self::of_kinds(match known.item {
            ItemKind::Never => 0,
            ItemKind::Node(kind) => kind.map_or(NODES, bit),
            ItemKind::Any => NODES | OTHERS,
            _ => OTHERS,
        })
    }

    pub fn kinds(&self) -> impl Iterator<Item = NodeKind> + use<> {
        let kinds = self.kinds;
        KINDS
            .into_iter()
            .filter(move |kind| kinds & bit(*kind) != 0)
    }

    pub fn has_others(&self) -> bool {
        self.kinds & OTHERS != 0
    }

    pub fn only_kind(&self) -> Option<NodeKind> {
        self.kinds().next().filter(|kind| self.kinds == bit(*kind))
    }

    /// The type of one such item.
    pub fn item_type(&self) -> Type {
        let item = if self.has_others() {
            ItemKind::Any
        } else {
            ItemKind::Node(self.only_kind())
        };
        Type::new(item, Cardinality::ONE)
    }

    /// What covers both.
    pub fn or(&self, other: &Self) -> Self {
        match (self.kinds, other.kinds) {
            (0, _) => other.clone(),
            (_, 0) => self.clone(),
            _ => Self {
                kinds: self.kinds | other.kinds,
                namespace: self
                    .namespace
                    .clone()
                    .filter(|_| self.namespace == other.namespace),
                local: self.local.clone().filter(|_| self.local == other.local),
            },
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let agree = |own: &Option<Text>, other: &Option<Text>| {
            own.is_none() || other.is_none() || own == other
        };
        self.kinds & other.kinds != 0
            && agree(&self.local, &other.local)
            && agree(&self.namespace, &other.namespace)
    }

    /// What is in both.
    pub fn and(&self, other: &Self) -> Self {
        match self.overlaps(other) {
            true => Self {
                kinds: self.kinds & other.kinds,
                namespace: self.namespace.clone().or_else(|| other.namespace.clone()),
                local: self.local.clone().or_else(|| other.local.clone()),
            },
            false => Self::NOTHING,
        }
    }

    /// A test for its nodes of one kind.
    pub fn test(&self, kind: NodeKind) -> NodeTest {
        NodeTest {
            kind: Some(kind),
            namespace: self.namespace.clone(),
            local: self.local.clone(),
        }
    }

    /// Whether `item`, which is among those that are `known`, is among these.
    pub fn includes(&self, item: VarId, known: &Self, span: Span) -> Expr {
        let both = self.and(known);
        if both == *known {
            return Expr::literal(true, span);
        }
        any_of(
            both.kinds()
                .map(|kind| Expr::var(item, span).passes(both.test(kind)))
                .collect(),
            span,
        )
    }
}

impl Lowerer<'_> {
    pub(super) fn selected(&self, items: &Expr) -> Selected {
        let any_of = |parts: &[&Expr]| {
            parts
                .iter()
                .fold(Selected::NOTHING, |all, it| all.or(&self.selected(it)))
        };
        with_stack(|| match &items.kind {
            ExprKind::Var(var) if let Some(known) = self.xslt.known.get(var) => known.clone(),
            ExprKind::Step {
                input,
                axis: Axis::SelfAxis,
                test,
            } => Selected::of_step(Axis::SelfAxis, test).and(&self.selected(input)),
            ExprKind::Step { axis, test, .. } => Selected::of_step(*axis, test),
            ExprKind::For {
                var, source, body, ..
            } if body.unfiltered().is_var(*var) => self.selected(source),
            ExprKind::For { .. } | ExprKind::Let { .. } | ExprKind::If { .. } => {
                any_of(&items.children()[1..])
            }
            ExprKind::Sequence(_)
            | ExprKind::Call {
                function: Builtin::Union,
                ..
            } => any_of(&items.children()),
            ExprKind::Fold {
                kind: FoldKind::First | FoldKind::Last | FoldKind::Tail(_),
                input,
            } => self.selected(input),
            ExprKind::Check {
                check: crate::core::Check::Require(_),
                input,
                ..
            } => self
                .selected(input)
                .and(&Selected::of_type(&self.core.types.of(items))),
            ExprKind::Call {
                function,
                arguments,
            } if function.facts.filters => self.selected(&arguments[0]),
            _ => Selected::of_type(&self.core.types.of(items)),
        })
    }
}
