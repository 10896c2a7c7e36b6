//! The paper's controller: when an obstacle is near the tip, move the tip down and aside.

use super::{Arm, Command, Controller};
use crate::Result;
use crate::integer::{Point, inverse_kinematics, narrow, squared_distance};

pub(crate) struct Avoid {
    pub base: Point,
    pub links: [i32; 3],
    pub home: [i32; 3],
    pub ramp: i32,
    pub risk: f64,
    pub step: i32,
    pub max_acceleration: i32,
    pub x: [i32; 2],
    pub lowest: i32,
    pub tool: i32,
    /// It goes home when nothing is within this distance.
    pub clear: Option<f64>,
}

impl Avoid {
    fn refuge(&self, tip: Point, obstacle: Point) -> Result<[i32; 3]> {
        let aside = i64::from(self.step) * (i64::from(tip[0]) - i64::from(obstacle[0])).signum();
        let x = (i64::from(tip[0]) + aside).clamp(self.x[0].into(), self.x[1].into());
        let y = (i64::from(tip[1]) - i64::from(self.step)).max(self.lowest.into());
        inverse_kinematics(self.base, self.links, [narrow(x, "the target")?, narrow(y, "the target")?], self.tool)
    }
}

impl Controller for Avoid {
    fn step(&self, arm: &Arm, sightings: &[Option<Point>]) -> Result<Command> {
        let tip = [arm.tip[0], arm.tip[1]];
        let nearest = sightings.iter().flatten().map(|&centre| (squared_distance(tip, centre), centre)).min();
        let within = |radius: f64| nearest.filter(|&(squared, _)| squared <= u128::from((radius * radius) as u64));
        let goal = match within(self.risk) {
            Some((_, obstacle)) => self.refuge(tip, obstacle)?,
            None if self.clear.is_some_and(|clear| within(clear).is_none()) => self.home,
            None => return Ok(Command::default()),
        };
        let turn_per_effort = 2 * i64::from(self.ramp).pow(2);
        let mut command = Command::default();
        for ((effort, goal), &angle) in command.drive.iter_mut().zip(goal).zip(&arm.joints) {
            let error = i64::from(goal) - i64::from(angle);
            let size = ((error.abs() + turn_per_effort / 2) / turn_per_effort).min(self.max_acceleration.into());
            *effort = narrow(error.signum() * size, "an acceleration")?;
        }
        Ok(command)
    }

    fn attention(&self, arm: &Arm, _: usize) -> [Point; 2] {
        let reach = self.risk.max(self.clear.unwrap_or(0.0)).ceil() as i32;
        [-reach, reach].map(|offset| [0, 1].map(|axis| arm.tip[axis].saturating_add(offset)))
    }
}
