//! The text of an element against its simple type, and against any default or fixed value.

use smol_str::SmolStr;

use super::{Frame, Pass, XsdChecker, invalid};
use crate::scan::xsd::simple::{Flaw, Misfit, words};
use crate::scan::xsd::{Model, Preset, STRING, TypeId};
use crate::xml::XML_NAMESPACE;
use crate::{Error, ErrorKind};

/// What a prefix, which may be empty, means among these declarations.
pub(super) fn resolve<'a>(
    mut in_scope: impl Iterator<Item = (&'a str, &'a str)>,
    prefix: &str,
) -> Option<SmolStr> {
    match (in_scope.find(|it| it.0 == prefix), prefix) {
        (Some((_, namespace)), _) => Some(namespace.into()),
        (None, "") => Some(SmolStr::default()),
        (None, "xml") => Some(SmolStr::new_static(XML_NAMESPACE)),
        (None, _) => None,
    }
}

/// The error for a value that does not fit its type. `subject` says whose it is.
#[cold]
pub(super) fn bad_value(model: &Model, subject: &str, misfit: Misfit, text: &str) -> Error {
    let (rule, demand) = misfit.describe(model);
    let error = match (misfit.flaw, misfit.item) {
        (Flaw::TooAmbiguous(_), _) => {
            let message =
                format!("{subject} must {demand}, whose counts leave too many ways to read it");
            Error::new(ErrorKind::Limit, message)
        }
        (_, None) => invalid(rule, format!("{subject} must {demand}")),
        (_, Some(index)) => {
            let item = words(text).nth(index).unwrap_or_default();
            return invalid(
                rule,
                format!("item {} of {subject} must {demand}", index + 1),
            )
            .with_value(item);
        }
    };
    error.with_value(text)
}

#[cold]
pub(super) fn not_as_fixed(rule: &str, subject: &str, fixed: &Preset, text: &str) -> Error {
    invalid(rule, format!("{subject} must be {:?}", fixed.text)).with_value(text)
}

impl XsdChecker {
    pub(super) fn start_value(&mut self, pass: &Pass<'_>, open: usize, kind: TypeId) {
        self.text.clear();
        if (pass.plans[kind].value).is_some_and(|it| pass.model.simple(it).has_prefixes) {
            let in_scope = pass.tape.namespaces_in_scope(open);
            self.prefixes = in_scope.map(|it| (it.0.into(), it.1.into())).collect();
        }
    }

    /// Checks the text of the innermost element.
    pub(super) fn end_value(&mut self, pass: &Pass<'_>, frame: &Frame) {
        let (model, depth) = (pass.model, self.frames.len() - 1);
        let kind = pass.plans[frame.kind].value.unwrap_or(STRING);
        let element = frame.element.map(|it| &model.elements[it]);
        let preset = element.and_then(|it| it.preset.as_deref());
        let supplied = preset.filter(|_| self.text.is_empty());
        let fixed = preset.filter(|it| it.is_fixed && supplied.is_none());
        let mut text = std::mem::take(&mut self.text);
        text.push_str(supplied.map_or("", |it| &it.text));
        let prefixes =
            |prefix: &str| resolve(self.prefixes.iter().map(|it| (&*it.0, &*it.1)), prefix);
        let mut verdict = self.judge.check(
            model,
            kind,
            &text,
            &prefixes,
            frame.is_field || fixed.is_some(),
        );
        if let Some(supplied) = supplied.filter(|_| element.is_some_and(|it| it.kind == frame.kind))
        {
            // Its prefixes are those of the schema.
            self.judge.key.clone_from(&supplied.key);
            verdict = Ok(());
        }
        let subject = |checker: &Self| format!("<{}>", checker.innermost_name(pass));
        let error = match (verdict, fixed) {
            (Err(misfit), _) => Some(bad_value(model, &subject(self), misfit, &text)),
            (_, Some(fixed)) if fixed.key != self.judge.key && fixed.text != text => {
                Some(not_as_fixed("cvc-elt.5.2.2", &subject(self), fixed, &text))
            }
            _ => None,
        };
        if let Some(error) = error {
            self.pardon_values(&[&text]);
            let start = self.start(pass, depth);
            self.faults.push(error.in_input(start.into()));
        } else {
            if !self.judge.mentions.is_empty() {
                let (start, name) = (
                    self.start(pass, depth),
                    SmolStr::new(self.innermost_name(pass)),
                );
                self.note_mentions(start, &name, "");
            }
            if frame.is_field && pass.plans[frame.kind].value.is_some() {
                self.offer(pass, None, Some(&text));
            }
        }
        text.clear();
        self.text = text;
    }
}
