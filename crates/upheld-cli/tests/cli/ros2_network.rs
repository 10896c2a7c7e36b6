//! `watch` honours the network restrictions of ROS 2's environment variables.

use std::process::Command;

use crate::support::{Finished, PROGRAM, Scratch, repository};

#[test]
#[ignore = "needs cyclonedds from PyPI, unshare, nsenter and ip"]
fn watch_sends_to_another_host_only_where_the_environment_allows() {
    let (scratch, script) = (Scratch::new(), repository("crates/upheld-cli/tests/cli/ros2_network.py"));
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "python3", &script, PROGRAM]).current_dir(scratch.root());
    Finished::from(command.output().unwrap()).exits(0);
}
