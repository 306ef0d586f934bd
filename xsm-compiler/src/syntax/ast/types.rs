//! Sequence types and node tests.

use xsm_runtime::value::Occurrence;

use super::{Annotation, Name};
use crate::Span;
use crate::syntax::with_stack;

/// `xs:string*` or `empty-sequence()`
#[derive(Clone, Debug, PartialEq)]
pub struct SequenceType {
    /// `None` is `empty-sequence()`, whose occurrence means nothing.
    pub item: Option<ItemType>,
    /// How many items.
    pub occurrence: Occurrence,
    /// Where it is.
    pub span: Span,
}

impl Drop for SequenceType {
    fn drop(&mut self) {
        // A raised limit allows a type that is taller than the stack.
        with_stack(|| self.item = None);
    }
}

/// The type of one item.
#[derive(Clone, Debug, PartialEq)]
pub enum ItemType {
    /// `item()`
    Any,
    /// `xs:integer`, or a union such as `xs:numeric`.
    Atomic(Name),
    /// `element(a)`
    Node(KindTest),
    /// `map(xs:string, item())`; `None` is `map(*)`.
    Map(Option<(Name, Box<SequenceType>)>),
    /// `array(item())`; `None` is `array(*)`.
    Array(Option<Box<SequenceType>>),
    /// `function(item()) as item()`
    Function {
        /// What precedes `function`.
        annotations: Vec<Annotation>,
        /// Parameters and result; `None` is `function(*)`.
        signature: Option<(Vec<SequenceType>, Box<SequenceType>)>,
    },
}

/// What a step selects.
#[derive(Clone, Debug, PartialEq)]
pub enum NodeTest {
    /// `a`, `*`
    Name(NameTest),
    /// `text()`
    Kind(KindTest),
}

/// A name or a wildcard.
#[derive(Clone, Debug, PartialEq)]
pub enum NameTest {
    /// `*`
    Any,
    /// `p:a`
    Exact(Name),
    /// `p:*`
    Prefix(String, Span),
    /// `Q{uri}*`
    Uri(String),
    /// `*:a`
    Local(String),
}

/// A test of a node's kind.
#[derive(Clone, Debug, PartialEq)]
pub enum KindTest {
    /// `node()`
    Any,
    /// `document-node()`, perhaps around an `Element` or a `SchemaElement`.
    Document(Option<Box<KindTest>>),
    /// `element(a, xs:untyped?)`
    Element {
        /// `None` for `*` or no name.
        name: Option<Name>,
        /// The type annotation.
        type_name: Option<Name>,
        /// A `?` follows the type.
        nillable: bool,
    },
    /// `attribute(a, xs:untypedAtomic)`
    Attribute {
        /// `None` for `*` or no name.
        name: Option<Name>,
        /// The type annotation.
        type_name: Option<Name>,
    },
    /// `schema-element(a)`
    SchemaElement(Name),
    /// `schema-attribute(a)`
    SchemaAttribute(Name),
    /// `processing-instruction(a)`. The parser has trimmed and checked a quoted target.
    Instruction(Option<String>),
    /// `comment()`
    Comment,
    /// `text()`
    Text,
    /// `namespace-node()`
    Namespace,
}
