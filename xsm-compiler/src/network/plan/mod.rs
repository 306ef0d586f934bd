//! Divides a query into scopes, their operands and their bodies.
//!
//! A scope is a loop over nodes of the input as they pass. Every expression that reads from the
//! scope's binding is replaced by a variable that stands for an operand, wherever in the query it
//! is written. So what an inner loop uses from outside is computed once, by the scope it belongs to.

mod dispatch;
mod growing;
mod loops;
mod nest;
mod rewrite;
mod route;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;

use xsm_runtime::drive::Placing;
use xsm_runtime::operators::FoldKind;
use xsm_runtime::ports::Placement;
use xsm_runtime::value::Projection;

pub use dispatch::{Descent, Dispatch, Part, Rule};
pub use loops::positions;
pub use route::{Route, RouteStep};

use crate::Span;
use crate::core::demand::Demands;
use crate::core::{Expr, ExprKind, Function, Query, SubexprId, VarId};
use crate::library::Builtin;
use crate::machine::Capture;
use crate::schema::{Schema, Selection};

/// An index into [`Plan::scopes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub usize);

/// The scope whose binding is the document.
pub const DOCUMENT: ScopeId = ScopeId(0);

/// A query as loops over the input.
#[derive(Clone)]
pub struct Plan {
    /// The query, less its body.
    pub query: Query,
    /// What the input is said to look like.
    pub schema: Option<Arc<Schema>>,
    /// Some may be left that nothing uses.
    pub scopes: Vec<Scope>,
    /// By the variable that stands for each.
    pub operands: HashMap<VarId, Operand>,
}

/// One loop over the input.
#[derive(Clone)]
pub struct Scope {
    /// Where its bindings are, from those of its parent. `None` for the document.
    pub route: Option<Route>,
    /// Which of the nodes on the route it binds.
    pub bindings: Bindings,
    /// What the schema knows of them.
    pub selection: Selection,
    /// The operand that counts its bindings.
    pub position: Option<VarId>,
    /// Later bindings give nothing.
    pub limit: Option<i64>,
    /// The path of its bindings, for people.
    pub path: String,
    /// Whether one binding can be the whole input.
    pub spans_input: bool,
    /// Its result for one binding. It reads the scope's operands, and the tags of outer bindings.
    pub body: Expr,
}

/// Which nodes of a route a scope binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bindings {
    /// All, and none contains another.
    Disjoint,
    /// All, though they may nest: only the open tag is read.
    Tags,
    /// Those that no other contains.
    Outermost,
}

/// Something that a scope takes from each binding.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Whose it is.
    pub scope: ScopeId,
    /// What it is.
    pub kind: OperandKind,
    /// The expression that it stands for.
    pub span: Span,
}

/// What an operand is.
#[derive(Clone, Debug)]
pub enum OperandKind {
    /// Known from the binding's first token.
    Captured(Capture),
    /// The binding's position.
    Position,
    /// The tuple of arguments that the current mode of a dispatch has.
    Arguments,
    /// Something kept from the nodes on a route.
    Kept(Route, Keep),
    /// The nodes on the scope's own route that lie within an outermost binding.
    Nested {
        /// Whether the binding itself comes first.
        with_binding: bool,
        /// What to hold of each.
        projection: Projection,
    },
    /// A fold over a stream.
    Fold(FoldKind, VarId),
    /// Results that come one after another, and can be passed on as they do.
    Stream(Stream, Form),
}

/// What is kept from nodes.
#[derive(Clone, Debug, PartialEq)]
pub enum Keep {
    /// How many there are.
    Count,
    /// Whether there is one.
    Exists,
    /// Their string values.
    Strings,
    /// The length of the one node's string value.
    Length,
    /// Whether the one node's string value contains this.
    Search(String),
    /// The nodes, projected.
    Nodes(Projection),
}

/// What makes a stream.
#[derive(Clone, Debug)]
pub enum Stream {
    /// Copies of the nodes on a route.
    Copy(Route),
    /// The string value of the one node on a route, or nothing if there is none.
    Text(Route),
    /// The results of an inner scope.
    Loop(ScopeId),
    /// The same for one whose bindings each have a machine of their own.
    Nest(ScopeId, Placing),
    /// The results of some rules for the children of the nodes on a route.
    Dispatch(Route, Arc<Dispatch>),
    /// The result of `body` for each item of another stream.
    Map {
        /// The other stream.
        source: VarId,
        /// Bound to each item.
        var: VarId,
        /// Bound to its position.
        position: Option<VarId>,
        /// Reads only those two, and the tags of bindings.
        body: Expr,
    },
}

/// What a stream is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// Items.
    Items,
    /// Serialized output, which goes to this place.
    Markup(Placement),
}

impl Operand {
    /// Whether it is known as soon as its binding starts.
    pub fn is_early(&self) -> bool {
        matches!(
            self.kind,
            OperandKind::Captured(_) | OperandKind::Position | OperandKind::Arguments
        )
    }

    /// Whether it can be passed on before it is complete.
    pub fn is_stream(&self) -> bool {
        matches!(self.kind, OperandKind::Stream(..))
    }
}

/// Plans a normalized query.
pub fn plan(mut query: Query, schema: Option<Arc<Schema>>, most_open_dispatches: usize) -> Plan {
    let (demands, span) = (Demands::infer(&mut query), query.body.span);
    let document = Scope {
        route: None,
        bindings: Bindings::Disjoint,
        selection: schema
            .as_deref()
            .map_or_else(Selection::unknown, Schema::document),
        position: None,
        limit: None,
        path: String::new(),
        spans_input: true,
        body: Expr::empty(span),
    };
    let mut planner = Planner {
        demands,
        schema: schema.clone(),
        variables: query.variables.clone(),
        scopes: vec![document],
        operands: HashMap::new(),
        shared: vec![Vec::new()],
        streamed: HashMap::from([(query.document, DOCUMENT)]),
        positions: HashMap::new(),
        replaced: HashMap::new(),
        parameters: HashMap::new(),
        functions: query.functions.clone().into(),
        nests_left: if query.may_run_out_of_turn() {
            nest::MOST_NESTS
        } else {
            0
        },
        open_dispatches: 0,
        most_open_dispatches,
        inner_dispatches: 0,
        reports_progress: query.reports_progress,
        is_stylesheet: query.stylesheet.is_some(),
        writers: turns::Callers::of(&query, |it| it.facts.writes),
        stoppers: turns::Callers::of(&query, |it| it == Builtin::Terminate),
        is_in_doubt: false,
    };
    let flow = if query.row_fields.is_some() {
        rewrite::Flow::Items
    } else {
        rewrite::Flow::Content(Placement::PlainTopLevel)
    };
    let body = planner.rewrite(&query.body, &flow);
    let Planner {
        demands,
        variables,
        mut scopes,
        operands,
        ..
    } = planner;
    scopes[DOCUMENT.0].body = body;
    Plan {
        query: Query {
            body: Expr::empty(span),
            variables,
            documents: demands.of_documents(),
            ..query
        },
        schema,
        scopes,
        operands,
    }
}

struct Planner {
    demands: Demands,
    schema: Option<Arc<Schema>>,
    variables: Vec<String>,
    scopes: Vec<Scope>,
    operands: HashMap<VarId, Operand>,
    /// The operands of each scope, in the order that the query asks for them.
    shared: Vec<Vec<VarId>>,
    /// The variables whose nodes are passing.
    streamed: HashMap<VarId, ScopeId>,
    /// The operand for the position of each of those.
    positions: HashMap<VarId, VarId>,
    /// Expressions of the query that an operand stands for as a whole.
    replaced: HashMap<SubexprId, VarId>,
    /// What stands for each parameter of the modes that are being planned.
    parameters: HashMap<VarId, Expr>,
    functions: Arc<[Function]>,
    nests_left: usize,
    open_dispatches: usize,
    most_open_dispatches: usize,
    /// How many dispatches there are within the outermost open one.
    inner_dispatches: usize,
    reports_progress: bool,
    is_stylesheet: bool,
    writers: turns::Callers,
    stoppers: turns::Callers,
    /// Whether the current expression may turn out not to be evaluated.
    is_in_doubt: bool,
}

impl Planner {
    fn fresh_variable(&mut self, name: impl Into<String>) -> VarId {
        self.variables.push(name.into());
        VarId(self.variables.len() as u32 - 1)
    }

    /// A reference to an operand. A value that the scope already keeps is not kept twice.
    fn operand(&mut self, scope: ScopeId, kind: OperandKind, span: Span) -> Expr {
        let is_same = |var: &&VarId| match (&self.operands[*var].kind, &kind) {
            (OperandKind::Captured(kept), OperandKind::Captured(wanted)) => kept == wanted,
            (OperandKind::Kept(route, kept), OperandKind::Kept(other, wanted)) => {
                route == other && kept == wanted
            }
            _ => false,
        };
        let kept = self.shared[scope.0].iter().find(is_same).copied();
        Expr::var(
            kept.unwrap_or_else(|| self.new_operand(scope, kind, span)),
            span,
        )
    }

    fn new_operand(&mut self, scope: ScopeId, kind: OperandKind, span: Span) -> VarId {
        let var = self.fresh_variable("in");
        self.shared[scope.0].push(var);
        self.operands.insert(var, Operand { scope, kind, span });
        var
    }

    /// The operand that stands for the whole of `expr`, if one does.
    fn replacement(&self, expr: &Expr) -> Option<VarId> {
        self.replaced.get(&expr.id?).copied()
    }

    /// Whether `expr` reads from a binding that can be the whole input.
    fn reads_whole_input(&self, expr: &Expr) -> bool {
        let scopes = expr
            .free_variables()
            .into_iter()
            .filter_map(|var| self.streamed.get(&var));
        scopes
            .into_iter()
            .any(|scope| self.scopes[scope.0].spans_input)
    }

    /// The stream operand that `expr` is.
    fn as_stream(&self, expr: &Expr) -> Option<(VarId, ScopeId)> {
        let ExprKind::Var(var) = expr.kind else {
            return None;
        };
        let operand = self
            .operands
            .get(&var)
            .filter(|operand| operand.is_stream())?;
        Some((var, operand.scope))
    }
}
