//! What is asked of a system, and who asks it.

use std::sync::Arc;

use crate::learn::Plan;
use crate::{Input, Machine, Output, REFUSED, Tree};

/// The steps of one run since a reset. Only the last can be a refusal.
pub type Run = Vec<(Input, Output)>;

/// One run to make, whose later inputs may depend on its earlier outputs.
#[derive(Clone, Debug, Default)]
pub struct Query {
    word: Vec<Input>,
    /// A test ends at the first output that is not the one expected.
    expected: Vec<Output>,
    then: Vec<Arc<Plan>>,
}

impl Query {
    pub fn word(word: Vec<Input>) -> Self {
        Self { word, ..Self::default() }
    }

    /// Runs `word` for as long as the system agrees with `machine`.
    pub fn test(mut word: Vec<Input>, machine: &Machine) -> Self {
        let expected: Vec<_> = machine.outputs(0, &word).collect();
        word.truncate(expected.len());
        Self { word, expected, then: Vec::new() }
    }

    pub(crate) fn adaptive(word: Vec<Input>, then: Vec<Arc<Plan>>) -> Self {
        Self { word, expected: Vec::new(), then }
    }

    /// Makes the run on a system that has just been reset.
    pub fn run<E>(&self, mut step: impl FnMut(Input) -> Result<Output, E>) -> Result<Run, E> {
        let mut run = Vec::with_capacity(self.word.len() + 8);
        for (index, &input) in self.word.iter().enumerate() {
            let output = step(input)?;
            run.push((input, output));
            if output == REFUSED || self.expected.get(index).is_some_and(|&expected| expected != output) {
                return Ok(run);
            }
        }
        for plan in &self.then {
            let mut plan = Some(&**plan);
            while let Some(next) = plan {
                let output = step(next.input)?;
                run.push((next.input, output));
                if output == REFUSED {
                    return Ok(run);
                }
                plan = next.after(output);
            }
        }
        Ok(run)
    }

    /// The run that this query would make, if the tree already holds it.
    pub fn recall(&self, tree: &Tree) -> Option<Run> {
        let mut node = Tree::ROOT;
        let step = |input| {
            node = tree.child(node, input).ok_or(())?;
            Ok::<_, ()>(tree.output(node))
        };
        self.run(step).ok()
    }

    /// Whether this is a test, and `run` is what it expects.
    pub fn is_passed_by(&self, run: &[(Input, Output)]) -> bool {
        !self.expected.is_empty() && !self.is_failed_by(run)
    }

    /// Whether `run` is not what this test expects.
    pub fn is_failed_by(&self, run: &[(Input, Output)]) -> bool {
        run.iter().zip(&self.expected).any(|(&(_, output), &expected)| output != expected)
    }
}

/// The teacher cannot go on as asked, and knows why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

/// Puts queries to a system, and remembers the answers.
pub trait Teacher {
    fn tree(&self) -> &Tree;

    /// How many inputs the system has.
    fn inputs(&self) -> u32;

    /// How many queries are worth asking at once.
    fn width(&self) -> usize;

    /// Runs every query, even one that was run before. On success the tree holds all their answers, and has only grown.
    fn ask(&mut self, queries: &[Query]) -> Result<(), Interrupted>;

    /// Runs those of the queries whose answers are not yet known.
    fn ensure(&mut self, queries: &mut dyn Iterator<Item = Query>) -> Result<(), Interrupted> {
        loop {
            let unknown = queries.filter(|query| query.recall(self.tree()).is_none());
            let batch: Vec<_> = unknown.take(self.width()).collect();
            if batch.is_empty() {
                return Ok(());
            }
            self.ask(&batch)?;
        }
    }
}
