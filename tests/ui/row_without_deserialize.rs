struct Book {
    title: String,
}

xsm::xsm!(struct Books -> serde(Book) = "/bib/book ! map { 'title': title }");

fn main() {}
