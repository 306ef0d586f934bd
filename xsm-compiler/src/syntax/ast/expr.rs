//! Expressions.

use xsm_runtime::functions::updates::Action;
use xsm_runtime::value::Axis;

use super::{Annotation, Clause, Computed, DirectElement, Name, NodeTest, SequenceType, Variable};
use crate::Span;
use crate::syntax::with_stack;

/// An expression and its place in the text.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Where it is.
    pub span: Span,
}

impl Drop for Expr {
    fn drop(&mut self) {
        // A raised limit allows a tree that is taller than the stack.
        with_stack(|| self.kind = ExprKind::ContextItem);
    }
}

/// The forms of expression. Empty braces, wherever they are allowed, hold an empty `Sequence`.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's example explains its fields")]
pub enum ExprKind {
    /// `1`, `"a"`
    Literal(Literal),
    /// `$x`
    Variable(Name),
    /// `.`
    ContextItem,
    /// `()` or `a, b`; never of one expression.
    Sequence(Vec<Expr>),
    /// `(a)`. It matters in `(ancestor::a)[1]`.
    Parenthesized(Box<Expr>),
    /// `a + b`
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    /// `-a` or `+a`. A run of signs is one node.
    Unary { negate: bool, operand: Box<Expr> },
    /// A leading `/`: `/a` is `Path` with `Root` on the left.
    Root,
    /// `left/right`, or with `descendants`, `left//right`. Chains nest to the left.
    Path {
        left: Box<Expr>,
        descendants: bool,
        right: Box<Expr>,
    },
    /// `child::a[1]`, `a`, `@a`, `..`. An omitted axis is filled in, also for `attribute()`.
    Step {
        axis: Axis,
        test: NodeTest,
        predicates: Vec<Expr>,
    },
    /// `namespace::a`, which only XPath has.
    Namespaces(NodeTest),
    /// `$base[predicate]`
    Filter {
        base: Box<Expr>,
        predicate: Box<Expr>,
    },
    /// `f(a, b)`, and `a => f(b)`.
    Call { name: Name, arguments: Vec<Expr> },
    /// `$f(a, b)`, and `a => $f(b)`. Also looks up in a map or an array.
    DynamicCall {
        function: Box<Expr>,
        arguments: Vec<Expr>,
    },
    /// The `?` of `f(?, 1)`; only as an argument.
    Placeholder,
    /// `$base?key`, or `?key` on the context item.
    Lookup {
        base: Option<Box<Expr>>,
        key: LookupKey,
    },
    /// `f#2`. The arity saturates.
    FunctionReference { name: Name, arity: usize },
    /// `function($x) { $x }`
    InlineFunction(Box<InlineFunction>),
    /// `for $x in a return result`. Each binding is its own clause.
    Flwor {
        clauses: Vec<Clause>,
        result: Box<Expr>,
    },
    /// `some $x in a satisfies test`, or `every`.
    Quantified {
        every: bool,
        bindings: Vec<(Variable, Expr)>,
        test: Box<Expr>,
    },
    /// `if (condition) then a else b`
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `switch (operand) case 1 return a default return b`
    Switch {
        operand: Box<Expr>,
        cases: Vec<SwitchCase>,
        default: Box<Expr>,
    },
    /// `typeswitch (operand) case node() return a default $x return b`
    Typeswitch {
        operand: Box<Expr>,
        cases: Vec<TypeCase>,
        default_variable: Option<Name>,
        default: Box<Expr>,
    },
    /// `try { body } catch * { b }`
    Try {
        body: Box<Expr>,
        catches: Vec<Catch>,
    },
    /// `a instance of t`
    InstanceOf(Box<Expr>, Box<SequenceType>),
    /// `a treat as t`
    Treat(Box<Expr>, Box<SequenceType>),
    /// `operand cast as target`, or `target?` when `optional`.
    Cast {
        operand: Box<Expr>,
        target: Name,
        optional: bool,
    },
    /// `operand castable as target`, or `target?` when `optional`.
    Castable {
        operand: Box<Expr>,
        target: Name,
        optional: bool,
    },
    /// `map { key: value }`
    Map(Vec<(Expr, Expr)>),
    /// `[a, b]`
    SquareArray(Vec<Expr>),
    /// `array { a }`
    CurlyArray(Box<Expr>),
    /// A string constructor. Its parts in order, where literal text is a string literal.
    StringConstructor(Vec<Expr>),
    /// `<a b="c">d</a>`
    DirectElement(Box<DirectElement>),
    /// `<!--text-->`
    DirectComment(String),
    /// `<?target text?>`
    DirectInstruction { target: String, text: String },
    /// `element a { content }` and the other computed constructors.
    Computed { node: Computed, content: Box<Expr> },
    /// `copy $c := a modify updates return result`
    Transform {
        copies: Vec<(Name, Expr)>,
        updates: Box<Expr>,
        result: Box<Expr>,
    },
    /// `source transform with { updates }`
    TransformWith {
        source: Box<Expr>,
        updates: Box<Expr>,
    },
    /// `insert node content into target`, and the other updates.
    Update {
        action: Action,
        target: Box<Expr>,
        content: Option<Box<Expr>>,
    },
    /// `ordered { a }`
    Ordered(Box<Expr>),
    /// `unordered { a }`
    Unordered(Box<Expr>),
    /// `validate lax { body }`
    Validate {
        mode: Option<ValidationMode>,
        body: Box<Expr>,
    },
    /// `(# p:name text #) { body }`. `None` is empty braces.
    Extension {
        pragmas: Vec<(Name, String)>,
        body: Option<Box<Expr>>,
    },
}

/// A literal. Numbers keep their text, since they may be out of range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Literal {
    /// `1`
    Integer(String),
    /// `1.0`
    Decimal(String),
    /// `1e0`
    Double(String),
    /// `"a"`
    String(String),
}

/// An operator between two expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    /// `or`
    Or,
    /// `and`
    And,
    /// `=`, `<` and the like.
    General(Comparison),
    /// `eq`, `lt` and the like.
    Value(Comparison),
    /// `is`
    Is,
    /// `<<`
    Precedes,
    /// `>>`
    Follows,
    /// `||`
    Concatenate,
    /// `to`
    Range,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `div`
    Divide,
    /// `idiv`
    IntegerDivide,
    /// `mod`
    Modulo,
    /// `union` or `|`
    Union,
    /// `intersect`
    Intersect,
    /// `except`
    Except,
    /// `!`
    SimpleMap,
}

/// What a comparison asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// What follows the `?` of a lookup.
#[derive(Clone, Debug, PartialEq)]
pub enum LookupKey {
    /// `?*`
    All,
    /// `?(a)`; also `?name` as a string literal and `?1` as an integer literal.
    Keys(Box<Expr>),
}

/// `function($x as t) as t { body }`
#[derive(Clone, Debug, PartialEq)]
pub struct InlineFunction {
    /// What precedes `function`.
    pub annotations: Vec<Annotation>,
    /// Its parameters.
    pub parameters: Vec<Variable>,
    /// The type after `as`.
    pub result_type: Option<SequenceType>,
    /// What it evaluates.
    pub body: Expr,
}

/// `case 1 case 2 return result`
#[derive(Clone, Debug, PartialEq)]
pub struct SwitchCase {
    /// The values that select it.
    pub values: Vec<Expr>,
    /// Its result.
    pub result: Expr,
}

/// `case $x as t | u return result`
#[derive(Clone, Debug, PartialEq)]
pub struct TypeCase {
    /// Bound to the operand.
    pub variable: Option<Name>,
    /// The types that select it.
    pub types: Vec<SequenceType>,
    /// Its result.
    pub result: Expr,
}

/// `catch err:a | err:* { body }`
#[derive(Clone, Debug, PartialEq)]
pub struct Catch {
    /// The error codes that select it.
    pub codes: Vec<super::NameTest>,
    /// Its result.
    pub body: Expr,
}

/// What follows `validate`.
#[derive(Clone, Debug, PartialEq)]
pub enum ValidationMode {
    /// `lax`
    Lax,
    /// `strict`
    Strict,
    /// `type t`
    Type(Name),
}
