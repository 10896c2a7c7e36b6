//! The paper's temporal patterns: next, eventually, eventually always, and always eventually.

use std::collections::BTreeSet;

use upheld_signal::Time;
use upheld_spec::syntax::Comparison;

use super::{Proposal, levels};
use crate::dataset::{Dataset, SignalClass, TrainingSignal};
use crate::numbers::floor_to_preferred;
use crate::plan::Feature;
use crate::summary::{SignalStatistics, ValueType};
use crate::templates::CalibrationGroup::Temporal;
use crate::templates::{Bound, ExactPattern, PatternKind, Sides, Statistic};
use crate::{MIN_SUPPORT, Range};

/// A signal has settled once it stays within this fraction of its range.
const SETTLED_FRACTION: f64 = 0.1;
/// A signal is smooth if no step is more than this fraction of its range.
const SMOOTH_FRACTION: f64 = 0.2;
/// A trend may be reversed by this fraction of the range.
const NOISE_FRACTION: f64 = 0.02;
/// The least scale of how far a run gets, as a fraction of the range.
const REACH_SCALE_FRACTION: f64 = 0.04;

fn compute_roughness(signal: &TrainingSignal<'_>) -> f64 {
    signal.compute_max_fraction(|run| Some(run.get_finite_steps()?.magnitude()))
}

fn measure<'a>(
    proposal: &Proposal<'a>,
    signal: &TrainingSignal<'a>,
    statistic: Statistic,
    sides: Sides,
) -> Option<Bound> {
    let bound = proposal.measure_bound(signal, statistic, Temporal, sides)?;
    let resolution = if bound.value_type == ValueType::Integer { 1.0 } else { signal.compute_resolution() };
    Some(Bound {
        min_scale: (0.1 * levels::compute_min_scale(signal)).max(levels::QUANTUM_SCALE_FRACTION * resolution),
        ..bound
    })
}

/// A Boolean that varies, but ends with the same value in every run.
pub fn propose_final_value<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let get_final_value = |run: &SignalStatistics| {
        let range =
            Statistic::FinalLevel.measure(run, None).filter(|range| range.width() == 0.0 && !run.has_non_finite)?;
        // That a matrix ends up without a special shape is not worth a rule.
        Some(range.low != 0.0)
            .filter(|&value| value || signal.signal.feature().is_none_or(|feature| feature == Feature::IsSparse))
    };
    if signal.compute_min_change_count() > 0
        && let Some(value) = proposal.find_common(signal, PatternKind::FinalValue, get_final_value)
    {
        proposal.add_exact(signal, PatternKind::FinalValue, ExactPattern::FinalValue(value));
    }
}

/// Context always gets a bound on its rate of change, since its level has a wide one or none.
pub fn propose_step<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range, class: SignalClass) {
    if (class != SignalClass::Dynamic || compute_roughness(signal) <= SMOOTH_FRACTION)
        && signal.runs.iter().all(|run| run.get_finite_steps().is_some())
        && let Some(bound) = measure(proposal, signal, Statistic::Step, Sides::Upper)
    {
        proposal.add_bound(signal, Bound { informative_range: Range::new(0.0, range.width()), ..bound });
    }
}

/// A signal that is not `is_followed` gets only a rule about where it settles.
pub fn propose_temporal<'a>(
    proposal: &mut Proposal<'a>,
    signal: &TrainingSignal<'a>,
    range: Range,
    is_followed: bool,
    class: SignalClass,
) {
    let has_trend = is_followed && propose_trend(proposal, signal);
    if class != SignalClass::Dynamic
        || signal.compute_min_change_count() == 0
        || propose_settling(proposal, signal, range)
        || !is_followed
    {
        return;
    }
    if has_trend || !propose_recurrence(proposal, signal, range) {
        propose_reach(proposal, signal, range);
    }
}

/// Within a tolerance, it compares with the running extreme, since a slow drift passes any test of one step.
fn propose_trend<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) -> bool {
    if signal.compute_min_change_count() < MIN_SUPPORT - 1 {
        return false;
    }
    let epsilon = proposal.dataset.settings.epsilon;
    for (rises, comparison) in [(true, Comparison::AtLeast), (false, Comparison::AtMost)] {
        let statistic = Statistic::Reversal { rises };
        let get_reversal =
            |run: &SignalStatistics| run.get_finite_steps().and(statistic.measure(run, None)).map(|range| range.high);
        if proposal.holds_in_training(signal, PatternKind::Trend, |run| get_reversal(run) == Some(0.0)) {
            proposal.add_exact(signal, PatternKind::Trend, ExactPattern::Monotonic(comparison));
            return true;
        }
        let fraction = signal.compute_max_fraction(get_reversal);
        let is_within = |epsilon| fraction < 0.5 && signal.runs.iter().all(|run| get_reversal(run) <= Some(epsilon));
        if epsilon.map_or(fraction <= NOISE_FRACTION, is_within)
            && let Some(bound) = measure(proposal, signal, statistic.clone(), Sides::Upper)
        {
            proposal.add_bound(signal, Bound { min_limits: Range::point(epsilon.unwrap_or(0.0)), ..bound });
            return true;
        }
    }
    false
}

/// Returns whether the signal settles.
fn propose_settling<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range) -> bool {
    let dataset = proposal.dataset;
    let get_width = |statistic: Statistic| {
        signal.compute_union(|run| statistic.measure(run, None)).map_or(f64::INFINITY, Range::width)
    };
    let is_narrow = |statistic| get_width(statistic) <= SETTLED_FRACTION * range.width();
    let suffixes =
        signal.runs.iter().filter_map(|run| run.dynamics.as_ref()).flat_map(|dynamics| &dynamics.suffix_ranges);
    let starts = suffixes.map(|(from, _)| *from).filter(|&from| from <= dataset.get_latest_start());
    let (statistic, comment) = match starts.clone().max().filter(|&last| is_narrow(Statistic::LevelAfter(last))) {
        Some(last) => {
            let max_width = 1.5 * get_width(Statistic::LevelAfter(last));
            let settled = BTreeSet::from_iter(starts)
                .into_iter()
                .find(|&from| get_width(Statistic::LevelAfter(from)) <= max_width)
                .unwrap_or(last);
            (
                Statistic::LevelAfter(choose_start(dataset, settled)),
                format!("settled by {}", dataset.timebase().duration(settled)),
            )
        }
        // Runs of different lengths settle at different times.
        None if proposal.is_calibrated()
            && is_narrow(Statistic::FinalLevel)
            && signal.compute_max_fraction(|run| Some(Statistic::FinalLevel.measure(run, None)?.width()))
                < SETTLED_FRACTION / 2.0 =>
        {
            (Statistic::FinalLevel, "in the last tenth of each run".to_owned())
        }
        None => return false,
    };
    let Some(mut bound) = levels::measure_level(proposal, signal, statistic, Temporal) else { return false };
    // A settled signal varies less than the whole.
    bound.min_scale /= 2.0;
    proposal.add_bound(signal, bound).comment = comment;
    true
}

/// A round time after `settled`, which allows for a run that is slower than any so far.
pub fn choose_start(dataset: &Dataset<'_>, settled: Time) -> Time {
    let start = settled.saturating_add(settled / 2).min(dataset.get_latest_start());
    let unit = floor_to_preferred((start as f64 / 8.0).max(1.0)) as Time;
    (start / unit * unit).max(settled)
}

/// Returns whether the signal keeps returning to both ends of its range.
fn propose_recurrence<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range) -> bool {
    let Some(dynamics) = &signal.runs[0].dynamics else { return false };
    let periods = dynamics.recurrences.iter().map(|(period, _)| *period);
    let periods: Vec<Time> = periods.filter(|&period| period <= proposal.dataset.guaranteed_length / 3).collect();
    let is_wide = |period: &Time| {
        signal
            .compute_union(|run| run.get_recurrence(*period))
            .is_some_and(|reached| -reached.width() >= 0.4 * range.width())
    };
    let Some(shortest) = periods.iter().position(is_wide) else { return false };
    // Noise returns to both ends all the time.
    if compute_roughness(signal) > 2.0 * SMOOTH_FRACTION
        && signal.runs.iter().all(|run| 2 * run.change_count() > run.sample_count)
    {
        return true;
    }
    let period = periods[(shortest + 1).min(periods.len() - 1)];
    let Some(bound) = measure(proposal, signal, Statistic::Recurrence(period), Sides::Both) else { return false };
    proposal.add_bound(signal, Bound { informative_range: range, ..bound });
    true
}

/// Every run gets well away from where any run starts.
fn propose_reach<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range) {
    let initial = signal.compute_union(|run| run.get_values(|dynamics| dynamics.initial));
    let reached = signal.compute_union(|run| run.get_values(|dynamics| dynamics.reached));
    let Some((initial, reached)) = initial.zip(reached).filter(|_| proposal.is_calibrated()) else { return };
    for (is_upward, sides, distance) in
        [(true, Sides::Lower, reached.low - initial.high), (false, Sides::Upper, initial.low - reached.high)]
    {
        if distance > 0.6 * range.width()
            && let Some(bound) = measure(proposal, signal, Statistic::Reached { is_upward }, sides)
        {
            let informative_range = initial.expand(0.2 * range.width()).swap_ends();
            proposal.add_bound(
                signal,
                Bound { informative_range, min_scale: REACH_SCALE_FRACTION * signal.compute_typical_width(), ..bound },
            );
        }
    }
}
