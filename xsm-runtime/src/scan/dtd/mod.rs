//! Document type definitions: entities, attribute lists and content models.
//!
//! The parser checks well-formedness and keeps every declaration. It does not validate.

mod cursor;
mod effects;
mod expand;
mod model;
mod parser;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use smol_str::SmolStr;

pub(super) use self::effects::{Effect, Supplied};
pub(super) use self::expand::{entity_loop, expand_attribute, find_entity, repair_reference};
pub use self::model::{
    AttributeDeclaration, AttributeList, AttributeType, Content, EntityValue, Particle, Presence,
    Term,
};
use self::parser::Parser;
use super::external::External;
use super::options::Options;
use super::rules::{Fault, Rules};
use super::token::Position;
use crate::Result;

type Table<T> = IndexMap<SmolStr, T, foldhash::fast::RandomState>;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entity {
    value: EntityValue,
    /// Whether it was declared outside the document's own internal subset.
    is_external: bool,
    /// Whether its text can be copied into other text as it is.
    is_plain: bool,
}

/// The declarations of a DTD. Where a name is declared twice, the first holds.
///
/// ```
/// use xsm_runtime::scan::Options;
/// use xsm_runtime::scan::dtd::{Content, Dtd};
///
/// let dtd = Dtd::parse("<!ELEMENT br EMPTY>", &Options::new())?;
/// assert_eq!(dtd.content("br"), Some(&Content::Empty));
/// # Ok::<(), xsm_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dtd {
    root: Option<SmolStr>,
    elements: Table<Content>,
    attributes: Table<AttributeList>,
    entities: Table<Entity>,
    /// The elements that are declared outside the document's own internal subset.
    outside: Table<()>,
    notations: Table<()>,
    /// Of the unparsed entities that have one.
    public_ids: Table<String>,
    files: BTreeSet<Arc<Path>>,
    is_standalone: bool,
    /// Whether declarations may lie in a file that was not read.
    is_partial: bool,
    /// Bits for the names of elements whose attribute lists can change a tag.
    affected: [u64; 16],
}

impl Dtd {
    /// Reads a `.dtd` file, and the local files that it refers to.
    ///
    /// # Errors
    /// A file cannot be read, is not a well-formed DTD, or passes a limit.
    pub fn read(path: &Path, options: &Options) -> Result<Self> {
        let mut rules = Rules::new(&options.clone().load_dtd(true));
        let file = External::read(path, &mut rules)?;
        Parser::in_file(file, &mut rules)
            .external_subset()
            .map_err(|fault| fault.error)
    }

    /// Reads the text of an external subset. It opens other files only if `options` allow that.
    ///
    /// # Errors
    /// The text is not a well-formed DTD, or passes a limit.
    pub fn parse(text: &str, options: &Options) -> Result<Self> {
        let mut rules = Rules::new(options);
        rules.loaded = text.len() as u64;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Parser::in_text(&text, true, &mut rules)
            .external_subset()
            .map_err(|Fault { offset, error }| {
                error.in_input(Position::default().after(&text.as_bytes()[..offset]).into())
            })
    }

    /// Reads a whole `<!DOCTYPE … >`, and its external subset if that is wanted.
    pub(super) fn from_doctype(
        markup: &str,
        is_standalone: bool,
        rules: &mut Rules,
    ) -> Result<Self, Fault> {
        Parser::in_text(markup, false, rules).doctype(is_standalone)
    }

    /// The name that the DOCTYPE gives the root element.
    #[must_use]
    pub fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    /// What the element with this qualified name may contain.
    #[must_use]
    pub fn content(&self, element: &str) -> Option<&Content> {
        self.elements.get(element)
    }

    /// Each declared element and its content, in the order declared.
    pub fn elements(&self) -> impl Iterator<Item = (&str, &Content)> {
        self.elements
            .iter()
            .map(|(name, content)| (&**name, content))
    }

    /// The attributes declared for an element.
    #[must_use]
    pub fn attributes(&self, element: &str) -> Option<&AttributeList> {
        self.attributes.get(element)
    }

    /// What a general entity stands for.
    #[must_use]
    pub fn entity(&self, name: &str) -> Option<&EntityValue> {
        self.entities.get(name).map(|entity| &entity.value)
    }

    #[cfg(feature = "xslt")]
    pub(crate) fn public_id(&self, entity: &str) -> Option<&str> {
        self.public_ids.get(entity).map(String::as_str)
    }

    pub(crate) fn is_declared_outside(&self, element: &str) -> bool {
        self.outside.contains_key(element)
    }

    pub(crate) fn attribute_lists(&self) -> impl Iterator<Item = (&str, &AttributeList)> {
        self.attributes.iter().map(|(name, list)| (&**name, list))
    }

    pub(crate) fn entities(&self) -> impl Iterator<Item = (&str, &EntityValue)> {
        self.entities.iter().map(|(name, it)| (&**name, &it.value))
    }

    pub(crate) fn notations(&self) -> impl Iterator<Item = &str> {
        self.notations.keys().map(|name| &**name)
    }

    /// Whether a notation is declared.
    #[must_use]
    pub fn has_notation(&self, name: &str) -> bool {
        self.notations.contains_key(name)
    }

    /// The files that its parameter entities were read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| &**file)
    }

    /// Whether the document says `standalone="yes"`.
    #[must_use]
    pub fn is_standalone(&self) -> bool {
        self.is_standalone
    }

    pub(super) fn entity_name(&self, index: usize) -> &str {
        self.entities.get_index(index).map_or("", |(name, _)| name)
    }

    pub(super) fn entity_value(&self, index: usize) -> &EntityValue {
        &self.entities[index].value
    }

    /// The text of the entity that `text` starts with a reference to, and the reference's length,
    /// if that text has no markup.
    #[inline]
    pub(super) fn plain_entity(&self, text: &str) -> Option<(&str, usize)> {
        /// Longer names are left to the general path, which bounds its search.
        const LONGEST_REFERENCE: usize = 64;
        let end = text
            .bytes()
            .take(LONGEST_REFERENCE)
            .position(|byte| byte == b';')?;
        match self.entities.get(&text[1..end])? {
            Entity {
                value: EntityValue::Internal(value),
                is_plain: true,
                ..
            } => Some((value, end + 1)),
            _ => None,
        }
    }

    /// The attributes declared for an element, if they can change its tag.
    #[inline]
    pub(super) fn effective_attributes(&self, element: &str) -> Option<&AttributeList> {
        if !self.may_affect(element.as_bytes()) {
            return None;
        }
        self.attributes
            .get(element)
            .filter(|list| !list.effects.is_empty())
    }

    /// A quick test that is true of each element that has effective attributes, and of few others.
    #[inline(always)]
    pub(super) fn may_affect(&self, element: &[u8]) -> bool {
        let (word, bit) = name_bit(element);
        self.affected[word] & bit != 0
    }

    /// Whether any attribute list can change a tag.
    pub(super) fn affects_tags(&self) -> bool {
        self.affected != [0; 16]
    }

    fn declare_attribute(
        &mut self,
        element: &SmolStr,
        name: SmolStr,
        declaration: AttributeDeclaration,
    ) {
        let list = self.attributes.entry(element.clone()).or_default();
        list.declare(name, declaration);
        if !list.effects.is_empty() {
            let (word, bit) = name_bit(element.as_bytes());
            self.affected[word] |= bit;
        }
    }
}

/// A name's place in [`Dtd::affected`].
#[inline]
fn name_bit(name: &[u8]) -> (usize, u64) {
    let ends = [name.first(), name.last()].map(|byte| byte.map_or(0, |&byte| usize::from(byte)));
    let hash = ends[0] * 37 + ends[1] * 5 + name.len() % 64 * 131;
    (hash / 64 % 16, 1 << (hash % 64))
}
