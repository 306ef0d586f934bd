xsm::xsm! {
    struct Query = "format-date(xs:date(/a), '[Q]')";
}

fn main() {}
