//! Filters, which give one sample for each of their operand's.

use upheld_signal::{Instant, Time, Timebase, Values};
use upheld_spec::program::Filter;

use super::Series;
use crate::engine::Clock;

#[derive(Clone)]
pub struct Smoother {
    filter: Filter,
    timebase: Timebase,
    last: Option<(Time, f64)>,
    /// For the derivative, the last sample of an earlier stamp.
    earlier: Option<(Time, f64)>,
    /// The integral, or the number of turns that unwrapping adds.
    total: f64,
}

impl Smoother {
    pub fn new(filter: Filter, timebase: Timebase) -> Self {
        Self { filter, timebase, last: None, earlier: None, total: 0.0 }
    }

    pub fn advance(&mut self, of: Series, clock: &Clock, times: &mut Vec<Instant>, values: &mut Vec<f64>) {
        if clock.lost {
            *self = Self::new(self.filter, self.timebase);
        }
        // What was lost can never be added up.
        if clock.has_lost && self.filter == Filter::Integral {
            return;
        }
        for (row, &at) in of.times.iter().enumerate() {
            if let Some(value) = self.next(at.stamp(), of.values.float(row), clock.start.stamp()) {
                times.push(at);
                values.push(value);
            }
        }
    }

    fn next(&mut self, stamp: Time, value: f64, start: Time) -> Option<f64> {
        match self.filter {
            // One bad sample shows, and does not spoil those after it.
            Filter::LowPass(_) | Filter::Unwrap(_) if !value.is_finite() => Some(value),
            Filter::LowPass(constant) => {
                let smoothed = self.last.map_or(value, |(then, smoothed)| {
                    smoothed - (value - smoothed) * (then.saturating_sub(stamp) as f64 / constant as f64).exp_m1()
                });
                self.last = Some((stamp, smoothed));
                Some(smoothed)
            }
            Filter::Derivative => {
                self.earlier = self.last.replace((stamp, value)).filter(|&(then, _)| then < stamp).or(self.earlier);
                self.earlier.map(|(then, before)| (value - before) / self.timebase.as_f64(stamp.saturating_sub(then)))
            }
            Filter::Unwrap(turn) => {
                let previous = self.last.replace((stamp, value)).map_or(value, |(_, previous)| previous);
                self.total -= ((value - previous) / turn.get()).round();
                Some(value + self.total * turn.get())
            }
            Filter::Integral => {
                let now = stamp.max(start);
                if let Some((then, held)) = self.last.replace((now, value)).filter(|&(then, _)| then < now) {
                    self.total += held * self.timebase.as_f64(now.saturating_sub(then));
                }
                Some(self.total)
            }
        }
    }
}

/// The running extreme of `of`, going on from `held`. Gives the line that it shares. What was lost may have held it.
pub fn extreme(of: Series, is_greatest: bool, held: &Values, clock: &Clock, out: &mut Values) -> Option<usize> {
    if clock.has_lost {
        return None;
    }
    let mut best = (!held.is_empty()).then_some((held, 0));
    for (row, &at) in of.times.iter().enumerate() {
        let stays = |&(values, index): &(&Values, usize)| {
            let exact = values.integer(index).zip(of.values.integer(row)).map(|(old, new)| old.cmp(&new));
            let order = exact.or_else(|| values.float(index).partial_cmp(&of.values.float(row)));
            at > clock.start && order.map_or(of.values.float(row).is_nan(), |order| order.is_gt() == is_greatest)
        };
        let (values, index) = *best.insert(best.filter(stays).unwrap_or((of.values, row)));
        out.extend_from(values, index..index + 1);
    }
    Some(of.line)
}
