//! Rules about a whole run: its duration, and its set of topics.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use upheld_spec::syntax::Expr;

use super::Proposal;
use crate::Range;
use crate::numbers::compute_scatter;
use crate::plan::{RUN_TOPIC, Role, Signal};
use crate::templates::{Bound, CalibrationGroup, ExactPattern, Sides, Statistic, Template};

/// Runs agree on a duration if the deviation of its logarithm is at most this.
const MAX_DURATION_DEVIATION: f64 = 0.3;
const MIN_DURATION_SCALE: f64 = 0.02;

static RUN_SIGNAL: LazyLock<Signal> =
    LazyLock::new(|| Signal::new(RUN_TOPIC, "run_duration".to_owned(), Expr::call("elapsed", []), Role::Arrivals));

pub fn propose_run_duration(proposal: &mut Proposal<'_>) {
    let runs = &proposal.dataset.runs;
    let (_, scatter) = compute_scatter(proposal.training_runs.iter().map(|&run| (runs[run].length as f64).ln()));
    let deviation = (scatter / proposal.training_runs.len() as f64).sqrt();
    if proposal.is_calibrated()
        && deviation <= MAX_DURATION_DEVIATION
        && runs.iter().all(|run| run.complete && !run.is_cut)
    {
        let observations = runs.iter().map(|run| Some(Range::point(run.length as f64).into())).collect();
        let bound = Bound::new(Statistic::RunDuration, CalibrationGroup::RunDuration, Sides::Both, observations);
        proposal.add_bound_on(&RUN_SIGNAL, 0, Bound { min_scale: MIN_DURATION_SCALE, ..bound });
    }
}

/// A topic that no good run had is a `warn`, since it may only mean that more was recorded.
pub fn propose_known_topics(proposal: &mut Proposal<'_>) {
    let runs = &proposal.dataset.runs;
    if !runs.iter().any(|run| run.is_table()) {
        let topics: BTreeSet<_> = runs.iter().flat_map(|run| &run.topics).collect();
        let pattern = ExactPattern::KnownTopics(topics.into_iter().cloned().collect());
        proposal.add_candidate(&RUN_SIGNAL, 0, Template::Exact(pattern), false);
    }
}
