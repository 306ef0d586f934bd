//! Namespaces, for files in which every record declares some.
//!
//! Each prefix has a number, and a table gives its binding. A declaration changes that table and
//! the tape, but not the scanner's state, which hears only of those that are still in scope when
//! this tier stops. Most have ended by then.

use std::ops::Range;

use indexmap::IndexSet;
use smol_str::SmolStr;

use crate::scan::recorder::Recorder;
use crate::scan::token::{NO_NAMESPACE, ScopeChange};

/// The prefix of an attribute that has none.
pub(super) const UNPREFIXED: u8 = 0;

/// The prefix of an element that has none.
pub(super) const DEFAULT: u8 = 1;

/// Set in the binding of a prefix that has not been looked up.
pub(super) const UNRESOLVED: u32 = 1 << 31;

const MOST_PREFIXES: usize = 1 << u8::BITS;

#[derive(Debug)]
pub(super) struct Prefixes {
    /// Those after [`DEFAULT`].
    names: IndexSet<SmolStr, foldhash::fast::RandomState>,
    pub bindings: [u32; MOST_PREFIXES],
    /// The recorder's scope that `bindings` are for.
    version: Option<u64>,
    scopes: Vec<Scope>,
    /// For each declaration of `scopes`, its prefix and the binding that it hides.
    hidden: Vec<(u8, u32)>,
}

/// An open element whose declarations the state has not heard of.
#[derive(Debug)]
struct Scope {
    /// How many elements are open around it.
    depth: u32,
    bindings: Range<u32>,
}

impl Default for Prefixes {
    fn default() -> Self {
        let mut bindings = [UNRESOLVED; _];
        bindings[usize::from(UNPREFIXED)] = NO_NAMESPACE;
        Self {
            names: IndexSet::default(),
            bindings,
            version: None,
            scopes: Vec::new(),
            hidden: Vec::new(),
        }
    }
}

impl Prefixes {
    pub fn is_full(&self) -> bool {
        self.names.len() + 2 == MOST_PREFIXES
    }

    /// There must be no scope that the state has not heard of.
    pub fn clear(&mut self) {
        self.forget_bindings();
        self.names.clear();
    }

    pub fn forget_bindings(&mut self) {
        self.bindings[2..2 + self.names.len()].fill(UNRESOLVED);
        self.version = None;
    }

    /// Forgets the bindings if the recorder has changed them.
    #[inline]
    pub fn follow(&mut self, recorder: &Recorder) {
        if self.version != Some(recorder.scope_version) {
            self.forget_bindings();
            self.bindings[usize::from(DEFAULT)] = recorder.default_binding;
            self.version = Some(recorder.scope_version);
        }
    }

    /// The number of a prefix, unless there are too many.
    pub fn number(&mut self, prefix: &str) -> Option<u8> {
        if prefix.is_empty() {
            return Some(DEFAULT);
        }
        let index = match self.names.get_index_of(prefix) {
            None if self.is_full() => return None,
            None => self.names.insert_full(prefix.into()).0,
            Some(index) => index,
        };
        Some(index as u8 + 2)
    }

    #[inline]
    fn name(&self, prefix: u8) -> &str {
        (usize::from(prefix).checked_sub(2)).map_or("", |index| &self.names[index])
    }

    /// The binding of a prefix, if it is declared.
    #[inline]
    pub fn resolve(&mut self, prefix: u8, recorder: &Recorder) -> Option<u32> {
        if self.bindings[usize::from(prefix)] == UNRESOLVED {
            let declaration = recorder.state.namespaces.find(self.name(prefix))?;
            self.bindings[usize::from(prefix)] = recorder.binding_id(declaration);
        }
        Some(self.bindings[usize::from(prefix)])
    }

    /// Adds a declaration to the start tag that is about to be recorded.
    #[inline]
    pub fn declare(&mut self, prefix: u8, namespace: &str, recorder: &mut Recorder) {
        let (tape, depth) = (&mut recorder.tape, recorder.depth);
        let id = tape.bindings.len() as u32;
        let outer = tape.scopes.last().map_or(NO_NAMESPACE, |it| it.innermost);
        tape.bind(self.name(prefix), namespace, outer);
        match (self.scopes.last_mut(), tape.scopes.last_mut()) {
            (Some(scope), Some(change)) if scope.depth == depth => {
                scope.bindings.end += 1;
                (change.innermost, change.declared) = (id, change.declared + 1);
            }
            _ => {
                let bindings = id..id + 1;
                self.scopes.push(Scope { depth, bindings });
                tape.scopes.push(ScopeChange {
                    token: tape.tokens.len() as u32,
                    innermost: id,
                    declared: 1,
                });
            }
        }
        let binding = if namespace.is_empty() {
            NO_NAMESPACE
        } else {
            id
        };
        let hidden = std::mem::replace(&mut self.bindings[usize::from(prefix)], binding);
        self.hidden.push((prefix, hidden));
    }

    /// Whether the element that has so many open around it has a scope here.
    #[inline]
    pub fn has_scope(&self, depth: u32) -> bool {
        self.scopes.last().is_some_and(|scope| scope.depth == depth)
    }

    /// How many elements are open, up to the innermost that has a scope here.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.scopes.last().map_or(0, |scope| scope.depth + 1)
    }

    /// Ends the innermost scope, from the next token on.
    #[inline]
    pub fn leave(&mut self, recorder: &mut Recorder) {
        let Some(Scope { bindings, .. }) = self.scopes.pop() else {
            return;
        };
        for _ in bindings.clone() {
            if let Some((prefix, hidden)) = self.hidden.pop() {
                self.bindings[usize::from(prefix)] = hidden;
            }
        }
        let tape = &mut recorder.tape;
        tape.scopes.push(ScopeChange {
            token: tape.tokens.len() as u32,
            innermost: tape.bindings[bindings.start as usize].outer,
            declared: 0,
        });
    }

    /// Tells the state of the scopes that are still open.
    #[inline]
    pub fn hand_over(&mut self, recorder: &mut Recorder) {
        self.hidden.clear();
        for scope in self.scopes.drain(..) {
            recorder.enter_scope(scope.bindings);
        }
    }
}
