//! A system as the checker sees it, and several copies of it that move in step.

use super::{Letter, Limits, Unfinished};
use crate::Numbering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub letter: Letter,
    pub target: u32,
    /// The caller's name for the step, by which witnesses refer to it.
    pub label: u32,
}

/// A run is a path from state 0. It need not be deterministic.
#[derive(Clone, Debug)]
pub struct Graph {
    edges: Vec<Vec<Edge>>,
    letters: u32,
}

/// Several letters or states, as the digits of one number. The first run's is the lowest.
pub(super) type Tuple = u128;

/// The letters and the targets of one step of several runs.
pub(super) type Move = (Tuple, Tuple);

impl Graph {
    /// Takes the edges of each state. Of those that differ only in their label, the first is kept.
    pub fn new(mut edges: Vec<Vec<Edge>>) -> Self {
        for out in &mut edges {
            let mut seen = rustc_hash::FxHashSet::default();
            out.retain(|edge| seen.insert((edge.letter, edge.target)));
        }
        let letters = edges.iter().flatten().map(|edge| edge.letter + 1).max().unwrap_or(1);
        Self { edges, letters }
    }

    /// Drops the edges that lie on no infinite run, and says whether a run could take any of them.
    pub fn drop_dead_ends(&mut self) -> bool {
        let mut sources = vec![Vec::new(); self.edges.len()];
        let mut queue = vec![0];
        let mut reached = vec![false; self.edges.len()];
        while let Some(state) = queue.pop() {
            if !std::mem::replace(&mut reached[state], true) {
                self.edges[state].iter().for_each(|edge| sources[edge.target as usize].push(state));
                queue.extend(self.edges[state].iter().map(|edge| edge.target as usize));
            }
        }
        let mut exits: Vec<_> = self.edges.iter().map(Vec::len).collect();
        queue.extend((0..exits.len()).filter(|&state| reached[state] && exits[state] == 0));
        let any = !queue.is_empty();
        while let Some(dead) = queue.pop() {
            for &source in &sources[dead] {
                exits[source] -= 1;
                queue.extend((exits[source] == 0).then_some(source));
            }
        }
        self.edges.iter_mut().for_each(|out| out.retain(|edge| exits[edge.target as usize] > 0));
        any
    }

    /// The same runs, but each letter stands for the last `depth + 1` letters, which are listed too, oldest first.
    /// Until a run is that long, its first letter fills the gap.
    pub fn remembering(&self, depth: usize, limits: Limits) -> Result<(Self, Vec<Vec<Letter>>), Unfinished> {
        let (mut states, mut windows, mut edges) = (Numbering::default(), Numbering::default(), Vec::new());
        states.number((0, Vec::new()));
        while let Some((state, past)) = states.values().get(edges.len()).cloned() {
            limits.allow(states.values().len() * (depth + 1))?;
            let follow = |edge: &Edge| {
                let mut window = past.clone();
                window.resize(depth + 1, edge.letter);
                let target = states.number((edge.target, window[1..].to_vec()));
                Edge { letter: windows.number(window), target, label: edge.label }
            };
            edges.push(self.edges[state as usize].iter().map(follow).collect());
        }
        Ok((Self::new(edges), windows.values().to_vec()))
    }

    pub fn has_runs(&self) -> bool {
        !self.edges[0].is_empty()
    }

    pub(super) fn letters(&self) -> u32 {
        self.letters
    }

    pub(super) fn fits(&self, runs: u32) -> Result<(), Unfinished> {
        let base = Tuple::from(self.letters).max(self.edges.len() as Tuple);
        base.checked_pow(runs).map(drop).ok_or(Unfinished::TooLarge)
    }

    /// Appends every way for `runs` copies to take a step from `states`.
    pub(super) fn moves(
        &self,
        states: Tuple,
        runs: u32,
        limits: Limits,
        all: &mut Vec<Move>,
    ) -> Result<(), Unfinished> {
        let start = all.len();
        all.push((0, 0));
        let (mut letter_unit, mut state_unit) = (1, 1);
        for state in digits(states, self.edges.len() as u32, runs) {
            let end = all.len();
            limits.allow((end - start) * self.edges[state as usize].len())?;
            for index in start..end {
                let (letters, targets) = all[index];
                all.extend(self.edges[state as usize].iter().map(|edge| {
                    (letters + letter_unit * Tuple::from(edge.letter), targets + state_unit * Tuple::from(edge.target))
                }));
            }
            all.drain(start..end);
            letter_unit *= Tuple::from(self.letters);
            state_unit *= self.edges.len() as Tuple;
        }
        Ok(())
    }

    /// Each run's label in one of those moves.
    pub(super) fn labels(&self, states: Tuple, runs: u32, mut choice: usize) -> Vec<u32> {
        let mut labels: Vec<_> = digits(states, self.edges.len() as u32, runs).collect();
        for place in labels.iter_mut().rev() {
            let edges = &self.edges[*place as usize];
            *place = edges[choice % edges.len()].label;
            choice /= edges.len();
        }
        labels
    }
}

pub(super) fn digits(mut tuple: Tuple, base: u32, count: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |_| {
        let digit = tuple % Tuple::from(base);
        tuple /= Tuple::from(base);
        digit as u32
    })
}
