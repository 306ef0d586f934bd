//! External DTDs and entities. They are read from local files and from nowhere else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::declaration;
use super::decode::Decoder;
use super::names::malformed;
use super::options::Limit;
use super::rules::Rules;
use super::scanner::Tier;
use super::token::Position;
use super::window::Window;
use crate::{Error, Place, Result};

/// The decoded text of a file, without its text declaration.
#[derive(Clone, Debug)]
pub(super) struct External {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    /// Where in the file the text starts.
    start: Position,
}

impl External {
    /// Reads the file that a system identifier names.
    pub fn at_address(address: &str, directory: &Path, rules: &mut Rules) -> Result<Self> {
        Self::read(&local_path(address, directory)?, rules)
    }

    pub fn read(path: &Path, rules: &mut Rules) -> Result<Self> {
        let unreadable = |cause: &dyn ToString| {
            malformed(format!(
                "cannot read {}: {}",
                path.display(),
                cause.to_string()
            ))
        };
        let metadata = path.metadata().map_err(|cause| unreadable(&cause))?;
        // A device or a pipe might never end.
        if !metadata.is_file() {
            return Err(unreadable(&"it is not a regular file"));
        }
        rules.check(
            Limit::Tag,
            usize::try_from(metadata.len()).unwrap_or(usize::MAX),
        )?;
        let bytes = std::fs::read(path).map_err(|cause| unreadable(&cause))?;
        rules.loaded += bytes.len() as u64;

        let mut window = Window::default();
        if let Err(error) = decode(&bytes, &mut window, rules) {
            return Err(error.in_input(in_file(window.place(window.end), path)));
        }
        window.drop_all_consumed();
        Ok(Self {
            path: path.into(),
            text: window.text().into(),
            start: window.position,
        })
    }

    pub fn place(&self, offset: usize) -> Place {
        in_file(
            self.start.after(&self.text.as_bytes()[..offset]).into(),
            &self.path,
        )
    }
}

fn in_file(mut place: Place, path: &Path) -> Place {
    place.source = Some(path.to_string_lossy().into());
    place
}

fn decode(bytes: &[u8], window: &mut Window, rules: &mut Rules) -> Result<()> {
    // The option is about the document, and reaches only a file that could not be read without it.
    let needs_option = !bytes.starts_with(b"<?xml") && str::from_utf8(bytes).is_err();
    let chosen = rules.options.encoding.clone().filter(|_| needs_option);
    let mut decoder = Decoder::new(chosen, Tier::fastest());
    decoder.queue(bytes);
    decoder.end();
    window.room(0);
    decoder.refill(window, true, rules)?;
    let text = window.text();
    if declaration::is_declaration(text)
        && let Some(end) = text.find("?>").map(|at| at + "?>".len())
    {
        let declared = declaration::read(&text[..end])?;
        let (Some(encoding), None) = (declared.encoding, declared.standalone) else {
            return Err(malformed(
                "a text declaration needs an encoding and may not say standalone",
            ));
        };
        if declared.version == Some("1.1") && !rules.is_version_1_1 {
            return Err(malformed(
                "an XML 1.0 document may not use an XML 1.1 entity",
            ));
        }
        decoder.declare(Some(encoding))?;
        window.at = end;
    }
    while decoder.refill(window, false, rules)? {}
    Ok(())
}

/// A remote address stands for the file of the same name in `directory`, if there is one.
pub fn local_path(address: &str, directory: &Path) -> Result<PathBuf> {
    let is_scheme = |scheme: &str| {
        scheme.len() > 1
            && scheme
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let path = match address.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
            let on_this_host = rest
                .strip_prefix("//localhost")
                .or_else(|| rest.strip_prefix("//"));
            on_this_host.map_or(Some(rest), |path| path.starts_with('/').then_some(path))
        }
        Some((scheme, _)) if is_scheme(scheme) => None,
        _ => Some(address),
    };
    // Two leading separators name another host, which Windows would connect to.
    let is_local =
        |path: &String| !path.starts_with(['/', '\\']) || !path[1..].starts_with(['/', '\\']);
    if let Some(path) = path.map(percent_decoded).filter(is_local) {
        return Ok(directory.join(super::native_path(&path)));
    }
    let copy = directory.join(address.rsplit(['/', '\\', ':']).next().unwrap_or_default());
    if copy.is_file() {
        Ok(copy)
    } else {
        Err(not_local(address, &copy))
    }
}

fn not_local(address: &str, copy: &Path) -> Error {
    let copy = copy.display();
    malformed(format!(
        "--load-dtd reads only local files, never a network; save a copy as {copy}"
    ))
    .with_value(address)
}

fn percent_decoded(path: &str) -> String {
    let mut parts = path.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok())
        {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"%", part.as_bytes()].concat()),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| path.to_owned())
}
