//! Decides a rule over every tuple of some runs.

use upheld_automata::check::{Checker, RecordedRun};
use upheld_report::count;
use upheld_signal::{RuleResult, Values, Verdict};
use upheld_spec::syntax::Quantifier;

use super::{Entry, names};
use crate::rules::{Bound, Logic};
use crate::{Control, Error, Judgement, Property, Result, WitnessRun};

/// The most tuples of different runs that are judged one by one.
const MAX_TUPLES: usize = 10_000_000;

/// A verdict, the runs that it is due to, and the monitor's reason if it is inconclusive.
pub(super) type Decision = (Verdict, Vec<usize>, String);

pub(super) struct Tuples<'a> {
    pub property: &'a Property,
    pub bound: &'a Bound,
    pub columns: &'a [Values],
    /// All different, and none empty.
    pub runs: &'a [RecordedRun<'a>],
    pub control: &'a Control,
}

impl Tuples<'_> {
    /// An automaton follows all tuples at once, if the rule has only two truth values. Otherwise the monitor takes each.
    pub fn decide(&self) -> Result<Decision> {
        let variables = self.property.runs().len() as u32;
        let mut logic = Logic::new(self.property, &self.bound.program);
        let tableau =
            logic.tableau(false).ok().filter(|tableau| self.property.is_universal() && tableau.is_decided_at_end());
        let Some(mut automaton) = tableau else {
            if self.runs.len().checked_pow(variables).is_none_or(|tuples| tuples > MAX_TUPLES) {
                return Err(Error::Limit(format!("there are over {MAX_TUPLES} tuples of runs to judge one by one")));
            }
            return self.each(&mut Vec::new());
        };
        let mut conditions = self.bound.bits(logic.atoms(), self.columns, &[]);
        let checker = Checker {
            automaton: &mut automaton,
            conditions: &mut conditions,
            runs: variables,
            limits: self.control.limits(),
        };
        Ok(match checker.recorded(self.runs)? {
            Some((chosen, _)) => (Verdict::Violated, chosen, String::new()),
            None => (Verdict::Upheld, Vec::new(), String::new()),
        })
    }

    /// Decides the rule with its first variables given the runs in `chosen`.
    fn each(&self, chosen: &mut Vec<usize>) -> Result<Decision> {
        if self.control.is_cancelled() {
            return Err(Error::Cancelled);
        }
        if chosen.len() == self.property.runs().len() {
            let result = self.replay(chosen, self.length(chosen));
            return Ok((result.verdict, chosen.clone(), result.notes.join("; ")));
        }
        let (usual, decisive) = match self.property.quantifier(chosen.len()) {
            Quantifier::Forall => (Verdict::Upheld, Verdict::Violated),
            Quantifier::Exists => (Verdict::Violated, Verdict::Upheld),
        };
        let mut outcome = (usual, chosen.clone(), String::new());
        for run in 0..self.runs.len() {
            chosen.push(run);
            let inner = self.each(chosen)?;
            chosen.pop();
            if inner.0 == decisive {
                return Ok(inner);
            } else if outcome.0 == usual && inner.0 != usual {
                outcome = inner;
            }
        }
        Ok(outcome)
    }

    fn length(&self, chosen: &[usize]) -> usize {
        chosen.iter().map(|&run| self.runs[run].letters.len()).min().unwrap_or(0)
    }

    /// The monitor's verdict on the first `length` steps of a tuple.
    fn replay(&self, chosen: &[usize], length: usize) -> RuleResult {
        let runs = || chosen.iter().map(|&run| self.runs[run]);
        let steps: Vec<_> = (0..length).flat_map(|step| runs().map(move |run| run.letters[step])).collect();
        self.bound.replay(self.columns, &steps, runs().any(|run| run.complete && run.letters.len() == length))
    }

    pub fn violation(&self, chosen: &[usize], entries: &[&Entry]) -> Judgement {
        let by = if chosen.is_empty() {
            ": there is no such run".to_owned()
        } else {
            format!("by {}", names(chosen, entries))
        };
        let mut judgement = self.property.judgement(Verdict::Violated, by);
        let mut shown = 0;
        if chosen.len() == self.property.runs().len() {
            let Some(first) = self.replay(chosen, self.length(chosen)).violations.into_iter().next() else {
                return self.property.judgement(
                    Verdict::Inconclusive,
                    ": internal error: the monitor finds no violation in the witness",
                );
            };
            let is_open = |&length: &usize| self.replay(chosen, length).verdict != Verdict::Violated;
            shown = Vec::from_iter(1..self.length(chosen)).partition_point(is_open) + 1;
            judgement.note += &format!(", after {}", count(shown, "step"));
            judgement.causes = first.causes;
        }
        for (&run, variable) in chosen.iter().zip(self.property.runs()) {
            let steps = self.runs[run].letters[..shown].iter().map(|&letter| self.bound.describe(self.columns, letter));
            let source = Some(entries[run].name.clone());
            judgement.witness.push(WitnessRun {
                variable: variable.to_owned(),
                source,
                steps: steps.collect(),
                ..WitnessRun::default()
            });
        }
        judgement
    }
}
