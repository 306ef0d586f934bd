//! Writing to a fragment and appending it is the same as writing to the target.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use xsm_runtime::Result;
use xsm_runtime::functions::constructors;
use xsm_runtime::ports::{Content, Placement, TreeBuilder, Writer, escaped_text};
use xsm_runtime::scan::Tape;
use xsm_runtime::value::{Array, Atomic, Item, Map, QName, Sequence, Sink};

use crate::documents::{any_chunk, any_document};
use crate::support::*;

const METHODS: &[&str] = &[
    "method=lines",
    "method=lines indent=yes",
    "method=xml",
    "method=xml indent=yes",
    "method=xml item-separator=& encoding=US-ASCII",
    "method=html",
    "method=text",
    "method=json",
    "method=adaptive",
    "method=csv",
];
const TEXTS: &[&str] = &["", "s", " ", "<\"é,\n"];

/// A namespace and a prefix.
const NAMES: &[(&str, &str)] = &[
    ("", ""),
    ("", ""),
    ("urn:one", ""),
    ("urn:one", "p"),
    ("urn:two", "p"),
];

/// An expression of a query's result.
#[derive(Clone, Debug)]
enum Part {
    Item(Item),
    Text(&'static str),
    Boundary,
    /// A node of the input, copied or as its string value.
    Input(Index, bool),
    Plain(Vec<Part>),
    Element(QName, Vec<Part>),
    Array(Vec<Part>),
}

fn any_item() -> impl Strategy<Value = Item> {
    let first = |made: Result<Sequence>| made.unwrap().first().unwrap();
    let attribute = (select(NAMES), select(&["m", "n", "o"][..])).prop_map(
        move |((namespace, prefix), local)| {
            first(constructors::attribute(
                &QName::new(namespace, prefix, local).into(),
                &"<v".into(),
            ))
        },
    );
    let map: Map = [(Atomic::string("k"), strings(&["v"]))]
        .into_iter()
        .collect();
    let others = vec![
        Item::from(7_i64),
        Array::new(vec![strings(&["m"])]).into(),
        first(constructors::namespace(&"p".into(), &"urn:two".into())),
        first(constructors::comment(&"c".into())),
        first(constructors::text(&"".into())),
        first(constructors::document(&Sequence::empty())),
        first(Ok(children(
            "<h xmlns:p='urn:one' p:n='1'><i xmlns='urn:one'/>t</h>",
        ))),
    ];
    prop_oneof![8 => select(TEXTS).prop_map(Item::from), 10 => select(others), 2 => attribute, 1 => Just(map.into())]
}

fn any_parts() -> impl Strategy<Value = Vec<Part>> {
    let leaf = prop_oneof![
        5 => any_item().prop_map(Part::Item),
        1 => select(&TEXTS[1..]).prop_map(Part::Text),
        1 => Just(Part::Boundary),
        3 => any::<(Index, bool)>().prop_map(|(pick, is_string)| Part::Input(pick, is_string)),
    ];
    let part = leaf.prop_recursive(3, 12, 3, |inner| {
        let parts = prop::collection::vec(inner, 0..4);
        prop_oneof![
            2 => parts.clone().prop_map(Part::Plain),
            2 => (select(NAMES), parts.clone())
                .prop_map(|((namespace, prefix), parts)| Part::Element(QName::new(namespace, prefix, "e"), parts)),
            1 => parts.prop_map(Part::Array),
        ]
    });
    prop::collection::vec(part, 1..4)
}

type Action<'a> = Box<dyn Fn(&mut Writer) -> Result<()> + 'a>;

/// One call of a writer.
struct Step<'a> {
    /// How it changes the number of open elements, arrays and spans.
    nesting: i32,
    /// How many elements are open before it.
    elements: usize,
    is_in_span: bool,
    call: Action<'a>,
}

struct Script<'a> {
    tapes: &'a [Tape],
    nodes: usize,
    elements: usize,
    is_in_span: bool,
    steps: Vec<Step<'a>>,
}

impl<'a> Script<'a> {
    fn of(parts: &'a [Part], tapes: &'a [Tape], nodes: usize) -> Vec<Step<'a>> {
        let mut script = Self {
            tapes,
            nodes,
            elements: 0,
            is_in_span: false,
            steps: Vec::new(),
        };
        parts.iter().for_each(|part| script.add(part));
        script.steps
    }

    fn push(&mut self, nesting: i32, call: impl Fn(&mut Writer) -> Result<()> + 'a) {
        let (elements, is_in_span) = (self.elements, self.is_in_span);
        self.steps.push(Step {
            nesting,
            elements,
            is_in_span,
            call: Box::new(call),
        });
    }

    fn content(&mut self, parts: &'a [Part], end: fn(&mut Writer) -> Result<()>) {
        self.elements += 1;
        parts.iter().for_each(|part| self.add(part));
        self.push(-1, end);
        self.elements -= 1;
    }

    fn add(&mut self, part: &'a Part) {
        match part {
            Part::Item(item) => self.push(0, |out| out.item(item)),
            Part::Text(text) => self.push(0, |out| out.text_plain(&escaped_text(text))),
            Part::Boundary => self.push(0, |out| {
                out.boundary();
                Ok(())
            }),
            Part::Input(pick, is_string) => self.input(pick.index(self.nodes), *is_string),
            Part::Plain(parts) => {
                self.push(1, |out| {
                    out.start_plain("<t>")
                        .and_then(|()| out.attribute_plain("m", "\""))
                });
                self.content(parts, |out| out.end_plain("</t>"));
            }
            Part::Element(name, parts) => {
                self.push(1, |out| out.start_element(name, &[]));
                self.content(parts, Writer::end_element);
            }
            Part::Array(parts) => {
                self.push(1, Writer::start_array);
                parts.iter().for_each(|part| self.add(part));
                self.push(-1, Writer::end_array);
            }
        }
    }

    fn input(&mut self, number: usize, is_string: bool) {
        for call @ (kind, tape, at) in calls(self.tapes, |node| node == number) {
            match kind {
                Call::Begin if is_string => self.push(1, move |out| out.begin_string(tape, at)),
                Call::Begin => self.push(1, move |out| copy(out, call)),
                Call::Pause if self.is_in_span => self.push(0, move |out| copy(out, call)),
                Call::Pause => continue,
                Call::End => self.push(-1, move |out| copy(out, call)),
            }
            self.is_in_span = kind != Call::End;
        }
    }
}

fn run(steps: &[Step], out: &mut Writer) -> Result<()> {
    steps.iter().try_for_each(|step| (step.call)(out))
}

/// Which steps go to a fragment, and how.
type Detour = (Index, Index, bool, bool);

/// Runs some of the steps in a fragment, and for each further detour some of those in another.
/// `out` does not know of the outermost `unknown` elements.
fn run_with(detours: &[Detour], unknown: usize, steps: &[Step], out: &mut Writer) -> Result<()> {
    let starts: Vec<_> = (0..steps.len())
        .filter(|&at| !steps[at].is_in_span)
        .collect();
    let ([(start, length, is_anywhere, is_stored), detours @ ..], [_, ..]) = (detours, &*starts)
    else {
        return run(steps, out);
    };
    let (before, rest) = steps.split_at(*start.get(&starts));
    let mut open = 0;
    let closes_its_own = |step: &&Step| {
        open += step.nesting;
        open >= 0
    };
    let (inside, after) =
        rest.split_at(length.index(1 + rest.iter().take_while(closes_its_own).count()));
    let is_inside = rest[0].elements > unknown && !is_anywhere;
    let unknown = rest[0].elements - usize::from(is_inside);
    let mut fragment = Writer::fragment(if is_inside {
        Placement::Inside
    } else {
        Placement::TopLevel
    });
    run(before, out)?;
    let ahead = run_with(detours, unknown, inside, &mut fragment);
    let is_balanced = inside.iter().map(|step| step.nesting).sum::<i32>() == 0;
    assert!(ahead.is_err() || fragment.is_balanced() == is_balanced);
    if ahead.is_ok() && is_balanced && *is_stored {
        out.item(&fragment.take_item())?;
    } else {
        out.append(&mut fragment)?;
    }
    assert!(fragment.is_empty() && fragment.is_balanced());
    ahead.and_then(|()| run(after, out))
}

/// The same result, with the input's nodes held and each array as one item.
fn build(parts: &[Part], input: &[Item], out: &mut TreeBuilder) -> Result<()> {
    parts.iter().try_for_each(|part| match part {
        Part::Item(item) => out.item(item),
        Part::Text(text) => out.items(&constructors::text(&(*text).into())?),
        Part::Boundary => {
            out.boundary();
            Ok(())
        }
        Part::Input(pick, true) => out.string(&pick.get(input).string_value()?),
        Part::Input(pick, false) => out.item(pick.get(input)),
        Part::Plain(parts) => {
            out.start_element(&QName::new("", "", "t"), &[])?;
            out.attribute(&QName::new("", "", "m"), "\"")?;
            build(parts, input, out).and_then(|()| out.end_element())
        }
        Part::Element(name, parts) => {
            out.start_element(name, &[])?;
            build(parts, input, out).and_then(|()| out.end_element())
        }
        Part::Array(parts) => build(parts, input, out),
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn appending_gives_the_same_bytes_and_errors(
        parts in any_parts(),
        (xml, chunk) in (any_document(), any_chunk()),
        method in select(METHODS),
        detours in prop::collection::vec(any::<[Detour; 2]>(), 4),
    ) {
        let tapes = tapes(&xml, chunk);
        let steps = Script::of(&parts, &tapes, all_nodes(&xml).len());
        let direct = written(method, |out| run(&steps, out));
        for detours in detours {
            prop_assert_eq!(&written(method, |out| run_with(&detours, 0, &steps, out)), &direct);
        }
    }

    #[test]
    fn taking_bytes_early_changes_nothing(
        parts in any_parts(),
        (xml, chunk) in (any_document(), any_chunk()),
        method in select(METHODS),
    ) {
        let tapes = tapes(&xml, chunk);
        let steps = Script::of(&parts, &tapes, all_nodes(&xml).len());
        let mut taken = Vec::new();
        let rest = written(method, |out| {
            let outcome = steps.iter().try_for_each(|step| (step.call)(out).and_then(|()| out.write_ready(&mut taken)));
            outcome.inspect_err(|_| taken.clear())
        });
        prop_assert_eq!(String::from_utf8(taken).unwrap() + &rest, written(method, |out| run(&steps, out)));
    }

    #[test]
    fn the_writer_and_the_builder_construct_the_same_element(parts in any_parts(), xml in any_document()) {
        let (parts, tapes) = ([Part::Plain(parts)], tapes(&xml, 7));
        let input: Vec<_> = all_nodes(&xml).into_iter().map(Item::from).collect();
        let output = written("method=xml", |out| run(&Script::of(&parts, &tapes, input.len()), out));
        let mut builder = TreeBuilder::new();
        match build(&parts, &input, &mut builder).and_then(|()| builder.finish()) {
            Ok(built) => prop_assert_eq!(model(&nodes(&children(&output))[0]), model(&nodes(&built)[0]), "{}", output),
            Err(error) => prop_assert_eq!(Some(&*output), error.code()),
        }
    }

    #[test]
    fn a_streamed_array_is_written_as_a_held_one(
        members in prop::collection::vec(any_item(), 0..4),
        method in select(METHODS),
    ) {
        let streamed = written(method, |out| {
            out.start_array()?;
            members.iter().try_for_each(|member| out.item(member))?;
            out.end_array()
        });
        let array: Array = members.into_iter().map(Sequence::from).collect();
        prop_assert_eq!(streamed, written(method, |out| out.item(&array.into())));
    }
}
