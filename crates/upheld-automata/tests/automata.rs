//! Learning and conformance testing, against machines that are known in full.

use upheld_automata::conformance::Suite;
use upheld_automata::learn::{LSharp, LStar, Learner};
use upheld_automata::{Interrupted, Machine, Query, REFUSED, Teacher, Tree};

struct Known<'a>(&'a Machine, Tree);

impl Teacher for Known<'_> {
    fn tree(&self) -> &Tree {
        &self.1
    }

    fn inputs(&self) -> u32 {
        self.0.inputs()
    }

    fn width(&self) -> usize {
        1 + self.0.states() as usize % 3
    }

    fn ask(&mut self, queries: &[Query]) -> Result<(), Interrupted> {
        for query in queries {
            let mut state = 0;
            let run = query.run(|input| {
                let (output, next) = self.0.step(state, input).unwrap_or((REFUSED, 0));
                state = next;
                Ok(output)
            });
            self.1.insert(&run?).unwrap();
        }
        Ok(())
    }
}

fn learn(mut learner: impl Learner, target: &Machine) -> Machine {
    let mut teacher = Known(target, Tree::default());
    loop {
        let hypothesis = learner.hypothesis(&mut teacher).unwrap();
        let Some(word) = hypothesis.difference(target) else { return hypothesis };
        teacher.ask(&[Query::word(word)]).unwrap();
    }
}

/// Most outputs are alike, so that states are hard to tell apart, and some inputs are refused.
fn awkward(states: usize, inputs: usize, seed: u64) -> Machine {
    let mut machine = Machine::random(states, inputs, 12, seed);
    for (state, input) in (0..states as u32).flat_map(|state| (0..inputs as u32).map(move |input| (state, input))) {
        let (output, target) = machine.step(state, input).unwrap();
        machine.set(state, input, [REFUSED, 2].get(output as usize - 1).copied().unwrap_or(1), target);
    }
    machine
}

#[test]
fn both_learners_find_the_same_minimal_machine() {
    for seed in 0..300 {
        let target = awkward(1 + seed as usize % 25, 1 + seed as usize % 4, seed);
        assert_eq!(learn(LSharp::default(), &target).states(), learn(LStar::default(), &target).states(), "{seed}");
    }
}

#[test]
fn machines_past_the_sieve_are_learned() {
    let target = awkward(400, 3, 1);
    assert_eq!(learn(LSharp::default(), &target).states(), learn(LStar::default(), &target).states());
    let mut counter = Machine::new(300, 2);
    for state in 0..300 {
        counter.set(state, 0, 1 + u32::from(state == 299), (state + 1) % 300);
        counter.set(state, 1, 1, state);
    }
    assert_eq!(learn(LSharp::default(), &counter).states(), 300);
}

#[test]
fn a_complete_test_fails_every_different_system_within_its_bound() {
    let (mut random, mut different) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..3000 {
        let hypothesis = learn(LSharp::default(), &awkward(6, 2, seed));
        // The extra states form a chain of copies, and only the last has a fault.
        let (known, extra) = (hypothesis.states(), random.u32(0..4));
        let mut system = Machine::new((known + extra) as usize, 2);
        let copy = |system: &mut Machine, from, to| {
            hypothesis.edges(from).for_each(|(input, output, target)| system.set(to, input, output, target));
        };
        (0..known).for_each(|state| copy(&mut system, state, state));
        let mut last = random.u32(..known);
        for new in known..known + extra {
            let input = random.u32(..2);
            let Some((output, target)) = system.step(last, input).filter(|step| step.1 < known) else { break };
            copy(&mut system, target, new);
            system.set(last, input, output, new);
            last = new;
        }
        let input = random.u32(..2);
        let output = if random.bool() { system.output(last, input) } else { random.u32(..3) };
        system.set(last, input, output, random.u32(..known + extra));

        let suite = Suite::new(&hypothesis);
        let found = suite.run(&mut Known(&system, Tree::default()), suite.complete(extra)).unwrap();
        assert_eq!(found.is_some(), hypothesis.difference(&system).is_some(), "{seed}");
        different += u32::from(found.is_some());
    }
    assert!((1000..2900).contains(&different), "{different}");
}
