//! `upheld arm`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use upheld::output::OutputKind;
use upheld_arm::{Axis, Motion, Options, Scenario, Script, Simulation};

use crate::Outcome;
use crate::console::{self, Progress};
use crate::output::{self, OutputArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Play one run, and record it
    Simulate(Simulate),
    /// Prove that no run collides, or find a shortest one that does
    Verify(Verify),
    /// Verify every value of a parameter, and find the least that is safe
    Sweep(Sweep),
}

#[derive(clap::Args)]
struct Common {
    /// A scenario, in TOML
    scenario: PathBuf,
    /// Change one of the scenario's parameters
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
    /// Use the paper's model, which looks only at ticks and can miss a real collision
    #[arg(long)]
    sampled: bool,
    /// Give up, as inconclusive, when a search needs more megabytes than this
    #[arg(long, value_name = "MB", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    memory_limit: u32,
}

#[derive(clap::Args)]
struct Simulate {
    #[command(flatten)]
    common: Common,
    /// How the obstacles move [default: scripted if any has a path, or else random]
    #[arg(long, value_enum)]
    obstacles: Option<Obstacles>,
    /// Move the obstacles and err the sensors as in a counterexample or an earlier simulation
    #[arg(long, value_name = "MCAP", conflicts_with_all = ["obstacles", "duration", "seed"])]
    replay: Option<PathBuf>,
    /// How long to run, as in 30s [default: the paths' length, or else 1000 ticks]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<f64>,
    /// The same seed gives the same run
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the run as an MCAP recording
    #[arg(short, long = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Obstacles {
    /// Along their paths in the scenario
    Scripted,
    /// Between random points, with random sensor errors
    Random,
    /// Into a collision if the verifier finds one, or else lunging at the tip
    Adversarial,
}

#[derive(clap::Args)]
#[command(mut_arg("all", |all| all.help("Carry on past collisions, to count every state")))]
struct Verify {
    #[command(flatten)]
    common: Common,
    /// Write the counterexample, if there is one, as an MCAP recording
    #[arg(short, long = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
struct Sweep {
    #[command(flatten)]
    common: Common,
    /// The parameter to minimise: risk=8..16, stop=0.4..1.2:0.05 or risk=8,12,16
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Axis,
    /// Repeat for each value of a second parameter
    #[arg(long = "for", value_name = "NAME=VALUES")]
    for_each: Option<Axis>,
    #[command(flatten)]
    output: OutputArgs,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.trim().into()))
        .ok_or("write NAME=VALUE, as in risk=11")
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('s').parse().map_err(|_| "write a number of seconds, as in 30s")
}

impl Common {
    /// Loads the scenario, and validates the output paths.
    fn load(
        &self,
        replay: Option<&PathBuf>,
        output: &OutputArgs,
        recording: Option<&PathBuf>,
    ) -> anyhow::Result<Scenario> {
        let scenario = Scenario::load(&self.scenario, &self.settings)?;
        output.validate_paths(scenario.files().iter().chain(replay), [(recording, OutputKind::ArmRecording)])?;
        Ok(scenario)
    }

    fn options(&self) -> Options<'static> {
        Options {
            sampled: self.sampled,
            memory_limit: (self.memory_limit as usize).saturating_mul(1_000_000),
            ..Options::default()
        }
    }

    /// Runs a job with its progress on show.
    fn watch<T>(&self, job: impl FnOnce(Options) -> T) -> T {
        let (bar, calls) = (Progress::new("arm states", None), AtomicU32::new(0));
        let progress = |progress: upheld_arm::Progress| {
            if calls.fetch_add(1, Ordering::Relaxed).is_multiple_of(64) {
                bar.set(progress.arm_states);
                bar.say(format!("{}, {} MB", progress.stage, progress.bytes / 1_000_000));
            }
            ControlFlow::Continue(())
        };
        job(Options { progress: &progress, ..self.options() })
    }

    fn title(&self) -> String {
        self.settings
            .iter()
            .fold(self.scenario.display().to_string(), |title, (name, value)| format!("{title} {name}={value}"))
    }
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    match args.job {
        Job::Simulate(args) => simulate(args),
        Job::Verify(args) => verify(args),
        Job::Sweep(args) => sweep(args),
    }
}

fn record(path: Option<&PathBuf>, run: Option<&Simulation>, scenario: &Scenario) -> anyhow::Result<()> {
    path.zip(run).map_or(Ok(()), |(path, run)| output::write_file(path, |out| Ok(run.write_mcap(scenario, out)?)))
}

fn simulate(args: Simulate) -> anyhow::Result<Outcome> {
    let common = &args.common;
    let scenario = common.load(args.replay.as_ref(), &args.output, args.out.as_ref())?;
    let motion = match args.obstacles {
        Some(Obstacles::Scripted) => Motion::Scripted,
        Some(Obstacles::Random) => Motion::Random,
        Some(Obstacles::Adversarial) => Motion::Adversarial,
        None => scenario.usual_motion(),
    };
    let run = if let Some(path) = &args.replay {
        let script = Script::read_mcap(&scenario, path)?;
        upheld_arm::replay(&scenario, &Script { sampled: script.sampled || common.sampled, ..script })?
    } else {
        common.watch(|options| upheld_arm::simulate(&scenario, motion, args.duration, args.seed, options))?
    };
    let recorded = record(args.out.as_ref(), Some(&run), &scenario);
    args.output.emit(&run.document(&common.title(), &scenario), &run.json()).and(recorded)?;
    Ok(run.verdict().into())
}

fn verify(args: Verify) -> anyhow::Result<Outcome> {
    let common = &args.common;
    let scenario = common.load(None, &args.output, args.out.as_ref())?;
    let found = common.watch(|options| upheld_arm::verify(&scenario, Options { all: args.output.all, ..options }))?;
    let recorded = record(args.out.as_ref(), found.counterexample.as_ref(), &scenario);
    args.output.emit(&found.document(&common.title(), &scenario), &found.json(&scenario)).and(recorded)?;
    if let Some(path) = args.out.filter(|_| found.counterexample.is_none()) {
        console::note(format_args!("there is no counterexample, so {} was not written", path.display()));
    }
    Ok(found.verdict.into())
}

fn sweep(args: Sweep) -> anyhow::Result<Outcome> {
    let common = &args.common;
    common.load(None, &args.output, None)?;
    let bar = OnceLock::new();
    let done = |total: usize| bar.get_or_init(|| Progress::new("sweeping", Some(total as u64))).advance(1);
    let found = upheld_arm::sweep(
        &common.scenario,
        &common.settings,
        &args.vary,
        args.for_each.as_ref(),
        common.options(),
        &done,
    )?;
    drop(bar);
    args.output.emit(&found.document(&common.title()), &found)?;
    Ok(found.verdict.into())
}
