//! Traversals of the core language that every pass shares.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Element, ElementName, Expr, ExprKind, Query, SubexprId, VarId, with_stack};
use crate::library::Builtin;

/// Lists children, by shared or by mutable reference.
macro_rules! children {
    ($kind:expr, $iter:ident $(, $mutable:tt)?) => {
        match $kind {
            ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Global(_) => Vec::new(),
            ExprKind::Sequence(parts)
            | ExprKind::Tuple(parts)
            | ExprKind::Call { arguments: parts, .. }
            | ExprKind::Apply { arguments: parts, .. } => parts.$iter().collect(),
            ExprKind::Let { value: first, body: second, .. }
            | ExprKind::For { source: first, body: second, .. }
            | ExprKind::Try { body: first, handler: second, .. } => vec![first, second],
            ExprKind::If { condition, then, otherwise } => vec![condition, then, otherwise],
            ExprKind::Step { input, .. }
            | ExprKind::Fold { input, .. }
            | ExprKind::Check { input, .. }
            | ExprKind::Serialized { input, .. }
            | ExprKind::Field { tuple: input, .. } => vec![input],
            ExprKind::Element(element) => {
                let Element { name, attributes, content, .. } = &$($mutable)? **element;
                let name = match name {
                    ElementName::Fixed(_) => None,
                    ElementName::Computed(name) => Some(name),
                };
                let values = attributes.$iter().map(|(_, value)| value);
                name.into_iter().chain(values).chain(content).collect()
            }
        }
    };
}

impl Expr {
    /// The operands, in the order written.
    pub fn children(&self) -> Vec<&Self> {
        children!(&self.kind, iter)
    }

    /// The operands, in the order written.
    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        children!(&mut self.kind, iter_mut, mut)
    }

    /// The same node with other operands, given in the order of [`Self::children`].
    #[must_use]
    pub fn with_children(&self, children: Vec<Self>) -> Self {
        let hole = || Self::empty(self.span);
        let boxed = || Box::new(hole());
        let holes = |parts: &[Self]| parts.iter().map(|_| hole()).collect();
        let kind = match &self.kind {
            ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Global(_) => self.kind.clone(),
            ExprKind::Sequence(parts) => ExprKind::Sequence(holes(parts)),
            ExprKind::Tuple(parts) => ExprKind::Tuple(holes(parts)),
            &ExprKind::Let { var, .. } => ExprKind::Let {
                var,
                value: boxed(),
                body: boxed(),
            },
            &ExprKind::For { var, position, .. } => ExprKind::For {
                var,
                position,
                source: boxed(),
                body: boxed(),
            },
            ExprKind::If { .. } => ExprKind::If {
                condition: boxed(),
                then: boxed(),
                otherwise: boxed(),
            },
            ExprKind::Step { axis, test, .. } => ExprKind::Step {
                input: boxed(),
                axis: *axis,
                test: test.clone(),
            },
            ExprKind::Fold { kind, .. } => ExprKind::Fold {
                kind: kind.clone(),
                input: boxed(),
            },
            &ExprKind::Field { index, .. } => ExprKind::Field {
                tuple: boxed(),
                index,
            },
            ExprKind::Call {
                function,
                arguments,
            } => ExprKind::Call {
                function: *function,
                arguments: holes(arguments),
            },
            ExprKind::Apply {
                function,
                arguments,
            } => ExprKind::Apply {
                function: *function,
                arguments: holes(arguments),
            },
            ExprKind::Check {
                check, expected, ..
            } => ExprKind::Check {
                check: *check,
                expected: expected.clone(),
                input: boxed(),
            },
            ExprKind::Element(element) => ExprKind::Element(Box::new(Element {
                name: match &element.name {
                    ElementName::Fixed(name) => ElementName::Fixed(name.clone()),
                    ElementName::Computed(_) => ElementName::Computed(hole()),
                },
                namespaces: element.namespaces.clone(),
                attributes: element
                    .attributes
                    .iter()
                    .map(|(name, _)| (name.clone(), hole()))
                    .collect(),
                content: holes(&element.content),
            })),
            &ExprKind::Serialized { placement, .. } => ExprKind::Serialized {
                placement,
                input: boxed(),
            },
            &ExprKind::Try { error, .. } => ExprKind::Try {
                body: boxed(),
                error,
                handler: boxed(),
            },
        };
        let mut copy = Self::new(kind, self.span);
        for (slot, child) in copy.children_mut().into_iter().zip(children) {
            *slot = child;
        }
        copy
    }

    /// This expression and all within it, each before its operands.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// Calls `change` on this expression, then on the operands of what it has become.
    pub fn visit_mut(&mut self, mut change: impl FnMut(&mut Self)) {
        let mut pending = vec![self];
        while let Some(next) = pending.pop() {
            change(next);
            pending.extend(next.children_mut().into_iter().rev());
        }
    }

    /// The variables that this expression itself binds, for its last operand.
    pub fn binds(&self) -> impl Iterator<Item = VarId> + use<> {
        match self.kind {
            ExprKind::Let { var, .. } | ExprKind::Try { error: var, .. } => [Some(var), None],
            ExprKind::For { var, position, .. } => [Some(var), position],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    /// The variables that are used here and bound outside.
    pub fn free_variables(&self) -> BTreeSet<VarId> {
        let mut bound = HashSet::new();
        let mut free = BTreeSet::new();
        for expr in self.descendants() {
            bound.extend(expr.binds());
            if let ExprKind::Var(var) = expr.kind
                && !bound.contains(&var)
            {
                free.insert(var);
            }
        }
        free
    }

    /// Whether `var` occurs here.
    pub fn uses(&self, var: VarId) -> bool {
        self.descendants().any(|expr| expr.is_var(var))
    }

    /// Whether this is just `$var`.
    pub fn is_var(&self, var: VarId) -> bool {
        matches!(self.kind, ExprKind::Var(used) if used == var)
    }

    /// Whether this is just `()`.
    pub fn is_empty(&self) -> bool {
        matches!(&self.kind, ExprKind::Sequence(parts) if parts.is_empty())
    }

    /// Whether this only names a value, so that it may be repeated freely.
    pub fn is_trivial(&self) -> bool {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Global(_) => true,
            ExprKind::Field { tuple, .. } => tuple.is_trivial(),
            _ => self.is_empty(),
        }
    }

    /// Whether this names a value that is already there. A global may yet fail when first read.
    pub fn is_computed(&self) -> bool {
        self.is_trivial() && !matches!(self.kind, ExprKind::Global(_))
    }

    /// The same text for expressions that differ only in the variables they bind.
    pub fn fingerprint(&self) -> String {
        let bound = self.descendants().flat_map(Self::binds);
        let mut renamed = self.clone();
        renamed.rename(&bound.zip((0..u32::MAX).rev().map(VarId)).collect());
        renamed.to_string()
    }

    /// The arguments, if this calls that built-in.
    pub fn arguments_of(&self, wanted: Builtin) -> Option<&[Self]> {
        match &self.kind {
            ExprKind::Call {
                function,
                arguments,
            } if *function == wanted => Some(arguments),
            _ => None,
        }
    }

    /// Whether no impure built-in is called here.
    ///
    /// A declared function counts as pure: the state that it changes is its own.
    pub fn is_pure(&self) -> bool {
        self.descendants().all(
            |expr| !matches!(expr.kind, ExprKind::Call { function, .. } if function.facts.impure),
        )
    }

    /// Whether each impure call here works on a state that is made here, so that nothing outside can tell.
    pub fn keeps_to_itself(&self) -> bool {
        let mut own = BTreeSet::new();
        self.descendants().all(|expr| match &expr.kind {
            ExprKind::Let { var, value, .. } => {
                own.extend(matches!(value.kind, ExprKind::Call { function, .. } if function.facts.makes_state).then_some(*var));
                true
            }
            ExprKind::Call { function, arguments } if function.facts.impure && !function.facts.makes_state => {
                arguments.first().and_then(Self::as_variable).is_some_and(|state| own.contains(&state))
            }
            _ => true,
        })
    }

    /// Whether a built-in is called here that keeps something with a tree. Inlined, each might get its own.
    pub fn remembers(&self) -> bool {
        (self.descendants()).any(
            |it| matches!(it.kind, ExprKind::Call { function, .. } if function.facts.remembers),
        )
    }

    /// Whether this has at most `limit` nodes. Takes no longer than that many would.
    pub fn is_within_size(&self, limit: usize) -> bool {
        self.descendants().nth(limit).is_none()
    }

    /// Moves the expression out, leaving `()`.
    #[must_use]
    pub fn take(&mut self) -> Self {
        let empty = Self::empty(self.span);
        std::mem::replace(self, empty)
    }

    /// Replaces each use of a variable in `names` by its new name.
    pub fn rename(&mut self, names: &HashMap<VarId, VarId>) {
        let rename = |var: &mut VarId| *var = names.get(var).copied().unwrap_or(*var);
        self.visit_mut(|expr| match &mut expr.kind {
            ExprKind::Var(var) | ExprKind::Let { var, .. } | ExprKind::Try { error: var, .. } => {
                rename(var);
            }
            ExprKind::For { var, position, .. } => {
                rename(var);
                position.iter_mut().for_each(rename);
            }
            _ => {}
        });
    }
}

impl Query {
    /// A variable that nothing binds yet.
    pub fn fresh_variable(&mut self, name: &str) -> VarId {
        let var = VarId(self.variables.len() as u32);
        self.variables.push(name.to_owned());
        var
    }

    /// The name of a variable, without its `$`.
    pub fn name_of(&self, var: VarId) -> &str {
        &self.variables[var.0 as usize]
    }

    /// A copy of `expr` that binds fresh variables.
    pub fn copy(&mut self, expr: &Expr) -> Expr {
        let names = expr
            .descendants()
            .flat_map(Expr::binds)
            .map(|var| {
                let name = self.name_of(var).to_owned();
                (var, self.fresh_variable(&name))
            })
            .collect();
        let mut copy = expr.clone();
        copy.rename(&names);
        copy
    }

    /// Gives each expression a new id, and says how many there are.
    pub fn number_expressions(&mut self) -> usize {
        let mut count = 0;
        for root in self.roots_mut() {
            root.visit_mut(|expr| {
                expr.id = Some(SubexprId(count));
                count += 1;
            });
        }
        count as usize
    }

    /// The body, the values of the globals and the bodies of the functions.
    pub fn roots(&self) -> impl Iterator<Item = &Expr> {
        let globals = self.globals.iter().map(|global| &global.value);
        let functions = self.functions.iter().map(|function| &function.body);
        globals.chain(functions).chain([&self.body])
    }

    /// The body, the values of the globals and the bodies of the functions.
    pub fn roots_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let globals = self.globals.iter_mut().map(|global| &mut global.value);
        let functions = self.functions.iter_mut().map(|function| &mut function.body);
        globals.chain(functions).chain([&mut self.body])
    }
}

impl Clone for Expr {
    fn clone(&self) -> Self {
        with_stack(|| Self {
            kind: self.kind.clone(),
            span: self.span,
            id: self.id,
        })
    }
}
