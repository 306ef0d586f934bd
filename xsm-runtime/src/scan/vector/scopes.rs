//! Namespaces, for files in which every record declares some.
//!
//! A declaration goes onto the tape and into a cache of prefixes, but not into the scanner's state,
//! which hears only of those that are still in scope when this tier stops. Most have ended by then.

use std::ops::Range;

use super::classes::{hash, word};
use crate::scan::recorder::Recorder;
use crate::scan::token::{NO_NAMESPACE, ScopeChange};

/// The longest prefix that is cached.
pub(super) const SHORT_PREFIX: usize = 8;

const SLOT_BITS: u32 = 7;

/// Finding a prefix walks the declarations that the state has not heard of, so they are few.
const MOST_UNHEARD: u32 = 128;

#[inline]
fn short(prefix: &str) -> Option<u64> {
    let word = |word, byte| word << 8 | u64::from(byte);
    (1..=SHORT_PREFIX)
        .contains(&prefix.len())
        .then(|| prefix.bytes().rfold(0, word))
}

#[derive(Debug)]
pub(super) struct Prefixes {
    /// Short prefixes, padded with zeros, and their bindings.
    cache: [(u64, u32); 1 << SLOT_BITS],
    has_cached: bool,
    /// The recorder's scope that the cache is for.
    version: Option<u64>,
    scopes: Vec<Scope>,
    /// How many declarations they have.
    unheard: u32,
}

/// An open element whose declarations the state has not heard of.
#[derive(Debug)]
struct Scope {
    /// Its own, as in a token.
    depth: u32,
    bindings: Range<u32>,
    outer_default: u32,
}

impl Default for Prefixes {
    fn default() -> Self {
        Self {
            cache: [(0, 0); _],
            has_cached: false,
            version: None,
            scopes: Vec::new(),
            unheard: 0,
        }
    }
}

impl Prefixes {
    /// Notes that it will work for another recorder.
    pub fn forget(&mut self) {
        self.version = None;
    }

    /// Empties the cache if the recorder has changed what prefixes mean.
    #[inline]
    pub fn follow(&mut self, recorder: &Recorder) {
        if self.version.replace(recorder.scope_version) != Some(recorder.scope_version)
            && std::mem::take(&mut self.has_cached)
        {
            self.cache.fill((0, 0));
        }
    }

    /// The binding of the prefix of this length, not 0, that at least eight bytes start with.
    #[inline(always)]
    pub fn cached(&self, bytes: &[u8], length: usize) -> Option<u32> {
        let word = word(bytes.first_chunk()?, length);
        let (cached, binding) = self.cache[hash(word, SLOT_BITS)];
        (cached == word && length <= SHORT_PREFIX).then_some(binding)
    }

    /// The binding of a prefix, if it is in scope.
    #[inline(never)]
    pub fn find(&mut self, prefix: &str, recorder: &Recorder) -> Option<u32> {
        let word = short(prefix);
        if let Some(binding) = word.and_then(|word| self.cached(&word.to_le_bytes(), prefix.len()))
        {
            return Some(binding);
        }
        let mut unheard = self.scopes.iter().flat_map(|scope| scope.bindings.clone());
        let binding = match unheard.rfind(|&id| recorder.tape.binding(id).0 == prefix) {
            Some(binding) => binding,
            None => recorder.binding_id(recorder.state.namespaces.find(prefix)?),
        };
        self.remember(word, binding);
        Some(binding)
    }

    #[inline]
    fn remember(&mut self, word: Option<u64>, binding: u32) {
        if let Some(word) = word {
            (self.cache[hash(word, SLOT_BITS)], self.has_cached) = ((word, binding), true);
        }
    }

    /// Whether the state should hear of the declarations so far.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.unheard > MOST_UNHEARD
    }

    /// Adds a declaration to the Open that has this depth and number.
    #[inline]
    pub fn declare(
        &mut self,
        (prefix, namespace): (&str, &str),
        (depth, token): (u32, u32),
        recorder: &mut Recorder,
    ) {
        let tape = &mut recorder.tape;
        let id = tape.bindings.len() as u32;
        let outer = tape.scopes.last().map_or(NO_NAMESPACE, |it| it.innermost);
        tape.bind(prefix, namespace, outer);
        match (self.scopes.last_mut(), tape.scopes.last_mut()) {
            (Some(scope), Some(change)) if scope.depth == depth => {
                scope.bindings.end += 1;
                (change.innermost, change.declared) = (id, change.declared + 1);
            }
            _ => {
                self.scopes.push(Scope {
                    depth,
                    bindings: id..id + 1,
                    outer_default: recorder.default_binding,
                });
                tape.scopes.push(ScopeChange {
                    token,
                    innermost: id,
                    declared: 1,
                });
            }
        }
        self.unheard += 1;
        self.remember(short(prefix), id);
        if prefix.is_empty() {
            recorder.default_binding = if namespace.is_empty() {
                NO_NAMESPACE
            } else {
                id
            };
        }
    }

    /// The depth of the innermost element that has a scope here, or 0.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.scopes.last().map_or(0, |scope| scope.depth)
    }

    /// Ends the innermost scope, from the token with this number on.
    #[inline]
    pub fn leave(&mut self, token: u32, recorder: &mut Recorder) {
        let Some(scope) = self.scopes.pop() else {
            return;
        };
        let tape = &mut recorder.tape;
        tape.scopes.push(ScopeChange {
            token,
            innermost: tape.bindings[scope.bindings.start as usize].outer,
            declared: 0,
        });
        recorder.default_binding = scope.outer_default;
        for id in scope.bindings {
            self.unheard -= 1;
            if let Some(word) = short(tape.binding(id).0) {
                self.cache[hash(word, SLOT_BITS)] = (0, 0);
            }
        }
    }

    /// Tells the state of the scopes that are still open.
    #[inline]
    pub fn hand_over(&mut self, recorder: &mut Recorder) {
        for scope in self.scopes.drain(..) {
            recorder.enter_scope(scope.bindings);
        }
        (self.unheard, self.version) = (0, Some(recorder.scope_version));
    }
}
