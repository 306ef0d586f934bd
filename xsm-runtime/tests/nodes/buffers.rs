//! The buffers against the held document.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use xsm_runtime::value::{
    Axis, Gather, Hold, Measure, Node, NodeKind, NodeTest, Projection, ProjectionState, Search,
    Sequence, step,
};

use crate::documents::{any_chunk, any_document};
use crate::support::*;

/// Shows nodes to any of the buffers.
macro_rules! show {
    ($buffer:expr, $calls:expr) => {
        for (call, tape, at) in $calls {
            match call {
                Call::Begin => $buffer.begin(tape, at),
                Call::Pause => $buffer.pause(tape, at),
                Call::End => $buffer.end(tape, at),
            }
        }
    };
}

fn picks(mask: u64) -> impl Fn(usize) -> bool {
    move |node| mask >> (node % 64) & 1 == 1
}

fn picked(xml: &str, mask: u64) -> Vec<Node> {
    let numbered = all_nodes(xml).into_iter().enumerate();
    numbered
        .filter(|&(number, _)| picks(mask)(number))
        .map(|(_, node)| node)
        .collect()
}

fn models(nodes: &[Node]) -> Vec<String> {
    nodes.iter().map(model).collect()
}

fn any_step() -> impl Strategy<Value = (Axis, NodeTest)> {
    let tests = vec![
        element("a"),
        element("b"),
        NodeTest::default(),
        NodeTest::new(None, Some("urn:one"), None),
        NodeTest::new(Some(NodeKind::Text), None, None),
    ];
    (select(vec![Axis::Child, Axis::Descendant]), select(tests))
}

/// Keeps what a path reaches.
fn projection(path: &[(Axis, NodeTest)]) -> Projection {
    let mut projection = Projection::whole();
    for (index, (axis, test)) in path.iter().enumerate() {
        let mut state = ProjectionState::default();
        let tests = if *axis == Axis::Child {
            &mut state.children
        } else {
            &mut state.descendants
        };
        tests.push((test.clone(), index + 1));
        projection.states.insert(index, state);
    }
    projection
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn gather_has_the_values_of_nested_nodes(xml in any_document(), chunk in any_chunk(), mask: u64) {
        let (tapes, mut gather) = (tapes(&xml, chunk), Gather::new());
        show!(gather, calls(&tapes, picks(mask)));
        let expected: Sequence = picked(&xml, mask).iter().map(Node::typed_value).collect();
        prop_assert_eq!(format!("{:?}", gather.sequence()), format!("{expected:?}"));
    }

    #[test]
    fn a_settled_place_is_the_place_on_the_tape(xml in any_document(), chunk in any_chunk()) {
        for tape in tapes(&xml, chunk) {
            for at in 0..tape.pause() {
                let mut gather = Gather::new();
                gather.push(&tape, at, "value");
                gather.settle(&tape);
                prop_assert_eq!(gather.place_of(&tape, "value"), Some(tape.place(at)));
            }
        }
    }

    #[test]
    fn measure_and_search_read_across_pieces(
        xml in any_document(),
        chunk in any_chunk(),
        pick: Index,
        needle in select(&["", "x", "xa", "abx", "b<&", "é\u{2028} ", "]]>"][..]),
    ) {
        let (all, tapes) = (all_nodes(&xml), tapes(&xml, chunk));
        let number = pick.index(all.len());
        let (mut measure, mut search) = (Measure::new(), Search::new(needle));
        show!(measure, calls(&tapes, |node| node == number));
        show!(search, calls(&tapes, |node| node == number));
        let value = all[number].string_value();
        prop_assert_eq!(measure.length().unwrap() as usize, value.chars().count());
        prop_assert_eq!(search.found().unwrap(), value.contains(needle));
    }

    #[test]
    fn a_projection_keeps_what_its_path_reaches(
        xml in any_document(),
        chunk in any_chunk(),
        mask: u64,
        path in prop::collection::vec(any_step(), 0..3),
        ancestors: bool,
    ) {
        let held = nodes(&hold(&tapes(&xml, chunk), Projection { ancestors, ..projection(&path) }, picks(mask)));
        let follow = |origin: &Node| {
            let step = |from, (axis, test): &(_, _)| step(&from, *axis, test).unwrap();
            models(&nodes(&path.iter().fold(origin.clone().into(), step)))
        };
        let whole = picked(&xml, mask);
        prop_assert_eq!(held.iter().map(follow).collect::<Vec<_>>(), whole.iter().map(follow).collect::<Vec<_>>());
        prop_assert!(held.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn ancestors_keep_their_tags(xml in any_document(), chunk in any_chunk(), mask: u64) {
        let tags = |node: &Node| -> Vec<_> {
            let tag = |node: Node| (node.name().cloned(), models(&node.attributes().collect::<Vec<_>>()));
            node.ancestors_or_self().map(tag).collect()
        };
        let tapes = tapes(&xml, chunk);
        let held = nodes(&hold(&tapes, Projection { ancestors: true, ..Projection::whole() }, picks(mask)));
        let begun = calls(&tapes, picks(mask)).into_iter().filter(|(call, ..)| *call == Call::Begin);
        for ((held, whole), (_, tape, at)) in held.iter().zip(picked(&xml, mask)).zip(begun) {
            let from_tag = Node::from_tag(tape, at, true);
            prop_assert_eq!(tags(held), tags(&whole));
            prop_assert_eq!(tags(&from_tag), tags(&whole));
            prop_assert_eq!((&from_tag, from_tag.parent()), (held, held.parent()));
        }
    }
}

#[test]
fn a_projection_holds_nothing_of_the_rest() {
    let xml = format!(
        "<r>{}<b><a>kept</a></b></r>",
        "<b><c>dropped</c></b>".repeat(1000)
    );
    let (tapes, mut hold) = (
        tapes(&xml, 1000),
        Hold::new(projection(&[(Axis::Descendant, element("a"))])),
    );
    show!(hold, calls(&tapes, |node| node == 1));
    assert!(hold.held_bytes() < 2000, "{}", hold.held_bytes());
    assert_eq!(
        model(&nodes(&hold.finish())[0]),
        model(&all_nodes("<r><b><a>kept</a></b></r>")[1])
    );
}

#[test]
fn several_nodes_are_not_one_string() {
    let (tapes, mut gather, mut measure) =
        (tapes("<a>1</a><a>2</a>", 5), Gather::new(), Measure::new());
    show!(gather, calls(&tapes, |node| node % 2 == 1));
    show!(measure, calls(&tapes, |node| node % 2 == 1));
    assert_eq!(gather.one().unwrap_err().code(), Some("XPTY0004"));
    assert_eq!(measure.length().unwrap_err().code(), Some("XPTY0004"));
}

#[test]
fn a_value_keeps_its_place_after_its_window() {
    for chunk in [1, 9, 100] {
        let (tapes, mut gather) = (
            tapes("<r>\né<a>one</a> <a>two</a>\n<b/>\n</r>", chunk),
            Gather::new(),
        );
        for call @ (kind, tape, _) in calls(&tapes, |node| node == 3 || node == 6) {
            show!(gather, [call]);
            if kind == Call::Pause {
                gather.settle(tape);
            }
        }
        let place = |value| gather.place_of(&tapes[tapes.len() - 1], value);
        assert_eq!(
            [place("one"), place("two")],
            [2, 13].map(|column| Some(xsm_runtime::Place::new(2, column)))
        );
    }
}
