//! Ways to move the obstacles in a simulation.

use std::f64::consts::TAU;

use fastrand::Rng;
use glam::DVec2;

use crate::error::require;
use crate::obstacle::Obstacle;
use crate::scenario::whole_ticks;
use crate::simulate::{Run, play};
use crate::{Options, Progress, Result, Scenario, Simulation, replay, verify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Each obstacle follows its `path`, or stands at its start. Readings have no error.
    Scripted,
    /// Each wanders between random points, and pauses. Readings have random errors.
    Random,
    /// The verifier's counterexample, if it finds one. Otherwise each lunges at the tip and backs off, over and over,
    /// and readings put it as far from the tip as they can.
    Adversarial,
}

impl Scenario {
    /// Scripted if any obstacle has a path, and otherwise random.
    pub fn usual_motion(&self) -> Motion {
        if self.obstacles.iter().any(|obstacle| !obstacle.path.is_empty()) { Motion::Scripted } else { Motion::Random }
    }
}

/// With no duration in seconds, it lasts as long as the paths or the counterexample, or else 1000 ticks.
/// If it is cancelled, it gives the run so far.
pub fn simulate(
    scenario: &Scenario,
    motion: Motion,
    duration: Option<f64>,
    seed: u64,
    options: Options,
) -> Result<Simulation> {
    require!(duration.is_none_or(|seconds| seconds > 0.0), "the duration must be positive");
    let ticks = |seconds: f64| whole_ticks(seconds, scenario.tick) as usize;
    if motion == Motion::Adversarial
        && let Some(mut found) = verify(scenario, options)?.counterexample.filter(|run| run.collision.is_some())
    {
        found.script.ticks = duration.map_or(found.script.ticks, ticks);
        return replay(scenario, &found.script);
    }
    let ends = scenario.obstacles.iter().filter_map(|obstacle| Some(obstacle.path.last()?.0));
    let ticks = duration.or(ends.reduce(f64::max).filter(|_| motion == Motion::Scripted)).map_or(1000, ticks);
    let mut random = Rng::with_seed(seed);
    let mut plans = vec![Plan::default(); scenario.obstacles.len()];
    let error = scenario.sensors.iter().map(|sensor| sensor.error).fold(0.0, f64::max);
    let cue = |run: &Run, index: usize| {
        let (obstacle, way) = (&scenario.obstacles[index], &run.ways[index]);
        if motion == Motion::Scripted {
            return (
                obstacle.scripted(way.len() as f64 * scenario.tick).unwrap_or(parked(scenario, obstacle)),
                DVec2::ZERO,
            );
        }
        let Some(&here) = way.last() else { return (parked(scenario, obstacle), DVec2::ZERO) };
        let tip = scenario.chain.pose(&scenario.drive.joints(&run.states[way.len() - 1])).tip().truncate();
        let wanted = plans[index].next(obstacle, here, (motion == Motion::Adversarial).then_some(tip), &mut random);
        let next = if obstacle.objection(way, wanted, scenario.cell).is_none() { wanted } else { here };
        let noise =
            if motion == Motion::Random { random_share(&mut random) * 2.0 - 1.0 } else { (here - tip).signum() };
        (next, noise * error)
    };
    play(scenario, options.sampled, ticks, cue, &|| {
        (options.progress)(Progress { stage: "simulating", arm_states: 0, bytes: 0 })
    })
}

/// Where an obstacle stands when it has nothing else to do.
pub(crate) fn parked(scenario: &Scenario, obstacle: &Obstacle) -> DVec2 {
    obstacle.start_away_from(scenario.chain.links[0].origin.translation.truncate())
}

fn random_share(random: &mut Rng) -> DVec2 {
    DVec2::new(random.f64(), random.f64())
}

/// Go to a goal, and wait there until the time is up.
#[derive(Clone, Default)]
struct Plan {
    goal: DVec2,
    pace: f64,
    ticks: usize,
    lunges: bool,
}

impl Plan {
    fn next(&mut self, obstacle: &Obstacle, here: DVec2, prey: Option<DVec2>, random: &mut Rng) -> DVec2 {
        let (region, stride) = (obstacle.region, obstacle.stride);
        if self.ticks == 0 {
            self.lunges = prey.is_some() && !self.lunges;
            self.goal = region.min + (region.max - region.min) * random_share(random);
            self.pace = if prey.is_some() { 1.0 } else { 0.3 + 0.7 * random.f64() };
            let distance = here.distance(prey.filter(|_| self.lunges).unwrap_or(self.goal));
            self.ticks = (distance / (stride.longest() * self.pace)).min(1e6) as usize + random.usize(1..=20);
        }
        self.ticks -= 1;
        // A little sway keeps lunges from repeating exactly.
        let sway = DVec2::from_angle(TAU * random.f64()) * stride.longest();
        let goal = prey.filter(|_| self.lunges).map_or(self.goal, |prey| region.clamp(prey + sway));
        region.clamp(here + stride.limit(goal - here) * self.pace)
    }
}
