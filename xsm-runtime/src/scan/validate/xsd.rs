//! XSD 1.0, through the xsd-schema crate.
//!
//! Its validator cannot move between threads, and a stream can. So it lives on a thread of its own,
//! and is handed each tape while the caller waits.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use xsd_schema::namespace::NamespaceContextSnapshot;
use xsd_schema::validation::{
    ContentType, SchemaValidator, ValidationError, ValidationFlags, ValidationRuntime,
    ValidationSink, ValidationWarning,
};
use xsd_schema::{
    EmbeddedLoader, LocationRequest, SchemaLoader, SchemaResolver, SchemaResult, SchemaSet,
    SchemaSetBuilder,
};

use super::{Asides, Checker, Report, Violation, XsdFile, invalid};
use crate::scan::{Kind, Options, Tape};
use crate::{Error, ErrorKind, Result};

const XSI_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// The library recurses over a schema's groups. Only the pages that it touches take memory.
const STACK_BYTES: usize = 256 << 20;

type Verdict = Vec<Violation>;

pub(super) struct XsdChecker {
    tapes: Sender<Tape>,
    verdicts: Receiver<Verdict>,
}

impl XsdChecker {
    /// Compiles the schema. The thread ends when the checker is dropped.
    pub fn start(files: Arc<[XsdFile]>) -> Result<Self> {
        let ((tapes, inbox), (outbox, verdicts)) = (channel(), channel());
        std::thread::Builder::new()
            .name("xsd".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || serve(Files(files), &inbox, &outbox))?;
        let checker = Self { tapes, verdicts };
        let fault = checker.verdict().pop();
        fault.map_or(Ok(checker), |violation| Err(violation.error))
    }

    fn verdict(&self) -> Verdict {
        self.verdicts.recv().unwrap_or_else(|_| {
            let error = Error::new(ErrorKind::Io, "the XSD validator has stopped");
            vec![Violation { at: 0, error }]
        })
    }
}

impl Checker for XsdChecker {
    fn check(
        &mut self,
        tape: &Tape,
        asides: &mut Asides,
        _: &Options,
        report: &mut Report<'_>,
    ) -> Result<(), Violation> {
        asides.clear();
        // A failure to send shows as a failure to receive.
        let _ = self.tapes.send(tape.clone());
        self.verdict().into_iter().try_for_each(report)
    }
}

/// Gives one verdict on the schema, then one on each tape.
fn serve(files: Files, tapes: &Receiver<Tape>, verdicts: &Sender<Verdict>) {
    let schema = match files.compile() {
        Ok(schema) => schema,
        Err(error) => return drop(verdicts.send(vec![Violation { at: 0, error }])),
    };
    let validator = SchemaValidator::new(&schema, ValidationFlags::empty());
    let mut run = Run::new(&schema, &validator);
    let checked = tapes.iter().map(|tape| {
        Verdict::from_iter((0..tape.pause()).filter_map(|at| {
            let error = run.token(&tape, at).err()?;
            Some(Violation { at, error })
        }))
    });
    let _ = [Verdict::new()]
        .into_iter()
        .chain(checked)
        .try_for_each(|verdict| verdicts.send(verdict));
}

/// The only documents that the library may load, besides those built into it.
#[derive(Clone, Debug)]
struct Files(Arc<[XsdFile]>);

impl Files {
    fn address(index: usize) -> String {
        format!("xsm://schema/{index}.xsd")
    }

    fn at(&self, address: &str) -> Option<&XsdFile> {
        let index = address
            .strip_prefix("xsm://schema/")?
            .strip_suffix(".xsd")?;
        self.0.get(index.parse::<usize>().ok()?)
    }

    fn compile(&self) -> Result<SchemaSet> {
        let mut builder = SchemaSetBuilder::with_loader(Box::new(self.clone()));
        let files = self.clone();
        builder.set_location_rewriter(move |request: &LocationRequest<'_>, _: &SchemaResolver| {
            let mut links = files.at(request.base_uri)?.links.iter();
            let link = links.find(|(location, _)| location == request.location.trim_ascii());
            link.map(|&(_, index)| Self::address(index))
        });
        let compiled = builder
            .add("", &Self::address(0))
            .and_then(SchemaSetBuilder::compile);
        compiled.map(|it| it.into_schema_set()).map_err(|error| {
            let named = self
                .0
                .iter()
                .enumerate()
                .fold(error.to_string(), |text, (index, file)| {
                    text.replace(&Self::address(index), &file.name)
                });
            Error::new(
                ErrorKind::Query,
                format!("the schema is not valid: {named}"),
            )
        })
    }
}

impl SchemaLoader for Files {
    fn load(&self, location: &str) -> SchemaResult<String> {
        match self.at(location) {
            Some(file) => Ok(file.text.clone()),
            None => EmbeddedLoader::new().load(location),
        }
    }

    fn can_load(&self, location: &str) -> bool {
        self.at(location).is_some() || EmbeddedLoader::new().can_load(location)
    }
}

#[derive(Default)]
struct FirstError(Option<ValidationError>);

impl ValidationSink for FirstError {
    fn on_error(&mut self, error: ValidationError) {
        self.0.get_or_insert(error);
    }

    fn on_warning(&mut self, _: ValidationWarning) {}
}

/// The validation of one root element after another.
struct Run<'a> {
    schema: &'a SchemaSet,
    validator: &'a SchemaValidator<'a>,
    runtime: ValidationRuntime<'a, FirstError>,
    /// For each open element, whether it may hold elements only.
    open: Vec<bool>,
    /// The namespaces in scope from each depth at which some were declared.
    scopes: Vec<(usize, NamespaceContextSnapshot)>,
}

impl<'a> Run<'a> {
    fn new(schema: &'a SchemaSet, validator: &'a SchemaValidator<'a>) -> Self {
        Self {
            schema,
            validator,
            runtime: validator.start_run(FirstError::default()),
            open: Vec::new(),
            scopes: Vec::new(),
        }
    }

    fn token(&mut self, tape: &Tape, at: usize) -> Result<()> {
        match tape.kind(at) {
            Kind::DocumentStart => self.open.clear(),
            Kind::Open => self.open(tape, at),
            Kind::Close => self.close(),
            Kind::Text => self.text(&tape.text(at))?,
            _ => {}
        }
        let error = self.runtime.sink.0.take();
        error.map_or(Ok(()), |error| {
            Err(invalid(error.constraint, error.message))
        })
    }

    fn open(&mut self, tape: &Tape, at: usize) {
        if self.open.is_empty() {
            *self = Self::new(self.schema, self.validator);
        }
        if self.open.is_empty() || tape.declared_namespaces(at).next().is_some() {
            let mut scope = NamespaceContextSnapshot::default();
            let names = &self.schema.name_table;
            for (prefix, namespace) in tape.namespaces_in_scope(at) {
                match prefix {
                    "" => scope.default_ns = Some(names.add(namespace)),
                    _ => scope
                        .bindings
                        .push((names.add(prefix), names.add(namespace))),
                }
            }
            self.scopes.push((self.open.len(), scope));
        }
        let [kind, nil] = ["type", "nil"].map(|name| tape.attribute(at, XSI_NAMESPACE, name));
        let element = self.runtime.validate_element(
            tape.split_name(at).1,
            tape.namespace(at),
            kind.as_deref(),
            nil.as_deref(),
            &self.scopes[self.scopes.len() - 1].1,
        );
        self.open
            .push(element.content_type == Some(ContentType::ElementOnly));
        for attribute in tape.attributes(at) {
            self.runtime
                .validate_attribute(attribute.local, attribute.namespace, &attribute.value);
        }
        self.runtime.validate_end_of_attributes_novalue();
    }

    fn close(&mut self) {
        self.runtime.validate_end_element_novalue();
        self.open.pop();
        self.scopes.pop_if(|(depth, _)| *depth == self.open.len());
        if self.open.is_empty()
            && let Err(error) = self.runtime.end_validation()
        {
            self.runtime.sink.on_error(error);
        }
    }

    fn text(&mut self, text: &str) -> Result<()> {
        match self.open.last() {
            None => {}
            Some(_) if text.is_empty() => {}
            Some(_) if text.trim_ascii().is_empty() => self.runtime.validate_whitespace(text),
            // The library would take any space of Unicode for white space.
            Some(true) if text.trim().is_empty() => {
                return Err(invalid(
                    "cvc-complex-type.2.3",
                    "text where only elements may be",
                ));
            }
            Some(_) => self.runtime.validate_text(text),
        }
        Ok(())
    }
}
