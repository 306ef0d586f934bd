//! The grammar of an invocation.

use crate::rows::Row;
use crate::source::in_package;
use proc_macro2::{TokenStream, TokenTree};
use std::path::Path;
use std::str::FromStr;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitInt, LitStr, Result, Token, Visibility};
use xsm_compiler::schema::Schema;
use xsm_compiler::{CompileOptions, ModuleSearch, StylesheetOptions};

syn::custom_keyword!(file);

pub struct Invocation {
    /// `$crate`, which names the facade even when a user has renamed it.
    pub facade: TokenStream,
    pub queries: Vec<Query>,
}

/// `pub struct Name = "query";`
pub struct Query {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    /// The type after `->`.
    pub row: Option<Row>,
    /// The query, or the path in `file("path")`.
    pub literal: LitStr,
    pub is_file: bool,
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let facade = input.parse::<TokenTree>()?.into();
        let queries = input.parse_terminated(Query::parse, Token![;])?;
        Ok(Self {
            facade,
            queries: queries.into_iter().collect(),
        })
    }
}

impl Parse for Query {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        input.parse::<Token![struct]>()?;
        let name = input.parse()?;
        let row = input
            .parse::<Option<Token![->]>>()?
            .map(|_| input.parse())
            .transpose()?;
        input.parse::<Token![=]>()?;
        let is_file = input.parse::<Option<file>>()?.is_some();
        let literal = if is_file {
            let path;
            syn::parenthesized!(path in input);
            path.parse()?
        } else if input.peek(LitStr) {
            input.parse()?
        } else {
            return Err(input.error("expected a string literal or `file(\"path\")`"));
        };
        Ok(Self {
            attributes,
            visibility,
            name,
            row,
            literal,
            is_file,
        })
    }
}

impl Query {
    /// The attributes with this name.
    pub fn attributes_named(&self, name: &str) -> impl Iterator<Item = &Attribute> {
        self.attributes
            .iter()
            .filter(move |attribute| attribute.path().is_ident(name))
    }

    /// The options of a stylesheet, if the name of its file says that it is one.
    pub fn stylesheet(&self) -> Option<StylesheetOptions> {
        StylesheetOptions::for_file(&in_package(&self.literal.value())).filter(|_| self.is_file)
    }

    /// Locations are relative to the query's file, or else to Cargo.toml.
    fn module_search(&self) -> ModuleSearch {
        let file = self.is_file.then(|| in_package(&self.literal.value()));
        let folder = file.as_deref().and_then(Path::parent);
        ModuleSearch {
            folder: folder.map_or_else(|| in_package(""), Path::to_owned),
            hidden_root: in_package(""),
            ..ModuleSearch::default()
        }
    }

    /// What `#[xsm(...)]` asks for.
    pub fn options(&self) -> Result<CompileOptions> {
        let mut options = CompileOptions {
            is_in_rust: true,
            may_lack_input: true,
            rows: self.row.as_ref().map(|row| row.kind),
            modules: Some(self.module_search()),
            stylesheet: self.stylesheet(),
            ..CompileOptions::default()
        };
        for attribute in self.attributes_named("xsm") {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("any_namespace") {
                    options.any_namespace = true;
                } else if option.path.is_ident("memory") {
                    options.memory = Some(choice(
                        &option,
                        "constant, record, record(PATH), groups or input",
                    )?);
                } else if option.path.is_ident("compose") {
                    options.compose = choice(&option, "smart, naive or none")?;
                } else if option.path.is_ident("nesting") {
                    options.nesting = Some(option.value()?.parse::<LitInt>()?.base10_parse()?);
                } else if option.path.is_ident("schema") {
                    let path: LitStr = option.value()?.parse()?;
                    let schema = Schema::load(&in_package(&path.value()));
                    let schema = schema.map_err(|error| syn::Error::new(path.span(), error))?;
                    options.schema = Some(schema.into());
                } else if let Some(stylesheet) = &mut options.stylesheet {
                    let name = match option.path.get_ident() {
                        Some(it) if it == "initial_mode" => &mut stylesheet.initial_mode,
                        Some(it) if it == "initial_template" => &mut stylesheet.initial_template,
                        _ => return Err(option.error("expected `compose`, `initial_mode`, `initial_template`, `memory`, `nesting` or `schema`")),
                    };
                    *name = Some(option.value()?.parse::<LitStr>()?.value());
                } else {
                    return Err(option.error(
                        "expected `any_namespace`, `compose`, `memory`, `nesting` or `schema`",
                    ));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

/// The value of `option = "choice"`.
fn choice<T: FromStr>(option: &ParseNestedMeta<'_>, choices: &str) -> Result<T> {
    let literal: LitStr = option.value()?.parse()?;
    let unknown = |_| syn::Error::new(literal.span(), format!("expected {choices}"));
    literal.value().parse().map_err(unknown)
}

/// A name from the query as that of a Rust field or function, which rustc looks up where the query is.
pub fn identifier(name: &str, literal: &LitStr, what: &str) -> Result<Ident> {
    // syn does not know that `gen` is reserved.
    let mut spellings = [name.to_owned(), format!("r#{name}")]
        .into_iter()
        .filter(|text| text != "gen");
    let parsed = spellings.find_map(|text| {
        syn::parse_str::<Ident>(&text)
            .ok()
            .filter(|ident| *ident == text)
    });
    let mut ident = parsed.ok_or_else(|| {
        syn::Error::new(
            literal.span(),
            format!("{name:?} cannot be the name of a Rust {what}"),
        )
    })?;
    ident.set_span(literal.span());
    Ok(ident)
}
