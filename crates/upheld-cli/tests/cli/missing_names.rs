//! A run that lacks a name which some rules use.

use crate::support::Scratch;

const TABLE: &str = "time,speed\n0,1\n1,3\n2,1\n";
const EVENTS: &str = "time,event\n0,START\n1,STOP\n2,START\n";

fn create_scratch(spec: &str, run: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.upheld", spec).write("r.csv", run);
    scratch
}

#[test]
fn other_rules_are_evaluated_and_the_exit_code_is_2() {
    let scratch = create_scratch("rule cool: always temp < 80\nrule slow: always speed < 2", TABLE);
    let checked = scratch.run(&["check", "s.upheld", "r.csv", "--junit", "r.xml", "--html", "r.html"]).exits(2);
    checked.prints("violated once").prints("not judged: this run has no `temp`").complains("s.upheld:1:19");
    assert!(scratch.read("r.xml").contains(r#"tests="2" failures="1" errors="1""#));
    let json = scratch.run(&["check", "s.upheld", "r.csv", "--format", "json"]).exits(2).json();
    let run = &json["runs"][0];
    let verdicts = [&json, run, &run["rules"][0], &run["rules"][1]].map(|entry| entry["verdict"].as_str().unwrap());
    assert_eq!(verdicts, ["error", "error", "error", "violated"]);
    assert_eq!(run["rules"][0]["error"], "this run has no `temp`");
    scratch.run(&["check", "s.upheld", "r.csv", "r.csv@1s..2s"]).exits(2).prints("1 not judged, 1 violated");
    scratch.run_with_input(&["watch", "s.upheld"], TABLE).exits(2).complains("violated once").complains("no `temp`");
}

#[test]
fn many_missing_names_hide_no_violation() {
    let missing: String = (0..400).map(|index| format!("rule r{index}: always temp{index} < 80\n")).collect();
    let scratch = create_scratch(&(missing + "rule slow: always speed < 2"), TABLE);
    scratch.run(&["check", "s.upheld", "r.csv"]).exits(2).prints("violated once").prints("and 395 not judged");
}

#[test]
fn warn_never_changes_the_exit_code() {
    for (others, code) in [("", 0), ("rule r: always speed < 5", 0), ("rule r: always speed < 2", 1)] {
        let scratch = create_scratch(&format!("warn cool: always temp < 80\nexpire temp after 1s\n{others}"), TABLE);
        scratch.run(&["check", "s.upheld", "r.csv"]).exits(code).prints("this run has no `temp`");
        scratch.run_with_input(&["watch", "s.upheld"], TABLE).exits(code).complains("this run has no `temp`");
    }
}

#[test]
fn missing_event_affects_only_its_rules() {
    for (severity, code) in [("rule", 2), ("warn", 1)] {
        for formula in ["always (START -> eventually STPO)", "no (STPO or STOP)"] {
            let scratch = create_scratch(&format!("{severity} a: {formula}\nrule b: never STOP"), EVENTS);
            let checked = scratch.run(&["check", "s.upheld", "r.csv", "--html", "r.html"]).exits(code);
            checked.prints("not judged: this run has no `STPO`").prints("1 violated");
            scratch.run_with_input(&["watch", "s.upheld"], EVENTS).exits(code).complains("`STPO` never came");
        }
    }
}

#[test]
fn invalid_rule_still_fails_the_whole_spec() {
    let scratch =
        create_scratch("warn a: always temp < 80\nwarn b: always age(speed) < 3m\nrule c: always speed < 2", TABLE);
    let checked = scratch.run(&["check", "s.upheld", "r.csv"]).exits(2);
    assert!(!checked.stdout.contains("violated"));
}

#[test]
fn misspelled_expire_is_an_error_in_every_report() {
    let scratch = create_scratch("rule r: always speed < 5\nexpire sped after 1s", TABLE);
    scratch.run(&["check", "s.upheld", "r.csv", "--junit", "r.xml"]).exits(2).complains("did you mean `speed`?");
    assert!(scratch.read("r.xml").contains(r#"errors="1""#));
}
