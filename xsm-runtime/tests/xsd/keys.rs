//! IDs and identity constraints.

use xsm_runtime::scan::validate::Grammar;

use crate::{check, root, schema};

/// Any number of `<k>`, with these attributes on its declaration, and of `<to>`, which refers to them.
fn keyed(declared: &str, category: &str, field: &str) -> Grammar {
    schema(&format!(
        "<x:element name='r'><x:complexType><x:choice maxOccurs='unbounded'>
           <x:element name='k' {declared}/><x:element name='to' type='x:decimal'/>
         </x:choice></x:complexType>
         <x:{category} name='K'><x:selector xpath='k'/><x:field xpath='{field}'/></x:{category}>
         <x:keyref name='R' refer='K'><x:selector xpath='.//to'/><x:field xpath='.'/></x:keyref></x:element>"
    ))
}

#[test]
fn a_key_fault_has_its_value_and_its_own_line() {
    check(
        &keyed("type='x:byte'", "key", "."),
        &[
            ("<r><to>1.0</to><k>01</k></r>", ""),
            (
                "<r><k>1</k>\n<k>+1</k>\n</r>",
                "2: not valid (cvc-identity-constraint): <k> repeats the key `K` (.) of line 1 = +1",
            ),
            (
                "<r>\n<to>7</to>\n<k>1</k></r>",
                "2: not valid (cvc-identity-constraint): <to> refers by `R` to a key `K` that no element has = 7",
            ),
        ],
    );
}

#[test]
fn a_reference_to_a_key_with_a_fault_is_not_blamed_too() {
    check(
        &keyed("type='x:byte'", "key", "."),
        &[("<r><k>200</k><to>200</to></r>", "at most 127")],
    );
}

#[test]
fn only_a_key_needs_a_field_that_cannot_be_nil() {
    let nillable = "type='x:int' nillable='true'";
    check(
        &keyed(nillable, "unique", "."),
        &[("<r XSI><k>1</k><k xsi:nil='1'/><k xsi:nil='1'/></r>", "")],
    );
    check(
        &keyed(nillable, "key", "."),
        &[("<r><k>1</k></r>", "nillable")],
    );
    check(&keyed("", "key", "@id"), &[("<r><k/></r>", "lacks @id")]);
}

#[test]
fn a_field_is_one_node_even_among_undeclared_attributes() {
    check(
        &keyed("", "unique", "@*"),
        &[
            ("<r><k a='1'/></r>", ""),
            ("<r><k a='1' b='2'/></r>", "only one @*"),
        ],
    );
}

#[test]
fn ids_are_unique_and_references_find_them() {
    let content = root(
        "<x:sequence><x:element ref='r' minOccurs='0'/></x:sequence><x:attribute name='id' type='x:ID'/>
         <x:attribute name='to' type='x:IDREFS'/><x:anyAttribute/>",
    );
    check(
        &schema(&(content + "<x:attribute name='other' type='x:ID'/>")),
        &[
            ("<r to='a b' id='a'><r id=' b '/></r>", ""),
            ("<r id='a'>\n<r id='a'/></r>", "line 1 has the same ID"),
            ("<r id='a'>\n<r to='a b'/>\n</r>", "2: not valid (cvc-id.1)"),
            ("<r other='a'/>", "only one attribute of the type ID"),
        ],
    );
}
