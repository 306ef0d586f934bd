//! HTML's named references.

/// The characters of a reference such as `&nbsp;`.
#[cfg(feature = "html-entities")]
pub(super) fn characters(name: &str) -> Option<&'static str> {
    use std::sync::LazyLock;

    use foldhash::HashMap;

    static BY_NAME: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let named =
            |it: &entities::Entity| Some((it.entity[1..].strip_suffix(';')?, it.characters));
        entities::ENTITIES.iter().filter_map(named).collect()
    });
    BY_NAME.get(name).copied()
}

#[cfg(not(feature = "html-entities"))]
pub(super) fn characters(_name: &str) -> Option<&'static str> {
    None
}
