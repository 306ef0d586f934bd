//! Stylesheets in the macro.

xsm::xsm! {
    #[xsm(memory = "record")]
    struct Titles = file("examples/titles.xsl");

    #[xsm(initial_template = "main")]
    struct Started = file("tests/queries/started.xsl");

    #[xsm(initial_mode = "count")]
    struct Counted = file("tests/queries/started.xsl");
}

#[test]
fn a_parameter_is_a_method() {
    let shelf = "<shelf><book><title>A &amp; B</title></book></shelf>";
    let html = Titles::new().heading("New").transform(shelf).unwrap();
    assert_eq!(html, "<h1>New</h1><ul><li>A &amp; B</li></ul>");
}

#[test]
fn it_starts_where_it_is_told_to() {
    let options = xsm::Options::new().no_input(true);
    assert_eq!(
        Started::new().options(options).transform("").unwrap(),
        "begun"
    );
    assert_eq!(Counted::new().transform("<a><b/><b/></a>").unwrap(), "2");
}
