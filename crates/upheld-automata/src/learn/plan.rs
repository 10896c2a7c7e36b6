//! Adaptive distinguishing sequences, drawn from what the observation tree already shows.

use crate::{Input, Node, Output, Tree};

/// The next input to give, and how to go on after each output.
#[derive(Debug)]
pub(crate) struct Plan {
    pub input: Input,
    /// The branch that most candidates take is first.
    branches: Vec<(Output, Plan)>,
}

/// What a step's delay costs, so that of two equally telling plans the shorter wins.
const DISCOUNT: f32 = 0.98;
/// The search looks no deeper once it has visited this many nodes.
const EFFORT: usize = 1500;
/// Keeps the recursion within any thread's stack.
const MAX_DEPTH: usize = 256;

impl Plan {
    /// The plan that is expected to rule out most candidates, if one of bounded depth rules out any.
    pub(super) fn best(tree: &Tree, candidates: &[Node]) -> Option<Self> {
        let steps = candidates.iter().map(|&node| Step { input: 0, output: 0, node }).collect();
        let mut search = Search { tree, steps, visited: 0, cut_short: false };
        let mut depth = 4;
        loop {
            search.cut_short = false;
            let (_, plan) = search.best(0, candidates.len(), depth);
            if !search.cut_short || depth >= MAX_DEPTH || (plan.is_some() && search.visited > EFFORT) {
                return plan;
            }
            depth *= 2;
        }
    }

    pub fn after(&self, output: Output) -> Option<&Self> {
        self.branches.iter().find(|branch| branch.0 == output).map(|branch| &branch.1)
    }

    /// The inputs along the likeliest branches.
    pub(super) fn main_line(&self) -> Vec<Input> {
        let line = std::iter::successors(Some(self), |plan| plan.branches.first().map(|branch| &branch.1));
        line.map(|plan| plan.input).collect()
    }
}

#[derive(Clone, Copy)]
struct Step {
    input: Input,
    output: Output,
    node: Node,
}

struct Search<'a> {
    tree: &'a Tree,
    /// A stack with one stretch for each level of the recursion.
    steps: Vec<Step>,
    visited: usize,
    cut_short: bool,
}

impl Search<'_> {
    /// The best plan for the candidates in `steps[from..to]`, and how many ordered pairs of them it separates.
    fn best(&mut self, from: usize, to: usize, depth: usize) -> (f32, Option<Plan>) {
        let (tree, base) = (self.tree, self.steps.len());
        for index in from..to {
            let step = |node| Step { input: tree.input(node), output: tree.output(node), node };
            self.steps.extend(tree.children(self.steps[index].node).map(step));
        }
        self.steps[base..].sort_unstable_by_key(|step| u64::from(step.input) << 32 | u64::from(step.output));
        let top = self.steps.len();
        self.visited += top - base;

        let mut best = (0.0, None);
        let mut start = base;
        while start < top {
            let input = self.steps[start].input;
            let end = start + self.steps[start..top].iter().take_while(|step| step.input == input).count();
            let (mut score, mut hope) = (0.0, 0.0);
            for group in self.steps[start..end].chunk_by(|a, b| a.output == b.output) {
                score += (group.len() * (end - start - group.len())) as f32;
                hope += (group.len() * (group.len() - 1)) as f32 * DISCOUNT;
            }
            if score + hope > best.0 {
                let (later, branches) = self.branches(start, end, depth);
                if score + later > best.0 {
                    best = (score + later, Some(Plan { input, branches }));
                }
            }
            start = end;
        }
        self.steps.truncate(base);
        best
    }

    fn branches(&mut self, mut start: usize, end: usize, depth: usize) -> (f32, Vec<(Output, Plan)>) {
        let (mut total, mut largest, mut branches) = (0.0, 0, Vec::new());
        while start < end {
            let output = self.steps[start].output;
            let size = self.steps[start..end].iter().take_while(|step| step.output == output).count();
            if size > 1 && depth == 1 {
                self.cut_short = true;
            } else if size > 1
                && let (score, Some(plan)) = self.best(start, start + size, depth - 1)
            {
                total += score * DISCOUNT;
                branches.insert(if size > largest { 0 } else { branches.len() }, (output, plan));
                largest = largest.max(size);
            }
            start += size;
        }
        (total, branches)
    }
}
