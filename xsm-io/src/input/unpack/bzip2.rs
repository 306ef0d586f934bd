//! bzip2, a block for each thread.
//!
//! Where a block ends shows only once its Huffman codes are read, so the calling thread does that,
//! which is an eighth of the work. A crew does the rest, and checks each block's checksum.
//!
//! mibz2's own readers need a source that they can keep, and refuse the randomised blocks that
//! bzip2 wrote until 1999. Such a block is made a stream of its own, for the slower `bzip2` crate.

use std::cell::RefCell;
use std::io::{self, Cursor, Read};

use mibz2::bits::Bits;
use mibz2::block::{BLOCK_MAGIC, END_MAGIC, Item, Symbols, read_item};
use mibz2::{ErrorKind, Kernels, Scratch};

use crate::crew::Crew;

/// How many packed bytes are at hand for a block at first, and at most.
const LOOKAHEAD: (usize, usize) = (1 << 20, 64 << 20);
/// The bit that says a block is randomised follows its magic and its checksum.
const RANDOMISED_BIT: u64 = 48 + 32;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// A block's symbols and its bytes. Both are used again for a later block.
#[derive(Default)]
struct Buffers {
    symbols: Vec<u16>,
    bytes: Vec<u8>,
}

enum Block {
    Usual(Box<Symbols>),
    /// As a whole stream.
    Randomised(Vec<u8>),
}

pub(super) struct Blocks<R> {
    cutter: Cutter<R>,
    crew: Crew<io::Result<Buffers>>,
    /// How cutting has ended, which is told after the blocks before that.
    end: Option<io::Result<()>>,
    current: Cursor<Vec<u8>>,
    spare: Buffers,
}

impl<R: Read> Blocks<R> {
    pub fn new(source: R, threads: usize) -> Self {
        Self {
            cutter: Cutter {
                source,
                packed: Vec::new(),
                is_whole: false,
                bit: 0,
                stream: None,
            },
            crew: Crew::new(threads),
            end: None,
            current: Cursor::default(),
            spare: Buffers::default(),
        }
    }
}

impl<R: Read> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let length @ 1.. = self.current.read(buffer)? {
                return Ok(length);
            }
            self.spare.bytes = std::mem::take(&mut self.current).into_inner();
            while self.end.is_none() && !self.crew.is_full() {
                let Buffers { symbols, bytes } = std::mem::take(&mut self.spare);
                match self.cutter.next(symbols) {
                    Ok(Some(block)) => self.crew.push(move || decode(block, bytes)),
                    end => self.end = Some(end.map(drop)),
                }
            }
            let Some(decoded) = self.crew.pop() else {
                return self.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| 0);
            };
            let Buffers { symbols, bytes } = decoded??;
            (self.current, self.spare.symbols) = (Cursor::new(bytes), symbols);
        }
    }
}

fn decode(block: Block, mut bytes: Vec<u8>) -> io::Result<Buffers> {
    bytes.clear();
    let symbols = match block {
        Block::Usual(block) => {
            let decode =
                |it: &mut Scratch| mibz2::decode_block(&block, Kernels::detect(), it, &mut bytes);
            SCRATCH.with_borrow_mut(decode).map_err(fault)?;
            block.syms
        }
        Block::Randomised(stream) => {
            ::bzip2::bufread::BzDecoder::new(&*stream).read_to_end(&mut bytes)?;
            Vec::new()
        }
    };
    Ok(Buffers { symbols, bytes })
}

fn fault(kind: ErrorKind) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, kind.to_string())
}

/// Reads the blocks of streams that lie end to end.
struct Cutter<R> {
    source: R,
    packed: Vec<u8>,
    /// Whether the source has no more.
    is_whole: bool,
    /// Where in `packed` the next header or block starts.
    bit: u64,
    /// The level of the current stream, and the checksum of its blocks so far.
    stream: Option<(u8, u32)>,
}

impl<R: Read> Cutter<R> {
    fn next(&mut self, mut symbols: Vec<u16>) -> io::Result<Option<Block>> {
        loop {
            let Some((level, checksum)) = self.stream else {
                match *self.look_ahead(4)? {
                    [] => return Ok(None),
                    [b'B', b'Z', b'h', level @ b'1'..=b'9', ..] => {
                        self.stream = Some((level - b'0', 0))
                    }
                    [_, _, _, _, ..] => return Err(fault(ErrorKind::TrailingData)),
                    _ => return Err(io::ErrorKind::UnexpectedEof.into()),
                }
                self.bit += 32;
                continue;
            };
            match self.item(level, std::mem::take(&mut symbols))? {
                (Item::End(stored), _) if stored == checksum => {
                    (self.bit, self.stream) = (self.bit.next_multiple_of(8), None);
                }
                (Item::End(stored), _) => {
                    return Err(fault(ErrorKind::StreamCrc {
                        stored,
                        computed: checksum,
                    }));
                }
                (Item::Block(block), randomised_from) => {
                    self.stream = Some((level, checksum.rotate_left(1) ^ block.crc));
                    return Ok(Some(match randomised_from {
                        Some(start) => Block::Randomised(self.as_stream(start, level, block.crc)),
                        None => Block::Usual(Box::new(block)),
                    }));
                }
            }
        }
    }

    /// Reads past a block or the end of a stream. Gives the first bit too, if it is randomised.
    fn item(&mut self, level: u8, mut symbols: Vec<u16>) -> io::Result<(Item, Option<u64>)> {
        let mut wanted = LOOKAHEAD.0;
        loop {
            self.look_ahead(wanted)?;
            let (start, mut bits) = (self.bit, Bits::at(&self.packed, self.bit));
            let magic = u64::from(bits.bits(24)) << 24 | u64::from(bits.bits(24));
            let is_randomised = magic == BLOCK_MAGIC && self.bit_at(start + RANDOMISED_BIT);
            let flag = start + RANDOMISED_BIT;
            let toggle = |packed: &mut [u8]| {
                if is_randomised {
                    packed[(flag / 8) as usize] ^= 0x80 >> (flag % 8);
                }
            };
            toggle(&mut self.packed);
            let mut bits = Bits::at(&self.packed, start);
            let item = read_item(&mut bits, level.into(), std::mem::take(&mut symbols));
            let (has_overrun, end) = (bits.overran(), bits.bit_pos());
            toggle(&mut self.packed);
            if !has_overrun {
                self.bit = end;
                return Ok((
                    item.map_err(|it| fault(it.0))?,
                    is_randomised.then_some(start),
                ));
            } else if self.is_whole {
                return Err(io::ErrorKind::UnexpectedEof.into());
            } else if wanted >= LOOKAHEAD.1 {
                return Err(fault(ErrorKind::BlockTooLarge));
            }
            wanted *= 2;
        }
    }

    /// The bytes from the current bit on: at least so many, unless the source ends.
    fn look_ahead(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.packed.len() - ((self.bit / 8) as usize) < wanted && !self.is_whole {
            self.packed.drain(..(self.bit / 8) as usize);
            self.bit %= 8;
            let read = (&mut self.source)
                .take(wanted as u64)
                .read_to_end(&mut self.packed)?;
            self.is_whole = read < wanted;
        }
        Ok(&self.packed[(self.bit / 8) as usize..])
    }

    fn bit_at(&self, bit: u64) -> bool {
        (self.packed.get((bit / 8) as usize)).is_some_and(|byte| byte & 0x80 >> (bit % 8) != 0)
    }

    /// The block from `start` to the current bit, with a header before it and an end after it.
    #[cold]
    fn as_stream(&self, start: u64, level: u8, checksum: u32) -> Vec<u8> {
        let end = u128::from(END_MAGIC) << 32 | u128::from(checksum);
        let end = (0..48 + 32).rev().map(|bit| end >> bit & 1 == 1);
        let bits = (start..self.bit).map(|bit| self.bit_at(bit)).chain(end);
        let mut stream = vec![b'B', b'Z', b'h', b'0' + level];
        for (index, bit) in bits.enumerate() {
            stream.resize(5 + index / 8, 0);
            stream[4 + index / 8] |= u8::from(bit) << (7 - index % 8);
        }
        stream
    }
}
