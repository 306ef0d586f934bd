//! Runs whose input comes when an async task is woken. They need the Cargo feature `tokio`.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

use crate::{Error, Result, RowStream, Stats, Stream};

const READ_BYTES: usize = 64 << 10;
/// After so many chunks with no result, other tasks get a turn.
const CHUNKS_IN_A_TURN: usize = 16;

fn give_way<T>(context: &Context<'_>) -> Poll<T> {
    context.waker().wake_by_ref();
    Poll::Pending
}

impl<Row> RowStream<Row> {
    /// The rows that the query finds in `reader`, which needs no buffer. It needs the Cargo feature `tokio`.
    ///
    /// ```
    /// use futures_util::TryStreamExt;
    ///
    /// xsm::xsm!(struct Numbers -> u32 = "/list/n");
    ///
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// let socket = "<list><n>1</n><n>2</n></list>".as_bytes();
    /// let numbers: Vec<u32> = Numbers::new().start().rows_async(socket).try_collect().await?;
    /// assert_eq!(numbers, [1, 2]);
    /// # Ok::<(), xsm::Error>(()) })?;
    /// # Ok::<(), xsm::Error>(())
    /// ```
    pub fn rows_async<Reader: AsyncRead + Unpin>(self, reader: Reader) -> AsyncRows<Row, Reader> {
        AsyncRows {
            stream: self.read_ahead(),
            reader: Some(reader),
            buffer: vec![0; READ_BYTES].into(),
            error: None,
        }
    }
}

/// The rows of a query, as a `futures_core::Stream`. An error is the last item, unless they
/// [`keep_going`](Self::keep_going). A future of the next row can be dropped, and no row is lost.
#[derive(Debug)]
#[must_use = "nothing is read until rows are asked for"]
pub struct AsyncRows<Row, Reader> {
    stream: RowStream<Row>,
    /// Until it has ended or failed.
    reader: Option<Reader>,
    buffer: Box<[u8]>,
    error: Option<Error>,
}

impl<Row, Reader> AsyncRows<Row, Reader> {
    /// Goes on after a bad row, as [`Rows::keep_going`](crate::Rows::keep_going) does.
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

impl<Row, Reader: AsyncRead + Unpin> futures_core::Stream for AsyncRows<Row, Reader> {
    type Item = Result<Row>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Row>>> {
        let this = self.get_mut();
        if this.stream.has_stopped {
            return Poll::Ready(None);
        }
        for _ in 0..CHUNKS_IN_A_TURN {
            if let Some(row) = this.stream.take() {
                return Poll::Ready(Some(row));
            }
            let Some(reader) = &mut this.reader else {
                return Poll::Ready(this.error.take().map(Err));
            };
            let (mut buffer, stream) = (ReadBuf::new(&mut this.buffer), &mut this.stream.stream);
            let has_more = match ready!(Pin::new(reader).poll_read(context, &mut buffer)) {
                Ok(()) if buffer.filled().is_empty() => stream.finish(io::sink()).map(|()| false),
                Ok(()) => stream.feed(buffer.filled(), io::sink()).map(|()| true),
                Err(cause) => Err(cause.into()),
            };
            if !matches!(has_more, Ok(true)) {
                (this.reader, this.error) = (None, has_more.err());
            }
        }
        give_way(context)
    }
}

impl Stream {
    /// Turns a stream of chunks of input into one of chunks of the result, as for the bodies of a
    /// request and its reply. It needs the Cargo feature `tokio`.
    ///
    /// ```
    /// use futures_util::{TryStreamExt, stream};
    ///
    /// xsm::xsm!(struct Names = "/list/n/text()");
    ///
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// let body = stream::iter(["<list><n>a</n><n", ">b</n></list>"].map(std::io::Result::Ok));
    /// let reply: Vec<Vec<u8>> = Names::new().start().transform_async(body).try_collect().await?;
    /// assert_eq!(reply, [b"a\n", b"b\n"]);
    /// # Ok::<(), xsm::Error>(()) })?;
    /// # Ok::<(), xsm::Error>(())
    /// ```
    pub fn transform_async<Chunks>(self, chunks: Chunks) -> AsyncOutput<Chunks> {
        AsyncOutput {
            stream: self,
            chunks: Some(chunks),
            error: None,
        }
    }
}

/// The result of a query, as a `futures_core::Stream` of chunks. An error is the last item, and one of
/// the input's own has the kind [`Io`](crate::ErrorKind::Io).
#[derive(Debug)]
#[must_use = "nothing is read until output is asked for"]
pub struct AsyncOutput<Chunks> {
    stream: Stream,
    /// Until they have ended or failed.
    chunks: Option<Chunks>,
    error: Option<Error>,
}

impl<Chunks> AsyncOutput<Chunks> {
    /// The figures so far.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.stream.stats()
    }

    /// The warnings since the last call. Most come after the last chunk.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.stream.take_warnings()
    }
}

impl<Chunks, Chunk, Fault> futures_core::Stream for AsyncOutput<Chunks>
where
    Chunks: futures_core::Stream<Item = Result<Chunk, Fault>> + Unpin,
    Chunk: AsRef<[u8]>,
    Fault: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    type Item = Result<Vec<u8>>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let (this, mut output) = (self.get_mut(), Vec::new());
        for _ in 0..CHUNKS_IN_A_TURN {
            let Some(chunks) = &mut this.chunks else {
                return Poll::Ready(this.error.take().map(Err));
            };
            let has_more = match ready!(Pin::new(chunks).poll_next(context)) {
                None => this.stream.finish(&mut output).map(|()| false),
                Some(Ok(chunk)) => this.stream.feed(chunk, &mut output).map(|()| true),
                Some(Err(cause)) => Err(io::Error::other(cause).into()),
            };
            if !matches!(has_more, Ok(true)) {
                (this.chunks, this.error) = (None, has_more.err());
            }
            if !output.is_empty() {
                return Poll::Ready(Some(Ok(output)));
            }
        }
        give_way(context)
    }
}
