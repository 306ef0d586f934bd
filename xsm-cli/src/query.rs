//! Reads and compiles the query that a command line names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proc_macro2::TokenStream;
use xsm_compiler::schema::Schema;
use xsm_compiler::{
    CompileOptions, Compiled, Compose, MemoryBound, ModuleSearch, StylesheetOptions,
};
use xsm_io::{failed, usage_error};
use xsm_runtime::functions::uris::encode_for_uri;
use xsm_runtime::ports::typed::Declared;
use xsm_runtime::scan::validate::Catalog;
use xsm_runtime::{Error, ErrorKind, Result};
use xsm_tables::rules::Rules;

use crate::source::{holds_rules, read_query, read_rules};

/// What messages call a query given with `-e`.
const INLINE_NAME: &str = "<query>";

/// syn and prettyplease recurse on nested code. Only the pages that they touch take memory.
const FORMATTING_STACK: usize = 512 << 20;

/// The query and how to compile it.
#[derive(clap::Args)]
#[group(skip)]
pub struct QueryArguments {
    /// The file that holds the query. One that ends in .xsl or .xslt is a stylesheet
    #[arg(value_name = "QUERY.xq", required_unless_present = "expression")]
    file: Option<PathBuf>,
    /// The query itself, in place of a file
    #[arg(short, long, value_name = "QUERY", allow_hyphen_values = true)]
    expression: Option<String>,
    /// A DTD or XSD that the input follows, to check paths against and to hold less
    #[arg(long, value_name = "FILE", help_heading = "Compiling")]
    schema: Option<PathBuf>,
    /// An OASIS XML catalog that maps the remote addresses in a schema or stylesheet to local files
    #[arg(long, value_name = "FILE", help_heading = "Compiling")]
    catalog: Vec<PathBuf>,
    /// The file of the library module with this namespace, for an import that names none
    #[arg(long, value_name = "URI=FILE", value_parser = module, help_heading = "Compiling")]
    module: Vec<(String, PathBuf)>,
    /// Start a stylesheet with this named template
    #[arg(long, value_name = "NAME", help_heading = "Compiling")]
    initial_template: Option<String>,
    /// Start a stylesheet in this mode
    #[arg(long, value_name = "NAME", help_heading = "Compiling")]
    initial_mode: Option<String>,
    /// The values of a stylesheet's static parameters.
    #[arg(skip)]
    pub parameters: Vec<(String, String)>,
    /// Let a name without a prefix match in any namespace
    #[arg(long, help_heading = "Compiling")]
    any_namespace: bool,
    /// Fail if the query holds more than this: constant, record, record(PATH), groups or input
    #[arg(long, value_name = "CLASS", help_heading = "Compiling")]
    memory: Option<MemoryBound>,
    /// How to join the query's machines: smart, naive or none
    #[arg(
        long,
        value_name = "HOW",
        default_value = "smart",
        help_heading = "Compiling"
    )]
    compose: Compose,
}

/// The query of a command that does not run it.
#[derive(clap::Args)]
#[group(skip)]
pub struct CompileArguments {
    #[command(flatten)]
    query: QueryArguments,
    /// Change how deep the query may nest [default: 200]
    #[arg(long = "limit", value_name = "nesting=N", value_parser = nesting, help_heading = "Compiling")]
    nesting: Option<usize>,
}

impl CompileArguments {
    /// The rules and their schema, if the file's name says that it holds rules.
    pub fn rules(&self) -> Result<Option<(Rules, Option<Schema>)>> {
        let query = &self.query;
        let Some(file) = query.file.as_deref().filter(|file| holds_rules(file)) else {
            return Ok(None);
        };
        let for_query =
            query.expression.is_some() || query.memory.is_some() || self.nesting.is_some();
        if for_query || query.compose != Compose::Smart {
            return Err(usage_error(
                "-e, --memory, --compose and --limit are for a query, not for rules",
            ));
        }
        if !query.module.is_empty() {
            return Err(usage_error("--module is for a query; rules have [modules]"));
        }
        let rules = read_rules(file, query.any_namespace)?;
        Ok(Some((rules, query.schema()?)))
    }

    pub fn compile(&self) -> Result<Query> {
        self.query.compile(CompileOptions {
            nesting: self.nesting,
            may_lack_input: true,
            ..CompileOptions::default()
        })
    }

    pub fn compile_to_run(&self, no_input: bool) -> Result<Query> {
        self.query.compile_to_run(no_input, self.nesting)
    }
}

/// Comes with an error in a query, whose message is a drawing.
pub struct StaticFault {
    /// The W3C code.
    pub code: String,
    /// What messages call the query, or the module that it lies in.
    pub name: String,
    /// The line and the column.
    pub place: (usize, usize),
}

fn module(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (namespace, file) = text.rsplit_once('=').ok_or("expected URI=FILE")?;
    Ok((namespace.to_owned(), file.into()))
}

fn nesting(text: &str) -> Result<usize, &'static str> {
    let number = text
        .strip_prefix("nesting=")
        .and_then(|number| number.parse().ok());
    number.ok_or("expected nesting=N; the other limits are given when the query is run")
}

/// A compiled query and what messages call it.
pub struct Query {
    pub name: String,
    pub compiled: Compiled,
    pub schema: Option<Arc<Schema>>,
    source: (String, CompileOptions),
}

impl QueryArguments {
    fn schema(&self) -> Result<Option<Schema>> {
        load_schema(self.schema.as_deref(), &read_catalog(&self.catalog)?)
    }

    fn stylesheet(&self) -> Result<Option<StylesheetOptions>> {
        let Some(options) = self.file.as_deref().and_then(StylesheetOptions::for_file) else {
            if self.initial_template.is_some() || self.initial_mode.is_some() {
                return Err(usage_error(
                    "--initial-template and --initial-mode are for a stylesheet, whose name ends in .xsl or .xslt",
                ));
            }
            if !self.catalog.is_empty() && self.schema.is_none() {
                return Err(usage_error(
                    "--catalog is for --schema, or for a stylesheet",
                ));
            }
            return Ok(None);
        };
        if let Some((file, Err(cause))) = self.file.as_ref().map(|it| (it, it.metadata())) {
            return Err(usage_error(
                failed("read the stylesheet", &file.display().to_string(), &cause).to_string(),
            ));
        }
        Ok(Some(StylesheetOptions {
            initial_template: self.initial_template.clone(),
            initial_mode: self.initial_mode.clone(),
            parameters: self.parameters.clone(),
            catalog: Some(read_catalog(&self.catalog)?),
            ..options
        }))
    }

    /// With `-e`, the first path on the command line is an input.
    pub fn take_input(&mut self) -> Option<PathBuf> {
        self.file.take_if(|_| self.expression.is_some())
    }

    /// The address of the query's file, which `doc("x.xml")` is relative to.
    fn base_uri(&self) -> Option<String> {
        let path = std::path::absolute(self.file.as_deref()?).ok()?;
        let names = path
            .to_str()?
            .split(std::path::is_separator)
            .filter(|name| !name.is_empty());
        let encoded: Result<Vec<_>> = names.map(encode_for_uri).collect();
        Some(format!("file:///{}", encoded.ok()?.join("/")))
    }

    pub fn compile_to_run(&self, no_input: bool, nesting: Option<usize>) -> Result<Query> {
        self.compile(CompileOptions {
            no_input,
            base_uri: self.base_uri(),
            nesting,
            ..CompileOptions::default()
        })
    }

    /// Compiles the query. `options` gives what the command line does not.
    pub fn compile(&self, options: CompileOptions) -> Result<Query> {
        let stylesheet = self.stylesheet()?;
        let (name, text) = match (&self.file, &self.expression) {
            (Some(file), None) if stylesheet.is_some() => {
                (file.display().to_string(), String::new())
            }
            (Some(file), None) => (file.display().to_string(), read_query(file)?),
            (None, Some(text)) => (INLINE_NAME.to_owned(), text.clone()),
            _ => return Err(usage_error("give either a query file or -e QUERY")),
        };
        let schema = self.schema()?;
        let folder = self.file.as_deref().and_then(Path::parent);
        let options = CompileOptions {
            modules: Some(ModuleSearch {
                folder: folder.map(Path::to_owned).unwrap_or_default(),
                by_namespace: self.module.clone(),
                hidden_root: PathBuf::new(),
                gives_base_uris: !options.may_lack_input,
            }),
            schema: schema.map(Arc::new),
            stylesheet,
            any_namespace: self.any_namespace,
            memory: self.memory.clone(),
            compose: self.compose,
            ..options
        };
        match xsm_compiler::compile(&text, &options) {
            Ok(compiled) => Ok(Query {
                name,
                compiled,
                schema: options.schema.clone(),
                source: (text, options),
            }),
            Err(error) => {
                let drawn = usage_error(error.render(&text, &name));
                let (file, line, column) = error.place(&text, &name);
                Err(drawn.with_payload(StaticFault {
                    name: file.to_owned(),
                    place: (line, column),
                    code: error.code.clone(),
                }))
            }
        }
    }
}

impl Query {
    /// The names of the external variables.
    pub fn variables(&self) -> Vec<&str> {
        let externals = self.compiled.externals().iter();
        let names = externals.map(|external| external.name.as_str());
        names
            .chain(self.compiled.static_parameters().iter().map(String::as_str))
            .collect()
    }

    /// The query's `output:` options.
    pub fn serialization(&self) -> Vec<(&str, &str)> {
        let options = self.compiled.serialization().iter();
        options
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect()
    }

    /// What its types say of the maps that it returns.
    pub fn declared_rows(&self) -> Declared {
        xsm_compiler::declared_rows(&self.source.0, &self.source.1).unwrap_or_default()
    }

    /// The machine as formatted Rust, followed by the items in `rest`.
    pub fn rust(&self, rest: &TokenStream) -> Result<String> {
        format_rust(|| {
            let machine = self.compiled.emit(&quote::quote!(::xsm_runtime));
            quote::quote!(#machine #rest)
        })
    }
}

pub fn format_rust(items: impl FnOnce() -> TokenStream) -> Result<String> {
    stacker::grow(FORMATTING_STACK, || {
        let file = syn::parse2(items()).map_err(|cause| {
            Error::new(
                ErrorKind::Query,
                format!("the emitted Rust does not parse: {cause}"),
            )
        })?;
        Ok(prettyplease::unparse(&file))
    })
}

pub fn load_schema(file: Option<&Path>, catalog: &Arc<Catalog>) -> Result<Option<Schema>> {
    // Unlike the compiler's message, this one does not repeat a URL.
    if let Some(file) = file
        && let Err(cause) = file.metadata()
    {
        let error = failed("read the schema", &file.display().to_string(), &cause);
        return Err(usage_error(error.to_string()));
    }
    let schema = file.map(|file| Schema::load_all(&[file.to_owned()], catalog));
    schema
        .transpose()
        .map_err(|error| usage_error(error.to_string()))
}

/// A wildcard may let elements of a missing namespace pass unchecked, so the user must hear of it.
pub fn warnings_of(schema: &Schema) -> impl Iterator<Item = String> {
    (schema.unmet_imports().iter()).map(|it| format!("an unused import is left out: {it}"))
}

pub fn warn_of(schema: Option<&Schema>, warn: impl Fn(&str)) {
    let warnings = schema.into_iter().flat_map(warnings_of);
    warnings.for_each(|text| warn(&text));
}

pub fn read_catalog(files: &[PathBuf]) -> Result<Arc<Catalog>> {
    Catalog::read(files).map(Arc::new)
}
