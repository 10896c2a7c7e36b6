//! Gathering a tap's output for a plot, in bounded memory.

use upheld_monitor::Samples;
use upheld_report::{Series, Stretch, Thinner, Tone};
use upheld_signal::{Instant, Time, Timebase, Values};
use upheld_spec::program::Window;

/// From stamps to a plot's horizontal axis.
#[derive(Clone, Copy)]
pub(super) struct Ruler {
    pub timebase: Timebase,
    pub start: Time,
    pub duration: Time,
}

impl Ruler {
    pub fn place(self, time: Time) -> f64 {
        self.timebase.as_f64(time.clamp(0, self.duration))
    }

    pub fn end(self) -> f64 {
        self.place(self.duration)
    }

    pub fn unit(self) -> &'static str {
        if self.timebase == Timebase::Rows { "rows" } else { "s" }
    }

    fn offset(self, instant: Instant) -> Time {
        instant.stamp().saturating_sub(self.start)
    }
}

/// Which number a sample stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Number,
    /// A stamp or a duration.
    Time,
    /// The time since the sample before.
    Age,
    Least,
    Greatest,
}

#[derive(Clone)]
pub(super) struct SignalTrace {
    measure: Measure,
    whole: Thinner,
    /// Stretches that are kept in more detail.
    closeups: Vec<(f64, f64, Thinner)>,
    last: Option<[f64; 2]>,
}

impl SignalTrace {
    pub fn new(measure: Measure, points: usize, closeups: &[(f64, f64)]) -> Self {
        let closeups = closeups.iter().map(|&(from, to)| (from, to, Thinner::new(points / 8))).collect();
        Self { measure, whole: Thinner::new(points), closeups, last: None }
    }

    pub fn extend(&mut self, samples: Samples, ruler: Ruler) {
        for (row, &instant) in samples.times.iter().enumerate() {
            let (x, values) = (ruler.place(ruler.offset(instant)), samples.values);
            let y = match self.measure {
                Measure::Number => values.float(row),
                Measure::Time => values.float(row) / ruler.timebase.unit() as f64,
                Measure::Least => extreme(values, row, f64::min),
                Measure::Greatest => extreme(values, row, f64::max),
                Measure::Age => {
                    self.grow_older(x);
                    0.0
                }
            };
            self.push(x, y);
        }
    }

    fn grow_older(&mut self, x: f64) {
        if self.last.is_none() {
            self.push(0.0, 0.0);
        }
        self.push(x, x - self.last.map_or(0.0, |[since, _]| since));
    }

    fn push(&mut self, x: f64, y: f64) {
        self.whole.push(x, y);
        self.closeups
            .iter_mut()
            .filter(|(from, to, _)| (*from..=*to).contains(&x))
            .for_each(|(.., near)| near.push(x, y));
        self.last = Some([x, y]);
    }

    pub fn finish(mut self, name: String, ruler: Ruler) -> Series {
        match self.last {
            _ if self.measure == Measure::Age => self.grow_older(ruler.end()),
            Some([x, y]) if x < ruler.end() => self.push(ruler.end(), y),
            _ => {}
        }
        let mut points = self.whole.finish();
        for (from, to, near) in self.closeups {
            let inside = points.partition_point(|[x, _]| *x < from)..points.partition_point(|[x, _]| *x <= to);
            points.splice(inside, near.finish());
        }
        Series { name, points, sloped: self.measure == Measure::Age, ..Series::default() }
    }
}

fn extreme(values: &Values, row: usize, pick: fn(f64, f64) -> f64) -> f64 {
    let Values::Array(arrays) = values else { return values.float(row) };
    arrays.range(row).map(|item| arrays.items.float(item)).fold(f64::NAN, pick)
}

/// A condition's truth inside a window. Where it is unknown, the lane is blank.
#[derive(Clone)]
pub(super) struct TruthTrace {
    window: Window,
    /// The colour and the label of true, and of false.
    looks: [(Tone, &'static str); 2],
    most: usize,
    since: (Time, Option<bool>),
    /// Where it is false and where true, each with the widest gap that has had to be closed.
    sides: [(Vec<Stretch>, Option<f64>); 2],
}

impl TruthTrace {
    /// Takes about as much memory as a signal of so many `points`.
    pub fn new(window: Window, looks: [(Tone, &'static str); 2], points: usize) -> Self {
        Self { window, looks, most: (points / 8).min(500), since: (0, None), sides: Default::default() }
    }

    pub fn extend(&mut self, changes: &[(Instant, Option<bool>)], ruler: Ruler) {
        changes.iter().for_each(|&(at, truth)| self.change(ruler.offset(at), truth, ruler));
    }

    fn change(&mut self, at: Time, truth: Option<bool>, ruler: Ruler) {
        let (begin, before) = std::mem::replace(&mut self.since, (at, truth));
        let (from, to) = (self.window.from, self.window.to.unwrap_or(Time::MAX));
        let Some(held) = before.filter(|_| begin <= to && (at > from || begin >= from)) else { return };
        let (tone, label) = self.looks[usize::from(!held)];
        let stretch = Stretch::new(ruler.place(begin.max(from)), ruler.place(at.min(to)), tone);
        let (stretches, gap) = &mut self.sides[usize::from(held)];
        if !stretches.last_mut().zip(*gap).is_some_and(|(last, gap)| last.absorb(&stretch, gap)) {
            stretches.push(stretch.label(label));
        }
        if stretches.len() > 2 * self.most {
            *gap = Stretch::condense(stretches, self.most);
        }
    }

    pub fn finish(mut self, ruler: Ruler) -> Vec<Stretch> {
        self.change(ruler.duration.saturating_add(1), None, ruler);
        self.sides.into_iter().flat_map(|(stretches, _)| stretches).collect()
    }
}
