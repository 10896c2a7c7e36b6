//! Angluin's L*, for Mealy machines: an observation table that takes in every prefix of a counterexample.

use rustc_hash::FxHashMap;

use super::Learner;
use crate::{Input, Interrupted, Machine, Node, Output, Query, REFUSED, State, Teacher, Tree};

type Row = Vec<Vec<Output>>;

#[derive(Debug, Default)]
pub struct LStar {
    /// Closed under prefixes, and never refused. The empty word is first.
    prefixes: Vec<Node>,
    /// Begins with every single input.
    suffixes: Vec<Vec<Input>>,
    rows: FxHashMap<Node, Row>,
}

impl Learner for LStar {
    fn hypothesis(&mut self, teacher: &mut dyn Teacher) -> Result<Machine, Interrupted> {
        if self.prefixes.is_empty() {
            self.prefixes.push(Tree::ROOT);
            self.suffixes.extend((0..teacher.inputs()).map(|input| vec![input]));
        }
        loop {
            let states = self.close(teacher)?;
            let tree = teacher.tree();
            if let Some(suffix) = self.inconsistency(tree, &states) {
                self.suffixes.push(suffix);
                continue;
            }
            let mut machine = Machine::new(states.len(), teacher.inputs() as usize);
            for (row, &(state, node)) in &states {
                for child in accepted(tree, node) {
                    let input = tree.input(child);
                    machine.set(state, input, row[input as usize][0], states[&self.rows[&child]].0);
                }
            }
            let Some(conflict) = tree.conflicts(&machine).next() else { return Ok(machine) };
            let word = tree.word(Tree::ROOT, conflict);
            let nodes = (1..word.len()).filter_map(|length| tree.find(Tree::ROOT, &word[..length]));
            let new: Vec<_> = nodes.filter(|node| !self.prefixes.contains(node)).collect();
            self.prefixes.extend(new);
        }
    }
}

impl LStar {
    /// Adds prefixes until every successor's row is a prefix's row. Gives each such row's state and first prefix.
    fn close(&mut self, teacher: &mut dyn Teacher) -> Result<FxHashMap<Row, (State, Node)>, Interrupted> {
        let mut states = FxHashMap::default();
        for node in self.prefixes.clone() {
            let state = states.len() as State;
            states.entry(self.row(teacher, node)?.clone()).or_insert((state, node));
        }
        let mut done = 0;
        while let Some(&node) = self.prefixes.get(done) {
            for child in accepted(teacher.tree(), node).collect::<Vec<_>>() {
                let row = self.row(teacher, child)?;
                if !states.contains_key(row) {
                    states.insert(row.clone(), (states.len() as State, child));
                    self.prefixes.push(child);
                }
            }
            done += 1;
        }
        Ok(states)
    }

    fn row(&mut self, teacher: &mut dyn Teacher, node: Node) -> Result<&Row, Interrupted> {
        let row = self.rows.entry(node).or_default();
        let (prefix, missing) = (teacher.tree().word(Tree::ROOT, node), &self.suffixes[row.len()..]);
        teacher.ensure(&mut missing.iter().rev().map(|suffix| Query::word([&prefix[..], suffix].concat())))?;
        row.extend(missing.iter().map(|suffix| teacher.tree().outputs(node, suffix).expect("it was just asked")));
        Ok(row)
    }

    /// A suffix that separates two prefixes with equal rows, because their successors' rows differ.
    fn inconsistency(&self, tree: &Tree, states: &FxHashMap<Row, (State, Node)>) -> Option<Vec<Input>> {
        self.prefixes.iter().find_map(|&node| {
            let twin = states[&self.rows[&node]].1;
            accepted(tree, node).find_map(|child| {
                let input = tree.input(child);
                let (own, other) = (&self.rows[&child], &self.rows[&tree.child(twin, input)?]);
                let column = own.iter().zip(other).position(|(own, other)| own != other)?;
                Some([&[input], &self.suffixes[column][..]].concat())
            })
        })
    }
}

fn accepted(tree: &Tree, node: Node) -> impl Iterator<Item = Node> {
    tree.children(node).filter(|&child| tree.output(child) != REFUSED)
}
