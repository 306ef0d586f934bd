//! What start tags have looked like so far.
//!
//! Real files use few names, in few orders. So a name is checked once, when it is first met, and
//! kept as a *step*: its bytes with their punctuation, such as ` id="`, and all that follows from
//! them. After that one comparison stands for every check, and for the DTD's word on that name.
//!
//! An element's steps form a ring, in the order in which they were met. Each step also remembers
//! which one followed it last, and that is tried first. So the table grows with the names, and not
//! with their combinations.

use std::cell::Cell;
use std::sync::Arc;

use super::classes::LANES;
use super::scopes::{DEFAULT, Prefixes, UNPREFIXED};
use crate::scan::dtd::{AttributeList, AttributeType, Dtd};
use crate::scan::names::{is_space, leading_name, leading_space, split_qualified};
use crate::scan::reference;
use crate::scan::token::flag;

/// Past either of these, all is forgotten.
const MOST_STEPS: usize = 1 << 14;
const MOST_LITERAL_BYTES: usize = 1 << 20;

/// These bound the searches. A tag that would pass one is left to the general tier.
const LONGEST_RING: usize = 250;
const LONGEST_CHAIN: usize = 8;
pub(super) const LONGEST_LITERAL: usize = 1024;
const MOST_DEFAULTS: usize = 32;

const BUCKET_BITS: u32 = 12;

/// The step that stands for none. It has no bytes, so it matches anywhere.
pub(super) const UNKNOWN: u16 = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Part {
    #[default]
    Unknown,
    /// The element's name.
    Element,
    /// One byte of white space, a name, `=` and the opening quote.
    Attribute,
    /// `>`, perhaps after one byte of white space.
    End,
    /// The same with `/>`.
    EmptyEnd,
}

#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Step {
    /// The first of its bytes, none of which is `<`.
    pub head: [u8; LANES],
    /// An attribute has a bit that its name alone has in this element, or none if the tag needs a
    /// closer look. An element has those of the attributes that the DTD supplies.
    pub bit: u64,
    /// Where all of its bytes are.
    literal: u32,
    pub length: u16,
    /// Where in them an attribute's local name starts and ends. An element has the next element
    /// of its bucket here, and the number of its defaults, which are the steps just after it.
    pub local: u16,
    pub name_end: u16,
    pub next: Cell<u16>,
    pub ring: u16,
    /// Tells the element's attribute names apart.
    pub name_number: u16,
    pub part: Part,
    pub quote: u8,
    /// The quote, unless the DTD gives the value a type, so that its spaces matter.
    pub plain_end: u8,
    pub flags: u8,
    /// The prefix that it uses or declares.
    pub prefix: u8,
    pub declares: bool,
    /// Whether another prefix has been seen with this local name.
    pub has_twin: bool,
}

impl Step {
    #[inline(always)]
    pub fn next_in_bucket(&self) -> u16 {
        self.local
    }
}

/// What besides its bytes bears on a step.
#[derive(Debug, Default)]
struct Grounds {
    dtd: Option<Arc<Dtd>>,
    most_attributes: u64,
}

/// Every step's `next`, `ring` and bucket link, and every bucket, is the index of a step.
#[derive(Debug)]
pub(super) struct Layouts {
    pub steps: Vec<Step>,
    pub buckets: Box<[u16; 1 << BUCKET_BITS]>,
    pub prefixes: Prefixes,
    literals: String,
    grounds: Grounds,
}

impl Default for Layouts {
    fn default() -> Self {
        Self {
            steps: vec![Step::default()],
            buckets: Box::new([UNKNOWN; _]),
            prefixes: Prefixes::default(),
            literals: String::new(),
            grounds: Grounds::default(),
        }
    }
}

/// The bucket of a name, given its length and a way to read eight bytes at an offset in it.
#[inline(always)]
pub(super) fn bucket(length: usize, word: impl Fn(usize) -> u64) -> usize {
    let last = length.saturating_sub(8);
    let mixed = word(0).rotate_left(24) ^ word(last / 2).rotate_left(45);
    let sample = if length < 8 {
        word(0) & !(u64::MAX << (8 * length))
    } else {
        mixed ^ word(last) ^ length as u64
    };
    (sample.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKET_BITS)) as usize
}

impl Layouts {
    /// Forgets what was learnt under another DTD or limit.
    #[inline]
    pub fn adopt(&mut self, dtd: Option<&Arc<Dtd>>, most_attributes: u64) {
        let dtd = dtd.filter(|dtd| dtd.affects_tags());
        if self.grounds.dtd.as_ref().map(Arc::as_ptr) != dtd.map(Arc::as_ptr)
            || self.grounds.most_attributes != most_attributes
        {
            self.clear();
            self.grounds = Grounds {
                dtd: dtd.cloned(),
                most_attributes,
            };
        }
    }

    /// The DTD, if it can change a tag.
    #[inline(always)]
    pub fn dtd(&self) -> Option<&Dtd> {
        self.grounds.dtd.as_deref()
    }

    pub fn is_full(&self) -> bool {
        self.steps.len() > MOST_STEPS
            || self.literals.len() > MOST_LITERAL_BYTES
            || self.prefixes.is_full()
    }

    pub fn clear(&mut self) {
        if self.steps.len() > 1 {
            self.steps.truncate(1);
            self.buckets.fill(UNKNOWN);
            self.literals.clear();
        }
        self.prefixes.clear();
    }

    #[inline]
    pub fn literal(&self, step: &Step) -> &str {
        &self.literals[step.literal as usize..][..step.length.into()]
    }

    /// The attributes that the DTD supplies to an element. Each one's bytes include its value.
    #[inline]
    pub fn defaults(&self, element: u16) -> std::ops::Range<u16> {
        element + 1..element + 1 + self.steps[usize::from(element)].name_end
    }

    /// Learns the steps of the start tag at `tag`, as far as it is well-formed and within bounds.
    /// `padded` is the text with its padding.
    pub fn learn(&mut self, text: &str, padded: &[u8], tag: usize) -> Option<()> {
        let name = leading_name(&text[tag + 1..]);
        let dtd = self.grounds.dtd.clone();
        let list = (dtd.as_deref()).and_then(|dtd| dtd.effective_attributes(name));
        let word = |at: usize| u64::from_le_bytes(*padded[tag + 1 + at..].first_chunk().unwrap());
        let mut rest = &text[tag + 1 + name.len()..];
        // The name may have been cut short by the end of the window.
        (!name.is_empty() && !rest.is_empty()).then_some(())?;
        let element = self.element(name, bucket(name.len(), word), list)?;
        let mut previous = element;
        for _ in 0..LONGEST_RING {
            rest = &rest[leading_space(rest).saturating_sub(1)..];
            let literal = leading_literal(rest)?;
            let step = self.step(element, previous, literal, list)?;
            self.steps[usize::from(previous)].next.set(step);
            let Step { part, quote, .. } = self.steps[usize::from(step)];
            if part != Part::Attribute {
                return Some(());
            }
            let value = &rest[literal.len()..];
            let end = memchr::memchr2(quote, b'<', value.as_bytes())?;
            (value.as_bytes()[end] == quote).then_some(())?;
            (previous, rest) = (step, &value[end + 1..]);
        }
        None
    }

    fn element(&mut self, name: &str, bucket: usize, list: Option<&AttributeList>) -> Option<u16> {
        let mut known = self.buckets[bucket];
        for place in 1..=LONGEST_CHAIN {
            let step = &self.steps[usize::from(known)];
            if known == UNKNOWN {
                break;
            } else if self.literal(step) == name {
                return Some(known);
            } else if place == LONGEST_CHAIN {
                self.steps[usize::from(known)].local = UNKNOWN;
                break;
            }
            known = step.next_in_bucket();
        }
        let (prefix, _) = split_qualified(name).ok()?;
        let defaults = || list.into_iter().flat_map(AttributeList::defaults);
        let is_short = |(name, value): (&str, &str)| name.len() + value.len() < LONGEST_LITERAL / 8;
        (defaults().nth(MOST_DEFAULTS).is_none() && defaults().all(is_short)).then_some(())?;
        let step = Step {
            part: Part::Element,
            local: self.buckets[bucket],
            ring: self.steps.len() as u16,
            prefix: self.prefixes.number(prefix)?,
            flags: if prefix.is_empty() { 0 } else { flag::PREFIXED },
            ..Step::default()
        };
        let element = self.push(step, name)?;
        for (name, value) in defaults() {
            let mut literal = format!(" {name}=\"");
            let mut step = self.attribute(element, &literal, list)?;
            reference::escape_attribute(value, &mut literal);
            literal.push('"');
            if literal.contains('&') {
                step.flags |= flag::ESCAPED;
            }
            let bit = if step.bit == 0 { u64::MAX } else { step.bit };
            self.push(step, &literal)?;
            let element = &mut self.steps[usize::from(element)];
            (element.bit, element.name_end) = (element.bit | bit, element.name_end + 1);
        }
        self.buckets[bucket] = element;
        Some(element)
    }

    /// The steps of a ring, from the one after `start` to `start` itself.
    fn ring(&self, start: u16) -> impl Iterator<Item = u16> {
        let after = |step: u16| self.steps[usize::from(step)].ring;
        std::iter::successors(Some(after(start)), move |&step| {
            (step != start).then(|| after(step))
        })
    }

    /// Finds or makes the step with these bytes. A new one goes after `previous`.
    fn step(
        &mut self,
        element: u16,
        previous: u16,
        literal: &str,
        list: Option<&AttributeList>,
    ) -> Option<u16> {
        let mut count = 0;
        for known in self.ring(previous) {
            if self.literal(&self.steps[usize::from(known)]) == literal {
                return Some(known);
            }
            count += 1;
        }
        (count < LONGEST_RING).then_some(())?;
        let ending = |part| Step {
            part,
            ..Step::default()
        };
        let mut step = match literal.as_bytes() {
            [.., b'/', b'>'] => ending(Part::EmptyEnd),
            [.., b'>'] => ending(Part::End),
            _ => self.attribute(element, literal, list)?,
        };
        step.ring = self.steps[usize::from(previous)].ring;
        let step = self.push(step, literal)?;
        self.steps[usize::from(previous)].ring = step;
        Some(step)
    }

    fn attribute(
        &mut self,
        element: u16,
        literal: &str,
        list: Option<&AttributeList>,
    ) -> Option<Step> {
        let name = leading_name(&literal[1..]);
        let (prefix, local) = split_qualified(name).ok()?;
        let declared_prefix = match (prefix, local) {
            ("xmlns", "xml" | "xmlns") => return None,
            ("xmlns", _) => Some(local),
            ("", "xmlns") => Some(""),
            _ => None,
        };
        let kind = list.and_then(|list| list.get(name)).map(|it| &it.kind);
        let quote = *literal.as_bytes().last()?;
        let mut step = Step {
            part: Part::Attribute,
            local: u16::try_from(1 + name.len() - local.len()).ok()?,
            name_end: u16::try_from(1 + name.len()).ok()?,
            quote,
            plain_end: match kind {
                None | Some(AttributeType::Text) => quote,
                Some(_) => 0,
            },
            flags: kind.map_or(0, AttributeType::identity_flag),
            prefix: match (declared_prefix, prefix) {
                (None, "") => UNPREFIXED,
                (Some(""), _) => DEFAULT,
                _ => self.prefixes.number(declared_prefix.unwrap_or(prefix))?,
            },
            declares: declared_prefix.is_some(),
            ..Step::default()
        };
        let uses_prefix = |step: &Step| !step.declares && step.prefix != UNPREFIXED;
        let others = self.defaults(element).chain(self.ring(element));
        let others = others.map(|other| &self.steps[usize::from(other)]);
        for other in others.filter(|other| other.part == Part::Attribute) {
            let other_name = &self.literal(other)[..other.name_end.into()];
            if other_name[1..] == *name {
                (step.name_number, step.bit) = (other.name_number, other.bit);
                step.has_twin = other.has_twin;
                return Some(step);
            }
            step.name_number = step.name_number.max(other.name_number + 1);
            step.has_twin |= uses_prefix(&step)
                && uses_prefix(other)
                && other_name[other.local.into()..] == *local;
        }
        // A tag in which each attribute has a bit is within the limit, and never has the last bit.
        let has_room = u64::from(step.name_number) < self.grounds.most_attributes.min(63);
        if has_room && !step.declares && !step.has_twin {
            step.bit = 1 << step.name_number;
        }
        Some(step)
    }

    fn push(&mut self, mut step: Step, literal: &str) -> Option<u16> {
        (literal.len() <= LONGEST_LITERAL).then_some(())?;
        let first = literal.len().min(LANES);
        step.head[..first].copy_from_slice(&literal.as_bytes()[..first]);
        (step.literal, step.length) = (self.literals.len() as u32, literal.len() as u16);
        self.literals.push_str(literal);
        self.steps.push(step);
        Some(self.steps.len() as u16 - 1)
    }
}

/// How many attribute names an element can have.
pub(super) const MOST_NAMES: usize = LONGEST_RING + MOST_DEFAULTS;

/// The bytes of the step that `text` starts with.
fn leading_literal(text: &str) -> Option<&str> {
    let space = usize::from(is_space(*text.as_bytes().first()?));
    let after = match &text[space..] {
        rest if let Some(after) = rest.strip_prefix('>').or(rest.strip_prefix("/>")) => after,
        rest => {
            let name = leading_name(rest);
            (space > 0 && !name.is_empty()).then_some(())?;
            let value = rest[name.len()..].trim_ascii_start().strip_prefix('=')?;
            value.trim_ascii_start().strip_prefix(['"', '\''])?
        }
    };
    Some(&text[..text.len() - after.len()])
}
