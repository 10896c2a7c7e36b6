//! Tests of intervals through the program.

use std::fs::File;

use serde_json::Value;
use upheld::recording::{Compression, McapWriter};

use crate::support::{Scratch, corpus};

const RACE: &str = r#"
interval command = from CMD_DISPATCH to CMD_COMPLETE by cmd
interval safe = command where cmd in ["ARM_PRM_SETDMP", "MOB_NAV_PRM_SET"]
rule no_race:     every TLM_TR_ERROR during safe

let is_safe = cmd in ["ARM_PRM_SETDMP", "MOB_NAV_PRM_SET"]
machine race:
    var running = 0
    order CMD_DISPATCH, TLM_TR_ERROR, CMD_COMPLETE
    fine on CMD_DISPATCH where is_safe set running = running + 1
    fine on CMD_COMPLETE where is_safe set running = running - 1
    fine -> raced on TLM_TR_ERROR where running == 0
    error raced
"#;
const COLUMNS: [&str; 2] = ["--columns", "event,cmd,time"];

fn rules(scratch: &Scratch, run: &str, options: &[&str]) -> Value {
    let checked = scratch.run(&[&["check", "rules.upheld", run, "--format", "json"], options].concat());
    checked.json()["runs"][0]["rules"].take()
}

fn begins(rule: &Value) -> Vec<f64> {
    rule["violations"].as_array().unwrap().iter().map(|violation| violation["begin"].as_f64().unwrap()).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn curiosity_has_23_errors_inside_6_safe_commands_and_5_outside() {
    let (scratch, log) = (Scratch::new(), corpus("events/curiosity/log.50k.timed.csv"));
    scratch.write("rules.upheld", RACE);
    let rules = rules(&scratch, &log, &COLUMNS);
    assert_eq!([&rules[0]["violation_count"], &rules[1]["violation_count"]], [5, 5]);
    assert_eq!(begins(&rules[0]), begins(&rules[1]));
    for (set, count) in [
        ("TLM_TR_ERROR during safe", 23),
        ("safe contains TLM_TR_ERROR", 6),
        ("safe", 17),
        ("command", 22_985),
        ("unended(command)", 25_464 - 22_985),
        ("unstarted(command)", 23_740 - 22_985),
    ] {
        let listed = scratch.run(&[&["eval", set, &log, "--spec", "rules.upheld"], &COLUMNS[..]].concat()).exits(0);
        assert_eq!(listed.stdout.lines().count() - 1, count, "{set}");
    }
}

/// Commands that take turns, with an error now and then. Each line has a stamp of its own.
fn commands(seed: u64, count: usize) -> Vec<String> {
    let (mut chance, mut is_running) = (fastrand::Rng::with_seed(seed), [false; 4]);
    let line = |stamp| {
        let at = chance.usize(..is_running.len());
        let name = ["ARM_PRM_SETDMP", "MOB_NAV_PRM_SET", "DRILL", "DRIVE"][at];
        if chance.u8(..10) == 0 {
            return format!("TLM_TR_ERROR,DEFAULT,{stamp}\n");
        }
        is_running[at] ^= true;
        format!("{},{name},{stamp}\n", if is_running[at] { "CMD_DISPATCH" } else { "CMD_COMPLETE" })
    };
    (0..count).map(line).collect()
}

#[test]
fn shuffling_lines_with_distinct_stamps_changes_nothing() {
    let (scratch, mut lines) = (Scratch::new(), commands(1, 60_000));
    scratch.write("rules.upheld", RACE).write("log.csv", lines.concat());
    let in_order = rules(&scratch, "log.csv", &COLUMNS);
    assert!(in_order[0]["violation_count"].as_u64() > Some(1_000));
    assert_eq!(in_order[0]["violation_count"], in_order[1]["violation_count"]);
    for reach in [200, lines.len()] {
        lines.chunks_mut(reach).for_each(|near| fastrand::Rng::with_seed(2).shuffle(near));
        scratch.write("log.csv", lines.concat());
        assert_eq!(rules(&scratch, "log.csv", &COLUMNS), in_order);
    }
}

#[test]
fn watch_finds_what_check_does_in_lines_that_come_late() {
    let (scratch, mut lines) = (Scratch::new(), commands(3, 2_000));
    lines.chunks_mut(20).for_each(|near| fastrand::Rng::with_seed(4).shuffle(near));
    scratch.write("rules.upheld", RACE).write("log.csv", lines.concat());
    let checked = rules(&scratch, "log.csv", &COLUMNS);
    let args = [&["watch", "rules.upheld", "--lateness", "20s"], &COLUMNS[..]].concat();
    let watched = scratch.run_with_input(&args, lines.concat()).exits(1);
    for rule in checked.as_array().unwrap() {
        let decisions = watched.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let violations = decisions.filter(|line| line["rule"] == rule["name"] && line["verdict"] == "violated");
        let mut stamps: Vec<_> = violations.map(|line| line["from"].as_f64().unwrap()).collect();
        stamps.sort_by(f64::total_cmp);
        assert_eq!(stamps, begins(rule));
    }
}

/// Frame k is answered after k + 20 ms.
fn write_pipeline(scratch: &Scratch, name: &str, frames: i64) {
    let mut writer = McapWriter::new(File::create(scratch.path(name)).unwrap(), Compression::None).unwrap();
    let topics = ["/points", "/objects"].map(|topic| writer.topic(topic, "geometry_msgs/msg/PointStamped").unwrap());
    for frame in 0..frames {
        let stamp = 1_700_000_000_000_000_000 + frame * 200_000_000;
        for (topic, delay) in topics.into_iter().zip([0, (frame + 20) * 1_000_000]) {
            writer.write(topic, stamp + delay, &[("header.stamp", stamp.into())]).unwrap();
        }
    }
    writer.finish().unwrap();
}

#[test]
fn a_pipelines_latency_is_judged_on_a_bag() {
    let scratch = Scratch::new();
    let spec = "interval pipeline = from /points to /objects by header.stamp\n\
                rule latency:     percentile(pipeline.duration, 99) < 150ms\n";
    scratch.write("rules.upheld", spec);
    write_pipeline(&scratch, "quick.mcap", 101);
    write_pipeline(&scratch, "slow.mcap", 141);
    scratch.run(&["check", "rules.upheld", "quick.mcap"]).exits(0).prints("was 119 ms");
    scratch.run(&["check", "rules.upheld", "slow.mcap"]).exits(1).prints("was 158.6 ms");
    let listed = scratch.run(&["eval", "pipeline", "quick.mcap", "--spec", "rules.upheld"]).exits(0);
    listed.prints("begin,end,header.stamp\n1700000000,1700000000.02,1700000000\n");
}

#[test]
fn a_report_has_a_lane_for_each_set_and_keeps_keys_as_text() {
    let scratch = Scratch::new();
    scratch.write("rules.upheld", "interval job = from START to END by id\nrule r: every ERR during job\n");
    scratch.write("log.csv", "time,event,id\n1,START,<b>\n2,END,<b>\n3,ERR,\n");
    scratch.run(&["check", "rules.upheld", "log.csv", "--html", "report.html"]).exits(1);
    let report = scratch.read("report.html");
    assert!(["Intervals", "offenders", "job"].iter().all(|word| report.contains(word)) && !report.contains("\"<b>"));
}

#[test]
fn a_misspelt_event_is_an_error_and_no_pass() {
    let scratch = Scratch::new();
    scratch.write("rules.upheld", "rule r: no ERRR during (from START to END by id)\n");
    scratch.write("log.csv", "time,event,id\n1,START,a\n2,ERR,\n3,END,a\n");
    scratch.run(&["check", "rules.upheld", "log.csv"]).exits(2).complains("ERRR");
}

#[test]
fn mining_finds_what_pairs_by_which_key_and_in_what_time() {
    let scratch = Scratch::new();
    let log = |seed: u64, slowest: u64| {
        let mut chance = fastrand::Rng::with_seed(seed);
        let jobs = (0..200).map(|job| {
            let (worker, end) = (chance.u8(..3), job * 10 + if job == 99 { slowest } else { chance.u64(20..50) });
            format!("{},REQUEST,{job},{worker}\n{end},REPLY,{job},{}\n", job * 10, chance.u8(..3))
        });
        format!("time,event,job,worker\n{}", jobs.collect::<String>())
    };
    (0..5).for_each(|seed| _ = scratch.write(&format!("{seed}.csv"), log(seed, 50)));
    scratch.write("slow.csv", log(9, 400));
    scratch.run(&["mine", "0.csv", "1.csv", "2.csv", "3.csv", "-o", "rules.upheld"]).exits(0);
    let spec = scratch.read("rules.upheld");
    assert!(spec.contains("no unended(from REQUEST to REPLY by job within "), "{spec}");
    let verdict = |run| {
        let rules = rules(&scratch, run, &[]);
        rules.as_array().unwrap().iter().find(|rule| rule["name"] == "REQUEST_to_REPLY_in_time").unwrap()["verdict"]
            .clone()
    };
    assert_eq!([verdict("4.csv"), verdict("slow.csv")], ["upheld", "violated"]);
}

#[test]
fn timeouts_that_would_loop_for_ever_are_refused() {
    let scratch = Scratch::new();
    scratch.write("short.csv", "time,event\n0,GO\n2,GO\n").write("long.csv", "time,event\n0,GO\n1700000000,GO\n");
    let machine = |back: &str| {
        let lines = format!("idle -> a on GO\n a -> b after 1ns\n b -> a {back}\n b -> bad after 9s\n error bad");
        scratch.write("m.upheld", format!("machine m:\n {lines}\n"))
    };
    machine("after 999us").run(&["check", "m.upheld", "short.csv"]).exits(2).complains("go round in a loop");
    machine("on GO").run(&["check", "m.upheld", "long.csv"]).exits(1);
    machine("after 1ms").run(&["check", "m.upheld", "short.csv"]).exits(0);
    scratch.run(&["check", "m.upheld", "long.csv"]).exits(2).complains("could turn over");
    scratch.run_with_input(&["watch", "m.upheld"], scratch.read("long.csv")).exits(2).complains("could turn over");
    scratch.run(&["eval", "m.a", "long.csv", "--spec", "m.upheld"]).exits(2).complains("could turn over");
}

#[test]
fn a_witness_has_few_digits_and_stays_on_its_side_of_the_limit() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", "rule r: no SCAN where range < 0.5");
    for (range, shown) in [("0.4888577461242676", "was 0.489\n"), ("0.49996123", "was 0.49996\n")] {
        scratch.write("log.csv", format!("time,event,range\n1,SCAN,{range}\n"));
        scratch.run(&["check", "r.upheld", "log.csv"]).exits(1).prints(shown);
    }
}
