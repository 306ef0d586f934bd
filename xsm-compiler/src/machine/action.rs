//! What a transition does.

use xsm_runtime::ports::Namespaces;

use super::{Capture, ExprId, MachineId, RegisterId, RoutineId, StateId, Token};
use crate::core::{VarId, with_stack};

/// Actions, done in order.
pub type Block = Vec<Action>;

/// One step of a transition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Sets the machine's next state.
    Goto(StateId),
    /// Branches.
    If {
        /// What is tested.
        condition: Condition,
        /// Done when it holds.
        then: Block,
        /// Done when it does not.
        otherwise: Block,
    },
    /// Writes a token to an inbox.
    Send {
        /// Whose inbox.
        to: MachineId,
        /// The token.
        token: Token,
    },
    /// Writes a result. If that fails, a register keeps the error until its value is used.
    Put {
        /// Where it goes.
        to: Target,
        /// The result.
        what: Payload,
    },
    /// Changes a register.
    Update(RegisterId, Change),
    /// Moves the input pointer from an open tag to its close.
    Jump,
    /// Does a shared run of actions, which has no `Goto` or `Jump`.
    Call(RoutineId),
    /// Tells the output that the path of this number selects the element that opens here. A nested
    /// program says so that it is done.
    Report(u32),
    /// Marks the end of one document's result.
    EndResult,
    /// Fails the run, because the input is not as the schema says.
    Refuse(String),
}

/// Where results go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The query's output.
    Output,
    /// A store or a fold.
    Register(RegisterId),
}

/// A result, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Payload {
    /// The items of an expression.
    Value(ExprId),
    /// All that a store holds, which leaves it empty.
    Stored(RegisterId),
    /// The result of `body` for each item of a store, which leaves it empty.
    Each {
        /// The store.
        store: RegisterId,
        /// Bound to each item.
        var: VarId,
        /// Counts the items.
        position: Option<RegisterId>,
        /// Computed for each item.
        body: ExprId,
    },
    /// The start tag of an element constructor, with its direct attributes.
    StartElement(ExprId),
    /// The division between two parts of an element's content.
    Boundary,
    /// The end tag of an element constructor.
    EndElement(ExprId),
    /// The start of an array whose members are written as they are found.
    StartArray,
    /// The end of that array.
    EndArray,
    /// A copy of the input node that is passing.
    Copy(Phase),
    /// The start of a copy of the element that opens here, which can be cut. It goes on as a `Copy` does.
    BeginTags(Namespaces),
    /// That copy, up to this token.
    Cut,
    /// That copy, from the next token on.
    Resume(Namespaces),
    /// A copy of this start tag, which is closed as a constructor is.
    StartTagOf(Namespaces),
    /// The string value of the input node that starts here. It goes on as a `Copy` does.
    StartString,
}

/// How far an input node has passed. What lies between is taken as one span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Its first token.
    Begin,
    /// The end of a window, inside it.
    Pause,
    /// Its last token.
    End,
}

/// A change to one register.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Empties it.
    Reset,
    /// Adds one to a counter.
    Increment,
    /// Remembers the depth of the open tag, to know its close.
    Watch,
    /// Adds the depth of the open tag to a stack.
    Push,
    /// Adds this number to a stack.
    PushNumber(u32),
    /// Removes the top of a stack, or the position among the children of the element that closes.
    Pop,
    /// Reads from the open tag.
    Capture(Capture),
    /// Takes in the input node that is passing.
    Take(Phase),
    /// Turns what it has taken into its value.
    Settle,
    /// Stores the value of an expression, or its error.
    Assign(ExprId),
}

/// A run-time test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// A boolean expression. Its error goes to the target, and it then counts as false.
    Holds(ExprId, Target),
    /// The store is not at its end: the test of the `ae` mode.
    HasStored(RegisterId),
    /// More items cannot change this fold.
    Decided(RegisterId),
    /// This counter, or the top of this stack, has reached the number.
    Reached(RegisterId, i64),
    /// This stack is not empty.
    Inside(RegisterId),
    /// The token is a child of the node on top of this stack.
    ChildOfTop(RegisterId),
    /// The token closes the node on top of this stack.
    ClosesTop(RegisterId),
    /// The token is the first piece of a text node.
    StartsText,
    /// The token is the last piece of a text node.
    EndsText,
    /// The open tag's close is in this window.
    CloseIsNear,
    /// The input is not a fragment, so no element follows the root.
    HasOneRoot,
}

impl Action {
    /// An `If` with nothing to do otherwise.
    pub fn when(condition: Condition, then: Block) -> Self {
        Self::If {
            condition,
            then,
            otherwise: Block::new(),
        }
    }

    /// The register that this action, not counting those within it, may put something in.
    pub fn written(&self) -> Option<RegisterId> {
        match self {
            Self::Put {
                to: Target::Register(register),
                ..
            }
            | Self::If {
                condition: Condition::Holds(_, Target::Register(register)),
                ..
            } => Some(*register),
            Self::Update(_, Change::Reset | Change::Settle) => None,
            Self::Update(register, _) => Some(*register),
            _ => None,
        }
    }

    /// Whether this can change the state or the place in the input.
    pub fn moves(&self) -> bool {
        let mut moves = false;
        visit(std::slice::from_ref(self), &mut |action| {
            moves |= matches!(action, Self::Goto(_) | Self::Jump)
        });
        moves
    }

    /// Whether this empties the store that `previous` puts something in.
    pub fn takes_from(&self, previous: &Self) -> bool {
        matches!((previous, self), (Self::Put { to: Target::Register(store), .. }, Self::Put { what, .. })
            if what.store() == Some(*store))
    }

    /// The expression that this action, not counting those within it, evaluates.
    pub fn expression(&self) -> Option<ExprId> {
        match self {
            Self::Put {
                what: Payload::Value(expr) | Payload::StartElement(expr),
                ..
            }
            | Self::Put {
                what: Payload::Each { body: expr, .. },
                ..
            }
            | Self::If {
                condition: Condition::Holds(expr, _),
                ..
            }
            | Self::Update(_, Change::Assign(expr)) => Some(*expr),
            _ => None,
        }
    }

    /// The blocks directly within this action.
    pub fn branches_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        match self {
            Self::If {
                then, otherwise, ..
            } => Some([then, otherwise]),
            _ => None,
        }
        .into_iter()
        .flatten()
    }
}

impl Condition {
    /// The register that this tests.
    pub fn register(self) -> Option<RegisterId> {
        match self {
            Self::HasStored(register)
            | Self::Decided(register)
            | Self::Reached(register, _)
            | Self::Inside(register)
            | Self::ChildOfTop(register)
            | Self::ClosesTop(register) => Some(register),
            Self::Holds(..)
            | Self::StartsText
            | Self::EndsText
            | Self::CloseIsNear
            | Self::HasOneRoot => None,
        }
    }
}

impl Payload {
    /// The store that this empties.
    pub fn store(self) -> Option<RegisterId> {
        match self {
            Self::Stored(store) | Self::Each { store, .. } => Some(store),
            _ => None,
        }
    }
}

/// Calls `each` on every action of a block, nested ones too.
pub fn visit(block: &[Action], each: &mut (impl FnMut(&Action) + Send)) {
    for action in block {
        each(action);
        if let Action::If {
            then, otherwise, ..
        } = action
        {
            with_stack(|| visit(then, each));
            with_stack(|| visit(otherwise, each));
        }
    }
}

/// Calls `change` on each block within a block, innermost first, and then on that one.
pub fn visit_blocks(block: &mut Block, change: &mut (impl FnMut(&mut Block) + Send)) {
    for branch in block.iter_mut().flat_map(Action::branches_mut) {
        with_stack(|| visit_blocks(branch, change));
    }
    change(block);
}

/// Changes the state that each `Goto` of a block names.
pub fn renumber(block: &mut Block, number: &(dyn Fn(StateId) -> StateId + Sync)) {
    visit_blocks(block, &mut |block| {
        for action in block {
            if let Action::Goto(next) = action {
                *next = number(*next);
            }
        }
    });
}
