//! What a user sees when a query does not compile. `TRYBUILD=overwrite` rewrites the messages.

use std::fs;
use std::path::Path;

#[test]
fn each_mistake_gives_one_error() {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // A case is built in target/tests/trybuild/PACKAGE, and finds its schema from there.
    fs::write(scratch.join("bib.dtd"), include_str!("schemas/bib.dtd")).unwrap();

    fs::write(
        scratch.join("titles.xsl"),
        include_str!("../examples/titles.xsl"),
    )
    .unwrap();

    // The macro and its dependencies are compiled once, for this test and for `outside`.
    let settings = scratch.with_file_name("tests").join("trybuild/.cargo");
    fs::create_dir_all(&settings).unwrap();
    fs::write(settings.join("config.toml"), "build.build-dir = '../..'").unwrap();

    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
