//! Verdicts at the boundaries of the data: a signal's first value, the start of a cut, and a truncated end.

use crate::support::{Finished, Scratch, corpus};

const UPHELD: i32 = 0;
const VIOLATED: i32 = 1;
const INCONCLUSIVE: i32 = 3;

fn run_check(spec: &str, csv: &str, options: &[&str]) -> Finished {
    let scratch = Scratch::new();
    scratch
        .write("spec.upheld", spec)
        .write("run.csv", csv)
        .run(&[&["check", "spec.upheld", "run.csv"], options].concat())
}

#[track_caller]
fn assert_exit_codes(csv: &str, options: &[&str], cases: &[(&str, i32)]) {
    for &(formula, expected) in cases {
        let finished = run_check(&format!("rule r: {formula}"), csv, options);
        assert_eq!(finished.code, expected, "{formula}\n{}{}", finished.stdout, finished.stderr);
    }
}

#[test]
fn past_operator_keeps_what_is_known_before_all_fields_have_values() {
    let csv = "time,req,y,done\n0,1,,0\n0.2,0,,0\n0.5,0,9,0\n1,0,1,0\n9,0,1,1\n10,0,1,1\n";
    assert_exit_codes(
        csv,
        &[],
        &[
            ("always (req -> always[0, 1s] y < 5)", VIOLATED),
            ("always historically (req -> always[0, 1s] y < 5)", VIOLATED),
            ("always (done -> once (req and eventually[0, 1s] y > 5))", UPHELD),
        ],
    );
}

#[test]
fn duplicate_timestamps_of_another_rules_event_change_no_verdict() {
    let spec = "rule r: always (A -> always[1s,1s] B)\nrule other: eventually C";
    run_check(spec, "time,event\n0,A\n1,B\n1,C\n1,C\n3,D\n", &[]).exits(UPHELD);
}

#[test]
fn trigger_at_first_value_is_inconclusive_if_its_response_fails() {
    let csv = "time,estop,speed\n0,,1\n0.5,1,1\n1,1,1\n2,1,1\n3,1,1\n";
    assert_exit_codes(
        csv,
        &[],
        &[
            ("always (rises(estop) -> eventually[0, 1s] speed < 0.1)", INCONCLUSIVE),
            ("always (falls(not estop) -> eventually[0, 1s] speed < 0.1)", INCONCLUSIVE),
            ("never (rises(estop) and speed > 0.1)", INCONCLUSIVE),
            ("every rises(estop): speed < 0.1", INCONCLUSIVE),
            ("every rises(estop) during (while speed < 0.1)", INCONCLUSIVE),
            ("always (becomes(estop) -> eventually[0, 1s] speed < 0.1)", VIOLATED),
            ("every becomes(estop): speed < 0.1", VIOLATED),
            ("always (rises(estop) -> eventually[0, 1s] speed < 2)", UPHELD),
            ("always (falls(estop) -> eventually[0, 1s] speed < 0.1)", UPHELD),
            ("always[1s, inf] (rises(estop) -> speed < 0.1)", UPHELD),
            ("every rises(estop): speed < 2", UPHELD),
            ("never rises(estop)", UPHELD),
            ("count(rises(estop)) == 0", UPHELD),
            ("count(becomes(estop)) == 1", UPHELD),
        ],
    );
    run_check("rule r: always (rises(estop) -> speed < 0.1)", csv, &[])
        .prints("fails at 0.500 s")
        .prints("`becomes(p)`");
}

#[test]
fn machine_fault_that_rests_on_a_first_value_is_inconclusive() {
    let csv = "time,estop,speed\n0,1,1\n1,1,1\n2,1,1\n3,1,1\n";
    for (edge, expected) in [("rises", INCONCLUSIVE), ("becomes", VIOLATED), ("falls", UPHELD)] {
        let spec = format!("machine m:\n idle -> braking on {edge}(estop)\n braking -> late after 1s\n error late");
        run_check(&spec, csv, &[]).exits(expected);
    }
    run_check("machine m:\n idle -> bad on rises(estop)\n error bad", csv, &[]).exits(UPHELD);
}

#[test]
fn becomes_is_still_a_column_name() {
    assert_exit_codes("time,becomes\n0,1\n1,1\n", &[], &[("always (becomes(becomes > 0) -> becomes < 2)", UPHELD)]);
}

#[test]
fn interval_that_is_open_at_first_value_is_inconclusive_if_it_may_offend() {
    assert_exit_codes(
        "time,armed,landed\n0,1,0\n5,1,0\n9,1,1\n10,0,1\n11,1,0\n12,1,1\n",
        &[],
        &[
            ("every (from rises(armed) to rises(landed)): duration < 5s", INCONCLUSIVE),
            ("no unstarted(from rises(armed) to rises(landed))", INCONCLUSIVE),
            ("max((from rises(armed) to rises(landed)).duration) < 5s", INCONCLUSIVE),
            ("every (from becomes(armed) to rises(landed)): duration < 5s", VIOLATED),
            ("every (from rises(armed) to rises(landed)): duration < 20s", UPHELD),
            ("no unended(from rises(armed) to rises(landed))", UPHELD),
        ],
    );
}

#[test]
fn end_whose_start_may_precede_the_run_is_inconclusive_if_it_may_offend() {
    assert_exit_codes(
        "time,event,id\n0,TICK,0\n1,START,2\n2,END,2\n9,END,1\n30,END,2\n",
        &[],
        &[
            ("every (from START to END by id): duration < 5s", INCONCLUSIVE),
            ("max((from START to END by id).duration) < 5s", INCONCLUSIVE),
            ("every (from START to END by id): duration < 10s", UPHELD),
            ("every (from START to END by id within 6s): duration < 5s", UPHELD),
            ("every ended(from START to END by id): duration < 5s", UPHELD),
            ("count(from START to END by id) == 1", UPHELD),
            ("no unstarted(from START to END by id)", VIOLATED),
        ],
    );
}

#[test]
#[ignore = "needs the public data"]
fn flight_log_that_starts_armed_does_not_uphold_a_short_flight() {
    let scratch = Scratch::new();
    for (edge, expected) in [("rises", INCONCLUSIVE), ("becomes", VIOLATED)] {
        let flight = format!("from {edge}(vehicle_status.arming_state == 2) to rises(vehicle_land_detected.landed)");
        scratch.write("spec.upheld", format!("rule short: every ({flight}): duration < 10s"));
        scratch.run(&["check", "spec.upheld", &corpus("recordings/px4-ulog-rs/quadrotor_local.ulg")]).exits(expected);
    }
}

#[test]
fn truncated_last_timestamp_proves_no_absence() {
    let (spec, csv) = ("rule r: always (A -> eventually[0,0s] B)", "time,event,n\n0,B,1\n1,A,1\n1,");
    run_check(spec, csv, &[]).exits(INCONCLUSIVE);
    Scratch::new().write("spec.upheld", spec).run_with_input(&["watch", "spec.upheld"], csv).exits(INCONCLUSIVE);
    assert_exit_codes(
        csv,
        &[],
        &[("every A meets B", INCONCLUSIVE), ("no unended(from B to B within 1s)", INCONCLUSIVE)],
    );
}

#[test]
fn truncated_last_timestamp_keeps_its_evidence() {
    assert_exit_codes(
        "time,event,n\n0,B,1\n1,A,7\n1,",
        &[],
        &[
            ("always n < 5", VIOLATED),
            ("never A", VIOLATED),
            ("always (B -> always[0, 2s] n < 5)", VIOLATED),
            ("never rises(n > 5)", VIOLATED),
            ("no A", VIOLATED),
            ("every (from B to A): duration < 500ms", VIOLATED),
        ],
    );
}

#[test]
fn ended_keeps_what_may_end_after_truncation() {
    let prefix = "time,event,id\n0,START,1\n1,END,1\n2,START,2\n3,ERROR,2\n4,TICK,0\n5,TICK,0\n";
    let spec = "rule r: every ERROR during ended(from START to END by id) by id";
    run_check(spec, &format!("{prefix}6,END,2\n"), &[]).exits(UPHELD);
    run_check(spec, &format!("{prefix}6,E"), &[]).exits(INCONCLUSIVE);
    run_check(spec, prefix, &[]).exits(VIOLATED);
}

#[test]
fn cut_keeps_the_age_of_a_topic() {
    let csv = "time,scan,odom\n0,1,1\n1,,1\n8,,1\n10,1,1\n11,1,1\n";
    let spec = "rule alive: always age(scan) < 3s";
    run_check(spec, csv, &["--from", "8s"]).exits(VIOLATED).prints("once, for 2 s").prints("longest gap 10 s");
    run_check(spec, csv, &["--from", "10s"]).exits(UPHELD);
}

#[test]
fn cut_keeps_the_history_of_windows_and_past_operators() {
    let csv = "time,x\n0,9\n1,0\n2,1\n3,1\n4,1\n";
    assert_exit_codes(
        csv,
        &["--from", "2s"],
        &[
            ("never rises(x > 0)", VIOLATED),
            ("always x - previous(x) < 1", VIOLATED),
            ("always min(x, 1500ms) > 0", VIOLATED),
            ("always x < 2", UPHELD),
            ("always mean(x, 2s) < 2", UPHELD),
            ("always once x > 5", UPHELD),
            ("always highest(x) < 2", UPHELD),
            ("always integral(x) <= 2", UPHELD),
            ("count(rises(x > 0)) == 1", UPHELD),
        ],
    );
    let scratch = Scratch::new();
    let finished = scratch.write("run.csv", csv).run(&["eval", "sum(x, 2s)", "run.csv@3s.."]).exits(0);
    assert!(finished.stdout.ends_with("\n3,2.0\n4,2.0\n"), "{}", finished.stdout);
}

#[test]
fn cut_keeps_open_intervals_and_machine_states() {
    let csv = "time,event,id\n0,START,9\n0,ERROR,0\n1,START,1\n5,ERROR,1\n6,END,1\n7,TICK,0\n";
    assert_exit_codes(
        csv,
        &["--from", "4s"],
        &[
            ("every ended(from START to END by id): duration < 3s", VIOLATED),
            ("every ERROR during (from START to END by id) by id", UPHELD),
            ("no unstarted(from START to END by id)", UPHELD),
            ("no unended(from START to END by id)", UPHELD),
            ("count(ERROR) == 1", UPHELD),
        ],
    );
    let machine = "machine m by id:\n idle -> busy on START\n busy -> bad on ERROR\n error bad";
    run_check(machine, csv, &["--from", "4s"]).exits(VIOLATED).prints("at 1.000 s");
}

#[test]
fn cut_after_a_stream_has_stopped_is_inconclusive() {
    let format_row = |index: u32| format!("{},{},1\n", f64::from(index) / 10.0, if index < 30 { "0.5" } else { "" });
    let csv = format!("time,x,y\n{}", (0..200).map(format_row).collect::<String>());
    assert_exit_codes(&csv, &["--from", "10s"], &[("always x < 1", INCONCLUSIVE), ("always y < 2", UPHELD)]);
}
