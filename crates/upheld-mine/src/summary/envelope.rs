//! A signal's range in each of a bounded number of time buckets.

use upheld_signal::{SECOND, Time, Timebase};

use crate::Range;

const MAX_BUCKETS: usize = 128;
/// A suffix range starts at every so many buckets.
const SUFFIX_STRIDE: usize = 4;

/// Buckets are merged in pairs as the run grows. Their widths are powers of two, so that different runs align.
#[derive(Clone, Debug)]
pub struct Envelope {
    bucket_width: Time,
    closed: Vec<Range>,
    open: Range,
    open_end: Time,
}

impl Envelope {
    pub fn new(timebase: Timebase) -> Self {
        let bucket_width = if timebase == Timebase::Rows { 1 } else { SECOND / 64 };
        Self { bucket_width, closed: Vec::new(), open: Range::EMPTY, open_end: bucket_width }
    }

    /// Adds `value` at `time` from the run's start. `held` lasted until then. NaN is no value.
    #[inline]
    pub fn add(&mut self, time: Time, held: f64, value: f64) {
        if time >= self.open_end {
            self.advance_to(time, held);
        }
        self.open.include(value);
    }

    fn advance_to(&mut self, time: Time, held: f64) {
        while time >= self.open_end && self.open_end < Time::MAX {
            self.closed.push(std::mem::replace(&mut self.open, Range::EMPTY));
            if self.closed.len() == MAX_BUCKETS {
                self.closed = self.closed.chunks(2).map(|pair| pair[0].union(pair[1])).collect();
                self.bucket_width *= 2;
            }
            if time > self.open_end {
                self.open.include(held);
            }
            self.open_end = self.open_end.saturating_add(self.bucket_width);
        }
    }

    /// The range from some times to the end, wherever it narrows. The first is the whole run's.
    pub fn compute_suffix_ranges(&self) -> Vec<(Time, Range)> {
        let mut suffixes = Vec::new();
        let mut suffix = self.open;
        for (index, buckets) in self.closed.chunks(SUFFIX_STRIDE).enumerate().rev() {
            suffix = suffix.union(Range::union_all(buckets.iter().copied()));
            suffixes
                .extend(suffix.if_finite().map(|range| ((index * SUFFIX_STRIDE) as Time * self.bucket_width, range)));
        }
        suffixes.reverse();
        suffixes.dedup_by_key(|(_, range)| *range);
        suffixes
    }

    /// For some periods: every interval of that length has a value of `low` or more, and one of `high` or less.
    pub fn compute_recurrences(&self) -> Vec<(Time, Range)> {
        // The first bucket with values is only partly covered.
        let first = self.closed.iter().position(|bucket| bucket.if_finite().is_some());
        let covered = first.map_or(&[][..], |first| &self.closed[first + 1..]);
        let compute_recurrence = |bucket_count: usize| {
            // Wherever an interval starts, it contains all but one of its buckets entirely.
            let intervals = covered.windows(bucket_count - 1);
            let reached = intervals.map(|buckets| Range::union_all(buckets.iter().copied()).swap_ends());
            Some(((bucket_count as Time).checked_mul(self.bucket_width)?, Range::union_all(reached).if_finite()?))
        };
        [2, 4, 8, 16, 32].into_iter().filter_map(compute_recurrence).collect()
    }
}
