//! A copy from the tape against a copy of the held node.

use proptest::prelude::*;
use proptest::sample::Index;
use xsm_runtime::Result;
use xsm_runtime::ports::{Content, TreeBuilder, Writer};
use xsm_runtime::value::{Item, NodeKind, QName, Sink};

use crate::documents::{any_chunk, any_document};
use crate::support::*;

fn copied(xml: &str, chunk: usize, number: usize, writer: &mut Writer) -> Result<()> {
    let tapes = tapes(xml, chunk);
    calls(&tapes, |node| node == number)
        .into_iter()
        .try_for_each(|call| copy(writer, call))
}

fn wrapped<C: Content>(
    out: &mut C,
    namespace: &str,
    content: impl FnOnce(&mut C) -> Result<()>,
) -> Result<()> {
    out.start_element(&QName::new(namespace, "", "w"), &[("p", "urn:two")])?;
    out.string("]]")?;
    content(out)?;
    out.end_element()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_span_a_held_node_and_a_built_tree_are_one_node(
        xml in any_document(),
        chunk in any_chunk(),
        pick: Index,
        namespace in prop::sample::select(&["", "urn:one"][..]),
    ) {
        let all = all_nodes(&xml);
        let number = pick.index(all.len());
        let node = Item::from(all[number].clone());
        let by_span = |chunk| written("method=xml", |out| wrapped(out, namespace, |out| copied(&xml, chunk, number, out)));
        prop_assert_eq!(by_span(chunk), by_span(usize::MAX));

        let mut builder = TreeBuilder::new();
        wrapped(&mut builder, namespace, |out| out.item(&node)).unwrap();
        let expected = model(&nodes(&builder.finish().unwrap())[0]);
        let by_node = written("method=xml", |out| wrapped(out, namespace, |out| out.item(&node)));
        for xml in [by_span(chunk), by_node] {
            prop_assert_eq!(&model(&nodes(&children(&xml))[0]), &expected, "{}", xml);
        }
    }

    #[test]
    fn a_copied_element_reads_back_as_itself(xml in any_document(), chunk in any_chunk()) {
        for (number, node) in all_nodes(&xml).iter().enumerate().filter(|(_, node)| node.kind() == NodeKind::Element) {
            let copy = written("method=xml", |out| copied(&xml, chunk, number, out));
            prop_assert_eq!(model(&nodes(&children(&copy))[0]), model(node), "{}", copy);
        }
    }

    #[test]
    fn text_and_cells_are_the_same_from_a_span_or_a_node(xml in any_document(), chunk in any_chunk(), pick: Index) {
        let all = all_nodes(&xml);
        let number = pick.index(all.len());
        for method in ["method=text", "method=csv"] {
            let by_node = written(method, |out| out.item(&all[number].clone().into()));
            prop_assert_eq!(written(method, |out| copied(&xml, chunk, number, out)), by_node);
        }
    }

    #[test]
    fn a_string_from_a_span_is_the_string_value(xml in any_document(), chunk in any_chunk(), pick: Index) {
        let (all, tapes) = (all_nodes(&xml), tapes(&xml, chunk));
        let number = pick.index(all.len());
        let by_span = |out: &mut Writer| {
            calls(&tapes, |node| node == number).into_iter().try_for_each(|call| match call {
                (Call::Begin, tape, at) => out.begin_string(tape, at),
                call => copy(out, call),
            })
        };
        for method in ["method=lines", "method=xml", "method=json", "method=adaptive", "method=csv"] {
            prop_assert_eq!(written(method, by_span), written(method, |out| out.string(all[number].string_value())));
        }
    }
}

#[test]
fn a_plain_copy_keeps_its_bytes() {
    let xml = "<a  n='1'>&#65;<b></b><!--c--></a >";
    assert_eq!(written("method=xml", |out| copied(xml, 3, 1, out)), xml);
}

#[test]
fn a_copy_needs_no_dtd() {
    let xml = "<!DOCTYPE a [<!ENTITY e '<b/>&#38;#60;'><!ATTLIST b n CDATA '1'>]><a>&e;</a>";
    assert_eq!(
        written("method=xml", |out| copied(xml, 3, 1, out)),
        "<a><b n=\"1\"/>&#60;</a>"
    );
}

#[test]
fn text_at_the_start_of_a_fragment_cannot_end_a_cdata_section() {
    let copy = written("method=xml", |out| {
        wrapped(out, "", |out| copied("><a/>", 9, 0, out))
    });
    assert_eq!(copy, "<w xmlns:p=\"urn:two\">]]&gt;<a/></w>");
}

#[test]
fn a_prefixed_copy_inherits_the_default_namespace() {
    let xml = "<p:a xmlns:p='urn:two'><b><c/></b><p:a/><b/></p:a>";
    let copy = written("method=xml", |out| {
        wrapped(out, "urn:one", |out| copied(xml, 2, 1, out))
    });
    assert!(
        copy.contains("<p:a xmlns:p='urn:two'><b xmlns=\"\"><c/></b><p:a/><b xmlns=\"\"/></p:a>"),
        "{copy}"
    );
}

#[test]
fn references_after_the_brackets_of_a_cdata_section_are_expanded() {
    assert_eq!(
        all_nodes("<a><![CDATA[]]]]>>&lt;&amp;</a>")[1].string_value(),
        "]]><&"
    );
}
