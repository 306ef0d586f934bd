//! The syntax tree to the core language, with every static check.
//!
//! One pass does it, with the names in scope and the focus as its state. It infers types as it
//! goes, since they decide the form: whether `a[$x]` tests a position, and whether a path must be
//! sorted. An error that the specification calls dynamic becomes an expression that raises it, for
//! it may lie in a branch that is never taken.

mod call;
mod collations;
mod collection;
mod constructor;
mod control;
mod declarations;
mod exact;
mod expr;
mod flwor;
mod formats;
mod function_items;
mod function_lookup;
mod higher_order;
mod lift;
mod modules;
mod names;
mod new_nodes;
mod path;
mod rust;
mod scope;
mod sequence_type;
mod settings;
mod standard;
mod update;
mod window;
#[cfg_attr(not(feature = "xslt"), path = "xslt/absent.rs")]
pub(super) mod xslt;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use xsm_runtime::value::{ItemType, QName, Signature};

use super::builder::Builder;
use super::closures::Closures;
use super::types::{Type, Types};
use super::{Expr, FunctionId, GlobalId, Query, VarId, with_stack};
use crate::library::Builtin;
use crate::modules::Libraries;
use crate::syntax::DEFAULT_NESTING_LIMIT;
use crate::syntax::ast::{Module, ModuleKind};
use crate::{ModuleFile, ModuleSearch, QueryError, Span};
pub(crate) use collations::UNICODE as UNICODE_COLLATION;
use modules::ModuleScope;
pub(crate) use names::suggestion;
use scope::{Focus, Scoped};

type Result<T = Expr> = std::result::Result<T, QueryError>;

/// The longest list whose entries each nest the core language one level deeper.
const LONGEST_CHAIN: usize = 2000;

/// What a query's meaning depends on besides its text.
#[derive(Clone, Debug, Default)]
pub struct LowerOptions {
    /// An unprefixed name in a step matches in any namespace.
    pub any_namespace: bool,
    /// There is no input document, so the context item is absent.
    pub no_input: bool,
    /// A Rust program implements the `rust:` functions.
    pub is_in_rust: bool,
    /// The static base URI, unless the query declares one.
    pub base_uri: Option<String>,
    /// Where library modules are, if any may be read.
    pub modules: Option<ModuleSearch>,
    /// How deep they may nest, if not the default.
    pub nesting: Option<usize>,
}

/// Resolves the names of a query, checks it, and reduces it to the core language.
///
/// # Errors
/// A static error, or `XSM0001` for a construct that is not built.
pub fn lower(module: &Module, options: &LowerOptions) -> Result<Query> {
    let nesting = options.nesting.unwrap_or(DEFAULT_NESTING_LIMIT);
    let libraries = Libraries::of(module, options.modules.as_ref(), nesting)?;
    let over = |reads_collection| {
        lower_over(module, &libraries, options, reads_collection)
            .map_err(|error| error.among(&libraries.files))
    };
    // A call of `collection()` changes what `/` means, also before it.
    match over(false)? {
        query if query.reads_collection => over(true),
        query => Ok(query),
    }
}

fn lower_over(
    module: &Module,
    libraries: &Libraries,
    options: &LowerOptions,
    reads_collection: bool,
) -> Result<Query> {
    let body = match &module.kind {
        ModuleKind::Main(body) => body,
        ModuleKind::Library(prefix, uri) => {
            let help = format!(
                "run a query that starts with `import module namespace {prefix} = \"{}\" at \"FILE\";`",
                uri.text
            );
            let message = "this is a library module, which has nothing to run";
            return Err(QueryError::new("XPST0003", uri.span, message).with_help(help));
        }
    };
    let mut query = Query::new(libraries.files.clone(), body.span);
    query.reads_collection = reads_collection;
    let mut lowerer = Lowerer::new(&mut query, options);
    let outcome = with_stack(|| lowerer.modules(module, body, &libraries.modules));
    lowerer.conclude(outcome)?;
    lowerer.check_collection()?;
    lowerer.note_base_uris(libraries);
    lift::lift_input_variables(lowerer.core.query)?;
    lowerer.closures.link(&mut lowerer.core);
    Ok(query)
}

impl Query {
    fn new(modules: Vec<Arc<ModuleFile>>, span: Span) -> Self {
        Self {
            documents: None,
            body: Expr::empty(span),
            document: VarId(0),
            reads_collection: false,
            globals: Vec::new(),
            functions: Vec::new(),
            variables: vec!["document".to_owned()],
            modules,
            unquoted_key: None,
            externals: Vec::new(),
            static_parameters: Vec::new(),
            rust_functions: Vec::new(),
            row_fields: None,
            gives_failed_rows: false,
            reports_progress: false,
            serialization: Vec::new(),
            stylesheet: None,
            parameter_types: Vec::new(),
        }
    }
}

impl<'q> Lowerer<'q> {
    fn new(query: &'q mut Query, options: &'q LowerOptions) -> Self {
        let mut types = Types::default();
        types.bind(query.document, Type::document());
        Self {
            core: Builder { query, types },
            options,
            module: ModuleScope::default(),
            constructor_namespaces: Vec::new(),
            variables: Scoped::default(),
            focus: Focus::Initial,
            closures: Closures::default(),
            signatures: HashMap::new(),
            context_item: None,
            context_types: Vec::new(),
            unknown_names: Vec::new(),
            used: HashSet::new(),
            open_tries: 0,
            is_exact: false,
            placed_updates: HashSet::new(),
            depth: 0,
            initial_use: None,
            library_bases: Vec::new(),
            xslt: xslt::State::default(),
        }
    }

    /// What fails after an unknown name may fail only because of it.
    fn conclude<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let mut unknown = std::mem::take(&mut self.unknown_names).into_iter();
        match unknown.next() {
            Some(first) => Err(QueryError {
                others: unknown.collect(),
                ..first
            }),
            None => outcome,
        }
    }
}

/// The static context, and the query so far.
struct Lowerer<'q> {
    core: Builder<'q>,
    options: &'q LowerOptions,
    module: ModuleScope,
    /// The bindings made by the enclosing direct constructors.
    constructor_namespaces: Vec<(String, String)>,
    variables: Scoped<QName, VarId>,
    focus: Focus,
    closures: Closures,
    /// Of each declared function.
    signatures: HashMap<FunctionId, Arc<Signature>>,
    /// The value of `declare context item`.
    context_item: Option<GlobalId>,
    /// The types that library modules require of it.
    context_types: Vec<(ItemType, Span)>,
    /// The errors after which lowering has gone on.
    unknown_names: Vec<QueryError>,
    /// The variables that something refers to.
    used: HashSet<VarId>,
    /// Inside a `try`, an error that is certain must still wait to be caught.
    open_tries: usize,
    /// Whether the current expression lies in the pragma `exact`.
    is_exact: bool,
    /// The updates that stand where one may.
    placed_updates: HashSet<Span>,
    /// How deeply the current expression is nested.
    depth: usize,
    /// Where the input is first used as the context item.
    initial_use: Option<Span>,
    /// The static base URI of each library module.
    library_bases: Vec<Option<String>>,
    xslt: xslt::State<'q>,
}

fn unsupported(span: Span, what: &str) -> QueryError {
    QueryError::new("XSM0001", span, format!("{what} are not supported"))
}

/// An expression that fails when it is evaluated.
pub(super) fn raise(code: &str, message: &str, span: Span) -> Expr {
    Expr::call(
        Builtin::Raise,
        [Expr::string(code, span), Expr::string(message, span)],
        span,
    )
}

fn check_chain(length: usize, what: &str, span: Span) -> Result<()> {
    if length <= LONGEST_CHAIN {
        return Ok(());
    }
    let message = format!("there are more {what} than the limit of {LONGEST_CHAIN}");
    Err(QueryError::new("XPDY0130", span, message))
}
