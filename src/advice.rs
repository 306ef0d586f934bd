//! Has advice name the method for an option, where the runtime names the command's flag.

/// What a message says, and what it should say. Of two that start alike, the longer is first.
const METHODS: [(&str, &str); 17] = [
    ("--any-namespace", "`#[xsm(any_namespace)]`"),
    ("--documents", "`Options::documents`"),
    ("--encoding", "`Options::encoding`"),
    ("--fragment", "`Options::fragment`"),
    ("--include", "`Files::include`"),
    ("--lenient", "`Options::lenient`"),
    ("--load-dtd", "`Options::load_dtd`"),
    ("--max-memory SIZE", "`Options::max_memory`"),
    ("--max-memory", "`Options::max_memory`"),
    ("--no-input", "`Options::no_input`"),
    ("--repair bytes", "`Options::repair_bytes`"),
    ("--repair html-entities", "`Options::repair_html_entities`"),
    ("--schema", "`#[xsm(schema = \"FILE\")]`"),
    ("--spill DIR", "`Options::spill`"),
    (
        "--spreadsheet keeps such cells text",
        "a `'` before it keeps it text",
    ),
    ("--validate", "`Options::validate`"),
    ("with `xsm explain`", "in the documentation of its struct"),
];

pub fn in_rust(message: &mut String) {
    if !message.contains("--") {
        return;
    }
    for &limit in crate::Limit::ALL {
        let flag = format!("--limit {}=N", limit.name());
        *message = message.replace(&flag, &format!("`Options::limit(Limit::{limit:?}, n)`"));
    }
    if let Some((start, _)) = message.split_once("--var ") {
        *message = format!("{start}`Query::variable`");
    }
    for (flag, method) in METHODS {
        *message = message.replace(flag, method);
    }
}
