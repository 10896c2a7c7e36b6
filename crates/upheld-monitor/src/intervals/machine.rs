//! A state machine for each key. One that rests in its start, with its variables as they began, takes no memory.

use std::collections::BTreeSet;

use foldhash::HashMap;
use upheld_signal::Time;
use upheld_spec::program::{Attribute, Cause, Machine, Set, SetId, State, Value, ValueId};

use super::events::{Arrivals, Source};
use super::flow::{Certainty, Flow, Frontier, Interval, Story};
use super::formula::{Cell, Field, Formula};
use super::key::{Key, key_in};
use super::{Builder, Scene};

#[derive(Clone)]
pub struct Runner {
    chart: Chart,
    fleet: Fleet,
}

#[derive(Clone)]
struct Chart {
    states: Vec<State>,
    initial: Vec<Cell>,
    sources: Vec<(Source, usize)>,
    edges: Vec<Edge>,
    /// For each state, the edges that leave it.
    exits: Vec<Vec<usize>>,
    /// For each state, whether some set is made of the stays in it.
    is_listed: Vec<bool>,
    is_keyed: bool,
    /// Sources of different ranks may bring the same row.
    shares_ranks: bool,
    /// Some edge asks when the start was entered, so an instance there must be remembered.
    reads_entry: bool,
}

#[derive(Clone)]
struct Edge {
    to: Option<usize>,
    cause: Cause,
    guard: Option<Formula>,
    assignments: Vec<(usize, Formula)>,
}

#[derive(Clone)]
struct Fleet {
    instances: HashMap<Key, Instance>,
    /// When each instance's next timeout is due.
    deadlines: BTreeSet<(Time, Key)>,
    /// Since when each instance has been in a state that an interval may yet come of.
    entries: BTreeSet<(Time, Key)>,
    /// `Maybe` once data is lost, since the states are then no longer known.
    memory: Certainty,
    has_begun: bool,
}

#[derive(Clone)]
struct Instance {
    state: usize,
    since: Time,
    deadline: Option<Time>,
    variables: Vec<Cell>,
    /// `Maybe` from an edge that is only assumed, until the instance is back in its start state.
    certainty: Certainty,
}

/// An event of one source. They are taken in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    stamp: Time,
    rank: usize,
    /// Whether `place` is the number of a table's row.
    is_row: bool,
    place: i64,
    source: usize,
    row: usize,
}

/// What a stimulus does, as indices of edges.
struct Choice {
    taken: Option<usize>,
    /// An earlier edge into an error state, whose guard reads a missing value.
    unknown_fault: Option<usize>,
}

/// One edge's signals at the events of a batch, and its guard if that reads nothing of the machine.
#[derive(Default)]
struct Readings<'a> {
    signals: Vec<(ValueId, Field<'a>)>,
    guard: Option<Field<'a>>,
}

/// An event with its row, or a timeout.
struct Stimulus<'a> {
    cause: Cause,
    stamp: Time,
    row: usize,
    /// It is a `rises` or `falls` that is assumed at its operand's first value.
    is_assumed: bool,
    readings: &'a [Readings<'a>],
    scene: Scene<'a>,
}

impl Runner {
    pub fn new(id: SetId, machine: &Machine, build: &mut Builder) -> Self {
        let mut exits = vec![Vec::new(); machine.states.len()];
        let edges = machine.transitions.iter().enumerate().map(|(number, line)| {
            exits[line.from].push(number);
            let mut formula = |root| match line.cause {
                Cause::Event(event) => build.formula_at(root, machine.events[event].0.of),
                Cause::Timeout(_) => build.formula(root),
            };
            let guard = line.guard.map(&mut formula);
            let assignments = line.assignments.iter().map(|&(variable, root)| (variable, formula(root))).collect();
            Edge { to: line.to, cause: line.cause, guard, assignments }
        });
        let edges: Vec<_> = edges.collect();
        let reads_entry =
            exits[0].iter().flat_map(|&edge| edges[edge].formulas()).flat_map(Formula::leaves).any(|leaf| {
                matches!(build.program[leaf].value, Value::Attribute(Attribute::Begin | Attribute::Duration))
            });
        let initial = |&root: &ValueId| build.formula(root).evaluate(1, |_| Field::default()).cell(0);
        let initial = machine.variables.iter().map(initial).collect();
        let is_listed = |state| build.program.sets.iter().any(|node| node.set == Set::Stays(id, state));
        let needs_order = machine.events.iter().any(|(events, rank)| events.row.is_none() || *rank > 0);
        let chart = Chart {
            shares_ranks: machine.events.iter().any(|(_, rank)| *rank > 0) && machine.shares_rows(build.program),
            is_listed: (0..machine.states.len()).map(is_listed).collect(),
            is_keyed: !build.program[id].keys.is_empty(),
            states: machine.states.clone(),
            sources: machine
                .events
                .iter()
                .map(|(events, rank)| (Source::new(events, needs_order, build), *rank))
                .collect(),
            reads_entry,
            initial,
            edges,
            exits,
        };
        Self { chart, fleet: Fleet::new(Certainty::Sure, false) }
    }

    pub fn advance(&mut self, scene: Scene, out: &mut Flow) {
        let Self { chart, fleet } = self;
        if !std::mem::replace(&mut fleet.has_begun, true) && !chart.is_keyed {
            fleet.keep(chart, &Key::from(&[][..]), chart.enter(0, scene.clock.origin.stamp(), chart.initial.clone()));
        }
        if scene.clock.lost {
            out.blind.push([fleet.entries.first().map_or(scene.clock.from.stamp(), |&(since, _)| since), Time::MAX]);
            *fleet = Fleet::new(Certainty::Maybe, true);
        }
        let events: Vec<_> = chart.sources.iter().map(|(source, _)| source.read(scene)).collect();
        let readings: Vec<_> = chart.edges.iter().map(|edge| chart.read(edge, scene)).collect();
        let stimulus = |&Turn { stamp, source, row, .. }: &Turn| Stimulus {
            cause: Cause::Event(source),
            stamp,
            row,
            is_assumed: events[source].is_first_assumed && events[source].rows[0] as usize == row,
            readings: &readings,
            scene,
        };
        let mut room = Vec::new();
        for turns in chart.turns(&events).chunk_by(Turn::shares_row) {
            let Turn { stamp, source, row, .. } = turns[0];
            fleet.time_out(chart, stamp, scene, out);
            match key_in(&events[source].keys, row, &mut room) {
                Some(key) => {
                    // A row takes one edge, however many sources bring it.
                    let edge = |turn: &&Turn| fleet.choose(chart, &key, &stimulus(turn)).taken.unwrap_or(usize::MAX);
                    let turn = Some(turns).filter(|all| all.len() > 1).and_then(|all| all.iter().min_by_key(edge));
                    fleet.apply(chart, &key, &stimulus(turn.unwrap_or(&turns[0])), out);
                }
                None => {
                    let stray = Interval { story: Story::Keyless, ..Interval::new(stamp, stamp, None, Box::default()) };
                    out.members.push(stray.at_most(Certainty::Maybe));
                }
            }
        }
        fleet.time_out(chart, scene.clock.watermark(), scene, out);
        if let Some(complete) = scene.clock.ending {
            out.blind.extend(scene.loss());
            fleet.finish(chart, complete, scene.now(), out);
        }
        let begin = fleet.entries.first().map_or(scene.clock.watermark(), |&(since, _)| since);
        out.frontier = Frontier { begin, end: scene.now() };
    }
}

impl Edge {
    /// Its guard first.
    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.guard.iter().chain(self.assignments.iter().map(|(_, value)| value))
    }
}

impl Turn {
    fn shares_row(&self, other: &Self) -> bool {
        self.is_row && other.is_row && self.place == other.place
    }
}

impl Chart {
    fn turns(&self, events: &[Arrivals]) -> Vec<Turn> {
        let mut turns = Vec::new();
        for (source, (own, &(_, rank))) in events.iter().zip(&self.sources).enumerate() {
            turns.extend(own.rows.iter().map(|&row| {
                let (stamp, row, is_row) = (own.stamp(row), row as usize, own.row_numbers.is_some());
                let place = own.row_numbers.map_or(own.times[row].place().into(), |numbers| numbers[row]);
                Turn { stamp, rank, is_row, place, source, row }
            }));
        }
        if self.shares_ranks {
            turns.sort_by_key(|turn| (turn.stamp, turn.is_row, turn.place, turn.rank));
            for same in turns.chunk_by_mut(Turn::shares_row) {
                let least = same[0].rank;
                same.iter_mut().for_each(|turn| turn.rank = least);
            }
        }
        turns.sort();
        turns
    }

    fn read<'a>(&'a self, edge: &'a Edge, scene: Scene<'a>) -> Readings<'a> {
        let Cause::Event(event) = edge.cause else { return Readings::default() };
        let events = self.sources[event].0.of;
        let is_signal = |leaf: &ValueId| !matches!(scene.program[*leaf].value, Value::Attribute(_));
        let plain = edge.guard.as_ref().filter(|guard| guard.leaves().all(|leaf| is_signal(&leaf)));
        let others = edge.formulas().skip(usize::from(plain.is_some()));
        let signals = others.flat_map(Formula::leaves).filter(is_signal).map(|leaf| (leaf, scene.sample(leaf, events)));
        Readings { signals: signals.collect(), guard: plain.map(|guard| scene.evaluate(guard, events)) }
    }

    fn enter(&self, state: usize, since: Time, variables: Vec<Cell>) -> Instance {
        Instance { state, since, deadline: self.deadline(state, since, since), variables, certainty: Certainty::Sure }
    }

    /// The first timeout of a state that is due after `now`.
    fn deadline(&self, state: usize, since: Time, now: Time) -> Option<Time> {
        let timeouts = self.exits[state].iter().filter_map(|&edge| match self.edges[edge].cause {
            Cause::Timeout(length) => since.checked_add(length),
            Cause::Event(_) => None,
        });
        timeouts.filter(|&due| due > now).min()
    }

    /// A guard that reads a missing value does not hold.
    fn choose(&self, instance: &Instance, stimulus: &Stimulus) -> Choice {
        let mut unknown_fault = None;
        let taken = self.exits[instance.state].iter().copied().find(|&number| {
            let edge = &self.edges[number];
            let is_fault = || edge.to.is_some_and(|to| self.states[to].is_error);
            // As in `never rises(p)`, a first value does not break an unconditional prohibition.
            if edge.cause != stimulus.cause || (stimulus.is_assumed && edge.guard.is_none() && is_fault()) {
                return false;
            }
            let truth = match (stimulus.readings.get(number).and_then(|own| own.guard.as_ref()), &edge.guard) {
                (Some(known), _) => known.truth(stimulus.row),
                (None, Some(guard)) => match stimulus.evaluate(guard, number, instance) {
                    Cell::Missing => None,
                    cell => Some(cell.float().abs() > 0.0),
                },
                (None, None) => Some(true),
            };
            if truth.is_none() && is_fault() {
                unknown_fault.get_or_insert(number);
            }
            truth == Some(true)
        });
        Choice { taken, unknown_fault }
    }

    /// Whether an interval may yet come of the time that an instance has spent in its state.
    fn is_timed(&self, instance: &Instance) -> bool {
        instance.deadline.is_some() || self.is_listed[instance.state] || self.states[instance.state].must_be_left
    }
}

impl Stimulus<'_> {
    fn evaluate(&self, formula: &Formula, edge: usize, instance: &Instance) -> Cell {
        let field = formula.evaluate(1, |leaf| {
            let cell = match self.scene.program[leaf].value {
                Value::Attribute(Attribute::Variable(number)) => instance.variables[number].clone(),
                Value::Attribute(Attribute::Begin) => Cell::Int(instance.since),
                Value::Attribute(Attribute::Duration) => Cell::Int(self.stamp.saturating_sub(instance.since)),
                Value::Attribute(_) => Cell::Int(self.stamp),
                _ => {
                    let found = self.readings[edge].signals.iter().find(|(known, _)| *known == leaf);
                    found.map_or(Cell::Missing, |(_, field)| field.cell(self.row))
                }
            };
            Field::of_cells([&cell].into_iter())
        });
        field.cell(0)
    }
}

impl Fleet {
    fn new(memory: Certainty, has_begun: bool) -> Self {
        Self { instances: HashMap::default(), deadlines: BTreeSet::new(), entries: BTreeSet::new(), memory, has_begun }
    }

    /// Fires the timeouts that are due before `now`. An event at the very deadline is in time.
    #[inline]
    fn time_out(&mut self, chart: &Chart, now: Time, scene: Scene, out: &mut Flow) {
        while let Some((stamp, key)) = self.deadlines.first().filter(|(due, _)| *due < now).cloned() {
            let cause = Cause::Timeout(stamp - self.instances[&key].since);
            self.apply(chart, &key, &Stimulus { cause, stamp, row: 0, is_assumed: false, readings: &[], scene }, out);
        }
    }

    #[inline]
    fn choose(&self, chart: &Chart, key: &Key, stimulus: &Stimulus) -> Choice {
        match self.instances.get(key) {
            Some(known) => chart.choose(known, stimulus),
            None => chart.choose(&chart.enter(0, stimulus.stamp, chart.initial.clone()), stimulus),
        }
    }

    fn apply(&mut self, chart: &Chart, key: &Key, stimulus: &Stimulus, out: &mut Flow) {
        let (now, is_timeout) = (stimulus.stamp, matches!(stimulus.cause, Cause::Timeout(_)));
        let fresh = || chart.enter(0, now, chart.initial.clone());
        let Choice { taken: chosen, unknown_fault } = self.choose(chart, key, stimulus);
        if let Some(number) = unknown_fault {
            let fault = Interval::new(now, now, Some(key.clone()), Box::default());
            out.members.push(Interval { story: Story::UnknownGuard(number as u32), ..fault }.at_most(Certainty::Maybe));
        }
        if chosen.is_none() && !is_timeout {
            return;
        }
        let mut instance = self.release(key).unwrap_or_else(fresh);
        if is_timeout {
            instance.deadline = chart.deadline(instance.state, instance.since, now);
        }
        let Some(number) = chosen else { return self.keep(chart, key, instance) };
        let edge = &chart.edges[number];
        let values = edge.assignments.iter().map(|(at, value)| (*at, stimulus.evaluate(value, number, &instance)));
        values.collect::<Vec<_>>().into_iter().for_each(|(at, cell)| instance.variables[at] = cell);
        let Some(to) = edge.to else { return self.keep(chart, key, instance) };
        let certainty = if stimulus.is_assumed { Certainty::Maybe } else { instance.certainty };
        let interval = |begin, story| {
            Interval { story, ..Interval::new(begin, now, Some(key.clone()), Box::default()) }
                .at_most(self.memory.min(certainty))
        };
        if chart.is_listed[instance.state] {
            out.asides.push(interval(instance.since, Story::Stay(instance.state as u32)));
        }
        if chart.states[to].is_error {
            out.members.push(interval(if is_timeout { instance.since } else { now }, Story::Fault(number as u32)));
        }
        if !chart.states[to].is_error && !chart.states[to].is_final {
            let entered = chart.enter(to, now, instance.variables);
            self.keep(chart, key, if to == 0 { entered } else { Instance { certainty, ..entered } });
        } else if !chart.is_keyed && !is_timeout {
            self.keep(chart, key, fresh());
        }
    }

    fn release(&mut self, key: &Key) -> Option<Instance> {
        let (key, instance) = self.instances.remove_entry(key)?;
        instance.deadline.map(|due| self.deadlines.remove(&(due, key.clone())));
        self.entries.remove(&(instance.since, key));
        Some(instance)
    }

    fn keep(&mut self, chart: &Chart, key: &Key, instance: Instance) {
        let is_timed = chart.is_timed(&instance);
        if is_timed || !chart.is_keyed || instance.state > 0 || instance.variables != chart.initial || chart.reads_entry
        {
            self.deadlines.extend(instance.deadline.map(|due| (due, key.clone())));
            self.entries.extend(is_timed.then(|| (instance.since, key.clone())));
            self.instances.insert(key.clone(), instance);
        }
    }

    fn finish(&mut self, chart: &Chart, complete: bool, now: Time, out: &mut Flow) {
        for (since, key) in std::mem::take(&mut self.entries) {
            let Instance { state, certainty, .. } = self.instances[&key];
            let stay = Interval::new(since, now, Some(key), Box::default()).at_most(self.memory.min(certainty));
            if chart.is_listed[state] {
                out.asides.push(Interval { story: Story::Stay(state as u32), is_cut: [false, true], ..stay.clone() });
            }
            if chart.states[state].must_be_left {
                let certainty = if complete { Certainty::Sure } else { Certainty::Maybe };
                out.members.push(Interval { story: Story::Stuck(state as u32), ..stay }.at_most(certainty));
            }
        }
    }
}
