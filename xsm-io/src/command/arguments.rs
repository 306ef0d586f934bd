//! The run-time options.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::available_parallelism;

use xsm_runtime::ports::Method;
use xsm_runtime::scan::{Limit, Options, is_encoding};
use xsm_runtime::value::Sequence;
use xsm_runtime::xml::is_xml_character;

use crate::{Host, Inputs, OnFault, OutputFile, Teller, Visit, extension, is_packed, say};

/// What `--limit` bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bounded {
    Run(Limit),
    /// The depth of the query, which only the compiler heeds.
    Nesting,
}

/// A repair that changes text, and so must be asked for by name.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Repair {
    /// Read HTML's named references, such as &nbsp;
    HtmlEntities,
    /// Read a byte that is no character as U+FFFD
    Bytes,
}

/// What `--method` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Chosen {
    Text(Method),
    Values,
    Arrow,
    Parquet,
}

/// Which files to read.
#[derive(clap::Args, Debug)]
#[group(skip)]
#[non_exhaustive]
pub struct SourceArguments {
    /// Read the paths in LIST too, a line each; - is standard input
    #[arg(long, value_name = "LIST", help_heading = "Input")]
    pub files_from: Option<PathBuf>,
    /// Read only those files of a folder or an archive [default: all that start as documents do]
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    include: Vec<String>,
    /// Leave out a file that fails, and end with status 3
    #[arg(long, help_heading = "Input")]
    pub keep_going: bool,
}

impl SourceArguments {
    /// These paths and those of the list, which this reads.
    pub fn inputs(&self, paths: &[PathBuf], options: &Options) -> xsm_runtime::Result<Inputs> {
        let on_fault = if self.keep_going {
            OnFault::Try
        } else {
            OnFault::Stop
        };
        let inputs = Inputs::new(paths, options).on_fault(on_fault);
        let inputs = self
            .include
            .iter()
            .try_fold(inputs, |it, glob| it.include(glob))?;
        self.files_from
            .iter()
            .try_fold(inputs, |it, list| it.listed_in(list))
    }
}

/// What to read, and how.
#[derive(clap::Args, Debug)]
#[group(skip)]
#[non_exhaustive]
pub struct InputArguments {
    /// XML files, folders, quoted globs, or zip, 7z and tar archives, packed or not. None, or -, is standard input
    #[arg(value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    /// Which of their files to read.
    #[command(flatten)]
    pub sources: SourceArguments,
    /// Read whole documents end to end
    #[arg(long, conflicts_with = "fragment", help_heading = "Input")]
    documents: bool,
    /// Read content that has no single root
    #[arg(long, help_heading = "Input")]
    fragment: bool,
    /// Override the encoding that the input declares
    #[arg(long, value_name = "NAME", value_parser = encoding, help_heading = "Input")]
    encoding: Option<String>,
    /// Read external DTDs and entities from local files, never from a network
    #[arg(long, help_heading = "Input")]
    load_dtd: bool,
    /// Check the input against the schema, or else against its own DTD
    #[arg(long, help_heading = "Input")]
    validate: bool,
    /// Repair and report the faults that real exports have
    #[arg(long, help_heading = "Input")]
    lenient: bool,
    /// Make this repair as well as those of --lenient
    #[arg(
        long,
        value_name = "KIND",
        value_delimiter = ',',
        help_heading = "Input"
    )]
    repair: Vec<Repair>,
    /// Change a limit: depth, attributes, tag, expansion, expansion-floor, calls or nesting
    #[arg(long, value_name = "NAME=N", value_parser = limit, help_heading = "Limits")]
    limit: Vec<(Bounded, u64)>,
    /// Show no warnings and no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// The program that the command runs in, if it is not its own.
    #[arg(skip)]
    pub host: Option<Arc<dyn Host>>,
}

/// The options of one run of a query.
#[derive(clap::Args, Debug)]
#[group(skip)]
#[non_exhaustive]
pub struct RunArguments {
    /// What to read, and how.
    #[command(flatten)]
    pub input: InputArguments,
    /// Run a query that needs no document
    #[arg(long, help_heading = "Input")]
    pub no_input: bool,
    /// Give an external variable, or a parameter of a stylesheet, its value
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable, help_heading = "Input")]
    pub variables: Vec<(String, String)>,
    /// The values that a host gives to external variables.
    #[arg(skip)]
    pub values: Vec<(String, Sequence)>,
    /// Write to FILE, whole or not at all
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub(super) output: Option<PathBuf>,
    /// Let xsl:result-document write files under this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    output_dir: Option<PathBuf>,
    /// lines or jsonl, csv, xml, xhtml, html, text, json, adaptive, parquet or arrow [default: the query's, else lines]
    #[arg(long, value_parser = method, help_heading = "Output")]
    pub(super) method: Option<Chosen>,
    /// What stands between the cells of CSV, such as ';' or tab
    #[arg(long, value_name = "C", value_parser = separator, help_heading = "Output")]
    pub(super) separator: Option<u8>,
    /// Indent XML, HTML and JSON
    #[arg(long, help_heading = "Output")]
    pub(super) indent: bool,
    /// Keep as text any CSV cell that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Output")]
    pub(super) spreadsheet: bool,
    /// The most that the query may hold, such as 512MiB [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// Past that, sort, group and join in temporary files in this folder
    #[arg(long, value_name = "DIR", help_heading = "Limits")]
    spill: Option<PathBuf>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,
    /// Print bytes, rows, time and peak held memory on standard error
    #[arg(long)]
    pub(super) stats: bool,
}

impl InputArguments {
    /// The value of `--limit nesting=N`.
    #[must_use]
    pub fn nesting_limit(&self) -> Option<usize> {
        let (_, value) = self
            .limit
            .iter()
            .rfind(|limit| limit.0 == Bounded::Nesting)?;
        Some(usize::try_from(*value).unwrap_or(usize::MAX))
    }

    /// All that they name. A list on standard input can be read only once.
    pub fn inputs(&self, options: &Options) -> xsm_runtime::Result<Inputs> {
        let mut inputs = self.sources.inputs(&self.paths, options)?;
        inputs.host.clone_from(&self.host);
        Ok(inputs)
    }

    /// Opens a file, or else standard output or what the host has for it.
    pub fn output(&self, path: Option<&Path>) -> io::Result<OutputFile> {
        match (path, &self.host) {
            (None, Some(host)) => Ok(OutputFile::of_host(host.clone())),
            _ => OutputFile::open(path),
        }
    }

    /// Gives warnings to the user, unless `--quiet` is set.
    pub fn warner(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let (is_quiet, host) = (self.quiet, self.host.clone());
        move |text| match &host {
            _ if is_quiet => {}
            Some(host) => host.warn(text),
            None => say(format_args!("warning: {text}")),
        }
    }

    /// Opens each input in turn, for a caller that reads them by itself. With `--keep-going`, it
    /// gets only those that are well-formed.
    pub fn visit(&self, visit: &mut Visit) -> xsm_runtime::Result<()> {
        let options = self.options().threads(cores());
        let inputs = self.inputs(&options)?;
        let teller = &mut Teller::new(&inputs, self.quiet);
        inputs.for_each(teller, &mut |input| input.scan(&options), visit)
    }

    /// How they say to read.
    #[must_use]
    pub fn options(&self) -> Options {
        let mut options = Options::new()
            .documents(self.documents)
            .fragment(self.fragment)
            .load_dtd(self.load_dtd)
            .validate(self.validate)
            .lenient(self.lenient)
            .repair_html_entities(self.repair.contains(&Repair::HtmlEntities))
            .repair_bytes(self.repair.contains(&Repair::Bytes));
        if let Some(encoding) = &self.encoding {
            options = options.encoding(encoding);
        }
        if let Some(host) = &self.host {
            options = options.stop_flag(host.stop_flag());
        }
        for &(bounded, value) in &self.limit {
            if let Bounded::Run(limit) = bounded {
                options = options.limit(limit, value);
            }
        }
        options
    }
}

impl RunArguments {
    /// Has the result be typed rows: maps that are to become columns, or else any items.
    pub fn ask_for_rows(&mut self, as_columns: bool) {
        self.method = Some(if as_columns {
            Chosen::Arrow
        } else {
            Chosen::Values
        });
    }

    /// That of `--method`, or else one that the name of the output implies.
    pub(super) fn method(&self) -> Option<Chosen> {
        let implied = self
            .output
            .as_deref()
            .and_then(|name| match is_packed(name) {
                true => method(&extension(name.with_extension(""))).ok(),
                false => method(&extension(name)).ok(),
            });
        (self.method).or(implied.filter(|it| !matches!(it, Chosen::Text(_))))
    }

    pub(super) fn options(&self) -> Options {
        let mut options = self.input.options().no_input(self.no_input);
        if let Some(bytes) = self.max_memory {
            options = options.max_memory(bytes);
        }
        if let Some(folder) = &self.output_dir {
            options = options.output_dir(folder);
        }
        if let Some(folder) = &self.spill {
            options = options.spill(folder);
        }
        options.threads(self.threads.map_or_else(cores, NonZeroUsize::get))
    }
}

/// How many threads there are unless `--threads` says.
#[must_use]
pub fn cores() -> usize {
    available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Reads a number of bytes, which may have a unit.
pub fn size(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text)
        .map_err(|_| "expected a number, which may have a unit, as in 512MiB".to_owned())
}

fn encoding(name: &str) -> Result<String, &'static str> {
    let known = is_encoding(name).then(|| name.to_owned());
    known.ok_or("expected a name such as UTF-8, UTF-16LE, ISO-8859-1, windows-1252 or Shift_JIS")
}

fn limit(text: &str) -> Result<(Bounded, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=N")?;
    let names = || Vec::from_iter(Limit::ALL.iter().map(|limit| limit.name())).join(", ");
    let bounded = match Limit::from_name(name) {
        Some(limit) => Bounded::Run(limit),
        None if name == "nesting" => Bounded::Nesting,
        None => return Err(format!("the limits are {} and nesting", names())),
    };
    Ok((bounded, size(value)?))
}

/// Reads `NAME=VALUE`.
pub fn variable(text: &str) -> Result<(String, String), String> {
    // The namespace in `Q{uri}local` may hold an equals sign.
    let name_start = text
        .strip_prefix("Q{")
        .and_then(|_| text.find('}'))
        .unwrap_or(0);
    let equals = name_start + text[name_start..].find('=').ok_or("expected NAME=VALUE")?;
    let (name, value) = (&text[..equals], &text[equals + 1..]);
    let illegal = value.chars().find(|it| !is_xml_character(*it));
    match illegal.map(u32::from) {
        Some(code) => Err(format!("U+{code:04X} is not a character that XML allows")),
        None => Ok((name.trim_start_matches('$').to_owned(), value.to_owned())),
    }
}

fn method(name: &str) -> Result<Chosen, String> {
    match name {
        "arrow" => Ok(Chosen::Arrow),
        "parquet" => Ok(Chosen::Parquet),
        _ => (name.parse().map(Chosen::Text))
            .map_err(|error: xsm_runtime::Error| format!("{}, parquet, arrow", error.message())),
    }
}

/// Reads what stands between the cells of CSV.
pub fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected tab, or one ASCII character that is no quote and no line end"),
    }
}
