//! zstd in several frames, as pzstd and the seekable format write it, some frames for each thread.
//!
//! The headers of a frame's blocks show where it ends. From the first frame that is too long to
//! look through, or has a fault, one decoder reads on alone.

use std::io::{self, BufRead, Chain, Cursor, Read};

use ::zstd::Decoder;
use ::zstd::zstd_safe::find_frame_compressed_size;

use crate::crew::Crew;

/// Packed bytes that are worth a task, that are read at a time, and that a frame may have.
const TASK_BYTES: usize = 128 << 10;
const READ_BYTES: u64 = 1 << 20;
const LONGEST_FRAME: usize = 8 << 20;
/// The most that a task unpacks. It hands over its decoder for the rest.
const MOST_UNPACKED: u64 = 32 << 20;

type Unpacked = Box<dyn Read + Send>;
type Rest<R> = Chain<Cursor<Vec<u8>>, R>;

pub(super) struct Frames<R> {
    /// Until `alone` takes it.
    source: Option<R>,
    packed: Vec<u8>,
    is_cutting: bool,
    has_cut: bool,
    crew: Crew<io::Result<Unpacked>>,
    current: Unpacked,
    alone: Option<Box<Decoder<'static, Rest<R>>>>,
}

impl<R: BufRead> Frames<R> {
    pub fn new(source: R, threads: usize) -> Self {
        Self {
            source: Some(source),
            packed: Vec::new(),
            is_cutting: threads > 1,
            has_cut: false,
            crew: Crew::new(threads),
            current: Box::new(io::empty()),
            alone: None,
        }
    }

    /// Says whether there was any more.
    fn read_more(&mut self) -> io::Result<bool> {
        let source = self.source.as_mut().map(|it| it.take(READ_BYTES));
        Ok(source.map_or(Ok(0), |mut it| it.read_to_end(&mut self.packed))? > 0)
    }

    /// The next few whole frames, unless those are all that the file has.
    fn cut(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut end = 0;
        while end < TASK_BYTES {
            match find_frame_compressed_size(&self.packed[end..]) {
                Ok(length @ 1..) => end += length,
                _ if self.packed.len() < LONGEST_FRAME && self.read_more()? => {}
                _ => break,
            }
        }
        let is_all = !self.has_cut && end == self.packed.len() && !self.read_more()?;
        self.has_cut |= end > 0 && !is_all;
        Ok((end > 0 && !is_all).then(|| self.packed.drain(..end).collect()))
    }
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(alone) = &mut self.alone {
                return alone.read(buffer);
            } else if let length @ 1.. = self.current.read(buffer)? {
                return Ok(length);
            }
            while self.is_cutting && !self.crew.is_full() {
                match self.cut()? {
                    Some(frames) => self.crew.push(|| unpack(frames)),
                    None => self.is_cutting = false,
                }
            }
            if let Some(unpacked) = self.crew.pop() {
                self.current = unpacked??;
                continue;
            }
            // Cutting stops short of the end only with bytes at hand.
            let has_ended = self.has_cut && self.packed.is_empty();
            let Some(source) = self.source.take().filter(|_| !has_ended) else {
                return Ok(0);
            };
            let rest = Cursor::new(std::mem::take(&mut self.packed)).chain(source);
            self.alone = Some(Box::new(decoder(rest)?));
        }
    }
}

fn decoder<R: BufRead>(source: R) -> io::Result<Decoder<'static, R>> {
    let mut decoder = Decoder::with_buffer(source)?;
    // Large dumps are made with `zstd --long`, whose window the default refuses.
    decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
    Ok(decoder)
}

fn unpack(frames: Vec<u8>) -> io::Result<Unpacked> {
    let (mut decoder, mut bytes) = (decoder(Cursor::new(frames))?, Vec::new());
    Ok(
        match (&mut decoder).take(MOST_UNPACKED).read_to_end(&mut bytes)? as u64 {
            MOST_UNPACKED => Box::new(Cursor::new(bytes).chain(decoder)),
            _ => Box::new(Cursor::new(bytes)),
        },
    )
}
