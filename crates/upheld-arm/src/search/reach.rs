//! Every reachable state, in whatever order is quickest.

use std::collections::VecDeque;

use super::{Graph, Halt, Search, bits};

#[derive(Debug, Default)]
pub(crate) struct Reached {
    pub states: u64,
    /// Exact only if the search carried on past collisions and was not halted.
    pub colliding: u64,
    pub finishes: bool,
    pub halt: Option<Halt>,
}

/// For each node, the lead obstacle's places. An empty list stands for none.
#[derive(Default)]
struct Frontier {
    reached: Vec<Vec<u64>>,
    /// Reached, but not yet followed.
    pending: Vec<Vec<u64>>,
    /// The nodes with anything pending.
    queue: VecDeque<usize>,
}

impl Frontier {
    fn add(&mut self, graph: &mut Graph, node: usize, places: &[u64]) -> Search<()> {
        if node >= self.reached.len() {
            self.reached.resize(node + 1, Vec::new());
            self.pending.resize(node + 1, Vec::new());
        }
        let (reached, pending) = (&mut self.reached[node], &mut self.pending[node]);
        if reached.is_empty() {
            graph.budget.spend(size_of_val(places))?;
            reached.resize(places.len(), 0);
        }
        if places.iter().zip(&*reached).fold(0, |new, (place, old)| new | place & !old) == 0 {
            return Ok(());
        }
        if pending.is_empty() {
            graph.budget.spend(size_of_val(places))?;
            pending.resize(places.len(), 0);
            self.queue.push_back(node);
        }
        for ((place, old), pending) in places.iter().zip(reached).zip(pending) {
            *pending |= place & !*old;
            *old |= place;
        }
        Ok(())
    }

    fn explore(&mut self, graph: &mut Graph, past_collisions: bool, finishes: &mut bool) -> Search<()> {
        let start = graph.starting_places();
        (0..graph.starts).try_for_each(|node| self.add(graph, node, &start))?;
        while let Some(node) = self.queue.pop_front() {
            let edges = graph.edges(node)?;
            // While the arm rests, let the obstacle go everywhere that it can, so that the arm's moves are followed once.
            if let Some(rest) = edges.iter().find(|edge| edge.to.contains(&node)) {
                let roamed = graph.lattice().roam(&self.pending[node], &rest.guard);
                self.add(graph, node, &roamed)?;
            }
            let places = std::mem::take(&mut self.pending[node]);
            graph.budget.refund(size_of_val(&places[..]));
            for edge in edges.iter() {
                if !past_collisions && !graph.threats(node, edge, &places).is_empty() {
                    return Ok(());
                }
                if edge.to != [node]
                    && let Some(next) = graph.lattice().advance(&places, &edge.guard)
                {
                    *finishes |= graph.scenario.drive.finishes(&edge.step);
                    edge.to.iter().try_for_each(|&to| self.add(graph, to, &next))?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn reach(graph: &mut Graph, past_collisions: bool) -> Reached {
    let (mut frontier, mut found) = (Frontier::default(), Reached::default());
    found.halt = frontier.explore(graph, past_collisions, &mut found.finishes).err();
    for (node, places) in frontier.reached.iter().enumerate().filter(|(_, places)| !places.is_empty()) {
        found.states += bits::count(places);
        let threats = graph.known_edges(node).iter().flat_map(|edge| graph.threats(node, edge, places));
        let colliding = threats.map(|(_, places)| places).reduce(|mut all, more| {
            bits::add(&mut all, &more);
            all
        });
        found.colliding += colliding.map_or(0, |places| bits::count(&places));
    }
    found
}
