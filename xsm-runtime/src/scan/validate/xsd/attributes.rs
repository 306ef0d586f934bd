//! The attributes of a start tag against its type.

use std::borrow::Cow;

use foldhash::HashSet;

use super::memo::Key;
use super::values::{bad_value, not_as_fixed};
use super::{Pass, XsdChecker, invalid};
use crate::scan::token::{AttributeSpan, flag};
use crate::scan::xsd::simple::{Form, listed};
use crate::scan::xsd::{Attribute, Name, Process, STRING, TypeId, XSI, shown_namespace};
use crate::scan::{Tape, reference};

/// How many attributes of one tag are reported as not allowed.
const MOST_STRAYS: usize = 200;

/// An attribute on the tape, and the index of its start tag.
#[derive(Clone, Copy)]
struct Written<'a> {
    tape: &'a Tape,
    span: &'a AttributeSpan,
    at: usize,
}

impl<'a> Written<'a> {
    #[inline]
    fn all(tape: &'a Tape, at: usize) -> impl Iterator<Item = Self> {
        let range = tape.tokens[at].attributes as usize..tape.tokens[at + 1].attributes as usize;
        tape.attributes[range]
            .iter()
            .map(move |span| Self { tape, span, at })
    }

    #[inline]
    fn local(self) -> &'a str {
        self.tape.string(self.span.local, self.span.name_end)
    }

    #[inline]
    fn value(self) -> Cow<'a, str> {
        let written = self.tape.string(self.span.value, self.span.value_end);
        match self.span.flags & flag::ESCAPED {
            0 => written.into(),
            _ => reference::attribute_value(written).into(),
        }
    }

    fn name(self, pass: &Pass<'_>) -> Name {
        Name {
            namespace: pass.namespaces[self.span.binding as usize],
            local: pass.model.symbols.find(self.local()),
        }
    }

    fn qualified_name(self) -> String {
        match self.tape.binding(self.span.binding).0 {
            "" => self.local().to_owned(),
            prefix => format!("{prefix}:{}", self.local()),
        }
    }

    fn subject(self) -> String {
        subject(&self.qualified_name(), self.tape.qualified_name(self.at))
    }
}

/// What messages call an attribute, or an element if `attribute` is empty.
pub(super) fn subject(attribute: &str, element: &str) -> String {
    match attribute {
        "" => format!("<{element}>"),
        _ => format!("the attribute {attribute} of <{element}>"),
    }
}

impl XsdChecker {
    #[inline(never)]
    pub(super) fn attributes(&mut self, pass: &Pass<'_>, at: usize, kind: TypeId) {
        let declared = pass
            .model
            .complex(kind)
            .map_or(&[][..], |it| &it.attributes);
        let (mut required, mut wild_ids, mut strays) = (0, 0, Vec::new());
        let is_id = |it: &Attribute| pass.model.simple(it.kind).form == Form::Id;
        for written in Written::all(pass.tape, at) {
            let (namespace, local) = (
                pass.namespaces[written.span.binding as usize],
                written.local(),
            );
            let key = Key::new(kind as u32, namespace, local.as_bytes());
            let index = *self.attribute_uses.get(key, local.as_bytes(), || {
                let name = written.name(pass);
                declared.iter().position(|it| it.name == name)
            });
            let attribute = match index {
                Some(index) => Some(&declared[index]),
                None => match admitted(pass, written, kind) {
                    Ok(attribute) => attribute,
                    Err(()) => {
                        strays.push(written);
                        continue;
                    }
                },
            };
            if let Some(attribute) = attribute {
                required += usize::from(attribute.is_required);
                wild_ids += usize::from(index.is_none() && is_id(attribute));
                self.attribute(pass, written, attribute);
            } else if self.identities.has_targets() && namespace == XSI {
                let value = written.value();
                _ = self
                    .judge
                    .check(pass.model, STRING, &value, &|_| None, true);
                self.offer(pass, Some(written.name(pass)), Some(&value));
            } else if self.identities.has_targets() {
                // With no declaration it has no type, and so no value to compare.
                self.offer(pass, Some(written.name(pass)), None);
            }
        }
        let plan = &pass.plans[kind];
        if !strays.is_empty() || required < plan.required {
            self.mismatched_attributes(pass, at, kind, &strays);
        }
        if wild_ids > 1 || wild_ids == 1 && declared.iter().any(is_id) {
            let element = pass.tape.qualified_name(at);
            self.fault(
                "cvc-complex-type.5",
                format!("<{element}> may have only one attribute of the type ID, and none besides one that its type declares"),
            );
        }
        if plan.minds_absence || self.identities.has_targets() {
            self.supply_defaults(pass, at, declared);
        }
    }

    #[inline(always)]
    fn attribute(&mut self, pass: &Pass<'_>, written: Written<'_>, attribute: &Attribute) {
        let (value, is_wanted) = (written.value(), self.identities.has_targets());
        let fixed = attribute.preset.as_deref().filter(|it| it.is_fixed);
        let prefixes = |prefix: &str| pass.resolve(written.at, prefix);
        let needs_key = is_wanted || fixed.is_some();
        if let Err(misfit) =
            self.judge
                .check(pass.model, attribute.kind, &value, &prefixes, needs_key)
        {
            self.pardon_values(&[&value]);
            return self
                .faults
                .push(bad_value(pass.model, &written.subject(), misfit, &value));
        } else if let Some(fixed) = fixed.filter(|it| it.key != self.judge.key) {
            return self.faults.push(not_as_fixed(
                "cvc-attribute.4",
                &written.subject(),
                fixed,
                &value,
            ));
        }
        if !self.judge.mentions.is_empty() {
            let start = self.position(pass.tape, written.at);
            self.note_mentions(start, pass.tape.qualified_name(written.at), written.local());
        }
        if is_wanted {
            self.offer(pass, Some(attribute.name), Some(&value));
        }
    }

    /// An absent attribute with a default still counts as a reference, and as a field.
    fn supply_defaults(&mut self, pass: &Pass<'_>, at: usize, declared: &[Attribute]) {
        let mut present = None;
        for attribute in declared {
            let is_absent = |_: &_| {
                !present
                    .get_or_insert_with(|| names_at(pass, at))
                    .contains(&attribute.name)
            };
            let Some(preset) = attribute.preset.as_ref().filter(is_absent) else {
                continue;
            };
            _ = self
                .judge
                .check(pass.model, attribute.kind, &preset.text, &|_| None, false);
            let start = self.position(pass.tape, at);
            self.note_mentions(
                start,
                pass.tape.qualified_name(at),
                pass.model.local(attribute.name),
            );
            self.judge.key.clone_from(&preset.key);
            self.offer(pass, Some(attribute.name), Some(&preset.text));
        }
    }

    /// Reports the attributes that may not be there, and those that are missing.
    #[cold]
    fn mismatched_attributes(
        &mut self,
        pass: &Pass<'_>,
        at: usize,
        kind: TypeId,
        strays: &[Written<'_>],
    ) {
        let (model, element) = (pass.model, pass.tape.qualified_name(at));
        let complex = model.complex(kind);
        let declared = complex.into_iter().flat_map(|it| &it.attributes);
        let present = names_at(pass, at);
        let mut absent = Vec::from_iter(declared.filter(|it| !present.contains(&it.name)));
        absent.sort_by_key(|it| !it.is_required);
        for stray in strays.iter().take(MOST_STRAYS) {
            let (name, subject) = (stray.name(pass), stray.subject());
            let actual = shown_namespace(pass.tape.binding(stray.span.binding).1);
            let wildcard = complex.and_then(|it| it.wildcard.as_ref());
            let is_like =
                |it: &&Attribute| model.local(it.name).eq_ignore_ascii_case(stray.local());
            let detail = match absent
                .iter()
                .position(is_like)
                .map(|it| absent.remove(it).name)
            {
                Some(meant) if meant.namespace != name.namespace => {
                    format!(
                        "{subject} must be in {}, but is in {actual}",
                        model.symbols.place(meant.namespace)
                    )
                }
                Some(meant) => format!("{subject} must be spelt {}", model.local(meant)),
                None if wildcard.is_some_and(|it| it.admits(name.namespace)) => {
                    format!("the schema does not declare {subject} in {actual}")
                }
                None => {
                    let names = absent.iter().map(|it| model.local(it.name).to_owned());
                    let any = wildcard.map(|it| format!("one {}", it.describe(&model.symbols)));
                    let names = listed(names.chain(any));
                    let advice = if names.is_empty() { "" } else { "; expected " };
                    format!("{subject} is not allowed{advice}{names}")
                }
            };
            self.faults
                .push(invalid("cvc-complex-type.3.2", detail).with_value(stray.value()));
        }
        for missing in absent.iter().filter(|it| it.is_required) {
            let place = match model.symbols.text(missing.name.namespace) {
                "" => String::new(),
                namespace => format!(" in {}", shown_namespace(namespace)),
            };
            let local = model.local(missing.name);
            self.fault(
                "cvc-complex-type.4",
                format!("<{element}> lacks the attribute {local}{place}"),
            );
        }
    }
}

fn names_at(pass: &Pass<'_>, at: usize) -> HashSet<Name> {
    Written::all(pass.tape, at)
        .map(|it| it.name(pass))
        .collect()
}

/// Whether an attribute that a type does not list may be there, and any declaration to check it by.
fn admitted<'a>(
    pass: &Pass<'a>,
    written: Written<'_>,
    kind: TypeId,
) -> Result<Option<&'a Attribute>, ()> {
    const ALWAYS: [&str; 4] = ["type", "nil", "schemaLocation", "noNamespaceSchemaLocation"];
    let namespace = pass.namespaces[written.span.binding as usize];
    if namespace == XSI && ALWAYS.contains(&written.local()) {
        return Ok(None);
    }
    let wildcard = pass.model.complex(kind).and_then(|it| it.wildcard.as_ref());
    let declaration = || pass.model.global_attributes.get(&written.name(pass));
    match wildcard
        .filter(|it| it.admits(namespace))
        .ok_or(())?
        .process
    {
        Process::Skip => Ok(None),
        Process::Lax => Ok(declaration()),
        Process::Strict => declaration().map(Some).ok_or(()),
    }
}
