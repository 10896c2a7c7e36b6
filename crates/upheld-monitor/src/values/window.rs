//! Aggregates over a sliding window, at a constant cost for each sample.
//!
//! Nothing is ever subtracted from a total, so one huge or infinite sample leaves no trace once it has gone.

use std::collections::VecDeque;

use upheld_signal::{Instant, Time, Timebase};
use upheld_spec::program::Aggregate;

use super::Series;
use super::median::Median;
use crate::engine::Clock;

/// What an aggregate needs to know about some consecutive samples.
type Partial = [f64; 3];

#[derive(Clone)]
pub struct Slider {
    aggregate: Aggregate,
    width: Time,
    timebase: Timebase,
    inside: VecDeque<(Time, f64)>,
    nans: usize,
    /// For each of the oldest samples, newest first, the partial from it to the last of them.
    older: Vec<Partial>,
    /// The partial of all the other samples.
    newer: Option<Partial>,
    median: Median,
    held: Option<f64>,
    /// When the data began, or began again after a loss.
    since: Option<Instant>,
    is_full: bool,
}

impl Slider {
    pub fn new(aggregate: Aggregate, width: Time, timebase: Timebase) -> Self {
        let (inside, older, median) = Default::default();
        Self {
            aggregate,
            width,
            timebase,
            inside,
            nans: 0,
            older,
            newer: None,
            median,
            held: None,
            since: None,
            is_full: false,
        }
    }

    pub fn advance(&mut self, of: Series, clock: &Clock, times: &mut Vec<Instant>, values: &mut Vec<f64>) {
        if clock.lost {
            *self = Self { since: Some(clock.until), ..Self::new(self.aggregate, self.width, self.timebase) };
            return;
        }
        let full_at = self.since.get_or_insert(clock.origin).shifted(self.width);
        let counts_only = matches!(self.aggregate, Aggregate::Count | Aggregate::Rate);
        let mut row = 0;
        loop {
            let arrival = of.times.get(row).copied().unwrap_or(Instant::MAX);
            let expiry = self.inside.front().map_or(Instant::MAX, |&(stamp, _)| Instant::at(stamp).shifted(self.width));
            let at = arrival.min(if self.is_full { expiry } else { full_at });
            if at >= clock.until {
                return;
            }
            self.is_full |= at >= full_at;
            while self.inside.front().is_some_and(|&(stamp, _)| Instant::at(stamp).shifted(self.width) <= at) {
                self.pop();
            }
            if at == arrival {
                let value = if counts_only { 0.0 } else { of.values.float(row) };
                self.held = Some(value);
                if at >= clock.origin {
                    self.push(at.stamp(), value);
                }
                row += 1;
            }
            if self.is_full
                && let Some(result) = self.result()
            {
                times.push(at);
                values.push(result);
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, stamp: Time, value: f64) {
        self.inside.push_back((stamp, value));
        self.nans += usize::from(value.is_nan());
        match self.aggregate {
            Aggregate::Count | Aggregate::Rate => {}
            Aggregate::Median => self.median.push(value),
            _ => self.newer = self.joined(self.newer, Some(self.partial(value))),
        }
    }

    fn pop(&mut self) {
        if self.older.is_empty() && self.newer.take().is_some() {
            let mut rest = None;
            for &(_, value) in self.inside.iter().rev() {
                rest = self.joined(Some(self.partial(value)), rest);
                self.older.extend(rest);
            }
        }
        self.older.pop();
        let Some((_, value)) = self.inside.pop_front() else { return };
        self.nans -= usize::from(value.is_nan());
        if self.aggregate == Aggregate::Median {
            self.median.pop(value);
        }
    }

    #[inline]
    fn partial(&self, value: f64) -> Partial {
        match self.aggregate {
            Aggregate::Std => [1.0, value, value * 0.0],
            Aggregate::Rms => [value * value, value.abs(), value.abs()],
            _ => [value; 3],
        }
    }

    /// A sum, a minimum and a maximum; or for the deviation a count, a mean and a sum of squared deviations.
    #[inline]
    fn joined(&self, a: Option<Partial>, b: Option<Partial>) -> Option<Partial> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        if self.aggregate != Aggregate::Std {
            // NaN needs no care, since it is counted.
            return Some([a[0] + b[0], if a[1] < b[1] { a[1] } else { b[1] }, if a[2] > b[2] { a[2] } else { b[2] }]);
        }
        let (count, shift) = (a[0] + b[0], b[1] - a[1]);
        Some([count, a[1] + shift * b[0] / count, a[2] + b[2] + shift * shift * a[0] * b[0] / count])
    }

    #[inline(always)]
    fn result(&self) -> Option<f64> {
        let count = self.inside.len() as f64;
        let whole = || self.joined(self.older.last().copied(), self.newer).or_else(|| Some(self.partial(self.held?)));
        // Rounding must not carry the mean of equal samples away from them.
        let within = |mean: f64, low: f64, high: f64| {
            if mean < low {
                low
            } else if mean > high {
                high
            } else {
                mean
            }
        };
        match self.aggregate {
            Aggregate::Count => Some(count),
            Aggregate::Rate => Some(match (self.inside.front(), self.inside.back()) {
                (Some(first), Some(last)) if count > 1.0 => {
                    (count - 1.0) * self.timebase.unit() as f64 / (last.0 - first.0) as f64
                }
                _ => 0.0,
            }),
            _ if self.nans > 0 => Some(f64::NAN),
            Aggregate::Median => self.median.get().or(self.held),
            Aggregate::Min => whole().map(|[_, low, _]| low),
            Aggregate::Max => whole().map(|[.., high]| high),
            Aggregate::Sum => whole().map(|[sum, ..]| sum),
            Aggregate::Mean => whole().map(|[sum, low, high]| within(sum / count.max(1.0), low, high)),
            Aggregate::Rms => whole().map(|[sum, low, high]| within((sum / count.max(1.0)).sqrt(), low, high)),
            Aggregate::Std => whole().map(|[count, _, squares]| (squares / count).sqrt()),
        }
    }
}
