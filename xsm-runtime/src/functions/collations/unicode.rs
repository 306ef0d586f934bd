//! The Unicode Collation Algorithm, with the parameters of its URI (Functions and Operators 5.3.3).

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, MaxVariable, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{Collator, CollatorPreferences};
use icu_locale_core::Locale;

#[derive(Clone, Copy)]
pub(in crate::functions) struct Unicode {
    preferences: CollatorPreferences,
    options: CollatorOptions,
}

impl Unicode {
    /// `None` if a parameter is not known, and they say `fallback=no`.
    pub fn new(parameters: &str) -> Option<Self> {
        let pairs = || {
            parameters
                .split(';')
                .filter(|it| !it.is_empty())
                .map(|it| it.split_once('=').unwrap_or((it, "")))
        };
        let language = pairs()
            .rfind(|it| it.0 == "lang")
            .and_then(|it| it.1.parse::<Locale>().ok());
        let mut unicode = Self {
            preferences: language
                .as_ref()
                .map(CollatorPreferences::from)
                .unwrap_or_default(),
            options: CollatorOptions::default(),
        };
        let unknown = pairs()
            .filter(|&(name, value)| !unicode.set(name, value))
            .count();
        (unknown == 0 || !pairs().any(|it| it == ("fallback", "no"))).then_some(unicode)
    }

    /// Says whether it is known.
    fn set(&mut self, name: &str, value: &str) -> bool {
        let Self {
            preferences,
            options,
        } = self;
        match (name, value) {
            ("strength", "primary" | "1") => options.strength = Some(Strength::Primary),
            ("strength", "secondary" | "2") => options.strength = Some(Strength::Secondary),
            ("strength", "tertiary" | "3") => options.strength = Some(Strength::Tertiary),
            ("strength", "quaternary" | "4") => options.strength = Some(Strength::Quaternary),
            ("strength", "identical" | "5") => options.strength = Some(Strength::Identical),
            ("alternate", "non-ignorable") => {
                options.alternate_handling = Some(AlternateHandling::NonIgnorable)
            }
            ("alternate", "shifted" | "blanked") => {
                options.alternate_handling = Some(AlternateHandling::Shifted)
            }
            ("maxVariable", "space") => options.max_variable = Some(MaxVariable::Space),
            ("maxVariable", "punct") => options.max_variable = Some(MaxVariable::Punctuation),
            ("maxVariable", "symbol") => options.max_variable = Some(MaxVariable::Symbol),
            ("maxVariable", "currency") => options.max_variable = Some(MaxVariable::Currency),
            ("caseLevel", "yes") => options.case_level = Some(CaseLevel::On),
            ("caseLevel", "no") => options.case_level = Some(CaseLevel::Off),
            ("caseFirst", "upper") => preferences.case_first = Some(CollationCaseFirst::Upper),
            ("caseFirst", "lower") => preferences.case_first = Some(CollationCaseFirst::Lower),
            ("numeric", "yes") => {
                preferences.numeric_ordering = Some(CollationNumericOrdering::True)
            }
            ("numeric", "no") => {
                preferences.numeric_ordering = Some(CollationNumericOrdering::False)
            }
            ("lang", _) => return value.parse::<Locale>().is_ok(),
            ("fallback" | "normalization", "yes" | "no") | ("backwards", "no") => {}
            _ => return false,
        }
        true
    }

    /// Each byte of the sort key is the character with that number, which keeps their order.
    pub fn key(self, text: &str) -> String {
        let mut key = Vec::new();
        match Collator::try_new(self.preferences, self.options) {
            Ok(collator) => _ = collator.write_sort_key_to(text, &mut key),
            Err(_) => return text.to_owned(),
        }
        key.into_iter().map(char::from).collect()
    }
}
