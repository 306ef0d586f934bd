//! `xsm build`: a query, or rules, as a standalone native binary.

mod cache;
mod loader;
mod project;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use quote::quote;
use xsm_compiler::schema::Schema;
use xsm_io::{OutputFile, failed, usage_error};
use xsm_runtime::Result;

use self::cache::Cache;
use self::project::Project;
use crate::query::{CompileArguments, Query, warn_of};

#[derive(clap::Args)]
#[command(mut_arg("file", |file| {
    file.value_name("QUERY.xq|RULES.toml").help("The file that holds the query, or rules for tables")
}))]
pub struct Arguments {
    #[command(flatten)]
    query: CompileArguments,
    /// The binary to make
    #[arg(
        short,
        long,
        value_name = "BIN",
        required_unless_present = "emit_project"
    )]
    output: Option<PathBuf>,
    /// Write the Cargo project into DIR instead of building it
    #[arg(long, value_name = "DIR")]
    emit_project: Option<PathBuf>,
    /// For RULES.toml, what the loader can write; fewer build faster [default: all]
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    outputs: Option<Vec<loader::OutputKind>>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
}

pub fn build(arguments: &Arguments) -> Result<()> {
    let warn = |text: &str| {
        if !arguments.quiet {
            xsm_io::say(format_args!("warning: {text}"));
        }
    };
    let project = match (arguments.query.rules()?, arguments.outputs.as_deref()) {
        (Some((rules, schema)), outputs) => {
            warn_of(schema.as_ref(), warn);
            loader::project(&rules, schema.as_ref(), outputs)?
        }
        (None, None) => {
            let query = arguments.query.compile()?;
            warn_of(query.schema.as_deref(), warn);
            query_project(&query)?
        }
        (None, Some(_)) => return Err(usage_error("--outputs is for RULES.toml, not for a query")),
    };
    if let Some(folder) = &arguments.emit_project {
        return emit(&project, folder);
    }
    // Opened first, so that a bad path is reported before the wait.
    let mut output = OutputFile::open(arguments.output.as_deref())?;
    let cache = Cache::lock(arguments.quiet)?;
    io::copy(&mut File::open(cache.build(&project)?)?, &mut output)?;
    Ok(output.commit_program()?)
}

fn emit(project: &Project, folder: &Path) -> Result<()> {
    let name = folder.display().to_string();
    let is_occupied = folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some());
    if is_occupied && !Project::is_in(folder) {
        return Err(usage_error(format!(
            "{name} is not empty; give --emit-project a new folder"
        )));
    }
    Ok(project
        .write(folder)
        .map_err(|cause| failed("write", &name, &cause))?)
}

fn query_project(query: &Query) -> Result<Project> {
    let mut features = query.compiled.features();
    features.extend(query.schema.as_deref().and_then(Schema::feature));
    Ok(Project {
        main: main_source(query)?,
        features,
        table_features: None,
    })
}

fn main_source(query: &Query) -> Result<String> {
    let name = &query.name;
    let variables = query.variables();
    let (options, values): (Vec<_>, Vec<_>) = query.serialization().into_iter().unzip();
    let grammar = Schema::emit(query.schema.as_deref(), &quote!(::xsm_runtime));
    query.rust(&quote! {
        fn main() -> ::std::process::ExitCode {
            ::xsm_io::command::main(&::xsm_io::command::Program {
                name: #name,
                variables: &[#(#variables),*],
                serialization: &[#((#options, #values)),*],
                grammar: #grammar,
                start: &start,
            })
        }
    })
}
