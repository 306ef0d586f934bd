//! Results as the caller's own structs.

use crate::{Error, Result, Stats, Stream};
use std::io::{self, Read};
use std::iter::FusedIterator;
use std::marker::PhantomData;
use xsm_runtime::ports::{Ports, RowQueue};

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
#[derive(Debug)]
pub struct RowStream<Row> {
    stream: Stream,
    /// Takes the next row from its port. As a function, it keeps bounds on `Row` out of the interface.
    next: fn(&mut Ports) -> Option<Row>,
    count: u64,
    /// The stream owns rows, behind a pointer.
    rows: PhantomData<Box<Row>>,
}

impl<Row> RowStream<Row> {
    pub(crate) fn new(stream: Stream) -> Self
    where
        Row: Send + 'static,
    {
        Self {
            stream,
            next: |ports| ports.rows.target_mut::<RowQueue<Row>>()?.rows.pop_front(),
            count: 0,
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
        rows.extend(std::iter::from_fn(|| self.take()));
        fed
    }

    /// Ends the input, and adds the remaining rows.
    ///
    /// # Errors
    /// As [`feed`](Self::feed), and if the input is cut short.
    pub fn finish(&mut self, rows: &mut impl Extend<Row>) -> Result<()> {
        let finished = self.stream.finish(io::sink());
        rows.extend(std::iter::from_fn(|| self.take()));
        finished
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
            stream: self,
            reader: Some(reader),
            error: None,
        }
    }

    fn take(&mut self) -> Option<Row> {
        let ports = self.stream.started.as_mut().ok()?.ports();
        (self.next)(ports).inspect(|_| self.count += 1)
    }
}

/// The rows of a query, read as they are asked for. An error is the last item.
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
    error: Option<Error>,
}

impl<Row, Reader> Rows<Row, Reader> {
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
        loop {
            if let Some(row) = self.stream.take() {
                return Some(Ok(row));
            }
            let Some(reader) = &mut self.reader else {
                return self.error.take().map(Err);
            };
            match self
                .stream
                .stream
                .step(|run| run.read_once(reader, &mut io::sink()))
            {
                Ok(true) => {}
                end => (self.reader, self.error) = (None, end.err()),
            }
        }
    }
}

impl<Row, Reader: Read> FusedIterator for Rows<Row, Reader> {}
