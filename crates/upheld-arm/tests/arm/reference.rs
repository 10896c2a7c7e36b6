//! The reference scenario. Its counts come from Spin on `bench/peers/arm.pml`, and from a separate program in C.

use std::ops::ControlFlow;

use upheld_arm::{Motion, Options, Task, replay, simulate, sweep, verify};
use upheld_signal::Verdict::{Inconclusive, Upheld, Violated};

use crate::{example, examples, sampled};

#[test]
fn the_sampled_model_has_the_known_counts_and_shortest_lengths() {
    for (settings, verdict, states, colliding, shortest) in [
        ("", Upheld, 5_052_149, 0, None),
        ("ctrl=0", Violated, 30_316, 435, Some(47)),
        ("risk=10", Violated, 4_070_627, 5, Some(74)),
        ("risk=11", Upheld, 4_637_638, 0, None),
        ("ymin=68 risk=6", Upheld, 383_955, 0, None),
        ("ymin=68 risk=8 return=1", Upheld, 11_205_962, 0, None),
        ("grid=20", Violated, 5_052_149, 105, None),
        ("grid=10", Violated, 5_052_149, 5_681, None),
        ("grid=20 risk=15", Upheld, 8_891_008, 0, None),
        ("grid=10 risk=22", Upheld, 19_317_842, 0, None),
    ] {
        let scenario = example("reference.toml", settings);
        let found = verify(&scenario, sampled()).unwrap();
        assert_eq!((found.verdict, found.states, found.colliding), (verdict, states, colliding), "{settings}");
        if let Some(ticks) = shortest {
            let run = replay(&scenario, &found.counterexample.unwrap().script).unwrap();
            assert_eq!((run.script.ticks, run.collision.unwrap().time), (ticks, ticks as f64), "{settings}");
        }
    }
}

#[test]
fn a_collision_between_ticks_is_found_where_the_sampled_model_sees_none() {
    let scenario = example("reference.toml", "risk=11");
    let found = verify(&scenario, Options::default()).unwrap();
    assert_eq!(found.verdict, Violated);
    let run = replay(&scenario, &found.counterexample.unwrap().script).unwrap();
    assert_eq!(run.departure, None);
    assert_ne!(run.collision.unwrap().time.fract(), 0.0);
    assert_eq!(verify(&example("reference.toml", "risk=13"), Options::default()).unwrap().verdict, Upheld);
}

#[test]
fn an_arm_that_only_retreats_is_safe_but_never_comes_back() {
    let task = |settings| verify(&example("reference.toml", settings), Options::default()).unwrap().task;
    assert_eq!(task("ymin=68 risk=10"), Task::NeverFinishes);
    assert_eq!(task("ymin=68 risk=10 return=1"), Task::CanFinish);
}

#[test]
fn a_sweep_finds_the_least_safe_risk_for_each_sensor_error() {
    let (vary, errors) = ("risk=10..15".parse().unwrap(), "error=0..3".parse().unwrap());
    let options = Options { all: false, ..sampled() };
    let found = sweep(&examples().join("reference.toml"), &[], &vary, Some(&errors), options, &|_| ()).unwrap();
    let least: Vec<_> = found.rows.iter().map(|row| row.least_safe.unwrap()).collect();
    assert_eq!(least, [11.0, 13.0, 14.0, 15.0]);
}

#[test]
fn a_sweep_does_not_assume_that_safety_is_monotone() {
    // A greater `half` is a bigger obstacle, so it is the small values that are safe.
    let found =
        sweep(&examples().join("reference.toml"), &[], &"half=1,2,9".parse().unwrap(), None, sampled(), &|_| ());
    let row = &found.unwrap().rows[0];
    assert_eq!((row.least_safe, row.safe_from, row.points[2].verdict), (Some(1.0), None, Violated));
}

#[test]
fn a_search_that_is_cut_short_is_never_upheld() {
    let scenario = example("reference.toml", "risk=14");
    let stop_midway = |progress: upheld_arm::Progress| {
        if progress.arm_states > 100 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    for (options, reason) in [
        (Options { memory_limit: 1_000_000, ..Options::default() }, "memory limit of 1 MB"),
        (Options { memory_limit: 0, ..Options::default() }, "memory limit"),
        (Options { progress: &stop_midway, ..Options::default() }, "cancelled"),
    ] {
        let found = verify(&scenario, options).unwrap();
        assert_eq!((found.verdict, found.task, found.complete), (Inconclusive, Task::Unknown, false));
        assert!(found.reason.unwrap().contains(reason));
    }
}

#[test]
fn simulated_obstacles_keep_to_the_assumptions_and_repeat_with_their_seed() {
    let scenario = example("reference.toml", "risk=16 error=1 latency=1");
    for motion in [Motion::Random, Motion::Adversarial] {
        let run = |seed| simulate(&scenario, motion, Some(500.0), seed, Options::default()).unwrap();
        assert_eq!(run(1).departure, None);
        assert_eq!(run(1), replay(&scenario, &run(1).script).unwrap());
        assert!(run(1).frames.iter().any(|frame| frame.velocities[0] != 0.0), "the arm was never disturbed");
    }
    let run = |seed| simulate(&scenario, Motion::Random, None, seed, Options::default()).unwrap();
    assert_ne!(run(1), run(2));
}
