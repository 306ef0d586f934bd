//! The options that say how a shape is inferred.

use std::sync::Arc;

use xsm_compiler::schema::Schema;
use xsm_tables::infer::{Inference, Types};

#[derive(clap::Args)]
#[group(skip)]
pub struct ShapeArguments {
    /// The name of the root element: of a schema, the one to start from; of documents, those that count
    #[arg(long, value_name = "NAME", help_heading = "Shape")]
    pub root: Option<String>,
    /// Which values get a type [default: exact]
    #[arg(long, help_heading = "Shape")]
    types: Option<Types>,
}

impl ShapeArguments {
    pub fn inference(&self, schema: Option<Schema>, any_namespace: bool) -> Inference {
        let mut inference = Inference::default();
        (inference.schema, inference.any_namespace) = (schema.map(Arc::new), any_namespace);
        (inference.root, inference.types) = (self.root.clone(), self.types.unwrap_or_default());
        inference
    }
}
