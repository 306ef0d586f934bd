//! How input is stripped and results are written: `xsl:strip-space`, `xsl:output` and `xsl:result-document`.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsm_runtime::ports::Serialization;
use xsm_runtime::scan::{SpaceRule, Stylesheet};
use xsm_runtime::value::{NodeKind, QName};

use super::declarations::{by_name, merged_attributes, winners};
use super::expanded;
use super::pattern::name_priority;
use crate::core::lower::settings::static_error;
use crate::core::lower::{Lowerer, Result, raise, unsupported};
use crate::core::{Expr, with_stack};
use crate::library::Builtin;
use crate::xslt::grammar::OUTPUT_PARAMETERS;
use crate::xslt::{Attribute, Declaration, Element};
use crate::{QueryError, Span};

/// The parameters whose values add up.
const LISTS: [&str; 3] = [
    "cdata-section-elements",
    "suppress-indentation",
    "use-character-maps",
];

type Parameters = BTreeMap<String, String>;

/// A list of names, each as `Q{uri}local` and followed by a space.
fn expanded_list(element: &Element, attribute: &Attribute) -> Result<String> {
    let is_of_elements = attribute.name.local != "use-character-maps";
    let default = element
        .settings
        .namespace_of("")
        .filter(|_| is_of_elements)
        .unwrap_or_default();
    let each = |word: &str| {
        let name = element.settings.name(word, attribute.span)?;
        Ok(expanded(&if word.contains([':', '{']) {
            name
        } else {
            QName::new(default, "", word)
        }) + " ")
    };
    attribute.words().map(each).collect()
}

impl Lowerer<'_> {
    pub(super) fn read_input_and_output(&mut self) -> Result<()> {
        let sheet = self.xslt.sheet;
        self.core.query.stylesheet = Some(Arc::new(Stylesheet {
            spaces: self.space_rules()?,
        }));
        for Declaration { element, .. } in sheet.all("character-map") {
            self.add_characters(
                &expanded(&element.own_name()?),
                &mut Vec::new(),
                &mut BTreeMap::new(),
                element.span,
            )?;
        }
        for (name, declarations) in by_name(sheet.all("output"))? {
            let span = declarations[0].element.span;
            self.serialization(self.output_named(&name)?.unwrap_or_default(), span)?;
        }
        self.core.query.serialization =
            self.serialization(self.output_named("")?.unwrap_or_default(), sheet.root.span)?;
        Ok(())
    }

    fn space_rules(&mut self) -> Result<Vec<SpaceRule>> {
        let mut rules: Vec<(usize, f64, SpaceRule)> = Vec::new();
        for Declaration {
            element,
            precedence,
            ..
        } in &self.xslt.sheet.declarations
        {
            if !element.is("strip-space") && !element.is("preserve-space") {
                continue;
            }
            self.enter(&element.settings);
            let (attribute, strips) = (element.required("elements")?, element.is("strip-space"));
            for word in attribute.words() {
                let written = self
                    .xpath(word, attribute.span)
                    .name_test()
                    .map_err(|_| attribute.invalid("a list of names and wildcards"))?;
                let test = self
                    .name_test(NodeKind::Element, &written)
                    .map_err(|error| QueryError {
                        code: "XTSE0280".to_owned(),
                        ..error
                    })?;
                let [namespace, local] =
                    [test.namespace, test.local].map(|part| part.map(|it| it.to_string()));
                let opposite = SpaceRule {
                    namespace,
                    local,
                    strips: !strips,
                };
                if !element.settings.is_backwards_compatible()
                    && rules
                        .iter()
                        .any(|it| it.0 == *precedence && it.2 == opposite)
                {
                    return Err(element.fault(
                        "XTSE0270",
                        format!("the blanks in `{word}` are both stripped and preserved"),
                    ));
                }
                rules.push((
                    *precedence,
                    name_priority(&written),
                    SpaceRule { strips, ..opposite },
                ));
            }
        }
        rules.sort_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        Ok(rules.into_iter().rev().map(|it| it.2).collect())
    }

    /// `open` has the names of the maps that use this one.
    fn add_characters(
        &self,
        name: &str,
        open: &mut Vec<String>,
        characters: &mut BTreeMap<char, String>,
        span: Span,
    ) -> Result<()> {
        let maps = self
            .xslt
            .sheet
            .all("character-map")
            .map(|it| Ok((expanded(&it.element.own_name()?), it, &it.element)));
        let Some((_, map)) = winners(maps, "XTSE1580")?
            .into_iter()
            .find(|it| it.0 == name)
        else {
            return Err(QueryError::new(
                "XTSE1590",
                span,
                format!("there is no character map `{name}`"),
            ));
        };
        if open.iter().any(|it| it == name) || open.len() > 16 {
            return Err(map.fault(
                "XTSE1600",
                "this character map uses itself, or others more than 16 deep",
            ));
        }
        open.push(name.to_owned());
        for used in map.names_in("use-character-maps")? {
            with_stack(|| self.add_characters(&expanded(&used), open, characters, map.span))?;
        }
        open.pop();
        for entry in map.all("output-character") {
            let character = entry.required("character")?;
            characters.insert(
                character
                    .value
                    .parse()
                    .map_err(|_| character.invalid("one character"))?,
                entry.required("string")?.value.clone(),
            );
        }
        Ok(())
    }

    /// The parameters of the output with this expanded name, if there is one.
    fn output_named(&self, name: &str) -> Result<Option<Parameters>> {
        let Some(declarations) = by_name(self.xslt.sheet.all("output"))?.remove(name) else {
            return Ok(None);
        };
        let mut merged = merged_attributes(&declarations, "XTSE1560", |_, it| {
            Ok(match it.name.local.as_str() {
                name if LISTS.contains(&name) => String::new(),
                "item-separator" | "doctype-public" | "doctype-system" => it.value.clone(),
                name if name.ends_with("version") => it.value.trim_ascii().to_owned(),
                _ => it
                    .flag()
                    .map_or(it.value.trim_ascii(), |it| if it { "yes" } else { "no" })
                    .to_owned(),
            })
        })?;
        merged.retain(|name, _| {
            name == "version"
                || OUTPUT_PARAMETERS
                    .split_ascii_whitespace()
                    .any(|it| it == name)
        });
        for (list, Declaration { element, .. }) in LISTS
            .iter()
            .flat_map(|list| declarations.iter().map(move |it| (list, *it)))
        {
            if let Some(attribute) = element.attribute(list) {
                *merged.entry((*list).to_owned()).or_default() +=
                    &expanded_list(element, attribute)?;
            }
        }
        Ok(Some(merged))
    }

    /// The parameters as the serializer takes them, with the defaults of XSLT.
    fn serialization(&self, mut given: Parameters, span: Span) -> Result<Vec<(String, String)>> {
        let (sheet, mut characters) = (self.xslt.sheet, BTreeMap::new());
        for name in given
            .remove("use-character-maps")
            .unwrap_or_default()
            .split_ascii_whitespace()
        {
            self.add_characters(name, &mut Vec::new(), &mut characters, span)?;
        }
        if given.contains_key("parameter-document") {
            return Err(unsupported(span, "parameter documents"));
        }
        given.remove("build-tree");
        given.retain(|name, value| !(name == "item-separator" && value == "#absent"));
        let method = given.remove("method");
        if let Some(version) = given.remove("version") {
            match method.as_deref() {
                Some("html") => _ = given.entry("html-version".to_owned()).or_insert(version),
                Some("xml" | "xhtml") | None if version.starts_with("1.") => {
                    _ = given.insert("version".to_owned(), version)
                }
                _ => {}
            }
        }
        // Markup says which encoding it has, so UTF-8 can stand in.
        let is_wide = |name: &str| name.to_ascii_lowercase().starts_with("utf-16");
        given.retain(|name, value| {
            !(name == "encoding" && is_wide(value) && method.as_deref() != Some("text"))
        });
        let declares_itself = given.get("standalone").is_some_and(|it| it != "omit");
        let is_compatible = sheet.root.settings.is_backwards_compatible();
        if declares_itself
            && is_compatible
            && given
                .get("omit-xml-declaration")
                .is_some_and(|it| it == "yes")
        {
            given.remove("standalone");
        }
        let defaults = [
            ("method", Some(method.as_deref().unwrap_or("xml"))),
            ("omit-xml-declaration", Some("no")),
            (
                "xsl:transcode",
                given.contains_key("encoding").then_some("yes"),
            ),
            ("html-version", is_compatible.then_some("4.0")),
            ("xsl:xhtml-as-html", is_compatible.then_some("yes")),
            ("xsl:detect-method", method.is_none().then_some("yes")),
            (
                "xsl:indent-html",
                (!given.contains_key("indent")).then_some("yes"),
            ),
            (
                "xsl:raw-text",
                sheet.mentions("disable-output-escaping").then_some("yes"),
            ),
        ];
        let defaults = defaults
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        let characters = characters
            .into_iter()
            .map(|(character, text)| ("xsl:character".to_owned(), format!("{character}{text}")));
        let all = Vec::from_iter(defaults.chain(given).chain(characters));
        for (name, value) in &all {
            Serialization::default()
                .set(name, value)
                .map_err(|error| match error.code() {
                    Some("SEPM0016") => static_error(
                        &error.with_code(if name == "method" {
                            "XTSE1570"
                        } else {
                            "XTSE0020"
                        }),
                        span,
                    ),
                    _ => static_error(&error, span),
                })?;
        }
        Ok(all)
    }

    /// Also `exsl:document`, whose attributes are in no namespace too.
    pub(super) fn result_document(&mut self, element: &Element) -> Result {
        let (span, attribute) = (element.span, |local| element.attribute_in("", local));
        if self.xslt.within.is_temporary && !element.settings.is_backwards_compatible() {
            return Ok(raise(
                "XTDE1480",
                "a result document cannot be written while a value is computed",
                span,
            ));
        }
        let mut fixed = match attribute("format") {
            Some(format)
                if format.value.contains('{') && !format.value.trim_ascii().starts_with("Q{") =>
            {
                return Err(unsupported(format.span, "computed formats"));
            }
            Some(format) => match self.output_named(&expanded(
                &element.settings.name(&format.value, format.span)?,
            ))? {
                Some(parameters) => parameters,
                None => {
                    return Ok(raise(
                        "XTDE1460",
                        &format!("there is no output `{}`", format.value),
                        format.span,
                    ));
                }
            },
            None => self
                .output_named("")?
                .filter(|_| element.is_xsl())
                .unwrap_or_default(),
        };
        let mut computed = Vec::new();
        for given in OUTPUT_PARAMETERS
            .split_ascii_whitespace()
            .chain(["output-version"])
            .filter_map(attribute)
        {
            let (name, value) = (
                given.name.local.trim_start_matches("output-").to_owned(),
                self.template_in(element, given)?,
            );
            match value.as_str() {
                Some(_) if LISTS.contains(&&*name) => {
                    *fixed.entry(name).or_default() += &expanded_list(element, given)?
                }
                Some(text) => _ = fixed.insert(name, text.to_owned()),
                None => computed.extend([Expr::string(&name, span), value]),
            }
        }
        let content = self.enclosed(|this| {
            this.xslt.within.namespaces.clear();
            this.constructor(element, &element.children)
        })?;
        let (fixed, address) = (
            self.serialization(fixed, span)?,
            attribute("href")
                .map(|it| self.template_in(element, it))
                .transpose()?,
        );
        let Some(address) = address.filter(|it| it.as_str() != Some("")) else {
            if !computed.is_empty() {
                return Err(unsupported(
                    span,
                    "computed parameters for the principal result",
                ));
            }
            if self.xslt.is_reachable {
                self.core.query.serialization = fixed;
            }
            return Ok(content);
        };
        let parameters = fixed
            .iter()
            .flat_map(|(name, value)| [name, value])
            .map(|text| Expr::string(text, span));
        Ok(Expr::call(
            Builtin::ResultDocument,
            [
                address,
                Expr::sequence(parameters.chain(computed), span),
                content,
            ],
            span,
        ))
    }
}
