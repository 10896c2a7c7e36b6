//! What the simulators share: chance, a clock, a recording, and points in the plane.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Sub};

use upheld_recording::{Compression, McapWriter, TopicId, Value};
use upheld_signal::{SECOND, Time};

pub struct World<'a> {
    pub bag: McapWriter<&'a mut Vec<u8>>,
    pub chance: fastrand::Rng,
    start: Time,
}

impl<'a> World<'a> {
    pub fn new(seed: u64, out: &'a mut Vec<u8>) -> anyhow::Result<Self> {
        let mut chance = fastrand::Rng::with_seed(seed);
        let start = (1_700_000_000 + chance.i64(0..1_000_000)) * SECOND;
        Ok(Self { bag: McapWriter::new(out, Compression::Zstd)?, chance, start })
    }

    pub fn finish(self) -> anyhow::Result<()> {
        Ok(self.bag.finish()?)
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.chance.f64()
    }

    pub fn noise(&mut self, deviation: f64) -> f64 {
        deviation * (-2.0 * (1.0 - self.chance.f64()).ln()).sqrt() * (TAU * self.chance.f64()).cos()
    }

    pub fn scatter(&mut self, deviation: f64) -> Point {
        Point(self.noise(deviation), self.noise(deviation))
    }

    /// The stamp of a control cycle that is due `seconds` into the run, and comes a little late.
    pub fn stamp(&mut self, seconds: f64) -> Time {
        self.start + ((seconds + self.noise(0.002).abs()) * SECOND as f64) as Time
    }

    /// Writes a message that has a header.
    pub fn publish(
        &mut self,
        topic: TopicId,
        stamp: Time,
        frame: &str,
        fields: &[(&str, Value)],
    ) -> anyhow::Result<()> {
        let header = [("header.stamp", Value::Int(stamp)), ("header.frame_id", Value::Text(frame))];
        Ok(self.bag.write(topic, stamp, &[&header, fields].concat())?)
    }
}

/// A `geometry_msgs/Pose`.
pub fn pose(at: Point, height: f64, heading: f64) -> Value<'static> {
    let (z, w) = (heading / 2.0).sin_cos();
    numbers([
        ("position.x", at.0),
        ("position.y", at.1),
        ("position.z", height),
        ("orientation.z", z),
        ("orientation.w", w),
    ])
}

pub fn numbers<const N: usize>(fields: [(&'static str, f64); N]) -> Value<'static> {
    Value::Record(fields.map(|(path, number)| (path, Value::Float(number))).into())
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Point(pub f64, pub f64);

impl Point {
    pub fn towards(angle: f64) -> Self {
        Self(angle.cos(), angle.sin())
    }

    pub fn length(self) -> f64 {
        (self.0 * self.0 + self.1 * self.1).sqrt()
    }

    pub fn angle(self) -> f64 {
        self.1.atan2(self.0)
    }

    pub fn at_most(self, length: f64) -> Self {
        self * (length / self.length()).min(1.0)
    }
}

impl Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}
