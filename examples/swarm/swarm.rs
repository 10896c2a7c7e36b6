//! Ten robots start in a huddle and spread into a line, each steering by where the others are (section 5.1).

use std::f64::consts::TAU;

use crate::world::{Point, World, numbers, pose};

const ROBOTS: usize = 10;
const SPACING: f64 = 0.697;
const STEP: f64 = 0.2;
const STEPS: u32 = 300;
/// Robots that come closer than this push each other aside.
const ELBOW_ROOM: f64 = 0.45;
const OBSTACLE_RADIUS: f64 = 0.55;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// An obstacle lies across the line.
    Blocked,
    /// The ground has hills, down which the robots slip.
    Rough,
    /// One robot takes a place 30 cm from its own.
    Misplaced,
}

pub fn run(world: &mut World, fault: Option<Fault>) -> anyhow::Result<()> {
    let topics = (0..ROBOTS).map(|robot| world.bag.topic(&format!("/robot{robot}/odom"), "nav_msgs/msg/Odometry"));
    let topics = topics.collect::<Result<Vec<_>, _>>()?;
    let mut robots = huddle(world);
    let mut places: [Point; ROBOTS] = std::array::from_fn(|robot| Point((robot as f64 - 4.5) * SPACING, 0.0));
    let top_speeds = [(); ROBOTS].map(|()| world.uniform(0.18, 0.22));
    let side = if world.chance.bool() { 1.0 } else { -1.0 };
    let obstacle = Point(side * world.uniform(2.2, 3.0), world.uniform(-0.2, 0.2));
    let hills = world.scatter(10.0);
    if fault == Some(Fault::Misplaced) {
        let robot = world.chance.usize(..ROBOTS);
        places[robot] = places[robot] + Point::towards(world.uniform(0.0, TAU)) * 0.3;
    }
    for step in 0..=STEPS {
        let stamp = world.stamp(f64::from(step) * STEP);
        let seen = robots.map(|at| at + world.scatter(0.003));
        for (robot, at) in robots.iter_mut().enumerate() {
            let mut velocity = steer(robot, &seen, &places).at_most(top_speeds[robot]) + world.scatter(0.004);
            if fault == Some(Fault::Rough) {
                velocity = velocity - slope(*at + hills) * 0.6;
            }
            let mut next = *at + velocity * STEP;
            let from_obstacle = next - obstacle;
            if fault == Some(Fault::Blocked) && from_obstacle.length() < OBSTACLE_RADIUS {
                next = obstacle + from_obstacle * (OBSTACLE_RADIUS / from_obstacle.length());
            }
            let moved = (next - *at) * STEP.recip();
            let twist = numbers([("linear.x", moved.0), ("linear.y", moved.1)]);
            // Wheel odometry knows nothing of height, so hills show only in how the robots move.
            world.publish(
                topics[robot],
                stamp,
                "map",
                &[("pose.pose", pose(seen[robot], 0.0, 0.0)), ("twist.twist", twist)],
            )?;
            *at = next;
        }
    }
    Ok(())
}

fn huddle(world: &mut World) -> [Point; ROBOTS] {
    let mut robots = [Point::default(); ROBOTS];
    for robot in 0..ROBOTS {
        robots[robot] = loop {
            let spot = Point(world.uniform(-1.2, 1.2), world.uniform(-1.2, 1.2));
            if robots[..robot].iter().all(|&other| (other - spot).length() > ELBOW_ROOM) {
                break spot;
            }
        };
    }
    robots
}

/// Towards the robot's place in a line through the swarm's centre, and around whoever is in the way.
fn steer(robot: usize, seen: &[Point; ROBOTS], places: &[Point; ROBOTS]) -> Point {
    let drift = seen.iter().zip(places).fold(Point::default(), |sum, (&at, &place)| sum + at - place);
    // Following only half of the drift keeps the line near its mark.
    let pull = ((places[robot] + drift * (0.5 / ROBOTS as f64) - seen[robot]) * 0.8).at_most(0.3);
    let near = seen.iter().map(|&other| seen[robot] - other).filter(|away| (1e-9..ELBOW_ROOM).contains(&away.length()));
    // Everyone passes on the right, so that two who meet head on do not stall.
    near.fold(pull, |sum, away| sum + (away + Point(-away.1, away.0)) * (2.0 * (ELBOW_ROOM / away.length() - 1.0)))
}

/// The gradient of hills that are 15 cm high and some 3 m apart.
fn slope(at: Point) -> Point {
    let (x, y) = (2.1 * at.0, 1.7 * at.1);
    Point(2.1 * x.cos() * y.sin(), 1.7 * x.sin() * y.cos()) * 0.15
}
