//! The validity constraints of XML 1.0.
//!
//! The few that only the scanner can see are there: those on parameter entities, on declarations
//! made twice, and on the attributes of a standalone document.

mod attributes;
mod automaton;
mod declarations;
mod flatten;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use smol_str::SmolStr;

use self::attributes::{Ids, Tag};
use self::automaton::{Automaton, State, Symbol};
pub use self::flatten::flatten;
use super::{Aside, Asides, Report, Violation, invalid};
use crate::scan::dtd::{AttributeList, Content, Dtd, Presence, Term};
use crate::scan::{Kind, Options, Tape};
use crate::{Error, ErrorKind, Result};

const ELEMENT_VALID: &str = "Element Valid";

/// What an element may hold besides elements.
#[derive(Clone, Copy, PartialEq)]
enum Filling {
    Nothing,
    /// Comments and instructions.
    Markup,
    /// Those, and white space.
    Blanks,
    Text,
}

/// An element, and how far its content has come.
#[derive(Clone, Copy)]
struct Open {
    symbol: Symbol,
    filling: Filling,
    /// `None` for ANY.
    state: Option<State>,
    /// Whether a child was out of place. The order of the rest is then not checked.
    is_lost: bool,
}

struct Declaration {
    start: Open,
    attributes: AttributeList,
    required: usize,
}

/// A DTD in the form that checking needs.
struct Rules {
    dtd: Arc<Dtd>,
    symbols: IndexSet<SmolStr>,
    declarations: HashMap<Box<[u8]>, Declaration>,
    automaton: Automaton,
}

impl Rules {
    fn new(dtd: Arc<Dtd>) -> Result<Self> {
        declarations::check(&dtd)?;
        let mut symbols = IndexSet::new();
        let mut symbol_of = |name: &str| symbols.insert_full(SmolStr::new(name)).0 as Symbol;
        let mut automaton = Automaton::new();
        let mut declarations = HashMap::default();
        for (name, content) in dtd.elements() {
            let (filling, state) = match content {
                Content::Empty => (Filling::Nothing, Some(automaton.add_mixed([].into_iter())?)),
                Content::Any => (Filling::Text, None),
                Content::Mixed(names) => {
                    let symbols = names.iter().map(|name| symbol_of(name));
                    (Filling::Text, Some(automaton.add_mixed(symbols)?))
                }
                Content::Children(particles) => {
                    let start = Some(automaton.add_children(particles, &mut symbol_of)?);
                    if dtd.is_standalone() && dtd.is_declared_outside(name) {
                        (Filling::Markup, start)
                    } else {
                        (Filling::Blanks, start)
                    }
                }
            };
            let attributes = dtd.attributes(name).cloned().unwrap_or_default();
            let presences = attributes.iter().map(|(_, it)| &it.presence);
            let declaration = Declaration {
                start: Open {
                    symbol: symbol_of(name),
                    filling,
                    state,
                    is_lost: false,
                },
                required: presences.filter(|it| **it == Presence::Required).count(),
                attributes,
            };
            declarations.insert(name.as_bytes().into(), declaration);
        }
        Ok(Self {
            dtd,
            symbols,
            declarations,
            automaton,
        })
    }

    fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol as usize]
    }

    /// The error for something that may not come at this point of `parent`.
    #[cold]
    fn unexpected(&self, what: &str, parent: Open) -> Error {
        const MOST_LISTED: usize = 12;
        let name = self.name(parent.symbol);
        let expected = parent
            .state
            .into_iter()
            .flat_map(|state| self.automaton.expected(state));
        let expected: IndexSet<_> = expected.collect();
        let listed = expected.iter().take(MOST_LISTED);
        let mut choices: Vec<_> = listed.map(|&it| format!("<{}>", self.name(it))).collect();
        choices.extend((expected.len() > MOST_LISTED).then(|| "…".to_owned()));
        choices.extend((parent.filling == Filling::Text).then(|| "text".to_owned()));
        choices.extend(self.may_end(parent).then(|| format!("</{name}>")));
        let choices = choices.join(" or ");
        invalid(
            ELEMENT_VALID,
            format!("in <{name}>, expected {choices}, found {what}"),
        )
    }

    fn may_end(&self, element: Open) -> bool {
        element.is_lost || (element.state).is_none_or(|state| self.automaton.may_end(state))
    }

    /// Whether an element's content model has a name anywhere.
    fn lists(&self, parent: Open, child: &str) -> bool {
        match self.dtd.content(self.name(parent.symbol)) {
            Some(Content::Mixed(names)) => names.iter().any(|name| name == child),
            Some(Content::Children(particles)) => {
                (particles.iter()).any(|it| matches!(&it.term, Term::Name(name) if name == child))
            }
            _ => false,
        }
    }
}

/// By default it checks each document against its own DTD.
#[derive(Default)]
pub(super) struct DtdChecker {
    /// They outlive their document, since the next one tends to have the same DTD.
    rules: Option<Rules>,
    /// Whether the rules hold for every document, whatever its DOCTYPE.
    is_fixed: bool,
    has_doctype: bool,
    open: Vec<Open>,
    ids: Ids,
    /// What is wrong with the current token, and does not keep the rest of it from being checked.
    faults: Vec<Error>,
}

impl DtdChecker {
    pub fn against(dtd: Dtd) -> Result<Self> {
        let in_schema =
            |error: Error| Error::new(ErrorKind::Query, format!("the schema is {error}"));
        Ok(Self {
            rules: Some(Rules::new(Arc::new(dtd)).map_err(in_schema)?),
            is_fixed: true,
            ..Self::default()
        })
    }

    fn aside(&mut self, aside: Aside) -> Result<()> {
        match aside {
            Aside::Doctype(_) if self.is_fixed => Ok(()),
            Aside::Doctype(dtd) => {
                self.has_doctype = true;
                if !self
                    .rules
                    .as_ref()
                    .is_some_and(|rules| Arc::ptr_eq(&rules.dtd, &dtd))
                {
                    self.rules = Some(Rules::new(dtd)?);
                }
                Ok(())
            }
            Aside::Cdata => self.allow("a CDATA section", |filling| filling == Filling::Text),
            Aside::Reference => self.allow("a reference", |filling| filling != Filling::Nothing),
        }
    }

    fn allow(&self, what: &str, is_allowed: impl Fn(Filling) -> bool) -> Result<()> {
        match (self.open.last(), &self.rules) {
            (Some(&parent), Some(rules)) if !is_allowed(parent.filling) => {
                Err(rules.unexpected(what, parent))
            }
            _ => Ok(()),
        }
    }

    fn token(&mut self, tape: &Tape, at: usize, options: &Options) -> Result<()> {
        match tape.kind(at) {
            Kind::Open => {
                let depth = self.open.len();
                let checked = self.open(tape, at, options);
                // An element that is not declared may hold anything, so that checking can go on.
                let unchecked = Open {
                    symbol: 0,
                    filling: Filling::Text,
                    state: None,
                    is_lost: false,
                };
                self.open.resize(depth + 1, unchecked);
                checked
            }
            Kind::Close => match (self.open.pop(), &self.rules) {
                (Some(element), Some(rules)) if !rules.may_end(element) => {
                    Err(rules.unexpected("its end", element))
                }
                _ => Ok(()),
            },
            Kind::Text => self.text(tape, at),
            Kind::Comment => self.allow("a comment", |filling| filling != Filling::Nothing),
            Kind::Instruction => {
                self.allow("an instruction", |filling| filling != Filling::Nothing)
            }
            Kind::DocumentStart => {
                (self.has_doctype, self.ids) = Default::default();
                self.open.clear();
                Ok(())
            }
            Kind::DocumentEnd => {
                self.faults.extend(self.ids.finish(tape));
                Ok(())
            }
            Kind::Pause => Ok(()),
        }
    }

    fn text(&self, tape: &Tape, at: usize) -> Result<()> {
        let filling = self
            .open
            .last()
            .map_or(Filling::Text, |parent| parent.filling);
        if filling == Filling::Text {
            return Ok(());
        }
        let text = tape.text(at);
        // A character reference is never white space, but an entity's CR is on the tape as one.
        let is_blank =
            text.trim_ascii().is_empty() && (tape.is_plain_text(at) || text.contains('\r'));
        match filling {
            _ if text.is_empty() => Ok(()),
            Filling::Blanks if is_blank => Ok(()),
            Filling::Markup if is_blank => Err(invalid(
                "Standalone Document Declaration",
                "the document says it is standalone, but a declaration outside it makes this white space ignorable",
            )),
            _ => self.allow("text", |_| false),
        }
    }

    fn open(&mut self, tape: &Tape, at: usize, options: &Options) -> Result<()> {
        let rules = self
            .rules
            .as_mut()
            .filter(|_| self.is_fixed || self.has_doctype);
        let Some(rules) = rules else {
            let message = "there is nothing to validate against: the document has no DOCTYPE; name a DTD or an XSD with --schema";
            return Err(Error::new(ErrorKind::Invalid, message));
        };
        let Some(declaration) = rules.declarations.get(tape.name(at)) else {
            let name = String::from_utf8_lossy(tape.name(at));
            (self.open.last_mut().into_iter()).for_each(|parent| parent.is_lost = true);
            return Err(invalid(ELEMENT_VALID, format!("<{name}> is not declared")));
        };
        let symbol = declaration.start.symbol;
        let name = &*rules.symbols[symbol as usize];
        match (self.open.last_mut(), rules.dtd.root()) {
            (Some(parent), _) => {
                if let Some(state) = parent.state {
                    match rules.automaton.step(state, symbol)? {
                        Some(next) => parent.state = Some(next),
                        None if parent.is_lost && rules.lists(*parent, name) => {}
                        None => {
                            let found = Open {
                                is_lost: false,
                                ..*parent
                            };
                            self.faults
                                .push(rules.unexpected(&format!("<{name}>"), found));
                            parent.is_lost = true;
                        }
                    }
                }
            }
            (None, Some(root)) if root != name && !options.fragment => {
                let detail = format!("the DOCTYPE names <{root}>, but the root is <{name}>");
                self.faults.push(invalid("Root Element Type", detail));
            }
            (None, _) => {}
        }
        self.open.push(declaration.start);
        let tag = Tag {
            tape,
            at,
            name,
            dtd: &rules.dtd,
            list: &declaration.attributes,
            required: declaration.required,
        };
        tag.check(&mut self.ids, &mut self.faults);
        let most = options.get_max_memory();
        if self.ids.held_bytes as u64 > most {
            let message = format!(
                "the IDs of the document pass the memory limit of {most} bytes; raise it with --max-memory SIZE"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    pub fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        options: &Options,
        report: &mut Report<'_>,
    ) -> Result<(), Violation> {
        for at in 0..=tape.pause() {
            let mut violation = |error| report(Violation { at, error });
            while let Some((_, aside)) = asides.pop_front_if(|it| it.0 <= tape.ordinal(at)) {
                self.aside(aside).or_else(&mut violation)?;
            }
            let checked = self.token(tape, at, options);
            if checked.is_err() || !self.faults.is_empty() {
                (self.faults.drain(..).chain(checked.err())).try_for_each(violation)?;
            }
        }
        self.ids.place(tape);
        Ok(())
    }
}
