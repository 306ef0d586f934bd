xsm::xsm!(struct Books -> (String, u32) = "/bib/book ! [title, year, price]");

fn main() {}
