//! A known state machine, with named inputs and outputs.

use upheld_automata::{Input, Machine, Numbering, Output};

use crate::symbol::spell;
use crate::{Error, Result, Symbol, autohyper};

/// Of states times inputs, at 8 bytes each.
const MAX_TABLE: usize = 100_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// Null in a model that has only states.
    pub input: Symbol,
    pub output: Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: u32,
    /// An index into [`Model::steps`].
    pub step: u32,
    pub to: u32,
}

/// It starts in state 0, and refuses an input for which a state has no transition. It need not be deterministic.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The name of each state.
    pub states: Vec<String>,
    pub transitions: Vec<Transition>,
    steps: Numbering<Step>,
}

impl Model {
    pub fn new(states: Vec<String>) -> Self {
        Self { states, ..Self::default() }
    }

    /// Reads DOT, or an explicit system of AutoHyper's. `file` appears in errors.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        if autohyper::is_system(text) { autohyper::system(file, text) } else { Self::from_dot(file, text) }
    }

    pub fn add(&mut self, from: u32, step: Step, to: u32) {
        self.transitions.push(Transition { from, step: self.steps.number(step), to });
    }

    /// Each different step, once.
    pub fn steps(&self) -> &[Step] {
        self.steps.values()
    }

    /// `outputs` has a placeholder first, for refusal.
    pub fn of_machine(machine: &Machine, inputs: &[Symbol], outputs: &[Symbol]) -> Self {
        let edges = (0..machine.states())
            .flat_map(|from| machine.edges(from).map(move |(input, output, to)| (from, input, output, to)));
        Self::from_edges(machine.states(), edges, inputs, outputs)
    }

    /// Each edge is a source state, an index into `inputs`, an index into `outputs`, and a target state.
    pub(crate) fn from_edges(
        state_count: u32,
        edges: impl Iterator<Item = (u32, Input, Output, u32)>,
        inputs: &[Symbol],
        outputs: &[Symbol],
    ) -> Self {
        let mut model = Self::new((0..state_count).map(|state| format!("s{state}")).collect());
        let mut pairs = Numbering::default();
        for (from, input, output, to) in edges {
            model.transitions.push(Transition { from, step: pairs.number((input, output)), to });
        }
        for &(input, output) in pairs.values() {
            model
                .steps
                .number(Step { input: inputs[input as usize].clone(), output: outputs[output as usize].clone() });
        }
        model
    }

    /// The model as a table. Its symbols are added to `inputs` and to `outputs`, which has refusal first.
    pub(crate) fn machine(&self, inputs: &mut Numbering<Symbol>, outputs: &mut Numbering<Symbol>) -> Result<Machine> {
        let number = |step: &Step| (inputs.number(step.input.clone()), outputs.number(step.output.clone()) as Output);
        let steps: Vec<_> = self.steps().iter().map(number).collect();
        let (states, width) = (self.states.len(), inputs.values().len());
        if states.saturating_mul(width) > MAX_TABLE {
            let problem =
                format!("the model has {states} states and {width} inputs, whose product is over {MAX_TABLE}");
            return Err(Error::Refused(format!("{problem}; only `verify` takes such a model")));
        }
        let mut machine = Machine::new(states, width);
        for &Transition { from, step, to } in &self.transitions {
            let (input, output) = steps[step as usize];
            if machine.step(from, input).is_some_and(|known| known != (output, to)) {
                let (state, input) = (&self.states[from as usize], spell(&inputs[input]));
                let problem =
                    format!("the model is not deterministic: state {state} has two transitions for `{input}`");
                return Err(Error::Refused(format!("{problem}; only `verify` takes such a model")));
            }
            machine.set(from, input, output, to);
        }
        Ok(machine)
    }

    /// A shortest run of inputs on which two deterministic models differ.
    pub fn difference(&self, other: &Self) -> Result<Option<Vec<Symbol>>> {
        let (mut inputs, mut outputs) = (Numbering::default(), refusal_first());
        other.machine(&mut inputs, &mut outputs)?;
        let word = self.machine(&mut inputs, &mut outputs)?.difference(&other.machine(&mut inputs, &mut outputs)?);
        Ok(word.map(|word| word.into_iter().map(|input| inputs[input].clone()).collect()))
    }
}

/// An empty numbering of outputs, in which null stands for [`upheld_automata::REFUSED`].
pub(crate) fn refusal_first() -> Numbering<Symbol> {
    let mut outputs = Numbering::default();
    outputs.number(Symbol::Null);
    outputs
}
