//! The types of the core language.

use std::sync::Arc;

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, Axis, NodeTest, Projection, QName, SequenceType};

use xsm_runtime::ports::Placement;
use xsm_runtime::scan::Stylesheet;

use super::types::Type;
use crate::library::Builtin;
use crate::{ModuleFile, QueryError, Span};

/// A variable. Each is bound in exactly one place: copying an expression renames those it binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

/// An index into [`Query::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(pub u32);

/// An index into [`Query::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

/// An expression of a query, once [`Query::number_expressions`] has counted them from zero.
///
/// It moves with its expression, and a clone has it too, so what an analysis found stays true of both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SubexprId(pub u32);

/// A whole query.
#[derive(Clone, Debug)]
pub struct Query {
    /// The result. Its only free variable is `document`.
    pub body: Expr,
    /// The input's document node, or the node that has all the documents as its children.
    pub document: VarId,
    /// Whether it is the second, since the query calls `collection()`.
    pub reads_collection: bool,
    /// Values that do not depend on the input, each computed when first used.
    pub globals: Vec<Global>,
    /// The functions that are not inlined.
    pub functions: Vec<Function>,
    /// The name of each variable, for messages, by [`VarId`].
    pub variables: Vec<String>,
    /// The files of the library modules that it imports.
    pub modules: Vec<Arc<ModuleFile>>,
    /// What to say of a map's key that is a bare name, if constant keys are needed.
    pub unquoted_key: Option<QueryError>,
    /// The external variables, in the order declared.
    pub externals: Vec<External>,
    /// The static parameters of a stylesheet that have been given values.
    pub static_parameters: Vec<String>,
    /// The `rust:` functions, in the order declared.
    pub rust_functions: Vec<RustFunction>,
    /// The fields of each result, if results are rows.
    pub row_fields: Option<Vec<String>>,
    /// Whether an error in one row goes to the port, which may let the next follow.
    pub gives_failed_rows: bool,
    /// Whether it reports how far its results are complete, as `xsm edit` needs.
    pub reports_progress: bool,
    /// The `output:` options, by local name, already checked.
    pub serialization: Vec<(String, String)>,
    /// How its input is read, if it is a stylesheet.
    pub stylesheet: Option<Arc<Stylesheet>>,
    /// What is known of some parameters, from all the calls of their functions.
    pub parameter_types: Vec<(VarId, Type)>,
    /// What it reads of the documents that it opens with `doc()`, once that has been planned.
    pub documents: Option<Projection>,
}

/// A prolog variable or hoisted constant that does not depend on the input.
#[derive(Clone, Debug)]
pub struct Global {
    /// For messages.
    pub name: String,
    /// Has no free variable.
    pub value: Expr,
}

/// A declared function.
#[derive(Clone, Debug)]
pub struct Function {
    /// For messages.
    pub name: String,
    /// The declared parameters, then any prolog variables it uses that depend on the input.
    pub parameters: Vec<VarId>,
    /// Its only free variables are the parameters.
    pub body: Expr,
}

/// `declare variable $name as type external`.
#[derive(Clone, Debug)]
pub struct External {
    /// The name under which its value is bound in the run-time context.
    pub name: String,
    /// The declared type.
    pub declared: Option<SequenceType>,
    /// Whether the query gives a value to use when none is bound.
    pub has_default: bool,
}

/// `declare function rust:name(...) as type external`.
#[derive(Clone, Debug)]
pub struct RustFunction {
    /// Its local name.
    pub name: String,
    /// The declared types, which are atomic.
    pub parameters: Vec<SequenceType>,
    /// The declared type, which is atomic.
    pub result: SequenceType,
}

/// An expression and where it was written.
#[derive(Debug)]
pub struct Expr {
    /// What it does.
    pub kind: ExprKind,
    /// The text it came from.
    pub span: Span,
    /// What analyses know it by, unless it was made after they ran.
    pub id: Option<SubexprId>,
}

/// The core language.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `1`, `"a"`: a string, boolean, integer, decimal, double or QName.
    Literal(Atomic),
    /// `$x`, and also `.`, `position()` and `last()`.
    Var(VarId),
    /// A value that does not depend on the input.
    Global(GlobalId),
    /// `(a, b)` and `()`.
    Sequence(Vec<Expr>),
    /// `let $var := value return body`. The value is computed once, before the body.
    Let {
        var: VarId,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    /// `for $var at $position in source return body`.
    For {
        var: VarId,
        position: Option<VarId>,
        source: Box<Expr>,
        body: Box<Expr>,
    },
    /// `if`, `where`, predicates, `and`, `or`. The condition is exactly one boolean.
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `input/axis::test`, in document order without duplicates.
    Step {
        input: Box<Expr>,
        axis: Axis,
        test: NodeTest,
    },
    /// Reduces its input one item at a time: `count`, `exists`, `[1]`, `order by`, `group by`.
    Fold { kind: FoldKind, input: Box<Expr> },
    /// One item that carries a sequence for each field, for sorting and grouping.
    Tuple(Vec<Expr>),
    /// A field of a tuple.
    Field { tuple: Box<Expr>, index: usize },
    /// A built-in function or operator, whose arguments already have its parameters' types.
    Call {
        function: Builtin,
        arguments: Vec<Expr>,
    },
    /// A declared function.
    Apply {
        function: FunctionId,
        arguments: Vec<Expr>,
    },
    /// `instance of`, `treat as`, a declared type, or the function conversion rules.
    Check {
        check: Check,
        expected: SequenceType,
        input: Box<Expr>,
    },
    /// A direct or computed element constructor.
    Element(Box<Element>),
    /// One item that holds its input already written as markup. Only the planner makes it.
    Serialized {
        placement: Placement,
        input: Box<Expr>,
    },
    /// `try { body } catch * { handler }`. The handler tests the error's name, and may rethrow.
    Try {
        body: Box<Expr>,
        error: VarId,
        handler: Box<Expr>,
    },
}

/// What to do with a value and a sequence type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// Whether the value matches.
    Instance,
    /// The value if it matches, and otherwise an error with this code.
    Require(&'static str),
    /// The value after the function conversion rules: atomized, cast and promoted.
    Convert,
    /// The function item of this type, given its parts.
    Declare,
}

/// An element constructor.
#[derive(Clone, Debug)]
pub struct Element {
    /// Its name.
    pub name: ElementName,
    /// Prefix and URI from the `xmlns` attributes of this and the enclosing direct constructors.
    /// A prefix with an empty URI is one that it does not inherit.
    pub namespaces: Vec<(String, String)>,
    /// Direct attributes, with distinct names. Each value is exactly one string.
    pub attributes: Vec<(QName, Expr)>,
    /// Literal text and enclosed expressions. Atomic values are spaced only within one part.
    pub content: Vec<Expr>,
}

/// The name of a constructed element.
#[derive(Clone, Debug)]
pub enum ElementName {
    /// Known at compile time.
    Fixed(QName),
    /// Exactly one `xs:QName`, already checked to be a legal element name.
    Computed(Expr),
}
