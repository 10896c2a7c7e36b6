//! Pictures of numbers: charts, lanes and heat maps. Time is seconds, or rows, from the run's start.

use serde::Serialize;

use crate::numbers::{pack_points, pack_values};
use crate::{Thinner, Tone};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Chart {
    pub title: String,
    /// The unit of time, such as `s` or `rows`, or else what the horizontal axis shows.
    pub axis: String,
    /// A chart over time holds each value until the next, and zooms with the others on its clock.
    pub timed: bool,
    pub series: Vec<Series>,
    pub bands: Vec<Band>,
    /// Horizontal lines, with their labels.
    pub bounds: Vec<(String, f64)>,
    /// Vertical lines, with their labels.
    pub marks: Vec<(String, f64)>,
    pub shades: Vec<Stretch>,
}

impl Chart {
    pub fn over_time(title: impl Into<String>) -> Self {
        Self { title: title.into(), axis: "s".into(), timed: true, ..Self::default() }
    }

    /// Points joined by lines, over any quantity.
    pub fn sweep(title: impl Into<String>, axis: impl Into<String>) -> Self {
        Self { title: title.into(), axis: axis.into(), ..Self::default() }
    }

    pub fn axis(self, axis: impl Into<String>) -> Self {
        Self { axis: axis.into(), ..self }
    }

    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// A filled range, from `(x, low, high)` in rising `x`.
    pub fn band(mut self, name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.bands.push(Band { name: name.into(), points: points.into_iter().map(Into::into).collect() });
        self
    }

    pub fn bound(mut self, label: impl Into<String>, y: f64) -> Self {
        self.bounds.extend(y.is_finite().then(|| (label.into(), y)));
        self
    }

    pub fn mark(mut self, label: impl Into<String>, x: f64) -> Self {
        self.marks.extend(x.is_finite().then(|| (label.into(), x)));
        self
    }

    pub fn shade(mut self, begin: f64, end: f64, tone: Tone) -> Self {
        self.shades.push(Stretch::new(begin, end, tone));
        self
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Series {
    pub name: String,
    pub tone: Option<Tone>,
    /// Drawn dashed, as a limit that varies.
    pub dashed: bool,
    /// Its points are joined by straight lines, even over time.
    pub sloped: bool,
    #[serde(serialize_with = "pack_points")]
    pub points: Vec<[f64; 2]>,
}

impl Series {
    /// The most points that a series keeps.
    pub const POINTS: usize = 12_000;

    /// Takes any number of points, in rising `x`. Use a [`Thinner`] first if they arrive in batches.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = impl Into<[f64; 2]>>) -> Self {
        let mut thinner = Thinner::new(Self::POINTS);
        points.into_iter().map(Into::into).for_each(|[x, y]| thinner.push(x, y));
        Self { name: name.into(), points: thinner.finish(), ..Self::default() }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone: Some(tone), ..self }
    }

    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Band {
    pub name: String,
    /// `x`, the low edge and the high edge.
    #[serde(serialize_with = "pack_points")]
    pub points: Vec<[f64; 3]>,
}

/// A stretch of time. One of no length is still drawn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stretch {
    pub begin: f64,
    pub end: f64,
    pub tone: Tone,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
}

impl Stretch {
    pub fn new(begin: f64, end: f64, tone: Tone) -> Self {
        Self { begin, end, tone, label: String::new() }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Grows to cover `next`, if that has the same tone and begins at most `gap` later.
    pub fn absorb(&mut self, next: &Self, gap: f64) -> bool {
        let joins = next.tone == self.tone && next.begin - self.end <= gap;
        if joins {
            self.end = self.end.max(next.end);
            self.label.replace_range(.., "several, too close to draw apart");
        }
        joins
    }

    /// Joins stretches across the narrowest gaps until about `most` are left, so that none disappears.
    /// Returns the widest gap that it closed.
    pub fn condense(stretches: &mut Vec<Self>, most: usize) -> Option<f64> {
        stretches.sort_by(|a, b| a.tone.cmp(&b.tone).then(a.begin.total_cmp(&b.begin)));
        let neighbours = stretches.windows(2).filter(|pair| pair[0].tone == pair[1].tone);
        let mut gaps: Vec<_> = neighbours.map(|pair| pair[1].begin - pair[0].end).collect();
        gaps.sort_by(|a, b| b.total_cmp(a));
        let widest = *gaps.get(most)?;
        stretches.dedup_by(|next, kept| kept.absorb(next, widest));
        Some(widest)
    }
}

/// Rows of stretches over time: intervals, events, or the truth of conditions.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Lanes {
    pub title: String,
    /// The unit of time.
    pub axis: String,
    pub lanes: Vec<Lane>,
    /// What the colours mean.
    pub key: Vec<(Tone, String)>,
    /// Each stretch is a thing of its own, which is stacked on those that it overlaps and bears its label.
    pub intervals: bool,
}

impl Lanes {
    pub fn new(title: impl Into<String>, lanes: impl IntoIterator<Item = Lane>) -> Self {
        Self { title: title.into(), axis: "s".into(), lanes: lanes.into_iter().collect(), ..Self::default() }
    }

    pub fn of_intervals(self) -> Self {
        Self { intervals: true, ..self }
    }

    pub fn key(self, key: impl IntoIterator<Item = (Tone, impl Into<String>)>) -> Self {
        Self { key: key.into_iter().map(|(tone, meaning)| (tone, meaning.into())).collect(), ..self }
    }

    pub fn axis(self, axis: impl Into<String>) -> Self {
        Self { axis: axis.into(), ..self }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Lane {
    pub name: String,
    /// The anchor of a section, or empty.
    pub link: String,
    pub stretches: Vec<Stretch>,
}

impl Lane {
    /// Stretches may overlap and come in any order. HTML joins near ones if there are too many to draw.
    pub fn new(name: impl Into<String>, stretches: impl IntoIterator<Item = Stretch>) -> Self {
        Self { name: name.into(), link: String::new(), stretches: stretches.into_iter().collect() }
    }

    pub fn link(self, anchor: impl Into<String>) -> Self {
        Self { link: anchor.into(), ..self }
    }
}

/// A matrix over time, with a slider. HTML keeps as many frames as fit, evenly spread.
#[derive(Clone, Debug, Default, Serialize)]
pub struct HeatMap {
    pub title: String,
    pub axis: String,
    /// The values are numbers of groups, such as subswarms, and each gets its own colour.
    pub groups: bool,
    pub frames: Vec<HeatFrame>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HeatFrame {
    pub time: f64,
    pub columns: usize,
    #[serde(serialize_with = "pack_values")]
    pub values: Vec<f64>,
}

impl HeatMap {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), axis: "s".into(), ..Self::default() }
    }

    pub fn axis(self, axis: impl Into<String>) -> Self {
        Self { axis: axis.into(), ..self }
    }

    pub fn of_groups(self) -> Self {
        Self { groups: true, ..self }
    }

    /// Adds a row-major matrix.
    pub fn frame(&mut self, time: f64, columns: usize, values: impl Into<Vec<f64>>) {
        self.frames.push(HeatFrame { time, columns: columns.max(1), values: values.into() });
    }
}
