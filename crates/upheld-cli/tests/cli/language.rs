//! The functions and verdicts of the rule language, against answers worked out by hand, and robustness against RTAMT.

use serde_json::Value;

use crate::support::Scratch;

const TABLE: &str = "\
time,x,n,mode,r0,r1,r2
0,1,9007199254740993,idle,1,2,3
1,3,9007199254740994,driving fast,NaN,inf,0.5
2,2,9007199254740996,idle,4,4,4
4,6,9007199254740997,stuck,-1,0,1
";

fn eval(spec: &str, expression: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("run.csv", TABLE).write("spec.upheld", spec);
    let printed = scratch.run(&["eval", "--spec", "spec.upheld", "--", expression, "run.csv"]).exits(0).stdout;
    printed
        .lines()
        .skip(1)
        .map(|line| line.replacen(',', ":", 1).trim_end_matches(".0").to_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn expressions_give_the_values_worked_out_by_hand() {
    for (expression, expected) in [
        ("-x^2 + 7 % 4 / 2", "0:0.5 1:-7.5 2:-2.5 4:-34.5"),
        ("n - previous(n)", "1:1 2:2 4:1"),
        ("previous(x, 0)", "0:0 1:1 2:3 4:2"),
        ("highest(x) - lowest(x)", "0:0 1:2 2:2 4:5"),
        ("gap(x)", "1:1 2:1 4:2"),
        ("derivative(x)", "1:2 2:-1 4:2"),
        ("derivative(x, 2s)", "2:0.5 3:-0.5 4:2"),
        ("delay(x, 1500ms)", "1.5:1 2.5:3 3.5:2"),
        ("round(100 * unwrap(2 * x))", "0:200 1:-28 2:-228 4:-57"),
        ("integral(x)", "0:0 1:1 2:4 4:8"),
        ("round(100 * low_pass(x, 1s))", "0:100 1:226 2:210 4:547"),
        ("mean(x, 2s)", "2:2.5 3:2 4:6"),
        ("std(x, 2s)", "2:0.5 3:0 4:0"),
        ("round(100 * rms(x, 3s))", "3:255 4:447"),
        ("count(rises(x > 2), 4s)", "4:2"),
        ("count(rises(x > 2) or falls(x > 2), 4s)", "4:3"),
        ("gap(rises(x > 2))", "4:3"),
        ("gap(arrives(x))", "1:1 2:1 4:2"),
        ("stamp(falls(x > 2))", "2:2"),
        ("round(3 * rate(rises(x > 2), 4s))", "4:1"),
        ("number(if x > 2 then \" 41.5\" else mode)", "0:NaN 1:41.5 2:NaN 4:41.5"),
        ("min(r)", "0:1 1:0.5 2:4 4:-1"),
        ("max(r where it < x)", "0:NaN 1:0.5 2:NaN 4:1"),
        ("max(finite(r))", "0:3 1:0.5 2:4 4:1"),
        ("count(r > 0)", "0:3 1:2 2:3 4:1"),
        ("sum(r[1:]) + r[-1]", "0:8 1:inf 2:12 4:2"),
        ("r[x]", "0:2 1:NaN 2:4 4:NaN"),
        ("all(r[7:9] < 0)", "0:false"),
        ("[[1, 2], [3, x]][1, 1]", "0:1 1:3 2:2 4:6"),
        ("if mode == \"idle\" then 0 else x", "0:0 1:3 2:0 4:6"),
        ("bit_xor(x, 3)", "0:2 1:0 2:1 4:5"),
        ("all(r > 0)", "0:true 1:false 2:true 4:false"),
        ("not any(r > 3)", "0:true 1:false 4:true"),
        ("x in r", "0:true 1:false"),
        ("mode in [\"stuck\", \"idle\"] and not contains(mode, \"uc\")", "0:true 1:false 2:true 4:false"),
        ("x > 200cm", "0:false 1:true 2:false 4:true"),
        ("x < 120deg", "0:true 1:false 2:true 4:false"),
        ("age(x) < x", "0:true"),
        ("age(x) < 2 * 600ms", "0:true 3.2:false 4:true"),
        ("in_polygon(x, 1, [[0, 0], [2.5, 0], [2.5, 2], [0, 2]])", "0:true 1:false 2:true 4:false"),
        ("for i in range(1, 3): r[i] >= 2", "0:true 1:false 2:true 4:false"),
        ("norm([r0, 0, r0 * 0])", "0:1 1:NaN 2:4 4:1"),
        ("all(r > 2 -> r > 3.5)", "0:false 2:true"),
        ("x{mode == \"idle\"}", "0:1 2:2"),
    ] {
        assert_eq!(eval("", expression), expected, "{expression}");
    }
    assert_eq!(eval("let x = x * 2\nlet limit = 1s + 500ms", "eventually[0, limit] x > 10"), "0:false 2.5:true");
}

#[test]
fn a_health_table_follows_bayes_rule() {
    let spec = "health h:\n prior ok 0.9, bad 0.1\n symptom x > 2: 0.1, 0.8\n symptom mode == \"stuck\": 0.01, 0.5\n";
    assert_eq!(eval(spec, "h.status"), "0:ok 1:ok 2:ok 4:bad");
    // At 1 s: 0.1 × 0.8 × 0.5 against 0.9 × 0.1 × 0.99.
    assert_eq!(eval(spec, "round(1000 * h.bad)"), "0:12 1:310 2:12 4:978");
}

fn check(formula: &str, table: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("run.csv", table).write("spec.upheld", format!("rule r{formula}"));
    scratch.run(&["check", "spec.upheld", "run.csv", "--format", "json"]).json()["runs"][0]["rules"][0].clone()
}

#[test]
fn a_violation_names_the_values_that_caused_it() {
    for (formula, told) in [
        (": always (x > 2 -> eventually[0, 1s] x < 1.5)", "x stayed at 2 or more for the next 1 s"),
        (": always (x < 2 -> always[0, 3s] mode == \"idle\")", "mode was \\\"driving fast\\\" at 1.000 s"),
        (": always r0 < 9", "r0 was NaN"),
        (": never contains(mode, \"fast\")", "mode was \\\"driving fast\\\""),
        (": always in_polygon(x, r2, [[0, 0], [5, 0], [5, 5], [0, 5]])", "\"x was 6\",\"r2 was 1\""),
        (": always all(r < 3)", "r[2] was 3"),
        (": always (x < 6 until[0, 9s] x > 7)", "x was 6 at 4.000 s, before x > 7 held"),
        (": always age(x) < 1500ms", "x had been silent for 1.5 s"),
        (": always x * 1.0001 <= 3", "was 3.0003"),
        (" on x: always (x > 2 -> next x > 2)", "x was 3"),
        (": for i in range(0, 3): always r[i] != 2", "\"offenders\":[\"0\",\"1\"]"),
    ] {
        let result = check(formula, TABLE);
        assert!(result["verdict"] == "violated" && result.to_string().contains(told), "{formula}: {result}");
    }
}

#[test]
fn a_unit_at_the_end_of_a_name_is_the_fields_unit() {
    let table = "time,latency_ms,roll [deg],range_min\n0,100,30,2\n1,20,10,2\n";
    for (formula, verdict) in [
        (": always latency_ms > 300ms", "violated"),
        (": always latency_ms <= 0.1s", "upheld"),
        (": always latency_ms <= 100", "upheld"),
        (": always `roll [deg]` <= 30deg", "upheld"),
        (": always `roll [deg]` > 1rad", "violated"),
        (": always range_min == 200cm", "upheld"),
    ] {
        assert_eq!(check(formula, table)["verdict"], verdict, "{formula}");
    }
}

#[test]
fn a_field_is_never_taken_in_the_wrong_unit() {
    let table = "time,battery_mV,speed_kph,vel_cm_s,x_cm,y [m],LAG_MSEC,use_per_km\n0,9000,36,150,500,2,20,3\n";
    for fact in [
        "battery_mV == 9V",
        "speed_kph between 9.9m/s and 10.1m/s",
        "vel_cm_s == 1.5m/s",
        "x_cm - `y [m]` == 3m",
        "LAG_MSEC == 20ms",
        "use_per_km == 3m",
        "in_polygon(x_cm, `y [m]`, [[4m, 1m], [6m, 1m], [6m, 3m], [4m, 3m]])",
    ] {
        assert_eq!(check(&format!(": always {fact}"), table)["verdict"], "upheld", "{fact}");
    }
}

#[test]
fn arithmetic_keeps_track_of_units_or_is_refused() {
    let table = "\
time,gap_cm,speed,speed_kph,lag_ms,limit_s,ticks,yaw_deg,goal_deg,x_m,turn_m,at_mm.x,at_mm.y
0,150,3,7.2,900,0.5,250000,350,40,1,355,300,400
";
    for fact in [
        "gap_cm == speed * 0.5s",
        "gap_cm == 3m/s * 0.5s",
        "gap_cm / 1m == 1.5",
        "gap_cm / x_m == 1.5",
        "gap_cm - x_m == 50",
        "x_m < gap_cm and 2 * x_m == 200cm",
        "lag_ms / limit_s == 1.8 and lag_ms / 1s == 0.9",
        "lag_ms == 9 / 10Hz",
        "turn_m - yaw_deg == 5",
        "wrap(yaw_deg - goal_deg) == -50 and wrap(goal_deg) == 40deg and wrap(goal_deg - 220) == -180",
        "at_mm.x == 30cm and `at_mm.y` == 0.4m and norm(at_mm) == 0.5m",
        "sqrt(at_mm.x^2 + at_mm.y^2) > at_mm.y and 2 * gap_cm == 300",
        "speed_kph * 2s between 399.9cm and 400.1cm",
        "round(lag_ms - ticks * 2us) == 400",
    ] {
        assert_eq!(check(&format!(": always ({fact})"), table)["verdict"], "upheld", "{fact}");
    }
    for doubtful in
        ["lag_ms > 3 * limit_s", "x_m < 2 * gap_cm", "speed_kph / 3.6 * 2s < gap_cm", "sqrt(x_m^2) < gap_cm"]
    {
        let scratch = Scratch::new();
        scratch.write("run.csv", table).write("spec.upheld", format!("rule r: always {doubtful}"));
        scratch.run(&["check", "spec.upheld", "run.csv"]).exits(2).complains("different units");
    }
}

#[test]
fn a_plain_number_beside_the_time_column_is_in_its_unit() {
    for (header, per_second) in [("time", 1_i64), ("time_ms", 1000), ("TimeUS", 1_000_000), ("%time", 1_000_000_000)] {
        let table = format!("{header},x\n0,0\n{},6\n", 3 * per_second);
        for fact in [
            "T == 3 * N and T == 3s and seconds(T) == 3",
            "T / N == 3 and floor(T) == 3 * N and T - N == 2s",
            "x / (T - previous(T)) * N between 1.999 and 2.001",
            "2 * (T - previous(T)) == 6s and 2 * (T - previous(T)) > gap(x)",
            "T - previous(T) == 3s and (T - previous(T)) / 1s == 3",
        ] {
            let fact = fact.replace('N', &per_second.to_string()).replace('T', &format!("`{header}`"));
            let result = check(&format!(": eventually (x == 6 and {fact})"), &table);
            assert_eq!(result["verdict"], "upheld", "{fact}: {result}");
        }
    }
}

#[test]
fn a_test_of_intervals_takes_every_connective() {
    let table = "time,event,id,size\n0,A,a,5\n1,A,b,7\n2,B,a,\n4,B,b,\n";
    for (test, count) in [
        ("size > 6 -> duration < 1s", 1),
        ("size > 9 -> duration < 1s", 0),
        ("size > 6 <-> duration > 2s", 0),
        ("size > 6 <-> duration < 3s", 2),
        ("for n in [4, 5]: size != n", 1),
    ] {
        let result = check(&format!(": every (from A to B by id): ({test})"), table);
        assert_eq!(
            [&result["violation_count"], &(result["verdict"] == "upheld").into()],
            [&Value::from(count), &(count == 0).into()],
            "{test}"
        );
    }
}

#[test]
fn events_that_share_a_stamp_keep_their_own_cells() {
    let table =
        "time,event,id\n0,A,1\n0,A,2\n0,A,3\n1,OK,1\n1,OK,2\n1,FAIL,3\n2,A,4\n3,X,9\n3,OK,4\n4,,9\n5,A,5\n5,FAIL,5\n";
    for (formula, violations) in [
        (": always (OK -> id != 4)", 1),
        (": always (OK -> OK.id != 4)", 1),
        (": always (arrives(OK) -> id != 9)", 0),
        (": never (FAIL and id == 3)", 1),
        (" on OK: always id != 4", 1),
        (" on OK: always id != 9", 0),
        (" on OK: always (id == 4 -> previous (id == 2))", 0),
        (": always (OK and OK.id > 0 -> id != 4)", 1),
        (": always (OK -> id == OK.id)", 0),
        (": always (OK{id == 4} -> id == 4)", 0),
        (": always (time >= 3 and X -> OK)", 0),
        (": no while (OK and OK.id > 0 and id == 4)", 1),
        (": always ((from A to FAIL by id) and OK -> id == OK.id)", 0),
        (": for event in [OK, X]: never (event and id == 4)", 1),
        (": no unended(from A to (OK or FAIL) by id)", 0),
        (": no unstarted(from A to (OK or FAIL) by id)", 0),
        (": no (OK or FAIL)", 5),
        (": no (OK or FAIL or X) where id > 2", 4),
        (": every (from A to (OK or FAIL) by id): at_end(event) == \"OK\"", 2),
        (": every (from X to OK): at_end(id) == 9", 1),
        (": every (from X to OK): at_end(id) - id == -5", 0),
        (": every (from X to (time > 3.5)): at_end(time) == 4", 0),
        (": every (OK or FAIL) after A by id", 1),
        (": count(OK or FAIL) == 5", 0),
    ] {
        let (result, verdict) = (check(formula, table), if violations == 0 { "upheld" } else { "violated" });
        assert!(result["verdict"] == verdict && result["violation_count"] == violations, "{formula}: {result}");
    }
    let scratch = Scratch::new();
    scratch.write("run.csv", table);
    scratch.write("a.upheld", "rule r on OK: always id != 4").run(&["check", "a.upheld", "run.csv@2.5s.."]).exits(1);
    scratch.run_with_input(&["watch", "a.upheld"], table).exits(1);
    let machine = "machine m by id:\n idle -> busy on A\n busy -> idle on (OK or FAIL)\n leave busy";
    let misspelt = ["rule r: never (FAILL and id == 3)", "rule r: no unended(from A to (OK or FAILL) by id)"];
    for (spec, code) in [(machine, 0), ("rule r: never (FAIL and id == 3)", 1), (misspelt[0], 2), (misspelt[1], 2)] {
        scratch.write("a.upheld", spec).run(&["check", "a.upheld", "run.csv"]).exits(code);
        scratch.run_with_input(&["watch", "a.upheld"], table).exits(code);
    }
}

const GOALS: &str = "\
time,event,id,code
0,GO,a,
1,OK,a,0
2,BEAT,,
3,GO,b,
4,OK,b,7
5,GO,c,
5,GO,d,
6,FAIL,c,1
6,FAIL,d,1
7,BEAT,,
";

#[test]
fn a_condition_on_the_event_counts_each_row_that_meets_it() {
    for (formula, violations) in [
        (": no (FAIL and code == 1)", 2),
        (": no (FAIL.code == 1 and arrives(FAIL))", 2),
        (": every (FAIL and code == 1): id == \"c\"", 1),
        (": no (OK and code > 0 or FAIL)", 3),
        (": no (GO or FAIL and FAIL.code == 1)", 6),
        (": no (FAIL{code == 1} or OK)", 4),
        (": no starts_with(event, \"G\")", 4),
        (": no while event == \"GO\"", 3),
        (": no unended(from (event == \"GO\") to (event in [\"OK\", \"FAIL\"]) by id)", 0),
        (": no unended(from GO to (OK or failed) by id)\nlet failed = FAIL", 0),
        (": count(arrives(OK) or arrives(FAIL)) == 4 and count(FAIL and code == 1) == 2", 0),
        // A relation gives its key to intervals that were paired without one.
        (": no ((from GO to OK) contains OK by id) contains GO by id", 2),
    ] {
        let (result, verdict) = (check(formula, GOALS), if violations == 0 { "upheld" } else { "violated" });
        assert!(result["verdict"] == verdict && result["violation_count"] == violations, "{formula}: {result}");
    }
    let scratch = Scratch::new();
    scratch.write("run.csv", GOALS);
    for (rule, help) in [
        ("every (from GO to (OK or FAIL) by id): OK.code == 0", "`at_end(code)`"),
        ("every (from GO to OK): always code < 1", "`always (job -> speed < 1)`"),
        ("no (OK or (FAIL where code == 1))", "`(A or (B and code == 1))`"),
    ] {
        scratch.write("a.upheld", format!("rule r: {rule}"));
        let refusal = scratch.run(&["check", "a.upheld", "run.csv"]).exits(2).stderr;
        assert!(refusal.contains(help), "{refusal}");
    }
}

#[test]
fn a_row_takes_one_transition_however_its_event_is_written() {
    let scratch = Scratch::new();
    let check = |lines: &str, table: &str, code| {
        scratch.write("run.csv", table).write("a.upheld", format!("machine m by id:\n idle -> busy on GO\n {lines}"));
        scratch.run_with_input(&["watch", "a.upheld"], table).exits(code);
        scratch.run(&["check", "a.upheld", "run.csv"]).exits(code).stdout
    };
    check("busy -> idle on (OK or FAIL)\n idle -> bad on OK\n error bad", GOALS, 0);
    check("busy -> idle on OK\n busy -> idle on FAIL\n busy -> bad on (GO or FAIL)\n error bad", GOALS, 0);
    let report = check("busy -> bad on (GO or FAIL)\n busy -> idle on FAIL\n error bad", GOALS, 1);
    assert!(report.contains("from busy to bad on") && report.contains("GO or FAIL"), "{report}");
    let swapped = "time,event,id\n0,BEAT,a\n0,OK,a\n0,FAIL,b\n0,GO,a\n0,GO,b\n";
    check("busy -> idle on (OK or FAIL)\n leave busy", swapped, 1);
    check("busy -> idle on (OK or FAIL)\n leave busy\n order GO, OK, FAIL", swapped, 0);
    check("busy -> idle on (OK or FAIL)\n leave busy\n order OK, GO, FAIL", swapped, 1);
}

#[test]
fn a_rule_is_evaluated_on_its_own_steps() {
    // The steps at 0 s, 2 s and 4 s miss the 3 at 1 s.
    let spec = "rule low sampled 2s: always[0, 1] x < 3\nrule first: initially x == 1";
    assert_eq!(eval(spec, "low"), "0:true 2:false");
    assert_eq!(eval(spec, "first"), "0:true 1:false");
}

#[test]
fn missing_evidence_is_inconclusive_and_says_why() {
    let late = "time,go,v\n0,1,\n2,1,0\n3,0,0\n";
    for (formula, verdict, told) in [
        (": always (go > 0 -> v < 1)", "inconclusive", "well before v had a value"),
        (": always (go > 1 -> v < 1)", "upheld", "its trigger never fired"),
        (": always v < 1", "upheld", ""),
        (": always[0, 3s] v < 1", "inconclusive", "unknown at 0.000 s"),
        (": always[2s, 9s] v < 1", "inconclusive", "ends before its window"),
        (": always mean(v, 5s) < 1", "inconclusive", "no instant could be decided"),
        (": initially (go > 0 and v == 0)", "upheld", ""),
        (": always go >= 0 and eventually[0, 5s] v > 0", "inconclusive", "does not show enough"),
    ] {
        let result = check(formula, late);
        assert!(result["verdict"] == verdict && result.to_string().contains(told), "{formula}: {result}");
    }
}

#[test]
#[ignore = "needs rtamt"]
fn robustness_equals_rtamts_away_from_both_ends() {
    let script = include_str!("robustness.py");
    Scratch::new().python(&["-c", script, crate::support::PROGRAM]).exits(0).prints("150 formulas agree");
}

#[test]
fn a_text_key_that_nothing_has_is_no_pass() {
    let scratch = Scratch::new();
    scratch.write("run.csv", "time,event,frame,level\n0,TF,odom,1\n1,TF,map,1\n");
    let check = |spec: &str, code| scratch.write("a.upheld", spec).run(&["check", "a.upheld", "run.csv"]).exits(code);
    for rule in [
        r#"never arrives(TF{frame == "odmo"})"#,
        r#"always (arrives(TF{frame == "odmo"}) -> TF.level > 5)"#,
        r#"always count(TF{frame == "odmo"}, 500ms) < 1"#,
        r#"no TF{frame == "odmo"}"#,
    ] {
        check(&format!("rule r: {rule}"), 3).prints(r#"nothing in TF ever had frame == "odmo""#);
        check(&format!("optional TF\nrule r: {rule}"), 0).prints("nothing in TF ever had");
        scratch.write("a.upheld", format!("rule r: {rule}"));
        scratch.run_with_input(&["watch", "a.upheld"], scratch.read("run.csv")).exits(3).complains("ever had");
    }
    check(r#"rule r: always age(TF{frame == "odmo"}) < 500ms"#, 1).prints("nothing in TF ever had");
    check("rule r: never arrives(TF{level == 2})", 0).prints("nothing in TF ever had level == 2");
    let two = "rule a: always age(TF{frame == \"odom\"}) < 5s\nrule b: never arrives(TF{frame == \"odmo\"})";
    check(two, 3).prints("1 inconclusive, 1 upheld");
}

#[test]
fn lists_that_double_are_refused() {
    let scratch = Scratch::new();
    scratch.write("run.csv", TABLE);
    for first in ["r", "[x, x]", "[1, 2]"] {
        let check = |times: usize| {
            let lets: String = (0..times).map(|n| format!("let a{} = [a{n}, a{n}] * 1\n", n + 1)).collect();
            scratch.write("a.upheld", format!("let a0 = {first}\n{lets}rule r: always len(a{times}) > x"));
            scratch.run(&["check", "a.upheld", "run.csv"])
        };
        check(9).exits(0);
        check(40).exits(2).complains("more than 100000 items");
    }
}

#[test]
fn a_table_of_flags_or_arrays_gets_a_starter_spec_that_it_upholds() {
    for (name, table) in [("a.csv", "time,ok\n0,true\n1,false\n"), ("b.jsonl", "{\"a\": [1, 2]}\n")] {
        let scratch = Scratch::new();
        scratch.write(name, table).run(&["init", name, "-o", "a.upheld"]).exits(0);
        scratch.run(&["check", "a.upheld", name]).exits(0).prints("1 upheld");
    }
}

#[test]
fn a_written_spec_spells_out_control_characters_and_reads_them_back() {
    let scratch = Scratch::new();
    scratch.write("run.jsonl", r#"{"time": 0, "\u001b[2J\u0000\t\\u{41}": 1}"#.to_owned() + "\n");
    let spec = scratch.run(&["init", "run.jsonl"]).exits(0).prints(r"`\u{1b}[2J\u{0}\t\\u{41}`").stdout;
    assert!(!spec.contains(|c: char| c.is_control() && c != '\n'), "{spec:?}");
    scratch.write("a.upheld", spec).run(&["check", "a.upheld", "run.jsonl"]).exits(0).prints("1 upheld");
}

#[test]
fn events_are_timed_and_counted_one_by_one() {
    let scratch = Scratch::new();
    scratch.write("events.csv", "time,event\n0,C\n1,A\n1,A\n1,B\n2,B\n3,C\n");
    scratch.write("flag.csv", "time,x,ok\n0,0,\n2,0,false\n3,1,true\n4,0,false\n5,2,true\n");
    for (spec, run, code) in [
        ("rule r: always count(A or B, 3s) == 4", "events.csv", 0),
        ("let either = arrives(A) or arrives(B)\nrule r: always count(either or A, 3s) == 4", "events.csv", 0),
        ("let a = arrives(A)\nrule r: always sum(a, 3s) == 2", "events.csv", 0),
        ("rule r sampled 1s: always (previous (A) -> B)", "events.csv", 0),
        ("rule r sampled 1s: always (previous (B) -> B)", "events.csv", 1),
        ("interval up = while ok\nrule r sampled 1s: always (previous (up) -> x == 0)", "flag.csv", 0),
        ("interval up = while ok\nrule r sampled 1s: always (previous (up) -> x == 1)", "flag.csv", 1),
        // The flag's first sample is no rise.
        ("rule r: always age(rises(ok)) < 2.5s", "flag.csv", 1),
        ("rule r: always gap(rises(ok)) == 2s", "flag.csv", 0),
        ("rule r on rises(ok): always x > 0", "flag.csv", 0),
        ("rule r: always count(ok, 2s) > 0", "flag.csv", 2),
    ] {
        scratch.write("a.upheld", spec).run(&["check", "a.upheld", run]).exits(code);
    }
}

#[test]
fn a_rule_says_so_if_an_array_was_always_empty() {
    let scratch = Scratch::new();
    let rows = "{\"time\": 0, \"a\": [], \"b\": []}\n{\"time\": 1, \"a\": [], \"b\": [1]}\n";
    scratch.write("run.jsonl", rows).write("a.upheld", "rule a: always all(a < 2)\nrule b: always all(b < 2)");
    let result = scratch.run(&["check", "a.upheld", "run.jsonl", "--format", "json"]).exits(0).json();
    let notes = [0, 1].map(|rule| result["runs"][0]["rules"][rule]["notes"].to_string());
    assert_eq!(notes, [r#"["a was always empty"]"#, "[]"]);
}
