//! Global variables and functions, and how declarations of one name go together.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::hash::Hash;

use xsm_runtime::value::{QName, SequenceType, Signature};

use super::rules::parameters_of;
use super::{Within, expanded};
use crate::core::clause::Clause;
use crate::core::lower::formats::check_properties;
use crate::core::lower::scope::Focus;
use crate::core::lower::{Lowerer, Result, raise, unsupported};
use crate::core::types::Type;
use crate::core::{Check, Expr, External, FunctionId};
use crate::library::Builtin;
use crate::xslt::grammar::{has_own_attribute, is_reserved};
use crate::xslt::{Attribute, Declaration, Element, XSL};
use crate::{QueryError, Span};

pub(super) fn check_unreserved(name: QName, span: Span) -> Result<QName> {
    if is_reserved(&name.namespace) && name != QName::new(XSL, "", "initial-template") {
        return Err(QueryError::new(
            "XTSE0080",
            span,
            format!("`{name}` is in a reserved namespace"),
        ));
    }
    Ok(name)
}

/// For each key, the value of the declaration with the highest precedence. Two there are the error `code`.
pub(super) fn winners<'d, K: Clone + Display + Eq + Hash, V>(
    declarations: impl Iterator<Item = Result<(K, &'d Declaration, V)>>,
    code: &str,
) -> Result<Vec<(K, V)>> {
    let (mut precedences, mut found) = (HashMap::new(), Vec::new());
    for (key, declaration, value) in declarations.collect::<Result<Vec<_>>>()?.into_iter().rev() {
        match precedences.get(&key) {
            None => {
                precedences.insert(key.clone(), declaration.precedence);
                found.push((key, value));
            }
            Some(highest) if *highest == declaration.precedence => {
                return Err(declaration
                    .element
                    .fault(code, format!("`{key}` is declared twice")));
            }
            Some(_) => {}
        }
    }
    found.reverse();
    Ok(found)
}

/// The attributes of declarations that add to one another, less `name`. Two values at the highest
/// precedence that has one are the error `code`.
pub(super) fn merged_attributes(
    declarations: &[&Declaration],
    code: &str,
    value_of: impl Fn(&Element, &Attribute) -> Result<String>,
) -> Result<BTreeMap<String, String>> {
    let mut merged = BTreeMap::new();
    for Declaration {
        element,
        precedence,
        ..
    } in declarations.iter().rev()
    {
        for attribute in element
            .attributes
            .iter()
            .filter(|it| it.name.namespace.is_empty() && it.name.local != "name")
        {
            let value = value_of(element, attribute)?;
            let (highest, known) = merged
                .entry(attribute.name.local.to_string())
                .or_insert_with(|| (precedence, value.clone()));
            if *highest == precedence && *known != value {
                return Err(QueryError::new(
                    code,
                    attribute.span,
                    format!("`{}` is given two values", attribute.name),
                ));
            }
        }
    }
    Ok(merged
        .into_iter()
        .map(|(name, (_, value))| (name, value))
        .collect())
}

/// The declarations with each name, where `""` stands for none.
pub(super) fn by_name<'d>(
    declarations: impl Iterator<Item = &'d Declaration>,
) -> Result<BTreeMap<String, Vec<&'d Declaration>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for declaration in declarations {
        let name = declaration
            .element
            .name_in("name")?
            .map(|it| check_unreserved(it, declaration.element.span));
        found
            .entry(name.transpose()?.as_ref().map(expanded).unwrap_or_default())
            .or_default()
            .push(declaration);
    }
    Ok(found)
}

/// What `--var` calls a parameter.
fn external_name(name: &QName) -> String {
    if name.namespace.is_empty() {
        name.local.to_string()
    } else {
        expanded(name)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Overload(QName, usize);

impl Display for Overload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}#{}", self.0, self.1)
    }
}

impl<'q> Lowerer<'q> {
    pub(super) fn read_aliases(&mut self) -> Result<()> {
        let mut precedences = HashMap::new();
        for Declaration {
            element,
            precedence,
            ..
        } in self.xslt.sheet.all("namespace-alias").rev()
        {
            let binding = |local| {
                let attribute = element.required(local)?;
                let prefix = attribute.value.trim_ascii().replace("#default", "");
                let unbound = || {
                    QueryError::new(
                        "XTSE0812",
                        attribute.span,
                        format!("the prefix `{prefix}` is not declared"),
                    )
                };
                let uri = element
                    .settings
                    .namespace_of(&prefix)
                    .or(prefix.is_empty().then_some(""))
                    .ok_or_else(unbound)?
                    .to_owned();
                Ok((prefix, uri))
            };
            let ((_, literal), target) = (binding("stylesheet-prefix")?, binding("result-prefix")?);
            let known = self
                .xslt
                .aliases
                .entry(literal.clone())
                .or_insert_with(|| target.clone());
            if *precedences.entry(literal).or_insert(precedence) == precedence
                && known.1 != target.1
            {
                return Err(element.fault("XTSE0810", "this namespace has two aliases"));
            }
        }
        Ok(())
    }

    pub(super) fn read_decimal_formats(&mut self) -> Result<()> {
        for (name, declarations) in by_name(self.xslt.sheet.all("decimal-format"))? {
            let mut merged =
                merged_attributes(&declarations, "XTSE1290", |_, it| Ok(it.value.clone()))?;
            merged.retain(|name, _| has_own_attribute("decimal-format", name));
            let (properties, span) = (
                Vec::from_iter(merged),
                declarations[declarations.len() - 1].element.span,
            );
            check_properties(&properties, span).map_err(|error| {
                let code = match &*error.code {
                    "XQST0098" => "XTSE1300",
                    _ if properties
                        .iter()
                        .any(|it| it.0 == "zero-digit" && it.1.chars().count() == 1)
                        && error.message.contains("zero-digit") =>
                    {
                        "XTSE1295"
                    }
                    _ => "XTSE0020",
                };
                QueryError {
                    code: code.to_owned(),
                    ..error
                }
            })?;
            self.module
                .settings
                .decimal_formats
                .insert(name, properties);
        }
        Ok(())
    }

    /// Gives what fails at the start of a run that lacks something that the stylesheet requires.
    pub(super) fn globals_and_functions(&mut self) -> Result {
        let (sheet, mut checks) = (self.xslt.sheet, Vec::new());
        if let Some(import) = sheet.all("import-schema").next() {
            return Err(import.element.fault(
                "XTSE1650",
                "`xsl:import-schema` needs schema awareness, which is not supported",
            ));
        }
        if let Some(package) = sheet.all("use-package").next() {
            return Err(unsupported(package.element.span, "packages"));
        }
        let variables = sheet
            .declarations
            .iter()
            .filter(|it| it.element.is("variable") || it.element.is("param"));
        let variables = winners(
            variables.map(|it| {
                Ok((
                    check_unreserved(it.element.own_name()?, it.element.span)?,
                    it,
                    &it.element,
                ))
            }),
            "XTSE0630",
        )?;
        for (name, element) in &variables {
            let (global, declared) = (
                self.new_global(format!("${name}"), element.span),
                self.type_in(element)?,
            );
            self.core.types.bind_global(
                global,
                declared.as_ref().map_or_else(Type::any, Type::of_declared),
            );
            self.module.globals.insert(name.clone(), global);
        }
        let functions = self.announce_functions()?;
        let focus = self.global_focus(&mut checks)?;
        for (name, element) in variables {
            // A variable is not in scope in its own value.
            let Some(global) = self.module.globals.remove(&name) else {
                continue;
            };
            (self.focus, self.xslt.within) = (focus, Within::default());
            let value = self.global_value(element)?;
            self.define_global(global, value);
            if element.is("param") {
                checks.push(self.declare_external(&name, element)?);
            }
            self.module.globals.insert(name, global);
        }
        for (element, function) in functions {
            self.scoped(|this| this.stylesheet_function_body(element, function))?;
        }
        Ok(Expr::sequence(checks, sheet.root.span))
    }

    fn global_focus(&mut self, checks: &mut Vec<Expr>) -> Result<Focus> {
        let Some(Declaration { element, .. }) =
            self.xslt.sheet.all("global-context-item").next_back()
        else {
            return Ok(Focus::Initial);
        };
        let (expected, span) = (self.type_in(element)?, element.span);
        match element.keyword("use", &["optional", "required", "absent"])? {
            Some("absent") if expected.is_some() => {
                return Err(element.fault("XTSE3089", "an absent context item has no type"));
            }
            Some("absent") => return Ok(Focus::Absent),
            Some("required") if self.options.no_input => {
                checks.push(raise("XTDE3086", "the stylesheet needs an input", span))
            }
            _ => {}
        }
        if let Some(expected) = expected.filter(|_| !self.options.no_input) {
            let fits = self
                .core
                .checked(Check::Instance, &expected, self.input(span));
            checks.push(
                raise(
                    "XTTE0590",
                    "the input does not have the declared type",
                    span,
                )
                .only_if(fits.negated()),
            );
        }
        Ok(Focus::Initial)
    }

    /// Gives the check that a required parameter has a value.
    fn declare_external(&mut self, name: &QName, element: &Element) -> Result {
        let (name, span, is_required) = (
            external_name(name),
            element.span,
            element.is_set("required")?,
        );
        let check = match is_required && !element.is_set("static")? {
            true => self.default_of(element, "XTDE0050")?.only_if(
                Expr::string(&name, span)
                    .passed_to(Builtin::IsBound)
                    .negated(),
            ),
            false => Expr::empty(span),
        };
        let declared = self.type_in(element)?;
        if !element.is_set("static")? {
            self.core.query.externals.push(External {
                name,
                declared,
                has_default: !is_required,
            });
        } else if self
            .xslt
            .sheet
            .options
            .parameters
            .iter()
            .any(|it| it.0 == name)
        {
            self.core.query.static_parameters.push(name);
        }
        Ok(check)
    }

    pub(super) fn global_value(&mut self, element: &Element) -> Result {
        if element.is("variable") {
            return self.value_of_variable(element, "XTTE0570");
        }
        if element.is_set("tunnel")? {
            return Err(element.fault("XTSE0020", "only a parameter of a template can tunnel"));
        }
        let (name, span, expected) = (
            external_name(&element.own_name()?),
            element.span,
            self.type_in(element)?,
        );
        let (key, default) = (
            Expr::string(&name, span),
            self.default_of(element, "XTDE0050")?,
        );
        if !element.is_set("static")? {
            let given = self.coerced(
                key.clone().passed_to(Builtin::External),
                expected.as_ref(),
                "XTTE0590",
            );
            return Ok(Expr::choose(
                key.passed_to(Builtin::IsBound),
                given,
                default,
            ));
        }
        let given = self
            .xslt
            .sheet
            .options
            .parameters
            .iter()
            .rfind(|it| it.0 == name);
        Ok(given.map_or(default, |(_, value)| {
            let value = Expr::literal(xsm_runtime::value::Atomic::untyped(value.as_str()), span);
            self.coerced(value, expected.as_ref(), "XTTE0590")
        }))
    }

    /// The value of a parameter that is not given. If it must be, that is the error `code`.
    pub(super) fn default_of(&mut self, parameter: &Element, code: &str) -> Result {
        let has_value = parameter.has("select") || !parameter.children.is_empty();
        let missing = |code| {
            Ok(raise(
                code,
                &format!("the parameter `${}` needs a value", parameter.own_name()?),
                parameter.span,
            ))
        };
        match parameter.is_set("required")? {
            true if has_value => {
                Err(parameter.fault("XTSE0010", "a required parameter has no default"))
            }
            true => missing(code),
            false
                if !has_value
                    && self
                        .type_in(parameter)?
                        .is_some_and(|it| !it.occurrence.allows(0)) =>
            {
                missing("XTDE0700")
            }
            false => self.value_of_variable(parameter, "XTTE0600"),
        }
    }

    fn announce_functions(&mut self) -> Result<Vec<(&'q Element, FunctionId)>> {
        let declared = self.xslt.sheet.all("function").map(|it| {
            let (element, name) = (&it.element, it.element.own_name()?);
            if name.namespace.is_empty() {
                return Err(element.fault("XTSE0740", "the name of a function needs a prefix"));
            }
            element.keyword(
                "new-each-time",
                &["yes", "true", "1", "no", "false", "0", "maybe"],
            )?;
            if element
                .flag("override")?
                .zip(element.flag("override-extension-function")?)
                .is_some_and(|it| it.0 != it.1)
            {
                return Err(element.fault(
                    "XTSE0020",
                    "`override` and `override-extension-function` differ",
                ));
            }
            Ok((
                Overload(
                    check_unreserved(name, element.span)?,
                    element.all("param").count(),
                ),
                it,
                element,
            ))
        });
        let mut functions = Vec::new();
        for (Overload(name, arity), element) in winners(declared, "XTSE0770")? {
            let mut type_of = |element| Ok(self.type_in(element)?.unwrap_or(SequenceType::ANY));
            let signature = Signature {
                parameters: element
                    .all("param")
                    .map(&mut type_of)
                    .collect::<Result<_>>()?,
                result: type_of(element)?,
            };
            let function = self.new_function(&name.to_string(), element.span);
            self.core
                .types
                .bind_function(function, Type::of_declared(&signature.result));
            self.signatures.insert(function, signature.into());
            self.module.functions.insert((name, arity), function);
            functions.push((element, function));
        }
        Ok(functions)
    }

    fn stylesheet_function_body(&mut self, element: &Element, function: FunctionId) -> Result<()> {
        (self.focus, self.xslt.within) = (
            Focus::Absent,
            Within {
                is_temporary: true,
                ..Within::default()
            },
        );
        let (signature, mut parameters, mut conversions) =
            (self.signatures[&function].clone(), Vec::new(), Vec::new());
        for ((name, parameter, is_tunnel), expected) in parameters_of(element, "param")?
            .into_iter()
            .zip(&signature.parameters)
        {
            if parameter.has("select") || !parameter.children.is_empty() {
                return Err(parameter.fault("XTSE0760", "a parameter of a function has no default"));
            }
            if is_tunnel || parameter.flag("required")? == Some(false) {
                return Err(parameter.fault(
                    "XTSE0020",
                    "a parameter of a function is always required, and cannot tunnel",
                ));
            }
            let given = self.core.variable(&name.to_string(), Type::any());
            let value =
                self.core
                    .checked(Check::Convert, expected, Expr::var(given, parameter.span));
            parameters.push(given);
            conversions.push(Clause::Let {
                var: self.declare_expanded(name, self.core.types.of(&value)),
                value,
            });
        }
        let body = self.constructor(element, element.content_after(&["param"]))?;
        let body = self.coerced(body, Some(&signature.result), "XTTE0780");
        self.define_function(function, parameters, body.within(conversions));
        Ok(())
    }
}
