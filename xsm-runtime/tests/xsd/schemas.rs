//! The constraints on schemas themselves.

use crate::{assert_refused, check, files, pattern, restricted, root, schema};

#[test]
fn a_schema_that_breaks_a_rule_is_refused() {
    let derived = |content: &str| {
        format!(
            "<x:complexType name='B'><x:sequence><x:element name='a'/></x:sequence></x:complexType>
             <x:complexType name='D'><x:complexContent><x:restriction base='B'>{content}</x:restriction>
             </x:complexContent></x:complexType>"
        )
    };
    for (content, reason) in [
        (
            "\n<x:element name='a' type='B'/>".to_owned(),
            "0.xsd:2:1: there is no type `B`",
        ),
        ("<x:element name='a'/>".repeat(2), "defined twice"),
        (
            "<x:element name='a' typ='x:int'/>".to_owned(),
            "may not have the attribute `typ`",
        ),
        (
            "<x:element name='a' type='x:int' default='b'/>".to_owned(),
            "the default or fixed value",
        ),
        (
            root(
                "<x:sequence><x:element name='a' minOccurs='0'/><x:element name='a'/></x:sequence>",
            ),
            "Unique Particle Attribution",
        ),
        (
            root(
                "<x:sequence><x:element name='a' type='x:int'/><x:element name='a'/></x:sequence>",
            ),
            "two different types",
        ),
        (
            derived("<x:sequence><x:element name='a' minOccurs='0'/></x:sequence>"),
            "does not restrict `B`",
        ),
        (
            derived("<x:sequence><x:element name='a'/></x:sequence><x:attribute name='b'/>"),
            "`b` is not in the base",
        ),
    ] {
        assert_refused(&schema(&content), reason);
    }
    assert_refused(
        &restricted("int", "<x:length value='1'/>"),
        "does not apply",
    );
    assert_refused(
        &restricted("byte", "<x:maxInclusive value='200'/>"),
        "allows more",
    );
    assert_refused(&pattern("(?i)a"), "invalid regular expression");
}

#[test]
fn what_only_version_1_1_has_is_refused_in_those_words() {
    for content in [
        root("<x:assert test='1'/>"),
        root("<x:all><x:element name='a' maxOccurs='2'/></x:all>"),
        root("<x:sequence><x:any minOccurs='0'/><x:element name='a'/></x:sequence>"),
        root("<x:sequence><x:element name='a' minOccurs='0'/><x:any/></x:sequence>"),
        "<x:element name='a' type='x:dateTimeStamp'/>".to_owned(),
    ] {
        assert_refused(&schema(&content), "needs XSD 1.1");
    }
}

#[test]
fn a_definition_may_not_go_round_in_a_circle() {
    for content in [
        "<x:simpleType name='A'><x:restriction base='A'/></x:simpleType>",
        "<x:simpleType name='A'><x:union memberTypes='x:int A'/></x:simpleType>",
        "<x:complexType name='A'><x:complexContent><x:extension base='A'/></x:complexContent></x:complexType>",
        "<x:group name='A'><x:sequence><x:group ref='A'/></x:sequence></x:group>",
        "<x:attributeGroup name='A'><x:attributeGroup ref='A'/></x:attributeGroup>",
        "<x:element name='a' substitutionGroup='b'/><x:element name='b' substitutionGroup='a'/>",
    ] {
        assert_refused(&schema(content), "defined by itself");
    }
}

#[test]
fn documentation_may_name_its_source_in_free_text() {
    let note = "<x:annotation><x:documentation source='Part 2: 100%'/></x:annotation>";
    check(
        &schema(&format!("{note}<x:element name='r'/>")),
        &[("<r/>", "")],
    );
}

#[test]
fn the_schema_for_schemas_leaves_the_built_in_types_as_they_are() {
    let content = "<x:simpleType name='int'><x:restriction base='x:anySimpleType'/></x:simpleType>
        <x:element name='r' type='x:int'/>";
    check(
        &files(&[(
            "targetNamespace='http://www.w3.org/2001/XMLSchema'",
            content,
        )]),
        &[
            ("<x:r XSI>1</x:r>", ""),
            ("<x:r XSI>a</x:r>", "whole number"),
        ],
    );
}
