//! gzip streams end to end. Cutting one would double the work, so files are unpacked abreast instead.

use std::io::{self, BufRead, Read};
use std::sync::atomic::Ordering;

use flate2::bufread::GzDecoder;

use super::Unpacker;
use crate::input::fault::refused;

pub(super) const PADDING: &str =
    "line ends or zeros after a whole gzip stream (--lenient skips them)";

pub(super) struct Members<'a, R> {
    /// Nothing after the last.
    current: Option<Box<GzDecoder<R>>>,
    unpacker: Unpacker<'a>,
}

impl<'a, R: BufRead> Members<'a, R> {
    pub fn new(source: R, unpacker: Unpacker<'a>) -> Self {
        let current = Some(Box::new(GzDecoder::new(source)));
        Self { current, unpacker }
    }
}

impl<R: BufRead> Read for Members<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            if let length @ 1.. = member.read(buffer)? {
                return Ok(length);
            }
            let has_more = skip_padding(member.get_mut(), &self.unpacker)?;
            let source = self.current.take().filter(|_| has_more);
            self.current = source.map(|it| Box::new(GzDecoder::new(it.into_inner())));
        }
        Ok(0)
    }
}

/// Says whether anything else follows.
fn skip_padding(source: &mut impl BufRead, unpacker: &Unpacker<'_>) -> io::Result<bool> {
    let mut is_counted = false;
    loop {
        let rest = source.fill_buf()?;
        let padding = rest
            .iter()
            .take_while(|it| matches!(it, 0 | b'\r' | b'\n'))
            .count();
        if padding == 0 {
            return Ok(!rest.is_empty());
        } else if !unpacker.is_lenient {
            return Err(refused(unpacker.name, PADDING));
        }
        source.consume(padding);
        let is_new = !std::mem::replace(&mut is_counted, true);
        unpacker.padding.fetch_add(is_new.into(), Ordering::Relaxed);
    }
}
