//! Sets of intervals, a batch at a time.
//!
//! Each set hands on the members that a batch has decided, in any order, with a [`Frontier`] that no later member
//! lies before. What reads a set keeps only what may still meet something beyond that frontier, so memory follows the
//! number of intervals that are open or waiting, and not the length of the run.

mod claims;
mod combine;
mod events;
mod filter;
mod flow;
mod formula;
mod join;
mod key;
mod listing;
mod machine;
mod open;
mod pairs;
mod relation;
mod review;
mod shelf;
mod stretches;
mod totals;
mod words;

use std::ops::Index;

use upheld_signal::{Batch, Time};
use upheld_spec::Program;
use upheld_spec::program::{Outcome, Set, SetId, ValueId};

use crate::engine::{Clock, Engine, Task};
use crate::truncation::Truncation;
use crate::values::Signals;
pub use claims::Claims;
pub use flow::{Certainty, Flow, Shape};
use flow::{Frontier, Story};
use formula::Formula;
pub use listing::{Lister, Member};

/// What a set sees of the current batch.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub program: &'a Program,
    pub signals: &'a Signals,
    pub batch: &'a Batch,
    pub clock: &'a Clock,
    pub truncation: Option<&'a Truncation>,
}

impl Scene<'_> {
    /// The last stamp so far.
    fn now(&self) -> Time {
        self.clock.until.stamp().saturating_sub(1)
    }

    /// The stamps about which this batch shows that nothing is known: a lost span, or all after a run that is cut off.
    fn loss(&self) -> Option<[Time; 2]> {
        match self.clock.ending {
            Some(complete) => (!complete).then_some([self.now(), Time::MAX]),
            None => self.clock.lost.then_some([self.clock.from.stamp(), self.now()]),
        }
    }
}

#[derive(Clone)]
enum Node {
    Events(events::Points),
    While(stretches::While),
    Pairs(Box<pairs::Pairs>),
    Outcome(SetId, Outcome),
    Where(filter::Filter),
    Related(Box<join::Joiner>),
    Combined(Box<combine::Combiner>),
    Machine(Box<machine::Runner>),
    Stays(SetId, usize),
    Run(totals::Totals),
}

#[derive(Clone, Default)]
pub struct Sets {
    /// `None` for a set that nothing asks for.
    nodes: Vec<Option<Node>>,
    flows: Vec<Flow>,
    /// For each set, how many read it. The only one may take its members away.
    readers: Vec<usize>,
    /// For each set, the signals that it reads and that have had no value yet.
    unborn: Vec<Vec<Need>>,
}

/// A signal that is read at some events, or with none at all times.
#[derive(Clone)]
struct Need {
    signal: ValueId,
    events: Option<ValueId>,
}

impl Index<SetId> for Sets {
    type Output = Flow;
    fn index(&self, id: SetId) -> &Flow {
        &self.flows[id.0]
    }
}

/// Schedules what one set reads.
pub struct Builder<'a> {
    engine: &'a mut Engine,
    program: &'a Program,
    needs: Vec<Need>,
}

impl Builder<'_> {
    fn signal(&mut self, signal: ValueId, events: ValueId) {
        self.engine.want_value(self.program, signal);
        self.engine.signals.keep_held(signal);
        self.needs.push(Need { signal, events: Some(events) });
    }

    fn formula(&mut self, root: ValueId) -> Formula {
        Formula::new(self.program, root, self.engine)
    }
}

impl Engine {
    pub fn want_set(&mut self, program: &Program, root: SetId) {
        self.sets.nodes.resize_with(program.sets.len(), || None);
        self.sets.flows.resize_with(program.sets.len(), Flow::default);
        self.sets.unborn.resize_with(program.sets.len(), Vec::new);
        self.sets.readers.resize(program.sets.len(), 0);
        self.sets.readers[root.0] += 1;
        for id in program.sets_under(root) {
            if self.sets.nodes[id.0].is_some() {
                continue;
            }
            let (mut builder, carried) = (Builder { engine: self, program, needs: Vec::new() }, &program[id].carried);
            let build = &mut builder;
            let node = match &program[id].set {
                Set::Events(events) => Node::Events(events::Points::new(events, carried, build)),
                &Set::While(truth) => Node::While(stretches::While::new(truth, carried, build)),
                Set::Pairs(pairing) => Node::Pairs(Box::new(pairs::Pairs::new(pairing, carried, build))),
                &Set::Outcome(of, outcome) => Node::Outcome(of, outcome),
                &Set::Where(of, test) => Node::Where(filter::Filter::new(of, test, build)),
                Set::Related(join) => Node::Related(Box::new(join::Joiner::new(join, build))),
                &Set::Combined(how, sides) => Node::Combined(Box::new(combine::Combiner::new(how, sides, program))),
                Set::Machine(machine) => Node::Machine(Box::new(machine::Runner::new(id, machine, build))),
                &Set::Stays(machine, state) => Node::Stays(machine, state),
                &Set::Run(test) => Node::Run(totals::Totals::new(id, test, build)),
            };
            self.sets.unborn[id.0] = builder.needs;
            program.operand_sets(id).into_iter().for_each(|of| self.sets.readers[of.0] += 1);
            self.sets.nodes[id.0] = Some(node);
            self.plan(Task::Set(id));
        }
    }
}

impl Sets {
    pub fn advance(&mut self, id: SetId, scene: Scene) {
        let (flows, rest) = self.flows.split_at_mut(id.0);
        let (out, (nodes, [Some(node), ..])) = (&mut rest[0], self.nodes.split_at_mut(id.0)) else { return };
        out.clear();
        match node {
            Node::Events(points) => points.advance(scene, out),
            Node::While(stretches) => stretches.advance(scene, out),
            Node::Pairs(pairs) => pairs.advance(scene, out),
            Node::Outcome(of, Outcome::Ended) => {
                if self.readers[of.0] == 1 {
                    std::mem::swap(&mut out.members, &mut flows[of.0].members);
                } else {
                    out.members.extend_from_slice(&flows[of.0].members);
                }
                if !flows[of.0].is_plain {
                    out.retain_ended(scene.clock.has_lost || scene.clock.ending == Some(false));
                }
                out.follow(&flows[of.0]);
            }
            Node::Outcome(of, Outcome::Unended) => {
                out.select(&flows[of.0], true, |stray| stray.story == Story::Unended)
            }
            Node::Outcome(of, Outcome::Unstarted) => {
                out.select(&flows[of.0], true, |stray| stray.story == Story::Unstarted);
            }
            Node::Where(filter) => filter.advance(scene, flows, out),
            Node::Related(joiner) => joiner.advance(scene, nodes, flows, out),
            Node::Combined(combiner) => combiner.advance(scene, flows, out),
            Node::Machine(runner) => runner.advance(scene, out),
            Node::Stays(of, state) => out.select(&flows[of.0], true, |stay| stay.story == Story::Stay(*state as u32)),
            Node::Run(totals) => totals.advance(scene, flows, out),
        }
        if scene.clock.ending.is_some() {
            out.frontier = Frontier::at(Time::MAX);
        }
        out.count(scene.clock.start.stamp());
        self.unborn[id.0].retain_mut(|need| {
            need.events.take_if(|events| !scene.signals.times(*events).is_empty());
            scene.signals.times(need.signal).is_empty()
        });
    }

    /// A signal that a set had to read, and that never had a value.
    fn missing_signal(&self, id: SetId) -> Option<ValueId> {
        self.unborn[id.0].iter().find(|need| need.events.is_none()).map(|need| need.signal)
    }
}
