//! Values, a batch at a time. Signals that have their samples at the same instants share one list of them.

mod arrays;
mod calls;
mod delay;
mod filter;
mod history;
mod median;
mod scalars;
mod window;

use std::mem::take;

use upheld_signal::{Batch, Instant, Time, Values};
use upheld_spec::Program;
use upheld_spec::program::{AmongRows, Constant, Op, Value, ValueId};

use crate::Samples;
use crate::conditions::{Conditions, Repeats, Sides};
use crate::engine::Clock;
pub use arrays::apply;
use delay::DelayLine;
use filter::Smoother;
pub use history::INITIAL_SAMPLE_COUNT;
use history::InitialSamples;
use scalars::floats_in;
pub use scalars::{Floats, row_of, whole};
use window::Slider;

pub static NO_VALUES: Values = Values::Float(Vec::new());

/// One value in the current batch.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub times: &'a [Instant],
    pub values: &'a Values,
    /// The last sample of earlier batches, or a constant's value. Only kept if [`Signals::keep_held`] asked for it.
    pub held: &'a Values,
    pub is_constant: bool,
    /// Equal for two series that share their times.
    pub line: usize,
}

#[derive(Clone, Default)]
struct Node {
    line: usize,
    /// The stream and column of a field, whose values stay in the batch.
    column: Option<(usize, usize)>,
    values: Values,
    held: Values,
    keeps_held: bool,
    is_constant: bool,
    state: State,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    None,
    Window(Box<Slider>),
    Filter(Smoother),
    Delay(Box<DelayLine>),
    Truth(Option<bool>),
}

#[derive(Clone)]
pub struct Signals {
    nodes: Vec<Node>,
    /// Lists of instants: one that each value may own, and then one for each stream.
    lines: Vec<Vec<Instant>>,
    holders: Vec<ValueId>,
    /// Room for operands that are brought to common instants.
    aligned: Vec<Values>,
    /// For each value, while the batches before a cut are being pushed.
    initial_samples: Vec<InitialSamples>,
}

impl Signals {
    pub fn new(program: &Program) -> Self {
        let nodes = (0..program.values.len()).map(|line| Node { line, ..Node::default() }).collect();
        let lines = vec![Vec::new(); program.values.len() + program.query.streams.len()];
        Self { nodes, lines, holders: Vec::new(), aligned: Vec::new(), initial_samples: Vec::new() }
    }

    /// Sets a value up, after its operands. Says whether it has to be computed in each batch.
    pub fn prepare(&mut self, program: &Program, id: ValueId) -> bool {
        let value = &program[id].value;
        let changing: Vec<_> =
            value.operands().iter().copied().filter(|&operand| !program[operand].is_constant).collect();
        if changing.len() > 1 || matches!(value, Value::Previous(_) | Value::PreviousOr(_)) {
            changing.into_iter().for_each(|operand| self.keep_held(operand));
        }
        if matches!(value, Value::Extreme(..)) {
            self.keep_held(id);
        }
        let mut node = take(&mut self.nodes[id.0]);
        node.is_constant = program[id].is_constant;
        match value {
            Value::Constant(constant) => node.held = single(constant),
            Value::Map(op, operands) if node.is_constant => {
                let operands: Vec<_> = operands.iter().map(|operand| &self.nodes[operand.0].held).collect();
                arrays::apply(op, &operands, 1, &mut node.held);
            }
            &Value::Window { aggregate, width, .. } => {
                node.state = State::Window(Box::new(Slider::new(aggregate, width, program.timebase)));
            }
            &Value::Delay(_, delay) => node.state = State::Delay(Box::new(DelayLine::new(delay))),
            &Value::Filter(filter, _) => node.state = State::Filter(Smoother::new(filter, program.timebase)),
            _ => {}
        }
        self.nodes[id.0] = node;
        !program[id].is_constant && !matches!(value, Value::Absent | Value::RunStart)
    }

    pub fn keep_held(&mut self, id: ValueId) {
        let node = &mut self.nodes[id.0];
        if !node.is_constant && !std::mem::replace(&mut node.keeps_held, true) {
            self.holders.push(id);
        }
    }

    #[inline]
    pub fn times(&self, id: ValueId) -> &[Instant] {
        &self.lines[self.nodes[id.0].line]
    }

    #[inline]
    pub fn values<'a>(&'a self, id: ValueId, batch: &'a Batch) -> &'a Values {
        self.nodes[id.0].values(batch)
    }

    #[inline]
    pub fn series<'a>(&'a self, id: ValueId, batch: &'a Batch) -> Series<'a> {
        let node = &self.nodes[id.0];
        let values = node.values(batch);
        Series {
            times: &self.lines[node.line],
            values,
            held: &node.held,
            is_constant: node.is_constant,
            line: node.line,
        }
    }

    pub fn samples<'a>(&'a self, id: ValueId, batch: &'a Batch) -> Samples<'a> {
        let Series { times, values, .. } = self.series(id, batch);
        Samples { times, values }
    }

    /// Gives each message its instant. Only conditions over time need `repeats`.
    pub fn load(&mut self, batch: &Batch, mut repeats: Option<&mut Repeats>) {
        for (stream, line) in self.lines[self.nodes.len()..].iter_mut().enumerate() {
            let stamps = stamps_of(batch, stream);
            line.clear();
            if !stamps.windows(2).fold(false, |found, pair| found | (pair[0] == pair[1])) {
                line.extend(stamps.iter().map(|&stamp| Instant::at(stamp)));
                continue;
            }
            let (mut last, mut next_place) = (stamps[0], 0);
            line.extend(stamps.iter().map(|&stamp| {
                let place = next_place * u32::from(std::mem::replace(&mut last, stamp) == stamp);
                next_place = place + 1;
                Instant::new(stamp, place)
            }));
            repeats.iter_mut().for_each(|repeats| repeats.note(stream, line));
        }
        if batch.lost {
            self.holders.iter().for_each(|id| self.nodes[id.0].held.clear());
        }
    }

    /// Moves the messages of an event to the instants of their rows.
    pub fn place_among_rows(&mut self, stream: usize, among: &AmongRows, batch: &Batch) {
        let numbers = |stream: usize, column: usize| match &batch.streams.get(stream)?.columns[column].values {
            Values::Int(numbers) => Some(numbers),
            _ => None,
        };
        let lines = self.lines[self.nodes.len()..].get_disjoint_mut([stream, among.table]);
        let (Ok([own, all]), Some(own_rows), Some(all_rows)) =
            (lines, numbers(stream, among.own_rows), numbers(among.table, among.table_rows))
        else {
            return;
        };
        // Of the rows before a cut, the table keeps only the last.
        let mut rows = all.iter().zip(all_rows).peekable();
        for (at, number) in own.iter_mut().zip(own_rows) {
            while rows.next_if(|(row, other)| (row.stamp(), *other) < (at.stamp(), number)).is_some() {}
            *at = rows.next_if(|(_, other)| *other == number).map_or(*at, |(row, _)| *row);
        }
    }

    /// Keeps the last samples for the next batch.
    pub fn hold(&mut self, batch: &Batch) {
        for id in &self.holders {
            let node = &mut self.nodes[id.0];
            if let Some(last) = self.lines[node.line].len().checked_sub(1) {
                let mut held = take(&mut node.held);
                held.clear();
                held.push_from(node.values(batch), last);
                node.held = held;
            }
        }
    }

    #[inline]
    pub fn compute(&mut self, program: &Program, id: ValueId, batch: &Batch, clock: &Clock) {
        match &program[id].value {
            &Value::Column { stream, column } => self.place(id, stream, column, batch),
            Value::Map(op, operands) => self.map(id, op, operands, batch),
            _ => self.derive(program, id, batch, clock),
        }
    }

    /// Finds the instants of a field.
    #[inline]
    fn place(&mut self, id: ValueId, stream: usize, column: usize, batch: &Batch) {
        let rows = batch.streams.get(stream).and_then(|stream| stream.columns.get(column)?.rows.as_ref());
        let whole = self.nodes.len() + stream;
        let node = &mut self.nodes[id.0];
        (node.column, node.line) = (Some((stream, column)), if rows.is_some() { id.0 } else { whole });
        if let (Some(rows), Ok([own, all])) = (rows, self.lines.get_disjoint_mut([id.0, whole])) {
            own.clear();
            own.extend(rows.iter().map(|&row| all[row as usize]));
        }
    }

    /// Computes a value that depends on time, or on earlier samples.
    fn derive(&mut self, program: &Program, id: ValueId, batch: &Batch, clock: &Clock) {
        let streams = self.nodes.len();
        let (mut out, mut times) = (take(&mut self.nodes[id.0].values), take(&mut self.lines[id.0]));
        out.clear();
        times.clear();
        let shared = match &program[id].value {
            &Value::Arrivals { stream } => {
                scalars::integers_in(&mut out).extend_from_slice(stamps_of(batch, stream));
                Some(streams + stream)
            }
            &Value::Stamps(of) => {
                scalars::integers_in(&mut out).extend(self.times(of).iter().map(|at| at.stamp()));
                Some(self.nodes[of.0].line)
            }
            &Value::StampsOfTrue(of) => {
                let Series { times: all, values, .. } = self.series(of, batch);
                times.extend((0..all.len()).filter(|&row| values.float(row) != 0.0).map(|row| all[row]));
                scalars::integers_in(&mut out).extend(times.iter().map(|at| at.stamp()));
                None
            }
            &Value::Previous(of) => previous(self.series(of, batch), &mut times, &mut out),
            &Value::PreviousOr([of, initial]) => {
                let of = self.series(of, batch);
                let held = if of.held.is_empty() && !clock.has_lost { &self.nodes[initial.0].held } else { of.held };
                previous(Series { held, ..of }, &mut times, &mut out)
            }
            &Value::Extreme(is_greatest, of) => {
                filter::extreme(self.series(of, batch), is_greatest, &self.nodes[id.0].held, clock, &mut out)
            }
            &Value::Window { of, .. } | &Value::Filter(_, of) | &Value::Delay(of, _) => {
                let mut state = take(&mut self.nodes[id.0].state);
                match &mut state {
                    State::Window(slider) => {
                        slider.advance(self.series(of, batch), clock, &mut times, floats_in(&mut out))
                    }
                    State::Filter(filter) => {
                        filter.advance(self.series(of, batch), clock, &mut times, floats_in(&mut out))
                    }
                    State::Delay(line) => line.advance(self.series(of, batch), clock, &mut times, &mut out),
                    State::None | State::Truth(_) => {}
                }
                self.nodes[id.0].state = state;
                None
            }
            Value::Constant(_)
            | Value::Absent
            | Value::RunStart
            | Value::Column { .. }
            | Value::Map(..)
            | Value::Truth(_)
            | Value::Attribute(_) => None,
        };
        let node = &mut self.nodes[id.0];
        (node.values, node.line, self.lines[id.0]) = (out, shared.unwrap_or(id.0), times);
    }

    #[inline]
    fn map(&mut self, id: ValueId, op: &Op, operands: &[ValueId], batch: &Batch) {
        let (earlier, [node, ..]) = self.nodes.split_at_mut(id.0) else { return };
        let mut lines = operands.iter().map(|id| &earlier[id.0]).filter(|node| !node.is_constant).map(|node| node.line);
        let Some(line) = lines.next().filter(|&first| lines.all(|line| line == first)) else {
            return self.map_aligned(id, op, operands, batch);
        };
        let column =
            |id: &ValueId| if earlier[id.0].is_constant { &earlier[id.0].held } else { earlier[id.0].values(batch) };
        node.line = line;
        node.values.clear();
        match (operands, self.lines[line].len()) {
            (_, 0) => {}
            ([a], count) => arrays::apply(op, &[column(a)], count, &mut node.values),
            ([a, b], count) => arrays::apply(op, &[column(a), column(b)], count, &mut node.values),
            (_, count) => arrays::apply(op, &operands.iter().map(column).collect::<Vec<_>>(), count, &mut node.values),
        }
    }

    /// The same for operands that have their samples at different instants.
    fn map_aligned(&mut self, id: ValueId, op: &Op, operands: &[ValueId], batch: &Batch) {
        let (mut out, mut times) = (take(&mut self.nodes[id.0].values), take(&mut self.lines[id.0]));
        let mut aligned = take(&mut self.aligned);
        out.clear();
        times.clear();
        aligned.resize_with(aligned.len().max(operands.len()), Values::default);
        let series: Vec<_> = operands.iter().map(|&id| self.series(id, batch)).collect();
        merge_times(&series, &mut times);
        if !times.is_empty() {
            series.iter().zip(&mut aligned).for_each(|(series, aligned)| series.resample(&times, aligned));
            arrays::apply(op, &aligned[..operands.len()].iter().collect::<Vec<_>>(), times.len(), &mut out);
        }
        let node = &mut self.nodes[id.0];
        (node.values, node.line, self.lines[id.0], self.aligned) = (out, id.0, times, aligned);
    }

    /// Makes a value of a condition that does not look ahead: 1, 0, or NaN where it has become unknown again.
    pub fn record(&mut self, id: ValueId, conditions: &Conditions, sides: Sides, clock: &Clock) {
        let (node, times) = (&mut self.nodes[id.0], &mut self.lines[id.0]);
        let values = floats_in(&mut node.values);
        times.clear();
        if clock.lost {
            node.state = State::None;
            return;
        }
        let starts = |side, truth| conditions[side].fresh().iter().map(move |span| (span.start, Some(truth)));
        let ends = [sides.holds, sides.fails]
            .into_iter()
            .flat_map(|side| conditions[side].fresh())
            .map(|span| (span.end, None));
        let mut changes: Vec<_> = starts(sides.holds, true).chain(starts(sides.fails, false)).chain(ends).collect();
        changes.push((clock.from, None));
        changes.sort_by_key(|&(at, _)| at);
        changes.dedup_by_key(|&mut (at, _)| at);
        for (at, truth) in changes.into_iter().filter(|&(at, _)| at < clock.until) {
            if if let State::Truth(last) = node.state { last != truth } else { truth.is_some() } {
                node.state = State::Truth(truth);
                times.push(at);
                values.push(truth.map_or(f64::NAN, f64::from));
            }
        }
    }
}

impl Node {
    #[inline]
    fn values<'a>(&'a self, batch: &'a Batch) -> &'a Values {
        let Some((stream, column)) = self.column else { return &self.values };
        batch
            .streams
            .get(stream)
            .and_then(|stream| stream.columns.get(column))
            .map_or(&NO_VALUES, |column| &column.values)
    }
}

impl Series<'_> {
    /// The values that it holds at `times`, none of which is before its first.
    fn resample(&self, times: &[Instant], out: &mut Values) {
        out.clear();
        if self.times.is_empty() {
            return out.extend_from(self.held, 0..1);
        }
        let early = times.partition_point(|&at| at < self.times[0]);
        out.gather_from(self.held, std::iter::repeat_n(0, early));
        let mut row = 0;
        let rows = times[early..].iter().map(|at| {
            row += self.times[row + 1..].iter().take_while(|&next| next <= at).count();
            row
        });
        out.gather_from(self.values, rows);
    }
}

/// The batch that ends a run has no streams.
#[inline]
fn stamps_of(batch: &Batch, stream: usize) -> &[Time] {
    batch.streams.get(stream).map_or(&[], |stream| &stream.stamps)
}

/// The instants at which any operand has a sample, from when all have values.
fn merge_times(operands: &[Series], times: &mut Vec<Instant>) {
    let births = operands
        .iter()
        .filter(|series| series.held.is_empty())
        .map(|series| series.times.first().unwrap_or(&Instant::MAX));
    let birth = *births.max().unwrap_or(&Instant::MIN);
    let mut lines: Vec<_> = operands.iter().collect();
    lines.sort_by_key(|series| series.line);
    lines.dedup_by_key(|series| series.line);
    lines
        .iter()
        .for_each(|series| times.extend_from_slice(&series.times[series.times.partition_point(|&at| at < birth)..]));
    times.sort();
    times.dedup();
}

fn previous(of: Series, times: &mut Vec<Instant>, out: &mut Values) -> Option<usize> {
    let last = of.times.len().checked_sub(1)?;
    out.extend_from(of.held, 0..of.held.len());
    out.extend_from(of.values, 0..last);
    if of.held.is_empty() {
        times.extend_from_slice(&of.times[1..]);
        return None;
    }
    Some(of.line)
}

fn single(constant: &Constant) -> Values {
    match *constant {
        Constant::Bool(truth) => Values::Bool(vec![truth]),
        Constant::Int(integer) => match (i64::try_from(integer), u64::try_from(integer)) {
            (Ok(integer), _) => Values::Int(vec![integer]),
            (_, Ok(integer)) => Values::UInt(vec![integer]),
            _ => Values::Float(vec![integer as f64]),
        },
        Constant::Float(bits) => Values::Float(vec![bits.get()]),
        Constant::Text(ref text) => Values::Text([text].into_iter().collect()),
    }
}
