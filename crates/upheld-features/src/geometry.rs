//! Orientations, distances and polygons.

use crate::{Matrix, Output, reduce};

/// Loose enough for a quaternion that was rounded to float32, or typed with three decimals.
const UNIT_TOLERANCE: f64 = 1e-3;
/// The most points whose distances are taken, which bounds a frame at 128 MB.
const MOST_POINTS: usize = 4096;

pub fn is_unit(vector: Matrix<'_>, tolerance: Option<f64>) -> Option<bool> {
    let excess = (reduce::norm(vector)? - 1.0).abs() - tolerance.unwrap_or(UNIT_TOLERANCE);
    (reduce::count(vector.real) == vector.real.len() && !excess.is_nan()).then_some(excess <= 0.0)
}

/// `w, x, y, z`, scaled to length 1. All zeros, as in a message that was never filled in, give NaN.
fn quaternion(items: &[f64]) -> Option<[f64; 4]> {
    let length = reduce::dot(items, items).sqrt();
    Some(<[f64; 4]>::try_from(items).ok()?.map(|part| part / length))
}

pub fn roll(items: &[f64]) -> Option<f64> {
    quaternion(items).map(|[w, x, y, z]| (2.0 * (w * x + y * z)).atan2(1.0 - 2.0 * (x * x + y * y)))
}

pub fn pitch(items: &[f64]) -> Option<f64> {
    quaternion(items).map(|[w, x, y, z]| (2.0 * (w * y - z * x)).clamp(-1.0, 1.0).asin())
}

pub fn yaw(items: &[f64]) -> Option<f64> {
    quaternion(items).map(|[w, x, y, z]| (2.0 * (w * z + x * y)).atan2(1.0 - 2.0 * (y * y + z * z)))
}

/// The angle between the body's z axis and the world's.
pub fn tilt(items: &[f64]) -> Option<f64> {
    quaternion(items).map(|[w, x, y, z]| 2.0 * x.hypot(y).atan2(w.hypot(z)))
}

/// The angle between two vectors, or, for four items, the turn from one orientation to the other.
pub fn angle_between(left: &[f64], right: &[f64]) -> Option<f64> {
    let cosine = (dot(left, right)? / (dot(left, left)? * dot(right, right)?).sqrt()).clamp(-1.0, 1.0);
    Some(if left.len() == 4 { 2.0 * cosine.abs().acos() } else { cosine.acos() })
}

fn are_alike(left: &[f64], right: &[f64]) -> bool {
    left.len() == right.len() && !left.is_empty()
}

pub fn dot(left: &[f64], right: &[f64]) -> Option<f64> {
    are_alike(left, right).then(|| reduce::dot(left, right))
}

pub fn distance(left: &[f64], right: &[f64]) -> Option<f64> {
    are_alike(left, right).then(|| left.iter().zip(right).map(|(from, to)| (to - from).powi(2)).sum::<f64>().sqrt())
}

/// The distance matrix of some points, given one array for each axis.
pub fn distances(axes: &[&[f64]], out: &mut Output) {
    let Some(points) = axes.first().map(|axis| axis.len()) else { return };
    if points > MOST_POINTS || !axes.iter().all(|axis| are_alike(axis, axes[0])) {
        return;
    }
    out.real.resize(points * points, 0.0);
    for axis in axes {
        for (row, from) in out.real.chunks_mut(points).zip(*axis) {
            row.iter_mut().zip(*axis).for_each(|(square, to)| *square += (to - from) * (to - from));
        }
    }
    out.real.iter_mut().for_each(|square| *square = square.sqrt());
    out.width = Some(points);
}

/// How far each point of a distance matrix is from its nearest neighbour.
pub fn nearest(matrix: Matrix<'_>, out: &mut Output) {
    let Some(side) = matrix.side() else { return };
    let others =
        |(own, row): (usize, &[f64])| row[..own].iter().chain(&row[own + 1..]).copied().fold(f64::NAN, f64::min);
    out.real.extend(matrix.reals().chunks(side).enumerate().map(others));
}

/// Each edge as its two ends, seen from `point`.
fn edges([x, y]: [f64; 2], polygon: Matrix<'_>) -> Option<impl Iterator<Item = ([f64; 2], [f64; 2])>> {
    let (corners, rest) = polygon.reals().as_chunks::<2>();
    let is_polygon = corners.len() >= 3 && rest.is_empty() && polygon.width.is_none_or(|width| width == 2);
    let corners = corners.iter().map(move |corner| [corner[0] - x, corner[1] - y]);
    (is_polygon && polygon.is_finite() && x.is_finite() && y.is_finite())
        .then(|| corners.clone().zip(corners.cycle().skip(1)))
}

/// By the even-odd rule. The boundary is inside.
pub fn in_polygon(point: [f64; 2], polygon: Matrix<'_>) -> Option<bool> {
    let mut inside = false;
    for (from, to) in edges(point, polygon)? {
        let turn = from[0] * to[1] - from[1] * to[0];
        if turn == 0.0 && reduce::dot(&from, &to) <= 0.0 {
            return Some(true);
        }
        inside ^= (from[1] > 0.0) != (to[1] > 0.0) && (turn > 0.0) == (to[1] > from[1]);
    }
    Some(inside)
}

/// The distance to the boundary, from either side.
pub fn distance_to_polygon(point: [f64; 2], polygon: Matrix<'_>) -> Option<f64> {
    let to_edge = |(from, to): ([f64; 2], [f64; 2])| {
        let along = [to[0] - from[0], to[1] - from[1]];
        let share = (-reduce::dot(&from, &along) / reduce::dot(&along, &along)).clamp(0.0, 1.0);
        (from[0] + share * along[0]).hypot(from[1] + share * along[1])
    };
    // A repeated corner gives NaN, which `min` skips.
    edges(point, polygon)?.map(to_edge).reduce(f64::min)
}
