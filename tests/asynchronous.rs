//! Rows and results as async streams.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::{FutureExt, StreamExt, stream};
use tokio::io::{AsyncRead, ReadBuf};

/// Gives a byte at a time, and is not ready before each.
struct Trickle(&'static [u8], bool);

impl AsyncRead for Trickle {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        self.1 = !self.1;
        if self.1 {
            return Poll::Pending;
        }
        out.put_slice(self.0.split_off(..1).unwrap_or_default());
        Poll::Ready(Ok(()))
    }
}

/// Drops each future that is not ready, as `select!` does.
fn drain<T>(
    mut items: impl futures_util::Stream<Item = xsm::Result<T>> + Unpin + Send,
) -> Vec<Result<T, xsm::ErrorKind>> {
    let polled = std::iter::repeat_with(|| items.next().now_or_never()).flatten();
    polled
        .map_while(|item| Some(item?.map_err(|it| it.kind())))
        .collect()
}

#[test]
fn no_row_is_lost_and_input_that_is_cut_short_is_an_error() {
    use xsm::ErrorKind::{Dynamic, Input};
    xsm::xsm!(struct Numbers -> u8 = "/list/n");
    let rows = || {
        Numbers::new()
            .start()
            .rows_async(Trickle(b"<list><n>1</n><n>x</n><n>3</n>", false))
    };
    assert_eq!(drain(rows()), [Ok(1), Err(Dynamic)]);
    assert_eq!(
        drain(rows().keep_going()),
        [Ok(1), Err(Dynamic), Ok(3), Err(Input)]
    );
}

#[test]
fn output_comes_before_the_fault_of_its_input() {
    xsm::xsm!(struct Texts = "/list/n/text()");
    let chunks =
        (0..40)
            .map(|_| Ok(" "))
            .chain([Ok("<list><n>1</n>"), Err("hung up"), Ok("<n>2</n>")]);
    let output = Texts::new().start().transform_async(stream::iter(chunks));
    assert_eq!(
        drain(output),
        [Ok(b"1\n".to_vec()), Err(xsm::ErrorKind::Io)]
    );
}
