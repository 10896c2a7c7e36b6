//! The gaps between a topic's messages, as `age` measures them.

use upheld_signal::{Batch, Instant, Time};

use super::{SignalStatistics, ValueType};
use crate::Range;

#[derive(Default)]
pub struct GapAccumulator {
    message_count: u64,
    /// How long `age` had counted when the first message came.
    first_wait: Time,
    last_timestamp: Option<Time>,
    longest_gap: Time,
    total_gap: Time,
}

impl GapAccumulator {
    /// `batch_start` is where the previous batch ended, and `origin` is the start of the uncut run.
    pub fn push(&mut self, times: &[Instant], batch: &Batch, batch_start: Time, origin: Time) {
        if batch.lost && self.last_timestamp.is_some() {
            self.add_gap_until(batch_start);
            self.last_timestamp = Some(batch.until);
        }
        for timestamp in times.iter().map(|time| time.stamp()) {
            if self.last_timestamp.is_none() && timestamp >= batch.start {
                self.first_wait = timestamp.saturating_sub(origin);
            }
            if timestamp >= batch.start {
                self.add_gap_until(timestamp);
                self.message_count += 1;
            }
            self.last_timestamp = Some(timestamp);
        }
    }

    fn add_gap_until(&mut self, timestamp: Time) {
        let gap = self.last_timestamp.map_or(0, |last| timestamp.saturating_sub(last));
        self.longest_gap = self.longest_gap.max(gap);
        self.total_gap = self.total_gap.saturating_add(gap);
    }

    pub fn finish(mut self, end: Time) -> SignalStatistics {
        self.add_gap_until(end);
        SignalStatistics {
            sample_count: self.message_count,
            value_type: ValueType::Time,
            first_time: self.first_wait,
            range: Range::new(self.total_gap as f64 / self.message_count as f64, self.longest_gap as f64).if_finite(),
            ..SignalStatistics::default()
        }
    }
}
