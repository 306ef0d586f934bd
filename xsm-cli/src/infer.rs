//! `xsm infer`: rules from samples, a schema, or both.

use std::path::PathBuf;

use xsm_compiler::schema::Schema;
use xsm_io::command::InputArguments;
use xsm_io::{extension, say, usage_error};
use xsm_runtime::{Error, ErrorKind, Result};

use crate::query::{read_catalog, warn_of};
use crate::shape::ShapeArguments;

#[derive(clap::Args)]
#[command(mut_arg("paths", |it| it.help("Sample XML files, a NAME.dtd or NAME.xsd, or both. None, or -, is standard input")))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// Read CSV or JSON Lines with a document in COLUMN
    #[arg(long, value_name = "COLUMN", help_heading = "Input")]
    messages: Option<String>,
    /// A DTD or XSD, whatever its name
    #[arg(long, value_name = "FILE", help_heading = "Shape")]
    schema: Option<PathBuf>,
    /// An OASIS XML catalog that maps the schema's remote addresses to local files
    #[arg(long, value_name = "FILE", help_heading = "Shape")]
    catalog: Vec<PathBuf>,
    #[command(flatten)]
    shape: ShapeArguments,
    /// Take elements of one name for the same in every namespace
    #[arg(long, help_heading = "Shape")]
    any_namespace: bool,
}

pub fn infer(mut arguments: Arguments) -> Result<()> {
    let input = &mut arguments.input;
    let is_schema = |path: &mut PathBuf| matches!(&*extension(path), "dtd" | "xsd");
    let files = input
        .paths
        .extract_if(.., is_schema)
        .chain(arguments.schema);
    let schema = match &Vec::from_iter(files)[..] {
        [] => None,
        one @ [_] => {
            let schema = Schema::load_all(one, &read_catalog(&arguments.catalog)?);
            Some(schema.map_err(|it| Error::new(ErrorKind::Input, it.message))?)
        }
        _ => return Err(usage_error("give one schema, with or without samples")),
    };
    warn_of(schema.as_ref(), input.warner());
    let inference = arguments.shape.inference(schema, arguments.any_namespace);
    let (rules, warnings) = match &inference.schema {
        Some(schema) if input.paths.is_empty() && input.sources.files_from.is_none() => {
            inference.rules_of(schema)?
        }
        _ => xsm_shred::infer(input, arguments.messages.as_deref(), &inference)?,
    };
    let warnings = warnings.iter().filter(|_| !input.quiet);
    warnings.for_each(|text| say(format_args!("warning: {text}")));
    crate::print(rules.to_string())
}
