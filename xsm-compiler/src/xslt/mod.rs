//! The files of a stylesheet to one list of checked declarations.
//!
//! `read` makes a tree of a file. `prepare` gives each element the settings that it inherits, leaves
//! out what `use-when` excludes, and has `grammar` check the rest. This file follows imports and
//! includes. What the elements mean is for `core/lower/xslt`.

pub(crate) mod grammar;
mod prepare;
mod read;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xsm_runtime::scan::local_path;
use xsm_runtime::value::{QName, Sequence};

pub(crate) use prepare::Static;
pub(crate) use tree::{Attribute, Child, Element, Settings, XSL};

use crate::modules::shown;
use crate::syntax::DEFAULT_NESTING_LIMIT;
use crate::{CompileOptions, ModuleFile, QueryError, Span, StylesheetOptions};

pub(crate) type Result<T> = std::result::Result<T, QueryError>;

/// EXSLT and `fn:snapshot`, as a module below all others.
const LIBRARY: &str = include_str!("library.xsl");

/// A file counts each time that it is imported, and that can double at each level.
const MOST_MODULES: usize = 5000;

/// A top-level element.
pub(crate) struct Declaration {
    pub element: Element,
    /// A higher one wins.
    pub precedence: usize,
    /// The lowest precedence among what its module imports, or else its own.
    pub first_import: usize,
}

#[derive(Default)]
pub(crate) struct Stylesheet {
    pub files: Vec<Arc<ModuleFile>>,
    /// From the lowest precedence, and within one in the order written.
    pub declarations: Vec<Declaration>,
    /// The outermost element of the first file, without its children.
    pub root: Element,
    /// The values of the static variables and parameters.
    pub statics: Vec<(QName, Sequence)>,
    pub options: StylesheetOptions,
    pub nesting_limit: usize,
}

struct Loader<'a> {
    sheet: Stylesheet,
    options: &'a CompileOptions,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    /// How many precedences have been given out.
    levels: usize,
    /// For each static variable, how many levels there were when its module began, and whether it is a parameter.
    static_origins: Vec<(usize, bool)>,
    input_annotations: Option<String>,
}

impl Stylesheet {
    pub fn load(text: &str, options: &CompileOptions) -> Result<Self> {
        let mut loader = Loader {
            sheet: Self {
                options: options.stylesheet.clone().unwrap_or_default(),
                nesting_limit: options.nesting.unwrap_or(DEFAULT_NESTING_LIMIT),
                ..Self::default()
            },
            options,
            open: Vec::new(),
            // The library has the first.
            levels: 1,
            static_origins: Vec::new(),
            input_annotations: None,
        };
        match loader.load(text) {
            Ok(()) => Ok(loader.sheet),
            Err(error) => Err(error.among(&loader.sheet.files)),
        }
    }

    /// Whether any of its files has this text, which is a quick way to know that a feature is not used.
    pub fn mentions(&self, text: &str) -> bool {
        self.files.iter().any(|file| file.text.contains(text))
    }

    /// The declarations with this local name.
    pub fn all<'a>(&'a self, local: &'a str) -> impl DoubleEndedIterator<Item = &'a Declaration> {
        self.declarations
            .iter()
            .filter(move |it| it.element.is(local))
    }
}

/// The functions of the library with their arities, for a static expression, which comes before it is read.
pub(crate) fn library_functions() -> impl Iterator<Item = (QName, usize)> {
    LIBRARY
        .split("<xsl:function name=\"")
        .skip(1)
        .filter_map(|function| {
            let (prefix, local) = function.split_once('"')?.0.split_once(':')?;
            let namespace = LIBRARY
                .split_once(&format!("xmlns:{prefix}=\""))?
                .1
                .split_once('"')?
                .0;
            Some((
                QName::new(namespace, prefix, local),
                function.matches("<xsl:param ").count(),
            ))
        })
}

impl Loader<'_> {
    fn load(&mut self, text: &str) -> Result<()> {
        let root = match self.sheet.options.file.clone() {
            Some(path) => self.read_file(&path, Span::default())?,
            None => self.read_text(text, "stylesheet")?,
        };
        self.level(root, true)?;
        if self.sheet.mentions("exslt.org") || self.sheet.mentions("snapshot") {
            let (mut elements, root) = (Vec::new(), self.read_text(LIBRARY, "<built-in>")?);
            self.module(root, false, &mut elements)?;
            let declarations = elements.into_iter().map(|element| Declaration {
                element,
                precedence: 0,
                first_import: 0,
            });
            self.sheet.declarations.splice(..0, declarations);
        }
        Ok(())
    }

    /// Reads a module with all that it includes and imports.
    fn level(&mut self, root: Element, is_principal: bool) -> Result<()> {
        let (first_import, mut elements) = (self.levels, Vec::new());
        self.module(root, is_principal, &mut elements)?;
        let precedence = self.levels;
        self.levels += 1;
        (self.sheet.declarations).extend(elements.into_iter().map(|element| Declaration {
            element,
            precedence,
            first_import,
        }));
        Ok(())
    }

    fn module(
        &mut self,
        root: Element,
        is_principal: bool,
        elements: &mut Vec<Element>,
    ) -> Result<()> {
        let (mut root, first_level) = (prepare::in_full_form(root)?, self.levels);
        let (children, outer) = (std::mem::take(&mut root.children), root.settings.clone());
        let is_used = self.settle(&mut root, &outer)?;
        grammar::check_attributes(&root)?;
        self.check_input_annotations(&root)?;
        for child in children.into_iter().filter(|_| is_used) {
            let mut element = match child {
                Child::Text(text, _) if text.trim_ascii().is_empty() => continue,
                Child::Text(_, span) => {
                    return Err(QueryError::new(
                        "XTSE0120",
                        span,
                        "text cannot stand between declarations",
                    ));
                }
                Child::Element(element) => element,
            };
            if !self.prepare_declaration(&mut element, &root.settings)? {
            } else if element.is("include") || element.is("import") {
                crate::syntax::with_stack(|| self.follow(&element, elements))?;
            } else {
                self.note_if_static(&element, first_level)?;
                elements.push(element);
            }
        }
        if is_principal {
            self.sheet.root = root;
        }
        Ok(())
    }

    fn check_input_annotations(&mut self, root: &Element) -> Result<()> {
        let stated = root.keyword(
            "input-type-annotations",
            &["preserve", "strip", "unspecified"],
        )?;
        let Some(stated) = stated.filter(|it| *it != "unspecified") else {
            return Ok(());
        };
        match self
            .input_annotations
            .get_or_insert_with(|| stated.to_owned())
            == stated
        {
            true => Ok(()),
            false => Err(root.fault("XTSE0265", "two modules differ in `input-type-annotations`")),
        }
    }

    fn follow(&mut self, link: &Element, elements: &mut Vec<Element>) -> Result<()> {
        let href = link.required("href")?;
        let (address, id) = href
            .value
            .trim()
            .split_once('#')
            .unwrap_or((href.value.trim(), ""));
        let (path, depth) = (self.locate(address, link, href.span)?, self.open.len());
        if path.canonicalize().is_ok_and(|it| self.open.contains(&it)) && id.is_empty()
            || depth > 200
        {
            let code = if link.is("include") {
                "XTSE0180"
            } else {
                "XTSE0210"
            };
            return Err(QueryError::new(
                code,
                href.span,
                "this module includes or imports itself",
            ));
        }
        let mut root = self.read_file(&path, href.span)?;
        if !id.is_empty() {
            let missing = || {
                QueryError::new(
                    "XTSE0165",
                    href.span,
                    format!("no element there has the id `{id}`"),
                )
            };
            root = root.into_element_with_id(id).ok_or_else(missing)?;
        }
        match link.is("include") {
            true => self.module(root, false, elements)?,
            false => self.level(root, false)?,
        }
        self.open.truncate(depth);
        Ok(())
    }

    fn locate(&self, address: &str, link: &Element, span: Span) -> Result<PathBuf> {
        let refusal = |message: String| QueryError::new("XTSE0165", span, message);
        let Some(search) = &self.options.modules else {
            return Err(refusal(
                "this stylesheet may not read files, so it cannot have modules".to_owned(),
            ));
        };
        if self.sheet.files.len() >= MOST_MODULES {
            return Err(refusal(format!(
                "the modules are past the limit of {MOST_MODULES}"
            )));
        }
        let address = link.settings.absolute(address);
        let catalog = self.sheet.options.catalog.as_ref();
        if let Some(copy) = catalog.and_then(|it| it.find(&address, None)) {
            return Ok(copy);
        }
        let folder = self
            .open
            .last()
            .and_then(|it| it.parent())
            .unwrap_or(&search.folder);
        local_path(&address, folder).map_err(|_| {
            refusal(format!("`{address}` is not the address of a local file")).with_help(
                "download the module, and name that file or map the address to it with --catalog",
            )
        })
    }

    /// What messages call a file.
    fn name_of(&self, path: &Path) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        match &self.options.modules {
            Some(search) if search.hidden_root.as_os_str().is_empty() => {
                shown(path.strip_prefix(here).unwrap_or(path), search)
            }
            Some(search) => shown(path, search),
            None => path.display().to_string(),
        }
    }
}
