//! Forward selection of each target's terms, by orthogonal least squares.

use super::residual::{Operator, Term};
use super::screening::{Projection, Signature, find_most_correlated, find_most_similar};
use super::table::Column;
use crate::dataset::Dataset;

const MAX_TARGETS: usize = 200;
/// How many of the most similar columns have their correlation computed exactly.
const SHORTLIST_LENGTH: usize = 24;
const MAX_PREDICTORS: usize = 3;
/// A predictor must explain this fraction of the remaining variance.
const MIN_GAIN: f32 = 0.35;
/// No predictor is added once less than this fraction of the variance remains.
const SUFFICIENT_FRACTION: f32 = 0.02;
/// A predictor must keep this fraction of its variance once the earlier ones are projected out.
const MIN_INDEPENDENT_FRACTION: f32 = 0.05;

/// For each target that may have a relation, its term and then its predictors.
pub fn select_terms(dataset: &Dataset<'_>, columns: &[Column]) -> Vec<Vec<Term>> {
    let projection = Projection::new(columns.first().map_or(0, |column| column.values.len()));
    let signatures: Vec<_> = columns.iter().map(|column| projection.compute_signature(&column.values)).collect();
    let means = (0..columns.len()).filter(|&index| columns[index].term.operator == Operator::Mean);
    let selector = Selector { dataset, columns, projection, signatures: &signatures };
    find_most_correlated(&signatures, means, MAX_TARGETS)
        .into_iter()
        .filter_map(|target| selector.select_for(target))
        .collect()
}

struct Selector<'a> {
    dataset: &'a Dataset<'a>,
    columns: &'a [Column],
    projection: Projection,
    signatures: &'a [Signature],
}

impl Selector<'_> {
    /// Two terms from one field, as the roll and the pitch of a quaternion are, are not independent measurements.
    /// Two robots of a fleet agree only by coincidence.
    fn may_relate(&self, a: &Term, b: &Term) -> bool {
        let [a, b] = [a, b].map(|term| &self.dataset.signals[term.signal_index].signal);
        let are_different_robots =
            a.fleet.is_some() && b.fleet.is_some() && a.topic.split('/').nth(1) != b.topic.split('/').nth(1);
        !are_different_robots && (a.source_paths.is_empty() || a.source_paths != b.source_paths)
    }

    fn select_for(&self, target: usize) -> Option<Vec<Term>> {
        let mut terms = vec![self.columns[target].term];
        let mut residual = self.columns[target].values.clone();
        let mut basis: Vec<Vec<f32>> = Vec::new();
        let mut unexplained = 1.0;
        while basis.len() < MAX_PREDICTORS && unexplained > SUFFICIENT_FRACTION {
            let unused = (0..self.columns.len())
                .filter(|&index| terms.iter().all(|term| term.signal_index != self.columns[index].term.signal_index));
            let shortlist = find_most_similar(
                self.signatures,
                &self.projection.compute_signature(&residual),
                unused,
                SHORTLIST_LENGTH,
            );
            let compute_gain = |column: &Column| {
                let independent = 1.0 - basis.iter().map(|vector| dot(vector, &column.values).powi(2)).sum::<f32>();
                let is_usable = independent > MIN_INDEPENDENT_FRACTION && self.may_relate(&terms[0], &column.term);
                if is_usable { dot(&residual, &column.values).powi(2) / independent } else { 0.0 }
            };
            let scored = shortlist.into_iter().map(|index| (compute_gain(&self.columns[index]), &self.columns[index]));
            let min_gain = MIN_GAIN * unexplained;
            let Some((_, best)) = scored.filter(|(gain, _)| *gain >= min_gain).max_by(|a, b| a.0.total_cmp(&b.0))
            else {
                break;
            };
            let mut direction = best.values.clone();
            basis.iter().for_each(|vector| project_out(&mut direction, vector));
            let norm = dot(&direction, &direction).sqrt();
            direction.iter_mut().for_each(|value| *value /= norm);
            project_out(&mut residual, &direction);
            unexplained = dot(&residual, &residual);
            basis.push(direction);
            terms.push(best.term);
        }
        // A delay may yet explain much of the rest.
        (unexplained < 0.5).then_some(terms)
    }
}

/// Independent lanes let the compiler vectorize the sum.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let lanes = a_chunks
        .iter()
        .zip(b_chunks)
        .fold([0.0; 8], |lanes, (a, b)| std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]));
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn project_out(values: &mut [f32], unit_vector: &[f32]) {
    let length = dot(values, unit_vector);
    values.iter_mut().zip(unit_vector).for_each(|(value, unit)| *value -= length * unit);
}
