//! Cutting batches down for large specs.

use upheld_recording::append_rows;
use upheld_signal::{Batch, Column, Stream, Time};
use upheld_spec::Program;

/// Every node of a program holds its values for a whole batch. This many in all stay in the processor's cache.
const VALUES: usize = 1 << 19;

/// Hands `batch` to `push`, whole if `program` is small, and otherwise in pieces.
pub(crate) fn in_pieces(batch: &Batch, program: &Program, mut push: impl FnMut(&Batch)) {
    let rows = (VALUES / (1 + program.values.len() + program.conditions.len() + program.listed_items)).max(256);
    let longest = batch.streams.iter().map(|stream| &stream.stamps).max_by_key(|stamps| stamps.len());
    let cuts = longest.into_iter().flat_map(|stamps| stamps.iter().copied().step_by(rows).skip(1));
    let mut cuts: Vec<_> =
        cuts.filter(|&cut| (batch.start < cut || batch.until <= batch.start) && cut < batch.until).collect();
    if cuts.is_empty() {
        return push(batch);
    }
    cuts.dedup();
    let mut from = Time::MIN;
    for until in cuts.into_iter().chain([batch.until]) {
        let piece = |stream: &Stream| {
            let columns = stream.columns.iter().map(|column| Column { values: column.values.empty_like(), rows: None });
            let mut piece = Stream { stamps: Vec::new(), columns: columns.collect() };
            let place = |stamp| stream.stamps.partition_point(|&earlier| earlier < stamp);
            append_rows(&mut piece, stream, place(from)..place(until));
            piece
        };
        push(&Batch {
            start: batch.start,
            until,
            lost: batch.lost,
            streams: batch.streams.iter().map(piece).collect(),
        });
        from = until;
    }
}
