//! Folds the samples of a number, a Boolean or a text into its statistics.

use std::borrow::Cow;

use upheld_monitor::Samples;
use upheld_signal::{Batch, Instant, Kind, Time, Timebase, Values};
use upheld_spec::syntax::{Expr, Form};

use super::Moments;
use super::envelope::Envelope;
use super::grid::GridAccumulator;
use super::statistics::{Dynamics, MAX_DISTINCT_VALUES, RangeHistory, SignalStatistics, ValueType, find_range_at};
use crate::numbers::{build_duration_literal, build_float_literal};
use crate::{Expression, Range};

const MAX_TEXT_LENGTH: usize = 80;
/// Beyond this, floats cannot distinguish neighbouring integers.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;
/// The widths of range that the grid's 32-bit floats represent well.
const GRID_WIDTHS: std::ops::Range<f64> = 1e-20..1e20;

/// One sample as a rule would write it.
pub fn build_literal(values: &Values, row: usize, kind: Kind, timebase: Timebase) -> Option<Expression> {
    let number = values.float(row);
    let literal = match (values, kind) {
        (Values::Text(texts), _) => {
            let text = texts.get(row);
            (text.len() <= MAX_TEXT_LENGTH && !text.contains(char::is_control)).then(|| Expr::text(text))?
        }
        (_, Kind::Stamp) => return None,
        _ if !number.is_finite() => return None,
        (_, Kind::Bool) => Form::Bool(number != 0.0).into(),
        (_, Kind::Duration) => build_duration_literal(timebase, values.integer(row)? as Time),
        _ if let Some(integer) = values.integer(row) => Expr::decimal(&integer.to_string(), ""),
        _ => build_float_literal(number, kind),
    };
    Some(literal.into())
}

fn finite_or_nan(number: f64) -> f64 {
    if number.is_finite() { number } else { f64::NAN }
}

/// What to compute besides the range.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    RangeOnly,
    Dynamics,
    /// The dynamics, and a grid of at most this many bins.
    Grid(usize),
}

pub struct ScalarAccumulator {
    kind: Kind,
    timebase: Timebase,
    detail: Detail,
    statistics: SignalStatistics,
    /// The distinct values, or `None` once there are too many.
    literals: Option<Vec<Expression>>,
    /// The first distinct texts, in order of appearance.
    texts: Vec<String>,
    has_fractions: bool,
    /// Very large integers are offsets from the first, which keeps their steps exact.
    integer_origin: Option<i128>,
    /// The last sample, and the step to it.
    held: Option<(f64, f64)>,
    is_step_finite: bool,
    /// A sample from before the run that has yet to be counted.
    initial_sample: Option<Values>,
    initial_value: f64,
    range: Range,
    /// Includes the samples before the run, as `highest` and `lowest` do.
    running_range: Range,
    steps: Range,
    resolution: f64,
    reversals: Range,
    change_count: u64,
    last_time: Time,
    /// The time of the last sample that differs from the held one.
    constant_since: Time,
    longest_constant: Time,
    envelope: Envelope,
    moments: Moments,
    grid: Option<GridAccumulator>,
    mode_ranges: Vec<Range>,
    history: Option<RangeHistory>,
}

impl ScalarAccumulator {
    pub fn new(kind: Kind, timebase: Timebase, detail: Detail, keeps_history: bool) -> Self {
        let is_time = matches!(kind, Kind::Stamp | Kind::Duration);
        Self {
            kind,
            timebase,
            detail,
            statistics: SignalStatistics::default(),
            literals: (detail != Detail::RangeOnly).then(Vec::new),
            texts: Vec::new(),
            has_fractions: false,
            integer_origin: None,
            held: None,
            is_step_finite: true,
            initial_sample: None,
            initial_value: f64::NAN,
            range: Range::EMPTY,
            running_range: Range::EMPTY,
            steps: Range::EMPTY,
            resolution: f64::INFINITY,
            reversals: Range::point(0.0),
            change_count: 0,
            last_time: 0,
            constant_since: 0,
            longest_constant: 0,
            envelope: Envelope::new(timebase),
            moments: Moments::default(),
            grid: match detail {
                Detail::Grid(max_bins) if !is_time => Some(GridAccumulator::new(timebase, max_bins)),
                _ => None,
            },
            mode_ranges: Vec::new(),
            history: keeps_history.then(RangeHistory::default),
        }
    }

    /// The number of samples, if they are binned on the grid and vary.
    pub fn get_gridded_sample_count(&self) -> Option<u64> {
        (self.grid.is_some() && self.change_count > 0).then_some(self.statistics.sample_count)
    }

    pub fn set_grid_offset(&mut self, offset: Time) {
        self.grid.iter_mut().for_each(|grid| grid.offset = offset);
    }

    /// `mode_changes` has the mode that held when the batch began, and then each change.
    pub fn push(&mut self, Samples { times, values }: Samples<'_>, batch: &Batch, mode_changes: &[(Instant, usize)]) {
        let numbers = self.convert_to_floats(values, times.len());
        let start = Instant::at(batch.start);
        let early_count = times.partition_point(|time| *time < start);
        if early_count > 0 {
            numbers[..early_count].iter().for_each(|&number| self.hold(number));
            self.initial_sample.insert(Values::default()).extend_from(values, early_count - 1..early_count);
        }
        if batch.until <= batch.start {
            return;
        }
        self.add_mode_ranges(times, &numbers, mode_changes, start);
        if let Some(initial) = self.initial_sample.take().filter(|_| times.get(early_count) != Some(&start)) {
            self.add_literals(&initial, 0..1);
            self.count_held(0, f64::NAN);
        }
        self.add_literals(values, early_count..times.len());
        let samples = times[early_count..].iter().map(|time| time.stamp().saturating_sub(batch.start));
        for (time, &number) in samples.zip(&numbers[early_count..]) {
            let previous = self.held.map_or(f64::NAN, |(previous, _)| previous);
            self.hold(number);
            self.count_held(time, previous);
        }
    }

    /// A text becomes its index among the distinct texts.
    fn convert_to_floats<'a>(&mut self, values: &'a Values, count: usize) -> Cow<'a, [f64]> {
        if count > 0 && self.integer_origin.is_none() {
            self.integer_origin = Some(values.integer(0).filter(|first| first.abs() > 1 << 50).unwrap_or(0));
        }
        match (values, self.integer_origin.unwrap_or(0)) {
            (Values::Float(floats), 0) => {
                self.has_fractions =
                    self.has_fractions || floats.iter().any(|&float| float as i64 as f64 != float && float.is_finite());
                floats.into()
            }
            (Values::Text(texts), _) => (0..count).map(|row| self.intern_text(texts.get(row)) as f64).collect(),
            (_, 0) => (0..count).map(|row| values.float(row)).collect(),
            (_, origin) => (0..count)
                .map(|row| values.integer(row).map_or(f64::NAN, |integer| (integer - origin) as f64))
                .collect(),
        }
    }

    fn intern_text(&mut self, text: &str) -> usize {
        let index = self.texts.iter().position(|known| known == text).unwrap_or(self.texts.len());
        if index == self.texts.len() && index <= MAX_DISTINCT_VALUES {
            self.texts.push(text.to_owned());
        }
        index
    }

    #[inline]
    fn hold(&mut self, number: f64) {
        self.is_step_finite = self.held.is_none_or(|(previous, _)| previous.is_finite());
        self.held = Some((number, self.held.map_or(f64::NAN, |(previous, _)| number - previous)));
        self.running_range.include(number);
    }

    /// Counts the held sample as one of the run's, at `time` from its start.
    #[inline(always)]
    fn count_held(&mut self, time: Time, mut previous: f64) {
        let Some((number, step)) = self.held else { return };
        if self.statistics.sample_count == 0 {
            self.statistics.first_time = time;
            self.initial_value = number;
            previous = f64::NAN;
        }
        self.statistics.sample_count += 1;
        // A step from a NaN before the run is NaN too.
        self.statistics.has_non_finite |= !number.is_finite() || !self.is_step_finite;
        self.range.include(finite_or_nan(number));
        if self.detail == Detail::RangeOnly {
            return;
        }
        self.envelope.add(time, finite_or_nan(previous), finite_or_nan(number));
        if let Some(grid) = &mut self.grid {
            grid.add(time, number);
        }
        if !number.is_finite() {
            return;
        }
        self.steps.include(step);
        self.moments.add(number);
        self.reversals =
            self.reversals.union(Range::new(number - self.running_range.high, number - self.running_range.low));
        if step.abs() > 0.0 {
            self.change_count += 1;
            self.resolution = self.resolution.min(step.abs());
            self.longest_constant = self.longest_constant.max(time - self.constant_since);
            self.constant_since = self.last_time;
        }
        self.last_time = time;
        if let Some(history) = &mut self.history {
            history.record(time, self.range, self.steps);
        }
    }

    fn add_literals(&mut self, values: &Values, rows: std::ops::Range<usize>) {
        let repeats_previous = |row: usize| match values {
            Values::Text(texts) => texts.get(row) == texts.get(row - 1),
            Values::Float(floats) => floats[row] == floats[row - 1],
            _ => values.integer(row) == values.integer(row - 1),
        };
        for row in rows.clone().filter(|&row| row == rows.start || !repeats_previous(row)) {
            let Some(literals) = &mut self.literals else { return };
            match build_literal(values, row, self.kind, self.timebase) {
                Some(literal) if literals.contains(&literal) => {}
                Some(literal) if literals.len() < MAX_DISTINCT_VALUES => literals.push(literal),
                _ => self.literals = None,
            }
        }
    }

    fn add_mode_ranges(
        &mut self,
        times: &[Instant],
        numbers: &[f64],
        mode_changes: &[(Instant, usize)],
        start: Instant,
    ) {
        for (index, &(from, mode)) in mode_changes.iter().enumerate() {
            let from = from.max(start);
            let until = mode_changes.get(index + 1).map_or(Instant::MAX, |(next, _)| *next);
            if until <= from || self.detail == Detail::RangeOnly {
                continue;
            }
            // The sample that is held when the mode begins counts in it too.
            let first_row = times.partition_point(|time| *time <= from);
            let held = first_row.checked_sub(1).map(|row| numbers[row]).or(self.held.map(|(number, _)| number));
            let within = &numbers[first_row..times.partition_point(|time| *time < until)];
            self.mode_ranges.resize(self.mode_ranges.len().max(mode + 1), Range::EMPTY);
            held.iter().chain(within).for_each(|&number| self.mode_ranges[mode].include(finite_or_nan(number)));
        }
    }

    fn get_value_type(&self) -> ValueType {
        match self.kind {
            Kind::Bool => ValueType::Boolean,
            Kind::Text => ValueType::Text,
            Kind::Stamp | Kind::Duration => ValueType::Time,
            Kind::Float16 | Kind::Float32 => ValueType::Real,
            _ if self.has_fractions => ValueType::Real,
            _ => ValueType::Integer,
        }
    }

    fn finish_dynamics(&mut self, range: Range, run_length: Time) -> Dynamics {
        let last = self.held.map_or(f64::NAN, |(last, _)| finite_or_nan(last));
        self.envelope.add(run_length, last, last);
        let suffix_ranges = self.envelope.compute_suffix_ranges();
        let are_steps_exact = self.get_value_type() == ValueType::Real || range.magnitude() < MAX_EXACT_INTEGER;
        Dynamics {
            initial: Range::point(self.initial_value).if_finite().unwrap_or(range),
            reached: range.swap_ends(),
            steps: self.steps.if_finite().filter(|_| are_steps_exact),
            change_count: self.change_count,
            resolution: finite_or_nan(self.resolution).max(0.0),
            longest_constant: Some(self.longest_constant.max(run_length - self.constant_since)),
            reversals: self.reversals.if_finite().unwrap_or(Range::new(f64::MIN, f64::MAX)),
            final_range: find_range_at(&suffix_ranges, run_length - run_length / 10).unwrap_or(range),
            suffix_ranges,
            recurrences: self.envelope.compute_recurrences(),
            moments: Some(self.moments).filter(|moments| moments.is_finite()),
            history: self.history.take().unwrap_or_default(),
        }
    }

    /// `modes` has the literal of each mode index.
    pub fn finish(mut self, run_length: Time, grid_step: Time, modes: &[Expression]) -> SignalStatistics {
        let value_type = self.get_value_type();
        let is_text = value_type == ValueType::Text;
        let is_relative = self.integer_origin.is_some_and(|origin| origin != 0);
        let range = self.range.if_finite().filter(|_| !is_text);
        let has_dynamics = self.detail != Detail::RangeOnly && self.running_range.width() > 0.0;
        let dynamics = self
            .range
            .if_finite()
            .filter(|_| has_dynamics)
            .map(|range| Box::new(self.finish_dynamics(range, run_length)));
        let has_series = GRID_WIDTHS.contains(&self.range.width())
            && !(self.statistics.has_non_finite || is_relative)
            && (!is_text || (self.literals.is_some() && self.texts.len() <= MAX_DISTINCT_VALUES));
        let labels = self.texts.iter().map(|text| Expr::text(text).into()).collect();
        let mode_ranges = modes.iter().zip(self.mode_ranges).filter(|_| !is_text);
        SignalStatistics {
            value_type,
            is_relative,
            values: self.literals.into_iter().flatten().collect(),
            range,
            dynamics,
            mode_ranges: mode_ranges.filter_map(|(mode, range)| Some((mode.clone(), range.if_finite()?))).collect(),
            series: Vec::from_iter(self.grid.filter(|_| has_series).map(|grid| grid.finish(grid_step, labels))),
            ..self.statistics
        }
    }
}
