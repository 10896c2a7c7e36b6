//! Capsules, and the upright convex shapes that move among them.

use glam::{DAffine3, DVec2, DVec3, dvec2};

/// A closed rectangle with sides along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rectangle {
    pub min: DVec2,
    pub max: DVec2,
}

impl Rectangle {
    pub fn around(points: impl IntoIterator<Item = DVec2>) -> Self {
        let nothing = Self { min: DVec2::INFINITY, max: DVec2::NEG_INFINITY };
        points.into_iter().fold(nothing, |all, point| Self { min: all.min.min(point), max: all.max.max(point) })
    }

    pub fn grown(self, by: DVec2) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    pub fn clamp(self, point: DVec2) -> DVec2 {
        point.max(self.min).min(self.max)
    }

    pub fn meets(self, other: Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    /// Anticlockwise.
    pub fn corners(self) -> [DVec2; 4] {
        [self.min, dvec2(self.max.x, self.min.y), self.max, dvec2(self.min.x, self.max.y)]
    }
}

/// Every point within `radius` of a segment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    pub from: DVec3,
    pub to: DVec3,
    pub radius: f64,
}

impl Capsule {
    pub(crate) fn moved(self, by: &DAffine3) -> Self {
        Self { from: by.transform_point3(self.from), to: by.transform_point3(self.to), ..self }
    }

    pub(crate) fn grown(self, by: f64) -> Self {
        Self { radius: self.radius + by, ..self }
    }

    /// A shape on the floor that covers every part of the capsule between two heights.
    pub(crate) fn shadow(self, [low, high]: [f64; 2]) -> Option<Shadow> {
        let (lower, upper) = if self.from.z <= self.to.z { (self.from, self.to) } else { (self.to, self.from) };
        let (low, high) = (low - self.radius, high + self.radius);
        let at = |z: f64| lower.lerp(upper, (z - lower.z) / (upper.z - lower.z));
        (lower.z <= high && upper.z >= low).then(|| Shadow {
            from: if lower.z < low { at(low) } else { lower }.truncate(),
            to: if upper.z > high { at(high) } else { upper }.truncate(),
            radius: self.radius,
        })
    }

    /// A capsule around all the points, along the line on which they spread most. There must be at least one.
    pub(crate) fn enclosing(points: &[DVec3]) -> Self {
        let (min, max) = points.iter().fold((points[0], points[0]), |(min, max), &p| (min.min(p), max.max(p)));
        let centre = min.midpoint(max);
        let farthest = points.iter().map(|&p| p - centre).max_by(|a, b| a.length().total_cmp(&b.length()));
        let spread = |axis: DVec3| points.iter().map(|&p| (p - centre) * (p - centre).dot(axis)).sum::<DVec3>();
        let principal = (0..16).fold(farthest.unwrap_or(DVec3::X), |axis, _| spread(axis).normalize_or(DVec3::X));
        let along = |axis: DVec3| {
            let split = |p: &DVec3| ((*p - centre).dot(axis), (*p - centre).reject_from_normalized(axis).length());
            let radius = points.iter().map(|p| split(p).1).fold(0.0, f64::max);
            // Each end stops as soon as its cap covers the points beyond it.
            let (low, high) = points.iter().map(split).fold((f64::MAX, f64::MIN), |(low, high), (along, aside)| {
                let cap = (radius * radius - aside * aside).sqrt();
                (low.min(along + cap), high.max(along - cap))
            });
            Self { from: centre + axis * low.min(high), to: centre + axis * high, radius }
        };
        let volume =
            |capsule: &Self| capsule.radius.powi(2) * (capsule.from.distance(capsule.to) + capsule.radius * 4.0 / 3.0);
        let others = DVec3::AXES.into_iter().map(along);
        others.fold(along(principal), |best, other| if volume(&other) < volume(&best) { other } else { best })
    }
}

/// Every point of the floor within `radius` of a segment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shadow {
    pub from: DVec2,
    pub to: DVec2,
    pub radius: f64,
}

impl Shadow {
    pub fn bounds(&self) -> Rectangle {
        Rectangle::around([self.from, self.to]).grown(DVec2::splat(self.radius))
    }

    /// How far it reaches in a unit direction.
    pub fn support(&self, direction: DVec2) -> f64 {
        self.from.dot(direction).max(self.to.dot(direction)) + self.radius
    }
}

/// An obstacle's shape about its centre: a convex polygon, rounded by a radius, standing between two heights.
#[derive(Clone, Debug)]
pub(crate) struct Prism {
    /// Anticlockwise: a single point, or at least three.
    pub corners: Vec<DVec2>,
    pub radius: f64,
    pub height: [f64; 2],
}

impl Prism {
    pub fn edges(&self) -> impl Iterator<Item = (DVec2, DVec2)> {
        let count = self.corners.len();
        (0..count).map(move |index| (self.corners[index], self.corners[(index + 1) % count]))
    }

    /// How far it reaches in a unit direction.
    pub fn support(&self, direction: DVec2) -> f64 {
        self.corners.iter().map(|corner| corner.dot(direction)).fold(f64::MIN, f64::max) + self.radius
    }

    /// Covers every centre from which the shape meets `area`.
    pub fn centres_meeting(&self, area: Rectangle) -> Rectangle {
        let own = Rectangle::around(self.corners.iter().copied()).grown(DVec2::splat(self.radius));
        Rectangle { min: area.min - own.max, max: area.max - own.min }
    }

    /// The distance on the floor from the shape at `centre`. Zero or less is contact.
    pub fn floor_gap(&self, centre: DVec2, shadow: &Shadow) -> f64 {
        self.polygon_distance(shadow.from - centre, shadow.to - centre) - self.radius - shadow.radius
    }

    /// The distance in space from the shape at `centre`. Zero or less is contact.
    pub fn gap(&self, centre: DVec2, capsule: &Capsule) -> f64 {
        let [low, high] = self.height;
        let (from, to) = (capsule.from - centre.extend(0.0), capsule.to - centre.extend(0.0));
        if low <= from.z.min(to.z) && from.z.max(to.z) <= high {
            return self.polygon_distance(from.truncate(), to.truncate()) - self.radius - capsule.radius;
        }
        let distance = |share: f64| {
            let point = from.lerp(to, share);
            let aside = self.polygon_distance(point.truncate(), point.truncate()) - self.radius;
            dvec2(aside.max(0.0), point.z - point.z.clamp(low, high)).length()
        };
        // The distance to a convex shape has a single valley along a segment.
        let (left, _) = (0..48).fold((0.0, 1.0), |(left, right): (f64, f64), _| {
            let third = (right - left) / 3.0;
            if distance(left + third) <= distance(right - third) {
                (left, right - third)
            } else {
                (left + third, right)
            }
        });
        distance(left) - capsule.radius
    }

    fn polygon_distance(&self, from: DVec2, to: DVec2) -> f64 {
        if let [point] = self.corners[..] {
            return squared_distance(point, from, to).sqrt();
        }
        let side = |a: DVec2, b: DVec2, point: DVec2| (b - a).perp_dot(point - a);
        let crosses = |(a, b)| side(a, b, from) * side(a, b, to) < 0.0 && side(from, to, a) * side(from, to, b) <= 0.0;
        let holds = |point| self.edges().all(|(a, b)| side(a, b, point) >= 0.0);
        if holds(from) || holds(to) || self.edges().any(crosses) {
            return 0.0;
        }
        let apart =
            |(a, b)| squared_distance(a, from, to).min(squared_distance(from, a, b)).min(squared_distance(to, a, b));
        self.edges().map(apart).fold(f64::MAX, f64::min).sqrt()
    }
}

fn squared_distance(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    let (along, offset) = (to - from, point - from);
    let (reached, length) = (offset.dot(along), along.length_squared());
    if reached <= 0.0 {
        offset.length_squared()
    } else if reached >= length {
        point.distance_squared(to)
    } else {
        along.perp_dot(offset).powi(2) / length
    }
}
