//! The last samples before a cut, which verdicts and taps see as initial values.

use upheld_signal::{Batch, Instant, Values};
use upheld_spec::program::{Tap, ValueId};

use super::Signals;

/// Enough to estimate the period of a stream that stopped before the cut.
pub const INITIAL_SAMPLE_COUNT: usize = 16;
/// A tap gets the held sample and its predecessor, so that the held difference is known too.
const TAPPED_SAMPLE_COUNT: usize = 2;

#[derive(Clone, Default)]
pub struct InitialSamples {
    times: Vec<Instant>,
    values: Values,
}

impl InitialSamples {
    fn keep_last(&mut self, count: usize) {
        let excess = self.times.len().saturating_sub(count);
        self.times.drain(..excess);
        self.values.drop_first(excess);
    }
}

impl Signals {
    /// Records each value's last samples. `batch` lies before the cut, and has just been computed.
    pub fn record_initial_samples(&mut self, batch: &Batch) {
        let mut all = std::mem::take(&mut self.initial_samples);
        all.resize_with(if batch.lost { 0 } else { self.nodes.len() }, InitialSamples::default);
        for (index, initial) in all.iter_mut().enumerate() {
            let series = self.series(ValueId(index), batch);
            if !series.times.is_empty() {
                let rows = series.times.len().saturating_sub(INITIAL_SAMPLE_COUNT)..series.times.len();
                initial.times.extend_from_slice(&series.times[rows.clone()]);
                initial.values.extend_from(series.values, rows);
                initial.keep_last(INITIAL_SAMPLE_COUNT);
            }
        }
        self.initial_samples = all;
    }

    /// Puts the recorded samples before those of `batch`, the first of the cut, which has just been computed.
    #[inline]
    pub fn prepend_initial_samples(&mut self, batch: &Batch, taps: &[Tap]) {
        if self.initial_samples.is_empty() {
            return;
        }
        let mut all = std::mem::take(&mut self.initial_samples);
        if batch.lost {
            return;
        }
        for tap in taps {
            if let Tap::Value(value) = tap {
                all[value.0].keep_last(TAPPED_SAMPLE_COUNT);
            }
        }
        // Values share their lists of instants, so all are read before any is replaced.
        for (index, initial) in all.iter_mut().enumerate() {
            let series = self.series(ValueId(index), batch);
            if !series.times.is_empty() {
                initial.times.extend_from_slice(series.times);
                initial.values.extend_from(series.values, 0..series.times.len());
            }
        }
        for (index, InitialSamples { times, values }) in all.into_iter().enumerate() {
            let node = &mut self.nodes[index];
            (node.column, node.line, node.values, self.lines[index]) = (None, index, values, times);
        }
    }
}
