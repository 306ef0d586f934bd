//! `xsm edit`: changes what some paths select, and keeps every other byte.
//!
//! One machine finds the nodes and computes their new values. `splicer` follows it through the tapes,
//! and has `bytes` copy the input up to each such node. `node` makes the changes of one node, with the
//! text that `content` writes.

mod bytes;
mod content;
mod node;
mod outputs;
mod splicer;

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use xsm_compiler::{Compiled, Edits};
use xsm_io::command::{InputArguments, cores, size, variable};
use xsm_io::{Input, Notice, Teller, usage_error};
use xsm_runtime::drive::Driver;
use xsm_runtime::functions::Context;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::{Options, WINDOW};
use xsm_runtime::value::{Atomic, is_ncname};
use xsm_runtime::{Error, ErrorKind, Result};

use self::outputs::Outputs;
use self::splicer::{Reach, Splicer};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("edits").required(true).multiple(true))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// Write to this file, whole or not at all, or each input into this folder. It may be the input
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Remove the nodes
    #[arg(long, value_name = "PATH", group = "edits", help_heading = "Edits")]
    delete: Vec<String>,
    /// Give them another name
    #[arg(long, num_args = 2, value_names = ["PATH", "NAME"], group = "edits", help_heading = "Edits")]
    rename: Vec<String>,
    /// Replace their value or content by the text of this XQuery, whose context is the node
    #[arg(long, num_args = 2, value_names = ["PATH", "EXPR"], allow_hyphen_values = true, group = "edits", help_heading = "Edits")]
    set: Vec<String>,
    /// Add nodes or text at the end of the elements, or attributes to their tags
    #[arg(long, num_args = 2, value_names = ["PATH", "EXPR"], allow_hyphen_values = true, group = "edits", help_heading = "Edits")]
    append: Vec<String>,
    /// Insert nodes or text before the nodes
    #[arg(long, num_args = 2, value_names = ["PATH", "EXPR"], allow_hyphen_values = true, group = "edits", help_heading = "Edits")]
    before: Vec<String>,
    /// Insert nodes or text after the nodes
    #[arg(long, num_args = 2, value_names = ["PATH", "EXPR"], allow_hyphen_values = true, group = "edits", help_heading = "Edits")]
    after: Vec<String>,
    /// Bind a prefix. With none, as in =URI, it is the namespace of names that have no prefix
    #[arg(short = 'N', long = "namespace", value_name = "PREFIX=URI", value_parser = crate::records::binding)]
    namespaces: Vec<(String, String)>,
    /// Let a name without a prefix match in any namespace
    #[arg(long)]
    any_namespace: bool,
    /// Give the expressions a variable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
    /// The most that the edits may hold, such as 512MiB [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_memory: Option<u64>,
    /// The most threads that unpack the input [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<std::num::NonZeroUsize>,
}

#[derive(Clone, PartialEq)]
enum Action {
    Delete,
    /// The name, and the namespace that `-N` gives its prefix.
    Rename(String, Option<String>),
    Set,
    Append,
    Before,
    After,
}

struct Edit {
    action: Action,
    /// The option and its path, for messages.
    label: String,
}

impl Edit {
    fn refusal(&self, message: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Input, format!("{}: {message}", self.label))
    }
}

struct Editor {
    edits: Arc<[Edit]>,
    compiled: Compiled,
    context: Context,
    options: Options,
    /// By edit.
    reached: RefCell<Vec<Reach>>,
}

pub fn edit(arguments: &Arguments) -> Result<()> {
    let editor = arguments.editor()?;
    let inputs = arguments.input.inputs(&editor.options)?;
    let mut outputs = Outputs::new(arguments.output.as_deref(), &arguments.input.paths)?;
    let mut teller = Teller::new(&inputs, arguments.input.quiet);
    inputs.for_each(
        &mut teller,
        &mut |input| editor.run(input, &mut io::sink()),
        &mut |input| outputs.write(input, |input, out| editor.run(input, out)),
    )?;
    outputs.finish()?;
    for (edit, reach) in editor.edits.iter().zip(editor.reached.take()) {
        let warning = match (reach, &edit.action) {
            (Reach::Nothing, _) if arguments.any_namespace => "matched nothing",
            (Reach::Nothing, _) => {
                "matched nothing; if its names are in a namespace, use -N or --any-namespace"
            }
            (Reach::Values, _) | (_, Action::Delete | Action::Rename(..)) => continue,
            (Reach::Nodes, _) => {
                "had no value for any node; a text needs quotes of its own, as in \"'text'\""
            }
        };
        teller.tell(Notice::Warning(format!("{} {warning}", edit.label)));
    }
    Ok(())
}

impl Editor {
    fn run(&self, input: Input<'_>, out: &mut dyn Write) -> Result<()> {
        let (options, machine) = (
            input.options(&self.options),
            &mut self.compiled.interpreter(self.context.clone()),
        );
        let splicer = Splicer::new(self.edits.clone(), options.is_fragment());
        let mut driver = Driver::new(machine, &options, Ports::for_rows(splicer));
        driver.start_input(Driver::scanner_for(machine, &options).count_openers());
        let mut chunk = vec![0; WINDOW];
        loop {
            let length = match input.reader.read(&mut chunk) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            splicer_of(&mut driver).bytes.add(&chunk[..length]);
            driver.feed(machine, &chunk[..length], &mut io::sink())?;
            splicer_of(&mut driver).bytes.write_ready(out)?;
        }
        driver.end_input(machine, &mut io::sink())?;
        let splicer = splicer_of(&mut driver);
        splicer.finish()?;
        for (ever, now) in self.reached.borrow_mut().iter_mut().zip(&splicer.reached) {
            *ever = *now.max(ever);
        }
        Ok(splicer.bytes.write_ready(out)?)
    }
}

fn splicer_of(driver: &mut Driver) -> &mut Splicer {
    driver
        .ports
        .rows
        .target_mut()
        .expect("the driver was given the splicer")
}

impl Arguments {
    fn editor(&self) -> Result<Editor> {
        let mut options = self
            .input
            .options()
            .threads(self.threads.map_or_else(cores, Into::into));
        if options.is_lenient() {
            return Err(usage_error(
                "an edit keeps the bytes of its input, and so cannot repair them; first copy it with `xsm run --lenient -e .`",
            ));
        }
        if let Some(bytes) = self.max_memory {
            options = options.max_memory(bytes);
        }
        let mut context = Context::new();
        context.set_options(options.clone());
        for (name, value) in &self.variables {
            context.bind(name, Atomic::untyped(value.as_str()).into());
        }
        let mut variables = Vec::from_iter(self.variables.iter().map(|it| it.0.clone()));
        variables.sort();
        variables.dedup();
        let names = Edits {
            namespaces: self.namespaces.iter().map(|it| (&*it.0, &*it.1)).collect(),
            variables: &variables,
            any_namespace: self.any_namespace,
        };
        let (mut edits, mut checked) = (Vec::new(), Vec::new());
        for (option, action, path, value) in self.edits()? {
            let check = |text| {
                names.check(text).map_err(|error| {
                    let error = match &*error.code {
                        "XPST0081" => error.with_help("bind it with -N PREFIX=URI"),
                        _ => error,
                    };
                    usage_error(error.render(text, option))
                })
            };
            checked.push((check(path)?, check(value)?, action == Action::Set));
            edits.push(Edit {
                action,
                label: format!("{option} {path}"),
            });
        }
        let compiled = names
            .compile(checked)
            .map_err(|error| usage_error(error.to_string()))?;
        Ok(Editor {
            reached: vec![Reach::Nothing; edits.len()].into(),
            edits: edits.into(),
            compiled,
            context,
            options,
        })
    }

    /// The option, action, path and value of each.
    fn edits(&self) -> Result<Vec<(&str, Action, &str, &str)>> {
        let mut edits = Vec::from_iter(
            self.delete
                .iter()
                .map(|path| ("--delete", Action::Delete, &**path, "()")),
        );
        for [path, name] in self.rename.as_chunks().0 {
            let prefix = name.split_once(':').map(|it| it.0);
            if !name.splitn(2, ':').all(is_ncname) || prefix.unwrap_or(name) == "xmlns" {
                return Err(usage_error(format!(
                    "--rename: {name:?} is not a name that XML allows"
                )));
            }
            let bound = self.namespaces.iter().find(|it| Some(&*it.0) == prefix);
            edits.push((
                "--rename",
                Action::Rename(name.clone(), bound.map(|it| it.1.clone())),
                path,
                "()",
            ));
        }
        for (option, action, pairs) in [
            ("--set", Action::Set, &self.set),
            ("--append", Action::Append, &self.append),
            ("--before", Action::Before, &self.before),
            ("--after", Action::After, &self.after),
        ] {
            edits.extend(
                pairs
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[path, value]| (option, action.clone(), &**path, &**value)),
            );
        }
        Ok(edits)
    }
}
