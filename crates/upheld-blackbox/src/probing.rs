//! Black-box checking, after Kuze, Seno and Ushio.
//!
//! Each hypothesis is model checked before it is tested. A counterexample is replayed on the system, and either
//! convicts it or refines the hypothesis. So is a violation in any run that learning or testing has made.

use upheld_automata::{Input, Interrupted, Machine, Query, REFUSED, Run, Teacher, Tree};
use upheld_report::count;
use upheld_signal::{Severity, Verdict};

use crate::lab::Lab;
use crate::learning::{Inspector, Next, explore};
use crate::rig::Rig;
use crate::rules::{Horizon, Logic, judge};
use crate::{
    Control, Error, Evidence, Findings, Judgement, Learned, Model, Options, Progress, Property, Result, Step, System,
};

/// Looks for finite runs of the system that break the rules, which must be safety properties.
///
/// A violation was seen on the system itself. A rule is upheld only after a complete test, which
/// [`Options::extra_states`] asks for.
pub fn probe<'a>(
    properties: &[Property],
    systems: Vec<Box<dyn System + 'a>>,
    options: &Options,
    control: &'a Control,
) -> Result<Findings> {
    properties.iter().try_for_each(require_safety)?;
    let (latest, unreproduced) = (vec![None; properties.len()], vec![None; properties.len()]);
    let mut probe = Probe { properties, keep_going: options.keep_going, latest, unreproduced };
    // The systems may outlive `properties`, so their lifetime is shortened.
    let systems = systems.into_iter().map(|system| system as Box<dyn System>).collect();
    let mut lab = Lab::new(systems, properties, options, control)?;
    let learned = explore(&mut lab, options, &mut probe)?;
    if !matches!(learned.evidence, Evidence::NotNeeded) {
        probe.settle_remaining_runs(&mut lab);
    }

    let is_learned = !matches!(learned.evidence, Evidence::Cut(_) | Evidence::NotNeeded);
    let observed =
        learned.model.as_ref().filter(|_| is_learned && lab.is_flaky()).map(|model| with_outvoted(model, &lab));
    let (mut rules, mut errors) = (Vec::new(), Vec::new());
    for ((property, latest), unreproduced) in properties.iter().zip(probe.latest).zip(probe.unreproduced) {
        if let Some(judgement) = unreproduced.filter(|_| violation(&latest).is_none()) {
            let note = ": the system broke it in a run that no replay has confirmed".to_owned();
            rules.push(Judgement { verdict: Verdict::Inconclusive, note, ..judgement });
            continue;
        }
        rules.push(match latest {
            Some(Ok(judgement)) if judgement.verdict != Verdict::Upheld => judgement,
            Some(Err(error @ Error::Limit(_))) => property.judgement(Verdict::Inconclusive, format!(": {error}")),
            Some(Err(error)) => {
                errors.extend(is_learned.then_some(error));
                property.judgement(Verdict::Inconclusive, ": it does not fit the outputs that the system has given")
            }
            _ => {
                let doubt = observed.as_ref().and_then(|model| doubt(property, model, control));
                doubt.unwrap_or_else(|| conclude(property, &learned))
            }
        });
    }
    Ok(Findings { rules, model: None, learned: Some(learned), errors })
}

/// Refuses what no system could make right, before the first step is spent.
fn require_safety(property: &Property) -> Result<()> {
    match property.program(None) {
        Ok(program) => Logic::new(property, &program).require_safety(),
        // Until the system has answered, a field is taken for a number. Each hypothesis is checked again.
        Err(Error::Spec(problems)) if problems.0.iter().all(|problem| problem.expects_text()) => Ok(()),
        Err(error) => Err(error),
    }
}

struct Probe<'a> {
    properties: &'a [Property],
    keep_going: bool,
    /// For each rule, its confirmed violation, or else how it fared on the last hypothesis. A rule that does not bind
    /// may still do so later, since a field shows only once some output has it.
    latest: Vec<Option<Result<Judgement>>>,
    /// For each rule, a violation that was observed, but that a replay did not confirm.
    unreproduced: Vec<Option<Judgement>>,
}

impl Probe<'_> {
    fn is_over(&self) -> bool {
        let is_fatal = |judgement: &Judgement| judgement.severity == Severity::Rule && !self.keep_going;
        let violations: Vec<_> = self.latest.iter().filter_map(violation).collect();
        violations.len() == self.latest.len() || violations.into_iter().any(is_fatal)
    }

    /// Once the job has ended, nothing is replayed. A violation then stands unless the answers are in doubt.
    fn settle_remaining_runs(&mut self, lab: &mut Lab) {
        lab.check_remaining_runs();
        let is_reliable = !lab.is_flaky() && !lab.doubts_checkpoint();
        (0..self.properties.len()).for_each(|rule| self.settle_violation(lab, rule, is_reliable));
    }

    /// Takes the run checker's violation of `rule`, if it has one.
    fn settle_violation(&mut self, lab: &mut Lab, rule: usize, is_confirmed: bool) {
        let Some(observed) = lab.run_checker.take_violation(rule) else { return };
        if is_confirmed {
            self.latest[rule] = Some(Ok(observed.judgement));
            lab.run_checker.disable_rule(rule);
        } else {
            self.unreproduced[rule].get_or_insert(observed.judgement);
        }
    }
}

impl Inspector for Probe<'_> {
    fn inspect_runs(&mut self, lab: &mut Lab) -> Result<bool, Interrupted> {
        let get_inputs = |run: &Run| run.iter().map(|step| step.0).collect::<Vec<_>>();
        for rule in 0..self.properties.len() {
            let Some(runs) = lab.run_checker.get_violation(rule).map(|observed| observed.runs.clone()) else {
                continue;
            };
            lab.confirm(&runs.iter().map(get_inputs).collect::<Vec<_>>())?;
            let is_in_tree = |run: &Run| Query::word(get_inputs(run)).recall(lab.tree()).as_ref() == Some(run);
            let is_confirmed = runs.iter().all(is_in_tree);
            self.settle_violation(lab, rule, is_confirmed);
        }
        Ok(self.is_over())
    }

    fn inspect_hypothesis(&mut self, lab: &mut Lab, machine: &Machine) -> Result<Next, Interrupted> {
        let (model, control) = (Model::of_machine(machine, &lab.rig.inputs, lab.rig.outputs.values()), lab.rig.control);
        let inputs: Vec<Input> =
            (0..machine.states()).flat_map(|state| machine.edges(state)).map(|edge| edge.0).collect();
        let mut next = Next::Test;
        for (rule, (property, latest)) in self.properties.iter().zip(&mut self.latest).enumerate() {
            if violation(latest).is_some() {
                continue;
            }
            let judged = judge(property, &model, Horizon::Finite, control);
            match &judged {
                Err(Error::Spec(problem)) if !matches!(latest, Some(Err(_))) => {
                    let (name, problem) = (property.name(), &problem.0[0].message);
                    (control.progress)(Progress::Warning(&format!(
                        "`{name}` cannot be checked on the outputs so far: {problem}"
                    )));
                }
                Err(error @ (Error::Cancelled | Error::Refused(_))) => return Err(lab.interrupt(error.clone())),
                _ => {}
            }
            let runs = judged.iter().flat_map(|judgement| &judgement.witness);
            let words: Vec<Vec<_>> =
                runs.map(|run| run.transitions.iter().map(|&index| inputs[index as usize]).collect()).collect();
            *latest = None;
            if is_real(lab, machine, &words)? {
                *latest = Some(judged);
            } else {
                next = Next::Refine;
            }
            if violation(latest).is_some() {
                lab.run_checker.disable_rule(rule);
            }
        }
        if self.latest.iter().all(|latest| matches!(latest, Some(Ok(_)))) {
            lab.run_checker.set_verified(machine);
        }
        Ok(if self.is_over() { Next::Stop(Evidence::NotNeeded) } else { next })
    }
}

fn violation(latest: &Option<Result<Judgement>>) -> Option<&Judgement> {
    latest.as_ref()?.as_ref().ok().filter(|judgement| judgement.verdict == Verdict::Violated)
}

/// Whether the system answers `words` as the hypothesis does, and does so again when asked afresh.
fn is_real(lab: &mut Lab, machine: &Machine, words: &[Vec<Input>]) -> Result<bool, Interrupted> {
    lab.ensure(&mut words.iter().map(|word| Query::test(word.clone(), machine)))?;
    let agrees = |word: &Vec<Input>| lab.tree().outputs(Tree::ROOT, word) == Some(machine.outputs(0, word).collect());
    if words.iter().all(agrees) { lab.confirm(words).map(|()| true) } else { Ok(false) }
}

/// The model, and from its start also each run whose last answer was outvoted.
fn with_outvoted(model: &Model, lab: &Lab) -> Model {
    let (mut model, Rig { inputs, outputs, .. }) = (model.clone(), &lab.rig);
    for run in lab.outvoted() {
        run.into_iter().filter(|&(_, output)| output != REFUSED).fold(0, |from, (input, output)| {
            let to = model.states.len() as u32;
            model.states.push(format!("s{to}"));
            model.add(from, Step { input: inputs[input as usize].clone(), output: outputs[output].clone() }, to);
            to
        });
    }
    model
}

/// An answer that would not come again convicts no system. But the system did give it, so the rule is not upheld.
fn doubt(property: &Property, observed: &Model, control: &Control) -> Option<Judgement> {
    let inconclusive = |reason: &str| property.judgement(Verdict::Inconclusive, format!(": {reason}"));
    match judge(property, observed, Horizon::Finite, control) {
        Ok(Judgement { verdict: Verdict::Upheld, .. }) => None,
        Ok(Judgement { causes, witness, .. }) => Some(Judgement {
            causes,
            witness,
            ..inconclusive("the system broke it with a rare answer, which was outvoted")
        }),
        Err(error) => Some(inconclusive(&format!("the answers that were outvoted could not be judged: {error}"))),
    }
}

/// The verdict on a rule for which no violation was found.
fn conclude(property: &Property, learned: &Learned) -> Judgement {
    let states = learned.model.as_ref().map_or(0, |model| model.states.len());
    let steps = count((learned.costs.steps + learned.costs.recalled_steps) as usize, "step");
    let (verdict, note) = match &learned.evidence {
        Evidence::Complete { extra_states } => {
            let bound = count(states + *extra_states as usize, "state");
            (Verdict::Upheld, format!(", if the system has at most {bound} ({states} learned, {extra_states} extra)"))
        }
        Evidence::Oracle => (Verdict::Upheld, ", if the system is the oracle".to_owned()),
        Evidence::Sampled { .. } => (
            Verdict::Inconclusive,
            format!(": no violation in {steps}, but only --extra-states M makes the test complete"),
        ),
        Evidence::NotNeeded => {
            (Verdict::Inconclusive, ": another rule was violated first; see --keep-going".to_owned())
        }
        Evidence::Cut(Error::Limit(reason)) => (Verdict::Inconclusive, format!(": {reason}")),
        Evidence::Cut(_) => (Verdict::Inconclusive, format!(": probing broke off after {steps}")),
    };
    property.judgement(verdict, note)
}
