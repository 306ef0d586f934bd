//! Generated documents of rows with typed attributes, for analyses.

use crate::random::Random;

/// Each attribute's values. Some are equal and spelled apart, and some differ only far down.
const COLUMNS: [(&str, &[&str]); 6] = [
    (
        "i",
        &[
            "0",
            "1",
            "2",
            "02",
            "3",
            "-1",
            "-7",
            "255",
            "256",
            "4294967296",
        ],
    ),
    (
        "d",
        &[
            "0", "1", "1.0", "2.50", "2.5", "-0.25", "0.1", "0.100001", "256", "-7",
        ],
    ),
    (
        "f",
        &[
            "0", "-0", "1", "2.5", "25e-1", "0.1", "-7", "1e16", "NaN", "INF", "-INF",
        ],
    ),
    (
        "s",
        &[
            "",
            "x",
            "x",
            "x ",
            "xy",
            "X",
            "é",
            "\u{FF21}",
            "😀",
            "a long key that goes on: 1",
            "a long key that goes on: 2",
        ],
    ),
    (
        "t",
        &[
            "2024-01-31",
            "2024-01-30",
            "2024-02-29",
            "2023-12-31",
            "1969-12-31",
            "0999-01-01",
        ],
    ),
    (
        "w",
        &[
            "2024-01-31T12:00:00Z",
            "2024-01-31T13:00:00+01:00",
            "2024-01-31T12:00:00.5Z",
            "2024-02-01T00:30:00+14:00",
            "1969-12-31T23:59:59Z",
        ],
    ),
];

/// A number, after the letter of its type: integer, decimal or double.
const MIXED: [&str; 14] = [
    "i0", "i1", "i2", "i-7", "d1.0", "d2.5", "d0.1", "d-7", "f1", "f2.5", "f0.1", "f-0", "fNaN",
    "fINF",
];

/// A document with about this many `a` rows, and some `c` rows before, among or after them.
pub fn table(seed: u64, rows: usize) -> String {
    let mut random = Random(seed ^ 0x7AB1);
    let (others, mut xml) = ((rows / 2).min(12), String::from("<r>"));
    let layout = random.below(3);
    for index in 0..rows + others {
        let is_other = match layout {
            0 => index < others,
            1 => random.below(rows + others) < others,
            _ => index >= rows,
        };
        row(
            &mut random,
            if is_other { "c" } else { "a" },
            rows,
            &mut xml,
        );
    }
    xml + "</r>"
}

fn row(random: &mut Random, name: &str, rows: usize, xml: &mut String) {
    *xml += &format!("<{name}");
    for (attribute, values) in COLUMNS {
        // A long table has many keys, so that the tables of operators grow.
        let (is_fresh, number) = (random.below(rows) > 20, random.below(rows));
        let value = match attribute {
            "i" | "f" | "s" if is_fresh => number.to_string(),
            "d" if is_fresh => format!("{number}.25"),
            _ => random.pick(values).to_owned(),
        };
        if random.below(7) > 0 {
            *xml += &format!(" {attribute}=\"{value}\"");
        }
    }
    if random.below(7) > 0 {
        let (kind, number) = random.pick(&MIXED).split_at(1);
        *xml += &format!(" k=\"{kind}\" m=\"{number}\"");
    }
    xml.push('>');
    for _ in 0..random.below(3) {
        *xml += &format!("<b d=\"{}\"/>", random.pick(COLUMNS[1].1));
    }
    *xml += &format!("</{name}>");
}
