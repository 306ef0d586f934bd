//! Which elements XSLT has, where they stand, and which attributes and children they take.

use xsm_runtime::xml::{XML_NAMESPACE, XSD_NAMESPACE, XSI_NAMESPACE};

use self::Role::{Declaration, Either, Instruction, Part};
use super::{Attribute, Child, Element, Result, XSL};
use crate::QueryError;
use crate::core::suggestion;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Declaration,
    Instruction,
    Either,
    /// Only within certain others.
    Part,
}

/// A name, its role, its attributes and its children.
type Line = (&'static str, Role, &'static str, &'static str);

/// Sorted by name. An attribute with `!` is required, and one with `?` is yes or no. Children are as
/// in a DTD, where `...` is any instructions and text.
#[rustfmt::skip]
const ELEMENTS: &[Line] = &[
    ("accumulator", Declaration, "name! initial-value! as streamable?", "accumulator-rule+"),
    ("accumulator-rule", Part, "match! phase select", "..."),
    ("analyze-string", Instruction, "select! regex! flags", "matching-substring? non-matching-substring? fallback*"),
    ("apply-imports", Instruction, "", "with-param*"),
    ("apply-templates", Instruction, "select mode", "sort|with-param*"),
    ("assert", Instruction, "test! select error-code", "..."),
    ("attribute", Instruction, "name! namespace select separator type validation", "..."),
    ("attribute-set", Declaration, "name! use-attribute-sets visibility streamable?", "attribute*"),
    ("break", Instruction, "select", "..."),
    ("call-template", Instruction, "name!", "with-param*"),
    ("catch", Part, "errors select", "..."),
    ("character-map", Declaration, "name! use-character-maps", "output-character*"),
    ("choose", Instruction, "", "when+ otherwise?"),
    ("comment", Instruction, "select", "..."),
    ("context-item", Part, "as use", ""),
    ("copy", Instruction, "select copy-namespaces? inherit-namespaces? use-attribute-sets type validation", "..."),
    ("copy-of", Instruction, "select! copy-accumulators? copy-namespaces? type validation", ""),
    ("decimal-format", Declaration, "name decimal-separator grouping-separator infinity minus-sign exponent-separator NaN percent per-mille zero-digit digit pattern-separator", ""),
    ("document", Instruction, "validation type", "..."),
    ("element", Instruction, "name! namespace inherit-namespaces? use-attribute-sets type validation", "..."),
    ("evaluate", Instruction, "xpath! as base-uri with-params context-item namespace-context schema-aware", "with-param|fallback*"),
    ("fallback", Instruction, "", "..."),
    ("for-each", Instruction, "select!", "sort* ..."),
    ("for-each-group", Instruction, "select! group-by group-adjacent group-starting-with group-ending-with composite? collation", "sort* ..."),
    ("fork", Instruction, "", "fallback|sequence|for-each-group*"),
    ("function", Declaration, "name! as visibility streamability override-extension-function? override? new-each-time cache?", "param* ..."),
    ("global-context-item", Declaration, "as use", ""),
    ("if", Instruction, "test!", "..."),
    ("import", Declaration, "href!", ""),
    ("import-schema", Declaration, "namespace schema-location", "..."),
    ("include", Declaration, "href!", ""),
    ("iterate", Instruction, "select!", "param* on-completion? ..."),
    ("key", Declaration, "name! match! use composite? collation", "..."),
    ("map", Instruction, "", "..."),
    ("map-entry", Instruction, "key! select", "..."),
    ("matching-substring", Part, "", "..."),
    ("merge", Instruction, "", "merge-source+ merge-action fallback*"),
    ("merge-action", Part, "", "..."),
    ("merge-key", Part, "select lang order collation case-order data-type", "..."),
    ("merge-source", Part, "name for-each-item for-each-source select! streamable? use-accumulators sort-before-merge? validation type", "merge-key+"),
    ("message", Instruction, "select terminate error-code", "..."),
    ("mode", Declaration, "name streamable? use-accumulators on-no-match on-multiple-match warning-on-no-match? warning-on-multiple-match? typed visibility", ""),
    ("namespace", Instruction, "name! select", "..."),
    ("namespace-alias", Declaration, "stylesheet-prefix! result-prefix!", ""),
    ("next-iteration", Instruction, "", "with-param*"),
    ("next-match", Instruction, "", "with-param|fallback*"),
    ("non-matching-substring", Part, "", "..."),
    ("number", Instruction, "value select level count from format lang letter-value ordinal start-at grouping-separator grouping-size", ""),
    ("on-completion", Part, "select", "..."),
    ("on-empty", Instruction, "select", "..."),
    ("on-non-empty", Instruction, "select", "..."),
    ("otherwise", Part, "", "..."),
    ("output", Declaration, "name version OUTPUT", ""),
    ("output-character", Part, "character! string!", ""),
    ("param", Declaration, "name! select as required? tunnel? static?", "..."),
    ("perform-sort", Instruction, "select", "sort+ ..."),
    ("preserve-space", Declaration, "elements!", ""),
    ("processing-instruction", Instruction, "name! select", "..."),
    ("result-document", Instruction, "format href validation type output-version OUTPUT", "..."),
    ("sequence", Instruction, "select", "..."),
    ("sort", Part, "select lang order collation stable case-order data-type", "..."),
    ("source-document", Instruction, "href! streamable? use-accumulators validation type", "..."),
    ("strip-space", Declaration, "elements!", ""),
    ("stylesheet", Part, "version! id input-type-annotations", "..."),
    ("template", Declaration, "match name priority mode as visibility", "context-item? param* ..."),
    ("text", Instruction, "disable-output-escaping?", "text"),
    ("transform", Part, "version! id input-type-annotations", "..."),
    ("try", Instruction, "select rollback-output?", "... catch|fallback+"),
    ("use-package", Declaration, "name! package-version", "..."),
    ("value-of", Instruction, "select separator disable-output-escaping?", "..."),
    ("variable", Either, "name! select as static? visibility", "..."),
    ("when", Part, "test!", "..."),
    ("where-populated", Instruction, "", "..."),
    ("with-param", Part, "name! select as tunnel?", "..."),
];

/// What `OUTPUT` stands for above.
pub(crate) const OUTPUT_PARAMETERS: &str = "method allow-duplicate-names build-tree byte-order-mark cdata-section-elements \
    doctype-public doctype-system encoding escape-uri-attributes html-version include-content-type \
    indent item-separator json-node-output-method media-type normalization-form omit-xml-declaration \
    parameter-document standalone suppress-indentation undeclare-prefixes use-character-maps";

const STANDARD_ATTRIBUTES: &str = "default-collation default-mode default-validation exclude-result-prefixes \
    expand-text extension-element-prefixes use-when version xpath-default-namespace";

/// What a literal result element may have besides, in the namespace of XSLT.
const LITERAL_ATTRIBUTES: &str = "inherit-namespaces? use-attribute-sets type validation";

/// The elements whose value is `select` or else their content, with the error for having both.
const SELECT_OR_CONTENT: [(&str, &str); 18] = [
    ("accumulator-rule", "XTSE0010"),
    ("attribute", "XTSE0840"),
    ("break", "XTSE3125"),
    ("catch", "XTSE3150"),
    ("comment", "XTSE0940"),
    ("map-entry", "XTSE3280"),
    ("merge-key", "XTSE3200"),
    ("namespace", "XTSE0910"),
    ("on-completion", "XTSE3125"),
    ("on-empty", "XTSE3185"),
    ("on-non-empty", "XTSE3185"),
    ("param", "XTSE0620"),
    ("processing-instruction", "XTSE0880"),
    ("sequence", "XTSE3185"),
    ("sort", "XTSE1015"),
    ("value-of", "XTSE0870"),
    ("variable", "XTSE0620"),
    ("with-param", "XTSE0620"),
];

fn line_named(local: &str) -> Option<&'static Line> {
    Some(&ELEMENTS[ELEMENTS.binary_search_by_key(&local, |it| it.0).ok()?])
}

fn line_of(element: &Element) -> Option<&'static Line> {
    line_named(&element.name.local).filter(|_| element.is_xsl())
}

/// The local names of the elements that are built.
pub(crate) fn available() -> impl Iterator<Item = &'static str> {
    ELEMENTS
        .iter()
        .map(|it| it.0)
        .filter(|it| !matches!(*it, "evaluate" | "import-schema" | "use-package"))
}

pub(crate) fn has_own_attribute(element: &str, local: &str) -> bool {
    line_named(element).is_some_and(|line| {
        line.2
            .split(' ')
            .any(|it| it.trim_end_matches(['!', '?']) == local)
    })
}

pub(super) fn is_declaration(element: &Element) -> bool {
    line_of(element).is_some_and(|it| matches!(it.1, Declaration | Either))
}

fn is_instruction(element: &Element) -> bool {
    match line_of(element) {
        Some(line) => matches!(line.1, Instruction | Either),
        None => !element.is_xsl(),
    }
}

/// Whether it is `exsl:document`, which is `xsl:result-document` by another name.
pub(crate) fn is_exslt_document(namespace: &str, local: &str) -> bool {
    (namespace, local) == ("http://exslt.org/common", "document")
}

/// Whether it is an instruction of an extension or of a later XSLT, which only has its fallback.
pub(crate) fn is_foreign(element: &Element) -> bool {
    let (name, settings) = (&element.name, &element.settings);
    match element.is_xsl() {
        true => line_of(element).is_none() && settings.is_forwards_compatible(),
        false => {
            settings
                .extensions
                .iter()
                .any(|it| name.namespace == it.as_str())
                && !is_exslt_document(&name.namespace, &name.local)
        }
    }
}

pub(super) fn may_have_text(element: &Element) -> bool {
    line_of(element).is_none_or(|it| it.3.contains("..."))
}

/// Whether a stylesheet may not declare names in this namespace.
pub(crate) fn is_reserved(namespace: &str) -> bool {
    let functions = namespace.strip_prefix("http://www.w3.org/2005/xpath-functions");
    [
        XSL,
        XML_NAMESPACE,
        XSD_NAMESPACE,
        XSI_NAMESPACE,
        "http://www.w3.org/2005/xqt-errors",
    ]
    .contains(&namespace)
        || matches!(functions, Some("" | "/math" | "/map" | "/array"))
}

pub(crate) fn misplaced(element: &Element, place: &str) -> QueryError {
    let name = &element.name;
    if line_of(element).is_some() || !element.is_xsl() {
        let code = if element.is("import") {
            "XTSE0190"
        } else {
            "XTSE0010"
        };
        return element.fault(code, format!("`{name}` cannot stand {place}"));
    }
    QueryError {
        help: suggestion(&name.local, ELEMENTS.iter().map(|it| it.0.to_owned())),
        ..element.fault("XTSE0010", format!("XSLT has no element `{name}`"))
    }
}

pub(super) fn check(element: &Element) -> Result<()> {
    if is_foreign(element) {
        return Ok(());
    }
    if element.is_xsl() && line_of(element).is_none() {
        return Err(misplaced(element, ""));
    }
    check_attributes(element)?;
    check_children(element)?;
    let has_content = element
        .children
        .iter()
        .any(|it| it.named("fallback").is_none());
    match SELECT_OR_CONTENT.iter().find(|it| element.is(it.0)) {
        Some((_, code)) if has_content && element.has("select") => Err(element.fault(
            code,
            format!("`{}` cannot have both `select` and content", element.name),
        )),
        _ => Ok(()),
    }
}

pub(super) fn check_attributes(element: &Element) -> Result<()> {
    let (line, own) = (line_of(element), if element.is_xsl() { "" } else { XSL });
    let listed = line.map_or(LITERAL_ATTRIBUTES, |it| it.2);
    let more = if listed.ends_with("OUTPUT") {
        OUTPUT_PARAMETERS
    } else {
        ""
    };
    let known = || {
        [listed, more, STANDARD_ATTRIBUTES]
            .into_iter()
            .flat_map(str::split_ascii_whitespace)
    };
    for required in listed.split(' ').filter_map(|it| it.strip_suffix('!')) {
        element.required(required)?;
    }
    for attribute in &element.attributes {
        let name = &attribute.name;
        match known().find(|it| it.trim_end_matches(['!', '?']) == name.local.as_str()) {
            _ if name.namespace != own && name.namespace != XSL => {}
            Some(found) if name.namespace == own => {
                found.ends_with('?').then(|| attribute.flag()).transpose()?;
                check_validation(attribute)?;
            }
            _ if element.settings.is_forwards_compatible() => {}
            _ => {
                let code = if element.is_xsl() {
                    "XTSE0090"
                } else {
                    "XTSE0805"
                };
                return Err(QueryError {
                    help: suggestion(
                        &name.local,
                        known().map(|it| it.trim_end_matches(['!', '?']).to_owned()),
                    ),
                    ..QueryError::new(
                        code,
                        attribute.span,
                        format!("`{}` has no attribute `{name}`", element.name),
                    )
                });
            }
        }
    }
    Ok(())
}

fn check_validation(attribute: &Attribute) -> Result<()> {
    match (attribute.name.local.as_str(), attribute.value.trim_ascii()) {
        ("validation", "strip" | "preserve" | "lax")
        | ("default-validation", "strip" | "preserve") => Ok(()),
        ("validation", "strict") | ("type", _) => Err(QueryError::new(
            "XTSE1660",
            attribute.span,
            "validation needs schema awareness, which is not supported",
        )),
        ("validation" | "default-validation", _) => Err(attribute.invalid("strip or preserve")),
        _ => Ok(()),
    }
}

fn check_children(element: &Element) -> Result<()> {
    let (model, name, mut rest) = (
        line_of(element).map_or("...", |it| it.3),
        &element.name,
        &element.children[..],
    );
    for term in model.split_ascii_whitespace() {
        let names = term.trim_end_matches(['?', '*', '+']);
        let fits = |child: &&Child| match (child, names) {
            (Child::Text(..), _) => matches!(names, "..." | "text"),
            (Child::Element(it), "...") => {
                is_instruction(it)
                    || is_foreign(it)
                    || it.is_xsl()
                        && it.settings.is_forwards_compatible()
                        && it.all("fallback").next().is_some()
            }
            (Child::Element(it), _) => names != "text" && names.split('|').any(|name| it.is(name)),
        };
        let most = if term.ends_with(['*', '+', '.']) {
            usize::MAX
        } else {
            1
        };
        let count = rest.iter().take(most).take_while(fits).count();
        if count == 0 && !term.ends_with(['?', '*', '.']) && term != "text" {
            let first = names.split('|').next().unwrap_or(names);
            return Err(element.fault("XTSE0010", format!("`{name}` needs `xsl:{first}` here")));
        }
        rest = &rest[count..];
    }
    let error = match rest.first() {
        None => return Ok(()),
        Some(Child::Element(child)) => misplaced(child, &format!("here in `{name}`")),
        Some(Child::Text(_, span)) => QueryError::new(
            "XTSE0010",
            *span,
            format!("text cannot stand here in `{name}`"),
        ),
    };
    Err(match model {
        "" => QueryError {
            code: "XTSE0260".to_owned(),
            ..error
        },
        _ => error,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn elements_are_sorted_for_the_search() {
        assert!(super::ELEMENTS.is_sorted_by_key(|it| it.0));
    }
}
