//! How commands move the joints: exactly, in integers, at ticks, and with constant acceleration between them.

use crate::controller::{Command, MOST_JOINTS};
use crate::integer::{Point, narrow};
use crate::obstacle::TOLERANCE;
use crate::{Error, Result};

/// All that the arm and its controller remember.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    /// Angles in half degrees; on a path, the first is the distance along it.
    pub position: [i32; MOST_JOINTS],
    /// Half the accelerations of the current move; on a path, the first is the speed level.
    pub effort: [i32; MOST_JOINTS],
    /// Ticks into the current move.
    pub phase: i32,
    pub memory: i32,
}

impl State {
    pub fn pose_only(&self) -> Self {
        Self { position: self.position, ..Self::default() }
    }

    /// Whether the arm has any speed at this tick.
    pub fn is_moving(&self) -> bool {
        self.effort != [0; MOST_JOINTS]
    }
}

/// One tick of the arm. No joint changes direction within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub from: State,
    pub to: State,
}

impl Step {
    /// If so, the arm moves at every instant strictly inside the tick.
    pub fn moves(&self) -> bool {
        self.from.is_moving() || self.to.is_moving()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Drive {
    Planar(Planar),
    Path(Path),
}

/// The paper's arm. A move accelerates for `ramp` ticks and brakes for as many, and cannot be interrupted.
#[derive(Clone, Debug)]
pub(crate) struct Planar {
    pub base: Point,
    pub links: Vec<i32>,
    pub start: [i32; MOST_JOINTS],
    pub goal: [i32; MOST_JOINTS],
    pub ramp: i32,
}

/// Straight lines in joint space, with a stop at each waypoint. The speed changes by one level a tick, and a tick from
/// level `a` to level `b` covers `a + b` units of distance, so braking from level `a` takes `a²`.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub waypoints: Vec<Vec<f64>>,
    /// The distance at each waypoint: even, rising, and from 0.
    pub distances: Vec<i32>,
    /// The scenario's `speed`.
    pub speed: f64,
    /// For each leg, the speed of the top level divided by `speed`. It differs from 1 where the length was rounded.
    pub speed_ratios: Vec<f64>,
    pub levels: i32,
    pub repeats: bool,
}

impl Path {
    /// The index of the waypoint that the arm heads for.
    fn target(&self, state: &State) -> usize {
        self.distances.partition_point(|&distance| distance <= state.position[0]).min(self.distances.len() - 1)
    }

    pub fn length(&self) -> i32 {
        self.distances[self.distances.len() - 1]
    }

    /// For each leg, the highest speed of the joint that moves most, in radians or metres per second.
    pub fn get_peak_speeds(&self) -> impl Iterator<Item = f64> {
        self.distances.array_windows().zip(&self.speed_ratios).map(|([begin, end], ratio)| {
            let peak_level = ((end - begin) / 2).isqrt().min(self.levels);
            self.speed * ratio * f64::from(peak_level) / f64::from(self.levels)
        })
    }

    /// The lowest level whose speed is at least `percent` of `speed`, so that a slow command never becomes a stop.
    fn get_level(&self, state: &State, percent: i32) -> i32 {
        let ratio = self.speed_ratios[self.target(state) - 1].min(1.0);
        let level = f64::from(percent * self.levels) / 100.0 / ratio;
        ((level - TOLERANCE).ceil() as i32).min(self.levels)
    }

    fn advance(&self, state: &State, percent: i32) -> Result<State> {
        if !(0..=100).contains(&percent) {
            return Err(Error::Controller(format!("it asked for {percent}% of full speed; the range is 0 to 100")));
        }
        let (distance, level) = (state.position[0], state.effort[0]);
        let room = self.distances[self.target(state)] - distance;
        let mut next_level = self.get_level(state, percent).clamp(level - 1, level + 1);
        while next_level > 0 && level + next_level + next_level * next_level > room {
            next_level -= 1;
        }
        let reached = distance + level + next_level;
        let mut next = *state;
        next.position[0] = if self.repeats { reached % self.length() } else { reached };
        next.effort[0] = next_level;
        Ok(next)
    }

    /// The joints at a distance on the leg that `state` is on, and their change for each unit of distance.
    fn at(&self, state: &State, distance: f64) -> impl Iterator<Item = (f64, f64)> {
        let target = self.target(state);
        let (begin, end) = (f64::from(self.distances[target - 1]), f64::from(self.distances[target]));
        self.waypoints[target - 1].iter().zip(&self.waypoints[target]).map(move |(from, to)| {
            let slope = (to - from) / (end - begin);
            (from + slope * (distance - begin), slope)
        })
    }
}

impl Planar {
    /// The speed at the start of a tick, and half the acceleration during it, as multiples of the move's effort.
    fn profile(&self, phase: i32) -> (i32, i32) {
        if phase < self.ramp { (2 * phase, 1) } else { (2 * (2 * self.ramp - phase), -1) }
    }

    fn advance(&self, state: &State, drive: &[i32]) -> Result<State> {
        let mut next = *state;
        if state.phase == 0 {
            next.effort[..self.links.len()].copy_from_slice(&drive[..self.links.len()]);
        }
        if !next.is_moving() {
            return Ok(next);
        }
        let (speed, push) = self.profile(state.phase);
        for (angle, &effort) in next.position.iter_mut().zip(&next.effort) {
            *angle = narrow(i64::from(*angle) + i64::from(effort) * i64::from(speed + push), "the angle of a joint")?;
        }
        next.phase = (state.phase + 1) % (2 * self.ramp);
        if next.phase == 0 {
            next.effort = [0; MOST_JOINTS];
        }
        Ok(next)
    }
}

impl Drive {
    pub fn start(&self) -> State {
        match self {
            Self::Planar(planar) => State { position: planar.start, ..State::default() },
            Self::Path(_) => State::default(),
        }
    }

    /// Whether the controller is asked at this tick.
    pub fn listens(&self, state: &State) -> bool {
        state.phase == 0
    }

    /// With no command, a move carries on and a resting arm stays.
    pub fn advance(&self, state: &State, command: Option<Command>) -> Result<State> {
        let Command { drive, memory } = command.unwrap_or(Command { memory: state.memory, ..Command::default() });
        let next = match self {
            Self::Planar(planar) => planar.advance(state, &drive)?,
            Self::Path(path) => path.advance(state, drive[0])?,
        };
        Ok(State { memory, ..next })
    }

    /// Whether this tick completes the task.
    pub fn finishes(&self, step: &Step) -> bool {
        let stops = step.from.is_moving() && !step.to.is_moving();
        stops
            && match self {
                Self::Planar(planar) => step.to.position == planar.goal,
                Self::Path(path) => step.from.position[0] + step.from.effort[0] == path.length(),
            }
    }

    /// Each joint's position and its change per tick, in radians or metres, at a share of the tick from 0 to 1.
    pub fn motion(&self, Step { from, to }: &Step, share: f64) -> Vec<(f64, f64)> {
        let curve = |start: i32, speed: f64, push: f64| {
            (f64::from(start) + speed * share + push * share * share, speed + 2.0 * push * share)
        };
        match self {
            Self::Planar(planar) => {
                let (speed, push) = planar.profile(from.phase);
                let efforts = if from.phase == 0 { to.effort } else { from.effort };
                let joint = |(&angle, effort): (&i32, f64)| {
                    let (angle, rate) = curve(angle, effort * f64::from(speed), effort * f64::from(push));
                    ((angle / 2.0).to_radians(), (rate / 2.0).to_radians())
                };
                from.position.iter().zip(efforts.map(f64::from)).take(planar.links.len()).map(joint).collect()
            }
            Self::Path(path) => {
                let (level, change) = (from.effort[0], to.effort[0] - from.effort[0]);
                let (distance, rate) = curve(from.position[0], f64::from(2 * level), change.into());
                path.at(from, distance).map(|(joint, slope)| (joint, slope * rate)).collect()
            }
        }
    }

    pub fn joints_during(&self, step: &Step, share: f64) -> Vec<f64> {
        self.motion(step, share).into_iter().map(|(position, _)| position).collect()
    }

    pub fn joints(&self, state: &State) -> Vec<f64> {
        self.joints_during(&Step { from: *state, to: *state }, 0.0)
    }

    /// The joints midway through a part of a tick, and the most that each differs from that within the part.
    pub fn joints_around(&self, step: &Step, begin: f64, end: f64) -> (Vec<f64>, Vec<f64>) {
        let [first, middle, last] = [begin, begin.midpoint(end), end].map(|share| self.joints_during(step, share));
        let changes =
            (0..middle.len()).map(|j| (first[j] - middle[j]).abs().max((last[j] - middle[j]).abs())).collect();
        (middle, changes)
    }
}
