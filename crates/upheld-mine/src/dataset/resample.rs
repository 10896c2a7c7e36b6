//! Window statistics at the points of a grid, in constant time from prefix sums.

use upheld_signal::Time;

use crate::Summary;
use crate::summary::{GridSeries, SignalStatistics};

/// No valid summary has more points, so this bounds the memory that a damaged one can claim.
const MAX_POINTS: Time = 4096;
/// Bounds the error of a stored value relative to the series' largest offset, since bins hold 32-bit floats.
const RELATIVE_ERROR: f64 = 1e-6;

/// One run on a grid that may be coarser than its own.
pub struct RunGrid<'a> {
    pub step: Time,
    pub point_count: usize,
    /// The time of point 0 from the run's start, which is not zero in a cut that starts between two steps.
    pub first_time: Time,
    /// The number of point 0 in the uncut run.
    first_point: usize,
    /// How many of the run's own bins make one step.
    bins_per_step: usize,
    lost_ranges: &'a [[Time; 2]],
}

impl<'a> RunGrid<'a> {
    /// `None` unless `step` is a multiple of the run's own.
    pub fn new(run: &'a Summary, step: Time) -> Option<Self> {
        let grid = run.grid.as_ref().filter(|grid| grid.step > 0 && step >= grid.step && step % grid.step == 0)?;
        let first_point = u64::try_from(grid.offset).ok()?.div_ceil(step.unsigned_abs()) as Time;
        let first_time = first_point.checked_mul(step)? - grid.offset;
        let last_point = run.length.checked_sub(first_time)?.div_euclid(step);
        (0..MAX_POINTS).contains(&last_point).then(|| Self {
            step,
            point_count: last_point as usize + 1,
            first_time,
            first_point: first_point as usize,
            bins_per_step: (step / grid.step) as usize,
            lost_ranges: &grid.lost_ranges,
        })
    }

    /// The points at which a window of `span` steps lies inside the run, and has no lost data.
    pub fn list_points(&self, span: usize) -> impl Iterator<Item = usize> + Clone {
        (span..self.point_count).filter(move |&point| {
            let [start, end] = [point - span, point].map(|point| self.first_time + point as Time * self.step);
            self.lost_ranges.iter().all(|&[from, until]| until <= start || from > end)
        })
    }

    /// The series of a signal that is not pooled. A constant has no bins, and only its value matters.
    pub fn resample_signal(&self, statistics: &SignalStatistics) -> DenseSeries {
        if let [series] = &statistics.series[..] {
            return self.resample(series);
        }
        let constant = statistics
            .range
            .filter(|range| range.width() == 0.0 && !statistics.has_non_finite && !statistics.is_relative);
        let origin = constant.map_or(f64::NAN, |range| range.low);
        let points = vec![PrefixSums::default(); self.point_count];
        DenseSeries { origin, error: 0.0, points }
    }

    /// The series of each member of a pooled signal, or the only one of any other.
    pub fn resample_members(&self, statistics: &SignalStatistics) -> Vec<DenseSeries> {
        match &statistics.series[..] {
            [] => vec![self.resample_signal(statistics)],
            members => members.iter().map(|series| self.resample(series)).collect(),
        }
    }

    fn resample(&self, series: &GridSeries) -> DenseSeries {
        let mut bins = series.bins.0.iter().peekable();
        let mut sums = PrefixSums { last: f64::NAN, ..PrefixSums::default() };
        let mut largest_offset = 0.0_f64;
        let points = (0..self.point_count).map(|point| {
            while let Some(bin) =
                bins.next_if(|bin| bin.index as usize <= (self.first_point + point).saturating_mul(self.bins_per_step))
            {
                let count = f64::from(bin.count);
                let [mean, deviation, last] = [bin.mean, bin.deviation, bin.last].map(f64::from);
                sums.count += count;
                sums.sum += count * mean;
                sums.squares += count * (mean * mean + deviation * deviation);
                sums.last = last;
                largest_offset = largest_offset.max(mean.abs() + deviation).max(last.abs());
            }
            sums
        });
        let points = points.collect();
        DenseSeries {
            origin: series.origin,
            error: RELATIVE_ERROR * largest_offset + 1e-12 * series.origin.abs(),
            points,
        }
    }
}

/// Of the offsets of all samples up to a point.
#[derive(Clone, Copy, Default)]
struct PrefixSums {
    count: f64,
    sum: f64,
    squares: f64,
    last: f64,
}

/// Each statistic is NaN before the first sample. Windows are in steps, and end at `point`.
pub struct DenseSeries {
    origin: f64,
    /// How far a value or a mean may be from the monitor's.
    pub error: f64,
    points: Vec<PrefixSums>,
}

impl DenseSeries {
    /// Whether this stands for a signal whose values are unknown.
    pub fn is_missing(&self) -> bool {
        self.origin.is_nan()
    }

    #[inline]
    pub fn get_value(&self, point: usize) -> f64 {
        self.origin + self.points[point].last
    }

    #[inline]
    pub fn compute_change(&self, point: usize, window: usize) -> f64 {
        self.get_value(point) - self.get_value(point - window)
    }

    /// A window with no sample sees the held value, as in the monitor.
    #[inline]
    pub fn compute_mean(&self, point: usize, window: usize) -> f64 {
        let [start, end] = [&self.points[point - window], &self.points[point]];
        let count = end.count - start.count;
        self.origin + if count > 0.0 { (end.sum - start.sum) / count } else { end.last }
    }

    #[inline]
    pub fn compute_deviation(&self, point: usize, window: usize) -> f64 {
        let [start, end] = [&self.points[point - window], &self.points[point]];
        let count = (end.count - start.count).max(1.0);
        let mean = (end.sum - start.sum) / count;
        if end.last.is_nan() { f64::NAN } else { ((end.squares - start.squares) / count - mean * mean).max(0.0).sqrt() }
    }
}
