//! Signals resampled on a regular time grid, from which any window statistic at the grid's points can be computed.
//!
//! Bin `i` has the samples in `((i - 1) * step, i * step]` from the start of the uncut run. Steps are powers of two, so the grids
//! of different runs nest. A rule that is `sampled` on the grid sees exactly these bins.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use upheld_signal::{SECOND, Time, Timebase};

use crate::Expression;

const MAX_BINS: usize = 1024;
/// A run with very many signals gets fewer bins for each, down to `MIN_BINS`.
const MAX_TOTAL_BINS: usize = 1 << 21;
const MIN_BINS: usize = 128;
const FINEST_STEP: Time = SECOND / 64;
/// A finer step is kept only for a run that would have under `MIN_BINS / 2` bins.
const PREFERRED_STEP: Time = SECOND / 16;
const BIN_BYTES: usize = 20;

/// The grid that all the series of one run share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub step: Time,
    /// Where a cut starts in the uncut run, from whose start the monitor counts a rule's steps.
    pub offset: Time,
    /// The time ranges in which the recorder lost data, from the run's start.
    pub lost_ranges: Vec<[Time; 2]>,
}

impl Grid {
    pub fn compute_max_bins(signal_count: usize) -> usize {
        1 << (MAX_TOTAL_BINS / signal_count.max(1)).clamp(MIN_BINS, MAX_BINS).ilog2()
    }

    /// The finest step that gives at most `max_bins` bins, and is not much finer than the fastest signal's `period`.
    pub fn choose_step(timebase: Timebase, length: Time, period: Time, max_bins: usize) -> Time {
        let mut step = get_finest_step(timebase);
        let is_too_fine = |step: Time| {
            let is_unneeded = timebase != Timebase::Rows && step < PREFERRED_STEP && length / step >= MIN_BINS as Time;
            length / step >= max_bins as Time - 1 || step < period - period / 3 || is_unneeded
        };
        while is_too_fine(step) && step < Time::MAX / 2 {
            step *= 2;
        }
        step
    }
}

fn get_finest_step(timebase: Timebase) -> Time {
    if timebase == Timebase::Rows { 1 } else { FINEST_STEP }
}

/// The samples in one bin, as offsets from the series' origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    pub index: u32,
    pub count: u32,
    pub mean: f32,
    pub deviation: f32,
    pub last: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GridSeries {
    pub origin: f64,
    /// For a text, the literal that each value stands for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Expression>,
    pub bins: Bins,
}

/// The bins that have samples, in order. They are stored as base64 of little-endian fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bins(pub Arc<[Bin]>);

impl From<Bins> for String {
    fn from(bins: Bins) -> Self {
        let words = bins
            .0
            .iter()
            .flat_map(|bin| [bin.index, bin.count, bin.mean.to_bits(), bin.deviation.to_bits(), bin.last.to_bits()]);
        BASE64_STANDARD.encode(words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Bins {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = BASE64_STANDARD.decode(text)?;
        let (records, []) = bytes.as_chunks::<BIN_BYTES>() else { return Err(Self::Error::InvalidLength(bytes.len())) };
        let decode_bin = |record: &[u8; BIN_BYTES]| {
            let get_word = |index: usize| u32::from_le_bytes(record.as_chunks().0[index]);
            let [mean, deviation, last] = [2, 3, 4].map(get_word).map(f32::from_bits);
            Bin { index: get_word(0), count: get_word(1), mean, deviation, last }
        };
        Ok(Self(records.iter().map(decode_bin).collect()))
    }
}

#[derive(Clone, Copy)]
struct BinSums {
    index: u32,
    count: u32,
    sum: f64,
    squares: f64,
    last: f64,
}

/// Bins a signal's samples, and doubles the step whenever the run outgrows `max_bins`.
pub struct GridAccumulator {
    step: Time,
    max_bins: usize,
    origin: f64,
    /// As in [`Grid`].
    pub offset: Time,
    bins: Vec<BinSums>,
    /// The end of the last bin, from the start of the cut.
    bin_end: Time,
}

impl GridAccumulator {
    pub fn new(timebase: Timebase, max_bins: usize) -> Self {
        Self { step: get_finest_step(timebase), max_bins, origin: 0.0, offset: 0, bins: Vec::new(), bin_end: -1 }
    }

    /// `time` counts from the run's start, and never decreases.
    #[inline]
    pub fn add(&mut self, time: Time, value: f64) {
        if time > self.bin_end {
            self.open_bin(time, value);
        }
        if let Some(bin) = self.bins.last_mut() {
            let offset = value - self.origin;
            bin.count = bin.count.saturating_add(1);
            bin.sum += offset;
            bin.squares += offset * offset;
            bin.last = offset;
        }
    }

    fn open_bin(&mut self, time: Time, value: f64) {
        if self.bins.is_empty() {
            self.origin = value;
        }
        while time >= self.step.saturating_mul(self.max_bins as Time - 1) && self.step < Time::MAX / 2 {
            self.double_step();
        }
        let time = time.saturating_add(self.offset);
        // Most samples fall in the next bin, which needs no division.
        let next = self.bins.last().map_or(0, |bin| Time::from(bin.index) + 1);
        let is_next = (next - 1).saturating_mul(self.step) < time && time <= next.saturating_mul(self.step);
        let index = if is_next { next } else { time.unsigned_abs().div_ceil(self.step.unsigned_abs()) as Time };
        self.bin_end = index.saturating_mul(self.step) - self.offset;
        if index >= next {
            self.bins.push(BinSums { index: index as u32, count: 0, sum: 0.0, squares: 0.0, last: 0.0 });
        }
    }

    fn double_step(&mut self) {
        self.step *= 2;
        self.bins.iter_mut().for_each(|bin| bin.index = bin.index.div_ceil(2));
        self.bins.dedup_by(|later, earlier| {
            let is_same = later.index == earlier.index;
            if is_same {
                earlier.count = earlier.count.saturating_add(later.count);
                earlier.sum += later.sum;
                earlier.squares += later.squares;
                earlier.last = later.last;
            }
            is_same
        });
    }

    pub fn finish(mut self, step: Time, labels: Vec<Expression>) -> GridSeries {
        while self.step < step {
            self.double_step();
        }
        let finish_bin = |&BinSums { index, count, sum, squares, last }: &BinSums| {
            let mean = sum / f64::from(count);
            let deviation = (squares / f64::from(count) - mean * mean).max(0.0).sqrt();
            Bin { index, count, mean: mean as f32, deviation: deviation as f32, last: last as f32 }
        };
        GridSeries { origin: self.origin, labels, bins: Bins(self.bins.iter().map(finish_bin).collect()) }
    }
}
