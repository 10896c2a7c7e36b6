//! The self-composition of a system, searched breadth first together with an automaton.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::complement::Complement;
use super::cycles::{Arc, Arcs, Toll};
use super::graph::{Move, Tuple, digits};
use super::{Automaton, Bits, Conditions, Graph, Limits, Unfinished};
use crate::Numbering;

/// Moves are gathered until there are this many, so that their conditions are evaluated together.
const BATCH: usize = 4096;
/// How many arcs a search may keep for each state that it may keep.
const ARCS_PER_STATE: usize = 4;
const REMEMBERED_BITS: usize = 1 << 20;

/// Runs of equal length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// For each step, the label of each run's edge.
    pub steps: Vec<Vec<u32>>,
    /// The steps from this one on repeat for ever. With `None`, it does not matter how the runs go on.
    pub repeats_from: Option<usize>,
}

/// Asks whether an automaton accepts some runs of a system.
pub struct Checker<'a> {
    pub automaton: &'a mut dyn Automaton,
    pub conditions: &'a mut dyn Conditions,
    /// How many runs the conditions read.
    pub runs: u32,
    pub limits: Limits<'a>,
}

impl Checker<'_> {
    /// The shortest runs that take the automaton to a final state.
    pub fn finite(self, graph: &Graph) -> Result<Option<Witness>, Unfinished> {
        Product::new(graph, self.runs, self.limits, false).explore(&mut Reader::new(self, graph)?)
    }

    /// Infinite runs that the automaton accepts. The graph must have no dead ends.
    pub fn infinite(self, graph: &Graph) -> Result<Option<Witness>, Unfinished> {
        let mut product = Product::new(graph, self.runs, self.limits, self.automaton.debts().is_some());
        Ok(product.explore(&mut Reader::new(self, graph)?)?.or_else(|| product.lasso(&Some)))
    }

    /// The first `outer` runs, infinite and such that the automaton accepts them with no choice of the others.
    /// The graph must have no dead ends.
    pub fn unmatched(self, graph: &Graph, outer: u32) -> Result<Option<Witness>, Unfinished> {
        let mut product = Product::new(graph, outer, self.limits, true);
        if let Some(witness) = product.explore(&mut Complement::new(Reader::new(self, graph)?, graph, outer))? {
            return Ok(Some(witness));
        }
        let arcs = product.arcs.iter().flat_map(|kept| &kept.arcs);
        let odd: BTreeSet<_> = arcs.map(|arc| arc.mark).filter(|priority| priority % 2 == 1).collect();
        let recurs = |least| product.lasso(&|priority| (priority >= least).then_some(u64::from(priority > least)));
        Ok(odd.into_iter().filter_map(recurs).min_by_key(|witness| witness.steps.len()))
    }
}

/// What watches the runs in a product. It starts in state 0.
pub(super) trait Observer {
    /// Announces the letters of the next calls of `step`.
    fn prepare(&mut self, moves: &[Move]);
    /// Appends the next states, each with a mark.
    fn step(&mut self, state: u32, letters: Tuple, next: &mut Vec<(u32, u64)>) -> Result<(), Unfinished>;
    fn is_final(&self, state: u32) -> bool;
}

/// Runs an automaton over letters, and remembers their bits.
pub(super) struct Reader<'a> {
    pub checker: Checker<'a>,
    letters: u32,
    bits: FxHashMap<Tuple, Bits>,
}

impl<'a> Reader<'a> {
    fn new(checker: Checker<'a>, graph: &Graph) -> Result<Self, Unfinished> {
        graph.fits(checker.runs)?;
        Ok(Self { checker, letters: graph.letters(), bits: FxHashMap::default() })
    }
}

impl Observer for Reader<'_> {
    fn prepare(&mut self, moves: &[Move]) {
        if self.bits.len() > REMEMBERED_BITS {
            self.bits.clear();
        }
        let mut new: Vec<_> =
            moves.iter().map(|step| step.0).filter(|letters| !self.bits.contains_key(letters)).collect();
        new.sort_unstable();
        new.dedup();
        if !new.is_empty() {
            let steps: Vec<_> =
                new.iter().flat_map(|&letters| digits(letters, self.letters, self.checker.runs)).collect();
            self.bits.extend(new.into_iter().zip(self.checker.conditions.evaluate(&steps)));
        }
    }

    fn step(&mut self, state: u32, letters: Tuple, next: &mut Vec<(u32, u64)>) -> Result<(), Unfinished> {
        next.extend(self.checker.automaton.step(state, self.bits[&letters])?);
        Ok(())
    }

    fn is_final(&self, state: u32) -> bool {
        self.checker.automaton.is_final(state)
    }
}

struct Product<'a> {
    graph: &'a Graph,
    runs: u32,
    limits: Limits<'a>,
    /// The runs' states and the observer's. A pair of `u64`s packs more tightly than a `Tuple`.
    nodes: Numbering<([u64; 2], u32)>,
    /// For each node but the first, the node and the choice that first led to it.
    origins: Vec<(u32, u32)>,
    /// Kept only where cycles matter.
    arcs: Option<Arcs>,
}

impl<'a> Product<'a> {
    fn new(graph: &'a Graph, runs: u32, limits: Limits<'a>, keep_arcs: bool) -> Self {
        let mut nodes = Numbering::default();
        nodes.number(([0, 0], 0));
        let arcs = keep_arcs.then(|| Arcs { starts: vec![0], arcs: Vec::new() });
        Self { graph, runs, limits, nodes, origins: vec![(0, 0)], arcs }
    }

    fn states(&self, node: u32) -> Tuple {
        let [low, high] = self.nodes[node].0;
        Tuple::from(high) << 64 | Tuple::from(low)
    }

    /// Visits every node, unless the observer reaches a final state first.
    fn explore(&mut self, observer: &mut dyn Observer) -> Result<Option<Witness>, Unfinished> {
        let (mut moves, mut next, mut done) = (Vec::new(), Vec::new(), 0);
        while done < self.origins.len() {
            let arcs = self.arcs.as_ref().map_or(0, |kept| kept.arcs.len());
            self.limits.allow(self.origins.len().max(arcs / ARCS_PER_STATE))?;
            let mut batch = Vec::new();
            moves.clear();
            while done < self.origins.len() && moves.len() < BATCH {
                let start = moves.len();
                self.graph.moves(self.states(done as u32), self.runs, self.limits, &mut moves)?;
                batch.push((done as u32, start..moves.len()));
                done += 1;
            }
            observer.prepare(&moves);
            for (node, range) in batch {
                for (choice, &(letters, targets)) in (0..).zip(&moves[range]) {
                    observer.step(self.nodes[node].1, letters, &mut next)?;
                    for (state, mark) in next.drain(..) {
                        let target = self.nodes.number(([targets as u64, (targets >> 64) as u64], state));
                        if target as usize == self.origins.len() {
                            self.origins.push((node, choice));
                        }
                        if observer.is_final(state) {
                            return Ok(Some(Witness { steps: self.steps_to(target), repeats_from: None }));
                        }
                        self.arcs.iter_mut().for_each(|kept| kept.arcs.push(Arc { target, choice, mark }));
                    }
                }
                self.arcs.iter_mut().for_each(|kept| kept.starts.push(kept.arcs.len()));
            }
        }
        Ok(None)
    }

    fn labels(&self, (node, choice): (u32, u32)) -> Vec<u32> {
        self.graph.labels(self.states(node), self.runs, choice as usize)
    }

    fn steps_to(&self, mut node: u32) -> Vec<Vec<u32>> {
        let mut steps = Vec::new();
        while node != 0 {
            steps.push(self.labels(self.origins[node as usize]));
            node = self.origins[node as usize].0;
        }
        steps.reverse();
        steps
    }

    fn lasso(&self, toll: Toll) -> Option<Witness> {
        let cycle = self.arcs.as_ref()?.paying_cycle(toll)?;
        let mut steps = self.steps_to(cycle[0].0);
        let repeats_from = Some(steps.len());
        steps.extend(cycle.into_iter().map(|step| self.labels(step)));
        Some(Witness { steps, repeats_from })
    }
}
