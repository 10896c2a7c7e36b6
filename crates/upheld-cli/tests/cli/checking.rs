//! `check`: verdicts, exit codes, and what goes wrong.

use serde_json::{Value, json};
use upheld_recording::{Compression, McapWriter};

use crate::support::{Finished, Scratch, corpus};

const DRIVE: &str = "time,speed\n0,1\n1,2.5\n3,1\n4,1\n";
const SLOW: &str = "rule slow: always speed < 2\n";

fn exit_code(verdict: &Value) -> i32 {
    [("upheld", 0), ("violated", 1), ("inconclusive", 3)].into_iter().find(|(name, _)| verdict == name).unwrap().1
}

/// Holds each entry of a file of cases to its answer, and reports all that differ.
fn check_cases(cases: &str, run: impl Fn(&Scratch, &Value) -> String) {
    let fault = |case: &Value| {
        let scratch = Scratch::new();
        scratch.write("r.upheld", case["spec"].as_str().unwrap());
        let done = scratch.run(&["check", "r.upheld", &run(&scratch, case), "--format", "json"]);
        let rule = serde_json::from_str::<Value>(&done.stdout).unwrap_or_default()["runs"][0]["rules"][0].clone();
        let begin = rule["violations"][0]["begin"].as_f64().unwrap_or(f64::NAN);
        let agrees = done.code == exit_code(&case["verdict"])
            && rule["verdict"] == case["verdict"]
            && (case["violation_count"].is_null() || case["violation_count"] == rule["violation_count"])
            && case["first_violation_s"].as_f64().is_none_or(|first| (first - begin).abs() <= 1e-3);
        (!agrees)
            .then(|| format!("{case}\ngave {} {} {begin} {}", rule["verdict"], rule["violation_count"], done.stderr))
    };
    let faults: Vec<_> = serde_json::from_str::<Vec<Value>>(cases).unwrap().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn small_cases_give_their_answers() {
    check_cases(include_str!("../data/cases.json"), |scratch, case| {
        scratch.write("run.csv", case["csv"].as_str().unwrap());
        "run.csv".to_owned()
    });
}

#[test]
#[ignore = "needs the corpus"]
fn real_jobs_give_their_answers() {
    check_cases(include_str!("../data/jobs.json"), |_, job| {
        corpus(&format!("recordings/{}", job["file"].as_str().unwrap()))
    });
}

fn check(spec: &str, run: &str, options: &[&str]) -> Finished {
    let scratch = Scratch::new();
    scratch.write("r.upheld", spec).write("run.csv", run).run(&[&["check", "r.upheld", "run.csv"], options].concat())
}

#[test]
fn a_violation_says_when_for_how_long_and_why() {
    let spec = "rule moves: eventually speed > 0\n## The site's limit.\nrule slow: always speed < 2\n";
    let expected = "✗ slow    violated once, for 2 s\n    at 1.000 s: speed was 2.5\n    The site's limit.\n✓ moves   upheld\n\n1 violated, 1 upheld\n";
    assert_eq!(check(spec, DRIVE, &[]).exits(1).stdout, expected);
    let json = check(SLOW, DRIVE, &["--format", "json", "--robustness"]).exits(1).json();
    let (run, rule) = (&json["runs"][0], &json["runs"][0]["rules"][0]);
    assert_eq!(
        [&run["source"], &run["complete"], &rule["severity"], &rule["robustness"]],
        [&json!("run.csv"), &json!(true), &json!("rule"), &json!(-0.5)]
    );
    assert_eq!([&rule["violations"][0]["begin"], &rule["violations"][0]["end"]], [1.0, 3.0]);
}

#[test]
fn a_warning_is_reported_and_changes_no_exit_code() {
    let spec = "warn slow: always speed < 2\nwarn long: always[0, 9s] speed > 0\n";
    check(spec, DRIVE, &[])
        .exits(0)
        .prints("! slow   violated once, for 2 s (a warning)")
        .prints("! long   inconclusive");
}

#[test]
fn a_cut_run_keeps_the_value_held_at_the_cut() {
    check(SLOW, DRIVE, &["--from", "3s"]).exits(0);
    check(SLOW, DRIVE, &["--to", "500ms"]).exits(0);
    check(SLOW, DRIVE, &["--from", "2s"]).exits(1).prints("once, for 1 s");
    check(SLOW, DRIVE, &["--from", "soon"]).exits(2).complains("such as 5s");
}

#[test]
fn every_readable_run_is_judged_and_the_worst_outcome_wins() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", SLOW).write("runs/good.csv", "time,speed\n0,1\n1,1\n").write("runs/bad.csv", DRIVE);
    scratch.write("runs/blank.csv", "time,speed,y\n0,,1\n1,,1\n");
    scratch.run(&["check", "r.upheld", "runs/good.csv", "runs/blank.csv"]).exits(3);
    scratch.run(&["check", "r.upheld", "runs"]).exits(1).prints("3 runs: 1 violated, 1 inconclusive, 1 upheld");
    let done = scratch
        .run(&["check", "r.upheld", "gone.csv", "runs/bad.csv", "--format", "json"])
        .exits(2)
        .complains("gone.csv");
    let runs = &done.json()["runs"];
    assert_eq!([&runs[0]["verdict"], &runs[1]["rules"][0]["verdict"]], ["error", "violated"]);
}

#[test]
fn mistakes_in_a_spec_come_all_at_once_with_suggestions() {
    let done = check("rule a: always sped < 2\nrule b: always age(speed) < 3deg\n", DRIVE, &[]).exits(2);
    done.complains("r.upheld:1:16").complains("did you mean `speed`?").complains("r.upheld:2:").complains("in run.csv");
    check("rule a: always age(speed) < 3secs\n", DRIVE, &[]).exits(2).complains("secs");
    check("# nothing yet\n", DRIVE, &[]).exits(2).complains("no rules");
    check("rule a: speed < 2\n", DRIVE, &[]).exits(2).complains("always (...)");
}

#[test]
fn an_event_that_never_comes_is_an_error_unless_it_is_optional() {
    let log = "time,event\n0,START\n1,FAULT\n";
    check("rule r: never arrives(FALT)\n", log, &[]).exits(2).complains("`FAULT`");
    check("optional PANIC\nrule r: never arrives(PANIC)\n", log, &[]).exits(0);
}

#[test]
fn files_that_are_not_runs_or_specs_say_so() {
    let scratch = Scratch::new();
    scratch
        .write("r.upheld", SLOW)
        .write("run.csv", DRIVE)
        .write("empty.mcap", "")
        .write("photo.mcap", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0");
    scratch.run(&["check", "r.upheld", "empty.mcap"]).exits(2).complains("empty.mcap: the file is empty");
    scratch.run(&["check", "r.upheld", "photo.mcap"]).exits(2).complains("photo.mcap: ").complains("not a");
    scratch.run(&["check", "run.csv", "r.upheld"]).exits(2).complains("run.csv is not a spec");
    scratch.run(&["check", "gone.upheld", "run.csv"]).exits(2).complains("cannot read gone.upheld");
    std::fs::create_dir(scratch.path("none")).unwrap();
    scratch.run(&["check", "r.upheld", "none"]).exits(2).complains("none");
}

#[test]
fn a_spec_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let windows = format!("\u{feff}# café\r\n{}", SLOW.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &wide] {
        scratch.write("r.upheld", bytes).write("run.csv", DRIVE).run(&["check", "r.upheld", "run.csv"]).exits(1);
    }
    scratch
        .write("r.upheld", b"\n# caf\xe9\n")
        .run(&["check", "r.upheld", "run.csv"])
        .exits(2)
        .complains("line 2: this is not UTF-8");
}

#[test]
fn a_closed_pipe_keeps_the_verdict_and_the_reports() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", SLOW).write("run.csv", DRIVE);
    assert_eq!(scratch.run_into_closed_pipe(&["check", "r.upheld", "run.csv", "--junit", "r.xml"]).exits(1).stderr, "");
    assert!(scratch.read("r.xml").contains("<failure"));
    for command in [&["eval", "speed", "run.csv"][..], &["inspect", "run.csv"], &["init", "run.csv"]] {
        assert_eq!(scratch.run_into_closed_pipe(command).exits(0).stderr, "");
    }
}

#[test]
fn a_run_on_standard_input_can_be_read_twice() {
    let scratch = Scratch::new();
    let args = ["check", "r.upheld", "-", "--html", "r.html", "--annotate", "a.mcap"];
    scratch.write("r.upheld", SLOW).run_with_input(&args, DRIVE).exits(1);
    scratch.run(&["eval", "/upheld/slow/margin.data", "a.mcap"]).exits(0).prints("\n1,-0.5\n");
}

#[test]
fn a_rule_across_runs_is_never_dropped() {
    let spec = format!("{SLOW}rule same: forall runs a, b: always a.speed == b.speed\n");
    let done = check(&spec, "speed\n1\n1\n", &["--format", "json"]);
    assert_eq!(done.json()["rules"][0]["name"], "same");
    done.exits(if cfg!(feature = "blackbox") { 3 } else { 2 });
}

/// Twenty seconds of odometry at 50 Hz.
pub fn odometry(speed: impl Fn(i64) -> f64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = McapWriter::new(&mut bytes, Compression::None).unwrap();
    let topic = writer.topic("/odom", "nav_msgs/msg/Odometry").unwrap();
    for step in 0..=1000 {
        let fields = [("twist.twist.linear.x", upheld_recording::Value::Float(speed(step)))];
        writer.write(topic, 1_700_000_000_000_000_000 + step * 20_000_000, &fields).unwrap();
    }
    writer.finish().unwrap();
    bytes
}

#[test]
fn a_cut_off_run_can_fail_and_cannot_pass() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", "rule slow: always /odom.twist.twist.linear.x < 2\n");
    for (fast_at, code) in [(100, 1), (999, 3)] {
        let whole = odometry(|step| if step == fast_at { 3.0 } else { 1.0 });
        scratch.write("cut.mcap", &whole[..whole.len() / 2]);
        scratch.run(&["check", "r.upheld", "cut.mcap"]).exits(code).prints("The run is damaged");
    }
}

#[test]
#[cfg(feature = "blackbox")]
fn a_rule_across_bags_reads_their_topics() {
    let scratch = Scratch::new();
    scratch.write(
        "r.upheld",
        "rule r: forall runs a, b: always abs(a./odom.twist.twist.linear.x - b./odom.twist.twist.linear.x) < 0.1",
    );
    scratch.write("a.mcap", odometry(|_| 1.0)).write("near.mcap", odometry(|_| 1.05));
    scratch.write("far.mcap", odometry(|step| if step == 700 { 2.0 } else { 1.0 }));
    scratch.run(&["check", "r.upheld", "a.mcap", "near.mcap"]).exits(0);
    scratch.run(&["check", "r.upheld", "a.mcap", "far.mcap"]).exits(1).prints("after 701 steps");
}
