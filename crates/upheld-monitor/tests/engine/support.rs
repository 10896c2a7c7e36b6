//! Traces as catalogues and batches.

use std::ops::Range;

use upheld_reference::Trace;
use upheld_signal::{Batch, Catalogue, Column, Kind, Query, Stream, Time, Timebase, Topic, Type, Values};

/// Set `UPHELD_CASES` to search for longer.
pub fn seeds(count: u64) -> Range<u64> {
    0..std::env::var("UPHELD_CASES").map_or(count, |cases| cases.parse().unwrap())
}

/// Each signal is a topic whose message is one number.
pub fn catalogue(timebase: Timebase, signals: usize) -> Catalogue {
    let topic = |signal| Topic {
        name: format!("x{signal}"),
        type_name: String::new(),
        layout: Ok(Type::Scalar(Kind::Float64)),
    };
    Catalogue { timebase, topics: (0..signals).map(topic).collect(), ..Catalogue::default() }
}

pub fn batch(trace: &Trace, query: &Query, ticks: Range<Time>) -> Batch {
    let lost = trace.lost.contains(&ticks.start);
    let from = if ticks.start == trace.ticks.start && !lost { Time::MIN } else { ticks.start };
    let streams = query.streams.iter().map(|stream| {
        let samples = trace.signals[stream.topic[1..].parse::<usize>().unwrap()].iter().copied();
        let (stamps, values): (Vec<_>, Vec<_>) = samples.filter(|(stamp, _)| (from..ticks.end).contains(stamp)).unzip();
        Stream { stamps, columns: vec![Column { values: Values::Float(values), rows: None }; stream.fields.len()] }
    });
    Batch { start: trace.ticks.start, until: ticks.end, lost, streams: streams.collect() }
}
