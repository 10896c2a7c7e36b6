//! The `upheld` command: a thin module for each subcommand, over the library.
//!
//! Results go to standard output, and progress and warnings to standard error. Only [`main`] makes an exit code.

#[cfg(feature = "arm")]
mod arm;
mod bench;
#[cfg(feature = "blackbox")]
mod blackbox;
mod check;
mod diff;
mod eval;
mod init;
mod inspect;
#[cfg(feature = "blackbox")]
mod learn;
mod mine;
mod nfer;
#[cfg(feature = "blackbox")]
mod probe;
mod r2u2;
mod search;
mod sheet;
mod summarize;
#[cfg(feature = "blackbox")]
mod verify;
mod watch;
#[cfg(feature = "blackbox")]
mod witnesses;

pub mod console;
pub mod output;
pub mod runs;
pub mod spec;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};
use upheld_signal::Verdict;

/// How a command ended. Ordered by precedence, so the outcome of several runs is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Every rule was upheld, or there was nothing to judge.
    Done,
    Inconclusive,
    Violated,
    /// Some of the work could not be done, and the command has already said why.
    Failed,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Violated => 1,
            Self::Failed => 2,
            Self::Inconclusive => 3,
        }
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Upheld => Self::Done,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Violated => Self::Violated,
        }
    }
}

/// Finds out what a robot always does, and checks that it still does.
#[derive(Parser)]
#[command(name = "upheld", bin_name = "upheld", version)]
#[command(after_help = "Exit codes: 0 upheld or done, 1 violated, 2 could not run, 3 inconclusive.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a run's topics, fields, counts, rates, clocks and damage
    Inspect(inspect::Args),
    /// Print a signal, a formula or a set of intervals as CSV
    Eval(eval::Args),
    /// Write a starter spec for a run's topics
    Init(init::Args),
    /// Judge runs against rules
    Check(check::Args),
    /// Write the rules that good runs uphold
    Mine(mine::Args),
    /// Reduce runs to the small summaries that mining reads
    Summarize(summarize::Args),
    /// Show what sets bad runs apart from good ones, earliest and strongest first
    Diff(diff::Args),
    /// Judge a live stream: standard input, a growing file, or ROS 2
    Watch(watch::Args),
    /// Make monitor benchmarks with known verdicts, and score any monitor on them
    Bench(bench::Args),
    /// Run an nfer spec over an event log
    Nfer(nfer::Args),
    /// Learn a state machine from a black box
    #[cfg(feature = "blackbox")]
    Learn(learn::Args),
    /// Check rules, also across runs, on a black box
    #[cfg(feature = "blackbox")]
    Probe(probe::Args),
    /// Check rules, also across runs, on a known state machine
    #[cfg(feature = "blackbox")]
    Verify(verify::Args),
    /// Run an arm scenario, prove it safe, or find its least safe setting
    #[cfg(feature = "arm")]
    Arm(arm::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Inspect(args) => inspect::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Init(args) => init::run(args),
            Self::Check(args) => check::run(args),
            Self::Mine(args) => mine::run(args),
            Self::Summarize(args) => summarize::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Nfer(args) => nfer::run(args),
            #[cfg(feature = "blackbox")]
            Self::Learn(args) => learn::run(args),
            #[cfg(feature = "blackbox")]
            Self::Probe(args) => probe::run(args),
            #[cfg(feature = "blackbox")]
            Self::Verify(args) => verify::run(args),
            #[cfg(feature = "arm")]
            Self::Arm(args) => arm::run(args),
            Self::Completions { shell } => completions(shell),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Outcome> {
    // The generator panics on a failed write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "upheld", &mut script);
    let mut out = console::stdout();
    out.write_all(&script)?;
    out.flush()?;
    Ok(Outcome::Done)
}

/// Runs the command line `args`, which starts with the program's name, and returns the exit code.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let outcome = match Cli::try_parse_from(args) {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            // An error that only wraps another says the same as it.
            let mut causes: Vec<_> = error.chain().map(ToString::to_string).collect();
            causes.dedup();
            console::error(causes.join(": "));
            Outcome::Failed
        }),
        Err(usage) => {
            let is_lost = usage.print().is_err_and(|error| error.kind() != std::io::ErrorKind::BrokenPipe);
            if usage.use_stderr() || is_lost { Outcome::Failed } else { Outcome::Done }
        }
    };
    outcome.exit_code()
}
