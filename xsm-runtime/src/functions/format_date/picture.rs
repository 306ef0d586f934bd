//! Analyses the picture of a date or time (Functions and Operators 9.8.4).

use crate::Error;
use crate::functions::format_integer::{Case, DigitPattern, Fault, Numbering};
use crate::value::{Item, Sequence, is_space};

/// Keeps a short picture from asking for gigabytes of padding.
const WIDEST: usize = 10_000;

/// Checks a picture.
pub fn prepare(picture: &str) -> crate::Result<Sequence> {
    let parts = parse(picture).map_err(|fault| {
        let message = format!("invalid picture for a date or time ({fault})");
        Error::dynamic("FOFD1340", message).with_value(picture)
    })?;
    Ok(Item::opaque(parts).into())
}

pub(super) enum Part {
    Literal(String),
    Marker(Marker),
}

/// What stands between `[` and `]`.
pub(super) struct Marker {
    pub component: char,
    pub style: Style,
    /// The second presentation modifier, such as `o` for ordinals.
    pub modifier: Option<char>,
    pub least: usize,
    /// The greatest width. For a year or a fraction, how many digits are shown.
    pub most: Option<usize>,
}

pub(super) enum Style {
    Name(Case),
    Number(Numbering),
    /// The digits of a fraction, by a pattern that is read from the right.
    Fraction(DigitPattern),
    /// A timezone as `Z`, `A`, `B` and so on.
    Military,
}

fn parse(picture: &str) -> Result<Vec<Part>, Fault> {
    let (mut parts, mut rest) = (Vec::new(), picture);
    while let Some(bracket) = rest.find(['[', ']']) {
        let (text, marked) = rest.split_at(bracket);
        if marked.starts_with("[[") || marked.starts_with("]]") {
            parts.push(Part::Literal(rest[..=bracket].into()));
            rest = &marked[2..];
            continue;
        }
        let inside = marked
            .strip_prefix('[')
            .and_then(|inside| inside.split_once(']'));
        let marker;
        (marker, rest) = inside.ok_or("a bracket has no partner; write `[[` or `]]` for one")?;
        parts.push(Part::Literal(text.into()));
        parts.push(Part::Marker(Marker::parse(&marker.replace(is_space, ""))?));
    }
    parts.push(Part::Literal(rest.into()));
    Ok(parts)
}

fn default_token(component: char) -> Result<&'static str, Fault> {
    match component {
        'Y' | 'M' | 'D' | 'd' | 'W' | 'w' | 'H' | 'h' | 'f' => Ok("1"),
        'm' | 's' => Ok("01"),
        'F' | 'P' | 'C' | 'E' => Ok("n"),
        'Z' | 'z' => Ok("01:01"),
        _ => Err("a marker starts with one of Y M D d F W w H h P m s f Z z C E"),
    }
}

fn widths(text: &str) -> Result<(usize, Option<usize>), Fault> {
    let width = |text: &str| match text.parse() {
        _ if text == "*" => Ok(None),
        Ok(width @ 1..=WIDEST) if !text.starts_with('+') => Ok(Some(width)),
        _ => Err("a width is `*` or from 1 to 10000"),
    };
    let (least, most) = text.split_once('-').unwrap_or((text, "*"));
    match (width(least)?.unwrap_or(1), width(most)?) {
        (least, Some(most)) if most < least => Err("the greatest width is below the least"),
        widths => Ok(widths),
    }
}

impl Style {
    /// `None` for a token that is not built, or that makes no sense for the component.
    fn parse(component: char, token: &str) -> Result<Option<Self>, Fault> {
        let case = match token {
            "n" => Some(Case::Lower),
            "N" => Some(Case::Upper),
            "Nn" => Some(Case::Title),
            _ => None,
        };
        Ok(match (component, case) {
            ('M' | 'F' | 'P' | 'C' | 'E' | 'Z' | 'z', Some(case)) => Some(Self::Name(case)),
            ('P' | 'C' | 'E', None) => None,
            ('f', _) => DigitPattern::parse(token.chars().rev())?.map(Self::Fraction),
            ('Z' | 'z', _) if token == "Z" => Some(Self::Military),
            _ => Numbering::parse(token)?.map(Self::Number),
        })
    }
}

impl Marker {
    fn parse(text: &str) -> Result<Self, Fault> {
        let component = text.chars().next().unwrap_or(' ');
        let default = default_token(component)?;
        let (modifiers, width) = text[1..].rsplit_once(',').unwrap_or((&text[1..], "*"));
        let (least, most) = widths(width)?;
        let (token, modifier) = match modifiers.strip_suffix(['a', 't', 'c', 'o']) {
            Some(token) if !token.is_empty() || modifiers != "a" => {
                (token, modifiers.chars().last())
            }
            _ => (modifiers, None),
        };
        let style = match Style::parse(component, token)? {
            Some(style) => style,
            None => Style::parse(component, default)?.ok_or("it has no format")?,
        };
        let mut marker = Self {
            component,
            style,
            modifier,
            least,
            most,
        };
        marker.apply_widths();
        Ok(marker)
    }

    fn apply_widths(&mut self) {
        let (Style::Fraction(pattern) | Style::Number(Numbering::Digits(pattern))) =
            &mut self.style
        else {
            return;
        };
        if matches!(self.component, 'Z' | 'z') {
            return;
        }
        // A single digit sets no bound.
        if pattern.signs > 1 && (self.component == 'f' || self.most.is_none()) {
            self.most = self.most.max(Some(pattern.signs.max(self.least)));
        }
        pattern.mandatory = pattern.mandatory.max(self.least);
    }
}
