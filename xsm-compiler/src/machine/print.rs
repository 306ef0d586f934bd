//! Prints a program as a table of `condition | action`.

use std::fmt::{self, Display, Formatter, Write};

use super::{
    Action, Capture, Change, Class, Condition, ExprId, Payload, Phase, Program, Source, Target,
    Token, Transition,
};
use crate::core::{ElementName, ExprKind, with_stack};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for register in self.used_registers() {
            let described = self.register(register);
            let mark = if described.holds.is_some() {
                " (a buffer)"
            } else {
                ""
            };
            writeln!(f, "r{}: {}{mark}", register.0, described.label)?;
        }
        for (number, machine) in self.machines.iter().enumerate() {
            writeln!(f, "\nmachine {number}: {}", machine.label)?;
            for (number, state) in machine.states.iter().enumerate() {
                let skip = state
                    .skips_to
                    .map(|watch| format!(", skipping to the close of r{}", watch.0));
                writeln!(f, "  state {number}{}", skip.unwrap_or_default())?;
                for transition in &state.transitions {
                    writeln!(f, "    {} |", Trigger(transition))?;
                    f.write_str(&self.block(&transition.actions, 3)?)?;
                }
            }
        }
        for (number, routine) in self.routines.iter().enumerate() {
            writeln!(f, "\nroutine {number}")?;
            f.write_str(&self.block(routine, 1)?)?;
        }
        for (number, nested) in self.nested.iter().enumerate() {
            write!(f, "\nnested program {number}\n\n{nested}")?;
        }
        Ok(())
    }
}

impl Program {
    fn block(&self, block: &[Action], depth: usize) -> Result<String, fmt::Error> {
        let mut text = String::new();
        self.print_block(&mut text, block, depth).map(|()| text)
    }

    fn print_block(&self, f: &mut String, block: &[Action], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth.min(40));
        for action in block {
            writeln!(f, "{indent}{}", self.action(action))?;
            if let Action::If {
                then, otherwise, ..
            } = action
            {
                with_stack(|| self.print_block(f, then, depth + 1))?;
                if !otherwise.is_empty() {
                    writeln!(f, "{indent}else")?;
                    with_stack(|| self.print_block(f, otherwise, depth + 1))?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn action(&self, action: &Action) -> String {
        match action {
            Action::Goto(state) => format!("go to {}", state.0),
            Action::If { condition, .. } => format!("if {}", self.condition(*condition)),
            Action::Send { to, token } => format!("inbox {} <- {token}", to.0),
            Action::Put {
                to: Target::Output,
                what,
            } => format!("output <- {}", self.payload(*what)),
            Action::Put {
                to: Target::Register(register),
                what,
            } => format!("r{} <- {}", register.0, self.payload(*what)),
            Action::Update(register, change) => format!("r{}: {}", register.0, self.change(change)),
            Action::Jump => "jump to its close".to_owned(),
            Action::Call(routine) => format!("do routine {}", routine.0),
            Action::Refuse(reason) => format!("fail: {reason}"),
            Action::Report(path) => format!("report a match of path {path}"),
            Action::EndResult => "end the result".to_owned(),
        }
    }

    fn text(&self, expr: ExprId) -> String {
        self.data.query.show(self.expression(expr)).to_string()
    }

    pub(crate) fn condition(&self, condition: Condition) -> String {
        match condition {
            Condition::Holds(expr, _) => self.text(expr),
            Condition::HasStored(store) => format!("r{} is not at its end", store.0),
            Condition::Decided(fold) => format!("r{} is decided", fold.0),
            Condition::Reached(counter, bound) => format!("r{} >= {bound}", counter.0),
            Condition::Inside(stack) => format!("within r{}", stack.0),
            Condition::ChildOfTop(stack) => format!("a child of the top of r{}", stack.0),
            Condition::ClosesTop(stack) => format!("it closes the top of r{}", stack.0),
            Condition::StartsText => "the text starts here".to_owned(),
            Condition::EndsText => "the text ends here".to_owned(),
            Condition::HasOneRoot => "the input is not a fragment".to_owned(),
            Condition::CloseIsNear => "its close is in this window".to_owned(),
        }
    }

    fn payload(&self, payload: Payload) -> String {
        match payload {
            Payload::Value(expr) => self.text(expr),
            Payload::Stored(store) => format!("all of r{}", store.0),
            Payload::Each {
                store, var, body, ..
            } => {
                format!(
                    "for ${} in r{} return {}",
                    self.data.query.name_of(var),
                    store.0,
                    self.text(body)
                )
            }
            Payload::StartElement(tag) => format!("the start of {}", self.text(tag)),
            Payload::Boundary => "the end of an enclosed expression".to_owned(),
            Payload::EndElement(tag) => match &self.expression(tag).kind {
                ExprKind::Element(element) if let ElementName::Fixed(name) = &element.name => {
                    format!("</{name}>")
                }
                _ => "the end tag".to_owned(),
            },
            Payload::StartArray => "[".to_owned(),
            Payload::EndArray => "]".to_owned(),
            Payload::Copy(phase) => format!("{phase} a copy"),
            Payload::StartString => "begin a copy of its text".to_owned(),
            Payload::BeginTags(_) => "begin a copy that can be cut".to_owned(),
            Payload::Cut => "cut the copy".to_owned(),
            Payload::Resume(_) => "resume the copy".to_owned(),
            Payload::StartTagOf(_) => "a copy of the start tag".to_owned(),
        }
    }

    fn change(&self, change: &Change) -> String {
        match change {
            Change::Capture(Capture::Attribute { local, .. }) => format!("read @{local}"),
            Change::Capture(Capture::Tag { .. }) => "read the tag".to_owned(),
            Change::Capture(Capture::Passes(test)) => format!("whether it is {test}"),
            Change::Capture(Capture::Place) => "read the place".to_owned(),
            Change::PushNumber(number) => format!("push {number}"),
            Change::Capture(_) => "read the name".to_owned(),
            Change::Take(phase) => format!("{phase} taking the node"),
            Change::Assign(expr) => format!("assign {}", self.text(*expr)),
            _ => format!("{change:?}").to_lowercase(),
        }
    }
}

/// The condition of a transition.
pub struct Trigger<'a>(pub &'a Transition);

impl Display for Trigger<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Transition { source, class, .. } = self.0;
        match source {
            Source::Store(store) => return write!(f, "r{} has results", store.0),
            Source::Inbox(inbox, token) if *class == Class::Any => {
                return write!(f, "{token} in inbox {}", inbox.0);
            }
            Source::Inbox(inbox, token) => write!(f, "{token} in inbox {}, at ", inbox.0)?,
            Source::Input => {}
        }
        match class {
            Class::Any => f.write_str("any token"),
            Class::Node(test) => write!(f, "{test}"),
            Class::Closes(watch) => write!(f, "the close of r{}", watch.0),
            Class::Close => f.write_str("a close"),
            Class::Pause => f.write_str("the window's end"),
        }
    }
}

impl Display for Token {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inner => f.write_str("token"),
            Self::Start => f.write_str("S"),
            Self::End => f.write_str("E"),
            Self::Done(operand) => write!(f, "early E{operand}"),
        }
    }
}

impl Display for Phase {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Begin => "begin",
            Self::Pause => "pause",
            Self::End => "end",
        })
    }
}
