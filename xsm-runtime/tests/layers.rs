//! The folders of the runtime stand in one order, and none uses a later one.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 6] = ["scan", "value", "ports", "operators", "functions", "drive"];

fn sources(folder: &Path, each: &mut impl FnMut(&Path, &str)) {
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        if path.is_dir() {
            sources(&path, each);
        } else if !path.ends_with("tests.rs") {
            each(&path, &fs::read_to_string(&path).unwrap());
        }
    }
}

#[test]
fn no_folder_uses_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (index, layer) in LAYERS.iter().enumerate() {
        sources(&root.join(layer), &mut |path, text| {
            for later in LAYERS[index + 1..].iter().chain(&["support"]) {
                let is_used = text.contains(&format!("crate::{later}"));
                assert!(!is_used, "{} uses {later}", path.display());
            }
        });
    }
}
