//! Deep queries, calls and documents on an ordinary thread.

use xsm::{Limit, Options, xsm};

fn on_ordinary_thread(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(test).unwrap().join().unwrap();
}

xsm! {
    struct Descend = r#"
        declare function local:down($n as xs:integer) as xs:integer {
            if ($n le 1) then 1 else 1 + local:down($n - 1)
        };
        /r/n ! local:down(xs:integer(.))"#;

    struct Height = r#"
        declare function local:height($e) { 1 + (max($e/* ! local:height(.)), 0)[1] };
        local:height(/a)"#;

    // Too deep to emit on the macro's own stack.
    struct Chain = file("tests/queries/chain.xq");
}

#[test]
fn calls_nest_to_their_limit_in_every_window() {
    on_ordinary_thread(|| {
        let (mut stream, mut output) = (Descend::new().start(), Vec::new());
        stream.feed(b"<r>", &mut output).unwrap();
        for _ in 0..4 {
            stream
                .feed(b"<n>10000</n><n>9999</n>", &mut output)
                .unwrap();
        }
        assert_eq!(output, b"10000\n9999\n".repeat(4));
        let error = stream.feed(b"<n>10001</n>", &mut output).unwrap_err();
        assert_eq!(error.kind(), xsm::ErrorKind::Limit);
    });
}

#[test]
fn a_function_walks_a_deep_document() {
    on_ordinary_thread(|| {
        let xml = "<a>".repeat(10_000) + &"</a>".repeat(10_000);
        let query = Height::new().options(Options::new().limit(Limit::Depth, 10_000));
        assert_eq!(query.transform(xml).unwrap(), "10000\n");
    });
}

#[test]
fn the_macro_compiles_a_deep_query() {
    on_ordinary_thread(|| assert_eq!(Chain::new().transform("<r>1</r>").unwrap(), "601\n"));
}
