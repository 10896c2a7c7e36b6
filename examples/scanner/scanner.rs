//! A robot with a laser scanner wanders a walled room, and cannot reverse (section 5.2).

use std::f64::consts::{PI, TAU};

use upheld_recording::Value;

use crate::world::{Point, World, numbers, pose};

/// Half the room's length and width. Its centre is the origin.
const ROOM: Point = Point(4.0, 3.0);
const BEAMS: usize = 360;
const RANGE: f64 = 8.0;
const STEP: f64 = 0.2;
const STEPS: u32 = 900;
const SPEED: f64 = 0.4;
const TURN: f64 = 1.0;
/// How near a wall the robot's centre can come.
const BODY: f64 = 0.2;

/// Each begins at a random time.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The robot makes for a corner, and wedges itself there.
    Stuck,
    /// The gyro reads 60% of the true turn rate, which stays inside the normal range.
    Gyro,
}

pub fn run(world: &mut World, fault: Option<Fault>) -> anyhow::Result<()> {
    let scans = world.bag.topic("/scan", "sensor_msgs/msg/LaserScan")?;
    let odometry = world.bag.topic("/odom", "nav_msgs/msg/Odometry")?;
    let (mut at, mut heading) = (Point(world.uniform(-2.0, 2.0), world.uniform(-1.5, 1.5)), world.uniform(-PI, PI));
    let fault_onset = world.uniform(20.0, 100.0);
    let mut wander = 0.0;
    for step in 0..=STEPS {
        let time = f64::from(step) * STEP;
        if step % 15 == 0 {
            wander = world.uniform(-PI / 4.0, PI / 4.0) / 3.0;
        }
        let active_fault = fault.filter(|_| time > fault_onset);
        let turn_to = |goal: Point| ((goal - at).angle() - heading + PI).rem_euclid(TAU) - PI;
        let (speed, turn) = if active_fault == Some(Fault::Stuck) {
            let corner = Point(ROOM.0.copysign(at.0), ROOM.1.copysign(at.1));
            if (corner - at).length() < 2.0 * BODY { (0.0, 0.0) } else { (SPEED, turn_to(corner).clamp(-TURN, TURN)) }
        } else if [-0.9, 0.0, 0.9].into_iter().any(|side| to_wall(at, heading + side) < 0.9)
            && turn_to(Point::default()).abs() > 0.5
        {
            (SPEED / 4.0, TURN.copysign(turn_to(Point::default())))
        } else {
            (SPEED, wander)
        };
        heading += turn * STEP;
        let next = at + Point::towards(heading) * (speed * STEP);
        at = Point(next.0.clamp(BODY - ROOM.0, ROOM.0 - BODY), next.1.clamp(BODY - ROOM.1, ROOM.1 - BODY));

        let (stamp, increment) = (world.stamp(time), TAU / BEAMS as f64);
        let beam = |beam: usize| match to_wall(at, heading - PI + beam as f64 * increment) + world.noise(0.01) {
            range if range > RANGE || world.chance.f64() < 0.01 => f64::INFINITY,
            range => range,
        };
        let ranges: Vec<f64> = (0..BEAMS).map(beam).collect();
        let scan = [
            ("angle_min", -PI),
            ("angle_max", PI - increment),
            ("angle_increment", increment),
            ("range_min", 0.1),
            ("range_max", RANGE),
        ];
        let scan = scan.map(|(field, number)| (field, Value::Float(number)));
        world.publish(scans, stamp, "laser", &[&scan[..], &[("ranges", Value::Floats(&ranges))]].concat())?;
        let measured_turn = if active_fault == Some(Fault::Gyro) { 0.6 * turn } else { turn };
        let twist =
            numbers([("linear.x", speed + world.noise(0.005)), ("angular.z", measured_turn + world.noise(0.01))]);
        let seen = at + world.scatter(0.003);
        world.publish(odometry, stamp, "odom", &[("pose.pose", pose(seen, 0.0, heading)), ("twist.twist", twist)])?;
    }
    Ok(())
}

fn to_wall(from: Point, angle: f64) -> f64 {
    let along = Point::towards(angle);
    ((ROOM.0.copysign(along.0) - from.0) / along.0).min((ROOM.1.copysign(along.1) - from.1) / along.1)
}
