//! Chooses the margins of all bounds, so that the whole spec flags few new good runs.
//!
//! Every limit is its extreme's centre over the runs, plus a multiplier times its scale. Cross-validation proposes and
//! fits all rules again without some runs, and scores each of those by its worst excess over the centres, in scales.
//! The multiplier of each group of bounds is predicted from those scores. Exact patterns have no margin, so a kind
//! that fails too often is demoted to `warn` instead.

mod demotion;
mod limits;
mod multiplier;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;
use upheld_signal::Severity;

use crate::dataset::Dataset;
use crate::families::{PatternFailure, Proposal, propose_rules};
use crate::plan::SignalKey;
use crate::templates::{CalibrationGroup, PatternKind, Statistic};
use demotion::DemotedPatterns;
pub use limits::ScaleModel;
use multiplier::{GroupScores, MAX_SCORE};

pub const MIN_CALIBRATION_RUNS: usize = 3;
const MAX_FOLDS: usize = 6;

/// What validation found unreliable.
#[derive(Default)]
pub struct Restrictions {
    demoted_patterns: DemotedPatterns,
    demoted_groups: BTreeSet<CalibrationGroup>,
    /// The signals whose range most later runs left, in forward validation.
    pub drifting_signals: HashSet<SignalKey>,
}

impl Restrictions {
    pub fn trusts_pattern(&self, kind: PatternKind, topic: &str) -> bool {
        !self.demoted_patterns.contains(kind, topic)
    }

    pub fn trusts_group(&self, group: CalibrationGroup) -> bool {
        !self.demoted_groups.contains(&group)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct FlaggedRuns {
    pub flagged: usize,
    pub runs: usize,
}

/// The false alarms that validation measured.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Validation {
    /// Each run, against the rules and margins from other runs.
    pub left_out: FlaggedRuns,
    /// The later half of the runs, against the rules from the earlier half. `None` with too few runs.
    pub forward: Option<FlaggedRuns>,
}

#[derive(Default)]
pub struct Calibration {
    pub false_alarm_rate: f64,
    /// Empty with too few runs.
    pub multipliers: BTreeMap<CalibrationGroup, f64>,
    pub restrictions: Restrictions,
    pub validation: Option<Validation>,
    /// The runs that are far outside the bounds from the other runs.
    pub outliers: Vec<usize>,
}

/// What the left-out runs did to the rules from the others.
struct Evidence {
    scores: GroupScores,
    failures: Vec<PatternFailure>,
}

impl Evidence {
    fn new(run_count: usize) -> Self {
        Self { scores: GroupScores::new(run_count), failures: Vec::new() }
    }

    fn add(&mut self, mut proposal: Proposal<'_>, test_runs: &[usize]) {
        let model = ScaleModel::fit(&proposal);
        for candidate in proposal.candidates.iter().filter(|candidate| candidate.severity == Severity::Rule) {
            let Some(bound) = candidate.as_bound() else { continue };
            for (run, score) in model.score_runs(bound, test_runs) {
                self.scores.record(bound.group, run, score);
            }
        }
        self.failures.append(&mut proposal.failures);
    }

    fn is_flagged(
        &self,
        run: usize,
        multipliers: &BTreeMap<CalibrationGroup, f64>,
        restrictions: &Restrictions,
    ) -> bool {
        let mut limits = multipliers.iter().filter(|(group, _)| restrictions.trusts_group(**group));
        limits.any(|(&group, &multiplier)| self.scores.get(group, run) > multiplier)
            || self
                .failures
                .iter()
                .any(|failure| failure.run == run && restrictions.trusts_pattern(failure.kind, &failure.topic))
    }

    /// The multipliers and restrictions that follow from the scores and failures of `runs`.
    fn calibrate(&self, runs: &[usize], false_alarm_rate: f64) -> (BTreeMap<CalibrationGroup, f64>, Restrictions) {
        let failures = self.failures.iter().filter(|failure| runs.binary_search(&failure.run).is_ok());
        let (demoted_patterns, spent_rate) = DemotedPatterns::select(failures, runs.len(), false_alarm_rate / 2.0);
        let multipliers = self.scores.predict_multipliers(runs, false_alarm_rate - spent_rate);
        let demoted_groups = self.scores.find_unreliable_groups(runs, &multipliers, false_alarm_rate);
        (multipliers, Restrictions { demoted_patterns, demoted_groups, ..Restrictions::default() })
    }
}

pub fn calibrate(dataset: &Dataset<'_>, false_alarm_rate: f64) -> Calibration {
    let run_count = dataset.runs.len();
    if run_count < MIN_CALIBRATION_RUNS {
        return Calibration { false_alarm_rate, ..Calibration::default() };
    }
    let all_runs = Vec::from_iter(0..run_count);
    // Folds are interleaved in time, so that each has the whole of any drift. Forward validation tests the rest.
    let fold_count = run_count.min(MAX_FOLDS);
    let mut evidence = Evidence::new(run_count);
    for fold in 0..fold_count {
        let (test_runs, training_runs): (Vec<_>, Vec<_>) = all_runs.iter().partition(|&run| run % fold_count == fold);
        evidence.add(propose_rules(dataset, &training_runs, &Restrictions::default()), &test_runs);
    }
    let (multipliers, mut restrictions) = evidence.calibrate(&all_runs, false_alarm_rate);

    // A run's own score must not choose the margins that it is tested against.
    let outer_fold_count = run_count.min(50);
    let count_flagged = |fold: usize| {
        let (test_runs, other_runs): (Vec<_>, Vec<_>) =
            all_runs.iter().partition(|&run| run % outer_fold_count == fold);
        let (multipliers, restrictions) = evidence.calibrate(&other_runs, false_alarm_rate);
        test_runs.into_iter().filter(|&run| evidence.is_flagged(run, &multipliers, &restrictions)).count()
    };
    let left_out = FlaggedRuns { flagged: (0..outer_fold_count).map(count_flagged).sum(), runs: run_count };
    let forward = validate_forward(dataset, &multipliers, &mut restrictions);
    let outliers =
        all_runs.into_iter().filter(|&run| evidence.scores.get(CalibrationGroup::Dynamic, run) > MAX_SCORE).collect();
    Calibration {
        false_alarm_rate,
        multipliers,
        restrictions,
        validation: Some(Validation { left_out, forward }),
        outliers,
    }
}

/// Tests the rules from the earlier half of the runs on the later half, and records the signals that drift.
fn validate_forward(
    dataset: &Dataset<'_>,
    multipliers: &BTreeMap<CalibrationGroup, f64>,
    restrictions: &mut Restrictions,
) -> Option<FlaggedRuns> {
    let all_runs = Vec::from_iter(0..dataset.runs.len());
    let (earlier_runs, later_runs) = all_runs.split_at(all_runs.len().div_ceil(2));
    if later_runs.len() < MIN_CALIBRATION_RUNS {
        return None;
    }
    let proposal = propose_rules(dataset, earlier_runs, restrictions);
    let model = ScaleModel::fit(&proposal);
    let mut violating_runs = HashMap::<_, BTreeSet<usize>>::new();
    for candidate in &proposal.candidates {
        if let Some(bound) =
            candidate.as_bound().filter(|bound| matches!(bound.statistic, Statistic::Level | Statistic::WindowMean(_)))
        {
            let violations = model
                .score_runs(bound, later_runs)
                .into_iter()
                .filter(|(_, score)| Some(score) > multipliers.get(&bound.group));
            violations.for_each(|(run, _)| _ = violating_runs.entry(candidate.signal.key()).or_default().insert(run));
        }
    }
    let mut evidence = Evidence::new(all_runs.len());
    evidence.add(proposal, later_runs);
    let flagged = later_runs.iter().filter(|&&run| evidence.is_flagged(run, multipliers, restrictions)).count();
    restrictions.drifting_signals =
        violating_runs.into_iter().filter(|(_, runs)| 2 * runs.len() > later_runs.len()).map(|(key, _)| key).collect();
    Some(FlaggedRuns { flagged, runs: later_runs.len() })
}
