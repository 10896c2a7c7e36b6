//! The statistics of one signal in one run. The aliases are the field names of format version 1.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use upheld_signal::Time;

use super::{CellStatistics, GridSeries, Moments};
use crate::{Expression, Range};

/// A signal with more distinct values is not a set of codes.
pub const MAX_DISTINCT_VALUES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    #[default]
    #[serde(alias = "truth")]
    Boolean,
    #[serde(alias = "whole")]
    Integer,
    Real,
    /// In nanoseconds, or rows.
    Time,
    Text,
    Array,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Every range is of finite values alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SignalStatistics {
    #[serde(alias = "samples")]
    pub sample_count: u64,
    #[serde(alias = "nature")]
    pub value_type: ValueType,
    /// From the run's start.
    #[serde(alias = "first")]
    pub first_time: Time,
    #[serde(skip_serializing_if = "is_default")]
    pub has_non_finite: bool,
    /// Its samples stop or begin late, so that a rule on it may need a `hold`.
    #[serde(skip_serializing_if = "is_default")]
    pub may_be_stale: bool,
    /// Its values are too large for floats, and are stored as offsets from the first. Only their steps are meaningful.
    #[serde(skip_serializing_if = "is_default")]
    pub is_relative: bool,
    /// Each distinct value as a literal, or none if there are too many.
    #[serde(skip_serializing_if = "is_default")]
    pub values: BTreeSet<Expression>,
    /// For arrivals, the mean gap and the longest.
    #[serde(skip_serializing_if = "is_default")]
    pub range: Option<Range>,
    #[serde(alias = "motion", skip_serializing_if = "is_default")]
    pub dynamics: Option<Box<Dynamics>>,
    /// The range in each value of the user's mode.
    #[serde(alias = "modes", skip_serializing_if = "is_default")]
    pub mode_ranges: BTreeMap<Expression, Range>,
    #[serde(skip_serializing_if = "is_default")]
    pub cells: Option<Box<CellStatistics>>,
    /// One for a finite signal that varies, or one for each member where it is pooled over a fleet.
    #[serde(skip_serializing_if = "is_default")]
    pub series: Vec<GridSeries>,
}

/// How a number changed over the run, if it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dynamics {
    #[serde(alias = "start")]
    pub initial: Range,
    /// It reached `low` or more, and `high` or less.
    pub reached: Range,
    /// From each sample to the next.
    pub steps: Option<Range>,
    #[serde(alias = "changes")]
    pub change_count: u64,
    /// The smallest step that is not zero.
    #[serde(default)]
    pub resolution: f64,
    /// The longest time from the sample before a run of equal samples to the sample after it.
    #[serde(default)]
    pub longest_constant: Option<Time>,
    /// The furthest that it fell below its running maximum, negated, and that it rose above its running minimum.
    #[serde(alias = "retreats")]
    pub reversals: Range,
    /// The range from each of some times to the end.
    #[serde(alias = "tails")]
    pub suffix_ranges: Vec<(Time, Range)>,
    /// The range over the last tenth of the run.
    #[serde(alias = "ending")]
    pub final_range: Range,
    pub recurrences: Vec<(Time, Range)>,
    pub moments: Option<Moments>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: RangeHistory,
}

/// The range of the values so far, and of the steps so far, each time that it has grown markedly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RangeHistory {
    pub values: Vec<(Time, Range)>,
    pub steps: Vec<(Time, Range)>,
}

impl RangeHistory {
    const GROWTH_FACTOR: f64 = 1.2;

    pub fn record(&mut self, time: Time, values: Range, steps: Range) {
        for (records, range) in [(&mut self.values, values), (&mut self.steps, steps)] {
            let has_grown = records.last().is_none_or(|(_, last)| range.width() > Self::GROWTH_FACTOR * last.width());
            records.extend(range.if_finite().filter(|_| has_grown).map(|range| (time, range)));
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        self.steps.extend(other.steps);
        self
    }
}

/// The last entry that is not after `time`.
pub fn find_range_at(entries: &[(Time, Range)], time: Time) -> Option<Range> {
    entries.iter().rfind(|(from, _)| *from <= time).map(|(_, range)| *range)
}

impl SignalStatistics {
    /// Contains every value from `time` on.
    pub fn get_range_after(&self, time: Time) -> Option<Range> {
        self.dynamics.as_ref().and_then(|dynamics| find_range_at(&dynamics.suffix_ranges, time)).or(self.range)
    }

    pub fn get_recurrence(&self, period: Time) -> Option<Range> {
        self.dynamics.as_ref().map_or(self.range, |dynamics| find_range_at(&dynamics.recurrences, period))
    }

    /// A range of some of its values, or its only value.
    pub fn get_values(&self, select: fn(&Dynamics) -> Range) -> Option<Range> {
        self.dynamics.as_deref().map(select).or(self.range)
    }

    /// A range of differences between its values, which is zero if it is constant.
    pub fn get_differences(&self, select: fn(&Dynamics) -> Option<Range>) -> Option<Range> {
        self.dynamics.as_deref().map_or(self.range.map(|_| Range::point(0.0)), select)
    }

    /// `None` if a step may be NaN.
    pub fn get_finite_steps(&self) -> Option<Range> {
        self.get_differences(|dynamics| dynamics.steps).filter(|_| !self.has_non_finite)
    }

    pub fn change_count(&self) -> u64 {
        self.dynamics.as_ref().map_or(0, |dynamics| dynamics.change_count)
    }

    pub fn moments(&self) -> Option<Moments> {
        self.dynamics.as_ref()?.moments
    }

    /// Its only value, if it is constant.
    pub fn get_constant(&self) -> Option<&Expression> {
        self.values.first().filter(|_| self.values.len() == 1)
    }

    fn merge_dynamics(&self, other: &Self) -> Option<Dynamics> {
        let union = |select: &dyn Fn(&Self) -> Option<Range>| Some(select(self)?.union(select(other)?));
        let both = [&self.dynamics, &other.dynamics].into_iter().flatten();
        let periods = both.clone().next()?.recurrences.iter().map(|(period, _)| *period);
        let starts: BTreeSet<Time> = both.clone().flat_map(|own| &own.suffix_ranges).map(|(from, _)| *from).collect();
        let [own_constant, other_constant] = [self, other].map(|own| own.dynamics.as_ref()?.longest_constant);
        Some(Dynamics {
            initial: union(&|own| own.get_values(|dynamics| dynamics.initial))?,
            reached: union(&|own| own.get_values(|dynamics| dynamics.reached))?,
            steps: union(&|own| own.get_differences(|dynamics| dynamics.steps)),
            change_count: self.change_count().max(other.change_count()),
            resolution: both.clone().map(|own| own.resolution).reduce(f64::min)?,
            longest_constant: own_constant.zip(other_constant).map(|(own, other)| own.max(other)),
            reversals: union(&|own| own.get_differences(|dynamics| Some(dynamics.reversals)))?,
            suffix_ranges: starts
                .into_iter()
                .filter_map(|from| Some((from, union(&|own| own.get_range_after(from))?)))
                .collect(),
            final_range: union(&|own| own.get_values(|dynamics| dynamics.final_range))?,
            recurrences: periods
                .filter_map(|period| Some((period, union(&|own| own.get_recurrence(period))?)))
                .collect(),
            history: both.clone().map(|own| own.history.clone()).reduce(RangeHistory::merge)?,
            moments: both.filter_map(|own| own.moments).reduce(Moments::merge).filter(|moments| moments.is_finite()),
        })
    }

    /// The statistics that hold for both of two members of a fleet.
    pub fn merge(self, other: &Self) -> Self {
        let dynamics = self.merge_dynamics(other).map(Box::new);
        let mut values: BTreeSet<_> = self.values.union(&other.values).cloned().collect();
        if self.values.is_empty() || other.values.is_empty() || values.len() > MAX_DISTINCT_VALUES {
            values.clear();
        }
        let mut mode_ranges = self.mode_ranges;
        for (mode, &range) in &other.mode_ranges {
            mode_ranges.entry(mode.clone()).and_modify(|own| *own = own.union(range)).or_insert(range);
        }
        let has_all_series = !self.series.is_empty() && !other.series.is_empty();
        // Each member has its own subswarms.
        let cells = self.cells.zip(other.cells.as_ref()).and_then(|(own, other)| {
            let is_equal = (own.length, own.width, &own.constants) == (other.length, other.width, &other.constants);
            is_equal.then(|| Box::new(CellStatistics { partitions: Vec::new(), ..*own }))
        });
        Self {
            sample_count: self.sample_count.min(other.sample_count),
            value_type: self.value_type.max(other.value_type),
            first_time: self.first_time.max(other.first_time),
            has_non_finite: self.has_non_finite || other.has_non_finite,
            may_be_stale: self.may_be_stale || other.may_be_stale,
            is_relative: self.is_relative || other.is_relative,
            values,
            range: self.range.zip(other.range).map(|(own, other)| own.union(other)),
            dynamics,
            mode_ranges,
            cells,
            series: if has_all_series { [self.series, other.series.clone()].concat() } else { Vec::new() },
        }
    }
}
