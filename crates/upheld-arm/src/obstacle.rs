//! What an obstacle may do.

use glam::{DVec2, IVec2};
use upheld_report::number;

use crate::geometry::{Prism, Rectangle};

/// Absorbs the rounding of floats, in cells or ticks.
pub(crate) const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub name: String,
    pub shape: Prism,
    pub stride: Stride,
    /// Where its centre stays.
    pub region: Rectangle,
    /// With none, it may start anywhere in its region.
    pub start: Option<DVec2>,
    /// The most degrees between two successive moves from cell to cell. It may always stop, and then leave any way.
    pub max_turn: f64,
    /// Times and positions, for a scripted simulation.
    pub path: Vec<(f64, DVec2)>,
}

/// The most that an obstacle moves in a tick.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stride {
    AnyDirection(f64),
    EachAxis(DVec2),
}

impl Stride {
    pub fn along_axes(self) -> DVec2 {
        match self {
            Self::AnyDirection(length) => DVec2::splat(length),
            Self::EachAxis(lengths) => lengths,
        }
    }

    pub fn longest(self) -> f64 {
        match self {
            Self::AnyDirection(length) => length,
            Self::EachAxis(lengths) => lengths.length(),
        }
    }

    /// How far it can get in a unit direction.
    pub fn support(self, direction: DVec2) -> f64 {
        match self {
            Self::AnyDirection(length) => length,
            Self::EachAxis(lengths) => lengths.dot(direction.abs()),
        }
    }

    /// The allowed move that is nearest to `wanted`.
    pub fn limit(self, wanted: DVec2) -> DVec2 {
        match self {
            Self::AnyDirection(length) => wanted.clamp_length_max(length),
            Self::EachAxis(lengths) => wanted.clamp(-lengths, lengths),
        }
    }

    /// A move at full speed, close to a unit direction.
    pub fn toward(self, direction: DVec2) -> DVec2 {
        self.limit(direction * self.longest())
    }
}

/// The cell that holds a point. Cells are centred on the multiples of their size, and include their lower sides.
pub(crate) fn cell_of(point: DVec2, cell: f64) -> IVec2 {
    (point / cell + 0.5).floor().as_ivec2()
}

pub(crate) fn describe(point: DVec2) -> String {
    format!("({}, {})", number(point.x), number(point.y))
}

impl Obstacle {
    pub fn turns_freely(&self) -> bool {
        self.max_turn >= 180.0
    }

    pub fn may_turn(&self, last: IVec2, next: IVec2) -> bool {
        let (last, next) = (last.as_dvec2(), next.as_dvec2());
        let angle = last.perp_dot(next).abs().atan2(last.dot(next)).to_degrees();
        last == DVec2::ZERO || next == DVec2::ZERO || angle <= self.max_turn + TOLERANCE
    }

    /// Which assumption is broken by going to `next` after these positions, one for each tick.
    pub fn objection(&self, past: &[DVec2], next: DVec2, cell: f64) -> Option<&'static str> {
        let differ = |a: DVec2, b: DVec2| a.distance(b) > cell * TOLERANCE;
        let cell = |point| cell_of(point, cell);
        match *past {
            _ if differ(self.region.clamp(next), next) => Some("is outside its region"),
            [] if self.start.is_some_and(|start| cell(start) != cell(next)) => Some("is not at its start"),
            [.., last] if differ(self.stride.limit(next - last), next - last) => Some("is faster than its speed"),
            [.., before, last] if !self.may_turn(cell(last) - cell(before), cell(next) - cell(last)) => {
                Some("turns more than its max_turn")
            }
            _ => None,
        }
    }

    /// Its start, or else the corner of its region that is farthest from `point`.
    pub fn start_away_from(&self, point: DVec2) -> DVec2 {
        let farther = |a: DVec2, b: DVec2| if b.distance(point) > a.distance(point) { b } else { a };
        self.start.unwrap_or(self.region.corners().into_iter().fold(self.region.min, farther))
    }

    /// Where its path has it at a time. Before and after the path it stands still.
    pub fn scripted(&self, time: f64) -> Option<DVec2> {
        let (earlier, later) = self.path.split_at(self.path.partition_point(|&(at, _)| at <= time));
        match (earlier.last(), later.first()) {
            (Some(&(begin, from)), Some(&(end, to))) => Some(from.lerp(to, (time - begin) / (end - begin))),
            (only, other) => only.or(other).map(|&(_, position)| position),
        }
    }
}
