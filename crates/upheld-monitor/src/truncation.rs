//! The last timestamp of a truncated run, at which any stream may be missing further messages.
//!
//! The k-th messages of different streams at a timestamp are simultaneous. So a value is known there only for as many
//! instants as each of its streams has messages.

use upheld_signal::{Batch, Instant, Time};
use upheld_spec::Program;
use upheld_spec::program::{Node, Value, ValueId};

#[derive(Clone)]
pub struct Truncation {
    /// The first instant of the last timestamp.
    pub start: Instant,
    /// For each stream, the first instant at which a message may be missing.
    stream_ends: Vec<Instant>,
}

impl Truncation {
    /// `batch` is the one that covers `timestamp`.
    pub fn new(program: &Program, batch: &Batch, timestamp: Time) -> Self {
        let stream_ends = (0..batch.streams.len()).map(|index| {
            let stamps = &batch.streams[program.among_rows.get(&index).map_or(index, |among| among.table)].stamps;
            Instant::new(timestamp, stamps.iter().rev().take_while(|&&stamp| stamp == timestamp).count() as u32)
        });
        Self { start: Instant::at(timestamp), stream_ends: stream_ends.collect() }
    }

    /// The first instant at which one of `streams` may be missing a message.
    pub fn find_streams_end(&self, streams: impl IntoIterator<Item = usize>) -> Instant {
        streams.into_iter().map(|stream| self.stream_ends[stream]).min().unwrap_or(Instant::MAX)
    }

    /// The first instant at which one of `values` depends on a missing message.
    pub fn find_values_end(&self, program: &Program, values: impl IntoIterator<Item = ValueId>) -> Instant {
        let nodes = program.collect_nodes(values.into_iter().map(Node::Value));
        let is_unknown = |node: &Node| match *node {
            Node::Value(id) => program[id].value == Value::Absent,
            // A value that is made from a condition is NaN where that is unknown, which must not count as a sample.
            Node::Condition(_) => true,
        };
        if nodes.iter().any(is_unknown) {
            return self.start;
        }
        self.find_streams_end(program.collect_streams(nodes))
    }
}
