//! A known model, standing in for a system.

use std::sync::Arc;

use upheld_automata::{Machine, Numbering, State};

use super::{Fault, System};
use crate::model::refusal_first;
use crate::{Error, Model, Result, Symbol};

#[derive(Clone, Debug)]
pub struct Simulated {
    /// The machine, its inputs and its outputs.
    shared: Arc<(Machine, Numbering<Symbol>, Numbering<Symbol>)>,
    state: State,
}

impl Simulated {
    pub fn new(model: &Model) -> Result<Self> {
        if model.steps().iter().any(|step| step.input.is_null()) {
            return Err(Error::Refused("this model has no inputs, so only `verify` takes it".to_owned()));
        }
        let (mut inputs, mut outputs) = (Numbering::default(), refusal_first());
        let machine = model.machine(&mut inputs, &mut outputs)?;
        Ok(Self { shared: Arc::new((machine, inputs, outputs)), state: 0 })
    }
}

impl System for Simulated {
    fn inputs(&mut self) -> Result<Vec<Symbol>, Fault> {
        Ok(self.shared.1.values().to_vec())
    }

    fn reset(&mut self) -> Result<(), Fault> {
        self.state = 0;
        Ok(())
    }

    fn step(&mut self, input: &Symbol) -> Result<Option<Symbol>, Fault> {
        let (machine, inputs, outputs) = &*self.shared;
        let Some((output, next)) = inputs.find(input).and_then(|input| machine.step(self.state, input)) else {
            return Ok(None);
        };
        self.state = next;
        Ok(Some(outputs[output].clone()))
    }
}
