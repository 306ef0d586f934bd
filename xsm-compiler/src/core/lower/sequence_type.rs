//! Sequence types, node tests and casts.

use std::sync::Arc;

use xsm_runtime::value::{AtomicType, ItemType, NodeKind, NodeTest, SequenceType, Signature};

use super::names::{SCHEMA, suggestion};
use super::{Lowerer, Result};
use crate::core::builder::folded;
use crate::core::{Check, Expr, with_stack};
use crate::library::Builtin;
use crate::syntax::ast::{self, KindTest, Name, NameTest, Qualifier, Variable};
use crate::{QueryError, Span};

/// The built-in types that are neither atomic nor lists.
const GENERAL_TYPES: [&str; 3] = ["anyType", "anySimpleType", "untyped"];

/// What a value can be cast to.
#[derive(Clone, Copy)]
pub(super) enum CastTarget {
    Atomic(AtomicType),
    List(AtomicType),
}

impl CastTarget {
    pub(super) fn from_name(local: &str) -> Option<Self> {
        let atomic = AtomicType::from_name(local).filter(|atomic| !atomic.is_abstract());
        atomic
            .map(Self::Atomic)
            .or_else(|| AtomicType::from_list_name(local).map(Self::List))
    }
}

pub(super) fn atomic_type_names() -> impl Iterator<Item = String> {
    (0..)
        .map_while(AtomicType::from_code)
        .map(|atomic| atomic.to_string())
}

/// What is asked of a cast.
#[derive(Clone, Copy)]
pub(super) enum Casting {
    /// `cast as`
    Value,
    /// `castable as`
    Test,
}

fn unknown_type(code: &str, name: &Name) -> QueryError {
    let error = QueryError::new(code, name.span, format!("there is no atomic type `{name}`"));
    QueryError {
        help: suggestion(&format!("xs:{}", name.local), atomic_type_names()),
        ..error
    }
}

impl Lowerer<'_> {
    pub(super) fn declared_type(&self, variable: &Variable) -> Result<SequenceType> {
        self.optional_type(variable.declared_type.as_ref())
    }

    pub(super) fn optional_type(
        &self,
        declared: Option<&ast::SequenceType>,
    ) -> Result<SequenceType> {
        declared.map_or(Ok(SequenceType::ANY), |declared| {
            self.sequence_type(declared)
        })
    }

    pub(super) fn signature(
        &self,
        parameters: &[Variable],
        result: Option<&ast::SequenceType>,
    ) -> Result<Signature> {
        let parameters = parameters.iter().map(|it| self.declared_type(it));
        Ok(Signature {
            parameters: parameters.collect::<Result<_>>()?,
            result: self.optional_type(result)?,
        })
    }

    /// `value`, which must match the variable's declared type.
    pub(super) fn typed(&self, variable: &Variable, value: Expr) -> Result {
        Ok(match &variable.declared_type {
            Some(declared) => self.core.checked(
                Check::Require("XPTY0004"),
                &self.sequence_type(declared)?,
                value,
            ),
            None => value,
        })
    }

    pub(super) fn sequence_type(&self, declared: &ast::SequenceType) -> Result<SequenceType> {
        let Some(item) = &declared.item else {
            return Ok(SequenceType::EMPTY);
        };
        Ok(SequenceType::new(
            with_stack(|| self.item_type(item))?,
            declared.occurrence,
        ))
    }

    pub(super) fn item_type(&self, item: &ast::ItemType) -> Result<ItemType> {
        Ok(match item {
            ast::ItemType::Any => ItemType::Any,
            ast::ItemType::Atomic(name) => ItemType::Atomic(self.atomic_type(name)?),
            ast::ItemType::Node(test) => self.kind_test(test)?,
            ast::ItemType::Map(None) => ItemType::Map(None),
            ast::ItemType::Map(Some((keys, values))) => ItemType::Map(Some((
                self.atomic_type(keys)?,
                self.sequence_type(values)?.into(),
            ))),
            ast::ItemType::Array(None) => ItemType::Array(None),
            ast::ItemType::Array(Some(members)) => {
                ItemType::Array(Some(self.sequence_type(members)?.into()))
            }
            ast::ItemType::Function {
                annotations,
                signature,
            } => {
                self.check_unnamed_annotations(annotations, "XQST0045")?;
                let Some((parameters, result)) = signature else {
                    return Ok(ItemType::Function);
                };
                let parameters = parameters.iter().map(|it| self.sequence_type(it));
                ItemType::Signature(Arc::new(Signature {
                    parameters: parameters.collect::<Result<_>>()?,
                    result: self.sequence_type(result)?,
                }))
            }
        })
    }

    /// The local part of `name`, if it is in the namespace of XML Schema.
    fn schema_name<'n>(&self, name: &'n Name) -> Result<Option<&'n str>> {
        Ok((self.element_name(name)?.namespace == SCHEMA).then_some(name.local.as_str()))
    }

    fn atomic_type(&self, name: &Name) -> Result<AtomicType> {
        self.schema_name(name)?
            .and_then(AtomicType::from_name)
            .ok_or_else(|| unknown_type("XPST0051", name))
    }

    pub(super) fn kind_test(&self, test: &KindTest) -> Result<ItemType> {
        let of_kind = |kind| ItemType::Node(NodeTest::new(Some(kind), None, None));
        Ok(match test {
            KindTest::Any => ItemType::Node(NodeTest::default()),
            KindTest::Document(None) => of_kind(NodeKind::Document),
            KindTest::Document(Some(root)) => ItemType::Document(self.kind_test(root)?.into()),
            KindTest::Element {
                name, type_name, ..
            } => self.annotated(NodeKind::Element, name.as_ref(), type_name.as_ref())?,
            KindTest::Attribute { name, type_name } => {
                self.annotated(NodeKind::Attribute, name.as_ref(), type_name.as_ref())?
            }
            KindTest::SchemaElement(name) | KindTest::SchemaAttribute(name) => {
                self.plain_name(name)?;
                return Err(QueryError::new(
                    "XPST0008",
                    name.span,
                    format!("no imported schema declares `{name}`"),
                ));
            }
            KindTest::Instruction(target) => ItemType::Node(NodeTest::new(
                Some(NodeKind::Instruction),
                None,
                target.as_deref(),
            )),
            KindTest::Comment => of_kind(NodeKind::Comment),
            KindTest::Text => of_kind(NodeKind::Text),
            KindTest::Namespace => of_kind(NodeKind::Namespace),
        })
    }

    fn annotated(
        &self,
        kind: NodeKind,
        name: Option<&Name>,
        type_name: Option<&Name>,
    ) -> Result<ItemType> {
        let test = self.name_test(kind, &name.cloned().map_or(NameTest::Any, NameTest::Exact))?;
        let Some(type_name) = type_name else {
            return Ok(ItemType::Node(test));
        };
        let is_known = |local: &&str| {
            GENERAL_TYPES.contains(local)
                || AtomicType::from_name(local)
                    .or(AtomicType::from_list_name(local))
                    .is_some()
        };
        match self.schema_name(type_name)?.filter(is_known) {
            Some(local) => Ok(ItemType::Annotated(test, local.into())),
            None => Err(QueryError::new(
                "XPST0008",
                type_name.span,
                format!("there is no type `{type_name}`"),
            )),
        }
    }

    pub(super) fn name_test(&self, kind: NodeKind, test: &NameTest) -> Result<NodeTest> {
        let of = |namespace: Option<&str>, local: Option<&str>| {
            NodeTest::new(Some(kind), namespace, local)
        };
        Ok(match test {
            NameTest::Any => of(None, None),
            NameTest::Exact(name)
                if self.options.any_namespace && name.qualifier == Qualifier::None =>
            {
                of(None, Some(&name.local))
            }
            NameTest::Exact(name) => {
                let default = if kind == NodeKind::Element {
                    self.default_element_namespace()
                } else {
                    ""
                };
                of(
                    Some(&self.expand(name, default)?.namespace),
                    Some(&name.local),
                )
            }
            NameTest::Prefix(prefix, span) => of(Some(self.namespace_of(prefix, *span)?), None),
            NameTest::Uri(uri) => of(Some(uri), None),
            NameTest::Local(local) => of(None, Some(local)),
        })
    }

    pub(super) fn cast_target(&self, name: &Name) -> Result<CastTarget> {
        let local = self.schema_name(name)?;
        local
            .and_then(CastTarget::from_name)
            .ok_or_else(|| match local {
                Some("anyAtomicType" | "anySimpleType" | "NOTATION") => QueryError::new(
                    "XPST0080",
                    name.span,
                    format!("nothing can be cast to `{name}`"),
                ),
                _ => unknown_type("XQST0052", name),
            })
    }

    pub(super) fn cast(
        &self,
        casting: Casting,
        operand: Expr,
        target: CastTarget,
        allows_empty: bool,
        span: Span,
    ) -> Expr {
        let (operand, allows_empty) = (
            self.core.atomized(operand),
            Expr::literal(allows_empty, span),
        );
        let code = |atomic: AtomicType| Expr::literal(atomic.code(), span);
        let (value, test, arguments) = match target {
            CastTarget::Atomic(AtomicType::QName) => (
                Builtin::CastQName,
                Builtin::CastableQName,
                [operand, allows_empty, self.bindings(span)],
            ),
            CastTarget::Atomic(atomic) => (
                Builtin::Cast,
                Builtin::Castable,
                [operand, code(atomic), allows_empty],
            ),
            CastTarget::List(atomic) => (
                Builtin::CastList,
                Builtin::CastableList,
                [operand, code(atomic), allows_empty],
            ),
        };
        let function = match casting {
            Casting::Value => value,
            Casting::Test => test,
        };
        folded(Expr::call(function, arguments, span))
    }
}
