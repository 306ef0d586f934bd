//! Random documents, as trees that can be compared with what is rebuilt from an output.

use std::collections::BTreeMap;
use std::fmt;

use fastrand::Rng;

const NAMES: [&str; 8] = ["a", "b", "c", "p:a", "A", "position", "d", "e"];
const TEXTS: [&str; 9] = [
    "x",
    "é <&\"",
    " y ",
    "7",
    "-12",
    "007",
    "1.50",
    "2.25",
    "2024-05-01",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Element {
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    /// The text before each child, and after the last.
    pub texts: Vec<String>,
    pub children: Vec<Element>,
}

/// How varied a document is.
struct Style {
    names: usize,
    texts: std::ops::Range<usize>,
    is_ordered: bool,
    is_mixed: bool,
}

impl Element {
    /// A root with so many records.
    pub fn random(seed: u64, records: usize) -> Self {
        let random = &mut Rng::with_seed(seed);
        let style = Style {
            names: random.usize(2..=NAMES.len()),
            texts: [0..9, 3..5, 6..8, 8..9][random.usize(..4)].clone(),
            is_ordered: random.bool(),
            is_mixed: random.u8(..3) == 0,
        };
        let depth = random.usize(1..5);
        Self {
            name: ["r", "r", "r", "a"][random.usize(..4)].to_owned(),
            texts: vec![String::new(); records + 1],
            children: Vec::from_iter((0..records).map(|_| Self::grown(random, &style, depth))),
            ..Self::default()
        }
    }

    fn grown(random: &mut Rng, style: &Style, depth: usize) -> Self {
        let text = |random: &mut Rng| TEXTS[random.usize(style.texts.clone())].to_owned();
        let count = random.usize(..=depth.min(3));
        let mut children =
            Vec::from_iter((0..count).map(|_| Self::grown(random, style, depth - 1)));
        if style.is_ordered {
            children.sort_by_key(|child| child.name.clone());
        }
        let mut element = Self {
            name: NAMES[random.usize(..style.names)].to_owned(),
            children,
            ..Self::default()
        };
        for name in ["a", "p:a"] {
            (element.attributes)
                .extend((random.u8(..4) == 0).then(|| (name.to_owned(), text(random))));
        }
        for _ in 0..=count {
            let has_text = match count {
                0 => random.u8(..8) > 0,
                _ => style.is_mixed && random.u8(..3) == 0,
            };
            element.texts.push(if has_text {
                text(random)
            } else {
                String::new()
            });
        }
        element
    }

    pub fn whole_text(&self) -> String {
        let inner = self
            .children
            .iter()
            .map(Self::whole_text)
            .chain([String::new()]);
        String::from_iter(
            self.texts
                .iter()
                .zip(inner)
                .map(|(own, inner)| own.clone() + &inner),
        )
    }

    /// As a document, whose root declares the prefix.
    pub fn to_xml(&self) -> String {
        let (xml, name) = (self.to_string(), self.name.len() + 1);
        format!("{} xmlns:p='u'{}", &xml[..name], &xml[name..])
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
        write!(f, "<{}", self.name)?;
        for (name, value) in &self.attributes {
            write!(f, " {name}='{}'", escaped(value))?;
        }
        write!(f, ">{}", escaped(&self.texts[0]))?;
        for (child, text) in self.children.iter().zip(&self.texts[1..]) {
            write!(f, "{child}{}", escaped(text))?;
        }
        write!(f, "</{}>", self.name)
    }
}
