//! One signal, in the runs that a spec is being mined from.

use super::SignalAcrossRuns;
use crate::Range;
use crate::numbers::compute_mean;
use crate::plan::Signal;
use crate::summary::{SignalStatistics, ValueType};

pub struct TrainingSignal<'a> {
    pub signal: &'a Signal,
    /// Also has the runs that are left out.
    pub all: &'a SignalAcrossRuns<'a>,
    pub runs: Vec<&'a SignalStatistics>,
    pub value_type: ValueType,
    /// Over all training runs, if it is a number in each.
    pub range: Option<Range>,
}

impl<'a> TrainingSignal<'a> {
    pub fn new(all: &'a SignalAcrossRuns<'a>, training_runs: &[usize]) -> Self {
        let runs: Vec<_> = training_runs.iter().map(|&run| &*all.runs[run]).collect();
        let value_type = runs.iter().map(|run| run.value_type).max().unwrap_or_default();
        let signal = Self { signal: &all.signal, all, runs, value_type, range: None };
        Self { range: signal.compute_union(|run| run.range), ..signal }
    }

    /// The union of a range over all training runs, if each has it.
    pub fn compute_union(&self, measure: impl Fn(&SignalStatistics) -> Option<Range>) -> Option<Range> {
        self.runs.iter().try_fold(Range::EMPTY, |union, run| Some(union.union(measure(run)?)))
    }

    /// The greatest fraction of a run's range that `measure` amounts to. It is infinite if a run lacks the measure.
    pub fn compute_max_fraction(&self, measure: impl Fn(&SignalStatistics) -> Option<f64>) -> f64 {
        let fractions =
            self.runs.iter().map(|run| Some(measure(run)? / run.range?.width()).filter(|fraction| !fraction.is_nan()));
        fractions.map(|fraction| fraction.unwrap_or(f64::INFINITY)).fold(0.0, f64::max)
    }

    /// The mean width of its range within a run.
    pub fn compute_typical_width(&self) -> f64 {
        compute_mean(self.runs.iter().filter_map(|run| run.range).map(Range::width))
    }

    /// Its smallest step in any run, which for a quantized sensor is the quantum.
    pub fn compute_resolution(&self) -> f64 {
        let steps = self.runs.iter().filter_map(|run| run.dynamics.as_ref()).map(|dynamics| dynamics.resolution);
        steps.reduce(f64::min).unwrap_or(0.0)
    }

    pub fn compute_min_change_count(&self) -> u64 {
        self.runs.iter().map(|run| run.change_count()).min().unwrap_or(0)
    }

    pub fn count_samples(&self) -> u64 {
        self.runs.iter().fold(0, |count, run| count.saturating_add(run.sample_count))
    }
}
