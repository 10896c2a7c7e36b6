//! The candidates from one training set, and the exact patterns that its left-out runs break.

use upheld_signal::Severity;

use crate::calibration::{MIN_CALIBRATION_RUNS, Restrictions};
use crate::dataset::{Dataset, SignalAcrossRuns, TrainingSignal};
use crate::plan::Signal;
use crate::summary::{SignalStatistics, ValueType};
use crate::templates::{
    Bound, CalibrationGroup, Candidate, ExactPattern, Observation, PatternKind, Sides, Statistic, Template,
};

/// Limits beyond this could overflow in calibration.
const MAX_MAGNITUDE: f64 = 1e150;

/// An exact pattern that holds in the training runs, and not in the left-out `run`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PatternFailure {
    pub kind: PatternKind,
    pub topic: String,
    pub run: usize,
}

pub struct Proposal<'a> {
    pub dataset: &'a Dataset<'a>,
    /// Indices into the dataset's runs, in ascending order.
    pub training_runs: &'a [usize],
    pub restrictions: &'a Restrictions,
    pub candidates: Vec<Candidate<'a>>,
    pub failures: Vec<PatternFailure>,
    pub drifting_signals: Vec<&'a Signal>,
    /// Fields that need no rule, since the topic's name gives their value.
    pub implied_signals: Vec<&'a Signal>,
    /// There were too many candidates, so more are merged, and some may have been dropped.
    pub is_at_limit: bool,
    left_out_runs: Vec<usize>,
}

impl<'a> Proposal<'a> {
    pub fn new(dataset: &'a Dataset<'a>, training_runs: &'a [usize], restrictions: &'a Restrictions) -> Self {
        Self {
            dataset,
            training_runs,
            restrictions,
            candidates: Vec::new(),
            failures: Vec::new(),
            drifting_signals: Vec::new(),
            implied_signals: Vec::new(),
            is_at_limit: false,
            left_out_runs: (0..dataset.runs.len()).filter(|run| training_runs.binary_search(run).is_err()).collect(),
        }
    }

    pub fn restrict(&self, signal: &'a SignalAcrossRuns<'a>) -> TrainingSignal<'a> {
        TrainingSignal::new(signal, self.training_runs)
    }

    pub fn is_calibrated(&self) -> bool {
        self.dataset.runs.len() >= MIN_CALIBRATION_RUNS
    }

    /// The value that `measure` gives for every training run. A left-out run that differs is a failure of `kind`.
    pub fn find_common_by_run<T: PartialEq>(
        &mut self,
        topic: &str,
        kind: PatternKind,
        measure: impl Fn(usize) -> Option<T>,
    ) -> Option<T> {
        let common = measure(self.training_runs[0])?;
        let differs = |run: &&usize| measure(**run).as_ref() != Some(&common);
        if self.training_runs[1..].iter().any(|run| differs(&run)) {
            return None;
        }
        let failures = self.left_out_runs.iter().filter(differs);
        self.failures.extend(failures.map(|&run| PatternFailure { kind, topic: topic.to_owned(), run }));
        Some(common)
    }

    /// The same, from a signal's statistics.
    pub fn find_common<T: PartialEq>(
        &mut self,
        signal: &TrainingSignal<'a>,
        kind: PatternKind,
        measure: impl Fn(&'a SignalStatistics) -> Option<T>,
    ) -> Option<T> {
        let all = signal.all;
        self.find_common_by_run(&signal.signal.topic, kind, |run| measure(&all.runs[run]))
    }

    pub fn holds_in_training(
        &mut self,
        signal: &TrainingSignal<'a>,
        kind: PatternKind,
        holds: impl Fn(&SignalStatistics) -> bool,
    ) -> bool {
        self.find_common(signal, kind, |run| holds(run).then_some(())).is_some()
    }

    /// Whether validation found this kind of pattern reliable in the signal's topic.
    pub fn trusts(&self, signal: &Signal, kind: PatternKind) -> bool {
        self.restrictions.trusts_pattern(kind, &signal.topic)
    }

    /// A pattern that is not trusted is a `warn`. So is one that one or two runs may well have by chance.
    pub fn add_exact(
        &mut self,
        signal: &TrainingSignal<'a>,
        kind: PatternKind,
        pattern: ExactPattern,
    ) -> &mut Candidate<'a> {
        use PatternKind::{Codes, ConstantCells, FinalValue, PairOrder, Trend};
        let needs_calibration = matches!(kind, Codes | ConstantCells | FinalValue | PairOrder | Trend);
        let is_trusted = self.trusts(signal.signal, kind) && (self.is_calibrated() || !needs_calibration);
        self.add_candidate(signal.signal, signal.count_samples(), Template::Exact(pattern), is_trusted)
    }

    /// A bound on a statistic of one signal. `None` unless the training runs give it a usable range.
    pub fn measure_bound(
        &self,
        signal: &TrainingSignal<'a>,
        statistic: Statistic,
        group: CalibrationGroup,
        sides: Sides,
    ) -> Option<Bound> {
        let observe = |run: &SignalStatistics| {
            let extremes = statistic.measure(run, None)?;
            let spans_range = matches!(statistic, Statistic::Reached { .. } | Statistic::Recurrence(_));
            Some(Observation { extremes, width: if spans_range { run.range? } else { extremes }.width() })
        };
        let observations = signal.all.runs.iter().map(|run| observe(run)).collect();
        let mut bound = Bound::new(statistic, group, sides, observations);
        let observed = bound
            .compute_observed_range(self.training_runs)
            .if_finite()
            .filter(|range| range.magnitude() < MAX_MAGNITUDE)?;
        bound.value_type = match signal.value_type {
            _ if bound.statistic.is_duration() => ValueType::Time,
            ValueType::Boolean | ValueType::Integer if observed.magnitude() < 1e15 => ValueType::Integer,
            ValueType::Boolean | ValueType::Integer => ValueType::Real,
            other => other,
        };
        Some(bound)
    }

    pub fn add_bound(&mut self, signal: &TrainingSignal<'a>, bound: Bound) -> &mut Candidate<'a> {
        self.add_bound_on(signal.signal, signal.count_samples(), bound)
    }

    /// A bound is a `warn` if validation found its group unreliable, or if it rests on too few runs.
    pub fn add_bound_on(&mut self, signal: &'a Signal, sample_count: u64, bound: Bound) -> &mut Candidate<'a> {
        let run_count = self.training_runs.iter().filter(|&&run| bound.observations[run].is_some()).count();
        let has_enough_runs = match bound.statistic {
            _ if self.is_calibrated() => run_count >= MIN_CALIBRATION_RUNS.min(self.training_runs.len()),
            Statistic::Step | Statistic::Increment => true,
            _ => bound.group != CalibrationGroup::Temporal,
        };
        let is_trusted = has_enough_runs && self.restrictions.trusts_group(bound.group);
        self.add_candidate(signal, sample_count, Template::Bound(Box::new(bound)), is_trusted)
    }

    pub fn add_candidate(
        &mut self,
        signal: &'a Signal,
        sample_count: u64,
        template: Template,
        is_trusted: bool,
    ) -> &mut Candidate<'a> {
        let severity = if is_trusted { Severity::Rule } else { Severity::Warn };
        self.candidates.push_mut(Candidate { signal, template, severity, sample_count, comment: String::new() })
    }
}
