//! Counts each node's position among its siblings of the same kind and name.

use foldhash::HashMap;

use crate::scan::{Kind, Tape};

/// A table that has grown past this is dropped, since emptying it would cost as much each time.
const REUSED_NAMES: usize = 64;

/// An open element or document.
#[derive(Debug, Default)]
struct Level {
    rank: u64,
    /// Of its children so far, by kind and name.
    counts: HashMap<Vec<u8>, u64>,
}

#[derive(Debug, Default)]
pub struct Siblings {
    /// By depth. Those past the innermost open one are only kept for their room.
    levels: Vec<Level>,
    depth: usize,
    key: Vec<u8>,
}

impl Siblings {
    /// Fills in the ranks of a tape that has just been sealed.
    pub fn count(&mut self, tape: &mut Tape) {
        let open = self.levels.iter().take(self.depth + 1);
        tape.inherited_ranks = open.map(|level| level.rank).collect();
        let mut ranks = std::mem::take(&mut tape.ranks);
        ranks.clear();
        ranks.extend((0..tape.pause()).map(|at| self.rank(tape, at)));
        tape.ranks = ranks;
    }

    fn rank(&mut self, tape: &Tape, at: usize) -> u64 {
        match tape.kind(at) {
            Kind::DocumentStart => self.open(0, 1),
            Kind::Open => {
                let rank = self.add(tape, at);
                self.open(self.depth + 1, rank)
            }
            Kind::Close => {
                self.depth = self.depth.saturating_sub(1);
                0
            }
            Kind::Text if !tape.starts_text(at) => 0,
            Kind::Text | Kind::Comment | Kind::Instruction => self.add(tape, at),
            Kind::DocumentEnd | Kind::Pause => 0,
        }
    }

    fn open(&mut self, depth: usize, rank: u64) -> u64 {
        self.levels
            .resize_with(self.levels.len().max(depth + 1), Level::default);
        let level = &mut self.levels[depth];
        level.counts.clear();
        level.counts.shrink_to(REUSED_NAMES);
        (level.rank, self.depth) = (rank, depth);
        rank
    }

    fn add(&mut self, tape: &Tape, at: usize) -> u64 {
        let key = &mut self.key;
        key.clear();
        key.push(tape.kind(at) as u8);
        key.extend_from_slice(tape.local_name(at));
        key.push(b' ');
        key.extend_from_slice(tape.namespace(at).as_bytes());
        let Some(Level { counts, .. }) = self.levels.get_mut(self.depth) else {
            return 1;
        };
        if let Some(count) = counts.get_mut(key) {
            *count += 1;
            return *count;
        }
        counts.insert(key.clone(), 1);
        1
    }
}
