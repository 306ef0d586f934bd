//! What a stylesheet can ask of its processor: `system-property`, `function-available` and the like.

use xsm_runtime::value::{AtomicType, QName};

use super::expanded;
use super::functions::{ADDED, EXSLT_COMMON};
use crate::Span;
use crate::core::Expr;
use crate::core::lower::Lowerer;
use crate::core::lower::call::MOST_PARAMETERS;
use crate::core::lower::names::{FUNCTIONS, SCHEMA, standard_name};
use crate::core::lower::sequence_type::atomic_type_names;
use crate::core::lower::standard::Overload;
use crate::library::Builtin;
use crate::xslt::{XSL, grammar, library_functions};

const PROPERTIES: [(&str, &str); 14] = [
    ("version", "3.0"),
    ("vendor", "xsm"),
    ("vendor-url", ""),
    ("product-name", "xsm"),
    ("product-version", env!("CARGO_PKG_VERSION")),
    ("is-schema-aware", "no"),
    ("supports-serialization", "yes"),
    ("supports-backwards-compatibility", "yes"),
    ("supports-namespace-axis", "yes"),
    ("supports-streaming", "no"),
    ("supports-dynamic-evaluation", "no"),
    ("supports-higher-order-functions", "yes"),
    ("xpath-version", "3.1"),
    ("xsd-version", "1.1"),
];

/// The types that have no constructor function.
const OTHER_TYPES: [&str; 6] = [
    "anyType",
    "anySimpleType",
    "untyped",
    "ENTITIES",
    "IDREFS",
    "NMTOKENS",
];

pub(super) fn property_names(span: Span) -> Expr {
    Expr::sequence(
        PROPERTIES.map(|it| Expr::literal(QName::new(XSL, "xsl", it.0), span)),
        span,
    )
}

impl Lowerer<'_> {
    /// Each function with each of its arities. A standard one is left out unless its local name `is_asked`.
    fn available_functions(&self, is_asked: impl Fn(&str) -> bool) -> Vec<(QName, usize)> {
        let standard = Overload::names()
            .map(String::from)
            .chain(atomic_type_names())
            .filter_map(|it| standard_name(&it))
            .filter(|it| is_asked(&it.local));
        let standard =
            standard.flat_map(|name| (0..=MOST_PARAMETERS).map(move |arity| (name.clone(), arity)));
        let added = ADDED.iter().flat_map(|it| {
            it.2.clone()
                .map(|arity| (QName::new(it.0, "", it.1), arity))
        });
        let declared = self
            .module
            .functions
            .keys()
            .cloned()
            .chain(library_functions());
        standard
            .filter(|(name, arity)| self.callee(name, *arity).is_some())
            .chain(added)
            .chain(declared)
            .collect()
    }

    /// `system-property`, or one of the functions whose names end in `-available`.
    pub(super) fn availability(&mut self, local: &str, name: Expr, arity: Option<Expr>) -> Expr {
        let span = name.span;
        let (code, default) = match local {
            "system-property" => ("XTDE1390", ""),
            "function-available" => ("XTDE1400", FUNCTIONS),
            "type-available" => ("XTDE1428", self.default_element_namespace()),
            _ => (
                "XTDE1440",
                self.xslt
                    .settings
                    .as_ref()
                    .and_then(|it| it.namespace_of(""))
                    .unwrap_or_default(),
            ),
        };
        let bindings = Expr::sequence(
            [
                self.bindings(span),
                Expr::string("", span),
                Expr::string(default, span),
            ],
            span,
        );
        let mut asked = self.core.call(
            Builtin::Expanded,
            [
                self.string_argument(name),
                Expr::string(code, span),
                bindings,
                Expr::literal(true, span),
            ],
            span,
        );
        let in_namespace =
            |namespace: &str, local: &str| expanded(&QName::new(namespace, "", local));
        let mut known: Vec<String> = match local {
            "system-property" => return property(asked),
            "type-available" => {
                let atomic = (0..)
                    .map_while(AtomicType::from_code)
                    .map(|it| it.to_string().replace("xs:", ""));
                atomic
                    .chain(OTHER_TYPES.map(String::from))
                    .map(|it| in_namespace(SCHEMA, &it))
                    .collect()
            }
            "element-available" => grammar::available()
                .map(|it| in_namespace(XSL, it))
                .chain([in_namespace(EXSLT_COMMON, "document")])
                .collect(),
            _ => {
                let spell = |(name, count): (QName, usize)| {
                    expanded(&name)
                        + &arity
                            .as_ref()
                            .map_or(String::new(), |_| format!("#{count}"))
                };
                let is_asked = |local: &str| asked.as_str().is_none_or(|it| it.ends_with(local));
                self.available_functions(is_asked)
                    .into_iter()
                    .map(spell)
                    .collect()
            }
        };
        if let Some(arity) = arity {
            let concat = in_namespace(FUNCTIONS, "concat");
            asked = match (asked.as_str(), arity.as_integer()) {
                (Some(name), Some(2..)) if name == concat => return Expr::literal(true, span),
                (Some(name), Some(arity)) => Expr::string(&format!("{name}#{arity}"), span),
                _ => self
                    .core
                    .concatenated(vec![asked, Expr::string("#", span), arity], span),
            };
        }
        if let Some(asked) = asked.as_str() {
            return Expr::literal(known.iter().any(|it| it == asked), span);
        }
        known.sort();
        known.dedup();
        Expr::call(
            Builtin::GeneralEq,
            [
                asked,
                Expr::sequence(known.iter().map(|it| Expr::string(it, span)), span),
            ],
            span,
        )
    }
}

fn property(name: Expr) -> Expr {
    let span = name.span;
    let all = PROPERTIES.map(|(local, value)| (expanded(&QName::new(XSL, "", local)), value));
    if let Some(name) = name.as_str() {
        return Expr::string(
            all.iter().find(|it| it.0 == name).map_or("", |it| it.1),
            span,
        );
    }
    let entries = all
        .iter()
        .flat_map(|(name, value)| [Expr::string(name, span), Expr::string(value, span)]);
    Expr::call(
        Builtin::MapGet,
        [
            Expr::call(Builtin::Map, Vec::from_iter(entries), span),
            name,
        ],
        span,
    )
    .passed_to(Builtin::String)
}
