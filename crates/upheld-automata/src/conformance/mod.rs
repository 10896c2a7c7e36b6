//! Looking for a difference between a minimal hypothesis and the system.

mod complete;
mod identifiers;
mod sample;

pub use sample::Sampler;

use crate::{Input, Interrupted, Machine, Query, Teacher};

/// What every kind of test needs to know of a hypothesis, all of whose states can be reached.
pub struct Suite<'a> {
    machine: &'a Machine,
    access: Vec<Vec<Input>>,
    identifiers: Vec<Vec<Vec<Input>>>,
}

impl<'a> Suite<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let access = machine.access_words().into_iter().map(Option::unwrap_or_default).collect();
        Self { machine, access, identifiers: identifiers::identifiers(machine) }
    }

    /// Runs the tests whose answers are not yet known, and gives the first word on which the system differs.
    pub fn run(
        &self,
        teacher: &mut dyn Teacher,
        words: impl Iterator<Item = Vec<Input>>,
    ) -> Result<Option<Vec<Input>>, Interrupted> {
        let mut tests = words.map(|word| Query::test(word, self.machine));
        loop {
            let batch: Vec<_> = tests.by_ref().take(teacher.width()).collect();
            if batch.is_empty() {
                return Ok(None);
            }
            teacher.ensure(&mut batch.iter().cloned())?;
            let failed = batch.iter().find_map(|test| test.recall(teacher.tree()).filter(|run| test.is_failed_by(run)));
            if let Some(run) = failed {
                return Ok(Some(run.into_iter().map(|(input, _)| input).collect()));
            }
        }
    }

    /// The word that takes each transition, refused or not, by the shortest way.
    pub fn transitions(&self) -> impl Iterator<Item = Vec<Input>> {
        self.access.iter().flat_map(|word| (0..self.machine.inputs()).map(move |input| [&word[..], &[input]].concat()))
    }
}
