//! Transforms each request as its body arrives, and streams the reply.
//!
//! ```text
//! cargo run --package xsm-example-service
//! curl --data-binary @examples/orders.xml http://127.0.0.1:8080
//! ```

use std::io;

use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;

xsm::xsm! {
    /// Answers each order with a receipt.
    #[xsm(memory = "record")]
    struct Receipts = r#"
        <receipts>{
          for $order in /orders/order
          let $total := sum($order/line ! (xs:decimal(@price) * xs:integer(@quantity)))
          return <receipt order="{ $order/@id }" total="{ $total }"/>
        }</receipts>"#;
}

type Reply = Response<UnsyncBoxBody<Bytes, xsm::Error>>;

/// The status goes out with the first chunk of the reply. A later fault can only cut the connection,
/// which leaves the reply without its last chunk.
async fn answer(request: Request<Incoming>) -> hyper::http::Result<Reply> {
    let body = request.into_body().into_data_stream();
    let mut chunks = Receipts::new().start().transform_async(body);
    let (status, media_type, body) = match chunks.try_next().await {
        Ok(first) => {
            let frames = stream::iter(first.map(Ok))
                .chain(chunks)
                .map_ok(|it| Frame::data(it.into()));
            (
                StatusCode::OK,
                "application/xml",
                UnsyncBoxBody::new(StreamBody::new(frames)),
            )
        }
        Err(error) => {
            let text = Full::from(format!("{error}\n")).map_err(|never| match never {});
            (
                StatusCode::BAD_REQUEST,
                "text/plain; charset=utf-8",
                UnsyncBoxBody::new(text),
            )
        }
    };
    Response::builder()
        .status(status)
        .header("content-type", media_type)
        .body(body)
}

fn serve(listener: std::net::TcpListener) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?
        .block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                let (socket, _) = listener.accept().await?;
                tokio::spawn(
                    http1::Builder::new()
                        .serve_connection(TokioIo::new(socket), service_fn(answer)),
                );
            }
        })
}

fn main() -> io::Result<()> {
    serve(std::net::TcpListener::bind("127.0.0.1:8080")?)
}

#[test]
fn a_receipt_comes_before_the_request_ends_and_a_bad_request_gets_no_whole_reply() {
    use std::io::{BufRead, BufReader, Write};

    const RECEIPT: &str = r#"<receipt order="1" total="3"/>"#;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || serve(listener));
    // Sends `end` only once the reply has `awaited`.
    let post = |start: &str, awaited: &str, end: &str| {
        let mut socket = std::net::TcpStream::connect(address).unwrap();
        let head =
            "POST / HTTP/1.1\r\nHost: test\r\nConnection: close\r\nTransfer-Encoding: chunked";
        write!(socket, "{head}\r\n\r\n{:x}\r\n{start}\r\n", start.len()).unwrap();
        let (mut reader, mut reply) = (BufReader::new(&socket), String::new());
        while !reply.contains(awaited) && reader.read_line(&mut reply).unwrap() > 0 {}
        _ = (&socket).write_all(format!("{:x}\r\n{end}\r\n0\r\n\r\n", end.len()).as_bytes());
        while reader.read_line(&mut reply).is_ok_and(|length| length > 0) {}
        reply
    };
    let order = "<orders><order id='1'><line price='1.5' quantity='2'/></order>";
    let reply = post(order, RECEIPT, "</orders>");
    assert!(
        reply.starts_with("HTTP/1.1 200") && reply.ends_with("\r\n0\r\n\r\n"),
        "{reply}"
    );
    let reply = post(order, RECEIPT, "<order>");
    assert!(
        reply.contains(RECEIPT) && !reply.ends_with("\r\n0\r\n\r\n"),
        "{reply}"
    );
    assert!(post("no XML<", "HTTP", " ").starts_with("HTTP/1.1 400"));
}
