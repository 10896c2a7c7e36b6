//! The messages of one stream that wait to be judged, in order of their stamps.

use std::ops::Range;

use upheld_recording::{append_rows, gather_rows};
use upheld_signal::{Column, Stream, Time};

#[derive(Clone)]
pub struct Queue {
    stream: Stream,
    /// The messages before this one have been taken.
    head: usize,
}

pub fn empty_stream(columns: usize) -> Stream {
    Stream { stamps: Vec::new(), columns: vec![Column::default(); columns] }
}

#[inline]
pub fn clear(stream: &mut Stream) {
    stream.stamps.clear();
    for column in &mut stream.columns {
        column.values.clear();
        column.rows = None;
    }
}

impl Queue {
    pub fn new(columns: usize) -> Self {
        Self { stream: empty_stream(columns), head: 0 }
    }

    /// Equal stamps keep the order in which they came.
    pub fn add(&mut self, from: &Stream, stretches: &[Range<usize>]) {
        if self.head * 2 >= self.stream.stamps.len() {
            self.drop_taken();
        }
        let last = self.stream.stamps.len().saturating_sub(1);
        stretches.iter().for_each(|messages| append_rows(&mut self.stream, from, messages.clone()));
        if !self.stream.stamps[last..].is_sorted() {
            self.drop_taken();
            let mut order: Vec<_> = (0..self.stream.stamps.len() as u32).collect();
            order.sort_by_key(|&row| self.stream.stamps[row as usize]);
            self.stream = gather_rows(&self.stream, &order);
        }
    }

    fn drop_taken(&mut self) {
        let waiting = std::mem::take(&mut self.head)..self.stream.stamps.len();
        if waiting.is_empty() {
            clear(&mut self.stream);
        } else if waiting.start > 0 {
            let rest = empty_stream(self.stream.columns.len());
            let all = std::mem::replace(&mut self.stream, rest);
            append_rows(&mut self.stream, &all, waiting);
        }
    }

    pub fn first(&self) -> Option<Time> {
        self.stream.stamps.get(self.head).copied()
    }

    /// Replaces `out` with the messages stamped before `until`.
    #[inline]
    pub fn take(&mut self, until: Time, out: &mut Stream) {
        let first = self.head;
        self.head += self.stream.stamps[first..].iter().take_while(|&&stamp| stamp < until).count();
        clear(out);
        if self.head > first {
            append_rows(out, &self.stream, first..self.head);
        }
    }
}
