//! `upheld arm`, and its recordings in the other commands.

use crate::support::{Finished, Scratch, repository};

/// Runs `upheld arm JOB` on an example, with more words.
fn arm(scratch: &Scratch, job: &str, example: &str, words: &str) -> Finished {
    let scenario = repository(&format!("examples/arm/{example}"));
    scratch.run(&["arm", job, &scenario].into_iter().chain(words.split_whitespace()).collect::<Vec<_>>())
}

#[test]
fn each_verdict_has_its_exit_code() {
    let scratch = Scratch::new();
    let found = arm(&scratch, "verify", "reference.toml", "--sampled --all --format json").exits(0).json();
    assert_eq!((found["verdict"].as_str(), found["states"].as_u64()), (Some("upheld"), Some(5_052_149)));
    arm(&scratch, "verify", "reference.toml", "--sampled").exits(0).prints("does not cover motion between ticks");
    arm(&scratch, "verify", "reference.toml", "--set risk=13").exits(0).prints("never reverses");
    arm(&scratch, "verify", "reference.toml", "--sampled --all --set ctrl=0").exits(1).prints("435 collide");
    arm(&scratch, "verify", "reference.toml", "--set risk=13 --memory-limit 1").exits(3).prints("memory limit");
    arm(&scratch, "verify", "reference.toml", "--set riks=13").exits(2).complains("did you mean `risk`?");
}

#[test]
fn a_counterexample_is_a_recording_that_replays_and_fails_a_rule() {
    let scratch = Scratch::new();
    scratch.write("safe.upheld", "rule safe: never /arm.collides\n");
    for (settings, model) in
        [("--set risk=11", ""), ("--set error=1 --set latency=1", ""), ("--set grid=10", "--sampled")]
    {
        let found = arm(&scratch, "verify", "reference.toml", &format!("{settings} {model} -o hit.mcap --format json"));
        let replayed =
            arm(&scratch, "simulate", "reference.toml", &format!("{settings} --replay hit.mcap --format json"));
        assert_eq!(found.exits(1).json()["counterexample"]["collision"], replayed.exits(1).json()["collision"]);
        scratch.run(&["check", "safe.upheld", "hit.mcap"]).exits(1);
    }
    arm(&scratch, "simulate", "reference.toml", "--replay hit.mcap --set risk=30").exits(0);
    arm(&scratch, "simulate", "cobot.toml", "--replay hit.mcap").exits(2).complains("no topic /obstacles/person");
    arm(&scratch, "simulate", "reference.toml", "--replay hit.mcap -o hit.mcap").exits(2).complains("is an input");
}

#[test]
fn simulations_are_runs_to_check_and_mine() {
    let scratch = Scratch::new();
    for seed in 1..=3 {
        arm(&scratch, "simulate", "cobot.toml", &format!("--seed {seed} --duration 20s -o {seed}.mcap")).exits(0);
    }
    scratch.write("a.upheld", "rule r: always abs(/joint_states.velocity{name == \"pan\"}) <= 1.001\n");
    scratch.run(&["check", "a.upheld", "1.mcap"]).exits(0);
    scratch.run(&["mine", "1.mcap", "2.mcap", "3.mcap", "-o", "mined.upheld"]).exits(0);
    assert!(scratch.read("mined.upheld").contains("/joint_states"));
}

#[test]
fn reports_hold_the_animation_the_chart_and_the_verdicts() {
    let scratch = Scratch::new();
    arm(&scratch, "verify", "wasm.toml", "--set stop=100 --html a.html --junit a.xml").exits(1);
    assert!(scratch.read("a.html").contains("\"spatial\":true") && scratch.read("a.xml").contains("<failure"));
    let words = "--sampled --vary risk=10..13 --for error=0,1 --html s.html";
    arm(&scratch, "sweep", "reference.toml", words).exits(0).prints("the least safe risk is 13");
    assert!(scratch.read("s.html").contains("least upheld"));
    arm(&scratch, "sweep", "reference.toml", "--vary risk=1,2").exits(1).prints("no risk that was tried is upheld");
}
