//! The events of a batch, and the values that signals have at them.

use std::borrow::Cow;

use upheld_signal::{Instant, Kind, Time, Values};
use upheld_spec::program::{Attribute, Carried, Events, Value, ValueId};

use super::flow::{Certainty, Flow, Frontier, Interval, Story};
use super::formula::{Cell, Field, Formula};
use super::{Builder, Scene};
use crate::truncation::Truncation;

#[derive(Clone)]
pub struct Source {
    pub of: ValueId,
    test: Option<Formula>,
    keys: Vec<Formula>,
    row: Option<ValueId>,
    confirmation: Option<ValueId>,
    /// Its reader depends on the order of the events at a timestamp, and missing ones could come first.
    needs_order: bool,
}

/// Every column has a row for each of `times`.
pub struct Arrivals<'a> {
    pub times: &'a [Instant],
    /// The rows that are events.
    pub rows: Vec<u32>,
    pub keys: Vec<Field<'a>>,
    /// Where each row stands in its table, if it is from one.
    pub row_numbers: Option<&'a [i64]>,
    /// The first of `rows` is an edge that is only assumed, at its operand's first value.
    pub is_first_assumed: bool,
}

impl Source {
    pub fn new(events: &Events, needs_order: bool, build: &mut Builder) -> Self {
        let values = [events.row, events.confirmation, Some(events.of)].into_iter().flatten();
        values.for_each(|id| build.engine.want_value(build.program, id));
        let mut formula = |&root: &ValueId| build.formula_at(root, events.of);
        let (test, keys) = (events.test.as_ref().map(&mut formula), events.keys.iter().map(formula).collect());
        Self { of: events.of, test, keys, row: events.row, confirmation: events.confirmation, needs_order }
    }

    /// The first instant of a truncated run whose events may depend on a missing message.
    fn find_end(&self, scene: Scene, truncation: &Truncation) -> Instant {
        if self.needs_order {
            return truncation.start;
        }
        let leaves = self.test.iter().chain(&self.keys).flat_map(Formula::leaves);
        truncation.find_values_end(scene.program, leaves.chain([self.of]))
    }

    pub fn read<'a>(&'a self, scene: Scene<'a>) -> Arrivals<'a> {
        let series = scene.signals.series(self.of, scene.batch);
        let times = series.times;
        let first = times.partition_point(|&at| at < scene.clock.origin);
        let end = scene.truncation.map_or(Instant::MAX, |truncation| self.find_end(scene, truncation));
        let mut rows: Vec<_> = (first as u32..times.partition_point(|&at| at < end) as u32).collect();
        if scene.program[self.of].kind == Kind::Bool {
            rows.retain(|&row| series.values.float(row as usize) == 1.0);
        }
        match self.test.as_ref().map(|test| scene.evaluate(test, self.of)) {
            Some(Field { values: Cow::Owned(Values::Bool(truths)), missing })
                if missing.is_empty() && truths.len() == times.len() =>
            {
                rows.retain(|&row| truths[row as usize]);
            }
            Some(test) => rows.retain(|&row| test.truth(row as usize) == Some(true)),
            None => {}
        }
        let row_numbers = self.row.and_then(|row| match scene.signals.series(row, scene.batch).values {
            Values::Int(numbers) => Some(&numbers[..]),
            _ => None,
        });
        let is_first_assumed = self.confirmation.zip(rows.first()).is_some_and(|(confirmation, &first)| {
            let series = scene.signals.series(confirmation, scene.batch);
            !series.times.binary_search(&times[first as usize]).is_ok_and(|row| series.values.float(row) == 1.0)
        });
        let keys = self.keys.iter().map(|key| scene.evaluate(key, self.of)).collect();
        Arrivals { times, rows, keys, row_numbers, is_first_assumed }
    }
}

impl Arrivals<'_> {
    #[inline]
    pub fn stamp(&self, row: u32) -> Time {
        self.times[row as usize].since(Instant::at(0))
    }
}

impl Builder<'_> {
    /// A formula that is worked out at each of some events.
    pub fn formula_at(&mut self, root: ValueId, events: ValueId) -> Formula {
        let formula = self.formula(root);
        for leaf in formula.leaves() {
            match self.program[leaf].value {
                Value::Attribute(Attribute::AtEnd(signal)) => self.signal(signal, events),
                Value::Attribute(_) => {}
                _ => self.signal(leaf, events),
            }
        }
        formula
    }
}

impl<'a> Scene<'a> {
    pub fn evaluate(self, formula: &'a Formula, events: ValueId) -> Field<'a> {
        formula.evaluate(self.signals.times(events).len(), |leaf| self.sample(leaf, events))
    }

    /// A field of the events themselves is missing where its cell is empty. Any other signal gives the value it holds.
    pub fn sample(self, signal: ValueId, events: ValueId) -> Field<'a> {
        let at = self.signals.series(events, self.batch);
        match self.program[signal].value {
            Value::Attribute(Attribute::AtEnd(signal)) => return self.sample(signal, events),
            Value::Attribute(Attribute::Duration) => return Field::of_times(at.times.iter().map(|_| 0)),
            Value::Attribute(_) => return Field::of_times(at.times.iter().map(|at| at.stamp())),
            _ => {}
        }
        let series = self.signals.series(signal, self.batch);
        if series.line == at.line {
            return Field::borrowed(series.values);
        }
        let is_own = self.program.stream_of(signal).is_some_and(|own| self.program.stream_of(events) == Some(own));
        let mut passed = 0;
        let counts = at.times.iter().map(|at| {
            passed += series.times[passed..].iter().take_while(|&next| next <= at).count();
            passed
        });
        let counts: Vec<_> = counts.collect();
        let is_missing = |(&count, at): (&usize, &Instant)| match count.checked_sub(1) {
            Some(last) => is_own && series.times[last] != *at,
            None => is_own || series.held.is_empty(),
        };
        let (early, mut values) = (counts.partition_point(|&count| count == 0), Values::default());
        let nothing = Values::Int(vec![0]);
        let filler = [series.held, series.values].into_iter().find(|values| !values.is_empty()).unwrap_or(&nothing);
        values.gather_from(filler, std::iter::repeat_n(0, early));
        if early < counts.len() {
            values.gather_from(series.values, counts[early..].iter().map(|count| count - 1));
        }
        Field { values: Cow::Owned(values), missing: counts.iter().zip(at.times).map(is_missing).collect() }
    }
}

/// The signals that intervals take from one of their ends.
#[derive(Clone)]
pub struct Cargo {
    /// Each with its place among the cells.
    signals: Vec<(usize, ValueId)>,
    events: ValueId,
}

impl Cargo {
    /// `at_end` is `None` where the two ends are one.
    pub fn new(carried: &[Carried], at_end: Option<bool>, events: ValueId, build: &mut Builder) -> Self {
        let own = carried.iter().enumerate().filter(|(_, carried)| at_end.is_none_or(|end| end == carried.at_end));
        let signals: Vec<_> = own.map(|(place, carried)| (place, carried.signal)).collect();
        for &(_, signal) in &signals {
            build.engine.want_value(build.program, signal);
            build.engine.signals.keep_held(signal);
        }
        Self { signals, events }
    }

    pub fn read<'a>(&self, scene: Scene<'a>) -> Load<'a> {
        Load(self.signals.iter().map(|&(place, signal)| (place, scene.sample(signal, self.events))).collect())
    }
}

pub struct Load<'a>(Vec<(usize, Field<'a>)>);

impl Load<'_> {
    /// `cells`, with those of this end filled in from a row.
    #[inline(always)]
    pub fn fill(&self, row: u32, cells: Box<[Cell]>) -> Box<[Cell]> {
        match self.0.last() {
            Some((last, _)) => self.fill_through(*last, row, cells),
            None => cells,
        }
    }

    fn fill_through(&self, last: usize, row: u32, cells: Box<[Cell]>) -> Box<[Cell]> {
        let mut all = Vec::with_capacity(cells.len().max(last + 1));
        all.extend(cells);
        all.resize(all.len().max(last + 1), Cell::Missing);
        self.0.iter().for_each(|(place, field)| all[*place] = field.cell(row as usize));
        all.into()
    }
}

/// Events as intervals of no length.
#[derive(Clone)]
pub struct Points {
    source: Source,
    cargo: Cargo,
}

impl Points {
    pub fn new(events: &Events, carried: &[Carried], build: &mut Builder) -> Self {
        Self { source: Source::new(events, false, build), cargo: Cargo::new(carried, None, events.of, build) }
    }

    pub fn advance(&self, scene: Scene, out: &mut Flow) {
        let (events, load) = (self.source.read(scene), self.cargo.read(scene));
        let point =
            |&row: &u32| Interval::new(events.stamp(row), events.stamp(row), None, load.fill(row, Box::default()));
        out.members.extend(events.rows.iter().map(point));
        if let Some(first) = out.members.first_mut().filter(|_| events.is_first_assumed) {
            (first.certainty, first.story) = (Certainty::Maybe, Story::InitialEdge);
        }
        out.blind.extend(scene.loss());
        out.frontier = Frontier::at(scene.clock.watermark());
    }
}
