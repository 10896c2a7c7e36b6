//! The states of the arm and the lesser obstacles, found as the search needs them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::choices::each_combination;
use super::lattice::{Lattice, Place};
use super::perception::Perception;
use super::{Budget, Model, Search, bits, danger};
use crate::drive::{State, Step};
use crate::{Options, Progress, Scenario};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub arm: State,
    /// The arm's earlier poses, the latest first, as far back as a sensor that it carries needs them.
    pub poses: Vec<State>,
    /// Every obstacle but the lead, in order.
    pub others: Vec<Place>,
}

/// One thing that the arm may do in a tick. No two edges of a node lead to the same state of the arm.
pub(super) struct Edge {
    pub step: Step,
    /// The lead obstacle's points that may cause it.
    pub guard: Vec<u64>,
    /// A node for each way that the other obstacles may move.
    pub to: Vec<usize>,
    /// For each obstacle, the places that may collide: one plane if the heading does not matter, or empty for none.
    pub danger: Rc<[Vec<u64>]>,
}

struct Node {
    key: Rc<Key>,
    edges: Option<Rc<[Edge]>>,
}

pub(crate) struct Graph<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) model: Model,
    pub(super) budget: Budget<'a>,
    /// The obstacle with the most places.
    pub(super) lead: usize,
    pub(super) lattices: Vec<Lattice>,
    pub(super) perceptions: Vec<Perception>,
    /// The nodes from 0 up to this are where the search starts.
    pub(super) starts: usize,
    nodes: Vec<Node>,
    by_key: FxHashMap<Rc<Key>, usize>,
    dangers: FxHashMap<Step, Rc<[Vec<u64>]>>,
}

impl<'a> Graph<'a> {
    pub fn new(scenario: &'a Scenario, model: Model, options: Options<'a>, stage: &'static str) -> Search<Self> {
        let mut budget = Budget { options, progress: Progress { stage, arm_states: 0, bytes: 0 } };
        let obstacles = &scenario.obstacles;
        let lattice = |obstacle| Lattice::new(obstacle, scenario.cell, model, &mut budget);
        let lattices: Vec<_> = obstacles.iter().map(lattice).collect::<Search<_>>()?;
        let perception = |(obstacle, lattice)| Perception::new(scenario, obstacle, lattice, model);
        let perceptions = obstacles.iter().zip(&lattices).map(perception).collect();
        let size = |&index: &usize| bits::count(&lattices[index].all) * lattices[index].headings as u64;
        let lead = (0..lattices.len()).max_by_key(size).unwrap_or(0);
        let (nodes, by_key, dangers) = Default::default();
        let mut graph =
            Self { scenario, model, budget, lead, lattices, perceptions, starts: 0, nodes, by_key, dangers };

        let carried = scenario.sensors.iter().filter(|sensor| sensor.view_moves(&scenario.chain));
        let arm = scenario.drive.start();
        let poses = vec![arm; carried.map(|sensor| sensor.delay).max().unwrap_or(0)];
        let starts: Vec<Vec<_>> =
            graph.other_lattices().map(|lattice| lattice.members(&lattice.starts).collect()).collect();
        each_combination(&starts, |others| {
            graph.node(Key { arm, poses: poses.clone(), others: others.to_vec() }).map(drop)
        })?;
        graph.starts = graph.nodes.len();
        Ok(graph)
    }

    /// The lead obstacle's.
    pub(super) fn lattice(&self) -> &Lattice {
        &self.lattices[self.lead]
    }

    fn other_lattices(&self) -> impl Iterator<Item = &Lattice> {
        self.lattices[..self.lead].iter().chain(&self.lattices[self.lead + 1..])
    }

    /// The lead obstacle's places at each starting node.
    pub(super) fn starting_places(&self) -> Vec<u64> {
        let mut places = self.lattice().places();
        bits::add(&mut places, &self.lattice().starts);
        places
    }

    pub(super) fn key(&self, node: usize) -> &Key {
        &self.nodes[node].key
    }

    /// Each obstacle's place, and `None` for the lead.
    pub(super) fn places(&self, key: &Key) -> impl Iterator<Item = Option<Place>> {
        let (before, after) = key.others.split_at(self.lead);
        before.iter().copied().map(Some).chain([None]).chain(after.iter().copied().map(Some))
    }

    fn node(&mut self, key: Key) -> Search<usize> {
        if let Some(&node) = self.by_key.get(&key) {
            return Ok(node);
        }
        // The constant covers this node's entries in the tables, here and in a search, while they double in size.
        self.budget.spend(size_of::<Key>() + size_of_val(&key.poses[..]) + size_of_val(&key.others[..]) + 320)?;
        self.budget.progress.arm_states += 1;
        let key = Rc::new(key);
        self.by_key.insert(key.clone(), self.nodes.len());
        self.nodes.push(Node { key, edges: None });
        Ok(self.nodes.len() - 1)
    }

    /// The edges of a node, if they have been asked for.
    pub(super) fn known_edges(&self, node: usize) -> &[Edge] {
        self.nodes[node].edges.as_deref().unwrap_or_default()
    }

    pub(super) fn edges(&mut self, node: usize) -> Search<Rc<[Edge]>> {
        self.budget.report()?;
        if let Some(edges) = &self.nodes[node].edges {
            return Ok(edges.clone());
        }
        let key = self.nodes[node].key.clone();
        let poses: Vec<_> =
            [key.arm.pose_only()].into_iter().chain(key.poses.iter().copied()).take(key.poses.len()).collect();
        let moves = self.other_lattices().zip(&key.others).map(|(lattice, &place)| lattice.successors(place).collect());
        let moves: Vec<Vec<_>> = moves.collect();
        let mut edges = Vec::new();
        for (arm, guard) in self.choices(&key)? {
            let mut to = Vec::new();
            each_combination(&moves, |others| {
                to.push(self.node(Key { arm, poses: poses.clone(), others: others.to_vec() })?);
                self.budget.spend(2 * size_of::<usize>())
            })?;
            self.budget.spend(size_of::<Edge>() + size_of_val(&guard[..]) + 64)?;
            let step = Step { from: key.arm, to: arm };
            edges.push(Edge { step, guard, to, danger: self.danger(step)? });
        }
        Ok(self.nodes[node].edges.insert(edges.into()).clone())
    }

    fn danger(&mut self, step: Step) -> Search<Rc<[Vec<u64>]>> {
        let (scenario, model) = (self.scenario, self.model);
        let from = State { memory: 0, ..step.from };
        let step = Step { from, to: if model == Model::Sampled { from } else { State { memory: 0, ..step.to } } };
        if let Some(danger) = self.dangers.get(&step) {
            return Ok(danger.clone());
        }
        let mut all = Vec::new();
        for (obstacle, lattice) in scenario.obstacles.iter().zip(&self.lattices) {
            let mut danger = match model {
                Model::Cover | Model::Exact => danger::swept(scenario, obstacle, lattice, &step),
                Model::Sampled => danger::sampled(scenario, obstacle, lattice, &from)?,
            };
            if bits::is_empty(&danger) {
                danger = Vec::new();
            } else if model == Model::Sampled && scenario.delay() > 0 {
                danger =
                    (0..scenario.delay()).fold(danger.repeat(lattice.headings), |later, _| lattice.retreat(&later));
            }
            self.budget.spend(size_of_val(&danger[..]) + 3 * size_of::<Step>())?;
            all.push(danger);
        }
        Ok(self.dangers.entry(step).insert_entry(all.into()).get().clone())
    }

    /// Each obstacle that may collide during an edge of a node, with those of the lead's `places` in which it may.
    pub(super) fn threats(&self, node: usize, edge: &Edge, places: &[u64]) -> Vec<(usize, Vec<u64>)> {
        let mut threats = Vec::new();
        for ((obstacle, other), danger) in self.places(self.key(node)).enumerate().zip(edge.danger.iter()) {
            let threatens = |place| bits::contains(danger, self.lattices[obstacle].index(place) % (danger.len() * 64));
            if danger.is_empty() || !other.is_none_or(threatens) {
                continue;
            }
            let mut colliding = places.to_vec();
            colliding.chunks_mut(edge.guard.len()).for_each(|plane| bits::keep(plane, &edge.guard));
            if other.is_none() {
                colliding.chunks_mut(danger.len()).for_each(|part| bits::keep(part, danger));
            }
            if !bits::is_empty(&colliding) {
                threats.push((obstacle, colliding));
            }
        }
        threats
    }
}
