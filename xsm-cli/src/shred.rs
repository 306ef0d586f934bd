//! `xsm shred`: XML into related tables.

use std::path::PathBuf;

use xsm_compiler::schema::Schema;
use xsm_io::usage_error;
use xsm_runtime::Result;
use xsm_shred::LoadArguments;
use xsm_tables::{Loader, Paths};

use crate::query::{load_schema, read_catalog, warn_of};
use crate::shape::ShapeArguments;
use crate::source::{holds_rules, read_rules};

#[derive(clap::Args)]
#[command(mut_arg("root", |it| it.requires("auto").conflicts_with("by_paths")), mut_arg("types", |it| it.requires("auto").conflicts_with("by_paths")))]
pub struct Arguments {
    /// The file that says which elements go into which tables; none with --auto or --paths
    #[arg(value_name = "RULES.toml", required_unless_present_any = ["auto", "by_paths"])]
    rules: Option<PathBuf>,
    /// Infer the rules from all of the input first; no value is lost
    #[arg(long, conflicts_with_all = ["by_paths", "exclude", "table", "variables"], help_heading = "Without rules")]
    auto: bool,
    /// Load a row for each leaf and attribute, with a dictionary of paths
    #[arg(long = "paths", conflicts_with_all = ["table", "variables"], help_heading = "Without rules")]
    by_paths: bool,
    /// With --paths, leave out the elements and attributes of this name
    #[arg(
        long,
        value_name = "NAME",
        requires = "by_paths",
        help_heading = "Without rules"
    )]
    exclude: Vec<String>,
    #[command(flatten)]
    pub load: LoadArguments,
    #[command(flatten)]
    shape: ShapeArguments,
    /// A DTD or XSD for --validate; with --auto and --root, it gives the types and repeats too
    #[arg(long, value_name = "FILE", help_heading = "Compiling")]
    schema: Option<PathBuf>,
    /// An OASIS XML catalog that maps the schema's remote addresses to local files
    #[arg(
        long,
        value_name = "FILE",
        requires = "schema",
        help_heading = "Compiling"
    )]
    catalog: Vec<PathBuf>,
    /// Let a name without a prefix match in any namespace
    #[arg(long, help_heading = "Compiling")]
    any_namespace: bool,
}

pub fn shred(mut arguments: Arguments) -> Result<()> {
    let schema = load_schema(
        arguments.schema.as_deref(),
        &read_catalog(&arguments.catalog)?,
    )?;
    warn_of(schema.as_ref(), arguments.load.input.warner());
    let grammar = schema.as_ref().map(Schema::grammar).cloned();
    if let (Some(file), false) = (&arguments.rules, arguments.auto || arguments.by_paths) {
        let rules = read_rules(file, arguments.any_namespace)?;
        return xsm_shred::shred(&Loader::compile(&rules)?, &arguments.load, grammar);
    }
    if let Some(first) = arguments.rules {
        if holds_rules(&first) {
            return Err(usage_error("--auto and --paths take no rules, only inputs"));
        }
        arguments.load.input.paths.insert(0, first);
    }
    if arguments.auto {
        // Alone, a schema has only ever been for validation, and appends must keep their columns.
        let schema = schema.filter(|_| arguments.shape.root.is_some());
        let inference = arguments.shape.inference(schema, arguments.any_namespace);
        return xsm_shred::auto(&arguments.load, grammar, &inference);
    }
    let paths = (arguments.exclude.iter()).fold(Paths::new(), Paths::exclude);
    xsm_shred::load(&arguments.load, grammar, |output, settings| {
        paths.start(output, settings)
    })
}
