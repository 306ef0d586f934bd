//! The expressions of the XQuery Update Facility.

use xsm_runtime::functions::updates::Action;

use super::ast::{Expr, ExprKind};
use super::parser::{Parser, Result};

impl Parser<'_> {
    /// `copy $c := a modify b return c`
    pub(super) fn transform(&mut self) -> Result<ExprKind> {
        self.advance();
        let copies = self.separated(",", |parser| {
            Ok((parser.variable_name()?, parser.single_after(":=")?))
        })?;
        let updates = self.single_after("modify")?.into();
        let result = self.single_after("return")?.into();
        self.add_height(2 * copies.len())?;
        Ok(ExprKind::Transform {
            copies,
            updates,
            result,
        })
    }

    /// `source`, with each `transform with { a }` that follows it.
    pub(super) fn transform_with(&mut self, start: usize, mut source: Expr) -> Result<Expr> {
        while self.sees_pair("transform", "with") {
            self.advance();
            self.advance();
            let kind = ExprKind::TransformWith {
                source: source.into(),
                updates: self.enclosed()?.into(),
            };
            source = self.node(start, kind)?;
        }
        Ok(source)
    }

    /// `insert`, `delete`, `replace` or `rename`
    pub(super) fn update(&mut self) -> Result<ExprKind> {
        let (verb, noun) = (self.advance().text, self.advance().text);
        if noun == "value" {
            self.expect("of")?;
            self.expect("node")?;
        }
        let first = self.single()?;
        let (action, target, content) = match (verb, noun) {
            ("delete", _) => (Action::Delete, first, None),
            ("insert", _) => (self.insertion_point()?, self.single()?, Some(first)),
            ("rename", _) => (Action::Rename, first, Some(self.single_after("as")?)),
            (_, "value") => (Action::Value, first, Some(self.single_after("with")?)),
            _ => (Action::Replace, first, Some(self.single_after("with")?)),
        };
        Ok(ExprKind::Update {
            action,
            target: target.into(),
            content: content.map(Box::new),
        })
    }

    fn insertion_point(&mut self) -> Result<Action> {
        let action = match self.token.text {
            "before" => Action::Before,
            "after" => Action::After,
            "into" => Action::Into,
            "as" => {
                self.advance();
                let is_first = self.either("first", "last")?;
                self.expect("into")?;
                return Ok(if is_first {
                    Action::First
                } else {
                    Action::Last
                });
            }
            _ => return Err(self.expected("`into`, `before` or `after`")),
        };
        self.advance();
        Ok(action)
    }
}
