//! Compiles the expressions of rules into machines, for the interpreter or as Rust.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use xsm_compiler::{Compiled, Import, ModuleSearch, QueryError, Records};

use super::reads::reads;
use super::{Expressions, Loader, Machines};
use crate::Result;
use crate::model::Type;
use crate::rules::Part::{self, Item, Key};
use crate::rules::Rules;
use crate::rules::plan::{Plan, Route};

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
        let queries = compile(rules)?;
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
    let queries = compile(rules)?;
    let runtime = quote!(::xsm_runtime);
    let (mut items, mut features) = (TokenStream::new(), Vec::new());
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
            Some(::xsm_tables::native::Expressions {
                start: Box::new(#module::start),
                is_local: #is_local,
                reads: #reads.to_owned(),
            })
        });
    }
    let text = rules.to_string();
    items.extend(quote! {
        const RULES: &str = #text;

        fn machines() -> ::xsm_tables::native::Machines {
            ::xsm_tables::native::Machines {
                expressions: Vec::from([#(#expressions),*]),
            }
        }
    });
    Ok(Emitted { items, features })
}

fn compile(rules: &Rules) -> Result<Vec<Option<Query>>> {
    let reaches = Plan::new(rules)?.reaches.into_iter().enumerate();
    let search = ModuleSearch {
        folder: rules.folder(),
        ..ModuleSearch::default()
    };
    let import = |(prefix, location): (&String, &String)| {
        Import::new(prefix, location, &search)
            .map_err(|error| rules.fault(&[Key("modules"), Key(prefix)], described(&error)))
    };
    let imports: Vec<_> = rules.modules.iter().map(import).collect::<Result<_>>()?;
    (reaches.map(|(table, route)| query(rules, table, &route, (&imports, &search)))).collect()
}

/// One machine for the expressions of a table, if it has any.
fn query(
    rules: &Rules,
    table: usize,
    route: &Route,
    imports: (&[Import], &ModuleSearch),
) -> Result<Option<Query>> {
    let namespaces = rules.namespaces.iter();
    let records = Records {
        route,
        namespaces: namespaces
            .map(|(prefix, uri)| (&**prefix, &**uri))
            .collect(),
        variables: &rules.variables,
        any_namespace: rules.any_namespace,
        imports: Some(imports),
    };
    let fault = |within: &[Part<'_>], error| {
        let place = [&[Key("table"), Item(table), Key("columns")], within].concat();
        rules.fault(&place, described(&error))
    };
    let mut columns = Vec::new();
    for (index, column) in rules.tables[table].columns.iter().flatten().enumerate() {
        let Some(expr) = &column.expr else { continue };
        let checked = records.column(expr, matches!(column.kind, Type::Integer | Type::Decimal));
        columns.push(checked.map_err(|error| fault(&[Item(index), Key("expr")], error))?);
    }
    if columns.is_empty() {
        return Ok(None);
    }
    let covers = Vec::from_iter(columns.iter().flat_map(|column| reads(&column.alone)));
    Ok(Some(Query {
        machine: (records.compile(&columns)).map_err(|error| fault(&[], error))?,
        is_local: columns.iter().all(|column| column.is_local),
        reads: serde_json::to_string(&covers).map_err(std::io::Error::from)?,
    }))
}

fn described(error: &QueryError) -> String {
    let place = error.module_place().map(|place| format!("in {place}: "));
    let help = error.help.as_ref().map(|help| format!("; {help}"));
    format!(
        "{}{error}{}",
        place.unwrap_or_default(),
        help.unwrap_or_default()
    )
}
