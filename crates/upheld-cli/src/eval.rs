//! `upheld eval`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use upheld::{Expression, Job, Run};

use crate::runs::{self, RunArgs};
use crate::sheet::{Format, Sheet};
use crate::spec::SpecArgs;
use crate::{Outcome, nfer};

#[derive(clap::Args)]
pub struct Args {
    /// A signal, a formula, a set of intervals, or a name from the spec
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// A recording
    run: PathBuf,
    /// A spec whose names and clock the expression uses
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Print a formula's signed margin instead of its truth
    #[arg(long)]
    robustness: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    nfer: nfer::NferArgs,
    #[command(flatten)]
    translating: SpecArgs,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let run = Run::single(&args.run)?;
    let mut sheet = Sheet::new(args.format);
    if let Some(spec) = args.spec.as_ref().filter(|spec| upheld::is_nfer(spec) && !args.robustness) {
        return args.nfer.eval(&args.expression, spec, &run, sheet, &args.reading);
    }
    let rules = args.spec.as_ref().map(|spec| args.translating.load(spec)).transpose()?;
    let expression = Expression::parse(&args.expression, rules)?.robustness(args.robustness);
    // A progress bar would be drawn among the rows.
    let job = if sheet.on_screen { Job::new(args.reading.options()?) } else { args.reading.job("Reading")? };
    let mut written = Ok(());
    let ending = job.eval(&expression, &run, |timebase, rows| {
        written = sheet.write(timebase, rows);
        if written.is_err() || sheet.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    drop(job);
    let ending = ending.map_err(|error| runs::failure(&run.name, error))?;
    written?;
    sheet.finish(ending.complete)?;
    runs::warn(&run.name, &ending.damage);
    runs::warn(&run.name, &ending.warnings);
    Ok(Outcome::Done)
}
