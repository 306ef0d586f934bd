//! Modules and their prologs.

use super::ast::{Declaration, DeclarationKind, Expr, Module, ModuleKind, Name, Uri};
use super::parser::{Parser, Result};
use super::token::TokenKind;
use crate::QueryError;

const DECIMAL_FORMAT_PROPERTIES: [&str; 11] = [
    "decimal-separator",
    "grouping-separator",
    "infinity",
    "minus-sign",
    "NaN",
    "percent",
    "per-mille",
    "zero-digit",
    "digit",
    "pattern-separator",
    "exponent-separator",
];

impl Parser<'_> {
    pub(super) fn module(&mut self) -> Result<Module> {
        if self.sees_pair("xquery", "version") || self.sees_pair("xquery", "encoding") {
            self.version()?;
        }
        if !self.sees_pair("module", "namespace") {
            return Ok(Module {
                prolog: self.prolog()?,
                kind: ModuleKind::Main(self.expr()?),
            });
        }
        self.advance();
        self.advance();
        let kind = ModuleKind::Library(self.bound_prefix()?, self.uri()?);
        self.expect(";")?;
        Ok(Module {
            prolog: self.prolog()?,
            kind,
        })
    }

    fn version(&mut self) -> Result<()> {
        let start = self.advance().start;
        let version = self.optional("version", Self::string)?;
        let encoding = self.optional("encoding", Self::string)?;
        let span = self.span_from(start);
        self.expect(";")?;
        if version.is_some_and(|version| !matches!(version.as_str(), "1.0" | "3.0" | "3.1")) {
            return Err(QueryError::new(
                "XQST0031",
                span,
                "the version must be 1.0, 3.0 or 3.1",
            ));
        }
        if encoding.is_some_and(|name| !is_encoding_name(&name)) {
            return Err(QueryError::new(
                "XQST0087",
                span,
                "this is not the name of an encoding",
            ));
        }
        Ok(())
    }

    fn prolog(&mut self) -> Result<Vec<Declaration>> {
        let mut prolog: Vec<Declaration> = Vec::new();
        loop {
            let start = self.token.start;
            let Some(kind) = self.declaration()? else {
                return Ok(prolog);
            };
            let span = self.span_from(start);
            self.expect(";")?;
            if is_setting(&kind) && prolog.last().is_some_and(|last| !is_setting(&last.kind)) {
                let message = "this must come before all variables, functions and options";
                return Err(QueryError::new("XPST0003", span, message));
            }
            prolog.push(Declaration { kind, span });
        }
    }

    /// `None` where the query's body starts.
    fn declaration(&mut self) -> Result<Option<DeclarationKind>> {
        if self.sees_pair("import", "schema") || self.sees_pair("import", "module") {
            return self.import().map(Some);
        }
        if !self.sees("declare") {
            return Ok(None);
        }
        let rule = match self.peek().text {
            "variable" | "function" | "%" => Self::annotated_declaration,
            "updating" => {
                return Err(QueryError::new(
                    "XSM0001",
                    self.span(self.at..self.at + "declare".len()),
                    "updating functions are not supported",
                ));
            }
            "context" => Self::context_item,
            "default" => Self::default_setting,
            "boundary-space" | "base-uri" | "construction" | "ordering" | "copy-namespaces"
            | "decimal-format" | "namespace" | "option" => Self::plain_declaration,
            _ => return Ok(None),
        };
        self.advance();
        rule(self).map(Some)
    }

    fn plain_declaration(&mut self) -> Result<DeclarationKind> {
        use DeclarationKind as Kind;
        Ok(match self.advance().text {
            "boundary-space" => Kind::BoundarySpace {
                preserve: self.either("preserve", "strip")?,
            },
            "base-uri" => Kind::BaseUri(self.uri()?),
            "construction" => Kind::Construction {
                preserve: self.either("preserve", "strip")?,
            },
            "ordering" => Kind::Ordering {
                ordered: self.either("ordered", "unordered")?,
            },
            "copy-namespaces" => {
                let preserve = self.either("preserve", "no-preserve")?;
                self.expect(",")?;
                Kind::CopyNamespaces {
                    preserve,
                    inherit: self.either("inherit", "no-inherit")?,
                }
            }
            "decimal-format" => {
                let name = self.name()?;
                self.decimal_format(Some(name))?
            }
            "namespace" => Kind::Namespace {
                prefix: self.bound_prefix()?,
                uri: self.uri()?,
            },
            _ => Kind::Option {
                name: self.name()?,
                value: self.string()?,
            },
        })
    }

    fn default_setting(&mut self) -> Result<DeclarationKind> {
        self.advance();
        if self.eat("collation") {
            self.uri().map(DeclarationKind::DefaultCollation)
        } else if self.eat("order") {
            self.expect("empty")?;
            Ok(DeclarationKind::EmptyOrder {
                greatest: self.either("greatest", "least")?,
            })
        } else if self.eat("decimal-format") {
            self.decimal_format(None)
        } else if self.eat("element") {
            self.expect("namespace")?;
            self.uri().map(DeclarationKind::DefaultElementNamespace)
        } else if self.eat("function") {
            self.expect("namespace")?;
            self.uri().map(DeclarationKind::DefaultFunctionNamespace)
        } else {
            Err(self.expected("`element`, `function`, `collation`, `order` or `decimal-format`"))
        }
    }

    fn decimal_format(&mut self, name: Option<Name>) -> Result<DeclarationKind> {
        let mut properties = Vec::new();
        while self.token.kind == TokenKind::Word {
            if !DECIMAL_FORMAT_PROPERTIES.contains(&self.token.text) {
                return Err(self.expected("`;` or a property such as `decimal-separator`"));
            }
            let property = self.word()?;
            self.expect("=")?;
            properties.push((property, self.string()?));
        }
        Ok(DeclarationKind::DecimalFormat { name, properties })
    }

    /// `prefix =`
    fn bound_prefix(&mut self) -> Result<String> {
        let prefix = self.word()?;
        self.expect("=")?;
        Ok(prefix)
    }

    fn import(&mut self) -> Result<DeclarationKind> {
        self.advance();
        let is_schema = self.either("schema", "module")?;
        let is_default = is_schema && self.eat("default");
        let prefix = if is_default {
            self.expect("element")?;
            self.expect("namespace")?;
            None
        } else {
            self.optional("namespace", Self::bound_prefix)?
        };
        let uri = self.uri()?;
        let locations: Vec<Uri> = self
            .optional("at", |parser| parser.separated(",", Self::uri))?
            .unwrap_or_default();
        Ok(if is_schema {
            DeclarationKind::ImportSchema {
                prefix,
                is_default,
                uri,
                locations,
            }
        } else {
            DeclarationKind::ImportModule {
                prefix,
                uri,
                locations,
            }
        })
    }

    fn context_item(&mut self) -> Result<DeclarationKind> {
        self.advance();
        self.expect("item")?;
        let item_type = self.optional("as", Self::item_type)?;
        let (external, value) = self.initializer()?;
        Ok(DeclarationKind::ContextItem {
            item_type,
            external,
            value,
        })
    }

    /// `:= value`, `external` or `external := value`
    fn initializer(&mut self) -> Result<(bool, Option<Expr>)> {
        if self.either("external", ":=")? {
            Ok((true, self.optional(":=", Self::single)?))
        } else {
            Ok((false, Some(self.single()?)))
        }
    }

    fn annotated_declaration(&mut self) -> Result<DeclarationKind> {
        let annotations = self.annotations()?;
        if self.either("variable", "function")? {
            let variable = self.variable()?;
            let (external, value) = self.initializer()?;
            return Ok(DeclarationKind::Variable {
                annotations,
                variable,
                external,
                value,
            });
        }
        Ok(DeclarationKind::Function {
            annotations,
            name: self.function_name()?,
            parameters: self.list("(", ")", Self::variable)?,
            result_type: self.optional("as", Self::sequence_type)?,
            body: (!self.eat("external"))
                .then(|| self.enclosed())
                .transpose()?,
        })
    }
}

/// Whether a declaration belongs to the first part of the prolog.
fn is_setting(kind: &DeclarationKind) -> bool {
    !matches!(
        kind,
        DeclarationKind::ContextItem { .. }
            | DeclarationKind::Variable { .. }
            | DeclarationKind::Function { .. }
            | DeclarationKind::Option { .. }
    )
}

fn is_encoding_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
