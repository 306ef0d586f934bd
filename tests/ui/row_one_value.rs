xsm::xsm!(struct Years -> u32 = "/bib/book ! map { 'year': year }");

fn main() {}
