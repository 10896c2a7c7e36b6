//! Estimates a field's period from its timestamps, and finds its outages.

use std::hash::{DefaultHasher, Hash, Hasher};

use upheld_signal::{Instant, StreamTiming, Time, Timebase, Timeouts, Values};
use upheld_spec::program::Freshness;

use super::gaps::LongestGaps;
use crate::values::{INITIAL_SAMPLE_COUNT, Series};

/// A stream with fewer samples has a period only if they are evenly spaced. A cut retains this many earlier samples.
const FEW_SAMPLES: usize = INITIAL_SAMPLE_COUNT;

#[derive(Clone)]
pub struct Cadence {
    timebase: Timebase,
    freshness: Option<Freshness>,
    timing: StreamTiming,
    /// The first samples: each timestamp, and a hash of the value if that is discrete.
    initial_samples: Vec<(Time, Option<u64>)>,
    /// A shorter gap is never an outage, and is not recorded.
    long_gap_threshold: Time,
    long_gaps: LongestGaps,
    long_gap_count: u64,
    long_gap_total: Time,
}

/// The number of nonzero gaps between some samples, and the longest.
#[derive(Clone, Copy, Default)]
pub struct GapSummary {
    pub count: u64,
    pub longest: Time,
}

impl GapSummary {
    #[inline]
    pub fn new(times: &[Instant]) -> Self {
        let gaps = times.windows(2).map(|pair| pair[1].since(pair[0]));
        gaps.fold(Self::default(), |all, gap| Self {
            count: all.count + u64::from(gap != 0),
            longest: all.longest.max(gap),
        })
    }
}

/// A time in which a field has no current sample.
#[derive(Clone, Copy)]
pub struct Outage {
    /// The last sample before it, or `None` before the first sample.
    pub last_sample: Option<Time>,
    /// When the next sample was due.
    pub start: Time,
    /// When the timeout expired.
    pub timed_out: Time,
    pub end: Time,
}

impl Cadence {
    pub fn new(timebase: Timebase, freshness: Option<Freshness>) -> Self {
        Self {
            timebase,
            freshness,
            timing: StreamTiming::default(),
            initial_samples: Vec::new(),
            long_gap_threshold: match freshness {
                None => Timeouts::minimum(timebase),
                Some(Freshness::Expires(expiry)) => expiry,
                Some(Freshness::Held | Freshness::Event) => Time::MAX,
            },
            long_gaps: LongestGaps::default(),
            long_gap_count: 0,
            long_gap_total: 0,
        }
    }

    /// Takes a batch's samples, of which there is at least one. `gaps` summarizes those between them.
    #[inline(always)]
    pub fn observe(&mut self, series: Series, gaps: GapSummary) {
        let (first, last) = (series.times[0].stamp(), series.times[series.times.len() - 1].stamp());
        if self.initial_samples.len() < FEW_SAMPLES {
            self.record_initial_samples(series);
        }
        let longest = gaps.longest.max(first.saturating_sub(self.timing.last));
        if longest > self.long_gap_threshold {
            self.record_long_gaps(series.times);
        }
        self.timing.sample_count += gaps.count + u64::from(first > self.timing.last);
        self.timing.longest_gap = self.timing.longest_gap.max(longest);
        self.timing.last = last;
    }

    #[cold]
    fn record_initial_samples(&mut self, series: Series) {
        if self.initial_samples.is_empty() {
            let first = series.times[0].stamp();
            self.timing = StreamTiming { sample_count: 1, first, last: first, longest_gap: 0 };
        }
        for (row, instant) in series.times.iter().enumerate() {
            if self.initial_samples.len() == FEW_SAMPLES {
                break;
            }
            if self.initial_samples.last().is_none_or(|(last, _)| *last < instant.stamp()) {
                self.initial_samples.push((instant.stamp(), hash_discrete_value(series.values, row)));
            }
        }
    }

    #[inline(never)]
    fn record_long_gaps(&mut self, times: &[Instant]) {
        let mut previous = self.timing.last;
        for timestamp in times.iter().map(|instant| instant.stamp()) {
            let gap = timestamp.saturating_sub(previous);
            if gap > self.long_gap_threshold {
                self.long_gaps.insert(previous, timestamp);
                self.long_gap_count += 1;
                self.long_gap_total = self.long_gap_total.saturating_add(gap);
            }
            previous = timestamp;
        }
    }

    /// `None` for a stream that is latched, irregular, or published on change.
    fn estimate_period(&self) -> Option<Time> {
        let mean = self.timing.mean_period()?;
        let (span, max_burst) = (self.timing.last.saturating_sub(self.timing.first), self.timebase.unit() / 2);
        if self.timing.sample_count < FEW_SAMPLES as u64 {
            let is_one_burst = self.timing.sample_count <= 3 && span < max_burst;
            return (self.is_evenly_spaced() && !self.is_toggling() && !is_one_burst).then_some(mean);
        }
        // A heartbeat bit toggles too, but evenly.
        if self.is_toggling() && !self.is_evenly_spaced() {
            return None;
        }
        let mean_burst = span.saturating_sub(self.long_gap_total) / (self.long_gap_count + 1) as Time;
        if self.long_gap_count >= 2 && mean_burst < max_burst {
            let gaps = self.long_gaps.to_sorted().into_iter().map(|(start, end)| end.saturating_sub(start));
            return Some(mean.max(find_median(gaps.collect())));
        }
        Some(mean)
    }

    /// Whether over half of the gaps between the first samples are within 25% of their median.
    fn is_evenly_spaced(&self) -> bool {
        let gaps: Vec<_> = self.initial_samples.array_windows().map(|[a, b]| b.0.saturating_sub(a.0)).collect();
        let median = find_median(gaps.clone());
        2 * gaps.iter().filter(|gap| gap.abs_diff(median) <= median.unsigned_abs() / 4).count() > gaps.len()
    }

    /// Whether the first samples alternate between two discrete values, as a flag that is published on change does.
    fn is_toggling(&self) -> bool {
        let samples = &self.initial_samples;
        let [(_, Some(a)), (_, Some(b)), ..] = samples[..] else { return false };
        a != b && samples.iter().zip([a, b].into_iter().cycle()).all(|(sample, expected)| sample.1 == Some(expected))
    }

    /// The outages in a `run`, given as its first and last timestamp, in order.
    ///
    /// `None` if there are more than [`MAX_GAPS`](super::gaps::MAX_GAPS).
    pub fn find_outages(&self, run: (Time, Time)) -> Option<Vec<Outage>> {
        let (due_after, timeouts) = match self.freshness {
            _ if self.timing.sample_count == 0 => return Some(Vec::new()),
            Some(Freshness::Held | Freshness::Event) => return Some(Vec::new()),
            Some(Freshness::Expires(expiry)) => (expiry, Timeouts { first_sample: expiry, next_sample: expiry }),
            None => {
                let period = self.estimate_period();
                (period.unwrap_or(0), self.timing.infer_timeouts(period, run, self.timebase))
            }
        };
        if self.long_gaps.longest_evicted > timeouts.next_sample {
            return None;
        }
        let StreamTiming { first, last, .. } = self.timing;
        let is_late = first.saturating_sub(run.0) > timeouts.first_sample;
        let late = is_late.then_some(Outage { last_sample: None, start: run.0, timed_out: first, end: first });
        let gaps = self.long_gaps.to_sorted().into_iter().chain([(last, run.1)]);
        let stops = gaps.filter(|(sample, next)| next.saturating_sub(*sample) > timeouts.next_sample);
        let stops = stops.map(|(sample, next)| Outage {
            last_sample: Some(sample),
            start: sample.saturating_add(due_after),
            timed_out: sample.saturating_add(timeouts.next_sample),
            // The run includes its last timestamp.
            end: next.saturating_add(Time::from(sample == last)),
        });
        Some(late.into_iter().chain(stops).collect())
    }
}

fn find_median(mut gaps: Vec<Time>) -> Time {
    let middle = (gaps.len() - 1) / 2;
    *gaps.select_nth_unstable(middle).1
}

/// `None` for a fraction or an array.
fn hash_discrete_value(values: &Values, row: usize) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    match values {
        Values::Text(texts) => texts.get(row).hash(&mut hasher),
        Values::Array(_) | Values::Complex(_) => return None,
        _ => Some(values.float(row)).filter(|number| number.fract() == 0.0)?.to_bits().hash(&mut hasher),
    }
    Some(hasher.finish())
}
