//! A breadth-first search, one tick at a time, that can retrace the way to any state.

use std::collections::BTreeMap;

use super::graph::Edge;
use super::lattice::Place;
use super::{Graph, Search, bits};

/// A state: a node, and the lead obstacle's place.
pub type Stop = (usize, Place);

/// A set of places, as its words that are not zero, each after its index.
type Sparse = Vec<(usize, u64)>;

/// For each earlier tick, the nodes with the places that were new then.
pub struct Trail(Vec<Vec<(usize, Sparse)>>);

impl Trail {
    /// A shortest way from a start to a state of the current tick, both included.
    pub fn retrace(&self, graph: &Graph, last: Stop) -> Vec<Stop> {
        let lattice = graph.lattice();
        let mut stops = vec![last];
        for layer in self.0.iter().rev() {
            let (to, place) = stops[stops.len() - 1];
            let earlier = layer.iter().find_map(|(node, words)| {
                let is_new = |index: usize| {
                    let found = words.binary_search_by_key(&(index / 64), |&(at, _)| at);
                    found.is_ok_and(|found| bits::contains(&[words[found].1], index % 64))
                };
                let edge = graph.known_edges(*node).iter().find(|edge| edge.to.contains(&to))?;
                let leads = |from: &Place| bits::contains(&edge.guard, from.point) && is_new(lattice.index(*from));
                Some((*node, lattice.predecessors(place).find(leads)?))
            });
            stops.push(earlier.expect("each state of a layer came from one of the layer before"));
        }
        stops.reverse();
        stops
    }
}

/// Shows `inspect` each edge, with its node and the places that are new there, until it finds something.
pub fn breadth_first<T>(
    graph: &mut Graph,
    mut inspect: impl FnMut(&Graph, &Trail, usize, &Edge, &[u64]) -> Search<Option<T>>,
) -> Search<Option<T>> {
    let start = graph.starting_places();
    // A node may at once have a set that it has seen, one for this tick and one for the next.
    let node_bytes = 3 * size_of_val(&start[..]);
    graph.budget.spend(node_bytes.saturating_mul(graph.starts))?;
    let mut layer: BTreeMap<usize, Vec<u64>> = (0..graph.starts).map(|node| (node, start.clone())).collect();
    let (mut seen, mut trail) = (layer.clone(), Trail(Vec::new()));
    while !layer.is_empty() {
        let (mut next_layer, mut kept) = (BTreeMap::<usize, Vec<u64>>::new(), Vec::new());
        for (node, places) in layer {
            for edge in graph.edges(node)?.iter() {
                let Some(next) = graph.lattice().advance(&places, &edge.guard) else { continue };
                if let Some(found) = inspect(graph, &trail, node, edge, &places)? {
                    return Ok(Some(found));
                }
                for &to in &edge.to {
                    if !seen.contains_key(&to) {
                        graph.budget.spend(node_bytes)?;
                    }
                    let (seen, mut new) = (seen.entry(to).or_insert_with(|| vec![0; next.len()]), next.clone());
                    bits::remove(&mut new, seen);
                    if !bits::is_empty(&new) {
                        bits::add(seen, &new);
                        next_layer.entry(to).and_modify(|places| bits::add(places, &new)).or_insert(new);
                    }
                }
            }
            let mut words: Sparse = places.into_iter().enumerate().filter(|&(_, word)| word != 0).collect();
            words.shrink_to_fit();
            graph.budget.spend(size_of_val(&words[..]) + 64)?;
            kept.push((node, words));
        }
        trail.0.push(kept);
        layer = next_layer;
    }
    Ok(None)
}
