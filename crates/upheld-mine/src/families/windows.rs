//! Window statistics: means on several time scales, deviations, and frozen sensors.
//!
//! A real fault often shifts a level by a few deviations, well inside the extremes of single samples.

use upheld_signal::Time;

use super::Proposal;
use crate::Range;
use crate::dataset::{Dataset, SignalAcrossRuns, TrainingSignal};
use crate::numbers::compute_mean;
use crate::templates::{Bound, CalibrationGroup, Observation, Sides, Statistic};

/// Each window is about the run's length over one of these.
const MEAN_DIVISORS: [f64; 2] = [16.0, 4.0];
const DEVIATION_DIVISORS: [f64; 2] = [8.0, 2.0];
/// The least scale of a window statistic, as a fraction of its signal's noise, within these fractions of its range.
const NOISE_SCALE_FRACTION: f64 = 0.17;
const RANGE_SCALE_FRACTIONS: Range = Range::new(0.004, 0.02);
/// A signal that is constant for more than this fraction of a good run cannot be told from a frozen one.
const MAX_CONSTANT_FRACTION: f64 = 0.25;
/// Fewer equal samples in a row may be chance.
const MIN_FROZEN_SAMPLES: f64 = 8.0;
/// On a log scale.
const MIN_FROZEN_SCALE: f64 = 0.2;

/// A window statistic of one signal, and its extremes in each run.
pub struct WindowRanges {
    statistic: Statistic,
    ranges: Vec<Option<Range>>,
}

/// The windows that are about the median run length over each of `divisors`, and hold `min_samples` samples.
fn choose_windows(
    dataset: &Dataset<'_>,
    signal: &SignalAcrossRuns<'_>,
    divisors: &[f64],
    min_samples: f64,
) -> Vec<Time> {
    let Some(step) = dataset.grid_step() else { return Vec::new() };
    let periods = dataset
        .runs
        .iter()
        .zip(&signal.runs)
        .map(|(run, statistics)| run.length as f64 / statistics.sample_count as f64);
    let period = periods.fold(0.0, f64::max);
    let max_steps = (dataset.guaranteed_length / 4 * 3 / step).max(1);
    let choose_window = |divisor: &f64| {
        let exponent = (dataset.median_length as f64 / divisor / step as f64).log2().round().max(0.0) as u32;
        step << exponent.min(max_steps.ilog2())
    };
    let is_usable = |window: &Time| *window as f64 >= 0.9 * min_samples * period && *window < dataset.guaranteed_length;
    let mut windows: Vec<_> = divisors.iter().map(choose_window).filter(is_usable).collect();
    windows.dedup();
    windows
}

fn measure_windows(dataset: &Dataset<'_>, signal: &SignalAcrossRuns<'_>) -> Vec<WindowRanges> {
    let means = choose_windows(dataset, signal, &MEAN_DIVISORS, 2.0).into_iter().map(Statistic::WindowMean);
    let deviations =
        choose_windows(dataset, signal, &DEVIATION_DIVISORS, 4.0).into_iter().map(Statistic::WindowDeviation);
    let mut windows: Vec<_> =
        means.chain(deviations).map(|statistic| WindowRanges { statistic, ranges: Vec::new() }).collect();
    for (grid, run) in dataset.grids.iter().zip(&signal.runs) {
        let members = grid.resample_members(run);
        for WindowRanges { statistic, ranges } in &mut windows {
            ranges.push(statistic.measure_member_windows(&members, grid));
        }
    }
    windows
}

/// A fraction of the signal's noise, which is its deviation where it is steadiest. A take-off or a step widens the
/// signal's range, but says nothing about how much a steady level varies between runs.
fn compute_min_scale(proposal: &Proposal<'_>, signal: &TrainingSignal<'_>, windows: &[WindowRanges]) -> f64 {
    let width = signal.compute_typical_width();
    let deviations = windows.iter().find(|window| matches!(window.statistic, Statistic::WindowDeviation(_)));
    let noise = deviations.map_or(width, |deviations| {
        compute_mean(proposal.training_runs.iter().filter_map(|&run| deviations.ranges[run]).map(|range| range.low))
    });
    (NOISE_SCALE_FRACTION * noise).max(RANGE_SCALE_FRACTIONS.low * width).min(RANGE_SCALE_FRACTIONS.high * width)
}

pub fn propose_windows<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    // The wide margins of one or two runs would leave these no tighter than the level.
    if !proposal.is_calibrated() {
        return;
    }
    let windows = signal.all.window_ranges.get_or_init(|| measure_windows(proposal.dataset, signal.all));
    let min_scale = compute_min_scale(proposal, signal, windows);
    for WindowRanges { statistic, ranges } in windows {
        if proposal.training_runs.iter().all(|&run| ranges[run].is_some()) {
            let observations = ranges.iter().map(|range| range.map(Observation::from)).collect();
            let bound = Bound::new(statistic.clone(), CalibrationGroup::Dynamic, Sides::Both, observations);
            let is_deviation = matches!(statistic, Statistic::WindowDeviation(_));
            let informative_range = if is_deviation { Range::NONNEGATIVE } else { Range::UNBOUNDED };
            proposal.add_bound(signal, Bound { min_scale, informative_range, ..bound });
        }
    }
}

/// A signal that keeps changing in every run must not freeze.
pub fn propose_constant_duration<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let Some(bound) =
        proposal.measure_bound(signal, Statistic::ConstantDuration, CalibrationGroup::Timing, Sides::Upper)
    else {
        return;
    };
    let longest = bound.compute_observed_range(proposal.training_runs).high;
    let run_length = proposal.dataset.guaranteed_length as f64;
    let period = run_length * signal.runs.len() as f64 / signal.count_samples() as f64;
    if longest < MAX_CONSTANT_FRACTION * run_length && signal.runs.iter().all(|run| !run.series.is_empty()) {
        let min_limits = Range::point((2.0 * longest).max(MIN_FROZEN_SAMPLES * period));
        proposal.add_bound(
            signal,
            Bound {
                min_scale: MIN_FROZEN_SCALE,
                min_limits,
                informative_range: Range::new(0.0, 0.75 * run_length),
                ..bound
            },
        );
    }
}
