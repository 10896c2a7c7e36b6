//! Identifiers, of which only the steps are bounded.

use upheld_spec::syntax::Comparison;

use super::Proposal;
use super::levels::QUANTUM_SCALE_FRACTION;
use crate::dataset::TrainingSignal;
use crate::plan::Role;
use crate::summary::{SignalStatistics, ValueType};
use crate::templates::{CalibrationGroup, ExactPattern, PatternKind, Sides, Statistic};

pub fn propose_for_identifier<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    if signal.signal.role == Role::Counter || signal.is_counter() {
        propose_counter(proposal, signal);
    } else {
        propose_steady(proposal, signal);
    }
}

/// Returns whether the signal is constant within each run.
pub fn propose_steady<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) -> bool {
    let is_steady =
        |run: &SignalStatistics| run.get_constant().is_some() && run.dynamics.is_none() && !run.has_non_finite;
    let holds = proposal.holds_in_training(signal, PatternKind::Steady, is_steady);
    if holds {
        "may differ between runs"
            .clone_into(&mut proposal.add_exact(signal, PatternKind::Steady, ExactPattern::Steady).comment);
    }
    holds
}

fn propose_counter<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let get_min_step = |run: &SignalStatistics| run.get_finite_steps().map_or(f64::NAN, |steps| steps.low);
    if signal.compute_min_change_count() == 0
        || !proposal.holds_in_training(signal, PatternKind::Order, |run| get_min_step(run) >= 0.0)
    {
        return;
    }
    let is_timestamp = signal.value_type == ValueType::Time || signal.all.words.is_timestamp();
    let get_constant_step = |run: &SignalStatistics| run.get_finite_steps().filter(|steps| steps.width() == 0.0);
    if !is_timestamp
        && signal.value_type == ValueType::Integer
        && let Some(step) = proposal.find_common(signal, PatternKind::Increment, get_constant_step)
    {
        proposal.add_exact(signal, PatternKind::Increment, ExactPattern::Increment(step.low));
        return;
    }
    let is_strict = proposal.holds_in_training(signal, PatternKind::StrictOrder, |run| get_min_step(run) > 0.0)
        && proposal.trusts(signal.signal, PatternKind::StrictOrder);
    let comparison = if is_strict { Comparison::Greater } else { Comparison::AtLeast };
    proposal.add_exact(signal, PatternKind::Order, ExactPattern::Monotonic(comparison));
    if !is_timestamp
        && let Some(mut bound) =
            proposal.measure_bound(signal, Statistic::Increment, CalibrationGroup::Temporal, Sides::Upper)
    {
        // Even steps differ only by rounding, which is coarser in a run with larger values.
        let rounding = bound.compute_observed_range(proposal.training_runs).magnitude() / 1e3;
        bound.min_scale =
            if bound.value_type == ValueType::Integer { rounding.max(QUANTUM_SCALE_FRACTION) } else { rounding };
        proposal.add_bound(signal, bound);
    }
}
