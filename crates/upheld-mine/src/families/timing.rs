//! The gaps and rates of the topics that are published throughout a run.

use upheld_signal::Time;

use super::Proposal;
use crate::Range;
use crate::dataset::TrainingSignal;
use crate::numbers::{floor_to_preferred, round_up};
use crate::plan::RATE_WINDOW;
use crate::summary::ValueType;
use crate::templates::{Bound, CalibrationGroup, GapStart, Sides, Statistic};

/// A topic that is silent for more than this fraction of a run reports events, and has no period.
const MAX_SILENT_FRACTION: f64 = 0.25;
/// However regular the runs were, a message may be late by this factor.
pub const MIN_DELAY_FACTOR: f64 = 1.4;
pub const MIN_DELAY_SCALE: f64 = 0.05;
/// In hertz: over two messages in the window of 5 s.
const MIN_RATE_MARGIN: f64 = 0.45;

fn is_periodic(proposal: &Proposal<'_>, arrivals: &TrainingSignal<'_>) -> bool {
    proposal.training_runs.iter().zip(&arrivals.runs).all(|(&run, statistics)| {
        let active_time = proposal.dataset.runs[run].length.saturating_sub(statistics.first_time);
        statistics.range.is_some_and(|gaps| gaps.high > 0.0 && gaps.high <= MAX_SILENT_FRACTION * active_time as f64)
    })
}

pub fn propose_gap<'a>(proposal: &mut Proposal<'a>, arrivals: &TrainingSignal<'a>) {
    let Some(gaps) = arrivals.range.filter(|_| is_periodic(proposal, arrivals)) else { return };
    let run_length = proposal.dataset.guaranteed_length as f64;
    let longest_wait = arrivals.runs.iter().map(|run| run.first_time).max().unwrap_or(0) as f64;
    // A long wait for the first message would hide every later gap.
    let start = match round_up(2.0 * longest_wait, longest_wait / 2.0).min(floor_to_preferred(run_length / 2.0)) {
        _ if longest_wait <= 2.0 * gaps.high => GapStart::RunStart,
        time if time >= MIN_DELAY_FACTOR * longest_wait => GapStart::After(time as Time),
        _ => GapStart::FirstMessage,
    };
    if let Some(bound) = proposal.measure_bound(arrivals, Statistic::Gap(start), CalibrationGroup::Timing, Sides::Upper)
    {
        // Losing one message is no outage.
        let min_limits = Range::point(
            (MIN_DELAY_FACTOR * bound.compute_observed_range(proposal.training_runs).high).max(2.2 * gaps.low) + 1.0,
        );
        let informative_range = Range::new(0.0, proposal.dataset.median_length as f64);
        proposal.add_bound(arrivals, Bound { min_scale: MIN_DELAY_SCALE, min_limits, informative_range, ..bound });
    }
}

pub fn propose_rate<'a>(proposal: &mut Proposal<'a>, rate: &TrainingSignal<'a>) {
    let arrivals = rate
        .signal
        .get_counted_topic()
        .and_then(|topic| proposal.dataset.find_signal(&rate.signal.make_related_key(&topic, true)));
    let is_periodic = arrivals.is_some_and(|arrivals| is_periodic(proposal, &proposal.restrict(arrivals)));
    // A window whose messages all share a timestamp has an infinite rate.
    let is_periodic = is_periodic
        && proposal.dataset.guaranteed_length > RATE_WINDOW
        && rate.runs.iter().all(|run| !run.has_non_finite);
    // A rate that varies widely says no more than the gaps do.
    let Some(range) = rate.range.filter(|range| is_periodic && range.low > range.high / 3.0) else { return };
    if let Some(bound) = proposal.measure_bound(rate, Statistic::Rate, CalibrationGroup::Timing, Sides::Both) {
        // A message in a window may be late or lost. That is for `age` to check.
        let margin = (0.05 * range.high).max(MIN_RATE_MARGIN);
        let min_limits = range.expand(margin);
        proposal.add_bound(
            rate,
            Bound {
                value_type: ValueType::Real,
                min_scale: margin / 3.0,
                min_limits,
                informative_range: Range::NONNEGATIVE,
                ..bound
            },
        );
    }
}
