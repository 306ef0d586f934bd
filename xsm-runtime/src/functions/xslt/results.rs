//! What a stylesheet writes besides its result: messages, and further documents.

use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use crate::functions::files::local_path;
use crate::functions::{Context, arrays, errors};
use crate::ports::{self, Method, Serialization};
use crate::value::{Item, NodeKind, Sequence};
use crate::{Error, Result};

/// Text as it is, and elements as XML.
fn text_of(content: &Sequence) -> Result<String> {
    let (mut text, mut follows_atomic) = (String::new(), false);
    let mut options = Serialization::new(Method::Xml);
    options.has_raw_text = true;
    for item in arrays::flatten(content)? {
        let is_atomic = matches!(item, Item::Atomic(_));
        text.extend(
            (std::mem::replace(&mut follows_atomic, is_atomic) && is_atomic).then_some(' '),
        );
        match &item {
            Item::Node(node) if node.kind() == NodeKind::Document => {
                text.push_str(&text_of(&node.children().collect())?)
            }
            Item::Node(node) if node.kind() == NodeKind::Element => {
                text.push_str(&ports::serialize(&item.into(), &options)?)
            }
            _ => text.push_str(
                &item
                    .string_value()
                    .unwrap_or_else(|_| item.type_name().into()),
            ),
        }
    }
    Ok(text)
}

/// `xsl:message`
pub fn message(context: &Context, content: &Sequence) -> Result<Sequence> {
    tell(context, &text_of(content)?);
    Ok(Sequence::empty())
}

fn tell(context: &Context, text: &str) {
    match context.options().get_listener() {
        Some(listener) => listener.tell(text),
        // A closed standard error is no reason to fail.
        None => _ = writeln!(std::io::stderr(), "{text}"),
    }
}

/// Whether an address names a local file that does not exist, for which `document()` of XSLT 1.0
/// gives no nodes. It warns once of each.
pub fn is_missing(context: &Context, address: &str) -> Result<bool> {
    let file = address.split_once('#').map_or(address, |(file, _)| file);
    let path = local_path(file).filter(|_| !context.closes_files);
    let Some(path) = path.filter(|it| it.try_exists().is_ok_and(|exists| !exists)) else {
        return Ok(false);
    };
    if context.note_missing(&path) {
        let text = format!("warning: document() gives no nodes, as there is no file {path:?}");
        tell(context, &text);
    }
    Ok(true)
}

/// `xsl:message terminate="yes"`, and a failed `xsl:assert`.
pub fn terminate(code: &Sequence, content: &Sequence) -> Result<Sequence> {
    errors::error_with_value(
        code,
        &text_of(content)?,
        &ports::TreeBuilder::document(content).unwrap_or_default(),
    )
}

/// The file for an address, whose folders now exist. No link leads it out of `folder`.
fn file_under(folder: &Path, address: &str) -> Result<PathBuf> {
    let outside = || {
        let message = "a result document needs a relative address that stays under --output-dir";
        Error::dynamic("FOUT1170", message).with_value(address)
    };
    let relative = local_path(&crate::functions::uris::iri_to_uri(address)?).ok_or_else(outside)?;
    fs::create_dir_all(folder)?;
    let root = folder.canonicalize()?;
    let mut path = root.clone();
    for part in relative.components() {
        fs::create_dir_all(&path)?;
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            Component::Normal(name) => path.push(name),
            _ => return Err(outside()),
        }
        if path.is_symlink() {
            path = path.canonicalize().map_err(|_| outside())?;
        }
        path.starts_with(&root).then_some(()).ok_or_else(outside)?;
    }
    Ok(path)
}

/// `xsl:result-document`. `options` are the names and values of its output parameters, by turns.
pub fn result_document(
    context: &Context,
    address: &str,
    options: &Sequence,
    content: &Sequence,
) -> Result<Sequence> {
    let folder = context.options().result_folder.as_deref().ok_or_else(|| {
        let message =
            "the stylesheet writes a further document; name a folder for it with --output-dir";
        Error::dynamic("FOUT1170", message).with_value(address)
    })?;
    let mut serialization = Serialization::new(Method::Xml);
    for [name, value] in options.stored().as_chunks().0 {
        (serialization.set(&name.string_value()?, &value.string_value()?)).map_err(|error| {
            match error.code() {
                Some("SEPM0016") => error.with_code("XTDE0030"),
                _ => error,
            }
        })?;
    }
    let bytes = ports::encoded(content, &serialization)?;
    let unwritable = |error: Error| match error.io_error() {
        Some(_) => error.about(&format!("cannot write {address}")),
        None => error,
    };
    let path = file_under(folder, address).map_err(unwritable)?;
    if !context.claim_result(path.clone()) {
        return Err(
            Error::dynamic("XTDE1490", "two result documents have one address").with_value(address),
        );
    }
    fs::write(path, bytes).map_err(|cause| unwritable(cause.into()))?;
    Ok(Sequence::empty())
}
