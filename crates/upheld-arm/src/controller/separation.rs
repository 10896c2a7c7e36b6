//! Speed and separation monitoring: slow down when someone is near the arm, and stop when they are nearer.

use super::{Arm, Command, Controller};
use crate::Result;
use crate::integer::Point;

/// Distances are in the controller's units.
pub(crate) struct Separation {
    pub stop: f64,
    pub slow: f64,
    pub slow_percent: i32,
}

impl Controller for Separation {
    fn step(&self, arm: &Arm, sightings: &[Option<Point>]) -> Result<Command> {
        let seen = sightings.iter().enumerate().filter_map(|(obstacle, centre)| Some((obstacle, (*centre)?)));
        let mut percent = 100;
        for gap in seen.flat_map(|(obstacle, centre)| arm.gaps(obstacle, centre)) {
            if gap <= self.stop {
                return Ok(Command::speed(0));
            } else if gap <= self.slow {
                percent = self.slow_percent;
            }
        }
        Ok(Command::speed(percent))
    }

    fn attention(&self, arm: &Arm, obstacle: usize) -> [Point; 2] {
        arm.surroundings(obstacle, self.stop.max(self.slow))
    }
}
