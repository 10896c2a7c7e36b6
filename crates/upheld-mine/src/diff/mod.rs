//! What sets bad runs apart: the mined rules that they violate, the most telling first.

mod blame;
mod excess;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use upheld_signal::{RuleResult, Time, Verdict};

use crate::dataset::{SignalIndex, index_signals};
use crate::templates::Statistic;
use crate::{Error, Mined, Result, Rule, Summary};
pub use blame::{Suspect, find_suspects};

/// A violated exact pattern counts as much as an excess of this size.
const EXACT_PATTERN_SIZE: f64 = 1.0;
/// A violation after a tenth of the run counts half as much as one at its start.
const TIME_DISCOUNT: f64 = 10.0;

/// One bad run, checked against the good runs' rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BadRun {
    pub summary: Summary,
    /// By the rule's name, with no sizes yet. A rule that is absent reads something that the run lacks.
    outcomes: HashMap<String, Outcome>,
}

impl BadRun {
    pub fn new(summary: Summary, results: Vec<RuleResult>) -> Self {
        let to_outcome = |result: &RuleResult| match (result.verdict, result.violations.first()) {
            (Verdict::Upheld, _) => Outcome::Upheld,
            (Verdict::Inconclusive, _) => Outcome::Inconclusive,
            (Verdict::Violated, first) => Outcome::Violated(Violation {
                onset: first.map_or(0, |first| first.begin),
                duration: result.violated_for,
                size: None,
                description: first.map(|first| first.causes.join(", ")).unwrap_or_default(),
            }),
        };
        Self { summary, outcomes: results.iter().map(|result| (result.name.clone(), to_outcome(result))).collect() }
    }

    /// For sending between processes of one release.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is text")
    }

    /// # Errors
    ///
    /// If `text` did not come from [`BadRun::to_json`].
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(Error::DamagedSummary)
    }
}

/// The violated rules of one topic.
#[derive(Clone, Debug)]
pub struct TopicDifferences {
    pub name: String,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub rule: Rule,
    /// Greater for a rule that more runs violate, earlier and by more.
    pub score: f64,
    /// One for each bad run.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Upheld,
    Inconclusive,
    /// The run lacks what the rule reads.
    Missing,
    Violated(Violation),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    /// From the run's start.
    pub onset: Time,
    pub duration: Time,
    /// How far beyond the good runs' range the run went, in widths of that range. `None` for an exact pattern.
    pub size: Option<f64>,
    /// Such as `went to 3.1; good runs had 0 to 2`.
    pub description: String,
}

impl Difference {
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.outcomes
            .iter()
            .filter_map(|outcome| if let Outcome::Violated(violation) = outcome { Some(violation) } else { None })
    }
}

/// The most telling topic first, and within it the most telling rule.
pub fn rank_differences(mined: &Mined, runs: &[BadRun]) -> Vec<TopicDifferences> {
    let indices: Vec<_> = runs.iter().map(|run| index_signals(&run.summary)).collect();
    let find_difference = |rule: &Rule| {
        let (outcomes, scores): (Vec<_>, Vec<_>) =
            runs.iter().zip(&indices).map(|(run, signals)| score_rule(mined, rule, run, signals)).unzip();
        let score = scores.iter().sum::<f64>() / runs.len() as f64;
        (score > 0.0).then(|| Difference { rule: rule.clone(), score, outcomes })
    };
    let mut topics = Vec::new();
    for group in &mined.groups {
        let mut differences: Vec<_> = group.rules.iter().filter_map(find_difference).collect();
        differences.sort_by(|a, b| b.score.total_cmp(&a.score));
        topics.extend((!differences.is_empty()).then(|| TopicDifferences { name: group.title(), differences }));
    }
    topics.sort_by(|a, b| b.differences[0].score.total_cmp(&a.differences[0].score));
    topics
}

/// What a run did to a rule, and how telling that is, from 0 to 1.
fn score_rule(mined: &Mined, rule: &Rule, run: &BadRun, signals: &SignalIndex<'_>) -> (Outcome, f64) {
    let mut violation = match run.outcomes.get(&rule.name) {
        None => return (Outcome::Missing, 1.0),
        Some(Outcome::Violated(violation)) => violation.clone(),
        Some(other) => return (other.clone(), 0.0),
    };
    let run_length = run.summary.length.max(1);
    // That something failed to happen shows only once its time is up.
    match rule.bounds.first().map(|bound| &bound.statistic) {
        Some(Statistic::Recurrence(period)) => violation.onset = violation.onset.saturating_add(*period),
        Some(Statistic::RunDuration) => violation.onset = run_length,
        _ if rule.is_eventuality => violation.onset = run_length,
        _ => {}
    }
    // A signal that drifts out early, and diverges with everything else later, was not both early and large.
    let score_stage = |(time, size): (Time, f64), rise_time: Time| {
        let time = time.max(violation.onset.saturating_add(rise_time));
        size / (1.0 + size) / (1.0 + TIME_DISCOUNT * time as f64 / run_length as f64)
    };
    let excesses = rule.bounds.iter().filter_map(|bound| {
        excess::measure_excess(bound, &run.summary, signals, mined.grid_step, rule.bounds.len() > 1)
    });
    let scored = excesses.map(|excess| {
        (
            excess.stages.iter().map(|&stage| score_stage(stage, excess.rise_time)).fold(f64::MIN_POSITIVE, f64::max),
            excess,
        )
    });
    let Some((score, worst)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) else {
        let score = score_stage((0, EXACT_PATTERN_SIZE), 0);
        return (Outcome::Violated(violation), score);
    };
    (Outcome::Violated(Violation { size: Some(worst.size), description: worst.description, ..violation }), score)
}
