//! `xsm outline`: a tree of the paths in a file, with counts, namespaces and sample values.
//!
//! Memory is bounded: paths past a fixed number or depth are only counted.

use std::collections::HashMap;
use std::fmt;

use xsm_io::command::{InputArguments, read_inputs};
use xsm_runtime::Result;
use xsm_runtime::drive::Machine;
use xsm_runtime::ports::Ports;
use xsm_runtime::scan::{Kind, Tape};
use xsm_runtime::value::NodeTest;

const MOST_PATHS: usize = 10_000;
const DEEPEST_PATH: usize = 100;
/// Bytes in the longest name, with its namespace, that is listed.
const LONGEST_NAME: usize = 1_000;
/// Characters of a value that are shown.
const SAMPLE_LENGTH: usize = 50;
/// Names wider than this push their counts out of the column.
const WIDEST_COLUMN: usize = 60;

pub fn outline(arguments: &InputArguments) -> Result<()> {
    let mut outline = Outline::new();
    let read = read_inputs(&mut outline, arguments);
    // What came before a fault is still a help with a strange file.
    crate::print(outline.to_string())?;
    read
}

/// An element or attribute path, by its last step.
#[derive(Default)]
struct Path {
    /// As first written, with `@` before an attribute's.
    name: String,
    namespace: String,
    count: u64,
    sample: String,
    children: Vec<usize>,
}

struct Outline {
    /// The first is the document.
    paths: Vec<Path>,
    /// From a parent's index and an expanded name to an index in `paths`.
    index: HashMap<Vec<u8>, usize>,
    key: Vec<u8>,
    /// The paths of the open elements, as far down as they are listed.
    open: Vec<usize>,
    /// The start of the text node being read, while its element has no sample.
    text: String,
    unlisted: u64,
}

impl Outline {
    fn new() -> Self {
        Self {
            paths: vec![Path::default()],
            index: HashMap::new(),
            key: Vec::new(),
            open: Vec::new(),
            text: String::new(),
            unlisted: 0,
        }
    }

    fn open_element(&mut self, tape: &Tape, at: usize) {
        let depth = tape.depth(at) as usize;
        if depth > self.open.len() + 1 || depth > DEEPEST_PATH {
            self.unlisted += 1;
            return;
        }
        let parent = self.open.last().copied().unwrap_or(0);
        let Some(element) = self.count(parent, "", tape.split_name(at), tape.namespace(at)) else {
            return;
        };
        self.open.push(element);
        for attribute in tape.attributes(at) {
            let name = (attribute.prefix, attribute.local);
            if let Some(path) = self.count(element, "@", name, attribute.namespace)
                && self.paths[path].sample.is_empty()
            {
                extend_sample(&mut self.paths[path].sample, &attribute.value);
            }
        }
    }

    fn sample_text(&mut self, tape: &Tape, at: usize) {
        if let Some(&element) = self.open.last()
            && self.paths[element].sample.is_empty()
        {
            extend_sample(&mut self.text, &tape.text(at));
            if tape.ends_text(at) {
                self.paths[element].sample = std::mem::take(&mut self.text);
            }
        }
    }

    /// Counts one occurrence of a path, and gives its index unless there is no room to list it.
    fn count(
        &mut self,
        parent: usize,
        mark: &str,
        (prefix, local): (&str, &str),
        namespace: &str,
    ) -> Option<usize> {
        if prefix.len() + local.len() + namespace.len() > LONGEST_NAME {
            self.unlisted += 1;
            return None;
        }
        self.key.clear();
        self.key.extend(parent.to_le_bytes());
        for part in [mark, local, " ", namespace] {
            self.key.extend(part.as_bytes());
        }
        let path = match self.index.get(&self.key) {
            Some(&path) => path,
            None if self.paths.len() > MOST_PATHS => {
                self.unlisted += 1;
                return None;
            }
            None => {
                let path = self.paths.len();
                let colon = if prefix.is_empty() { "" } else { ":" };
                self.paths.push(Path {
                    name: format!("{mark}{prefix}{colon}{local}"),
                    namespace: namespace.to_owned(),
                    ..Path::default()
                });
                self.paths[parent].children.push(path);
                self.index.insert(self.key.clone(), path);
                path
            }
        };
        self.paths[path].count += 1;
        Some(path)
    }

    /// Lists the paths below `parent`, attributes first: an indented name, the path, its parent.
    fn list<'a>(
        &'a self,
        parent: &'a Path,
        level: usize,
        rows: &mut Vec<(String, &'a Path, &'a Path)>,
    ) {
        let mut children = Vec::from_iter(parent.children.iter().map(|&child| &self.paths[child]));
        children.sort_by_key(|child| !child.is_attribute());
        for child in children {
            rows.push(("  ".repeat(level) + &child.name, child, parent));
            self.list(child, level + 1, rows);
        }
    }
}

impl Machine for Outline {
    fn run(&mut self, tape: &Tape, _ports: &mut Ports) -> Result<()> {
        for at in 0..tape.pause() {
            let depth = tape.depth(at) as usize;
            match tape.kind(at) {
                Kind::Open => self.open_element(tape, at),
                Kind::Close if depth == self.open.len() => _ = self.open.pop(),
                Kind::Text if depth == self.open.len() + 1 => self.sample_text(tape, at),
                _ => {}
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        size_of_val(&*self.paths)
    }

    fn keeps_ancestors(&self) -> bool {
        false
    }

    fn reads_input(&self) -> bool {
        true
    }

    fn main_path(&self) -> &[NodeTest] {
        &[]
    }
}

impl Path {
    fn is_attribute(&self) -> bool {
        self.name.starts_with('@')
    }
}

/// Keeps the start of a value, less leading blanks, and one more character to show that it goes on.
fn extend_sample(sample: &mut String, piece: &str) {
    let piece = if sample.is_empty() {
        piece.trim_ascii_start()
    } else {
        piece
    };
    let room = SAMPLE_LENGTH + 1 - sample.chars().count();
    sample.extend(piece.chars().take(room));
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        self.list(&self.paths[0], 0, &mut rows);
        let widest = rows.iter().map(|(name, ..)| name.chars().count()).max();
        let name_width = widest.unwrap_or(0).min(WIDEST_COLUMN);
        let largest = self.paths.iter().map(|path| path.count).max();
        let count_width = largest.unwrap_or(0).to_string().len();
        for (name, path, parent) in rows {
            write!(f, "{name:name_width$}  {:count_width$}", path.count)?;
            let assumed = if path.is_attribute() {
                ""
            } else {
                &parent.namespace
            };
            if path.namespace != assumed {
                write!(f, "  namespace {:?}", path.namespace)?;
            }
            match path.sample.char_indices().nth(SAMPLE_LENGTH) {
                Some((cut, _)) => writeln!(f, "  {:?}…", path.sample[..cut].trim_ascii_end())?,
                None if path.sample.is_empty() => writeln!(f)?,
                None => writeln!(f, "  {:?}", path.sample.trim_ascii_end())?,
            }
        }
        if self.unlisted > 0 {
            writeln!(
                f,
                "… and {} more elements and attributes: an outline lists {MOST_PATHS} paths, \
                 {DEEPEST_PATH} levels deep",
                self.unlisted
            )?;
        }
        Ok(())
    }
}
