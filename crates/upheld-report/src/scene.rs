//! Moving shapes, in a plane or in space.

use serde::Serialize;

use crate::Tone;
use crate::numbers::pack_points;

/// Frames to play. HTML keeps as many as fit, evenly spread, and opens on the last.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Animation {
    pub title: String,
    /// The unit of time, such as `s` or `steps`.
    pub axis: String,
    /// A scene in space has `z` up, and can be turned or seen from above. A plane ignores `z`.
    pub spatial: bool,
    /// What every frame shows.
    pub scenery: Vec<Shape>,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    pub time: f64,
    pub caption: String,
    pub shapes: Vec<Shape>,
}

impl Animation {
    pub fn planar(title: impl Into<String>) -> Self {
        Self { title: title.into(), axis: "s".into(), ..Self::default() }
    }

    pub fn spatial(title: impl Into<String>) -> Self {
        Self { spatial: true, ..Self::planar(title) }
    }

    pub fn axis(self, axis: impl Into<String>) -> Self {
        Self { axis: axis.into(), ..self }
    }

    pub fn scenery(self, shapes: impl IntoIterator<Item = Shape>) -> Self {
        Self { scenery: shapes.into_iter().collect(), ..self }
    }

    pub fn frame(&mut self, time: f64, caption: impl Into<String>, shapes: impl IntoIterator<Item = Shape>) {
        self.frames.push(Frame { time, caption: caption.into(), shapes: shapes.into_iter().collect() });
    }
}

/// Everything within `radius` of the convex hull of some points.
#[derive(Clone, Debug, Serialize)]
pub struct Shape {
    #[serde(serialize_with = "pack_points")]
    pub points: Vec<[f64; 3]>,
    pub radius: f64,
    pub tone: Tone,
    /// Drawn see-through, as a zone is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub faint: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
}

impl Shape {
    pub fn convex(points: impl IntoIterator<Item = [f64; 3]>, radius: f64, tone: Tone) -> Self {
        Self { points: points.into_iter().collect(), radius, tone, faint: false, label: String::new() }
    }

    pub fn capsule(from: [f64; 3], to: [f64; 3], radius: f64, tone: Tone) -> Self {
        Self::convex([from, to], radius, tone)
    }

    pub fn ball(centre: [f64; 3], radius: f64, tone: Tone) -> Self {
        Self::convex([centre], radius, tone)
    }

    pub fn faint(self) -> Self {
        Self { faint: true, ..self }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }
}
