//! Eight robots share out a floor of 80×80 cells by who is nearest, and each covers its share (section 5.3).

use upheld_recording::Value;

use crate::world::{Point, World};

const SIDE: usize = 80;
const ROBOTS: usize = 8;
/// In cells, as are all lengths here.
const REACH: f64 = 2.5;
const STEPS_PER_SECOND: u32 = 4;
const SECONDS: u32 = 160;
const COVERED: f64 = 100.0;

struct Robot {
    at: Point,
    pace: f64,
    /// The cells of its share that it has yet to cover.
    left: Vec<usize>,
}

/// With `stalls`, one robot stops for good with part of its share left. Only the shared grid is recorded.
pub fn run(world: &mut World, stalls: bool) -> anyhow::Result<()> {
    let topic = world.bag.topic("/coverage", "nav_msgs/msg/OccupancyGrid")?;
    let home = |robot: usize| Point(10.0 + 20.0 * (robot % 4) as f64, 20.0 + 40.0 * (robot / 4) as f64);
    let mut robots: [Robot; ROBOTS] = std::array::from_fn(|robot| Robot {
        at: home(robot) + world.scatter(1.5),
        pace: world.uniform(0.9, 1.1),
        left: Vec::new(),
    });
    for cell in (0..SIDE * SIDE).filter(|&cell| is_floor(centre(cell))) {
        let nearest = robots.iter_mut().min_by_key(|robot| (centre(cell) - robot.at).length().to_bits());
        nearest.expect("there are robots").left.push(cell);
    }
    let victim = world.chance.usize(..ROBOTS);
    let abandoned = (robots[victim].left.len() as f64 * world.uniform(0.2, 0.8)) as usize;
    let mut grid = vec![0.0; SIDE * SIDE];
    for step in 0..=SECONDS * STEPS_PER_SECOND {
        for (number, robot) in robots.iter_mut().enumerate() {
            if stalls && number == victim && robot.left.len() <= abandoned {
                continue;
            }
            let ways = robot.left.iter().map(|&cell| centre(cell) - robot.at);
            let Some(way) = ways.min_by_key(|way| way.length().to_bits()) else { continue };
            robot.at = robot.at + way.at_most(robot.pace) + world.scatter(0.1);
            let reached = robot.left.extract_if(.., |cell| (centre(*cell) - robot.at).length() <= REACH);
            reached.for_each(|cell| grid[cell] = COVERED);
        }
        if step % STEPS_PER_SECOND == 0 {
            let stamp = world.stamp(f64::from(step / STEPS_PER_SECOND));
            let fields = [
                ("info.resolution", Value::Float(0.25)),
                ("info.width", Value::Int(SIDE as i64)),
                ("info.height", Value::Int(SIDE as i64)),
                ("info.origin.orientation.w", Value::Float(1.0)),
                ("data", Value::Floats(&grid)),
            ];
            world.publish(topic, stamp, "map", &fields)?;
        }
    }
    Ok(())
}

fn centre(cell: usize) -> Point {
    Point((cell % SIDE) as f64, (cell / SIDE) as f64)
}

/// Inside the walls, and outside a round pond and a square one, which need no covering.
fn is_floor(at: Point) -> bool {
    let inside = |low: f64, high: f64| (low..high).contains(&at.0) && (low..high).contains(&at.1);
    inside(2.0, 78.0) && !inside(46.0, 60.0) && (at - Point(54.0, 20.0)).length() > 10.0
}
