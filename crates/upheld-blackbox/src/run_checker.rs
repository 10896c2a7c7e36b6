//! Checks the rules on the runs that the system really makes. A hypothesis may never come to include a violating run,
//! for example if the system has infinitely many states.

use std::collections::HashSet;

use upheld_automata::{Input, Machine, Output, REFUSED, Run, Tree};
use upheld_signal::Verdict;

use crate::rig::Rig;
use crate::rules::{Horizon, judge};
use crate::{Control, Error, Judgement, Model, Property, Symbol};

/// The first check waits this many steps, since a small system's hypothesis gives a shorter witness by then.
const FIRST_CHECK_STEPS: u64 = 100;
/// A check has a fixed cost, so the next one waits until the step count has grown by its quotient with this.
const INCREMENTAL_DIVISOR: u64 = 256;
/// The same for a check that repeats the work of the previous one.
const REPEATED_DIVISOR: u64 = 2;
/// The limit on product states for a rule across runs, where the tuples of observed runs grow polynomially.
const MAX_TUPLE_STATES: usize = 500_000;

/// From, input, output and to.
type Edge = (u32, Input, Output, u32);

#[derive(Clone)]
pub(crate) struct ObservedViolation {
    pub judgement: Judgement,
    pub runs: Vec<Run>,
}

#[derive(Clone)]
struct RuleState {
    /// The index of the first of `RunChecker::runs` that is unchecked.
    next_run: usize,
    /// The step count at which the next check is due. `None` once the rule is checked no more.
    due_at: Option<u64>,
    violation: Option<ObservedViolation>,
}

pub(crate) struct RunChecker<'a> {
    properties: &'a [Property],
    rules: Vec<RuleState>,
    /// The runs that `verified` did not predict.
    runs: Vec<Run>,
    /// A hypothesis on which model checking found no violation.
    verified: Option<Machine>,
    step_count: u64,
    /// A step for each field and type of value so far, so that a rule binds alike to every batch of runs.
    representatives: Vec<(Input, Output)>,
    field_types: HashSet<(&'static str, Option<String>, u8)>,
    seen_inputs: HashSet<Input>,
    seen_outputs: HashSet<Output>,
}

impl<'a> RunChecker<'a> {
    pub fn new(properties: &'a [Property]) -> Self {
        let state = RuleState { next_run: 0, due_at: Some(FIRST_CHECK_STEPS), violation: None };
        Self {
            properties,
            rules: vec![state; properties.len()],
            runs: Vec::new(),
            verified: None,
            step_count: 0,
            representatives: Vec::new(),
            field_types: HashSet::new(),
            seen_inputs: HashSet::new(),
            seen_outputs: HashSet::new(),
        }
    }

    pub fn set_verified(&mut self, machine: &Machine) {
        self.verified = Some(machine.clone());
    }

    /// Ends the checks of a rule whose violation is confirmed.
    pub fn disable_rule(&mut self, rule: usize) {
        (self.rules[rule].due_at, self.rules[rule].violation) = (None, None);
    }

    pub fn get_violation(&self, rule: usize) -> Option<&ObservedViolation> {
        self.rules[rule].violation.as_ref()
    }

    pub fn take_violation(&mut self, rule: usize) -> Option<ObservedViolation> {
        self.rules[rule].violation.take()
    }

    pub fn add_run(&mut self, run: &Run, rig: &Rig) {
        self.step_count += run.len() as u64;
        let predicts = |machine: &Machine| {
            let word: Vec<_> = run.iter().map(|step| step.0).collect();
            machine.outputs(0, &word).eq(run.iter().map(|step| step.1))
        };
        if self.properties.is_empty() || self.verified.as_ref().is_some_and(predicts) {
            return;
        }
        let run: Run = run.iter().copied().filter(|step| step.1 != REFUSED).collect();
        for &(input, output) in &run {
            let type_count = self.field_types.len();
            if self.seen_inputs.insert(input) {
                self.add_field_types("input", &rig.inputs[input as usize]);
            }
            if self.seen_outputs.insert(output) {
                self.add_field_types("output", &rig.outputs[output]);
            }
            self.representatives.extend((self.field_types.len() > type_count).then_some((input, output)));
        }
        self.runs.push(run);
    }

    fn add_field_types(&mut self, side: &'static str, symbol: &Symbol) {
        let fields = symbol.as_object().into_iter().flatten().map(|(name, value)| (Some(name.clone()), value));
        for (name, value) in fields.chain([(None, symbol)]) {
            let is_numeric_text = value.as_str().is_some_and(|text| text.parse::<f64>().is_ok());
            let traits = [value.is_boolean(), value.is_i64(), value.is_number(), value.is_string(), is_numeric_text];
            self.field_types.insert((side, name, traits.into_iter().fold(0, |bits, bit| bits << 1 | u8::from(bit))));
        }
    }

    /// Checks the rules that are due, or with `is_final` all of them. Returns whether a new violation was found.
    pub fn check_runs(&mut self, tree: &Tree, rig: &Rig, is_final: bool) -> bool {
        let mut is_found = false;
        for (index, property) in self.properties.iter().enumerate() {
            let RuleState { next_run, due_at, ref violation } = self.rules[index];
            let is_due = due_at.is_some_and(|due_at| is_final || due_at <= self.step_count);
            if !is_due || violation.is_some() || next_run == self.runs.len() {
                continue;
            }
            let is_across_runs = property.runs().len() > 1;
            let mut control = rig.control.clone();
            let edges = if is_across_runs {
                control.max_states = control.max_states.min(MAX_TUPLE_STATES);
                tree.edges().collect()
            } else {
                chain_runs(&self.runs[next_run..])
            };
            let result = self.find_violation(property, edges, rig, &control);
            let rule = &mut self.rules[index];
            let divisor = if is_across_runs || result.is_err() { REPEATED_DIVISOR } else { INCREMENTAL_DIVISOR };
            rule.due_at = Some(self.step_count + self.step_count / divisor);
            match result {
                Ok(violation) => (rule.next_run, rule.violation) = (self.runs.len(), violation),
                Err(Error::Limit(_)) => rule.due_at = None,
                // The rule may bind later, once an output has the fields that it reads.
                Err(_) => {}
            }
            is_found |= rule.violation.is_some();
        }
        let checked_count = self.rules.iter().filter(|rule| rule.due_at.is_some()).map(|rule| rule.next_run).min();
        let checked_count = checked_count.unwrap_or(self.runs.len());
        self.runs.drain(..checked_count);
        self.rules.iter_mut().for_each(|rule| rule.next_run = rule.next_run.saturating_sub(checked_count));
        is_found
    }

    fn find_violation(
        &self,
        property: &Property,
        mut edges: Vec<Edge>,
        rig: &Rig,
        control: &Control,
    ) -> Result<Option<ObservedViolation>, Error> {
        let unreachable = edges.iter().map(|edge| edge.3).max().unwrap_or(0) + 1;
        edges.extend(self.representatives.iter().map(|&(input, output)| (unreachable, input, output, unreachable)));
        let model = Model::from_edges(unreachable + 1, edges.iter().copied(), &rig.inputs, rig.outputs.values());
        let judgement = judge(property, &model, Horizon::Finite, control)?;
        let get_step = |&index: &u32| (edges[index as usize].1, edges[index as usize].2);
        let runs = judgement.witness.iter().map(|run| run.transitions.iter().map(get_step).collect()).collect();
        Ok((judgement.verdict == Verdict::Violated).then_some(ObservedViolation { judgement, runs }))
    }
}

/// A separate path from state 0 for each run.
fn chain_runs(runs: &[Run]) -> Vec<Edge> {
    let steps = runs.iter().flat_map(|run| run.iter().enumerate());
    (1..).zip(steps).map(|(to, (index, step))| (if index == 0 { 0 } else { to - 1 }, step.0, step.1, to)).collect()
}
