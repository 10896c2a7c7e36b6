//! `upheld check`.

use std::path::PathBuf;

use anyhow::ensure;
use upheld::output::OutputKind;
use upheld::{Check, Extras, Job, ResolvedRuns, Run};

use crate::output::{self, OutputArgs};
use crate::runs::{self, RunArgs};
use crate::spec::SpecArgs;
use crate::{Outcome, console, nfer, r2u2};

#[derive(clap::Args)]
#[command(mut_arg("format", r2u2::allow))]
pub struct Args {
    /// A file of rules: .upheld, .mltl, .c2po or .nfer
    spec: PathBuf,
    /// Recordings, folders of them, or `-` for standard input
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Also work out each rule's signed margin
    #[arg(long)]
    robustness: bool,
    /// Also write verdicts and margins as topics, to open beside the recording
    #[arg(long, value_name = "FILE.mcap")]
    annotate: Option<PathBuf>,
    #[command(flatten)]
    nfer: nfer::NferArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    translating: SpecArgs,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    if upheld::is_nfer(&args.spec)
        && !args.robustness
        && args.annotate.is_none()
        && args.output.format != output::Format::R2u2
    {
        return args.nfer.check(&args.spec, &args.runs, &args.output, &args.reading);
    }
    let rules = args.translating.load(&args.spec)?;
    // Resolving reads standard input to its end, and that time counts towards showing the progress bar.
    let job = args.reading.job("Checking")?;
    let ResolvedRuns { runs, skipped } = runs::resolve_runs(&job, &Run::find(&args.runs), Some(&rules));
    let inputs = [&args.spec].into_iter().chain(&args.translating.map).chain(runs.iter().flat_map(Run::files));
    args.output.validate_paths(inputs, [(args.annotate.as_ref(), OutputKind::Annotations)])?;
    ensure!(args.annotate.is_none() || runs.len() == 1, "--annotate takes one run, and there are {}", runs.len());

    if args.output.format == output::Format::R2u2 {
        let outcome = r2u2::check(&Job::new(args.reading.options()?), &rules, &runs)?;
        if args.output.files().chain(&args.annotate).next().is_none() {
            return Ok(outcome);
        }
    }
    let extras = Extras { robustness: args.robustness, pictures: args.output.html.is_some() };
    let check = Check { skipped, ..job.check(&rules, &runs, extras) };
    drop(job);
    complain(&check);
    let emitted = args.output.emit(&check.document(args.output.all), &check);
    if let (Some(path), Ok(judged)) = (&args.annotate, &check.runs[0].judged) {
        let job = args.reading.job("Annotating")?;
        output::write_file(path, |out| Ok(job.annotate(&rules, &runs[0], judged, out)?))?;
    }
    emitted?;
    Ok(check.verdict().map_or(Outcome::Failed, Outcome::from))
}

/// Warnings and errors, on standard error.
fn complain(check: &Check) {
    for run in &check.runs {
        run.judged.iter().for_each(|judged| runs::warn(&run.name, &judged.ending.warnings));
    }
    runs::print_failures(check.runs.iter().flat_map(|run| run.errors().iter().map(|error| (&run.name, error))));
    for rule in &check.across_runs {
        rule.error.iter().for_each(|error| console::error(runs::failure(&rule.name, error)));
    }
}
