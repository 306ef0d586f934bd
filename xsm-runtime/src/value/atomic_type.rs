//! The built-in simple types of XML Schema and how they derive from each other.

use std::fmt;

macro_rules! atomic_types {
    ($($variant:ident $name:literal $parent:ident,)*) => {
        /// A built-in atomic type, or one of the unions `xs:numeric` and `xs:error`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum AtomicType {
            $(#[doc = concat!("`xs:", $name, "`")] $variant,)*
        }

        const TYPES: &[(AtomicType, &str, AtomicType)] =
            &[$((AtomicType::$variant, $name, AtomicType::$parent),)*];
    };
}

atomic_types! {
    AnyAtomic "anyAtomicType" AnyAtomic,
    UntypedAtomic "untypedAtomic" AnyAtomic,
    String "string" AnyAtomic,
    NormalizedString "normalizedString" String,
    Token "token" NormalizedString,
    Language "language" Token,
    NmToken "NMTOKEN" Token,
    Name "Name" Token,
    NcName "NCName" Name,
    Id "ID" NcName,
    IdRef "IDREF" NcName,
    Entity "ENTITY" NcName,
    AnyUri "anyURI" AnyAtomic,
    Boolean "boolean" AnyAtomic,
    Numeric "numeric" AnyAtomic,
    Double "double" Numeric,
    Float "float" Numeric,
    Decimal "decimal" Numeric,
    Integer "integer" Decimal,
    NonPositiveInteger "nonPositiveInteger" Integer,
    NegativeInteger "negativeInteger" NonPositiveInteger,
    Long "long" Integer,
    Int "int" Long,
    Short "short" Int,
    Byte "byte" Short,
    NonNegativeInteger "nonNegativeInteger" Integer,
    PositiveInteger "positiveInteger" NonNegativeInteger,
    UnsignedLong "unsignedLong" NonNegativeInteger,
    UnsignedInt "unsignedInt" UnsignedLong,
    UnsignedShort "unsignedShort" UnsignedInt,
    UnsignedByte "unsignedByte" UnsignedShort,
    Duration "duration" AnyAtomic,
    YearMonthDuration "yearMonthDuration" Duration,
    DayTimeDuration "dayTimeDuration" Duration,
    DateTime "dateTime" AnyAtomic,
    DateTimeStamp "dateTimeStamp" DateTime,
    Date "date" AnyAtomic,
    Time "time" AnyAtomic,
    GYearMonth "gYearMonth" AnyAtomic,
    GYear "gYear" AnyAtomic,
    GMonthDay "gMonthDay" AnyAtomic,
    GDay "gDay" AnyAtomic,
    GMonth "gMonth" AnyAtomic,
    HexBinary "hexBinary" AnyAtomic,
    Base64Binary "base64Binary" AnyAtomic,
    QName "QName" AnyAtomic,
    Notation "NOTATION" AnyAtomic,
    Error "error" AnyAtomic,
}

#[derive(Clone, Copy)]
struct Lineage {
    /// A bit for the type itself and for each wider one.
    supertypes: u64,
    primitive: AtomicType,
}

const LINEAGES: [Lineage; TYPES.len()] = {
    let root = Lineage {
        supertypes: 0,
        primitive: AtomicType::AnyAtomic,
    };
    let (mut lineages, mut index) = ([root; _], 0);
    while index < TYPES.len() {
        let (this, _, parent) = TYPES[index];
        assert!(
            parent as usize <= index,
            "a type is listed after its parent"
        );
        let inherited = lineages[parent as usize];
        lineages[index] = Lineage {
            supertypes: inherited.supertypes | 1 << index,
            primitive: match parent {
                AtomicType::AnyAtomic | AtomicType::Numeric => this,
                _ => inherited.primitive,
            },
        };
        index += 1;
    }
    lineages
};

impl AtomicType {
    /// The type with this local name in the XML Schema namespace.
    pub fn from_name(local: &str) -> Option<Self> {
        let entry = TYPES.iter().find(|(_, name, _)| *name == local);
        entry.map(|(found, ..)| *found)
    }

    /// The type of the items of the list type with this local name, such as `NMTOKENS`.
    pub fn from_list_name(local: &str) -> Option<Self> {
        match local {
            "NMTOKENS" => Some(Self::NmToken),
            "IDREFS" => Some(Self::IdRef),
            "ENTITIES" => Some(Self::Entity),
            _ => None,
        }
    }

    /// The local name.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// The number that stands for this type as an argument of `op:cast`.
    pub const fn code(self) -> i64 {
        self as i64
    }

    /// The inverse of [`Self::code`].
    #[inline]
    pub fn from_code(code: i64) -> Option<Self> {
        Some(TYPES.get(usize::try_from(code).ok()?)?.0)
    }

    /// The nearest wider type. That of the three primitive number types is `xs:numeric`.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self != Self::AnyAtomic).then(|| TYPES[self as usize].2)
    }

    /// Whether every value of this type is also one of `other`.
    #[inline]
    pub fn is_subtype_of(self, other: Self) -> bool {
        self == Self::Error || LINEAGES[self as usize].supertypes >> other as u8 & 1 != 0
    }

    /// The primitive type that this derives from, such as `xs:decimal` for `xs:byte`.
    #[inline]
    #[must_use]
    pub fn primitive(self) -> Self {
        LINEAGES[self as usize].primitive
    }

    /// Whether it is a date, a time or a part of one.
    pub fn is_moment(self) -> bool {
        use AtomicType::{Date, DateTime, GDay, GMonth, GMonthDay, GYear, GYearMonth, Time};
        matches!(
            self.primitive(),
            DateTime | Date | Time | GYearMonth | GYear | GMonthDay | GDay | GMonth
        )
    }

    /// Whether nothing may be cast to this type.
    pub fn is_abstract(self) -> bool {
        matches!(self, Self::AnyAtomic | Self::Notation)
    }
}

impl fmt::Display for AtomicType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "xs:{}", self.name())
    }
}
