//! What `watch` prints across a stall of its source, and across a jump of its clock.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::Value;

use crate::support::Scratch;

#[test]
fn retraction_covers_the_violation_that_a_stall_caused() {
    let scratch = Scratch::new();
    scratch.write("spec.upheld", "rule alive: always age(x) < 200ms");
    let mut command = scratch.command(&["watch", "spec.upheld", "--changes", "--silence", "100ms"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut decisions = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());

    stdin.write_all(b"time,x\n0,1\n0.1,1\n").unwrap();
    let violation = decisions.find(|decision| decision["verdict"] == "violated").unwrap();
    stdin.write_all(b"0.2,1\n0.3,1\n").unwrap();
    drop(stdin);

    let retraction = decisions.find(|decision| decision["verdict"] == "inconclusive").unwrap();
    assert!(retraction["from"].as_f64() <= violation["from"].as_f64(), "{retraction} {violation}");
    assert!(retraction["through"].as_f64() >= violation["through"].as_f64(), "{retraction} {violation}");
    assert!(decisions.all(|decision| decision["verdict"] == "upheld"));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn clock_jump_gets_one_periodic_line() {
    let scratch = Scratch::new();
    scratch.write("spec.upheld", "rule r: always x < 2");
    let csv = "time,x\n0,1\n1700000000,1\n1700000001,1\n";
    let finished = scratch.run_with_input(&["watch", "spec.upheld", "--every", "500ms"], csv).exits(0);
    let get_time = |line: &str| serde_json::from_str::<Value>(line).unwrap()["from"].as_f64().unwrap();
    let times: Vec<_> = finished.stdout.lines().map(get_time).collect();
    assert_eq!(times, [0.0, 1699999999.5, 1700000000.0, 1700000000.5, 1700000001.0]);
}
