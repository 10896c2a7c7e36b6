//! Makes runs on one or more instances of a system, within a budget.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use upheld_automata::{Input, Numbering, Output, Query, REFUSED, Run};

use crate::model::refusal_first;
use crate::symbol::{is_flat, spell};
use crate::{Control, Error, Fault, Progress, Result, Symbol, System};

/// How often a run is tried, if the system is lost during it.
const ATTEMPTS: u64 = 3;
const MAX_INPUTS: usize = 10_000;

/// What a job asked of the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Costs {
    pub resets: u64,
    pub steps: u64,
    /// Steps that a checkpoint answered, which `steps` leaves out.
    pub recalled_steps: u64,
    /// Runs that were made again after a crash or a timeout.
    pub restarts: u64,
    /// Answers that disagreed with a large majority, and were set aside.
    pub outvoted: u64,
}

pub(crate) struct Rig<'a> {
    systems: Vec<Box<dyn System + 'a>>,
    pub inputs: Vec<Symbol>,
    pub version: Option<String>,
    pub outputs: Numbering<Symbol>,
    pub costs: Costs,
    /// What the system answered in runs that a fault or the budget cut off, or that came after such a run.
    pub discarded_runs: Vec<Run>,
    pub control: &'a Control,
    budget: u64,
}

/// What one query gave.
#[derive(Default)]
struct Attempt {
    /// An output past the known ones is an index into `new_outputs`.
    run: Run,
    /// The steps of earlier tries, in which the system was lost.
    aborted_runs: Vec<Run>,
    new_outputs: Numbering<Symbol>,
    /// Why `run` is incomplete.
    error: Option<Error>,
}

impl<'a> Rig<'a> {
    pub fn new(mut systems: Vec<Box<dyn System + 'a>>, budget: Option<u64>, control: &'a Control) -> Result<Self> {
        let introduce = |system: &mut Box<dyn System + 'a>| Ok((system.inputs()?, system.version()?));
        let introductions = systems.iter_mut().map(introduce).collect::<Result<_, Fault>>();
        let (lists, versions): (Vec<_>, Vec<_>) = introductions.map_err(|fault| Error::System(fault.to_string()))?;
        let wrong = |problem: &str| Err(Error::System(problem.to_owned()));
        let mut inputs = Numbering::default();
        lists.iter().flatten().for_each(|input| _ = inputs.number(input.clone()));
        let inputs = inputs.values().to_vec();
        if inputs.is_empty() || inputs.len() > MAX_INPUTS {
            return wrong(&format!("the system has {} inputs, and must have from 1 to {MAX_INPUTS}", inputs.len()));
        }
        if let Some(input) = inputs.iter().find(|input| !is_flat(input)) {
            return wrong(&format!("an input is a string or a flat object, and {input} is neither"));
        }
        if lists.iter().any(|list| *list != lists[0]) || versions.iter().any(|version| *version != versions[0]) {
            return wrong("the instances of the system list different inputs or versions");
        }
        let (budget, version) = (budget.unwrap_or(u64::MAX), versions[0].clone());
        let (outputs, costs) = (refusal_first(), Costs::default());
        Ok(Self { systems, inputs, version, outputs, costs, discarded_runs: Vec::new(), control, budget })
    }

    /// Several queries for each instance even out their lengths.
    pub fn width(&self) -> usize {
        if self.systems.len() == 1 { 1 } else { 4 * self.systems.len() }
    }

    /// Appends a run for each query, in their order, up to the first that could not be made.
    pub fn perform(&mut self, queries: &[Query], runs: &mut Vec<Run>) -> Result<()> {
        let Costs { resets, steps, restarts, .. } = self.costs;
        let shift = Shift {
            inputs: &self.inputs,
            outputs: &self.outputs,
            control: self.control,
            budget: self.budget,
            next: 0.into(),
            counts: [resets.into(), steps.into(), restarts.into()],
        };
        let mut done = match &mut self.systems[..] {
            [only, rest @ ..] if rest.is_empty() || queries.len() == 1 => shift.work(&mut **only, queries),
            all => std::thread::scope(|scope| {
                let workers: Vec<_> =
                    all.iter_mut().map(|system| scope.spawn(|| shift.work(&mut **system, queries))).collect();
                let join = |worker: std::thread::ScopedJoinHandle<_>| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                };
                workers.into_iter().flat_map::<Vec<_>, _>(join).collect()
            }),
        };
        [self.costs.resets, self.costs.steps, self.costs.restarts] = shift.counts.map(AtomicU64::into_inner);
        (self.control.progress)(Progress::Steps(self.costs.steps));

        // New outputs are numbered in the order of the queries, so that a job does not depend on timing.
        let known = self.outputs.values().len() as Output;
        done.sort_by_key(|(index, _)| *index);
        let mut first_error = None;
        for (_, Attempt { mut run, mut aborted_runs, new_outputs, error }) in done {
            let steps = run.iter_mut().chain(aborted_runs.iter_mut().flatten());
            for (_, output) in steps.filter(|(_, output)| *output >= known) {
                *output = self.outputs.number(new_outputs[*output - known].clone());
            }
            self.discarded_runs.append(&mut aborted_runs);
            first_error = first_error.or(error);
            if first_error.is_none() { runs.push(run) } else { self.discarded_runs.push(run) }
        }
        first_error.map_or(Ok(()), Err)
    }

    pub fn describe(&self, run: &[(Input, Output)]) -> String {
        let step = |&(input, output): &(Input, Output)| {
            let answer = if output == REFUSED { "(refused)".to_owned() } else { spell(&self.outputs[output]) };
            format!("{} / {answer}", spell(&self.inputs[input as usize]))
        };
        upheld_report::printable(&run.iter().map(step).collect::<Vec<_>>().join(", ")).to_string()
    }
}

/// What the instances share while they work through one list of queries.
struct Shift<'a> {
    inputs: &'a [Symbol],
    outputs: &'a Numbering<Symbol>,
    control: &'a Control,
    budget: u64,
    next: AtomicUsize,
    /// Resets, steps and restarts.
    counts: [AtomicU64; 3],
}

enum Halt {
    Fault(Fault),
    Job(Error),
}

impl Shift<'_> {
    fn work(&self, system: &mut dyn System, queries: &[Query]) -> Vec<(usize, Attempt)> {
        let mut done = Vec::new();
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some(query) = queries.get(index) else { return done };
            let attempt = self.insist(system, query);
            if attempt.error.is_some() {
                self.next.store(queries.len(), Relaxed);
            }
            done.push((index, attempt));
        }
    }

    fn insist(&self, system: &mut dyn System, query: &Query) -> Attempt {
        let (mut attempt, mut attempts) = (Attempt::default(), 1);
        loop {
            let mut given = Vec::new();
            let fault = match self.attempt(system, query, &mut given, &mut attempt) {
                Ok(()) => return attempt,
                Err(Halt::Job(error)) => return Attempt { error: Some(error), ..attempt },
                Err(Halt::Fault(fault)) => fault,
            };
            if matches!(fault, Fault::Fatal(_)) || attempts == ATTEMPTS {
                let words: Vec<_> = given.iter().map(|&input| spell(&self.inputs[input as usize])).collect();
                let times = if attempts > 1 { format!(", on each of {attempts} attempts") } else { String::new() };
                let run =
                    if words.is_empty() { "at a reset".to_owned() } else { format!("in the run {}", words.join(", ")) };
                return Attempt { error: Some(Error::System(format!("{fault}\nthis was {run}{times}"))), ..attempt };
            }
            attempt.aborted_runs.push(std::mem::take(&mut attempt.run));
            std::thread::sleep(std::time::Duration::from_millis(500 * (attempts - 1)));
            attempts += 1;
            self.counts[2].fetch_add(1, Relaxed);
        }
    }

    fn attempt(
        &self,
        system: &mut dyn System,
        query: &Query,
        given: &mut Vec<Input>,
        Attempt { run, new_outputs, .. }: &mut Attempt,
    ) -> Result<(), Halt> {
        let [resets, steps, _] = &self.counts;
        let spent = || Halt::Job(Error::Limit(format!("the budget of {} steps ran out", self.budget)));
        if steps.load(Relaxed) >= self.budget {
            return Err(spent());
        }
        resets.fetch_add(1, Relaxed);
        system.reset().map_err(Halt::Fault)?;
        let mut step = |input: Input| {
            if self.control.is_cancelled() {
                return Err(Halt::Job(Error::Cancelled));
            }
            steps
                .try_update(Relaxed, Relaxed, |steps| (steps < self.budget).then_some(steps + 1))
                .map_err(|_| spent())?;
            given.push(input);
            let Some(output) = system.step(&self.inputs[input as usize]).map_err(Halt::Fault)? else {
                return Ok(REFUSED);
            };
            if !is_flat(&output) {
                return Err(Halt::Fault(Fault::Fatal(format!(
                    "an output is a string or a flat object, and {output} is neither"
                ))));
            }
            Ok(self
                .outputs
                .find(&output)
                .unwrap_or_else(|| self.outputs.values().len() as Output + new_outputs.number(output)))
        };
        query.run(|input| step(input).inspect(|&output| run.push((input, output)))).map(drop)
    }
}
