//! What a stylesheet asks of the scanner: `xsl:strip-space`, as a pass over each sealed tape.

use std::ops::Range;
use std::sync::Arc;

use super::ancestor::Element;
use super::state::State;
use super::tape::Tape;
use super::token::{Kind, NO_PARENT, REWRITTEN, Splice, TagStart, Token, flag};
use crate::xml::XML_NAMESPACE;

/// Whether blank text is stripped from the elements with a name. A part that is `None` matches any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpaceRule {
    /// Empty for none.
    pub namespace: Option<String>,
    /// The name without its prefix.
    pub local: Option<String>,
    /// Not for `xsl:preserve-space`.
    pub strips: bool,
}

/// How the input of a stylesheet is read.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Stylesheet {
    /// The first that matches counts.
    pub spaces: Vec<SpaceRule>,
}

impl Stylesheet {
    /// From the namespace, the local name and the verdict of each rule.
    #[must_use]
    pub fn new(spaces: &[(Option<&str>, Option<&str>, bool)]) -> Arc<Self> {
        let rule = |&(namespace, local, strips): &(Option<&str>, Option<&str>, bool)| SpaceRule {
            namespace: namespace.map(String::from),
            local: local.map(String::from),
            strips,
        };
        Arc::new(Self {
            spaces: spaces.iter().map(rule).collect(),
        })
    }

    fn strips(&self, tape: &Tape, open: usize) -> bool {
        let matches = |rule: &&SpaceRule| {
            (rule.local.as_ref()).is_none_or(|it| it.as_bytes() == tape.local_name(open))
                && (rule.namespace.as_ref()).is_none_or(|it| it == tape.namespace(open))
        };
        self.spaces.iter().find(matches).is_some_and(|it| it.strips)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Level {
    strips: bool,
    /// By `xml:space`.
    is_preserved: bool,
}

/// Takes blank text nodes off the tapes of one input.
#[derive(Clone, Debug)]
pub(super) struct Stripper {
    stylesheet: Arc<Stylesheet>,
    open: Vec<Level>,
    /// Whether a text node has begun that is dropped unless more than blanks follow.
    is_in_doubt: bool,
    /// What earlier tapes had of that node.
    withheld: String,
    /// For each token, how many before it are dropped. It has one more entry than there are tokens.
    dropped_before: Vec<u32>,
}

impl Stripper {
    pub fn new(stylesheet: Option<&Arc<Stylesheet>>) -> Option<Box<Self>> {
        let stylesheet = stylesheet.filter(|it| it.spaces.iter().any(|rule| rule.strips))?;
        Some(Box::new(Self {
            stylesheet: stylesheet.clone(),
            open: Vec::new(),
            is_in_doubt: false,
            withheld: String::new(),
            dropped_before: Vec::new(),
        }))
    }

    /// A piece starts with a tag, which ends the text before it, unless it is within a CDATA section.
    pub fn is_matched_by(&self, fork: &Self, state: &State) -> bool {
        (&self.open, self.is_in_doubt) == (&fork.open, fork.is_in_doubt)
            && (!state.in_cdata || self.withheld == fork.withheld)
    }

    pub fn strip(&mut self, tape: &mut Tape, state: &mut State) {
        let restores = self.find_dropped(tape);
        if restores.is_some() || self.dropped_before.last() != Some(&0) {
            self.compact(tape, restores);
            renew_ancestors(tape, state);
        }
    }

    /// Gives the withheld text, if its node has turned out to have more than blanks.
    fn find_dropped(&mut self, tape: &Tape) -> Option<String> {
        let (mut restored, mut first, mut dropped) = (None, 0, 0);
        self.dropped_before.clear();
        for at in 0..tape.pause() {
            self.dropped_before.push(dropped);
            match tape.kind(at) {
                Kind::Open => self.enter(tape, at),
                Kind::Close => _ = self.open.pop(),
                Kind::Text => {
                    if tape.starts_text(at) {
                        first = at;
                        self.is_in_doubt = self.open.last().is_some_and(|it| it.strips);
                        self.withheld.clear();
                    }
                    if !self.is_in_doubt {
                    } else if tape.text(at).trim_ascii_start().is_empty() {
                        dropped += 1;
                        self.is_in_doubt = !tape.ends_text(at);
                    } else {
                        dropped = self.dropped_before[first];
                        self.dropped_before[first..].fill(dropped);
                        self.is_in_doubt = false;
                        if !self.withheld.is_empty() {
                            restored = Some(std::mem::take(&mut self.withheld));
                        }
                    }
                }
                _ => {}
            }
        }
        self.dropped_before.extend([dropped; 2]);
        match self.is_in_doubt {
            true => tape.append_texts(first..tape.pause(), &mut self.withheld),
            false => self.withheld.clear(),
        }
        restored
    }

    fn enter(&mut self, tape: &Tape, open: usize) {
        let is_preserved = match tape.attribute(open, XML_NAMESPACE, "space").as_deref() {
            Some("preserve") => true,
            Some("default") => false,
            _ => self.open.last().is_some_and(|it| it.is_preserved),
        };
        self.open.push(Level {
            strips: !is_preserved && self.stylesheet.strips(tape, open),
            is_preserved,
        });
    }

    fn compact(&self, tape: &mut Tape, restored: Option<String>) {
        let (counts, added) = (&self.dropped_before, u32::from(restored.is_some()));
        let moved = |token: u32| token - counts[token as usize] + added;
        let is_dropped = |token: usize| counts[token + 1] > counts[token];
        let first_origin = tape.origin(0) as u32;
        let mut splices = Vec::from_iter((added > 0).then_some(Splice {
            token: 0,
            origin: first_origin,
        }));
        let (mut old_splices, mut follows_gap) = (tape.splices.iter().peekable(), added > 0);
        for at in 0..tape.tokens.len() {
            follows_gap |= old_splices.next_if(|it| it.token as usize == at).is_some();
            if is_dropped(at) {
                follows_gap = true;
            } else if std::mem::take(&mut follows_gap) {
                splices.push(Splice {
                    token: moved(at as u32),
                    origin: tape.origin(at) as u32,
                });
            }
        }
        tape.splices = splices;
        let mut numbers: Range<usize> = 0..tape.tokens.len();
        tape.tokens.retain_mut(|token| {
            if token.parent != NO_PARENT {
                token.parent = moved(token.parent);
            }
            if matches!(token.kind, Kind::Open | Kind::DocumentStart) {
                token.close = moved(token.close);
            }
            numbers.next().is_some_and(|at| !is_dropped(at))
        });
        let mut numbers = 0..;
        (tape.tag_starts).retain(|_| numbers.next().is_some_and(|at| !is_dropped(at)));
        let last = counts.len() as u32 - 1;
        for scope in tape.scopes.iter_mut().filter(|it| it.token > 0) {
            scope.token = moved(scope.token.min(last));
        }
        (tape.patches.iter_mut()).for_each(|patch| patch.token = moved(patch.token));
        for ordinal in &mut tape.documents {
            if let Some(token) = ordinal.checked_sub(tape.first_ordinal) {
                *ordinal = tape.first_ordinal + u64::from(moved(token as u32));
            }
        }
        if let Some(text) = restored {
            restore(tape, &text);
        }
    }
}

/// Puts the start of a text node before the first token.
fn restore(tape: &mut Tape, text: &str) {
    let start = tape.rewritten.len() as u32 | REWRITTEN;
    tape.rewritten.push_str(text);
    let token = Token {
        start,
        end: start + text.len() as u32,
        flags: flag::STARTS | flag::LITERAL,
        ..tape.tokens[0]
    };
    tape.tokens.insert(0, token);
    if !tape.tag_starts.is_empty() {
        tape.tag_starts.insert(0, TagStart::default());
    }
}

/// The elements that stay open have new ordinals.
fn renew_ancestors(tape: &Tape, state: &mut State) {
    let mut open = tape.tokens[tape.pause()].parent;
    for kept in state.open.iter_mut().rev() {
        if open == NO_PARENT || kept.element.is_none() {
            return;
        }
        kept.element = Some(Arc::new(Element::new(tape, open as usize)));
        open = tape.tokens[open as usize].parent;
    }
}
