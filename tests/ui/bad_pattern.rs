xsm::xsm! {
    struct Query = "matches(/a, '(b')";
}

fn main() {}
