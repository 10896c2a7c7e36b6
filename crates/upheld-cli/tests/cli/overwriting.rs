//! An output replaces only an earlier output of its own kind.

use std::fs;

use crate::checking::odometry;
use crate::support::{Finished, Scratch, repository};

const HAND_WRITTEN_SPEC: &str = "rule by_hand: always /odom.twist.twist.linear.x < 2\n";

fn create_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("r.upheld", HAND_WRITTEN_SPEC);
    for (name, speed) in [("a", 1.0), ("b", 1.2), ("c", 1.5)] {
        scratch.write(&format!("runs/{name}.mcap"), odometry(move |_| speed));
    }
    scratch.write("m.dot", r#"digraph { __start0 -> s; s -> s [label="a/x"] }"#);
    scratch.write("arm.toml", fs::read(repository("examples/arm/reference.toml")).unwrap());
    scratch
}

fn run_line(scratch: &Scratch, line: &str) -> Finished {
    scratch.run(&line.split(' ').collect::<Vec<_>>())
}

/// One command for each kind of output, without the output's path.
fn list_commands() -> Vec<&'static str> {
    let mut commands = vec![
        "check r.upheld runs --html",
        "check r.upheld runs --junit",
        "check r.upheld runs/a.mcap --annotate",
        "mine runs -o",
        "summarize runs/a.mcap -o",
    ];
    commands.extend(cfg!(feature = "blackbox").then_some("learn --model m.dot -o"));
    commands.extend(cfg!(feature = "arm").then_some("arm simulate arm.toml --duration 1 -o"));
    commands
}

#[test]
fn output_replaces_only_its_own_kind() {
    let (scratch, commands) = (create_inputs(), list_commands());
    for (index, command) in commands.iter().enumerate() {
        scratch.write(&format!("out{index}"), "");
        run_line(&scratch, &format!("{command} out{index}")).exits(0);
    }
    for (index, command) in commands.iter().enumerate() {
        for other_index in 0..commands.len() {
            let name = format!("out{other_index}");
            let before = fs::read(scratch.path(&name)).unwrap();
            run_line(&scratch, &format!("{command} {name}")).exits(if index == other_index { 0 } else { 2 });
            assert!(index == other_index || fs::read(scratch.path(&name)).unwrap() == before, "{command} {name}");
        }
    }
}

#[test]
fn force_replaces_a_hand_written_file_but_no_recording() {
    let scratch = create_inputs();
    scratch.write("robot.mcap", odometry(|_| 0.5));
    for command in list_commands() {
        scratch.write("hand.upheld", HAND_WRITTEN_SPEC);
        run_line(&scratch, &format!("{command} hand.upheld")).exits(2).complains("--force");
        assert_eq!(scratch.read("hand.upheld"), HAND_WRITTEN_SPEC);
        run_line(&scratch, &format!("{command} hand.upheld --force")).exits(0);
        assert_ne!(fs::read(scratch.path("hand.upheld")).unwrap(), HAND_WRITTEN_SPEC.as_bytes());
        run_line(&scratch, &format!("{command} robot.mcap --force")).exits(2).complains("never overwritten");
        run_line(&scratch, &format!("{command} /dev/null")).exits(0);
    }
}

#[test]
fn mine_keeps_an_edited_spec() {
    let scratch = create_inputs();
    run_line(&scratch, "mine runs -o mined.upheld").exits(0);
    let mined = scratch.read("mined.upheld");
    assert_eq!(run_line(&scratch, "mine runs").exits(0).stdout, mined);
    let without_checksum = mined.trim_end().rsplit_once('\n').unwrap().0;
    for edited in [&format!("{mined}{HAND_WRITTEN_SPEC}"), &mined.replacen("always", "never", 1), without_checksum] {
        scratch.write("mined.upheld", edited);
        run_line(&scratch, "mine runs -o mined.upheld").exits(2).complains("is not an unedited mined spec");
        assert_eq!(scratch.read("mined.upheld"), edited);
    }
}

#[test]
#[cfg(feature = "blackbox")]
fn witness_is_numbered_beside_a_different_one() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", r#"rule r: always output == "ok""#);
    for (output, expected_name) in [("x", "r.run"), ("y", "r.2.run"), ("x", "r.run"), ("z", "r.3.run")] {
        scratch.write("m.dot", format!(r#"digraph {{ __start0 -> s; s -> s [label="a/{output}"] }}"#));
        let result = run_line(&scratch, "verify r.upheld m.dot --format json").exits(1).json();
        let expected_path = format!("witnesses/{expected_name}.jsonl");
        assert_eq!(result["rules"][0]["witness"][0]["recording"], expected_path);
        assert!(scratch.read(&expected_path).contains(&format!("\"{output}\"")));
    }
    assert_eq!(fs::read_dir(scratch.path("witnesses")).unwrap().count(), 3);
}
