//! `xsm infer`: rules from samples or a schema.

use std::path::Path;

use xsm_io::command::InputArguments;
use xsm_io::{extension, usage_error};
use xsm_runtime::Result;
use xsm_tables::infer;

#[derive(clap::Args)]
#[command(mut_arg("paths", |it| it.help("Sample XML files, or one NAME.dtd or NAME.xsd. None, or -, is standard input")))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// Read CSV or JSON Lines with a document in COLUMN
    #[arg(long, value_name = "COLUMN", help_heading = "Input")]
    messages: Option<String>,
}

pub fn infer(Arguments { input, messages }: &Arguments) -> Result<()> {
    let rules = match &input.paths[..] {
        [only] if is_schema(only) => infer::from_schema(only)?,
        paths if paths.iter().any(|path| is_schema(path)) => {
            return Err(usage_error("give either samples or one schema"));
        }
        _ => xsm_shred::infer(input, messages.as_deref())?,
    };
    crate::print(rules.to_string())
}

fn is_schema(path: &Path) -> bool {
    matches!(&*extension(path), "dtd" | "xsd")
}
