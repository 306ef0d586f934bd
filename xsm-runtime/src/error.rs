//! The one error type.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

/// A result whose error is [`Error`].
///
/// ```
/// xsm::xsm!(struct Title = "string(/book/title)");
///
/// let title: xsm::Result<String> = Title::new().transform("<book><title>XML</title></book>");
/// assert_eq!(title.unwrap(), "XML\n");
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Characters of an offending value that a message shows.
const SHOWN_VALUE_LENGTH: usize = 200;

/// What went wrong, broadly.
///
/// ```
/// xsm::xsm!(struct Total = "sum(/a/b)");
///
/// let error = Total::new().transform("<a><b>1</a>").unwrap_err();
/// assert_eq!(error.kind(), xsm::ErrorKind::Input);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The query is not valid, or uses something that is not built.
    Query,
    /// The input is not well-formed XML, or cannot be decoded.
    Input,
    /// The input is well-formed, but does not follow its schema.
    Invalid,
    /// The query failed on this input.
    Dynamic,
    /// Reading or writing failed.
    Io,
    /// A limit on size, depth or memory was passed.
    Limit,
}

/// A position in a query or an input.
///
/// ```
/// xsm::xsm!(struct Total = "sum(/a/b)");
///
/// let error = Total::new().transform("<a>\n  <b>one</b></a>").unwrap_err();
/// let place = error.input_place().unwrap();
/// assert_eq!((place.line, place.column), (2, 3));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's name, when it is known.
    pub source: Option<Arc<str>>,
    /// The line, counted from 1.
    pub line: u64,
    /// The column in characters, counted from 1.
    pub column: u64,
}

impl Place {
    #[doc(hidden)]
    #[must_use]
    pub const fn new(line: u64, column: u64) -> Self {
        Self {
            source: None,
            line,
            column,
        }
    }

    /// Turns a place that was counted from `start`, as if the input began there, into the true one.
    #[doc(hidden)]
    pub fn shift(&mut self, start: &Self) {
        if self.line == 1 {
            self.column += start.column - 1;
        }
        self.line += start.line - 1;
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(f, "{source}:{}:{}", self.line, self.column),
            None => write!(f, "line {}, column {}", self.line, self.column),
        }
    }
}

/// Any failure of a query: its kind, W3C code, and places in the input and the query.
///
/// ```
/// xsm::xsm!(struct Total = "sum(/a/b)");
///
/// let error = Total::new().transform("<a><b>12,5</b></a>").unwrap_err();
/// assert_eq!((error.code(), error.value()), (Some("FORG0001"), Some("12,5")));
/// assert_eq!(error.message(), "cannot cast to xs:double");
/// assert_eq!(error.query_place().map(|place| place.line), Some(1));
/// assert!(error.io_error().is_none());
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    #[cfg(feature = "run")]
    is_of_global: bool,
    kind: ErrorKind,
    code: Option<Cow<'static, str>>,
    message: String,
    value: Option<String>,
    input: Option<Place>,
    query: Option<Place>,
    is_in_stylesheet: bool,
    io: Option<Arc<io::Error>>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    payload: Option<Arc<dyn Any + Send + Sync>>,
}

impl Error {
    /// What went wrong, broadly.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The W3C code, such as `FORG0001`, or the name given to `fn:error`.
    #[must_use]
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// The description alone, without the code and places.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The value that caused the error.
    #[must_use]
    pub fn value(&self) -> Option<&str> {
        self.0.value.as_deref()
    }

    /// Where in the input it happened.
    #[must_use]
    pub fn input_place(&self) -> Option<&Place> {
        self.0.input.as_ref()
    }

    /// Where in the query it happened.
    #[must_use]
    pub fn query_place(&self) -> Option<&Place> {
        self.0.query.as_ref()
    }

    /// The underlying failure, when the kind is [`ErrorKind::Io`].
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }
}

#[doc(hidden)]
impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            code: None,
            message: message.into(),
            value: None,
            input: None,
            query: None,
            is_in_stylesheet: false,
            io: None,
            cause: None,
            payload: None,
            #[cfg(feature = "run")]
            is_of_global: false,
        }))
    }

    /// An error that `try` can catch.
    #[cold]
    pub fn dynamic(code: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Dynamic, message).with_code(code)
    }

    /// The refusal for holding more than `max_memory` bytes, which says how to allow it.
    #[cold]
    #[must_use]
    pub fn memory_limit(max_memory: u64, may_spill: bool) -> Self {
        let spill = match may_spill {
            true => "",
            false => "let sorts, groups and joins go on in files with --spill DIR, ",
        };
        let message = format!(
            "the query holds more than the memory limit of {max_memory} bytes; \
             raise it with --max-memory SIZE, {spill}or see why with `xsm explain`"
        );
        Self::new(ErrorKind::Limit, message)
    }

    #[must_use]
    pub fn with_code(mut self, code: impl Into<Cow<'static, str>>) -> Self {
        self.0.code = Some(code.into());
        self
    }

    /// Records the offending value exactly, so that a machine can find where it was read.
    #[must_use]
    pub fn with_value(mut self, value: impl Into<String>) -> Self {
        self.0.value = Some(value.into());
        self
    }

    /// Ends the message with what `cause` says, and keeps it as the source.
    #[cold]
    #[must_use]
    pub fn caused_by(mut self, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        self.0.message = format!("{}: {cause}", self.0.message);
        self.0.cause = Some(cause.into());
        self
    }

    pub fn message_mut(&mut self) -> &mut String {
        &mut self.0.message
    }

    /// Attaches what `fn:error` was given, for `catch` to read.
    #[must_use]
    pub fn with_payload(mut self, payload: impl Any + Send + Sync) -> Self {
        self.0.payload = Some(Arc::new(payload));
        self
    }

    pub fn payload<T: Any>(&self) -> Option<&T> {
        self.0.payload.as_deref()?.downcast_ref()
    }

    /// Notes that it is from the value of a global variable, which no `try` is around.
    #[cfg(feature = "run")]
    pub(crate) fn of_global(mut self) -> Self {
        self.0.is_of_global = true;
        self
    }

    #[cfg(feature = "run")]
    pub(crate) fn is_of_global(&self) -> bool {
        self.0.is_of_global
    }

    /// The first place given stays, since it is the most exact.
    #[cold]
    #[must_use]
    pub fn in_input(mut self, place: Place) -> Self {
        self.0.input.get_or_insert(place);
        self
    }

    /// The first place given stays, since it is the most exact.
    #[cold]
    #[must_use]
    pub fn in_query(mut self, line: u32, column: u32) -> Self {
        self.0.is_in_stylesheet |= self.0.query.is_none() && crate::value::Dialect::is_xslt();
        self.0
            .query
            .get_or_insert(Place::new(line.into(), column.into()));
        self
    }

    pub fn input_place_mut(&mut self) -> Option<&mut Place> {
        self.0.input.as_mut()
    }

    /// Says first what the message is about.
    #[cold]
    #[must_use]
    pub fn about(mut self, subject: &str) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// For an error in a text that lies at `place` in the input, such as a cell of a table.
    #[cold]
    #[must_use]
    pub fn inside(mut self, text: &str, place: Place) -> Self {
        match self.0.input.replace(place) {
            Some(inner) => self.about(&format!("at {inner} of {text}")),
            None => self,
        }
    }

    #[must_use]
    pub fn with_input_name(mut self, name: &str) -> Self {
        name_place(&mut self.0.input, name);
        self
    }

    #[must_use]
    pub fn with_query_name(mut self, name: &str) -> Self {
        name_place(&mut self.0.query, name);
        self
    }
}

fn name_place(place: &mut Option<Place>, name: &str) {
    if let Some(place) = place {
        place.source.get_or_insert_with(|| name.into());
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(code) = self.code() {
            write!(f, "{code}: ")?;
        }
        f.write_str(self.message())?;
        if let Some(value) = self.value() {
            match value.char_indices().nth(SHOWN_VALUE_LENGTH) {
                Some((cut, _)) => write!(f, ": {:?}…", &value[..cut])?,
                None => write!(f, ": {value:?}")?,
            }
        }
        if let Some(place) = self.input_place() {
            write!(f, "\n  in the input at {place}")?;
        }
        if let Some(place) = self.query_place() {
            let program = if self.0.is_in_stylesheet {
                "stylesheet"
            } else {
                "query"
            };
            write!(f, "\n  in the {program} at {place}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, cause.to_string());
        error.0.io = Some(Arc::new(cause));
        error
    }
}
