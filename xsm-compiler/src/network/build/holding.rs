//! Says what each register holds, and how that grows.
//!
//! The memory class is worked out here, where the reason for each register is still known, and is
//! attached to the register. Composition then removes the stores that are read as they are written,
//! and `explain` reports the holdings of those that are left. A register is reset with each binding
//! of its scope, so it grows with the input only if one binding can be all of it.

use xsm_runtime::operators::FoldKind;
use xsm_runtime::value::Axis;

use super::Builder;
use crate::core::{Expr, ExprKind, VarId};
use crate::library::Builtin;
use crate::machine::{Capture, Extent, Holding, Steps};
use crate::network::plan::{DOCUMENT, Form, Keep, OperandKind, Route, ScopeId, Stream};
use crate::{MemoryClass, Span};

const WAITING_ADVICE: &str =
    "use things in the order in which the input has them, or give a schema that fixes that order";
const KEPT_ADVICE: &str = "loop over the smallest elements that have all that you need, and use each value once, \
    as in `for $x in PATH return string($x)`";

impl Builder {
    /// An operand, for people.
    pub(super) fn describe(&self, var: VarId) -> String {
        let operand = &self.plan.operands[&var];
        let binding = self.path_of(operand.scope);
        match &operand.kind {
            OperandKind::Captured(Capture::Attribute { local, .. }) => {
                format!("{binding}/@{local}")
            }
            OperandKind::Captured(Capture::Tag { .. }) => format!("the tag of {binding}"),
            OperandKind::Captured(Capture::Passes(test)) => format!("whether {binding} is {test}"),
            OperandKind::Captured(Capture::Place) => format!("the place of {binding}"),
            OperandKind::Captured(_) => format!("the name of {binding}"),
            OperandKind::Arguments => "the arguments of the mode".to_owned(),
            OperandKind::Stream(Stream::Dispatch(route, _), _) => {
                format!("the results for what is below {}", self.path_along(route))
            }
            OperandKind::Position => format!("the position of {binding}"),
            OperandKind::Kept(route, keep) => {
                let path = self.path_along(route);
                match keep {
                    Keep::Count => format!("the count of {path}"),
                    Keep::Exists => format!("whether there is {path}"),
                    Keep::Strings => format!("the text of {path}"),
                    Keep::Length => format!("the length of {path}"),
                    Keep::Search(text) => format!("whether {path} contains {text:?}"),
                    Keep::Nodes(projection)
                        if projection.states.first().is_some_and(|state| state.whole) =>
                    {
                        path
                    }
                    Keep::Nodes(_) => format!("parts of {path}"),
                }
            }
            OperandKind::Nested {
                with_binding: true, ..
            } => format!("parts of {binding}"),
            OperandKind::Nested { .. } => format!("any {binding} that lies within another"),
            OperandKind::Fold(kind, source) => {
                format!("{} {}", fold_name(kind), self.describe(*source))
            }
            OperandKind::Stream(Stream::Copy(route), _) => self.path_along(route),
            OperandKind::Stream(Stream::Text(route), _) => {
                format!("the text of {}", self.path_along(route))
            }
            OperandKind::Stream(Stream::Loop(scope) | Stream::Nest(scope, _), _) => {
                format!("the results for {}", self.path_of(*scope))
            }
            OperandKind::Stream(Stream::Map { source, .. }, _) => self.describe(*source),
        }
    }

    pub(super) fn path_along(&self, route: &Route) -> String {
        if route.steps.is_empty() {
            return self.path_of(route.scope);
        }
        route.steps.iter().fold(
            self.plan.scopes[route.scope.0].path.clone(),
            |path, step| path + &step.to_string(),
        )
    }

    /// What an operand's register holds. A stream `is_prompt` if its reader waits for little else.
    pub(super) fn holding(&self, var: VarId, is_prompt: bool) -> Option<Holding> {
        let operand = &self.plan.operands[&var];
        let (scope, what, span) = (operand.scope, self.describe(var), operand.span);
        let spans_input = self.plan.scopes[scope.0].spans_input;
        let all = self.until_end(scope, Some(var), what.clone(), span);
        let few = |reason| {
            let extent = all.extent.clone().filter(|_| self.limit(var) > Some(1));
            Some(Holding {
                class: MemoryClass::Record,
                reason,
                extent,
                ..all.clone()
            })
        };
        match &operand.kind {
            OperandKind::Captured(_) | OperandKind::Position | OperandKind::Arguments => None,
            OperandKind::Kept(_, Keep::Count | Keep::Exists | Keep::Length | Keep::Search(_)) => {
                None
            }
            OperandKind::Kept(route, Keep::Strings) if route.steps.is_empty() && !spans_input => {
                None
            }
            OperandKind::Fold(kind, _) => {
                let holding = self.fold_holding(kind, all.clone())?;
                if self.is_limited(var) && self.has_small_results(var) {
                    few(what)
                } else {
                    Some(holding)
                }
            }
            OperandKind::Stream(_, form)
                if spans_input
                    && is_prompt
                    && (*form == Form::Items || self.has_small_results(var)) =>
            {
                let holding = few(format!("{what}, until what is needed first has been read"))?;
                Some(Holding {
                    extent: None,
                    ..holding
                })
            }
            OperandKind::Stream(..)
                if spans_input && self.is_limited(var) && self.has_small_results(var) =>
            {
                few(format!("the first of {what}"))
            }
            OperandKind::Stream(..) => Some(all),
            OperandKind::Nested {
                with_binding: false,
                ..
            } => Some(Holding {
                usually: Some("nothing, where none lies within another"),
                advice: "write the steps to those elements in place of `//`, or give a schema",
                ..all
            }),
            _ => Some(Holding {
                advice: KEPT_ADVICE,
                ..all
            }),
        }
    }

    /// What a fold keeps of `all` that it is given.
    pub(super) fn fold_holding(&self, kind: &FoldKind, all: Holding) -> Option<Holding> {
        let class = growth(kind).min(all.class);
        let extent = all
            .extent
            .filter(|_| !matches!(kind, FoldKind::Top(_, Some(1))));
        let usually =
            (*kind == FoldKind::Leaders).then_some("a few, where few have the same value");
        (class != MemoryClass::Constant).then_some(Holding {
            class,
            advice: fold_advice(kind),
            extent,
            usually,
            ..all
        })
    }

    /// Holding all of an operand, or anything of the binding, until the binding ends.
    pub(super) fn until_end(
        &self,
        scope: ScopeId,
        operand: Option<VarId>,
        what: String,
        span: Span,
    ) -> Holding {
        let (class, end) = match self.plan.scopes[scope.0].spans_input {
            true => (MemoryClass::Input, "the input ends".to_owned()),
            false => (
                MemoryClass::Record,
                format!("each {} ends", self.path_of(scope)),
            ),
        };
        let (binding, route) = (
            Route::binding(scope),
            operand.and_then(|var| self.origin_route(var)),
        );
        let extent = Extent {
            scope: self.steps_to(&binding),
            held: self.steps_to(route.unwrap_or(&binding)),
            is_text: operand
                .is_some_and(|var| matches!(self.origin(var), OperandKind::Kept(_, Keep::Strings))),
        };
        Holding {
            class,
            reason: format!("{what}, until {end}"),
            usually: None,
            extent: Some(extent),
            advice: WAITING_ADVICE,
            span,
        }
    }

    fn steps_to(&self, route: &Route) -> Steps {
        let routes = std::iter::successors(Some(route), |it| {
            self.plan.scopes[it.scope.0].route.as_ref()
        });
        let steps = Vec::from_iter(routes)
            .into_iter()
            .rev()
            .flat_map(|it| &it.steps);
        steps
            .filter(|it| !it.selects_documents())
            .map(|it| (it.axis, it.tests.clone()))
            .collect()
    }

    /// What a nest holds of the results that must wait for those of a node around them.
    pub(super) fn waiting_results(&self, var: VarId, scope: ScopeId) -> Holding {
        let what = format!(
            "the results for any {} that lies within another",
            self.path_of(scope)
        );
        let mut holding = self.until_end(scope, None, what, self.plan.operands[&var].span);
        until_decided(&mut holding);
        holding
    }

    /// What a variable holds if it is the state of a loop that looks back or ahead.
    pub(super) fn state_holding(&self, value: &Expr, scope: ScopeId) -> Option<Holding> {
        let ExprKind::Call { function, .. } = value.kind else {
            return None;
        };
        let (most, usually, reason) = match function {
            Builtin::Windows => (MemoryClass::Record, None, "the windows that are open"),
            Builtin::BoundedSlots => (MemoryClass::Record, None, "the result so far of a fold"),
            Builtin::Slots => (
                MemoryClass::Input,
                Some("little, unless that result grows with each item"),
                "the result so far of a fold",
            ),
            Builtin::RunningByKey => (
                MemoryClass::Groups,
                None,
                "an entry for each distinct key of the siblings so far",
            ),
            Builtin::Delay => (
                MemoryClass::Input,
                Some("a few, where such siblings come often"),
                "each node that waits for a later sibling",
            ),
            Builtin::WaitingSiblings => (
                MemoryClass::Input,
                Some("a few, where their parents are small"),
                "each node that may yet be the last in its parent, and the results after it",
            ),
            _ => return None,
        };
        let all = self.until_end(scope, None, String::new(), value.span);
        Some(Holding {
            class: most.min(all.class),
            reason: reason.to_owned(),
            usually,
            advice: match function {
                Builtin::Slots => "fold to one number, or use `for` or `group by`",
                _ => {
                    "select by what comes before a node, as `[1]` and `at $n` do, or use `group by`"
                }
            },
            ..all
        })
    }

    pub(super) fn origin(&self, stream: VarId) -> &OperandKind {
        let first = std::iter::successors(Some(stream), |var| self.source_of(*var)).last();
        &self.plan.operands[&first.unwrap_or(stream)].kind
    }

    /// Whether no single result of a stream can be as large as the input.
    fn has_small_results(&self, stream: VarId) -> bool {
        match self.origin(stream) {
            OperandKind::Stream(Stream::Loop(scope), _) => {
                !self.plan.scopes[scope.0].spans_input || self.is_limited_root(*scope)
            }
            OperandKind::Stream(Stream::Nest(scope, _), _) => {
                !self.plan.scopes[scope.0].spans_input
            }
            OperandKind::Stream(Stream::Copy(route) | Stream::Text(route), _) => {
                !route.can_span_input(true, &self.plan.scopes)
            }
            _ => false,
        }
    }

    /// Whether an operand takes nodes from anywhere in the input, however many there are.
    pub(super) fn is_unbounded_selection(&self, var: VarId) -> bool {
        let operand = &self.plan.operands[&var];
        let selects = matches!(
            operand.kind,
            OperandKind::Kept(_, Keep::Strings | Keep::Nodes(_)) | OperandKind::Stream(..)
        );
        selects && self.plan.scopes[operand.scope.0].spans_input && !self.is_limited(var)
    }

    /// Whether an operand comes from a fixed number of bindings.
    fn is_limited(&self, var: VarId) -> bool {
        matches!(self.origin(var), OperandKind::Stream(Stream::Loop(scope), _)
            if self.plan.scopes[scope.0].limit.is_some() || self.is_limited_root(*scope))
    }

    fn limit(&self, var: VarId) -> Option<i64> {
        match self.origin(var) {
            OperandKind::Stream(Stream::Loop(scope), _) => self.plan.scopes[scope.0].limit,
            _ => None,
        }
    }

    /// Whether a scope binds the root element and takes a fixed number of nodes from it, as `/a/b[1]` does.
    pub(super) fn is_limited_root(&self, scope: ScopeId) -> bool {
        let is_root = self.plan.scopes[scope.0].route.as_ref().is_some_and(|route| {
            route.scope == DOCUMENT && matches!(route.steps.as_slice(), [step] if step.axis == Axis::Child && step.selects_elements())
        });
        is_root
            && self
                .late_operands(scope)
                .into_iter()
                .all(|var| self.is_limited(var))
    }
}

/// Notes that a holding is that of a nest, and so ends when its node is ruled out.
pub fn until_decided(holding: &mut Holding) {
    if holding.class == MemoryClass::Input {
        holding.usually = Some("little, since an element holds nothing up once it is ruled out");
        holding.advice = "name the elements in place of `*`, or test a name or an attribute first";
    }
}

/// What a fold's size grows with, when it reads the whole input.
fn growth(kind: &FoldKind) -> MemoryClass {
    match kind {
        FoldKind::Items
        | FoldKind::Join(_)
        | FoldKind::Sort(_)
        | FoldKind::Index
        | FoldKind::Merge(_)
        | FoldKind::Leaders => MemoryClass::Input,
        FoldKind::Top(..) | FoldKind::Shortlist(..) | FoldKind::Tail(_) => MemoryClass::Record,
        FoldKind::Distinct => MemoryClass::Groups,
        FoldKind::Guarded(kind) => growth(kind),
        FoldKind::Group { members, .. } => members
            .iter()
            .map(growth)
            .fold(MemoryClass::Groups, MemoryClass::max),
        _ => MemoryClass::Constant,
    }
}

fn fold_advice(kind: &FoldKind) -> &'static str {
    match kind {
        FoldKind::Sort(_) => {
            "keep the first few with `[position() <= 10]`, or sort the output afterwards"
        }
        FoldKind::Group { .. } if growth(kind) == MemoryClass::Input => {
            "use a group only in `count`, `sum`, `min`, `max`, `avg` or `[1]`"
        }
        FoldKind::Join(_) => "return the parts, which are then written as they come",
        FoldKind::Items => KEPT_ADVICE,
        _ => "return a row for each record, and combine the rows afterwards",
    }
}

pub fn fold_name(kind: &FoldKind) -> &'static str {
    match kind {
        FoldKind::Items => "all of",
        FoldKind::Count => "the count of",
        FoldKind::Exists => "whether there are",
        FoldKind::First => "the first of",
        FoldKind::Last => "the last of",
        FoldKind::Sum => "the sum of",
        FoldKind::Average => "the average of",
        FoldKind::Min => "the least of",
        FoldKind::Max => "the greatest of",
        FoldKind::Join(_) => "the joined text of",
        FoldKind::Distinct => "the distinct values of",
        FoldKind::Sort(_) => "the sort keys and values of",
        FoldKind::Top(..) | FoldKind::Shortlist(..) => "the first few, in sorted order, of",
        FoldKind::Tail(_) => "the last few of",
        FoldKind::Leaders => "those that lead so far among",
        FoldKind::Merge(_) => "the places and values of",
        FoldKind::Group { .. } if growth(kind) == MemoryClass::Input => {
            "the members of each group of"
        }
        FoldKind::Group { .. } => "an entry for each distinct key of",
        FoldKind::Guarded(kind) => fold_name(kind),
        FoldKind::Index => "the join keys and fields of",
    }
}
