//! Checks what a scenario says of its sensors and obstacles.

use glam::{DVec2, DVec3, dvec2};

use super::{MOST_CORNERS, Scenario, file, unknown, whole_ticks};
use crate::Result;
use crate::error::{invalid, require};
use crate::geometry::{Prism, Rectangle};
use crate::obstacle::{Obstacle, Stride, TOLERANCE};
use crate::sensor::Sensor;

const MOST_DELAY: f64 = 100.0;
/// The most cells in a sensor's error or an obstacle's move.
const MOST_CELLS: f64 = 32.0;

pub fn sensor(written: &file::Sensor, scenario: &Scenario) -> Result<Sensor> {
    let links = &scenario.chain.links;
    let find = |name: &String| {
        let names = links.iter().map(|link| &link.name);
        links.iter().position(|link| link.name == *name).ok_or_else(|| invalid!("{}", unknown("link", name, names)))
    };
    let vector = |values: &Option<Vec<f64>>, key: &str, default: DVec3| match values.as_deref() {
        None => Ok(default),
        Some(&[x, y]) => Ok(DVec3::new(x, y, 0.0)),
        Some(&[x, y, z]) => Ok(DVec3::new(x, y, z)),
        Some(_) => Err(invalid!("`{key}` is [x, y] or [x, y, z]")),
    };
    let direction = vector(&written.direction, "direction", DVec3::X)?.try_normalize();
    let (range, cone) = (written.range.unwrap_or(f64::INFINITY), written.cone.unwrap_or(360.0));
    require!(range >= 0.0, "`range` cannot be negative");
    require!(cone > 0.0 && cone <= 360.0, "`cone` is the whole opening in degrees, above 0 and up to 360");
    require!(
        (0.0..=MOST_CELLS).contains(&(written.error / scenario.cell)),
        "`error` is a length from 0 to {MOST_CELLS} cells"
    );
    let delay = whole_ticks(written.latency, scenario.tick);
    require!(written.latency >= 0.0 && delay <= MOST_DELAY, "`latency` is in seconds, from 0 to {MOST_DELAY} ticks");
    Ok(Sensor {
        link: written.link.as_ref().map(find).transpose()?,
        at: vector(&written.at, "at", DVec3::ZERO)?,
        direction: direction.ok_or_else(|| invalid!("`direction` cannot be zero"))?,
        range,
        half_cone: (cone / 2.0).to_radians(),
        error: written.error,
        delay: delay as usize,
    })
}

pub fn obstacle(written: &file::Obstacle, name: &str, scenario: &Scenario) -> Result<Obstacle> {
    require!(
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "a name becomes a topic, so it is a letter and then letters, digits and underscores"
    );
    require!(scenario.obstacles.iter().all(|other| other.name != name), "another obstacle has this name");
    let stride = match written.speed {
        file::Speed::AnyDirection(speed) => Stride::AnyDirection(speed * scenario.tick),
        file::Speed::EachAxis(speeds) => Stride::EachAxis(DVec2::from(speeds) * scenario.tick),
    };
    let cells = stride.along_axes() / scenario.cell;
    require!(cells.min_element() >= 0.0, "`speed` cannot be negative");
    require!(
        cells.max_element() <= MOST_CELLS,
        "`speed` is over {MOST_CELLS} cells a tick; shorten `tick` or enlarge `cell`"
    );
    let start = written.start.map(DVec2::from);
    let region = match (&written.region, start) {
        (Some(file::Region { x, y }), _) => Rectangle { min: dvec2(x[0], y[0]), max: dvec2(x[1], y[1]) },
        (None, Some(start)) if stride.longest() == 0.0 => Rectangle::around([start]),
        (None, _) => return Err(invalid!("give it a `region`, such as {{ x = [-2, 2], y = [-2, 2] }}")),
    };
    require!(region.min.cmple(region.max).all(), "each side of `region` is the least and then the greatest value");
    // Even the oldest reading with the greatest error must fit in 32 bits.
    let points = written.path.iter().map(|&[_, x, y]| dvec2(x, y)).chain([region.min, region.max]);
    let farthest = points.map(|point| point.abs().max_element()).fold(0.0, f64::max);
    let reported = farthest + MOST_CELLS * (MOST_DELAY + 2.0) * scenario.cell;
    require!(reported * scenario.scale() <= 1e9, "its region or path, or `cell`, is too large for a 32-bit controller");
    require!(start.is_none_or(|start| region.clamp(start) == start), "`start` is outside its region");
    let max_turn = written.max_turn.unwrap_or(180.0);
    require!((0.0..=180.0).contains(&max_turn), "`max_turn` is in degrees, from 0 to 180");
    require!(
        max_turn == 180.0 || cells.max_element() <= 4.0 + TOLERANCE,
        "`max_turn` needs a speed of at most 4 cells a tick"
    );
    require!(written.path.is_sorted_by(|a, b| a[0] < b[0]), "`path` is a list of [time, x, y], with rising times");
    let path = written.path.iter().map(|&[time, x, y]| (time, dvec2(x, y))).collect();
    Ok(Obstacle { name: name.to_owned(), shape: shape(written, scenario)?, stride, region, start, max_turn, path })
}

fn shape(written: &file::Obstacle, scenario: &Scenario) -> Result<Prism> {
    let radius = written.radius.unwrap_or(0.0);
    require!(radius >= 0.0, "`radius` cannot be negative");
    let corners = match (written.half_size, &written.polygon) {
        (Some(_), Some(_)) => return Err(invalid!("give `half_size` or `polygon`, not both")),
        (None, None) if written.radius.is_none() => {
            return Err(invalid!("give it a `radius`, `half_size` or `polygon`"));
        }
        (None, None) | (Some([0.0, 0.0]), None) => vec![DVec2::ZERO],
        (Some(half), None) => {
            require!(half[0] > 0.0 && half[1] > 0.0, "both values of `half_size` must be positive");
            Rectangle::around([DVec2::ZERO]).grown(half.into()).corners().into()
        }
        (None, Some(corners)) => convex(corners.iter().copied().map(DVec2::from).collect())?,
    };
    require!(written.height.is_none() || !scenario.is_planar(), "`height` has no meaning beside a planar arm");
    let height = written.height.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
    require!(height[0] <= height[1], "`height` is the lowest and then the highest z");
    Ok(Prism { corners, radius, height })
}

/// The corners, anticlockwise.
fn convex(mut corners: Vec<DVec2>) -> Result<Vec<DVec2>> {
    corners.dedup();
    if corners.first() == corners.last() {
        corners.pop();
    }
    require!((3..=MOST_CORNERS).contains(&corners.len()), "`polygon` has 3 to {MOST_CORNERS} different corners");
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let sides: Vec<f64> = edges.flat_map(|(&a, &b)| corners.iter().map(move |&c| (b - a).perp_dot(c - a))).collect();
    let flat = sides.iter().fold(0.0, |most: f64, side| most.max(side.abs())) * 1e-12;
    let (left, right) = (sides.iter().any(|&side| side > flat), sides.iter().any(|&side| side < -flat));
    require!(left != right, "`polygon` must be convex, with its corners in order and not all in a line");
    if right {
        corners.reverse();
    }
    Ok(corners)
}
