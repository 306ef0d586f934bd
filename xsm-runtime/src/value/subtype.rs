//! Whether one type lies within another (XQuery 3.1, 2.5.6), which decides what a function matches.

use super::{
    AtomicType, ItemType, NodeKind, NodeTest, Occurrence, SequenceType, Signature, with_stack,
};

impl SequenceType {
    /// Whether every instance of this type is one of `wide`.
    pub fn is_subtype_of(&self, wide: &Self) -> bool {
        let counts_fit =
            (0..=2).all(|len| !self.occurrence.allows(len) || wide.occurrence.allows(len));
        counts_fit
            && (self.occurrence == Occurrence::Zero
                || with_stack(|| self.item.is_subtype_of(&wide.item)))
    }
}

impl Signature {
    /// Whether a function of this type can stand for one of `wide`.
    pub fn is_subtype_of(&self, wide: &Self) -> bool {
        self.parameters.len() == wide.parameters.len()
            && self.result.is_subtype_of(&wide.result)
            && (wide.parameters.iter().zip(&self.parameters))
                .all(|(given, taken)| given.is_subtype_of(taken))
    }
}

impl ItemType {
    fn is_subtype_of(&self, wide: &Self) -> bool {
        static ANY: SequenceType = SequenceType::ANY;
        fn entries(of: Option<&(AtomicType, Box<SequenceType>)>) -> (AtomicType, &SequenceType) {
            of.map_or((AtomicType::AnyAtomic, &ANY), |(keys, values)| {
                (*keys, values)
            })
        }
        match (self, wide) {
            (_, Self::Any)
            | (
                Self::Function | Self::Signature(_) | Self::Map(_) | Self::Array(_),
                Self::Function,
            ) => true,
            (Self::Atomic(narrow), Self::Atomic(wide)) => narrow.is_subtype_of(*wide),
            (Self::Node(narrow) | Self::Annotated(narrow, _), Self::Node(wide)) => {
                is_narrower(narrow, wide)
            }
            (Self::Node(narrow), Self::Annotated(wide, annotation)) => {
                is_narrower(narrow, wide) && annotation == "anyType"
            }
            (Self::Annotated(narrow, derived), Self::Annotated(wide, base)) => {
                is_narrower(narrow, wide) && is_derived(derived, base)
            }
            (Self::Document(_), Self::Node(wide)) => {
                is_narrower(&NodeTest::new(Some(NodeKind::Document), None, None), wide)
            }
            (Self::Document(narrow), Self::Document(wide)) => narrow.is_subtype_of(wide),
            (Self::Map(narrow), Self::Map(wide)) => {
                let (narrow, wide) = (entries(narrow.as_ref()), entries(wide.as_ref()));
                narrow.0.is_subtype_of(wide.0) && narrow.1.is_subtype_of(wide.1)
            }
            (Self::Array(narrow), Self::Array(wide)) => {
                (narrow.as_deref().unwrap_or(&ANY)).is_subtype_of(wide.as_deref().unwrap_or(&ANY))
            }
            (Self::Map(narrow), Self::Signature(wide)) => {
                Signature::of_map(entries(narrow.as_ref()).1).is_subtype_of(wide)
            }
            (Self::Array(members), Self::Signature(wide)) => {
                Signature::of_array(members.as_deref().unwrap_or(&ANY)).is_subtype_of(wide)
            }
            (Self::Signature(narrow), Self::Signature(wide)) => narrow.is_subtype_of(wide),
            _ => false,
        }
    }
}

fn is_narrower(narrow: &NodeTest, wide: &NodeTest) -> bool {
    (wide.kind.is_none() || wide.kind == narrow.kind)
        && (wide.namespace.is_none() || wide.namespace == narrow.namespace)
        && (wide.local.is_none() || wide.local == narrow.local)
}

/// Of two type annotations, by their local names.
fn is_derived(derived: &str, base: &str) -> bool {
    match (AtomicType::from_name(derived), AtomicType::from_name(base)) {
        (Some(derived), Some(base)) => derived.is_subtype_of(base),
        _ if base == "anySimpleType" => !matches!(derived, "anyType" | "untyped"),
        _ => base == "anyType" || base == derived,
    }
}
