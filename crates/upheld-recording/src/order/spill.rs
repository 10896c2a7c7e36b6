//! Sorting a run in any order, on disk.
//!
//! Each load of memory is sorted and written as pages that share no stamp. A merge then needs one page of each load.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use upheld_signal::{Arrays, Column, Stream, Time, Values};

use super::block::Block;
use crate::Result;

const LOAD_BYTES: usize = 24 << 20;
const PAGE_BYTES: usize = 256 << 10;

pub(super) struct Spill {
    load: Block,
    bytes: usize,
    file: Option<File>,
    /// The loads on disk, in file order.
    loads: Vec<VecDeque<Page>>,
}

struct Page {
    first: Time,
    /// Above all its stamps, and not above those of the load's next page.
    until: Time,
    offset: u64,
    length: usize,
    content: Option<Block>,
}

impl Spill {
    pub fn new(empty: Block) -> Self {
        Self { load: empty, bytes: 0, file: None, loads: Vec::new() }
    }

    pub fn push(&mut self, block: Block) -> Result<()> {
        self.bytes += block.bytes();
        self.load.append(block);
        if self.bytes >= LOAD_BYTES { self.write_load() } else { Ok(()) }
    }

    /// Gives out sorted messages, each time with the first stamp that they do not cover.
    pub fn finish(mut self, mut give: impl FnMut(Block, Time) -> Result<()>) -> Result<()> {
        if self.file.is_none() {
            return self.paginate(&mut give);
        }
        self.write_load()?;
        let Self { load: empty, file: Some(mut file), mut loads, .. } = self else { return Ok(()) };
        let mut from = Time::MIN;
        while let Some(until) = loads.iter().filter_map(|pages| Some(pages.front()?.until)).min() {
            let mut merged = empty.empty_like();
            for pages in &mut loads {
                let Some(page) = pages.front_mut().filter(|page| page.first < until) else { continue };
                if page.content.is_none() {
                    let mut bytes = vec![0; page.length];
                    file.seek(SeekFrom::Start(page.offset))?;
                    file.read_exact(&mut bytes)?;
                    page.content = Some(Block(Stored::load(&mut &bytes[..])));
                }
                page.content.iter().for_each(|content| content.copy_into(from..until, &mut merged));
                pages.pop_front_if(|page| page.until == until);
            }
            merged.sort();
            give(merged, until)?;
            from = until;
        }
        Ok(())
    }

    fn write_load(&mut self) -> Result<()> {
        let mut file = self.file.take().map_or_else(tempfile::tempfile, Ok).map_err(no_room)?;
        let (mut pages, mut bytes) = (VecDeque::new(), Vec::new());
        self.paginate(&mut |block, until| {
            let Some(first) = block.least() else { return Ok(()) };
            bytes.clear();
            block.0.store(&mut bytes);
            pages.push_back(Page { first, until, offset: file.stream_position()?, length: bytes.len(), content: None });
            Ok(file.write_all(&bytes).map_err(no_room)?)
        })?;
        self.loads.push(pages);
        self.file = Some(file);
        Ok(())
    }

    fn paginate(&mut self, give: &mut dyn FnMut(Block, Time) -> Result<()>) -> Result<()> {
        let empty = self.load.empty_like();
        let mut load = std::mem::replace(&mut self.load, empty);
        load.sort();
        let step = (load.rows() / (std::mem::take(&mut self.bytes) / PAGE_BYTES + 1)).max(1);
        let samples = load.0.iter().flat_map(|stream| stream.stamps.iter().skip(step).step_by(step)).copied();
        let mut bounds: Vec<Time> = samples.chain(load.stamps().max().map(|last| last.saturating_add(1))).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let mut from = Time::MIN;
        for until in bounds {
            let mut page = load.empty_like();
            load.copy_into(from..until, &mut page);
            if page.rows() > 0 {
                give(page, until)?;
            }
            from = until;
        }
        Ok(())
    }
}

fn no_room(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot sort in {} (set TMPDIR): {error}", std::env::temp_dir().display()))
}

/// Bytes that only this process reads back, so there is no format for a library to keep to.
trait Stored: Sized {
    fn store(&self, out: &mut Vec<u8>);
    fn load(bytes: &mut &[u8]) -> Self;
}

macro_rules! stored_numbers {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn store(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_ne_bytes());
            }

            fn load(bytes: &mut &[u8]) -> Self {
                let (own, rest) = bytes.split_first_chunk().expect("it was stored whole");
                *bytes = rest;
                Self::from_ne_bytes(*own)
            }
        }
    )*};
}

stored_numbers!(u8, u32, u64, usize, i64, f64);

impl<T: Stored> Stored for Vec<T> {
    fn store(&self, out: &mut Vec<u8>) {
        self.len().store(out);
        self.iter().for_each(|item| item.store(out));
    }

    fn load(bytes: &mut &[u8]) -> Self {
        (0..usize::load(bytes)).map(|_| T::load(bytes)).collect()
    }
}

impl Stored for Stream {
    fn store(&self, out: &mut Vec<u8>) {
        self.stamps.store(out);
        self.columns.store(out);
    }

    fn load(bytes: &mut &[u8]) -> Self {
        Self { stamps: Stored::load(bytes), columns: Stored::load(bytes) }
    }
}

impl Stored for Column {
    fn store(&self, out: &mut Vec<u8>) {
        self.values.store(out);
        out.push(self.rows.is_some().into());
        self.rows.iter().for_each(|rows| rows.store(out));
    }

    fn load(bytes: &mut &[u8]) -> Self {
        Self { values: Stored::load(bytes), rows: (u8::load(bytes) == 1).then(|| Stored::load(bytes)) }
    }
}

impl Stored for Values {
    fn store(&self, out: &mut Vec<u8>) {
        fn tagged(tag: u8, content: &impl Stored, out: &mut Vec<u8>) {
            out.push(tag);
            content.store(out);
        }
        match self {
            Self::Bool(values) => tagged(0, &values.iter().map(|&value| u8::from(value)).collect::<Vec<_>>(), out),
            Self::Int(values) => tagged(1, values, out),
            Self::UInt(values) => tagged(2, values, out),
            Self::Float(values) => tagged(3, values, out),
            Self::Complex(values) => tagged(4, &values.as_flattened().to_vec(), out),
            Self::Text(texts) => tagged(5, &texts.iter().map(|text| text.as_bytes().to_vec()).collect::<Vec<_>>(), out),
            Self::Bytes(values) => tagged(6, values, out),
            Self::Array(arrays) => {
                tagged(7, &arrays.items, out);
                arrays.ends.store(out);
                arrays.widths.store(out);
            }
        }
    }

    fn load(bytes: &mut &[u8]) -> Self {
        match u8::load(bytes) {
            0 => Self::Bool(Vec::<u8>::load(bytes).into_iter().map(|value| value == 1).collect()),
            1 => Self::Int(Stored::load(bytes)),
            2 => Self::UInt(Stored::load(bytes)),
            3 => Self::Float(Stored::load(bytes)),
            4 => Self::Complex(Vec::<f64>::load(bytes).as_chunks().0.to_vec()),
            5 => Self::Text(Vec::<Vec<u8>>::load(bytes).iter().map(|text| String::from_utf8_lossy(text)).collect()),
            6 => Self::Bytes(Stored::load(bytes)),
            _ => {
                let (items, ends, widths) = (Stored::load(bytes), Stored::load(bytes), Stored::load(bytes));
                Self::Array(Box::new(Arrays { items, ends, widths }))
            }
        }
    }
}
