//! Runs values and conditions together, each after what it reads. Only what a rule or a tap asks for is ever run.

use std::ops::Range;

use upheld_signal::{Batch, Instant, Span, Time};
use upheld_spec::Program;
use upheld_spec::program::{ConditionId, SetId, Steps, Value, ValueId};

use crate::conditions::{Atom, Conditions, During, Margins, SideId, Sides};
use crate::intervals::{Scene, Sets};
use crate::truncation::Truncation;
use crate::values::Signals;

/// Where one domain, the run's time or some rule's steps, stands in the current batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The start of the uncut run. History counts from here.
    pub origin: Instant,
    /// The start of the cut. Verdicts and reported times count from here.
    pub start: Instant,
    pub from: Instant,
    pub until: Instant,
    /// This batch's data is lost.
    pub lost: bool,
    /// This batch's data, or an earlier one's since `start`, is lost.
    pub has_lost: bool,
    /// The last timestamp of a truncated run, which may be missing messages.
    pub truncated_at: Option<Time>,
    /// The run is over, and whether it is complete.
    pub ending: Option<bool>,
}

impl Clock {
    /// The length of the batch.
    #[inline]
    pub fn passed(&self) -> Time {
        self.until.since(self.from)
    }

    /// The first timestamp whose messages are not all known.
    #[inline]
    pub fn watermark(&self) -> Time {
        self.until.stamp().min(self.truncated_at.unwrap_or(Time::MAX))
    }

    pub fn batch(&self) -> Span {
        Span::new(self.from, self.until)
    }
}

#[derive(Clone)]
pub enum Task {
    Value(ValueId),
    /// A value that is made from a condition.
    Truth(ValueId, Sides),
    Atoms(Vec<Atom>),
    /// Some sides of this domain.
    Sides(usize, Range<usize>),
    /// The clock of a domain of steps.
    Steps(usize, Steps),
    Set(SetId),
    During(usize),
}

#[derive(Clone)]
pub struct Engine {
    pub signals: Signals,
    pub conditions: Conditions,
    pub margins: Margins,

    pub sets: Sets,
    pub durings: Vec<During>,
    pub schedule: Vec<Task>,
    /// The sides of each condition, false then true, as far as they were asked for.
    pub lowered: Vec<[Option<SideId>; 2]>,
    scheduled: Vec<bool>,
    has_begun: bool,
    truncation: Option<Truncation>,
}

impl Engine {
    pub fn new(program: &Program) -> Self {
        Self {
            signals: Signals::new(program),
            conditions: Conditions::new(program),
            margins: Margins::default(),

            sets: Sets::default(),
            durings: Vec::new(),
            schedule: Vec::new(),
            lowered: vec![[None; 2]; program.conditions.len()],
            scheduled: vec![false; program.values.len()],
            has_begun: false,
            truncation: None,
        }
    }

    pub fn clock(&self) -> &Clock {
        self.conditions.clock(0)
    }

    /// Schedules a task that reads no side. It goes before the last sides, so that those run in one tight loop.
    pub fn plan(&mut self, task: Task) {
        let place = self.schedule.len() - usize::from(matches!(self.schedule.last(), Some(Task::Sides(..))));
        match (self.schedule[..place].last_mut(), task) {
            (Some(Task::Atoms(atoms)), Task::Atoms(more)) => atoms.extend(more),
            (_, task) => self.schedule.insert(place, task),
        }
    }

    pub fn want_value(&mut self, program: &Program, root: ValueId) {
        let mut pending = vec![(root, false)];
        while let Some((id, is_ready)) = pending.pop() {
            let value = &program[id].value;
            if let Value::Truth(condition) = *value
                && is_ready
            {
                let sides = self.sides(program, condition);
                self.schedule.push(Task::Truth(id, sides));
            } else if is_ready {
                if self.signals.prepare(program, id) {
                    self.plan(Task::Value(id));
                }
            } else if !std::mem::replace(&mut self.scheduled[id.0], true) {
                pending.push((id, true));
                pending.extend(value.operands().iter().map(|&operand| (operand, false)));
            }
        }
    }

    pub fn sides(&mut self, program: &Program, id: ConditionId) -> Sides {
        Sides { holds: self.side(program, id, true), fails: self.side(program, id, false) }
    }

    /// Starts the clock, unless it has started.
    #[inline]
    pub fn begin(&mut self, origin: Time, start: Time) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.conditions.begin(Instant::at(origin), Instant::at(start));
        }
    }

    /// Does nothing if a batch has covered `timestamp` already.
    pub fn truncate(&mut self, timestamp: Time) {
        if !self.has_begun || self.clock().until <= Instant::at(timestamp) {
            self.conditions.set_truncated_at(timestamp);
        }
    }

    #[cold]
    fn apply_truncation(&mut self, program: &Program, truncation: Truncation) {
        for task in &mut self.schedule {
            if let Task::Atoms(atoms) = task {
                atoms.iter_mut().for_each(|atom| atom.apply_truncation(program, &truncation));
            }
        }
        self.conditions.apply_truncation(program, &truncation);
        self.truncation = Some(truncation);
    }

    pub fn advance(&mut self, program: &Program, batch: &Batch, ending: Option<bool>) {
        self.begin(batch.start, batch.start);
        self.conditions.pass(Instant::at(batch.until), batch.lost, ending);
        if let Some(timestamp) = self.clock().truncated_at
            && self.clock().batch().contains(Instant::at(timestamp))
        {
            self.apply_truncation(program, Truncation::new(program, batch, timestamp));
        }
        let has_conditions = self.conditions.has_sides() || !self.margins.is_empty();
        self.signals.load(batch, has_conditions.then_some(&mut self.conditions.repeats));
        program.among_rows.iter().for_each(|(&stream, among)| self.signals.place_among_rows(stream, among, batch));
        for task in &mut self.schedule {
            let clock = self.conditions.clock(0);
            match *task {
                Task::Value(id) => self.signals.compute(program, id, batch, clock),
                Task::Truth(id, sides) => self.signals.record(id, &self.conditions, sides, clock),
                Task::Atoms(ref mut atoms) => self.conditions.advance_atoms(atoms, &self.signals, batch),
                Task::Set(id) => {
                    let truncation = self.truncation.as_ref();
                    self.sets.advance(id, Scene { program, signals: &self.signals, batch, clock, truncation })
                }
                Task::During(during) => self.durings[during].advance(&self.sets, &mut self.conditions),
                Task::Sides(domain, ref sides) => self.conditions.advance(domain, sides.clone()),
                Task::Steps(domain, Steps::On(value)) => self.conditions.step(domain, self.signals.times(value)),
                Task::Steps(domain, Steps::Every(_)) => self.conditions.step(domain, &[]),
            }
        }
        self.margins.advance(&self.conditions, &self.signals, batch);
    }
}
