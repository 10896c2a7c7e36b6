//! Predicts the score that a new good run rarely exceeds, from a log-normal model of the left-out runs' scores.

use std::collections::{BTreeMap, BTreeSet};

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::numbers::compute_scatter;
use crate::templates::CalibrationGroup;

/// A run that scores more is unlike the others, and no useful bound would admit it.
pub const MAX_SCORE: f64 = 20.0;
/// The prior deviation of the scores' logarithms, and its weight in runs.
const PRIOR_DEVIATION: f64 = 0.4;
const PRIOR_WEIGHT: f64 = 3.0;
const DEFAULT_FALSE_ALARM_RATE: f64 = 0.05;

/// The group's fraction of the false-alarm budget, and its largest multiplier that still detects faults.
///
/// The fractions leave a reserve, since real scores have heavier tails than the model.
fn get_allowance(group: CalibrationGroup) -> (f64, f64) {
    match group {
        CalibrationGroup::Dynamic => (0.4, 60.0),
        CalibrationGroup::Sparse => (0.05, 60.0),
        CalibrationGroup::Temporal => (0.03, 60.0),
        CalibrationGroup::Redundancy => (0.15, 9.0),
        CalibrationGroup::Correlation => (0.03, 30.0),
        CalibrationGroup::Timing | CalibrationGroup::Latency => (0.05, 20.0),
        CalibrationGroup::RunDuration => (0.1, 5.0),
    }
}

/// The upper `tail` quantile of one more observation, in deviations that were estimated from `count`.
fn compute_prediction_quantile(count: f64, tail: f64) -> f64 {
    let distribution =
        StudentsT::new(0.0, 1.0, count - 1.0 + PRIOR_WEIGHT).expect("the degrees of freedom are positive");
    distribution.inverse_cdf(1.0 - tail) * (1.0 + 1.0 / count).sqrt()
}

/// For each group of bounds, each run's worst score.
pub struct GroupScores {
    run_count: usize,
    scores: BTreeMap<CalibrationGroup, Vec<f64>>,
}

impl GroupScores {
    pub fn new(run_count: usize) -> Self {
        Self { run_count, scores: BTreeMap::new() }
    }

    pub fn record(&mut self, group: CalibrationGroup, run: usize, score: f64) {
        let worst = &mut self.scores.entry(group).or_insert_with(|| vec![0.0; self.run_count])[run];
        *worst = worst.max(score);
    }

    pub fn get(&self, group: CalibrationGroup, run: usize) -> f64 {
        self.scores.get(&group).map_or(0.0, |scores| scores[run])
    }

    pub fn predict_multipliers(&self, runs: &[usize], false_alarm_rate: f64) -> BTreeMap<CalibrationGroup, f64> {
        use CalibrationGroup::{Correlation, Dynamic, Latency, Redundancy, RunDuration, Sparse, Temporal, Timing};
        let count = runs.len() as f64;
        let predict = |group| {
            let (budget_fraction, max_multiplier) = get_allowance(group);
            let tail = budget_fraction * false_alarm_rate;
            // A score below 1 says nothing about the tail, and its logarithm would dominate the others.
            let (mean, scatter) =
                compute_scatter(runs.iter().map(|&run| self.get(group, run).clamp(1.0, MAX_SCORE).ln()));
            let deviation = ((scatter + PRIOR_WEIGHT * PRIOR_DEVIATION.powi(2)) / (count - 1.0 + PRIOR_WEIGHT)).sqrt();
            let predicted = (mean + compute_prediction_quantile(count, tail) * deviation).exp();
            // The two limits of one Gaussian statistic need this much.
            let min_multiplier = compute_prediction_quantile(count, tail / 2.0);
            // A smaller budget than the default allows wider bounds.
            let max_multiplier = max_multiplier * min_multiplier
                / compute_prediction_quantile(count, budget_fraction * DEFAULT_FALSE_ALARM_RATE / 2.0);
            (group, predicted.min(max_multiplier).max(min_multiplier))
        };
        [Dynamic, Sparse, Temporal, Redundancy, Correlation, Timing, Latency, RunDuration].map(predict).into()
    }

    /// The groups that flag far more of `runs` than the budget allows, even with these multipliers.
    pub fn find_unreliable_groups(
        &self,
        runs: &[usize],
        multipliers: &BTreeMap<CalibrationGroup, f64>,
        false_alarm_rate: f64,
    ) -> BTreeSet<CalibrationGroup> {
        let is_unreliable = |(&group, &multiplier): (&CalibrationGroup, &f64)| {
            let violation_count = runs.iter().filter(|&&run| self.get(group, run) > multiplier).count();
            // The groups that detect the most are given up last.
            let max_count = match group {
                CalibrationGroup::Redundancy => (runs.len() as f64 * 0.6).max(1.0),
                CalibrationGroup::Dynamic | CalibrationGroup::RunDuration => {
                    (runs.len() as f64 * 3.0 * false_alarm_rate).max(1.0)
                }
                _ => runs.len() as f64 * 2.0 * false_alarm_rate,
            };
            (violation_count as f64 > max_count).then_some(group)
        };
        multipliers.iter().filter_map(is_unreliable).collect()
    }
}
