//! No input is left out, merged or passed without being judged.

use crate::support::{Scratch, repository};

fn get_fixture(name: &str) -> String {
    repository(&format!("crates/upheld-cli/tests/data/{name}"))
}

/// The name and the verdict of each run.
fn list_verdicts(report: &serde_json::Value) -> Vec<String> {
    let describe = |run: &serde_json::Value| format!("{} {}", run["source"], run["verdict"]).replace('"', "");
    report["runs"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_file_with_the_columns_of_the_spec_is_a_run_and_every_other_is_named() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule cool: always temp < 80").write("runs/a.csv", "time,temp\n0,1\n1,1\n");
    scratch.write("runs/b.txt", "time,temp\n0,1\n1,100\n").write("runs/c.json", "{\"time\":0,\"temp\":100}\n");
    scratch.write("runs/d.dat", "time,temp\n0,1\n1,2,3\n2,1\n").write("runs/other.log", "time,speed\n0,1\n");
    scratch.write("runs/README.md", "Notes on the runs\n").write("runs/.e.csv", "time,temp\n0,100\n");
    let finished = scratch.run(&["check", "s.upheld", "runs", "--format", "json"]).exits(2);
    let expected = ["runs/a.csv upheld", "runs/b.txt violated", "runs/c.json violated", "runs/d.dat error"];
    assert_eq!(list_verdicts(&finished.json()), expected);
    assert_eq!(finished.json()["skipped"].as_array().unwrap().len(), 3);
    finished.complains("runs/README.md").complains("runs/other.log").complains("runs/.e.csv");

    std::fs::remove_file(scratch.path("runs/d.dat")).unwrap();
    scratch.run(&["summarize", "runs", "-o", "out/"]).exits(0).prints("summarized 3 runs").complains("runs/other.log");
    scratch.write("only/a.dat", "time,temp\n0,100\n").run(&["check", "s.upheld", "only"]).exits(1);
}

#[test]
fn each_episode_of_a_table_is_a_run() {
    let scratch = Scratch::new();
    scratch.write("e.parquet", std::fs::read(get_fixture("episodes.parquet")).unwrap());
    scratch.write("closes.upheld", "rule closes: always (close_cmd == 1 -> eventually[0, 500ms] closed == 1)");
    scratch.write("smooth.upheld", "rule smooth: always abs(joint - previous(joint)) < 0.1");
    let run = |args: &[&str]| scratch.run(&[args, &["--time-unit", "s"]].concat());
    let report = run(&["check", "closes.upheld", "e.parquet", "--format", "json"]).exits(1).json();
    assert_eq!(list_verdicts(&report), ["e.parquet#0 violated", "e.parquet#1 upheld"]);
    run(&["check", "smooth.upheld", "e.parquet@..1s"]).exits(0).prints("e.parquet#1@..1s");
    run(&["check", "closes.upheld", "e.parquet#1"]).exits(0);
    run(&["summarize", "e.parquet", "-o", "out/"]).exits(0).prints("summarized 2 runs");
    run(&["eval", "joint", "e.parquet"]).exits(2).complains("`#0`");
    run(&["eval", "joint", "e.parquet#2"]).exits(2).complains("no value `2`");
}

#[test]
fn time_that_starts_again_is_not_upheld_and_a_run_column_splits_it() {
    let (scratch, table) = (Scratch::new(), "time,boot,x\n0,a,0\n1,a,0\n2,a,0\n0,b,5\n1,b,5\n2,b,5\n");
    scratch.write("s.upheld", "rule r: always (x > 2 -> eventually[0, 1500ms] x < 1)").write("r.csv", table);
    scratch.run(&["check", "s.upheld", "r.csv"]).exits(3).prints("line 5").prints("--run-column");
    scratch.run(&["check", "s.upheld", "r.csv", "--run-column", "boot"]).exits(1).prints("r.csv#b");
    scratch.run_with_input(&["check", "s.upheld", "-", "--run-column", "boot"], table).exits(1).prints("-#b");
}

#[test]
fn watch_refuses_a_second_episode() {
    let (scratch, table) = (Scratch::new(), "time,episode_index,req,ack\n0,0,1,0\n1,0,0,0\n");
    scratch.write("s.upheld", "rule r: always (req -> eventually ack)");
    scratch.run_with_input(&["watch", "s.upheld"], table).exits(1);
    scratch.run_with_input(&["watch", "s.upheld"], format!("{table}2,1,0,1\n")).exits(2).complains("use `check`");
}

#[test]
fn a_lerobot_directory_has_one_run_for_each_episode() {
    let scratch = Scratch::new();
    let frames = "timestamp,frame_index,episode_index,task_index,x\n0,0,0,0,1\n0.5,1,0,0,1\n0,0,1,0,1\n0.5,1,1,0,9\n";
    scratch.write("set/data/frames.csv", frames).write("set/meta/info.json", "{}");
    scratch.write("set/meta/tasks.jsonl", "{\"task_index\": 0}\n").write("s.upheld", "rule r: always x < 5");
    scratch.run(&["check", "s.upheld", "set"]).exits(1).prints("at 0.500 s").prints("2 runs").complains("set/meta");
}

/// Writes one message to each of `parts`, a second apart.
fn write_parts(scratch: &Scratch, parts: &[&str]) {
    for (name, second) in parts.iter().zip(1..) {
        let file = std::fs::File::create(scratch.path(name)).unwrap();
        let mut writer = upheld_recording::McapWriter::new(file, upheld_recording::Compression::None).unwrap();
        let topic = writer.topic("/x", "std_msgs/msg/Int64").unwrap();
        writer.write(topic, second * 1_000_000_000, &[("data", second.into())]).unwrap();
        writer.finish().unwrap();
    }
}

#[test]
fn a_part_that_is_absent_among_named_parts_is_a_loss() {
    let scratch = Scratch::new();
    let parts = ["0_a_2027_01_15-08_00_00.mcap", "1_a_2027_01_15-08_00_10.mcap", "2_a_2027_01_15-08_00_20.mcap"];
    write_parts(&scratch, &parts);
    scratch.write("s.upheld", "rule r: always /x.data > 0");
    scratch.run(&["check", "s.upheld", parts[0], parts[2]]).exits(0).prints("2 runs");
    std::fs::remove_file(scratch.path(parts[1])).unwrap();
    scratch.run(&["check", "s.upheld", parts[0], parts[2]]).exits(3).prints("part 1");
}

#[test]
fn parts_of_a_split_bag_that_are_named_one_by_one_are_one_run() {
    let scratch = Scratch::new();
    let parts = ["0_a_2027_01_15-08_00_00.mcap", "1_a_2027_01_15-08_00_10.mcap"];
    write_parts(&scratch, &parts);
    scratch.write("s.upheld", "rule constant: always /x.data == previous(/x.data)");
    let report = scratch.run(&["check", "s.upheld", parts[0], parts[1], "--format", "json"]).exits(1).json();
    assert_eq!(list_verdicts(&report), [format!("{} violated", parts[0])]);
}

#[test]
fn a_ros1_topic_is_the_same_with_and_without_its_leading_slash() {
    for topic in ["/speed", "speed"] {
        let scratch = Scratch::new();
        scratch.write("s.upheld", format!("rule slow: always {topic}.data < 2"));
        scratch.run(&["check", "s.upheld", &get_fixture("relative-and-absolute-topic.bag")]).exits(1);
        scratch.run(&["check", "s.upheld", &get_fixture("relative-topic.bag")]).exits(0);
    }
}

#[test]
fn a_json_field_that_the_first_message_lacks_is_read() {
    let scratch = Scratch::new();
    scratch.write("s.upheld", "rule cool: always /s.temp < 42");
    scratch.run(&["check", "s.upheld", &get_fixture("json-late-field.mcap")]).exits(1).prints("at 0.200 s");
}

#[test]
fn a_damaged_run_is_inconclusive_even_if_every_rule_is_a_warn() {
    let (scratch, table) = (Scratch::new(), "time,x,y\n0,1,1\n1,1,1\n2,");
    scratch.write("s.upheld", "warn slow: always x < 2").write("cut.csv", table);
    let report = scratch.run(&["check", "s.upheld", "cut.csv", "--format", "json"]).exits(3).json();
    assert_eq!(list_verdicts(&report), ["cut.csv inconclusive"]);
    scratch.run(&["check", "s.upheld", "cut.csv", "--junit", "report.xml"]).exits(3).prints("1 inconclusive");
    assert!(scratch.read("report.xml").contains(r#"errors="1""#));
    scratch.run_with_input(&["watch", "s.upheld", "-"], table).exits(3);
}
