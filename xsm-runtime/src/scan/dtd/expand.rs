//! References to general entities, and the attribute values that hold them.

use foldhash::HashSet;
use smol_str::SmolStr;

use super::{Dtd, EntityValue};
use crate::scan::html;
use crate::scan::names::malformed;
use crate::scan::options::Limit;
use crate::scan::reference::{self, Reference};
use crate::scan::repair::Repair;
use crate::scan::rules::{Fault, Rules};
use crate::{Error, Result};

pub(in crate::scan) fn entity_loop(name: &str) -> Error {
    malformed(format!("the entity {name} refers to itself, in a loop"))
}

/// The index of the entity that a document refers to. `None` if nothing could have declared it.
pub(in crate::scan) fn find_entity<'a>(
    dtd: Option<&'a Dtd>,
    name: &str,
    rules: &Rules,
) -> Result<Option<(&'a Dtd, usize)>> {
    let Some(dtd) = dtd else {
        return Ok(None);
    };
    match dtd.entities.get_full(name) {
        Some((_, _, entity)) if entity.is_external && dtd.is_standalone => Err(malformed(format!(
            "the document says it is standalone, but the entity &{name}; is declared outside it"
        ))),
        Some((index, ..)) => Ok(Some((dtd, index))),
        None if rules.options.repairs_html && html::characters(name).is_some() => Ok(None),
        None if dtd.is_partial && !rules.options.load_dtd => Err(malformed(format!(
            "the entity &{name}; is not declared in the document; --load-dtd reads its DTD from a local file"
        ))),
        None => Ok(None),
    }
}

/// Repairs a reference that resolves to nothing, or refuses it. Gives the text to put in its
/// place, and how much of `written` that replaces.
pub(in crate::scan) fn repair_reference(
    reference: Reference,
    written: &str,
    rules: &mut Rules,
) -> Result<(SmolStr, usize)> {
    let whole = |character: char| (SmolStr::from_iter([character]), written.len());
    let ampersand = (SmolStr::new_static("&"), 1);
    match reference {
        Reference::Character(character) | Reference::Predefined(character) => Ok(whole(character)),
        // It goes on the tape as itself, so that a writer finds it in a copy as it does in a value.
        Reference::Control(character) if rules.is_version_1_1 => {
            crate::xml::note_control();
            Ok(whole(character))
        }
        Reference::Surrogates(character) => rules
            .repair(Repair::SurrogatePair, written)
            .map(|()| whole(character)),
        Reference::Illegal | Reference::Control(_) => rules
            .repair(Repair::IllegalReference, written)
            .map(|()| (SmolStr::default(), written.len())),
        Reference::Entity(name) => match html::characters(name) {
            Some(text) if rules.options.repairs_html => rules
                .repair(Repair::HtmlEntity, written)
                .map(|()| (SmolStr::new_static(text), written.len())),
            Some(_) if !rules.options.lenient => {
                let refusal = Repair::UndeclaredEntity.refusal(written);
                let advice = "--repair html-entities reads it as HTML does";
                Err(malformed(format!("{}; {advice}", refusal.message())))
            }
            _ => rules
                .repair(Repair::UndeclaredEntity, written)
                .map(|()| ampersand),
        },
        Reference::Bare => rules.repair(Repair::BareAmpersand, "").map(|()| ampersand),
    }
}

/// The normalized value of an attribute (XML 1.0, 3.3.3), but for the collapsing of spaces.
pub(in crate::scan) fn expand_attribute(
    written: &str,
    dtd: Option<&Dtd>,
    rules: &mut Rules,
) -> Result<String, Fault> {
    let mut expansion = Expansion {
        value: String::new(),
        rest: written,
        suspended: Vec::new(),
        active: HashSet::default(),
    };
    let mut offset = 0;
    loop {
        let plain = expansion
            .rest
            .bytes()
            .take_while(|&byte| byte >= b' ' && byte != b'&' && byte != b'<')
            .count();
        expansion.value.push_str(&expansion.rest[..plain]);
        expansion.rest = &expansion.rest[plain..];
        if expansion.suspended.is_empty() {
            offset = written.len() - expansion.rest.len();
        }
        if !expansion.step(dtd, rules).map_err(Fault::at(offset))? {
            return Ok(expansion.value);
        }
    }
}

struct Expansion<'a> {
    value: String,
    rest: &'a str,
    /// Each entity being read, and the text after the reference to it.
    suspended: Vec<(usize, &'a str)>,
    active: HashSet<usize>,
}

impl<'a> Expansion<'a> {
    /// Reads past one special character, or the end of an entity. Says false at the very end.
    fn step(&mut self, dtd: Option<&'a Dtd>, rules: &mut Rules) -> Result<bool> {
        rules.check(Limit::Tag, self.value.len())?;
        match self.rest.as_bytes().first() {
            None => {
                let Some((entity, after)) = self.suspended.pop() else {
                    return Ok(false);
                };
                self.active.remove(&entity);
                self.rest = after;
            }
            Some(b'<') => {
                return Err(malformed(
                    "an attribute's value may not contain <, even through an entity",
                ));
            }
            Some(b'&') => self.reference(dtd, rules)?,
            Some(&control) => {
                let is_blank = matches!(control, b'\t' | b'\n' | b'\r');
                self.value.push(if is_blank { ' ' } else { control.into() });
                self.rest = &self.rest[1..];
            }
        }
        Ok(true)
    }

    fn reference(&mut self, dtd: Option<&'a Dtd>, rules: &mut Rules) -> Result<()> {
        let (reference, length) = reference::read(self.rest);
        if let Reference::Entity(name) = reference
            && let Some((dtd, entity)) = find_entity(dtd, name, rules)?
        {
            let EntityValue::Internal(text) = dtd.entity_value(entity) else {
                return Err(malformed(format!(
                    "an attribute's value may not refer to the external entity &{name};"
                )));
            };
            if !self.active.insert(entity) {
                return Err(entity_loop(name));
            }
            self.suspended.push((entity, &self.rest[length..]));
            self.rest = text;
            rules.check(Limit::Depth, self.suspended.len())?;
            return rules.expand(text.len());
        }
        let (text, length) = repair_reference(reference, &self.rest[..length], rules)?;
        self.value.push_str(&text);
        self.rest = &self.rest[length..];
        Ok(())
    }
}
