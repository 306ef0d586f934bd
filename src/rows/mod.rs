//! Results as the caller's own types.

pub(crate) mod field;
#[cfg(feature = "serde")]
pub(crate) mod nested;
pub(crate) mod queue;

use std::fmt;
use std::io::{self, BufRead, Read};
use std::iter::FusedIterator;
use std::marker::PhantomData;

use xsm_runtime::ports::Ports;

use crate::{Error, Result, Stats, Stream};
use queue::{Queue, RowMaker};

/// A run for typed rows, which the caller feeds with input.
///
/// It does no I/O of its own and is `Send`. After an error, every call gives that error again.
///
/// ```
/// struct Reading { value: f64 }
/// xsm::xsm!(struct Readings -> Reading = "/feed/reading ! map { 'value': @value }");
///
/// let mut rows = Vec::new();
/// let mut stream = Readings::new().start();
/// stream.feed("<feed><reading value='1.5'/><read", &mut rows)?;
/// assert_eq!(rows[0].value, 1.5);
/// stream.feed("ing value='2'/></feed>", &mut rows)?;
/// stream.finish(&mut rows)?;
/// assert_eq!(rows.len(), 2);
/// assert!(stream.take_warnings().is_empty());
/// assert_eq!(stream.stats().rows, 2);
/// # Ok::<(), xsm::Error>(())
/// ```
pub struct RowStream<Row> {
    pub(crate) stream: Stream,
    /// Takes the next row from its port. As a function, it keeps bounds on `Row` out of the interface.
    next: Box<Next<Row>>,
    /// Sets how many errors that port takes.
    tolerate: fn(&mut Ports, u64),
    keeps_going: bool,
    /// Whether it has given an error from its port, after which it gives nothing.
    pub(crate) has_stopped: bool,
    count: u64,
    /// The stream owns rows, behind a pointer.
    rows: PhantomData<Box<Row>>,
}

type Next<Row> = dyn Fn(&mut Ports) -> Option<Result<Row>> + Send;

/// Rows are read ahead of the caller, who may yet ask to keep going. One read has fewer rows than this.
const ERRORS_AHEAD: u64 = 1 << 16;

impl<Row> fmt::Debug for RowStream<Row> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RowStream").field(&self.stats()).finish()
    }
}

impl<Row> RowStream<Row> {
    pub(crate) fn new(maker: RowMaker<Row>, start: impl FnOnce(Ports) -> Stream) -> Self
    where
        Row: Send + 'static,
    {
        Self {
            stream: start(Ports::for_rows(Queue::new(maker))),
            next: Box::new(|ports| Queue::behind(ports)?.rows.pop_front()),
            tolerate: |ports, errors| {
                _ = Queue::<Row>::behind(ports).map(|it| it.tolerance = errors)
            },
            keeps_going: false,
            has_stopped: false,
            count: 0,
            rows: PhantomData,
        }
    }

    /// Makes each row a `Result`, so that a bad one is an `Err` and the next follows, as in
    /// [`Rows::keep_going`].
    ///
    /// ```
    /// xsm::xsm!(struct Numbers -> u8 = "/list/n");
    ///
    /// let (mut stream, mut rows) = (Numbers::new().start().keep_going(), Vec::new());
    /// stream.feed("<list><n>x</n><n>2</n>", &mut rows)?;
    /// assert!(matches!(rows[..], [Err(_), Ok(2)]));
    /// # Ok::<(), xsm::Error>(())
    /// ```
    #[must_use]
    pub fn keep_going(mut self) -> RowStream<Result<Row>>
    where
        Row: Send + 'static,
    {
        self.recover();
        let (next, name) = (self.next, self.stream.name);
        let named = move |row: Result<Row>| Ok(row.map_err(|error| error.with_query_name(name)));
        RowStream {
            stream: self.stream,
            next: Box::new(move |ports| next(ports).map(named)),
            tolerate: self.tolerate,
            keeps_going: true,
            has_stopped: false,
            count: self.count,
            rows: PhantomData,
        }
    }

    /// Takes the next bytes, cut anywhere, and adds the rows that the input so far decides.
    ///
    /// # Errors
    /// If the input is malformed, the query fails on it, a value does not fit its field or a limit
    /// is passed. The rows before the fault are still added.
    pub fn feed(&mut self, bytes: impl AsRef<[u8]>, rows: &mut impl Extend<Row>) -> Result<()> {
        let fed = self.stream.feed(bytes, io::sink());
        rows.extend(std::iter::from_fn(|| self.take()?.ok()));
        fed
    }

    /// Ends the input, and adds the remaining rows.
    ///
    /// # Errors
    /// As [`feed`](Self::feed), and if the input is cut short.
    pub fn finish(&mut self, rows: &mut impl Extend<Row>) -> Result<()> {
        let finished = self.stream.finish(io::sink());
        rows.extend(std::iter::from_fn(|| self.take()?.ok()));
        finished
    }

    /// Reads up to the end of the tag that completes the next row, and leaves every later byte in
    /// `reader`. A protocol that starts a new document in the same connection, as XMPP does, needs that.
    ///
    /// It gives `None` when the reader has no more. That does not [`finish`](Self::finish) the input,
    /// so the reader can be each chunk in turn, as a `&mut &[u8]`.
    ///
    /// ```
    /// xsm::xsm!(struct Stanzas -> String = "/stream/* ! serialize(.)");
    ///
    /// let mut input = "<stream><success>ok</success><?xml version='1.0'?><stream><iq/>".as_bytes();
    /// let stanza = Stanzas::new().start().read_row(&mut input)?;
    /// assert_eq!(stanza.as_deref(), Some("<success>ok</success>"));
    /// assert_eq!(input, b"<?xml version='1.0'?><stream><iq/>");
    /// assert_eq!(Stanzas::new().start().read_row(&mut input)?.as_deref(), Some("<iq/>"));
    /// # Ok::<(), xsm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`feed`](Self::feed), and if reading fails.
    pub fn read_row(&mut self, reader: &mut impl BufRead) -> Result<Option<Row>> {
        let mut fed = self.stream.feed([], io::sink());
        loop {
            if let Some(row) = self.take() {
                return row.map(Some);
            }
            fed?;
            let bytes = match reader.fill_buf() {
                Ok([]) => return Ok(None),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => &[],
                bytes => bytes?,
            };
            // In UTF-16, a zero may be the second half of the `>`.
            let mut pieces = bytes.split_inclusive(|byte| matches!(byte, b'>' | 0));
            let piece = pieces.next().unwrap_or_default();
            fed = self.stream.feed(piece, io::sink());
            let length = piece.len();
            reader.consume(length);
        }
    }

    /// The figures so far.
    #[must_use]
    pub fn stats(&self) -> Stats {
        let mut stats = self.stream.stats();
        stats.rows = self.count;
        stats
    }

    /// The warnings since the last call, as [`Stream::take_warnings`] gives them.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.stream.take_warnings()
    }

    #[doc(hidden)]
    pub fn rows<Reader: Read>(self, reader: Reader) -> Rows<Row, Reader> {
        Rows {
            stream: self.read_ahead(),
            reader: Some(reader),
            short_length: None,
            error: None,
        }
    }

    pub(crate) fn take(&mut self) -> Option<Result<Row>> {
        let row = (self.next)(self.stream.started.as_mut().ok()?.ports())?;
        self.count += u64::from(row.is_ok());
        self.has_stopped = row.is_err() && !self.keeps_going;
        Some(row.map_err(|error| self.stream.explained(error)))
    }

    /// For a caller that takes one row at a time.
    pub(crate) fn read_ahead(mut self) -> Self {
        if !self.keeps_going {
            self.take_errors(ERRORS_AHEAD);
        }
        self
    }

    pub(crate) fn recover(&mut self) {
        self.keeps_going = true;
        self.take_errors(u64::MAX);
    }

    fn take_errors(&mut self, most: u64) {
        if let Ok(run) = &mut self.stream.started {
            (self.tolerate)(run.ports(), most);
        }
    }
}

/// The rows of a query, read as they are asked for. An error is the last item, unless they
/// [`keep_going`](Self::keep_going).
///
/// ```
/// struct Paper { title: String, year: Option<i32> }
/// xsm::xsm! {
///     struct Papers -> Paper = r#"/dblp/article ! map { "title": title, "year": year }"#;
/// }
///
/// let xml = "<dblp><article><title>A</title></article>
///     <article><title>B</title><year>MMXX</year></article></dblp>";
/// let mut papers = Papers::new().rows(xml.as_bytes());
/// let first = papers.next().unwrap()?;
/// assert_eq!((first.title.as_str(), first.year), ("A", None));
/// let error = papers.next().unwrap().err().unwrap();
/// assert_eq!((error.value(), error.input_place().unwrap().line), (Some("MMXX"), 2));
/// assert!(papers.next().is_none() && papers.take_warnings().is_empty());
/// assert_eq!(papers.stats().rows, 1);
/// # Ok::<(), xsm::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is read until rows are asked for"]
pub struct Rows<Row, Reader> {
    stream: RowStream<Row>,
    /// Until it has ended or failed.
    reader: Option<Reader>,
    /// Of all the input, if that is known to be short.
    short_length: Option<usize>,
    error: Option<Error>,
}

/// Input of at most this length is read in one step, which spares it a whole window.
const SHORT_BYTES: usize = 2 << 10;

impl<Row, Reader> Rows<Row, Reader> {
    /// For a reader that has just so many bytes.
    pub(crate) fn of_length(mut self, length: usize) -> Self {
        self.short_length = Some(length).filter(|&it| it <= SHORT_BYTES);
        self
    }

    /// Goes on after a bad row: one whose value does not fit, or on which the query fails.
    ///
    /// A fault in the XML or a limit still ends the rows. So does an error that the query raises inside a
    /// sort, a grouping or a filter by position, where a value that does not fit its field does not.
    ///
    /// ```
    /// xsm::xsm!(struct Numbers -> u32 = "/list/n");
    ///
    /// let xml = "<list><n>1</n><n>x</n><n>3</n></list>";
    /// let rows = Numbers::new().rows_in(xml).keep_going();
    /// assert_eq!(rows.filter_map(Result::ok).collect::<Vec<_>>(), [1, 3]);
    /// ```
    pub fn keep_going(mut self) -> Self {
        self.stream.recover();
        self
    }

    /// The figures so far.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.stream.stats()
    }

    /// The warnings since the last call. Most come after the last row.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.stream.take_warnings()
    }
}

impl<Row, Reader: Read> Iterator for Rows<Row, Reader> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        if self.stream.has_stopped {
            return None;
        }
        loop {
            if let Some(row) = self.stream.take() {
                return Some(row);
            }
            let Some(reader) = &mut self.reader else {
                return self.error.take().map(Err);
            };
            let has_more = self.stream.stream.step(|run| match self.short_length {
                None => run.read_once(reader, &mut io::sink()),
                Some(length) => {
                    let bytes = &mut [0; SHORT_BYTES][..length];
                    reader.read_exact(bytes)?;
                    run.feed_all(bytes, &mut io::sink()).map(|()| false)
                }
            });
            match has_more {
                Ok(true) => {}
                end => (self.reader, self.error) = (None, end.err()),
            }
        }
    }
}

impl<Row, Reader: Read> FusedIterator for Rows<Row, Reader> {}
