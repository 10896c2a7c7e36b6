//! Sorts the states of a large machine into classes by their answers to fixed words.
//!
//! L# compares every transition with every state. Within classes of bounded size, that cost is linear.

use rustc_hash::FxHashMap;

use crate::{Input, Node, Output, State, Tree};

pub(super) type Class = usize;

/// A machine with no more states than this is never split, and is learned by plain L#.
const CAPACITY: usize = 64;

#[derive(Debug)]
enum Mesh {
    /// `members` only grows.
    Leaf {
        members: Vec<State>,
        capacity: usize,
    },
    Split {
        word: Vec<Input>,
        parts: FxHashMap<Vec<Output>, Class>,
    },
}

#[derive(Debug)]
pub(super) struct Sieve {
    meshes: Vec<Mesh>,
}

impl Default for Sieve {
    fn default() -> Self {
        Self { meshes: vec![Mesh::Leaf { members: Vec::new(), capacity: CAPACITY }] }
    }
}

impl Sieve {
    pub const TOP: Class = 0;

    /// The members of a class that has not been split.
    pub fn members(&self, class: Class) -> Option<&[State]> {
        match &self.meshes[class] {
            Mesh::Leaf { members, .. } => Some(members),
            Mesh::Split { .. } => None,
        }
    }

    /// The class that `node` falls into from `class`, or the word that it must answer first.
    pub fn sift(&mut self, tree: &Tree, node: Option<Node>, mut class: Class) -> Result<Class, Vec<Input>> {
        loop {
            let unused = self.meshes.len();
            let Mesh::Split { word, parts } = &mut self.meshes[class] else { return Ok(class) };
            let outputs = node.and_then(|node| tree.outputs(node, word)).ok_or_else(|| word.clone())?;
            class = *parts.entry(outputs).or_insert(unused);
            if class == unused {
                self.meshes.push(Mesh::Leaf { members: Vec::new(), capacity: CAPACITY });
            }
        }
    }

    /// Adds a state to a class that has not been split, and says whether it is now too full.
    pub fn add(&mut self, class: Class, state: State) -> bool {
        let Mesh::Leaf { members, capacity } = &mut self.meshes[class] else { unreachable!("it was sifted") };
        members.push(state);
        members.len() > *capacity
    }

    /// Splits a class by a word that all its members have answered.
    pub fn split(&mut self, tree: &Tree, basis: &[Node], class: Class, word: Vec<Input>) {
        let members = self.members(class).unwrap_or_default().to_vec();
        let first_part = self.meshes.len();
        self.meshes[class] = Mesh::Split { word, parts: FxHashMap::default() };
        for state in members {
            let part = self.sift(tree, Some(basis[state as usize]), class).expect("every member has answered");
            self.add(part, state);
        }
        // Each split costs a query for every transition into the class, so a part that hardly shrank may grow first.
        for mesh in &mut self.meshes[first_part..] {
            if let Mesh::Leaf { members, capacity } = mesh {
                *capacity = CAPACITY.max(2 * members.len());
            }
        }
    }
}
