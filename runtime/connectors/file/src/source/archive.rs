//! The streams that a file holds. Nothing is unpacked to disk or into memory.

use std::io::{self, BufReader, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use seatunnel_formats::{RandomAccess, RangeReader};
use zip::{CompressionMethod, ZipArchive};

use super::options::Archive;
use crate::compression::{Codec, Stream, Unpacking, sniff};

const TAR_BLOCK: u64 = 512;
/// Room for a member's headers with their long names, which the library reads whole.
const TAR_HEADERS: u64 = 1 << 20;

pub(super) struct Packed {
    /// Its name in a zip or tar archive.
    pub(super) name: Option<String>,
    pub(super) bytes: Stream,
}

/// Hands out the members of a file in order. Taking one ends the one before.
pub(super) enum Members {
    Single(Option<Stream>),
    Zip { source: Arc<dyn RandomAccess>, index: ZipArchive<BufReader<RangeReader>>, next: usize },
    Tar { stream: Shared, next_header: u64 },
}

impl Members {
    /// A decompressor takes about `memory` bytes.
    pub(super) fn open(
        source: &Arc<dyn RandomAccess>,
        archive: Archive,
        memory: usize,
    ) -> io::Result<Self> {
        let whole = RangeReader::new(source, 0..u64::MAX);
        let tar =
            |input| Self::Tar { stream: Shared(Arc::new(Mutex::new((input, 0)))), next_header: 0 };
        Ok(match archive {
            Archive::None => Self::Single(Some(Box::new(whole))),
            Archive::Gz => {
                Self::Single(Some(Codec::Gzip.decompress(Box::new(whole), &[], memory)?))
            }
            Archive::Tar | Archive::TarGz => {
                let (start, whole) = sniff(Box::new(whole))?;
                tar(Codec::of_file("", &start).decompress(whole, &start, memory)?)
            }
            Archive::Zip => {
                let index = ZipArchive::new(BufReader::new(whole))?;
                if index.has_duplicate_names() {
                    return Err(io::Error::other("two of its members have the same name"));
                }
                Self::Zip { source: Arc::clone(source), index, next: 0 }
            }
        })
    }

    /// The next member that is a file.
    pub(super) fn next(&mut self) -> io::Result<Option<Packed>> {
        match self {
            Self::Single(bytes) => Ok(bytes.take().map(|bytes| Packed { name: None, bytes })),
            Self::Tar { stream, next_header } => next_in_tar(stream, next_header),
            Self::Zip { source, index, next } => {
                while *next < index.len() {
                    let member = index.by_index_raw(*next)?;
                    *next += 1;
                    if !member.is_file() {
                        continue;
                    }
                    let start = member.data_start().ok_or(io::ErrorKind::InvalidData)?;
                    let range = start..start.saturating_add(member.compressed_size());
                    let stored = RangeReader::new(source, range);
                    let bytes: Stream = match member.compression() {
                        _ if member.encrypted() => return Err(io::Error::other("it is encrypted")),
                        CompressionMethod::Stored => Box::new(stored),
                        CompressionMethod::Deflated => Box::new(DeflateDecoder::new(stored)),
                        _ => return Err(io::Error::other("it is not compressed with Deflate")),
                    };
                    let bytes = Checked::stream(bytes, member.size(), Some(member.crc32()));
                    return Ok(Some(Packed { name: Some(member.name()?.into_owned()), bytes }));
                }
                Ok(None)
            }
        }
    }
}

fn next_in_tar(stream: &mut Shared, next_header: &mut u64) -> io::Result<Option<Packed>> {
    loop {
        let unread = next_header.saturating_sub(stream.position());
        io::copy(&mut stream.take(unread), &mut io::sink())?;
        // The library's entries borrow their archive, so it reads only the headers of each.
        let mut headers = tar::Archive::new(stream.clone().take(TAR_HEADERS));
        let Some(entry) = headers.entries()?.next().transpose()? else {
            // A gzip stream has its checksum at the very end.
            return io::copy(stream, &mut io::sink()).map(|_| None);
        };
        let (size, kind) = (entry.size(), entry.header().entry_type());
        let padded = size.checked_next_multiple_of(TAR_BLOCK).unwrap_or(u64::MAX);
        *next_header = stream.position().saturating_add(padded);
        if kind.is_gnu_sparse() {
            return Err(io::Error::other("it holds a sparse file"));
        } else if kind.is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let bytes = Checked::stream(Box::new(stream.clone().take(size)), size, None);
            return Ok(Some(Packed { name: Some(name), bytes }));
        }
    }
}

/// A stream that an archive and its current member both read, and how much of it they have read.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<(Stream, u64)>>);

impl Shared {
    fn position(&self) -> u64 {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).1
    }
}

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (input, position) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        input.read(buffer).inspect(|count| *position += *count as u64)
    }
}

/// A member that fails at its end unless it has the size and the checksum that its archive states.
struct Checked {
    input: CrcReader<Stream>,
    left: u64,
    crc: Option<u32>,
}

impl Checked {
    fn stream(input: Stream, size: u64, crc: Option<u32>) -> Stream {
        Box::new(Unpacking(Self { input: CrcReader::new(input), left: size, crc }))
    }
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.left = self.left.wrapping_sub(count as u64);
        let is_whole = self.left == 0 && self.crc.is_none_or(|crc| crc == self.input.crc().sum());
        if count == 0 && !buffer.is_empty() && !is_whole {
            return Err(io::Error::other("the member is damaged or cut short"));
        }
        Ok(count)
    }
}

/// A file that counts the bytes read from it, as the measure of progress through an archive.
pub(super) struct Metered {
    pub(super) source: Arc<dyn RandomAccess>,
    pub(super) read: Arc<AtomicU64>,
}

impl RandomAccess for Metered {
    fn size(&self) -> u64 {
        self.source.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(offset, buffer)?;
        self.read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use seatunnel_fuzz::fuzz;
    use zip::write::SimpleFileOptions;

    use super::*;

    const CONTENT: &[u8] = b"1,a\n2,b\n";

    fn read_members(bytes: Vec<u8>, archive: Archive) -> io::Result<()> {
        let source: Arc<dyn RandomAccess> = Arc::new(bytes);
        let mut members = Members::open(&source, archive, 0)?;
        while let Some(mut member) = members.next()? {
            io::copy(&mut member.bytes, &mut io::sink())?;
        }
        Ok(())
    }

    /// Gives each header of a tar archive its checksum.
    fn resummed(bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for block in bytes.as_chunks_mut::<512>().0 {
            if block[257..].starts_with(b"ustar") {
                let mut header = tar::Header::new_old();
                *header.as_mut_bytes() = *block;
                header.set_cksum();
                *block = *header.as_bytes();
            }
        }
        bytes
    }

    #[test]
    fn fuzz_tar_archives() {
        let mut archive = tar::Builder::new(Vec::new());
        for name in ["a.csv".to_owned(), "long".repeat(30)] {
            let mut header = tar::Header::new_gnu();
            header.set_size(CONTENT.len() as u64);
            archive.append_data(&mut header, name, CONTENT).unwrap();
        }
        fuzz([archive.into_inner().unwrap()], |bytes| read_members(resummed(bytes), Archive::Tar));
    }

    #[test]
    fn fuzz_zip_archives() {
        let mut archive = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        for name in ["a.csv", "in/b.csv"] {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(CONTENT).unwrap();
        }
        let sample = archive.finish().unwrap().into_inner();
        fuzz([sample], |bytes| read_members(bytes.to_vec(), Archive::Zip));
    }
}
