//! Finds the schema that a document names itself.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use xsm_compiler::schema::{Schema, locate};
use xsm_io::usage_error;
use xsm_runtime::scan::validate::{Catalog, Grammar};
use xsm_runtime::scan::{Kind, Options, Scanner, Tape};
use xsm_runtime::xml::XSI_NAMESPACE;
use xsm_runtime::{Error, ErrorKind, Result};

use crate::query::warnings_of;

/// Bytes that are read at a time, until the root has started.
const STEP: u64 = 4096;
/// Past so many with no root, the DOCTYPE is taken to count.
const LONGEST_PROLOG: usize = 64 << 20;

pub struct Hints {
    catalog: Arc<Catalog>,
    /// What has been made of each list of files, since many inputs name the same.
    loaded: HashMap<Vec<PathBuf>, Result<Schema>>,
    /// Those that are yet to be told. Each is given once, however many inputs share it.
    pub warnings: Vec<String>,
    warned: HashSet<String>,
}

impl Hints {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            loaded: HashMap::new(),
            warnings: Vec::new(),
            warned: HashSet::new(),
        }
    }

    /// The XSD of a document, or `None` if its DOCTYPE counts. What it reads is left in `head`.
    pub fn grammar(
        &mut self,
        reader: &mut dyn Read,
        options: &Options,
        head: &mut Vec<u8>,
    ) -> Result<Option<Grammar>> {
        let mut scanner = Scanner::new(&options.clone().load_dtd(true));
        let (mut taken, mut has_ended) = (0, false);
        while head.len() < LONGEST_PROLOG {
            if taken == head.len() && reader.take(STEP).read_to_end(head)? == 0 {
                scanner.end();
                has_ended = true;
            }
            let length = scanner.push(&head[taken..]);
            taken += length;
            let blame = |error: Error| match error.kind() != ErrorKind::Invalid
                && is_sound_without_dtd(head, has_ended, options)
            {
                true => unusable_dtd(&error),
                false => error,
            };
            while scanner.next_tape().map_err(blame)?.is_some() {
                let tape = scanner.tape();
                let Some(root) = root_on(tape) else {
                    continue;
                };
                // A DOCTYPE that only declares entities validates nothing.
                if (scanner.state().dtd()).is_some_and(|dtd| dtd.elements().next().is_some()) {
                    return Ok(None);
                }
                let grammar = self.named_by(tape, root, options).map(Some);
                return grammar.map_err(|error| error.in_input(tape.place(root)));
            }
            if length == 0 {
                break;
            }
        }
        Ok(None)
    }

    /// The schema of all the local files that a root names. It must cover the root's namespace.
    fn named_by(&mut self, tape: &Tape, root: usize, options: &Options) -> Result<Grammar> {
        let [pairs, plain] = ["schemaLocation", "noNamespaceSchemaLocation"]
            .map(|name| tape.attribute(root, XSI_NAMESPACE, name));
        let words = Vec::from_iter(pairs.iter().flat_map(|it| it.split_ascii_whitespace()));
        let own = tape.namespace(root);
        // An address with no namespace before it is a common slip.
        let pairs = words
            .chunks(2)
            .map(|it| (if it.len() == 2 { it[0] } else { own }, it[it.len() - 1]));
        let mut hints = Vec::from_iter(pairs.chain(plain.iter().map(|it| ("", it.trim_ascii()))));
        hints.sort_by_key(|&(namespace, _)| namespace != own);
        let listed = |namespace| self.catalog.find(namespace, None).filter(|it| it.is_file());
        let find = |&(namespace, address): &(_, &str)| {
            locate(address, options.get_base_directory(), &self.catalog, |_| {
                true
            })
            .or_else(|| listed(namespace))
        };
        let (mut paths, mut unfollowed) = (Vec::new(), Vec::new());
        if hints.first().is_none_or(|it| it.0 != own) {
            paths.extend(listed(own));
        }
        for hint in &hints {
            match find(hint) {
                Some(path) => paths.push(path),
                None => unfollowed.push(*hint),
            }
        }
        let not_local = |address| {
            usage_error(format!(
                "the schema {address} is not a local file; name a copy with --schema, or map it with --catalog"
            ))
        };
        if paths.is_empty() {
            return Err(match unfollowed.first() {
                Some(&(_, address)) => not_local(address),
                None => Error::new(
                    ErrorKind::Invalid,
                    "there is nothing to validate against: the document has no DOCTYPE that declares elements, \
                     and no xsi:schemaLocation; name a DTD or an XSD with --schema",
                ),
            });
        }
        let loaded = self.loaded.entry(paths).or_insert_with_key(|paths| {
            let schema =
                Schema::load_all(paths, &self.catalog).map_err(|it| usage_error(it.message))?;
            schema.grammar().prepare().map(|()| schema)
        });
        let schema = loaded.as_ref().map_err(Error::clone)?;
        unfollowed.retain(|it| !schema.has_namespace(it.0));
        let main = hints.first().filter(|it| unfollowed.contains(it));
        if let Some(&(_, address)) = main.filter(|_| !schema.has_namespace(own)) {
            return Err(not_local(address));
        }
        let left_out = (unfollowed.iter()).map(|it| {
            format!(
                "the schema {} is left out, since it is not a local file",
                it.1
            )
        });
        let warnings = warnings_of(schema).chain(left_out);
        (self.warnings).extend(warnings.filter(|it| self.warned.insert(it.clone())));
        Ok(schema.grammar().clone())
    }
}

/// Whether the start of a document has no fault up to its root, if the files of its DTD are not read.
fn is_sound_without_dtd(mut head: &[u8], has_ended: bool, options: &Options) -> bool {
    let mut scanner = Scanner::new(&options.clone().validate(false).load_dtd(false));
    loop {
        let length = scanner.push(head);
        head = &head[length..];
        if length == 0 && has_ended {
            scanner.end();
        }
        loop {
            match scanner.next_tape().map(|it| it.is_some()) {
                Ok(true) if root_on(scanner.tape()).is_some() => return true,
                Ok(true) => {}
                Ok(false) if length == 0 => return true,
                Ok(false) => break,
                Err(_) => return false,
            }
        }
    }
}

fn root_on(tape: &Tape) -> Option<usize> {
    (0..tape.pause()).find(|&at| tape.kind(at) == Kind::Open)
}

/// A DTD that is missing or broken says nothing of the document.
fn unusable_dtd(cause: &Error) -> Error {
    let error = usage_error(format!("the DTD cannot be used: {}", cause.message()));
    let error = cause.value().into_iter().fold(error, Error::with_value);
    (cause.input_place().cloned().into_iter()).fold(error, Error::in_input)
}
