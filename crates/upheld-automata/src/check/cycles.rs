//! Finds a cycle that pays every debt, through the strongly connected components of a product.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::automaton::Debts;

#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub target: u32,
    /// Which of its source's moves it is.
    pub choice: u32,
    pub mark: u64,
}

/// The arcs of node `n` are `arcs[starts[n]..starts[n + 1]]`.
#[derive(Debug, Default)]
pub(super) struct Arcs {
    pub starts: Vec<usize>,
    pub arcs: Vec<Arc>,
}

/// The debts of an arc with a given mark, or `None` if a cycle may not use it.
pub(super) type Toll<'a> = &'a dyn Fn(u64) -> Option<Debts>;

const UNSEEN: u32 = u32::MAX;

impl Arcs {
    fn of(&self, node: u32) -> &[Arc] {
        &self.arcs[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// A cycle on which no debt is owed at every arc, as each node and the choice made there. It starts at the
    /// earliest node that lies on such a cycle.
    pub fn paying_cycle(&self, toll: Toll) -> Option<Vec<(u32, u32)>> {
        let component = self.components(toll);
        let inner = |node: u32| {
            let inside = |arc: &&Arc| component[arc.target as usize] == component[node as usize];
            self.of(node).iter().filter(inside).filter_map(|arc| Some((*arc, toll(arc.mark)?))).collect::<Vec<_>>()
        };
        let mut nodes = 0..component.len() as u32;
        let mut unpaid: Vec<Option<Debts>> = vec![None; component.len()];
        for node in nodes.clone() {
            let owed = &mut unpaid[component[node as usize] as usize];
            inner(node).iter().for_each(|(_, debts)| *owed = Some(owed.unwrap_or(Debts::MAX) & debts));
        }
        let start = nodes.find(|&node| unpaid[component[node as usize] as usize] == Some(0))?;

        let (mut cycle, mut at, mut owed) = (Vec::new(), start, Debts::MAX);
        while owed != 0 || at != start {
            let is_goal = |arc: Arc, debts| if owed == 0 { arc.target == start } else { owed & debts != owed };
            for (source, arc, debts) in shortest_path(at, inner, is_goal) {
                cycle.push((source, arc.choice));
                (at, owed) = (arc.target, owed & debts);
            }
        }
        Some(cycle)
    }

    /// Tarjan's algorithm, without recursion. Names each component after one of its nodes.
    fn components(&self, toll: Toll) -> Vec<u32> {
        let count = self.starts.len() - 1;
        let (mut order, mut low, mut component) = (vec![UNSEEN; count], vec![0; count], vec![UNSEEN; count]);
        let (mut open, mut visited) = (Vec::new(), 0);
        for root in 0..count {
            let mut path = if order[root] == UNSEEN { vec![(root, 0)] } else { continue };
            while let Some((node, next)) = path.pop() {
                if order[node] == UNSEEN {
                    (order[node], low[node]) = (visited, visited);
                    visited += 1;
                    open.push(node);
                }
                if let Some(arc) = self.of(node as u32).get(next) {
                    let (target, allowed) = (arc.target as usize, toll(arc.mark).is_some());
                    if allowed && order[target] == UNSEEN {
                        path.extend([(node, next), (target, 0)]);
                        continue;
                    }
                    if allowed && component[target] == UNSEEN {
                        low[node] = low[node].min(low[target]);
                    }
                    path.push((node, next + 1));
                } else if low[node] == order[node] {
                    while component[node] == UNSEEN {
                        component[open.pop().expect("the node is still open")] = node as u32;
                    }
                }
            }
        }
        component
    }
}

/// The shortest path whose last arc is a goal, which must exist.
fn shortest_path(
    start: u32,
    arcs: impl Fn(u32) -> Vec<(Arc, Debts)>,
    is_goal: impl Fn(Arc, Debts) -> bool,
) -> Vec<(u32, Arc, Debts)> {
    let mut reached_by = FxHashMap::from_iter([(start, None)]);
    let mut queue = VecDeque::from([start]);
    loop {
        let node = queue.pop_front().expect("the component holds a goal");
        for (arc, debts) in arcs(node) {
            if is_goal(arc, debts) {
                let mut path: Vec<_> =
                    std::iter::successors(Some((node, arc, debts)), |step| reached_by[&step.0]).collect();
                path.reverse();
                return path;
            }
            reached_by.entry(arc.target).or_insert_with(|| {
                queue.push_back(arc.target);
                Some((node, arc, debts))
            });
        }
    }
}
