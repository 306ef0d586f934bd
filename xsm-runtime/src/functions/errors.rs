//! Raising errors, and what `catch` reads from them.

use crate::value::{QName, Sequence};
use crate::{Error, Result};

const ERROR_NAMESPACE: &str = "http://www.w3.org/2005/xqt-errors";

/// What `fn:error` was given.
struct Raised {
    code: QName,
    value: Sequence,
}

/// Fails with a W3C code.
pub fn raise(code: &str, message: &str) -> Result<Sequence> {
    Err(Error::dynamic(code.to_owned(), message))
}

/// `fn:error#0`
pub fn error() -> Result<Sequence> {
    error_named(&Sequence::empty())
}

/// `fn:error#1`
pub fn error_named(code: &Sequence) -> Result<Sequence> {
    error_described(code, "the query called fn:error")
}

/// `fn:error#2`
pub fn error_described(code: &Sequence, description: &str) -> Result<Sequence> {
    error_with_value(code, description, &Sequence::empty())
}

/// `fn:error#3`
pub fn error_with_value(code: &Sequence, description: &str, value: &Sequence) -> Result<Sequence> {
    let code = match code.as_optional_atomic()? {
        Some(name) => name
            .as_qname()
            .ok_or_else(|| code.mismatch("xs:QName"))?
            .clone(),
        None => w3c_name("FOER0000"),
    };
    let shown = match (code.namespace.as_str(), code.prefix.as_str()) {
        (ERROR_NAMESPACE | "", _) => code.local.to_string(),
        (namespace, "") => format!("Q{{{namespace}}}{}", code.local),
        _ => code.to_string(),
    };
    let mut error = Error::dynamic(shown, description);
    if let Ok(atomic) = value.as_atomic() {
        error = error.with_value(atomic.text());
    }
    Err(error.with_payload(Raised {
        code,
        value: value.clone(),
    }))
}

fn w3c_name(code: &str) -> QName {
    QName::new(ERROR_NAMESPACE, "err", code)
}

/// Whether a caught error is from the value of a global variable.
pub fn is_of_global(caught: &Sequence) -> Result<bool> {
    Ok(caught.as_opaque::<Error>()?.is_of_global())
}

/// Raises a caught error again.
pub fn rethrow(caught: &Sequence) -> Result<Sequence> {
    Err(caught.as_opaque::<Error>()?.clone())
}

/// The items, unless one is a caught error, which is raised again.
#[inline]
pub fn unless_caught(items: &Sequence) -> Result<Sequence> {
    items.unless_caught().cloned()
}

/// `$err:code`
pub fn error_code(caught: &Sequence) -> Result<Sequence> {
    let error: &Error = caught.as_opaque()?;
    Ok(match error.payload::<Raised>() {
        Some(raised) => raised.code.clone().into(),
        None => w3c_name(error.code().unwrap_or("FOER0000")).into(),
    })
}

/// `$err:description`
pub fn error_description(caught: &Sequence) -> Result<Sequence> {
    let error: &Error = caught.as_opaque()?;
    Ok(match (error.payload::<Raised>(), error.value()) {
        (None, Some(value)) => format!("{}: {value:?}", error.message()).into(),
        _ => error.message().into(),
    })
}

/// `$err:value`
pub fn error_value(caught: &Sequence) -> Result<Sequence> {
    let raised = caught.as_opaque::<Error>()?.payload::<Raised>();
    Ok(raised.map(|raised| raised.value.clone()).into())
}

/// `$err:module`: what messages call the file, unless that is the query itself.
pub fn error_module(caught: &Sequence) -> Result<Sequence> {
    let place = caught.as_opaque::<Error>()?.query_place();
    Ok(place.and_then(|place| place.source.as_deref()).into())
}

/// `$err:line-number`
pub fn error_line(caught: &Sequence) -> Result<Sequence> {
    let place = caught.as_opaque::<Error>()?.query_place();
    Ok(place.map(|place| place.line.cast_signed()).into())
}

/// `$err:column-number`
pub fn error_column(caught: &Sequence) -> Result<Sequence> {
    let place = caught.as_opaque::<Error>()?.query_place();
    Ok(place.map(|place| place.column.cast_signed()).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use crate::value::catch;

    #[test]
    fn a_caught_error_keeps_its_name_and_value() {
        let name = QName::new("urn:shop", "", "sold-out");
        let error = error_with_value(&name.clone().into(), "none left", &7.into()).unwrap_err();
        assert_eq!(error.code(), Some("Q{urn:shop}sold-out"));
        let caught = catch(error).unwrap();
        assert_eq!(
            error_code(&caught).unwrap().as_atomic().unwrap().as_qname(),
            Some(&name)
        );
        assert_eq!(
            error_description(&caught).unwrap().as_str().unwrap(),
            "none left"
        );
        assert_eq!(error_value(&caught).unwrap().as_int().unwrap(), 7);
    }

    #[test]
    fn limits_are_not_caught() {
        assert!(catch(Error::new(ErrorKind::Limit, "too deep")).is_err());
    }
}
