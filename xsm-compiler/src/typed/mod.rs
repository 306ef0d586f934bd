//! Chooses how each value is represented, and which instruction computes it.
//!
//! The machine's expressions are still core, where every value is a sequence. This stage turns each
//! into a [`Value`] with a [`Repr`], or a [`Statement`] that gives its results straight to a
//! [`Destination`]. Representations flow upward from registers, literals and the signatures of
//! built-ins, and [`Repr::Dynamic`] is there for whatever has no better one. Both back ends read the
//! result and only spell it, so a choice is made once, and is tested in both.

mod ir;
mod picked;
mod print;
mod statements;
mod tail_calls;
mod usage;
mod values;

use std::collections::{BTreeSet, HashMap};

use xsm_runtime::operators::FoldKind;

pub use ir::*;
pub use print::listing;

use crate::MemoryClass;
use crate::core::{Expr, ExprKind, FunctionId, VarId};
use crate::machine::{Action, ExprId, Payload, Program, RegisterId, RegisterKind, Target};
use tail_calls::Loops;
use usage::Usage;

/// The computations of a program.
pub struct Typed {
    /// What is tested or assigned.
    pub values: HashMap<ExprId, Value>,
    /// What is written. For [`Payload::Each`] it is the body.
    pub statements: HashMap<(Target, Payload), Statement>,
    pub globals: Vec<Value>,
    pub functions: Vec<Function>,
    /// The stores that keep their items packed.
    pub queues: BTreeSet<RegisterId>,
    /// The targets in which an error takes the place of one row, and does not end the rest.
    pub row_targets: Vec<Target>,
    /// How many variables there are, with those that this stage has added.
    pub variables: usize,
    /// Those of the nested programs.
    pub nested: Vec<Self>,
}

/// Its parameters are [`Repr::Dynamic`].
pub struct Function {
    pub parameters: Vec<VarId>,
    /// The other variables that it binds.
    pub locals: Vec<VarId>,
    /// A spare variable, which the forms of one declared function share as they do the others.
    pub in_use: VarId,
    pub body: Body,
}

/// A function has a form for its value, and one for each destination that it is called to write to.
pub enum Body {
    Value(Value),
    Writes(Destination, Statement),
}

struct Lowering<'a> {
    program: &'a Program,
    loops: &'a Loops,
    reprs: HashMap<VarId, Repr>,
    /// The variable for each field of a tuple that has been unpacked.
    fields: HashMap<(VarId, usize), VarId>,
    /// Of the expression that is being lowered.
    usage: Usage,
    /// Those that it has bound.
    bound: Vec<VarId>,
    variables: u32,
    /// The forms of functions that are called, each with whether it writes to a writer or a tree.
    called: Vec<(FunctionId, Option<Destination>)>,
    /// For each declared function, the numbers of its forms among those.
    forms: Vec<Vec<FunctionId>>,
}

impl Typed {
    pub fn of(program: &Program) -> Self {
        let query = &program.data.query;
        let mut variables = query.variables.len() as u32;
        let loops = Loops::of(query, &mut variables);
        let first_in_use = variables;
        variables += query.functions.len() as u32;
        let mut lowering = Lowering {
            program,
            loops: &loops,
            reprs: HashMap::new(),
            fields: HashMap::new(),
            usage: Usage::default(),
            bound: Vec::new(),
            variables,
            called: Vec::new(),
            forms: vec![Vec::new(); query.functions.len()],
        };
        let mut typed = Self {
            values: HashMap::new(),
            statements: HashMap::new(),
            globals: Vec::from_iter(
                query
                    .globals
                    .iter()
                    .map(|it| lowering.whole_value(&it.value)),
            ),
            functions: Vec::new(),
            queues: queues(program),
            row_targets: row_targets(program),
            variables: 0,
            nested: program.nested.iter().map(Self::of).collect(),
        };
        program.for_each_action(|action| typed.add(&mut lowering, action));
        while let Some((id, into)) = lowering.called.get(typed.functions.len()).cloned() {
            let function = loops
                .functions
                .get(&id)
                .unwrap_or(&query.functions[id.0 as usize]);
            lowering.start(&function.body);
            let body = match into {
                None => Body::Value(lowering.value(&function.body)),
                Some(into) => {
                    let body = lowering.statement(&function.body, &into);
                    Body::Writes(into, body)
                }
            };
            typed.functions.push(Function {
                parameters: function.parameters.clone(),
                locals: std::mem::take(&mut lowering.bound),
                in_use: VarId(first_in_use + id.0),
                body,
            });
        }
        typed.variables = lowering.variables as usize;
        typed
    }

    fn add(&mut self, lowering: &mut Lowering<'_>, action: &Action) {
        let program = lowering.program;
        let Action::Put { to, what } = *action else {
            if let Some(expr) = action.expression() {
                let lower = || lowering.whole_value(program.expression(expr));
                self.values.entry(expr).or_insert_with(lower);
            }
            return;
        };
        let expr = match what {
            _ if self.statements.contains_key(&(to, what)) => return,
            Payload::Value(expr)
            | Payload::StartElement(expr)
            | Payload::EndElement(expr)
            | Payload::Each { body: expr, .. } => program.expression(expr),
            _ => return,
        };
        let into = self.destination(program, to);
        lowering.start(expr);
        let statement = match (what, &expr.kind) {
            (Payload::StartElement(_), ExprKind::Element(element)) => {
                Effect::Start(lowering.start_tag(element, &into).into()).at(expr.span)
            }
            (Payload::EndElement(_), ExprKind::Element(element)) => {
                Effect::End(statements::end_tag(element, &into)).at(expr.span)
            }
            (Payload::Each { store, var, .. }, _) => {
                lowering.with_item(var, self.item_of(store), expr, &into)
            }
            _ => lowering.statement(expr, &into),
        };
        self.statements.insert((to, what), statement);
    }

    /// What takes the results for a target.
    pub fn destination(&self, program: &Program, to: Target) -> Destination {
        match to {
            Target::Output if program.data.query.row_fields.is_some() => Destination::Rows,
            Target::Output => Destination::Writer,
            Target::Register(register) if self.queues.contains(&register) => Destination::Queue,
            Target::Register(register) => match &program.register(register).kind {
                RegisterKind::Markup(_) => Destination::Writer,
                RegisterKind::Fold(kind) => Destination::Fold(kind.clone()),
                _ => Destination::ITEMS,
            },
        }
    }

    /// How a store gives each of its items.
    pub fn item_of(&self, store: RegisterId) -> Repr {
        if self.queues.contains(&store) {
            Repr::Packed
        } else {
            Repr::Item
        }
    }
}

/// The stores whose items are each read once, and are tuples or may be many.
fn queues(program: &Program) -> BTreeSet<RegisterId> {
    let (mut queues, mut expressions) = (BTreeSet::new(), BTreeSet::new());
    program.for_each_action(|action| {
        expressions.extend(action.expression());
        if let (Action::Put { .. }, Some(store)) = (action, action.written())
            && let register = program.register(store)
            && register.kind == RegisterKind::Items
            && (register
                .holds
                .as_ref()
                .is_some_and(|it| it.class == MemoryClass::Input)
                || action
                    .expression()
                    .is_some_and(|it| gives_tuples(program.expression(it))))
        {
            queues.insert(store);
        }
    });
    for register in expressions
        .into_iter()
        .flat_map(|it| program.registers_of(it))
    {
        queues.remove(&register);
    }
    queues
}

/// The output, if it takes failed rows, and the stores in which rows wait for it.
fn row_targets(program: &Program) -> Vec<Target> {
    let mut targets = Vec::from_iter(
        program
            .data
            .query
            .gives_failed_rows
            .then_some(Target::Output),
    );
    let mut next = 0;
    while let Some(&target) = targets.get(next) {
        program.for_each_action(|action| {
            if let Action::Put {
                to,
                what: Payload::Stored(store),
            } = *action
                && to == target
                && !targets.contains(&Target::Register(store))
            {
                targets.push(Target::Register(store));
            }
        });
        next += 1;
    }
    targets
}

fn gives_tuples(mut expr: &Expr) -> bool {
    loop {
        expr = match &expr.kind {
            ExprKind::Let { body, .. } | ExprKind::For { body, .. } => body,
            ExprKind::If {
                then, otherwise, ..
            } if then.is_empty() => otherwise,
            ExprKind::If { then, .. } => then,
            kind => return matches!(kind, ExprKind::Tuple(_)),
        };
    }
}

impl Repr {
    /// What reading a register gives.
    pub fn of_register(kind: &RegisterKind) -> Self {
        match kind {
            RegisterKind::Counter | RegisterKind::Length => Self::INT,
            RegisterKind::Search(_) => Self::Bool,
            RegisterKind::Strings { are_untyped: true } => Self::Texts,
            RegisterKind::Fold(kind) => Self::of_fold(kind),
            _ => Self::Dynamic,
        }
    }

    fn of_fold(kind: &FoldKind) -> Self {
        match kind {
            FoldKind::Count => Self::INT,
            FoldKind::Exists => Self::Bool,
            FoldKind::Join(_) => Self::Str,
            _ if kind.has_rows() => Self::Rows,
            _ => Self::Dynamic,
        }
    }
}

impl Lowering<'_> {
    fn start(&mut self, expr: &Expr) {
        self.usage = Usage::of(expr);
        self.bound.clear();
        self.fields.clear();
    }

    /// The number of a function's form that writes `into` something, or gives a value.
    fn form(&mut self, function: FunctionId, into: Option<Destination>) -> FunctionId {
        let forms = &mut self.forms[function.0 as usize];
        let known = forms.iter().find(|it| self.called[it.0 as usize].1 == into);
        known.copied().unwrap_or_else(|| {
            self.called.push((function, into));
            forms.push(FunctionId(self.called.len() as u32 - 1));
            forms[forms.len() - 1]
        })
    }

    fn whole_value(&mut self, expr: &Expr) -> Value {
        self.start(expr);
        self.value(expr)
    }

    fn bind(&mut self, var: VarId, repr: Repr) -> VarId {
        self.reprs.insert(var, repr);
        self.bound.push(var);
        var
    }

    fn fresh(&mut self, repr: Repr) -> VarId {
        self.variables += 1;
        self.bind(VarId(self.variables - 1), repr)
    }
}
