//! Collations. One that is not by codepoint gives keys to the ordinary functions and operators.

use xsm_runtime::operators::FoldKind;

use super::expr::OPTIONAL_ATOMIC;
use super::{Lowerer, Result, raise};
use crate::core::{Check, Expr};
use crate::library::{Builtin, Operands};
use crate::syntax::ast::{self, Uri};
use crate::{QueryError, Span};

const CODEPOINT: &str = "http://www.w3.org/2005/xpath-functions/collation/codepoint";
const ASCII_CASELESS: &str =
    "http://www.w3.org/2005/xpath-functions/collation/html-ascii-case-insensitive";
pub(crate) const UNICODE: &str = "http://www.w3.org/2013/collation/UCA";

/// What a call's argument says of its collation.
pub(super) enum Chosen {
    Codepoint,
    /// Exactly one string, or an error.
    Other(Expr),
}

impl Lowerer<'_> {
    /// The absolute URI, unless it is by codepoint. One that no standard defines is the error `code`.
    pub(super) fn collation(&self, uri: &str, code: &str, span: Span) -> Result<Option<String>> {
        match self.absolute(uri).as_str() {
            CODEPOINT => Ok(None),
            known if known == ASCII_CASELESS || known.starts_with(UNICODE) => {
                Ok(Some(known.to_owned()))
            }
            other => Err(QueryError::new(
                code,
                span,
                format!("there is no collation `{other}`"),
            )),
        }
    }

    /// Its URI, unless it is by codepoint.
    pub(super) fn default_collation(&self, span: Span) -> Option<Expr> {
        Some(Expr::string(self.module.settings.collation.as_ref()?, span))
    }

    /// The same for that of `order by` or `group by`.
    pub(super) fn clause_collation(
        &self,
        written: Option<&Uri>,
        span: Span,
    ) -> Result<Option<Expr>> {
        let Some(Uri { text, span }) = written else {
            return Ok(self.default_collation(span));
        };
        Ok(self
            .collation(text, "XQST0076", *span)?
            .map(|uri| Expr::string(&uri, *span)))
    }

    /// At most one atomic value, as it compares under a clause's collation.
    pub(super) fn collated_key(&mut self, value: &ast::Expr, written: Option<&Uri>) -> Result {
        let (collation, span) = (self.clause_collation(written, value.span)?, value.span);
        let value = self.converted(value, &OPTIONAL_ATOMIC)?;
        Ok(match collation {
            Some(uri) => Expr::call(Builtin::Collated, [value, uri], span),
            None => value,
        })
    }

    /// The collation that an argument names. It is at most one string, and none means the default.
    pub(super) fn chosen_collation(&self, uri: Expr) -> Result<Chosen> {
        let (span, default) = (uri.span, self.module.settings.collation.clone());
        let known = match uri.as_str() {
            _ if uri.is_empty() => default,
            Some(text) => match self.collation(text, "FOCH0002", span) {
                Err(error) if error.code == "FOCH0002" => {
                    return Ok(Chosen::Other(raise(&error.code, &error.message, span)));
                }
                known => known?,
            },
            None => {
                let base = self.module.settings.base_uri.as_deref().unwrap_or_default();
                let uri = self
                    .core
                    .call(Builtin::Locate, [uri, Expr::string(base, span)], span);
                let default = Expr::string(default.as_deref().unwrap_or(CODEPOINT), span);
                return Ok(Chosen::Other(
                    Expr::sequence([uri, default], span).fold(FoldKind::First),
                ));
            }
        };
        Ok(known.map_or(Chosen::Codepoint, |uri| {
            Chosen::Other(Expr::string(&uri, span))
        }))
    }

    /// A function that `collates`, under a collation that is not known to be by codepoint.
    pub(super) fn collated_call(
        &mut self,
        function: Builtin,
        arguments: Vec<Expr>,
        uri: Expr,
        span: Span,
    ) -> Expr {
        let converted = arguments.into_iter().enumerate();
        let converted = converted.map(|(index, it)| {
            self.core
                .checked(Check::Convert, function.parameter_type(index), it)
        });
        let arguments = Vec::from_iter(converted);
        self.sharing(uri, |this, uri| {
            this.with_keys(function, arguments, uri, span)
        })
    }

    fn with_keys(
        &mut self,
        function: Builtin,
        mut arguments: Vec<Expr>,
        uri: Expr,
        span: Span,
    ) -> Expr {
        let keyed = match function {
            Builtin::Compare
            | Builtin::IndexOf
            | Builtin::CollationKey
            | Builtin::DistinctValues => Builtin::Collated,
            _ => Builtin::CollatedByCharacter,
        };
        let key = |value: Expr| Expr::call(keyed, [value, uri.clone()], span);
        match function {
            Builtin::Sort => self.sorted(arguments[0].take(), Some(uri), None),
            Builtin::ArraySort => self.sorted_array(arguments[0].take(), Some(uri), None),
            Builtin::DeepEqual => {
                Expr::call(Builtin::DeepEqualBy, [arguments, vec![uri]].concat(), span)
            }
            Builtin::Min | Builtin::Max => {
                let is_max = Expr::literal(function == Builtin::Max, span);
                Expr::call(
                    Builtin::CollatedExtreme,
                    [arguments[0].take(), is_max, uri],
                    span,
                )
            }
            Builtin::DistinctValues => {
                let keyed = self.core.each(arguments[0].take(), |_, var| {
                    Expr::tuple([key(Expr::var(var, span)), Expr::var(var, span)], span)
                });
                let groups = keyed.fold(FoldKind::Group {
                    keys: 1,
                    members: vec![FoldKind::Items],
                });
                self.core.each(groups, |_, group| {
                    Expr::field(group, 1, span).fold(FoldKind::First)
                })
            }
            // A key is as long as its text, so the part of the key says which part of the text is meant.
            Builtin::SubstringBefore | Builtin::SubstringAfter => {
                let sought = key(arguments[1].take());
                self.core.share(arguments[0].take(), |core, text| {
                    let length = |text: Expr| core.call(Builtin::StringLength, [text], span);
                    let found = length(core.call(function, [key(text.clone()), sought], span));
                    let one = Expr::literal(1_i64, span);
                    if function == Builtin::SubstringBefore {
                        return core.call(Builtin::Substring3, [text, one, found], span);
                    }
                    let skipped = core.call(Builtin::Subtract, [length(text.clone()), found], span);
                    core.call(
                        Builtin::Substring2,
                        [text, core.call(Builtin::Add, [skipped, one], span)],
                        span,
                    )
                })
            }
            _ => self.core.call(
                function,
                Vec::from_iter(arguments.into_iter().map(key)),
                span,
            ),
        }
    }

    /// A comparison under a default collation that is not by codepoint.
    pub(super) fn collated_comparison(
        &mut self,
        function: Builtin,
        operands: [Expr; 2],
        uri: &Expr,
        span: Span,
    ) -> Expr {
        let [left, right] = operands.map(|operand| self.core.atomized(operand));
        if !matches!(function.facts.comparison, Some((Operands::General, _))) {
            let keys =
                [left, right].map(|it| Expr::call(Builtin::Collated, [it, uri.clone()], span));
            return self.core.call(function, keys, span);
        }
        self.core.share(right, |core, right| {
            let (first, second) = (
                core.variable_over("value", &left),
                core.variable_over("value", &right),
            );
            let keys = [[first, second], [second, first]].map(|pair| {
                let [value, other] = pair.map(|var| Expr::var(var, span));
                Expr::call(Builtin::CollatedBeside, [value, other, uri.clone()], span)
            });
            Expr::some(
                first,
                left,
                Expr::some(second, right, Expr::call(function, keys, span)),
            )
        })
    }
}
