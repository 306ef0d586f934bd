//! Finds where in the input the value of an error came from.

use super::Gather;
use crate::scan::{Kind, Tape};
use crate::{Error, ErrorKind, Place};

/// A register that knows where in the input its values were.
pub trait Located {
    /// Where the first node with this value begins.
    fn locate(&self, tape: &Tape, value: &str) -> Option<Place>;
}

impl Located for Gather {
    fn locate(&self, tape: &Tape, value: &str) -> Option<Place> {
        self.place_of(tape, value)
    }
}

/// The address of the register that an error's value came from.
struct Blamed(usize);

/// Has [`locate`] look only here, though another register may have the same text.
#[cold]
#[must_use]
pub fn blame(error: Error, source: &Gather) -> Error {
    error.with_payload(Blamed(std::ptr::from_ref(source).addr()))
}

/// Has [`locate`] give no place, for an error that is found long after its cause was read.
#[cold]
pub(crate) fn placeless(error: Error) -> Error {
    error.with_payload(Placeless)
}

struct Placeless;

/// Gives an error its place in the input: where one of `sources` has its value, or else this token.
#[cold]
#[must_use]
pub fn locate(error: Error, tape: &Tape, at: usize, sources: &[&dyn Located]) -> Error {
    let is_placeless = error.payload::<Placeless>().is_some();
    if error.kind() != ErrorKind::Dynamic || error.input_place().is_some() || is_placeless {
        return error;
    }
    let blamed = error.payload::<Blamed>();
    let is_suspect = |source: &&&dyn Located| {
        blamed.is_none_or(|it| it.0 == std::ptr::from_ref(**source).addr())
    };
    let mut suspects = sources.iter().filter(is_suspect);
    let of_value = error
        .value()
        .and_then(|value| suspects.find_map(|source| source.locate(tape, value)));
    if let Some(name) = &tape.input_name {
        let place = of_value.unwrap_or_else(|| tape.place(at));
        return error.in_input(place).with_input_name(name);
    }
    let is_within = !matches!(tape.kind(at), Kind::DocumentStart | Kind::DocumentEnd);
    match of_value.or_else(|| is_within.then(|| tape.place(at))) {
        Some(place) => error.in_input(place),
        None => error,
    }
}
