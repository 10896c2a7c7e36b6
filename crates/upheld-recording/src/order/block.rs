//! Sorting, joining and splitting the streams of a stretch of messages.

use std::ops::Range;

use upheld_signal::{Column, Stream, Time};

use crate::columns::{self, truncate};

/// Some messages of every stream of a query.
#[derive(Clone, Debug, Default)]
pub(super) struct Block(pub Vec<Stream>);

impl Block {
    /// No messages, in columns of the same types.
    pub fn empty_like(&self) -> Self {
        Self(self.0.iter().map(empty_like).collect())
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(|stream| stream.stamps.len()).sum()
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Stream::bytes).sum()
    }

    pub fn stamps(&self) -> impl Iterator<Item = Time> {
        self.0.iter().flat_map(|stream| &stream.stamps).copied()
    }

    pub fn least(&self) -> Option<Time> {
        let least = |stamps: &[Time]| if stamps.is_sorted() { stamps.first() } else { stamps.iter().min() }.copied();
        self.0.iter().filter_map(|stream| least(&stream.stamps)).min()
    }

    pub fn append(&mut self, other: Self) {
        for (to, from) in self.0.iter_mut().zip(other.0).filter(|(_, from)| !from.stamps.is_empty()) {
            if to.stamps.is_empty() {
                *to = from;
            } else {
                append_rows(to, &from, 0..from.stamps.len());
            }
        }
    }

    /// Stable.
    pub fn sort(&mut self) {
        for stream in self.0.iter_mut().filter(|stream| !stream.stamps.is_sorted()) {
            *stream = gather_rows(stream, &sorted_rows(&stream.stamps));
        }
    }

    /// Of a sorted block, takes out the messages stamped before `until`. It copies those that stay.
    pub fn take_before(&mut self, until: Time) -> Self {
        let taken = self.0.iter_mut().map(|stream| {
            let count = stream.stamps.partition_point(|&stamp| stamp < until);
            let mut rest = empty_like(stream);
            if count == 0 {
                return rest;
            }
            append_rows(&mut rest, stream, count..stream.stamps.len());
            stream.stamps.truncate(count);
            for column in &mut stream.columns {
                let kept = values_of(column, 0..count).end;
                truncate(&mut column.values, kept);
                column.rows.iter_mut().for_each(|rows| rows.truncate(kept));
            }
            std::mem::replace(stream, rest)
        });
        Self(taken.collect())
    }

    /// Of a sorted block, appends to `out` the messages with these stamps.
    pub fn copy_into(&self, stamps: Range<Time>, out: &mut Self) {
        for (from, to) in self.0.iter().zip(&mut out.0) {
            let [first, end] = [stamps.start, stamps.end].map(|end| from.stamps.partition_point(|&stamp| stamp < end));
            append_rows(to, from, first..end);
        }
    }

    /// Keeps the messages of each stream's last `count` timestamps, and likewise for each field's samples.
    pub fn keep_last_timestamps(&mut self, count: usize) {
        for stream in &mut self.0 {
            let (stamps, all_rows) = (&stream.stamps, Vec::from_iter(0..stream.stamps.len() as u32));
            let row_lists = stream.columns.iter().filter_map(|column| column.rows.as_ref()).chain([&all_rows]);
            let is_simultaneous = |&a: &u32, &b: &u32| stamps[a as usize] == stamps[b as usize];
            let groups = row_lists.flat_map(|rows| rows.chunk_by(is_simultaneous).rev().take(count));
            let mut rows: Vec<u32> = groups.flatten().copied().collect();
            rows.sort_unstable();
            rows.dedup();
            *stream = gather_rows(stream, &rows);
        }
    }
}

fn sorted_rows(stamps: &[Time]) -> Vec<u32> {
    let mut rows: Vec<(Time, u32)> = stamps.iter().copied().zip(0..).collect();
    rows.sort_by_key(|(stamp, _)| *stamp);
    rows.into_iter().map(|(_, row)| row).collect()
}

fn empty_like(stream: &Stream) -> Stream {
    let columns =
        stream.columns.iter().map(|column| Column { values: columns::empty_like(&column.values), rows: None });
    Stream { stamps: Vec::new(), columns: columns.collect() }
}

/// Where the values of some messages lie in a column.
fn values_of(column: &Column, messages: Range<usize>) -> Range<usize> {
    let Some(rows) = &column.rows else { return messages };
    let before = |message| rows.partition_point(|&row| (row as usize) < message);
    before(messages.start)..before(messages.end)
}

/// Appends some consecutive messages of `from`, which has the same fields.
pub fn append_rows(to: &mut Stream, from: &Stream, messages: Range<usize>) {
    let base = to.stamps.len();
    to.stamps.extend_from_slice(&from.stamps[messages.clone()]);
    for (to, from) in to.columns.iter_mut().zip(&from.columns) {
        let values = values_of(from, messages.clone());
        if to.rows.is_some() || values.len() != messages.len() {
            let rows = to.rows.get_or_insert_with(|| (0..base as u32).collect());
            let message = |at: usize| from.rows.as_ref().map_or(at, |rows| rows[at] as usize);
            rows.extend(values.clone().map(|at| (message(at) - messages.start + base) as u32));
        }
        to.values.extend_from(&from.values, values);
    }
}

/// The given messages of a stream, in the given order.
pub fn gather_rows(from: &Stream, messages: &[u32]) -> Stream {
    let mut to = empty_like(from);
    to.stamps.extend(messages.iter().map(|&message| from.stamps[message as usize]));
    for (to, column) in to.columns.iter_mut().zip(&from.columns) {
        let Some(rows) = &column.rows else {
            to.values.gather_from(&column.values, messages.iter().map(|&message| message as usize));
            continue;
        };
        let mut places = vec![None; from.stamps.len()];
        rows.iter().zip(0_u32..).for_each(|(&row, at)| places[row as usize] = Some(at));
        let found = messages.iter().zip(0..).filter_map(|(&message, row)| Some((row, places[message as usize]?)));
        to.values.gather_from(&column.values, found.clone().map(|(_, at)| at as usize));
        to.rows = (to.values.len() != messages.len()).then(|| found.map(|(row, _)| row).collect());
    }
    to
}
