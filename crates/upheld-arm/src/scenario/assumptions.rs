//! What a verdict rests on, in words.

use upheld_report::{count, number};

use super::{Safety, Scenario};
use crate::drive::{Drive, Path};
use crate::obstacle::{Obstacle, Stride, describe};
use crate::sensor::Sensor;

/// What no verdict covers, in any scenario.
pub(crate) const NOT_CHECKED: &str = "links are not checked against each other, even those of different arms, nor against the \
                                      floor or anything else that is not an obstacle";

impl Scenario {
    pub fn property(&self) -> &'static str {
        match self.safety {
            Safety::NoContact => "the arm never touches an obstacle",
            Safety::Passive => "the arm never moves while it touches an obstacle",
        }
    }

    pub fn task(&self) -> &'static str {
        match &self.drive {
            Drive::Planar(planar) if planar.goal == planar.start => "come back to its start after a move",
            Drive::Planar(_) => "stop at its goal",
            Drive::Path(_) => "finish its path",
        }
    }

    /// With `sampled`, the first line is what the paper's model leaves out.
    pub fn assumptions(&self, sampled: bool) -> Vec<String> {
        let mut lines = Vec::new();
        if sampled {
            lines.push(
                "sampled: this does not cover motion between ticks, an obstacle's place inside its cell, rounding or \
                 tracking error, so a real arm may still collide"
                    .to_owned(),
            );
        }
        let tick = number(self.tick);
        let error = match &self.drive {
            Drive::Planar(planar) => {
                lines.push(format!(
                    "a move accelerates for {} of {tick} s and brakes for as long",
                    count(planar.ramp, "tick")
                ));
                format!("{}°", number(self.tracking_error.to_degrees()))
            }
            Drive::Path(path) => {
                let (time, step) = (number(f64::from(path.levels) * self.tick), number(100.0 / f64::from(path.levels)));
                lines.push(format!(
                    "the controller runs every {tick} s, the arm stops from full speed in {time} s and accelerates at the \
                     same constant rate, and a lower speed is rounded up to steps of {step}%"
                ));
                lines.push(describe_path(path));
                format!("{} rad (or m)", number(self.tracking_error))
            }
        };
        if !sampled {
            lines.push(if self.tracking_error == 0.0 {
                "joints follow their commands exactly".into()
            } else {
                format!("each joint is within {error} of its command")
            });
        }
        if !self.is_planar() {
            let capsules = self.chain.links.iter().map(|link| link.capsules.len()).sum::<usize>();
            let bare = self.chain.links.iter().filter(|link| link.capsules.is_empty()).map(|link| link.name.as_str());
            let bare = bare.collect::<Vec<_>>().join(", ");
            let rest = if bare.is_empty() { bare } else { format!("; these links have no shape: {bare}") };
            lines.push(format!("the arm and its load fill {}{rest}", count(capsules, "capsule")));
        }
        lines.extend(self.obstacles.iter().map(|obstacle| self.describe_obstacle(obstacle)));
        lines.extend(
            (1..)
                .zip(&self.sensors)
                .map(|(number, sensor)| format!("sensor {number} {}", self.describe_sensor(sensor, sampled))),
        );
        lines.push(NOT_CHECKED.to_owned());
        lines
    }

    fn describe_obstacle(&self, obstacle: &Obstacle) -> String {
        let start = obstacle.start.map_or("anywhere".into(), |start| format!("in the cell of {}", describe(start)));
        let speed = match obstacle.stride {
            Stride::AnyDirection(length) => format!("{} a second", number(length / self.tick)),
            Stride::EachAxis(lengths) => format!("{} a second along x and y", describe(lengths / self.tick)),
        };
        let (min, max) = (describe(obstacle.region.min), describe(obstacle.region.max));
        let mut line = format!(
            "{} starts {start}, keeps its centre between {min} and {max}, and moves at most {speed}",
            obstacle.name
        );
        if let [low, high] = obstacle.shape.height
            && low.is_finite()
        {
            line += &format!("; it stays between heights {} and {}", number(low), number(high));
        }
        if !obstacle.turns_freely() {
            line += &format!(
                "; from cell to cell it never reverses, nor turns over {}°, without a pause",
                number(obstacle.max_turn)
            );
        }
        line
    }

    fn describe_sensor(&self, sensor: &Sensor, sampled: bool) -> String {
        let mut line = String::from("never misses a centre");
        if sensor.range.is_finite() {
            line += &format!(" within {}", number(sensor.range));
        }
        if sensor.half_cone < std::f64::consts::PI {
            line += &format!(" in its cone of {}°", number(2.0 * sensor.half_cone.to_degrees()));
        }
        line += " and is never occluded";
        let (error, cell, age) = (number(sensor.error), number(self.cell), number(sensor.delay as f64 * self.tick));
        let direction = if sampled || self.is_planar() { "" } else { " in either direction" };
        format!(
            "{line}; a reading is off by at most {error} on each axis, rounded{direction} to a cell of {cell}, and {age} s old"
        )
    }
}

fn describe_path(path: &Path) -> String {
    let waypoints = count(path.waypoints.len() - usize::from(path.repeats), "waypoint");
    let peak_speed = number(path.get_peak_speeds().fold(0.0, f64::max));
    let mut line = format!(
        "the arm halts at each of its {waypoints}, and the path moves no joint faster than {peak_speed} rad/s (or m/s)"
    );
    let short_count = path.get_peak_speeds().filter(|&speed| speed < path.speed * (1.0 - 1e-6)).count();
    if short_count > 0 {
        let legs = count(path.speed_ratios.len(), "leg");
        line += &format!("; on {short_count} of {legs} it never reaches its `speed` of {}", number(path.speed));
    }
    line
}
