//! What the `html` and `xhtml` methods know of HTML.

use super::{Method, Serialization, escape};
use crate::scan::{Kind, Tape};
use crate::{Error, Result};

pub(super) const XHTML_NAMESPACE: &str = "http://www.w3.org/1999/xhtml";

const VOID_ELEMENTS: &str = "area base basefont br col embed frame hr img input isindex keygen link meta param source track wbr";
const INLINE_ELEMENTS: &str = "a abbr acronym applet audio b basefont bdi bdo big br button canvas cite code data \
    del dfn em embed font i iframe img input ins kbd label map mark meter object output picture progress q ruby s \
    samp select small span strike strong sub sup textarea time tt u var video wbr";
const FLAG_ATTRIBUTES: &str = "async autofocus autoplay checked compact controls declare default defer disabled \
    formnovalidate hidden ismap loop multiple muted nohref noresize noshade novalidate nowrap open readonly \
    required reversed selected";
const URI_ATTRIBUTES: &str = "action archive background cite classid codebase data datasrc formaction href icon \
    longdesc manifest poster profile src usemap";

fn is_among(name: &str, names: &str) -> bool {
    names
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(name))
}

/// How an element is written.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Treatment {
    #[default]
    Ordinary,
    /// It has no end tag.
    Void,
    /// Its text is not escaped.
    Raw,
    /// Its blanks matter.
    Formatted,
    Head,
}

impl Treatment {
    pub fn of(name: &str) -> Self {
        let roles = [
            (VOID_ELEMENTS, Self::Void),
            ("script style", Self::Raw),
            ("pre textarea title", Self::Formatted),
            ("head", Self::Head),
        ];
        roles
            .iter()
            .find(|(names, _)| is_among(name, names))
            .map_or(Self::Ordinary, |&(_, role)| role)
    }
}

pub(super) fn is_version_5(options: &Serialization) -> bool {
    let version = options
        .version
        .as_ref()
        .filter(|_| options.method == Method::Html);
    options
        .html_version
        .or_else(|| version?.parse().ok())
        .is_none_or(|version| version >= 5.0)
}

/// Whether an element in this namespace is written as HTML.
pub(super) fn is_html(options: &Serialization, namespace: &str) -> bool {
    let (native, also_in_5) = match options.method {
        Method::Html if options.takes_xhtml_as_html && namespace == XHTML_NAMESPACE => return true,
        Method::Html => ("", XHTML_NAMESPACE),
        Method::Xhtml => (XHTML_NAMESPACE, ""),
        _ => return false,
    };
    namespace == native || (namespace == also_in_5 && is_version_5(options))
}

/// Whether blanks beside this element would show.
pub(super) fn is_inline(name: &str) -> bool {
    is_among(name, INLINE_ELEMENTS)
}

/// Whether this attribute is written as its name alone.
pub(super) fn is_set_flag(name: &str, value: &str) -> bool {
    name.eq_ignore_ascii_case(value) && is_among(name, FLAG_ATTRIBUTES)
}

pub(super) fn holds_uri(name: &str) -> bool {
    is_among(name, URI_ATTRIBUTES)
}

pub(super) fn percent_encoded(uri: &str) -> Vec<u8> {
    let mut encoded = Vec::new();
    for byte in uri.bytes() {
        match byte {
            b' '..=b'~' => encoded.push(byte),
            _ => escape::append(&mut encoded, format_args!("%{byte:02X}")),
        }
    }
    encoded
}

/// Appends an attribute value, in which HTML leaves `<` as it is. `</` could end a `noscript`.
pub(super) fn attribute(out: &mut Vec<u8>, value: &[u8]) {
    for (index, run) in value.split(|&byte| byte == b'<').enumerate() {
        if index > 0 {
            out.extend_from_slice(if run.starts_with(b"/") { b"&lt;" } else { b"<" });
        }
        escape::attribute(out, run);
    }
}

/// Appends the text of a script or style sheet, so that it can neither end nor outlast its element.
pub(super) fn raw_text(text: &str, element: &str, out: &mut Vec<u8>) {
    let starts_with = |rest: &[u8], word: &str| {
        rest.get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    let end_tag = format!("</{element}");
    escape::escape(
        out,
        text.as_bytes(),
        escape::Specials::of([b'<']),
        |out, rest| {
            out.push(b'<');
            out.extend((starts_with(rest, &end_tag) || starts_with(rest, "<!--")).then_some(b'\\'));
            1
        },
    );
}

/// Appends a comment or instruction.
pub(super) fn leaf(tape: &Tape, at: usize, out: &mut Vec<u8>) -> Result<()> {
    let text = tape.text(at);
    if tape.kind(at) == Kind::Comment {
        // HTML takes `<!-->` and `<!--->` for whole comments.
        let space = if text.starts_with('>') || text.starts_with("->") {
            " "
        } else {
            ""
        };
        escape::append(out, format_args!("<!--{space}{text}-->"));
    } else if text.contains('>') {
        return Err(Error::dynamic(
            "SERE0015",
            "an HTML processing instruction cannot contain >",
        )
        .with_value(text));
    } else {
        let space = if text.is_empty() { "" } else { " " };
        escape::append(
            out,
            format_args!("<?{}{space}{text}>", tape.split_name(at).1),
        );
    }
    Ok(())
}

/// Whether this is a `meta` element that [`content_type`] replaces.
pub(super) fn is_content_type(tape: &Tape, at: usize) -> bool {
    tape.local_name(at).eq_ignore_ascii_case(b"meta")
        && tape.attributes(at).any(|attribute| {
            attribute.local.eq_ignore_ascii_case("http-equiv")
                && attribute.value.trim().eq_ignore_ascii_case("content-type")
        })
}

/// Appends the `meta` element that names the encoding.
pub(super) fn content_type(options: &Serialization, prefix: &str, out: &mut Vec<u8>) {
    let media_type = options.media_type.as_deref().unwrap_or("text/html");
    let encoding = options.encoding.as_deref().unwrap_or("UTF-8");
    let content = escape::escaped_attribute(&format!("{media_type}; charset={encoding}"));
    let colon = if prefix.is_empty() { "" } else { ":" };
    let end = if options.method == Method::Html {
        ">"
    } else {
        " />"
    };
    escape::append(
        out,
        format_args!("<{prefix}{colon}meta http-equiv=\"Content-Type\" content=\"{content}\"{end}"),
    );
}
