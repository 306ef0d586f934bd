//! An element against its declaration and its type.

use std::sync::Arc;

use super::children::Child;
use super::{Frame, Mode, Pass, XsdChecker, invalid};
use crate::scan::token::flag;
use crate::scan::xsd::automaton::START;
use crate::scan::xsd::simple::{boolean, listed, trimmed};
use crate::scan::xsd::{
    ANY_TYPE, ElementId, Methods, Name, Preset, STRING, TypeId, XSI, shown_namespace, split_qname,
};
use crate::scan::{Kind, Tape};
use crate::xml::XSI_NAMESPACE;

/// The text of an element that has only that, written plainly.
#[inline(always)]
fn only_text(tape: &Tape, open: usize) -> Option<&str> {
    match tape.tokens.get(open + 1..open + 3)? {
        [text, close]
            if (text.kind, close.kind) == (Kind::Text, Kind::Close)
                && text.flags & flag::ESCAPED == 0 =>
        {
            Some(tape.string(text.start, text.end))
        }
        _ => None,
    }
}

impl XsdChecker {
    /// Checks a start tag, and gives the next token that needs a look.
    #[inline(always)]
    pub(super) fn open(&mut self, pass: &Pass<'_>, at: usize) -> usize {
        let child = self.step(pass, at);
        let (id, kind) = match child {
            Child::Usual(id, kind) => (Some(id as ElementId), kind as TypeId),
            Child::Lax => (None, ANY_TYPE),
            _ => return self.general_open(pass, at, child),
        };
        let (tape, plan) = (pass.tape, &pass.plans[kind]);
        let attributes =
            tape.tokens[at].attributes as usize..tape.tokens[at + 1].attributes as usize;
        let is_special =
            |index: usize| pass.namespaces[tape.attributes[index].binding as usize] == XSI;
        if self.identities.is_active() || attributes.clone().any(is_special) {
            return self.general_open(pass, at, child);
        }
        if !attributes.is_empty() || plan.required > 0 || plan.minds_absence {
            self.attributes(pass, at, kind);
        }
        let is_free = plan.mode == Mode::Text || kind == ANY_TYPE;
        if (is_free || plan.mode == Mode::Value)
            && let Some(text) = only_text(tape, at)
            && (is_free || self.is_plainly_valid(pass, at, plan.value, text))
        {
            return at + 3;
        }
        self.enter(pass, at, id, kind, plan.mode);
        at + 1
    }

    #[inline(always)]
    fn is_plainly_valid(
        &mut self,
        pass: &Pass<'_>,
        at: usize,
        kind: Option<TypeId>,
        text: &str,
    ) -> bool {
        let (kind, prefixes) = (kind.unwrap_or(STRING), |prefix: &str| {
            pass.resolve(at, prefix)
        });
        self.judge
            .check(pass.model, kind, text, &prefixes, false)
            .is_ok()
            && self.judge.mentions.is_empty()
    }

    #[inline(always)]
    fn enter(
        &mut self,
        pass: &Pass<'_>,
        open: usize,
        element: Option<ElementId>,
        kind: TypeId,
        mode: Mode,
    ) {
        let plan = &pass.plans[kind];
        self.frames.push(Frame {
            mode,
            takes_text: plan.takes_text && mode == plan.mode,
            is_field: false,
            position: START,
            first_state: plan.first_state,
            is_final: plan.is_final,
            kind,
            element,
            rows: self.rows.len(),
            open,
        });
        match (mode, &plan.content) {
            (Mode::Rows, Some(content)) => content.automaton.push_row(START, &mut self.rows),
            (Mode::All, Some(content)) => {
                (self.rows).resize(self.rows.len() + content.automaton.len().div_ceil(64), 0);
            }
            (Mode::Value, _) => self.start_value(pass, open, kind),
            _ => {}
        }
    }

    #[inline(never)]
    fn general_open(&mut self, pass: &Pass<'_>, at: usize, child: Child) -> usize {
        let (tape, model) = (pass.tape, pass.model);
        let id = match child {
            Child::Declared(id) => Some(id),
            Child::Usual(id, _) => Some(id as ElementId),
            Child::Skip => return self.skip(pass, at),
            _ => None,
        };
        let (element, name) = (id.map(|id| &model.elements[id]), tape.qualified_name(at));
        let mut kind = element.map_or(ANY_TYPE, |it| it.kind);
        if let Some(written) = tape.attribute(at, XSI_NAMESPACE, "type") {
            let blocked = element.map_or(Methods::NONE, |it| it.blocked) | model.blocked_by(kind);
            match named_type(pass, at, trimmed(&written), kind, blocked) {
                Ok(named) => kind = named,
                Err((rule, fault)) => {
                    let error = invalid(rule, format!("the xsi:type of <{name}> {fault}"));
                    self.faults.push(error.with_value(written));
                    return self.skip(pass, at);
                }
            }
        } else if let Child::Strict = child {
            self.undeclared(pass, at);
            return self.skip(pass, at);
        }
        if let Some(id) = id.filter(|&id| model.elements[id].is_abstract) {
            let substitutes = model.with_substitutes(id).map(|it| &model.elements[it]);
            let usable = substitutes.filter(|it| !it.is_abstract);
            let names = listed(usable.map(|it| format!("<{}>", model.local(it.name))));
            let advice = if names.is_empty() { "" } else { "; use " };
            self.fault("cvc-elt.2", format!("<{name}> is abstract{advice}{names}"));
            return self.skip(pass, at);
        } else if pass.plans[kind].is_abstract {
            let base = model.type_name(kind);
            let detail = format!(
                "<{name}> needs an xsi:type that is derived from `{base}`, which is abstract"
            );
            self.fault("cvc-type.2", detail);
            return self.skip(pass, at);
        }
        let mut mode = pass.plans[kind].mode;
        let preset = element.and_then(|it| it.preset.as_ref());
        let fixed = preset.filter(|it| it.is_fixed);
        if fixed.is_some() && pass.plans[kind].takes_text {
            mode = Mode::Value;
        }
        if let Some(nil) = tape.attribute(at, XSI_NAMESPACE, "nil") {
            match (boolean(&nil), element) {
                (None, _) => {
                    let detail = format!("the xsi:nil of <{name}> must be true, false, 1 or 0");
                    self.faults
                        .push(invalid("cvc-datatype-valid", detail).with_value(nil));
                    mode = Mode::Skip;
                }
                (Some(is_nil), Some(element))
                    if !element.is_nillable || is_nil && fixed.is_some() =>
                {
                    let reason = if element.is_nillable {
                        "has a fixed value"
                    } else {
                        "is not nillable"
                    };
                    self.fault(
                        "cvc-elt.3",
                        format!("<{name}> {reason}, so it may not have xsi:nil"),
                    );
                    mode = if is_nil { Mode::Skip } else { mode };
                }
                (Some(true), Some(_)) => mode = Mode::Nil,
                _ => {}
            }
        }
        let needs_text = match mode {
            Mode::Empty => preset,
            Mode::Position | Mode::Rows | Mode::All => fixed,
            _ => None,
        };
        if let Some(Preset { text, .. }) = needs_text.map(Arc::as_ref) {
            self.fault(
                "cvc-elt.5.1.1",
                format!("the xsi:type of <{name}> must allow the text {text:?}"),
            );
        }
        self.enter(pass, at, id, kind, mode);
        self.top().takes_text |= mode == Mode::Skip;
        if self.identities.is_active() || element.is_some_and(|it| !it.constraints.is_empty()) {
            self.open_identities(pass, at);
        }
        self.attributes(pass, at, kind);
        at + 1
    }

    /// Passes over an element and all that it holds.
    fn skip(&mut self, pass: &Pass<'_>, at: usize) -> usize {
        let close = pass.tape.close_of(at);
        if !self.faults.is_empty() {
            self.pardon(pass.tape, at..close);
        }
        if close == pass.tape.pause() && self.top().mode != Mode::Skip {
            self.push(Mode::Skip, at);
        }
        // Its close is passed over too, since no frame has its depth.
        close
    }

    #[cold]
    fn undeclared(&mut self, pass: &Pass<'_>, at: usize) {
        let (model, name) = (pass.model, pass.name(at));
        let (found, actual) = (
            pass.tape.qualified_name(at),
            shown_namespace(pass.tape.namespace(at)),
        );
        let roots = || {
            model
                .roots
                .iter()
                .map(|&it| &model.elements[it])
                .filter(|it| !it.is_abstract)
        };
        let main = roots().next().map(|it| it.name.namespace);
        let detail = match (roots().find(|it| it.name.local == name.local), main) {
            (Some(namesake), _) => {
                let wanted = model.symbols.place(namesake.name.namespace);
                format!("<{found}> must be in {wanted}, but is in {actual}")
            }
            (None, Some(main)) if self.frames.len() == 1 => {
                let has_namespace = roots().any(|it| it.name.namespace == name.namespace);
                let wanted = if has_namespace { name.namespace } else { main };
                let names = roots().filter(|it| it.name.namespace == wanted);
                let names = listed(names.map(|it| format!("<{}>", model.local(it.name))));
                match has_namespace {
                    true => format!("expected the root {names}, found <{found}>"),
                    false => {
                        let wanted = model.symbols.place(wanted);
                        format!(
                            "expected the root {names} in {wanted}, found <{found}> in {actual}"
                        )
                    }
                }
            }
            _ => format!("the schema does not declare <{found}> in {actual}"),
        };
        self.fault("cvc-elt.1", detail);
    }
}

/// The type that an `xsi:type` names, or else the rule that it breaks and how.
fn named_type(
    pass: &Pass<'_>,
    at: usize,
    written: &str,
    declared: TypeId,
    blocked: Methods,
) -> Result<TypeId, (&'static str, String)> {
    let model = pass.model;
    let resolved = split_qname(written).and_then(|it| Some((pass.resolve(at, it.0)?, it.1)));
    let malformed = || {
        (
            "cvc-elt.4.1",
            "must be a name whose prefix is declared".to_owned(),
        )
    };
    let (namespace, local) = resolved.ok_or_else(malformed)?;
    let name = Name {
        namespace: model.symbols.find(&namespace),
        local: model.symbols.find(local),
    };
    let base = model.type_name(declared);
    match model.global_types.get(&name) {
        Some(&kind) if model.derives(kind, declared, blocked) => Ok(kind),
        Some(&kind) if model.derives(kind, declared, Methods::NONE) => Err((
            "cvc-elt.4.3",
            format!("is derived from `{base}` in a way that the schema blocks"),
        )),
        Some(_) => Err(("cvc-elt.4.3", format!("must be derived from `{base}`"))),
        None => {
            let mut names = model.types.iter().filter_map(|it| it.name);
            let other = names
                .find(|it| it.local == name.local)
                .map(|it| it.namespace);
            let note = other.map(|it| format!(", but there is one in {}", model.symbols.place(it)));
            let place = shown_namespace(&namespace);
            Err((
                "cvc-elt.4.2",
                format!("names no type in {place}{}", note.unwrap_or_default()),
            ))
        }
    }
}
