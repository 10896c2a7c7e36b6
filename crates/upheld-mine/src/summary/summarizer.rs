//! From a run's batches to its summary, through the monitor's taps.

use upheld_monitor::{Monitor, Samples};
use upheld_signal::{Batch, Catalogue, Instant, StreamTiming, Time, Values};
use upheld_spec::program::{TapId, ValueNode};
use upheld_spec::{Binder, Program, parse_expression};

use super::arrivals::GapAccumulator;
use super::cells::CellAccumulator;
use super::modes::ModeTracker;
use super::scalar::{Detail, ScalarAccumulator};
use super::{Grid, SignalStatistics, Summary, ValueType};
use crate::plan::{Role, Signal, get_tapped_node};
use crate::{Error, MIN_SUPPORT, Plan, Range, Result};

/// A plan's signals, as taps of one run's program.
pub struct BoundPlan {
    pub program: Program,
    /// For each signal of the plan, its tap and unit, or `None` if it does not bind to this run.
    taps: Vec<Option<(TapId, Option<String>)>>,
    mode_tap: Option<TapId>,
}

impl Plan {
    /// A signal that does not bind, such as the difference of an angle and a length, is left out.
    ///
    /// # Errors
    ///
    /// If the user's mode does not bind.
    pub fn bind(&self, catalogue: &Catalogue) -> Result<BoundPlan> {
        let spec = self.build_spec()?;
        let mut binder = Binder::new(&spec, catalogue);
        // An error shows the source text, which only a parsed tree has.
        let mode = self.settings.per.as_ref().map(|mode| parse_expression(mode.text())).transpose()?;
        let mode_tap = mode.map(|mode| binder.tap_value(&mode)).transpose()?;
        let taps =
            self.signals.iter().map(|signal| binder.tap_value_with_unit(signal.expression.tree()).ok()).collect();
        Ok(BoundPlan { program: binder.finish(), taps, mode_tap })
    }
}

fn has_grid(role: &Role) -> bool {
    matches!(role, Role::Field | Role::Feature { .. } | Role::UnwrappedAngle)
}

enum Accumulator {
    Scalar(Box<ScalarAccumulator>),
    Cells(Box<CellAccumulator>),
    /// Only the range of all items of all samples.
    Items(Box<SignalStatistics>),
    Gaps(GapAccumulator),
}

impl Accumulator {
    fn new(plan: &Plan, role: &Role, node: &ValueNode, max_bins: usize) -> Self {
        let timebase = plan.settings.timebase;
        let detail = match role {
            Role::Arrivals => return Self::Gaps(GapAccumulator::default()),
            Role::Cells { robots } => {
                let is_symmetric = !robots.is_empty();
                return Self::Cells(Box::new(CellAccumulator::new(
                    node.kind,
                    timebase,
                    is_symmetric,
                    plan.settings.epsilon,
                )));
            }
            _ if node.is_array => {
                return Self::Items(Box::new(SignalStatistics { value_type: ValueType::Array, ..Default::default() }));
            }
            Role::Difference { .. } | Role::Rate => Detail::RangeOnly,
            Role::Counter => Detail::Dynamics,
            Role::Field | Role::Feature { .. } | Role::UnwrappedAngle => Detail::Grid(max_bins),
        };
        Self::Scalar(Box::new(ScalarAccumulator::new(node.kind, timebase, detail, plan.keeps_history)))
    }
}

fn add_items(statistics: &mut SignalStatistics, Samples { times, values }: Samples<'_>) {
    let Values::Array(arrays) = values else { return };
    let range = statistics.range.get_or_insert(Range::EMPTY);
    for item in (0..arrays.items.len()).map(|index| arrays.items.float(index)) {
        statistics.has_non_finite |= !item.is_finite();
        range.include(item);
    }
    statistics.has_non_finite |= (0..arrays.len()).any(|row| arrays.range(row).is_empty());
    statistics.sample_count += times.len() as u64;
}

fn add_timestamps(timing: &mut StreamTiming, times: &[Instant]) {
    if let (0, Some(first)) = (timing.sample_count, times.first()) {
        *timing = StreamTiming { sample_count: 1, first: first.stamp(), last: first.stamp(), longest_gap: 0 };
    }
    for timestamp in times.iter().map(|time| time.stamp()) {
        let gap = timestamp.saturating_sub(std::mem::replace(&mut timing.last, timestamp));
        timing.sample_count += u64::from(gap > 0);
        timing.longest_gap = timing.longest_gap.max(gap);
    }
}

pub struct Summarizer<'a> {
    plan: &'a Plan,
    bound_plan: &'a BoundPlan,
    /// One for each signal of the plan that has a tap.
    accumulators: Vec<(TapId, Accumulator, StreamTiming)>,
    mode: Option<(TapId, ModeTracker)>,
    max_bins: usize,
    grid_offset: Time,
    lost_ranges: Vec<[Time; 2]>,
    start: Time,
    /// The end of the last batch, exclusive.
    until: Time,
}

impl<'a> Summarizer<'a> {
    pub fn new(plan: &'a Plan, bound_plan: &'a BoundPlan) -> Self {
        let BoundPlan { program, taps, mode_tap } = bound_plan;
        let max_bins = Grid::compute_max_bins(plan.signals.iter().filter(|signal| has_grid(&signal.role)).count());
        let accumulators = plan.signals.iter().zip(taps).filter_map(|(signal, tap)| {
            let tap = tap.as_ref()?.0;
            Some((
                tap,
                Accumulator::new(plan, &signal.role, get_tapped_node(program, tap), max_bins),
                StreamTiming::default(),
            ))
        });
        let mode = mode_tap.map(|tap| (tap, ModeTracker::new(get_tapped_node(program, tap).kind, program.timebase)));
        let accumulators = accumulators.collect();
        Self {
            plan,
            bound_plan,
            accumulators,
            mode,
            max_bins,
            grid_offset: 0,
            lost_ranges: Vec::new(),
            start: 0,
            until: Time::MIN,
        }
    }

    /// Takes the samples that a monitor of the bound plan computed from `batch`.
    pub fn observe(&mut self, monitor: &Monitor, batch: &Batch) {
        if let Some((tap, tracker)) = &mut self.mode {
            tracker.push(monitor.samples(*tap, batch));
        }
        self.grid_offset = batch.start.saturating_sub(monitor.origin()).max(0);
        let mode_changes = self.mode.as_ref().map_or(&[][..], |(_, tracker)| &tracker.changes);
        for (tap, accumulator, timing) in &mut self.accumulators {
            let samples = monitor.samples(*tap, batch);
            add_timestamps(timing, samples.times);
            match accumulator {
                Accumulator::Scalar(scalar) => {
                    scalar.set_grid_offset(self.grid_offset);
                    scalar.push(samples, batch, mode_changes);
                }
                Accumulator::Cells(cells) => cells.push(samples, batch),
                Accumulator::Items(statistics) => add_items(statistics, samples),
                Accumulator::Gaps(gaps) => gaps.push(samples.times, batch, self.until, monitor.origin()),
            }
        }
        if batch.lost && batch.until > batch.start {
            self.lost_ranges.push([self.until.max(batch.start), batch.until].map(|time| time - batch.start));
        }
        self.start = batch.start;
        self.until = batch.until;
    }

    fn choose_grid_step(&self, length: Time) -> Time {
        let sample_counts = self.accumulators.iter().filter_map(|(_, accumulator, _)| match accumulator {
            Accumulator::Scalar(scalar) => scalar.get_gridded_sample_count(),
            _ => None,
        });
        let shortest_period = sample_counts.max().map_or(0, |count| length / count.max(1) as Time);
        Grid::choose_step(self.plan.settings.timebase, length, shortest_period, self.max_bins)
    }

    /// # Errors
    ///
    /// If the user's mode had no values, or too many.
    pub fn finish(mut self, source: &str, complete: bool) -> Result<Summary> {
        let Plan { settings, topics, definitions, .. } = self.plan;
        let modes = match (self.mode.take(), &settings.per) {
            (Some((_, tracker)), Some(mode)) => tracker.finish().ok_or_else(|| Error::InvalidMode(mode.to_string()))?,
            _ => Vec::new(),
        };
        let end = self.until.saturating_sub(1).max(self.start);
        let length = end.saturating_sub(self.start);
        let step = self.choose_grid_step(length);
        let mut all_statistics = self.accumulators.into_iter().map(|(_, accumulator, timing)| {
            let statistics = match accumulator {
                Accumulator::Scalar(scalar) => scalar.finish(length, step, &modes),
                Accumulator::Cells(cells) => cells.finish(),
                Accumulator::Items(items) => {
                    SignalStatistics { range: items.range.and_then(Range::if_finite), ..*items }
                }
                Accumulator::Gaps(gaps) => gaps.finish(end),
            };
            SignalStatistics {
                may_be_stale: timing.find_staleness((self.start, end), settings.timebase).is_some(),
                ..statistics
            }
        });
        let mut signals = Vec::new();
        let mut skipped_paths = self.plan.skipped_paths.clone();
        for (signal, tap) in self.plan.signals.iter().zip(&self.bound_plan.taps) {
            match tap.as_ref().and_then(|(_, unit)| Some((unit, all_statistics.next()?))) {
                Some((unit, statistics)) if statistics.sample_count >= MIN_SUPPORT => {
                    signals.push((Signal { unit: unit.clone(), ..signal.clone() }, statistics));
                }
                _ => skipped_paths.extend(signal.list_value_paths()),
            }
        }
        skipped_paths.dedup();
        Ok(Summary {
            source: source.to_owned(),
            start: self.start,
            length,
            complete,
            is_cut: false,
            settings: settings.clone(),
            topics: topics.clone(),
            definitions: definitions.clone(),
            signals,
            skipped_paths,
            grid: Some(Grid { step, offset: self.grid_offset, lost_ranges: self.lost_ranges }),
            pairings: Vec::new(),
        })
    }
}
