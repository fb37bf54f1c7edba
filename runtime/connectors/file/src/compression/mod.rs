//! `compress_codec`, and the compression of whole files.

mod hadoop;
mod lz4;
mod lzop;

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Write};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::GzEncoder;
use seatunnel_api::options::Located;
use seatunnel_api::{Code, Diagnostic, Fault, choice};

pub(crate) type Stream = Box<dyn Read + Send>;

/// Enough of a stream's start to tell its codec, or that it is not the text that a job expects.
const SNIFFED: u64 = 64;
/// The window that zstd takes at its usual levels.
const USUAL_ZSTD_WINDOW: usize = 8 << 20;
const SNAPPY_FRAMES: &[u8] = b"\xff\x06\0\0sNaPpY";

choice! {
    /// The codecs of files, and of the blocks within them.
    pub(crate) enum Codec {
        None = "none",
        Lzo = "lzo",
        Snappy = "snappy",
        Lz4 = "lz4",
        Zlib = "zlib",
        Gzip = "gzip",
        Brotli = "brotli",
        Zstd = "zstd",
        Bzip2 = "bzip2",
    }
}

/// What the names of compressed files end in.
const EXTENSIONS: [(&str, Codec); 10] = [
    (".gz", Codec::Gzip),
    (".gzip", Codec::Gzip),
    (".bz2", Codec::Bzip2),
    (".zst", Codec::Zstd),
    (".zstd", Codec::Zstd),
    (".lz4", Codec::Lz4),
    (".lzo", Codec::Lzo),
    (".snappy", Codec::Snappy),
    (".sz", Codec::Snappy),
    (".deflate", Codec::Zlib),
];

/// The start of a stream, and the whole stream again.
pub(crate) fn sniff(mut input: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    input.by_ref().take(SNIFFED).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(input))))
}

/// A failure to read compressed or packed bytes. One of the store's stays as it is.
pub(crate) fn unpacking_failed(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|error| {
        if error.to_string().contains("too much memory") {
            return Fault::new(
                Code::LimitExceeded,
                "its zstd window is larger than a reader's memory",
            )
            .hint("compress it without `--long` and `--ultra`, or give the job more memory");
        }
        Fault::bad_data(format!("it cannot be unpacked: {error}")).hint(
            "check that it is whole, and that `archive_compress_codec` and `compress_codec` fit it",
        )
    })
}

/// A stream each of whose errors holds a [`Fault`], so that damage is not taken for an outage.
pub(crate) struct Unpacking<R>(pub(crate) R);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(unpacking_failed(error)),
        })
    }
}

/// The one of `choices` that an option names, for a format that compresses its own blocks.
pub(crate) fn block_codec<T: Copy>(
    option: &Located<Codec>,
    format: &str,
    choices: &[(Codec, T)],
) -> Result<T, Diagnostic> {
    let chosen = choices.iter().find(|(codec, _)| *codec == option.value);
    chosen.map(|(_, codec)| *codec).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(codec, _)| codec.to_string()).collect();
        let message = format!("{format} with `{}` is not supported", option.value);
        option.error(Code::Unsupported, message).hint(format!("use {}", names.join(", ")))
    })
}

impl Codec {
    /// What stands before the format's extension in the name of a file that is written.
    pub(crate) fn extension(self) -> String {
        match self {
            Self::None => String::new(),
            Self::Gzip => ".gz".to_owned(),
            Self::Bzip2 => ".bz2".to_owned(),
            other => format!(".{other}"),
        }
    }

    /// A file's name without the extension of a codec, and that codec.
    pub(crate) fn of_name(name: &str) -> (&str, Self) {
        let (stem, end) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let known = EXTENSIONS.iter().find(|(extension, _)| extension.eq_ignore_ascii_case(end));
        known.map_or((name, Self::None), |(_, codec)| (stem, *codec))
    }

    /// The codec of a file with this name that starts with these bytes.
    pub(crate) fn of_file(name: &str, start: &[u8]) -> Self {
        match (start, Self::of_name(name).1) {
            ([0x1f, 0x8b, 8, ..], _) => Self::Gzip,
            ([0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..], _) => Self::Zstd,
            ([b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..], _) => Self::Bzip2,
            ([b'B', b'Z', b'h', _, 0x17, b'r', b'E', b'8', ..], _) => Self::Bzip2,
            ([0x89, b'L', b'Z', b'O', ..], _) => Self::Lzo,
            _ if start.starts_with(lz4::MAGIC) => Self::Lz4,
            _ if start.starts_with(SNAPPY_FRAMES) => Self::Snappy,
            // Hadoop's files have no mark, but start with a size or with zlib's header.
            ([0, ..], named @ (Self::Snappy | Self::Lz4)) | ([0x78, ..], named @ Self::Zlib) => {
                named
            }
            _ => Self::None,
        }
    }

    /// The codec of an option, if whole files can be read with it.
    pub(crate) fn for_reading(option: &Located<Self>) -> Result<Self, Diagnostic> {
        Self::for_streams(option, &[Self::Brotli])
    }

    /// The codec of an option, if whole files can be written with it.
    pub(crate) fn for_writing(option: &Located<Self>) -> Result<Self, Diagnostic> {
        Self::for_streams(option, &[Self::Brotli, Self::Zlib])
    }

    fn for_streams(option: &Located<Self>, lacking: &[Self]) -> Result<Self, Diagnostic> {
        if !lacking.contains(option) {
            return Ok(option.value);
        }
        let message = format!("this file format has no codec `{}`", option.value);
        Err(option
            .error(Code::InvalidOption, message)
            .hint("use gzip, zstd, bzip2, lz4, snappy, lzo or none"))
    }

    /// The plain bytes of `input`, which begins with `start`, by a decoder of about `memory` bytes.
    pub(crate) fn decompress(
        self,
        input: Stream,
        start: &[u8],
        memory: usize,
    ) -> io::Result<Stream> {
        let buffered = |input| BufReader::with_capacity(32 << 10, input);
        let plain: Stream = match self {
            Self::None => return Ok(input),
            Self::Gzip => Box::new(MultiGzDecoder::new(buffered(input))),
            Self::Zlib => Box::new(ZlibDecoder::new(buffered(input))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(input))),
            Self::Lzo => Box::new(lzop::Decoder::new(input)),
            Self::Lz4 if start.starts_with(lz4::MAGIC) => {
                Box::new(lz4::Frames::new(buffered(input)))
            }
            Self::Lz4 => Box::new(hadoop::Blocks::new(buffered(input), hadoop::lz4)),
            Self::Snappy if start.starts_with(SNAPPY_FRAMES) => {
                Box::new(snap::read::FrameDecoder::new(buffered(input)))
            }
            Self::Snappy => Box::new(hadoop::Blocks::new(buffered(input), hadoop::snappy)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(input))?;
                decoder.window_log_max(memory.max(USUAL_ZSTD_WINDOW).ilog2().min(30))?;
                Box::new(decoder)
            }
            Self::Brotli => return Err(io::ErrorKind::Unsupported.into()),
        };
        Ok(Box::new(Unpacking(plain)))
    }

    /// What a file starts and ends with.
    pub(crate) fn frame(self) -> (Vec<u8>, &'static [u8]) {
        if self == Self::Lzo { (lzop::header(), lzop::TRAILER) } else { (Vec::new(), &[]) }
    }

    /// The next part of a file. Parts stand alone, so that an idle file holds no compressor.
    pub(crate) fn compress(self, part: &[u8]) -> Result<Cow<'_, [u8]>, Fault> {
        let packed = match self {
            Self::None => return Ok(Cow::Borrowed(part)),
            Self::Lzo => return lzop::blocks(part).map(Cow::Owned),
            Self::Gzip => {
                let mut member = GzEncoder::new(Vec::new(), flate2::Compression::default());
                member.write_all(part).and_then(|()| member.finish())
            }
            Self::Bzip2 => {
                let mut stream =
                    bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::new(3));
                stream.write_all(part).and_then(|()| stream.finish())
            }
            Self::Zstd => zstd::bulk::Compressor::new(0).and_then(|mut frame| {
                frame.include_checksum(true)?;
                frame.compress(part)
            }),
            Self::Lz4 => lz4::frame(part),
            Self::Snappy => hadoop::snappy_blocks(part),
            Self::Zlib | Self::Brotli => Err(io::ErrorKind::Unsupported.into()),
        };
        packed.map(Cow::Owned).map_err(Fault::internal)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use seatunnel_fuzz::{any_of, fuzz};

    use super::*;

    const WRITTEN: [Codec; 6] =
        [Codec::Gzip, Codec::Bzip2, Codec::Zstd, Codec::Lz4, Codec::Snappy, Codec::Lzo];

    fn file(codec: Codec, parts: &[&str]) -> Vec<u8> {
        let parts = parts.iter().flat_map(|part| codec.compress(part.as_bytes()).unwrap().to_vec());
        codec.frame().0.into_iter().chain(parts).chain(codec.frame().1.iter().copied()).collect()
    }

    fn text(name: &str, bytes: &[u8]) -> io::Result<String> {
        let input = Box::new(io::Cursor::new(bytes.to_vec()));
        io::read_to_string(Codec::of_file(name, bytes).decompress(input, bytes, 0)?)
    }

    #[test]
    fn every_part_of_a_file_is_read_and_a_cut_file_is_an_error() {
        for codec in WRITTEN {
            let (name, bytes) =
                (format!("a{}", codec.extension()), file(codec, &["1,a\n", "", "2,b"]));
            assert_eq!(text(&name, &bytes).unwrap(), "1,a\n2,b", "{codec}");
            for cut in 1..=8 {
                let error = text(&name, &bytes[..bytes.len() - cut]).unwrap_err();
                assert_eq!(unpacking_failed(error).code, Code::BadData, "{codec} less {cut}");
            }
        }
    }

    #[test]
    fn the_framings_of_hadoop_and_of_other_tools_are_both_read() {
        let hadoop_lz4 = b"\0\0\0\x03\0\0\0\x03\x20ab\0\0\0\x02\x10c";
        assert_eq!(text("part-0.lz4", hadoop_lz4).unwrap(), "abc");
        let mut frames = snap::write::FrameEncoder::new(Vec::new());
        frames.write_all(b"abc").unwrap();
        assert_eq!(text("a", &frames.into_inner().unwrap()).unwrap(), "abc");
        assert_eq!(text("a.deflate", b"\x78\x9cKLJ\x06\0\x02M\x01'").unwrap(), "abc");
        assert_eq!(text("plain.snappy", b"abc").unwrap(), "abc");
    }

    #[test]
    fn a_zstd_window_beyond_the_memory_is_refused() {
        let gibibyte_window = b"\x28\xb5\x2f\xfd\0\xa0\x09\0\0a";
        let error = text("a", gibibyte_window).unwrap_err();
        assert_eq!(unpacking_failed(error).code, Code::LimitExceeded);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_block_of_hadoop_is_an_error_or_has_its_stated_size(
            stored in prop::collection::vec(0..70_u8, 0..40),
            name in prop::sample::select(vec!["a.lz4", "a.snappy"]),
        ) {
            let sizes = [64, stored.len() as u32].map(u32::to_be_bytes).concat();
            prop_assert_eq!(text(name, &[sizes, stored].concat()).map_or(64, |text| text.len()), 64);
        }
    }

    /// A part that shrinks, and one that does not.
    fn sample(codec: Codec) -> Vec<u8> {
        file(codec, &["1,a row\n".repeat(40).as_str(), "2,b"])
    }

    #[test]
    fn fuzz_lzop() {
        fuzz([sample(Codec::Lzo)], |bytes| text("a.lzo", bytes));
    }

    #[test]
    fn fuzz_lz4_frames() {
        fuzz([sample(Codec::Lz4)], |bytes| text("a.lz4", bytes));
    }

    #[test]
    fn fuzz_hadoop_blocks() {
        let in_lz4 = b"\0\0\0\x03\0\0\0\x03\x20ab\0\0\0\x02\x10c".to_vec();
        fuzz([sample(Codec::Snappy), in_lz4], |bytes| {
            any_of(["a.snappy", "a.lz4"].map(|name| text(name, bytes)))
        });
    }
}
