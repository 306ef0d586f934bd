//! Positions among siblings, at every open depth.

/// Counts the matching children of each open element that has any.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Ranks(Vec<(u32, i64)>);

impl Ranks {
    /// Counts an element at this depth.
    #[inline]
    pub fn add(&mut self, depth: u32) {
        match self.0.last_mut() {
            Some((top, count)) if *top == depth => *count += 1,
            _ => self.0.push((depth, 1)),
        }
    }

    /// The position of the element that was just counted.
    #[inline]
    #[must_use]
    pub fn count(&self) -> i64 {
        self.0.last().map_or(0, |(_, count)| *count)
    }

    /// Forgets the children of the element that closes at this depth.
    #[inline]
    pub fn leave(&mut self, depth: u32) {
        self.0.pop_if(|(top, _)| *top > depth);
    }

    /// Forgets everything.
    #[inline]
    pub fn reset(&mut self) {
        self.0.clear();
    }
}
