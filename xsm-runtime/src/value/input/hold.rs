//! Input nodes as trees, with only the parts that a query can reach.
//!
//! A [`Projection`] is a nondeterministic automaton over the paths below a held node. Each open
//! element has a frame with the states that reached it, and those above it that still look for
//! descendants. An element that no state reaches enters the tree only if something below it does.

use std::sync::Arc;

use crate::Place;
use crate::scan::{Kind, Tape};
use crate::value::{Draft, Item, Mark, Node, NodeKind, NodeTest, Origin, Sequence, Tree};

/// What to keep of a node and below it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Projection {
    /// State 0 applies to each node that is begun. Any node that a state reaches is kept.
    pub states: Vec<ProjectionState>,
    /// Whether the tags of its ancestors are kept too.
    pub ancestors: bool,
}

/// What to keep below the nodes that one state reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProjectionState {
    /// Whether everything is kept.
    pub whole: bool,
    /// The state that a child reaches if it passes each test.
    pub children: Vec<(NodeTest, usize)>,
    /// The state that a descendant reaches if it passes each test.
    pub descendants: Vec<(NodeTest, usize)>,
}

impl Projection {
    /// Keeps everything below a node, and nothing above.
    #[must_use]
    pub fn whole() -> Self {
        let state = ProjectionState {
            whole: true,
            ..ProjectionState::default()
        };
        Self {
            states: vec![state],
            ancestors: false,
        }
    }
}

/// An open element or document.
struct Frame {
    token: usize,
    /// Where its states start in `Hold::reached`.
    reached: usize,
    /// How many of `Hold::searching` come from above it.
    searching: usize,
    is_whole: bool,
    /// Set once its tag is in the draft.
    mark: Mark,
}

/// Builds nodes from the tape. Its calls are those of [`Gather`](super::Gather).
pub struct Hold {
    projection: Projection,
    draft: Draft,
    /// The indexes of the nodes that were begun.
    begun: Vec<usize>,
    open_nodes: usize,
    from: usize,
    frames: Vec<Frame>,
    /// How many frames, from the outermost, have their tags in the draft.
    drafted: usize,
    /// How many of those are sure to stay. The others are there because their window has gone.
    kept: usize,
    reached: Vec<usize>,
    /// The states of all frames that have tests for descendants, once each.
    searching: Vec<usize>,
    keeps_text: bool,
    /// The last tree built, for finding places.
    finished: Option<Arc<Tree>>,
}

impl Hold {
    /// A buffer without nodes.
    #[must_use]
    pub fn new(mut projection: Projection) -> Self {
        if projection.states.is_empty() {
            projection.states.push(ProjectionState::default());
        }
        Self {
            projection,
            draft: Draft::default(),
            begun: Vec::new(),
            open_nodes: 0,
            from: 0,
            frames: Vec::new(),
            drafted: 0,
            kept: 0,
            reached: Vec::new(),
            searching: Vec::new(),
            keeps_text: false,
            finished: None,
        }
    }

    /// Starts the node that begins at this token.
    pub fn begin(&mut self, tape: &Tape, at: usize) {
        if self.open_nodes > 0 {
            self.read(tape, at);
        } else if self.projection.ancestors {
            self.draft.open_ancestors(tape, at);
        }
        self.open_nodes += 1;
        self.draft_frames(tape);
        self.begun.push(self.draft.len());
        self.from = self.visit(tape, at, at, true);
    }

    /// Reads what this window has of the open nodes.
    #[inline]
    pub fn pause(&mut self, tape: &Tape, at: usize) {
        if self.open_nodes > 0 {
            self.read(tape, at);
            self.draft_frames(tape);
        }
        self.from = 0;
    }

    /// Ends the innermost open node at its last token.
    #[inline]
    pub fn end(&mut self, tape: &Tape, at: usize) {
        if self.open_nodes > 0 {
            self.read(tape, at + 1);
            self.open_nodes -= 1;
        }
    }

    /// The nodes, in the order that they began. The buffer is then empty.
    pub fn finish(&mut self) -> Sequence {
        self.finish_as(Origin::default())
    }

    pub(crate) fn finish_as(&mut self, origin: Origin) -> Sequence {
        let tree = (!self.begun.is_empty()).then(|| self.draft.finish(origin));
        let nodes = tree.as_ref().map_or_else(Sequence::empty, |tree| {
            self.begun
                .iter()
                .map(|&index| Item::Node(Node::new(Arc::clone(tree), index)))
                .collect()
        });
        self.reset();
        self.finished = tree;
        nodes
    }

    /// Where a node with this value is, among those last finished, if that is on this tape.
    #[cold]
    #[must_use]
    pub fn place_of(&self, tape: &Tape, value: &str) -> Option<Place> {
        self.finished.as_ref()?.place_of(tape, value)
    }

    /// Forgets everything, also in the middle of a node.
    #[inline]
    pub fn reset(&mut self) {
        self.draft.clear();
        self.begun.clear();
        self.frames.clear();
        self.reached.clear();
        self.searching.clear();
        (self.open_nodes, self.drafted, self.kept) = (0, 0, 0);
        self.finished = None;
    }

    /// About how much memory the unfinished nodes take, in constant time.
    #[inline]
    #[must_use]
    pub fn held_bytes(&self) -> usize {
        self.draft.held_bytes() + size_of_val(&*self.begun) + size_of_val(&*self.frames)
    }

    fn read(&mut self, tape: &Tape, until: usize) {
        let mut at = self.from;
        while at < until {
            match tape.kind(at) {
                Kind::Close | Kind::DocumentEnd => self.close(tape, at),
                Kind::Text if !tape.starts_text(at) => {
                    if self.keeps_text {
                        tape.append_text(at, self.draft.more_text());
                    }
                }
                _ => {
                    at = self.visit(tape, at, until, false);
                    continue;
                }
            }
            at += 1;
        }
        self.from = until;
    }

    /// Deals with the first token of a node, and returns the next token to read.
    fn visit(&mut self, tape: &Tape, at: usize, until: usize, is_begun: bool) -> usize {
        let first = self.reached.len();
        let mut is_whole = self.frames.last().is_some_and(|parent| parent.is_whole);
        if !is_whole {
            self.reach(tape, at, is_begun);
            is_whole = self.reached[first..]
                .iter()
                .any(|&state| self.projection.states[state].whole);
        }
        let is_kept = is_whole || self.reached.len() > first;
        self.keeps_text = is_kept;
        if matches!(tape.kind(at), Kind::Open | Kind::DocumentStart) {
            if !is_kept && self.searching.is_empty() && tape.close_of(at) < until {
                return tape.close_of(at) + 1;
            }
            self.push_frame(at, first, is_whole);
            if is_kept {
                self.keep_frames(tape);
            }
        } else if is_kept {
            self.reached.truncate(first);
            self.keep_frames(tape);
            self.draft.add_token(tape, at);
        }
        at + 1
    }

    /// Appends the states that reach the node at this token.
    #[inline]
    fn reach(&mut self, tape: &Tape, at: usize, is_begun: bool) {
        let first = self.reached.len();
        self.reached.extend(is_begun.then_some(0));
        let states = &self.projection.states;
        let follow = |tests: &[(NodeTest, usize)], reached: &mut Vec<usize>| {
            for (test, target) in tests {
                if passes(tape, at, test) && !reached[first..].contains(target) {
                    reached.push(*target);
                }
            }
        };
        for index in self.frames.last().map_or(first, |parent| parent.reached)..first {
            follow(&states[self.reached[index]].children, &mut self.reached);
        }
        for &state in &self.searching {
            follow(&states[state].descendants, &mut self.reached);
        }
    }

    fn push_frame(&mut self, token: usize, reached: usize, is_whole: bool) {
        self.frames.push(Frame {
            token,
            reached,
            searching: self.searching.len(),
            is_whole,
            mark: Mark::default(),
        });
        for &state in &self.reached[reached..] {
            if !self.projection.states[state].descendants.is_empty()
                && !self.searching.contains(&state)
            {
                self.searching.push(state);
            }
        }
    }

    fn draft_frames(&mut self, tape: &Tape) {
        for frame in &mut self.frames[self.drafted..] {
            frame.mark = self.draft.mark();
            self.draft.add_token(tape, frame.token);
        }
        self.drafted = self.frames.len();
    }

    fn keep_frames(&mut self, tape: &Tape) {
        self.draft_frames(tape);
        self.kept = self.drafted;
    }

    fn close(&mut self, tape: &Tape, at: usize) {
        let Some(frame) = self.frames.pop() else {
            return;
        };
        self.reached.truncate(frame.reached);
        self.searching.truncate(frame.searching);
        let depth = self.frames.len();
        if depth < self.kept {
            self.draft.set_tag_end(tape.tag_start(at));
            self.draft.close();
        } else if depth < self.drafted {
            self.draft.discard(frame.mark);
        }
        self.kept = self.kept.min(depth);
        self.drafted = self.drafted.min(depth);
    }
}

/// Whether the node that starts at this token passes a test.
#[inline]
#[must_use]
pub fn passes(tape: &Tape, at: usize, test: &NodeTest) -> bool {
    let (kind, has_name) = match tape.kind(at) {
        Kind::Open => (NodeKind::Element, true),
        Kind::Instruction => (NodeKind::Instruction, true),
        Kind::Text => (NodeKind::Text, false),
        Kind::Comment => (NodeKind::Comment, false),
        _ => (NodeKind::Document, false),
    };
    test.kind.is_none_or(|wanted| wanted == kind)
        && test
            .local
            .as_ref()
            .is_none_or(|local| has_name && tape.local_name(at) == local.as_bytes())
        && test
            .namespace
            .as_ref()
            .is_none_or(|namespace| has_name && namespace == tape.namespace(at))
}
