//! The method of a stylesheet that names none: `html` if the result's first element is `html`.

use quick_xml::NsReader;
use quick_xml::events::Event;
use quick_xml::name::ResolveResult;

use super::{Conversion, Serializer};
use crate::Result;
use crate::ports::Method;
use crate::ports::html::XHTML_NAMESPACE;
use crate::ports::layout::Layout;
use crate::ports::writer::Piece;

/// How far the result has been written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reached {
    Middle,
    EndOfItem,
    EndOfDocument,
}

/// `None` if there is nothing yet but blanks, comments and instructions.
fn method_of(xml: &[u8]) -> Option<Method> {
    let mut reader = NsReader::from_reader(xml);
    loop {
        return match reader.read_resolved_event().ok()? {
            (namespace, Event::Start(tag) | Event::Empty(tag)) => {
                let local = tag.local_name();
                Some(match namespace {
                    ResolveResult::Unbound if local.as_ref().eq_ignore_ascii_case("html") => {
                        Method::Html
                    }
                    ResolveResult::Bound(it)
                        if it.as_ref() == XHTML_NAMESPACE && local.as_ref() == "html" =>
                    {
                        Method::Xhtml
                    }
                    _ => Method::Xml,
                })
            }
            (_, Event::Comment(_) | Event::PI(_)) => continue,
            (_, Event::Text(text)) if text.trim_ascii().is_empty() => continue,
            (_, Event::Eof) => None,
            _ => Some(Method::Xml),
        };
    }
}

impl Serializer {
    pub(super) fn choose_method(&mut self, method: Method) {
        self.options.method = method;
        self.node_options = self.options.for_nodes();
        self.layout = Layout::new(&self.node_options);
    }

    #[inline]
    pub(super) fn decide_method(&mut self, out: &mut Vec<u8>, reached: Reached) -> Result<()> {
        self.undecided_from
            .map_or(Ok(()), |from| self.try_to_decide(from, out, reached))
    }

    /// Once the method is known, all that has been written becomes the start of the current item.
    #[cold]
    fn try_to_decide(&mut self, from: usize, out: &mut Vec<u8>, reached: Reached) -> Result<()> {
        if self.conversion.escapes {
            if reached == Reached::Middle {
                return Ok(());
            }
            self.finish_conversion(out)?;
        }
        let last_resort = (reached == Reached::EndOfDocument).then_some(Method::Xml);
        let Some(method) = method_of(&out[from..]).or(last_resort) else {
            return Ok(());
        };
        self.undecided_from = None;
        let is_old = self
            .options
            .html_version
            .is_some_and(|version| version < 5.0);
        self.choose_method(if method == Method::Xhtml && is_old {
            Method::Xml
        } else {
            method
        });
        let written = out.split_off(from);
        self.declare(out);
        self.settled = out.len();
        out.extend_from_slice(&written);
        self.conversion = self.conversion_of(Piece::Markup);
        if reached == Reached::EndOfDocument && self.conversion != Conversion::default() {
            self.finish_conversion(out)?;
        }
        Ok(())
    }
}
