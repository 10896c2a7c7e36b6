//! The mean and the derivative of each signal over the base window, at a bounded number of points of each run.

use std::ops::Range as IndexRange;

use super::choose_base_window;
use super::residual::{Operator, Term};
use crate::dataset::{Dataset, SignalAcrossRuns, TrainingSignal};
use crate::numbers::{compute_mean, compute_scatter};
use crate::plan::{Feature, Role};
use crate::summary::ValueType;

/// About how many points of all runs together are used to select and fit a relation.
const TARGET_ROW_COUNT: usize = 1536;
const MIN_ROWS_PER_RUN: usize = 16;
/// With fewer samples in all, a signal correlates with others by chance.
const MIN_SAMPLES: u64 = 100;
/// The training data is split into one block for each run, within these limits.
const BLOCK_COUNTS: std::ops::RangeInclusive<usize> = 5..=20;

pub struct TermTable {
    /// Each with its values, less the first.
    columns: Vec<(Term, Vec<f32>)>,
    rows_by_run: Vec<IndexRange<usize>>,
}

/// A term's values in the training runs, with mean 0 and norm 1.
pub struct Column {
    pub term: Term,
    pub values: Vec<f32>,
}

/// An evenly spaced subset of the points of `run` at which a window of `span` steps has data.
pub fn subsample_points(dataset: &Dataset<'_>, run: usize, span: usize) -> Vec<usize> {
    let grid = &dataset.grids[run];
    let stride = grid.point_count.div_ceil((TARGET_ROW_COUNT / dataset.runs.len()).max(MIN_ROWS_PER_RUN));
    grid.list_points(span).step_by(stride).collect()
}

pub fn choose_block_length(row_count: usize, run_count: usize) -> usize {
    row_count.div_ceil(run_count.clamp(*BLOCK_COUNTS.start(), *BLOCK_COUNTS.end())).max(1)
}

fn list_operators(signal: &SignalAcrossRuns<'_>) -> &'static [Operator] {
    let is_usable = signal.signal.variable.is_none()
        && !signal.words.is_uncertainty()
        && !signal.words.is_code()
        && !signal.words.is_timestamp()
        && signal
            .runs
            .iter()
            .all(|run| matches!(run.value_type, ValueType::Integer | ValueType::Real) && !run.has_non_finite)
        && 2 * signal.runs.iter().filter(|run| run.values.is_empty() && !run.series.is_empty()).count()
            > signal.runs.len();
    match signal.signal.role {
        _ if !is_usable => &[],
        Role::UnwrappedAngle => &[Operator::Derivative],
        Role::Field if signal.words.is_heading() => &[],
        Role::Field => &[Operator::Mean, Operator::Derivative],
        Role::Feature { feature: Feature::Roll | Feature::Pitch | Feature::Min | Feature::Closest, .. } => {
            &[Operator::Mean, Operator::Derivative]
        }
        _ => &[],
    }
}

impl TermTable {
    pub fn new(dataset: &Dataset<'_>) -> Self {
        let window = choose_base_window(dataset);
        let step_length = dataset.timebase().as_f64(dataset.grids[0].step);
        let points_by_run: Vec<_> = (0..dataset.runs.len()).map(|run| subsample_points(dataset, run, window)).collect();
        let mut columns = Vec::new();
        for (signal_index, signal) in dataset.signals.iter().enumerate() {
            let operators = list_operators(signal);
            let runs = dataset.grids.iter().zip(&signal.runs).filter(|_| !operators.is_empty());
            let series: Vec<_> = runs.map(|(grid, run)| grid.resample_signal(run)).collect();
            for &operator in operators {
                let term = Term { signal_index, operator, window, delay: 0 };
                let values = series.iter().zip(&points_by_run).flat_map(|(series, points)| {
                    points.iter().map(move |&point| term.evaluate(series, point, step_length))
                });
                let origin = values.clone().find(|value| value.is_finite()).unwrap_or(0.0);
                columns.push((term, values.map(|value| (value - origin) as f32).collect()));
            }
        }
        let mut row_count = 0;
        let rows_by_run = points_by_run.iter().map(|points| {
            row_count += points.len();
            row_count - points.len()..row_count
        });
        Self { columns, rows_by_run: rows_by_run.collect() }
    }

    /// The terms that are dynamic in the training runs. One that varies more between blocks than within them, such as
    /// a position or a charge, correlates with any other such term by chance.
    pub fn select_columns(&self, dataset: &Dataset<'_>, training_runs: &[usize]) -> Vec<Column> {
        let select_column = |(term, all_values): &(Term, Vec<f32>)| {
            let signal = TrainingSignal::new(&dataset.signals[term.signal_index], training_runs);
            if signal.count_samples() < MIN_SAMPLES
                || (signal.value_type == ValueType::Integer && signal.all.words.is_identifier())
            {
                return None;
            }
            let mut values = training_runs
                .iter()
                .map(|&run| &all_values[self.rows_by_run[run].clone()])
                .collect::<Vec<_>>()
                .concat();
            let known = || values.iter().copied().filter(|value| value.is_finite()).map(f64::from);
            let mean = compute_mean(known()) as f32;
            let is_mostly_known = 5 * known().count() >= 4 * values.len();
            values.iter_mut().for_each(|value| *value = if value.is_finite() { *value - mean } else { 0.0 });
            let get_scatter = |values: &[f32]| compute_scatter(values.iter().copied().map(f64::from)).1;
            let total: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
            let within: f64 =
                values.chunks(choose_block_length(values.len(), training_runs.len())).map(get_scatter).sum();
            let factor = total.sqrt().recip() as f32;
            values.iter_mut().for_each(|value| *value *= factor);
            (is_mostly_known && factor.is_normal() && 2.0 * within > total).then_some(Column { term: *term, values })
        };
        self.columns.iter().filter_map(select_column).collect()
    }
}
