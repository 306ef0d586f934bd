//! The declarations and attributes of constructed elements.

use xsm_runtime::functions::constructors;
use xsm_runtime::ports::Content;
use xsm_runtime::value::{Axis, QName, Sequence, Sink};

use crate::support::*;

fn constructed(namespace: &str, prefix: &str, content: &[Sequence]) -> String {
    written("method=xml", |out| {
        out.start_element(&QName::new(namespace, prefix, "e"), &[])?;
        content.iter().try_for_each(|items| out.items(items))?;
        out.end_element()
    })
}

fn attributes(xml: &str) -> Sequence {
    along(&children(xml), Axis::Attribute)
}

#[test]
fn a_copy_declares_what_it_had_from_its_ancestors_and_lacks_here() {
    let inner = [along(
        &children("<r xmlns='urn:d' xmlns:p='urn:p'><a/></r>"),
        Axis::Child,
    )];
    assert_eq!(
        constructed("urn:d", "", &inner),
        "<e xmlns=\"urn:d\"><a xmlns:p=\"urn:p\"/></e>"
    );
    assert_eq!(
        constructed("urn:p", "p", &inner),
        "<p:e xmlns:p=\"urn:p\"><a xmlns=\"urn:d\"/></p:e>"
    );
}

#[test]
fn an_element_in_no_namespace_undeclares_the_default() {
    assert_eq!(
        constructed("urn:d", "", &[children("<a><b/></a>")]),
        "<e xmlns=\"urn:d\"><a xmlns=\"\"><b/></a></e>"
    );
}

#[test]
fn an_attribute_whose_prefix_is_taken_gets_another() {
    let content = [attributes("<a xmlns:p='urn:other' p:n='1'/>")];
    assert_eq!(
        constructed("urn:p", "p", &content),
        "<p:e xmlns:p=\"urn:p\" xmlns:ns0=\"urn:other\" ns0:n=\"1\"/>"
    );
}

#[test]
fn a_start_tag_refuses_what_would_make_it_malformed() {
    let twins = attributes("<a xmlns:p='urn:p' p:n='1'/><a xmlns:q='urn:p' q:n='2'/>");
    assert_eq!(constructed("", "", &[twins]), "XQDY0025");
    assert_eq!(
        constructed("", "", &["text".into(), attributes("<a n='1'/>")]),
        "XQTY0024"
    );
    let binding =
        |prefix: &str| [constructors::namespace(&prefix.into(), &"urn:other".into()).unwrap()];
    assert_eq!(constructed("urn:p", "p", &binding("p")), "XQDY0102");
    assert_eq!(constructed("", "", &binding("")), "XQDY0102");
    assert_eq!(
        constructed("urn:p", "p", &binding("")),
        "<p:e xmlns:p=\"urn:p\" xmlns=\"urn:other\"/>"
    );
}

#[test]
fn no_preserve_drops_unused_bindings() {
    let original = children("<a xmlns:p='urn:p' xmlns:q='urn:q' p:n='1'/>");
    let copy = constructors::copy_namespaces(&original, false, true).unwrap();
    assert_eq!(
        constructed("", "", &[copy]),
        "<e><a xmlns:p=\"urn:p\" p:n=\"1\"/></e>"
    );
}
