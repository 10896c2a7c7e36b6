//! ROS and MCAP recordings through the program.

use std::fs;
use std::process::Command;

use upheld_recording::{Compression, McapWriter, Value};
use upheld_signal::SECOND;

use crate::support::{Finished, PROGRAM, Scratch, corpus};

/// Four seconds of GPS fixes at 10 Hz, in chunks of about a second. The one at 3.5 s has no fix.
fn fixes() -> Vec<u8> {
    let (mut bytes, padding) = (Vec::new(), "x".repeat(100_000));
    let mut writer = McapWriter::new(&mut bytes, Compression::None).unwrap();
    let topic = writer.topic("/fix", "sensor_msgs/msg/NavSatFix").unwrap();
    for tick in 0..=40 {
        let fields =
            [("header.frame_id", Value::Text(&padding)), ("status.status", Value::Int(-i64::from(tick == 35)))];
        writer.write(topic, 100 * SECOND + tick * SECOND / 10, &fields).unwrap();
    }
    writer.finish().unwrap();
    bytes
}

#[test]
fn a_damaged_run_is_never_upheld_and_never_violated_by_its_gap() {
    let (scratch, whole) = (Scratch::new(), fixes());
    let mut altered = whole.clone();
    altered[whole.len() / 2] ^= 1;
    scratch.write("whole.mcap", &whole).write("altered.mcap", altered).write("cut.mcap", &whole[..whole.len() / 2]);
    scratch.write("alive.upheld", "rule alive: always age(/fix) < 150ms");
    scratch.write("fixed.upheld", "rule fixed: always /fix.status.status != STATUS_NO_FIX");
    scratch.run(&["check", "alive.upheld", "whole.mcap"]).exits(0);
    scratch.run(&["check", "alive.upheld", "altered.mcap"]).exits(3);
    scratch.run(&["check", "alive.upheld", "cut.mcap"]).exits(3);
    scratch.run(&["check", "alive.upheld", "cut.mcap@..1s"]).exits(0);
    scratch.run(&["check", "fixed.upheld", "altered.mcap"]).exits(1).prints("3.500 s");
    scratch.run(&["inspect", "altered.mcap"]).exits(0).prints("a chunk has a bad CRC");
    scratch.run_with_input(&["check", "fixed.upheld", "-"], &whole).exits(1);
}

#[test]
#[ignore = "needs the corpus"]
fn a_topic_with_a_false_definition_is_read_with_the_users_own() {
    let (scratch, talker) = (Scratch::new(), corpus("recordings/rosbag2/talker"));
    scratch.run(&["eval", "/topic.data", &talker]).exits(0).prints("Hello, world! 9");
    scratch.run(&["eval", "/rosout.level", &talker]).exits(2).complains("do not match their definition");
    let log = "builtin_interfaces/Time stamp\nuint8 level\nstring name\nstring msg\nstring file\nstring function\nuint32 line";
    scratch.write("src/rcl_interfaces/msg/Log.msg", log);
    scratch.run(&["eval", "/rosout.name", &talker, "--msg-path", "src"]).exits(0).prints("minimal_publisher");
}

#[test]
#[ignore = "needs the corpus"]
fn lying_lengths_fit_in_a_gigabyte() {
    let scratch = Scratch::new();
    let capped = |bytes: &[u8]| -> Finished {
        scratch.write("run", bytes);
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -v 1000000; exec \"$0\" inspect run", PROGRAM]).current_dir(scratch.root());
        command.output().unwrap().into()
    };
    for file in ["rosbag2/rewriter_a/rewriter_a_0.mcap", "rosbag.js/example-lz4.bag", "rosbag2/talker/talker.db3"] {
        let whole = fs::read(corpus(&format!("recordings/{file}"))).unwrap();
        // Past the padding of a ROS 1 bag's header, and in the first page of a sqlite3 table.
        let start = if file.ends_with(".mcap") { 8 } else { 4096 };
        for (at, lie) in (start..start + 120).step_by(2).zip([0x7fff_ffff_u32, 0x0fff_ffff, u32::MAX].repeat(20)) {
            let mut bytes = whole.clone();
            bytes[at..at + 4].copy_from_slice(&lie.to_le_bytes());
            let finished = capped(&bytes);
            assert!([0, 2].contains(&finished.code), "{file} at {at}: {}", finished.stderr);
        }
    }
}
