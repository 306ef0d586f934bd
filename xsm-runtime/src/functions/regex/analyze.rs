//! `fn:analyze-string`.

use std::cmp::Reverse;
use std::ops::Range;

use super::pattern::{Groups, Pattern};
use crate::Result;
use crate::functions::json::FUNCTIONS_NAMESPACE;
use crate::ports::{Content, TreeBuilder};
use crate::value::{QName, Sequence, Sink};

/// `fn:analyze-string`
pub fn analyze_string(input: &str, pattern: &Sequence) -> Result<Sequence> {
    let pattern: &Pattern = pattern.as_opaque()?;
    let mut analysis = Analysis {
        input,
        copied: 0,
        tree: TreeBuilder::new(),
    };
    analysis.open("analyze-string-result")?;
    pattern.each_match(input, pattern.parents.len(), |found, groups| {
        analysis.non_match(found.start)?;
        analysis.matched(found, groups, &pattern.parents)
    })?;
    analysis.non_match(input.len())?;
    analysis.tree.end_element()?;
    analysis.tree.finish()
}

struct Analysis<'a> {
    input: &'a str,
    /// How much of the input is in the tree.
    copied: usize,
    tree: TreeBuilder,
}

impl Analysis<'_> {
    fn open(&mut self, name: &str) -> Result<()> {
        self.tree
            .start_element(&QName::new(FUNCTIONS_NAMESPACE, "fn", name), &[])
    }

    fn copy_to(&mut self, end: usize) -> Result<()> {
        let start = std::mem::replace(&mut self.copied, end);
        self.tree.boundary();
        self.tree.string(&self.input[start..end])
    }

    fn close_at(&mut self, end: usize) -> Result<()> {
        self.copy_to(end)?;
        self.tree.end_element()
    }

    fn non_match(&mut self, end: usize) -> Result<()> {
        if self.copied == end {
            return Ok(());
        }
        self.open("non-match")?;
        self.close_at(end)
    }

    fn matched(&mut self, found: Range<usize>, groups: &Groups, parents: &[usize]) -> Result<()> {
        let mut children = vec![Vec::new(); groups.len() + 1];
        for (index, span) in groups.iter().enumerate() {
            children[parents[index]].extend(span.clone().map(|span| (index + 1, span)));
        }
        for siblings in &mut children {
            siblings.sort_by_key(|(number, span)| Reverse((span.start, span.end, *number)));
        }
        self.open("match")?;
        let mut open = vec![(0, found.end)];
        while let Some(&(parent, end)) = open.last() {
            match children[parent].pop() {
                // A group in a loop may keep a match from a round before its parent's last.
                Some((_, span)) if span.start < self.copied || span.end > end => {}
                Some((number, span)) => {
                    self.copy_to(span.start)?;
                    self.open("group")?;
                    self.tree
                        .attribute(&QName::new("", "", "nr"), &number.to_string())?;
                    open.push((number, span.end));
                }
                None => {
                    self.close_at(end)?;
                    open.pop();
                }
            }
        }
        Ok(())
    }
}
