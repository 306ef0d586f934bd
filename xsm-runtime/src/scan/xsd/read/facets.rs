//! The facets of a restriction, each of which may only narrow its base.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Node, Reader};
use crate::ErrorKind;
use crate::scan::xsd::pattern::Pattern;
use crate::scan::xsd::simple::{
    Bound, Enumeration, Flaw, Form, Ordered, Primitive, Variety, WhiteSpace, count, trimmed,
};
use crate::scan::xsd::syntax::SINGLE_FACETS;
use crate::scan::xsd::{Simple, TypeId};

type Outcome = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Outcome {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

const WIDENS: &str = "allows more than the base type does";
const CHANGES_FIXED: &str = "is fixed in the base type";

fn applies(facet: &str, variety: &Variety) -> bool {
    use Primitive::{Any, Boolean, Decimal, Double, Duration, Float, Moment};
    let is_ordered = matches!(
        variety,
        Variety::Atomic(Decimal | Float | Double | Duration | Moment(_))
    );
    match (facet, variety) {
        (_, Variety::Atomic(Any)) => false,
        ("pattern", _) => true,
        ("enumeration", _) => !matches!(variety, Variety::Atomic(Boolean)),
        (_, Variety::Union(_)) => false,
        ("whiteSpace", _) => true,
        (_, Variety::Atomic(Boolean)) => false,
        ("length" | "minLength" | "maxLength", _) => !is_ordered,
        ("totalDigits" | "fractionDigits", _) => matches!(variety, Variety::Atomic(Decimal)),
        _ => is_ordered,
    }
}

impl<'a> Reader<'a> {
    /// A simple type with the facets among a tag's children.
    pub(super) fn restrict(&mut self, node: Node<'a>, base: TypeId) -> Simple {
        let mut simple = self.model.simple(base).clone();
        if !self.spend(node, simple.patterns.len()) {
            simple.patterns.clear();
        }
        let (mut seen, mut sources) = (Vec::new(), Vec::new());
        let mut listed = Enumeration::default();
        for facet in node.children() {
            let (name, Some(text)) = (facet.kind(), facet.tag().raw("value")) else {
                continue;
            };
            let outcome = match SINGLE_FACETS.into_iter().find(|it| *it == name) {
                _ if !applies(name, &simple.variety) => Err(format!(
                    "does not apply to `{}`",
                    self.model.type_name(base)
                )),
                Some(name) => {
                    // A bound is given twice if it is both inclusive and exclusive.
                    let side = if name.ends_with("clusive") {
                        &name[..3]
                    } else {
                        name
                    };
                    let is_first = !seen.contains(&side);
                    seen.extend(is_first.then_some(side));
                    require(is_first, "is given twice")
                        .and_then(|()| self.narrow(facet, name, base, &mut simple))
                }
                None if name == "pattern" => {
                    sources.push(text.to_owned());
                    Ok(())
                }
                None => self.enumerate(facet, base, text, &mut listed),
            };
            if let Err(fault) = outcome {
                self.refuse(facet, &format!("the facet `{name}` {fault}"));
            }
        }
        if !listed.texts.is_empty() {
            simple.enumeration = Some(Arc::new(listed));
        }
        if let Some(first) = node.child(&["pattern"]).filter(|_| !sources.is_empty()) {
            simple.patterns.extend(self.pattern(first, sources));
        }
        if let Err(fault) = check_together(&simple, self.model.simple(base)) {
            self.refuse(node, &fault);
        }
        simple
    }

    fn pattern(&mut self, node: Node<'a>, sources: Vec<String>) -> Option<usize> {
        self.spend(node, 0).then_some(())?;
        match Pattern::new(sources) {
            Ok(pattern) => {
                self.spend(node, pattern.cost);
                self.model.patterns.push(pattern);
                return Some(self.model.patterns.len() - 1);
            }
            Err(error) if error.kind() == ErrorKind::Limit => self.too_large(node, error.message()),
            Err(error) => {
                let (reason, source) = (error.message(), error.value().unwrap_or_default());
                self.refuse(node, &format!("{reason}: {source}"));
            }
        }
        None
    }

    fn enumerate(
        &mut self,
        facet: Node<'a>,
        base: TypeId,
        text: &str,
        listed: &mut Enumeration,
    ) -> Outcome {
        (self.judge(facet, base, text)).map_err(|fault| format!("is not valid: {fault}"))?;
        if listed.keys.insert(self.judge.key.clone()) {
            listed.texts.push(text.to_owned());
        }
        if let Variety::Atomic(Primitive::Notation) = self.model.simple(base).variety {
            let name = self.expand(facet, trimmed(text));
            let is_declared =
                name.is_some_and(|name| self.globals.contains_key(&("notation", name)));
            require(is_declared, "names no notation")?;
        }
        Ok(())
    }

    fn narrow(
        &mut self,
        facet: Node<'a>,
        name: &'static str,
        base: TypeId,
        simple: &mut Simple,
    ) -> Outcome {
        let text = facet.get("value").unwrap_or_default();
        let is_fixed = simple.fixed.contains(&name);
        simple
            .fixed
            .extend((facet.is("fixed") && !is_fixed).then_some(name));
        let (slot, looser) = match name {
            "length" => (&mut simple.length, None),
            "minLength" => (&mut simple.min_length, Some(Ordering::Less)),
            "maxLength" => (&mut simple.max_length, Some(Ordering::Greater)),
            "totalDigits" => (&mut simple.total_digits, Some(Ordering::Greater)),
            "fractionDigits" => (&mut simple.fraction_digits, Some(Ordering::Greater)),
            "whiteSpace" => {
                let rule = match text {
                    "preserve" => WhiteSpace::Preserve,
                    "replace" => WhiteSpace::Replace,
                    _ => WhiteSpace::Collapse,
                };
                let inherited = std::mem::replace(&mut simple.white_space, rule);
                require(rule >= inherited, WIDENS)?;
                return require(rule == inherited || !is_fixed, CHANGES_FIXED);
            }
            _ => return self.bound(name, text, base, is_fixed, simple),
        };
        let value = count(text).filter(|&it| it > 0 || name != "totalDigits");
        let value = value.ok_or_else(|| format!("cannot be {text:?}"))?;
        match slot.replace(value).map(|inherited| value.cmp(&inherited)) {
            None | Some(Ordering::Equal) => Ok(()),
            order => {
                require(looser.is_some() && order != looser, WIDENS)?;
                require(!is_fixed, CHANGES_FIXED)
            }
        }
    }

    fn bound(
        &mut self,
        name: &str,
        text: &str,
        base: TypeId,
        is_fixed: bool,
        simple: &mut Simple,
    ) -> Outcome {
        // An exclusive bound may equal that of the base, and so not be one of its values.
        let verdict = self.judge.check(&self.model, base, text, &|_| None, false);
        if let Some(misfit) = verdict
            .err()
            .filter(|it| !matches!(it.flaw, Flaw::Lower | Flaw::Upper))
        {
            return Err(format!(
                "is not valid: {text:?} must {}",
                misfit.describe(&self.model).1
            ));
        }
        let Variety::Atomic(primitive) = simple.variety else {
            return Ok(());
        };
        let bound = Arc::new(Bound {
            value: Ordered::parse(primitive, text)
                .ok_or("is not valid")?
                .boxed(),
            text: text.to_owned(),
            is_inclusive: name.ends_with("Inclusive"),
        });
        let inherited = self.model.simple(base);
        let (slot, opposite, outward) = match name.starts_with("min") {
            true => (&mut simple.lower, &inherited.upper, Ordering::Less),
            false => (&mut simple.upper, &inherited.lower, Ordering::Greater),
        };
        let compare = |other: &Bound| bound.value.compare(&other.value);
        if let Some(old) = slot.replace(bound.clone()) {
            let is_equal = compare(&old) == Some(Ordering::Equal);
            require(compare(&old) != Some(outward), WIDENS)?;
            require(!is_equal || old.is_inclusive || !bound.is_inclusive, WIDENS)?;
            require(is_equal || !is_fixed, CHANGES_FIXED)?;
        }
        let leaves_values = opposite.as_ref().is_none_or(|other| match compare(other) {
            Some(Ordering::Equal) => bound.is_inclusive && other.is_inclusive,
            order => order != Some(outward.reverse()),
        });
        require(leaves_values, "lies outside the range of the base type")
    }
}

fn check_together(simple: &Simple, base: &Simple) -> Outcome {
    let in_order = |least: Option<u64>, most: Option<u64>| most.is_none() || least <= most;
    let (least, most) = (simple.min_length, simple.max_length);
    require(
        in_order(least, most),
        "`minLength` is more than `maxLength`",
    )?;
    if simple.length.is_some() {
        let fits = in_order(least, simple.length) && in_order(simple.length, most);
        require(fits, "`length` is not between `minLength` and `maxLength`")?;
        let are_inherited = (least, most) == (base.min_length, base.max_length);
        require(
            are_inherited,
            "`length` may not go with `minLength` or `maxLength`",
        )?;
    }
    let has_room =
        simple.form == Form::Integer || in_order(simple.fraction_digits, simple.total_digits);
    require(has_room, "`fractionDigits` is more than `totalDigits`")?;
    let bounds = simple.lower.as_ref().zip(simple.upper.as_ref());
    let is_ordered = bounds.is_none_or(|(lower, upper)| match lower.value.compare(&upper.value) {
        Some(Ordering::Equal) => lower.is_inclusive == upper.is_inclusive,
        order => order != Some(Ordering::Greater),
    });
    require(is_ordered, "the least value is not below the greatest")
}
