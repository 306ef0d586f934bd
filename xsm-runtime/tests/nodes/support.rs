//! Short ways to scan, hold and write.

use proptest::test_runner::{Config, RngSeed};
use xsm_runtime::Result;
use xsm_runtime::ports::{Serialization, Writer};
use xsm_runtime::scan::{Kind, Options, Scanner, Tape};
use xsm_runtime::value::{Axis, Hold, Item, Node, NodeKind, NodeTest, Projection, Sequence, step};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2002),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The tapes of a document, or without a DOCTYPE of a fragment, that arrives in chunks.
pub fn tapes(xml: &str, chunk: usize) -> Vec<Tape> {
    let options = Options::new().fragment(!xml.starts_with("<!DOCTYPE"));
    let mut scanner = Scanner::new(&options).keep_ancestors(true);
    let mut tapes = Vec::new();
    let mut keep = |tape: &Tape| {
        tapes.push(tape.clone());
        Ok(())
    };
    let fed = xml
        .as_bytes()
        .chunks(chunk)
        .try_for_each(|bytes| scanner.feed(bytes, &mut keep));
    fed.and_then(|()| scanner.finish(&mut keep))
        .unwrap_or_else(|error| panic!("{error} in {xml}"));
    tapes
}

/// One of the three calls by which a machine shows a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Begin,
    Pause,
    End,
}

/// The calls for the nodes that `picks` chooses by their number in document order, from 0.
pub fn calls(tapes: &[Tape], picks: impl Fn(usize) -> bool) -> Vec<(Call, &Tape, usize)> {
    let (mut calls, mut open, mut nodes) = (Vec::new(), Vec::new(), 0);
    for tape in tapes {
        for at in 0..tape.pause() {
            let (starts, ends) = match tape.kind(at) {
                Kind::Open | Kind::DocumentStart => (true, false),
                Kind::Close | Kind::DocumentEnd => (false, true),
                Kind::Text => (tape.starts_text(at), tape.ends_text(at)),
                _ => (true, true),
            };
            if starts {
                open.push(picks(nodes));
                calls.extend(picks(nodes).then_some((Call::Begin, tape, at)));
                nodes += 1;
            }
            if ends && open.pop() == Some(true) {
                calls.push((Call::End, tape, at));
            }
        }
        calls.push((Call::Pause, tape, tape.pause()));
    }
    calls
}

pub fn hold(tapes: &[Tape], projection: Projection, picks: impl Fn(usize) -> bool) -> Sequence {
    let mut hold = Hold::new(projection);
    for (call, tape, at) in calls(tapes, picks) {
        match call {
            Call::Begin => hold.begin(tape, at),
            Call::Pause => hold.pause(tape, at),
            Call::End => hold.end(tape, at),
        }
    }
    hold.finish()
}

pub fn copy(writer: &mut Writer, (call, tape, at): (Call, &Tape, usize)) -> Result<()> {
    match call {
        Call::Begin => writer.begin_copy(tape, at),
        Call::Pause => writer.pause(tape, at),
        Call::End => writer.end(tape, at),
    }
}

pub fn document(xml: &str) -> Sequence {
    hold(&tapes(xml, usize::MAX), Projection::whole(), |node| {
        node == 0
    })
}

pub fn along(origins: &Sequence, axis: Axis) -> Sequence {
    step(origins, axis, &NodeTest::default()).unwrap()
}

pub fn children(xml: &str) -> Sequence {
    along(&document(xml), Axis::Child)
}

pub fn nodes(items: &Sequence) -> Vec<Node> {
    items
        .iter()
        .map(|item| item.as_node().unwrap().clone())
        .collect()
}

/// Every node but the attributes, numbered as [`calls`] numbers them.
pub fn all_nodes(xml: &str) -> Vec<Node> {
    nodes(&along(&document(xml), Axis::DescendantOrSelf))
}

pub fn element(local: &str) -> NodeTest {
    NodeTest::new(Some(NodeKind::Element), None, Some(local))
}

/// All that the data model says of a node, to compare without a writer.
pub fn model(node: &Node) -> String {
    let name = node
        .name()
        .map(|name| format!("{{{}}}{name}", name.namespace));
    let mut namespaces = node.namespaces_in_scope();
    namespaces.sort_unstable();
    let below: String = node
        .attributes()
        .chain(node.children())
        .map(|node| model(&node))
        .collect();
    format!(
        "({} {name:?} {namespaces:?} {:?} {below})",
        node.kind(),
        node.string_value()
    )
}

/// Options from `name=value` pairs, with spaces between.
pub fn options(parameters: &str) -> Serialization {
    let mut options = Serialization::default();
    for (name, value) in parameters
        .split(' ')
        .filter_map(|pair| pair.split_once('='))
    {
        options.set(name, value).unwrap();
    }
    options
}

/// The bytes that are ready.
pub fn ready(writer: &mut Writer) -> String {
    let mut bytes = Vec::new();
    writer.write_ready(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// What some calls write, or the code of their error.
pub fn written(parameters: &str, write: impl FnOnce(&mut Writer) -> Result<()>) -> String {
    let mut writer = Writer::new(&options(parameters));
    match write(&mut writer).and_then(|()| writer.end_document()) {
        Ok(()) => ready(&mut writer),
        Err(error) => error.code().unwrap_or(error.message()).into(),
    }
}

pub fn strings(texts: &[&str]) -> Sequence {
    texts.iter().map(|&text| Item::from(text)).collect()
}
