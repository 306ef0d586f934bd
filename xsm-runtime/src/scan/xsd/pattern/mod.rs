//! The `pattern` facet. A pattern matches the whole value, and `^` and `$` are plain characters.

mod matcher;

use foldhash::HashMap;
use regex_syntax::hir::ClassUnicode;

pub(super) use self::matcher::Matchers;
use super::automaton::{Automaton, Builder, Occurs, Shape};
use crate::Result;
use crate::char_class::{Cursor, Escape, NESTING_LIMIT, invalid, too_complex};

/// Bytes in the patterns of one restriction.
const LONGEST: usize = 1 << 20;
/// Ranges in all their classes, with repeats.
const MOST_RANGES: usize = 1 << 21;

/// The patterns of one restriction, of which a value must match one.
#[derive(Debug)]
pub(super) struct Pattern {
    pub sources: Vec<String>,
    /// What reading it took, in ranges of characters.
    pub cost: usize,
    classes: Vec<ClassUnicode>,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    /// So many characters of its one class, with the answers for ASCII. Most long repeats are these.
    Run(Occurs, Box<[bool; 256]>),
    /// Its leaves are indexes of classes.
    Automaton(Automaton),
}

enum Atom {
    Class(ClassUnicode),
    /// Branches, each a sequence.
    Group(Vec<Vec<Piece>>),
}

struct Piece(Atom, Occurs);

impl Pattern {
    pub fn new(sources: Vec<String>) -> Result<Self> {
        if sources.iter().map(String::len).sum::<usize>() > LONGEST {
            return Err(too_complex());
        }
        let mut parser = Parser::default();
        parser.cursor.escapes_any_mark = true;
        let mut branches = Vec::new();
        for source in &sources {
            parser.cursor.rest = source;
            let parsed = parser.branches(0);
            branches.extend(parsed.map_err(|error| error.with_value(source))?);
        }
        let cost = parser.ranges;
        let (classes, engine) = match group(branches) {
            Piece(Atom::Class(class), occurs) => {
                let ascii = std::array::from_fn(|it| it < 128 && holds(&class, it as u8 as char));
                (vec![class], Engine::Run(occurs, Box::new(ascii)))
            }
            whole => {
                let mut tree = Tree {
                    builder: Builder::new(),
                    classes: Vec::new(),
                    labels: HashMap::default(),
                };
                tree.add(Builder::TOP, whole);
                (tree.classes, Engine::Automaton(tree.builder.finish()))
            }
        };
        Ok(Self {
            sources,
            cost,
            classes,
            engine,
        })
    }
}

fn holds(class: &ClassUnicode, character: char) -> bool {
    let ranges = class.ranges();
    let range = ranges.get(ranges.partition_point(|range| range.end() < character));
    range.is_some_and(|range| range.start() <= character)
}

/// The piece for some branches. Those that are one character each become one class.
fn group(mut branches: Vec<Vec<Piece>>) -> Piece {
    if let [only] = &mut branches[..]
        && only.len() == 1
    {
        return only.remove(0);
    }
    let classes = branches.iter().map(|branch| match &branch[..] {
        [Piece(Atom::Class(class), Occurs::ONCE)] => Some(class.ranges()),
        _ => None,
    });
    let atom = match classes.collect::<Option<Vec<_>>>() {
        Some(classes) => Atom::Class(ClassUnicode::new(classes.concat())),
        None => Atom::Group(branches),
    };
    Piece(atom, Occurs::ONCE)
}

#[derive(Default)]
struct Parser<'a> {
    cursor: Cursor<'a>,
    ranges: usize,
}

impl Parser<'_> {
    /// Reads to the end of a group that lies so deep.
    fn branches(&mut self, depth: usize) -> Result<Vec<Vec<Piece>>> {
        let (mut branches, mut branch) = (Vec::new(), Vec::new());
        loop {
            match (self.cursor.next(), depth) {
                (None, 0) | (Some(')'), 1..) => break,
                (None, _) => return Err(invalid("a `(` is not closed")),
                (Some('|'), _) => branches.push(std::mem::take(&mut branch)),
                (Some(first), _) => {
                    let atom = self.atom(first, depth)?;
                    match (atom, self.quantifier()?) {
                        (_, Occurs { max: 0, .. }) => {}
                        (piece, Occurs::ONCE) => branch.push(piece),
                        (Piece(atom, Occurs::ONCE), occurs) => branch.push(Piece(atom, occurs)),
                        (piece, occurs) => {
                            branch.push(Piece(Atom::Group(vec![vec![piece]]), occurs))
                        }
                    }
                }
            }
        }
        branches.push(branch);
        Ok(branches)
    }

    fn atom(&mut self, first: char, depth: usize) -> Result<Piece> {
        let class = match first {
            '(' if depth == NESTING_LIMIT => return Err(too_complex()),
            '(' => return Ok(group(self.branches(depth + 1)?)),
            ')' => return Err(invalid("a `)` has no `(`")),
            '?' | '*' | '+' | '{' => return Err(invalid("a quantifier repeats nothing")),
            ']' => return Err(invalid("a lone `]` needs a backslash")),
            '[' => self.cursor.class()?,
            '.' => {
                let mut class = self.cursor.range('\n', '\n');
                class.union(&self.cursor.range('\r', '\r'));
                class.negate();
                class
            }
            '\\' => match self.cursor.escape()? {
                Escape::Class(class) => class,
                Escape::Character(character) => self.cursor.range(character, character),
            },
            _ => self.cursor.range(first, first),
        };
        self.ranges += class.ranges().len();
        if self.ranges > MOST_RANGES {
            return Err(too_complex());
        }
        Ok(Piece(Atom::Class(class), Occurs::ONCE))
    }

    fn quantifier(&mut self) -> Result<Occurs> {
        let (min, max) = if self.cursor.eat("?") {
            (0, Some(1))
        } else if self.cursor.eat("*") {
            (0, None)
        } else if self.cursor.eat("+") {
            (1, None)
        } else if self.cursor.eat("{") {
            self.cursor.counts()?
        } else {
            (1, Some(1))
        };
        Ok(Occurs {
            min: min.into(),
            max: max.map_or(Occurs::UNBOUNDED, u64::from),
        })
    }
}

/// An automaton in the making, and its distinct classes.
struct Tree {
    builder: Builder,
    classes: Vec<ClassUnicode>,
    labels: HashMap<Vec<(char, char)>, usize>,
}

impl Tree {
    fn add(&mut self, parent: u32, Piece(atom, occurs): Piece) {
        match atom {
            Atom::Class(class) => {
                let ranges = class.iter().map(|it| (it.start(), it.end())).collect();
                let label = *self.labels.entry(ranges).or_insert_with(|| {
                    self.classes.push(class);
                    self.classes.len() - 1
                });
                self.builder.add(parent, Shape::Leaf(label), occurs);
            }
            Atom::Group(branches) => {
                let choice = self.builder.add(parent, Shape::Choice, occurs);
                for branch in branches {
                    let sequence = self.builder.add(choice, Shape::Sequence, Occurs::ONCE);
                    branch.into_iter().for_each(|it| self.add(sequence, it));
                }
            }
        }
    }
}
