//! Bounds on the residual of each relation: over a short window for abrupt faults, and a long one for small errors.

use std::sync::Arc;

use super::Proposal;
use crate::Range;
use crate::relations::{choose_base_window, find_relations};
use crate::templates::{Bound, CalibrationGroup, Observation, Sides, Statistic};

const LONG_WINDOW_FACTOR: usize = 5;

pub fn propose_residuals(proposal: &mut Proposal<'_>) {
    let dataset = proposal.dataset;
    let base_window = choose_base_window(dataset);
    for relation in find_relations(dataset, proposal.training_runs) {
        let target = proposal.restrict(&dataset.signals[relation.terms[0].signal_index]);
        let series: Vec<_> = relation.terms.iter().map(|term| dataset.get_dense_series(term.signal_index)).collect();
        // The least scale is a fraction of the target's deviation, since a smaller residual shows no fault.
        let (group, scale_fraction) = if relation.is_redundancy() {
            (CalibrationGroup::Redundancy, 0.05)
        } else {
            (CalibrationGroup::Correlation, 0.15)
        };
        let min_scale = scale_fraction * relation.target_deviation;
        for (factor, name_suffix) in [(1, ""), (LONG_WINDOW_FACTOR, "long")] {
            let residual = relation.build_residual(dataset, (factor - 1) * base_window, name_suffix);
            let measure_run =
                |(run, grid)| residual.measure(grid, &series.iter().map(|runs| &runs[run]).collect::<Vec<_>>());
            let observations: Vec<_> =
                dataset.grids.iter().enumerate().map(measure_run).map(|range| range.map(Observation::from)).collect();
            if residual.get_duration() <= dataset.guaranteed_length / 2
                && proposal.training_runs.iter().all(|&run| observations[run].is_some())
            {
                let bound = Bound::new(Statistic::Residual(Arc::new(residual)), group, Sides::Upper, observations);
                let informative_range = Range::new(0.0, target.range.map_or(0.0, Range::width));
                proposal.add_bound(&target, Bound { min_scale, informative_range, ..bound });
            }
        }
    }
}
