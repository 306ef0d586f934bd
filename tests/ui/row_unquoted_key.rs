struct Book {
    id: String,
}

xsm::xsm!(struct Books -> Book = "/shelf/book ! map { id: @id }");

fn main() {}
