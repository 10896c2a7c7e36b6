//! Bounds on a signal in each value of a mode: one that the user names, or one that is found to explain the signal.

use std::collections::BTreeSet;

use upheld_signal::Time;
use upheld_spec::syntax::{Expr, Form};

use super::{Proposal, levels};
use crate::dataset::{Dataset, SignalAcrossRuns, TrainingSignal};
use crate::numbers::compute_mean;
use crate::plan::Role;
use crate::relations::choose_base_window;
use crate::summary::{SignalStatistics, ValueType};
use crate::templates::{Bound, CalibrationGroup, Observation, Sides, Statistic};
use crate::{Expression, Range};

/// A mode gets its own bounds if the signal's range in it is at most this fraction of the whole.
const MAX_USER_FRACTION: f64 = 0.6;
const MAX_FOUND_FRACTION: f64 = 0.4;
const MAX_FOUND_MODES: usize = 8;
/// A run supports a mode's value if this many of the grid's points have it.
const MIN_POINTS: usize = 8;

pub fn propose_user_modes<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range) {
    let settings = proposal.dataset.settings;
    let Some(mode) = settings.per.as_ref().filter(|mode| **mode != signal.signal.expression) else { return };
    let is_late = signal.runs.iter().any(|run| run.first_time > settings.timebase.unit() / 2);
    for value in signal.runs.iter().flat_map(|run| run.mode_ranges.keys()).collect::<BTreeSet<_>>() {
        let ranges: Vec<_> = signal.runs.iter().filter_map(|run| run.mode_ranges.get(value).copied()).collect();
        let statistic = Statistic::LevelInMode { mode: mode.clone(), value: value.clone(), is_late };
        if Range::union_all(ranges.iter().copied()).width() <= MAX_USER_FRACTION * range.width()
            && let Some(bound) = levels::measure_level(proposal, signal, statistic, CalibrationGroup::Temporal)
        {
            proposal.add_bound(signal, bound).comment = format!("in {} of the runs", ranges.len());
        }
    }
}

/// A signal's range in each run, in one value of a mode.
pub struct ModeRanges {
    /// An index into the dataset's signals.
    mode_index: usize,
    value: Expression,
    /// Each with its number of points.
    ranges: Vec<Option<(Range, usize)>>,
}

/// Uses the mode in whose values the signal's range narrows most.
pub fn propose_found_modes<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, range: Range) {
    let dataset = proposal.dataset;
    let Some(step) = dataset.grid_step().filter(|_| proposal.is_calibrated() && dataset.settings.per.is_none()) else {
        return;
    };
    let training_runs = proposal.training_runs;
    // `None` unless every training run dwells in the value, and the range there is narrow.
    let get_narrowing = |in_mode: &ModeRanges| {
        let ranges = training_runs.iter().map(|&run| in_mode.ranges[run].filter(|(_, count)| *count >= MIN_POINTS));
        let ranges = ranges.collect::<Option<Vec<_>>>()?;
        let fraction = Range::union_all(ranges.iter().map(|(range, _)| *range)).width() / range.width();
        (fraction <= MAX_FOUND_FRACTION)
            .then(|| (1.0 - fraction) * compute_mean(ranges.iter().map(|(_, count)| *count as f64)))
    };
    let all_ranges = signal.all.mode_ranges.get_or_init(|| measure_modes(dataset, signal.all));
    let by_mode = all_ranges.chunk_by(|a, b| a.mode_index == b.mode_index);
    let scored = by_mode.map(|values| (values.iter().filter_map(get_narrowing).sum::<f64>(), values));
    let Some((_, values)) = scored.reduce(|best, other| if other.0 > best.0 { other } else { best }) else { return };
    for in_mode in values.iter().filter(|in_mode| get_narrowing(in_mode).is_some()) {
        let statistic = Statistic::SettledLevelInMode {
            mode: dataset.signals[in_mode.mode_index].signal.expression.clone(),
            value: in_mode.value.clone(),
            dwell: get_dwell(dataset) as Time * step,
        };
        let observations =
            in_mode.ranges.iter().map(|range| range.map(|(range, _)| Observation::from(range))).collect();
        let bound = Bound::new(statistic, CalibrationGroup::Temporal, Sides::Both, observations);
        let min_scale =
            levels::compute_min_scale(signal).max(levels::QUANTUM_SCALE_FRACTION * signal.compute_resolution());
        proposal.add_bound(signal, Bound { min_scale, ..bound });
    }
}

/// How many steps a signal gets to follow a change of mode.
fn get_dwell(dataset: &Dataset<'_>) -> usize {
    2 * choose_base_window(dataset)
}

/// Whether a signal is known from early in a run, and has a series on the grid.
fn is_known_throughout(dataset: &Dataset<'_>, run: &SignalStatistics) -> bool {
    run.series.len() == 1 && run.first_time <= dataset.timebase().unit() / 2
}

/// The discrete fields that change in every run, but rarely.
fn find_mode_signals(dataset: &Dataset<'_>) -> Vec<usize> {
    let is_mode = |signal: &SignalAcrossRuns<'_>| {
        signal.signal.role == Role::Field
            && signal.signal.variable.is_none()
            && signal.runs.iter().all(|run| {
                let is_discrete = match run.value_type {
                    ValueType::Integer => {
                        signal.words.is_code() || run.range.is_some_and(|range| range.magnitude() <= 16.0)
                    }
                    other => matches!(other, ValueType::Boolean | ValueType::Text),
                };
                is_discrete
                    && run.values.len() > 1
                    && is_known_throughout(dataset, run)
                    && 10 * run.change_count() < run.sample_count
            })
    };
    let mut indices: Vec<_> = (0..dataset.signals.len()).filter(|&index| is_mode(&dataset.signals[index])).collect();
    indices.sort_by_key(|&index| !dataset.signals[index].words.is_code());
    indices.truncate(MAX_FOUND_MODES);
    indices
}

fn decode_mode(run: &SignalStatistics, code: i64) -> Option<Expression> {
    match run.value_type {
        ValueType::Text => run.series[0].labels.get(usize::try_from(code).ok()?).cloned(),
        ValueType::Boolean => Some(Expr::from(Form::Bool(code != 0)).into()),
        _ => Some(Expr::decimal(&code.to_string(), "").into()).filter(|literal| run.values.contains(literal)),
    }
}

fn measure_modes(dataset: &Dataset<'_>, signal: &SignalAcrossRuns<'_>) -> Vec<ModeRanges> {
    let mode_indices = dataset.mode_signals.get_or_init(|| find_mode_signals(dataset));
    let mut all_ranges: Vec<ModeRanges> = Vec::new();
    if mode_indices.is_empty()
        || signal.signal.variable.is_some()
        || !signal.runs.iter().all(|run| is_known_throughout(dataset, run))
    {
        return all_ranges;
    }
    let dwell = get_dwell(dataset);
    for (run, grid) in dataset.grids.iter().enumerate() {
        let series = grid.resample_signal(&signal.runs[run]);
        for &mode_index in mode_indices.iter().filter(|&&index| dataset.signals[index].signal != signal.signal) {
            let modes = &dataset.get_dense_series(mode_index)[run];
            let mut by_code: Vec<(i64, Range, usize)> = Vec::new();
            for point in grid.list_points(dwell).filter(|&point| modes.compute_change(point, dwell) == 0.0) {
                let code = modes.get_value(point).round() as i64;
                let index = by_code.iter().position(|(known, ..)| *known == code).unwrap_or(by_code.len());
                by_code.resize(by_code.len().max(index + 1), (code, Range::EMPTY, 0));
                by_code[index].1.include(series.get_value(point));
                by_code[index].2 += 1;
            }
            for (code, range, count) in by_code {
                let Some(value) = decode_mode(&dataset.signals[mode_index].runs[run], code) else { continue };
                let index =
                    all_ranges.iter().position(|known| (known.mode_index, &known.value) == (mode_index, &value));
                let in_mode = match index {
                    Some(index) => &mut all_ranges[index],
                    None => {
                        all_ranges.push_mut(ModeRanges { mode_index, value, ranges: vec![None; dataset.runs.len()] })
                    }
                };
                in_mode.ranges[run] = range.expand(series.error).if_finite().map(|range| (range, count));
            }
        }
    }
    all_ranges.sort_by(|a, b| (a.mode_index, &a.value).cmp(&(b.mode_index, &b.value)));
    all_ranges
}
