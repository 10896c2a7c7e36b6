//! The paper's two collision methods, which look only at ticks and at rounded positions.

use glam::{DVec2, IVec2};

use crate::drive::{Drive, State};
use crate::geometry::{Capsule, Prism, Rectangle};
use crate::integer::{Point, forward_kinematics, segment_meets_polygon};
use crate::scenario::MOST_CORNERS;
use crate::{Result, Scenario};

/// Each capsule, with its link. A planar arm's joints are rounded to whole numbers.
pub(crate) fn capsules(scenario: &Scenario, state: &State) -> Result<Vec<(usize, Capsule)>> {
    let mut capsules: Vec<_> = scenario.chain.pose(&scenario.drive.joints(state)).capsules().collect();
    if let Drive::Planar(planar) = &scenario.drive {
        let joints = forward_kinematics(planar.base, &planar.links, &state.position)?;
        for ((_, capsule), ends) in capsules.iter_mut().zip(joints.windows(2)) {
            [capsule.from, capsule.to] = [ends[0], ends[1]].map(|end| IVec2::from(end).as_dvec2().extend(0.0));
        }
    }
    Ok(capsules)
}

pub(crate) fn collides(scenario: &Scenario, shape: &Prism, centre: DVec2, capsule: &Capsule) -> bool {
    let link = [capsule.from, capsule.to].map(|end| end.truncate().as_ivec2().into());
    if let Some(side) = scenario.grid {
        // Two things collide if they have a square of the grid in common.
        let extent = Rectangle::around(shape.corners.iter().map(|&corner| centre + corner));
        let extent = extent.grown(DVec2::splat(shape.radius + capsule.radius));
        let square = |point: DVec2| (point / f64::from(side)).floor() * f64::from(side);
        let squares = Rectangle { min: square(extent.min), max: square(extent.max) + f64::from(side) };
        return segment_meets_polygon(link, &squares.corners().map(|corner| corner.as_ivec2().into()));
    }
    let is_whole = |corner: &DVec2| corner.as_ivec2().as_dvec2() == *corner;
    let is_sharp = shape.radius + capsule.radius == 0.0 && shape.corners.len() > 1;
    if !(scenario.is_planar() && is_sharp && shape.corners.iter().all(is_whole)) {
        return shape.gap(centre, capsule) <= 0.0;
    }
    let mut corners: [Point; MOST_CORNERS] = [[0; 2]; MOST_CORNERS];
    corners.iter_mut().zip(&shape.corners).for_each(|(slot, &corner)| *slot = (centre + corner).as_ivec2().into());
    segment_meets_polygon(link, &corners[..shape.corners.len()])
}
