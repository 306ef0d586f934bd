//! The project of a native loader.

use clap::ValueEnum;
use quote::quote;
use xsm_compiler::schema::Schema;
use xsm_runtime::Result;
use xsm_tables::native::{Emitted, emit};
use xsm_tables::rules::Rules;

use super::project::Project;
use crate::query::format_rust;

/// What a loader can write.
#[derive(Clone, Copy, ValueEnum)]
pub enum OutputKind {
    Csv,
    Jsonl,
    Arrow,
    Parquet,
    Sqlite,
    Postgresql,
}

impl OutputKind {
    fn feature(&self) -> Option<&'static str> {
        match self {
            Self::Csv | Self::Jsonl => None,
            Self::Arrow => Some("arrow"),
            Self::Parquet => Some("parquet"),
            Self::Sqlite => Some("sqlite"),
            Self::Postgresql => Some("postgres"),
        }
    }
}

pub fn project(
    rules: &Rules,
    schema: Option<&Schema>,
    outputs: Option<&[OutputKind]>,
) -> Result<Project> {
    let Emitted {
        items,
        mut features,
    } = emit(rules)?;
    features.extend(schema.and_then(Schema::feature));
    let grammar = Schema::emit(schema, &quote!(::xsm_runtime));
    let outputs = outputs.unwrap_or(OutputKind::value_variants());
    let main = quote! {
        fn main() -> ::std::process::ExitCode {
            ::xsm_shred::main(RULES, machines(), #grammar)
        }
    };
    Ok(Project {
        main: format_rust(|| quote!(#items #main))?,
        features,
        table_features: Some(outputs.iter().filter_map(OutputKind::feature).collect()),
    })
}
