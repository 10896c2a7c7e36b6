//! `mine`, `summarize` and `diff`.

use std::f64::consts::TAU;

use serde_json::Value;
use upheld::recording::{self, Compression, McapWriter};

use crate::support::{Scratch, corpus};

pub fn simulate_runs(
    scratch: &Scratch,
    system: &str,
    fault: Option<&str>,
    seeds: std::ops::Range<u64>,
    directory: &str,
) {
    std::fs::create_dir_all(scratch.path(directory)).unwrap();
    for seed in seeds {
        upheld_examples::simulate(system, fault, seed, &scratch.path(&format!("{directory}/{seed}.mcap"))).unwrap();
    }
}

/// A run of 40 s at 10 Hz. `row` gives the cells from the time and some noise.
pub fn format_table(seed: u64, header: &str, row: impl Fn(f64, f64) -> String) -> String {
    let mut generator = fastrand::Rng::with_seed(seed);
    let rows = (0..=400)
        .map(|step| f64::from(step) / 10.0)
        .map(|time| format!("{time},{}\n", row(time, generator.f64() - 0.5)));
    format!("time,{header}\n{}", rows.collect::<String>())
}

pub fn write_good_tables(header: &str, row: impl Fn(f64, f64) -> String) -> Scratch {
    let scratch = Scratch::new();
    (0..8).for_each(|seed| _ = scratch.write(&format!("good/{seed}.csv"), format_table(seed, header, &row)));
    scratch
}

/// The rules of `spec.upheld` that are not upheld, with their verdicts and first times.
pub fn list_flagged_rules(scratch: &Scratch, run: &str) -> Vec<(String, String, f64)> {
    let checked = scratch.run(&["check", "spec.upheld", run, "--format", "json"]);
    assert_ne!(checked.code, 2, "{run}: {}", checked.stderr);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let json = checked.json();
    let rules = json["runs"].as_array().unwrap().iter().flat_map(|run| run["rules"].as_array().unwrap());
    let rules = rules.filter(|rule| rule["verdict"] != "upheld");
    rules
        .map(|rule| {
            (text(&rule["name"]), text(&rule["verdict"]), rule["violations"][0]["begin"].as_f64().unwrap_or(f64::NAN))
        })
        .collect()
}

pub fn is_violated(scratch: &Scratch, run: &str, rule: &str) -> bool {
    list_flagged_rules(scratch, run).iter().any(|(name, verdict, _)| name == rule && verdict == "violated")
}

#[test]
fn the_swarms_spec_passes_a_new_good_run_and_catches_each_fault() {
    let scratch = Scratch::new();
    simulate_runs(&scratch, "swarm", None, 1..11, "good");
    simulate_runs(&scratch, "swarm", None, 11..12, "new");
    scratch.run(&["mine", "good", "-o", "spec.upheld", "--html", "spec.html"]).exits(0).prints("from 10 runs");
    let spec = scratch.read("spec.upheld");
    assert!(
        spec.contains("is_distance_matrix(robot_odom_distances)") && spec.contains("robot0-robot1-robot2"),
        "{spec}"
    );
    scratch.run(&["check", "spec.upheld", "good", "new"]).exits(0);
    for fault in ["blocked", "rough", "misplaced"] {
        simulate_runs(&scratch, "swarm", Some(fault), 20..21, fault);
        scratch.run(&["check", "spec.upheld", fault]).exits(1);
    }
    scratch
        .run(&["diff", "--good", "good", "--bad", "blocked", "rough"])
        .exits(0)
        .prints("/robot*/odom")
        .prints("When each run");
}

#[test]
fn a_stuck_scanner_and_a_stalled_coverage_are_caught() {
    for (system, fault) in [("scanner", "stuck"), ("coverage", "stall")] {
        let scratch = Scratch::new();
        simulate_runs(&scratch, system, None, 1..7, "good");
        simulate_runs(&scratch, system, Some(fault), 9..10, "bad");
        scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
        assert!(!scratch.read("spec.upheld").contains("subswarm"), "cells here are together only by chance");
        scratch.run(&["check", "spec.upheld", "good/1.mcap"]).exits(0);
        scratch.run(&["check", "spec.upheld", "bad"]).exits(1);
    }
}

#[test]
fn each_temporal_pattern_catches_a_fault_that_stays_within_the_range() {
    let row = |settles_at: f64, stops_at: f64, drift: f64| {
        move |time: f64, noise: f64| {
            let error = settles_at + (1.0 - settles_at) * (-time / 2.0).exp() + noise / 100.0;
            let wave = (TAU * time.min(stops_at) / 4.0).sin() + noise / 50.0;
            let charge = 90.0 - time + drift * (time - 20.0).max(0.0) + noise / 5.0;
            format!("{error},{wave},{charge}")
        }
    };
    let scratch = write_good_tables("error,wave,charge", row(0.0, 99.0, 0.0));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    for (rule, fault) in [
        ("error_settles", row(0.3, 99.0, 0.0)),
        ("wave_recurs", row(0.0, 20.0, 0.0)),
        ("charge_falls", row(0.0, 99.0, 1.1)),
    ] {
        scratch.write("bad.csv", format_table(9, "error,wave,charge", fault));
        assert!(is_violated(&scratch, "bad.csv", rule), "{rule}: {}", scratch.read("spec.upheld"));
    }
}

#[test]
fn relations_modes_and_own_lets_are_mined() {
    let row = |lag: f64, parked: f64| {
        move |time: f64, noise: f64| {
            let (mode, speed) =
                if time < 20.0 { ("drive", 3.0 + time.sin()) } else { ("park", parked + noise / 100.0) };
            format!("{mode},{speed},{},{}", time.cos(), (time - lag).cos() + noise / 100.0)
        }
    };
    let scratch = write_good_tables("mode,speed,left,right", row(0.0, 0.0));
    scratch.write("lets.upheld", "let power = speed * left\nrule ignored: always speed < 0\n");
    scratch.run(&["mine", "good", "--per", "mode", "--with", "lets.upheld", "-o", "spec.upheld"]).exits(0);
    let spec = scratch.read("spec.upheld");
    assert!(
        spec.contains("always power between")
            && spec.contains(r#"mode in ["drive", "park"]"#)
            && !spec.contains("ignored"),
        "{spec}"
    );
    scratch.write("bad.csv", format_table(9, "mode,speed,left,right", row(0.3, 1.0)));
    assert!(
        is_violated(&scratch, "bad.csv", "left_vs_right") && is_violated(&scratch, "bad.csv", "speed_in_park"),
        "{spec}"
    );
}

#[test]
fn unusual_modes_lets_and_units_still_give_a_spec_that_its_runs_uphold() {
    let scratch = write_good_tables("gain,a_cm,b_mm", |time, noise| {
        let a = 50.0 + 40.0 * time.sin();
        format!("{},{a},{}", if time < 20.0 { 0.5 } else { 1.5 }, 10.0 * a - 200.0 * noise - 92.0)
    });
    scratch.write("own.upheld", "health h:\n prior ok 0.9, bad 0.1\n symptom a_cm > 99: 0.1, 0.8\nlet doubt = h.bad\n");
    for (options, written) in [
        (["--per", "gain"], "gain == 0.5 or gain == 1.5"),
        (["--with", "own.upheld"], "always h == \"ok\""),
        (["--epsilon", "1"], "a_cm"),
    ] {
        scratch.run(&[&["mine", "good", "-o", "spec.upheld"], &options[..]].concat()).exits(0);
        assert!(scratch.read("spec.upheld").contains(written), "{}", scratch.read("spec.upheld"));
        assert_eq!(list_flagged_rules(&scratch, "good"), []);
    }
    let failed = scratch.run(&["mine", "good", "--per", "gian"]).exits(2).complains("and 7 other runs");
    assert_eq!(failed.stderr.matches("did you mean").count(), 1, "{}", failed.stderr);
    scratch.run(&["mine", "good", "--junit", "out.xml"]).exits(2).complains("gives no verdicts");
}

#[test]
fn a_summary_that_cannot_be_written_costs_no_other() {
    let scratch = write_good_tables("x", |_, noise| noise.to_string());
    std::fs::create_dir(scratch.path("out")).unwrap();
    std::os::unix::fs::symlink("/dev/full", scratch.path("out/0.csv.summary")).unwrap();
    scratch.run(&["summarize", "good", "-o", "out"]).exits(2).complains("cannot write out/0.csv.summary");
    scratch.run(&["mine", "out", "-o", "spec.upheld"]).exits(0).prints("from 7 runs");
}

#[test]
fn an_array_gives_its_subswarms_and_constant_cells_and_can_be_pooled() {
    let header = (0..64).map(|cell| format!("v{cell}")).collect::<Vec<_>>().join(",");
    let row = |stray: f64| {
        move |time: f64, noise: f64| {
            let cell = |cell: u8| match cell {
                3 | 7 => noise * 9.0,
                9 => noise * 9.0 + stray,
                12..=14 => 2.5,
                _ => 5.0 * (f64::from(cell) * (time + noise + 1.0)).sin(),
            };
            (0..64).map(|index| cell(index).to_string()).collect::<Vec<_>>().join(",")
        }
    };
    let scratch = write_good_tables(&header, row(0.0));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    let spec = scratch.read("spec.upheld");
    assert!(
        spec.contains(r#"always spread(cells(v, "3 7 9"))"#) && spec.contains(r#"all(cells(v, "12-14") == 2.5)"#),
        "{spec}"
    );
    scratch.write("bad.csv", format_table(9, &header, row(1.0)));
    assert!(is_violated(&scratch, "bad.csv", "v_subswarm_1"));
    scratch.run(&["mine", "good", "--pool", "4"]).exits(0).prints(r#"pool(v, 4, "mean")"#).prints("== 16");
    scratch.run(&["summarize", "good/0.csv", "--pool", "4", "-o", "pooled.summary"]).exits(0);
    scratch.run(&["mine", "pooled.summary", "good/1.csv"]).exits(2).complains("different `--with`");
    scratch.run(&["mine", "pooled.summary", "good/1.csv", "--pool", "4"]).exits(0).prints("pool(v");
}

/// A bag with 10 s of one topic. `message` gives the fields from the message's number.
fn bag(
    seed: u64,
    type_name: &str,
    message: impl Fn(usize, &mut fastrand::Rng) -> Vec<(&'static str, recording::Value<'static>)>,
) -> Vec<u8> {
    let (mut generator, mut bytes) = (fastrand::Rng::with_seed(seed), Vec::new());
    let mut writer = McapWriter::new(&mut bytes, Compression::None).unwrap();
    let topic = writer.topic("/t", type_name).unwrap();
    (0..100).for_each(|step| writer.write(topic, step as i64 * 100_000_000, &message(step, &mut generator)).unwrap());
    writer.finish().unwrap();
    bytes
}

/// Mines six runs of `bag`, which must uphold the spec.
fn mine_good_bags(bag: impl Fn(u64) -> Vec<u8>) -> (Scratch, String) {
    let scratch = Scratch::new();
    (0..6).for_each(|seed| _ = scratch.write(&format!("good/{seed}.mcap"), bag(seed)));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    assert_eq!(list_flagged_rules(&scratch, "good"), []);
    let spec = scratch.read("spec.upheld");
    (scratch, spec)
}

fn list<T: Into<recording::Value<'static>>>(items: impl IntoIterator<Item = T>) -> recording::Value<'static> {
    recording::Value::List(items.into_iter().map(Into::into).collect())
}

#[test]
fn a_point_cloud_is_bounded_by_field_and_a_half_blind_one_is_caught() {
    use recording::Value::{Int, Record, Text};
    let cloud = |seed: u64, lifted: f64, blind: f64| {
        bag(seed, "sensor_msgs/msg/PointCloud2", move |step, generator| {
            let (lifted, blind) = if step == 50 { (lifted, blind) } else { (0.0, 0.05) };
            let point = |_| {
                let x = if generator.f64() < blind { f64::NAN } else { generator.f64() };
                [x, generator.f64() + lifted, (seed * 1000 + step as u64) as f64]
            };
            let bytes = (0..100).flat_map(point).flat_map(f64::to_le_bytes).map(|byte| Int(byte.into()));
            let field = |(name, offset)| {
                Record(vec![("name", Text(name)), ("offset", Int(offset)), ("datatype", Int(8)), ("count", Int(1))])
            };
            let fields = list([("x", 0), ("z", 8), ("timestamp", 16)].map(field));
            let sizes = [("height", Int(1)), ("width", Int(100)), ("point_step", Int(24)), ("row_step", Int(2400))];
            sizes.into_iter().chain([("fields", fields), ("data", list(bytes))]).collect()
        })
    };
    let (scratch, spec) = mine_good_bags(|seed| cloud(seed, 0.0, 0.05));
    assert!(!spec.contains("/t.timestamp") && spec.contains("/t: header.stamp, timestamp"), "{spec}");
    scratch.write("lifted.mcap", cloud(9, 1.0, 0.05)).write("blind.mcap", cloud(9, 0.0, 0.5));
    assert!(
        is_violated(&scratch, "lifted.mcap", "t_z_max") && is_violated(&scratch, "blind.mcap", "t_x_count"),
        "{spec}"
    );
}

fn multi_array(seed: u64, matrix: impl Fn(usize, &mut fastrand::Rng) -> Vec<[f64; 2]>) -> Vec<u8> {
    bag(seed, "std_msgs/msg/Float64MultiArray", |step, generator| {
        let rows = matrix(step, generator);
        let dimension = |size: usize| recording::Value::Record(vec![("size", recording::Value::Int(size as i64))]);
        vec![("layout.dim", list([rows.len(), 2].map(dimension))), ("data", list(rows.concat()))]
    })
}

#[test]
fn a_multi_array_is_a_matrix_and_a_singular_one_has_no_determinant() {
    let outer = |seed, skew: f64| {
        multi_array(seed, |step, generator| {
            let (a, b) = (1.0 + generator.f64(), 1.0 + generator.f64());
            vec![[a * a, a * b + if step == 50 { skew } else { 0.0 }], [a * b, b * b]]
        })
    };
    let (scratch, spec) = mine_good_bags(|seed| outer(seed, 0.0));
    assert!(spec.contains("always rank(t_data) == 1") && !spec.contains("det"), "{spec}");
    scratch.write("bad.mcap", outer(9, 0.01));
    assert!(is_violated(&scratch, "bad.mcap", "t_data_is_psd"), "{spec}");
}

#[test]
fn a_list_is_bounded_whatever_length_each_run_starts_with() {
    let detections = |seed: u64, far: f64| {
        multi_array(seed, |step, generator| {
            let offset = if step == 50 { far } else { 0.0 };
            (0..(seed as usize + step) % 7).map(|_| [generator.f64(), generator.f64() + offset]).collect()
        })
    };
    let (scratch, spec) = mine_good_bags(|seed| detections(seed, 0.0));
    scratch.write("bad.mcap", detections(9, 5.0));
    assert!(is_violated(&scratch, "bad.mcap", "t_data_max"), "{spec}");
}

#[test]
fn a_nan_in_one_good_signal_does_not_hide_one_in_another() {
    let gap = |time: f64, noise: f64| if time == 3.0 { f64::NAN } else { noise };
    let scratch = write_good_tables("a,b", |_, noise| format!("{noise},{}", noise * noise));
    scratch
        .write("good/0.csv", format_table(0, "a,b", |time, noise| format!("{},{}", gap(time, noise), noise * noise)));
    scratch.write("bad.csv", format_table(1, "a,b", |time, noise| format!("{noise},{}", gap(time, noise * noise))));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    assert_eq!(list_flagged_rules(&scratch, "bad.csv"), [("b_is_finite".to_owned(), "violated".to_owned(), 3.0)]);
}

#[test]
fn the_spec_names_what_it_does_not_judge() {
    let scratch = write_good_tables("a,huge,rare", |_, noise| format!("{noise},{},1", noise * 1e200));
    scratch.write("good/0.csv", format_table(0, "a,huge", |_, noise| format!("{noise},{}", noise * 1e200)));
    scratch.run(&["mine", "good"]).exits(0).prints("#   Columns: huge, rare");
}

#[test]
fn even_steps_are_not_bounded_by_their_rounding() {
    let scratch = write_good_tables("odometer", |time, _| (time * 0.7).to_string());
    scratch.write("later.csv", format_table(9, "odometer", |time, _| (5e4 + time * 0.7).to_string()));
    scratch.write("faster.csv", format_table(9, "odometer", |time, _| (time * 0.72).to_string()));
    scratch.run(&["mine", "good", "-o", "spec.upheld"]).exits(0);
    assert!(
        list_flagged_rules(&scratch, "later.csv").is_empty() && is_violated(&scratch, "faster.csv", "odometer_step")
    );
}

#[test]
fn diff_says_when_it_saw_only_part_of_a_bad_run() {
    let run = |seed| multi_array(seed, |_, generator| vec![[generator.f64(), 0.0]]);
    let (scratch, _) = mine_good_bags(run);
    scratch.write("cut.mcap", &run(0)[..run(0).len() / 2]);
    scratch.run(&["diff", "--good", "good", "--bad", "cut.mcap"]).exits(0).prints("only where intact: cut.mcap");
}

#[test]
fn a_nan_just_before_a_cut_forbids_rules_about_steps() {
    let scratch = write_good_tables("x", |time, _| if time < 3.0 { f64::NAN } else { time }.to_string());
    scratch.run(&["mine", "good@3s..", "-o", "spec.upheld"]).exits(0);
    assert_eq!(list_flagged_rules(&scratch, "good@3s.."), []);
}

#[test]
fn counters_get_rules_about_their_steps_alone() {
    let scratch = write_good_tables("ticks", |time, _| format!("{}", 5000.0 + (time * 10.0).round()));
    let spec = scratch
        .run(&["mine", "good", "--topic", "ticks"])
        .exits(0)
        .prints("always ticks - previous(ticks) == 1")
        .stdout;
    assert!(!spec.contains("ticks between"), "{spec}");
}

#[test]
fn flags_that_single_runs_set_are_only_warnings() {
    let scratch = write_good_tables("a,b", |_, _| "0,0".to_owned());
    scratch.run(&["mine", "good"]).exits(0).prints("rule b: always b == 0");
    scratch.write("good/0.csv", format_table(0, "a,b", |time, _| format!("{},0", u8::from(time == 3.0))));
    scratch.run(&["mine", "good"]).exits(0).prints("warn b: always b == 0");
    scratch.run(&["mine", "good/0.csv", "good/1.csv"]).exits(0).prints("fewer than 3 runs");
}

#[test]
fn summaries_sampling_threads_and_order_leave_the_spec_the_same() {
    let scratch = write_good_tables("x,y", |time, noise| format!("{},{}", time.sin() + noise, noise * 2.0));
    let spec = scratch.run(&["mine", "good"]).exits(0).stdout;
    scratch.run(&["summarize", "good", "-o", "kept"]).exits(0);
    scratch.run(&["summarize", "good/7.csv", "-o", "seven.json"]).exits(0);
    let mixed = [
        "mine",
        "seven.json",
        "good/6.csv",
        "good/5.csv",
        "good/4.csv",
        "good/3.csv",
        "good/2.csv",
        "good/1.csv",
        "good/0.csv",
    ];
    for args in [
        &["mine", "kept"][..],
        &mixed,
        &["mine", "good", "kept"],
        &["mine", "good", "--sample", "20%", "--threads", "1"],
    ] {
        assert_eq!(scratch.run(args).exits(0).stdout, spec, "{args:?}");
    }
    scratch.write("later.json", scratch.read("seven.json").replace(r#""version":2"#, r#""version":3"#));
    scratch.run(&["mine", "later.json"]).exits(2).complains("needs a later release");
    scratch.write("cut.json", &scratch.read("seven.json")[..200]);
    scratch.run(&["mine", "cut.json"]).exits(2).complains("damaged");
    scratch.run(&["mine", "kept", "--per", "x"]).exits(2).complains("when you summarize");
    scratch.run(&["mine", "seven.json@1s..2s"]).exits(2).complains("cannot be cut");
}

#[test]
fn mistakes_are_named_and_leave_the_old_spec_alone() {
    let scratch = write_good_tables("speed", |_, noise| noise.to_string());
    scratch.write("spec.upheld", "old").write("short.csv", "time,speed\n0,1\n").write("lets.upheld", "let v = sped");
    let cases: [(&[&str], &str); 8] = [
        (&["good", "absent.csv"], "1 of 9 good runs could not be read"),
        (&["good", "--topic", "sped"], "did you mean `speed`"),
        (&["good", "--with", "lets.upheld"], "speed"),
        (&["good", "--per", "speed"], "is no mode"),
        (&["good", "--false-alarms", "5"], "such as 5%"),
        (&["good", "--epsilon", "-1"], "not negative"),
        (&["good", "--pool", "4:sum"], "4:max"),
        (&["short.csv"], "5 samples"),
    ];
    for (args, complaint) in cases {
        scratch.run(&[&["mine", "--force", "-o", "spec.upheld"], args].concat()).exits(2).complains(complaint);
    }
    assert_eq!(scratch.read("spec.upheld"), "old");
    scratch.run(&["mine", "good", "-o", "good/1.csv"]).exits(2).complains("is an input");
}

#[test]
fn diff_puts_the_cause_before_its_larger_effect_and_reports_what_is_missing() {
    let row = |fails: f64| {
        move |time: f64, noise: f64| {
            format!(
                "{},{}",
                noise + 50.0 * f64::from(time >= fails + 15.0),
                noise * noise + 2.0 * f64::from(time >= fails)
            )
        }
    };
    let scratch = write_good_tables("effect,cause", row(99.0));
    scratch
        .write("bad.csv", format_table(9, "effect,cause", row(10.0)))
        .write("lacking.csv", format_table(9, "effect", |_, noise| noise.to_string()));
    let first = |bad| {
        scratch.run(&["diff", "--good", "good", "--bad", bad, "--format", "json"]).exits(0).json()["topics"][0]["rules"]
            [0]
        .clone()
    };
    let found = first("bad.csv");
    assert_eq!((&found["name"], &found["runs"][0]["onset"]), (&"cause".into(), &10.0.into()));
    assert_eq!(first("lacking.csv")["runs"][0]["verdict"], "missing");
}

/// Columns of many kinds, with gaps, NaN, shared stamps and odd names.
fn odd_table(generator: &mut fastrand::Rng, kinds: &[u8], is_timed: bool) -> String {
    let names = ["a", "in", "b c", "d_state", "v0", "v1", "seq"];
    let mut text = format!("{}mode,{}\n", if is_timed { "time," } else { "" }, names.join(","));
    let (mut time, mut walk, mut mode, rows) = (0, 0.0, 0, generator.usize(60..300));
    for row in 0..rows {
        time += [0, 10, 100, 100, 100, 700][generator.usize(..6)];
        walk += generator.f64() - 0.5;
        mode = if generator.f64() < 0.05 { generator.u8(..3) } else { mode };
        let (x, noise) = (row as f64, generator.f64());
        let cell = |kind: &u8| match kind {
            0 => "0.1".to_owned(),
            1 => (walk + f64::from(mode) * 20.0).to_string(),
            2 => (walk + f64::from(mode) * 20.0 + noise / 1e3).to_string(),
            3 => ((-x / 5.0).exp() + noise / 1e3).to_string(),
            4 => (x / 2.0).sin().to_string(),
            5 => (u64::MAX / 4 + row as u64 * 3).to_string(),
            6 => ["NaN", "inf", "1.5", "-2"][(noise * 4.0) as usize].to_owned(),
            7 => {
                if row % 3 == 0 && row > 9 {
                    walk.to_string()
                } else {
                    String::new()
                }
            }
            8 => (noise * 1e-200).to_string(),
            9 => (x.min(30.0) + noise / 10.0).to_string(),
            10 => u8::from(row > 20).to_string(),
            _ => ((noise - 0.5) * 1e308).to_string(),
        };
        let stamp = if is_timed { format!("{}.{:03},", time / 1000, time % 1000) } else { String::new() };
        text += &format!("{stamp}{mode},{}\n", kinds.iter().map(cell).collect::<Vec<_>>().join(","));
    }
    text
}

#[test]
fn a_mined_spec_upholds_the_runs_it_came_from() {
    for seed in 0..60 {
        let (mut generator, scratch) = (fastrand::Rng::with_seed(seed), Scratch::new());
        let (kinds, is_timed) = ([(); 7].map(|()| generator.u8(..12)), seed % 4 != 0);
        for run in 0..generator.usize(1..6) {
            scratch.write(&format!("good/{run}.csv"), odd_table(&mut generator, &kinds, is_timed));
        }
        let runs = if seed % 3 == 0 { ["good@3s..", "good@12.."][usize::from(!is_timed)] } else { "good" };
        let options: &[&str] =
            [&["--per", "mode"][..], &["--epsilon", "0.1"], &["--false-alarms", "50%"], &[]][generator.usize(..4)];
        scratch.run(&[&["mine", runs, "-o", "spec.upheld"], options].concat()).exits(0);
        assert_eq!(list_flagged_rules(&scratch, runs), [], "seed {seed}:\n{}", scratch.read("spec.upheld"));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_public_recording_upholds_its_own_spec() {
    let expected: Value = serde_json::from_slice(&std::fs::read(corpus("recordings/expected.json")).unwrap()).unwrap();
    let (scratch, mut mined) = (Scratch::new(), 0);
    for name in expected.as_object().unwrap().keys() {
        let run = corpus(&format!("recordings/{name}"));
        let (mining, inspection) = (
            scratch.run(&["mine", &run, "-o", "spec.upheld", "--force"]),
            scratch.run(&["inspect", &run, "--format", "json"]),
        );
        if inspection.code == 2 || mining.stderr.contains("nothing to mine") {
            continue;
        }
        mining.exits(0);
        let mut flagged = list_flagged_rules(&scratch, &run);
        flagged.retain(|(_, verdict, _)| verdict == "violated" || inspection.json()["complete"] == true);
        assert_eq!(flagged, [], "{name}");
        mined += 1;
    }
    assert!(mined >= 20, "{mined}");
}

#[test]
#[ignore = "needs the corpus"]
fn three_turtlebot_bags_give_a_short_spec_that_they_uphold() {
    let bags = ["gazebo_walker/rosbag", "roomba-walker/rosbag", "ros2-turtlebot/walking_bag"]
        .map(|bag| corpus(&format!("recordings/{bag}")));
    let scratch = Scratch::new();
    scratch.run(&["mine", &bags[0], &bags[1], &bags[2], "-o", "spec.upheld"]).exits(0);
    let spec = scratch.read("spec.upheld");
    assert!(
        (50..300).contains(&spec.lines().filter(|line| line.starts_with("rule ") || line.starts_with("warn ")).count())
    );
    bags.iter().for_each(|bag| assert_eq!(list_flagged_rules(&scratch, bag), []));
}

#[test]
#[ignore = "needs the corpus"]
fn diff_ranks_thrust_or_the_land_detector_above_the_estimator_in_a_real_crash() {
    let log = corpus("recordings/flight-review-rs/ekf_failure.ulg");
    let (good, bad) = (format!("{log}@3s..60s"), format!("{log}@60s.."));
    let diff = Scratch::new().run(&["diff", "--good", &good, "--bad", &bad, "--format", "json"]).exits(0).json();
    let place =
        |name: &str| diff["topics"].as_array().unwrap().iter().position(|topic| topic["topic"] == name).unwrap();
    assert!(place("vehicle_thrust_setpoint").min(place("vehicle_land_detected")) < place("estimator_status"));
}

/// Copies a ROS 1 bag, with one field of one message changed. Prints that message's time from the start.
const PLANT: &str = "
import sys
from pathlib import Path
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer
source, topic, change = sys.argv[1:]
with AnyReader([Path(source)]) as reader, Writer('planted.bag') as writer:
    copies = {c.topic: writer.add_connection(c.topic, c.msgtype, typestore=reader.typestore) for c in {c.topic: c for c in reader.connections}.values()}
    count = 0
    for connection, stamp, raw in reader.messages():
        count += connection.topic == topic
        if connection.topic == topic and count == 200:
            m = reader.deserialize(raw, connection.msgtype)
            exec(change)
            raw = reader.typestore.serialize_ros1(m, connection.msgtype)
            print((stamp - reader.start_time) / 1e9)
        writer.write(copies[connection.topic], stamp, raw)
";

#[test]
#[ignore = "needs the corpus and rosbags"]
fn a_fault_planted_in_a_real_run_is_reported_at_its_time() {
    let faults = [
        ("leg_tracker/demo_stationary_simple_environment.bag", "/scan", "m.ranges = m.ranges * 0.1"),
        ("robot_localization/test1.bag", "/imu/data", "m.angular_velocity.z = 3.0"),
    ];
    for (bag, topic, change) in faults {
        let (scratch, bag) = (Scratch::new(), corpus(&format!("recordings/{bag}")));
        scratch.run(&["mine", &bag, "-o", "spec.upheld"]).exits(0);
        let planted: f64 = scratch.python(&["-c", PLANT, &bag, topic, change]).exits(0).stdout.trim().parse().unwrap();
        let flagged = list_flagged_rules(&scratch, "planted.bag");
        // A sampled rule sees the fault at its next step.
        let delays = || flagged.iter().map(|(.., begin)| begin - planted);
        assert!(
            delays().any(|delay| delay.abs() < 1e-3) && delays().all(|delay| (-1e-3..1.0).contains(&delay)),
            "{planted}: {flagged:?}"
        );
    }
}
