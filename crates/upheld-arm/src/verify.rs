//! Verdicts: a proof over a model that covers every motion, or else a counterexample that the simulator replays.

use std::ops::ControlFlow;

use serde::Serialize;
use upheld_signal::Verdict;

use crate::drive::Drive;
use crate::motion::parked;
use crate::search::{Graph, Halt, Model, Reached, reach, shortest_collision, shortest_finish};
use crate::simulate::MOST_TICKS;
use crate::{Result, Scenario, Script, Simulation, Track, replay};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Use the paper's model, which does not cover the motion between ticks.
    pub sampled: bool,
    /// Carry on past collisions, to count every state.
    pub all: bool,
    /// In bytes. A search that needs more is inconclusive.
    pub memory_limit: usize,
    /// Called very often. Breaking cancels the job, and a cancelled search is inconclusive.
    pub progress: &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { sampled: false, all: false, memory_limit: 2_000_000_000, progress: &|_| ControlFlow::Continue(()) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Such as `proving`.
    pub stage: &'static str,
    pub arm_states: u64,
    pub bytes: usize,
}

/// Whether the arm can finish its task, if the obstacles let it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    CanFinish,
    NeverFinishes,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Verification {
    /// Of safety, and of the task too if the scenario requires it.
    pub verdict: Verdict,
    pub safety: Verdict,
    pub task: Task,
    /// Why it is inconclusive.
    pub reason: Option<String>,
    pub sampled: bool,
    /// The states reached. Unless `complete`, there are more.
    pub states: u64,
    /// The states that collide, or in the continuous model might.
    pub colliding: u64,
    pub complete: bool,
    /// A run that collides, or one in which a task that can never finish does not.
    pub counterexample: Option<Simulation>,
}

const MARGINS: &str = "only the margins touch, and no run that really collides was found";

pub fn verify(scenario: &Scenario, options: Options) -> Result<Verification> {
    let (cover, exact) = if options.sampled { (Model::Sampled, Model::Sampled) } else { (Model::Cover, Model::Exact) };
    let reached = match Graph::new(scenario, cover, options, "proving") {
        Ok(mut graph) => reach(&mut graph, options.all),
        Err(halt) => Reached { halt: Some(halt), ..Reached::default() },
    };
    let Reached { states, colliding, finishes, halt } = reached;
    let (complete, is_cancelled) =
        (halt.is_none() && (options.all || colliding == 0), matches!(halt, Some(Halt::Cancelled)));
    let mut reason = halt.map(|halt| explain(halt, options)).transpose()?;
    let mut counterexample = None;

    if colliding > 0 && !is_cancelled {
        match shortest_collision(scenario, exact, options) {
            Ok(None) if options.sampled => reason = Some("a state collides, but no run to it replays".into()),
            Ok(None) => reason = Some(MARGINS.into()),
            Ok(found) => (counterexample, reason) = (found, None),
            Err(halt) => reason = Some(format!("a collision may be possible, but {}", explain(halt, options)?)),
        }
    }
    let safety = match (&counterexample, &reason) {
        (Some(_), _) => Verdict::Violated,
        (None, Some(_)) => Verdict::Inconclusive,
        (None, None) => Verdict::Upheld,
    };

    let task = if !finishes {
        if complete { Task::NeverFinishes } else { Task::Unknown }
    } else if options.sampled {
        Task::CanFinish
    } else if safety != Verdict::Upheld {
        Task::Unknown
    } else if undisturbed(scenario)?.finished.is_some() {
        Task::CanFinish
    } else {
        let why = match shortest_finish(scenario, options) {
            Ok(Some(_)) => None,
            Ok(None) => Some("no run that finishes was found".into()),
            Err(halt) => Some(explain(halt, options)?),
        };
        reason = why.as_ref().filter(|_| scenario.must_finish).map(|why| format!("the task may be impossible: {why}"));
        if why.is_none() { Task::CanFinish } else { Task::Unknown }
    };
    let verdict = match task {
        Task::NeverFinishes if scenario.must_finish => {
            counterexample = Some(counterexample.map_or_else(|| undisturbed(scenario), Ok)?);
            Verdict::Violated
        }
        Task::Unknown if scenario.must_finish => safety.max(Verdict::Inconclusive),
        _ => safety,
    };
    Ok(Verification {
        verdict,
        safety,
        task,
        reason,
        sampled: options.sampled,
        states,
        colliding,
        complete,
        counterexample,
    })
}

fn explain(halt: Halt, options: Options) -> Result<String> {
    match halt {
        Halt::Failed(error) => Err(error),
        Halt::Cancelled => Ok("the search was cancelled".into()),
        Halt::Memory => Ok(format!(
            "the search reached its memory limit of {} MB; raise it, enlarge `cell`, or shrink the regions",
            upheld_report::number(options.memory_limit as f64 / 1e6)
        )),
    }
}

/// A run in which the obstacles stand still, long enough for the arm to cover its path at a third of its speed.
fn undisturbed(scenario: &Scenario) -> Result<Simulation> {
    let ticks = match &scenario.drive {
        Drive::Planar(_) => 100,
        Drive::Path(path) => {
            3 * (path.length() / (2 * path.levels)) as usize + path.waypoints.len() * path.levels as usize
        }
    };
    let track = |obstacle| Track { positions: vec![parked(scenario, obstacle).into()], errors: Vec::new() };
    let tracks = scenario.obstacles.iter().map(track).collect();
    replay(scenario, &Script { sampled: false, ticks: (ticks + scenario.delay()).min(MOST_TICKS / 10), tracks })
}
