//! The front end for the columns that a table computes.
//!
//! Each expression is parsed by itself, and its tree becomes part of one query that gives a row for
//! each record: `PATH ! map { '0': try { '', VALUES } catch * { CODE, DESCRIPTION }, ... }`. So no
//! text of the user's can change what is around it, and an error fails only its own record.

use xsm_runtime::value::{Axis, NodeTest};

use crate::assemble::{each, expression, module, name, node, string};
use crate::compile::{Compiled, compile_module};
use crate::core::{self, LowerOptions, Query};
use crate::library::Above;
use crate::modules::Libraries;
use crate::syntax::ast::{self, Catch, Expr, ExprKind, NameTest, Qualifier};
use crate::{CompileOptions, ModuleSearch, PRAGMAS, QueryError, Span};

/// An element that says it is nil, and has no text, gives no value.
const UNLESS_NIL: &str = "typeswitch (.)
    case $element as element() return $element[not(
        normalize-space(@Q{http://www.w3.org/2001/XMLSchema-instance}nil) = ('true', '1')
        and normalize-space() = '')]
    default return .";
const FAILURE: &str = "local-name-from-QName($Q{http://www.w3.org/2005/xqt-errors}code),
    $Q{http://www.w3.org/2005/xqt-errors}description";
/// The records of a table, and the names that its expressions may use.
pub struct Records<'a> {
    /// Child and descendant steps from the document.
    pub route: &'a [(Axis, NodeTest)],
    /// Each prefix and its namespace. An empty prefix is the default for elements.
    pub namespaces: Vec<(&'a str, &'a str)>,
    /// The names of the external variables.
    pub variables: &'a [String],
    /// Whether a name without a prefix matches in any namespace.
    pub any_namespace: bool,
    /// The library modules that are imported, and where their files are.
    pub imports: Option<(&'a [Import], &'a ModuleSearch)>,
}

/// A library module, and the prefix that expressions call it by.
pub struct Import(ast::DeclarationKind);

impl Import {
    /// Finds the module at a location, whatever its namespace.
    pub fn new(prefix: &str, location: &str, search: &ModuleSearch) -> Result<Self, QueryError> {
        let uri = |text| ast::Uri {
            text,
            span: Span::default(),
        };
        let location = uri(location.to_owned());
        Ok(Self(ast::DeclarationKind::ImportModule {
            prefix: Some(prefix.to_owned()),
            uri: uri(Libraries::namespace_at(&location, search)?),
            locations: vec![location],
        }))
    }
}

/// An expression that has been checked, whose context is a record.
pub struct ComputedColumn {
    syntax: Expr,
    is_exact: bool,
    /// Whether it surely needs nothing of the input from outside its record, not even its position.
    pub is_local: bool,
    /// The query for its values alone.
    pub alone: Query,
}

impl Records<'_> {
    /// Checks an expression. If it `is_exact`, its arithmetic reads the input's numbers as decimals.
    pub fn column(&self, text: &str, is_exact: bool) -> Result<ComputedColumn, QueryError> {
        let syntax = expression(text)?;
        let options = LowerOptions {
            any_namespace: self.any_namespace,
            modules: self.imports.map(|it| it.1.clone()),
            ..LowerOptions::default()
        };
        let over = |records| core::lower(&self.query(each(records, syntax.clone())), &options);
        Ok(ComputedColumn {
            is_local: stays_within(&over(step(NameTest::Any))?),
            alone: over(self.path())?,
            syntax,
            is_exact,
        })
    }

    /// The machine for these columns. The fields of its rows are named by their numbers. Each has an
    /// empty string and then its atomic values, or the code and the description of its error.
    pub fn compile(&self, columns: &[ComputedColumn]) -> Result<Compiled, QueryError> {
        let (unless_nil, failure) = (expression(UNLESS_NIL)?, expression(FAILURE)?);
        let fields = columns.iter().enumerate().map(|(number, column)| {
            let mut values = node(ExprKind::Call {
                name: name(Qualifier::None, "data"),
                arguments: vec![each(column.syntax.clone(), unless_nil.clone())],
            });
            if column.is_exact {
                let exact = name(Qualifier::Uri(PRAGMAS.to_owned()), "exact");
                values = node(ExprKind::Extension {
                    pragmas: vec![(exact, String::new())],
                    body: Some(Box::new(values)),
                });
            }
            let attempt = ExprKind::Try {
                body: Box::new(node(ExprKind::Sequence(vec![
                    string(String::new()),
                    values,
                ]))),
                catches: vec![Catch {
                    codes: vec![NameTest::Any],
                    body: failure.clone(),
                }],
            };
            (string(number.to_string()), node(attempt))
        });
        let rows = each(self.path(), node(ExprKind::Map(fields.collect())));
        let options = CompileOptions {
            any_namespace: self.any_namespace,
            rows: Some(crate::RowType::Named),
            modules: self.imports.map(|it| it.1.clone()),
            ..CompileOptions::default()
        };
        compile_module(&self.query(rows), &options)
    }

    fn query(&self, body: Expr) -> ast::Module {
        let mut query = module(&self.namespaces, self.variables, body);
        let imports = self.imports.iter().flat_map(|it| it.0);
        query
            .prolog
            .extend(imports.map(|Import(kind)| ast::Declaration {
                kind: kind.clone(),
                span: Span::default(),
            }));
        query
    }

    fn path(&self) -> Expr {
        (self.route.iter()).fold(node(ExprKind::Root), |left, (axis, test)| {
            let test = match (test.namespace.as_deref(), test.local.as_deref()) {
                (None, None) => NameTest::Any,
                (None, Some(local)) => NameTest::Local(local.to_owned()),
                (Some(uri), None) => NameTest::Uri(uri.to_owned()),
                (Some(uri), Some(local)) => {
                    NameTest::Exact(name(Qualifier::Uri(uri.to_owned()), local))
                }
            };
            node(ExprKind::Path {
                left: Box::new(left),
                descendants: *axis != Axis::Child,
                right: Box::new(step(test)),
            })
        })
    }
}

/// Whether the body of a loop needs nothing from outside each item.
fn stays_within(query: &Query) -> bool {
    let leaves = |expr: &core::Expr| match &expr.kind {
        core::ExprKind::Step { axis, .. } => !core::stays_within(*axis),
        core::ExprKind::Call { function, .. } => {
            let facts = &function.facts;
            facts.climbs != Above::Nothing || facts.shows_identity || facts.reads_tag_start
        }
        _ => expr.is_var(query.document),
    };
    matches!(&query.body.kind, core::ExprKind::For { position, body, .. }
        if !position.is_some_and(|position| body.uses(position)) && !(query.functions.iter().map(|it| &it.body).chain([&**body])).flat_map(core::Expr::descendants).any(leaves))
}

fn step(test: NameTest) -> Expr {
    node(ExprKind::Step {
        axis: Axis::Child,
        test: ast::NodeTest::Name(test),
        predicates: Vec::new(),
    })
}
