//! Takes a query through every stage.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proc_macro2::TokenStream;
#[cfg(feature = "interpret")]
use xsm_runtime::drive::Machine;
#[cfg(feature = "interpret")]
use xsm_runtime::functions::Context;
use xsm_runtime::ports::typed::Declared;
use xsm_runtime::scan::validate::Catalog;

use crate::core::rows::{self, RowLayout, RowType};
use crate::core::{self, External, LowerOptions, Query, RustFunction};
#[cfg(feature = "interpret")]
use crate::interpret::{Code, Interpreter};
use crate::machine::Program;
use crate::network::Network;
use crate::schema::Schema;
use crate::syntax::ast::Module;
use crate::typed::{self, Typed};
use crate::{
    Compose, MemoryBound, MemoryReport, ModuleFile, ModuleSearch, QueryError, compose, emit,
    network, optimize, syntax,
};

/// A stylesheet whose network is larger would take seconds to find that it cannot be composed.
const MOST_MACHINES: usize = 150;

/// How to compile a query.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// How its machines are joined.
    pub compose: Compose,
    /// Whether a name without a prefix matches in any namespace.
    pub any_namespace: bool,
    /// The most that it may hold.
    pub memory: Option<MemoryBound>,
    /// Whether it has no context item.
    pub no_input: bool,
    /// Whether only a run of its emitted code knows if there is input.
    pub may_lack_input: bool,
    /// What relative addresses in it are resolved against.
    pub base_uri: Option<String>,
    /// What the input is known to follow.
    pub schema: Option<Arc<Schema>>,
    /// Where the library modules that it imports are. With `None`, no file is read.
    pub modules: Option<ModuleSearch>,
    /// Present if it is a stylesheet.
    pub stylesheet: Option<StylesheetOptions>,
    /// How deep it may nest, if not the default.
    pub nesting: Option<usize>,
    /// Whether a Rust program around it implements its `rust:` functions.
    pub is_in_rust: bool,
    /// What takes its results, if they are rows, which go to a row port.
    pub rows: Option<RowType>,
    /// Leaves the query as it was lowered, for tests of `simplify`.
    #[doc(hidden)]
    pub skips_simplify: bool,
}

/// How a stylesheet is read and started.
#[derive(Clone, Debug, Default)]
pub struct StylesheetOptions {
    /// Its file, which is then read in place of the text.
    pub file: Option<PathBuf>,
    /// The named template to start with, as `local` or `Q{uri}local`.
    pub initial_template: Option<String>,
    /// The mode to start in.
    pub initial_mode: Option<String>,
    /// Names and untyped values, for static parameters.
    pub parameters: Vec<(String, String)>,
    /// Local copies of the remote files that it imports.
    pub catalog: Option<Arc<Catalog>>,
}

impl StylesheetOptions {
    /// The options for a file, if its name says that it is a stylesheet.
    #[must_use]
    pub fn for_file(file: &Path) -> Option<Self> {
        let extension = file.extension()?;
        (extension.eq_ignore_ascii_case("xsl") || extension.eq_ignore_ascii_case("xslt")).then(
            || Self {
                file: Some(file.to_owned()),
                ..Self::default()
            },
        )
    }
}

/// A query as a machine.
pub struct Compiled {
    text: Arc<str>,
    network: Program,
    machine: Arc<Program>,
    typed: Typed,
    memory: MemoryReport,
    row_layout: RowLayout,
    /// What emitted code runs instead when there is no input, unless that is sure to fail.
    without_input: Option<Box<Compiled>>,
    /// Assembled for its first run.
    #[cfg(feature = "interpret")]
    code: std::sync::OnceLock<Arc<Code>>,
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Compiled").field(&self.text).finish()
    }
}

/// Compiles the text of a query.
pub fn compile(text: &str, options: &CompileOptions) -> Result<Compiled, QueryError> {
    let mut compiled = with_rows(to_core(text, options)?, text, options, RowLayout::default())?;
    if options.may_lack_input
        && compiled.machine.data.reads_input
        && let Some(other) = without_input(&compiled, options)
    {
        compiled.row_layout = other.row_layout.clone();
        compiled.without_input = Some(other.into());
    }
    Ok(compiled)
}

fn without_input(usual: &Compiled, options: &CompileOptions) -> Option<Compiled> {
    let options = CompileOptions {
        no_input: true,
        memory: None,
        ..options.clone()
    };
    let query = to_core(&usual.text, &options).ok()?;
    if core::always_misses_input(&query) {
        return None;
    }
    // Both machines give their rows to one reader.
    let other = with_rows(query, &usual.text, &options, usual.row_layout.clone()).ok()?;
    (discriminant(&other.row_layout) == discriminant(&usual.row_layout)).then_some(other)
}

/// As [`to_machine`], after laying out the results if they are rows.
fn with_rows(
    mut query: Query,
    text: &str,
    options: &CompileOptions,
    mut row_layout: RowLayout,
) -> Result<Compiled, QueryError> {
    if let Some(wanted) = options.rows {
        row_layout = rows::lay_out(&mut query, wanted, row_layout)
            .map_err(|error| error.among(&query.modules))?;
        query.gives_failed_rows = options.is_in_rust;
    }
    Ok(Compiled {
        row_layout,
        ..to_machine(query, text, options)?
    })
}

fn to_core(text: &str, options: &CompileOptions) -> Result<Query, QueryError> {
    if options.stylesheet.is_some() {
        return simplified(stylesheet_to_core(text, options)?, options);
    }
    let nesting = options.nesting.unwrap_or(syntax::DEFAULT_NESTING_LIMIT);
    lowered(&syntax::parse_with_limit(text, nesting)?, options)
}

#[cfg(feature = "xslt")]
fn stylesheet_to_core(text: &str, options: &CompileOptions) -> Result<Query, QueryError> {
    let sheet = crate::xslt::Stylesheet::load(text, options)?;
    core::lower_stylesheet(&sheet, &options.for_lowering())
}

#[cfg(not(feature = "xslt"))]
fn stylesheet_to_core(_: &str, _: &CompileOptions) -> Result<Query, QueryError> {
    let message = "a stylesheet needs the Cargo feature `xslt`";
    Err(QueryError::new("XSM0001", crate::Span::default(), message))
}

impl CompileOptions {
    pub(crate) fn for_lowering(&self) -> LowerOptions {
        LowerOptions {
            any_namespace: self.any_namespace,
            no_input: self.no_input,
            is_in_rust: self.is_in_rust,
            base_uri: self.base_uri.clone(),
            modules: self.modules.clone(),
            nesting: self.nesting,
        }
    }
}

fn lowered(module: &Module, options: &CompileOptions) -> Result<Query, QueryError> {
    simplified(core::lower(module, &options.for_lowering())?, options)
}

fn simplified(mut query: Query, options: &CompileOptions) -> Result<Query, QueryError> {
    if let Some(schema) = &options.schema {
        schema
            .check(&query)
            .map_err(|error| error.among(&query.modules))?;
    }
    if !options.skips_simplify {
        core::simplify(&mut query);
    }
    Ok(query)
}

/// Compiles a query whose results go to a row port as they are, whatever their keys.
pub fn compile_items(text: &str) -> Result<Compiled, QueryError> {
    let options = CompileOptions::default();
    let mut query = to_core(text, &options)?;
    query.row_fields = Some(Vec::new());
    to_machine(query, text, &options)
}

/// What the types of a query say of the maps that it returns.
pub fn declared_rows(text: &str, options: &CompileOptions) -> Result<Declared, QueryError> {
    let mut options = options.clone();
    options.skips_simplify = true;
    Ok(core::declared(&to_core(text, &options)?))
}

/// Compiles a query that has no one text.
pub(crate) fn compile_module(
    module: &Module,
    options: &CompileOptions,
) -> Result<Compiled, QueryError> {
    with_rows(lowered(module, options)?, "", options, RowLayout::default())
}

pub(crate) fn to_machine(
    query: Query,
    text: &str,
    options: &CompileOptions,
) -> Result<Compiled, QueryError> {
    let translated = |query, levels| network::translate(query, options.schema.clone(), levels);
    let composed = |network| (compose::compose(&network, options.compose), network);
    // Each level multiplies states, and a copy that waits in a buffer between two machines is held whole.
    let may_dispatch = !query.functions.is_empty() && options.compose == Compose::Smart;
    let deeper = [4, 3, 2].into_iter().filter(|_| may_dispatch);
    let networks = deeper.map(|levels| translated(query.clone(), levels));
    let is_small =
        |it: &Network| query.stylesheet.is_none() || it.program.machines.len() <= MOST_MACHINES;
    let found = (networks.filter(is_small).map(composed))
        .find(|(machine, network)| !machine.has_buffers || !network.has_dispatch);
    let (mut machine, network) =
        found.unwrap_or_else(|| composed(translated(query, if may_dispatch { 1 } else { 2 })));
    if options.compose == Compose::Smart {
        optimize::optimize(&mut machine);
    }
    let memory = MemoryReport::of(&machine);
    options
        .memory
        .as_ref()
        .map_or(Ok(()), |allowed| memory.check(allowed))
        .map_err(|error| error.among(&machine.data.query.modules))?;
    Ok(Compiled {
        text: text.into(),
        network: network.program,
        typed: Typed::of(&machine),
        machine: Arc::new(machine),
        memory,
        row_layout: RowLayout::default(),
        without_input: None,
        #[cfg(feature = "interpret")]
        code: std::sync::OnceLock::new(),
    })
}

impl Compiled {
    /// The external variables, in the order declared.
    pub fn externals(&self) -> &[External] {
        &self.machine.data.query.externals
    }

    /// The static parameters of a stylesheet that it was given values for.
    pub fn static_parameters(&self) -> &[String] {
        &self.machine.data.query.static_parameters
    }

    /// The files of the library modules that it imports.
    pub fn modules(&self) -> &[Arc<ModuleFile>] {
        &self.machine.data.query.modules
    }

    /// The `rust:` functions, in the order that a context must be given them.
    pub fn rust_functions(&self) -> &[RustFunction] {
        &self.machine.data.query.rust_functions
    }

    /// What its row port is given for each row.
    pub fn row_layout(&self) -> &RowLayout {
        &self.row_layout
    }

    /// The `output:` options, by local name.
    pub fn serialization(&self) -> &[(String, String)] {
        &self.machine.data.query.serialization
    }

    /// What it holds in memory.
    pub fn memory(&self) -> &MemoryReport {
        &self.memory
    }

    /// One machine for each operator.
    pub fn network(&self) -> &Program {
        &self.network
    }

    /// What runs.
    pub fn machine(&self) -> &Program {
        &self.machine
    }

    /// Its computations, with how each value is represented.
    pub fn typed_listing(&self) -> String {
        typed::listing(&self.machine, &self.typed).to_string()
    }

    /// The runtime features that emitted code needs.
    pub fn features(&self) -> Vec<&'static str> {
        let machines = self.without_input.as_deref().into_iter().chain([self]);
        let features = BTreeSet::from_iter(machines.flat_map(|it| it.machine.features()));
        Vec::from_iter(features)
    }

    /// The machine, to be run at once.
    #[cfg(feature = "interpret")]
    pub fn interpreter(&self, context: Context) -> impl Machine + use<> {
        if let Some(other) = self
            .without_input
            .as_ref()
            .filter(|_| context.lacks_input())
        {
            return other.interpreter(context);
        }
        Interpreter::new(self.code(), context)
    }

    #[cfg(feature = "interpret")]
    fn code(&self) -> Arc<Code> {
        let new = || Code::new(self.machine.clone(), &self.typed, self.text.clone()).into();
        self.code.get_or_init(new).clone()
    }

    /// The value of its last global, which needs no input.
    #[cfg(feature = "xslt")]
    pub(crate) fn last_global(
        &self,
        context: Context,
    ) -> xsm_runtime::Result<xsm_runtime::value::Sequence> {
        let last = self.typed.globals.len().saturating_sub(1);
        Interpreter::new(self.code(), context).global(last)
    }

    /// The machine as Rust: a function `start(context)` that makes one. `runtime` is
    /// the path of the runtime crate.
    pub fn emit(&self, runtime: &TokenStream) -> TokenStream {
        let without_input = self
            .without_input
            .as_ref()
            .map(|it| (&*it.machine, &it.typed));
        emit::emit(
            (&self.machine, &self.typed),
            without_input,
            &self.text,
            runtime,
        )
    }
}
