//! Writes a program as Rust: a struct with a field for each register and a method for each state.
//!
//! Each computation is a small method of its own, so that rustc stays fast on wide queries.

mod actions;
mod code;
mod constants;
mod deep;
mod outline;
mod put;
mod registers;
mod seams;
mod states;
mod value;

use std::collections::HashMap;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::core::VarId;
use crate::machine::{Action, Program};
use crate::typed::{Body, Repr, Typed};
use crate::{LineIndex, ModuleFile, Span};
use code::{Code, Form};
use outline::Mention;

pub fn emit(
    program: (&Program, &Typed),
    without_input: Option<(&Program, &Typed)>,
    text: &str,
    runtime: &TokenStream,
) -> TokenStream {
    deep::with_room(runtime, |runtime| {
        items(program, without_input, text, runtime)
    })
}

/// `None` if this stack has no room for it.
fn items(
    (program, typed): (&Program, &Typed),
    without_input: Option<(&Program, &Typed)>,
    text: &str,
    runtime: &TokenStream,
) -> Option<TokenStream> {
    let mut emitter = Emitter {
        program,
        typed,
        mentions: Vec::new(),
        lines: LineIndex::new(text),
        modules: Vec::from_iter(
            (program.data.query.modules.iter()).map(|file| (&**file, LineIndex::new(&file.text))),
        ),
        variables: HashMap::new(),
        depth: 0,
        lacks_room: false,
        constants: Vec::new(),
        constant_numbers: HashMap::new(),
        computations: HashMap::new(),
        methods: Vec::new(),
        shared_methods: Vec::new(),
    };
    let run = emitter.states();
    let globals = emitter.declarations();
    if emitter.lacks_room {
        return None;
    }
    let seams = seams::methods(program, &globals);
    let (registers, fields, types, initial) = emitter.register_fields();
    let (end_window, held_bytes) = (
        emitter.end_window(&registers),
        emitter.held_bytes(&registers),
    );
    let labels = registers
        .iter()
        .map(|register| comment("Keeps", &program.register(*register).label));
    let Emitter {
        constants,
        methods,
        shared_methods,
        ..
    } = emitter;
    let constant_names: Vec<_> = (0..constants.len())
        .map(|number| format_ident!("c{number}"))
        .collect();
    let (constant_types, constant_values): (Vec<_>, Vec<_>) = constants.into_iter().unzip();
    let (machines, inboxes) = (
        number(program.machines.len()),
        number(if program.has_buffers {
            program.inboxes
        } else {
            0
        }),
    );
    let main_path = program.data.main_path.iter().map(constants::node_test);
    let (keeps_ancestors, reads_input) = (program.keeps_ancestors(), program.data.reads_input);
    let timezone = program
        .needs_timezone()
        .then(|| quote!(value::use_local_timezone();));
    let documents = program
        .data
        .query
        .documents
        .iter()
        .map(constants::projection);
    let reads_epilog = program.data.reads_epilog;
    let stylesheet = program
        .data
        .query
        .stylesheet
        .as_deref()
        .map(constants::stylesheet);
    let (gives_stylesheet, stylesheet) = (
        stylesheet.is_some().then(|| {
            quote! {
                fn stylesheet(&self) -> Option<&::std::sync::Arc<#runtime::scan::Stylesheet>> {
                    self.shared.context.stylesheet()
                }
            }
        }),
        stylesheet.map(|it| {
            quote! {
             let stylesheet = #runtime::scan::Stylesheet::new(#it);
             context.set_stylesheet(stylesheet);
            }
        }),
    );
    let further_reads = [
        (program.data.query.reads_collection).then(|| quote!(reads_collection)),
        program.reads_tag_starts().then(|| quote!(reads_tag_starts)),
        program.counts_siblings().then(|| quote!(counts_siblings)),
    ];
    let further_reads = further_reads.into_iter().flatten();
    let nested = program.nested.iter().zip(&typed.nested).enumerate();
    let nested = nested.map(|(number, nested)| {
        let (module, items) = (
            format_ident!("nested{number}"),
            items(nested, None, text, runtime)?,
        );
        Some(quote!(mod #module { #items }))
    });
    let nested = nested.collect::<Option<Vec<_>>>()?;
    let read_node = program.data.is_nested.then(|| {
        quote! {
            fn read_node(&mut self, tape: &Tape, mut at: usize, ports: &mut Ports) -> Result<bool> {
                while at <= tape.pause() {
                    at = #run;
                    if !ports.matches.is_empty() {
                        self.states.fill(0);
                        return Ok(true);
                    }
                }
                #end_window
                Ok(false)
            }
        }
    });
    let without_input = match without_input {
        Some(other) => Some(items(other, None, text, runtime)?),
        None => None,
    };
    let without_input = without_input.map(|items| {
        quote! {
            mod without_input {
                #items
            }
            if context.lacks_input() {
                return without_input::start(context);
            }
        }
    });
    Some(quote! {
        pub(crate) use machine::start;

        #[allow(unused, unreachable_patterns, rustdoc::all, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        mod machine {
            use #runtime::{
                Error, Result, drive, functions,
                operators::*,
                functions::Context,
                scan::{Kind, Tape},
                support::{self, Global, Placed as _},
                value::{self, Array, Atomic, AtomicType, Axis, Gather, Hold, Measure, Projection, ProjectionState, Ranks, Search, Sink, Item, ItemType, Node, NodeKind, NodeTest, Occurrence, QName, Sequence, SequenceType, Text},
                ports::{Content as _, Field, Fragment, Namespaces, Placement, Ports, RowPorts, TreeBuilder, Writer},
            };

            #(#nested)*

            pub fn start(context: Context) -> Box<dyn drive::Machine> {
                #without_input
                Box::new(Machine::new(context))
            }

            struct Machine {
                states: [u32; #machines],
                inboxes: [u16; #inboxes],
                #(#labels #fields: #types,)*
                main_path: Vec<NodeTest>,
                shared: Shared,
            }

            struct Shared {
                context: Context,
                #(#constant_names: #constant_types,)*
                #(#globals: Global,)*
            }

            impl drive::Machine for Machine {
                fn run(&mut self, tape: &Tape, ports: &mut Ports) -> Result<()> {
                    let mut at = 0;
                    while at <= tape.pause() {
                        at = #run;
                    }
                    #end_window
                    Ok(())
                }

                #read_node

                fn held_bytes(&self) -> usize {
                    #held_bytes
                }

                fn keeps_ancestors(&self) -> bool {
                    #keeps_ancestors
                }

                fn reads_epilog(&self) -> bool {
                    #reads_epilog
                }

                fn reads_input(&self) -> bool {
                    #reads_input
                }

                #(fn #further_reads(&self) -> bool { true })*

                fn main_path(&self) -> &[NodeTest] {
                    &self.main_path
                }

                #gives_stylesheet

                #seams
            }

            impl Machine {
                fn new(mut context: Context) -> Self {
                    #timezone
                    #(context.project_documents(#documents);)*
                    #stylesheet
                    Self {
                        states: [0; #machines],
                        inboxes: [0; #inboxes],
                        #(#fields: #initial,)*
                        main_path: Vec::from([#(#main_path),*]),
                        shared: Shared {
                            context,
                            #(#constant_names: #constant_values,)*
                            #(#globals: Global::default(),)*
                        },
                    }
                }

                #(#methods)*
            }

            impl Shared {
                #(#shared_methods)*
            }
        }
    })
}

struct Emitter<'a> {
    program: &'a Program,
    typed: &'a Typed,
    /// In order.
    mentions: Vec<Mention>,
    lines: LineIndex<'a>,
    modules: Vec<(&'a ModuleFile, LineIndex<'a>)>,
    /// The form of the Rust variable for each variable in scope.
    variables: HashMap<VarId, Form>,
    /// How deep the expression being written lies in its function.
    depth: usize,
    /// Whether the stack was too small, so that what was written is worthless.
    lacks_room: bool,
    /// The type and value of each.
    constants: Vec<(TokenStream, TokenStream)>,
    constant_numbers: HashMap<String, usize>,
    /// The method that does each action which can fail.
    computations: HashMap<Action, Ident>,
    methods: Vec<TokenStream>,
    /// The methods that read no register: globals, functions, and parts of deep expressions.
    shared_methods: Vec<TokenStream>,
}

impl Emitter<'_> {
    /// Writes the globals and functions, and gives the fields of the globals.
    fn declarations(&mut self) -> Vec<Ident> {
        let typed = self.typed;
        let mut fields = Vec::new();
        for (index, global) in typed.globals.iter().enumerate() {
            let (name, value) = (
                format_ident!("global{index}"),
                self.value(global).into(Form::Sequence),
            );
            self.shared_methods.push(quote! {
                #[inline]
                fn #name(&self) -> Result<&Sequence> {
                    let shared = self;
                    self.#name.get(|| Ok(#value))
                }
            });
            fields.push(name);
        }
        for (index, function) in typed.functions.iter().enumerate() {
            let name = format_ident!("function{index}");
            let parameters: Vec<_> = function
                .parameters
                .iter()
                .map(|&var| self.bind(var, Repr::Dynamic))
                .collect();
            let (out, result, body) = match &function.body {
                Body::Value(value) => {
                    let value = self.value(value).into(Form::Sequence);
                    (None, quote!(Sequence), quote!(Ok(#value)))
                }
                Body::Writes(into, body) => {
                    let (out, body) = (put::rust_type(into), self.put(body, into));
                    (
                        Some(quote!(out: &mut #out)),
                        quote!(()),
                        quote!({ #body Ok(()) }),
                    )
                }
            };
            self.shared_methods.push(quote! {
                fn #name(&self, #(#parameters: &Sequence,)* #out) -> Result<#result> {
                    let shared = self;
                    self.context.call(|| #body)
                }
            });
        }
        fields
    }

    /// Gives the Rust name of a variable that is being bound.
    fn bind(&mut self, var: VarId, repr: Repr) -> Ident {
        self.variables.insert(var, Form::of_variable(repr));
        self.mentions.push(Mention::Binds(var));
        variable(var)
    }

    /// A reference to a value that is made once, when the machine is.
    fn constant(&mut self, rust_type: TokenStream, value: TokenStream) -> TokenStream {
        let number = *self
            .constant_numbers
            .entry(value.to_string())
            .or_insert_with(|| {
                self.constants.push((rust_type, value));
                self.constants.len() - 1
            });
        let name = format_ident!("c{number}");
        quote!((&shared.#name))
    }

    /// The value in `result`, or an early return of its error with the place in the query.
    fn tried(&self, result: &TokenStream, span: Span) -> TokenStream {
        if span == Span::SHARED {
            return quote!(#result?);
        }
        if let Some((file, lines)) = self.modules.iter().find(|(file, _)| file.holds(span)) {
            let (line, column) = lines.line_and_column(file.local(span));
            let (name, line, column) = (&file.name, number(line), number(column));
            return quote!(#result.in_module(#name, #line, #column)?);
        }
        let (line, column) = self.lines.line_and_column(span);
        let (line, column) = (number(line), number(column));
        quote!(#result.at(#line, #column)?)
    }

    fn tried_as(&self, form: Form, result: &TokenStream, span: Span) -> Code {
        Code::new(form, self.tried(result, span))
    }
}

fn variable(var: VarId) -> Ident {
    format_ident!("v{}", var.0)
}

fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// A doc comment of one line. The verb keeps the query's text from being read as a block of code.
fn comment(verb: &str, text: &str) -> TokenStream {
    let text: String = text
        .chars()
        .take(100)
        .map(|character| {
            if character.is_ascii_graphic() || character.is_alphanumeric() {
                character
            } else {
                ' '
            }
        })
        .collect();
    let line = format!(" {verb} {text}");
    quote!(#[doc = #line])
}
