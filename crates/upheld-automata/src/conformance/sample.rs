//! Random tests that spend their steps where a missing state is likeliest to hide.
//!
//! A test takes one transition, walks on at random, and identifies where it ended. First transitions come round in a
//! low-discrepancy order, so none stays uncovered for long. Walks favour transitions into states that few others
//! enter, reuse stretches of words that reached something new, and hardly linger in a sink. Every word stays possible.
//!
//! Long uniform walks are interleaved with them. They reach what builds up over many steps without any change in the
//! outputs, such as a counter, which the hypothesis takes for a sink.

use fastrand::Rng;

use super::Suite;
use crate::{Input, Machine, State};

/// The mean number of pieces in a walk.
const WALK: f64 = 6.0;
/// The chance of one more piece in a sink.
const LINGER: f64 = 0.4;
/// The share of pieces that are the end of an access word or a counterexample.
const REUSE: f64 = 0.25;
/// The share of walks that ignore the weights.
const UNBIASED: f64 = 0.1;
const LOOP_WEIGHT: f64 = 0.25;
const SINK_WEIGHT: f64 = 0.03;
/// How many steps of short tests precede each step of a long walk.
const SHORT_STEPS_PER_LONG_STEP: usize = 4;
/// The length of a long walk is log-uniform between these bounds.
const LONG_WALK_LENGTHS: (f64, f64) = (16.0, 256.0);

/// Keeps what earlier rounds of testing found.
#[derive(Debug)]
pub struct Sampler {
    random: Rng,
    counterexamples: Vec<Vec<Input>>,
}

impl Sampler {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), counterexamples: Vec::new() }
    }

    pub fn remember(&mut self, counterexample: Vec<Input>) {
        self.counterexamples.push(counterexample);
    }

    /// Tests without end.
    pub fn tests<'a>(&'a mut self, suite: &'a Suite) -> impl Iterator<Item = Vec<Input>> + 'a {
        let odds = Odds::new(suite.machine);
        let mut phase = self.random.f64();
        let (mut short_steps, mut long_length) = (0, self.draw_long_length());
        std::iter::repeat_with(move || {
            if short_steps >= SHORT_STEPS_PER_LONG_STEP * long_length {
                short_steps = 0;
                let length = std::mem::replace(&mut long_length, self.draw_long_length());
                return self.draw_long_walk(suite.machine, length);
            }
            phase = (phase + std::f64::consts::GOLDEN_RATIO).fract();
            let transition = odds.transition_at(phase);
            let (state, input) = (transition / suite.machine.inputs(), transition % suite.machine.inputs());
            let mut word = [&suite.access[state as usize][..], &[input]].concat();
            let end = suite.machine.after(state, &[input]).and_then(|state| self.walk(suite, &odds, state, &mut word));
            word.extend(
                end.and_then(|state| self.random.choice(&suite.identifiers[state as usize])).into_iter().flatten(),
            );
            short_steps += word.len();
            word
        })
    }

    fn draw_long_length(&mut self) -> usize {
        let (min, max) = LONG_WALK_LENGTHS;
        (min * (max / min).powf(self.random.f64())) as usize
    }

    /// Chooses uniformly among the inputs that `machine` does not refuse.
    fn draw_long_walk(&mut self, machine: &Machine, length: usize) -> Vec<Input> {
        let (mut state, mut word) = (0, Vec::with_capacity(length));
        while word.len() < length
            && let Some((input, _, target)) = self.random.choice(machine.edges(state).collect::<Vec<_>>())
        {
            word.push(input);
            state = target;
        }
        word
    }

    /// Extends `word` from `state`, and gives where it ends unless it is refused.
    fn walk(&mut self, suite: &Suite, odds: &Odds, mut state: State, word: &mut Vec<Input>) -> Option<State> {
        let (machine, random) = (suite.machine, &mut self.random);
        let unbiased = random.f64() < UNBIASED;
        while random.f64() < if odds.sinks[state as usize] { LINGER } else { WALK / (WALK + 1.0) } {
            let single = [if unbiased { random.u32(..machine.inputs()) } else { odds.input(state, random) }];
            let mut piece = &single[..];
            if random.f64() < REUSE {
                let words = if random.u8(..3) == 0 { &self.counterexamples } else { &suite.access };
                piece = random.choice(words).map_or(piece, |word| &word[random.usize(..=word.len())..]);
            }
            for &input in piece {
                word.push(input);
                state = machine.after(state, &[input])?;
                if odds.sinks[state as usize] {
                    break;
                }
            }
        }
        Some(state)
    }
}

/// How promising each transition is.
struct Odds {
    sinks: Vec<bool>,
    /// For each state, a weight for each input.
    weights: Vec<Vec<f64>>,
    /// Running totals over all transitions, flatter than the weights, since each must be tested.
    totals: Vec<f64>,
}

impl Odds {
    fn new(machine: &Machine) -> Self {
        let exits = |state| machine.edges(state).map(|(.., target)| target).filter(move |&target| target != state);
        let sinks: Vec<_> = (0..machine.states()).map(|state| exits(state).next().is_none()).collect();
        let mut entrances = vec![0.0; sinks.len()];
        (0..machine.states()).flat_map(exits).for_each(|target| entrances[target as usize] += 1.0);
        let weight = |state, input| match machine.after(state, &[input]).filter(|&target| !sinks[target as usize]) {
            None => SINK_WEIGHT,
            Some(target) if target == state => LOOP_WEIGHT,
            Some(target) => 1.0 / entrances[target as usize],
        };
        let row = |state| (0..machine.inputs()).map(|input| weight(state, input)).collect();
        let weights: Vec<Vec<f64>> = (0..machine.states()).map(row).collect();
        let mut total = 0.0;
        let running = |weight: &f64| {
            total += weight.sqrt();
            total
        };
        let totals = weights.iter().flatten().map(running).collect();
        Self { sinks, weights, totals }
    }

    fn transition_at(&self, phase: f64) -> u32 {
        let (whole, rest) = self.totals.split_last().expect("a machine has a transition");
        rest.partition_point(|&total| total < phase * whole) as u32
    }

    fn input(&self, state: State, random: &mut Rng) -> Input {
        let weights = &self.weights[state as usize];
        let mut left = random.f64() * weights.iter().sum::<f64>();
        let spends = |weight: &f64| {
            left -= weight;
            left <= 0.0
        };
        weights.iter().position(spends).unwrap_or(0) as Input
    }
}
