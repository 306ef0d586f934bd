//! The types that every schema has.

use std::sync::Arc;

use super::time::Parts;
use super::{Bound, Form, Ordered, Primitive, Simple, Variety, WhiteSpace};
use crate::scan::xsd::model::{ANY_SIMPLE_TYPE, ANY_TYPE, Methods, Spot};
use crate::scan::xsd::names::XSD;
use crate::scan::xsd::{
    Body, Complex, Model, Name, Occurs, Particle, Term, Type, TypeId, Wildcard,
};

const PRIMITIVES: [(&str, Primitive); 19] = [
    ("string", Primitive::String),
    ("boolean", Primitive::Boolean),
    ("decimal", Primitive::Decimal),
    ("float", Primitive::Float),
    ("double", Primitive::Double),
    ("duration", Primitive::Duration),
    ("dateTime", Primitive::Moment(Parts::DateTime)),
    ("time", Primitive::Moment(Parts::Time)),
    ("date", Primitive::Moment(Parts::Date)),
    ("gYearMonth", Primitive::Moment(Parts::YearMonth)),
    ("gYear", Primitive::Moment(Parts::Year)),
    ("gMonthDay", Primitive::Moment(Parts::MonthDay)),
    ("gDay", Primitive::Moment(Parts::Day)),
    ("gMonth", Primitive::Moment(Parts::Month)),
    ("hexBinary", Primitive::HexBinary),
    ("base64Binary", Primitive::Base64Binary),
    ("anyURI", Primitive::AnyUri),
    ("QName", Primitive::QName),
    ("NOTATION", Primitive::Notation),
];

/// Each name and its base.
const STRINGS: [(&str, &str, Form); 9] = [
    ("normalizedString", "string", Form::Free),
    ("token", "normalizedString", Form::Free),
    ("language", "token", Form::Language),
    ("NMTOKEN", "token", Form::NameToken),
    ("Name", "token", Form::Name),
    ("NCName", "Name", Form::NcName),
    ("ID", "NCName", Form::Id),
    ("IDREF", "NCName", Form::IdRef),
    ("ENTITY", "NCName", Form::Entity),
];

/// Each name, its base, and its least and greatest values if it has them.
const INTEGERS: [[&str; 4]; 13] = [
    ["integer", "decimal", "", ""],
    ["nonPositiveInteger", "integer", "", "0"],
    ["negativeInteger", "nonPositiveInteger", "", "-1"],
    [
        "long",
        "integer",
        "-9223372036854775808",
        "9223372036854775807",
    ],
    ["int", "long", "-2147483648", "2147483647"],
    ["short", "int", "-32768", "32767"],
    ["byte", "short", "-128", "127"],
    ["nonNegativeInteger", "integer", "0", ""],
    ["positiveInteger", "nonNegativeInteger", "1", ""],
    [
        "unsignedLong",
        "nonNegativeInteger",
        "0",
        "18446744073709551615",
    ],
    ["unsignedInt", "unsignedLong", "0", "4294967295"],
    ["unsignedShort", "unsignedInt", "0", "65535"],
    ["unsignedByte", "unsignedShort", "0", "255"],
];

/// Each name and its item type.
const LISTS: [[&str; 2]; 3] = [
    ["NMTOKENS", "NMTOKEN"],
    ["IDREFS", "IDREF"],
    ["ENTITIES", "ENTITY"],
];

/// Fills an empty model.
pub(in crate::scan::xsd) fn add_built_in_types(model: &mut Model) {
    model.particles.push(Particle {
        term: Term::Wildcard(Arc::new(Wildcard::ANY)),
        occurs: Occurs::ANY,
        is_emptiable: true,
        height: 0,
        spot: Spot::default(),
    });
    let anything = Complex {
        particle: Some(0),
        is_mixed: true,
        wildcard: Some(Wildcard::ANY),
        ..Complex::default()
    };
    add(model, "anyType", ANY_TYPE, Body::Complex(anything));
    let atomic = |primitive| Simple::new(Variety::Atomic(primitive));
    add_simple(model, "anySimpleType", ANY_TYPE, atomic(Primitive::Any));
    for (name, primitive) in PRIMITIVES {
        add_simple(model, name, ANY_SIMPLE_TYPE, atomic(primitive));
    }
    for (name, base, form) in STRINGS {
        let mut simple = atomic(Primitive::String);
        simple.form = form;
        simple.has_mentions = matches!(form, Form::Id | Form::IdRef | Form::Entity);
        simple.white_space = match base {
            "string" => WhiteSpace::Replace,
            _ => WhiteSpace::Collapse,
        };
        add_simple(model, name, find(model, base), simple);
    }
    for [name, base, least, greatest] in INTEGERS {
        let mut simple = atomic(Primitive::Decimal);
        (simple.form, simple.fraction_digits) = (Form::Integer, Some(0));
        [simple.lower, simple.upper] = [least, greatest].map(|text| {
            Some(Arc::new(Bound {
                value: Ordered::parse(Primitive::Decimal, text)?.boxed(),
                text: text.to_owned(),
                is_inclusive: true,
            }))
        });
        add_simple(model, name, find(model, base), simple);
    }
    for [name, item] in LISTS {
        let mut simple = Simple::new(Variety::List(find(model, item)));
        simple.min_length = Some(1);
        simple.has_mentions = item != "NMTOKEN";
        add_simple(model, name, ANY_SIMPLE_TYPE, simple);
    }
}

fn find(model: &Model, local: &str) -> TypeId {
    model.global_types[&Name {
        namespace: XSD,
        local: model.symbols.find(local),
    }]
}

fn add_simple(model: &mut Model, local: &'static str, base: TypeId, mut simple: Simple) {
    simple.built_in = local;
    add(model, local, base, Body::Simple(Box::new(simple)));
}

fn add(model: &mut Model, local: &str, base: TypeId, body: Body) {
    let name = Name {
        namespace: XSD,
        local: model.symbols.add(local),
    };
    model.global_types.insert(name, model.types.len());
    model.types.push(Type {
        base,
        body,
        name: Some(name),
        method: Methods::RESTRICTION,
        barred: Methods::NONE,
        depth: 0,
        spot: Spot::default(),
    });
}
