//! L# (Vaandrager, Garhewal, Rot and Wißmann), with adaptive distinguishing sequences.
//!
//! The *basis* is a set of tree nodes that are pairwise apart, so each is a different state. Every step out of the basis
//! is queried until it is apart from all basis nodes but one, or else from all, and then it joins them.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sieve::{Class, Sieve};
use super::{Learner, Plan};
use crate::{Input, Interrupted, Machine, Node, Query, REFUSED, State, Teacher, Tree};

/// Random inputs for the end of a sieve's query, which tell more for no further reset.
fn tail(seed: usize, inputs: usize) -> [Input; 8] {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    std::array::from_fn(|_| random.u32(..inputs as Input))
}

#[derive(Debug)]
enum Edge {
    Refused,
    Basis(State),
    /// `candidates` are those of the class's first `compared` members that the edge's end is not known to be apart from.
    Frontier {
        class: Class,
        compared: usize,
        candidates: Vec<State>,
    },
}

#[derive(Debug, Default)]
pub struct LSharp {
    inputs: usize,
    basis: Vec<Node>,
    /// One row of `inputs` edges for each basis node.
    edges: Vec<Edge>,
    sieve: Sieve,
    /// The edges that may need work.
    pending: VecDeque<usize>,
    /// Edges with the same candidates get the same plan, which saves time and makes their answers comparable.
    plans: FxHashMap<Vec<State>, Option<Arc<Plan>>>,
    stack: Vec<(Node, Node)>,
}

enum Need {
    Nothing,
    Answer(Query),
    Promotion(Node, Class),
}

impl Learner for LSharp {
    fn hypothesis(&mut self, teacher: &mut dyn Teacher) -> Result<Machine, Interrupted> {
        if self.basis.is_empty() {
            self.inputs = teacher.inputs() as usize;
            self.promote(teacher, Tree::ROOT, Sieve::TOP)?;
        }
        loop {
            self.identify(teacher)?;
            let machine = self.machine(teacher.tree());
            // A pass over a large tree is dear, so a large machine takes several conflicts from each.
            let conflicts: Vec<_> = teacher.tree().conflicts(&machine).take(1 + self.basis.len() / 64).collect();
            if conflicts.is_empty() {
                return Ok(machine);
            }
            self.pending = self.refuted(teacher.tree());
            if self.pending.is_empty() {
                conflicts.into_iter().try_for_each(|conflict| self.trace_back(teacher, &machine, conflict))?;
                self.pending = self.refuted(teacher.tree());
            }
        }
    }
}

impl LSharp {
    /// Works until every edge has exactly one candidate.
    fn identify(&mut self, teacher: &mut dyn Teacher) -> Result<(), Interrupted> {
        let (mut queries, mut waiting) = (Vec::new(), Vec::new());
        while !self.pending.is_empty() {
            while let Some(edge) = self.pending.pop_front() {
                match self.examine(teacher.tree(), edge) {
                    Need::Nothing => {}
                    Need::Answer(query) => {
                        queries.push(query);
                        waiting.push(edge);
                    }
                    Need::Promotion(node, class) => {
                        self.edges[edge] = Edge::Basis(self.basis.len() as State);
                        self.promote(teacher, node, class)?;
                    }
                }
                if queries.len() >= teacher.width() || (self.pending.is_empty() && !queries.is_empty()) {
                    teacher.ask(&queries)?;
                    queries.clear();
                    waiting.drain(..).rev().for_each(|edge| self.pending.push_front(edge));
                }
            }
            let outdated = |edge: &Edge| match *edge {
                Edge::Frontier { class, compared, .. } => {
                    self.sieve.members(class).is_none_or(|all| all.len() > compared)
                }
                _ => false,
            };
            self.pending.extend((0..self.edges.len()).filter(|&edge| outdated(&self.edges[edge])));
        }
        Ok(())
    }

    fn source(&self, edge: usize) -> (Node, Input) {
        (self.basis[edge / self.inputs], (edge % self.inputs) as Input)
    }

    /// The edges that have turned out to be apart from their only candidate.
    fn refuted(&self, tree: &Tree) -> VecDeque<usize> {
        let mut stack = Vec::new();
        let is_refuted = |&edge: &usize| {
            let Edge::Frontier { candidates, .. } = &self.edges[edge] else { return false };
            tree.apart(self.end(tree, edge), self.basis[candidates[0] as usize], &mut stack)
        };
        (0..self.edges.len()).filter(is_refuted).collect()
    }

    fn end(&self, tree: &Tree, edge: usize) -> Node {
        let (source, input) = self.source(edge);
        tree.child(source, input).expect("an identified edge has been seen")
    }

    /// Brings an edge's candidates up to date with the tree.
    fn examine(&mut self, tree: &Tree, edge: usize) -> Need {
        let (source, input) = self.source(edge);
        let node = tree.child(source, input);
        if node.is_some_and(|node| tree.output(node) == REFUSED) {
            self.edges[edge] = Edge::Refused;
        }
        let Edge::Frontier { class, compared, candidates } = &mut self.edges[edge] else { return Need::Nothing };
        let word = |suffix: &[Input]| [&tree.word(Tree::ROOT, source)[..], &[input], suffix].concat();
        match self.sieve.sift(tree, node, *class) {
            Err(suffix) => {
                // Without a tail of its own, every edge into a missing state would pass for the same known one.
                let suffix: Vec<_> = suffix.into_iter().chain(tail(edge + *class, self.inputs)).collect();
                return Need::Answer(Query::word(word(&suffix)));
            }
            Ok(finer) if finer != *class => (*class, *compared, *candidates) = (finer, 0, Vec::new()),
            Ok(_) => {}
        }
        let members = self.sieve.members(*class).unwrap_or_default();
        candidates.extend(&members[*compared..]);
        *compared = members.len();
        if let Some(node) = node {
            candidates.retain(|&state| !tree.apart(node, self.basis[state as usize], &mut self.stack));
            match candidates.len() {
                0 => return Need::Promotion(node, *class),
                1 => return Need::Nothing,
                _ => {}
            }
        }
        let (candidates, members) = (candidates.clone(), members.to_vec());
        let plan = self.plan(tree, &candidates);
        let suffix = if plan.is_none() { self.separator(tree, &candidates) } else { Vec::new() };
        // Wherever the plan ends, a few more steps to identify that state show up new states for no further reset.
        Need::Answer(Query::adaptive(word(&suffix), plan.into_iter().chain(self.plan(tree, &members)).collect()))
    }

    fn plan(&mut self, tree: &Tree, states: &[State]) -> Option<Arc<Plan>> {
        if let Some(plan) = self.plans.get(states) {
            return plan.clone();
        }
        let nodes: Vec<_> = states.iter().map(|&state| self.basis[state as usize]).collect();
        let plan = Plan::best(tree, &nodes).map(Arc::new);
        self.plans.insert(states.to_vec(), plan.clone());
        plan
    }

    /// A word that separates the first two of `states`, however long it must be.
    fn separator(&self, tree: &Tree, states: &[State]) -> Vec<Input> {
        let [a, b, ..] = *states else { return Vec::new() };
        tree.witness(self.basis[b as usize], self.basis[a as usize]).expect("basis nodes are apart")
    }

    fn promote(&mut self, teacher: &mut dyn Teacher, node: Node, class: Class) -> Result<(), Interrupted> {
        let state = self.basis.len() as State;
        self.basis.push(node);
        self.plans.clear();
        self.pending.extend(self.edges.len()..self.edges.len() + self.inputs);
        let unexplored = |_| Edge::Frontier { class: Sieve::TOP, compared: 0, candidates: Vec::new() };
        self.edges.extend((0..self.inputs).map(unexplored));
        if !self.sieve.add(class, state) {
            return Ok(());
        }
        let members = self.sieve.members(class).unwrap_or_default().to_vec();
        let tree = teacher.tree();
        let mut word =
            self.plan(tree, &members).map_or_else(|| self.separator(tree, &members), |plan| plan.main_line());
        word.extend(tail(state as usize, self.inputs));
        let query =
            |&state: &State| Query::word([&tree.word(Tree::ROOT, self.basis[state as usize])[..], &word].concat());
        let queries: Vec<_> = members.iter().map(query).collect();
        teacher.ensure(&mut queries.into_iter())?;
        self.sieve.split(teacher.tree(), &self.basis, class, word);
        Ok(())
    }

    fn machine(&self, tree: &Tree) -> Machine {
        let mut machine = Machine::new(self.basis.len(), self.inputs);
        for (index, edge) in self.edges.iter().enumerate() {
            let target = match edge {
                Edge::Refused => continue,
                Edge::Basis(state) => *state,
                Edge::Frontier { candidates, .. } => candidates[0],
            };
            let node = self.end(tree, index);
            machine.set((index / self.inputs) as State, tree.input(node), tree.output(node), target);
        }
        machine
    }

    /// Halves a counterexample until it shows some edge to be apart from its only candidate.
    fn trace_back(&mut self, teacher: &mut dyn Teacher, machine: &Machine, conflict: Node) -> Result<(), Interrupted> {
        // Throughout, `suffix` separates the end of `word` from the basis node that the machine takes it for.
        let mut word = teacher.tree().word(Tree::ROOT, conflict);
        let mut suffix = word.split_off(word.len() - 1);
        loop {
            let tree = teacher.tree();
            let follow = |state: &mut State, &input: &Input| {
                let Edge::Basis(next) = self.edges[*state as usize * self.inputs + input as usize] else { return None };
                *state = next;
                Some(())
            };
            let frontier = word.iter().scan(0, follow).count() + 1;
            if word.len() <= frontier {
                return Ok(());
            }
            let (head, tail) = word.split_at((frontier + word.len()) / 2);
            let twin = self.basis[machine.after(0, head).expect("the machine accepts the word") as usize];
            let node = tree.find(Tree::ROOT, head).expect("the word has been seen");
            let shortcut = [&tree.word(Tree::ROOT, twin)[..], tail].concat();
            if !tree.apart(node, twin, &mut self.stack) {
                teacher.ensure(&mut std::iter::once(Query::word([&shortcut[..], &suffix].concat())))?;
            }
            match teacher.tree().witness(node, twin) {
                Some(witness) => (word, suffix) = (head.to_vec(), witness),
                None => word = shortcut,
            }
        }
    }
}
