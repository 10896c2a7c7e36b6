//! Reading a file at any offset, and little-endian values from bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

pub(super) struct Source {
    file: File,
    pub size: u64,
    cached: Vec<u8>,
    cached_at: u64,
}

impl Source {
    pub fn new(file: File, size: u64) -> Self {
        Self { file, size, cached: Vec::new(), cached_at: 0 }
    }

    /// Replaces `buffer` with `length` bytes, or with fewer at the end of the file.
    pub fn read(&mut self, offset: u64, length: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        let length = length.min(self.size.saturating_sub(offset)) as usize;
        buffer.reserve_exact(length.saturating_sub(buffer.len()));
        buffer.resize(length, 0);
        self.file.seek(SeekFrom::Start(offset.min(self.size)))?;
        self.file.read_exact(buffer)
    }

    /// Likewise, from a cache that is filled `ahead` bytes at a time.
    pub fn peek(&mut self, offset: u64, length: u64, ahead: u64) -> io::Result<&[u8]> {
        let offset = offset.min(self.size);
        let length = length.min(self.size - offset);
        if offset < self.cached_at || offset + length > self.cached_at + self.cached.len() as u64 {
            let mut cached = std::mem::take(&mut self.cached);
            self.read(offset, ahead.max(length), &mut cached)?;
            (self.cached, self.cached_at) = (cached, offset);
        }
        Ok(&self.cached[(offset - self.cached_at) as usize..][..length as usize])
    }
}

/// Each method takes a value off the front, or gives `None` if there is too little left.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    #[inline]
    pub fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Bytes that follow their length, in 32 bits.
    #[inline]
    pub fn prefixed(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()?;
        self.take(length.into())
    }

    pub fn text(&mut self) -> Option<String> {
        self.prefixed().map(text)
    }
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
