//! From sets of offenders to verdicts.

use upheld_signal::{RuleResult, Time, Verdict, Violation};
use upheld_spec::Program;
use upheld_spec::program::{Condition, Part, Set, SetId};

use super::Sets;
use super::flow::{Certainty, Flow, Interval};
use super::words::{Strays, Words};
use crate::engine::Engine;
use crate::verdicts::{MAX_VIOLATIONS, MAX_WITNESSES};

/// What each rule that reads intervals adds to its result.
#[derive(Clone)]
pub struct Claims(Vec<Dossier>);

#[derive(Clone)]
struct Dossier {
    rule: usize,
    claims: Vec<Claim>,
    strays: Vec<Strays>,
}

#[derive(Clone)]
struct Claim {
    offenders: SetId,
    subject: String,
    /// The earliest sure offenders, and perhaps some more.
    earliest: Vec<Interval>,
    /// No offender that begins after this is among the earliest.
    cutoff: Time,
    length: Time,
    first_doubt: Option<Interval>,
}

impl Claims {
    pub fn new(program: &Program, engine: &mut Engine) -> Self {
        let dossiers = program.rules.iter().enumerate().filter(|_| !program.sets.is_empty()).map(|(rule, own)| {
            let conditions = own.parts.iter().flat_map(|part| program.conditions_under(part.condition));
            let sets = conditions.filter_map(|id| match program[id].condition {
                Condition::During(set) => Some(set),
                _ => None,
            });
            let claims: Vec<_> = own.parts.iter().filter_map(Claim::new).collect();
            claims.iter().for_each(|claim| engine.want_set(program, claim.offenders));
            Dossier { rule, claims, strays: Strays::under(program, sets) }
        });
        Self(dossiers.filter(|dossier| !dossier.claims.is_empty() || !dossier.strays.is_empty()).collect())
    }

    pub fn observe(&mut self, sets: &Sets) {
        for dossier in &mut self.0 {
            dossier.claims.iter_mut().for_each(|claim| claim.observe(sets));
            dossier.strays.iter_mut().for_each(|strays| strays.observe(sets));
        }
    }

    /// A rule's early verdict, given that of its other parts. No claim is upheld before the end.
    pub fn verdict(&self, rule: usize, others: Option<Verdict>) -> Option<Verdict> {
        let dossier = self.0.binary_search_by_key(&rule, |dossier| dossier.rule).map(|at| &self.0[at]);
        match dossier.map_or(&[][..], |dossier| &dossier.claims) {
            [] => others,
            claims if claims.iter().any(|claim| !claim.earliest.is_empty()) => Some(Verdict::Violated),
            _ => others.filter(|&verdict| verdict == Verdict::Violated),
        }
    }

    pub fn amend(&mut self, results: &mut [RuleResult], program: &Program, engine: &Engine) {
        let words = Words { program, start: engine.clock().start.stamp() };
        let is_empty = engine.clock().until == engine.clock().start;
        for Dossier { rule, claims, strays } in &mut self.0 {
            let result = &mut results[*rule];
            claims.iter_mut().for_each(|claim| claim.accuse(result, words, &engine.sets));
            result.violations.sort_by_key(|violation| violation.begin);
            result.violations.truncate(MAX_VIOLATIONS);
            let doubts = claims.iter().filter_map(|claim| claim.doubt(words, &engine.sets));
            let doubts = doubts.chain((is_empty && !claims.is_empty()).then(|| "the run has no messages".to_owned()));
            let mut notes: Vec<_> = doubts.filter(|_| result.verdict != Verdict::Violated).collect();
            if !notes.is_empty() {
                result.verdict = Verdict::Inconclusive;
            }
            result.caveats.extend(claims.iter().flat_map(|claim| claim.find_caveats(program, &engine.sets)));
            notes.extend(claims.iter().flat_map(|claim| claim.remarks(words, &engine.sets)));
            notes.extend(strays.iter().flat_map(|strays| strays.notes(words)));
            result.notes = crate::verdicts::distinct(std::mem::take(&mut result.notes).into_iter().chain(notes));
        }
    }
}

impl Claim {
    fn new(part: &Part) -> Option<Self> {
        let (offenders, subject) = (part.offenders?, part.subject.clone());
        Some(Self { offenders, subject, earliest: Vec::new(), cutoff: Time::MAX, length: 0, first_doubt: None })
    }

    fn observe(&mut self, sets: &Sets) {
        let Flow { members, start, .. } = &sets[self.offenders];
        for offender in members.iter().filter(|member| member.is_in_cut(*start)) {
            match offender.certainty {
                Certainty::Sure => {
                    self.length = self.length.saturating_add(offender.end.saturating_sub(offender.begin.max(*start)));
                    self.earliest.extend((offender.begin <= self.cutoff).then(|| offender.clone()));
                    if self.earliest.len() >= 2 * MAX_VIOLATIONS {
                        self.keep_earliest();
                        self.cutoff = self.earliest[MAX_VIOLATIONS - 1].begin;
                    }
                }
                Certainty::Maybe if self.first_doubt.as_ref().is_none_or(|first| offender.rank() < first.rank()) => {
                    self.first_doubt = Some(offender.clone());
                }
                _ => {}
            }
        }
    }

    fn keep_earliest(&mut self) {
        self.earliest.sort_by(|a, b| a.rank().cmp(&b.rank()));
        self.earliest.truncate(MAX_VIOLATIONS);
    }

    fn accuse(&mut self, result: &mut RuleResult, words: Words, sets: &Sets) {
        self.keep_earliest();
        result.robustness = None;
        if self.earliest.is_empty() {
            return;
        }
        result.verdict = Verdict::Violated;
        result.violation_count += sets[self.offenders].counts[Certainty::Sure as usize];
        if !matches!(words.program[self.offenders].set, Set::Run(_)) {
            result.violated_for = result.violated_for.saturating_add(self.length);
        }
        result
            .offenders
            .extend(Some(self.subject.clone()).filter(|own| !own.is_empty() && !result.offenders.contains(own)));
        result.violations.extend(self.earliest.iter().enumerate().map(|(place, offender)| {
            let names = [self.subject.clone(), words.key(self.offenders, offender)];
            Violation {
                begin: offender.begin.saturating_sub(words.start).max(0),
                end: offender.end.saturating_sub(words.start),
                subject: names.into_iter().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", "),
                causes: if place < MAX_WITNESSES { words.causes(self.offenders, offender) } else { Vec::new() },
            }
        }));
    }

    /// Why a claim with no sure offender is not upheld.
    fn doubt(&self, words: Words, sets: &Sets) -> Option<String> {
        let program = words.program;
        if let Some(signal) = program.sets_under(self.offenders).into_iter().find_map(|set| sets.missing_signal(set)) {
            return Some(format!("{} never had a value", program[signal].label));
        }
        let [unjudged, maybe, _] = sets[self.offenders].counts;
        let origin = program.origin(self.offenders);
        match (&self.first_doubt, &sets[origin].asides[..]) {
            (Some(_), [_, with_open])
                if matches!(program[origin].set, Set::Run(_)) && sets[origin].asides[0].cells != with_open.cells =>
            {
                let readings = words.causes(origin, with_open).join(" and ");
                Some(format!("with what is still open or undecided, {readings} (`ended(...)` leaves out what is open)"))
            }
            (Some(_), _) if matches!(program[origin].set, Set::Run(_)) => {
                Some("its totals do not decide it".to_owned())
            }
            (Some(first), _) => {
                let causes = words.causes(self.offenders, first).join(" and ");
                let key = words.with_key(self.offenders, first);
                Some(format!("{maybe} could not be decided, the first{key}: {causes}"))
            }
            _ if unjudged > 0 && unjudged == sets[origin].counts.iter().sum() => {
                Some("the run does not show enough to decide it".to_owned())
            }
            _ => None,
        }
    }

    /// What else there is to know.
    fn remarks(&self, words: Words, sets: &Sets) -> Vec<String> {
        let program = words.program;
        let origin = program.origin(self.offenders);
        let [unjudged, maybe, sure] = sets[self.offenders].counts;
        let judged = self.find_judged_set(program);
        let mut remarks = Vec::new();
        match (judged, &program[origin].set) {
            (_, Set::Run(_)) if sure == 0 => {
                remarks.extend(sets[origin].asides.iter().take(1).flat_map(|run| words.causes(origin, run)))
            }
            (Some(judged), _) if let all @ 1.. = sets[judged].counts.iter().sum::<u64>() => {
                let label = &program[judged].label;
                remarks.push(format!("it held for {} of the {all} in {label}", all - unjudged - maybe - sure))
            }
            _ => {}
        }
        remarks.extend(self.find_caveats(program, sets));
        remarks
    }

    /// The set that the rule names, of which the offenders are a subset.
    fn find_judged_set(&self, program: &Program) -> Option<SetId> {
        program[self.offenders].set.parent().filter(|_| !matches!(program[self.offenders].set, Set::Outcome(..)))
    }

    /// The remarks that weaken a pass: the judged set is empty, or some of its members are undecided.
    fn find_caveats(&self, program: &Program, sets: &Sets) -> impl Iterator<Item = String> {
        let [unjudged, maybe, sure] = sets[self.offenders].counts;
        let is_total = matches!(program[program.origin(self.offenders)].set, Set::Run(_));
        let empty = self.find_judged_set(program).filter(|&set| !is_total && sets[set].counts == [0; 3]);
        let undecided = unjudged + if sure > 0 { maybe } else { 0 };
        let undecided = (undecided > 0).then(|| format!("the run does not show enough to judge {undecided} more"));
        empty.map(|set| format!("there was no {}", program[set].label)).into_iter().chain(undecided)
    }
}
