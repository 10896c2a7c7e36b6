//! `upheld watch`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Finished, Scratch};

fn watch(spec: &str, input: &str, options: &[&str]) -> Finished {
    Scratch::new().write("s.upheld", spec).run_with_input(&[&["watch", "s.upheld"], options].concat(), input)
}

/// Each line as `rule verdict from through decided_at`.
fn brief(run: &Finished) -> Vec<String> {
    let lines = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let brief = |line: Value| ["rule", "verdict", "from", "through", "decided_at"].map(|key| line[key].to_string());
    lines.map(|line| brief(line).join(" ").replace('"', "")).collect()
}

/// A watch that is still running.
struct Live {
    child: Child,
    lines: BufReader<ChildStdout>,
}

impl Live {
    fn start(scratch: &Scratch, args: &[&str]) -> Self {
        let mut child =
            scratch.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn first(&mut self, verdict: &str) -> Value {
        let mut lines =
            self.lines.by_ref().lines().take(2000).map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        lines.find(|line| line["verdict"] == verdict).unwrap()
    }

    fn interrupt(mut self) -> Finished {
        let _stays_open = self.child.stdin.take();
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]).status().unwrap().success());
        self.child.wait_with_output().unwrap().into()
    }
}

#[test]
fn a_verdict_says_which_steps_it_is_about_and_when_it_was_decided() {
    let (spec, rows) = ("rule r: always (p -> eventually[0, 3] q)", "p,q\n0,0\n1,0\n0,0\n0,0\n0,0\n");
    let run = watch(spec, rows, &[]).exits(1).complains("violated");
    assert_eq!(
        brief(&run),
        ["r upheld 0 0 0", "r upheld 2 2 2", "r upheld 3 3 3", "r violated 1 1 4", "r upheld 4 4 4"]
    );
    let run = watch(spec, rows, &["--every", "1"]).exits(1).prints(r#""decided_at":4,"ever_violated":true"#);
    assert_eq!(brief(&run)[..3], ["r upheld 0 0 0", "r inconclusive 1 1 1", "r upheld 2 2 2"]);
    assert_eq!(
        brief(&watch(spec, rows, &["--changes"])).iter().filter(|line| line.contains("violated 1 1")).count(),
        1
    );
}

#[test]
fn a_rule_with_no_always_has_one_verdict() {
    let run = watch(
        "rule `a \"b\"`: eventually x > 1",
        "{\"t\": -1.5, \"x\": 0}\n{\"t\": 0.25, \"x\": 2}\n{\"t\": 1, \"x\": 0}\n",
        &[],
    );
    assert_eq!(
        run.exits(0).json(),
        json!({"rule": "a \"b\"", "verdict": "upheld", "from": -1.5, "through": -1.5, "decided_at": 0.25})
    );
}

#[test]
fn a_deadline_expires_in_silence_and_an_interrupt_prints_the_summary() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule alive: always age(x) < 300ms");
    let mut live = Live::start(&scratch, &["watch", "s.upheld"]);
    live.send("time,x\n10,1\n10.1,1\n");
    assert_eq!(live.first("violated")["from"], 10.4);
    live.interrupt().exits(1).complains("alive").complains("violated");
}

#[test]
fn a_growing_file_is_followed_and_half_a_row_is_not_judged() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule big: always x > 5").write("log.csv", "x\n7\n1");
    let mut live = Live::start(&scratch, &["watch", "s.upheld", "log.csv"]);
    assert_eq!(live.first("upheld")["through"], 0);
    std::fs::File::options().append(true).open(scratch.path("log.csv")).unwrap().write_all(b"2\n").unwrap();
    assert_eq!(live.first("upheld")["through"], 1);
    live.interrupt().exits(0);
}

#[test]
fn a_late_message_is_counted_and_only_its_readers_are_in_doubt() {
    let spec = "rule fast: always a.x < 5\nrule slow: always b.x < 5";
    let rows = "time,event,x\n0,a,1\n0,b,1\n1,a,1\n2,a,1\n0.5,b,9\n3,b,1\n3,a,1\n";
    let run = watch(spec, rows, &["--lateness", "1s"]).exits(3).complains("1 message on b came later");
    assert!(brief(&run).iter().any(|line| line.starts_with("slow inconclusive 0.5")), "{}", run.stdout);
    assert!(!run.stdout.contains(r#""fast","verdict":"inconclusive""#));
    watch(spec, rows, &["--lateness", "b=1.5s"]).exits(1).prints(r#""slow","verdict":"violated","from":0.5"#);
    watch(spec, rows, &["--lateness", "c=1s"]).exits(2).complains("the rules read no such topic");
    watch(spec, rows, &["--lateness", "5"]).exits(2).complains("with its unit");
}

#[test]
fn rules_about_intervals_are_watched_too() {
    let spec = "interval job = from start to stop by id\nrule calm: no fault during job";
    let rows = "time,event,id\n0,start,1\n1,fault,1\n1.5,stop,1\n6,fault,2\n";
    let lines = brief(&watch(spec, rows, &[]).exits(1));
    let violations: Vec<_> = lines.iter().filter(|line| line.contains("violated")).collect();
    assert!(matches!(violations[..], [line] if line.starts_with("calm violated 1 1 ")), "{lines:?}");
}

#[test]
fn what_was_not_judged_never_passes() {
    watch("rule r: always speed < 2", "{\"t\": 0, \"sped\": 1}\n", &[]).exits(2).complains("`speed` never came");
    watch("rule r: always x < 2", "time,x\n0,1\n1,1\nsoon,1\n", &[]).exits(2).complains("line 4");
    watch("rule r: always x < y", "time,x,y\n0,1,2\n1,1", &[]).exits(3);
    watch("rule r: always x < 2", "", &[]).exits(2);
    watch("rule r: forall runs a, b: always a.x == b.x", "x\n1\n", &[]).exits(2).complains("compares runs");
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule r: always x < 2").write("t.csv", "x\n1\n");
    scratch.run_into_closed_pipe(&["watch", "s.upheld", "t.csv"]).exits(3);
}

#[test]
fn costs_are_known_before_the_run() {
    let spec = "rule now: always historically[0, 1h] x > 0
        rule soon: always (x > 1 -> eventually[0, 300ms] always[0, 1s] y < 1)
        rule later: always eventually[0, 100s] x > 0
        rule stepped on x: always eventually[0, 4] x > 0
        rule open: always eventually x > 0";
    let rules = &watch(spec, "", &["--explain-cost", "--format", "json"]).exits(0).json()["rules"];
    let column = |key| rules.as_array().unwrap().iter().map(|rule| rule[key].as_f64()).collect::<Vec<_>>();
    assert_eq!(column("delay"), [Some(0.0), Some(1.3), Some(100.0), Some(0.0), None]);
    assert_eq!(rules[3]["delay_steps"], 4);
    assert!(column("memory_bytes")[..3].is_sorted() && column("memory_bytes")[4].is_none());
}

fn signal(expression: &str, spec: &str, rows: &str) -> Vec<String> {
    let run = Scratch::new()
        .write("s.upheld", spec)
        .write("t.csv", rows)
        .run(&["eval", expression, "t.csv", "--spec", "s.upheld"]);
    run.exits(0).stdout.lines().skip(1).map(|line| line.split_once(',').unwrap().1.to_owned()).collect()
}

#[track_caller]
fn assert_near(found: &[String], expected: &[f64]) {
    let is_near = |(found, expected): (&String, &f64)| (found.parse::<f64>().unwrap() - expected).abs() < 1e-9;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?} and {expected:?}");
}

#[test]
fn filters_give_their_textbook_values() {
    let filtered = |expression| signal(expression, "", "time,x\n0,0\n1,4\n2,4\n3,10\n4,1\n");
    assert_near(&filtered("moving_average(x, 3s)"), &[6.0, 5.0]);
    assert_near(&filtered("median(x, 3s)"), &[4.0, 4.0]);
    assert_near(&filtered("derivative(x)"), &[4.0, 0.0, 6.0, -9.0]);
    assert_near(&filtered("integral(x)"), &[0.0, 0.0, 4.0, 8.0, 18.0]);
    // A step of 4 decays by the same share in each second.
    let gaps: Vec<_> = signal("4 - low_pass(x, 2s)", "", "time,x\n0,0\n1,4\n2,4\n3,4\n")
        .iter()
        .map(|gap| gap.parse::<f64>().unwrap())
        .collect();
    assert!((gaps[3] / gaps[2] - (-0.5_f64).exp()).abs() < 1e-9, "{gaps:?}");
}

#[test]
fn a_health_table_gives_the_likeliest_status_by_bayes_rule() {
    let spec = "health compass:
        prior healthy 0.9, stuck 0.06, noisy 0.04
        symptom flat: 0.01, 0.9, 0.001
        symptom wild: 0.02, 0.01, 0.8";
    let rows = "flat,wild\n0,0\n1,0\n0,1\n";
    assert_eq!(signal("compass.status", spec, rows), ["healthy", "stuck", "noisy"]);
    let share = |own: f64, a: f64, b: f64| own / (own + a + b);
    let expected = [
        share(0.9 * 0.99 * 0.98, 0.06 * 0.1 * 0.99, 0.04 * 0.999 * 0.2),
        share(0.06 * 0.9 * 0.99, 0.9 * 0.01 * 0.98, 0.04 * 0.001 * 0.2),
        share(0.04 * 0.999 * 0.8, 0.9 * 0.99 * 0.02, 0.06 * 0.1 * 0.01),
    ];
    assert_near(&signal("compass.probability", spec, rows), &expected);
}

#[test]
#[cfg(feature = "ros2")]
#[ignore = "needs cyclonedds from PyPI, unshare and ip"]
fn it_watches_another_dds_stack_and_publishes_its_verdicts() {
    let (scratch, robot) = (Scratch::new(), crate::support::repository("crates/upheld-cli/tests/cli/watch_ros2.py"));
    let mut alone = Command::new("unshare");
    alone.args(["--map-root-user", "--net", "python3", &robot, crate::support::PROGRAM]).current_dir(scratch.root());
    Finished::from(alone.output().unwrap()).exits(0);
}
