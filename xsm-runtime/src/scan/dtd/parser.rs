//! The grammar of a DTD. Nothing here recurses, however deep its groups and sections are.

use quick_xml::escape::resolve_xml_entity;
use smol_str::SmolStr;

use super::cursor::Cursor;
use super::{
    AttributeDeclaration, AttributeType, Content, Dtd, Entity, EntityValue, Particle, Presence,
    Term, expand_attribute,
};
use crate::scan::declaration;
use crate::scan::external::External;
use crate::scan::names::{self, malformed};
use crate::scan::repair::Repair;
use crate::scan::rules::{Fault, Rules};
use crate::{ErrorKind, Result};

pub(super) struct Parser<'a> {
    cursor: Cursor<'a>,
    dtd: Dtd,
    /// The keyword of the declaration being read, for messages.
    context: &'static str,
}

impl<'a> Parser<'a> {
    pub fn in_text(text: &str, is_external: bool, rules: &'a mut Rules) -> Self {
        Self {
            cursor: Cursor::new(text, is_external, rules),
            dtd: Dtd::default(),
            context: "",
        }
    }

    pub fn in_file(file: External, rules: &'a mut Rules) -> Self {
        let mut parser = Self::in_text("", true, rules);
        parser.cursor.switch_to(file);
        parser
    }

    pub fn doctype(mut self, is_standalone: bool) -> Result<Dtd, Fault> {
        self.dtd.is_standalone = is_standalone;
        self.cursor.is_standalone = is_standalone;
        let address = self.attempt(Self::doctype_head)?.flatten();
        if self.cursor.eat("[") {
            self.declarations()?;
        }
        self.attempt(|parser| {
            parser.context = "<!DOCTYPE";
            parser.cursor.skip_space()?;
            parser.cursor.expect(">")
        })?;
        if let Some(address) = address {
            if !self.cursor.rules.options.load_dtd {
                self.cursor.has_gap = true;
                return Ok(self.finish());
            }
            let file = External::at_address(&address, &self.cursor.directory(), self.cursor.rules)?;
            self.cursor.switch_to(file);
            self.declarations()?;
        }
        Ok(self.finish())
    }

    pub fn external_subset(mut self) -> Result<Dtd, Fault> {
        self.declarations()?;
        Ok(self.finish())
    }

    fn finish(mut self) -> Dtd {
        self.dtd.files = self.cursor.files();
        self.dtd.is_partial = self.cursor.has_gap;
        self.dtd
    }

    /// Up to the internal subset. Gives the address of the external one.
    fn doctype_head(&mut self) -> Result<Option<String>> {
        self.context = "<!DOCTYPE";
        self.cursor.expect(self.context)?;
        self.cursor.require_space()?;
        self.dtd.root = Some(self.cursor.qualified_name()?);
        if !self.cursor.skip_space()? || self.cursor.rest().starts_with(['[', '>']) {
            return Ok(None);
        }
        let address = self.external_id(false)?;
        self.cursor.skip_space()?;
        Ok(Some(address))
    }

    /// Runs `parse`. A fault in it is refused or, if reading is lenient, counted.
    fn attempt<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<Option<T>, Fault> {
        let error = match parse(self) {
            Ok(parsed) => return Ok(Some(parsed)),
            Err(error) => error,
        };
        if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Invalid)
            || error.input_place().is_some()
        {
            return Err(self.cursor.locate(error));
        }
        let mut detail = match self.context {
            "" => error.message().to_owned(),
            keyword => format!("in {keyword} …>, {}", error.message()),
        };
        detail.extend(
            error
                .value()
                .map(|value| format!(": {:?}", names::excerpt(value))),
        );
        let repaired = self.cursor.rules.repair(Repair::BrokenDtd, detail);
        repaired
            .map(|()| None)
            .map_err(|error| self.cursor.locate(error))
    }

    /// Reads a subset to its end.
    fn declarations(&mut self) -> Result<(), Fault> {
        loop {
            match self.attempt(Self::declaration)? {
                Some(true) => {}
                Some(false) => return Ok(()),
                None if self.cursor.skip_fault() => {}
                None => return Ok(()),
            }
        }
    }

    /// Reads one declaration, or says false at the end of the subset. It consumes a leading `<!`
    /// even when it fails.
    fn declaration(&mut self) -> Result<bool> {
        type Parse<'a> = fn(&mut Parser<'a>) -> Result<()>;
        let keywords: [(&str, Parse); 4] = [
            ("<!ELEMENT", Self::element),
            ("<!ATTLIST", Self::attribute_list),
            ("<!ENTITY", Self::entity),
            ("<!NOTATION", Self::notation),
        ];
        self.context = "";
        self.cursor.skip_separators()?;
        let is_internal = self.cursor.is_in_internal_subset();
        if if is_internal {
            self.cursor.eat("]")
        } else {
            self.cursor.rest().is_empty()
        } {
            return Ok(false);
        }
        if let Some((keyword, parse)) = keywords
            .into_iter()
            .find(|(keyword, _)| self.cursor.eat(keyword))
        {
            self.context = keyword;
            let start = self.cursor.serial();
            self.cursor.require_space()?;
            parse(self)?;
            self.cursor.skip_space()?;
            self.cursor.expect(">")?;
            self.cursor.check_nesting(start, "Declaration")?;
        } else if self.cursor.rest().starts_with("<!--") {
            self.aside("<!--", "-->", |comment| {
                declaration::check_comment(comment).map_err(|fault| fault.error)
            })?;
        } else if self.cursor.rest().starts_with("<?") {
            self.aside("<?", "?>", |instruction| {
                declaration::check_instruction(instruction).map(drop)
            })?;
        } else if !is_internal && self.cursor.eat("<![") {
            self.conditional_section()?;
        } else if self.cursor.sections > 0 && self.cursor.eat("]]>") {
            self.cursor.sections -= 1;
        } else {
            let error = self
                .cursor
                .expected("<!ELEMENT, <!ATTLIST, <!ENTITY or <!NOTATION");
            self.cursor.eat("<!");
            return Err(error);
        }
        Ok(true)
    }

    /// A comment or a processing instruction.
    fn aside(&mut self, opening: &str, closing: &str, check: fn(&str) -> Result<()>) -> Result<()> {
        let rest = self.cursor.rest();
        let (length, checked) = match rest[opening.len()..].find(closing) {
            Some(inside) => {
                let length = opening.len() + inside + closing.len();
                (length, check(&rest[..length]))
            }
            None => (
                rest.len(),
                Err(malformed(format!("{opening} has no {closing}"))),
            ),
        };
        self.cursor.advance(length);
        checked
    }

    fn conditional_section(&mut self) -> Result<()> {
        let start = self.cursor.serial();
        self.cursor.skip_space()?;
        let is_included = self.cursor.eat("INCLUDE");
        if !is_included && !self.cursor.eat("IGNORE") {
            return Err(self.cursor.expected("INCLUDE or IGNORE"));
        }
        self.cursor.skip_space()?;
        self.cursor.expect("[")?;
        self.cursor.check_nesting(start, "Conditional Section")?;
        if is_included {
            self.cursor.sections += 1;
            return Ok(());
        }
        let mut open = 1usize;
        while open > 0 {
            let rest = self.cursor.rest();
            if rest.is_empty() {
                return Err(malformed("an IGNORE section has no ]]>"));
            }
            let step = rest.ceil_char_boundary(1);
            if self.cursor.eat("<![") {
                open += 1;
            } else if self.cursor.eat("]]>") {
                open -= 1;
            } else {
                self.cursor.advance(step);
            }
        }
        Ok(())
    }

    /// Whether entities and attribute lists still count (XML 1.0, 5.1).
    fn is_processing(&self) -> bool {
        !self.cursor.has_gap || self.dtd.is_standalone
    }

    fn element(&mut self) -> Result<()> {
        let is_external = !self.cursor.is_in_internal_subset();
        let name = self.cursor.qualified_name()?;
        self.cursor.require_space()?;
        let content = if self.cursor.eat("EMPTY") {
            Content::Empty
        } else if self.cursor.eat("ANY") {
            Content::Any
        } else if self.cursor.eat("(") {
            let start = self.cursor.serial();
            self.cursor.skip_space()?;
            let content = if self.cursor.eat("#PCDATA") {
                self.mixed()?
            } else {
                self.children()?
            };
            self.cursor.check_nesting(start, "Group")?;
            content
        } else {
            return Err(self.cursor.expected("EMPTY, ANY or ("));
        };
        if self.dtd.elements.contains_key(&name) {
            let detail = format_args!("<{name}> is declared twice");
            return self
                .cursor
                .rules
                .breach("Unique Element Type Declaration", detail);
        }
        self.dtd
            .outside
            .extend(is_external.then(|| (name.clone(), ())));
        self.dtd.elements.insert(name, content);
        Ok(())
    }

    fn mixed(&mut self) -> Result<Content> {
        let names = self.alternatives(Vec::new(), Cursor::qualified_name)?;
        if !self.cursor.eat("*") && !names.is_empty() {
            return Err(self.cursor.expected("* after mixed content"));
        }
        Ok(Content::Mixed(names))
    }

    /// The rest of `(a | b | c)`, after its first member.
    fn alternatives(
        &mut self,
        mut names: Vec<SmolStr>,
        read: fn(&mut Cursor<'a>) -> Result<SmolStr>,
    ) -> Result<Vec<SmolStr>> {
        loop {
            self.cursor.skip_space()?;
            if self.cursor.eat(")") {
                return Ok(names);
            } else if !self.cursor.eat("|") {
                return Err(self.cursor.expected("| or )"));
            }
            self.cursor.skip_space()?;
            names.push(read(&mut self.cursor)?);
        }
    }

    /// A content model, after its first `(`.
    fn children(&mut self) -> Result<Content> {
        #[derive(Default)]
        struct Group {
            members: Vec<usize>,
            separator: Option<&'static str>,
        }
        let mut particles = Vec::new();
        let mut groups = vec![Group::default()];
        // Where each inner group began.
        let mut starts = Vec::new();
        loop {
            self.cursor.skip_space()?;
            if self.cursor.eat("(") {
                groups.push(Group::default());
                starts.push(self.cursor.serial());
                continue;
            }
            let mut term = Term::Name(self.cursor.qualified_name()?);
            loop {
                let mark = ["?", "*", "+"]
                    .into_iter()
                    .find(|mark| self.cursor.eat(mark));
                particles.push(Particle {
                    term,
                    is_optional: matches!(mark, Some("?" | "*")),
                    repeats: matches!(mark, Some("+" | "*")),
                });
                let Some(mut group) = groups.pop() else {
                    return Ok(Content::Children(particles));
                };
                group.members.push(particles.len() - 1);
                self.cursor.skip_space()?;
                if self.cursor.eat(")") {
                    if let Some(start) = starts.pop() {
                        self.cursor.check_nesting(start, "Group")?;
                    }
                    term = if group.separator == Some("|") {
                        Term::Choice(group.members)
                    } else {
                        Term::Sequence(group.members)
                    };
                    continue;
                }
                let mut allowed = [",", "|"]
                    .into_iter()
                    .filter(|&next| group.separator.is_none_or(|first| first == next));
                let Some(separator) = allowed.find(|next| self.cursor.eat(next)) else {
                    return Err(self
                        .cursor
                        .expected(&format!("{} or )", group.separator.unwrap_or(", or |"))));
                };
                groups.push(Group {
                    separator: Some(separator),
                    ..group
                });
                break;
            }
        }
    }

    fn attribute_list(&mut self) -> Result<()> {
        let is_external = !self.cursor.is_in_internal_subset();
        let element = self.cursor.qualified_name()?;
        while self.cursor.skip_space()? && !names::leading_name(self.cursor.rest()).is_empty() {
            let name = self.cursor.qualified_name()?;
            self.cursor.require_space()?;
            let kind = self.attribute_type()?;
            self.cursor.require_space()?;
            let presence = if self.cursor.eat("#REQUIRED") {
                Presence::Required
            } else if self.cursor.eat("#IMPLIED") {
                Presence::Implied
            } else if self.cursor.eat("#FIXED") {
                self.cursor.require_space()?;
                Presence::Fixed(self.default_value(&kind)?)
            } else {
                Presence::Default(self.default_value(&kind)?)
            };
            if self.is_processing() {
                self.dtd.declare_attribute(
                    &element,
                    name,
                    AttributeDeclaration {
                        kind,
                        presence,
                        is_external,
                    },
                );
            }
        }
        Ok(())
    }

    fn attribute_type(&mut self) -> Result<AttributeType> {
        if self.cursor.rest().starts_with('(') {
            let token = |cursor: &mut Cursor| cursor.word(names::leading_token, "a name token");
            return self.enumeration(token).map(AttributeType::Enumeration);
        }
        Ok(
            match &*self.cursor.word(names::leading_name, "an attribute type")? {
                "CDATA" => AttributeType::Text,
                "ID" => AttributeType::Id,
                "IDREF" => AttributeType::IdRef,
                "IDREFS" => AttributeType::IdRefs,
                "ENTITY" => AttributeType::Entity,
                "ENTITIES" => AttributeType::Entities,
                "NMTOKEN" => AttributeType::NameToken,
                "NMTOKENS" => AttributeType::NameTokens,
                "NOTATION" => {
                    self.cursor.require_space()?;
                    AttributeType::Notation(self.enumeration(Cursor::simple_name)?)
                }
                other => return Err(malformed("unknown attribute type").with_value(other)),
            },
        )
    }

    fn enumeration(
        &mut self,
        read: fn(&mut Cursor<'a>) -> Result<SmolStr>,
    ) -> Result<Vec<SmolStr>> {
        self.cursor.expect("(")?;
        self.cursor.skip_space()?;
        let first = read(&mut self.cursor)?;
        self.alternatives(vec![first], read)
    }

    fn default_value(&mut self, kind: &AttributeType) -> Result<String> {
        let written = self.cursor.literal()?;
        if !self.is_processing() && !written.contains('<') {
            return Ok(written);
        }
        // Only a reference in the document itself is bound by its claim to be standalone.
        let is_standalone = self.dtd.is_standalone;
        self.dtd.is_standalone &= self.cursor.is_in_internal_subset();
        let expanded = expand_attribute(&written, Some(&self.dtd), self.cursor.rules);
        self.dtd.is_standalone = is_standalone;
        let value = expanded.map_err(|fault| fault.error)?;
        Ok(kind.collapse(&value).unwrap_or(value))
    }

    fn entity(&mut self) -> Result<()> {
        let is_external = !self.cursor.is_in_internal_subset();
        let directory = self.cursor.directory();
        let is_parameter = self.cursor.eat("%");
        if is_parameter {
            self.cursor.require_space()?;
        }
        let name = self.cursor.simple_name()?;
        self.cursor.require_space()?;
        let value = if self.cursor.is_at_literal() {
            EntityValue::Internal(self.cursor.entity_value()?.into())
        } else {
            let (address, public_id) = self.address_and_public_id(false)?;
            if self.cursor.skip_space()? && !is_parameter && self.cursor.eat("NDATA") {
                if let Some(id) = public_id {
                    self.dtd.public_ids.entry(name.clone()).or_insert(id);
                }
                self.cursor.require_space()?;
                EntityValue::Unparsed {
                    address,
                    notation: self.cursor.simple_name()?,
                }
            } else {
                EntityValue::External { address, directory }
            }
        };
        if !self.is_processing() {
            return Ok(());
        }
        if is_parameter {
            self.cursor.parameters.entry(name).or_insert(value);
        } else if resolve_xml_entity(&name).is_none() {
            let is_plain = !(is_external && self.dtd.is_standalone)
                && matches!(&value, EntityValue::Internal(text) if !text.is_empty() && !text.contains(['<', '&', ']', '>', '\r']));
            self.dtd.entities.entry(name).or_insert(Entity {
                value,
                is_external,
                is_plain,
            });
        }
        Ok(())
    }

    fn notation(&mut self) -> Result<()> {
        let name = self.cursor.simple_name()?;
        self.cursor.require_space()?;
        self.external_id(true)?;
        if self.dtd.notations.insert(name.clone(), ()).is_some() {
            let detail = format_args!("the notation {name} is declared twice");
            self.cursor.rules.breach("Unique Notation Name", detail)?;
        }
        Ok(())
    }

    /// Reads `SYSTEM "address"` or `PUBLIC "name" "address"`, and gives the address.
    fn external_id(&mut self, is_address_optional: bool) -> Result<String> {
        Ok(self.address_and_public_id(is_address_optional)?.0)
    }

    fn address_and_public_id(
        &mut self,
        is_address_optional: bool,
    ) -> Result<(String, Option<String>)> {
        let mut name = None;
        if self.cursor.eat("PUBLIC") {
            self.cursor.require_space()?;
            let public = self.cursor.literal()?;
            if !public.bytes().all(|byte| {
                byte.is_ascii_alphanumeric() || b" \r\n-'()+,./:=?;!*#@$_%".contains(&byte)
            }) {
                return Err(
                    malformed("a public identifier has a character that it may not")
                        .with_value(public),
                );
            }
            name = Some(public);
            let has_space = self.cursor.skip_space()?;
            if is_address_optional && !self.cursor.is_at_literal() {
                return Ok((String::new(), name));
            } else if !has_space {
                return Err(self.cursor.expected("a space and an address"));
            }
        } else if self.cursor.eat("SYSTEM") {
            self.cursor.require_space()?;
        } else {
            return Err(self.cursor.expected("SYSTEM or PUBLIC"));
        }
        let address = self.cursor.literal()?;
        let catalog = self.cursor.rules.options.catalog.as_ref();
        let copy = catalog.and_then(|catalog| catalog.find(&address, name.as_deref()));
        Ok((
            copy.map_or(address, |copy| crate::scan::file_uri(&copy)),
            name,
        ))
    }
}
