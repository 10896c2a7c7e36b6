//! A closed range of floats.

use serde::{Deserialize, Serialize};

/// A minimum and a maximum. Where they are of different quantities, `low` may be above `high`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 2]", into = "[f64; 2]")]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub(crate) const EMPTY: Self = Self::new(f64::INFINITY, f64::NEG_INFINITY);
    pub(crate) const UNBOUNDED: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub(crate) const NONNEGATIVE: Self = Self::new(0.0, f64::INFINITY);

    pub(crate) const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub(crate) const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub(crate) fn union_all(ranges: impl IntoIterator<Item = Self>) -> Self {
        ranges.into_iter().fold(Self::EMPTY, Self::union)
    }

    /// The range of the finite values.
    pub(crate) fn of_finite(values: impl IntoIterator<Item = f64>) -> Self {
        Self::union_all(values.into_iter().filter(|value| value.is_finite()).map(Self::point))
    }

    /// Skips NaN.
    pub(crate) fn include(&mut self, value: f64) {
        *self = self.union(Self::point(value));
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub(crate) fn expand(self, margin: f64) -> Self {
        Self::new(self.low - margin, self.high + margin)
    }

    pub(crate) fn swap_ends(self) -> Self {
        Self::new(self.high, self.low)
    }

    pub(crate) fn width(self) -> f64 {
        self.high - self.low
    }

    pub(crate) fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub(crate) fn if_finite(self) -> Option<Self> {
        (self.low.is_finite() && self.high.is_finite()).then_some(self)
    }
}

impl From<[f64; 2]> for Range {
    fn from([low, high]: [f64; 2]) -> Self {
        Self { low, high }
    }
}

impl From<Range> for [f64; 2] {
    fn from(range: Range) -> Self {
        [range.low, range.high]
    }
}
