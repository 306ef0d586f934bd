//! Reads the signatures in the table, which use few of the forms that a query may.

use xsm_runtime::value::{
    self, AtomicType, ItemType, NodeKind, NodeTest, Occurrence, SequenceType,
};

/// The types in a signature.
pub(super) struct Signature {
    pub(super) parameters: Vec<SequenceType>,
    /// How many arguments a call must have.
    pub(super) required: usize,
    pub(super) result: SequenceType,
}

impl Signature {
    pub(super) fn read(text: &str) -> Self {
        let declared = |text| sequence_type(text).unwrap_or(SequenceType::ANY);
        let types = parameters(text).map(|parameter| parameter.trim_end_matches("..."));
        Self {
            parameters: types
                .filter(|text| !text.is_empty())
                .map(declared)
                .collect(),
            required: parameters(text)
                .filter(|text| !text.ends_with("..."))
                .count(),
            result: declared(result(text)),
        }
    }
}

/// The types in a signature that has no `...`.
pub fn types_in(text: &str) -> value::Signature {
    let Signature {
        parameters, result, ..
    } = Signature::read(text);
    value::Signature { parameters, result }
}

/// The name in a signature, with its prefix.
pub const fn name(signature: &str) -> &str {
    let mut end = 0;
    while signature.as_bytes()[end] != b'(' {
        end += 1;
    }
    signature.split_at(end).0
}

/// The text of each parameter.
pub fn parameters(signature: &str) -> impl Iterator<Item = &str> {
    let head = signature.rsplit_once(") as ").map_or("", |(head, _)| head);
    let list = head.split_once('(').map_or("", |(_, list)| list);
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    (list.split(is_separator).map(str::trim)).filter(|parameter| !parameter.is_empty())
}

pub(super) fn result(signature: &str) -> &str {
    (signature.rsplit_once(") as ")).map_or(signature, |(_, result)| result)
}

pub(super) fn sequence_type(text: &str) -> Option<SequenceType> {
    let text = text.trim();
    let occurrence = match text.chars().last()? {
        _ if text == "empty-sequence()" => return Some(SequenceType::EMPTY),
        _ if text.starts_with("function(") && !text.starts_with("function(*)") => {
            return Some(SequenceType::new(
                ItemType::Signature(types_in(text).into()),
                Occurrence::One,
            ));
        }
        // The result of a function that never returns.
        _ if text == "none" => return Some(SequenceType::ANY),
        '?' => Occurrence::ZeroOrOne,
        '*' => Occurrence::ZeroOrMore,
        '+' => Occurrence::OneOrMore,
        _ => Occurrence::One,
    };
    let item = item_type(text.trim_end_matches(['?', '*', '+']))?;
    Some(SequenceType::new(item, occurrence))
}

fn atomic_type(text: &str) -> Option<AtomicType> {
    AtomicType::from_name(text.strip_prefix("xs:")?)
}

fn item_type(text: &str) -> Option<ItemType> {
    let Some((keyword, inner)) = text.split_once('(') else {
        return atomic_type(text).map(ItemType::Atomic);
    };
    let node = |kind| ItemType::Node(NodeTest::new(kind, None, None));
    Some(match (keyword, inner.strip_suffix(')')?) {
        ("item", "") => ItemType::Any,
        ("function", "*") => ItemType::Function,
        ("map", "*") => ItemType::Map(None),
        ("map", inner) => {
            let (keys, values) = inner.split_once(',')?;
            ItemType::Map(Some((atomic_type(keys)?, sequence_type(values)?.into())))
        }
        ("array", "*") => ItemType::Array(None),
        ("array", members) => ItemType::Array(Some(sequence_type(members)?.into())),
        ("node", "") => node(None),
        ("document-node", "") => node(Some(NodeKind::Document)),
        ("document-node", root) => ItemType::Document(item_type(root)?.into()),
        ("element", "" | "*") => node(Some(NodeKind::Element)),
        ("attribute", "" | "*") => node(Some(NodeKind::Attribute)),
        ("text", "") => node(Some(NodeKind::Text)),
        ("comment", "") => node(Some(NodeKind::Comment)),
        ("processing-instruction", "") => node(Some(NodeKind::Instruction)),
        ("namespace-node", "") => node(Some(NodeKind::Namespace)),
        _ => return None,
    })
}
