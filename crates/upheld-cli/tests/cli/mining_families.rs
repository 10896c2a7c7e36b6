//! Signal classes, relations, window statistics, validation and coverage in mined specs.

use std::f64::consts::{PI, TAU};

use upheld::recording::{Compression, McapWriter, Value};

use crate::mining::{format_table, is_violated, list_flagged_rules, simulate_runs};
use crate::support::{Scratch, corpus};

/// A smooth signal within ±1, which differs with `seed`.
fn compute_wave(seed: u64, time: f64) -> f64 {
    let phase = seed as f64;
    0.6 * (1.1 * time + phase).sin() + 0.4 * (2.3 * time + 2.0 * phase).sin()
}

/// Writes eight runs, each with `format_row(seed, time, noise)`, mines them, and checks that they uphold the spec.
fn mine_tables(header: &str, format_row: impl Fn(u64, f64, f64) -> String) -> (Scratch, String) {
    let scratch = Scratch::new();
    for seed in 0..8 {
        scratch.write(
            &format!("good/{seed}.csv"),
            format_table(seed, header, |time, noise| format_row(seed, time, noise)),
        );
    }
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    let spec = scratch.read("spec.upheld");
    assert_eq!(list_flagged_rules(&scratch, "good"), [], "{spec}");
    (scratch, spec)
}

fn list_violated_rules(scratch: &Scratch, run: &str) -> Vec<String> {
    list_flagged_rules(scratch, run)
        .into_iter()
        .filter(|(_, verdict, _)| verdict == "violated")
        .map(|(name, ..)| name)
        .collect()
}

#[test]
fn relation_finds_gain_and_delay_and_catches_faults_inside_the_range() {
    let format_row = |seed, time: f64, noise: f64, gain: f64, delay: f64| {
        format!("{},{}", compute_wave(seed, time), gain * compute_wave(seed, time - delay) + noise / 50.0)
    };
    let (scratch, spec) = mine_tables("command,response", |seed, time, noise| format_row(seed, time, noise, 3.0, 0.25));
    assert!(spec.contains("delay(mean(command, 500ms), 250ms)"), "{spec}");
    scratch
        .write("new.csv", format_table(20, "command,response", |time, noise| format_row(20, time, noise, 3.0, 0.25)));
    assert_eq!(list_flagged_rules(&scratch, "new.csv"), []);
    for (gain, delay) in [(-3.0, 0.25), (1.8, 0.25), (3.0, 1.25)] {
        scratch.write(
            "bad.csv",
            format_table(20, "command,response", |time, noise| format_row(20, time, noise, gain, delay)),
        );
        assert!(
            list_violated_rules(&scratch, "bad.csv").iter().any(|name| name.contains("_tracks_")),
            "{gain}, {delay}: {spec}"
        );
    }
}

#[test]
fn relation_unwraps_a_heading_and_keeps_fields_in_their_own_units() {
    let format_row = |seed, time: f64, noise: f64| {
        let heading = 0.5 * time + (time + seed as f64).sin();
        let rate = 0.5 + (time + seed as f64).cos() + noise / 100.0;
        let distance = compute_wave(seed + 3, 0.7 * time);
        format!("{},{rate},{},{}", (heading + PI).rem_euclid(TAU) - PI, 100.0 * distance + noise, 500.0 * distance)
    };
    let (_, spec) = mine_tables("heading,turn,near_cm,far_mm", format_row);
    assert!(spec.contains("mean(turn, 500ms) - derivative(unwrap(heading), 500ms)"), "{spec}");
    assert!(spec.contains("mean(unitless(near_cm), 500ms)"), "{spec}");
}

#[test]
fn independent_signals_get_no_relation() {
    let walk = |seed: u64, column: u64, time: f64| {
        let mut generator = fastrand::Rng::with_seed(100 * seed + column);
        (0..4).map(|_| ((0.3 + 2.0 * generator.f64()) * time + TAU * generator.f64()).sin()).sum::<f64>().to_string()
    };
    let header = ('a'..='t').map(String::from).collect::<Vec<_>>().join("x,") + "x";
    let (_, spec) = mine_tables(&header, |seed, time, _| {
        (0..20).map(|column| walk(seed, column, time)).collect::<Vec<_>>().join(",")
    });
    assert!(!spec.contains("_tracks_"), "{spec}");
}

#[test]
fn diff_blames_the_signal_that_violated_relations_share() {
    let format_row = |seed, time: f64, noise: f64, gain: f64| {
        let [a, b, c] =
            [(0, 1.0), (9, 0.61), (17, 1.63)].map(|(offset, speed)| compute_wave(seed + offset, speed * time));
        let errors = [noise, noise * noise, -noise].map(|error| error / 100.0);
        format!("{},{b},{c},{},{}", gain * a + errors[0], 2.0 * a + b + errors[1], c - 2.0 * a + errors[2])
    };
    let header = "shared,left,right,sum,gap";
    let (scratch, spec) = mine_tables(header, |seed, time, noise| format_row(seed, time, noise, 1.0));
    scratch.write("bad.csv", format_table(20, header, |time, noise| format_row(20, time, noise, 0.3)));
    let diff = scratch.run(&["diff", "--good", "good", "--bad", "bad.csv", "--format", "json"]).exits(0).json();
    assert_eq!(diff["suspects"][0]["signal"], "shared", "{}\n{spec}", diff["suspects"]);
    scratch
        .run(&["diff", "--good", "good", "--bad", "bad.csv"])
        .exits(0)
        .prints("The violated relations point to shared");
}

#[test]
fn simulated_gyro_fault_is_caught_by_a_relation() {
    let scratch = Scratch::new();
    simulate_runs(&scratch, "scanner", None, 1..7, "good");
    simulate_runs(&scratch, "scanner", Some("gyro"), 9..10, "bad");
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    let violated = list_violated_rules(&scratch, "bad");
    assert!(violated.contains(&"odom_twist_angular_z_tracks_pose_orientation_yaw".to_owned()), "{violated:?}");
    assert!(!violated.contains(&"odom_twist_angular_z".to_owned()), "{violated:?}");
    // A scan has 360 beams, so no upper limit on the finite ones could be violated.
    assert!(scratch.read("spec.upheld").contains("count(scan_ranges_finite) >= "));
}

#[test]
fn window_rules_catch_a_small_shift_and_a_frozen_sensor() {
    // Rare spikes make the range far wider than the noise.
    let add_spike = |noise: f64| if noise.abs() > 0.49 { 3.0 * noise } else { noise };
    let (scratch, spec) = mine_tables("x", |_, _, noise| add_spike(noise).to_string());
    scratch.write(
        "shifted.csv",
        format_table(20, "x", |time, noise| (noise + if time > 20.0 { 0.5 } else { 0.0 }).to_string()),
    );
    let violated = list_violated_rules(&scratch, "shifted.csv");
    assert!(
        violated.iter().any(|name| name.starts_with("x_mean_")) && !violated.contains(&"x".to_owned()),
        "{violated:?}\n{spec}"
    );
    scratch.write(
        "frozen.csv",
        format_table(20, "x", |time, noise| if (20.0..22.0).contains(&time) { 0.1 } else { noise }.to_string()),
    );
    assert!(is_violated(&scratch, "frozen.csv", "x_changes"), "{spec}");
}

#[test]
fn run_duration_is_bounded_unless_the_runs_are_cuts() {
    let (scratch, spec) = mine_tables("x", |_, _, noise| noise.to_string());
    let run = format_table(20, "x", |_, noise| noise.to_string());
    scratch
        .write("short.csv", run.lines().take(300).collect::<Vec<_>>().join("\n") + "\n")
        .write("long.csv", run + "50,0\n");
    assert!(
        is_violated(&scratch, "short.csv", "run_duration") && is_violated(&scratch, "long.csv", "run_duration"),
        "{spec}"
    );
    scratch.run(&["check", "spec.upheld", "long.csv"]).exits(1).prints("the run lasted more than");
    assert!(!scratch.run(&["mine", "good@..30s"]).exits(0).stdout.contains("run_duration"));
}

#[test]
fn mode_that_explains_a_signal_is_found_unaided() {
    let format_row = |time: f64, noise: f64, parked_speed: f64| match time % 20.0 < 10.0 {
        true => format!("drive,{}", 3.0 + noise),
        false => format!("park,{}", parked_speed + noise / 100.0),
    };
    let (scratch, spec) = mine_tables("gear,speed", |_, time, noise| format_row(time, noise, 0.0));
    scratch.write("bad.csv", format_table(20, "gear,speed", |time, noise| format_row(time, noise, 1.0)));
    assert!(is_violated(&scratch, "bad.csv", "speed_in_park"), "{spec}");
}

#[test]
fn identifiers_get_no_bound_on_their_value() {
    let header = "ticket,gps_week,BootCount,recorded,lot,x";
    let (scratch, spec) =
        mine_tables(header, |seed, _, noise| format!("{},2452,17,2027-01-08,20270108,{noise}", 100 + seed));
    scratch.write("new.csv", format_table(3, header, |_, noise| format!("940,2460,31,2027-03-02,20270302,{noise}")));
    assert_eq!(list_flagged_rules(&scratch, "new.csv"), [], "{spec}");
}

#[test]
fn drifting_signal_is_named_and_passes_a_later_run() {
    let format_row = |seed: u64, noise: f64| format!("{},{noise}", 20.0 + seed as f64 + noise / 10.0);
    let (scratch, spec) = mine_tables("temperature,x", |seed, _, noise| format_row(seed, noise));
    assert!(spec.contains("drift from run to run") && spec.contains("Cross-validation flagged"), "{spec}");
    let json = scratch.run(&["mine", "good", "--format", "json"]).exits(0).json();
    assert_eq!(json["drifting"], serde_json::json!(["temperature"]));
    assert_eq!(
        (&json["validation"]["left_out"]["runs"], &json["validation"]["forward"]["runs"]),
        (&8.into(), &4.into())
    );
    scratch.write("later.csv", format_table(3, "temperature,x", |_, noise| format_row(25, noise)));
    assert_eq!(list_flagged_rules(&scratch, "later.csv"), []);
}

#[test]
fn validation_counts_a_run_that_the_others_would_flag() {
    let (scratch, _) =
        mine_tables("x", |seed, time, noise| (noise + if seed == 5 && time == 9.0 { 50.0 } else { 0.0 }).to_string());
    let mined =
        scratch.run(&["mine", "good", "--format", "json"]).exits(0).complains("5.csv is far from the other runs");
    assert_eq!(mined.json()["validation"]["left_out"]["flagged"], 1);
}

#[test]
fn spec_from_one_or_two_runs_rejects_a_gross_fault() {
    let scratch = Scratch::new();
    for (name, seed, factor) in [("a.csv", 1, 1.0), ("b.csv", 2, 1.0), ("new.csv", 3, 1.05), ("fast.csv", 4, 100.0)] {
        scratch.write(name, format_table(seed, "speed", |_, noise| (factor * (1.0 + noise / 10.0)).to_string()));
    }
    for runs in [&["a.csv"][..], &["a.csv", "b.csv"]] {
        scratch.run(&[&["mine", "-o", "spec.upheld"], runs].concat()).exits(0);
        scratch.run(&["check", "spec.upheld", "new.csv"]).exits(0);
        scratch.run(&["check", "spec.upheld", "fast.csv"]).exits(1);
    }
}

/// A bag with a voltage for each numbered battery, and one `/stop` message if `has_stop`.
fn write_battery_bag(seed: u64, voltages: [f64; 3], has_stop: bool) -> Vec<u8> {
    let mut generator = fastrand::Rng::with_seed(seed);
    let mut bytes = Vec::new();
    let mut writer = McapWriter::new(&mut bytes, Compression::None).unwrap();
    let topics =
        [1, 2, 3].map(|number| writer.topic(&format!("/battery{number}/voltage"), "std_msgs/msg/Float64").unwrap());
    if has_stop {
        let stop = writer.topic("/stop", "std_msgs/msg/Bool").unwrap();
        writer.write(stop, 0, &[]).unwrap();
    }
    for step in 0..100 {
        for (topic, voltage) in topics.into_iter().zip(voltages) {
            writer
                .write(topic, step * 100_000_000, &[("data", Value::Float(voltage + generator.f64() / 5.0))])
                .unwrap();
        }
    }
    writer.finish().unwrap();
    bytes
}

#[test]
fn numbered_topics_share_a_rule_only_if_they_agree() {
    for (voltages, is_pooled) in [([12.0, 12.0, 48.0], false), ([48.0; 3], true)] {
        let scratch = Scratch::new();
        (0..6).for_each(|seed| {
            _ = scratch.write(&format!("good/{seed}.mcap"), write_battery_bag(seed, voltages, seed == 2))
        });
        let json = scratch.run(&["mine", "good", "-o", "spec.upheld", "--format", "json"]).exits(0).json();
        let spec = scratch.read("spec.upheld");
        assert_eq!(spec.contains("always battery.data between"), is_pooled, "{spec}");
        assert!(spec.contains("# No rule covers these topics: /stop."), "{spec}");
        assert_eq!(json["uncovered"], serde_json::json!([{"topic": "/stop", "fields": []}]));
        scratch.write("bad.mcap", write_battery_bag(9, [voltages[0], voltages[1], 12.0], false));
        scratch.run(&["check", "spec.upheld", "good"]).exits(0);
        scratch.run(&["check", "spec.upheld", "bad.mcap"]).exits(1);
    }
}

#[test]
fn check_and_diff_name_a_topic_that_no_good_run_had() {
    let scratch = Scratch::new();
    (0..4).for_each(|seed| _ = scratch.write(&format!("good/{seed}.mcap"), write_battery_bag(seed, [48.0; 3], false)));
    scratch.write("extra.mcap", write_battery_bag(0, [48.0; 3], true));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    assert_eq!(list_flagged_rules(&scratch, "good"), []);
    scratch.run(&["check", "spec.upheld", "extra.mcap"]).exits(0).prints("known_topics").prints("/stop");
    scratch.run(&["diff", "--good", "good", "--bad", "extra.mcap"]).exits(0).prints("/stop");
}

#[test]
fn wide_table_stays_within_the_rule_limit_and_covers_every_column() {
    let header = (0..450).map(|column| format!("c{column}x")).collect::<Vec<_>>().join(",");
    let format_run = |seed: u64, faulty_column: usize| {
        let mut generator = fastrand::Rng::with_seed(seed);
        let mut format_cell =
            |column| format!("{:.3}", generator.f64() + if column == faulty_column { 30.0 } else { 0.0 });
        let rows =
            (0..40).map(|row| format!("{row},{}\n", (0..450).map(&mut format_cell).collect::<Vec<_>>().join(",")));
        format!("time,{header}\n{}", rows.collect::<String>())
    };
    let scratch = Scratch::new();
    (0..6).for_each(|seed| _ = scratch.write(&format!("good/{seed}.csv"), format_run(seed, usize::MAX)));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    let spec = scratch.read("spec.upheld");
    assert!(spec.lines().filter(|line| line.starts_with("rule ") || line.starts_with("warn ")).count() <= 400);
    assert!((0..450).all(|column| spec.contains(&format!("c{column}x between"))));
    scratch.write("bad.csv", format_run(9, 449));
    scratch.run(&["check", "spec.upheld", "bad.csv"]).exits(1).prints("c449x was");
    scratch.run(&["diff", "--good", "good", "--bad", "bad.csv", "--all"]).exits(0).prints("c449x went to");
}

#[test]
fn constants_of_a_topic_are_one_rule_and_a_late_column_is_held() {
    let (scratch, spec) = mine_tables("a,b,c,late", |_, time, noise| {
        format!("1,2,ok,{}", if time > 20.0 { noise.to_string() } else { String::new() })
    });
    assert!(
        spec.contains(r#"rule constants: always (a == 1 and b == 2 and c == "ok")"#) && spec.contains("\nhold late\n"),
        "{spec}"
    );
    scratch.write("bad.csv", scratch.read("good/0.csv").replace("\n9,1,2,", "\n9,1,3,"));
    scratch.run(&["check", "spec.upheld", "bad.csv"]).exits(1).prints("b was 3");
}

#[test]
fn sampled_rules_hold_in_cuts_that_start_between_steps() {
    // The spikes make each window's mean depend on exactly where it ends.
    let (scratch, _) = mine_tables("a,b", |seed, time, noise| {
        let spike = if noise > 0.45 { 20.0 } else { 0.0 };
        format!("{},{}", compute_wave(seed, time) + spike, compute_wave(seed, time) + spike + noise / 100.0)
    });
    for cut in ["good@1330ms..", "good@2010ms..33s"] {
        scratch.run(&["mine", cut, "-o", "spec.upheld", "--false-alarms", "50%"]).exits(0);
        assert!(scratch.read("spec.upheld").contains(" sampled "));
        assert_eq!(list_flagged_rules(&scratch, cut), [], "{cut}");
    }
}

#[test]
fn late_columns_late_modes_and_bursts_uphold_their_spec() {
    let scratch = Scratch::new();
    for seed in 0..3 {
        let mut generator = fastrand::Rng::with_seed(seed);
        let mut format_run = |header: &str, format_row: &dyn Fn(u32, f64) -> String| {
            (0..200)
                .map(|row| format_row(row, generator.f64()) + "\n")
                .fold(format!("{header}\n"), |text, row| text + &row)
        };
        let from_row = |row, first, cell: String| if row < first { String::new() } else { cell };
        let get_mode = |row: u32| row / 40 % 2;
        let late_rows =
            format_run("u,v", &|row, noise| format!("{noise},{}", from_row(row, 90, (noise * noise).to_string())));
        let late_mode = format_run("time,mode,q", &|row, noise| {
            format!("{row},{},{}", from_row(row, 60, (row / 20 % 3).to_string()), noise + f64::from(10 * get_mode(row)))
        });
        let bursts = format_run("time,v", &|row, noise| format!("{},{noise}", row / 3 * 3));
        for (directory, text) in [("late_rows", late_rows), ("late_mode", late_mode), ("bursts", bursts)] {
            scratch.write(&format!("{directory}/{seed}.csv"), text);
        }
    }
    for arguments in [&["late_rows"][..], &["late_mode", "--per", "mode", "--topic", "q"], &["bursts"]] {
        scratch.run(&[&["mine", "-o", "spec.upheld"], arguments].concat()).exits(0);
        scratch.run(&["check", "spec.upheld", arguments[0]]).exits(0);
    }
}

#[test]
fn signal_that_may_be_nan_must_be_finite_at_some_time() {
    let (scratch, spec) = mine_tables("v", |_, time, noise| if time == 3.0 { f64::NAN } else { noise }.to_string());
    scratch.write("dead.csv", format_table(20, "v", |_, _| "NaN".to_owned()));
    assert!(is_violated(&scratch, "dead.csv", "v_has_values"), "{spec}");
}

#[test]
fn lets_that_are_records_or_ages_are_skipped() {
    let scratch = Scratch::new();
    simulate_runs(&scratch, "scanner", None, 1..2, "good");
    scratch.write("lets.upheld", "let pose = /odom.pose.pose\nlet x = pose.position.x\nlet silence = age(/scan)\n");
    scratch.run(&["mine", "good", "--with", "lets.upheld", "--exclude", "*", "-o", "spec.upheld"]).exits(0);
    assert!(scratch.read("spec.upheld").contains("rule x: always x between"));
    assert_eq!(list_flagged_rules(&scratch, "good"), []);
}

#[test]
#[ignore = "needs the corpus"]
fn version_1_summaries_give_their_families_and_name_the_others() {
    let scratch = Scratch::new();
    let [summaries, good, stuck] =
        ["summaries", "good.mcap", "stuck.mcap"].map(|name| corpus(&format!("released/{name}")));
    scratch.run(&["mine", &summaries, "-o", "spec.upheld"]).exits(0).prints("version 1 lack the data for relations");
    let spec = scratch.read("spec.upheld");
    for name in [
        "run_duration",
        "odom_alive",
        "odom_constants",
        "odom_twist_linear_x",
        "odom_pose_position_x_step",
        "scan_ranges_min",
    ] {
        assert!(spec.contains(&format!("rule {name}:")), "{name}: {spec}");
    }
    scratch.run(&["check", "spec.upheld", &good]).exits(0);
    scratch.run(&["check", "spec.upheld", &stuck]).exits(1);
    scratch.run(&["mine", &summaries, &good]).exits(0).prints("from 7 good runs");
}

#[test]
#[ignore = "needs the corpus"]
fn segments_of_real_logs_uphold_their_spec_and_relate_their_topics() {
    for (log, starts, length, relation) in [
        ("robot_localization/test1.bag", 0..390, 30, "odom_twist_angular_z_tracks_imu_data_angular_velocity_y"),
        ("px4-ulog-rs/quadrotor_local.ulg", 18..88, 10, "vehicle_attitude_q_roll"),
    ] {
        let path = corpus(&format!("recordings/{log}"));
        let cuts: Vec<_> =
            starts.step_by(length).map(|start| format!("{path}@{start}s..{}s", start + length)).collect();
        let scratch = Scratch::new();
        scratch
            .run(&["mine", "-o", "spec.upheld"].into_iter().chain(cuts.iter().map(String::as_str)).collect::<Vec<_>>())
            .exits(0);
        let spec = scratch.read("spec.upheld");
        assert!(spec.lines().any(|line| line.contains("_tracks_") && line.contains(relation)), "{spec}");
        cuts.iter().for_each(|cut| assert_eq!(list_flagged_rules(&scratch, cut), [], "{cut}"));
    }
}
