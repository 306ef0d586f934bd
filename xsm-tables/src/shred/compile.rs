//! Compiles rules into machines, for the interpreter or as Rust.

use std::fmt::Write;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use xsm_compiler::{CompileOptions, Compiled, QueryError, core, syntax};
use xsm_runtime::value::Axis;

use super::reads::reads;
use super::table::XSI;
use super::{Expressions, Loader, Machines};
use crate::Result;
use crate::model::Type;
use crate::rules::Part::{Item, Key};
use crate::rules::Rules;
use crate::rules::plan::{Plan, Route};

const ERRORS: &str = "$Q{http://www.w3.org/2005/xqt-errors}";

/// The machine for the paths, and for each table that of its expressions.
struct Parts(Compiled, Vec<Option<Query>>);

/// What [`Expressions`] is made from.
struct Query {
    machine: Compiled,
    is_local: bool,
    reads: String,
}

impl Loader {
    /// Compiles rules, to be run at once.
    ///
    /// # Errors
    /// A mistake in the rules, with its line.
    pub fn compile(rules: &Rules) -> Result<Self> {
        let Parts(paths, queries) = compile(rules)?;
        let expressions = |Query {
                               machine,
                               is_local,
                               reads,
                           }| Expressions {
            start: Box::new(move |context| Box::new(machine.interpreter(context))),
            is_local,
            reads,
        };
        let machines = Machines {
            paths: Box::new(move |context| Box::new(paths.interpreter(context))),
            expressions: queries.into_iter().map(|it| it.map(expressions)).collect(),
        };
        Self::with_machines(rules, machines)
    }
}

/// Rules as Rust.
pub struct Emitted {
    /// Items, among them `const RULES: &str` and `fn machines()`.
    pub items: TokenStream,
    /// The features of the runtime that they need.
    pub features: Vec<&'static str>,
}

pub fn emit(rules: &Rules) -> Result<Emitted> {
    let Parts(paths, queries) = compile(rules)?;
    let runtime = quote!(::xsm_runtime);
    let (mut items, mut features) = (paths.emit(&runtime), Vec::new());
    let mut expressions = Vec::new();
    for (table, query) in queries.iter().enumerate() {
        let Some(Query {
            machine: query,
            is_local,
            reads,
        }) = query
        else {
            expressions.push(quote!(None));
            continue;
        };
        let (module, machine) = (format_ident!("table{table}"), query.emit(&runtime));
        items.extend(quote!(mod #module { #machine }));
        features.extend(query.features());
        expressions.push(quote! {
            Some(::xsm_tables::command::Expressions {
                start: Box::new(#module::start),
                is_local: #is_local,
                reads: #reads.to_owned(),
            })
        });
    }
    let text = rules.to_string();
    items.extend(quote! {
        const RULES: &str = #text;

        fn machines() -> ::xsm_tables::command::Machines {
            ::xsm_tables::command::Machines {
                paths: Box::new(start),
                expressions: Vec::from([#(#expressions),*]),
            }
        }
    });
    Ok(Emitted { items, features })
}

fn compile(rules: &Rules) -> Result<Parts> {
    let routes = Vec::from_iter(Plan::new(rules)?.routes.into_iter().map(|(route, _)| route));
    let paths =
        xsm_compiler::compile_paths(&routes).map_err(|it| rules.fault(&[], it.to_string()))?;
    let queries = (0..rules.tables.len()).map(|table| query(rules, table, &routes[table]));
    Ok(Parts(paths, queries.collect::<Result<_>>()?))
}

/// One query for the expressions of a table. Each catches its own error, so that it fails only
/// its record.
fn query(rules: &Rules, table: usize, route: &Route) -> Result<Option<Query>> {
    let options = CompileOptions {
        any_namespace: rules.any_namespace,
        returns_rows: true,
        ..CompileOptions::default()
    };
    let (prolog, mut fields, mut is_local) = (prolog(rules), Vec::new(), true);
    let mut covers = Vec::new();
    for (index, column) in rules.tables[table].columns.iter().flatten().enumerate() {
        let Some(expr) = &column.expr else { continue };
        let fault = |error| {
            let place = [
                Key("table"),
                Item(table),
                Key("columns"),
                Item(index),
                Key("expr"),
            ];
            rules.fault(&place, described(&error))
        };
        is_local &= xsm_compiler::check_expression(&prolog, expr, &options).map_err(fault)?;
        let alone = format!("{prolog}{} ! ({expr})", path(route));
        covers.extend(reads(&lowered(&alone, rules).map_err(fault)?));
        fields.push(format!(
            "'{}': try {{ '', {} }} \
             catch * {{ local-name-from-QName({ERRORS}code), {ERRORS}description }}",
            fields.len(),
            values(expr, column.kind)
        ));
    }
    if fields.is_empty() {
        return Ok(None);
    }
    let text = format!(
        "{prolog}{} ! map {{\n{}\n}}",
        path(route),
        fields.join(",\n")
    );
    match xsm_compiler::compile(&text, &options) {
        Ok(machine) => Ok(Some(Query {
            machine,
            is_local,
            reads: serde_json::to_string(&covers).map_err(std::io::Error::from)?,
        })),
        Err(error) => Err(rules.fault(
            &[Key("table"), Item(table), Key("columns")],
            described(&error),
        )),
    }
}

fn lowered(text: &str, rules: &Rules) -> Result<core::Query, QueryError> {
    let options = core::LowerOptions {
        any_namespace: rules.any_namespace,
        ..core::LowerOptions::default()
    };
    core::lower(&syntax::parse(text)?, &options)
}

/// The atomic values of an expression, as a column of this type takes them.
fn values(expr: &str, kind: Type) -> String {
    let values = format!(
        "data(for $item in ({expr}) return typeswitch ($item) \
         case $element as element() return $element[not(\
         normalize-space(@Q{{{XSI}}}nil) = ('true', '1') and normalize-space() = '')] \
         default return $item)"
    );
    match kind {
        Type::Integer | Type::Decimal => {
            format!("(# Q{{{}}}exact #) {{ {values} }}", xsm_compiler::PRAGMAS)
        }
        _ => values,
    }
}

fn described(error: &QueryError) -> String {
    match &error.help {
        Some(help) => format!("{error}; {help}"),
        None => error.to_string(),
    }
}

fn prolog(rules: &Rules) -> String {
    let mut prolog = String::new();
    for (prefix, namespace) in &rules.namespaces {
        let namespace = escaped(namespace);
        _ = match prefix.as_str() {
            "xml" => Ok(()),
            "" => writeln!(prolog, "declare default element namespace '{namespace}';"),
            _ => writeln!(prolog, "declare namespace {prefix} = '{namespace}';"),
        };
    }
    for name in &rules.variables {
        _ = writeln!(prolog, "declare variable ${name} external;");
    }
    prolog
}

fn path(route: &Route) -> String {
    let steps = route.iter().map(|(axis, test)| {
        let axis = if *axis == Axis::Child { "/" } else { "//" };
        match (&test.namespace, test.local.as_deref()) {
            (None, None) => format!("{axis}*"),
            (None, Some(local)) => format!("{axis}*:{local}"),
            (Some(namespace), local) => {
                format!("{axis}Q{{{}}}{}", escaped(namespace), local.unwrap_or("*"))
            }
        }
    });
    steps.collect()
}

/// A namespace as it can stand in quotes or in braces.
fn escaped(namespace: &str) -> String {
    let characters = namespace.chars().map(|character| match character {
        '&' | '\'' | '{' | '}' => format!("&#{};", u32::from(character)),
        _ => character.to_string(),
    });
    characters.collect()
}
