//! Rules about the events that pair in every run.

use super::Proposal;
use super::timing::{MIN_DELAY_FACTOR, MIN_DELAY_SCALE};
use crate::Range;
use crate::templates::{Bound, CalibrationGroup, ExactPattern, PatternKind, Sides, Statistic, Template};

pub fn propose_latencies(proposal: &mut Proposal<'_>) {
    for (signal, runs) in &proposal.dataset.pairings {
        let holds = |proposal: &mut Proposal<'_>, kind, count_exceptions: &dyn Fn(usize) -> u64| {
            proposal.find_common_by_run(&signal.topic, kind, |run| (count_exceptions(run) == 0).then_some(())).is_some()
        };
        let requires_end = holds(proposal, PatternKind::EveryStartEnds, &|run| runs[run].unended)
            && proposal.trusts(signal, PatternKind::EveryStartEnds);
        let pair_count = proposal.training_runs.iter().map(|&run| runs[run].count).sum();
        let statistic = Statistic::Latency { pairing: runs[0].clone(), requires_end };
        let observations = runs.iter().map(|run| Some(Range::point(run.longest as f64).into())).collect();
        let bound = Bound::new(statistic, CalibrationGroup::Latency, Sides::Upper, observations);
        let min_limits = Range::point(MIN_DELAY_FACTOR * bound.compute_observed_range(proposal.training_runs).high);
        proposal.add_bound_on(signal, pair_count, Bound { min_scale: MIN_DELAY_SCALE, min_limits, ..bound }).comment =
            format!("{pair_count} pairs");
        if holds(proposal, PatternKind::EveryEndStarted, &|run| runs[run].unstarted) {
            let is_trusted = proposal.is_calibrated() && proposal.trusts(signal, PatternKind::EveryEndStarted);
            proposal.add_candidate(
                signal,
                pair_count,
                Template::Exact(ExactPattern::EveryEndStarted(runs[0].clone())),
                is_trusted,
            );
        }
    }
}
