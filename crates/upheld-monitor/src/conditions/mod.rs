//! Conditions as sets of instants.
//!
//! Each condition has two *sides*: the instants at which it is known to hold, and those at which it is known to fail.
//! Both only grow, in any order, so every operator is a union, an intersection or a shift of what its operands have
//! just gained.

mod atoms;
mod cruise;
mod cursor;
mod during;
mod flags;
mod grow;
mod lens;
mod lower;
mod margins;
mod retention;
mod spans;
mod steps;

use std::collections::HashMap;
use std::ops::Index;

use upheld_signal::{Instant, Span, Time};
use upheld_spec::Program;
use upheld_spec::program::Steps;

use crate::engine::Clock;
use crate::truncation::Truncation;
pub use atoms::Atom;
use cruise::Cruise;

pub use cursor::Cursor;
pub use during::During;
use lens::{Direction, Lens};
pub use margins::{CurveId, Margins};
pub use spans::{Sink, SpanSet};
pub use steps::Repeats;
use steps::{StepTable, TimelineId};

/// A side's operands come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SideId(usize);

#[derive(Clone, Copy, Debug)]
pub struct Sides {
    pub holds: SideId,
    pub fails: SideId,
}

/// The empty side.
const NEVER: SideId = SideId(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Never,
    /// Written by an atom.
    Atom,
    /// Written by a set of intervals, which also says how far it is final.
    Given,
    /// All the run so far.
    Elapsed,
    Union(SideId, SideId),
    Intersection(SideId, SideId),
    /// Some instant in the window is in the operand.
    Some(SideId, Lens),
    /// Every instant in the window is. Time before the run does not count, nor for an unbounded window time after it.
    Every(SideId, Lens),
    Reach(Reach),
    Remap(SideId, Mapping),
    /// The instants outside `holds`, until `known` first has one or data is first lost.
    Unborn {
        holds: SideId,
        known: SideId,
    },
}

/// The instants from which `goal` is reached without leaving `path`, which contains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Reach {
    path: SideId,
    goal: SideId,
    direction: Direction,
    /// The edge of a complete run is a goal too.
    to_edge: bool,
    /// Goals further off than this do not matter to whoever reads the result.
    range: Time,
}

/// Moves the ends of spans, and keeps their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Mapping {
    NearEnd(Lens),
    Successor(TimelineId),
    ToSteps,
    /// From the steps of this domain.
    ToTime(usize),
}

#[derive(Clone)]
struct Node {
    op: Op,
    /// 0 for the run's time, or else which steps.
    domain: usize,
    /// For `Op::Unborn`, where it stopped.
    birth: Option<Instant>,
}

#[derive(Clone, Default)]
pub struct Conditions {
    nodes: Vec<Node>,
    sets: Vec<SpanSet>,

    cruise: Cruise,
    interned: HashMap<(Op, usize), SideId>,
    clocks: Vec<Clock>,
    /// For each domain but the first.
    tables: Vec<StepTable>,
    pub repeats: Repeats,
    /// Room for a [`spans::Joiner`].
    room: Vec<Span>,
    /// Margins lag behind truth, so with them steps and repeats are kept.
    forgets_steps: bool,
}

impl Index<SideId> for Conditions {
    type Output = SpanSet;
    fn index(&self, side: SideId) -> &SpanSet {
        &self.sets[side.0]
    }
}

impl Conditions {
    pub fn new(program: &Program) -> Self {
        let (repeats, forgets_steps) = (Repeats::new(program), !program.has_margins);
        let mut conditions = Self { clocks: vec![Clock::default()], repeats, forgets_steps, ..Self::default() };
        conditions.add(Op::Never, 0);
        conditions
    }

    fn add(&mut self, op: Op, domain: usize) -> SideId {
        let side = SideId(self.nodes.len());
        self.cruise.add(side, op);
        self.nodes.push(Node { op, domain, birth: None });
        self.sets.push(SpanSet::default());
        side
    }

    pub fn has_sides(&self) -> bool {
        self.nodes.len() > 1
    }

    pub fn clock(&self, domain: usize) -> &Clock {
        &self.clocks[domain]
    }

    pub fn set_truncated_at(&mut self, timestamp: Time) {
        self.clocks[0].truncated_at = Some(timestamp);
    }

    pub fn apply_truncation(&mut self, program: &Program, truncation: &Truncation) {
        self.repeats.apply_truncation(truncation);
        for table in &mut self.tables {
            if let Steps::On(source) = table.steps {
                table.end = truncation.find_values_end(program, [source]);
            }
        }
    }

    pub fn begin(&mut self, origin: Instant, start: Instant) {
        self.clocks[0] = Clock { origin, start, until: origin, ..self.clocks[0] };
        for (node, set) in self.nodes.iter().zip(&mut self.sets) {
            set.open = self.clocks[node.domain].origin;
        }
    }

    pub fn pass(&mut self, until: Instant, lost: bool, ending: Option<bool>) {
        let time = &mut self.clocks[0];
        (time.from, time.until) = (time.until, time.until.max(until));
        (time.lost, time.has_lost, time.ending) = (lost, time.has_lost || (lost && until > time.start), ending);
    }

    pub fn step(&mut self, domain: usize, messages: &[Instant]) {
        let (time, Clock { origin, start, until: from, .. }) = (self.clocks[0], self.clocks[domain]);
        self.clocks[domain] =
            Clock { origin, start, from, until: self.tables[domain - 1].extend(messages, &time), ..time };
    }

    /// The step that holds at `instant`, in the domain of `side`.
    pub fn step_at(&self, side: SideId, instant: Instant) -> Option<Instant> {
        let table = self.tables.get(self.nodes[side.0].domain.checked_sub(1)?)?;
        let next = if table.is_periodic() { instant.shifted(1) } else { instant.after() };
        Some(table.step_from(next, &self.clocks[0]).shifted(-1))
    }

    /// The time of a step in the domain of `side`.
    pub fn time_of(&self, side: SideId, step: Instant) -> Option<Instant> {
        let table = self.tables.get(self.nodes[side.0].domain.checked_sub(1)?)?;
        let time = table.time_of(step, &self.clocks[0]);
        Some(if table.is_periodic() { time.shifted(1).before() } else { time })
    }

    fn remapped(&self, mapping: Mapping, domain: usize, boundary: Instant) -> Instant {
        remapped(mapping, domain, boundary, &self.clocks, &self.tables, &self.repeats)
    }
}

impl Mapping {
    /// The operand's domain, if the result is cut at the end of each batch and goes on in the next.
    fn carries_over(self, domain: usize) -> Option<usize> {
        match self {
            Self::Successor(_) => Some(domain),
            Self::ToTime(source) => Some(source),
            Self::NearEnd(_) | Self::ToSteps => None,
        }
    }
}

#[inline(always)]
fn remapped(
    mapping: Mapping,
    domain: usize,
    at: Instant,
    clocks: &[Clock],
    tables: &[StepTable],
    repeats: &Repeats,
) -> Instant {
    match mapping {
        Mapping::NearEnd(lens) => lens.at_near_end(at),
        Mapping::Successor(timeline) if domain == 0 => repeats.successor(at, timeline).min(clocks[0].until),
        Mapping::Successor(_) => at.shifted(1).min(clocks[domain].until),
        Mapping::ToSteps => tables[domain - 1].step_from(at, &clocks[0]),
        Mapping::ToTime(source) => tables[source - 1].time_of(at, &clocks[0]).min(tables[source - 1].end),
    }
}
