//! How often a variable is read, which decides whether its value may stay packed.

use std::collections::{BTreeMap, HashMap};

use crate::core::{Expr, ExprKind, VarId};

/// Each read of a packed value may box it, so one that is read more often is boxed once.
const FEW_READS: usize = 3;

/// The reads of each variable in one expression: of a field of it, or as `None` of all of it.
#[derive(Default)]
pub struct Usage(HashMap<VarId, BTreeMap<Option<usize>, usize>>);

impl Usage {
    pub fn of(root: &Expr) -> Self {
        let (mut usage, mut bound_at) = (Self::default(), HashMap::new());
        // With the number of loops around each.
        let mut pending = vec![(root, 0)];
        while let Some((expr, loops)) = pending.pop() {
            let (var, field) = match &expr.kind {
                ExprKind::Var(var) => (var, None),
                ExprKind::Field { tuple, index } if let ExprKind::Var(var) = &tuple.kind => {
                    (var, Some(*index))
                }
                kind => {
                    let inner = loops + usize::from(matches!(kind, ExprKind::For { .. }));
                    bound_at.extend(expr.binds().map(|var| (var, inner)));
                    let depths = std::iter::once(loops).chain(std::iter::repeat(inner));
                    pending.extend(expr.children().into_iter().zip(depths));
                    continue;
                }
            };
            let is_repeated = loops > bound_at.get(var).copied().unwrap_or(0);
            let reads = usage.0.entry(*var).or_default().entry(field).or_default();
            *reads += if is_repeated { FEW_READS + 1 } else { 1 };
        }
        usage
    }

    /// The fields that are read, in order, if nothing else of the variable is.
    pub fn fields(&self, var: VarId) -> Option<Vec<usize>> {
        self.0.get(&var)?.keys().copied().collect()
    }

    /// Whether a field of the variable, or else all of it, is read seldom and only as a whole.
    pub fn may_stay_packed(&self, var: VarId, field: Option<usize>) -> bool {
        self.0.get(&var).is_none_or(|reads| {
            let is_whole = field.is_some() || reads.len() == 1;
            is_whole && reads.get(&field).is_some_and(|&count| count <= FEW_READS)
        })
    }
}
