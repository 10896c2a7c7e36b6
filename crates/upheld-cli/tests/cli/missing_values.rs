//! NaN, empty cells and absent events that a rule cannot fail on.

use crate::support::{Finished, Scratch};

/// Runs `check` with an HTML report, and asserts that `watch` exits alike.
#[track_caller]
fn check_table(spec: &str, table: &str) -> Finished {
    let scratch = Scratch::new();
    scratch.write("s.upheld", spec).write("r.csv", table);
    let checked = scratch.run(&["check", "s.upheld", "r.csv", "--html", "r.html"]);
    scratch.run_with_input(&["watch", "s.upheld"], table).exits(checked.code);
    checked
}

/// 100 rows, in the last `nan_count` of which `temp` is NaN.
fn generate_failing_sensor(nan_count: u32) -> String {
    let rows = (0..100).map(|row| format!("{row},0,{}\n", if row < 100 - nan_count { "20.5" } else { "NaN" }));
    format!("time,fan,temp\n{}", rows.collect::<String>())
}

#[test]
fn nan_inside_a_value_makes_a_pass_inconclusive() {
    for spec in [
        "rule r: never rises(temp > 80)",
        "rule r: always (becomes(temp > 80) -> fan == 1)",
        "rule r: count(rises(temp > 80)) == 0",
        "rule r: always highest(temp) < 80",
        "rule r: always mean(temp > 80, 5s) < 0.1",
        "rule r: always (if temp > 80 then 1 else 0) == fan",
        "interval hot = while temp > 80\nrule r: no hot",
        "machine r:\n cool -> hot on rises(temp > 80)\n error hot",
    ] {
        check_table(spec, &generate_failing_sensor(11)).exits(3).prints("temp was NaN in 11 of 100 samples");
        check_table(spec, &generate_failing_sensor(10)).exits(0).prints("temp was NaN in 10 of 100 samples");
    }
}

#[test]
fn nan_that_is_guarded_or_not_needed_is_no_caveat() {
    for spec in [
        "rule r: never rises(is_finite(temp) and temp > 80)",
        "interval hot = while not is_nan(temp) and temp > 80\nrule r: no hot",
        "rule r: always (fan == 0 or temp < 80)",
    ] {
        assert!(!check_table(spec, &generate_failing_sensor(80)).exits(0).stdout.contains("NaN"), "{spec}");
    }
}

#[test]
fn nan_that_a_function_of_an_array_skips_is_a_caveat() {
    let table = "time,motor0,motor1\n0,1.5,1.5\n1,1.5,\n2,1.5,NaN\n";
    check_table("rule r: always max(motor) < 2", table).exits(0).prints("motor had NaN in 2 of 3 samples");
    check_table("rule r: always max([motor0, motor1]) < 2", table).exits(0).prints("motor1 was NaN in 1 of 2 samples");
}

#[test]
fn empty_cell_of_an_event_is_a_caveat() {
    let table = "time,event,code,mode\n0,SET,,1\n1,END,0,\n2,END,,\n2,SET,5,1\n3,END,0,\n";
    check_table("rule r: always (END -> code == 0)", table).exits(0).prints("code was empty in 1 row of END");
    check_table("rule r: always (END -> END.code == 0)", table).exits(0).prints("skipped 1 message with no END.code");
    assert!(!check_table("rule r: always (END -> mode == 1)", table).exits(0).stdout.contains("empty"));
}

#[test]
fn nan_before_a_cut_is_not_counted() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule r: never rises(x > 1)").write("r.csv", "time,x\n0,NaN\n1,NaN\n2,0.5\n3,0.5\n");
    scratch.run(&["check", "s.upheld", "r.csv"]).exits(3);
    scratch.run(&["check", "s.upheld", "r.csv@2s.."]).exits(0);
}

#[test]
fn unknown_guard_of_an_error_transition_is_inconclusive() {
    let spec = "machine job by id:\n idle -> busy on START\n busy -> failed on END where END.code != 0\n \
                busy -> idle on END\n error failed";
    let generate_table =
        |code: &str| format!("time,event,id,code\n0,START,1,\n1,END,1,0\n2,START,2,\n3,END,2,{code}\n");
    check_table(spec, &generate_table("0")).exits(0);
    check_table(spec, &generate_table("7")).exits(1);
    check_table(spec, &generate_table("")).exits(3).prints("may have gone to failed at 3.000 s");
}

#[test]
fn optional_does_not_excuse_an_event_in_another_letter_case() {
    let rules = "rule quiet: never ERROR\nrule starts: eventually START";
    // The readers list the events of a short table, and discover those of a long one as they come.
    for row_count in [1, 100_000] {
        let rows: String = (0..row_count).map(|row| format!("{row},START\n")).collect();
        let table = format!("time,event\n{rows}{row_count},error\n");
        check_table(&format!("optional ERROR\n{rules}"), &table).exits(2).complains("`error`").prints("✓ starts");
        check_table(&format!("optional ERROR, error\n{rules}"), &table).exits(0);
    }
}
