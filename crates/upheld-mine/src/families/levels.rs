//! The values of a scalar, by its class: a constant, a set of codes, or a range.

use std::collections::BTreeSet;

use upheld_signal::natural_order;
use upheld_spec::syntax::Form;

use super::{Proposal, counters, modes, structures, temporal, windows};
use crate::dataset::{RuleScope, SignalClass, TrainingSignal};
use crate::numbers::format_approximate;
use crate::summary::{MAX_DISTINCT_VALUES, Moments, ValueType};
use crate::templates::{Bound, CalibrationGroup, ExactPattern, PatternKind, Sides, Statistic, Template};
use crate::{Expression, Range};

/// A signal touches a limit if it comes within this fraction of its range.
pub const TOUCHING_FRACTION: f64 = 0.002;
/// The least scale of a level, as a fraction of its range: in one run, and over all runs for context and for drift.
const MIN_SCALE_FRACTION: f64 = 0.01;
const CONTEXT_SCALE_FRACTION: f64 = 0.35;
const DRIFTING_SCALE_FRACTION: f64 = 2.0;
/// The least scale of a quantized signal, in quanta, so that a new run may reach the next value.
pub const QUANTUM_SCALE_FRACTION: f64 = 0.4;
const MIN_DYNAMIC_CHANGES: u64 = 3;

pub fn propose_for_scalar<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    if signal.runs.iter().any(|run| (run.value_type == ValueType::Text) != (signal.value_type == ValueType::Text)) {
        return;
    }
    match signal.classify(proposal.dataset.settings.per.as_ref()) {
        SignalClass::Identifier => counters::propose_for_identifier(proposal, signal),
        SignalClass::Configuration => propose_constant(proposal, signal),
        SignalClass::Mode if signal.value_type == ValueType::Boolean => temporal::propose_final_value(proposal, signal),
        SignalClass::Mode => propose_codes(proposal, signal),
        _ if proposal.restrictions.drifting_signals.contains(&signal.signal.key()) => {
            propose_for_number(proposal, signal, SignalClass::Drifting);
        }
        class => propose_for_number(proposal, signal, class),
    }
}

fn propose_constant<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let kind = match (signal.signal.feature(), signal.value_type) {
        (Some(feature), _) => PatternKind::Feature(feature),
        (_, ValueType::Boolean) => PatternKind::Flag,
        (_, ValueType::Text) => PatternKind::Text,
        _ if signal.range == Some(Range::point(0.0)) => PatternKind::Zero,
        _ => PatternKind::Constant,
    };
    let Some(value) = proposal.find_common(signal, kind, |run| run.get_constant()) else { return };
    // In an event table, the column that names the events says nothing new about any one of them.
    let topic = &signal.signal.topic;
    if matches!(&value.tree().form, Form::Text(text) if text == topic && !topic.is_empty() && !topic.starts_with('/')) {
        proposal.implied_signals.push(signal.signal);
    } else {
        proposal.add_exact(signal, kind, ExactPattern::Constant(value.clone()));
    }
}

fn propose_codes<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let codes: BTreeSet<&Expression> = signal.runs.iter().flat_map(|run| &run.values).collect();
    let is_unique = |code: &Expression| signal.runs.iter().filter(|run| run.values.contains(code)).count() == 1;
    // Where most runs have a value of their own, a new run will too.
    let novel_run_count = signal.runs.iter().filter(|run| run.values.iter().any(is_unique)).count();
    if codes.len() <= MAX_DISTINCT_VALUES
        && (signal.runs.len() == 1 || 2 * novel_run_count <= signal.runs.len())
        && proposal.holds_in_training(signal, PatternKind::Codes, |run| {
            !run.values.is_empty() && run.values.iter().all(|value| codes.contains(value))
        })
    {
        let mut codes: Vec<_> = codes.into_iter().cloned().collect();
        codes.sort_by(|a, b| natural_order(a.text(), b.text()));
        proposal.add_exact(signal, PatternKind::Codes, ExactPattern::Codes(codes));
    }
}

fn propose_for_number<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>, class: SignalClass) {
    let Some(range) = signal.range else { return };
    let words = &signal.all.words;
    let has_heavy_tails =
        signal.compute_min_change_count() < MIN_DYNAMIC_CHANGES || words.is_uncertainty() || words.is_heading();
    let group = if class == SignalClass::Dynamic && !has_heavy_tails {
        CalibrationGroup::Dynamic
    } else {
        CalibrationGroup::Sparse
    };
    let Some(mut level) = measure_level(proposal, signal, Statistic::Level, group) else { return };
    match class {
        SignalClass::Drifting => {
            level.min_scale = level.min_scale.max(DRIFTING_SCALE_FRACTION * range.width());
            proposal.drifting_signals.push(signal.signal);
        }
        SignalClass::Context => level.min_scale = level.min_scale.max(CONTEXT_SCALE_FRACTION * range.width()),
        _ => {}
    }
    let allows_non_finite = level.allows_non_finite;
    let depends_on_route = words.is_geographic() || (class != SignalClass::Dynamic && words.is_coordinate());
    if !depends_on_route {
        proposal.add_bound(signal, level).comment = describe_distribution(signal, range);
    }
    if allows_non_finite && signal.runs.iter().all(|run| !run.has_non_finite) {
        // Only other signals were ever NaN. The bounds pass a NaN here too, but it is still worth a warning.
        proposal.add_candidate(signal.signal, signal.count_samples(), Template::Exact(ExactPattern::Finite), false);
    }
    // The bounds would pass a sensor that gives only NaN.
    if allows_non_finite && proposal.holds_in_training(signal, PatternKind::SometimesFinite, |run| run.range.is_some())
    {
        proposal.add_exact(signal, PatternKind::SometimesFinite, ExactPattern::SometimesFinite);
    }
    modes::propose_user_modes(proposal, signal, range);
    if counters::propose_steady(proposal, signal) {
        return;
    }
    // Of a structure's many features, a few describe how it changes.
    let is_followed = !allows_non_finite && signal.signal.feature().is_none_or(|feature| feature.is_principal());
    if is_followed {
        temporal::propose_step(proposal, signal, range, class);
    }
    if signal.all.scope == RuleScope::All {
        temporal::propose_temporal(proposal, signal, range, is_followed, class);
    }
    if signal.all.scope == RuleScope::All && is_followed && group == CalibrationGroup::Dynamic && !depends_on_route {
        windows::propose_constant_duration(proposal, signal);
        windows::propose_windows(proposal, signal);
        modes::propose_found_modes(proposal, signal, range);
    }
}

/// The least deviation between runs to assume for a signal's extremes, however alike the runs are.
pub fn compute_min_scale(signal: &TrainingSignal<'_>) -> f64 {
    MIN_SCALE_FRACTION * signal.compute_typical_width()
}

/// A bound on both sides of the signal's level, in the whole run or in a part of it.
pub fn measure_level<'a>(
    proposal: &mut Proposal<'a>,
    signal: &TrainingSignal<'a>,
    statistic: Statistic,
    group: CalibrationGroup,
) -> Option<Bound> {
    let mut bound = proposal.measure_bound(signal, statistic, group, Sides::Both)?;
    let resolution = if bound.value_type == ValueType::Integer {
        1.0
    } else {
        signal.compute_resolution().min(0.2 * signal.range?.width())
    };
    bound.min_scale = compute_min_scale(signal).max(QUANTUM_SCALE_FRACTION * resolution);
    bound.informative_range = structures::find_domain(proposal, signal);
    bound.is_nonnegative = is_nonnegative(proposal, signal);
    bound.allows_non_finite = !is_finite(proposal, signal);
    Some(bound)
}

/// Zero is a floor by design far more often than by chance: for a speed that touches it, or the items of a scan.
fn is_nonnegative<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) -> bool {
    let is_of_items = signal.signal.feature().is_some_and(|feature| feature.is_item_statistic());
    let touches_zero = |range: Range| range.low <= TOUCHING_FRACTION * range.width();
    let kind = if is_of_items { PatternKind::NonnegativeItems } else { PatternKind::Floor };
    (is_of_items || signal.runs.iter().all(|run| run.range.is_some_and(touches_zero)))
        && proposal.holds_in_training(signal, kind, |run| run.range.is_some_and(|range| range.low >= 0.0))
        && proposal.trusts(signal.signal, kind)
}

/// Whether rules may assume that the signal is never NaN or infinite.
fn is_finite<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) -> bool {
    let kind = PatternKind::Finite(signal.signal.feature());
    proposal.holds_in_training(signal, kind, |run| !run.has_non_finite)
        && (signal.value_type != ValueType::Real || proposal.trusts(signal.signal, kind))
}

fn describe_distribution(signal: &TrainingSignal<'_>, range: Range) -> String {
    let moments = signal.runs.iter().map(|run| run.moments()).reduce(|a, b| Some(a?.merge(b?))).flatten();
    moments.filter(|_| signal.value_type != ValueType::Time).map_or_else(String::new, |moments: Moments| {
        let [mean, deviation] =
            [moments.mean(), moments.variance().sqrt()].map(|value| format_approximate(value, range.width()));
        format!("{} {mean} ± {deviation}", if moments.is_gaussian() { "Gaussian" } else { "mean" })
    })
}
