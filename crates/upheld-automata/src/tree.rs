//! The observation tree: every run that a system has shown, with common prefixes stored once.

use crate::{Input, Machine, Output, REFUSED, State};

/// The end of one observed word. Nodes are numbered in the order in which they were first seen.
pub type Node = u32;

const NONE: Node = Node::MAX;

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Earlier than the node itself. `NONE` for the root, and for what [`Tree::overrule`] cut off.
    parent: Node,
    input: Input,
    output: Output,
    sightings: u32,
    first_child: Node,
    next_sibling: Node,
}

/// Costs 24 bytes for each step that was not the prefix of an earlier run.
#[derive(Clone, Debug)]
pub struct Tree {
    entries: Vec<Entry>,
}

impl Default for Tree {
    fn default() -> Self {
        let root =
            Entry { parent: NONE, input: 0, output: !REFUSED, sightings: 0, first_child: NONE, next_sibling: NONE };
        Self { entries: vec![root] }
    }
}

impl Tree {
    pub const ROOT: Node = 0;

    pub fn size(&self) -> u32 {
        self.entries.len() as u32
    }

    fn entry(&self, node: Node) -> &Entry {
        &self.entries[node as usize]
    }

    pub fn input(&self, node: Node) -> Input {
        self.entry(node).input
    }

    pub fn output(&self, node: Node) -> Output {
        self.entry(node).output
    }

    /// How many runs gave this node's output.
    pub fn sightings(&self, node: Node) -> u32 {
        self.entry(node).sightings
    }

    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        let some = |node| Some(node).filter(|&node| node != NONE);
        std::iter::successors(some(self.entry(node).first_child), move |&child| some(self.entry(child).next_sibling))
    }

    pub fn child(&self, node: Node, input: Input) -> Option<Node> {
        self.children(node).find(|&child| self.input(child) == input)
    }

    /// The node at which `word` ends or is refused, if that has been seen.
    pub fn find(&self, from: Node, word: &[Input]) -> Option<Node> {
        word.iter().try_fold(from, |node, &input| match self.output(node) {
            REFUSED => Some(node),
            _ => self.child(node, input),
        })
    }

    /// The node of each of a run's inputs, as far as they have been seen, whatever their outputs.
    pub fn follow(&self, run: &[(Input, Output)]) -> impl Iterator<Item = Node> {
        run.iter().scan(Self::ROOT, |node, &(input, _)| {
            *node = self.child(*node, input)?;
            Some(*node)
        })
    }

    /// The parent, input, output and node of each step, but for refusals and the roots of overruled subtrees.
    pub fn edges(&self) -> impl Iterator<Item = (Node, Input, Output, Node)> {
        let steps = (0..).zip(&self.entries).filter(|(_, entry)| entry.parent != NONE && entry.output != REFUSED);
        steps.map(|(node, entry)| (entry.parent, entry.input, entry.output, node))
    }

    /// The steps from `from` down to `to`.
    fn path(&self, from: Node, mut to: Node) -> Vec<(Input, Output)> {
        let mut steps = Vec::new();
        while to != from {
            steps.push((self.input(to), self.output(to)));
            to = self.entry(to).parent;
        }
        steps.reverse();
        steps
    }

    /// The run that ends at `node`, unless [`Self::overrule`] has cut it off.
    pub fn run_to(&self, node: Node) -> Option<Vec<(Input, Output)>> {
        let ancestors =
            std::iter::successors(Some(node), |&node| Some(self.entry(node).parent).filter(|&up| up != NONE));
        (ancestors.last() == Some(Self::ROOT)).then(|| self.path(Self::ROOT, node))
    }

    /// The inputs from `from` down to `to`.
    pub fn word(&self, from: Node, to: Node) -> Vec<Input> {
        self.path(from, to).into_iter().map(|(input, _)| input).collect()
    }

    /// The outputs for `word`, up to and including a refusal, if they have all been seen.
    pub fn outputs(&self, from: Node, word: &[Input]) -> Option<Vec<Output>> {
        Some(self.path(from, self.find(from, word)?).into_iter().map(|(_, output)| output).collect())
    }

    /// Adds a run. If it contradicts an earlier one, this stops there, and gives that node and the new output.
    pub fn insert(&mut self, run: &[(Input, Output)]) -> Result<(), (Node, Output)> {
        let mut node = Self::ROOT;
        for &(input, output) in run {
            node = self.child(node, input).unwrap_or_else(|| {
                let new = self.size();
                let next_sibling = std::mem::replace(&mut self.entries[node as usize].first_child, new);
                self.entries.push(Entry { parent: node, input, output, sightings: 0, first_child: NONE, next_sibling });
                new
            });
            let entry = &mut self.entries[node as usize];
            if entry.output != output {
                return Err((node, output));
            }
            entry.sightings = entry.sightings.saturating_add(1);
        }
        Ok(())
    }

    /// Replaces an answer that proved wrong, and forgets all that followed it.
    pub fn overrule(&mut self, node: Node, output: Output, sightings: u32) {
        for child in self.children(node).collect::<Vec<_>>() {
            self.entries[child as usize].parent = NONE;
        }
        self.entries[node as usize] = Entry { output, sightings, first_child: NONE, ..*self.entry(node) };
    }

    /// Whether some word gives different outputs after `a` and after `b`. Fastest when less is known of `a`.
    pub fn apart(&self, a: Node, b: Node, stack: &mut Vec<(Node, Node)>) -> bool {
        stack.clear();
        stack.push((a, b));
        while let Some((a, b)) = stack.pop() {
            for (own, other) in self.shared_steps(a, b) {
                if self.output(own) != self.output(other) {
                    return true;
                }
                stack.push((own, other));
            }
        }
        false
    }

    /// A shortest word that shows `a` and `b` to be apart.
    pub fn witness(&self, a: Node, b: Node) -> Option<Vec<Input>> {
        let mut queue: std::collections::VecDeque<_> = self.shared_steps(a, b).collect();
        while let Some((own, other)) = queue.pop_front() {
            if self.output(own) != self.output(other) {
                return Some(self.word(a, own));
            }
            queue.extend(self.shared_steps(own, other));
        }
        None
    }

    fn shared_steps(&self, a: Node, b: Node) -> impl Iterator<Item = (Node, Node)> {
        self.children(a).filter_map(move |own| Some((own, self.child(b, self.input(own))?)))
    }

    /// The first step of each run that `machine` gets wrong, oldest first.
    pub fn conflicts<'a>(&'a self, machine: &'a Machine) -> impl Iterator<Item = Node> + 'a {
        let mut states: Vec<State> = vec![0];
        (1..self.size()).filter(move |&node| {
            let entry = self.entry(node);
            let from = states.get(entry.parent as usize).copied().filter(|&state| state != NONE);
            let step = from.and_then(|state| machine.step(state, entry.input));
            let agrees = step.map_or(REFUSED, |(output, _)| output) == entry.output;
            states.push(step.filter(|_| agrees).map_or(NONE, |(_, target)| target));
            from.is_some() && !agrees
        })
    }
}
