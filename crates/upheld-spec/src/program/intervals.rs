//! Sets of intervals in a bound program.
//!
//! A *formula* is a value that is worked out for each interval or event, and not over time. Its leaves are the
//! interval's [`Attribute`]s, and signals that the interval carries from one of its two ends.

use std::collections::BTreeSet;
use std::ops::Index;

use upheld_signal::{Kind, Time};

use super::{Part, Program, Rule, Tap, Value, ValueId};
pub use crate::syntax::{Combination, Relation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetId(pub usize);

#[derive(Clone, Debug)]
pub struct SetNode {
    pub set: Set,
    /// What a person would call it.
    pub label: String,
    /// The name and kind of each part of its intervals' keys.
    pub keys: Vec<(String, Kind)>,
    /// The signals that its intervals carry, if it is their [origin](Program::origin).
    pub carried: Vec<Carried>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Set {
    /// Each as an interval of no length.
    Events(Events),
    /// The stretches in which a truth value is 1.
    While(ValueId),
    Pairs(Pairing),
    Outcome(SetId, Outcome),
    Where(SetId, ValueId),
    Related(Join),
    Combined(Combination, [SetId; 2]),
    /// Its members are the machine's faults.
    Machine(Machine),
    /// The stays of a machine in one state.
    Stays(SetId, usize),
    /// One interval that spans the run. If a formula of totals is given, only if that is true.
    Run(Option<ValueId>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Events {
    /// Each of its samples is an event, or if it is a truth value, each that is 1.
    pub of: ValueId,
    pub test: Option<ValueId>,
    pub keys: Vec<ValueId>,
    /// In a table, the number of each event's row.
    pub row: Option<ValueId>,
    /// If `of` is a `rises` that includes its operand's first value, the one that does not. An event that this does
    /// not confirm is only assumed.
    pub confirmation: Option<ValueId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pairing {
    /// The starts, then the ends.
    pub sides: [Events; 2],
    pub oldest_first: bool,
    /// A start is given up when it is older than this.
    pub within: Option<Time>,
}

/// What became of the events of a pairing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ended,
    Unended,
    Unstarted,
}

/// The members of the left set that have a partner in the right one, or that have none.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub sides: [SetId; 2],
    pub relation: Relation,
    pub is_negated: bool,
    /// For each side, the formulas that partners agree on.
    pub keys: [Vec<ValueId>; 2],
    /// The longest gap between partners.
    pub within: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// The first is the start.
    pub states: Vec<State>,
    /// The constant that each variable begins with.
    pub variables: Vec<ValueId>,
    /// Each with its rank among the events of one stamp. A row of a table may be several, and has the least rank.
    pub events: Vec<(Events, usize)>,
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub name: String,
    pub is_error: bool,
    pub is_final: bool,
    pub must_be_left: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub from: usize,
    pub to: Option<usize>,
    pub cause: Cause,
    /// The cause as it is written.
    pub trigger: String,
    pub guard: Option<ValueId>,
    /// Each variable's number and its new value. All are worked out before any is set.
    pub assignments: Vec<(usize, ValueId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A place in [`Machine::events`].
    Event(usize),
    Timeout(Time),
}

/// A leaf of a formula that is no signal. It never has samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Begin,
    End,
    /// In a machine, the time since the state was entered.
    Duration,
    Key(usize),
    /// A signal, carried from the interval's end.
    AtEnd(ValueId),
    Variable(usize),
    /// Of a formula over all of a set.
    Total(Statistic, SetId, ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    Count,
    Min,
    Max,
    Sum,
    Mean,
    Percentile(super::Bits),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    pub leaf: ValueId,
    pub signal: ValueId,
    pub at_end: bool,
}

/// What a tap on a set hands out.
#[derive(Clone, Debug)]
pub struct Listing {
    pub set: SetId,
    /// Names and formulas.
    pub fields: Vec<(String, ValueId)>,
}

impl Index<SetId> for Program {
    type Output = SetNode;
    fn index(&self, id: SetId) -> &SetNode {
        &self.sets[id.0]
    }
}

impl Rule {
    /// The parts that are judged over time, and not by their offenders.
    pub fn temporal_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.offenders.is_none())
    }
}

impl Machine {
    /// Whether one row of a table may be several of its events, as with `A` and `(A or B)`.
    pub fn shares_rows(&self, program: &Program) -> bool {
        let streams = self.events.iter().filter_map(|(events, _)| program.stream_of(events.row?));
        streams.map(|stream| &program.query.streams[stream]).any(|own| own.topic.is_empty() || !own.selector.is_empty())
    }

    /// A state on or before a loop of timeouts that are each shorter than `limit`, which turns with no event.
    pub fn spins_within(&self, limit: Time) -> Option<usize> {
        let (mut exits, mut entrances) = (vec![0; self.states.len()], vec![Vec::new(); self.states.len()]);
        for line in
            self.transitions.iter().filter(|line| matches!(line.cause, Cause::Timeout(length) if length < limit))
        {
            let Some(to) = line.to else { continue };
            exits[line.from] += 1;
            entrances[to].push(line.from);
        }
        // What is left when every dead end has been taken away is a loop.
        let mut dead_ends: Vec<_> = (0..exits.len()).filter(|&state| exits[state] == 0).collect();
        while let Some(state) = dead_ends.pop() {
            for &from in &entrances[state] {
                exits[from] -= 1;
                dead_ends.extend((exits[from] == 0).then_some(from));
            }
        }
        exits.iter().rposition(|&left| left > 0)
    }
}

impl Set {
    /// The set that its members are taken from.
    pub fn parent(&self) -> Option<SetId> {
        match *self {
            Self::Outcome(of, _) | Self::Where(of, _) | Self::Related(Join { sides: [of, _], .. }) => Some(of),
            _ => None,
        }
    }
}

impl Program {
    /// The tap that hands out a listing.
    pub fn list(&mut self, listing: Listing) -> Tap {
        self.listings.push(listing);
        Tap::Intervals(self.listings.len() - 1)
    }

    /// The set that made the members of `set`.
    pub fn origin(&self, set: SetId) -> SetId {
        std::iter::successors(Some(set), |&set| self[set].set.parent()).last().unwrap_or(set)
    }

    /// `root` and every set that it is made from, operands first.
    pub fn sets_under(&self, root: SetId) -> BTreeSet<SetId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.operand_sets(id));
            }
        }
        found
    }

    pub fn operand_sets(&self, id: SetId) -> Vec<SetId> {
        match self[id].set {
            Set::Outcome(of, _) | Set::Where(of, _) | Set::Stays(of, _) => vec![of],
            Set::Related(Join { sides, .. }) | Set::Combined(_, sides) => sides.to_vec(),
            Set::Run(_) => self.totals(id).map(|(_, _, of, _)| of).collect(),
            Set::Events(_) | Set::While(_) | Set::Pairs(_) | Set::Machine(_) => Vec::new(),
        }
    }

    /// Every signal that `root` and the sets under it read.
    pub fn signals_under(&self, root: SetId) -> BTreeSet<ValueId> {
        fn of_events(events: &Events) -> impl Iterator<Item = ValueId> {
            events.keys.iter().copied().chain(events.test).chain(events.row).chain([events.of])
        }
        let mut formulas = Vec::new();
        for node in self.sets_under(root).into_iter().map(|set| &self[set]) {
            formulas.extend(node.carried.iter().map(|carried| carried.signal));
            match &node.set {
                Set::Events(events) => formulas.extend(of_events(events)),
                Set::While(truth) => formulas.push(*truth),
                Set::Pairs(pairing) => formulas.extend(pairing.sides.iter().flat_map(of_events)),
                Set::Machine(machine) => {
                    formulas.extend(machine.events.iter().flat_map(|(events, _)| of_events(events)));
                    for line in &machine.transitions {
                        formulas.extend(line.assignments.iter().map(|&(_, value)| value).chain(line.guard));
                    }
                }
                _ => {}
            }
        }
        let signal = |leaf: ValueId| match self[leaf].value {
            Value::Attribute(Attribute::AtEnd(signal)) => Some(signal),
            Value::Attribute(_) => None,
            _ => Some(leaf),
        };
        formulas.into_iter().flat_map(|formula| self.leaves(formula)).filter_map(signal).collect()
    }

    /// The totals that a [`Set::Run`] carries: each leaf, what it works out, over which set, and of which formula.
    pub fn totals(&self, run: SetId) -> impl Iterator<Item = (ValueId, Statistic, SetId, ValueId)> {
        self[run].carried.iter().filter_map(|carried| match self[carried.leaf].value {
            Value::Attribute(Attribute::Total(statistic, set, of)) => Some((carried.leaf, statistic, set, of)),
            _ => None,
        })
    }

    /// Whether a formula works this value out itself. Whatever comes of an array is left to the signals.
    pub fn is_step(&self, id: ValueId) -> bool {
        let is_plain = |operands: &[ValueId]| operands.iter().all(|&operand| !self[operand].is_array);
        matches!(&self[id].value, Value::Map(_, operands) if !self[id].is_constant && is_plain(operands))
    }

    /// The steps, leaves and constants of a formula, operands first.
    pub fn formula(&self, root: ValueId) -> BTreeSet<ValueId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if found.insert(id) && self.is_step(id) {
                pending.extend(self[id].value.operands());
            }
        }
        found
    }

    pub fn leaves(&self, root: ValueId) -> Vec<ValueId> {
        self.formula(root).into_iter().filter(|&id| !self.is_step(id) && !self[id].is_constant).collect()
    }

    /// The stream whose messages a value is a field or the arrivals of.
    pub fn stream_of(&self, id: ValueId) -> Option<usize> {
        match self[id].value {
            Value::Column { stream, .. } | Value::Arrivals { stream } => Some(stream),
            _ => None,
        }
    }
}
