xsm::xsm! {
    struct Query = "for $book in /shelf/dc:book return ($bok/title, lenght($book/dc:title))";
}

fn main() {
    Query::new().transform("<shelf/>").unwrap();
}
