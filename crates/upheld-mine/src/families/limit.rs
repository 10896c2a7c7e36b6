//! Keeps a spec short enough to review, by merging a topic's rules of one kind and dropping the least useful.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use upheld_signal::Severity;

use super::Proposal;
use crate::templates::{Candidate, MergeKind};

pub const MAX_RULES: usize = 400;
/// Below the limit, fewer candidates than this keep their own rules and names.
const MIN_MERGED: usize = 3;

fn get_merge_key<'a>(candidate: &Candidate<'a>, at_limit: bool) -> Option<(&'a str, bool, MergeKind, bool)> {
    let signal = candidate.signal;
    Some((
        &signal.topic,
        signal.variable.is_some(),
        candidate.get_merge_kind(at_limit)?,
        candidate.severity == Severity::Warn,
    ))
}

/// The indices of the candidates in each rule, in order of their first.
pub fn group_into_rules(candidates: &[&Candidate<'_>], at_limit: bool) -> Vec<Vec<usize>> {
    let mut rules: Vec<Vec<usize>> = Vec::new();
    let mut rule_by_key = HashMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let rule = get_merge_key(candidate, at_limit)
            .map_or(rules.len(), |key| *rule_by_key.entry(key).or_insert(rules.len()));
        rules.resize_with(rules.len().max(rule + 1), Vec::new);
        rules[rule].push(index);
    }
    let split = |rule: Vec<usize>| {
        if at_limit || rule.len() >= MIN_MERGED { vec![rule] } else { rule.chunks(1).map(Vec::from).collect() }
    };
    let mut rules: Vec<_> = rules.into_iter().flat_map(split).collect();
    rules.sort();
    rules
}

/// Greedy selection by priority, and then by the number of samples that support a candidate.
pub fn apply_rule_limit(proposal: &mut Proposal<'_>) {
    let candidates = &mut proposal.candidates;
    proposal.is_at_limit = group_into_rules(&Vec::from_iter(&*candidates), false).len() > MAX_RULES;
    if !proposal.is_at_limit {
        return;
    }
    let mut order = Vec::from_iter(0..candidates.len());
    order.sort_by_key(|&index| (candidates[index].get_priority(), Reverse(candidates[index].sample_count)));
    let mut is_kept = vec![false; candidates.len()];
    let mut merged_rules = HashSet::new();
    let mut rule_count = 0;
    for index in order {
        let key = get_merge_key(&candidates[index], true);
        if key.is_some_and(|key| merged_rules.contains(&key)) {
            is_kept[index] = true;
        } else if rule_count < MAX_RULES {
            is_kept[index] = true;
            rule_count += 1;
            merged_rules.extend(key);
        }
    }
    let mut is_kept = is_kept.into_iter();
    candidates.retain(|_| is_kept.next() == Some(true));
}
