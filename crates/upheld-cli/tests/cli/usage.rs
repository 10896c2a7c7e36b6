//! What every command shares: help, exit codes and pipes.

use crate::support::Scratch;

#[test]
fn help_succeeds_and_an_unknown_command_could_not_run() {
    let scratch = Scratch::new();
    scratch.run(&["--help"]).exits(0).prints("Exit codes");
    scratch.run(&["mien"]).exits(2).complains("mine");
}

#[test]
fn completions_name_the_commands_and_survive_a_closed_pipe() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish"] {
        scratch.run(&["completions", shell]).exits(0).prints("watch");
    }
    assert_eq!(scratch.run_into_closed_pipe(&["completions", "bash"]).exits(0).stderr, "");
}
