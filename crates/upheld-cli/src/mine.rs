//! `upheld mine`.

use std::path::PathBuf;

use upheld::Run;
use upheld::mining::{document, find_runs, mine};
use upheld::output::{OutputKind, append_checksum};

use crate::output::{self, Format, OutputArgs};
use crate::runs::RunArgs;
use crate::search::{BudgetArgs, SearchArgs, all_good};
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(mut_arg("junit", output::without_verdicts))]
pub struct Args {
    /// Good runs, their summaries, or folders of them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Where to write the spec [default: standard output]
    #[arg(short, long = "output", value_name = "FILE")]
    out: Option<PathBuf>,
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
    let (search, runs) = (args.search.search()?, args.reading.resolve_runs(&find_runs(&args.runs), None)?.runs);
    let out = args.out.as_ref().filter(|out| out.as_os_str() != "-");
    let inputs = runs.iter().flat_map(Run::files).chain(&args.search.with);
    args.output.validate_paths(inputs, [(out, OutputKind::MinedSpec)])?;

    let summaries = all_good(&search, args.search.summarize(&search, args.reading.job("Mining")?, &runs)?)?;
    let mined = mine(&summaries, args.budget.false_alarms)?;
    let spec = append_checksum(&mined.to_string());
    mined.warnings().for_each(console::warn);
    let mut document = document(&mined, &out.map_or("standard output".to_owned(), |out| out.display().to_string()));
    if args.output.html.is_some() {
        let bounded = mined.rules().filter(|rule| rule.has_bounds());
        let rules: Vec<_> = bounded.map(|rule| rule.name.as_str()).collect();
        document.sections.splice(1..1, args.reading.job("Plotting")?.portray(&mined, &rules, &runs, &runs[..1])?);
    }
    let Some(out) = out else {
        return print(&args.output, &document, &mined, &spec).map(|()| Outcome::Done);
    };
    // The file may have been edited during mining.
    args.output.check_replaceable(out, OutputKind::MinedSpec)?;
    output::write_text(out, &spec)?;
    args.output.emit(&document, &mined)?;
    Ok(Outcome::Done)
}

/// With no file to go to, the spec itself is the text that is printed.
fn print(
    output: &OutputArgs,
    document: &upheld_report::Document,
    mined: &upheld::mining::Mined,
    spec: &str,
) -> anyhow::Result<()> {
    if output.format == Format::Json {
        return output.emit(document, mined);
    }
    console::print_text(spec)?;
    output.html.iter().try_for_each(|path| output::write_text(path, &upheld_report::html(document)))
}
