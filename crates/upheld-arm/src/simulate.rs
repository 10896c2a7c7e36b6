//! Plays a scenario with the obstacles' motion given, and finds contact at any instant of it.

use std::ops::ControlFlow;

use glam::DVec2;
use serde::Serialize;

use crate::controller::Consultation;
use crate::drive::{State, Step};
use crate::error::require;
use crate::obstacle::{cell_of, describe};
use crate::scenario::Safety;
use crate::sensor::Sight;
use crate::{Result, Scenario, sampled};

/// A tick is halved this many times in the search for contact.
const DEPTH: u32 = 12;
pub(crate) const MOST_TICKS: usize = 1_000_000;

/// All that a scenario leaves open, and so enough to repeat a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Script {
    /// Judge as the paper does: at ticks, on rounded positions.
    pub sampled: bool,
    pub ticks: usize,
    /// One for each obstacle.
    pub tracks: Vec<Track>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Track {
    /// The centre at each tick from 0. It moves straight between them, and stands still after the last.
    pub positions: Vec<[f64; 2]>,
    /// What is added to the reading that arrives at each tick. The sensor cuts it to its own error.
    pub errors: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Collision {
    /// In seconds.
    pub time: f64,
    pub obstacle: String,
    pub link: String,
    /// The obstacle's centre.
    pub at: [f64; 2],
}

/// One instant. Joints are in radians or metres.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The tick that this instant begins or lies in.
    pub tick: usize,
    pub time: f64,
    pub joints: Vec<f64>,
    /// Per second.
    pub velocities: Vec<f64>,
    pub tip: [f64; 3],
    /// The least distance from the arm to an obstacle. Zero is contact.
    pub separation: f64,
    /// Whether the safety property is broken now.
    pub collides: bool,
    pub obstacles: Vec<Observation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub position: [f64; 2],
    /// The centre of the cell that a sensor reported at this tick.
    pub reading: Option<[f64; 2]>,
    pub error: [f64; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    pub script: Script,
    /// One for each tick, and one for each collision that begins between two.
    pub frames: Vec<Frame>,
    /// The first.
    pub collision: Option<Collision>,
    /// When the task was first finished.
    pub finished: Option<f64>,
    /// The first way in which an obstacle did what the scenario says that it cannot.
    pub departure: Option<String>,
}

/// Plays a script.
pub fn replay(scenario: &Scenario, script: &Script) -> Result<Simulation> {
    let count = scenario.obstacles.len();
    require!(
        script.tracks.len() == count,
        "the script has {} obstacles, and the scenario has {count}",
        script.tracks.len()
    );
    let is_usable = |track: &Track| {
        let mut numbers = track.positions.iter().chain(&track.errors).flatten();
        !track.positions.is_empty() && numbers.all(|number| number.abs() * scenario.scale() <= 1e9)
    };
    require!(
        script.tracks.iter().all(is_usable),
        "the script lacks a position, or has one that is huge or not a number"
    );
    let cue = |run: &Run, obstacle: usize| {
        let (Track { positions, errors }, tick) = (&script.tracks[obstacle], run.ways[obstacle].len());
        let error = tick.checked_sub(1).and_then(|tick| errors.get(tick)).copied().unwrap_or_default();
        (positions[tick.min(positions.len() - 1)].into(), error.into())
    };
    play(scenario, script.sampled, script.ticks, cue, &|| ControlFlow::Continue(()))
}

/// A simulation under way.
pub(crate) struct Run<'a> {
    pub scenario: &'a Scenario,
    sampled: bool,
    /// The arm at each tick so far.
    pub states: Vec<State>,
    /// Each obstacle at each tick so far.
    pub ways: Vec<Vec<DVec2>>,
}

/// `cue` gives an obstacle's next position, and the error of the reading that arrives as it sets off there.
pub(crate) fn play(
    scenario: &Scenario,
    sampled: bool,
    ticks: usize,
    mut cue: impl FnMut(&Run, usize) -> (DVec2, DVec2),
    proceed: &dyn Fn() -> ControlFlow<()>,
) -> Result<Simulation> {
    require!(ticks <= MOST_TICKS, "a simulation has at most {MOST_TICKS} ticks");
    let count = scenario.obstacles.len();
    let mut run = Run { scenario, sampled, states: vec![scenario.drive.start()], ways: vec![Vec::new(); count] };
    let script = Script { sampled, ticks, tracks: vec![Track::default(); count] };
    let mut simulation = Simulation { script, frames: Vec::new(), collision: None, finished: None, departure: None };
    let mut move_obstacles = |run: &mut Run, departure: &mut Option<String>| -> Vec<DVec2> {
        let (positions, errors): (Vec<_>, _) = (0..count).map(|obstacle| cue(run, obstacle)).unzip();
        for ((obstacle, way), position) in scenario.obstacles.iter().zip(&mut run.ways).zip(positions) {
            if let Some(objection) =
                obstacle.objection(way, position, scenario.cell).filter(|_| !sampled && way.len() <= ticks)
            {
                let time = upheld_report::number(way.len() as f64 * scenario.tick);
                departure.get_or_insert_with(|| {
                    format!("{} {objection} at {time} s, at {}", obstacle.name, describe(position))
                });
            }
            way.push(position);
        }
        errors
    };
    move_obstacles(&mut run, &mut simulation.departure);
    for tick in 0..=ticks {
        let errors = move_obstacles(&mut run, &mut simulation.departure);
        let (step, observations) = run.decide(tick, &errors)?;
        for (track, observation) in simulation.script.tracks.iter_mut().zip(&observations) {
            track.positions.push(observation.position);
            track.errors.push(observation.error);
        }
        let (frame, mut collision) = run.frame(tick, &step, 0.0, &observations)?;
        let is_last = tick == ticks || proceed().is_break();
        simulation.frames.push(frame);
        if !(is_last || sampled || collision.is_some())
            && let Some(share) = run.first_contact(tick, &step)
        {
            let frame;
            (frame, collision) = run.frame(tick, &step, share, &observations)?;
            simulation.frames.push(frame);
        }
        simulation.collision = simulation.collision.or(collision);
        if is_last {
            simulation.script.ticks = tick;
            break;
        }
        if scenario.drive.finishes(&step) {
            simulation.finished.get_or_insert((tick + 1) as f64 * scenario.tick);
        }
        run.states.push(step.to);
    }
    Ok(simulation)
}

impl Run<'_> {
    fn decide(&self, tick: usize, errors: &[DVec2]) -> Result<(Step, Vec<Observation>)> {
        let (scenario, from) = (self.scenario, self.states[tick]);
        let is_informed = tick >= scenario.delay();
        let read = |(way, error): (&Vec<DVec2>, &DVec2)| {
            scenario.sensors.iter().filter(|_| is_informed).find_map(|sensor| {
                let then = tick.saturating_sub(sensor.delay);
                let view = sensor.view(&scenario.chain, &scenario.drive.joints(&self.states[then]), 0.0);
                let error = error.clamp(DVec2::splat(-sensor.error), DVec2::splat(sensor.error));
                (view.sight(way[then], 0.0) == Sight::Seen).then(|| (cell_of(way[then] + error, scenario.cell), error))
            })
        };
        let readings: Vec<_> = self.ways.iter().zip(errors).map(read).collect();
        let ask = |consultation: Consultation| {
            let readings = readings.iter().enumerate();
            consultation
                .ask(&readings.map(|(obstacle, &read)| consultation.sighting(obstacle, read?.0)).collect::<Vec<_>>())
        };
        let command = Consultation::new(scenario, &from)?.filter(|_| is_informed).map(ask).transpose()?;
        let observations = self.ways.iter().zip(&readings).map(|(way, reading)| Observation {
            position: way[tick].into(),
            reading: reading.map(|(cell, _)| (cell.as_dvec2() * scenario.cell).into()),
            error: reading.map_or([0.0; 2], |(_, error)| error.into()),
        });
        Ok((Step { from, to: scenario.drive.advance(&from, command)? }, observations.collect()))
    }

    fn position(&self, obstacle: usize, tick: usize, share: f64) -> DVec2 {
        self.ways[obstacle][tick].lerp(self.ways[obstacle][tick + 1], share)
    }

    /// The least gap, with its obstacle and link.
    fn nearest(&self, tick: usize, share: f64, joints: &[f64]) -> (f64, usize, usize) {
        let mut nearest = (f64::INFINITY, 0, 0);
        for (link, capsule) in self.scenario.chain.pose(joints).capsules() {
            for (index, obstacle) in self.scenario.obstacles.iter().enumerate() {
                let gap = obstacle.shape.gap(self.position(index, tick, share), &capsule);
                nearest = if gap < nearest.0 { (gap, index, link) } else { nearest };
            }
        }
        nearest
    }

    fn frame(&self, tick: usize, step: &Step, share: f64, seen: &[Observation]) -> Result<(Frame, Option<Collision>)> {
        let scenario = self.scenario;
        let motion = scenario.drive.motion(step, share).into_iter();
        let (joints, velocities): (Vec<_>, Vec<_>) = motion.map(|(joint, rate)| (joint, rate / scenario.tick)).unzip();
        let (gap, obstacle, link) = self.nearest(tick, share, &joints);
        let mut contact = (gap <= 0.0).then_some((obstacle, link));
        if self.sampled {
            let capsules = sampled::capsules(scenario, &step.from)?;
            contact = scenario.obstacles.iter().zip(&self.ways).enumerate().find_map(|(index, (obstacle, way))| {
                let hit = capsules
                    .iter()
                    .find(|(_, capsule)| sampled::collides(scenario, &obstacle.shape, way[tick], capsule));
                Some((index, hit?.0))
            });
        }
        let matters = scenario.safety == Safety::NoContact || velocities.iter().any(|&rate| rate != 0.0);
        let time = (tick as f64 + share) * scenario.tick;
        let collision = contact.filter(|_| matters).map(|(obstacle, link)| Collision {
            time,
            obstacle: scenario.obstacles[obstacle].name.clone(),
            link: scenario.chain.links[link].name.clone(),
            at: self.position(obstacle, tick, share).into(),
        });
        let moved = |(index, &seen)| Observation { position: self.position(index, tick, share).into(), ..seen };
        let (obstacles, tip) =
            (seen.iter().enumerate().map(moved).collect(), scenario.chain.pose(&joints).tip().into());
        let (separation, collides) = (gap.max(0.0), collision.is_some());
        Ok((Frame { tick, time, joints, velocities, tip, separation, collides, obstacles }, collision))
    }

    /// The earliest share of a tick at which the property is broken.
    fn first_contact(&self, tick: usize, step: &Step) -> Option<f64> {
        let matters = self.scenario.safety == Safety::NoContact || step.moves();
        matters.then(|| self.contact_between(tick, step, 0.0, 1.0, DEPTH)).flatten()
    }

    fn contact_between(&self, tick: usize, step: &Step, begin: f64, end: f64, depth: u32) -> Option<f64> {
        let (middle, depth) = (begin.midpoint(end), depth.checked_sub(1)?);
        let (joints, changes) = self.scenario.drive.joints_around(step, begin, end);
        let (gap, ..) = self.nearest(tick, middle, &joints);
        let fastest = self.ways.iter().map(|way| way[tick].distance(way[tick + 1])).fold(0.0, f64::max);
        if gap > self.scenario.chain.pose(&joints).greatest_travel(&changes) + fastest * (middle - begin) {
            return None;
        }
        let earlier = self.contact_between(tick, step, begin, middle, depth);
        earlier.or((gap <= 0.0).then_some(middle)).or_else(|| self.contact_between(tick, step, middle, end, depth))
    }
}
