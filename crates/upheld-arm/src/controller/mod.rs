//! The controller: one pure function, which the simulator and the verifier both call.
//!
//! It works in integers. A planar arm's lengths are in the scenario's own unit and its angles in half degrees. A URDF
//! arm's are in millimetres and milliradians.

mod avoid;
mod separation;
mod wasm;

use glam::{DVec2, IVec2};

pub(crate) use self::{avoid::Avoid, separation::Separation, wasm::Wasm};
use crate::drive::{Drive, State};
use crate::geometry::{Rectangle, Shadow};
use crate::integer::{Point, forward_kinematics, narrow};
use crate::{Result, Scenario};

/// The most joints that a planar arm has, or that a path moves.
pub const MOST_JOINTS: usize = 12;

pub trait Controller: Send + Sync {
    /// `sightings` has the reported centre of each obstacle that a sensor sees. The same arguments must always give the
    /// same command: keep any state in [`Command::memory`].
    fn step(&self, arm: &Arm, sightings: &[Option<Point>]) -> Result<Command>;

    /// The least and greatest corners of a rectangle outside which the obstacle is treated exactly as if it were unseen.
    /// It saves calls: the simulator and the verifier both withhold sightings outside it.
    fn attention(&self, _arm: &Arm, _obstacle: usize) -> [Point; 2] {
        [[i32::MIN; 2], [i32::MAX; 2]]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// For a planar arm, each joint's acceleration in degrees per tick², for a whole move; all zero is no move.
    /// On a path, the first is the wanted speed in percent.
    pub drive: [i32; MOST_JOINTS],
    /// Comes back in the next call. Each distinct value multiplies the states to search.
    pub memory: i32,
}

impl Command {
    pub fn speed(percent: i32) -> Self {
        let mut command = Self::default();
        command.drive[0] = percent;
        command
    }
}

/// What the controller knows of its own arm.
pub struct Arm<'a> {
    pub joints: Vec<i32>,
    pub tip: [i32; 3],
    /// On a path, the percentage of full speed.
    pub speed: i32,
    /// Zero at first.
    pub memory: i32,
    scenario: &'a Scenario,
    /// The arm as each obstacle meets it.
    shadows: Vec<Vec<Shadow>>,
}

impl<'a> Arm<'a> {
    fn new(scenario: &'a Scenario, state: &State) -> Result<Self> {
        let angles = scenario.drive.joints(state);
        let pose = scenario.chain.pose(&angles);
        let (joints, tip, speed) = match &scenario.drive {
            Drive::Planar(planar) => {
                let joints = &state.position[..planar.links.len()];
                let [x, y] = forward_kinematics(planar.base, &planar.links, joints)?[joints.len()];
                (joints.to_vec(), [x, y, 0], 0)
            }
            Drive::Path(path) => {
                let whole = |value: f64| narrow((value * scenario.scale()).round() as i64, "the arm's position");
                let tip = [whole(pose.tip().x)?, whole(pose.tip().y)?, whole(pose.tip().z)?];
                (angles.iter().copied().map(whole).collect::<Result<_>>()?, tip, state.effort[0] * 100 / path.levels)
            }
        };
        let shadows = |height| pose.capsules().filter_map(|(_, capsule)| capsule.shadow(height)).collect();
        let shadows = scenario.obstacles.iter().map(|obstacle| shadows(obstacle.shape.height)).collect();
        Ok(Self { joints, tip, speed, memory: state.memory, scenario, shadows })
    }

    fn gaps(&self, obstacle: usize, centre: Point) -> impl Iterator<Item = f64> {
        let (shape, scale) = (&self.scenario.obstacles[obstacle].shape, self.scenario.scale());
        let centre = IVec2::from(centre).as_dvec2() / scale;
        self.shadows[obstacle].iter().map(move |shadow| shape.floor_gap(centre, shadow) * scale)
    }

    /// The distance on the floor between the arm and an obstacle's shape at `centre`, rounded down, and at least 0.
    pub fn separation(&self, obstacle: usize, centre: Point) -> i32 {
        self.gaps(obstacle, centre).fold(f64::MAX, f64::min).max(0.0) as i32
    }

    /// Covers every centre at which the separation is at most `distance`.
    fn surroundings(&self, obstacle: usize, distance: f64) -> [Point; 2] {
        let arm = Rectangle::around(self.shadows[obstacle].iter().flat_map(|shadow| shadow.bounds().corners()));
        let centres = self.scenario.obstacles[obstacle].shape.centres_meeting(arm);
        let (scale, margin) = (self.scenario.scale(), DVec2::splat(distance + 2.0));
        [centres.min * scale - margin, centres.max * scale + margin].map(|corner| corner.as_ivec2().into())
    }
}

/// The controller at one state of the arm, ready to be asked about any sightings.
pub(crate) struct Consultation<'a> {
    controller: &'a dyn Controller,
    arm: Arm<'a>,
    pub attention: Vec<[Point; 2]>,
}

impl<'a> Consultation<'a> {
    /// There is none in mid-move, or if the scenario has no controller.
    pub fn new(scenario: &'a Scenario, state: &State) -> Result<Option<Self>> {
        let Some(controller) = scenario.controller.as_deref().filter(|_| scenario.drive.listens(state)) else {
            return Ok(None);
        };
        let arm = Arm::new(scenario, state)?;
        let attention = (0..scenario.obstacles.len()).map(|obstacle| controller.attention(&arm, obstacle)).collect();
        Ok(Some(Self { controller, arm, attention }))
    }

    /// What the controller is told when a sensor reports an obstacle in a cell.
    pub fn sighting(&self, obstacle: usize, cell: IVec2) -> Option<Point> {
        let ([min, max], point) = (self.attention[obstacle], self.arm.scenario.reported(cell));
        (0..2).all(|axis| (min[axis]..=max[axis]).contains(&point[axis])).then_some(point)
    }

    pub fn ask(&self, sightings: &[Option<Point>]) -> Result<Command> {
        self.controller.step(&self.arm, sightings)
    }
}
