xsm::xsm!(struct Titles = file("../../../tmp/titles.xsl"));

fn main() {}
