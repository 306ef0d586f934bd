//! The text of `xsl:number` (XSLT 3.0, 12.4).

use crate::functions::accessors::number;
use crate::functions::format_integer::{DigitPattern, Numbering};
use crate::value::{Sequence, Text, parse_integer};
use crate::{Error, Result};

/// Scripts whose letters are used as `a` is, each from its first letter to its last.
const ALPHABETS: [&str; 4] = [
    "αβγδεζηθικλμνξοπρςστυφχψω",
    "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
    "абвгдежзиклмнопрстуфхцчшщыэюя",
    "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
];

/// The runs of a format, which are alphanumeric and not by turns, starting with one that is not.
fn runs(mut format: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    while !format.is_empty() {
        let is_token = runs.len() % 2 == 1;
        let end = format.find(|it: char| it.is_alphanumeric() != is_token);
        let run;
        (run, format) = format.split_at(end.unwrap_or(format.len()));
        runs.push(run);
    }
    runs
}

fn write_letters(mut number: u64, alphabet: &str, output: &mut String) {
    let letters = Vec::from_iter(alphabet.chars());
    let start = output.len();
    while number > 0 {
        output.insert(
            start,
            letters[((number - 1) % letters.len() as u64) as usize],
        );
        number = (number - 1) / letters.len() as u64;
    }
}

fn write_number(
    number: u64,
    token: &str,
    is_ordinal: bool,
    grouping: Option<(&str, usize)>,
    output: &mut String,
) {
    let is_first_of = |it: &&str| token.chars().count() == 1 && it.starts_with(token);
    if let Some(alphabet) = ALPHABETS
        .into_iter()
        .find(is_first_of)
        .filter(|_| number > 0)
    {
        return write_letters(number, alphabet, output);
    }
    let plain = || Numbering::Digits(DigitPattern::plain(1));
    let numbering = Numbering::parse(token).ok().flatten().unwrap_or_else(plain);
    let (Numbering::Digits(pattern), Some((separator, size))) = (&numbering, grouping) else {
        return numbering.write(number, is_ordinal, output);
    };
    let mut written = String::new();
    numbering.write(number, is_ordinal, &mut written);
    let digits = pattern.mandatory.max(number.to_string().len());
    for (index, character) in written.chars().enumerate() {
        if (1..digits).contains(&index) && (digits - index).is_multiple_of(size) {
            output.push_str(separator);
        }
        output.push(character);
    }
}

/// `options` are the strings `ordinal`, `grouping-separator`, `grouping-size` and `start-at`.
pub fn format_numbers(
    format: &str,
    values: &Sequence,
    options: &Sequence,
    is_compatible: bool,
) -> Result<Text> {
    let option = |index: usize| {
        options
            .stored()
            .get(index)
            .and_then(|it| it.as_atomic().ok()?.as_str())
            .unwrap_or("")
    };
    let integer = |text: &str| parse_integer(text).map_err(|error| error.with_code("XTDE0030"));
    let is_ordinal = !matches!(option(0).trim(), "" | "no" | "false" | "0");
    let size = Some(option(2))
        .filter(|it| !it.is_empty())
        .map_or(Ok(0), integer)?;
    let grouping = (size > 0 && !option(1).is_empty()).then(|| (option(1), size as usize));
    let starts = option(3)
        .split_ascii_whitespace()
        .map(integer)
        .collect::<Result<Vec<_>>>()?;
    let mut runs = runs(format);
    let prefix = runs.first().copied().unwrap_or("");
    let suffix = if runs.len() % 2 == 1 {
        runs.pop()
    } else {
        None
    };
    let mut output = String::from(prefix);
    for (index, value) in values.iter().enumerate() {
        let (separator, token) = match runs.as_chunks().0 {
            [] => (".", "1"),
            [[_, only]] => (".", *only),
            pairs => pairs[index.min(pairs.len() - 1)].into(),
        };
        output.push_str(if index > 0 { separator } else { "" });
        let rounded = (number(&value.clone().into())? + 0.5).floor();
        if !(rounded >= 0.0 && rounded.is_finite()) {
            let refusal =
                || Error::dynamic("XTDE0980", "xsl:number needs a number that is not negative");
            let text = value.string_value()?;
            is_compatible
                .then_some(())
                .ok_or_else(|| refusal().with_value(text.as_str()))?;
            output.push_str(&crate::value::Atomic::Double(rounded).text());
            continue;
        }
        let start = starts
            .get(index)
            .or(starts.last())
            .map_or(0, |it| i128::from(*it) - 1);
        let exact = value
            .as_atomic()?
            .as_integer()
            .map_or(rounded as i128, i128::from)
            .saturating_add(start);
        output.push_str(if exact < 0 { "-" } else { "" });
        match u64::try_from(exact.unsigned_abs()) {
            Ok(number) => write_number(number, token, is_ordinal, grouping, &mut output),
            Err(_) => output.push_str(&format!("{:.0}", rounded.abs())),
        }
    }
    output.push_str(suffix.unwrap_or(""));
    Ok(output.into())
}
