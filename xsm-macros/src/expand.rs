//! One query to its struct.

use crate::external::{self, Binding};
use crate::input::Query;
use crate::source::Source;
use crate::{functions, rows};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Result};
use xsm_compiler::Compiled;
use xsm_compiler::schema::Schema;

pub fn query(query: &Query, facade: &TokenStream) -> TokenStream {
    try_query(query, facade).unwrap_or_else(|error| stub(query, &error))
}

/// The error, inside the type that the name stands for. rustc says nothing more about any use of
/// such a type, whatever its methods' arguments.
fn stub(query: &Query, error: &Error) -> TokenStream {
    let Query {
        visibility, name, ..
    } = query;
    let conditions = Vec::from_iter(query.attributes_named("cfg"));
    let mut errors = error.into_iter().map(|error| error.to_compile_error());
    let first = errors.next();
    let others = errors.map(|error| quote!(#(#conditions)* #error));
    quote!(#(#conditions)* #visibility type #name = [(); #first]; #(#others)*)
}

fn try_query(query: &Query, facade: &TokenStream) -> Result<TokenStream> {
    let options = query.options()?;
    let source = Source::read(query)?;
    let compiled = xsm_compiler::compile(&source.text, &options)
        .map_err(|error| source.report(error, &query.literal))?;
    let bindings = external::bindings(compiled.externals(), facade)
        .map_err(|message| Error::new(query.literal.span(), message))?;

    let Query {
        visibility, name, ..
    } = query;
    let attributes = query
        .attributes
        .iter()
        .filter(|attribute| !attribute.path().is_ident("xsm"));
    let conditions = query.attributes_named("cfg");
    let memory = compiled.memory();
    let memory_doc = format!(" Memory class: `{}`.", memory.class);
    // As a code block, the names and paths in it cannot be taken for links or HTML.
    let reason_doc = format!(
        " ```text\n {}\n ```",
        memory.reason.replace(['\r', '\n'], " ")
    );
    let schema_files = options.schema.iter().flat_map(|schema| schema.files());
    let tracked = source
        .file
        .iter()
        .chain(schema_files)
        .chain(compiled.modules().iter().map(|module| &module.path))
        .filter(|file| file.is_file())
        .map(|file| file.to_string_lossy());
    let constructors = constructors(query, &bindings, facade);
    let runners = match &query.row {
        Some(row) => {
            let is_free = |name: &str| bindings.iter().all(|it| it.name != name);
            rows::runners(
                query,
                &row.rust_type,
                compiled.row_layout(),
                is_free("rows_in"),
                facade,
            )?
        }
        None => runners(query, facade),
    };
    let machine = machine(query, &compiled, options.schema.as_deref(), facade)?;
    Ok(quote! {
        #(#attributes)*
        #[doc = ""]
        #[doc = #memory_doc]
        #[doc = ""]
        #[doc = #reason_doc]
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        #visibility struct #name {
            setup: #facade::__support::Setup,
        }

        #(#conditions)*
        const _: () = {
            // Makes cargo rebuild when the file changes.
            #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#tracked);)*
            #machine
            #constructors
            #runners
        };
    })
}

/// The emitted code, in a module so that its names and the user's stay apart.
fn machine(
    query: &Query,
    compiled: &Compiled,
    schema: Option<&Schema>,
    facade: &TokenStream,
) -> Result<TokenStream> {
    let runtime = quote!(#facade::__private);
    let items = compiled.emit(&runtime);
    let grammar = Schema::emit(schema, &runtime);
    let name = if query.is_file {
        query.literal.value()
    } else {
        query.name.to_string()
    };
    let output = compiled
        .serialization()
        .iter()
        .map(|(name, value)| quote!((#name, #value)));
    let functions = compiled
        .rust_functions()
        .iter()
        .map(|function| functions::adapter(function, &query.literal, &runtime));
    let functions = functions.collect::<Result<Vec<_>>>()?;
    Ok(quote! {
        mod __xsm {
            #items
        }

        #[allow(unused_variables)]
        const __XSM_PROGRAM: #facade::__support::Program = #facade::__support::Program {
            name: #name,
            output: &[#(#output),*],
            grammar: || #grammar,
            functions: &[#(#functions),*],
        };
    })
}

/// `new`, and the builder methods.
fn constructors(query: &Query, bindings: &[Binding], facade: &TokenStream) -> TokenStream {
    let name = &query.name;
    let (optional, required): (Vec<_>, Vec<_>) =
        bindings.iter().partition(|binding| binding.has_default);
    let parameters = required.iter().map(|binding| &binding.parameter);
    let binds = required.iter().map(|binding| &binding.bind);
    let builders = optional.iter().map(|binding| {
        let Binding {
            name,
            parameter,
            bind,
            variable,
            ..
        } = binding;
        let doc = format!(" Sets `${variable}`, in place of the query's default.");
        quote! {
            #[doc = #doc]
            #[must_use]
            pub fn #name(self, #parameter) -> Self {
                Self { setup: self.setup #bind }
            }
        }
    });
    let default = required.is_empty().then(|| {
        quote! {
            impl ::core::default::Default for #name {
                fn default() -> Self {
                    Self::new()
                }
            }
        }
    });
    quote! {
        #default

        impl #name {
            /// The query, given each of its external variables that has no default.
            #[must_use]
            #[allow(clippy::too_many_arguments, clippy::fn_params_excessive_bools)]
            pub fn new(#(#parameters),*) -> Self {
                Self { setup: #facade::__support::Setup::new(__XSM_PROGRAM) #(#binds)* }
            }

            #(#builders)*

            /// Sets how input is read, and the limits of a run.
            #[must_use]
            pub fn options(self, options: #facade::Options) -> Self {
                Self { setup: self.setup.options(options) }
            }
        }
    }
}

/// The three ways to run.
fn runners(query: &Query, facade: &TokenStream) -> TokenStream {
    let name = &query.name;
    quote! {
        impl #name {
            /// Streams `reader` through the query into `writer`. Neither needs a buffer.
            ///
            /// # Errors
            /// If the input is malformed, the query fails on it, a limit is passed or I/O fails.
            pub fn run(
                &self,
                reader: impl ::std::io::Read,
                writer: impl ::std::io::Write,
            ) -> #facade::Result<()> {
                self.start().run(reader, writer)
            }

            /// The result for a document in memory, given as text or as bytes.
            ///
            /// # Errors
            /// If the input is malformed, the query fails on it, or a limit is passed.
            pub fn transform(&self, xml: impl #facade::Input) -> #facade::Result<::std::string::String> {
                self.setup.transform(&xml, __xsm::start)
            }

            /// Starts a run that the caller feeds with input.
            #[must_use]
            pub fn start(&self) -> #facade::Stream {
                self.setup.start(__xsm::start)
            }
        }
    }
}
