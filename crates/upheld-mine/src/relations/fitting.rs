//! Fits one relation: least squares, coordinate descent on each term's delay and window, and readable coefficients.

use nalgebra::{DMatrix, DVector};

use super::residual::{Residual, Term};
use super::table::{choose_block_length, subsample_points};
use crate::dataset::Dataset;
use crate::names::{join_names, name_pair};
use crate::numbers::{compute_mean, round_to_digits};

/// A delay, a longer window or a further digit must reduce the unexplained variance by this factor.
const MIN_IMPROVEMENT: f64 = 0.9;
/// A relation that leaves less than this fraction unexplained is nearly exact, and needs no delays.
const NEGLIGIBLE_FRACTION: f64 = 0.01;
const MAX_UNEXPLAINED_FRACTION: f64 = 0.3;
/// Noise in a predictor biases its coefficient towards zero, so this range is not symmetric about 1.
const UNIT_GAINS: std::ops::Range<f64> = 0.55..1.4;

pub struct Relation {
    /// The target, and then its predictors.
    pub terms: Vec<Term>,
    /// The residual is the sum of `coefficient * term`, plus `offset`. The first is 1.
    coefficients: Vec<f64>,
    offset: f64,
    pub unexplained_fraction: f64,
    pub target_deviation: f64,
}

impl Relation {
    /// Whether it compares two measurements of one quantity: a gain is near 1, or the fit is nearly exact.
    pub fn is_redundancy(&self) -> bool {
        self.unexplained_fraction < NEGLIGIBLE_FRACTION
            || self.coefficients[1..].iter().any(|coefficient| UNIT_GAINS.contains(&coefficient.abs()))
    }

    /// The residual, with every window `extra_window` steps longer.
    pub fn build_residual(&self, dataset: &Dataset<'_>, extra_window: usize, name_suffix: &str) -> Residual {
        let get_signal = |term: &Term| &*dataset.signals[term.signal_index].signal;
        let terms = self.coefficients.iter().zip(&self.terms).map(|(&coefficient, term)| {
            (coefficient, Term { window: term.window + extra_window, ..*term }, get_signal(term).clone())
        });
        let [target, source] = [0, 1].map(|index| &get_signal(&self.terms[index]).name);
        let step = dataset.grids[0].step;
        Residual {
            terms: terms.collect(),
            offset: self.offset,
            step,
            step_length: dataset.timebase().as_f64(step),
            name_suffix: join_names(&name_pair(target, "tracks", source)[target.len()..], name_suffix),
        }
    }
}

/// The terms' values in the training runs, one column for each, less their means.
struct Design {
    columns: Vec<DVector<f64>>,
    means: Vec<f64>,
}

impl Design {
    fn set_column(&mut self, index: usize, mut values: Vec<f64>) {
        let mean = compute_mean(values.iter().copied().filter(|value| value.is_finite()));
        values.iter_mut().for_each(|value| *value = if value.is_finite() { *value - mean } else { 0.0 });
        self.columns[index] = values.into();
        self.means[index] = mean;
    }

    fn compute_gram(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.columns.len(), self.columns.len(), |row, column| {
            self.columns[row].dot(&self.columns[column])
        })
    }
}

/// The coefficients of the residual, by the normal equations.
fn solve_least_squares(gram: &DMatrix<f64>) -> Option<DVector<f64>> {
    let solution = gram.view_range(1.., 1..).into_owned().cholesky()?.solve(&gram.view_range(1.., 0));
    Some((-solution).insert_row(0, 1.0))
}

fn compute_unexplained(gram: &DMatrix<f64>, coefficients: &DVector<f64>) -> f64 {
    coefficients.dot(&(gram * coefficients)) / gram[(0, 0)]
}

/// `None` unless the relation explains most of the target's variance, in nearly every block of the training data.
pub fn fit_relation(dataset: &Dataset<'_>, training_runs: &[usize], mut terms: Vec<Term>) -> Option<Relation> {
    let base_window = terms[0].window;
    let max_span =
        (4 * base_window).min((dataset.guaranteed_length / dataset.grids[0].step / 4) as usize).max(base_window);
    let step_length = dataset.timebase().as_f64(dataset.grids[0].step);
    let points_by_run: Vec<_> =
        training_runs.iter().map(|&run| (run, subsample_points(dataset, run, max_span))).collect();
    let evaluate = |term: Term| -> Vec<f64> {
        let series = dataset.get_dense_series(term.signal_index);
        points_by_run
            .iter()
            .flat_map(|(run, points)| points.iter().map(move |&point| term.evaluate(&series[*run], point, step_length)))
            .collect()
    };
    let mut design = Design { columns: vec![DVector::zeros(0); terms.len()], means: vec![0.0; terms.len()] };
    terms.iter().enumerate().for_each(|(index, term)| design.set_column(index, evaluate(*term)));
    let score = |design: &Design| {
        let gram = design.compute_gram();
        solve_least_squares(&gram).map_or(f64::INFINITY, |coefficients| compute_unexplained(&gram, &coefficients))
    };

    let mut unexplained = score(&design);
    for index in (0..terms.len()).rev() {
        let unshifted = terms[index];
        let initial = unexplained;
        // A smoothed copy of a signal is its mean over a longer window, and a late copy is delayed.
        for (delay_share, window_share) in [(1, 0), (0, 1), (1, 1)] {
            let mut previous = initial;
            for steps in (0..).map(|exponent| 1 << exponent) {
                let term = Term { delay: delay_share * steps, window: base_window + window_share * steps, ..unshifted };
                if term.span() > max_span || unexplained < NEGLIGIBLE_FRACTION {
                    break;
                }
                design.set_column(index, evaluate(term));
                let trial = score(&design);
                if trial < MIN_IMPROVEMENT * unexplained || (trial < unexplained && terms[index].span() > base_window) {
                    unexplained = trial;
                    terms[index] = term;
                }
                if trial > std::mem::replace(&mut previous, trial) {
                    break;
                }
            }
        }
        design.set_column(index, evaluate(terms[index]));
    }

    let gram = design.compute_gram();
    let coefficients = round_coefficients(&gram, solve_least_squares(&gram)?);
    let unexplained_fraction = compute_unexplained(&gram, &coefficients);
    let target = &design.columns[0];
    let residual = design
        .columns
        .iter()
        .zip(&coefficients)
        .fold(DVector::zeros(target.len()), |sum, (column, &coefficient)| sum + column * coefficient);
    let holds = unexplained_fraction <= MAX_UNEXPLAINED_FRACTION
        && holds_in_most_blocks(target.as_slice(), residual.as_slice(), training_runs.len());
    let target_deviation = (gram[(0, 0)] / target.len() as f64).sqrt();
    let offset = -coefficients.iter().zip(&design.means).map(|(coefficient, mean)| coefficient * mean).sum::<f64>();
    let offset = round_offset(offset, target_deviation * unexplained_fraction.max(1e-4).sqrt());
    holds.then(|| Relation {
        terms,
        coefficients: coefficients.as_slice().to_vec(),
        offset,
        unexplained_fraction,
        target_deviation,
    })
}

/// Whether it explains half of the target in at least five blocks of six.
fn holds_in_most_blocks(target: &[f64], residual: &[f64], run_count: usize) -> bool {
    let length = choose_block_length(target.len(), run_count);
    let get_energy = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    let blocks = target.chunks(length).zip(residual.chunks(length));
    let failure_count = blocks.filter(|(target, residual)| 2.0 * get_energy(residual) > get_energy(target)).count();
    6 * failure_count <= target.len().div_ceil(length)
}

/// Rounds each coefficient to ±1, or else to the fewest digits, as far as the fit barely suffers.
fn round_coefficients(gram: &DMatrix<f64>, mut coefficients: DVector<f64>) -> DVector<f64> {
    let max_unexplained = compute_unexplained(gram, &coefficients) / MIN_IMPROVEMENT + 5e-4;
    for index in 1..coefficients.len() {
        let exact = coefficients[index];
        for rounded in [exact.signum()].into_iter().chain((2..8).map(|digits| round_to_digits(exact, digits))) {
            coefficients[index] = rounded;
            if compute_unexplained(gram, &coefficients) <= max_unexplained {
                break;
            }
        }
    }
    coefficients
}

/// An offset that is small beside the residual's deviation is left out.
fn round_offset(offset: f64, deviation: f64) -> f64 {
    let ratio = offset.abs() / deviation;
    if ratio < 0.5 { 0.0 } else { round_to_digits(offset, 2 + ratio.log10().clamp(0.0, 14.0) as usize) }
}
