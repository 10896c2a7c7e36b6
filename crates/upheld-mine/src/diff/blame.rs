//! Fault isolation: the signal that the violated relations have in common, by the Ochiai coefficient.
//!
//! A signal is suspect if it is in many of the violated relations, and in few of those that still hold.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{BadRun, Outcome};
use crate::Mined;
use crate::templates::Statistic;

/// Signals that score less than this fraction of the best are not reported.
const MIN_RELATIVE_SCORE: f64 = 0.8;
const MAX_SUSPECTS: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    pub signal: String,
    /// From 0 to 1, as a mean over the bad runs that violate a relation.
    pub score: f64,
    /// Its relations that a bad run violates, each by its first rule.
    pub violated_relations: BTreeSet<String>,
    /// How many relations it is in.
    pub relation_count: usize,
}

/// The most suspect first. Signals that the relations cannot tell apart have equal scores.
pub fn find_suspects(mined: &Mined, runs: &[BadRun]) -> Vec<Suspect> {
    // The rules on the short and the long window of a relation have the same signals.
    let mut relations = BTreeMap::<BTreeSet<&str>, Vec<&str>>::new();
    for rule in mined.rules() {
        if let Some(Statistic::Residual(residual)) = rule.bounds.first().map(|bound| &bound.statistic) {
            let signals = residual
                .list_signals()
                .map(|signal| signal.source_paths.first().map_or(signal.expression.text(), String::as_str));
            relations.entry(signals.collect()).or_default().push(&rule.name);
        }
    }
    let list_violated = |run: &BadRun| {
        let is_violated = |name: &&str| matches!(run.outcomes.get(*name), Some(Outcome::Violated(_)));
        relations.iter().filter(|(_, rules)| rules.iter().any(is_violated)).collect::<Vec<_>>()
    };
    let violated_by_run: Vec<_> = runs.iter().map(list_violated).filter(|violated| !violated.is_empty()).collect();
    let mut suspects = BTreeMap::new();
    for violated in &violated_by_run {
        for (signal, rules) in
            violated.iter().flat_map(|(signals, rules)| signals.iter().map(move |&signal| (signal, rules)))
        {
            let relation_count = relations.keys().filter(|signals| signals.contains(signal)).count();
            let suspect = suspects.entry(signal).or_insert_with(|| Suspect {
                signal: signal.to_owned(),
                score: 0.0,
                violated_relations: BTreeSet::new(),
                relation_count,
            });
            suspect.score += ((violated.len() * relation_count) as f64).sqrt().recip() / violated_by_run.len() as f64;
            suspect.violated_relations.insert(rules[0].to_owned());
        }
    }
    let mut suspects = Vec::from_iter(suspects.into_values());
    suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
    let min_score = suspects.first().map_or(0.0, |best| MIN_RELATIVE_SCORE * best.score);
    suspects.into_iter().take_while(|suspect| suspect.score >= min_score).take(MAX_SUSPECTS).collect()
}
