//! `upheld init`.

use std::path::PathBuf;

use anyhow::ensure;
use upheld::Run;

use crate::runs::{self, RunArgs};
use crate::{Outcome, console, output};

#[derive(clap::Args)]
pub struct Args {
    /// A recording
    run: PathBuf,
    /// A new file for the spec, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    // The rates of a table of several runs are those of its first.
    let run = args.reading.resolve_runs(&[Run::single(&args.run)?], None)?.runs.remove(0);
    output::guard(run.files(), &args.output)?;
    if let Some(path) = &args.output {
        let has_content = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        ensure!(!has_content, "{} already exists, and may hold your rules; choose another name", path.display());
    }
    let spec = args.reading.job("Reading")?.generate_starter_spec(&run);
    let spec = spec.map_err(|error| runs::failure(&run.name, error))?;
    match &args.output {
        Some(path) => {
            output::write_text(path, &spec)?;
            console::note(format_args!("Wrote {0}. Next: upheld check {0} {1}", path.display(), run.name));
        }
        None => console::print_text(&spec)?,
    }
    Ok(Outcome::Done)
}
