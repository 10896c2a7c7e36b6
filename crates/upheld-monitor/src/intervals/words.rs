//! Intervals in words: what an offender was, and which starts and ends found no partner.

use std::collections::BTreeSet;

use upheld_signal::{Kind, Time, Timebase};
use upheld_spec::program::{Cause, Constant, Relation, Set, SetId, Value, ValueId, ValueNode};
use upheld_spec::{Program, quote_text};

use super::Sets;
use super::flow::{Certainty, Interval, Story};
use super::formula::{Cell, Field, leaf_of};
use super::key::key_part;
use crate::verdicts::rounded;

/// How much of a text a witness shows.
const MAX_TEXT: usize = 200;

/// A value as `eval` prints it.
pub fn print(program: &Program, formula: ValueId, cell: &Cell) -> String {
    print_as(program.timebase, program[formula].kind, cell)
}

fn print_as(timebase: Timebase, kind: Kind, cell: &Cell) -> String {
    match (cell, kind) {
        (Cell::Missing, _) => String::new(),
        (Cell::Text(text), _) => text.to_string(),
        (&Cell::Int(time), Kind::Stamp | Kind::Duration) => timebase.exact(time),
        (&Cell::Float(time), Kind::Stamp | Kind::Duration) => (time / timebase.unit() as f64).to_string(),
        (_, Kind::Bool) if !cell.float().is_nan() => (cell.float() != 0.0).to_string(),
        (Cell::Int(integer), _) => integer.to_string(),
        (Cell::UInt(integer), _) => integer.to_string(),
        (Cell::Float(float), _) => format!("{float:?}").trim_end_matches(".0").to_owned(),
    }
}

#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub program: &'a Program,
    /// Of the run.
    pub start: Time,
}

impl Words<'_> {
    fn moment(self, time: Time) -> String {
        self.program.timebase.moment(time.saturating_sub(self.start))
    }

    fn show(self, kind: Kind, cell: &Cell) -> String {
        match cell {
            Cell::Text(text) => quote_text(&text[..text.floor_char_boundary(MAX_TEXT)]),
            _ if kind == Kind::Duration && cell.float().is_finite() => {
                self.program.timebase.duration(cell.float() as Time)
            }
            _ => print_as(self.program.timebase, kind, cell),
        }
    }

    /// Such as `id = "a"`. Empty if the set has no keys.
    pub fn key(self, set: SetId, interval: &Interval) -> String {
        let parts = self.program[set].keys.iter().enumerate().map(|(part, (name, kind))| {
            match key_part(interval.key.as_ref(), part, *kind) {
                Cell::Missing => format!("no {name}"),
                cell => format!("{name} = {}", self.show(*kind, &cell)),
            }
        });
        parts.collect::<Vec<_>>().join(", ")
    }

    pub fn with_key(self, set: SetId, interval: &Interval) -> String {
        Some(self.key(set, interval))
            .filter(|key| !key.is_empty())
            .map(|key| format!(" with {key}"))
            .unwrap_or_default()
    }

    /// What an interval was, and what made it a member of `set`, as clauses.
    pub fn causes(self, set: SetId, interval: &Interval) -> Vec<String> {
        let program = self.program;
        let mut lineage: Vec<_> = std::iter::successors(Some(set), |&set| program[set].set.parent()).collect();
        lineage.reverse();
        let mut causes = Vec::new();
        for &id in &lineage {
            match &program[id].set {
                Set::Run(_) => causes.extend(self.readings(id, program.totals(id).map(|(leaf, ..)| leaf), interval)),
                &Set::Where(_, test) => causes.extend(self.readings(id, program.leaves(test), interval)),
                Set::Related(_) if interval.certainty != Certainty::Sure => {}
                Set::Related(join) => {
                    let verb = match join.relation {
                        Relation::Before | Relation::After | Relation::During => {
                            format!("was {}", join.relation.word())
                        }
                        Relation::MetBy
                        | Relation::OverlappedBy
                        | Relation::StartedBy
                        | Relation::FinishedBy
                        | Relation::Then => {
                            format!("was {}", join.relation.word().replace('_', " "))
                        }
                        other => other.word().to_owned(),
                    };
                    let (number, other) = (if join.is_negated { "no" } else { "some" }, &program[join.sides[1]].label);
                    let gap = join.within.map(|gap| format!(" within {}", program.timebase.duration(gap)));
                    let key = if join.keys[0].is_empty() { "" } else { " with its key" };
                    causes.push(format!("it {verb} {number} {other}{key}{}", gap.unwrap_or_default()));
                }
                Set::Outcome(..) => {}
                _ => causes.push(self.story(id, interval)),
            }
        }
        let mut seen = BTreeSet::new();
        causes.retain(|cause| seen.insert(cause.clone()));
        causes
    }

    pub fn readings(self, set: SetId, leaves: impl IntoIterator<Item = ValueId>, interval: &Interval) -> Vec<String> {
        let read = |leaf: ValueId| {
            let field: Field = leaf_of(self.program, set, leaf, std::slice::from_ref(interval));
            (&self.program[leaf], field.cell(0))
        };
        let readings: Vec<_> = leaves.into_iter().map(read).collect();
        let reading = |(place, (node, cell)): (usize, &(&ValueNode, Cell))| match *cell {
            Cell::Missing => format!("{} had no value", node.label),
            Cell::Float(number) if node.kind != Kind::Stamp && node.kind != Kind::Duration => {
                let others = readings.iter().enumerate().filter(|(other, _)| *other != place);
                let limits: Vec<_> = others.map(|(_, (_, cell))| cell.float()).chain(self.constants(set)).collect();
                format!("{} was {}", node.label, self.show(node.kind, &Cell::Float(rounded(number, &limits))))
            }
            _ => format!("{} was {}", node.label, self.show(node.kind, cell)),
        };
        readings.iter().enumerate().map(reading).collect()
    }

    /// The numbers that the test of a set is written with.
    fn constants(self, set: SetId) -> Vec<f64> {
        let (Set::Where(_, test) | Set::Run(Some(test))) = self.program[set].set else { return Vec::new() };
        let numbers = self.program.formula(test).into_iter().filter_map(|id| match self.program[id].value {
            Value::Constant(Constant::Int(integer)) => Some(integer as f64),
            Value::Constant(Constant::Float(bits)) => Some(bits.get()),
            _ => None,
        });
        numbers.collect()
    }

    fn story(self, origin: SetId, interval: &Interval) -> String {
        let node = &self.program[origin];
        let (name, begin, end) = (&node.label, self.moment(interval.begin), self.moment(interval.end));
        match (&node.set, interval.story) {
            (_, Story::Unended) => format!("{name} began at {begin} and had not ended by {end}"),
            (_, Story::Unstarted) => format!("{name} ended at {end} and never started"),
            (_, Story::Leading) => format!("{name} ended at {end} and may have begun before the run"),
            (_, Story::Keyless) => format!("an event of {name} came at {begin} with no key"),
            (Set::Machine(machine), Story::Stuck(state)) => {
                format!("{name} entered {} at {begin} and never left it", machine.states[state as usize].name)
            }
            (Set::Machine(machine), Story::UnknownGuard(number)) => {
                let line = &machine.transitions[number as usize];
                let to = &machine.states[line.to.unwrap_or(line.from)].name;
                format!("{name} may have gone to {to} at {end}, since the guard reads a missing value")
            }
            (Set::Machine(machine), Story::Fault(number)) => {
                let line = &machine.transitions[number as usize];
                let [from, to] = [line.from, line.to.unwrap_or(line.from)].map(|state| &machine.states[state].name);
                let why = match line.cause {
                    Cause::Event(_) => format!("on {}", line.trigger),
                    Cause::Timeout(length) => format!("after {}", self.program.timebase.duration(length)),
                };
                format!("{name} went from {from} to {to} {why}, at {end}")
            }
            _ if interval.is_cut[1] => format!("{name} began at {begin} and was still open at {end}"),
            (Set::Pairs(_), _) if interval.is_cut[0] => {
                format!("{name} may have been open at {begin} and ended at {end}")
            }
            (_, Story::InitialEdge) => format!("{name} may have come at {begin}, its signal's first value"),
            (Set::Events(_), _) if interval.begin == interval.end => format!("{name} came at {begin}"),
            _ => format!("{name} lasted from {begin} to {end}"),
        }
    }
}

/// The starts of one pairing that never ended, and its ends that never started: how many, and the first.
#[derive(Clone)]
pub struct Strays {
    pairing: SetId,
    kinds: [(u64, Option<Interval>); 2],
}

impl Strays {
    pub fn under(program: &Program, roots: impl IntoIterator<Item = SetId>) -> Vec<Self> {
        let sets: BTreeSet<_> = roots.into_iter().flat_map(|root| program.sets_under(root)).collect();
        let pairings = sets.into_iter().filter(|&set| matches!(program[set].set, Set::Pairs(_)));
        pairings.map(|pairing| Self { pairing, kinds: Default::default() }).collect()
    }

    pub fn observe(&mut self, sets: &Sets) {
        let flow = &sets[self.pairing];
        for stray in
            flow.asides.iter().filter(|stray| stray.certainty != Certainty::Maybe && stray.is_in_cut(flow.start))
        {
            let (count, first) = &mut self.kinds[usize::from(stray.story == Story::Unstarted)];
            *count += 1;
            if first.as_ref().is_none_or(|first| stray.rank() < first.rank()) {
                *first = Some(stray.clone());
            }
        }
    }

    pub fn notes(&self, words: Words) -> impl Iterator<Item = String> {
        let kinds = self.kinds.iter().zip([("start", "never ended"), ("end", "never started")]);
        kinds.filter_map(move |((count, first), (noun, fate))| {
            let (first, label) = (first.as_ref()?, &words.program[self.pairing].label);
            let (plural, which) = if *count == 1 { ("", "") } else { ("s", "the first ") };
            let (at, key) = (words.moment(first.begin), words.with_key(self.pairing, first));
            Some(format!("{count} {noun}{plural} of {label} {fate}, {which}at {at}{key}"))
        })
    }
}
