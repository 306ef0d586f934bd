//! Queries that are known only at run time.

use std::io::{Read, Write};
use std::sync::Arc;

use xsm_compiler::{CompileOptions, Compiled, QueryError};
use xsm_runtime::drive::Machine;
use xsm_runtime::functions::Context;

use crate::__support::{Program, Setup, markup_ports, transform, untyped};
use crate::{Error, ErrorKind, Input, Options, Result, Stream};

const PROGRAM: Program = Program {
    name: "query",
    output: &[],
    grammar: || None,
    functions: &[],
};

/// A query that is compiled while the program runs. It needs the Cargo feature `interpret`.
///
/// It is the machine that [`xsm!`](crate::xsm!) would build, run by an interpreter. The query cannot
/// read files or environment variables unless it is allowed to. For one from a stranger, also set
/// [`Options::max_memory`] and [`Options::time_limit`].
///
/// Clones share the machine, and one value serves any number of runs and threads.
///
/// ```
/// let query = xsm::Query::compile("declare variable $least external; /list/n[. >= $least]/text()")?;
/// let xml = "<list><n>1</n><n>5</n></list>";
/// assert_eq!(query.variable("least", 2).transform(xml)?, "5\n");
///
/// let error = xsm::Query::compile("/list/n[").unwrap_err();
/// assert_eq!((error.kind(), error.code()), (xsm::ErrorKind::Query, Some("XPST0003")));
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Query {
    compiled: Arc<Compiled>,
    setup: Setup,
    /// A variable that was set, and that the query does not have.
    stray: Option<String>,
    allows_files: bool,
    allows_environment: bool,
}

impl Query {
    /// Compiles the text of a query.
    ///
    /// # Errors
    /// If it is not valid, or uses something that is not built.
    pub fn compile(text: impl AsRef<str>) -> Result<Self> {
        Self::compile_with(text.as_ref(), CompileOptions::default())
    }

    /// Compiles the text of an XSLT stylesheet, which cannot import or include others. It needs the
    /// Cargo feature `xslt`.
    ///
    /// ```
    /// let greet = xsm::Query::stylesheet(r#"
    ///     <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
    ///       <xsl:output method="text"/>
    ///       <xsl:param name="word"/>
    ///       <xsl:template match="name"><xsl:value-of select="concat($word, ', ', .)"/></xsl:template>
    ///     </xsl:stylesheet>"#)?;
    /// assert_eq!(greet.variable("word", "Hello").transform("<name>world</name>")?, "Hello, world");
    /// # Ok::<(), xsm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is not valid, or uses something that is not built.
    pub fn stylesheet(text: impl AsRef<str>) -> Result<Self> {
        let options = CompileOptions {
            stylesheet: Some(Default::default()),
            ..CompileOptions::default()
        };
        Self::compile_with(text.as_ref(), options)
    }

    /// Compiles the XSLT stylesheet in a file, with those that it imports and includes. It needs the
    /// Cargo feature `xslt`.
    ///
    /// Such a stylesheet is trusted to read files, as after [`allow_files`](Self::allow_files), and
    /// also while it is compiled.
    ///
    /// ```
    /// let titles = xsm::Query::stylesheet_file("examples/titles.xsl")?;
    /// let html = titles.transform("<shelf><book><title>Emma</title></book></shelf>")?;
    /// assert!(html.contains("<li>Emma</li>"));
    /// # Ok::<(), xsm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a file cannot be read, is not valid, or uses something that is not built.
    pub fn stylesheet_file(path: impl AsRef<std::path::Path>) -> Result<Self> {
        use xsm_compiler::{ModuleSearch, StylesheetOptions};
        let file = Some(path.as_ref().to_owned());
        let options = CompileOptions {
            stylesheet: Some(StylesheetOptions {
                file,
                ..StylesheetOptions::default()
            }),
            modules: Some(ModuleSearch {
                gives_base_uris: true,
                ..ModuleSearch::default()
            }),
            ..CompileOptions::default()
        };
        Ok(Self::compile_with("", options)?.allow_files(true))
    }

    fn compile_with(text: &str, mut options: CompileOptions) -> Result<Self> {
        options.may_lack_input = true;
        let compiled = xsm_compiler::compile(text, &options).map_err(|it| placed(&it, text))?;
        Ok(Self {
            compiled: compiled.into(),
            setup: Setup::new(PROGRAM),
            stray: None,
            allows_files: false,
            allows_environment: false,
        })
    }

    /// Sets the external variable `$name` to an untyped value, which is cast to its declared type.
    /// A run fails if there is no such variable.
    #[must_use]
    pub fn variable(mut self, name: &str, value: impl ToString) -> Self {
        if self.compiled.externals().iter().all(|it| it.name != name) {
            self.stray = Some(name.to_owned());
        }
        self.setup = self.setup.bind(name.to_owned(), [untyped(value)]);
        self
    }

    /// Sets how input is read, and the limits of a run.
    #[must_use]
    pub fn options(mut self, options: Options) -> Self {
        self.setup = self.setup.options(options);
        self
    }

    /// Lets `doc`, `json-doc` and `unparsed-text` read any local file that the process can.
    ///
    /// ```
    /// let query = xsm::Query::compile("unparsed-text-available('Cargo.toml')")?;
    /// assert_eq!(query.transform("<a/>")?, "false\n");
    /// assert_eq!(query.allow_files(true).transform("<a/>")?, "true\n");
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn allow_files(mut self, yes: bool) -> Self {
        self.allows_files = yes;
        self
    }

    /// Lets the query see the environment variables. Without this it finds none.
    ///
    /// ```
    /// let query = xsm::Query::compile("exists(available-environment-variables())")?;
    /// assert_eq!(query.transform("<a/>")?, "false\n");
    /// assert_eq!(query.allow_environment(true).transform("<a/>")?, "true\n");
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn allow_environment(mut self, yes: bool) -> Self {
        self.allows_environment = yes;
        self
    }

    /// Streams `reader` through the query into `writer`. Neither needs a buffer.
    ///
    /// # Errors
    /// If the input is malformed, the query fails on it, a limit is passed or I/O fails.
    pub fn run(&self, reader: impl Read, writer: impl Write) -> Result<()> {
        self.start().run(reader, writer)
    }

    /// The result for a document in memory, given as text or as bytes.
    ///
    /// # Errors
    /// If the input is malformed, the query fails on it, or a limit is passed.
    pub fn transform(&self, xml: impl Input) -> Result<String> {
        transform(&xml, |is_text| self.start_on(is_text))
    }

    /// Starts a run that the caller feeds with input.
    #[must_use]
    pub fn start(&self) -> Stream {
        self.start_on(false)
    }

    fn start_on(&self, is_text: bool) -> Stream {
        let machine = |mut context: Context| -> Box<dyn Machine> {
            context.closes_files = !self.allows_files;
            context.closes_environment = !self.allows_environment;
            Box::new(self.compiled.interpreter(context))
        };
        let ports = match &self.stray {
            None => markup_ports(self.compiled.serialization()),
            Some(name) => {
                let message = format!("the query has no external variable ${name}");
                Err(Error::new(ErrorKind::Query, message).with_code("XPST0008"))
            }
        };
        self.setup.start_with(is_text, &machine, ports)
    }
}

/// The first of a query's errors.
fn placed(error: &QueryError, text: &str) -> Error {
    let (name, line, column) = error.place(text, PROGRAM.name);
    let message = match &error.help {
        // Nothing raises the limit on nesting here.
        Some(help) if !help.contains("--limit") => format!("{}; {help}", error.message),
        _ => error.message.clone(),
    };
    let number = |it: usize| u32::try_from(it).unwrap_or(u32::MAX);
    let placed = Error::new(ErrorKind::Query, message)
        .with_code(error.code.clone())
        .in_query(number(line), number(column));
    if error.file.is_some() {
        placed.with_query_name(name)
    } else {
        placed
    }
}
