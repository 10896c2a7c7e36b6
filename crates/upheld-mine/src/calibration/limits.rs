//! The centre and scale of each extreme, with empirical-Bayes shrinkage of the scale, and the limits that follow.

use std::collections::BTreeMap;

use super::MIN_CALIBRATION_RUNS;
use crate::Range;
use crate::families::Proposal;
use crate::numbers::{compute_mean, compute_scatter, round_up};
use crate::summary::ValueType;
use crate::templates::{Bound, CalibrationGroup, Observation, Sides, Statistic};

/// How many runs' worth of weight the other extremes have in the scale of one.
const PRIOR_WEIGHT: f64 = 4.0;
/// An uncalibrated limit on a duration is this many times the longest that was observed.
const UNCALIBRATED_DURATION_FACTOR: f64 = 2.5;

/// One side of a bound. A lower side is negated, so that its extreme is a maximum too.
#[derive(Clone, Copy)]
struct Side<'a> {
    bound: &'a Bound,
    sign: f64,
}

/// What the training runs show of one side.
#[derive(Clone, Copy)]
struct Estimate {
    count: f64,
    centre: f64,
    scatter: f64,
    maximum: f64,
    /// Of the statistic, within runs and between them.
    squared_width: f64,
}

impl Estimate {
    fn variance(self) -> f64 {
        self.scatter / (self.count - 1.0).max(1.0)
    }
}

impl<'a> Side<'a> {
    fn list(bound: &'a Bound) -> impl Iterator<Item = Self> {
        let signs =
            [(Sides::Upper, -1.0), (Sides::Lower, 1.0)].into_iter().filter(|(opposite, _)| bound.sides != *opposite);
        signs.map(move |(_, sign)| Self { bound, sign })
    }

    fn pick(self, range: Range) -> f64 {
        if self.sign < 0.0 { range.low } else { range.high }
    }

    /// To the scale on which it is calibrated.
    fn transform(self, value: f64) -> f64 {
        self.sign * if self.bound.statistic.is_duration() { value.max(1.0).ln() } else { value }
    }

    fn invert(self, value: f64) -> f64 {
        if self.bound.statistic.is_duration() { (self.sign * value).exp() } else { self.sign * value }
    }

    fn get_extreme(self, observation: Observation) -> f64 {
        self.transform(self.pick(observation.extremes))
    }

    fn estimate(self, runs: &[usize]) -> Option<Estimate> {
        let observations = runs.iter().filter_map(|&run| self.bound.observations[run]);
        let extremes = observations.clone().map(|observation| self.get_extreme(observation));
        let maximum = extremes.clone().reduce(f64::max)?;
        let (centre, scatter) = compute_scatter(extremes);
        let width = if self.bound.statistic.is_duration() {
            1.0
        } else {
            compute_mean(observations.clone().map(|observation| observation.width))
        };
        let estimate = Estimate { count: observations.count() as f64, centre, scatter, maximum, squared_width: 0.0 };
        Some(Estimate { squared_width: width * width + 16.0 * estimate.variance(), ..estimate })
    }

    fn get_pool_key(self) -> (CalibrationGroup, bool) {
        (self.bound.group, self.bound.statistic.is_duration())
    }
}

pub struct ScaleModel<'a> {
    training_runs: &'a [usize],
    /// The mean ratio of an extreme's variance to its statistic's squared width, over the sides that are alike.
    pooled_ratios: BTreeMap<(CalibrationGroup, bool), f64>,
}

impl<'a> ScaleModel<'a> {
    pub fn fit(proposal: &Proposal<'a>) -> Self {
        let mut ratios = BTreeMap::<_, Vec<f64>>::new();
        for side in proposal.candidates.iter().filter_map(|candidate| candidate.as_bound()).flat_map(Side::list) {
            let ratio =
                side.estimate(proposal.training_runs).map(|estimate| estimate.variance() / estimate.squared_width);
            ratios.entry(side.get_pool_key()).or_default().extend(ratio.filter(|ratio| *ratio > 0.0));
        }
        let pooled_ratios = ratios.into_iter().map(|(key, ratios)| (key, compute_mean(ratios))).collect();
        Self { training_runs: proposal.training_runs, pooled_ratios }
    }

    fn compute_scale(&self, side: Side<'_>, estimate: Estimate) -> f64 {
        let prior_variance = self.pooled_ratios.get(&side.get_pool_key()).unwrap_or(&0.0) * estimate.squared_width;
        let scale = ((estimate.scatter + PRIOR_WEIGHT * prior_variance) / (estimate.count - 1.0 + PRIOR_WEIGHT)).sqrt();
        // Less would be rounding error in a 32-bit float.
        scale.max(side.bound.min_scale).max(estimate.centre.abs() * 1e-7)
    }

    /// The multiplier that each side would need to admit each of `runs`. A run that it admits anyway scores at most 1.
    pub fn score_runs(&self, bound: &Bound, runs: &[usize]) -> Vec<(usize, f64)> {
        let mut scores = Vec::new();
        for side in Side::list(bound) {
            let Some(estimate) = side.estimate(self.training_runs) else { continue };
            let scale = self.compute_scale(side, estimate);
            let min_limit = side.pick(bound.min_limits);
            let useless_limit = side.pick(bound.informative_range);
            for (run, observation) in runs.iter().filter_map(|&run| Some((run, bound.observations[run]?))) {
                let extreme = side.pick(observation.extremes);
                // A limit as far out as this is left out of the spec, and so admits any run.
                let capped = if side.sign * extreme > side.sign * useless_limit { useless_limit } else { extreme };
                let score = (side.transform(capped) - estimate.centre) / scale;
                scores.push((run, if side.sign * extreme <= side.sign * min_limit { score.min(1.0) } else { score }));
            }
        }
        scores
    }

    /// The limits are never inside what was observed, and are rounded outwards. A side that says nothing is infinite.
    pub fn compute_limits(&self, bound: &Bound, multiplier: Option<f64>) -> Range {
        let observed = bound.compute_observed_range(self.training_runs);
        let mut limits = Range::UNBOUNDED;
        for side in Side::list(bound) {
            let Some(estimate) = side.estimate(self.training_runs) else { continue };
            let limit = match multiplier.filter(|_| estimate.count >= MIN_CALIBRATION_RUNS as f64) {
                Some(multiplier) => estimate.centre + multiplier * self.compute_scale(side, estimate),
                None => estimate.maximum + compute_uncalibrated_margin(bound, estimate),
            };
            let [limit, centre] = [limit, estimate.centre].map(|value| side.sign * side.invert(value));
            let limit = limit.max(side.sign * side.pick(observed.union(bound.min_limits)));
            let tolerance = (limit - centre) / 5.0;
            let rounded = match bound.value_type {
                ValueType::Integer => round_up(limit.floor(), tolerance.max(1.0)),
                ValueType::Time => round_up(limit, tolerance.max(1.0)),
                _ => round_up(limit, tolerance),
            };
            let rounded = if side.sign < 0.0 && bound.is_nonnegative { rounded.min(0.0) } else { rounded };
            if rounded < side.sign * side.pick(bound.informative_range) {
                *(if side.sign < 0.0 { &mut limits.low } else { &mut limits.high }) = side.sign * rounded;
            }
        }
        limits
    }
}

/// One or two runs cannot show how runs vary, so the margin is as wide as the statistic's whole range, or wider.
fn compute_uncalibrated_margin(bound: &Bound, estimate: Estimate) -> f64 {
    let width = estimate.squared_width.sqrt();
    match bound.statistic {
        ref statistic if statistic.is_duration() => UNCALIBRATED_DURATION_FACTOR.ln(),
        Statistic::Step | Statistic::Increment | Statistic::Residual(_) => 2.0 * width.max(estimate.maximum.abs()),
        _ => width.max(0.1 * estimate.maximum.abs()),
    }
    .max(4.0 * bound.min_scale)
}
