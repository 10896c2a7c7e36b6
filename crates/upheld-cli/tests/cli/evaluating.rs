//! Getting to know a run: `inspect`, `eval` and `init`.

use serde_json::json;

use crate::checking::odometry;
use crate::support::{Scratch, corpus};

fn eval(args: &[&str]) -> String {
    let scratch = Scratch::new();
    scratch.write("run.csv", "time,x,note\n10.5,0.1,=cmd|' /C calc'!A0\n11,inf,\"a, \"\"b\"\"\"\n12,NaN,-5\n14,-3,\n");
    scratch.write("r.upheld", "let twice = 2 * x\nrule low: always x < 1\n");
    scratch.run(&[&["eval"], args, &["run.csv"]].concat()).exits(0).stdout
}

#[test]
fn a_signal_has_a_row_for_each_sample_and_a_formula_for_each_change() {
    assert_eq!(eval(&["x"]), "time,value\n10.5,0.1\n11,inf\n12,NaN\n14,-3.0\n");
    assert_eq!(eval(&["-x", "--to", "0s"]), "time,value\n10.5,-0.1\n");
    assert_eq!(eval(&["x < 1"]), "time,value\n10.5,true\n11,false\n14,true\n");
    assert_eq!(eval(&["always[0, 1s] x < 1"]), "time,value\n10.5,false\n14,unknown\n");
    assert_eq!(eval(&["x < 1", "--robustness", "--to", "1s"]), "time,value\n10.5,0.9\n11,-inf\n");
}

#[test]
fn a_spec_lends_its_lets_and_rules() {
    assert!(eval(&["twice", "--spec", "r.upheld"]).ends_with("14,-6.0\n"));
    assert_eq!(eval(&["low", "--spec", "r.upheld"]), eval(&["always x < 1"]));
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_exact_in_json() {
    assert_eq!(eval(&["note"]), "time,value\n10.5,'=cmd|' /C calc'!A0\n11,\"a, \"\"b\"\"\"\n12,-5\n");
    let rows = |expression| {
        serde_json::from_str::<serde_json::Value>(&eval(&[expression, "--format", "json"])).unwrap()["rows"].clone()
    };
    assert_eq!(
        [&rows("note")[0], &rows("note")[2]["value"]],
        [&json!({"time": 10.5, "value": "=cmd|' /C calc'!A0"}), &json!("-5")]
    );
    assert_eq!([&rows("x")[0]["value"], &rows("x")[1]["value"]], [&json!(0.1), &json!("inf")]);
}

#[test]
fn a_failed_eval_prints_no_header() {
    let scratch = Scratch::new();
    scratch.write("runs/a.csv", "x\n1\n").write("runs/b.csv", "x\n1\n");
    assert_eq!(scratch.run(&["eval", "y +", "runs/a.csv"]).exits(2).stdout, "");
    scratch.run(&["eval", "x", "runs"]).exits(2).complains("holds 2 runs");
}

#[test]
fn inspect_shows_counts_rates_and_shapes() {
    let scratch = Scratch::new();
    scratch.write("run.mcap", odometry(|_| 1.0));
    scratch.run(&["inspect", "run.mcap"]).exits(0).prints("50 Hz").prints("pose.covariance[36]");
    let json = scratch.run(&["inspect", "run.mcap", "--format", "json"]).exits(0).json();
    let topic = &json["topics"][0];
    assert_eq!(
        [&json["complete"], &topic["name"], &topic["type"], &topic["messages"]],
        [&json!(true), &json!("/odom"), &json!("nav_msgs/msg/Odometry"), &json!(1001)]
    );
    scratch.run(&["inspect", "run.mcap", "--topic", "odom"]).exits(2).complains("did you mean `/odom`?");
}

#[test]
fn a_starter_spec_holds_and_replaces_no_file() {
    let scratch = Scratch::new();
    scratch.write("run.mcap", odometry(|_| 1.0)).run(&["init", "run.mcap", "-o", "r.upheld"]).exits(0);
    assert!(scratch.read("r.upheld").contains("rule odom_alive: always age(/odom) < 50ms"));
    scratch.run(&["init", "run.mcap", "-o", "r.upheld"]).exits(2).complains("already exists");
    scratch.write("r.upheld", scratch.read("r.upheld").replace("# rule", "rule"));
    scratch.run(&["check", "r.upheld", "run.mcap"]).exits(0).prints("2 upheld");

    scratch
        .write("odd.csv", "time,a b,2nd,always,A-B\n0,1,2,3,4\n1,1,2,3,4\n")
        .run(&["init", "odd.csv", "-o", "odd.upheld"])
        .exits(0);
    scratch.run(&["check", "odd.upheld", "odd.csv"]).exits(0).prints("4 upheld");
}

#[test]
#[ignore = "needs the corpus"]
fn real_runs_uphold_their_starter_specs() {
    let jobs: Vec<serde_json::Value> = serde_json::from_str(include_str!("../data/jobs.json")).unwrap();
    for file in jobs.iter().map(|job| job["file"].as_str().unwrap()).collect::<std::collections::BTreeSet<_>>() {
        let (scratch, run) = (Scratch::new(), corpus(&format!("recordings/{file}")));
        scratch.run(&["init", &run, "-o", "r.upheld"]).exits(0);
        let done = scratch.run(&["check", "r.upheld", &run, "--format", "json"]);
        let code = if done.json()["runs"][0]["complete"] == true { 0 } else { 3 };
        done.exits(code);
        scratch
            .write("r.upheld", scratch.read("r.upheld").replace("# rule", "warn"))
            .run(&["check", "r.upheld", &run])
            .exits(code);
    }
}
