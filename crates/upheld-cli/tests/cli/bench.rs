//! `upheld bench`.

use serde_json::Value;

use crate::support::{PROGRAM, Scratch};

fn score(scratch: &Scratch, monitor: &str, code: i32) -> Value {
    let run = scratch.run(&["bench", "score", "b", "--monitor", monitor, "--timeout", "20", "--format", "json"]);
    run.exits(code).json()["monitors"][0].take()
}

#[test]
fn upheld_gets_the_best_possible_score() {
    let scratch = Scratch::new();
    let generate =
        |folder| ["bench", "generate", "-o", folder, "--count", "30", "--steps", "60", "--logic", "future,past,mixed"];
    scratch.run(&generate("b")).exits(0);
    scratch.run(&generate("again")).exits(0);
    scratch.run(&generate("b")).exits(2).complains("not empty");
    assert_eq!(scratch.read("b/00029-mixed/verdicts.csv"), scratch.read("again/00029-mixed/verdicts.csv"));
    let (mut known, mut delay) = (0, 0);
    for folder in std::fs::read_dir(scratch.path("b")).unwrap() {
        let verdicts = std::fs::read_to_string(folder.unwrap().path().join("verdicts.csv")).unwrap();
        for (step, at) in verdicts
            .lines()
            .skip(1)
            .enumerate()
            .filter_map(|(step, row)| Some((step, row.rsplit(',').next()?.parse::<usize>().ok()?)))
        {
            (known, delay) = (known + 1, delay + at - step);
        }
    }
    let scores = score(&scratch, &format!("'{PROGRAM}' watch --acknowledge"), 0);
    assert!(known > 1500 && delay > 1000 && scores["peak_bytes"].as_u64() > Some(0));
    assert_eq!(
        [&scores["C"], &scores["W"], &scores["V"]].map(|it| it.as_f64().unwrap() as usize),
        [10 * known, 100 * known, delay]
    );
}

#[test]
fn a_wrong_verdict_disqualifies_and_silence_does_not() {
    let scratch = Scratch::new();
    scratch.run(&["bench", "generate", "-o", "b", "--count", "3", "--steps", "40"]).exits(0);
    scratch.write("yes.sh", "read h; n=0; while read r; do echo 0:$n,T; echo; n=$((n+1)); done");
    scratch.write("mute.sh", "read h; while read r; do echo; done").write("crash.sh", "echo broken >&2");
    let yes = score(&scratch, "sh yes.sh", 1);
    assert!(yes["disqualified"] == true && yes["C"].is_null());
    let mute = score(&scratch, "sh mute.sh", 0);
    assert!(mute["C"] == 0 && mute["V"].as_u64() > Some(2000), "{mute}");
    #[cfg(target_os = "linux")]
    assert!(mute["peak_bytes"].as_u64() < Some(6 << 20), "a shell was charged for the scorer's memory: {mute}");
    assert_eq!(
        score(&scratch, "sh crash.sh", 3)["benchmarks"][0]["failure"],
        "it ended at step 0, after saying: broken"
    );
    scratch.run(&["bench", "score", "b", "--monitor", "no-such-monitor"]).exits(2).complains("cannot start");
}

#[test]
fn a_recording_with_several_rates_is_sampled_once_all_atoms_are_known() {
    let scratch = Scratch::new();
    scratch.write("run.csv", "time,fast,slow\n0,1,\n0.5,3,7\n1,1,\n1.5,3,\n2,3,0\n2.5,1,\n");
    let atoms = ["--atom", "fast > 2", "--atom", "slow", "--period", "1s"];
    scratch.run(&[&["bench", "generate", "run.csv", "-o", "b", "--count", "1"], &atoms[..]].concat()).exits(0);
    assert_eq!(scratch.read("b/00000-future/inputs.csv"), "# a0,a1\n1,1\n1,1\n0,0\n");
    assert!(scratch.read("b/00000-future/benchmark.json").contains("a0 is `fast > 2`"));
}

#[test]
fn a_monitor_that_does_not_read_or_does_not_exit_holds_nothing_up() {
    let scratch = Scratch::new();
    scratch.run(&["bench", "generate", "-o", "b", "--count", "1", "--steps", "30000", "--depth", "1"]).exits(0);
    let deaf = score(&scratch, "sh -c 'exec yes \"\"'", 3);
    assert!(deaf["benchmarks"][0]["failure"].as_str().unwrap().contains("had not read"), "{deaf}");

    let (scratch, began) = (Scratch::new(), std::time::Instant::now());
    scratch.run(&["bench", "generate", "-o", "b", "--count", "1"]).exits(0);
    scratch.write("stays.sh", "read h; while read r; do echo; done; exec sleep 200 >&-");
    scratch.run(&["bench", "score", "b", "--monitor", "sh stays.sh", "--junit", "out.xml"]).exits(0);
    assert!(began.elapsed().as_secs() < 100 && scratch.read("out.xml").contains(r#"tests="1""#));
}
