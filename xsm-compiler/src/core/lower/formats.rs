//! Regular expressions and pictures, which are prepared apart from their use.

use std::collections::HashSet;

use super::settings::{declared_twice, static_error};
use super::{Lowerer, Result};
use crate::core::builder::evaluate;
use crate::core::{Check, Expr, ExprKind};
use crate::library::{Builtin, Cost};
use crate::syntax::ast::Name;
use crate::{QueryError, Span};

/// The properties of a decimal format that mark something in a picture, and their defaults.
const PICTURE_SIGNS: [(&str, char); 7] = [
    ("decimal-separator", '.'),
    ("exponent-separator", 'e'),
    ("grouping-separator", ','),
    ("percent", '%'),
    ("per-mille", '‰'),
    ("digit", '#'),
    ("pattern-separator", ';'),
];

/// Whether `character` is the zero of a run of ten decimal digits.
fn is_zero_digit(character: char) -> bool {
    let is_digit = |code| char::from_u32(code).is_some_and(xsm_runtime::functions::regex::is_digit);
    // Unicode encodes digits in whole runs from zero to nine, some of them end to end.
    let run = (0..=u32::from(character))
        .rev()
        .take_while(|code| is_digit(*code));
    run.count() % 10 == 1
}

pub(super) fn check_properties(properties: &[(String, String)], span: Span) -> Result<()> {
    let mut seen = HashSet::new();
    for (name, value) in properties {
        if !seen.insert(name) {
            return Err(declared_twice("XQST0114", &format!("`{name}`"), span));
        }
        let is_valid = match name.as_str() {
            "infinity" | "NaN" => true,
            "zero-digit" => value.parse().is_ok_and(is_zero_digit),
            _ => value.parse::<char>().is_ok(),
        };
        if !is_valid {
            return Err(QueryError::new(
                "XQST0097",
                span,
                format!("`{name}` cannot be {value:?}"),
            ));
        }
    }
    let sign = |(name, default): (&str, char)| {
        let declared = properties.iter().find(|(known, _)| known == name);
        u32::from(
            declared
                .and_then(|(_, value)| value.parse().ok())
                .unwrap_or(default),
        )
    };
    let zero = sign(("zero-digit", '0'));
    let mut signs: HashSet<_> = (zero..zero + 10).collect();
    if PICTURE_SIGNS
        .into_iter()
        .all(|property| signs.insert(sign(property)))
    {
        return Ok(());
    }
    Err(QueryError::new(
        "XQST0098",
        span,
        "two signs of this decimal format are the same character",
    ))
}

fn property_list(properties: &[(String, String)], span: Span) -> Expr {
    let texts = properties.iter().flat_map(|(name, value)| [name, value]);
    Expr::sequence(texts.map(|text| Expr::string(text, span)), span)
}

impl Lowerer<'_> {
    pub(super) fn decimal_format(
        &mut self,
        name: Option<&Name>,
        properties: &[(String, String)],
        span: Span,
    ) -> Result<()> {
        let name = name.map(|name| self.plain_name(name)).transpose()?;
        let key = name.map(|name| format!("Q{{{}}}{}", name.namespace, name.local));
        if self
            .module
            .settings
            .decimal_formats
            .insert(key.unwrap_or_default(), properties.to_vec())
            .is_some()
        {
            return Err(declared_twice("XQST0111", "this decimal format", span));
        }
        check_properties(properties, span)
    }

    /// Raises now the errors that the literal arguments of `call` are certain to cause.
    pub(super) fn check_literals(&self, call: &Expr) -> Result<()> {
        let ExprKind::Call { arguments, .. } = &call.kind else {
            return Ok(());
        };
        let conversions = arguments
            .iter()
            .filter_map(|argument| match &argument.kind {
                ExprKind::Check {
                    check: Check::Convert,
                    expected,
                    input,
                } => Some((
                    expected.convert(input.as_literal()?.clone().into()),
                    argument.span,
                )),
                _ => None,
            });
        let preparations = arguments.iter().filter_map(|argument| match argument.kind {
            ExprKind::Call { function, .. } if function.facts.cost == Cost::Prepares => {
                Some((evaluate(argument)?, argument.span))
            }
            _ => None,
        });
        let failure = conversions
            .chain(preparations)
            .find_map(|(outcome, span)| Some(static_error(&outcome.err()?, span)));
        failure.filter(|_| self.open_tries == 0).map_or(Ok(()), Err)
    }

    /// A call that prepares its first argument.
    pub(super) fn prepared(&self, function: Builtin, arguments: Vec<Expr>) -> Expr {
        let span = arguments[0].span;
        self.core.call(function, arguments, span)
    }

    /// `matches`, `replace`, `tokenize` or `analyze-string`, whose flags are at `flags_index`.
    pub(super) fn regex_call(
        &self,
        function: Builtin,
        mut arguments: Vec<Expr>,
        flags_index: usize,
        span: Span,
    ) -> Expr {
        let flags = arguments
            .drain(flags_index..)
            .next()
            .unwrap_or_else(|| Expr::string("", span));
        arguments[1] = self.prepared(Builtin::Regex, vec![arguments[1].take(), flags]);
        self.core.call(function, arguments, span)
    }

    /// A function whose second argument is a picture, which the built-in `preparation` reads.
    pub(super) fn picture_call(
        &self,
        function: Builtin,
        preparation: Builtin,
        mut arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        arguments[1] = self.prepared(preparation, vec![arguments[1].take()]);
        self.core.call(function, arguments, span)
    }

    pub(super) fn format_number(
        &self,
        number: Expr,
        picture: Expr,
        format: Option<Expr>,
        span: Span,
    ) -> Expr {
        let formats = &self.module.settings.decimal_formats;
        let named = |name: &Expr| {
            formats.get(
                &self
                    .expand_text(name.as_str()?, "", span)
                    .ok()
                    .filter(|key| !key.is_empty())?,
            )
        };
        let properties = match format {
            None => property_list(formats.get("").map_or(&[], Vec::as_slice), span),
            Some(name) => match named(&name) {
                Some(properties) => property_list(properties, span),
                None => {
                    let entries = formats.iter().flat_map(|(key, properties)| {
                        [Expr::string(key, span), property_list(properties, span)]
                    });
                    let formats = Expr::call(Builtin::Map, entries.collect::<Vec<_>>(), span);
                    self.core.call(
                        Builtin::DecimalFormat,
                        [name, self.bindings(span), formats],
                        span,
                    )
                }
            },
        };
        let picture = self.prepared(Builtin::NumberPicture, vec![picture, properties]);
        self.core
            .call(Builtin::FormatNumber, [number, picture], span)
    }
}
