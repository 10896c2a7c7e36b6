//! Pools a signal over the numbered topics of a fleet, if their statistics agree.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::{RuleScope, SignalAcrossRuns};
use crate::plan::{Role, Signal, SignalKey};
use crate::summary::SignalStatistics;
use crate::{Range, Summary};

/// Members agree if their ranges overlap, and each covers at least this fraction of their union.
const MIN_RANGE_FRACTION: f64 = 0.2;
/// Their gaps and rates agree if they differ by at most this factor.
const MAX_TIMING_RATIO: f64 = 1.5;

pub type SignalIndex<'a> = HashMap<SignalKey, Cow<'a, SignalStatistics>>;

/// The statistics of a run's signals, and of each signal that all the members of a fleet have, pooled over them.
pub fn index_signals(run: &Summary) -> SignalIndex<'_> {
    let mut index: SignalIndex =
        run.signals.iter().map(|(signal, statistics)| (signal.key(), Cow::Borrowed(statistics))).collect();
    let mut fleets = HashMap::<_, Vec<_>>::new();
    for (signal, statistics) in &run.signals {
        if let Some((pooled, fleet)) = signal.to_pooled().zip(signal.fleet.as_ref()) {
            fleets.entry((pooled.key(), fleet.member_count)).or_default().push(statistics);
        }
    }
    for ((key, _), members) in fleets.into_iter().filter(|((_, count), members)| members.len() == *count) {
        let pooled = members[1..].iter().fold(members[0].clone(), |pooled, member| pooled.merge(member));
        index.insert(key, Cow::Owned(pooled));
    }
    index
}

/// A run's signals, each after its pooled signal if it has one. A pooled signal is repeated for each member.
pub fn list_signals(run: &Summary) -> impl Iterator<Item = Cow<'_, Signal>> {
    run.signals
        .iter()
        .flat_map(|(signal, _)| signal.to_pooled().map(Cow::Owned).into_iter().chain([Cow::Borrowed(signal)]))
}

/// Gives the rules to either a pooled signal or its members.
pub fn choose_scopes(signals: &mut [SignalAcrossRuns<'_>], by_key: &HashMap<SignalKey, usize>) {
    let mut members_by_pooled = BTreeMap::<usize, Vec<usize>>::new();
    for (index, member) in signals.iter_mut().enumerate() {
        let Some(pooled) = member.signal.to_pooled() else { continue };
        member.scope = RuleScope::Basic;
        if let Some(&pooled_index) = by_key.get(&pooled.key()) {
            members_by_pooled.entry(pooled_index).or_default().push(index);
        }
    }
    for (pooled, members) in members_by_pooled {
        if do_members_agree(&signals[pooled], &members.iter().map(|&index| &signals[index]).collect::<Vec<_>>()) {
            let paths = members.iter().flat_map(|&index| signals[index].signal.source_paths.clone()).collect();
            signals[pooled].signal.to_mut().source_paths = paths;
            members.iter().for_each(|&index| signals[index].scope = RuleScope::None);
        } else {
            signals[pooled].scope = RuleScope::None;
        }
    }
}

fn do_members_agree(pooled: &SignalAcrossRuns<'_>, members: &[&SignalAcrossRuns<'_>]) -> bool {
    let ranges =
        members.iter().map(|member| Range::union_all(member.runs.iter().filter_map(|run| run.range)).if_finite());
    let Some(ranges) = ranges.collect::<Option<Vec<_>>>().filter(|_| pooled.runs.iter().all(|run| !run.is_relative))
    else {
        let are_equal =
            |run: usize| members.iter().all(|member| member.runs[run].values == members[0].runs[run].values);
        return pooled.signal.role != Role::Field || (0..pooled.runs.len()).all(are_equal);
    };
    let union = Range::union_all(ranges.iter().copied());
    match pooled.signal.role {
        Role::Counter | Role::UnwrappedAngle => true,
        Role::Arrivals | Role::Rate => ranges.iter().all(|range| range.high * MAX_TIMING_RATIO >= union.high),
        _ => {
            let overlap = ranges.iter().copied().fold(union, Range::intersection);
            overlap.width() >= 0.0 && ranges.iter().all(|range| range.width() >= MIN_RANGE_FRACTION * union.width())
        }
    }
}
