//! Finds the schema that a document names itself.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use xsm_compiler::schema::{Schema, locate};
use xsm_io::usage_error;
use xsm_runtime::scan::validate::{Catalog, Grammar};
use xsm_runtime::scan::{Kind, Options, Scanner, Tape};
use xsm_runtime::xml::XSI_NAMESPACE;
use xsm_runtime::{Error, ErrorKind, Result};

/// Bytes that are read at a time, until the root has started.
const STEP: u64 = 4096;
/// Past so many with no root, the DOCTYPE is taken to count.
const LONGEST_PROLOG: usize = 64 << 20;

pub struct Hints {
    catalog: Arc<Catalog>,
    /// What has been made of each list of files, since many inputs name the same.
    loaded: HashMap<Vec<PathBuf>, Result<Grammar>>,
}

impl Hints {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let loaded = HashMap::new();
        Self { catalog, loaded }
    }

    /// The XSD of a document, or `None` if its DOCTYPE counts. What it reads is left in `head`.
    pub fn grammar(
        &mut self,
        reader: &mut dyn Read,
        options: &Options,
        head: &mut Vec<u8>,
    ) -> Result<Option<Grammar>> {
        let mut scanner = Scanner::new(&options.clone().load_dtd(true));
        let mut taken = 0;
        while head.len() < LONGEST_PROLOG {
            if taken == head.len() && reader.take(STEP).read_to_end(head)? == 0 {
                scanner.end();
            }
            let length = scanner.push(&head[taken..]);
            taken += length;
            while scanner.next_tape()?.is_some() {
                let tape = scanner.tape();
                let Some(root) = (0..tape.pause()).find(|&at| tape.kind(at) == Kind::Open) else {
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

    /// The schema of all the local files that a root names. That for its own namespace must be one.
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
            locate(address, options.get_base_directory(), &self.catalog)
                .or_else(|| listed(namespace))
        };
        let Some(main) = hints.first().map_or_else(|| listed(own), find) else {
            return Err(match hints.first() {
                Some((_, address)) => usage_error(format!(
                    "the schema {address} is not a local file; name a copy with --schema, or map it with --catalog"
                )),
                None => Error::new(
                    ErrorKind::Invalid,
                    "there is nothing to validate against: the document has no DOCTYPE that declares elements, \
                     and no xsi:schemaLocation; name a DTD or an XSD with --schema",
                ),
            });
        };
        let paths = Vec::from_iter(
            [main]
                .into_iter()
                .chain(hints.iter().skip(1).filter_map(find)),
        );
        let loaded = self.loaded.entry(paths).or_insert_with_key(|paths| {
            let schema =
                Schema::load_all(paths, &self.catalog).map_err(|it| usage_error(it.message))?;
            schema
                .grammar()
                .prepare()
                .map(|()| schema.grammar().clone())
        });
        loaded.clone()
    }
}
