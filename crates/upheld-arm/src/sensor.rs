//! Sensors, which report the cell that an obstacle's centre was in.

use std::f64::consts::PI;

use glam::{DVec2, DVec3};

use crate::chain::{Chain, Motion};

#[derive(Clone, Debug)]
pub(crate) struct Sensor {
    /// With none, it is fixed in the world.
    pub link: Option<usize>,
    pub at: DVec3,
    /// Of unit length.
    pub direction: DVec3,
    /// Measured on the floor, like the cone. May be infinite.
    pub range: f64,
    /// In radians. π sees all round.
    pub half_cone: f64,
    /// The most that a reading is off along each axis, before it is rounded to a cell.
    pub error: f64,
    /// The age of its readings, in ticks.
    pub delay: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Hidden,
    Unsure,
    Seen,
}

/// What a sensor covers in one pose of the arm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    at: DVec2,
    /// The sensor's direction, seen from above.
    facing: DVec2,
    range: f64,
    half_cone: f64,
    /// How far the true place and direction may be from these.
    slack: f64,
    swing: f64,
}

impl Sensor {
    pub fn sees_everywhere(&self) -> bool {
        self.range.is_infinite() && self.half_cone >= PI
    }

    /// Whether what it covers depends on the arm's pose.
    pub fn view_moves(&self, chain: &Chain) -> bool {
        !self.sees_everywhere()
            && self.link.is_some_and(|link| chain.joints_behind(link).any(|(_, joint)| joint.index.is_some()))
    }

    /// Each joint may be off by up to `tracking_error`.
    pub fn view(&self, chain: &Chain, joints: &[f64], tracking_error: f64) -> View {
        let (mut at, mut direction, mut slack, mut turn) = (self.at, self.direction, 0.0, 0.0);
        if let Some(link) = self.link.filter(|_| !self.sees_everywhere()) {
            let pose = chain.pose(joints);
            at = pose.frames[link].transform_point3(at);
            direction = pose.frames[link].transform_vector3(direction);
            slack = pose.travel(link, [at, at], &vec![0.0; joints.len()], tracking_error);
            let turning = chain.joints_behind(link).filter(|(_, joint)| matches!(joint.motion, Motion::Turn(_)));
            turn = turning.map(|(_, joint)| joint.get_max_error(tracking_error)).sum();
        }
        let facing = direction.truncate();
        let swing = spread(turn, facing.length());
        View { at: at.truncate(), facing, range: self.range, half_cone: self.half_cone, slack, swing }
    }
}

/// The most that the direction of a vector of this length changes when its end moves by `slack`.
fn spread(slack: f64, length: f64) -> f64 {
    if slack == 0.0 {
        0.0
    } else if slack < length {
        (slack / length).asin()
    } else {
        PI
    }
}

impl View {
    /// Whether it sees a centre that is within `slack` of a point. With no slack anywhere, it is never unsure.
    pub fn sight(&self, point: DVec2, slack: f64) -> Sight {
        if self.range.is_infinite() && self.half_cone >= PI {
            return Sight::Seen;
        }
        let (offset, slack) = (point - self.at, slack + self.slack);
        let distance = offset.length();
        if distance - slack > self.range {
            return Sight::Hidden;
        }
        let in_range = if distance + slack <= self.range { Sight::Seen } else { Sight::Unsure };
        if self.half_cone >= PI {
            return in_range;
        }
        let bearing = self.facing.perp_dot(offset).abs().atan2(self.facing.dot(offset));
        let doubt = spread(slack, distance) + self.swing;
        // A cone that points straight up or down covers none of the floor.
        if bearing - doubt > self.half_cone || (doubt < PI && self.facing.length() < 1e-6 && self.swing == 0.0) {
            Sight::Hidden
        } else if bearing + doubt <= self.half_cone {
            in_range
        } else {
            Sight::Unsure
        }
    }
}
