//! The `lzop` container, which is what Hadoop and SeaTunnel mean by a file in LZO.

use std::io::{self, Cursor, Read};

use lzokay::compress::{Dict, compress_no_alloc, compress_worst_size};
use seatunnel_api::Fault;

const MAGIC: &[u8] = b"\x89LZO\0\r\n\x1a\n";
pub(super) const TRAILER: &[u8] = &[0; 4];
/// The size of the blocks that `lzop` and Hadoop write, and the largest that is read.
const BLOCK: usize = 256 << 10;
const LARGEST_BLOCK: usize = 8 << 20;

/// Flags for the checksums of a block's text, and of its compressed bytes.
const ADLER_OF_TEXT: u32 = 0x001;
const ADLER_OF_STORED: u32 = 0x002;
const CRC_OF_TEXT: u32 = 0x100;
const CRC_OF_STORED: u32 = 0x200;
/// Flags for an extra header field, several parts and a filter.
const UNSUPPORTED: u32 = 0x040 | 0x400 | 0x800;

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

pub(super) fn header() -> Vec<u8> {
    let versions = [0x10, 0x10, 0x20, 0x50, 0x09, 0x40];
    let (method_and_level, flags, mode) = ([1, 5], [0; 4], 0o100_644_u32.to_be_bytes());
    let no_time_and_no_name = [0; 9];
    let fields = [&versions[..], &method_and_level, &flags, &mode, &no_time_and_no_name].concat();
    [MAGIC, &fields, &adler2::adler32_slice(&fields).to_be_bytes()].concat()
}

pub(super) fn blocks(text: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut dictionary = Box::new(const { Dict::new_const() });
    let mut packed = vec![0; compress_worst_size(text.len().min(BLOCK))];
    let mut out = Vec::new();
    for block in text.chunks(BLOCK) {
        let size = compress_no_alloc(block, &mut packed, &mut dictionary)
            .map_err(|error| Fault::internal(format!("LZO: {error:?}")))?;
        let stored = if size < block.len() { &packed[..size] } else { block };
        out.extend([block.len(), stored.len()].iter().flat_map(|n| (*n as u32).to_be_bytes()));
        out.extend_from_slice(stored);
    }
    Ok(out)
}

pub(super) struct Decoder<R> {
    input: R,
    /// `None` before a header: several files may follow each other.
    flags: Option<u32>,
    block: Cursor<Vec<u8>>,
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

impl<R: Read> Decoder<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, flags: None, block: Cursor::default() }
    }

    fn bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn number(&mut self, size: usize) -> io::Result<u32> {
        Ok(self.bytes(size)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)))
    }

    /// The flags of the next file, if there is one.
    fn header(&mut self) -> io::Result<Option<u32>> {
        let mut magic = Vec::new();
        if self.input.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic)? == 0 {
            return Ok(None);
        } else if magic != MAGIC {
            return Err(invalid("it is not in the lzop format"));
        }
        let version = self.number(2)?;
        self.bytes(6)?;
        let flags = self.number(4)?;
        if version < 0x0940 || flags & UNSUPPORTED != 0 {
            return Err(invalid("it uses a form of lzop that is not supported"));
        }
        self.bytes(12)?;
        let name = self.number(1)?;
        self.bytes(name as usize + 4)?;
        Ok(Some(flags))
    }

    fn checksum(&mut self, is_there: bool) -> io::Result<Option<u32>> {
        is_there.then(|| self.number(4)).transpose()
    }

    fn next_block(&mut self, flags: u32) -> io::Result<Option<Vec<u8>>> {
        let size = self.number(4)? as usize;
        if size == 0 {
            return Ok(None);
        }
        let stored = self.number(4)? as usize;
        if size > LARGEST_BLOCK || stored > size {
            return Err(invalid("an lzop block has an impossible size"));
        }
        let adler = self.checksum(flags & ADLER_OF_TEXT != 0)?;
        let crc = self.checksum(flags & CRC_OF_TEXT != 0)?;
        for flag in [ADLER_OF_STORED, CRC_OF_STORED] {
            self.checksum(stored < size && flags & flag != 0)?;
        }
        let mut text = self.bytes(stored)?;
        if stored < size {
            let packed = std::mem::replace(&mut text, vec![0; size]);
            if lzokay::decompress::decompress(&packed, &mut text) != Ok(size) {
                return Err(invalid("an lzop block is damaged"));
            }
        }
        if adler.is_some_and(|sum| sum != adler2::adler32_slice(&text))
            || crc.is_some_and(|sum| sum != crc32(&text))
        {
            return Err(invalid("an lzop block has a wrong checksum"));
        }
        Ok(Some(text))
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            if self.flags.is_none() {
                self.flags = self.header()?;
            }
            let Some(flags) = self.flags else { break };
            match self.next_block(flags)? {
                Some(text) => self.block = Cursor::new(text),
                None => self.flags = None,
            }
        }
        self.block.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file(text: &str) -> Vec<u8> {
        [&header(), &blocks(text.as_bytes()).unwrap(), TRAILER].concat()
    }

    #[test]
    fn text_survives_and_a_cut_file_is_an_error() {
        let text = "a row of text\n".repeat(20_000);
        let two = [file(&text), file("x")].concat();
        assert!(two.len() < text.len() / 10);
        assert_eq!(io::read_to_string(Decoder::new(&two[..])).unwrap(), text + "x");
        assert!(io::read_to_string(Decoder::new(&two[..two.len() - 4])).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_block_is_an_error_or_has_its_stated_size(stored in prop::collection::vec(any::<u8>(), 0..40)) {
            let sizes = [64, stored.len() as u32].map(u32::to_be_bytes).concat();
            let damaged = [&header(), &sizes, &stored, TRAILER].concat();
            let read = Decoder::new(&damaged[..]).read_to_end(&mut Vec::new());
            prop_assert_eq!(read.unwrap_or(64), 64);
        }
    }
}
