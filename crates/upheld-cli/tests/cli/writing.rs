//! No command costs the user a file.

use std::fs;
use std::process::Command;

use crate::checking::odometry;
use crate::support::{Finished, PROGRAM, Scratch};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("r.upheld", "rule r: always /odom.twist.twist.linear.x < 2\n");
    scratch.write("runs/a.mcap", odometry(|_| 1.0)).write("runs/b.mcap", odometry(|_| 1.5));
    scratch
}

#[test]
fn outputs_never_replace_an_input_or_each_other() {
    let scratch = scratch();
    std::os::unix::fs::symlink("r.upheld", scratch.path("soft")).unwrap();
    fs::hard_link(scratch.path("runs/a.mcap"), scratch.path("hard")).unwrap();
    let check = |options: &[&str]| scratch.run(&[&["check", "r.upheld", "runs"], options].concat()).exits(2);
    check(&["--html", "soft"]).complains("is an input");
    check(&["--junit", "hard"]).complains("is an input");
    check(&["--annotate", "runs/a.mcap"]).complains("is an input");
    check(&["--html", "out", "--junit", "./out"]).complains("two outputs");
    check(&["--html", "no/folder.html"]).complains("cannot write no/folder.html");
}

#[test]
fn an_output_whose_name_was_forgotten_takes_no_recordings() {
    let scratch = scratch();
    for command in ["mine -o", "summarize -o", "check r.upheld --html", "check r.upheld --annotate"] {
        let args: Vec<_> = command.split(' ').chain(["runs/a.mcap", "runs/b.mcap"]).collect();
        scratch.run(&args).exits(2).complains("never overwritten");
    }
    scratch
        .write("bag/metadata.yaml", "rosbag2_bagfile_information:\n")
        .run(&["check", "r.upheld", "bag", "--junit", "bag/metadata.yaml"])
        .complains("never overwritten");
    let over_a_ruin = ["check", "r.upheld", "runs/a.mcap", "--annotate", "ruin.mcap"];
    scratch.write("ruin.mcap", [7; 100]).run(&over_a_ruin).exits(2).complains("never overwritten");
    for _ in 0..2 {
        scratch.run(&["check", "r.upheld", "runs/a.mcap", "--annotate", "verdicts.mcap"]).exits(0);
    }
}

#[test]
fn a_write_that_fails_or_is_killed_keeps_the_earlier_file() {
    let scratch = scratch();
    // A file that outgrows its limit kills the process, or if that is ignored, fails as on a full disk.
    for (trap, code) in [("", 153), ("trap '' XFSZ;", 2)] {
        for command in [
            "check r.upheld runs --html",
            "check r.upheld runs --junit",
            "check r.upheld runs/a.mcap --annotate",
            "mine runs -o",
            "summarize runs/a.mcap -o",
        ] {
            scratch.write("out", "earlier");
            let script = format!("{trap} ulimit -c 0 -f 0; \"$0\" {command} out --force; exit $?");
            let shell = Command::new("bash").args(["-c", &script, PROGRAM]).current_dir(scratch.root()).output();
            Finished::from(shell.unwrap()).exits(code);
            assert_eq!(scratch.read("out"), "earlier", "{command}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named_once() {
    let run = scratch().run(&["check", "r.upheld", "runs/a.mcap", "--annotate", "/dev/full"]).exits(2);
    assert_eq!(run.stderr.matches("No space left").count(), 1, "{}", run.stderr);
}

#[test]
fn a_report_on_standard_output_keeps_the_log_behind_it() {
    let scratch = scratch();
    let log = fs::File::options().append(true).open(scratch.write("log", "earlier\n").path("log")).unwrap();
    let mut check = scratch.command(&["check", "r.upheld", "runs/a.mcap", "--junit", "/dev/stdout"]);
    Finished::from(check.stdout(log).output().unwrap()).exits(0);
    let log = scratch.read("log");
    assert!(log.starts_with("earlier\n✓ r") && log.ends_with("</testsuites>\n"), "{log}");
}
