//! Reading through gzip.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use crate::Error;

/// The bytes of a stream, unpacked if it is gzip. Its checksum is tested only at its end.
pub struct Unpacked<'a>(Packing<'a>);

enum Packing<'a> {
    Unread(BufReader<Box<dyn Read + 'a>>),
    Plain(BufReader<Box<dyn Read + 'a>>),
    Gzip(Box<MultiGzDecoder<BufReader<Box<dyn Read + 'a>>>>),
}

impl<'a> Unpacked<'a> {
    /// No text starts with this control character.
    const GZIP_START: u8 = 0x1f;

    /// Unpacks `source` as it is read.
    pub fn new(source: impl Read + 'a) -> Self {
        Self(Packing::Unread(BufReader::new(Box::new(source))))
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Packing::Unread(source) => {
                let is_gzip = source.fill_buf()?.first() == Some(&Self::GZIP_START);
                let source =
                    std::mem::replace(source, BufReader::with_capacity(0, Box::new(io::empty())));
                self.0 = match is_gzip {
                    true => Packing::Gzip(Box::new(MultiGzDecoder::new(source))),
                    false => Packing::Plain(source),
                };
                self.read(out)
            }
            Packing::Plain(source) => source.read(out),
            // Damage is the input's fault, not the system's.
            Packing::Gzip(source) => source.read(out).map_err(|error| match error.raw_os_error() {
                Some(_) => error,
                None => io::Error::other(Error::input(format!(
                    "the gzip data is damaged or cut short ({error})"
                ))),
            }),
        }
    }
}
