//! `upheld inspect`.

use std::path::PathBuf;

use anyhow::ensure;
use upheld::{Run, inspect};
use upheld_signal::{natural_order, nearest_names};

use crate::Outcome;
use crate::output::{Format, OutputArgs};
use crate::runs::{self, RunArgs};

#[derive(clap::Args)]
pub struct Args {
    /// A recording
    run: PathBuf,
    /// List every field, with its type
    #[arg(long)]
    fields: bool,
    /// Show only this topic, with every field
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    reading: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let run = Run::single(&args.run)?;
    let mut inspection = args.reading.job("Reading")?.inspect(&run).map_err(|error| runs::failure(&run.name, error))?;
    for wanted in &args.topic {
        let names = || inspection.topics.iter().map(|found| &found.topic.name);
        let hint = nearest_names(wanted, names()).first().map(|near| format!("; did you mean `{near}`?"));
        ensure!(names().any(|name| name == wanted), "{} has no topic `{wanted}`{}", run.name, hint.unwrap_or_default());
    }
    inspection.topics.retain(|found| args.topic.is_empty() || args.topic.contains(&found.topic.name));
    inspection.topics.sort_by(|a, b| natural_order(&a.topic.name, &b.topic.name));
    runs::warn(&run.name, &inspection.ending.warnings);
    let document = inspect::document(&run.name, &inspection, args.fields || !args.topic.is_empty());
    OutputArgs { format: args.format, ..OutputArgs::default() }
        .emit(&document, &inspect::json(&run.name, &inspection))?;
    Ok(Outcome::Done)
}
