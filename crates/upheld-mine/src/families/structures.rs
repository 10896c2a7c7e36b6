//! The features of arrays and matrices, except those that others imply.

use std::f64::consts::{FRAC_PI_2, PI};

use super::{Proposal, cells, levels, temporal};
use crate::Range;
use crate::dataset::TrainingSignal;
use crate::plan::Feature::{self, *};
use crate::plan::{Role, Signal};
use crate::summary::ValueType;
use crate::templates::{ExactPattern, PatternKind};

/// A predicate, the features that it implies, and how its comment says so.
const IMPLICATIONS: &[(Feature, &[Feature], &str)] = &[
    (
        IsDistanceMatrix,
        &[Columns, IsSymmetric, IsPsd, Trace, Min],
        "so square, symmetric and nonnegative, with trace 0",
    ),
    (IsDiagonal, &[Columns, IsSymmetric, IsHermitian, IsUpperTriangular], "so square, symmetric and triangular"),
    (IsPsd, &[Columns, IsSymmetric, IsHermitian], "so square, and symmetric or Hermitian"),
    (IsSymmetric, &[Columns], "so square"),
    (IsHermitian, &[Columns], "so square"),
    (IsUpperTriangular, &[Columns], "so square"),
];

fn find_feature_range(proposal: &Proposal<'_>, signal: &Signal, feature: Feature) -> Option<Range> {
    proposal.restrict(proposal.dataset.find_feature(signal, feature)?).range
}

/// The only value of another feature of the same structure, if a `rule` will require it.
fn find_constant(proposal: &Proposal<'_>, signal: &Signal, feature: Feature) -> Option<f64> {
    let range = find_feature_range(proposal, signal, feature).filter(|range| range.width() == 0.0)?;
    proposal.trusts(signal, PatternKind::Feature(feature)).then_some(range.low)
}

pub fn always_holds(proposal: &Proposal<'_>, signal: &Signal, predicate: Feature) -> bool {
    find_constant(proposal, signal, predicate) == Some(1.0)
}

/// The range that a feature cannot leave, by its definition or by other rules.
pub fn find_domain(proposal: &Proposal<'_>, signal: &TrainingSignal<'_>) -> Range {
    let get_limit = |feature, default| find_constant(proposal, signal.signal, feature).unwrap_or(default);
    let get_upper_limit = |feature| get_limit(feature, f64::INFINITY);
    let Some(feature) = signal.signal.feature() else { return Range::UNBOUNDED };
    match feature {
        // The centre of a bin may lie outside the items.
        Mode if signal.value_type != ValueType::Integer => Range::UNBOUNDED,
        Mean | Median | Mode => Range::new(get_limit(Min, f64::NEG_INFINITY), get_upper_limit(Max)),
        Roll => Range::new(-PI, PI),
        Pitch => Range::new(-FRAC_PI_2, FRAC_PI_2),
        Zeros => Range::new(0.0, 1.0),
        DetSign => Range::new(-1.0, 1.0),
        Rank => Range::new(0.0, get_upper_limit(Rows).min(get_upper_limit(Columns))),
        Count | FiniteCount => Range::new(0.0, get_upper_limit(Len)),
        Norm | Len | Rows | Columns | Closest | Loneliest | SpectralRadius => Range::NONNEGATIVE,
        _ => Range::UNBOUNDED,
    }
}

pub fn propose_for_feature<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let Role::Feature { structure, feature } = &signal.signal.role else { return };
    let is_implied = IMPLICATIONS
        .iter()
        .any(|(predicate, implied, _)| implied.contains(feature) && always_holds(proposal, signal.signal, *predicate));
    let items = proposal.dataset.find_signal(&signal.signal.make_related_key(structure, false));
    let is_fixed = items.is_some_and(|items| cells::is_fixed(proposal, &proposal.restrict(items)));
    if is_implied || (is_fixed && ![Len, Rows, Columns].contains(feature)) {
        return;
    }
    let kind = PatternKind::Feature(*feature);
    let always_equals = |proposal: &mut Proposal<'a>, value: f64| {
        proposal.holds_in_training(signal, kind, |run| run.range == Some(Range::point(value)) && !run.has_non_finite)
    };
    let [rows, columns, length, min, max] =
        [Rows, Columns, Len, Min, Max].map(|other| find_constant(proposal, signal.signal, other));
    match (feature, rows.zip(columns.or(rows))) {
        _ if signal.value_type == ValueType::Boolean => {
            if always_equals(proposal, 1.0) {
                let comment = IMPLICATIONS
                    .iter()
                    .find(|(predicate, ..)| predicate == feature)
                    .map_or("", |(.., comment)| comment);
                comment.clone_into(&mut proposal.add_exact(signal, kind, ExactPattern::Predicate).comment);
            } else {
                temporal::propose_final_value(proposal, signal);
            }
        }
        (Rank, Some((rows, columns))) if always_equals(proposal, rows.min(columns)) => {
            let pattern = ExactPattern::FullRank { matrix: structure.clone(), is_square: rows == columns };
            proposal.add_exact(signal, kind, pattern).comment = format!("full rank, {}", rows.min(columns));
        }
        // The determinant of a singular matrix is only rounding error.
        (DetSign | LogDet, Some((rows, _)))
            if find_feature_range(proposal, signal.signal, Rank).is_some_and(|rank| rank.high < rows) => {}
        (Mean | Median | Mode, _) if min.is_some() && min == max => {}
        (FiniteCount, _) if length.is_some_and(|length| always_equals(proposal, length)) => {
            proposal.add_exact(signal, kind, ExactPattern::FiniteItems(structure.clone()));
        }
        _ => levels::propose_for_scalar(proposal, signal),
    }
}
