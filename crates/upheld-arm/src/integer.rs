//! The paper's integer mathematics, for controllers and for the sampled model.
//!
//! Angles are half degrees, anticlockwise, and sines are scaled by [`ONE`]. Intermediate values are wide enough for any
//! 32-bit input, and a result that does not fit is an error.

use std::sync::LazyLock;

use crate::{Error, Result};

pub const ONE: i32 = 1024;
pub const HALF_TURN: i32 = 360;

pub type Point = [i32; 2];

static SINES: LazyLock<[i32; 720]> = LazyLock::new(|| {
    std::array::from_fn(|angle| (f64::from(ONE) * (angle as f64 / 2.0).to_radians().sin()).round() as i32)
});

fn sine(angle: i64) -> i128 {
    SINES[angle.rem_euclid(720) as usize].into()
}

fn cosine(angle: i64) -> i128 {
    sine(angle + 180)
}

pub(crate) fn narrow(value: impl TryInto<i32>, what: &'static str) -> Result<i32> {
    value.try_into().map_err(|_| Error::Overflow(what))
}

/// The least angle up to `most` that passes, or `most`.
fn first(most: i32, passes: impl Fn(i64) -> bool) -> i32 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high) / 2;
        if passes(middle.into()) { high = middle } else { low = middle + 1 }
    }
    low
}

pub fn sin(angle: i32) -> i32 {
    sine(angle.into()) as i32
}

pub fn cos(angle: i32) -> i32 {
    cosine(angle.into()) as i32
}

/// From −180 to 180, rounded away from zero. A value beyond ±[`ONE`] gives ±180.
pub fn asin(value: i32) -> i32 {
    value.signum() * first(HALF_TURN / 2, |angle| sine(angle) >= value.unsigned_abs().into())
}

/// From 0 to 360, rounded up. A value beyond ±[`ONE`] gives the nearer end.
pub fn acos(value: i32) -> i32 {
    first(HALF_TURN, |angle| cosine(angle) <= value.into())
}

/// From −360 to 360, rounded away from zero.
pub fn atan2(y: i32, x: i32) -> i32 {
    direction(y.into(), x.into())
}

fn direction(y: i128, x: i128) -> i32 {
    let angle = first(HALF_TURN, |angle| x * sine(angle) >= y.abs() * cosine(angle));
    if y < 0 { -angle } else { angle }
}

pub fn squared_distance(a: Point, b: Point) -> u128 {
    (0..2).map(|axis| u128::from(u64::from(a[axis].abs_diff(b[axis])).pow(2))).sum()
}

/// Rounded down.
pub fn distance(a: Point, b: Point) -> Result<i32> {
    narrow(squared_distance(a, b).isqrt(), "a distance")
}

/// The base and the end of each link. Each angle is relative to the link before, and rounding does not accumulate.
pub fn forward_kinematics(base: Point, links: &[i32], angles: &[i32]) -> Result<Vec<Point>> {
    let [mut x, mut y] = base.map(|coordinate| i128::from(coordinate) * i128::from(ONE));
    let round = |scaled: i128| narrow((scaled + 512) >> 10, "the position of a joint");
    let (mut points, mut heading) = (vec![base], 0);
    for (&length, &angle) in links.iter().zip(angles) {
        heading += i64::from(angle);
        x += i128::from(length) * cosine(heading);
        y += i128::from(length) * sine(heading);
        points.push([round(x)?, round(y)?]);
    }
    Ok(points)
}

/// The angles that put the tip at `target` with the last link pointing at `tool`, and the elbow bent anticlockwise.
/// For a target out of reach, the arm points toward it.
pub fn inverse_kinematics(base: Point, links: [i32; 3], target: Point, tool: i32) -> Result<[i32; 3]> {
    let [upper, lower, hand] = links.map(i128::from);
    let wrist =
        |axis: usize, share: i128| i128::from(target[axis]) - i128::from(base[axis]) - ((hand * share + 512) >> 10);
    let (x, y) = (wrist(0, cosine(tool.into())), wrist(1, sine(tool.into())));
    let excess = (x * x + y * y - upper * upper - lower * lower) * i128::from(ONE);
    let elbow = first(HALF_TURN, |angle| 2 * upper * lower * cosine(angle) <= excess);
    let bend = direction(lower * sine(elbow.into()), upper * i128::from(ONE) + lower * cosine(elbow.into()));
    let shoulder = direction(y, x) - bend;
    Ok([shoulder, elbow, narrow(i64::from(tool) - i64::from(shoulder + elbow), "the angle of the wrist")?])
}

/// Which side of the line from `a` to `b` the point is on: 1 for the left, −1 for the right, or 0.
fn side([a, b]: [Point; 2], point: Point) -> i128 {
    let from_a = |p: Point, axis: usize| i128::from(i64::from(p[axis]) - i64::from(a[axis]));
    (from_a(b, 0) * from_a(point, 1) - from_a(b, 1) * from_a(point, 0)).signum()
}

/// Whether two closed segments share a point, without a division.
pub fn segments_meet(first: [Point; 2], second: [Point; 2]) -> bool {
    let span = |[a, b]: [Point; 2], axis: usize| (a[axis].min(b[axis]), a[axis].max(b[axis]));
    let overlap = |axis| span(first, axis).0 <= span(second, axis).1 && span(second, axis).0 <= span(first, axis).1;
    let straddles = |line, [a, b]: [Point; 2]| side(line, a) * side(line, b) <= 0;
    overlap(0) && overlap(1) && straddles(first, second) && straddles(second, first)
}

/// Whether a segment meets a filled convex polygon, whose corners run anticlockwise.
pub fn segment_meets_polygon(segment: [Point; 2], corners: &[Point]) -> bool {
    let edges = || (0..corners.len()).map(|index| [corners[index], corners[(index + 1) % corners.len()]]);
    edges().any(|edge| segments_meet(segment, edge)) || edges().all(|edge| side(edge, segment[0]) > 0)
}
