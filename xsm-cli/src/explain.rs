//! `xsm explain`: what a query holds, and what each stage makes of it.

use clap::ValueEnum;
use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};
use proc_macro2::TokenStream;
use serde_json::json;
use xsm_compiler::{Compiled, Size};
use xsm_io::usage_error;
use xsm_runtime::Result;

use crate::query::CompileArguments;

/// The time that a layout takes grows much faster than the drawing.
const LARGEST_DRAWING: usize = 300;
/// Room for the lines of the lowest label.
const MARGIN: f64 = 250.0;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    query: CompileArguments,
    /// Show the query as one stage of the compiler leaves it
    #[arg(long)]
    stage: Option<Stage>,
    /// The form of the answer
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    /// One small machine for each operator
    Network,
    /// The network composed and optimized
    Machine,
    /// Its computations, with how each value is represented
    Typed,
    /// The code that the macro and `xsm build` compile
    Rust,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// A drawing, for Graphviz
    Dot,
    /// A drawing
    Svg,
}

pub fn explain(arguments: &Arguments) -> Result<()> {
    let query = arguments.query.compile()?;
    let compiled = &query.compiled;
    let listing = match arguments.stage {
        Some(Stage::Network) => Some(compiled.network().to_string()),
        Some(Stage::Machine) => Some(compiled.machine().to_string()),
        Some(Stage::Typed) => Some(compiled.typed_listing()),
        Some(Stage::Rust) => Some(query.rust(&TokenStream::new())?),
        None => None,
    };
    crate::print(match arguments.format {
        Format::Text => listing.unwrap_or_else(|| summary(compiled)),
        Format::Json => json_summary(compiled, listing),
        Format::Dot => drawing(compiled, arguments.stage)?,
        Format::Svg => svg(&drawing(compiled, arguments.stage)?)?,
    })
}

fn drawing(compiled: &Compiled, stage: Option<Stage>) -> Result<String> {
    match stage {
        Some(Stage::Network) => Ok(compiled.network().to_dot()),
        Some(Stage::Machine) | None => Ok(compiled.machine().to_dot()),
        Some(Stage::Typed | Stage::Rust) => Err(usage_error(
            "only the stages network and machine can be drawn",
        )),
    }
}

fn svg(dot: &str) -> Result<String> {
    if dot.lines().count() > LARGEST_DRAWING {
        let fix = "use --format dot, and Graphviz";
        return Err(usage_error(format!(
            "the drawing passes the limit of {LARGEST_DRAWING} nodes and edges; {fix}"
        )));
    }
    let mut builder = GraphBuilder::new();
    builder.visit_graph(&DotParser::new(dot).process().map_err(usage_error)?);
    let mut writer = SVGWriter::new();
    builder.get().do_it(false, false, false, &mut writer);
    Ok(cropped(&writer.finalize()))
}

/// The layout makes the page as much taller as its labels are wide, so it is cut below the lowest.
fn cropped(svg: &str) -> String {
    let after = |marker| {
        svg.split(marker)
            .skip(1)
            .filter_map(|rest| rest.split('"').next())
    };
    let lowest = after(" y=\"")
        .chain(after(" cy=\""))
        .filter_map(|y| y.parse().ok())
        .fold(0.0, f64::max);
    let (height, cut) = (
        after(" height=\"").next().unwrap_or_default(),
        (lowest + MARGIN).ceil(),
    );
    // The first two are the page's height and that of its view.
    svg.replacen(&format!("{height}\""), &format!("{cut}\""), 2)
}

fn summary(compiled: &Compiled) -> String {
    let counts = |size: Size| {
        let counts = named_counts(&size).map(|(name, count)| format!("{name} {count}"));
        counts.join(", ")
    };
    let memory = compiled.memory();
    let line = |label, text: Option<&str>| {
        text.map(|text| format!("{label} {text}\n"))
            .unwrap_or_default()
    };
    format!(
        "memory:  {}\nreason:  {}\n{}{}{}network: {}\nmachine: {}\n",
        memory.class,
        memory.reason,
        line("where:  ", memory.place.as_deref()),
        line("usually:", memory.usually),
        line("remedy: ", memory.remedy()),
        counts(compiled.network().size()),
        counts(compiled.machine().size()),
    )
}

fn json_summary(compiled: &Compiled, listing: Option<String>) -> String {
    let counts = |size: Size| serde_json::Value::from_iter(named_counts(&size));
    let memory = compiled.memory();
    let mut summary = json!({
        "memory": memory.class.to_string(),
        "reason": memory.reason,
        "usually": memory.usually,
        "remedy": memory.remedy(),
        "network": counts(compiled.network().size()),
        "machine": counts(compiled.machine().size()),
    });
    if let Some(place) = &memory.place {
        summary["where"] = place.as_str().into();
    }
    if let Some(listing) = listing {
        summary["listing"] = listing.into();
    }
    format!("{summary:#}\n")
}

fn named_counts(size: &Size) -> [(&'static str, usize); 4] {
    [
        ("machines", size.machines),
        ("states", size.states),
        ("transitions", size.transitions),
        ("buffers", size.buffers),
    ]
}
