//! Tests candidates on a subsample of the messages, which can refute a pattern but never confirm one.

use std::collections::{HashMap, HashSet};

use upheld_signal::{Batch, Column, Stream};

use super::{Plan, Role};
use crate::Summary;
use crate::families::is_pair_refuted;

impl Plan {
    /// Removes the candidates that `subsample`, a summary of some of the messages, refutes.
    pub fn remove_refuted(&mut self, subsample: &Summary) {
        let signals = subsample.signals.iter().filter_map(|(signal, statistics)| Some((signal, statistics.range?)));
        let ranges: HashMap<_, _> = signals.clone().map(|(signal, range)| (&signal.expression, range)).collect();
        let refuted = signals.filter(|(signal, range)| match &signal.role {
            Role::Feature { feature, .. } => feature.is_shape_predicate() && range.high == 0.0,
            Role::Difference { left, right } if let Some((left, right)) = ranges.get(left).zip(ranges.get(right)) => {
                is_pair_refuted(*range, *left, *right, self.settings.epsilon)
            }
            _ => false,
        });
        let refuted: HashSet<_> = refuted.map(|(signal, _)| signal.key()).collect();
        self.signals.retain(|signal| !refuted.contains(&signal.key()));
    }
}

/// Keeps `fraction` of each stream's messages, evenly spaced.
pub fn subsample_batch(batch: &Batch, fraction: f64) -> Batch {
    let subsample_stream = |stream: &Stream| {
        let is_kept = |&index: &usize| (index as f64 * fraction).floor() > ((index as f64 - 1.0) * fraction).floor();
        let kept: Vec<usize> = (0..stream.stamps.len()).filter(is_kept).collect();
        Stream {
            stamps: kept.iter().map(|&index| stream.stamps[index]).collect(),
            columns: stream.columns.iter().map(|column| select_messages(column, &kept)).collect(),
        }
    };
    Batch { streams: batch.streams.iter().map(subsample_stream).collect(), ..*batch }
}

fn select_messages(column: &Column, messages: &[usize]) -> Column {
    let mut values = column.values.empty_like();
    values.gather_from(&column.values, messages.iter().filter_map(|&message| find_sample(column, message)));
    let rows = (0..).zip(messages).filter_map(|(row, &message)| find_sample(column, message).map(|_| row));
    Column { values, rows: column.rows.is_some().then(|| rows.collect()) }
}

/// The index of a message's sample in `column`, if it has one.
pub fn find_sample(column: &Column, message: usize) -> Option<usize> {
    column.rows.as_ref().map_or(Some(message), |rows| rows.binary_search(&(message as u32)).ok())
}
