//! The named character classes of XML Schema regular expressions.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

const NAME_START: &str = "[:A-Z_a-z\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{2FF}\u{370}-\u{37D}\
    \u{37F}-\u{1FFF}\u{200C}-\u{200D}\u{2070}-\u{218F}\u{2C00}-\u{2FEF}\u{3001}-\u{D7FF}\
    \u{F900}-\u{FDCF}\u{FDF0}-\u{FFFD}\u{10000}-\u{EFFFF}]";
const NAME_REST: &str = "[-.0-9\u{B7}\u{300}-\u{36F}\u{203F}-\u{2040}]";

const CATEGORIES: &str = "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po \
    Z Zs Zl Zp S Sm Sc Sk So C Cc Cf Co Cn";

/// The characters from `first` to `last`.
pub(super) fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

/// What `\s`, `\i`, `\c`, `\d` or `\w` matches, given its lower-case letter.
pub(super) fn escape(letter: char) -> Option<ClassUnicode> {
    match letter {
        's' => parse(r"[ \t\n\r]"),
        'i' => parse(NAME_START),
        'c' => parse(&format!("[{NAME_START}{NAME_REST}]")),
        'd' => parse(r"\p{Nd}"),
        'w' => parse(r"[^\p{P}\p{Z}\p{C}]"),
        _ => None,
    }
}

/// What `\p{name}` matches.
pub(super) fn property(name: &str) -> Option<ClassUnicode> {
    match name.strip_prefix("Is") {
        Some(name) => block(name),
        None if CATEGORIES.split(' ').any(|category| category == name) => {
            parse(&format!(r"\p{{gc={name}}}"))
        }
        None => None,
    }
}

fn block(name: &str) -> Option<ClassUnicode> {
    // XML Schema 1.0 names blocks as Unicode 3.1 did.
    let name = match name {
        "Greek" => "GreekandCoptic",
        "CombiningMarksforSymbols" => "CombiningDiacriticalMarksforSymbols",
        "PrivateUse" => return parse(r"\p{Co}"),
        "HighSurrogates" | "HighPrivateUseSurrogates" | "LowSurrogates" => {
            return Some(ClassUnicode::empty());
        }
        current => current,
    };
    // The library finds blocks only by character, and every block starts at a multiple of 16.
    let mut code = 0;
    while code <= u32::from(char::MAX) {
        match char::from_u32(code).and_then(unicode_blocks::find_unicode_block) {
            Some(block) if block.name().replace(' ', "") == name => {
                return Some(range(
                    char::from_u32(block.start())?,
                    char::from_u32(block.end())?,
                ));
            }
            Some(block) => code = block.end() + 1,
            None => code += 16,
        }
    }
    None
}

fn parse(class: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => {
            let only = std::str::from_utf8(&literal.0).ok()?.chars().next()?;
            Some(range(only, only))
        }
        _ => None,
    }
}
