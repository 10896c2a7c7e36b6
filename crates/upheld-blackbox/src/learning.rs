//! The loop that learns a hypothesis, lets its caller inspect it, and tests it against the system.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use upheld_automata::learn::{LSharp, LStar, Learner};
use upheld_automata::{Interrupted, Machine, Numbering, Teacher};

use crate::lab::{Interruption, Lab};
use crate::testing::Tester;
use crate::{Control, Costs, Error, Model, Progress, Result, System};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// L#, with adaptive distinguishing sequences.
    #[default]
    LSharp,
    /// Angluin's L*.
    LStar,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub algorithm: Algorithm,
    /// End with a test that is complete for a system with up to this many states more than the hypothesis.
    pub extra_states: Option<u32>,
    /// How many steps of random tests a hypothesis must survive. By default it follows the hypothesis's size.
    pub patience: Option<u64>,
    /// The most steps that the system may be given.
    pub budget: Option<u64>,
    pub seed: u64,
    /// Keeps every run, and resumes from those that it holds.
    pub checkpoint: Option<PathBuf>,
    /// The system's true model, which then gives the counterexamples instead of tests. For measuring learners.
    pub oracle: Option<Model>,
    /// Go on with the other rules after one is violated.
    pub keep_going: bool,
}

/// What is known of how a model relates to the system.
#[derive(Clone, Debug)]
pub enum Evidence {
    /// They are equivalent, unless the system has more than this many further states.
    Complete {
        extra_states: u32,
    },
    /// Random tests of this many steps found no difference.
    Sampled {
        steps: u64,
    },
    /// It equals the oracle.
    Oracle,
    /// Probing had its answer, and left the model untested.
    NotNeeded,
    Cut(Error),
}

#[derive(Clone, Debug)]
pub struct Learned {
    /// The last hypothesis. There is none only if the job was cut off before the first.
    pub model: Option<Model>,
    pub evidence: Evidence,
    pub costs: Costs,
    pub hypotheses: u32,
    /// How many steps it took to reach the last hypothesis. The rest tested it.
    pub steps_to_model: u64,
    /// From the first query to the last, without starting and ending the system.
    pub duration: Duration,
}

/// Learns a model. `systems` are instances of one system, which are driven in parallel.
///
/// Once learning has begun, a failure is reported as [`Evidence::Cut`], together with what was learned before it.
pub fn learn<'a>(systems: Vec<Box<dyn System + 'a>>, options: &Options, control: &'a Control) -> Result<Learned> {
    explore(&mut Lab::new(systems, &[], options, control)?, options, &mut ())
}

/// What to do with a hypothesis.
pub(crate) enum Next {
    Test,
    /// The tree now holds a run that contradicts it.
    Refine,
    Stop(Evidence),
}

/// The caller's part in the learning loop. `()` only learns.
pub(crate) trait Inspector {
    /// Called before each hypothesis. Returns whether the job has its answer.
    fn inspect_runs(&mut self, _lab: &mut Lab) -> Result<bool, Interrupted> {
        Ok(false)
    }

    fn inspect_hypothesis(&mut self, _lab: &mut Lab, _machine: &Machine) -> Result<Next, Interrupted> {
        Ok(Next::Test)
    }
}

impl Inspector for () {}

pub(crate) fn explore(lab: &mut Lab, options: &Options, inspector: &mut dyn Inspector) -> Result<Learned> {
    let mut inputs = Numbering::default();
    lab.rig.inputs.iter().for_each(|input| _ = inputs.number(input.clone()));
    let oracle = options.oracle.as_ref().map(|model| model.machine(&mut inputs, &mut lab.rig.outputs)).transpose()?;
    if inputs.values().len() > lab.rig.inputs.len() {
        return Err(Error::Refused("the oracle has inputs that the system lacks".to_owned()));
    }
    let new_learner = || -> Box<dyn Learner> {
        match options.algorithm {
            Algorithm::LSharp => Box::new(LSharp::default()),
            Algorithm::LStar => Box::new(LStar::default()),
        }
    };
    let mut tester = Tester::new(options, oracle);
    let (mut learner, mut last, mut hypotheses, mut steps_to_model) = (new_learner(), None, 0, 0);
    let started = Instant::now();
    let evidence = loop {
        // The learner holds on to the nodes before this one.
        let mut relied_on = u32::MAX;
        let next = inspector.inspect_runs(lab).and_then(|is_over| {
            if is_over {
                return Ok(Next::Stop(Evidence::NotNeeded));
            }
            let machine = learner.hypothesis(lab)?;
            relied_on = lab.tree().size();
            if last.as_ref().is_none_or(|last| machine.difference(last).is_some()) {
                tester.begin(lab);
                (hypotheses, steps_to_model) = (hypotheses + 1, lab.rig.costs.steps);
                (lab.rig.control.progress)(Progress::Hypothesis(machine.states()));
            }
            let machine = last.insert(machine);
            match inspector.inspect_hypothesis(lab, machine)? {
                Next::Test => tester.test(lab, machine),
                other => Ok(other),
            }
        });
        match (next, lab.interruption.take()) {
            (Ok(Next::Stop(evidence)), _) => break evidence,
            (_, Some(Interruption::Ended(error))) => break Evidence::Cut(error),
            (_, Some(Interruption::Revised(node))) if node < relied_on => learner = new_learner(),
            // A learner cannot resume in the middle of a hypothesis. A new one finds the answers in the tree.
            (_, Some(Interruption::Violation)) if relied_on == u32::MAX => learner = new_learner(),
            _ => {}
        }
    };
    let duration = started.elapsed();
    let model = last.map(|machine| Model::of_machine(&machine, &lab.rig.inputs, lab.rig.outputs.values()));
    Ok(Learned { model, evidence, costs: lab.rig.costs, hypotheses, steps_to_model, duration })
}
