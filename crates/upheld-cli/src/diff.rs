//! `upheld diff`.

use std::path::PathBuf;

use upheld::Run;
use upheld::mining::{find_runs, mine};

use crate::Outcome;
use crate::output::{self, OutputArgs};
use crate::runs::{self, RunArgs};
use crate::search::{BudgetArgs, SearchArgs, all_good};

#[derive(clap::Args)]
#[command(mut_arg("junit", output::without_verdicts))]
pub struct Args {
    /// Good runs, their summaries, or folders of them
    #[arg(long, required = true, num_args = 1.., value_name = "RUN")]
    good: Vec<PathBuf>,
    /// Bad runs, or folders of them
    #[arg(long, required = true, num_args = 1.., value_name = "RUN")]
    bad: Vec<PathBuf>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let resolve = |paths: &[PathBuf]| args.reading.resolve_runs(&find_runs(paths), None).map(|resolved| resolved.runs);
    let (search, good, bad) = (args.search.search()?, resolve(&args.good)?, resolve(&args.bad)?);
    args.output.validate_paths(good.iter().chain(&bad).flat_map(Run::files).chain(&args.search.with), [])?;

    let summaries = all_good(&search, args.search.summarize(&search, args.reading.job("Mining")?, &good)?)?;
    let mined = mine(&summaries, args.budget.false_alarms)?;
    let job = args.reading.job("Comparing")?;
    let diff = args.search.on_threads(|| job.diff(&search, &mined, &bad))??;
    let mut document = diff.document(args.output.all);
    if args.output.html.is_some() {
        let first_detail = document.sections.iter().take_while(|section| !section.html_only).count();
        document.sections.splice(first_detail..first_detail, diff.pictures(&job, &mined, &good, &bad)?);
    }
    drop(job);
    runs::print_failures(diff.failures.iter().map(|(run, error)| (run, error)));
    if !diff.runs.is_empty() {
        args.output.emit(&document, &diff.json())?;
    }
    Ok(if diff.failures.is_empty() { Outcome::Done } else { Outcome::Failed })
}
