//! Tests of the library, against Spin's counts, a plain search, and parry's geometry.

mod conservatism;
mod controllers;
mod integers;
mod naive;
mod reference;
mod scenarios;
mod soundness;
mod urdf;

use std::path::{Path, PathBuf};

use upheld_arm::{Options, Result, Scenario};

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/arm")
}

/// From words such as `risk=11 ymin=68`.
fn settings(words: &str) -> Vec<(String, String)> {
    let pairs = words.split_whitespace().map(|word| word.split_once('=').unwrap());
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn example(name: &str, words: &str) -> Scenario {
    Scenario::load(&examples().join(name), &settings(words)).unwrap()
}

fn parse(text: &str) -> Result<Scenario> {
    Scenario::parse(text, &examples(), &[])
}

fn sampled() -> Options<'static> {
    Options { sampled: true, all: true, ..Options::default() }
}

/// How many random cases to try. `UPHELD_EFFORT=20` tries twenty times as many.
fn cases(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("UPHELD_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("no error, though {expected:?} was due")).to_string();
    assert!(message.contains(expected), "no {expected:?} in: {message}");
}
