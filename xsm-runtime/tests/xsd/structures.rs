//! Derivation, substitution, wildcards, and schemas of several files.

use crate::{check, files, root, schema};

const TYPES: &str = "
    <x:complexType name='Base' abstract='true'><x:sequence><x:element name='a' minOccurs='0'/></x:sequence></x:complexType>
    <x:complexType name='More'><x:complexContent><x:extension base='Base'>
      <x:sequence><x:element name='b'/></x:sequence></x:extension></x:complexContent></x:complexType>
    <x:complexType name='Less'><x:complexContent><x:restriction base='Base'/></x:complexContent></x:complexType>";

#[test]
fn an_element_may_choose_a_derived_type_or_be_nil() {
    let elements = "<x:element name='r' type='Base' nillable='true'/><x:element name='s' type='Base' block='extension'/>";
    check(
        &schema(&format!("{TYPES}{elements}")),
        &[
            ("<r XSI xsi:type='More'><a/><b/></r>", ""),
            ("<r XSI xsi:type='More' xsi:nil='1'/>", ""),
            ("<r XSI xsi:type='More' xsi:nil='1'> </r>", "is nil"),
            ("<r XSI xsi:type='Less'><a/></r>", "must be empty"),
            (
                "<r XSI xsi:type='x:int'>1</r>",
                "must be derived from `Base`",
            ),
            ("<r/>", "needs an xsi:type"),
            ("<s XSI xsi:type='More'><b/></s>", "blocks"),
            ("<s XSI xsi:type='Less' xsi:nil='false'/>", "not nillable"),
            ("<s XSI xsi:type='Less' xsi:schemaLocation='odd %'/>", ""),
        ],
    );
}

#[test]
fn defaults_and_fixed_values_must_fit_the_actual_type() {
    let elements =
        "<x:element name='r' default='1'/><x:element name='s' type='x:decimal' fixed='1.5'/>";
    check(
        &schema(&format!("{TYPES}{elements}")),
        &[
            ("<r XSI xsi:type='x:int'/>", ""),
            ("<r XSI xsi:type='x:date'/>", "must be a date"),
            ("<r XSI xsi:type='Less'/>", "must allow the text \"1\""),
            ("<s/>", ""),
            ("<s>1.50</s>", ""),
            ("<s>2</s>", "must be \"1.5\""),
        ],
    );
}

#[test]
fn members_of_a_substitution_group_stand_in_for_its_head() {
    let elements = "<x:element name='head' type='x:decimal' abstract='true'/>
        <x:element name='a' substitutionGroup='head'/><x:element name='b' type='x:int' substitutionGroup='a'/>";
    let content = root("<x:sequence><x:element ref='head' maxOccurs='2'/></x:sequence>");
    check(
        &schema(&format!("{elements}{content}")),
        &[
            ("<r><a>1.5</a><b>1</b></r>", ""),
            ("<r><b>1.5</b></r>", "whole number"),
            ("<r><head>1</head></r>", "use <a> or <b>"),
        ],
    );
}

#[test]
fn a_wildcard_checks_as_much_as_it_says() {
    for (process, undeclared, wrong) in [
        ("skip", "", ""),
        ("lax", "", "xs:int"),
        ("strict", "does not declare", "xs:int"),
    ] {
        let any = format!(
            "<x:sequence><x:any namespace='##local' processContents='{process}'/></x:sequence>"
        );
        check(
            &schema(&(root(&any) + "<x:element name='n' type='x:int'/>")),
            &[
                ("<r><other/></r>", undeclared),
                ("<r><n>a</n></r>", wrong),
                ("<r><n xmlns='u'/></r>", "in no namespace"),
            ],
        );
    }
}

#[test]
fn the_members_of_an_all_come_once_in_any_order() {
    check(
        &schema(&root(
            "<x:all><x:element name='a'/><x:element name='b' minOccurs='0'/></x:all>",
        )),
        &[
            ("<r><b/><a/></r>", ""),
            ("<r><b/></r>", "expected <a>"),
            ("<r><a/><a/></r>", "only once"),
        ],
    );
}

#[test]
fn a_choice_is_impossible_only_if_it_is_written_empty() {
    check(&schema(&root("<x:choice/>")), &[("<r/>", "found its end")]);
    let emptied = root("<x:choice><x:element name='a' minOccurs='0' maxOccurs='0'/></x:choice>");
    check(
        &schema(&emptied),
        &[("<r/>", ""), ("<r><a/></r>", "found <a>")],
    );
}

#[test]
fn a_file_with_no_namespace_is_redefined_in_that_of_its_user() {
    let main =
        "<x:redefine schemaLocation='1'><x:simpleType name='Code'><x:restriction base='Code'>
        <x:maxInclusive value='9'/></x:restriction></x:simpleType></x:redefine>";
    let part = "<x:element name='r' type='Code'/><x:simpleType name='Code'><x:restriction base='x:int'/></x:simpleType>";
    check(
        &files(&[("targetNamespace='u' xmlns='u'", main), ("", part)]),
        &[
            ("<r xmlns='u'>9</r>", ""),
            ("<r xmlns='u'>10</r>", "at most 9"),
            ("<r>9</r>", "must be in"),
        ],
    );
}

#[test]
fn files_may_import_each_other() {
    let main = "<x:import namespace='u' schemaLocation='1'/>".to_owned()
        + &root("<x:attribute ref='u:a' use='required'/>");
    let other = "<x:import schemaLocation='0'/><x:attribute name='a' type='x:int'/>";
    check(
        &files(&[("xmlns:u='u'", &main), ("targetNamespace='u'", other)]),
        &[
            ("<r xmlns:p='u' p:a='1'/>", ""),
            (
                "<r a='1'/>",
                "must be in the namespace \"u\", but is in no namespace",
            ),
        ],
    );
}

#[test]
fn long_names_may_differ_only_in_the_middle() {
    for half in ["a".repeat(9), "a".repeat(200)] {
        let [known, other] = ["1", "2"].map(|middle| format!("{half}{middle}{half}"));
        let any =
            root("<x:sequence><x:any processContents='lax' maxOccurs='unbounded'/></x:sequence>");
        let grammar = schema(&format!("{any}<x:element name='{known}' type='x:int'/>"));
        let children = format!("<{other}>x</{other}><{known}>1</{known}>").repeat(2);
        let wrong = format!("<r>{children}<{other}><{known}>x</{known}></{other}></r>");
        check(
            &grammar,
            &[(&format!("<r>{children}</r>"), ""), (&wrong, "xs:int")],
        );
    }
}
