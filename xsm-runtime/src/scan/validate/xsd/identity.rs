//! `unique`, `key` and `keyref`, as the elements pass.
//!
//! An element that declares a constraint opens a *scope*. An element in it that the selector picks is a
//! *target*, which gathers the values of the fields until it closes. Paths only go down, so they are
//! matched against the names of the open elements.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::keys::{Awaited, Keys, references_of};
use super::{Frame, Mode, Pass, XsdChecker, invalid};
use crate::scan::token::Position;
use crate::scan::xsd::simple::trimmed;
use crate::scan::xsd::{Category, ConstraintId, Model, Name};
use crate::{Error, ErrorKind};

const RULE: &str = "cvc-identity-constraint";
/// Ends the key of a field. No value's key has this byte.
const END_OF_FIELD: u8 = 0xFA;
/// Each element is tried against all open targets, and nested scopes have quadratically many.
const MOST_TARGETS: usize = 20_000;

struct Scope {
    constraint: ConstraintId,
    /// The index of its element's name.
    level: usize,
    keys: Keys,
    /// For a keyref, the keys of scopes inside it, and whether only one has each.
    below: HashMap<Box<[u8]>, bool>,
}

#[derive(Clone, Default)]
struct Field {
    matches: usize,
    has_value: bool,
    /// Whether it is an element that may be nil, which no key may have.
    is_nillable: bool,
    key: Vec<u8>,
    text: String,
}

struct Target {
    scope: usize,
    level: usize,
    start: Position,
    fields: Vec<Field>,
    /// Whether a fault in it has been reported, which may be why a field is missing.
    is_spoilt: bool,
}

#[derive(Default)]
pub(super) struct Identities {
    scopes: Vec<Scope>,
    targets: Vec<Target>,
    /// The names of the open elements, from that of the outermost scope.
    names: Vec<Name>,
    /// The depth of the first of them.
    first_depth: usize,
    /// The fields of closed targets, for their buffers.
    spare: Vec<Vec<Field>>,
}

impl Identities {
    #[inline]
    pub fn is_active(&self) -> bool {
        !self.scopes.is_empty()
    }

    #[inline]
    pub fn has_targets(&self) -> bool {
        !self.targets.is_empty()
    }

    pub fn held_bytes(&self) -> usize {
        self.scopes.iter().map(|scope| scope.keys.held_bytes).sum()
    }

    pub fn tables(&mut self) -> impl Iterator<Item = &mut Keys> {
        self.scopes.iter_mut().map(|scope| &mut scope.keys)
    }

    pub fn spoil_targets(&mut self) {
        self.targets.iter_mut().for_each(|it| it.is_spoilt = true);
    }

    /// The scope of a constraint on the element at a level.
    fn scope_of(&self, constraint: ConstraintId, level: usize) -> Option<&Scope> {
        let mut scopes = self.scopes.iter().rev();
        scopes.find(|it| it.constraint == constraint && it.level == level)
    }

    /// Notes a reference, unless its key has come.
    fn refer(
        &mut self,
        model: &Model,
        index: usize,
        key: &[u8],
        awaited: impl FnOnce() -> Awaited,
    ) {
        if !self.is_known(model, index, key) {
            self.scopes[index].keys.wait(awaited());
        }
    }

    /// Whether the element of a keyref's scope has a key itself.
    fn is_known(&self, model: &Model, index: usize, key: &[u8]) -> bool {
        let scope = &self.scopes[index];
        let Category::Reference(referred) = model.constraints[scope.constraint].category else {
            return false;
        };
        (self.scope_of(referred, scope.level)).is_some_and(|it| it.keys.lines.contains_key(key))
    }

    /// The same scopes with no keys, for a later piece. No target may be open.
    pub fn fork(&self) -> Self {
        let empty = |scope: &Scope| Scope {
            keys: Keys::default(),
            below: HashMap::default(),
            ..*scope
        };
        Self {
            scopes: self.scopes.iter().map(empty).collect(),
            names: self.names.clone(),
            first_depth: self.first_depth,
            ..Self::default()
        }
    }

    pub fn is_disjoint(&self, later: &Self) -> bool {
        let mut pairs = self.scopes.iter().zip(&later.scopes);
        pairs.all(|(own, later)| own.keys.is_disjoint(&later.keys))
    }

    pub fn absorb(&mut self, model: &Model, later: &mut Self, start: Position) {
        for (own, later) in self.scopes.iter_mut().zip(&mut later.scopes) {
            own.keys.absorb_keys(&mut later.keys, start);
            (later.below.drain()).for_each(|(key, is_single)| own.inherit(key, is_single));
        }
        for (index, later) in later.scopes.iter_mut().enumerate() {
            for awaited in references_of(&mut later.keys, start) {
                if !self.is_known(model, index, &awaited.key) {
                    self.scopes[index].keys.wait(awaited);
                }
            }
        }
    }
}

impl Scope {
    fn inherit(&mut self, key: Box<[u8]>, is_single: bool) {
        self.keys.held_bytes += size_of::<Awaited>() / 2 + key.len();
        (self.below.entry(key).and_modify(|it| *it = false)).or_insert(is_single);
    }
}

impl XsdChecker {
    /// Hears of the innermost element, before its attributes.
    pub(super) fn open_identities(&mut self, pass: &Pass<'_>, at: usize) {
        let (model, frame, depth) = (pass.model, *self.top(), self.frames.len() - 1);
        let element = frame.element.map(|it| &model.elements[it]);
        let state = &mut self.identities;
        let level = state.names.len();
        state.first_depth = depth - level;
        state
            .names
            .push(element.map_or_else(|| pass.name(at), |it| it.name));
        let declared = element.into_iter().flat_map(|it| &it.constraints);
        state.scopes.extend(declared.map(|&constraint| Scope {
            constraint,
            level,
            keys: Keys::default(),
            below: HashMap::default(),
        }));
        for index in 0..state.scopes.len() {
            let scope = &self.identities.scopes[index];
            let constraint = &model.constraints[scope.constraint];
            if constraint
                .selector
                .selects(&self.identities.names[scope.level + 1..], None)
            {
                let mut fields = self.identities.spare.pop().unwrap_or_default();
                fields.resize(constraint.fields.len(), Field::default());
                fields
                    .iter_mut()
                    .for_each(|it| (it.matches, it.has_value) = (0, false));
                let start = self.position(pass.tape, at);
                self.identities.targets.push(Target {
                    scope: index,
                    level,
                    start,
                    fields,
                    is_spoilt: false,
                });
            }
        }
        if self.identities.targets.len() > MOST_TARGETS {
            let message = format!(
                "the open elements are under more than {MOST_TARGETS} identity constraints in all"
            );
            self.faults.push(Error::new(ErrorKind::Limit, message));
        }
        let state = &self.identities;
        let is_field = state.targets.iter().any(|target| {
            let fields = &model.constraints[state.scopes[target.scope].constraint].fields;
            fields
                .iter()
                .any(|it| it.selects(&state.names[target.level + 1..], None))
        });
        self.top().is_field = is_field;
        if is_field && frame.mode == Mode::Text {
            (self.top().mode, self.top().takes_text) = (Mode::Value, false);
            self.start_value(pass, at, frame.kind);
        }
    }

    /// Gives the innermost element, or an attribute of it, to the fields that select it. The key of
    /// its text is with the judge.
    pub(super) fn offer(&mut self, pass: &Pass<'_>, attribute: Option<Name>, text: Option<&str>) {
        let element = self.top().element.filter(|_| attribute.is_none());
        let is_nillable = element.is_some_and(|it| pass.model.elements[it].is_nillable);
        let state = &mut self.identities;
        for target in &mut state.targets {
            let paths = &pass.model.constraints[state.scopes[target.scope].constraint].fields;
            let below = &state.names[target.level + 1..];
            for (field, _) in
                (target.fields.iter_mut().zip(paths)).filter(|it| it.1.selects(below, attribute))
            {
                field.matches += 1;
                (field.has_value, field.is_nillable) = (text.is_some(), is_nillable);
                field.key.clone_from(&self.judge.key);
                text.unwrap_or_default().clone_into(&mut field.text);
            }
        }
    }

    /// Hears that the innermost element ends, after its value.
    pub(super) fn close_identities(&mut self, pass: &Pass<'_>, frame: &Frame) {
        let level = self.identities.names.len() - 1;
        // An element that is skipped has no name here.
        if self.identities.first_depth + level != self.frames.len() - 1 {
            return;
        }
        if frame.is_field && frame.mode != Mode::Skip {
            if pass.plans[frame.kind].value.is_none() {
                let name = self.innermost_name(pass);
                self.fault(
                    RULE,
                    format!("<{name}> is a field of a key, so its type must be simple"),
                );
            } else if frame.mode == Mode::Nil {
                self.offer(pass, None, None);
            }
        }
        if !self.faults.is_empty() {
            self.identities.spoil_targets();
        }
        while let Some(target) = self.identities.targets.pop_if(|it| it.level == level) {
            self.end_target(pass, &target);
            self.identities.spare.push(target.fields);
        }
        let first = self
            .identities
            .scopes
            .partition_point(|it| it.level < level);
        for index in first..self.identities.scopes.len() {
            self.check_references(pass.model, index);
        }
        let state = &mut self.identities;
        for closed in state.scopes.split_off(first) {
            let referring = Category::Reference(closed.constraint);
            let outer = state.scopes.iter_mut();
            for scope in
                outer.filter(|it| pass.model.constraints[it.constraint].category == referring)
            {
                (closed.keys.lines.keys()).for_each(|key| scope.inherit(key.clone(), true));
            }
        }
        state.names.pop();
    }

    fn end_target(&mut self, pass: &Pass<'_>, target: &Target) {
        let model = pass.model;
        let constraint = &model.constraints[self.identities.scopes[target.scope].constraint];
        let name = model.local(constraint.name);
        let fail = |checker: &mut Self, detail: String, value: Option<SmolStr>| {
            let error = invalid(RULE, format!("<{}> {detail}", checker.innermost_name(pass)));
            let error = value.into_iter().fold(error, Error::with_value);
            checker.faults.push(error.in_input(target.start.into()));
        };
        let fields = || target.fields.iter().zip(&constraint.fields);
        if let Some((_, path)) = fields().find(|it| it.0.matches > 1) {
            return fail(
                self,
                format!("may have only one {} for the key `{name}`", path.text),
                None,
            );
        } else if let Some((_, path)) = fields().find(|it| !it.0.has_value) {
            if constraint.category == Category::Key && !target.is_spoilt {
                fail(
                    self,
                    format!("lacks {} for the key `{name}`", path.text),
                    None,
                );
            }
            return;
        } else if constraint.category == Category::Key
            && let Some((_, path)) = fields().find(|it| it.0.is_nillable)
        {
            let detail = format!(
                "has {} for the key `{name}`, so the schema may not make that nillable",
                path.text
            );
            fail(self, detail, None);
        }
        let mut key = Vec::with_capacity(target.fields.iter().map(|it| it.key.len() + 1).sum());
        for field in &target.fields {
            key.extend_from_slice(&field.key);
            key.push(END_OF_FIELD);
        }
        let value =
            || SmolStr::new(Vec::from_iter(target.fields.iter().map(|it| &*it.text)).join(", "));
        if let Category::Reference(_) = constraint.category {
            let element = SmolStr::new(self.innermost_name(pass));
            self.identities
                .refer(model, target.scope, &key, || Awaited {
                    key: key[..].into(),
                    start: target.start,
                    value: value(),
                    element,
                    attribute: SmolStr::default(),
                });
        } else if let Some(line) =
            (self.identities.scopes[target.scope].keys).define(key.into(), target.start.line)
        {
            let paths = Vec::from_iter(constraint.fields.iter().map(|it| &*it.text)).join(", ");
            let detail = format!("repeats the key `{name}` ({paths}) of line {line}");
            fail(self, detail, Some(value()));
        }
    }

    fn check_references(&mut self, model: &Model, index: usize) {
        let (state, scope) = (&self.identities, &self.identities.scopes[index]);
        let constraint = &model.constraints[scope.constraint];
        let Category::Reference(referred) = constraint.category else {
            return;
        };
        let [own, referred] =
            [constraint, &model.constraints[referred]].map(|it| model.local(it.name));
        for awaited in scope
            .keys
            .awaited
            .iter()
            .filter(|it| !state.is_known(model, index, &it.key))
        {
            let is_pardoned = |part: &str| scope.keys.pardoned.contains(trimmed(part));
            let holders = match scope.below.get(&awaited.key) {
                _ if awaited.value.split(", ").all(is_pardoned) => continue,
                Some(true) => continue,
                Some(false) => "several elements have",
                None => "no element has",
            };
            let detail = format!(
                "<{}> refers by `{own}` to a key `{referred}` that {holders}",
                awaited.element
            );
            self.faults.push(
                invalid(RULE, detail)
                    .with_value(&*awaited.value)
                    .in_input(awaited.start.into()),
            );
        }
    }
}
