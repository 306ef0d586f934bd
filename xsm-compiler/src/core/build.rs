//! Short ways to write and to recognize core expressions.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::{Atomic, Axis, ItemType, NodeTest, Occurrence, SequenceType};

use super::{Check, Element, Expr, ExprKind, FunctionId, VarId};
use crate::Span;
use crate::library::Builtin;
use crate::syntax::ast::Comparison;

impl Expr {
    /// An expression written at `span`.
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self {
            kind,
            span,
            id: None,
        }
    }

    /// `()`
    pub fn empty(span: Span) -> Self {
        Self::new(ExprKind::Sequence(Vec::new()), span)
    }

    /// `(a, b)`, flattened. One part stands for itself.
    pub fn sequence(parts: impl IntoIterator<Item = Self>, span: Span) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part.kind {
                ExprKind::Sequence(inner) => flat.extend(inner),
                _ => flat.push(part),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) => Self::new(ExprKind::Sequence(flat), span),
        }
    }

    /// `1`, `true()`
    pub fn literal(value: impl Into<Atomic>, span: Span) -> Self {
        Self::new(ExprKind::Literal(value.into()), span)
    }

    /// `"text"`
    pub fn string(text: &str, span: Span) -> Self {
        Self::literal(Atomic::string(text), span)
    }

    /// `$var`
    pub fn var(var: VarId, span: Span) -> Self {
        Self::new(ExprKind::Var(var), span)
    }

    /// `function(arguments)`, where the arguments already have its parameters' types.
    pub fn call(function: Builtin, arguments: impl Into<Vec<Self>>, span: Span) -> Self {
        let arguments = arguments.into();
        debug_assert!(function.accepts(arguments.len()), "{function:?}");
        Self::new(
            ExprKind::Call {
                function,
                arguments,
            },
            span,
        )
    }

    /// `function(self)`
    #[must_use]
    pub fn passed_to(self, function: Builtin) -> Self {
        let span = self.span;
        Self::call(function, [self], span)
    }

    /// `let $var := value return body`
    pub fn let_in(var: VarId, value: Self, body: Self) -> Self {
        let span = body.span;
        Self::new(
            ExprKind::Let {
                var,
                value: value.into(),
                body: body.into(),
            },
            span,
        )
    }

    /// `for $var at $position in source return body`
    pub fn for_each(var: VarId, position: Option<VarId>, source: Self, body: Self) -> Self {
        let span = source.span;
        Self::new(
            ExprKind::For {
                var,
                position,
                source: source.into(),
                body: body.into(),
            },
            span,
        )
    }

    /// `if (condition) then a else b`
    pub fn choose(condition: Self, then: Self, otherwise: Self) -> Self {
        let span = condition.span;
        Self::new(
            ExprKind::If {
                condition: condition.into(),
                then: then.into(),
                otherwise: otherwise.into(),
            },
            span,
        )
    }

    /// `if (condition) then self else ()`
    #[must_use]
    pub fn only_if(self, condition: Self) -> Self {
        let nothing = Self::empty(condition.span);
        Self::choose(condition, self, nothing)
    }

    /// `try { self } catch * { handler }`, where the handler finds the error in `error`.
    #[must_use]
    pub fn or_catch(self, error: VarId, handler: Self, span: Span) -> Self {
        let (body, handler) = (self.into(), handler.into());
        Self::new(
            ExprKind::Try {
                body,
                error,
                handler,
            },
            span,
        )
    }

    /// This value, unless `failure` holds a caught error, which is then raised.
    #[must_use]
    pub fn unless_failed(self, failure: Self) -> Self {
        Self::choose(
            failure.clone().fold(FoldKind::Exists),
            failure.passed_to(Builtin::Rethrow),
            self,
        )
    }

    /// `self and other`, of two booleans.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let no = Self::literal(false, self.span);
        Self::choose(self, other, no)
    }

    /// `self or other`, of two booleans.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let yes = Self::literal(true, self.span);
        Self::choose(self, yes, other)
    }

    /// `not(self)`, of a boolean.
    #[must_use]
    pub fn negated(self) -> Self {
        let span = self.span;
        Self::choose(self, Self::literal(false, span), Self::literal(true, span))
    }

    /// `some $var in source satisfies condition`
    pub fn some(var: VarId, source: Self, condition: Self) -> Self {
        let witness = Self::literal(true, condition.span).only_if(condition);
        Self::for_each(var, None, source, witness).fold(FoldKind::Exists)
    }

    /// `self/axis::test`
    #[must_use]
    pub fn step(self, axis: Axis, test: NodeTest, span: Span) -> Self {
        Self::new(
            ExprKind::Step {
                input: self.into(),
                axis,
                test,
            },
            span,
        )
    }

    /// `self instance of test`, of one node.
    #[must_use]
    pub fn passes(self, test: NodeTest) -> Self {
        let span = self.span;
        let check = ExprKind::Check {
            check: Check::Instance,
            expected: SequenceType::new(ItemType::Node(test), Occurrence::One),
            input: self.into(),
        };
        Self::new(check, span)
    }

    /// The node and the test, if this is `$node instance of test` or `exists($node/self::test)`.
    pub fn as_node_test(&self) -> Option<(VarId, &NodeTest)> {
        let (input, test) = match &self.kind {
            ExprKind::Check {
                check: Check::Instance,
                expected,
                input,
            } if expected.occurrence.allows(1)
                && let ItemType::Node(test) = &expected.item =>
            {
                (&**input, test)
            }
            ExprKind::Fold {
                kind: FoldKind::Exists,
                input,
            } => input.as_step(Axis::SelfAxis)?,
            _ => return None,
        };
        Some((input.as_variable()?, test))
    }

    /// The variable, if this is just that.
    pub fn as_variable(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The condition and the result, if this is `where condition return result`.
    pub fn as_filter(&self) -> Option<(&Self, &Self)> {
        match &self.kind {
            ExprKind::If {
                condition,
                then,
                otherwise,
            } if otherwise.is_empty() => Some((condition, then)),
            _ => None,
        }
    }

    /// What is left after any `where` clauses.
    pub fn unfiltered(&self) -> &Self {
        let results = std::iter::successors(Some(self), |it| Some(it.as_filter()?.1));
        results.last().unwrap_or(self)
    }

    /// `function(arguments)`, for a declared function.
    pub fn apply(function: FunctionId, arguments: Vec<Self>, span: Span) -> Self {
        Self::new(
            ExprKind::Apply {
                function,
                arguments,
            },
            span,
        )
    }

    /// A fold over this expression's items.
    #[must_use]
    pub fn fold(self, kind: FoldKind) -> Self {
        let span = self.span;
        Self::new(
            ExprKind::Fold {
                kind,
                input: self.into(),
            },
            span,
        )
    }

    /// `<name>...</name>`
    pub fn element(element: Element, span: Span) -> Self {
        Self::new(ExprKind::Element(element.into()), span)
    }

    /// A tuple of these fields.
    pub fn tuple(fields: impl Into<Vec<Self>>, span: Span) -> Self {
        Self::new(ExprKind::Tuple(fields.into()), span)
    }

    /// A field of the tuple in `var`.
    pub fn field(var: VarId, index: usize, span: Span) -> Self {
        Self::new(
            ExprKind::Field {
                tuple: Self::var(var, span).into(),
                index,
            },
            span,
        )
    }

    /// The value, if this is a literal.
    pub fn as_literal(&self) -> Option<&Atomic> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The conditions of `a or b or c`.
    pub fn alternatives(&self) -> Vec<&Expr> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(next) = pending.pop() {
            match &next.kind {
                ExprKind::If {
                    condition,
                    then,
                    otherwise,
                } if then.as_boolean() == Some(true) => pending.extend([&**otherwise, condition]),
                _ => found.push(next),
            }
        }
        found
    }

    /// The value, if this is `true()` or `false()`.
    pub fn as_boolean(&self) -> Option<bool> {
        match self.kind {
            ExprKind::Literal(Atomic::Boolean(value)) => Some(value),
            _ => None,
        }
    }

    /// The value, if this is an integer literal.
    pub fn as_integer(&self) -> Option<i64> {
        self.as_literal()?.as_integer()
    }

    /// The value, if this is a string literal.
    pub fn as_str(&self) -> Option<&str> {
        self.as_literal()?.as_str()
    }

    /// A condition, without the conversion to a boolean that `eq` needs.
    pub fn as_comparison(&self) -> &Self {
        self.arguments_of(Builtin::Boolean)
            .map_or(self, |inner| &inner[0])
    }

    /// Two operands, if this is a comparison that holds only when the first is at most the second.
    pub fn as_at_most(&self) -> Option<(&Self, &Self)> {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
        let ExprKind::Call {
            function,
            arguments,
        } = &self.as_comparison().kind
        else {
            return None;
        };
        match (function.facts.comparison?.1, arguments.as_slice()) {
            (Equal | Less | LessOrEqual, [small, large])
            | (Greater | GreaterOrEqual, [large, small]) => Some((small, large)),
            _ => None,
        }
    }

    /// Whether this is a comparison by `=` or `eq`.
    pub fn is_equality(&self) -> bool {
        matches!(&self.as_comparison().kind, ExprKind::Call { function, .. }
            if matches!(function.facts.comparison, Some((_, Comparison::Equal))))
    }

    /// The input and test, if this is a step along `wanted`.
    pub fn as_step(&self, wanted: Axis) -> Option<(&Self, &NodeTest)> {
        match &self.kind {
            ExprKind::Step { input, axis, test } if *axis == wanted => Some((input, test)),
            _ => None,
        }
    }

    /// The test, if this is `$parent/test`.
    pub fn as_children_of(&self, parent: VarId) -> Option<&NodeTest> {
        let (input, test) = self.as_step(Axis::Child)?;
        input.is_var(parent).then_some(test)
    }

    /// The variable, source and body, if this is a loop without a position.
    pub fn as_loop(&self) -> Option<(VarId, &Self, &Self)> {
        match &self.kind {
            ExprKind::For {
                var,
                position: None,
                source,
                body,
            } => Some((*var, source, body)),
            _ => None,
        }
    }

    /// The variable, start and body of `for $var in start/descendant-or-self::node() return body`.
    ///
    /// That is what `start//body` becomes, unless the body is a plain step.
    pub fn as_loop_over_parents(&self) -> Option<(VarId, &Self, &Self)> {
        let (var, parents, body) = self.as_loop()?;
        let (start, test) = parents.as_step(Axis::DescendantOrSelf)?;
        (*test == NodeTest::default()).then_some((var, start, body))
    }
}

/// Whether a step reaches only the node that it starts from, or its attributes and descendants.
pub fn stays_within(axis: Axis) -> bool {
    use Axis::{Attribute, Child, Descendant, DescendantOrSelf, SelfAxis};
    matches!(
        axis,
        Attribute | Child | Descendant | DescendantOrSelf | SelfAxis
    )
}

/// Whether every node that passes `narrow` passes `wide`.
pub fn covers(wide: &NodeTest, narrow: &NodeTest) -> bool {
    narrowed(wide, narrow).as_ref() == Some(narrow)
}

/// The test for the nodes that pass both, if any can.
pub fn narrowed(first: &NodeTest, second: &NodeTest) -> Option<NodeTest> {
    fn both<T: Clone + PartialEq>(first: Option<&T>, second: Option<&T>) -> Option<Option<T>> {
        (first.is_none() || second.is_none() || first == second).then(|| first.or(second).cloned())
    }
    Some(NodeTest {
        kind: both(first.kind.as_ref(), second.kind.as_ref())?,
        namespace: both(first.namespace.as_ref(), second.namespace.as_ref())?,
        local: both(first.local.as_ref(), second.local.as_ref())?,
    })
}
