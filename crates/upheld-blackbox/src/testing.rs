//! How long, and how, a hypothesis is tested against the system.

use upheld_automata::conformance::{Sampler, Suite};
use upheld_automata::{Input, Interrupted, Machine, Query, Teacher, Tree};

use crate::lab::Lab;
use crate::learning::Next;
use crate::{Error, Evidence, Options};

/// By default, a hypothesis must survive this many steps for each of its transitions, within these bounds.
const PATIENCE_PER_TRANSITION: u64 = 1_500;
const PATIENCE_BOUNDS: (u64, u64) = (10_000, 2_000_000);
/// And also this many times the steps that the hardest counterexample so far took to find.
const PATIENCE_FACTOR: u64 = 4;
/// A system with few different runs may have none left to make, so testing also ends once this many times the
/// required steps have been generated.
const MAX_GENERATED_FACTOR: u64 = 10;

pub(crate) struct Tester<'a> {
    options: &'a Options,
    oracle: Option<Machine>,
    sampler: Sampler,
    /// The most steps of random tests that any counterexample has needed.
    hardest: u64,
    /// The steps of random tests that this hypothesis has had. It outlasts the interruptions of a flaky system.
    spent: u64,
    /// The same, including the tests whose answers were already known and which therefore were not run.
    generated: u64,
    steps_before: u64,
    /// Those tests, if they may have to be run again.
    sampled: Vec<Vec<Input>>,
}

impl<'a> Tester<'a> {
    pub fn new(options: &'a Options, oracle: Option<Machine>) -> Self {
        let sampler = Sampler::new(options.seed);
        Self { options, oracle, sampler, hardest: 0, spent: 0, generated: 0, steps_before: 0, sampled: Vec::new() }
    }

    /// Announces a new hypothesis.
    pub fn begin(&mut self, lab: &Lab) {
        (self.spent, self.generated, self.steps_before) = (0, 0, steps(lab));
        self.sampled.clear();
    }

    pub fn test(&mut self, lab: &mut Lab, machine: &Machine) -> Result<Next, Interrupted> {
        if let Some(oracle) = &self.oracle {
            let Some(word) = machine.difference(oracle) else { return Ok(Next::Stop(Evidence::Oracle)) };
            let test = Query::test(word, machine);
            lab.ask(std::slice::from_ref(&test))?;
            if !test.recall(lab.tree()).is_some_and(|run| test.is_failed_by(&run)) {
                return Err(lab.interrupt(Error::Refused("the oracle is no model of this system".to_owned())));
            }
            return Ok(Next::Refine);
        }
        let suite = Suite::new(machine);
        let mut found = self.run_random_tests(lab, &suite, self.patience(machine, &suite))?;
        let sampled = Evidence::Sampled { steps: steps(lab) - self.steps_before };
        if found.is_none()
            && let Some(extra_states) = self.options.extra_states
        {
            let control = lab.rig.control;
            found = suite.run(lab, suite.complete(extra_states).take_while(|_| !control.is_cancelled()))?;
        }
        if lab.rig.control.is_cancelled() {
            return Err(lab.interrupt(Error::Cancelled));
        }
        if let Some(word) = found {
            self.hardest = self.hardest.max(self.spent);
            self.sampler.remember(word);
            return Ok(Next::Refine);
        }
        match self.options.extra_states {
            Some(extra_states) => lab.refresh(suite.complete(extra_states))?,
            None => lab.refresh(self.sampled.iter().cloned())?,
        }
        if lab.is_flaky() || self.options.extra_states.is_some() {
            // A wrong refusal would never be run past, and so never be contradicted.
            let once = |word: &Vec<Input>| {
                lab.tree().find(Tree::ROOT, word).is_some_and(|node| lab.tree().sightings(node) < 2)
            };
            let doubtful: Vec<_> = suite.transitions().filter(once).map(Query::word).collect();
            doubtful.chunks(lab.width()).try_for_each(|batch| lab.ask(batch))?;
        }
        Ok(Next::Stop(self.options.extra_states.map_or(sampled, |extra_states| Evidence::Complete { extra_states })))
    }

    /// Tests until the system has taken `required_steps`. Returns the first word on which it differs.
    fn run_random_tests(
        &mut self,
        lab: &mut Lab,
        suite: &Suite,
        required_steps: u64,
    ) -> Result<Option<Vec<Input>>, Interrupted> {
        let keeps_tests = lab.doubts_checkpoint() && self.options.extra_states.is_none();
        let mut tests = self.sampler.tests(suite);
        while self.spent < required_steps && self.generated < required_steps.saturating_mul(MAX_GENERATED_FACTOR) {
            let batch: Vec<_> = tests.by_ref().take(lab.width()).collect();
            let batch_length = batch.iter().map(|word| word.len() as u64).sum::<u64>();
            self.generated += batch_length;
            self.sampled.extend(batch.iter().filter(|_| keeps_tests).cloned());
            let steps_before = steps(lab);
            let found = suite.run(lab, batch.into_iter());
            // The repeated runs of a vote are no tests.
            self.spent += batch_length.min(steps(lab) - steps_before);
            if found != Ok(None) {
                return found;
            }
        }
        Ok(None)
    }

    fn patience(&self, machine: &Machine, suite: &Suite) -> u64 {
        let transitions = u64::from(machine.states()) * u64::from(machine.inputs());
        let by_size = (PATIENCE_PER_TRANSITION * transitions).clamp(PATIENCE_BOUNDS.0, PATIENCE_BOUNDS.1);
        let usual = by_size.max(PATIENCE_FACTOR * self.hardest);
        // Before a complete test, random ones find a difference sooner. The minimum still applies, since only they can
        // show that the system has far more states than that test assumes.
        let share_of_complete = |extra_states| {
            let totals = suite.complete(extra_states).scan(0, |total, word| {
                *total += word.len() as u64;
                Some(*total / 4)
            });
            totals.take_while(|&share| share <= usual).last().unwrap_or(0).max(PATIENCE_BOUNDS.0)
        };
        self.options.patience.unwrap_or_else(|| self.options.extra_states.map_or(usual, share_of_complete))
    }
}

fn steps(lab: &Lab) -> u64 {
    lab.rig.costs.steps + lab.rig.costs.recalled_steps
}
