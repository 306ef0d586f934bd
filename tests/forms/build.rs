//! Emits Rust for a seeded sample of generated queries.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use quote::{format_ident, quote};
use xsm_compiler::{CompileOptions, Compose, compile};

#[expect(dead_code, reason = "models are not emitted")]
#[path = "src/analyses.rs"]
mod analyses;
#[path = "src/everyday.rs"]
mod everyday;
#[path = "src/queries.rs"]
mod queries;
#[path = "src/random.rs"]
mod random;
#[path = "src/shortcuts.rs"]
mod shortcuts;
#[path = "src/splittable.rs"]
mod splittable;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=XSM_EMITTED_QUERIES");
    let count: u64 = env::var("XSM_EMITTED_QUERIES").map_or(Ok(48), |count| count.parse())?;
    let (mut modules, mut entries) = (Vec::new(), Vec::new());
    let generated = (0..count)
        .map(queries::query)
        .chain((0..count / 3).map(everyday::everyday));
    let generated = generated.map(|template| template.replace(queries::DOCUMENT, "(/)"));
    let written = shortcuts::SHORTCUTS.iter().chain(splittable::SPLITTABLE);
    let mut texts = Vec::from_iter(generated.chain(written.map(ToString::to_string)));
    let queries = texts.len();
    texts.extend((0..count / 6).map(|seed| analyses::analysis(seed, "(/)").query));
    for (seed, text) in (0..).zip(texts) {
        let compose = match seed % 20 {
            _ if seed >= count => Compose::Smart,
            0 => Compose::None,
            1 => Compose::Naive,
            _ => Compose::Smart,
        };
        let compiled = compile(
            &text,
            &CompileOptions {
                compose,
                ..CompileOptions::default()
            },
        )?;
        let (name, code) = (
            format_ident!("query{seed}"),
            compiled.emit(&quote!(::xsm_runtime)),
        );
        modules.push(quote!(mod #name { #code }));
        entries.push(quote!((#text, #name::start)));
    }
    let (entries, analyses) = entries.split_at(queries);
    let list = quote! {
        /// Each query, and its emitted machine.
        pub const EMITTED: &[(&str, Start)] = &[#(#entries),*];
        /// The same for analyses.
        pub const EMITTED_ANALYSES: &[(&str, Start)] = &[#(#analyses),*];
    };
    // The time that rustc takes grows with the square of a line's length.
    let lines: Vec<_> = modules
        .iter()
        .chain([&list])
        .map(ToString::to_string)
        .collect();
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("emitted.rs"),
        lines.join("\n"),
    )?)
}
