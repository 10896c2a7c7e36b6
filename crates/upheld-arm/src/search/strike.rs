//! The end of a counterexample. The arm can no longer react to the obstacle, which is free to dash straight at it.

use std::f64::consts::TAU;

use glam::DVec2;

use super::lattice::{Lattice, Place};
use crate::Scenario;
use crate::drive::Step;
use crate::geometry::Capsule;
use crate::obstacle::{Obstacle, cell_of};

const DIRECTIONS: usize = 32;
const INSTANTS: usize = 16;

#[derive(Default)]
pub struct Dash {
    /// Shifts the obstacle's whole way, without changing any of its cells.
    pub offset: DVec2,
    /// The move in each tick.
    pub by: DVec2,
}

/// The arm's capsules at instants inside one tick, each with the ticks since the last reading.
pub struct Target(Vec<(f64, Capsule)>);

impl Target {
    pub fn new(scenario: &Scenario, step: &Step) -> Self {
        let mut capsules = Vec::new();
        for share in (1..INSTANTS).map(|instant| instant as f64 / INSTANTS as f64) {
            let pose = scenario.chain.pose(&scenario.drive.joints_during(step, share));
            capsules.extend(pose.capsules().map(|(_, capsule)| (scenario.delay() as f64 + share, capsule)));
        }
        Self(capsules)
    }

    pub fn strike(&self, obstacle: &Obstacle, lattice: &Lattice, cell: f64, place: Place) -> Option<Dash> {
        let (from, last) = (lattice.position_of(place), lattice.moves[place.heading].by);
        let is_on_cells = lattice.pitch == DVec2::splat(cell) && cell_of(from, cell).as_dvec2() * cell == from;
        let lean = if is_on_cells { 0.49 * cell } else { 0.0 };
        let is_near = |(ticks, capsule): &&(f64, Capsule)| {
            obstacle.shape.gap(from, capsule) <= obstacle.stride.longest() * ticks + 1.5 * lean
        };
        let near = Some(self.0.iter().filter(is_near).collect::<Vec<_>>()).filter(|near| !near.is_empty())?;
        let directions = (0..DIRECTIONS).map(|index| DVec2::from_angle(TAU * index as f64 / DIRECTIONS as f64));
        let dashes = [0.0, lean].into_iter().take(1 + usize::from(is_on_cells)).flat_map(|lean| {
            directions.clone().map(move |way| Dash { offset: way.round() * lean, by: obstacle.stride.toward(way) })
        });
        let at = |dash: &Dash, ticks: f64| obstacle.region.clamp(from + dash.offset + dash.by * ticks);
        let touches = |dash: &Dash| {
            near.iter().any(|(ticks, capsule)| {
                obstacle.shape.gap(at(dash, ticks.floor()).lerp(at(dash, ticks.ceil()), ticks.fract()), capsule) <= 0.0
            })
        };
        let may_turn = |dash: &Dash| obstacle.may_turn(last, cell_of(at(dash, 1.0), cell) - cell_of(from, cell));
        [Dash::default()].into_iter().chain(dashes).filter(may_turn).find(touches)
    }
}
