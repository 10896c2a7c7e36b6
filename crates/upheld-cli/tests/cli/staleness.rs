//! Streams that stop or begin late, `hold` and `expire`, and the caveats of a pass.

use upheld_recording::{Compression, McapWriter, Value};
use upheld_signal::SECOND;

use crate::support::{Finished, Scratch};

/// A 20 s table at 10 Hz. `cells` gives the columns `a` and `b` for each row index.
fn generate_table(cells: impl Fn(u32) -> [Option<f64>; 2]) -> String {
    let rows = (0..=200).map(|row| {
        let [a, b] = cells(row).map(|cell| cell.map_or_default(|value| value.to_string()));
        format!("{},{a},{b}\n", f64::from(row) / 10.0)
    });
    format!("time,a,b\n{}", rows.collect::<String>())
}

/// `a` is 1 in the rows for which `is_active` holds and otherwise 0. `b` is 0.5 where `has_sample` holds.
fn generate_outage(is_active: impl Fn(u32) -> bool, has_sample: impl Fn(u32) -> bool) -> String {
    generate_table(|row| [Some(f64::from(is_active(row))), has_sample(row).then_some(0.5)])
}

/// Runs `check`, and asserts that `watch` exits alike.
#[track_caller]
fn check_table(spec: &str, table: &str) -> Finished {
    let scratch = Scratch::new();
    let checked = scratch.write("s.upheld", spec).write("r.csv", table).run(&["check", "s.upheld", "r.csv"]);
    scratch.run_with_input(&["watch", "s.upheld"], table).exits(checked.code);
    checked
}

const BOUND: &str = "rule r: always b < 1\n";

#[test]
fn stopped_or_late_column_is_inconclusive() {
    check_table(BOUND, "time,a,b\n0,1,0\n1,1,0\n3600,1,\n").exits(3).prints("b stopped at 1.000 s").prints("`hold b`");
    check_table(BOUND, "time,a,b\n0,1,\n3600,1,0\n").exits(3).prints("b began late, at 3600.000 s");
    check_table(BOUND, &generate_outage(|_| true, |row| row >= 30)).exits(3);
    let interrupted = generate_outage(|_| true, |row| !(50..80).contains(&row));
    check_table(BOUND, &interrupted).exits(3).prints("b had no sample from 4.900 s to 8.000 s");
    let intermittent = generate_outage(|_| true, |row| row % 40 < 20);
    check_table(BOUND, &intermittent).exits(3);
}

#[test]
fn outage_under_a_tenth_of_the_run_is_a_caveat() {
    check_table(BOUND, &generate_outage(|_| true, |row| row < 185)).exits(0).prints("b stopped at 18.400 s");
}

#[test]
fn stale_evidence_hides_no_violation() {
    check_table("rule r: always b < 0", &generate_outage(|_| true, |row| row < 50)).exits(1);
}

#[test]
fn response_needs_current_samples_only_when_triggered() {
    let spec = "rule r: always (a > 0 -> once[0, 1s] b != 0)";
    check_table(spec, &generate_outage(|row| row < 120, |row| row <= 120)).exits(0);
    check_table(spec, &generate_outage(|_| true, |row| row <= 120)).exits(3).prints("b stopped at 12.000 s");
    // One firing is enough, although the outage is under a tenth of the run.
    check_table(spec, &generate_outage(|row| row == 199, |row| row <= 183)).exits(3).prints("fired at 19.900 s");
}

#[test]
fn response_needs_current_samples_throughout_a_universal_window() {
    let table = generate_outage(|row| row == 100, |row| row <= 105);
    check_table("rule r: always (a > 0 -> eventually[0, 5s] b < 1)", &table).exits(0);
    check_table("rule r: always (a > 0 -> always[0, 5s] b < 1)", &table).exits(3);
    check_table("rule r: always (a > 0 -> always b < 1)", &table).exits(3);
    check_table("rule r: eventually b < 1", &table).exits(0);
    check_table("rule r: always[0, 5s] b < 1", &table).exits(0);
}

#[test]
fn stale_trigger_and_interval_fields_are_inconclusive() {
    let table = generate_outage(|_| true, |row| row < 50);
    check_table("rule r: always (rises(b > 1) -> a == 0)", &table).exits(3);
    check_table("interval high = while b > 1\nrule r: no high", &table).exits(3);
}

#[test]
fn aperiodic_streams_hold() {
    let sample_at = |samples: &'static [(u32, f64)]| {
        generate_table(|row| [Some(0.0), samples.iter().find(|sample| sample.0 == row).map(|sample| sample.1)])
    };
    let latched = sample_at(&[(30, 0.5)]);
    let toggling = sample_at(&[(0, 0.0), (5, 1.0), (10, 0.0), (15, 1.0)]);
    let irregular = sample_at(&[(0, 0.5), (1, 0.7), (7, 0.2), (10, 0.2), (25, 0.1)]);
    let bursts = generate_outage(|_| true, |row| row % 30 < 4);
    let slow = generate_outage(|_| true, |row| row % 50 == 40);
    for table in [latched, toggling, irregular, bursts, slow] {
        check_table("rule r: always b < 2", &table).exits(0);
    }
    check_table("rule r: always code < 2", "time,event,code\n0,A,1\n1,A,1\n2,A,1\n900,B,\n").exits(0);
}

#[test]
fn heartbeat_bit_that_stops_is_inconclusive() {
    let heartbeat = generate_table(|row| [Some(0.0), (row < 50).then_some(f64::from(row % 2))]);
    check_table("rule r: always b < 2", &heartbeat).exits(3).prints("b stopped at 4.900 s");
}

#[test]
fn jittery_stream_that_stopped_before_a_cut_is_inconclusive() {
    let scratch = Scratch::new();
    let table = generate_outage(|_| true, |row| row < 90 && [0, 1, 3].contains(&(row % 6)));
    scratch.write("s.upheld", BOUND).write("r.csv", table);
    scratch.run(&["check", "s.upheld", "r.csv@15s.."]).exits(3).prints("b stopped at");
}

#[test]
fn longest_gap_of_a_cut_excludes_the_time_before_it() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule r: always age(b) < 1s").write("r.csv", generate_outage(|_| true, |_| true));
    scratch.run(&["check", "s.upheld", "r.csv@15s.."]).exits(0).prints("longest gap 100 ms");
}

#[test]
#[cfg(feature = "blackbox")]
fn rule_across_runs_needs_current_samples() {
    let (scratch, rule) = (Scratch::new(), "rule same: forall runs x, y: always x.b == y.b");
    scratch.write("good.csv", generate_outage(|_| true, |_| true)).write("short.csv", "time,a,b\n0,1,0.5\n");
    scratch.write("dead.csv", generate_outage(|_| true, |row| row < 50));
    scratch.write("s.upheld", rule).write("held.upheld", format!("{rule}\nhold b"));
    scratch.run(&["check", "s.upheld", "good.csv", "dead.csv"]).exits(3).prints("in dead.csv, b stopped at 4.900 s");
    scratch.run(&["check", "held.upheld", "good.csv", "dead.csv"]).exits(0);
    scratch.run(&["check", "s.upheld", "good.csv", "short.csv"]).exits(0).prints("short.csv has only 1 step");
}

#[test]
fn row_that_holds_through_many_steps_is_no_outage() {
    check_table(BOUND, "# a,b\n@30 1,0\n@200 1,0\n@500 1,0\n").exits(0);
}

#[test]
fn window_warm_up_is_not_late() {
    check_table("rule r: always mean(b, 8s) < 1", &generate_outage(|_| true, |_| true))
        .exits(0)
        .prints("judged on 60%");
}

#[test]
fn hold_and_expire_replace_the_inferred_timeout() {
    let stopped = generate_outage(|_| true, |row| (40..120).contains(&row));
    for declaration in ["hold b", "hold a, b # comment", "hold c, `b*`", "let v = 2 * b\nhold v", "expire b after 9s"] {
        check_table(&format!("{BOUND}{declaration}"), &stopped).exits(0);
    }
    check_table(&format!("{BOUND}hold a"), &stopped).exits(3);
    let slow = generate_outage(|_| true, |row| row % 10 == 0);
    check_table(&format!("{BOUND}expire a, b after 500ms"), &slow).exits(3).prints("expire after 500 ms");
    check_table(&format!("{BOUND}expire b after 1s"), &slow).exits(0);
    check_table(&format!("{BOUND}expire bb after 1s"), &slow).exits(2).complains("this run has no `bb`");
    check_table(&format!("{BOUND}expire b 1s"), &slow).exits(2).complains("expected `after`");
}

#[test]
fn declarations_match_topics_fields_and_keys() {
    let mut bytes = Vec::new();
    let mut writer = McapWriter::new(&mut bytes, Compression::Zstd).unwrap();
    let transforms = writer.topic("/tf", "tf2_msgs/msg/TFMessage").unwrap();
    let log = writer.topic("/rosout", "rcl_interfaces/msg/Log").unwrap();
    for tick in 1..=200 {
        let frames = ["base", "odom"].into_iter().filter(|frame| tick < 100 || *frame == "base");
        let elements = frames.map(|frame| Value::Record(vec![("child_frame_id", Value::Text(frame))])).collect();
        writer.write(transforms, tick * SECOND / 10, &[("transforms", Value::List(elements))]).unwrap();
        if tick < 30 {
            writer.write(log, tick * SECOND / 10, &[]).unwrap();
        }
    }
    writer.finish().unwrap();
    let rule =
        r#"rule r: always (/tf.transforms{child_frame_id == "odom"}.transform.translation.x < 1 + /rosout.level)"#;
    let scratch = Scratch::new();
    scratch.write("r.mcap", bytes);
    for (target, code) in [
        ("/tf", 0),
        ("/t*", 0),
        ("/tf.transforms.transform", 0),
        (r#"/tf.transforms{child_frame_id == "odom"}"#, 0),
        (r#"/tf.transforms{child_frame_id == "base"}"#, 3),
        ("/tf.transforms.header", 3),
        ("/rosout, /absent", 3),
    ] {
        scratch.write("s.upheld", format!("{rule}\nhold {target}")).run(&["check", "s.upheld", "r.mcap"]).exits(code);
    }
}

#[test]
fn hold_and_expire_are_contextual_keywords() {
    let spec = "rule r: always\n hold / 2 <\n expire\nmachine m:\n start hold\n hold after 5s\n hold -> bad on rises(expire > 9)\n error bad";
    check_table(spec, "time,hold,expire\n0,1,2\n1,1,2\n").exits(0);
}

#[test]
fn caveats_show_among_many_runs_and_rules() {
    let scratch = Scratch::new();
    let others: String = (2..60).map(|limit| format!("rule r{limit}: always a < {limit}\n")).collect();
    scratch.write("s.upheld", others + BOUND).write("weak.csv", generate_outage(|_| true, |row| row < 185));
    scratch.write("good.csv", generate_outage(|_| true, |_| true));
    for runs in [&["weak.csv"][..], &["good.csv", "weak.csv"]] {
        for format in ["text", "markdown", "json"] {
            let options = ["check", "s.upheld", "--format", format, "--junit", "r.xml", "--html", "r.html"];
            scratch.run(&[&options, runs].concat()).exits(0).prints("b stopped at 18.400 s");
        }
        assert!(["r.xml", "r.html"].iter().all(|report| scratch.read(report).contains("b stopped at 18.400 s")));
    }
    scratch.run(&["check", "s.upheld", "good.csv", "weak.csv"]).prints("2 upheld, 1 of them with a caveat");
}

#[test]
fn init_holds_a_column_that_stops() {
    let scratch = Scratch::new();
    let spec =
        scratch.write("r.csv", generate_outage(|_| true, |row| row < 50)).run(&["init", "r.csv"]).prints("\nhold b\n");
    assert!(
        !scratch.write("s.upheld", spec.stdout).run(&["check", "s.upheld", "r.csv"]).stdout.contains("inconclusive")
    );
}
