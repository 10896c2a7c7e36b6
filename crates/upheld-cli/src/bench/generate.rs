//! `upheld bench generate`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use fastrand::Rng;
use upheld::{Expression, Job, Rows, Run};
use upheld_recording::Offset;
use upheld_report::count;
use upheld_score::{Benchmark, MAX_STEPS, Requirement, Tense, random_inputs};
use upheld_signal::{Time, Timebase};

use crate::Outcome;
use crate::console::{self, Progress};
use crate::runs::{self, RunArgs};

const RANDOM_ATOMS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A recording to take the inputs from, instead of making them up
    #[arg(requires_all = ["atom", "period"])]
    run: Option<PathBuf>,
    /// A new or empty folder, which gets one folder for each benchmark
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The same seed gives the same benchmarks
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many benchmarks
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// How many steps each has
    #[arg(long, default_value_t = 200, conflicts_with = "run", value_parser = clap::value_parser!(u32).range(1..=MAX_STEPS as i64))]
    steps: u32,
    /// How deep operators may nest
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=8))]
    depth: u32,
    /// Which operators the requirements have. Several take turns
    #[arg(long, value_enum, value_delimiter = ',', default_value = "future,past")]
    logic: Vec<Logic>,
    /// A condition on the recording, such as '/odom.twist.twist.linear.x > 0.1'. The first is a0, the next a1
    #[arg(long, value_name = "CONDITION", requires = "run", allow_hyphen_values = true)]
    atom: Vec<String>,
    /// The time between two steps of the recording, such as 100ms
    #[arg(long, value_name = "TIME", requires = "run")]
    period: Option<Offset>,
    #[command(flatten)]
    reading: RunArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Logic {
    Future,
    Past,
    Mixed,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let folder = args.output.display();
    let is_used = args.output.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!is_used, "{folder} is not empty: give the benchmarks a folder of their own");
    let recorded = args.run.as_deref().zip(args.period).map(|(run, period)| sample(args, run, period)).transpose()?;
    let (mut rng, progress) = (Rng::with_seed(args.seed), Progress::new("Generating", Some(args.count.into())));
    for (number, logic) in (0..args.count).zip(args.logic.iter().cycle()) {
        let (tense, name) = match logic {
            Logic::Future => (Tense::Future, "future"),
            Logic::Past => (Tense::Past, "past"),
            Logic::Mixed => (Tense::Mixed, "mixed"),
        };
        let (atoms, origin) = recorded.clone().unwrap_or_else(|| {
            (random_inputs(&mut rng, RANDOM_ATOMS, args.steps as usize), "made-up inputs".to_owned())
        });
        let requirement = Requirement::random(&mut rng, tense, atoms.len(), args.depth);
        let Requirement { ahead, behind, .. } = requirement;
        let purpose = format!(
            "Are a monitor's verdicts right and prompt on a {name}-time formula that looks {ahead} steps ahead and \
             {behind} behind? Number {number} of seed {}, on {origin}.",
            args.seed
        );
        let place = args.output.join(format!("{number:05}-{name}"));
        Benchmark::new(purpose, &requirement, &atoms)
            .save(&place)
            .with_context(|| format!("cannot write {}", place.display()))?;
        progress.advance(1);
    }
    drop(progress);
    console::print(format_args!("Wrote {} to {folder}.", count(args.count, "benchmark")))?;
    Ok(Outcome::Done)
}

/// Each atom once in each period, for as long as all are known, and where they came from.
fn sample(args: &Args, path: &Path, period: Offset) -> anyhow::Result<(Vec<Vec<bool>>, String)> {
    let (run, job) = (Run::single(path)?, Job::new(args.reading.options()?));
    let (mut atoms, mut end, mut timebase) = (Vec::new(), 0, Timebase::default());
    for atom in &args.atom {
        let mut changes: Vec<(Time, Option<bool>)> = Vec::new();
        let ending = job.eval(&Expression::parse(&format!("true and ({atom})"), None)?, &run, |base, rows| {
            timebase = base;
            if let Rows::Truths(truths) = rows {
                changes.extend(truths.iter().map(|&(at, truth)| (at.stamp(), truth)));
            }
            ControlFlow::Continue(())
        });
        end = ending.map_err(|error| runs::failure(&run.name, error))?.span.map_or(0, |(_, last)| last);
        atoms.push(changes);
    }
    let period = match (period, timebase) {
        (Offset::Nanoseconds(period @ 1..), Timebase::Nanoseconds) | (Offset::Rows(period @ 1..), Timebase::Rows) => {
            period
        }
        _ => bail!("--period must be more than zero: a time such as 100ms, or a number of rows in a run with no time"),
    };
    let births = atoms.iter().map(|changes| changes.iter().find(|(_, truth)| truth.is_some()).map(|&(at, _)| at));
    let start = births.collect::<Option<Vec<_>>>().and_then(|births| births.into_iter().max());
    let start = start.with_context(|| format!("{}: one of the atoms never has a value", run.name))?;
    ensure!(
        (end - start) / period < MAX_STEPS as Time,
        "a benchmark has at most {MAX_STEPS} steps: choose a longer --period"
    );
    let held =
        |changes: &Vec<(Time, Option<bool>)>, time| changes[..changes.partition_point(|&(at, _)| at <= time)].last()?.1;
    let steps = (start..=end).step_by(period as usize);
    let rows: Vec<Vec<_>> = steps.map_while(|time| atoms.iter().map(|changes| held(changes, time)).collect()).collect();
    ensure!(!rows.is_empty(), "{}: the atoms are never all known at once", run.name);
    let names: Vec<_> = args.atom.iter().enumerate().map(|(number, atom)| format!("a{number} is `{atom}`")).collect();
    let file = path.file_name().unwrap_or_default().display();
    let origin = format!("{file}, sampled every {}, where {}", timebase.duration(period), names.join(" and "));
    Ok(((0..atoms.len()).map(|atom| rows.iter().map(|row| row[atom]).collect()).collect(), origin))
}
