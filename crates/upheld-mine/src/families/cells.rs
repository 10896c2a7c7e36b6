//! Constant cells and subswarms.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

use upheld_features::cell_list;
use upheld_signal::Time;

use super::structures::always_holds;
use super::{Proposal, temporal};
use crate::dataset::TrainingSignal;
use crate::plan::{Feature, Role};
use crate::summary::{CellStatistics, Partition, SignalStatistics, Subswarm};
use crate::templates::{Bound, CalibrationGroup, ExactPattern, PatternKind, Sides, Statistic};
use crate::{Expression, Range};

/// The most rules of each kind for one structure.
const MAX_RULES_PER_STRUCTURE: usize = 4;
const MAX_LIST_LENGTH: usize = 600;
const MAX_LISTED_ITEMS: usize = 36;

fn get_cells(run: &SignalStatistics) -> Option<&CellStatistics> {
    run.cells.as_deref().filter(|cells| cells.is_consistent())
}

/// For each training run, if the structure has the same size in all.
fn collect_cells<'a>(signal: &TrainingSignal<'a>) -> Option<Vec<&'a CellStatistics>> {
    let runs = signal.runs.iter().map(|run| get_cells(run)).collect::<Option<Vec<_>>>()?;
    runs.iter().all(|cells| (cells.length, cells.width) == (runs[0].length, runs[0].width)).then_some(runs)
}

/// Each cell's constant, if all have one and a rule can list them.
fn list_constant_items(cells: &CellStatistics) -> Option<Vec<Expression>> {
    let constant_count: usize =
        cells.constants.values().flatten().map(|[first, last]| (last + 1).saturating_sub(*first)).sum();
    if constant_count != cells.length || (cells.constants.len() > 1 && cells.length > MAX_LISTED_ITEMS) {
        return None;
    }
    let mut items = vec![None; cells.length];
    for (value, index_ranges) in &cells.constants {
        for &[first, last] in index_ranges {
            items.get_mut(first..=last)?.fill(Some(value.clone()));
        }
    }
    items.into_iter().collect()
}

/// The structure is one constant, which implies all its features.
pub fn is_fixed(proposal: &Proposal<'_>, signal: &TrainingSignal<'_>) -> bool {
    let is_constant = |runs: Vec<&CellStatistics>| {
        list_constant_items(runs[0]).is_some() && runs.iter().all(|cells| cells.constants == runs[0].constants)
    };
    signal.runs[0].cells.as_deref().and_then(list_constant_items).is_some()
        && collect_cells(signal).is_some_and(is_constant)
        && proposal.trusts(signal.signal, PatternKind::FixedStructure)
}

pub fn propose_for_cells<'a>(proposal: &mut Proposal<'a>, signal: &TrainingSignal<'a>) {
    let Some(runs) = collect_cells(signal) else { return };
    let width = runs[0].width;
    if let Some(items) =
        proposal.find_common(signal, PatternKind::FixedStructure, |run| list_constant_items(get_cells(run)?))
        && is_fixed(proposal, signal)
    {
        proposal.add_exact(signal, PatternKind::FixedStructure, ExactPattern::FixedStructure { items, width });
        return;
    }
    let [is_distance_matrix, is_diagonal, is_symmetric, is_triangular] =
        [Feature::IsDistanceMatrix, Feature::IsDiagonal, Feature::IsSymmetric, Feature::IsUpperTriangular]
            .map(|predicate| always_holds(proposal, signal.signal, predicate));
    let side = width.unwrap_or(1);
    let is_unconstrained = |cell: usize| match (cell / side).cmp(&(cell % side)) {
        Ordering::Less => !is_diagonal,
        Ordering::Equal => !is_distance_matrix,
        Ordering::Greater => !(is_distance_matrix || is_diagonal || is_symmetric || is_triangular),
    };
    propose_constant_cells(proposal, signal, runs[0], is_unconstrained);
    propose_subswarms(proposal, signal, &runs, is_unconstrained);
}

fn propose_constant_cells<'a>(
    proposal: &mut Proposal<'a>,
    signal: &TrainingSignal<'a>,
    first: &CellStatistics,
    is_unconstrained: impl Fn(usize) -> bool,
) {
    let mut lists = Vec::new();
    for value in first.constants.keys() {
        // Where the cells differ from run to run, some were constant by chance.
        let index_ranges =
            proposal.find_common(signal, PatternKind::ConstantCells, |run| get_cells(run)?.constants.get(value));
        let cells = index_ranges.into_iter().flatten().flat_map(|&[first, last]| first..=last);
        let cells: Vec<_> = cells.filter(|&cell| is_unconstrained(cell)).collect();
        lists.extend((!cells.is_empty()).then(|| (cells.len(), value.clone(), cell_list(&cells, first.width))));
    }
    lists.sort_by_key(|(count, ..)| Reverse(*count));
    for (count, value, list) in
        lists.into_iter().filter(|(.., list)| list.len() <= MAX_LIST_LENGTH).take(MAX_RULES_PER_STRUCTURE)
    {
        let pattern = ExactPattern::ConstantCells { list, value };
        proposal.add_exact(signal, PatternKind::ConstantCells, pattern).comment =
            format!("{count} of {} cells", first.length);
    }
}

fn find_partition(cells: &CellStatistics, time: Time) -> Option<&Partition> {
    cells.partitions.iter().rfind(|partition| partition.from <= time)
}

/// The group that has all of `members` from `time` on.
fn find_group<'a>(cells: &'a CellStatistics, time: Time, members: &[u32]) -> Option<&'a Subswarm> {
    find_partition(cells, time)?
        .groups
        .iter()
        .find(|group| members.iter().all(|cell| group.cells.binary_search(cell).is_ok()))
}

/// The groups of cells that are together in every run from `time` on, and not by chance.
fn find_shared_groups(
    runs: &[&CellStatistics],
    time: Time,
    has_epsilon: bool,
    is_unconstrained: &impl Fn(usize) -> bool,
) -> Vec<Vec<u32>> {
    let partitions = runs.iter().map(|cells| find_partition(cells, time).cloned());
    let Some(mut shared) = partitions.reduce(|a, b| Some(a?.intersect(&b?))).flatten() else { return Vec::new() };
    shared.groups.iter_mut().for_each(|group| group.cells.retain(|&cell| is_unconstrained(cell as usize)));
    shared.normalize();
    let tolerance = runs.iter().map(|cells| cells.tolerance).fold(f64::INFINITY, f64::min);
    let is_reliable = |members: &Vec<u32>| {
        let groups: Vec<_> = runs.iter().filter_map(|cells| find_group(cells, time, members)).collect();
        // A group that nearly spans the tolerance lasted by chance.
        let is_tight = has_epsilon || groups.iter().all(|group| group.own_spread <= 0.75 * tolerance);
        // So did one that is only the overlap of larger groups in most runs.
        let is_exact = |group: &&&Subswarm| {
            group.cells.iter().filter(|&&cell| is_unconstrained(cell as usize)).count() == members.len()
        };
        is_tight && 2 * groups.iter().filter(is_exact).count() > runs.len()
    };
    shared.groups.into_iter().map(|group| group.cells).filter(is_reliable).take(MAX_RULES_PER_STRUCTURE).collect()
}

fn propose_subswarms<'a>(
    proposal: &mut Proposal<'a>,
    signal: &TrainingSignal<'a>,
    runs: &[&CellStatistics],
    is_unconstrained: impl Fn(usize) -> bool,
) {
    let dataset = proposal.dataset;
    let epsilon = dataset.settings.epsilon;
    let starts: BTreeSet<Time> =
        runs.iter().flat_map(|cells| &cells.partitions).map(|partition| partition.from).collect();
    let starts = starts.into_iter().filter(|&from| from <= dataset.get_latest_start());
    let by_start: Vec<_> =
        starts.map(|from| (from, find_shared_groups(runs, from, epsilon.is_some(), &is_unconstrained))).collect();
    let (Some((_, earliest)), Some((_, latest))) = (by_start.first(), by_start.last()) else { return };
    let groups = earliest.iter().chain(latest.iter().filter(|members| !earliest.contains(members)));
    for (number, members) in (1..).zip(groups.take(MAX_RULES_PER_STRUCTURE)) {
        let cells: Vec<_> = members.iter().map(|&cell| cell as usize).collect();
        let list = cell_list(&cells, runs[0].width);
        if list.len() > MAX_LIST_LENGTH {
            continue;
        }
        let formed = by_start.iter().find(|(_, groups)| groups.contains(members)).map_or(0, |(from, _)| *from);
        let from = temporal::choose_start(dataset, formed);
        let measure_spread = |run: &SignalStatistics| {
            let run = get_cells(run)?;
            // A later partition keeps only its largest groups. A left-out run may not have the group at all.
            let group = find_group(run, from, members).or_else(|| find_group(run, formed, members));
            Some(Range::new(0.0, group.map_or(run.tolerance, |group| group.spread)).into())
        };
        let since = if from == 0 { String::new() } else { format!(" from {}", dataset.timebase().duration(formed)) };
        let comment = describe_members(&signal.signal.role, &cells) + &since;
        let size = runs[0].length;
        let statistic = Statistic::Spread { number, list, cells, size, width: runs[0].width.unwrap_or(size), from };
        let observations = signal.all.runs.iter().map(|run| measure_spread(run)).collect();
        let bound = Bound::new(statistic, CalibrationGroup::Temporal, Sides::Upper, observations);
        proposal.add_bound(signal, Bound { min_limits: Range::point(epsilon.unwrap_or(0.0)), ..bound }).comment =
            comment;
    }
}

/// For a distance matrix, the pairs of robots, with those that share a robot joined into chains.
fn describe_members(role: &Role, cells: &[usize]) -> String {
    let robots = match role {
        Role::Cells { robots } if cells.iter().all(|cell| *cell < robots.len().pow(2)) => robots,
        _ => return format!("{} cells", cells.len()),
    };
    let mut chains: Vec<Vec<&str>> = Vec::new();
    for (from, to) in cells.iter().map(|cell| (&*robots[cell / robots.len()], &*robots[cell % robots.len()])) {
        match chains.iter_mut().find(|chain| chain.last() == Some(&from)) {
            Some(chain) => chain.push(to),
            None => chains.push(vec![from, to]),
        }
    }
    format!("{} evenly spaced", chains.iter().map(|chain| chain.join("-")).collect::<Vec<_>>().join(", "))
}
