//! From conditions to verdicts.

mod judge;
mod observer;
mod staleness;
mod witness;

use std::collections::BTreeSet;

use upheld_signal::{Batch, Instant, Kind, Observed, RuleResult, Time, Verdict, format_percent};
use upheld_spec::Program;
use upheld_spec::program::{Condition, Rule, Value, ValueId};

use crate::conditions::{Conditions, SideId};
use crate::engine::{Clock, Engine};
use judge::Judge;
pub use judge::MAX_WITNESSES;
use observer::Observers;
use staleness::{StaleEvidence, StalenessCheck};
use witness::Scene;
pub use witness::rounded;

/// How many violations of one rule are listed. All are counted.
pub const MAX_VIOLATIONS: usize = 1_000;

#[derive(Clone)]
pub struct Judges {
    /// One for each part of each rule.
    judges: Vec<Judge>,
    /// Where each rule's judges begin, and where the last rule's end.
    firsts: Vec<usize>,
    observers: Observers,
}

impl Judges {
    pub fn new(program: &Program, engine: &mut Engine) -> Self {
        let mut all = Self { judges: Vec::new(), firsts: vec![0], observers: Observers::new(program) };
        for rule in &program.rules {
            for part in rule.temporal_parts() {
                all.judges.push(Judge::new(program, part, engine));
                all.observers.watch(program, part, engine);
            }
            for set in rule.parts.iter().filter_map(|part| part.offenders) {
                all.observers.watch_set(program, set, engine);
            }
            all.firsts.push(all.judges.len());
        }
        all
    }

    fn of(&self, rule: usize) -> &[Judge] {
        &self.judges[self.firsts[rule]..self.firsts[rule + 1]]
    }

    /// Looks at what the batch decided, while its values are still at hand.
    pub fn observe(&mut self, program: &Program, engine: &Engine, batch: &Batch) {
        let scene = Scene { program, engine, batch, observers: &self.observers };
        self.judges.iter_mut().for_each(|judge| judge.observe(&scene));
        self.observers.observe(&engine.signals, batch, engine.clock());
    }

    /// Counts what is settled.
    pub fn tally(&mut self, engine: &Engine) {
        self.judges.iter_mut().for_each(|judge| judge.tally(&engine.conditions));
    }

    pub fn needs(&self, conditions: &Conditions) -> impl Iterator<Item = (SideId, Instant)> {
        self.judges.iter().flat_map(Judge::needs).chain(self.observers.needs(conditions))
    }

    pub fn verdict(&self, rule: usize) -> Option<Verdict> {
        let verdicts = || self.of(rule).iter().map(Judge::early_verdict);
        verdicts().find(|&verdict| verdict == Some(Verdict::Violated)).unwrap_or_else(|| verdicts().min().flatten())
    }

    pub fn results(&self, program: &Program, clock: &Clock, complete: bool) -> Vec<RuleResult> {
        program
            .rules
            .iter()
            .enumerate()
            .map(|(index, rule)| self.result(program, rule, self.of(index), clock, complete))
            .collect()
    }

    fn result(&self, program: &Program, rule: &Rule, judges: &[Judge], clock: &Clock, complete: bool) -> RuleResult {
        let parts = || rule.temporal_parts().zip(judges);
        let mut violations: Vec<_> = parts().flat_map(|(part, judge)| judge.violations(program, part, clock)).collect();
        violations.sort_by_key(|violation| violation.begin);
        violations.truncate(MAX_VIOLATIONS);
        let mut notes = Vec::new();
        if violations.is_empty() {
            notes.extend((!complete).then(|| "the run is damaged or cut off".to_owned()));
            notes.extend(parts().filter_map(|(part, judge)| judge.doubt(program, part, &self.observers, clock)));
        }
        let mut stale = StaleEvidence::default();
        if violations.is_empty() && notes.is_empty() {
            let check = StalenessCheck { program, observers: &self.observers, clock };
            parts().for_each(|(part, judge)| check.check_temporal_part(part, judge, &mut stale));
            rule.parts.iter().for_each(|part| check.check_interval_part(part, &mut stale));
            notes = stale.reasons;
        }
        let verdict = match notes.is_empty() {
            _ if !violations.is_empty() => Verdict::Violated,
            true => Verdict::Upheld,
            false => Verdict::Inconclusive,
        };
        if verdict == Verdict::Upheld && judges.iter().filter_map(Judge::has_fired).max() == Some(false) {
            notes.push("its trigger never fired".to_owned());
        }
        let mut caveats = Vec::new();
        let judged = judges.iter().filter_map(|judge| judge.share(clock)).reduce(f64::min);
        if verdict == Verdict::Upheld {
            let partial = judged.filter(|fraction| *fraction < 0.99);
            caveats.extend(notes.iter().cloned());
            caveats.extend(partial.map(|fraction| format!("judged on {} of the run", format_percent(fraction))));
            caveats.extend(stale.caveats.into_iter().next().or_else(|| self.describe_long_hold(program, rule, clock)));
        }
        let conditions: BTreeSet<_> =
            rule.parts.iter().flat_map(|part| program.conditions_under(part.condition)).collect();
        let (mut compared, mut gaps) = (BTreeSet::new(), Vec::new());
        for &id in &conditions {
            match program[id].condition {
                Condition::Holds { value, .. } => {
                    compared.extend(program.comparisons(value).iter().flat_map(|&(_, a, b)| [a, b]))
                }
                Condition::Younger { of, .. } if program[of].value != Value::RunStart => {
                    gaps.push(self.observers[of].longest_gap(clock))
                }
                _ => {}
            }
        }
        if let Some(&gap) = gaps.iter().max().filter(|_| verdict != Verdict::Inconclusive) {
            notes.push(format!("longest gap {}", program.timebase.duration(gap)));
        }
        let offenders = parts().filter(|(part, judge)| judge.count > 0 && !part.subject.is_empty());
        let mut result = RuleResult {
            name: rule.name.clone(),
            severity: rule.severity,
            doc: rule.doc.clone(),
            formula: rule.formula.clone(),
            verdict,
            error: None,
            violation_count: judges.iter().map(|judge| judge.count).sum(),
            violated_for: judges
                .iter()
                .fold(0, |total, judge| total.saturating_add(judge.violated_for(program, clock))),
            violations,
            offenders: distinct(offenders.map(|(part, _)| part.subject.clone())),
            notes: distinct(notes),
            caveats,
            stale_streams: stale.fields,
            judged,
            longest_hold: self
                .find_holds(program, rule, clock)
                .min_by_key(|&(hold, _)| -hold)
                .map(|(hold, field)| (program[field].label.clone(), hold)),
            observed: compared.into_iter().filter_map(|value| self.observed(program, value)).collect(),
            robustness: judges.iter().try_fold(f64::INFINITY, |least, judge| Some(least.min(judge.robustness()?))),
        };
        rule.error.iter().for_each(|error| result.set_error(error));
        result
    }

    /// For each of a rule's fields, the longest time for which one sample was held.
    fn find_holds(&self, program: &Program, rule: &Rule, clock: &Clock) -> impl Iterator<Item = (Time, ValueId)> {
        let fields = rule.parts.iter().flat_map(|part| program.fields_under(part.condition));
        fields.filter_map(|field| Some((self.observers[field].longest_hold(clock)?, field)))
    }

    /// The caveat for a sample that stood for over half of the run, unless it is an event or the spec declares it.
    fn describe_long_hold(&self, program: &Program, rule: &Rule, clock: &Clock) -> Option<String> {
        let limit = (clock.until.stamp().saturating_sub(clock.start.stamp()) / 2).max(program.timebase.unit());
        let is_undeclared = |field| !program.freshness.contains_key(&field);
        let holds = self.find_holds(program, rule, clock).filter(|&(hold, field)| hold > limit && is_undeclared(field));
        let (hold, field) = holds.min_by_key(|&(hold, _)| -hold)?;
        Some(format!("{} held one sample for {}", program[field].label, program.timebase.duration(hold)))
    }

    fn observed(&self, program: &Program, value: ValueId) -> Option<Observed> {
        let node = &program[value];
        let unit = if matches!(node.kind, Kind::Stamp | Kind::Duration) { program.timebase.unit() as f64 } else { 1.0 };
        let (min, max) = self.observers.get(value)?.range()?;
        (!node.label.is_empty()).then(|| Observed { signal: node.label.clone(), min: min / unit, max: max / unit })
    }
}

pub fn distinct(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.into_iter().filter(|text| seen.insert(text.clone())).collect()
}
