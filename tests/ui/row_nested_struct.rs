struct Author {
    name: String,
}

struct Book {
    author: Author,
}

xsm::xsm!(struct Books -> Book = "/bib/book ! map { 'author': author }");

fn main() {}
