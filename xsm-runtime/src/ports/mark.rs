//! Documents, strings and maps that are written as they grow.
//!
//! Each is a run of *marks* with its content between them. A mark is an item, so it waits in a store or
//! a fragment as any other does, and means something only when it reaches its place.

use super::span::{Form, Span};
use super::writer::{Piece, Top};
use super::{Writer, not_content};
use crate::Result;
use crate::value::{Item, Map, Sequence, Text};

/// A part of an item.
pub enum Mark {
    /// Nodes follow, which are the children of a document.
    StartDocument,
    /// Ends that document.
    EndDocument,
    /// Pieces follow, which are one string.
    StartString,
    /// A separator, which the first piece of a list goes without, and some text.
    Piece(Text, Text),
    /// The pieces that follow are another list.
    StartList,
    /// Ends that string.
    EndString,
    /// Entries follow.
    StartMap,
    /// A key and its value. With no value, that is the next array or map.
    Entry(Text, Option<Sequence>),
    /// Ends that map.
    EndMap,
}

impl Writer {
    /// `item` is the mark.
    pub(super) fn mark(&mut self, mark: &Mark, item: &Item) -> Result<()> {
        if matches!(self.top, Top::Log(_)) && self.is_outermost() {
            return self.outer_item(item);
        }
        let pieces = |has_piece| {
            let form = Form::Pieces { has_piece };
            Some(Span { from: 0, form })
        };
        match (mark, &mut self.top) {
            (Mark::StartDocument, _) => return self.enter(Piece::Markup),
            (Mark::EndDocument, _) => return self.leave(),
            (Mark::StartString, _) => self.begin_text(Piece::String)?,
            (Mark::StartList, _) => self.span = pieces(false),
            (Mark::Piece(separator, text), _) => {
                if std::mem::replace(&mut self.span, pieces(true)) == pieces(true) {
                    self.more_text(separator.as_bytes());
                }
                self.more_text(text.as_bytes());
            }
            (Mark::EndString, _) => {
                self.span = None;
                return self.end_piece();
            }
            (Mark::StartMap, Top::Output(output)) if self.depth == 0 => {
                output.start_map(&mut self.bytes)?;
            }
            (Mark::Entry(key, value), Top::Output(output)) => {
                output.entry(key, value.as_ref(), &mut self.bytes)?;
            }
            (Mark::EndMap, Top::Output(output)) => output.end_list(b'}', &mut self.bytes),
            _ => return Err(not_content(&Map::default().into())),
        }
        self.deliver_if_full()
    }
}
