//! Tests of the library, with systems that run in this process.

mod brute_force;
mod formats;
mod learning;
mod observed_runs;
mod probing;
mod windows;

use upheld_automata::Machine;
use upheld_blackbox::{Control, Fault, Learned, Model, Options, Property, Simulated, Symbol, System};

fn properties(text: &str) -> Vec<Property> {
    Property::all(&upheld_spec::parse("rules", text).unwrap()).unwrap()
}

fn dot(body: &str) -> Model {
    Model::from_dot("model.dot", &format!("digraph {{ __start0 -> s0\n{body} }}")).unwrap()
}

fn simulated(model: &Model) -> Vec<Box<dyn System>> {
    vec![Box::new(Simulated::new(model).unwrap())]
}

fn random_model(states: usize, inputs: usize, seed: u64) -> Model {
    let names =
        |letter: char, count: usize| (0..count).map(|index| format!("{letter}{index}").into()).collect::<Vec<_>>();
    Model::of_machine(&Machine::random(states, inputs, 3, seed), &names('i', inputs), &names('o', 4))
}

fn corpus(path: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var("UPHELD_CORPUS").unwrap()).join(path)
}

fn learn(systems: Vec<Box<dyn System + '_>>, options: &Options) -> Learned {
    upheld_blackbox::learn(systems, options, &Control::default()).unwrap()
}

#[track_caller]
fn assert_exact(learned: &Learned, model: &Model) {
    assert!(learned.failure().is_none(), "{:?}", learned.evidence);
    assert_eq!(learned.model.as_ref().unwrap().difference(model).unwrap(), None);
}

/// A model that names its version.
struct Versioned(Simulated, &'static str);

fn versioned(model: &Model, version: &'static str) -> Vec<Box<dyn System>> {
    vec![Box::new(Versioned(Simulated::new(model).unwrap(), version))]
}

impl System for Versioned {
    fn inputs(&mut self) -> Result<Vec<Symbol>, Fault> {
        self.0.inputs()
    }

    fn version(&mut self) -> Result<Option<String>, Fault> {
        Ok(Some(self.1.to_owned()))
    }

    fn reset(&mut self) -> Result<(), Fault> {
        self.0.reset()
    }

    fn step(&mut self, input: &Symbol) -> Answer {
        self.0.step(input)
    }
}

type Answer = Result<Option<Symbol>, Fault>;

/// A model whose answers pass through a function.
struct Tampered<F>(Simulated, F);

fn tampered<'a>(model: &Model, change: impl FnMut(Answer) -> Answer + Send + 'a) -> Vec<Box<dyn System + 'a>> {
    vec![Box::new(Tampered(Simulated::new(model).unwrap(), change))]
}

impl<F: FnMut(Answer) -> Answer + Send> System for Tampered<F> {
    fn inputs(&mut self) -> Result<Vec<Symbol>, Fault> {
        self.0.inputs()
    }

    fn reset(&mut self) -> Result<(), Fault> {
        self.0.reset()
    }

    fn step(&mut self, input: &Symbol) -> Answer {
        (self.1)(self.0.step(input))
    }
}
