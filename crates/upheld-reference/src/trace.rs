//! A small run, and its instants.

use std::ops::Range;

use upheld_signal::{Instant, Time};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The ticks of the run. Earlier samples only give initial values.
    pub ticks: Range<Time>,
    /// The samples of `x0`, `x1` and so on, in order. Each signal is its own topic.
    pub signals: Vec<Vec<(Time, f64)>>,
    /// Ticks whose data is lost, and which have no samples.
    pub lost: Range<Time>,
    /// The run ends here, and was not cut off.
    pub is_complete: bool,
}

impl Trace {
    /// A complete table, with one column for each signal.
    pub fn of_rows(columns: &[Vec<f64>]) -> Self {
        let signals = columns.iter().map(|column| (0..).zip(column.iter().copied()).collect()).collect();
        Self { ticks: 0..columns.first().map_or(0, Vec::len) as Time, signals, lost: 0..0, is_complete: true }
    }

    /// What is known of this run before the tick `until`.
    pub fn before(&self, until: Time) -> Self {
        let known = |samples: &Vec<(Time, f64)>| samples.iter().copied().filter(|&(stamp, _)| stamp < until).collect();
        let (ticks, signals) = (self.ticks.start..until, self.signals.iter().map(known).collect());
        Self { ticks, signals, lost: self.lost.clone(), is_complete: false }
    }

    /// This run with only the samples of `signals`, whose duplicate timestamps alone are a rule's instants.
    pub fn select_signals(&self, signals: &[usize]) -> Self {
        let select =
            |(index, samples): (usize, &Vec<_>)| if signals.contains(&index) { samples.clone() } else { Vec::new() };
        Self { signals: self.signals.iter().enumerate().map(select).collect(), ..self.clone() }
    }

    /// Every instant of the run: one for each tick, and one more for each repeat of its stamp.
    pub fn instants(&self) -> Vec<Instant> {
        let repeats = (0..self.signals.len()).flat_map(|signal| self.samples(signal)).map(|(at, _)| at);
        let mut all: Vec<_> = self.ticks.clone().map(Instant::at).chain(repeats).collect();
        all.retain(|at| self.ticks.contains(&at.stamp()));
        all.sort();
        all.dedup();
        all
    }

    pub(crate) fn samples(&self, signal: usize) -> Vec<(Instant, f64)> {
        let stamps = self.signals[signal].chunk_by(|a, b| a.0 == b.0);
        stamps
            .flat_map(|same| (0..).zip(same).map(|(place, &(stamp, value))| (Instant::new(stamp, place), value)))
            .collect()
    }

    /// Whether any data is lost between two instants, at the second included.
    pub(crate) fn loses_between(&self, from: Instant, to: Instant) -> bool {
        !self.lost.is_empty() && from.stamp() < self.lost.end && to.stamp() >= self.lost.start
    }
}
