//! One mistake is one message, which says what to change.

use xsm_runtime::scan::validate::Grammar;

use crate::{check, faults, files, root};

fn letters() -> Grammar {
    let content = root(
        "<x:sequence><x:element name='a'/><x:element name='b'/><x:element name='c' minOccurs='0'/>
         <x:element name='d' type='x:int' maxOccurs='2'/></x:sequence><x:attribute name='size' type='x:byte'/>",
    );
    files(&[(
        "targetNamespace='v2' elementFormDefault='qualified'",
        &content,
    )])
}

#[test]
fn one_mistake_among_children_is_one_fault() {
    for (children, expected) in [
        ("<b/><c/><d>1</d>", "expected <a>, found <b>"),
        ("<a/><z><y/></z><b/><d>1</d>", "expected <b>, found <z>"),
        ("<a/><bb/><d>1</d>", "expected <b>, found <bb>"),
        ("<b/><a/><d>1</d>", "expected <a>, found <b>"),
        ("<d>1</d><a/><b/>", "expected <a>, found <d>"),
        ("<a/><b/>", "expected <c> or <d>, found its end"),
        ("<a/><b/><d>1</d><d>1</d><d>1</d>", "at most 2 times"),
        ("<a/>text<b/><d>1</d>", "may hold only elements"),
        (
            "<a xmlns='v1'/><b xmlns='v1'/><d>1</d>",
            "must be in the namespace \"v2\", but is in the namespace \"v1\"",
        ),
    ] {
        check(
            &letters(),
            &[(&format!("<r xmlns='v2'>{children}</r>"), expected)],
        );
    }
}

#[test]
fn checking_goes_on_after_a_fault() {
    let found = faults(
        &letters(),
        "<r xmlns='v2' size='300'>\n<b/>\n<d>1,5</d></r>",
    );
    let expected = [
        "1: not valid (cvc-maxInclusive-valid): the attribute size of <r> must be at most 127 = 300",
        "2: not valid (cvc-complex-type.2.4): in <r>, expected <a>, found <b> = ",
        "3: not valid (cvc-datatype-valid): <d> must be a whole number (xs:int) = 1,5",
    ];
    assert_eq!(found, expected);
}
