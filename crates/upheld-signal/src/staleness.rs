//! When a stream has stopped or has begun late.

use crate::{Time, Timebase};

/// A stream has stopped when it is silent for more than this many periods.
const STOP_PERIODS: Time = 10;
/// A stream has begun late when its first sample comes after more than this many periods.
const LATE_PERIODS: Time = 5;

/// The timestamps of one stream's samples, summarized. Samples that share a timestamp count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamTiming {
    pub sample_count: u64,
    pub first: Time,
    pub last: Time,
    /// The longest time between two consecutive samples.
    pub longest_gap: Time,
}

/// Why a stream has no current sample in a part of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staleness {
    Stopped,
    BeganLate,
}

/// The longest silences that are normal for a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// From the run's start to the first sample.
    pub first_sample: Time,
    /// From a sample to the next one, or to the run's end.
    pub next_sample: Time,
}

impl Timeouts {
    /// The lower bound of an inferred `next_sample`: 1.25 s, so that a 1 Hz heartbeat with jitter is no outage, or 1 row.
    pub fn minimum(timebase: Timebase) -> Time {
        timebase.unit() * 5 / 4
    }

    /// The timeouts of a stream with this `period`, in a run from `start` to `end`.
    fn for_period(period: Time, (start, end): (Time, Time), timebase: Timebase) -> Self {
        let half_run = end.saturating_sub(start) / 2;
        // A recorder takes up to 2 s to discover its topics.
        let bounds = [(LATE_PERIODS, 2 * timebase.unit()), (STOP_PERIODS, Self::minimum(timebase))];
        let [first_sample, next_sample] =
            bounds.map(|(count, minimum)| period.saturating_mul(count).max(minimum.min(half_run)));
        Self { first_sample, next_sample }
    }
}

impl StreamTiming {
    /// The mean gap between samples. Of two or more gaps the longest is left out, since it may be an outage.
    pub fn mean_period(&self) -> Option<Time> {
        let span = self.last.saturating_sub(self.first);
        match self.sample_count {
            0 | 1 => None,
            2 => Some(span),
            count => Some((span - self.longest_gap) / (count - 2) as Time),
        }
    }

    /// Whether the stream has stopped or has begun late in a `run`, given as its first and last timestamp.
    ///
    /// `None` guarantees that the monitor infers neither, so the stream needs no `hold`. The converse does not hold: the
    /// monitor also exempts irregular streams, and ignores an outage that a rule hardly depends on.
    ///
    /// ```
    /// use upheld_signal::{SECOND, Staleness, StreamTiming, Timebase};
    ///
    /// let timing = StreamTiming { sample_count: 121, first: 0, last: 12 * SECOND, longest_gap: SECOND / 10 };
    /// assert_eq!(timing.find_staleness((0, 13 * SECOND), Timebase::Nanoseconds), None);
    /// assert_eq!(timing.find_staleness((0, 20 * SECOND), Timebase::Nanoseconds), Some(Staleness::Stopped));
    /// assert_eq!(timing.find_staleness((-5 * SECOND, 12 * SECOND), Timebase::Nanoseconds), Some(Staleness::BeganLate));
    /// ```
    pub fn find_staleness(&self, run: (Time, Time), timebase: Timebase) -> Option<Staleness> {
        let timeouts = self.infer_timeouts(self.mean_period(), run, timebase);
        if self.sample_count == 0 {
            None
        } else if self.longest_gap.max(run.1.saturating_sub(self.last)) > timeouts.next_sample {
            Some(Staleness::Stopped)
        } else {
            (self.first.saturating_sub(run.0) > timeouts.first_sample).then_some(Staleness::BeganLate)
        }
    }

    /// A stream with no `period` never stops, and the time from its first sample to the run's end stands in for one.
    pub fn infer_timeouts(&self, period: Option<Time>, run: (Time, Time), timebase: Timebase) -> Timeouts {
        let timeouts = Timeouts::for_period(period.unwrap_or(run.1.saturating_sub(self.first)), run, timebase);
        if period.is_some() { timeouts } else { Timeouts { next_sample: Time::MAX, ..timeouts } }
    }
}
