//! Analytical redundancy: sparse linear relations between window means and derivatives of different signals.
//!
//! 1. [`table`] has each signal's mean and derivative over one base window.
//! 2. [`screening`] finds likely partners through random-projection sketches, so that thousands of signals stay cheap.
//! 3. [`selection`] picks at most three terms for each target, by orthogonal least squares.
//! 4. [`fitting`] adjusts each term's window and delay, and rounds the coefficients.
//! 5. Among signals that all agree, a spanning forest is kept.

mod fitting;
mod residual;
mod screening;
mod selection;
mod table;

use std::collections::{BTreeSet, HashSet};

use upheld_signal::{SECOND, Timebase};

use crate::dataset::Dataset;
use fitting::Relation;
pub use residual::Residual;
pub use table::TermTable;

const MAX_RELATIONS: usize = 60;

/// The window over which relations are found, in steps of the grid: about half a second, where the runs allow it.
pub fn choose_base_window(dataset: &Dataset<'_>) -> usize {
    let step = dataset.grid_step().unwrap_or(1);
    let preferred = if dataset.timebase() == Timebase::Rows { 4 } else { SECOND / 2 };
    (preferred / step).max(2).min(dataset.guaranteed_length / step / 8).max(1) as usize
}

/// The relations that hold in `training_runs`, the closest fit first.
pub fn find_relations(dataset: &Dataset<'_>, training_runs: &[usize]) -> Vec<Relation> {
    if dataset.grids.is_empty() {
        return Vec::new();
    }
    let table = dataset.term_table.get_or_init(|| TermTable::new(dataset));
    let columns = table.select_columns(dataset, training_runs);
    let selections = selection::select_terms(dataset, &columns);
    let mut relations: Vec<_> =
        selections.into_iter().filter_map(|terms| fitting::fit_relation(dataset, training_runs, terms)).collect();
    let get_cost = |relation: &Relation| relation.unexplained_fraction + 0.01 * relation.terms.len() as f64;
    relations.sort_by(|a, b| get_cost(a).total_cmp(&get_cost(b)));
    keep_spanning_forest(&mut relations, dataset.signals.len());
    relations.truncate(MAX_RELATIONS);
    relations
}

/// Kruskal's algorithm, where a relation of two signals joins their components. A longer one is kept once for each
/// set of components.
fn keep_spanning_forest(relations: &mut Vec<Relation>, signal_count: usize) {
    let mut components = Vec::from_iter(0..signal_count);
    let mut covered = HashSet::new();
    relations.retain(|relation| {
        let joined: BTreeSet<_> = relation.terms.iter().map(|term| components[term.signal_index]).collect();
        if let [target, source] = &relation.terms[..] {
            let [from, to] = [target, source].map(|term| components[term.signal_index]);
            components.iter_mut().filter(|component| **component == from).for_each(|component| *component = to);
        }
        joined.len() > 1 && covered.insert(joined)
    });
}
