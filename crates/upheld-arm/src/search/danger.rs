//! Collision conditions, generated from the shapes: the points of a lattice that are dangerous in one tick of the arm.

use std::f64::consts::TAU;

use glam::{DVec2, ivec2};

use super::bits;
use super::lattice::Lattice;
use crate::drive::{State, Step};
use crate::geometry::Shadow;
use crate::obstacle::Obstacle;
use crate::scenario::Safety;
use crate::{Result, Scenario};

/// Round shapes are covered by polygons of this many sides, which adds under 0.5% to a radius.
const SIDES: usize = 32;
const MOST_PARTS: f64 = 256.0;

/// The cells from which an obstacle might touch the arm at any instant of a step.
///
/// The tick is cut into parts in which the arm moves about half a cell. In each, a capsule is grown by the most that it
/// moves. The centres that touch it form a convex set; that set is cut to the region, and then grown by half a cell and
/// by the distance that the obstacle covers from its last reading to the end of the part.
pub fn swept(scenario: &Scenario, obstacle: &Obstacle, lattice: &Lattice, step: &Step) -> Vec<u64> {
    let mut plane = lattice.plane();
    if scenario.safety == Safety::Passive && !step.moves() {
        return plane;
    }
    let (joints, changes) = scenario.drive.joints_around(step, 0.0, 1.0);
    let cells_moved = 2.0 * scenario.chain.pose(&joints).greatest_travel(&changes) / scenario.cell;
    let parts = (2.0 * cells_moved).ceil().clamp(1.0, MOST_PARTS);
    let mut painter = Painter::new(obstacle, lattice, scenario.cell / 2.0);
    for part in 0..parts as usize {
        let (begin, end) = (part as f64 / parts, (part + 1) as f64 / parts);
        let (joints, changes) = scenario.drive.joints_around(step, begin, end);
        let pose = scenario.chain.pose(&joints);
        for (link, capsule) in pose.capsules() {
            let covering =
                capsule.grown(pose.travel(link, [capsule.from, capsule.to], &changes, scenario.tracking_error));
            if let Some(shadow) = covering.shadow(obstacle.shape.height) {
                painter.paint(&mut plane, &shadow, scenario.delay() as f64 + end);
            }
        }
    }
    plane
}

/// Covers convex sets by half-planes. Any choice of directions is sound; these make it tight.
struct Painter<'a> {
    obstacle: &'a Obstacle,
    lattice: &'a Lattice,
    half_cell: f64,
    /// Evenly round from +x, then the shape's faces, then the two faces of the current shadow.
    sides: Vec<Side>,
}

#[derive(Clone, Copy)]
struct Side {
    normal: DVec2,
    /// How far the obstacle's shape reaches against the normal.
    shape: f64,
    /// How far the current set reaches along it.
    limit: f64,
}

impl Side {
    fn new(obstacle: &Obstacle, normal: DVec2) -> Self {
        Self { normal, shape: obstacle.shape.support(-normal), limit: 0.0 }
    }

    /// The part of a convex polygon that is within the limit.
    fn cut(&self, corners: Vec<DVec2>) -> Vec<DVec2> {
        let excess = |corner: DVec2| corner.dot(self.normal) - self.limit;
        if corners.iter().all(|&corner| excess(corner) <= 0.0) {
            return corners;
        }
        let mut kept = Vec::with_capacity(corners.len() + 1);
        for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            if excess(from) <= 0.0 {
                kept.push(from);
            }
            if (excess(from) <= 0.0) != (excess(to) <= 0.0) {
                kept.push(from.lerp(to, excess(from) / (excess(from) - excess(to))));
            }
        }
        kept
    }
}

impl<'a> Painter<'a> {
    fn new(obstacle: &'a Obstacle, lattice: &'a Lattice, half_cell: f64) -> Self {
        let around = (0..SIDES).map(|side| DVec2::from_angle(TAU * side as f64 / SIDES as f64));
        let faces = obstacle.shape.edges().filter_map(|(from, to)| (to - from).perp().try_normalize());
        let sides = around.chain(faces).chain([DVec2::X; 2]).map(|normal| Side::new(obstacle, normal)).collect();
        Self { obstacle, lattice, half_cell, sides }
    }

    fn paint(&mut self, plane: &mut [u64], shadow: &Shadow, ticks: f64) {
        let Self { obstacle, lattice, half_cell, ref mut sides } = *self;
        let region = obstacle.region.grown(DVec2::splat(half_cell * 1e-6));
        let centres = obstacle.shape.centres_meeting(shadow.bounds());
        if !centres.meets(region) {
            return;
        }
        let (across, count) = ((shadow.to - shadow.from).perp().normalize_or(DVec2::X), sides.len());
        sides[count - 2..].copy_from_slice(&[across, -across].map(|normal| Side::new(obstacle, normal)));
        sides.iter_mut().for_each(|side| side.limit = shadow.support(side.normal) + side.shape + half_cell * 1e-6);
        if [centres.min, centres.max].into_iter().any(|corner| region.clamp(corner) != corner) {
            let corners = sides.iter().fold(region.corners().to_vec(), |corners, side| side.cut(corners));
            if corners.is_empty() {
                return;
            }
            for side in sides.iter_mut() {
                side.limit = corners.iter().map(|corner| corner.dot(side.normal)).fold(f64::MIN, f64::max);
            }
        }
        for side in sides.iter_mut() {
            side.limit += obstacle.stride.support(side.normal) * ticks + half_cell * side.normal.abs().element_sum();
        }
        let (top, bottom) = (sides[SIDES / 4].limit, -sides[SIDES * 3 / 4].limit);
        for row in lattice.between(1, bottom, top) {
            let y = lattice.position(ivec2(0, row)).y;
            let (mut left, mut right) = (f64::MIN, f64::MAX);
            for Side { normal, limit, .. } in sides.iter() {
                // The first and last row stand in for sides that are nearly level.
                let x = (limit - normal.y * y) / normal.x;
                if normal.x > 1e-3 && x < right {
                    right = x;
                } else if normal.x < -1e-3 && x > left {
                    left = x;
                }
            }
            lattice.fill_row(plane, row, lattice.between(0, left, right));
        }
    }
}

/// The points at which an obstacle collides with the arm in one state, in the paper's model.
pub fn sampled(scenario: &Scenario, obstacle: &Obstacle, lattice: &Lattice, state: &State) -> Result<Vec<u64>> {
    let mut plane = lattice.plane();
    if scenario.safety == Safety::Passive && !state.is_moving() {
        return Ok(plane);
    }
    for (_, capsule) in crate::sampled::capsules(scenario, state)? {
        let Some(shadow) = capsule.shadow(obstacle.shape.height) else { continue };
        let area =
            obstacle.shape.centres_meeting(shadow.bounds()).grown(DVec2::splat(scenario.grid.unwrap_or(0).into()));
        for y in lattice.between(1, area.min.y, area.max.y) {
            for at in lattice.between(0, area.min.x, area.max.x).map(|x| ivec2(x, y)) {
                if crate::sampled::collides(scenario, &obstacle.shape, lattice.position(at), &capsule) {
                    bits::insert(&mut plane, lattice.point(at));
                }
            }
        }
    }
    Ok(plane)
}
