//! Deterministic Mealy machines that may refuse inputs.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

pub type Input = u32;
pub type Output = u32;
pub type State = u32;

/// The answer to an input that is impossible in the current state. It ends the run.
pub const REFUSED: Output = 0;

/// State 0 is the initial state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    inputs: u32,
    /// One row of `inputs` entries for each state. The target of a refusal means nothing.
    table: Vec<(Output, State)>,
}

impl Machine {
    /// A machine that refuses everything. It has at least one state and one input.
    pub fn new(states: usize, inputs: usize) -> Self {
        Self { inputs: inputs.max(1) as u32, table: vec![(REFUSED, 0); states.max(1) * inputs.max(1)] }
    }

    /// A machine with outputs from 1 to `outputs`, in which every state can be reached.
    pub fn random(states: usize, inputs: usize, outputs: u32, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut machine = Self::new(states, inputs);
        machine.table.fill_with(|| (random.u32(1..=outputs), random.u32(..states as u32)));
        let mut free = Vec::new();
        for state in 1..states {
            free.extend((state - 1) * inputs..state * inputs);
            machine.table[free.swap_remove(random.usize(..free.len()))].1 = state as State;
        }
        machine
    }

    pub fn states(&self) -> u32 {
        self.table.len() as u32 / self.inputs
    }

    pub fn inputs(&self) -> u32 {
        self.inputs
    }

    pub fn set(&mut self, state: State, input: Input, output: Output, target: State) {
        self.table[(state * self.inputs + input) as usize] = (output, target);
    }

    /// The output and the next state, or `None` for a refusal.
    pub fn step(&self, state: State, input: Input) -> Option<(Output, State)> {
        Some(self.table[(state * self.inputs + input) as usize]).filter(|&(output, _)| output != REFUSED)
    }

    pub fn output(&self, state: State, input: Input) -> Output {
        self.table[(state * self.inputs + input) as usize].0
    }

    /// The steps that `state` does not refuse.
    pub fn edges(&self, state: State) -> impl Iterator<Item = (Input, Output, State)> {
        (0..self.inputs).filter_map(move |input| self.step(state, input).map(|(output, to)| (input, output, to)))
    }

    /// Where `word` leads, unless it is refused.
    pub fn after(&self, state: State, word: &[Input]) -> Option<State> {
        word.iter().try_fold(state, |state, &input| Some(self.step(state, input)?.1))
    }

    /// The outputs for `word`, up to and including a refusal.
    pub fn outputs(&self, state: State, word: &[Input]) -> impl Iterator<Item = Output> {
        word.iter().scan(Some(state), |at, &input| {
            let step = self.step((*at)?, input);
            *at = step.map(|(_, target)| target);
            Some(step.map_or(REFUSED, |(output, _)| output))
        })
    }

    /// A shortest word to each state that can be reached. Every prefix of one is another.
    pub fn access_words(&self) -> Vec<Option<Vec<Input>>> {
        let mut words = vec![None; self.states() as usize];
        words[0] = Some(Vec::new());
        let mut queue = VecDeque::from([(0, Vec::new())]);
        while let Some((state, word)) = queue.pop_front() {
            for (input, _, target) in self.edges(state) {
                if words[target as usize].is_none() {
                    let longer = [&word[..], &[input]].concat();
                    words[target as usize] = Some(longer.clone());
                    queue.push_back((target, longer));
                }
            }
        }
        words
    }

    /// A shortest word on which two machines over the same inputs and outputs differ.
    pub fn difference(&self, other: &Self) -> Option<Vec<Input>> {
        let mut seen = FxHashSet::from_iter([(0, 0)]);
        let mut visits = vec![((0, 0), 0, 0)];
        let mut at = 0;
        while let Some(&((own, theirs), ..)) = visits.get(at) {
            for input in 0..self.inputs {
                match (self.step(own, input), other.step(theirs, input)) {
                    (None, None) => {}
                    (Some(a), Some(b)) if a.0 == b.0 => {
                        if seen.insert((a.1, b.1)) {
                            visits.push(((a.1, b.1), at, input));
                        }
                    }
                    _ => {
                        let mut word = vec![input];
                        while at != 0 {
                            word.push(visits[at].2);
                            at = visits[at].1;
                        }
                        word.reverse();
                        return Some(word);
                    }
                }
            }
            at += 1;
        }
        None
    }
}
