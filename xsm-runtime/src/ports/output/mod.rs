//! The top level of a result, where the output methods differ.
//!
//! The writer appends an item's XML, or its bare text, to the bytes. Under the common methods that
//! is final. Otherwise the bytes past `settled` are converted in place, when the item ends or the
//! driver asks for output, so that a long item still streams.

mod method;

use std::mem;

use self::method::Reached;
use super::csv::Csv;
use super::json::Json;
use super::layout::Layout;
use super::typed::Token;
use super::writer::Piece;
use super::{Method, Serialization, adaptive, escape, serialize, typed};
use crate::ports::Field;
use crate::value::{Item, Map, NodeKind, Sequence, with_stack};
use crate::{Error, Result, xml};

/// The kind of string that an item's bytes are put in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Adaptive,
    Json,
    Cell,
    Token,
}

/// What happens to the current item's bytes, in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Conversion {
    /// Whether a comment or instruction loses its delimiters.
    unwraps: bool,
    escapes: bool,
    lays_out: bool,
    quoting: Option<Quoting>,
}

pub(super) struct Serializer {
    options: Serialization,
    /// The options for the nodes in the result.
    node_options: Serialization,
    /// Present unless nodes are written as the writer makes them.
    layout: Option<Layout>,
    csv: Csv,
    conversion: Conversion,
    /// Whether the current item is written as XML.
    is_xml: bool,
    /// Where the bytes start that are still to be converted.
    settled: usize,
    spare: Vec<u8>,
    has_started: bool,
    is_in_document: bool,
    /// Whether the document's result, or the innermost open array, has had an item.
    has_item: bool,
    follows_atomic: bool,
    /// Maps are counted too.
    open_arrays: usize,
    /// Whether a key has been written, and its value comes next.
    follows_key: bool,
    /// Where a typed row starts that comes in parts. It is held until its length is known.
    open_row: Option<usize>,
    /// Where the document starts, until its first element has decided the method. Till then it is plain XML.
    undecided_from: Option<usize>,
    pub items: u64,
}

impl Serializer {
    pub fn new(options: &Serialization) -> Self {
        let node_options = options.for_nodes();
        Self {
            options: options.clone(),
            layout: Layout::new(&node_options),
            node_options,
            csv: Csv::new(options.spreadsheet, options.separator.unwrap_or(b',')),
            conversion: Conversion::default(),
            is_xml: false,
            settled: 0,
            spare: Vec::new(),
            has_started: false,
            is_in_document: false,
            has_item: false,
            follows_atomic: false,
            open_arrays: 0,
            follows_key: false,
            open_row: None,
            undecided_from: None,
            items: 0,
        }
    }

    /// A copy that counts its own items.
    pub fn fork(&self) -> Option<Self> {
        if self.open_row.is_some() || self.undecided_from.is_some() {
            return None;
        }
        let layout = match &self.layout {
            Some(layout) => Some(layout.fork()?),
            None => None,
        };
        Some(Self {
            options: self.options.clone(),
            node_options: self.node_options.clone(),
            layout,
            csv: self.csv.clone(),
            spare: Vec::new(),
            items: 0,
            ..*self
        })
    }

    /// Whether a fork has come back to this state.
    pub fn is_matched_by(&self, fork: &Self) -> bool {
        let state = |it: &Self| {
            let flags = [
                it.has_started,
                it.is_in_document,
                it.has_item,
                it.follows_atomic,
            ];
            let flags = (!it.has_independent_items()).then_some(flags);
            (flags, it.conversion, it.settled, it.open_arrays)
        };
        let mut layouts = self.layout.iter().zip(&fork.layout);
        state(self) == state(fork)
            && (self.options.method, self.undecided_from)
                == (fork.options.method, fork.undecided_from)
            && self.csv.is_matched_by(&fork.csv)
            && layouts.all(|(own, forked)| own.is_matched_by(forked))
    }

    /// Whether the next item is written alike whatever has come before it.
    pub fn has_independent_items(&self) -> bool {
        (self.options.method == Method::Lines || self.options.method.is_typed())
            && !self.options.has_byte_order_mark
            && self.open_arrays == 0
    }

    pub fn reset(&mut self) {
        *self = Self::new(&self.options);
    }

    pub fn items(&self) -> u64 {
        self.items
    }

    pub fn is_in_document(&self) -> bool {
        self.is_in_document
    }

    /// Whether an element is written as its string value.
    #[inline]
    pub fn drops_markup(&self) -> bool {
        matches!(self.options.method, Method::Text | Method::Csv)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.csv.take_warning().into_iter().collect()
    }

    fn json(&self) -> Json<'_> {
        Json::new(&self.options, &self.node_options)
    }

    #[cold]
    fn start_document(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.options.detects_method {
            self.choose_method(Method::Xml);
        }
        let method = self.options.method;
        self.is_in_document = true;
        if !mem::replace(&mut self.has_started, true) {
            self.options.check()?;
            if self.options.has_byte_order_mark && self.options.encoding.is_none() {
                out.extend_from_slice("\u{FEFF}".as_bytes());
            }
        } else if !matches!(method, Method::Lines | Method::Csv) && !method.is_typed() {
            out.push(b'\n');
        }
        if self.options.detects_method {
            (self.undecided_from, self.layout) = (Some(out.len()), None);
        } else {
            self.declare(out);
        }
        Ok(())
    }

    fn declare(&self, out: &mut Vec<u8>) {
        if self.options.has_declaration
            && matches!(self.options.method, Method::Xml | Method::Xhtml)
        {
            let encoding = self.options.encoding.as_deref().unwrap_or("UTF-8");
            let standalone = match self.options.standalone {
                Some(true) => " standalone=\"yes\"",
                Some(false) => " standalone=\"no\"",
                None => "",
            };
            let newline = if self.options.indent { "\n" } else { "" };
            escape::append(
                out,
                format_args!(
                    "<?xml version=\"1.0\" encoding=\"{encoding}\"{standalone}?>{newline}"
                ),
            );
        }
    }

    pub fn end_document(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if !self.is_in_document {
            // An empty result needs no line of its own.
            if self.has_started && self.options.method != Method::Json {
                return Ok(());
            }
            if self.options.method == Method::Json || self.options.has_declaration {
                self.start_document(out)?;
            }
        }
        self.decide_method(out, Reached::EndOfDocument)?;
        if self.options.method == Method::Json && !self.has_item {
            out.extend_from_slice(b"null");
        }
        if let Some(layout) = &mut self.layout {
            layout.end_document();
        }
        self.is_in_document = false;
        self.has_item = false;
        self.follows_atomic = false;
        Ok(())
    }

    /// Writes what comes between the previous item and the next.
    #[inline]
    fn separate(&mut self, is_atomic: bool, out: &mut Vec<u8>) -> Result<()> {
        if !self.is_in_document {
            self.start_document(out)?;
        }
        let has_item = mem::replace(&mut self.has_item, true);
        let follows_atomic = mem::replace(&mut self.follows_atomic, is_atomic);
        if self.open_arrays > 0 {
            if mem::take(&mut self.follows_key) {
                return Ok(());
            }
            if has_item && !self.options.method.is_typed() {
                out.push(self.options.separator.unwrap_or(b','));
            }
            if matches!(self.options.method, Method::Json | Method::Lines) {
                self.json().new_line(self.open_arrays, out);
            }
            return Ok(());
        }
        self.items += 1;
        let separator = self.options.item_separator.as_deref();
        match self.options.method {
            Method::Lines | Method::Csv | Method::Typed | Method::Values => {}
            _ if !has_item => {}
            Method::Json => {
                let message =
                    "JSON output is one value; put the items in an array, or use the lines method";
                return Err(Error::dynamic("SERE0023", message));
            }
            Method::Adaptive => out.extend_from_slice(separator.unwrap_or("\n").as_bytes()),
            _ => {
                if let Some(separator) = separator.or((is_atomic && follows_atomic).then_some(" "))
                {
                    self.settled = out.len();
                    out.extend_from_slice(separator.as_bytes());
                    self.conversion = self.conversion_of(Piece::Text);
                    self.finish_conversion(out)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn terminate(&mut self, out: &mut Vec<u8>) {
        match self.options.method {
            _ if self.open_arrays > 0 => {}
            Method::Lines => out.push(b'\n'),
            Method::Csv => self.csv.end_row(out),
            _ if let Some(start) = self.open_row.take() => typed::end_frame(start, out),
            _ => {}
        }
    }

    /// Starts a typed value that comes in parts.
    fn start_typed(&mut self, is_map: bool, out: &mut Vec<u8>) -> Result<()> {
        self.check_typed(is_map)?;
        self.separate(false, out)?;
        if self.open_arrays == 0 {
            self.open_row = Some(typed::start_frame(out));
        }
        Ok(())
    }

    /// Writes one that comes whole.
    #[inline]
    fn whole_typed(
        &self,
        is_map: bool,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.check_typed(is_map)?;
        match self.open_arrays {
            0 => typed::framed(out, write),
            _ => write(out),
        }
    }

    #[inline]
    fn check_typed(&self, is_map: bool) -> Result<()> {
        let fits = is_map || self.open_arrays > 0 || self.options.method == Method::Values;
        fits.then_some(()).ok_or_else(typed::not_a_row)
    }

    #[inline]
    fn conversion_of(&self, piece: Piece) -> Conversion {
        let (is_node, quoting) = match (self.options.method, piece) {
            (Method::Lines, _) => (
                piece.is_xml(),
                (self.open_arrays > 0).then_some(Quoting::Json),
            ),
            (Method::Csv, _) => (piece == Piece::Markup, Some(Quoting::Cell)),
            (Method::Typed | Method::Values, _) => (
                piece == Piece::Markup && self.open_arrays > 0,
                Some(Quoting::Token),
            ),
            (Method::Json, _) => (piece != Piece::String, Some(Quoting::Json)),
            (Method::Adaptive, Piece::String) => (false, Some(Quoting::Adaptive)),
            (Method::Text, _) => (piece.is_xml() || self.options.changes_characters(), None),
            _ => (true, None),
        };
        Conversion {
            unwraps: piece == Piece::Leaf
                && (quoting == Some(Quoting::Cell)
                    || quoting == Some(Quoting::Token) && self.open_arrays > 0),
            escapes: is_node && !piece.is_xml(),
            lays_out: is_node && self.layout.is_some(),
            quoting,
        }
    }

    /// Starts an item whose bytes the writer appends.
    #[inline]
    pub fn begin(&mut self, piece: Piece, out: &mut Vec<u8>) -> Result<()> {
        match self.options.method.is_typed() {
            true => self.start_typed(false, out)?,
            false => self.separate(piece == Piece::String, out)?,
        }
        self.conversion = self.conversion_of(piece);
        self.is_xml =
            piece.is_xml() || (self.conversion.escapes && self.options.method != Method::Text);
        if matches!(
            self.conversion.quoting,
            Some(Quoting::Adaptive | Quoting::Json)
        ) {
            out.push(b'"');
        }
        self.settled = out.len();
        Ok(())
    }

    #[inline]
    pub fn end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.refuse_controls(out)?;
        self.decide_method(out, Reached::EndOfItem)?;
        self.is_xml = false;
        if self.conversion != Conversion::default() {
            self.finish_conversion(out)?;
        }
        self.terminate(out);
        Ok(())
    }

    /// Ends the output before any character of XML 1.1 in the current item.
    #[inline]
    fn refuse_controls(&self, out: &mut Vec<u8>) -> Result<()> {
        let item = out.get(self.settled..).filter(|_| self.is_xml);
        let Some(at) = item.and_then(xml::find_control) else {
            return Ok(());
        };
        let error = xml::unwritable_control(out[self.settled + at]);
        out.truncate(self.settled + at);
        Err(error)
    }

    fn finish_conversion(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.convert(out, true)?;
        if matches!(
            self.conversion.quoting,
            Some(Quoting::Adaptive | Quoting::Json)
        ) {
            out.push(b'"');
        }
        if !self.options.method.makes_document()
            && let Some(layout) = &mut self.layout
        {
            layout.end_document();
        }
        self.conversion = Conversion::default();
        Ok(())
    }

    /// Converts the bytes past `settled`.
    fn convert(&mut self, out: &mut Vec<u8>, is_end: bool) -> Result<()> {
        let mut source = mem::take(&mut self.spare);
        let start = self.settled;
        let take = |source: &mut Vec<u8>, out: &mut Vec<u8>| {
            source.clear();
            source.extend_from_slice(&out[start..]);
            out.truncate(start);
        };
        if self.conversion.unwraps {
            take(&mut source, out);
            out.extend_from_slice(leaf_content(&source));
        }
        if self.conversion.escapes {
            take(&mut source, out);
            escape::text(out, &source);
        }
        if let Some(layout) = self.layout.as_mut().filter(|_| self.conversion.lays_out) {
            take(&mut source, out);
            (layout.feed(&source, is_end, out)).map_err(crate::value::placeless)?;
        }
        if let Some(quoting) = self.conversion.quoting {
            take(&mut source, out);
            match quoting {
                Quoting::Adaptive => escape::doubling_quotes(out, &source),
                Quoting::Json => self.json().characters(&source, out),
                Quoting::Cell => self.csv.cell(&source, out),
                Quoting::Token => Token::Text(&String::from_utf8_lossy(&source)).write(out),
            }
        }
        self.spare = source;
        self.settled = out.len();
        Ok(())
    }

    /// Returns how many bytes are final, which the writer then removes. The last `unfinished` are not.
    pub fn take_ready(&mut self, out: &mut Vec<u8>, unfinished: usize) -> Result<usize> {
        self.refuse_controls(out)?;
        self.decide_method(out, Reached::Middle)?;
        if let Some(start) = self.open_row.as_mut().or(self.undecided_from.as_mut()) {
            self.settled = self.settled.saturating_sub(*start);
            return Ok(mem::take(start));
        }
        let needs_whole_item = match self.conversion.quoting {
            Some(Quoting::Cell) => true,
            Some(Quoting::Json) => self.options.normalize.is_some(),
            _ => false,
        };
        if self.conversion == Conversion::default() {
            self.settled = out.len() - unfinished;
        } else if !needs_whole_item {
            let tail = out.split_off(out.len() - unfinished);
            self.convert(out, false)?;
            out.extend_from_slice(&tail);
        }
        Ok(mem::take(&mut self.settled))
    }

    pub fn start_array(&mut self, out: &mut Vec<u8>) -> Result<()> {
        match self.options.method {
            method if method.makes_document() => return Ok(()),
            Method::Csv if self.open_arrays > 0 => return Err(Csv::not_a_cell()),
            Method::Typed | Method::Values => {
                self.start_typed(false, out)?;
                Token::List.write(out);
            }
            method => {
                self.separate(false, out)?;
                out.extend((method != Method::Csv).then_some(b'['));
            }
        }
        self.open_arrays += 1;
        self.has_item = false;
        Ok(())
    }

    pub fn start_map(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let opening: &[u8] = match self.options.method {
            // Only a map with an array in it is written so.
            Method::Csv => return Err(Csv::not_a_cell()),
            method if method.makes_document() => {
                return self.flattened(&Map::default().into(), out);
            }
            Method::Typed | Method::Values => {
                self.start_typed(true, out)?;
                Token::Struct.write(out);
                self.open_arrays += 1;
                return Ok(());
            }
            Method::Adaptive => b"map{",
            _ => b"{",
        };
        self.separate(false, out)?;
        out.extend_from_slice(opening);
        self.open_arrays += 1;
        self.has_item = false;
        Ok(())
    }

    /// Writes a key of the open map, and its value unless that is the next item.
    pub fn entry(&mut self, key: &str, value: Option<&Sequence>, out: &mut Vec<u8>) -> Result<()> {
        self.separate(false, out)?;
        self.follows_key = value.is_none();
        if self.options.method.is_typed() {
            Token::Key(key).write(out);
            return value.map_or(Ok(()), |it| typed::write_items(it, out));
        }
        if self.options.method == Method::Adaptive {
            adaptive::write(&key.into(), &self.node_options, out)?;
            out.push(b':');
            return value.map_or(Ok(()), |it| adaptive::sequence(it, &self.node_options, out));
        }
        self.json().key(key, out);
        value.map_or(Ok(()), |it| self.json().value(it, self.open_arrays, out))
    }

    pub fn end_array(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.end_list(b']', out);
        Ok(())
    }

    pub fn end_list(&mut self, bracket: u8, out: &mut Vec<u8>) {
        let Some(outer) = self.open_arrays.checked_sub(1) else {
            return;
        };
        self.open_arrays = outer;
        let method = self.options.method;
        if mem::replace(&mut self.has_item, true) && matches!(method, Method::Json | Method::Lines)
        {
            self.json().new_line(outer, out);
        }
        match method {
            Method::Csv => {}
            Method::Typed | Method::Values => Token::End.write(out),
            _ => out.push(bracket),
        }
        self.terminate(out);
    }

    /// Writes an atomic value, attribute, namespace node, map or array.
    pub fn item(&mut self, item: &Item, out: &mut Vec<u8>) -> Result<()> {
        let method = self.options.method;
        if method.makes_document() {
            return self.flattened(item, out);
        }
        self.separate(false, out)?;
        let start = out.len();
        let written = match (method, item) {
            (Method::Typed | Method::Values, _) => {
                let is_map = matches!(item, Item::Map(_));
                self.whole_typed(is_map, out, |out| typed::write_item(item, out))
            }
            (Method::Adaptive, _) => adaptive::write(item, &self.node_options, out),
            (Method::Csv, _) if self.open_arrays > 0 => self.csv.value(&item.clone().into(), out),
            (Method::Csv, _) => self.csv.row(item, out),
            (Method::Lines, Item::Atomic(_) | Item::Node(_)) if self.open_arrays == 0 => item
                .string_value()
                .map(|text| out.extend_from_slice(text.as_bytes())),
            _ => self.json().item(item, self.open_arrays, out),
        };
        // Half a row would pass for a whole one.
        written.inspect_err(|_| out.truncate(start))?;
        self.terminate(out);
        Ok(())
    }

    /// Whether [`Self::record`] can write a map that has these keys.
    pub fn takes_record(&self, keys: &[&str]) -> bool {
        match self.options.method {
            Method::Csv => self.open_arrays == 0 && self.csv.has_columns(keys),
            method => matches!(method, Method::Json | Method::Lines) || method.is_typed(),
        }
    }

    /// Writes what [`Self::item`] would for the map of these keys and values.
    pub fn record(&mut self, keys: &[&str], values: &[Field<'_>], out: &mut Vec<u8>) -> Result<()> {
        self.separate(false, out)?;
        let start = out.len();
        let written = match self.options.method {
            Method::Csv => self.csv.fields(values, out),
            Method::Typed | Method::Values => {
                self.whole_typed(true, out, |out| typed::record(keys, values, out))
            }
            _ => self.json().record(keys, values, self.open_arrays, out),
        };
        written.inspect_err(|_| out.truncate(start))?;
        self.terminate(out);
        Ok(())
    }

    /// Writes an item whose bytes are final as `write` gives them.
    #[inline]
    pub fn encoded(
        &mut self,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.separate(false, out)?;
        let start = out.len();
        write(out).inspect_err(|_| out.truncate(start))?;
        self.terminate(out);
        Ok(())
    }

    /// Writes an item as part of the one document that the result is made into.
    fn flattened(&mut self, item: &Item, out: &mut Vec<u8>) -> Result<()> {
        let (piece, text) = match item {
            Item::Atomic(value) => (Piece::String, value.text()),
            Item::Array(array) => {
                let mut members = array.members().iter();
                return with_stack(|| {
                    members.try_for_each(|member| {
                        member.try_for_each(|item| self.flattened(item, out))
                    })
                });
            }
            Item::Node(node)
                if !matches!(node.kind(), NodeKind::Attribute | NodeKind::Namespace) =>
            {
                let xml = serialize(&node.clone().into(), &Serialization::new(Method::Xml))?;
                (Piece::Markup, xml.into())
            }
            _ => {
                let (name, method) = (item.type_name(), self.options.method);
                let message = format!(
                    "the {method} method cannot write {name}; the lines and adaptive methods can"
                );
                return Err(Error::dynamic("SENR0001", message));
            }
        };
        self.begin(piece, out)?;
        out.extend_from_slice(text.as_bytes());
        self.end(out)
    }
}

/// The string value of a comment or instruction, given its XML.
fn leaf_content(xml: &[u8]) -> &[u8] {
    match xml {
        [b'<', b'!', _, _, content @ .., _, _, _] => content,
        [.., _, _] => {
            let mut words = xml[..xml.len() - 2].splitn(2, u8::is_ascii_whitespace);
            words.nth(1).unwrap_or_default().trim_ascii_start()
        }
        _ => xml,
    }
}
