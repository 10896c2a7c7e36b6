//! Two signals that are equal, or always in one order, sample by sample.

use std::collections::{HashMap, HashSet};

use upheld_spec::syntax::Comparison;

use super::Proposal;
use super::levels::{QUANTUM_SCALE_FRACTION, TOUCHING_FRACTION};
use crate::dataset::{SignalAcrossRuns, TrainingSignal};
use crate::plan::{Feature, Role};
use crate::summary::ValueType;
use crate::templates::{Bound, CalibrationGroup, ExactPattern, PairOrder, PatternKind, Sides, Statistic};
use crate::{Expression, Range};

/// The default tolerance, as a fraction of the range of the narrower signal.
const RELATIVE_TOLERANCE: f64 = 0.05;

/// From the ranges of a difference and of its two sides. An order that those two ranges imply is not reported.
fn find_order(difference: Range, left: Range, right: Range, epsilon: Option<f64>) -> Option<PairOrder> {
    let narrower_width = left.width().min(right.width());
    let tolerance = epsilon.unwrap_or(RELATIVE_TOLERANCE * narrower_width);
    match difference {
        _ if left.intersection(right).width() <= (0.2 * narrower_width).max(tolerance) => None,
        _ if difference.magnitude() <= tolerance => Some(PairOrder::Equal),
        // Of two signals of very different sizes, the smaller is as good as a constant.
        _ if narrower_width < 0.1 * left.width().max(right.width()) => None,
        Range { high, .. } if high <= epsilon.unwrap_or(0.0) => Some(PairOrder::Below),
        Range { low, .. } if low >= -epsilon.unwrap_or(0.0) => Some(PairOrder::Above),
        _ => None,
    }
}

/// Whether a difference has gone so far both ways that no order is likely between sides of about these ranges.
pub fn is_pair_refuted(difference: Range, left: Range, right: Range, epsilon: Option<f64>) -> bool {
    let tolerance = epsilon.unwrap_or(4.0 * RELATIVE_TOLERANCE * left.width().min(right.width()));
    difference.low < -tolerance && difference.high > tolerance
}

/// The range of a number, or of an array's items.
fn find_side_range<'a>(proposal: &Proposal<'a>, side: &'a SignalAcrossRuns<'a>) -> Option<Range> {
    let get_feature_range = |feature| proposal.restrict(proposal.dataset.find_feature(&side.signal, feature)?).range;
    match proposal.restrict(side) {
        items if items.value_type == ValueType::Array => {
            Some(get_feature_range(Feature::Min)?.union(get_feature_range(Feature::Max)?))
        }
        number if number.is_counter() => None,
        number => number.range,
    }
}

struct Pair<'a> {
    difference: &'a Expression,
    /// The lower side first, if they are in order.
    sides: [&'a Expression; 2],
    /// The arrays that the sides are statistics of.
    structures: Option<[&'a Expression; 2]>,
    order: PairOrder,
}

fn find_pair<'a>(proposal: &Proposal<'a>, difference: &'a SignalAcrossRuns<'a>) -> Option<Pair<'a>> {
    let Role::Difference { left, right } = &difference.signal.role else { return None };
    let dataset = proposal.dataset;
    let [left, right] = [left, right].map(|side| dataset.find_signal(&difference.signal.make_related_key(side, false)));
    let mut sides = [left?, right?];
    let training = proposal.restrict(difference);
    let range = training.range.filter(|_| training.runs.iter().all(|run| !run.has_non_finite && !run.is_relative))?;
    let order = find_order(
        range,
        find_side_range(proposal, sides[0])?,
        find_side_range(proposal, sides[1])?,
        dataset.settings.epsilon,
    )?;
    if order == PairOrder::Above {
        sides.reverse();
    }
    let [low, high] =
        sides.map(|side| if let Role::Feature { structure, .. } = &side.signal.role { Some(structure) } else { None });
    Some(Pair {
        difference: &difference.signal.expression,
        sides: sides.map(|side| &side.signal.expression),
        structures: low.zip(high).map(Into::into),
        order,
    })
}

/// The order of each pair, by the expression of its difference. It is a transitive reduction.
pub fn select_pairs<'a>(proposal: &Proposal<'a>) -> HashMap<&'a Expression, PairOrder> {
    let pairs = proposal.dataset.signals.iter().filter_map(|signal| find_pair(proposal, signal));
    let (equalities, mut orders): (Vec<_>, Vec<_>) = pairs.partition(|pair| pair.order == PairOrder::Equal);
    let mut selected = HashMap::new();
    let mut copies = HashSet::new();
    for Pair { difference, sides: [left, right], order, .. } in equalities {
        if !copies.contains(left) && copies.insert(right) {
            selected.insert(difference, order);
        }
    }
    orders.retain(|pair| pair.sides.iter().all(|side| !copies.contains(side)));
    let edges: HashSet<_> = orders.iter().map(|pair| pair.sides).collect();
    for Pair { difference, sides: [low, high], structures, order } in orders {
        // An order of all items is one of their means and extremes too.
        let follows_from_items = structures.is_some_and(|structures| edges.contains(&structures));
        if !follows_from_items && !edges.iter().any(|&[from, middle]| from == low && edges.contains(&[middle, high])) {
            selected.insert(difference, order);
        }
    }
    selected
}

pub fn propose_pair<'a>(proposal: &mut Proposal<'a>, difference: &TrainingSignal<'a>, order: PairOrder) {
    let Role::Difference { left, right } = &difference.signal.role else { return };
    let sides = [left.clone(), right.clone()];
    let (bounded_side, comparison, get_excess): (_, _, fn(Range) -> f64) = match order {
        PairOrder::Equal => (Sides::Upper, Comparison::Equal, Range::magnitude),
        PairOrder::Below => (Sides::Upper, Comparison::AtMost, |range| range.high),
        PairOrder::Above => (Sides::Lower, Comparison::AtLeast, |range| -range.low),
    };
    // Signals that touch and never cross are limited by design, and need no margin.
    let touches = |range: Range| get_excess(range) >= -TOUCHING_FRACTION * range.width();
    if difference.runs.iter().all(|run| run.range.is_some_and(touches))
        && proposal.holds_in_training(difference, PatternKind::PairOrder, |run| {
            run.range.is_some_and(|range| get_excess(range) <= 0.0)
        })
    {
        let is_array = difference.value_type == ValueType::Array;
        proposal.add_exact(difference, PatternKind::PairOrder, ExactPattern::Pair { sides, comparison, is_array });
    } else if let Some(bound) = proposal.measure_bound(
        difference,
        Statistic::PairDifference { sides, order },
        CalibrationGroup::Temporal,
        bounded_side,
    ) {
        let epsilon = proposal.dataset.settings.epsilon.unwrap_or(0.0);
        let min_scale = if bound.value_type == ValueType::Integer { QUANTUM_SCALE_FRACTION } else { 0.0 };
        let bound = match order {
            _ if epsilon > 0.0 => Bound { min_limits: Range::new(-epsilon, epsilon), ..bound },
            PairOrder::Equal => bound,
            // An order that a new run may well reverse was chance.
            PairOrder::Below | PairOrder::Above => Bound { informative_range: Range::point(0.0), ..bound },
        };
        proposal.add_bound(difference, Bound { min_scale, ..bound });
    }
}
